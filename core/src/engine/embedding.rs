//! Stores a fragment's vectors, together with the model that made them.

use crate::model::{ModelId, ModelRecord, Vectors};
use crate::storage::{Record, Writer};
use crate::support::Result;

/// Vectors, with the model that made them.
pub struct Embedding {
    pub model: ModelId,
    pub width: usize,
    /// The fingerprint of the model's weights. Absent for a caller's own vector.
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
    match (&model.fingerprint, &embedding.fingerprint) {
        (Some(known), Some(used)) if known != used => return Ok(None),
        (None, Some(used)) => writer.identify_model(model.id, embedding.width, Some(used))?,
        _ => {}
    }
    writer.put_vectors(model.id, record.project, record.row, &embedding.vectors)?;
    Ok(Some(model.id))
}
