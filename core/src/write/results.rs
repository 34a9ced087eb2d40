//! What writes report.

use serde::Serialize;

use crate::model::Fragment;
use crate::support::Warning;

word_enum! {
    /// What an add did.
    Outcome as "outcome" {
        /// A new fragment was stored.
        Created = "created",
        /// The key was known, and its fragment got a new revision.
        Updated = "updated",
        /// The fragment was already stored.
        Duplicate = "duplicate",
        /// The privacy rules left nothing to store.
        Skipped = "skipped",
    }
}

/// The result of adding one fragment.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Added {
    /// The id of the new or existing fragment. Absent if the outcome is `skipped`.
    pub id: Option<String>,
    /// Whether the fragment was created, updated, already stored or skipped.
    pub outcome: Outcome,
    /// What the caller should know, such as that a secret was masked.
    pub warnings: Vec<Warning>,
}

/// A fragment after an edit. It dereferences to the fragment, and serialises as one with
/// `warnings`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Edited {
    /// The fragment as it is now stored.
    #[serde(flatten)]
    pub fragment: Fragment,
    /// What the caller should know, such as that a secret was masked.
    pub warnings: Vec<Warning>,
}

impl std::ops::Deref for Edited {
    type Target = Fragment;

    fn deref(&self) -> &Fragment {
        &self.fragment
    }
}

/// What a bulk load or an import did.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Report {
    /// The number of new fragments.
    pub created: u64,
    /// The number of items that gave a stored fragment a new revision.
    pub updated: u64,
    /// The number of items that were already stored.
    pub duplicate: u64,
    /// The number of items that were left out without an error, for example by the privacy rules.
    pub skipped: u64,
    /// The number of items that were refused. They do not stop the rest.
    pub failed: u64,
    /// The number of conversation turns that an import stored.
    pub turns: u64,
    /// The number of verdicts, clear or candidate, that an import took from review threads.
    pub verdicts: u64,
    /// The projects that the items went to, sorted by name.
    pub projects: Vec<String>,
    /// Whether this was a dry run, in which nothing was stored.
    pub dry_run: bool,
    /// In a dry run, the first 20 fragments that would be created or updated.
    pub preview: Vec<Fragment>,
    /// The errors of the first 10,000 items that were refused.
    pub errors: Vec<ItemNote>,
    /// The first 10,000 warnings. A warning about the whole load appears once.
    pub warnings: Vec<ItemNote>,
}

/// An error or a warning about one item of a bulk load.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ItemNote {
    /// The item's position in the load, counted from 0.
    pub position: u64,
    /// The file that the item came from, if a folder was imported.
    pub file: Option<String>,
    /// Where an imported item starts in its file, counted from 1.
    pub line: Option<u64>,
    /// The item's key, if it has a valid one.
    pub key: Option<String>,
    /// The stable error or warning code, such as `invalid_input`.
    pub code: String,
    /// What happened, and what to do about it.
    pub message: String,
}
