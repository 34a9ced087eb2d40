//! Loads the store's model and embeds with it. A model failure causes a warning, and never loses a
//! write.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::embedding::{Embedding, store_embedding};
use super::handle::Handle;
use crate::embed::Model;
use crate::model::{ModelId, ModelRecord, ModelSpec, ProjectId, RERANKER, Row};
use crate::settings::Config;
use crate::storage::Wait;
use crate::support::fork::lock;
use crate::support::{Error, ErrorKind, Result, Stage, Warning};

/// After a failed load, calls go on without the model for this long instead of each trying the
/// network.
const RETRY_AFTER: Duration = Duration::from_secs(60);
/// The most fragments without a vector that an ordinary call embeds besides its own work.
const CATCH_UP_ROWS: usize = 32;
/// When a model was last loaded, and how that went.
type Attempt = (ModelId, Instant, Result<Arc<Model>>);

/// The latest attempt to load each model in this process.
#[derive(Default)]
pub struct Embedder(Mutex<Vec<Attempt>>);

impl Handle {
    /// Returns the model, loading it if needed. `force_retry` tries again even after a recent
    /// failure.
    pub fn load_model(&self, record: &ModelRecord, force_retry: bool) -> Result<Arc<Model>> {
        let embedder = self.state.embedder.get();
        let is_usable = |(id, at, loaded): &&Attempt| {
            *id == record.id && (loaded.is_ok() || (!force_retry && at.elapsed() < RETRY_AFTER))
        };
        let known = lock(&embedder.0)
            .iter()
            .find(is_usable)
            .map(|(.., loaded)| loaded.clone());
        let model =
            known.unwrap_or_else(|| {
                let loaded = Model::load(&record.spec, &self.state.environment, &self.watch)
                    .map_err(|error| match error.kind() {
                        ErrorKind::Busy => error,
                        _ => Error::model(error.message()),
                    });
                if !loaded
                    .as_ref()
                    .is_err_and(|error| error.kind() == ErrorKind::Busy)
                {
                    let mut known = lock(&embedder.0);
                    known.retain(|(id, ..)| *id != record.id);
                    known.push((record.id, Instant::now(), loaded.clone()));
                }
                loaded
            })?;
        if record
            .fingerprint
            .as_ref()
            .is_some_and(|known| known != model.fingerprint())
        {
            let spec = &record.spec;
            return Err(Error::model(format!(
                "the files of {spec} are not those that made the stored vectors; run \
                 `set_model({spec})`"
            )));
        }
        Ok(model)
    }

    pub fn has_loaded(&self, record: &ModelRecord) -> bool {
        lock(&self.state.embedder.get().0)
            .iter()
            .any(|(id, _, loaded)| *id == record.id && loaded.is_ok())
    }

    pub fn load_reranker(&self) -> Result<Arc<Model>> {
        // A store numbers its own models from 1, so the id 0 is free.
        self.load_model(
            &ModelRecord {
                id: 0,
                spec: ModelSpec::Preset(&RERANKER),
                width: None,
                fingerprint: None,
            },
            false,
        )
    }

    pub fn embed_texts(&self, record: &ModelRecord, texts: &[&str]) -> Result<Vec<Embedding>> {
        let model = self.load_model(record, false)?;
        let embedding = |vectors| Embedding {
            model: record.id,
            width: model.width(),
            fingerprint: Some(model.fingerprint().to_owned()),
            vectors,
        };
        Ok(model
            .embed(texts, &self.watch)?
            .into_iter()
            .map(embedding)
            .collect())
    }

