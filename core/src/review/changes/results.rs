//! The request and the results of `for_diff`.

use serde::{Deserialize, Serialize};

use crate::model::{Filter, Fragment};
use crate::review::diff::FileChange;
use crate::review::requests::Verdict;
use crate::support::Warning;

/// What to find for a diff.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DiffOptions {
    /// The maximum size of the Markdown, in tokens. By default the setting `recall.budget`.
    pub budget: Option<usize>,
    /// The most memories for each file. By default four, besides those that name the file.
    pub limit: Option<usize>,
    /// Which fragments to consider. By default those of the project and of `global`.
    #[cfg_attr(feature = "schema", schemars(extend("x-flatten" = true)))]
    pub filter: Filter,
}

impl DiffOptions {
    /// The default budget and limit, and no filter.
    pub fn new() -> Self {
        Self::default()
    }

    setters! { number budget: usize, number limit: usize, set filter: Filter }
}

/// The changed lines that a memory bears on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DiffHunk {
    /// Which of the file's hunks they are in, from 0.
    pub index: usize,
    /// The first of them, as a line of the new file.
    pub start_line: u32,
    /// The last of them.
    pub end_line: u32,
}

/// An earlier review that a memory comes from, or was applied in.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Precedent {
    /// Where it took place, such as the URL of a review thread.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// What the reviewer said about the example that the hunk is like.
    pub comment: Option<String>,
    /// The last answer in the thread by someone who is not an outsider.
    pub answer: Option<String>,
    /// The verdict that the thread ended in.
    pub verdict: Option<Verdict>,
    /// Whether the thread was resolved, if that is known.
    pub resolved: Option<bool>,
    /// Whether the commented code was changed afterwards, if that is known.
    pub outdated: Option<bool>,
}

word_enum! {
    /// How a memory was matched to a file.
    Link as "link" {
        /// One of the memory's files, folders or globs covers the file.
        Path = "path",
        /// The memory, or one of its examples, is similar to the changed lines.
        Meaning = "meaning",
    }
}

/// A memory that is relevant to a changed file.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RelatedFragment {
    /// The memory, such as a decision, a convention or a verdict.
    pub fragment: Fragment,
    /// Whether it was matched by path or by meaning.
    pub by: Link,
    /// How strongly it bears on the file, from 0 to 1. It orders the memories of one call.
    pub score: f64,
    /// The lines that it bears on most. Absent if the file has no hunk.
    pub hunk: Option<DiffHunk>,
    /// Why it was matched, in words.
    pub why: String,
    /// The earlier review to cite for it, if there is one.
    pub precedent: Option<Precedent>,
}

/// One file of a diff, with its relevant memories.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ChangedFile {
    /// The file's path after the change or, if it was deleted, before.
    pub path: String,
    /// The previous path, if the file was renamed.
    pub old_path: Option<String>,
    /// What the diff does to the file.
    pub change: FileChange,
    /// Whether the diff marks the file as binary.
    pub binary: bool,
    /// The relevant memories that fit the budget, best first.
    pub memories: Vec<RelatedFragment>,
}

/// The memories that are relevant to a diff, by file.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DiffMemories {
    /// Every file of the diff, in its order.
    pub files: Vec<ChangedFile>,
    /// The memories as Markdown, for a comment or a prompt. Empty if there are none.
    pub markdown: String,
    /// Whether some of the hunks were not compared by meaning.
    pub sampled: bool,
    /// How many memories did not fit the budget. A memory counts once for each file.
    pub omitted: u64,
    /// Problems that did not fail the call, such as a fallback to keyword matching.
    pub warnings: Vec<Warning>,
}
