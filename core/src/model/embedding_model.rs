//! Names and descriptions of embedding models.

use std::fmt;
use std::path::{Path, PathBuf};

use super::ids::ModelId;
use crate::support::{Error, Result, limits, paths, quoted};

/// A model that memcore knows by a short name, pinned to exact files.
#[derive(Debug, PartialEq)]
pub struct Preset {
    pub name: &'static str,
    pub repository: &'static str,
    pub revision: &'static str,
    /// Each file with its SHA-256.
    pub files: &'static [(&'static str, &'static str)],
    width: usize,
    min_similarity: f32,
    calibration: Option<Calibration>,
}

/// A model's cosine thresholds for deciding that a store has anything on a query's subject.
/// docs/recall.md says how they are used.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Calibration {
    /// Enough after adding a bonus for the query's mean similarity to the searched fragments.
    pub convincing: f32,
    /// Enough by itself.
    pub certain: f32,
}

const MEAN_POOLING: (&str, &str) = (
    "1_Pooling/config.json",
    "4be450dde3b0273bb9787637cfbd28fe04a7ba6ab9d36ac48e92b11e350ffc23",
);

static PRESETS: [Preset; 2] = [
    Preset {
        name: "multilingual",
        repository: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        files: &[
            (
                "config.json",
                "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
            ),
            (
                "sentence_bert_config.json",
                "70f4448f31320443fe3557cacea5abf2dcc4915dda8c80646bec9f3bb0aa5a1f",
            ),
            MEAN_POOLING,
            (
                "tokenizer.json",
                "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
            ),
            (
                "model.safetensors",
                "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
            ),
        ],
        width: 384,
        min_similarity: 0.25,
        calibration: Some(Calibration {
            convincing: 0.46,
            certain: 0.52,
        }),
    },
    Preset {
        name: "english",
        repository: "sentence-transformers/all-MiniLM-L6-v2",
        revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        files: &[
            (
                "config.json",
                "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
            ),
            (
                "sentence_bert_config.json",
                "fc1993fde0a95c24ec6c022539d41cf6e2f7c9721e5415d6fb6897472a9cd4b7",
            ),
            MEAN_POOLING,
            (
                "tokenizer.json",
                "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
            ),
            (
                "model.safetensors",
                "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
            ),
        ],
        width: 384,
        min_similarity: 0.3,
        calibration: Some(Calibration {
            convincing: 0.4,
            certain: 0.45,
        }),
    },
];

/// The cross-encoder that `rerank` uses. It supports English only.
pub static RERANKER: Preset = Preset {
    name: "reranker",
    repository: "cross-encoder/ms-marco-MiniLM-L6-v2",
    revision: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    files: &[
        (
            "config.json",
            "380e02c93f431831be65d99a4e7e5f67c133985bf2e77d9d4eba46847190bacc",
        ),
        (
            "tokenizer.json",
            "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
        ),
        (
            "model.safetensors",
            "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
        ),
    ],
    width: 1,
    min_similarity: 0.0,
    calibration: None,
};

/// Where a store's vectors come from.
#[derive(Debug, Clone, PartialEq)]
pub enum ModelSpec {
    /// The store has no vectors, and searches by keywords alone.
    None,
    /// The caller passes vectors of this width.
    External(usize),
    Preset(&'static Preset),
    /// A model on the Hugging Face hub.
    Hub {
        repository: String,
        revision: Option<String>,
    },
    /// A model in a local folder.
    Folder(PathBuf),
}

impl Default for ModelSpec {
    fn default() -> Self {
        Self::Preset(&PRESETS[0])
    }
}

impl ModelSpec {
    /// Parses a name as a user gives it, which may be a relative path to a folder.
    pub fn parse(name: &str) -> Result<Self> {
        let folder = paths::expand_home(Path::new(name.trim()));
        let name = name.trim();
        match Self::from_stored(name) {
            Ok(keyword @ (Self::None | Self::External(_) | Self::Preset(_))) => Ok(keyword),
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

    /// Parses a name without looking at the disk.
    pub fn from_stored(name: &str) -> Result<Self> {
        if let Some(preset) = PRESETS
            .iter()
            .find(|preset| preset.name.eq_ignore_ascii_case(name) || preset.repository == name)
        {
            return Ok(Self::Preset(preset));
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
            let choices = "multilingual, english, none, external:DIM, a hub name such as \
                owner/model, or a folder";
            Err(Error::invalid(format!(
                "unknown model {}; use {choices}",
                quoted(name)
            )))
        }
    }

    pub fn has_vectors(&self) -> bool {
        *self != Self::None
    }

    /// Whether memcore itself turns text into vectors.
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

    pub fn calibration(&self) -> Option<Calibration> {
        if let Self::Preset(preset) = self {
            preset.calibration
        } else {
            None
        }
    }

    /// The lowest cosine at which a text counts as related. Only the presets are calibrated.
    pub fn min_similarity(&self) -> f32 {
        match self {
            Self::Preset(preset) => preset.min_similarity,
            Self::Hub { .. } | Self::Folder(_) => 0.3,
            Self::None | Self::External(_) => 0.05,
        }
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
        }
    }
}

/// A model as it is recorded in one store.
#[derive(Debug, Clone, PartialEq)]
pub struct ModelRecord {
    pub id: ModelId,
    pub spec: ModelSpec,
    /// Unknown for a hub or folder model until it has made a vector.
    pub width: Option<usize>,
    /// The SHA-256 of the weights that made its vectors.
    pub fingerprint: Option<String>,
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
