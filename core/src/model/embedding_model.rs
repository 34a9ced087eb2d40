//! Names and descriptions of embedding models.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::calibration::Calibration;
use super::ids::ModelId;
use super::presets::{MULTILINGUAL, MULTILINGUAL_V1, PRESETS, Preset};
use crate::support::{Error, Result, limits, paths, quoted};

/// Where a store's vectors come from.
#[derive(Debug, Clone, PartialEq)]
pub enum ModelSpec {
    /// The store has no vectors, and searches by keywords alone.
    None,
    /// The caller, or its embedder, gives vectors of this width.
    External(usize),
    Preset(&'static Preset),
    /// A model on the Hugging Face hub.
    Hub {
        repository: String,
        revision: Option<String>,
    },
    /// A model in a local folder.
    Folder(PathBuf),
    /// A model of this name behind an OpenAI-compatible endpoint.
    Api(String),
}

impl Default for ModelSpec {
    fn default() -> Self {
        Self::Preset(&MULTILINGUAL)
    }
}

impl ModelSpec {
    /// Parses a name as a user gives it, which may be a relative path to a folder.
    pub fn parse(name: &str) -> Result<Self> {
        let folder = paths::expand_home(Path::new(name.trim()));
        let name = name.trim();
        let is_named =
            |preset: &&Preset| preset.name.eq_ignore_ascii_case(name) || preset.repository == name;
        if let Some(preset) = PRESETS.into_iter().find(is_named) {
            return Ok(Self::Preset(preset));
        }
        match Self::from_stored(name) {
            Ok(keyword @ (Self::None | Self::External(_) | Self::Preset(_) | Self::Api(_))) => {
                Ok(keyword)
            }
            _ if folder.is_dir() => folder
                .canonicalize()
                .map(Self::Folder)
                .map_err(|error| Error::io("open", &folder, error)),
            Ok(Self::Folder(_)) => Err(Error::invalid(format!(
                "there is no model folder at {}; check the path",
                folder.display()
            ))),
            other => other,
        }
    }

    /// Parses a name as [`stored_name`](Self::stored_name) gives it, without looking at the disk.
    pub fn from_stored(name: &str) -> Result<Self> {
        if let Some(preset) = PRESETS
            .into_iter()
            .find(|preset| preset.stored_name == name)
        {
            return Ok(Self::Preset(preset));
        }
        if let Some(model) = name.strip_prefix("api:") {
            let is_name = (1..=200).contains(&model.len())
                && !model.contains(|c: char| c.is_whitespace() || c.is_control())
                && !model.contains("://");
            return is_name.then(|| Self::Api(model.to_owned())).ok_or_else(|| {
                Error::invalid("api:NAME needs the model's name, such as api:nomic-embed-text; its URL goes in the setting embed.url")
            });
        }
        if let Some(width) = name.strip_prefix("external:") {
            let width = width
                .parse()
                .ok()
                .filter(|width| (1..=limits::VECTOR_WIDTH).contains(width));
            return width.map(Self::External).ok_or_else(|| {
                Error::invalid(format!(
                    "external:DIM needs a width from 1 to {}",
                    limits::VECTOR_WIDTH
                ))
            });
        }
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let (repository, revision) = name
            .split_once('@')
            .map_or((name, None), |(repository, revision)| {
                (repository, Some(revision))
            });
        if name.eq_ignore_ascii_case("none") {
            Ok(Self::None)
        } else if Path::new(name).is_absolute() {
            Ok(Self::Folder(name.into()))
        } else if repository
            .split_once('/')
            .is_some_and(|(owner, model)| is_part(owner) && is_part(model))
            && revision.is_none_or(is_part)
        {
            Ok(Self::Hub {
                repository: repository.to_owned(),
                revision: revision.map(str::to_owned),
            })
        } else {
            let choices = "multilingual, multilingual-large, multilingual-v1, english, none, \
                external:DIM, api:NAME, a hub name such as owner/model, or a folder";
            Err(Error::invalid(format!(
                "unknown model {}; use {choices}",
                quoted(name)
            )))
        }
    }

    pub fn has_vectors(&self) -> bool {
        *self != Self::None
    }

    /// Whether the model's files are on this machine, or will be downloaded to it.
    pub fn is_local(&self) -> bool {
        matches!(self, Self::Preset(_) | Self::Hub { .. } | Self::Folder(_))
    }

    /// Whether memcore can turn text into vectors without a function from the caller.
    pub fn embeds(&self) -> bool {
        !matches!(self, Self::None | Self::External(_))
    }

    pub fn known_width(&self) -> Option<usize> {
        match self {
            Self::External(width) => Some(*width),
            Self::Preset(preset) => Some(preset.width),
            _ => None,
        }
    }

    /// The name to record in a store or an export.
    pub fn stored_name(&self) -> String {
        match self {
            Self::Preset(preset) => preset.stored_name.to_owned(),
            other => other.to_string(),
        }
    }

    /// Whether a store with this model may be opened by a caller who names `named`. A name keeps
    /// opening the stores that were made under it.
    pub fn answers_to(&self, named: &Self) -> bool {
        let is_same_repository = matches!((self, named), (Self::Hub { repository, revision: None }, Self::Preset(preset)) if repository == preset.repository);
        self == named
            || is_same_repository
            || (self.is_former_default() && *named == Self::default())
    }

    pub fn is_former_default(&self) -> bool {
        *self == Self::Preset(&MULTILINGUAL_V1)
    }
}

impl fmt::Display for ModelSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::External(width) => write!(f, "external:{width}"),
            Self::Preset(preset) => f.write_str(preset.name),
            Self::Hub {
                repository,
                revision: Some(revision),
            } => write!(f, "{repository}@{revision}"),
            Self::Hub {
                repository,
                revision: None,
            } => f.write_str(repository),
            Self::Folder(path) => path.display().fmt(f),
            Self::Api(model) => write!(f, "api:{model}"),
        }
    }
}

/// A model as it is recorded in one store.
#[derive(Debug, Clone, PartialEq)]
pub struct ModelRecord {
    pub id: ModelId,
    pub spec: ModelSpec,
    /// Unknown for a hub, folder or API model until it has made a vector.
    pub width: Option<usize>,
    /// A hash of the files that made its vectors.
    pub fingerprint: Option<String>,
    /// Absent until a process that can write has measured it.
    pub calibration: Option<Arc<Calibration>>,
}

impl ModelRecord {
    /// The width that a caller's vector must have.
    pub fn caller_width(&self) -> Result<usize> {
        self.width.ok_or_else(|| {
            Error::invalid(format!(
                "the store's model is {}, which takes no vector; use the model external:DIM",
                self.spec
            ))
        })
    }
}
