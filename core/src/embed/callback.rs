//! Vectors from a function that the caller supplies.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::{Encoder, TextKind};
use crate::model::normalise;
use crate::support::{Error, Result, Watch};

/// The most texts in one call or request. Some servers refuse more.
const BATCH_TEXTS: usize = 32;

/// Why an [`Embedder`] failed.
pub type EmbedderError = Box<dyn std::error::Error + Send + Sync>;

/// A function that returns one vector for each text. See [`Builder::embedder`](crate::Builder::embedder).
pub type Embedder = Arc<dyn Fn(&[&str]) -> Result<Vec<Vec<f32>>, EmbedderError> + Send + Sync>;

pub struct Callback(pub Embedder);

impl Encoder for Callback {
    fn encode(&self, texts: &[&str], _: TextKind, watch: &Watch) -> Result<Vec<Vec<f32>>> {
        in_batches("the embedder", texts, watch, |batch| {
            let outcome = catch_unwind(AssertUnwindSafe(|| (self.0)(batch)))
                .unwrap_or_else(|_| Err("it panicked".into()));
            // A host stops a call by failing the function, and that is no fault of the model.
            watch.check()?;
            outcome.map_err(|error| {
                Error::model(format!(
                    "the embedder failed: {}",
                    crate::privacy::excerpt(&error.to_string())
                ))
            })
        })
    }
}

/// Embeds the texts a batch at a time with something outside memcore, and checks what that returns.
pub fn in_batches(
    source: &str,
    texts: &[&str],
    watch: &Watch,
    embed: impl Fn(&[&str]) -> Result<Vec<Vec<f32>>>,
) -> Result<Vec<Vec<f32>>> {
    let mut all = Vec::with_capacity(texts.len());
    for batch in texts.chunks(BATCH_TEXTS) {
        watch.check()?;
        let vectors = embed(batch)?;
        if vectors.len() != batch.len() {
            return Err(Error::model(format!(
                "{source} gave {} vectors for {} texts; it must give one for each",
                vectors.len(),
                batch.len()
            )));
        }
        for mut vector in vectors {
            if !crate::model::has_direction(&vector) {
                return Err(Error::model(format!(
                    "{source} gave a vector that is empty, all zeros, or holds NaN or infinity"
                )));
            }
            normalise(&mut vector);
            all.push(vector);
        }
    }
    Ok(all)
}
