//! Text to vectors: naming a model, fetching it, preparing its graph, and running it.

#[cfg(feature = "models")]
mod bert;
#[cfg(feature = "download")]
mod download;
#[cfg(feature = "models")]
mod hub;
#[cfg(feature = "models")]
mod model;
#[cfg(not(feature = "models"))]
#[path = "no_model.rs"]
mod model;
#[cfg(feature = "models")]
mod onnx;
#[cfg(feature = "ort")]
mod ort_runtime;
#[cfg(feature = "models")]
mod prepare;
#[cfg(feature = "rten")]
mod rten_runtime;
#[cfg(feature = "models")]
mod runtime;
#[cfg(feature = "models")]
mod tokenizer;

use std::path::PathBuf;
use std::sync::OnceLock;

pub(crate) use self::model::Model;
use crate::settings::catalog;
use crate::settings::machine::MachineSettings;
use crate::support::{Result, paths};

word_enum! {
    /// The runtime that runs the embedding model.
    Engine as "runtime" {
        /// ONNX Runtime if its library is found, and rten otherwise.
        Auto = "auto",
        /// ONNX Runtime, whose shared library must be available on this machine.
        Ort = "ort",
        /// rten, a pure-Rust runtime that needs no external library.
        Rten = "rten",
    }
}

/// The path that was passed to [`suggest_onnx_runtime`].
pub static SUGGESTED_LIBRARY: OnceLock<PathBuf> = OnceLock::new();

/// Suggests an ONNX Runtime library that the host application ships. A library named in the user's
/// own settings takes precedence. Only the first call in a process has an effect.
pub fn suggest_onnx_runtime(library: impl Into<PathBuf>) {
    let _ = SUGGESTED_LIBRARY.set(library.into());
}

/// How this machine gets and runs models.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Environment {
    pub offline: bool,
    pub engine: Engine,
    /// The ONNX Runtime library that the user named.
    pub library: Option<PathBuf>,
}

impl Environment {
    /// The caller's choices take precedence, then environment variables, then `config.toml`.
    pub fn read(offline: bool, engine: Option<Engine>) -> Result<Self> {
        let file = MachineSettings::load()?;
        let is_set = |variable| {
            paths::env_text(variable).and_then(|value| catalog::read_flag(&value)) == Some(true)
        };
        let named_engine =
            paths::env_text("MEMCORE_RUNTIME").or_else(|| file.text(catalog::ENGINE));
        Ok(Self {
            offline: offline
                || is_set("HF_HUB_OFFLINE")
                || is_set("MEMCORE_OFFLINE")
                || file.lookup(catalog::OFFLINE).0 == true,
            engine: engine.map_or_else(
                || named_engine.map_or(Ok(Engine::Auto), |name| name.parse()),
                Ok,
            )?,
            library: paths::env_path("ORT_DYLIB_PATH").or_else(|| {
                file.text(catalog::LIBRARY)
                    .map(|path| paths::expand_home(path.as_ref()))
            }),
        })
    }
}
