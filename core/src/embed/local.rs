//! A model that runs in this process, shared by all stores that use it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::batches::Run;
use super::head::Head;
use super::prepare::{Prepared, folder_of};
use super::recipe::Recipe;
use super::runtime::{Runtime, Sequence, catch_panics};
use super::tokenizer::Tokenizer;
use super::{Encoder, Engine, Environment, TextKind, runtime};
use crate::model::{ModelSpec, normalise};
use crate::support::fork::{PerProcess, lock};
use crate::support::{Error, Result, Watch};

/// Consecutive chunks share this many tokens, so that no phrase is lost at a boundary.
const OVERLAP: usize = 12;
/// A text that exceeds the model's window is embedded in chunks, and the mean is taken of those
/// that start within this many tokens.
const MAX_TOKENS: usize = 1024;

type Loaded = Mutex<Vec<(PathBuf, Engine, Arc<Model>)>>;

/// The models that this process has loaded, by prepared folder and engine.
static LOADED: PerProcess<Loaded> = PerProcess::new();

pub struct Model {
    prepared: Prepared,
    tokenizer: Tokenizer,
    runtime: Box<dyn Runtime>,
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
        let model = match Prepared::find(spec).map(|prepared| Self::open(prepared, environment)) {
            Some(Ok(model)) => Ok(model),
            // Other processes share the files, and this one may only be short of memory.
            Some(Err(error)) if !Self::discard_if_damaged(spec) => Err(error),
            _ => Self::open(Prepared::make(spec, environment, watch)?, environment),
        };
        let model = Arc::new(model?);
        Ok(find().unwrap_or_else(|| {
            lock(&loaded).push((folder.clone(), environment.engine, model.clone()));
            model
        }))
    }

    /// Verifies the checksums of all prepared files, and discards them on a mismatch. This finds
    /// damage that leaves modification times unchanged. Returns whether they were discarded.
    pub fn discard_if_damaged(spec: &ModelSpec) -> bool {
        let is_damaged = Prepared::find(spec).is_some_and(|prepared| prepared.is_altered());
        if is_damaged {
            Prepared::discard(spec);
        }
        is_damaged
    }

    pub fn is_prepared(spec: &ModelSpec) -> bool {
        Prepared::find(spec).is_some()
    }

    fn open(prepared: Prepared, environment: &Environment) -> Result<Self> {
        Ok(Self {
            tokenizer: catch_panics(|| Tokenizer::load(&prepared.folder))?,
            runtime: catch_panics(|| runtime::load(&prepared, environment))?,
            prepared,
        })
    }

    /// The encoder for a store whose vectors have this fingerprint, if it has any.
    ///
    /// memcore 0.1 ignored most of a model's recipe. A store that it filled goes on without the
    /// recipe, since new vectors must match the stored ones.
    pub fn encoder(self: Arc<Self>, stored_fingerprint: Option<&str>) -> Result<Arc<dyn Encoder>> {
        let Prepared { folder, manifest } = &self.prepared;
        let (fingerprint, recipe) = match manifest.declared.clone() {
            Some(declared) if stored_fingerprint != Some(&manifest.fingerprint) => declared
                .map_err(|cause| Error::model(format!("the model cannot be used: {cause}")))?,
            _ => (
                manifest.fingerprint.clone(),
                Recipe::plain(manifest.pools_first_token),
            ),
        };
        Ok(Arc::new(LocalEncoder {
            head: catch_panics(|| Head::load(&recipe, folder))?,
            fingerprint,
            recipe,
            model: self,
        }))
    }

    /// A cross-encoder's score for how well each text answers the query.
    pub fn score_pairs(&self, query: &str, texts: &[&str], watch: &Watch) -> Result<Vec<f32>> {
        let manifest = &self.prepared.manifest;
        let (before, after) = &manifest.frame;
        let (between, has_segments) = manifest
            .pair_joint
            .clone()
            .unwrap_or_else(|| (after.clone(), true));
        let capacity = self.text_capacity().saturating_sub(between.len());
        let mut query = catch_panics(|| self.tokenizer.encode(&[query]))?.concat();
        query.truncate(capacity / 2);
        let first = [before.as_slice(), &query, &between].concat();
        let pair = |text: &Vec<u32>| Sequence {
            ids: [
                &first,
                &text[..text.len().min(capacity - query.len())],
                after,
            ]
            .concat(),
            second_start: if has_segments {
                first.len()
            } else {
                usize::MAX
            },
        };
        let pairs: Vec<_> = catch_panics(|| self.tokenizer.encode(texts))?
            .iter()
            .map(pair)
            .collect();
        let run = Run {
            runtime: &*self.runtime,
            first_position: manifest.first_position,
            needs_first_token_only: true,
            pool: &|scores, _| Ok(scores[..1].to_vec()),
        };
        Ok(run.all(&pairs, watch)?.concat())
    }

    /// How many tokens of text fit in the model's window, besides the special tokens.
    fn text_capacity(&self) -> usize {
        let manifest = &self.prepared.manifest;
        manifest
            .window
            .saturating_sub(manifest.frame.0.len() + manifest.frame.1.len())
            .max(OVERLAP + 1)
    }
}

