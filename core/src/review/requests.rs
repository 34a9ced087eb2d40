//! The requests and results of review memory.

use serde::{Deserialize, Serialize};

use crate::model::Fragment;
use crate::support::{Warning, When};

word_enum! {
    /// The team's answer to a finding.
    Verdict as "verdict" {
        /// It is a real problem.
        Accepted = "accepted",
        /// It is not to be raised again.
        Dismissed = "dismissed",
        /// It was fixed, so it is a regression if it comes back.
        Fixed = "fixed",
    }
}

/// A verdict to record.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Review {
    /// The text of the finding, as the linter or bot reported it. It must not be blank.
    pub finding: String,
    /// The team's answer to the finding.
    pub verdict: Verdict,
    /// A file, a folder or a glob, from the repository's root. Without one, the verdict holds in
    /// every file.
    pub path: Option<String>,
    /// Why the team gave this verdict.
    pub reason: Option<String>,
    /// The id of the linter's rule, in any letter case. Without `code`, the verdict covers the
    /// whole rule.
    pub rule: Option<String>,
    /// The flagged code.
    pub code: Option<String>,
    /// A name that makes recording repeatable. Under one key, the verdict with the latest `at` is
    /// kept.
    pub key: Option<String>,
    /// Who gave the verdict.
    pub peer: Option<String>,
    /// Where the verdict was given, such as a pull request's URL.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// When the verdict was given. By default now.
    pub at: Option<When>,
    /// When the verdict stops applying. By default it does not expire.
    pub expires_at: Option<When>,
}

impl Review {
    /// A verdict on `finding` that holds in every file.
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
        some path: String, some reason: String, some rule: String, some code: String,
        some key: String, some peer: String, some reference: String, some at: When,
        some expires_at: When,
    }
}

/// A finding that a bot is about to report. Other fields, such as a line number, are ignored.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ReviewFinding {
    /// The text of the finding. It must not be blank.
    pub finding: String,
    /// The file that the finding is in, from the repository's root. Without it, only verdicts that
    /// have no path apply.
    #[serde(alias = "file")]
    pub path: Option<String>,
    /// The id of the linter's rule, in any letter case.
    pub rule: Option<String>,
    /// The flagged code.
    pub code: Option<String>,
}

impl ReviewFinding {
    /// A finding in the file at `path`.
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
    /// The `review` fragment that stores the verdict.
    pub fragment: Fragment,
    /// The team's answer to the finding.
    pub verdict: Verdict,
    /// Why the team gave this verdict, if a reason was recorded.
    pub reason: Option<String>,
    /// The text of the finding that the verdict was given on.
    pub finding: String,
}

/// What is known of one finding.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CheckedFinding {
    /// Whether the current verdict is `dismissed`, so that the finding should not be reported.
    pub suppress: bool,
    /// Whether the current verdict is `fixed`, so that the problem has come back.
    pub regression: bool,
    /// The current verdict on the same finding, if there is one.
    pub verdict: Option<ReviewVerdict>,
    /// Up to three verdicts on similar findings, best first. They may well be about other problems.
    pub related: Vec<ReviewVerdict>,
    /// Problems that did not fail the call, such as a judge that failed. Every finding of a call
    /// has the same ones.
    pub warnings: Vec<Warning>,
}
