//! Turns texts and queries into the store's vectors. A model failure causes a warning, and never
//! loses a write.

use std::sync::Arc;

use super::embedding::Embedding;
use super::handle::Handle;
use crate::embed::{Model, TextKind};
use crate::model::{ModelRecord, ModelSpec, QueryVector, Vectors};
use crate::settings::Config;
use crate::storage::Corpus;
use crate::support::{Error, ErrorKind, Result, Warning, limits};

/// The consequence to pass to `warn_on_model_error` when a write goes on without the model.
pub const STORED_WITHOUT_VECTOR: &str = "stored without a vector, so only keywords find it for now";

impl Handle {
    /// One unit vector for each text, all of the model's width.
    pub fn embed_whole(
        &self,
        record: &ModelRecord,
        texts: &[&str],
        kind: TextKind,
    ) -> Result<Vec<Vec<f32>>> {
        self.encode(record, texts, kind).map_err(as_model_error)
    }

    /// Like `embed_whole`, but fails with `invalid_input` if other texts might succeed.
    fn encode(
        &self,
        record: &ModelRecord,
        texts: &[&str],
        kind: TextKind,
    ) -> Result<Vec<Vec<f32>>> {
        let _span = tracing::debug_span!("embed", texts = texts.len()).entered();
        let encoder = self.load_model(record, false)?;
        let vectors = if let ModelSpec::Api(_) = record.spec {
            // Queries and diffs are not masked as stored text is, and these leave the machine.
            let config = self.current_config()?;
            let masked: Vec<_> = texts
                .iter()
                .map(|text| config.rules.redactor().text(text))
                .collect();
            encoder.encode(
                &masked.iter().map(String::as_str).collect::<Vec<_>>(),
                kind,
                &self.watch,
            )?
        } else {
            encoder.encode(texts, kind, &self.watch)?
        };
        let width = record
            .width
            .or(vectors.first().map(Vec::len))
            .unwrap_or(0)
            .min(limits::VECTOR_WIDTH);
        match vectors.iter().find(|vector| vector.len() != width) {
            Some(other) => Err(Error::model(format!(
                "the model {} gave a vector of {} numbers, and the store needs {width}",
                record.spec,
                other.len()
            ))),
            None => Ok(vectors),
        }
    }

    /// The vectors to store for each text, or why the model refused that text. Fails if the model
    /// does not work at all.
    pub fn embed_texts(
        &self,
        record: &ModelRecord,
        texts: &[&str],
    ) -> Result<Vec<Result<Embedding>>> {
        self.embed_texts_of(Corpus::Fragments, record, texts)
    }

    /// As `embed_texts`, for texts of either corpus.
    pub fn embed_texts_of(
        &self,
        corpus: Corpus,
        record: &ModelRecord,
        texts: &[&str],
    ) -> Result<Vec<Result<Embedding>>> {
        // A server says when it refuses the input. Any failure of an embedder might mean that.
        let may_be_refusal = |error: &Error| match record.spec {
            ModelSpec::External(_) => error.kind() == ErrorKind::Model,
            _ => error.kind() == ErrorKind::InvalidInput,
        };
        let error = match self.embed_passages(corpus, record, texts) {
            Err(error) if may_be_refusal(&error) => as_model_error(error),
            embedded => return Ok(embedded?.into_iter().map(Ok).collect()),
        };
        match self.model_width(record) {
            Err(other) if other.kind() != ErrorKind::Model => return Err(other),
            Err(_) => return Err(error),
            Ok(_) if texts.len() == 1 => return Ok(vec![Err(error)]),
            Ok(_) => {}
        }
        let mut embeddings = Vec::new();
        for text in texts {
            match self.embed_passages(corpus, record, &[text]) {
                Err(error) if may_be_refusal(&error) => embeddings.push(Err(as_model_error(error))),
                embedded => embeddings.extend(embedded?.into_iter().map(Ok)),
            }
        }
        Ok(embeddings)
    }

    /// A vector for each passage of each text.
    fn embed_passages(
        &self,
        corpus: Corpus,
        record: &ModelRecord,
        texts: &[&str],
    ) -> Result<Vec<Embedding>> {
        let passages: Vec<Vec<&str>> = texts.iter().map(|text| corpus.parts(text)).collect();
        let all = self.encode(record, &passages.concat(), TextKind::Document)?;
        let fingerprint = self
            .load_model(record, false)?
            .fingerprint()
            .map(str::to_owned);
        // A remote model is sent the sample only once a search needs it.
        if record.spec.is_local() {
            self.calibration(record)?;
        }
        let width = all.first().map_or(0, Vec::len);
        let mut all = all.iter();
        let embedding = |own: &Vec<&str>| {
            let mut vectors = Vectors::default();
            all.by_ref()
                .take(own.len())
                .for_each(|vector| vectors.push(vector));
            Embedding {
                model: record.id,
                width,
                fingerprint: fingerprint.clone(),
                vectors,
            }
        };
        Ok(passages.iter().map(embedding).collect())
    }

    /// The caller's own vector, to search with. The store may hold only imported vectors, so that
    /// nothing has calibrated its model yet. That is worth loading the model, but not a download.
    pub fn caller_query(&self, record: &ModelRecord, vector: &[f32]) -> Result<QueryVector> {
        Vectors::check(vector, record.caller_width()?)?;
        let mut calibration = record.calibration.clone();
        if calibration.is_none() && record.spec.is_local() && Model::is_prepared(&record.spec) {
            calibration = self.calibration(record).ok().flatten();
        }
        Ok(QueryVector::new(vector, calibration.as_ref()))
    }

    /// A vector to search with for each text.
    pub fn embed_queries(&self, record: &ModelRecord, texts: &[&str]) -> Result<Vec<QueryVector>> {
        let vectors = self.embed_whole(record, texts, TextKind::Query)?;
        let calibration = self.calibration(record)?;
        Ok(vectors
            .iter()
            .map(|vector| QueryVector::new(vector, calibration.as_ref()))
            .collect())
    }

    /// Like `embed_queries`, but warns and returns no vectors if the model is unavailable.
    pub fn query_vectors(
        &self,
        config: &Config,
        texts: &[&str],
        consequence: &str,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<QueryVector>> {
        if texts.is_empty() || !self.can_embed(&config.model) {
            return Ok(Vec::new());
        }
        let embedded = self.embed_queries(&config.model, texts);
        Ok(warn_on_model_error(embedded, consequence, warnings)?.unwrap_or_default())
    }

    /// The number of dimensions that the model gives, which may take a call to it.
    pub fn model_width(&self, record: &ModelRecord) -> Result<usize> {
        Ok(self
            .embed_whole(record, &["width"], TextKind::Document)?
            .concat()
            .len())
    }

    /// The current configuration. If the caller passes a vector and the model's width is not yet
    /// known, this first loads the model to record it.
    pub fn config_for_vectors(&self, has_vector: bool) -> Result<Arc<Config>> {
        let config = self.current_config()?;
        if has_vector && config.model.width.is_none() && config.model.spec.embeds() {
            let width = self.model_width(&config.model)?;
            let encoder = self.load_model(&config.model, false)?;
            self.database().write(&self.wait(), |writer| {
                writer.identify_model(config.model.id, width, encoder.fingerprint())
            })?;
            return self.current_config();
        }
        Ok(config)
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

fn as_model_error(error: Error) -> Error {
    if error.kind() == ErrorKind::InvalidInput {
        Error::model(error.message())
    } else {
        error
    }
}