/// A model with the recipe that turns its output into a text's vector.
struct LocalEncoder {
    model: Arc<Model>,
    recipe: Recipe,
    head: Head,
    fingerprint: String,
}

impl LocalEncoder {
    /// Cuts a text's tokens into sequences that fit the window. Each repeats the prompt's tokens.
    fn chunks(&self, tokens: &[u32], prompt_tokens: usize) -> Vec<Sequence> {
        let (before, after) = &self.model.prepared.manifest.frame;
        let capacity = self.model.text_capacity();
        let (prompt, tokens) = tokens.split_at(
            prompt_tokens
                .min(tokens.len())
                .min((capacity - OVERLAP) / 2),
        );
        // Chunks of equal length can run in one batch, and leave no short chunk at the end.
        let beyond_overlap = tokens.len().saturating_sub(OVERLAP);
        let count = beyond_overlap
            .div_ceil(capacity - prompt.len() - OVERLAP)
            .max(1);
        let length = (beyond_overlap.div_ceil(count) + OVERLAP).min(tokens.len());
        let starts = (0..count)
            .map(|chunk| (chunk * length.saturating_sub(OVERLAP)).min(tokens.len() - length));
        let chunk = |start: usize| Sequence {
            ids: [before, prompt, &tokens[start..start + length], after].concat(),
            second_start: usize::MAX,
        };
        starts
            .take_while(|start| *start < MAX_TOKENS)
            .map(chunk)
            .collect()
    }
}

impl Encoder for LocalEncoder {
    fn encode(&self, texts: &[&str], kind: TextKind, watch: &Watch) -> Result<Vec<Vec<f32>>> {
        let Model {
            prepared,
            tokenizer,
            runtime,
        } = &*self.model;
        let inputs: Vec<_> = texts
            .iter()
            .map(|text| self.recipe.input(text, kind))
            .collect();
        let prompt_tokens = catch_panics(|| tokenizer.encode(&[self.recipe.input("", kind)]))?
            .concat()
            .len();
        let mut sequences = Vec::new();
        let mut counts = Vec::new();
        for tokens in catch_panics(|| tokenizer.encode(&inputs))? {
            let chunks = self.chunks(&tokens, prompt_tokens);
            counts.push(chunks.len());
            sequences.extend(chunks);
        }
        let skipped = match self.recipe.skips_prompt && prompt_tokens > 0 {
            true => prepared.manifest.frame.0.len() + prompt_tokens,
            false => 0,
        };
        let run = Run {
            runtime: &**runtime,
            first_position: prepared.manifest.first_position,
            needs_first_token_only: self.recipe.needs_first_token_only(),
            pool: &|tokens, width| self.head.apply(tokens, width, skipped),
        };
        let mut vectors = run.all(&sequences, watch)?.into_iter();
        let add =
            |sum: Vec<f32>, chunk: Vec<f32>| sum.iter().zip(chunk).map(|(a, b)| a + b).collect();
        let mean = |count| {
            let mut sum = vectors.by_ref().take(count).reduce(add).unwrap_or_default();
            normalise(&mut sum);
            sum
        };
        Ok(counts.into_iter().map(mean).collect())
    }

    fn fingerprint(&self) -> Option<&str> {
        Some(&self.fingerprint)
    }

    fn engine(&self) -> Option<Engine> {
        Some(self.model.runtime.engine())
    }

    fn folder(&self) -> Option<&std::path::Path> {
        Some(&self.model.prepared.folder)
    }
}
