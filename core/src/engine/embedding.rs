//! Vectors on their way into the store.

use crate::model::{ModelId, ModelRecord, Vectors};
use crate::storage::{Record, Writer};
use crate::support::Result;

/// Vectors, with the model that made them.
pub struct Embedding {
    pub model: ModelId,
    pub width: usize,
    /// Absent for a caller's own vector.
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

/// Stores the vectors, unless their model has left the store since they were made. Returns the model if so stored.
pub fn store_embedding(
    writer: &mut Writer<'_>,
    record: &Record,
    embedding: Option<&Embedding>,
) -> Result<Option<ModelId>> {
    let config = writer.config.clone();
    let Some((embedding, model)) = embedding.and_then(|embedding| {
        Some((
            embedding,
            config
                .vector_models()
                .find(|model| model.id == embedding.model)?,
        ))
    }) else {
        return Ok(None);
    };
    match (&model.fingerprint, &embedding.fingerprint) {
        (Some(known), Some(used)) if known != used => return Ok(None),
        (None, Some(used)) => writer.identify_model(model.id, embedding.width, Some(used))?,
        _ => {}
    }
    writer.put_vectors(model.id, record.project, record.row, &embedding.vectors)?;
    Ok(Some(model.id))
}
