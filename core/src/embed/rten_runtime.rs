//! Runs a graph in pure Rust.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use rten::{ModelOptions, RunOptions, ThreadPool, Value};

use super::Engine;
use super::runtime::{Batch, Outcome, Runtime, TokenVectors, threads};

pub struct Rten {
    model: rten::Model,
    /// A pool of our own, because rten's global pool would have no threads in a forked child.
    pool: Arc<ThreadPool>,
    /// A single-threaded pool per lane, created on first use.
    lanes: Vec<OnceLock<Arc<ThreadPool>>>,
}

impl Rten {
    pub fn load(graph: &Path, is_export: bool) -> Outcome<Self> {
        let pool = Arc::new(ThreadPool::with_num_threads(threads()));
        // SAFETY: prepared files are never written again; a new preparation makes new files.
        let model = pool.run(|| unsafe {
            ModelOptions::with_all_ops()
                .enable_optimization(is_export)
                .load_mmap(graph)
        })?;
        Ok(Self {
            model,
            pool,
            lanes: (0..threads()).map(|_| OnceLock::new()).collect(),
        })
    }
}

impl Runtime for Rten {
    fn engine(&self) -> Engine {
        Engine::Rten
    }

    fn run(&self, batch: &Batch<'_>, lane: Option<usize>) -> Outcome<TokenVectors> {
        let lane = lane.and_then(|lane| self.lanes.get(lane));
        let pool = lane.map_or(&self.pool, |lane| {
            lane.get_or_init(|| Arc::new(ThreadPool::with_num_threads(1)))
        });
        let mut inputs = Vec::new();
        for id in self.model.input_ids() {
            let name = self
                .model
                .node_info(*id)
                .and_then(|node| node.name())
                .unwrap_or_default();
            let numbers: Vec<i32> = batch
                .input(name)?
                .into_iter()
                .map(|number| number as i32)
                .collect();
            inputs.push((*id, Value::from_shape(batch.shape(), numbers)?.into()));
        }
        let output = *self
            .model
            .output_ids()
            .first()
            .ok_or("the graph has no output")?;
        let [value] = self.model.run_n(
            inputs,
            [output],
            Some(RunOptions::default().with_thread_pool(Some(pool.clone()))),
        )?;
        let tensor = value
            .into_tensor::<f32>()
            .ok_or("the graph's output is not floats")?;
        Ok(TokenVectors {
            width: rten_tensor::Layout::shape(&tensor)
                .last()
                .copied()
                .unwrap_or(0),
            numbers: tensor.into_data(),
        })
    }
}
