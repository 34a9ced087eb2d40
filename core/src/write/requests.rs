//! What a caller asks to be written.

use serde::{Deserialize, Deserializer};

use crate::model::{FileRef, Metadata, Source, Status};
use crate::support::When;

word_enum! {
    /// What to do when a key is added again with other values.
    OnConflict as "on_conflict" {
        /// Fail with `conflict`. Replaying an earlier revision is still a duplicate.
        Error = "error",
        /// Store the given values as a new revision. Omitted fields keep their stored values.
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
    /// The text to remember, up to 256 KiB. Secrets are masked and private spans removed before it
    /// is stored.
    pub content: String,
    /// The type, such as `decision` or `todo`, which sets the half-life. By default `insight`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// The project to store it in. By default the store's current one.
    pub project: Option<String>,
    /// A name that is unique in the project, and makes repeating the write safe.
    pub key: Option<String>,
    /// A subject with one current fragment per project and peer. This fragment supersedes the
    /// previous one on it.
    pub topic: Option<String>,
    /// Importance, from 0 to 1. By default 0.5.
    pub weight: Option<f64>,
    /// Whether it never fades and comes first in context. By default false.
    pub pinned: Option<bool>,
    /// `active` (the default), `candidate` or `done`.
    pub status: Option<Status>,
    /// Up to 64 free-form labels to filter by.
    #[serde(deserialize_with = "crate::model::one_or_many")]
    #[cfg_attr(feature = "schema", schemars(extend("x-one-or-many" = true)))]
    pub tags: Vec<String>,
    /// A free-form JSON object of up to 1 MiB, which filters can match.
    pub metadata: Option<Metadata>,
    /// The conversation that it came from.
    pub session: Option<String>,
    /// The person or agent that it is about or from. It is private to that peer.
    pub peer: Option<String>,
    /// How it got into the store. By default the interface in use, such as `python`.
    pub source: Option<Source>,
    /// The files or spans of lines that it is about, such as `src/auth.rs:10-40`. If the code can
    /// be read, the fragment is anchored to it.
    pub files: Vec<FileRef>,
    /// When it was first true or said. By default now.
    pub created_at: Option<When>,
    /// When it was last used. Fading starts from this time instead of now.
    pub last_used_at: Option<When>,
    /// When it expires, such as `7d` from now. By default never.
    pub expires_at: Option<When>,
    /// The id of a fragment in the same project that this one replaces.
    pub supersedes: Option<String>,
    /// The content's vector, which must come from the store's model.
    pub vector: Option<Vec<f32>>,
    /// What to do if the key already holds other values. By default `error`.
    pub on_conflict: Option<OnConflict>,
    /// Whether to compute the vector now; by default true. If false, a later call or `reindex`
    /// computes it.
    pub embed: Option<bool>,
    /// If set, the files are only names, and are not fingerprinted from the working tree.
    #[serde(skip)]
    pub(crate) is_unanchored: bool,
    /// Stores it as superseded, for a decision record that is not in force.
    #[serde(skip)]
    pub(crate) is_retired: bool,
}

impl NewFragment {
    /// Creates a fragment with this content, and defaults for everything else.
    pub fn new(content: impl Into<String>) -> Self {
        Self {
            content: content.into(),
            ..Self::default()
        }
    }

    setters! {
        some kind: String,
        some project: String,
        some key: String,
        some topic: String,
        number weight: f64,
        some pinned: bool,
        some status: Status,
        each tags: String,
        some session: String,
        some peer: String,
        some source: Source,
        each files: FileRef,
        some created_at: When,
        some last_used_at: When,
        some expires_at: When,
        some supersedes: String,
        some vector: Vec<f32>,
        some on_conflict: OnConflict,
        some embed: bool,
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

/// Defaults for the items of a bulk load. An item's own values take precedence.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BulkOptions {
    /// The type of items that have none. By default `insight`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// The project of items that have none. By default the store's current one.
    pub project: Option<String>,
    /// What to do if an item's key already holds other values. By default `error`.
    pub on_conflict: Option<OnConflict>,
    /// Whether to compute vectors during the load; by default true. If false, later calls or
    /// `reindex` compute them.
    pub embed: Option<bool>,
}

impl BulkOptions {
    /// Creates options that set no defaults.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        some kind: String,
        some project: String,
        some on_conflict: OnConflict,
        some embed: bool,
    }
}

/// Changes to a fragment. `None` leaves a field as it is; `Some(None)`, or `null` in JSON, clears
/// it.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Edit {
    /// The new text. Changing it also renews the fragment's anchors.
    pub content: Option<String>,
    /// The new type, which sets the half-life.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Moves the fragment to this project.
    pub project: Option<String>,
    /// The new importance, from 0 to 1.
    pub weight: Option<f64>,
    /// Pins the fragment if true, and unpins it if false.
    pub pinned: Option<bool>,
    /// The new status: `active`, `candidate` or `done`.
    pub status: Option<Status>,
    /// Replaces all tags.
    pub tags: Option<Vec<String>>,
    /// Replaces the whole metadata object.
    pub metadata: Option<Metadata>,
    /// Replaces all files.
    pub files: Option<Vec<FileRef>>,
    /// Sets or clears the topic. An active fragment supersedes the current one on its new topic.
    #[serde(deserialize_with = "present")]
    pub topic: Option<Option<String>>,
    /// Sets or clears the conversation that it came from.
    #[serde(deserialize_with = "present")]
    pub session: Option<Option<String>>,
    /// Sets or clears the person or agent that it is about or from.
    #[serde(deserialize_with = "present")]
    pub peer: Option<Option<String>>,
    /// Changes when it was first true or said.
    pub created_at: Option<When>,
    /// Sets or clears the time at which it expires.
    #[serde(deserialize_with = "present")]
    pub expires_at: Option<Option<When>>,
    /// Replaces the vector. It must come from the store's model.
    pub vector: Option<Vec<f32>>,
    /// Fails with `conflict` if the fragment is no longer at this revision.
    pub expected_revision: Option<u32>,
    /// Whether to compute the new content's vector now; by default true. If false, a later call or
    /// `reindex` computes it.
    pub embed: Option<bool>,
}

impl Edit {
    /// Creates an edit that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        some content: String,
        some kind: String,
        some project: String,
        number weight: f64,
        some pinned: bool,
        some status: Status,
        each tags: String,
        some metadata: Metadata,
        each files: FileRef,
        some topic: Option<String>,
        some session: Option<String>,
        some peer: Option<String>,
        some created_at: When,
        some expires_at: Option<When>,
        some vector: Vec<f32>,
        number expected_revision: u32,
        some embed: bool,
    }
}

/// Deserialises a field that is present, so that a null differs from an omitted field.
fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}
