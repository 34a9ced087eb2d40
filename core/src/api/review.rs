//! Review memory: verdicts, diffs, examples, feedback and linters' logs.

use std::collections::BTreeMap;

use super::MemoryStore;
use crate::model::{Fragment, Target};
use crate::review;
use crate::review::judge::JudgeQuestion;
use crate::review::{
    CheckedFinding, DiffMemories, DiffOptions, Example, FeedbackTally, FilteredSarif, LearnedRules,
    Review, ReviewFinding, ReviewVerdict,
};
use crate::support::Result;
use crate::write::Added;

impl MemoryStore {
    /// Looks up each finding, and returns in the same order its current verdict and the verdicts on
    /// related findings. See [`record_review`](Self::record_review) for an example.
    ///
    /// Similarity alone never suppresses a finding. If an LLM is configured, the call waits for it
    /// to judge whether a related finding is the same one reworded, and stores its answers. If the
    /// LLM fails, the results have a warning.
    ///
    /// # Errors
    ///
    /// `invalid_input` if a finding's text is empty, or its path lies outside the repository.
    pub fn check_findings(&self, findings: &[ReviewFinding]) -> Result<Vec<CheckedFinding>> {
        review::check_findings(&self.0, findings)
    }

    /// Checks findings as [`check_findings`](Self::check_findings) does, with the same errors, but
    /// asks `judge` instead of an LLM whether a finding is the same as an earlier one.
    ///
    /// `judge` is called once for each pair of a finding and a related verdict whose path matches.
    /// Returning `None` leaves the question open.
    pub fn check_findings_with(
        &self,
        findings: &[ReviewFinding],
        judge: impl FnMut(&ReviewFinding, &ReviewVerdict) -> Option<bool>,
    ) -> Result<Vec<CheckedFinding>> {
        review::check_findings_with(&self.0, findings, judge)
    }

    /// The first half of `check_findings_with`, for a host whose judge cannot be called from Rust:
    /// returns the pairs to judge.
    pub(crate) fn judge_questions(&self, findings: &[ReviewFinding]) -> Result<Vec<JudgeQuestion>> {
        review::judge_questions(&self.0, findings)
    }

    /// The second half: checks the findings, given the judge's answers by question id.
    pub(crate) fn check_answered(
        &self,
        findings: &[ReviewFinding],
        answers: BTreeMap<String, bool>,
    ) -> Result<Vec<CheckedFinding>> {
        review::check_answered(&self.0, findings, answers)
    }

    /// Finds the decisions, conventions and verdicts that are relevant to each file of a unified
    /// diff, by path and by meaning. The memories returned count as used.
    ///
    /// `budget` limits the result's Markdown, in tokens, and defaults to `recall.budget`.
    ///
    /// # Errors
    ///
    /// `invalid_input` if `diff` is not a unified diff, or `budget` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::NewFragment;
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// store.add(NewFragment::new("Tokens expire after an hour").files(["src/auth.rs"]))?;
    ///
    /// let diff = "--- a/src/auth.rs\n+++ b/src/auth.rs\n@@ -1 +1 @@\n-ttl(60)\n+ttl(600)\n";
    /// let found = store.for_diff(diff, None)?;
    ///
    /// assert_eq!(found.files[0].path, "src/auth.rs");
    /// assert!(found.markdown.contains("Tokens expire after an hour"));
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn for_diff(&self, diff: &str, budget: Option<usize>) -> Result<DiffMemories> {
        self.for_diff_with(
            diff,
            DiffOptions {
                budget,
                ..DiffOptions::new()
            },
        )
    }

    /// As [`for_diff`](Self::for_diff), with a limit for each file and the filters of a search.
    pub fn for_diff_with(&self, diff: &str, options: DiffOptions) -> Result<DiffMemories> {
        review::for_diff(&self.0, diff, &options)
    }

