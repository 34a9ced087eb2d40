//! Stores a text's vectors, together with the model that made them.

use crate::model::{ModelId, ModelRecord, ProjectId, Row, Vectors};
use crate::storage::{Corpus, Record, Writer};
use crate::support::Result;

/// Vectors, with the model that made them.
pub struct Embedding {
    pub model: ModelId,
    pub width: usize,
    /// The fingerprint of the model's weights. Absent unless the model runs on this machine.
    pub fingerprint: Option<String>,
    pub vectors: Vectors,
}

impl Embedding {
    pub fn from_caller(vector: &[f32], model: &ModelRecord) -> Result<Self> {
        let width = model.caller_width()?;
        Vectors::check(vector, width)?;
        let mut vectors = Vectors::default();
        vectors.push(vector);
        Ok(Self {
            model: model.id,
            width,
            fingerprint: None,
            vectors,
        })
    }
}

/// Stores the vectors, unless the store has changed its model since they were computed. Returns the
/// model's id if they were stored.
pub fn store_embedding(
    writer: &mut Writer<'_>,
    record: &Record,
    embedding: Option<&Embedding>,
) -> Result<Option<ModelId>> {
    store_embedding_in(
        writer,
        Corpus::Fragments,
        (record.project, record.row),
        embedding,
    )
}

/// As `store_embedding`, for a text of either corpus.
pub fn store_embedding_in(
    writer: &mut Writer<'_>,
    corpus: Corpus,
    place: (ProjectId, Row),
    embedding: Option<&Embedding>,
) -> Result<Option<ModelId>> {
    let config = writer.config.clone();
    let Some(embedding) = embedding else {
        return Ok(None);
    };
    let Some(model) = config
        .vector_models()
        .find(|model| model.id == embedding.model)
    else {
        return Ok(None);
    };
    let has_other_weights = model
        .fingerprint
        .as_ref()
        .zip(embedding.fingerprint.as_ref())
        .is_some_and(|(known, used)| known != used);
    if has_other_weights || model.width.is_some_and(|width| width != embedding.width) {
        return Ok(None);
    }
    if model.width.is_none() || (model.fingerprint.is_none() && embedding.fingerprint.is_some()) {
        writer.identify_model(model.id, embedding.width, embedding.fingerprint.as_deref())?;
    }
    writer.put_vectors(corpus, model.id, place, &embedding.vectors)?;
    Ok(Some(model.id))
}
