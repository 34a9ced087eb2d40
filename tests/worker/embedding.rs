//! Jobs for tests that need a model cache or a hub of their own.

use memcore::{MemoryStore, Mode, Result, Search};
use serde_json::{Value, json};

/// The texts' vectors and the runtime that made them, or the error.
pub fn embed(store: &MemoryStore, texts: &[&str]) -> Value {
    let embedded = store
        .warm_up()
        .and_then(|model| Ok(json!({"runtime": model.runtime, "vectors": store.embed(texts)?})));
    embedded.unwrap_or_else(|error| json!({"error": error.code(), "message": error.message()}))
}

/// Adds a note, and returns its similarity to the query, and then to each vector.
pub fn similarities(
    store: &MemoryStore,
    note: &str,
    query: &str,
    vectors: impl Iterator<Item = Vec<f32>>,
) -> Result<Vec<Option<f64>>> {
    store.add(note)?;
    let similarity = |search: Search| -> Result<Option<f64>> {
        let found = store.search(search.mode(Mode::Vector).min_similarity(-1.0))?;
        Ok(found.hits[0].explain.similarity)
    };
    std::iter::once(Search::new(query))
        .chain(vectors.map(Search::near))
        .map(similarity)
        .collect()
}
