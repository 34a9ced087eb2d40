//! What the runtimes have in common, and the choice among them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::native;
use super::prepare::{GRAPH_FILE, Prepared};
use super::{Engine, Environment};
use crate::support::Error;
use crate::support::fork::cores;

pub type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// One input to a model.
pub struct Sequence {
    pub ids: Vec<u32>,
    /// The index at which the second segment of a pair starts, or `usize::MAX` if there is none.
    pub second_start: usize,
}

/// Sequences that run together. For an ONNX graph they have equal lengths.
pub struct Batch<'a> {
    pub sequences: &'a [&'a Sequence],
    pub first_position: u32,
    /// Whether a runtime may leave out all vectors but that of each sequence's first token.
    pub needs_first_token_only: bool,
}

impl Batch<'_> {
    pub fn ids(&self) -> impl Iterator<Item = u32> {
        self.sequences
            .iter()
            .flat_map(|sequence| sequence.ids.iter().copied())
    }

    /// The shape of a graph's inputs.
    pub fn shape(&self) -> [usize; 2] {
        [
            self.sequences.len(),
            self.sequences.first().map_or(0, |first| first.ids.len()),
        ]
    }

    /// The numbers for the graph's input of this name.
    pub fn input(&self, name: &str) -> Outcome<Vec<u32>> {
        let places = self
            .sequences
            .iter()
            .flat_map(|sequence| (0..sequence.ids.len()).map(move |index| (sequence, index)));
        match name {
            "input_ids" => Ok(self.ids().collect()),
            "token_type_ids" => Ok(places
                .map(|(sequence, index)| u32::from(index >= sequence.second_start))
                .collect()),
            "attention_mask" => Ok(places.map(|_| 1).collect()),
            "position_ids" => Ok(places
                .map(|(_, index)| self.first_position + index as u32)
                .collect()),
            other => Err(format!(
                "the graph takes an input, {other}, that a text encoder does not have"
            )
            .into()),
        }
    }
}

/// A model's first output: a row for each token, or else one for each sequence.
pub struct TokenVectors {
    pub width: usize,
    pub numbers: Vec<f32>,
}

pub trait Runtime: Send + Sync {
    fn engine(&self) -> Engine;
    /// Runs on all cores if it can. Given a `lane`, which is less than [`threads`], it runs on one
    /// core, in parallel with the other lanes.
    fn run(&self, batch: &Batch<'_>, lane: Option<usize>) -> Outcome<TokenVectors>;
}

/// Turns a panic into an error. A damaged file can make a library panic, and that must disable only
/// semantic recall.
pub fn catch_panics<T>(work: impl FnOnce() -> Outcome<T>) -> crate::support::Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err("its files are damaged".into()));
    outcome.map_err(|error| Error::model(format!("the model cannot run: {error}")))
}

/// How many threads run a model. More than eight gain little on models this small.
pub fn threads() -> usize {
    cores().min(8)
}

/// Loads a prepared model into the chosen runtime.
pub fn load(prepared: &Prepared, environment: &Environment) -> Outcome<Box<dyn Runtime>> {
    let Prepared { folder, manifest } = prepared;
    let wants_native = environment.engine == Engine::Native
        || (environment.engine == Engine::Auto && native::is_fast());
    if let Some(layout) = manifest.native.as_ref().filter(|_| wants_native) {
        return Ok(Box::new(native::Native::load(folder, layout)?));
    }
    let graph = &folder.join(GRAPH_FILE);
    // A graph that memcore did not write benefits from the runtime's own optimiser.
    let is_export = manifest.is_export;
    #[cfg(feature = "ort")]
    if environment.engine != Engine::Rten {
        // A library that the user named must work. One that was merely found may be skipped.
        let is_required = environment.engine == Engine::Ort
            || environment.library.is_some()
            || !cfg!(feature = "rten");
        match crate::embed::ort_runtime::Ort::load(graph, is_export, environment) {
            Ok(runtime) => return Ok(Box::new(runtime)),
            Err(error) if is_required => return Err(error),
            Err(_) => {}
        }
    }
    #[cfg(feature = "rten")]
    if environment.engine != Engine::Ort {
        return Ok(Box::new(crate::embed::rten_runtime::Rten::load(
            graph, is_export,
        )?));
    }
    Err(format!("this build has no {} runtime", environment.engine).into())
}
