//! Settings: those that every process must agree on live in the store, the rest in `config.toml`.

pub(crate) mod catalog;
pub(crate) mod document;
pub(crate) mod machine;

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use self::catalog::{HALF_LIFE_PREFIX, HALF_LIVES};
use crate::model::ModelRecord;
use crate::privacy::Rules;
use crate::support::{Error, Result, quoted};

word_enum! {
    /// Where a setting's value comes from.
    Origin as "origin" {
        /// Not set anywhere, so the built-in default applies.
        Default = "default",
        /// Set in the store, for every project.
        Store = "store",
        /// Set in the store, for this project.
        Project = "project",
        /// Set in `config.toml`, for this machine.
        Machine = "machine",
    }
}

/// One setting with the value in force.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Setting {
    /// The setting's name, such as `forget.capacity` or `half_life.todo`.
    pub name: String,
    /// The value in force: a boolean, number, string or list of strings, or null if the setting has
    /// no value. An unlimited number of days is the string `inf`.
    pub value: Value,
    /// Where the value comes from: the default, the store, the project or this machine.
    pub origin: Origin,
    /// A one-line description of what the setting controls.
    pub help: String,
}

/// Whether a project can have its own value for the setting of this name.
pub fn is_project_setting(name: &str) -> bool {
    catalog::definition(name).is_ok_and(|definition| definition.home == catalog::Home::Project)
}

/// The `project` of a stored setting that holds for every project.
pub(crate) const EVERY_PROJECT: &str = "";

/// A snapshot of a store's settings, aliases and models. It is reloaded when they change.
pub(crate) struct Config {
    /// The store's `settings_version` when this snapshot was read.
    pub version: i64,
    /// The stored settings, by project and then by name.
    pub values: BTreeMap<String, BTreeMap<String, Value>>,
    /// From each alias to its project.
    pub aliases: BTreeMap<String, String>,
    /// From each alias to its peer.
    pub peer_aliases: BTreeMap<String, String>,
    pub rules: Rules,
    /// The storage format. It is an older one only in a store that was opened read-only.
    pub format: usize,
    pub model: ModelRecord,
    /// The target of a model change in progress. Searches use `model` until re-embedding ends.
    pub next_model: Option<ModelRecord>,
}

impl Config {
    /// Resolves a project's alias. Any other name is returned as it is.
    pub fn canonical<'a>(&'a self, project: &'a str) -> &'a str {
        self.aliases.get(project).map_or(project, String::as_str)
    }

    pub fn of<'a>(&'a self, project: &'a str) -> ProjectSettings<'a> {
        ProjectSettings {
            config: self,
            project,
        }
    }

    /// The models that fragments need vectors for.
    pub fn vector_models(&self) -> impl Iterator<Item = &ModelRecord> {
        [&self.model]
            .into_iter()
            .chain(&self.next_model)
            .filter(|model| model.spec.has_vectors())
    }
}

/// The settings in force for one project.
#[derive(Clone, Copy)]
pub(crate) struct ProjectSettings<'a> {
    config: &'a Config,
    project: &'a str,
}

impl ProjectSettings<'_> {
    pub fn lookup(&self, name: &str) -> (Value, Origin) {
        let stored = |project: &str| self.config.values.get(project)?.get(name).cloned();
        match (
            stored(self.project).filter(|_| self.project != EVERY_PROJECT),
            stored(EVERY_PROJECT),
        ) {
            (Some(value), _) => (value, Origin::Project),
            (None, Some(value)) => (value, Origin::Store),
            (None, None) => (catalog::default_of(name), Origin::Default),
        }
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.lookup(name).0.as_f64()
    }

    pub fn count(&self, name: &str) -> Option<usize> {
        self.number(name).map(|number| number as usize)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.lookup(name).0 == Value::Bool(true)
    }

    pub fn is(&self, name: &str, word: &str) -> bool {
        self.lookup(name).0 == word
    }

    pub fn texts(&self, name: &str) -> Vec<String> {
        serde_json::from_value(self.lookup(name).0).unwrap_or_default()
    }

    /// Every type with its half-life in days.
    pub fn half_lives(&self) -> BTreeMap<String, f64> {
        let declared = [EVERY_PROJECT, self.project]
            .into_iter()
            .filter_map(|project| self.config.values.get(project))
            .flatten();
        let declared = declared.filter_map(|(name, days)| {
            Some((
                name.strip_prefix(HALF_LIFE_PREFIX)?,
                days.as_f64().unwrap_or(f64::INFINITY),
            ))
        });
        HALF_LIVES
            .into_iter()
            .chain(declared)
            .map(|(kind, days)| (kind.to_owned(), days))
            .collect()
    }

    /// Normalises a type's name to lower case with underscores. Fails if the type is neither built
    /// in nor declared.
    pub fn known_type(&self, kind: &str) -> Result<String> {
        let name = kind.trim().to_ascii_lowercase().replace([' ', '-'], "_");
        if HALF_LIVES.iter().any(|(known, _)| *known == name)
            || crate::model::is_attachment_type(&name)
            || self.half_lives().contains_key(&name)
        {
            return Ok(name);
        }
        let known = self.half_lives().into_keys().collect::<Vec<_>>().join(", ");
        Err(Error::invalid(format!(
            "unknown type {}; use one of {known}, or declare it with \
             `set_config(half_life.NAME, DAYS)`",
            quoted(kind)
        )))
    }
}

impl Config {
    pub fn canonical_peer<'a>(&'a self, peer: &'a str) -> &'a str {
        self.peer_aliases.get(peer).map_or(peer, String::as_str)
    }

    pub fn default_peer(&self, project: &str) -> Option<String> {
        self.of(project)
            .lookup(catalog::PEER_DEFAULT)
            .0
            .as_str()
            .map(|peer| self.canonical_peer(peer).to_owned())
    }
}
