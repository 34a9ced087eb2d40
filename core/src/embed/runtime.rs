//! What the two runtimes have in common, and the choice between them.

use std::path::Path;

use super::{Engine, Environment};
use crate::support::fork::cores;

pub type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Texts of equal length, as token ids end to end.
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
    /// Runs on all cores, or with `lane`, which is under [`threads`], on one beside the other lanes.
    fn run(&self, batch: &Batch, lane: Option<usize>) -> Outcome<Output>;
}

/// More threads than this gain little on models this small.
pub fn threads() -> usize {
    cores().min(8)
}

/// `is_export` marks a graph that we did not write, and that gains from the runtime's own optimiser.
pub fn load(graph: &Path, is_export: bool, environment: &Environment) -> Outcome<Box<dyn Runtime>> {
    #[cfg(feature = "ort")]
    if environment.engine != Engine::Rten {
        // A library that the user named must work; one that was only found may be passed over.
        let is_demanded = environment.engine == Engine::Ort
            || environment.library.is_some()
            || !cfg!(feature = "rten");
        match crate::embed::ort_runtime::Ort::load(graph, is_export, environment) {
            Ok(runtime) => return Ok(Box::new(runtime)),
            Err(error) if is_demanded => return Err(error),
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
