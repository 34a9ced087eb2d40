//! Findings going in, and verdicts coming out.

use serde::{Deserialize, Serialize};

use crate::model::Fragment;
use crate::support::{Warning, When};

word_enum! {
    /// What the team made of a finding.
    Verdict as "verdict" {
        /// It is a real problem.
        Accepted = "accepted",
        /// It is not to be raised again.
        Dismissed = "dismissed",
        /// It was mended, so that its return is a regression.
        Fixed = "fixed",
    }
}

/// A verdict to record.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Review {
    pub finding: String,
    pub verdict: Verdict,
    /// A file, a folder or a glob, from the repository's root. Without one, the verdict holds in every file.
    pub path: Option<String>,
    pub reason: Option<String>,
    /// Without `code`, the verdict covers the whole rule.
    pub rule: Option<String>,
    /// The flagged code.
    pub code: Option<String>,
    /// Under one key, the verdict with the latest `at` is kept.
    pub key: Option<String>,
    /// Who gave it.
    pub peer: Option<String>,
    /// Where it was given, such as a pull request's URL.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// When it was given; by default now.
    pub at: Option<When>,
    pub expires_at: Option<When>,
}

impl Review {
    pub fn new(finding: impl Into<String>, verdict: Verdict) -> Self {
        Self {
            finding: finding.into(),
            verdict,
            path: None,
            reason: None,
            rule: None,
            code: None,
            key: None,
            peer: None,
            reference: None,
            at: None,
            expires_at: None,
        }
    }

    setters! {
        some path: String, some reason: String, some rule: String, some code: String, some key: String, some peer: String,
        some reference: String, some at: When, some expires_at: When,
    }
}

/// Something that a bot is about to say. Other fields, such as a line number, are ignored.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ReviewFinding {
    pub finding: String,
    #[serde(alias = "file")]
    pub path: Option<String>,
    pub rule: Option<String>,
    pub code: Option<String>,
}

impl ReviewFinding {
    pub fn new(finding: impl Into<String>, path: impl Into<String>) -> Self {
        Self {
            finding: finding.into(),
            path: Some(path.into()),
            ..Self::default()
        }
    }

    setters! { some rule: String, some code: String }
}

/// A recorded verdict.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ReviewVerdict {
    pub fragment: Fragment,
    pub verdict: Verdict,
    pub reason: Option<String>,
    /// The finding that it was given on.
    pub finding: String,
}

/// What is known of one finding.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CheckedFinding {
    /// Whether the standing verdict is a dismissal.
    pub suppress: bool,
    /// Whether it is `fixed`.
    pub regression: bool,
    /// The standing verdict on the same finding.
    pub verdict: Option<ReviewVerdict>,
    /// Up to three verdicts on similar findings, best first. They may well be about other problems.
    pub related: Vec<ReviewVerdict>,
    pub warnings: Vec<Warning>,
}