    /// Embeds up to `limit` fragments that lack a vector, after the row `after`. Returns their
    /// rows, and how many vectors were stored.
    pub fn embed_waiting(
        &self,
        record: &ModelRecord,
        project: Option<ProjectId>,
        after: Row,
        limit: usize,
        wait: &Wait,
    ) -> Result<(Vec<Row>, u64)> {
        let (rows, contents): (Vec<Row>, Vec<String>) = self.database().read(|reader| {
            let rows = reader.waiting_rows(record.id, project, after, limit)?;
            if rows.is_empty() {
                return Ok(Default::default());
            }
            let mut contents = reader.contents(&rows)?;
            Ok(rows
                .iter()
                .filter_map(|row| contents.remove_entry(row))
                .unzip())
        })?;
        if rows.is_empty() {
            return Ok((rows, 0));
        }
        let embeddings = self.embed_texts(
            record,
            &contents.iter().map(String::as_str).collect::<Vec<_>>(),
        )?;
        let mut stored = 0;
        self.write_in_slices(
            wait,
            rows.iter().zip(&contents).zip(&embeddings),
            |writer, ((row, content), embedding)| {
                // The fragment may have been edited or deleted while it was embedded.
                if let Some(current) = writer
                    .record(*row)?
                    .filter(|current| current.fragment.content == *content)
                {
                    stored +=
                        u64::from(store_embedding(writer, &current, Some(embedding))?.is_some());
                }
                Ok(())
            },
        )?;
        Ok((rows, stored))
    }

    /// Fills in a few missing vectors, if the lock is free. What is left is reported by search and
    /// `stats`.
    pub fn embed_some_waiting(&self, record: &ModelRecord, project: Option<ProjectId>) {
        if !self.database().is_read_only() {
            let _ = self.embed_waiting(record, project, 0, CATCH_UP_ROWS, &Wait::default());
        }
    }
}

/// Turns a model error into a warning that starts with `consequence`, and returns `None`. Other
/// errors are returned unchanged.
pub fn warn_on_model_error<T>(
    result: Result<T>,
    consequence: &str,
    warnings: &mut Vec<Warning>,
) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::Model => {
            warnings.push(Warning::new(
                "model_unavailable",
                format!("{consequence}: {error}. Once that is mended, run `reindex()`"),
            ));
            Ok(None)
        }
        other => other.map(Some),
    }
}

impl Handle {
    /// Returns one vector for each text, or an empty list if no model is available.
    pub fn query_vectors(
        &self,
        config: &Config,
        texts: &[&str],
        consequence: &str,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Vec<f32>>> {
        if texts.is_empty() || !config.model.spec.embeds() {
            return Ok(Vec::new());
        }
        let embedded = self
            .load_model(&config.model, false)
            .and_then(|model| model.embed_whole(texts, &self.watch));
        Ok(warn_on_model_error(embedded, consequence, warnings)?.unwrap_or_default())
    }
}

const REINDEX_BATCH: usize = 256;

impl Handle {
    /// Embeds every fragment that lacks a vector of this model, and returns how many got one.
    pub fn fill_vectors(&self, model: &ModelRecord) -> Result<u64> {
        let total = self
            .database()
            .read(|reader| reader.waiting_count(model.id, None))?;
        if total == 0 || !model.spec.embeds() {
            return Ok(0);
        }
        self.load_model(model, true)?;
        let mut after = 0;
        let mut filled = 0;
        loop {
            self.watch
                .report(Stage::Embed, filled, Some(total.max(filled)))?;
            let (rows, stored) =
                self.embed_waiting(model, None, after, REINDEX_BATCH, &self.wait())?;
            let Some(last) = rows.last() else {
                return Ok(filled);
            };
            after = *last;
            filled += stored;
        }
    }
}

/// The consequence to pass to `tolerate` when a write goes on without the model.
pub const STORED_WITHOUT_VECTOR: &str = "stored without a vector, so only keywords find it for now";

impl Handle {
    /// The current configuration. If the caller passes a vector and the model's width is not yet
    /// known, this first loads the model to record it.
    pub fn config_for_vectors(&self, has_vector: bool) -> Result<std::sync::Arc<Config>> {
        let config = self.current_config()?;
        if has_vector && config.model.width.is_none() && config.model.spec.embeds() {
            let model = self.load_model(&config.model, false)?;
            self.database().write(&self.wait(), |writer| {
                writer.identify_model(config.model.id, model.width(), Some(model.fingerprint()))
            })?;
            return self.current_config();
        }
        Ok(config)
    }
}