    /// Adds a hunk that a memory was applied to, so that [`for_diff`](Self::for_diff) finds the memory
    /// for code like it. Adding the same hunk twice is safe, and a memory keeps its latest 20.
    ///
    /// # Errors
    ///
    /// - `invalid_input`: the diff is malformed, has no hunk, or changes several files.
    /// - `not_found`: there is no such memory.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::{Example, NewFragment, Target};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// store.add(NewFragment::new("Never swallow a failure").key("no-swallowing"))?;
    /// let hunk = "@@ -0,0 +1,3 @@\n+try: client.refund(order)\n+except Exception:\n+    pass\n";
    /// store.add_example(Target::key("no-swallowing"), Example::new(hunk).path("pay.py"))?;
    ///
    /// let found = store.for_diff(&format!("--- a/shop.py\n+++ b/shop.py\n{hunk}"), None)?;
    /// assert!(found.markdown.contains("Never swallow a failure"));
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn add_example(&self, target: impl Into<Target>, example: Example) -> Result<Added> {
        review::add_example(&self.0, &target.into(), &example)
    }

    /// Records whether a memory helped a review, which moves its rank in [`for_diff`](Self::for_diff)
    /// within bounds. One `reference` counts once, with its latest answer.
    ///
    /// A memory that people keep rejecting becomes a candidate, and is no longer shown.
    ///
    /// # Errors
    ///
    /// `not_found` if there is no such memory.
    pub fn feedback(
        &self,
        target: impl Into<Target>,
        helpful: bool,
        reference: Option<&str>,
    ) -> Result<FeedbackTally> {
        review::feedback(&self.0, &target.into(), helpful, reference)
    }

    /// Lists the memories that people keep rejecting, for a person to confirm, edit or delete.
    pub fn rejected(&self) -> Result<Vec<Fragment>> {
        review::rejected(&self.0)
    }

    /// Turns imported review comments that recur across pull requests into candidate rules, each
    /// citing its threads. Running it again adds only what is new.
    ///
    /// A configured LLM words each rule. Otherwise the most central comment is its wording.
    pub fn learn_rules(&self) -> Result<LearnedRules> {
        review::learn_rules(&self.0)
    }

    /// Marks the dismissed results of a SARIF 2.1.0 log with `suppressions`.
    ///
    /// It also takes reviewdog's rdjson and rdjsonl, and GitLab's code quality report. Those have no
    /// such mark, so their dismissed results are removed.
    ///
    /// The flagged code is read from the handle's root, else its checkout, else the working
    /// directory. No model or LLM is used.
    ///
    /// # Errors
    ///
    /// `invalid_input` if `text` is not such a log.
    pub fn filter_sarif(&self, text: &str) -> Result<FilteredSarif> {
        review::filter_sarif(&self.0, text, false)
    }

    /// As [`filter_sarif`](Self::filter_sarif), but with `drop` it removes the dismissed results.
    /// GitHub's code scanning and reviewdog need that, since they ignore `suppressions`.
    pub fn filter_sarif_with(&self, text: &str, drop: bool) -> Result<FilteredSarif> {
        review::filter_sarif(&self.0, text, drop)
    }

    /// Stores the team's verdict on a finding, as a fragment of the type `review`. Recording it
    /// twice is safe.
    ///
    /// Of several verdicts on one finding, the one with the latest `at` is current, in whatever
    /// order they are recorded.
    ///
    /// # Errors
    ///
    /// - `invalid_input`: the finding, path or code is blank, or the path lies outside the
    ///   repository.
    /// - `conflict`: the key belongs to a fragment that is not a verdict.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::{Review, ReviewFinding, Verdict};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// # store.set_config("review.judge", "off", false)?;
    /// store.record_review(Review::new("Use of assert", Verdict::Dismissed).path("tests/**"))?;
    ///
    /// let checked = store.check_findings(&[
    ///     ReviewFinding::new("Use of assert", "tests/test_cart.py"),
    ///     ReviewFinding::new("Use of assert", "src/cart.py"),
    /// ])?;
    /// assert!(checked[0].suppress);
    /// assert!(!checked[1].suppress);
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn record_review(&self, review: Review) -> Result<Added> {
        review::record_review(&self.0, review)
    }
}
