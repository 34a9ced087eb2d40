//! What writes report.

use serde::Serialize;

use crate::model::Fragment;
use crate::support::Warning;

word_enum! {
    /// What an add did.
    Outcome as "outcome" {
        Created = "created",
        /// The key was known, and its fragment got a new revision.
        Updated = "updated",
        /// The fragment was already stored.
        Duplicate = "duplicate",
        /// The privacy rules left nothing to store.
        Skipped = "skipped",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Added {
    /// `None` when the outcome is `skipped`.
    pub id: Option<String>,
    pub outcome: Outcome,
    pub warnings: Vec<Warning>,
}

/// A fragment after an edit. It dereferences to the fragment, and serialises as one with `warnings`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Edited {
    #[serde(flatten)]
    pub fragment: Fragment,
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
    pub created: u64,
    pub updated: u64,
    pub duplicate: u64,
    pub skipped: u64,
    /// Items that were refused. The rest were stored.
    pub failed: u64,
    /// Turns of conversations that an import stored.
    pub turns: u64,
    /// Where the items went.
    pub projects: Vec<String>,
    pub dry_run: bool,
    /// In a dry run, the first 20 fragments that would be created or updated.
    pub preview: Vec<Fragment>,
    /// The first 10,000 refusals.
    pub errors: Vec<ItemNote>,
    /// The first 10,000 warnings. One about the whole load is given once.
    pub warnings: Vec<ItemNote>,
}

/// An error or a warning about one item of a bulk load.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ItemNote {
    /// Counted from 0.
    pub position: u64,
    /// Set when a folder is imported.
    pub file: Option<String>,
    /// Where an imported item starts in its file, counted from 1.
    pub line: Option<u64>,
    pub key: Option<String>,
    pub code: String,
    pub message: String,
}
