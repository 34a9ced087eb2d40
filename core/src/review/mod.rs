//! Review memory: verdicts on findings, the memories that bear on a change, and what is learned from
//! a team's reviews.

mod attach;
pub(crate) mod changes;
pub(crate) mod diff;
mod examples;
mod experience;
mod feedback;
mod findings;
pub(crate) mod judge;
mod learn;
mod lookup;
mod record;
mod related;
mod reports;
mod requests;
mod subject;
pub(crate) mod threads;
mod verdicts;

pub(crate) use self::changes::for_diff;
pub use self::changes::{
    ChangedFile, DiffHunk, DiffMemories, DiffOptions, Link, Precedent, RelatedFragment,
};
pub use self::examples::Example;
pub(crate) use self::examples::add_example;
pub use self::feedback::FeedbackTally;
pub(crate) use self::feedback::{feedback, rejected};
pub(crate) use self::findings::{
    check_answered, check_findings, check_findings_with, judge_questions,
};
pub use self::learn::LearnedRules;
pub(crate) use self::learn::learn_rules;
pub(crate) use self::record::record_review;
pub use self::reports::FilteredSarif;
pub(crate) use self::reports::filter_sarif;
pub use self::requests::{CheckedFinding, Review, ReviewFinding, ReviewVerdict, Verdict};
