//! A loaded model, shared by all stores in the process that use it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::prepare::{GRAPH_FILE, Manifest, Prepared, folder_of};
use super::runtime::{Batch, Outcome, Runtime};
use super::tokenizer::Tokenizer;
use super::{Engine, Environment, runtime};
use crate::model::{ModelSpec, Vectors};
use crate::support::fork::{PerProcess, lock};
use crate::support::{Error, Result, Watch, limits};

/// Tokens in one run: enough to keep the cores busy, few enough to stay in their caches.
const BATCH_TOKENS: usize = 512;
/// A lane is a thread that runs whole batches on one core. From this many batches per lane, lanes
/// are faster than running each batch on all cores.
const MIN_BATCHES_PER_LANE: usize = 4;
/// Consecutive chunks share this many tokens, so that no phrase is lost at a boundary.
const OVERLAP: usize = 12;
/// When a text needs a single vector, at most this many of its chunks are averaged.
const MAX_CHUNKS_AVERAGED: usize = 8;
type Loaded = Mutex<Vec<(PathBuf, Engine, Arc<Model>)>>;

/// The models that this process has loaded, by prepared folder and engine.
static LOADED: PerProcess<Loaded> = PerProcess::new();

pub struct Model {
    manifest: Manifest,
    tokenizer: Tokenizer,
    runtime: Box<dyn Runtime>,
    width: usize,
}

/// One input to the graph.
struct Sequence {
    ids: Vec<u32>,
    /// The index at which a pair's second text starts, or `usize::MAX` for a single text.
    second_start: usize,
}

/// Turns a panic into an error. A damaged file can make a library panic, and that must disable only
/// semantic recall.
fn catch_panics<T>(work: impl FnOnce() -> Outcome<T>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err("its files are damaged".into()));
    outcome.map_err(|error| Error::model(format!("the model cannot run: {error}")))
}

impl Model {
    /// Fetches, prepares and loads the model, skipping the steps that are already done.
    pub fn load(spec: &ModelSpec, environment: &Environment, watch: &Watch) -> Result<Arc<Self>> {
        let loaded = LOADED.get();
        let folder = folder_of(spec)?;
        let find = || {
            lock(&loaded)
                .iter()
                .find(|(known, engine, _)| *known == folder && *engine == environment.engine)
                .map(|entry| entry.2.clone())
        };
        if let Some(model) = find() {
            return Ok(model);
        }
        let model =
            match Prepared::find(spec).map(|prepared| Self::open(prepared, spec, environment)) {
                Some(Ok(model)) => Ok(model),
                Some(Err(error)) if !Self::has_bad_files(spec, environment) => Err(error),
                failed => {
                    if failed.is_some() {
                        Prepared::discard(spec);
                    }
                    Self::open(Prepared::make(spec, environment, watch)?, spec, environment)
                }
            };
        let model = Arc::new(model?);
        Ok(find().unwrap_or_else(|| {
            lock(&loaded).push((folder.clone(), environment.engine, model.clone()));
            model
        }))
    }

    /// Whether a failure to load is due to the files rather than the runtime, which is the case if
    /// the pure-Rust runtime cannot load them either.
    fn has_bad_files(spec: &ModelSpec, environment: &Environment) -> bool {
        let pure = Environment {
            engine: Engine::Rten,
            ..environment.clone()
        };
        cfg!(feature = "rten")
            && Prepared::find(spec)
                .is_none_or(|prepared| Self::open(prepared, spec, &pure).is_err())
    }

    /// Verifies the checksums of all prepared files, and discards them on a mismatch. This finds
    /// damage that leaves modification times unchanged. Returns whether they were discarded.
    pub fn discard_if_damaged(spec: &ModelSpec) -> bool {
        let is_damaged = Prepared::find(spec).is_some_and(|prepared| !prepared.is_intact());
        if is_damaged {
            Prepared::discard(spec);
        }
        is_damaged
    }

    pub fn is_prepared(spec: &ModelSpec) -> bool {
        Prepared::find(spec).is_some()
    }

