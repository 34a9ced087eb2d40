//! A loaded model, shared by every store of the process that names it.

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
/// With this much work, a batch on each core is faster than each batch on all cores.
const MIN_BATCHES_PER_LANE: usize = 4;
/// Chunks share this many tokens, so that no phrase falls between two.
const OVERLAP: usize = 12;
/// A text that needs one vector is read up to this many chunks.
const MAX_CHUNKS_AVERAGED: usize = 8;
type Loaded = Mutex<Vec<(PathBuf, Engine, Arc<Model>)>>;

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
    /// Where a pair's second text starts.
    second_from: usize,
}

/// A damaged file can make a library panic, and must cost only semantic recall.
fn contained<T>(work: impl FnOnce() -> Outcome<T>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err("its files are damaged".into()));
    outcome.map_err(|error| Error::model(format!("the model cannot run: {error}")))
}

impl Model {
    /// Fetches, prepares and loads the model, as far as that has not been done.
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

    /// If the pure-Rust runtime cannot load it either, the files are at fault and not the runtime.
    fn has_bad_files(spec: &ModelSpec, environment: &Environment) -> bool {
        let pure = Environment {
            engine: Engine::Rten,
            ..environment.clone()
        };
        cfg!(feature = "rten")
            && Prepared::find(spec)
                .is_none_or(|prepared| Self::open(prepared, spec, &pure).is_err())
    }

    /// Reads all of the prepared files, which finds the damage that leaves their times as they were.
    pub fn discard_if_damaged(spec: &ModelSpec) -> bool {
        Prepared::find(spec)
            .filter(|prepared| !prepared.is_intact())
            .map(|_| Prepared::discard(spec))
            .is_some()
    }

    pub fn is_prepared(spec: &ModelSpec) -> bool {
        Prepared::find(spec).is_some()
    }

    fn open(prepared: Prepared, spec: &ModelSpec, environment: &Environment) -> Result<Self> {
        let Prepared { folder, manifest } = prepared;
        let tokenizer = contained(|| Tokenizer::load(&folder))?;
        let runtime =
            contained(|| runtime::load(&folder.join(GRAPH_FILE), manifest.is_export, environment))?;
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
    pub fn judge_pairs(&self, query: &str, texts: &[&str], watch: &Watch) -> Result<Vec<f32>> {
        let (before, after) = &self.manifest.frame;
        let room = self.room().saturating_sub(after.len());
        let mut query = contained(|| self.tokenizer.encode(&[query]))?.concat();
        query.truncate(room / 2);
        let first = [before.as_slice(), &query, after].concat();
        let pair = |text: &Vec<u32>| Sequence {
            ids: [&first, &text[..text.len().min(room - query.len())], after].concat(),
            second_from: first.len(),
        };
        let pairs: Vec<_> = contained(|| self.tokenizer.encode(texts))?
            .iter()
            .map(pair)
            .collect();
        Ok(self.run(&pairs, watch)?.concat())
    }

    /// The tokens of text that fit in the window.
    fn room(&self) -> usize {
        self.manifest
            .window
            .saturating_sub(self.manifest.frame.0.len() + self.manifest.frame.1.len())
            .max(OVERLAP + 1)
    }

    fn embed_chunks(
        &self,
        texts: &[&str],
        most_chunks: usize,
        watch: &Watch,
    ) -> Result<Vec<Vec<Vec<f32>>>> {
        let (before, after) = &self.manifest.frame;
        let mut sequences = Vec::new();
        let mut counts = Vec::new();
        for tokens in contained(|| self.tokenizer.encode(texts))? {
            // Chunks of one length, which makes them one batch, and leaves no stub at the end.
            let fresh = tokens.len().saturating_sub(OVERLAP);
            let count = fresh.div_ceil(self.room() - OVERLAP).max(1);
            let length = (fresh.div_ceil(count) + OVERLAP).min(tokens.len());
            for chunk in 0..count.min(most_chunks) {
                let start = (chunk * length.saturating_sub(OVERLAP)).min(tokens.len() - length);
                sequences.push(Sequence {
                    ids: [before, &tokens[start..start + length], after].concat(),
                    second_from: usize::MAX,
                });
            }
            counts.push(count.min(most_chunks));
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
        // Longest first, so that the lanes end together. After a failure the others find the queue empty.
        let work = |lane: usize, watch: &Watch| {
            for members in std::iter::from_fn(|| lock(&queue).pop()) {
                let batch = members.iter().map(|index| &sequences[*index]).collect();
                let pooled = watch.check().and_then(|()| {
                    contained(|| self.run_batch(batch, (lanes > 1).then_some(lane)))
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
            let helpers: Vec<_> = (1..lanes).filter_map(spawn).collect();
            // The host is asked about interruption on the calling thread alone.
            let own: Result<()> = work(0, watch);
            helpers
                .into_iter()
                .map(|helper| {
                    helper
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
            .flat_map(|sequence| (0..tokens).map(|index| u32::from(index >= sequence.second_from)))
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
