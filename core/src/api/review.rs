//! Review memory: verdicts, diffs and SARIF.

use std::collections::BTreeMap;

use super::MemoryStore;
use crate::review;
use crate::review::judge::JudgeQuestion;
use crate::review::{
    CheckedFinding, DiffMemories, FilteredSarif, Review, ReviewFinding, ReviewVerdict,
};
use crate::support::Result;
use crate::write::Added;

impl MemoryStore {
    /// For each finding, in order: the standing verdict on the same finding, and verdicts on related ones.
    ///
    /// Similarity never suppresses. Whether a related finding is the same one reworded is for the configured LLM to
    /// say, if there is one; its answers are remembered.
    pub fn check_findings(&self, findings: &[ReviewFinding]) -> Result<Vec<CheckedFinding>> {
        review::check_findings(&self.0, findings)
    }

    /// As [`check_findings`](Self::check_findings), with your own judge of whether a finding is an earlier one.
    ///
    /// It is asked once for each pair, about related verdicts whose path matches. `None` leaves the question open.
    pub fn check_findings_with(
        &self,
        findings: &[ReviewFinding],
        judge: impl FnMut(&ReviewFinding, &ReviewVerdict) -> Option<bool>,
    ) -> Result<Vec<CheckedFinding>> {
        review::check_findings_with(&self.0, findings, judge)
    }

    /// The first half of `check_findings_with`, for a host whose judge cannot be called from here.
    pub(crate) fn judge_questions(&self, findings: &[ReviewFinding]) -> Result<Vec<JudgeQuestion>> {
        review::judge_questions(&self.0, findings)
    }

    pub(crate) fn check_answered(
        &self,
        findings: &[ReviewFinding],
        answers: BTreeMap<String, bool>,
    ) -> Result<Vec<CheckedFinding>> {
        review::check_answered(&self.0, findings, answers)
    }

    /// The decisions, conventions and verdicts that bear on each file of a unified diff, within a token budget for the Markdown.
    pub fn for_diff(&self, diff: &str, budget: Option<usize>) -> Result<DiffMemories> {
        review::for_diff(&self.0, diff, budget)
    }

    /// Marks the dismissed results of a SARIF 2.1.0 log with `suppressions`, and removes nothing.
    ///
    /// The flagged code is read from the root, else the checkout, else the working directory. No model or LLM is used.
    pub fn filter_sarif(&self, text: &str) -> Result<FilteredSarif> {
        review::filter_sarif(&self.0, text)
    }

    /// Stores what the team made of a finding, as a `review` fragment. Recording it twice is safe.
    ///
    /// Of the verdicts on one finding, that with the latest `at` stands, in whatever order they are recorded.
    pub fn record_review(&self, review: Review) -> Result<Added> {
        review::record_review(&self.0, review)
    }
}