    fn open(prepared: Prepared, spec: &ModelSpec, environment: &Environment) -> Result<Self> {
        let Prepared { folder, manifest } = prepared;
        let tokenizer = catch_panics(|| Tokenizer::load(&folder))?;
        let runtime = catch_panics(|| {
            runtime::load(&folder.join(GRAPH_FILE), manifest.is_export, environment)
        })?;
        let mut model = Self {
            manifest,
            tokenizer,
            runtime,
            width: 0,
        };
        model.width = match spec.known_width() {
            Some(width) => width,
            None => model
                .embed_whole(&["width"], &Watch::default())?
                .concat()
                .len(),
        };
        if !(1..=limits::VECTOR_WIDTH).contains(&model.width) {
            return Err(Error::model(format!(
                "the model {spec} gives vectors of {} numbers; choose a text embedding model",
                model.width
            )));
        }
        Ok(model)
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn fingerprint(&self) -> &str {
        &self.manifest.fingerprint
    }

    pub fn engine(&self) -> Engine {
        self.runtime.engine()
    }

    /// Each text's vectors, one for each chunk.
    pub fn embed(&self, texts: &[&str], watch: &Watch) -> Result<Vec<Vectors>> {
        let pack = |chunks: &Vec<Vec<f32>>| {
            let mut vectors = Vectors::default();
            chunks.iter().for_each(|chunk| vectors.push(chunk));
            vectors
        };
        Ok(self
            .embed_chunks(texts, usize::MAX, watch)?
            .iter()
            .map(pack)
            .collect())
    }

    /// One unit vector for each text.
    pub fn embed_whole(&self, texts: &[&str], watch: &Watch) -> Result<Vec<Vec<f32>>> {
        let average = |chunks: &Vec<Vec<f32>>| {
            let sum = sum_rows(chunks.iter().map(Vec::as_slice));
            let length = sum
                .iter()
                .map(|number| number * number)
                .sum::<f32>()
                .sqrt()
                .max(f32::MIN_POSITIVE);
            sum.iter().map(|number| number / length).collect()
        };
        Ok(self
            .embed_chunks(texts, MAX_CHUNKS_AVERAGED, watch)?
            .iter()
            .map(average)
            .collect())
    }

    /// A cross-encoder's score for how well each text answers the query.
    pub fn score_pairs(&self, query: &str, texts: &[&str], watch: &Watch) -> Result<Vec<f32>> {
        let (before, after) = &self.manifest.frame;
        let capacity = self.text_capacity().saturating_sub(after.len());
        let mut query = catch_panics(|| self.tokenizer.encode(&[query]))?.concat();
        query.truncate(capacity / 2);
        let first = [before.as_slice(), &query, after].concat();
        let pair = |text: &Vec<u32>| Sequence {
            ids: [
                &first,
                &text[..text.len().min(capacity - query.len())],
                after,
            ]
            .concat(),
            second_start: first.len(),
        };
        let pairs: Vec<_> = catch_panics(|| self.tokenizer.encode(texts))?
            .iter()
            .map(pair)
            .collect();
        Ok(self.run(&pairs, watch)?.concat())
    }

    /// How many tokens of text fit in the model's window, besides the special tokens.
    fn text_capacity(&self) -> usize {
        self.manifest
            .window
            .saturating_sub(self.manifest.frame.0.len() + self.manifest.frame.1.len())
            .max(OVERLAP + 1)
    }

    /// For each text, the vectors of its first `max_chunks` chunks.
    fn embed_chunks(
        &self,
        texts: &[&str],
        max_chunks: usize,
        watch: &Watch,
    ) -> Result<Vec<Vec<Vec<f32>>>> {
        let (before, after) = &self.manifest.frame;
        let mut sequences = Vec::new();
        let mut counts = Vec::new();
        for tokens in catch_panics(|| self.tokenizer.encode(texts))? {
            // Chunks of equal length can run in one batch, and leave no short chunk at the end.
            let beyond_overlap = tokens.len().saturating_sub(OVERLAP);
            let count = beyond_overlap
                .div_ceil(self.text_capacity() - OVERLAP)
                .max(1);
            let length = (beyond_overlap.div_ceil(count) + OVERLAP).min(tokens.len());
            for chunk in 0..count.min(max_chunks) {
                let start = (chunk * length.saturating_sub(OVERLAP)).min(tokens.len() - length);
                sequences.push(Sequence {
                    ids: [before, &tokens[start..start + length], after].concat(),
                    second_start: usize::MAX,
                });
            }
            counts.push(count.min(max_chunks));
        }
        let mut vectors = self.run(&sequences, watch)?.into_iter();
        Ok(counts
            .into_iter()
            .map(|count| vectors.by_ref().take(count).collect())
            .collect())
    }

    /// The pooled output for each sequence.
    fn run(&self, sequences: &[Sequence], watch: &Watch) -> Result<Vec<Vec<f32>>> {
        let mut order: Vec<usize> = (0..sequences.len()).collect();
        order.sort_by_key(|index| sequences[*index].ids.len());
        let length = |index: &usize| sequences[*index].ids.len();
        let groups = order.chunk_by(|a, b| length(a) == length(b));
        let batches: Vec<&[usize]> = groups
            .flat_map(|group| group.chunks((BATCH_TOKENS / length(&group[0]).max(1)).max(1)))
            .collect();
        let lanes = if batches.len() >= MIN_BATCHES_PER_LANE * runtime::threads() {
            runtime::threads()
        } else {
            1
        };
        let queue = Mutex::new(batches);
        let results = Mutex::new(vec![Vec::new(); sequences.len()]);
        // Longest batches first, so that the lanes finish together. A failure empties the queue,
        // which stops the other lanes.
        let work = |lane: usize, watch: &Watch| {
            for members in std::iter::from_fn(|| lock(&queue).pop()) {
                let batch = members.iter().map(|index| &sequences[*index]).collect();
                let pooled = watch.check().and_then(|()| {
                    catch_panics(|| self.run_batch(batch, (lanes > 1).then_some(lane)))
                });
                let pooled = pooled.inspect_err(|_| lock(&queue).clear())?;
                members
                    .iter()
                    .zip(pooled)
                    .for_each(|(index, vector)| lock(&results)[*index] = vector);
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

    fn run_batch(&self, sequences: Vec<&Sequence>, lane: Option<usize>) -> Outcome<Vec<Vec<f32>>> {
        let texts = sequences.len();
        let tokens = sequences[0].ids.len();
        let ids = sequences
            .iter()
            .flat_map(|sequence| sequence.ids.iter().copied())
            .collect();
        let segments = sequences
            .iter()
            .flat_map(|sequence| (0..tokens).map(|index| u32::from(index >= sequence.second_start)))
            .collect();
        let output = self.runtime.run(
            &Batch {
                texts,
                tokens,
                ids,
                segments,
                first_position: self.manifest.first_position,
            },
            lane,
        )?;
        if output.shape.first() != Some(&texts)
            || output.numbers.is_empty()
            || !output.numbers.iter().all(|number| number.is_finite())
        {
            return Err("its output is not a vector for each text".into());
        }
        let width = output.shape[output.shape.len() - 1];
        let pooled_tokens = if self.manifest.pools_first_token {
            1
        } else {
            usize::MAX
        };
        Ok(output
            .numbers
            .chunks(output.numbers.len() / texts)
            .map(|text| sum_rows(text.chunks(width).take(pooled_tokens)))
            .collect())
    }
}

/// Serves as the mean, since every vector is later scaled to unit length.
fn sum_rows<'a>(mut rows: impl Iterator<Item = &'a [f32]>) -> Vec<f32> {
    let mut sum = rows.next().unwrap_or_default().to_vec();
    rows.for_each(|row| {
        sum.iter_mut()
            .zip(row)
            .for_each(|(sum, number)| *sum += number)
    });
    sum
}
