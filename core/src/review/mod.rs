//! Review memory: verdicts on findings, and the memories that bear on a change.

pub(crate) mod diff;
pub(crate) mod judge;
pub(crate) mod markdown;
mod paths;
mod requests;
pub(crate) mod sarif;
mod verdicts;

pub(crate) use self::paths::{PathPattern, is_glob};
pub use self::requests::{CheckedFinding, Review, ReviewFinding, ReviewVerdict, Verdict};
pub(crate) use self::verdicts::{Docket, Ruling, Subject, fragment_for};
