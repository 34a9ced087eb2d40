//! Review memory: verdicts on findings, and the memories that are relevant to a change.

pub(crate) mod diff;
mod filter_sarif;
mod findings;
mod for_diff;
pub(crate) mod judge;
pub(crate) mod markdown;
mod record;
mod related;
mod requests;
pub(crate) mod sarif;
mod verdicts;

pub use self::filter_sarif::FilteredSarif;
pub(crate) use self::filter_sarif::filter_sarif;
pub(crate) use self::findings::{
    check_answered, check_findings, check_findings_with, judge_questions,
};
pub(crate) use self::for_diff::for_diff;
pub use self::for_diff::{ChangedFile, DiffMemories, Link, RelatedFragment};
pub(crate) use self::record::record_review;
pub use self::requests::{CheckedFinding, Review, ReviewFinding, ReviewVerdict, Verdict};
