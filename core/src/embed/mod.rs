//! Text to vectors: by a model that is fetched, prepared and run here, by an API, or by the
//! caller's function.

#[cfg(feature = "http")]
mod api;
#[cfg(feature = "models")]
mod architecture;
#[cfg(feature = "models")]
mod batches;
mod calibrate;
mod callback;
#[cfg(feature = "models")]
mod convert;
#[cfg(feature = "models")]
mod data_file;
#[cfg(feature = "download")]
mod download;
#[cfg(feature = "models")]
mod graph;
#[cfg(feature = "models")]
mod head;
#[cfg(feature = "models")]
mod hub;
#[cfg(feature = "models")]
mod local;
#[cfg(not(feature = "models"))]
#[path = "no_runtime.rs"]
mod local;
#[cfg(feature = "models")]
mod modernbert;
#[cfg(feature = "models")]
mod native;
#[cfg(feature = "ort")]
mod ort_runtime;
#[cfg(feature = "models")]
mod prepare;
#[cfg(feature = "models")]
mod recipe;
#[cfg(feature = "rten")]
mod rten_runtime;
#[cfg(feature = "models")]
mod runtime;
#[cfg(feature = "models")]
mod tokenizer;
#[cfg(feature = "models")]
mod weights;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub(crate) use self::calibrate::calibrate;
pub use self::callback::{Embedder, EmbedderError};
pub(crate) use self::local::Model;
use crate::model::ModelSpec;
use crate::settings::catalog;
use crate::settings::machine::MachineSettings;
use crate::support::{Error, Result, Watch, paths};

/// Which side of a search a text is on. Some models put a different prompt before each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TextKind {
    Query,
    Document,
}

/// A source of vectors.
pub(crate) trait Encoder: Send + Sync {
    /// One unit vector for each text. Fails with `invalid_input` if the source refuses these texts
    /// and might take others, and otherwise with `model`.
    fn encode(&self, texts: &[&str], kind: TextKind, watch: &Watch) -> Result<Vec<Vec<f32>>>;

    /// Identifies the weights. This and the rest are known only for a model that runs here.
    fn fingerprint(&self) -> Option<&str> {
        None
    }

    fn engine(&self) -> Option<Engine> {
        None
    }

    /// The model's folder in the cache.
    fn folder(&self) -> Option<&Path> {
        None
    }
}

/// Loads the encoder for a store with this model, whose vectors have this fingerprint.
pub(crate) fn load(
    spec: &ModelSpec,
    fingerprint: Option<&str>,
    environment: &Environment,
    watch: &Watch,
) -> Result<Arc<dyn Encoder>> {
    match spec {
        #[cfg(feature = "http")]
        ModelSpec::Api(model) => Ok(Arc::new(self::api::Api(model.clone()))),
        #[cfg(not(feature = "http"))]
        ModelSpec::Api(_) => Err(Error::model(
            "this build has no HTTP client; enable the feature llm",
        )),
        ModelSpec::External(_) | ModelSpec::None => {
            let embedder = environment.embedder.clone().filter(|_| spec.has_vectors());
            let missing = || {
                Error::model(format!(
                    "the store's model is {spec}, which embeds nothing; run `set_model(multilingual)`"
                ))
            };
            Ok(Arc::new(self::callback::Callback(
                embedder.ok_or_else(missing)?,
            )))
        }
        _ => Model::load(spec, environment, watch)?.encoder(fingerprint),
    }
}

word_enum! {
    /// The runtime that runs the embedding model.
    Engine as "runtime" {
        /// The fastest that can run the model: the native runtime, else ONNX Runtime if its library
        /// is found, else rten.
        Auto = "auto",
        /// ONNX Runtime, whose shared library must be available on this machine.
        Ort = "ort",
        /// rten, a pure-Rust runtime that needs no external library.
        Rten = "rten",
        /// memcore's own int8 runtime for ModernBERT models. Other models run as under `auto`.
        Native = "native",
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
#[derive(Clone)]
#[cfg_attr(not(feature = "models"), allow(dead_code))]
pub(crate) struct Environment {
    pub offline: bool,
    pub engine: Engine,
    /// The ONNX Runtime library that the user named.
    pub library: Option<PathBuf>,
    /// The caller's function for a store with an `external` model.
    pub embedder: Option<Embedder>,
}

impl Environment {
    /// The caller's choices take precedence, then environment variables, then `config.toml`.
    pub fn read(offline: bool, engine: Option<Engine>, embedder: Option<Embedder>) -> Result<Self> {
        let file = MachineSettings::load()?;
        let is_set = |variable| {
            paths::env_text(variable).and_then(|value| catalog::read_flag(&value)) == Some(true)
        };
        let named_engine =
            paths::env_text("MEMCORE_RUNTIME").or_else(|| file.text(catalog::ENGINE));
        Ok(Self {
            embedder,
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
