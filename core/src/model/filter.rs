//! Which fragments a call is about: a scope of projects, a filter, or one target.

use serde::{Deserialize, Deserializer};

use super::fragment::{Metadata, Status};
use crate::support::{Error, Result, When};

/// Narrows a search, listing, context or bulk delete. All conditions must hold.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)] // A misspelled filter should fail, not widen the search.
#[non_exhaustive]
pub struct Filter {
    /// Looks in this project instead of the store's current one.
    pub project: Option<String>,
    /// Looks in these projects instead of the store's current one.
    pub projects: Option<Vec<String>>,
    /// Looks in every project. Give at most one of `project`, `projects` and `all_projects`.
    pub all_projects: bool,
    /// Whether to look in `global` too. By default search, context and `all_projects` do, and other
    /// calls do not.
    pub include_global: Option<bool>,
    /// Any of these types.
    #[serde(deserialize_with = "one_or_many")]
    #[cfg_attr(feature = "schema", schemars(extend("x-one-or-many" = true)))]
    pub types: Vec<String>,
    /// All of these tags.
    #[serde(deserialize_with = "one_or_many")]
    #[cfg_attr(feature = "schema", schemars(extend("x-one-or-many" = true)))]
    pub tags: Vec<String>,
    /// Only fragments from this conversation.
    pub session: Option<String>,
    /// Only fragments about or from this peer.
    pub peer: Option<String>,
    /// Leaves out what is private to any other peer. Fragments without a peer are kept.
    pub for_peer: Option<String>,
    /// Only fragments on this topic.
    pub topic: Option<String>,
    /// Only fragments whose key starts with this text.
    pub key_prefix: Option<String>,
    /// Only pinned fragments if true, and only unpinned ones if false.
    pub pinned: Option<bool>,
    /// Only fragments whose metadata contains these values. Nested objects match in the same way. A value
    /// may be an object of operators: `$eq`, `$ne`, `$gt`, `$gte`, `$lt`, `$lte`, `$in`, `$nin` and `$exists`.
    pub metadata: Metadata,
    /// Created at or after this time.
    pub since: Option<When>,
    /// Created at or before this time; a bare date includes its whole day.
    pub until: Option<When>,
    /// First stored here at or after this time, whenever it was created.
    pub stored_since: Option<When>,
    /// Any of these statuses. By default: active and candidate fragments that have not expired.
    #[serde(deserialize_with = "statuses")]
    #[cfg_attr(feature = "schema", schemars(extend("x-one-or-many" = true)))]
    pub status: Vec<Status>,
    /// Leaves candidates out of the default statuses.
    #[serde(skip)]
    pub(crate) hides_candidates: bool,
}

impl Filter {
    /// Creates a filter without conditions, which matches the live fragments of the handle's
    /// project.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        some project: String,
        each projects: String,
        set all_projects: bool,
        some include_global: bool,
        each types: String,
        each tags: String,
        some session: String,
        some peer: String,
        some for_peer: String,
        some topic: String,
        some key_prefix: String,
        some pinned: bool,
        some since: When,
        some until: When,
        some stored_since: When,
        each status: Status,
    }

    /// Adds one value that the metadata must hold.
    #[must_use]
    pub fn metadata(
        mut self,
        name: impl Into<String>,
        value: impl Into<serde_json::Value>,
    ) -> Self {
        self.metadata.insert(name.into(), value.into());
        self
    }

    /// Matches every status, and expired fragments too.
    #[must_use]
    pub fn any_status(self) -> Self {
        self.status(Status::ALL.iter().copied())
    }

    /// Sets `status` from words, where `all` stands for every status.
    pub fn status_words(self, words: &[String]) -> Result<Self> {
        if words.iter().any(|word| word.eq_ignore_ascii_case("all")) {
            return Ok(self.any_status());
        }
        Ok(self.status(
            words
                .iter()
                .map(|word| word.parse())
                .collect::<Result<Vec<Status>>>()?,
        ))
    }

    /// Whether the filter has any condition besides its projects and statuses.
    pub(crate) fn narrows(&self) -> bool {
        let texts = [&self.session, &self.peer, &self.topic];
        !(self.types.is_empty() && self.tags.is_empty() && self.metadata.is_empty())
            || texts.iter().any(|text| text.is_some())
            || self
                .key_prefix
                .as_ref()
                .is_some_and(|prefix| !prefix.is_empty())
            || self.pinned.is_some()
            || self.since.is_some()
            || self.until.is_some()
            || self.stored_since.is_some()
    }
}

/// Deserialises a list of strings, a single string or null as a list.
pub(crate) fn one_or_many<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected text or a list of texts")]
    enum Texts {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Option::<Texts>::deserialize(deserializer)? {
        None => Vec::new(),
        Some(Texts::One(text)) => vec![text],
        Some(Texts::Many(texts)) => texts,
    })
}

fn statuses<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Status>, D::Error> {
    let filter = Filter::new().status_words(&one_or_many(deserializer)?);
    filter
        .map(|filter| filter.status)
        .map_err(serde::de::Error::custom)
}

/// One fragment, by id or by key. A `&str` converts to an id.
///
/// An id is looked for in the handle's project and in `global`, a key in the handle's project
/// alone.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Target {
    /// A whole id, or a unique prefix or suffix of at least four characters.
    pub id: Option<String>,
    /// The fragment's key. Give either this or `id`.
    pub key: Option<String>,
    /// Looks in these projects instead of the store's current one.
    pub projects: Option<Vec<String>>,
    /// Looks in every project.
    pub all_projects: bool,
}

impl Target {
    /// Targets a fragment by its whole id, or by a unique prefix or suffix of it.
    pub fn id(id: impl Into<String>) -> Self {
        Self {
            id: Some(id.into()),
            ..Self::default()
        }
    }

    /// Targets a fragment by its key.
    pub fn key(key: impl Into<String>) -> Self {
        Self {
            key: Some(key.into()),
            ..Self::default()
        }
    }

    setters! { each projects: String, set all_projects: bool }

    /// A filter for the projects in which to look for the target.
    pub(crate) fn scope(&self) -> Result<Filter> {
        if self.id.is_some() == self.key.is_some() {
            return Err(Error::invalid(
                "name the fragment by its id or by its key, one of the two",
            ));
        }
        let include_global = Some(self.id.is_some() || self.all_projects);
        Ok(Filter {
            projects: self.projects.clone(),
            all_projects: self.all_projects,
            include_global,
            ..Filter::default()
        })
    }
}

impl From<&str> for Target {
    fn from(id: &str) -> Self {
        Self::id(id)
    }
}

impl From<&String> for Target {
    fn from(id: &String) -> Self {
        Self::id(id)
    }
}
