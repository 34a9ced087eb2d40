//! What a caller asks to be written.

use serde::{Deserialize, Deserializer};

use crate::model::{FileRef, Metadata, Source, Status};
use crate::support::When;

word_enum! {
    /// What to do when a key comes again with other values.
    OnConflict as "on_conflict" {
        /// Fail with `conflict`. Replaying an earlier revision is still a duplicate.
        Error = "error",
        /// Store the given values as a new revision. Fields that are left out keep theirs.
        Update = "update",
        /// Leave the stored fragment as it is.
        Keep = "keep",
    }
}

/// A fragment to add. Only `content` is needed, and a `&str` converts to one.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NewFragment {
    pub content: String,
    /// By default `insight`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// By default the handle's.
    pub project: Option<String>,
    pub key: Option<String>,
    pub topic: Option<String>,
    /// From 0 to 1; by default 0.5.
    pub weight: Option<f64>,
    pub pinned: Option<bool>,
    /// `active` (the default), `candidate` or `done`.
    pub status: Option<Status>,
    #[serde(deserialize_with = "crate::model::one_or_many")]
    #[cfg_attr(feature = "schema", schemars(extend("x-one-or-many" = true)))]
    pub tags: Vec<String>,
    pub metadata: Option<Metadata>,
    pub session: Option<String>,
    pub peer: Option<String>,
    pub source: Option<Source>,
    pub files: Vec<FileRef>,
    pub created_at: Option<When>,
    /// Has fading start from this time and not from now.
    pub last_used_at: Option<When>,
    pub expires_at: Option<When>,
    /// The id of a fragment that this one retires.
    pub supersedes: Option<String>,
    /// The content's vector, which must come from the store's model.
    pub vector: Option<Vec<f32>>,
    pub on_conflict: Option<OnConflict>,
    /// `false` leaves the vector for a later call or `reindex`.
    pub embed: Option<bool>,
    /// Its files name places, and are not compared with the working tree.
    #[serde(skip)]
    pub(crate) is_unanchored: bool,
}

impl NewFragment {
    pub fn new(content: impl Into<String>) -> Self {
        Self {
            content: content.into(),
            ..Self::default()
        }
    }

    setters! {
        some kind: String, some project: String, some key: String, some topic: String, number weight: f64,
        some pinned: bool, some status: Status, each tags: String, some session: String, some peer: String,
        some source: Source, each files: FileRef, some created_at: When, some last_used_at: When, some expires_at: When,
        some supersedes: String, some vector: Vec<f32>, some on_conflict: OnConflict, some embed: bool,
    }

    /// Adds one value to the metadata.
    #[must_use]
    pub fn metadata(
        mut self,
        name: impl Into<String>,
        value: impl Into<serde_json::Value>,
    ) -> Self {
        self.metadata
            .get_or_insert_default()
            .insert(name.into(), value.into());
        self
    }
}

impl From<&str> for NewFragment {
    fn from(content: &str) -> Self {
        Self::new(content)
    }
}

impl From<String> for NewFragment {
    fn from(content: String) -> Self {
        Self::new(content)
    }
}

/// What a bulk load gives the items that do not say.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BulkOptions {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub project: Option<String>,
    pub on_conflict: Option<OnConflict>,
    pub embed: Option<bool>,
}

impl BulkOptions {
    pub fn new() -> Self {
        Self::default()
    }

    setters! { some kind: String, some project: String, some on_conflict: OnConflict, some embed: bool }
}

/// Changes to a fragment. `None` leaves a field as it is; `Some(None)`, or `null` in JSON, clears it.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Edit {
    pub content: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Moves the fragment to this project.
    pub project: Option<String>,
    pub weight: Option<f64>,
    pub pinned: Option<bool>,
    /// `active`, `candidate` or `done`.
    pub status: Option<Status>,
    pub tags: Option<Vec<String>>,
    pub metadata: Option<Metadata>,
    pub files: Option<Vec<FileRef>>,
    #[serde(deserialize_with = "present")]
    pub topic: Option<Option<String>>,
    #[serde(deserialize_with = "present")]
    pub session: Option<Option<String>>,
    #[serde(deserialize_with = "present")]
    pub peer: Option<Option<String>>,
    pub created_at: Option<When>,
    #[serde(deserialize_with = "present")]
    pub expires_at: Option<Option<When>>,
    pub vector: Option<Vec<f32>>,
    /// Fails with `conflict` if the fragment is no longer at this revision.
    pub expected_revision: Option<u32>,
    /// `false` leaves the new content's vector for a later call or `reindex`.
    pub embed: Option<bool>,
}

impl Edit {
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        some content: String, some kind: String, some project: String, number weight: f64, some pinned: bool,
        some status: Status, each tags: String, some metadata: Metadata, each files: FileRef,
        some topic: Option<String>, some session: Option<String>, some peer: Option<String>, some created_at: When,
        some expires_at: Option<When>, some vector: Vec<f32>, number expected_revision: u32, some embed: bool,
    }
}

fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}
