//! Groups sequences into batches, and runs those on the cores.

use std::sync::Mutex;

use super::Engine;
use super::runtime::{Batch, Outcome, Runtime, Sequence, TokenVectors, catch_panics, threads};
use crate::support::fork::lock;
use crate::support::{Error, Result, Watch};

/// Tokens in one run of a graph: enough to keep the cores busy, few enough to stay in their caches.
const GRAPH_BATCH_TOKENS: usize = 512;
/// The fewest and most tokens that a batch of the native runtime aims for.
const NATIVE_BATCH_TOKENS: (usize, usize) = (24, 216);
/// A lane is a thread that runs whole batches on one core. From this many batches per lane, lanes
/// are faster than running each batch of a graph on all cores.
const MIN_BATCHES_PER_LANE: usize = 4;

/// Turns a sequence's rows of this width into its result.
type Pool<'a> = dyn Fn(&[f32], usize) -> Outcome<Vec<f32>> + Sync + 'a;

/// How to run a model, and what to make of its output.
pub struct Run<'a> {
    pub runtime: &'a dyn Runtime,
    pub first_position: u32,
    pub needs_first_token_only: bool,
    pub pool: &'a Pool<'a>,
}

impl Run<'_> {
    /// The result for each sequence.
    pub fn all(&self, sequences: &[Sequence], watch: &Watch) -> Result<Vec<Vec<f32>>> {
        let (batches, lanes) = self.plan(sequences);
        let queue = Mutex::new(batches);
        let results = Mutex::new(vec![Vec::new(); sequences.len()]);
        // Longest batches first, so that the lanes finish together. A failure empties the queue,
        // which stops the other lanes.
        let work = |lane: usize, watch: &Watch| {
            for members in std::iter::from_fn(|| lock(&queue).pop()) {
                let batch: Vec<_> = members.iter().map(|index| &sequences[*index]).collect();
                let pooled = watch
                    .check()
                    .and_then(|()| catch_panics(|| self.one(&batch, (lanes > 1).then_some(lane))));
                let pooled = pooled.inspect_err(|_| lock(&queue).clear())?;
                for (index, vector) in members.iter().zip(pooled) {
                    lock(&results)[*index] = vector;
                }
            }
            Ok(())
        };
        std::thread::scope(|threads| {
            let spawn = |lane| {
                std::thread::Builder::new()
                    .spawn_scoped(threads, move || work(lane, &Watch::default()))
                    .ok()
            };
            let workers: Vec<_> = (1..lanes).filter_map(spawn).collect();
            // Only the calling thread may ask the host whether to stop.
            let own: Result<()> = work(0, watch);
            workers
                .into_iter()
                .map(|worker| {
                    worker
                        .join()
                        .unwrap_or_else(|_| Err(Error::internal("a lane panicked")))
                })
                .fold(own, Result::and)
        })?;
        Ok(std::mem::take(&mut lock(&results)))
    }

    /// The indexes of each batch's sequences, shortest first, and the number of lanes.
    fn plan(&self, sequences: &[Sequence]) -> (Vec<Vec<usize>>, usize) {
        let length = |index: &usize| sequences[*index].ids.len();
        let mut order: Vec<usize> = (0..sequences.len()).collect();
        order.sort_by_key(length);
        if self.runtime.engine() != Engine::Native {
            let batches: Vec<_> = order
                .chunk_by(|a, b| length(a) == length(b))
                .flat_map(|group| {
                    group.chunks((GRAPH_BATCH_TOKENS / length(&group[0]).max(1)).max(1))
                })
                .map(<[usize]>::to_vec)
                .collect();
            let has_lanes = batches.len() >= MIN_BATCHES_PER_LANE * threads();
            return (batches, if has_lanes { threads() } else { 1 });
        }
        let share = order.iter().map(length).sum::<usize>() / threads();
        let target = share.clamp(NATIVE_BATCH_TOKENS.0, NATIVE_BATCH_TOKENS.1);
        let mut batches: Vec<Vec<usize>> = Vec::new();
        for index in order {
            match batches.last_mut() {
                Some(last) if last.iter().chain([&index]).map(length).sum::<usize>() <= target => {
                    last.push(index)
                }
                _ => batches.push(vec![index]),
            }
        }
        let lanes = batches.len().min(threads());
        (batches, lanes)
    }

    fn one(&self, sequences: &[&Sequence], lane: Option<usize>) -> Outcome<Vec<Vec<f32>>> {
        let batch = Batch {
            sequences,
            first_position: self.first_position,
            needs_first_token_only: self.needs_first_token_only,
        };
        let TokenVectors { width, numbers } = self.runtime.run(&batch, lane)?;
        let is_per_token = numbers.len() == batch.ids().count() * width;
        let is_whole = is_per_token || numbers.len() == sequences.len() * width;
        if width == 0 || !is_whole || !numbers.iter().all(|number| number.is_finite()) {
            return Err("its output is not a vector for each text".into());
        }
        let mut rest = numbers.as_slice();
        let pool = |sequence: &&Sequence| {
            let rows = if is_per_token { sequence.ids.len() } else { 1 };
            let own;
            (own, rest) = rest.split_at(rows * width);
            (self.pool)(own, width)
        };
        sequences.iter().map(pool).collect()
    }
}
