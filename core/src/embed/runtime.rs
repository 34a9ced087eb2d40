//! What the two runtimes have in common, and the choice between them.

use std::path::Path;

use super::{Engine, Environment};
use crate::support::fork::cores;

pub type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Texts of equal length, as concatenated token ids.
pub struct Batch {
    pub texts: usize,
    pub tokens: usize,
    pub ids: Vec<u32>,
    /// 1 for the tokens of a pair's second text, otherwise 0.
    pub segments: Vec<u32>,
    pub first_position: u32,
}

impl Batch {
    /// The numbers for the graph's input of this name.
    pub fn input(&self, name: &str) -> Outcome<Vec<u32>> {
        match name {
            "input_ids" => Ok(self.ids.clone()),
            "token_type_ids" => Ok(self.segments.clone()),
            "attention_mask" => Ok(vec![1; self.ids.len()]),
            "position_ids" => Ok((0..self.ids.len())
                .map(|index| self.first_position + (index % self.tokens) as u32)
                .collect()),
            other => Err(format!(
                "the graph takes an input, {other}, that a text encoder does not have"
            )
            .into()),
        }
    }
}

/// The graph's first output.
pub struct Output {
    pub shape: Vec<usize>,
    pub numbers: Vec<f32>,
}

pub trait Runtime: Send + Sync {
    fn engine(&self) -> Engine;
    /// Runs on all cores. Given a `lane`, which is less than [`threads`], it runs on one core, in
    /// parallel with the other lanes.
    fn run(&self, batch: &Batch, lane: Option<usize>) -> Outcome<Output>;
}

/// How many threads run a model. More than eight gain little on models this small.
pub fn threads() -> usize {
    cores().min(8)
}

/// Loads a graph into the chosen runtime. `is_export` marks a graph that memcore did not write,
/// which benefits from the runtime's own optimiser.
pub fn load(graph: &Path, is_export: bool, environment: &Environment) -> Outcome<Box<dyn Runtime>> {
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
