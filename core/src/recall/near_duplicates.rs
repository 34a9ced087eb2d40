//! Detects near-duplicates: texts so similar that one may be out of date. Only a person can decide
//! whether it is.

use std::collections::HashMap;

use serde::Serialize;

use crate::model::{Fragment, QueryVector, Row, Vectors};
use crate::storage::Reader;
use crate::support::Result;
use crate::text::analyzer::Terms;
use crate::text::have_different_subjects;

/// Reaching either this cosine or `DUPLICATE_OVERLAP` makes two texts near-duplicates.
const DUPLICATE_COSINE: f32 = 0.92;
const DUPLICATE_OVERLAP: f32 = 0.8;
/// Reaching both this cosine and `CLOSE_OVERLAP` does too.
const CLOSE_COSINE: f32 = 0.75;
const CLOSE_OVERLAP: f32 = 0.6;

/// The pairs of fragments that `tidy` found for a person to review.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TidyReport {
    /// Possible reversals, then near-duplicates. Each group is ordered newest first.
    pub pairs: Vec<NearDuplicates>,
    /// Whether it stopped at the limit, so that older pairs may remain.
    pub truncated: bool,
}

/// Two live fragments, of which the newer may have made the older obsolete.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct NearDuplicates {
    /// The fragment that was created later.
    pub newer: Fragment,
    /// The fragment that was created earlier.
    pub older: Fragment,
    /// Their cosine similarity or their share of common terms, whichever is higher, from 0 to 1.
    pub similarity: f64,
    /// Whether the newer one seems to retract the older one, though not clearly enough to supersede
    /// it.
    pub reversal: bool,
}

/// The features by which two fragments are compared. It needs no model, only stored vectors.
pub struct DuplicateSignature {
    text: String,
    terms: Terms,
    /// The text without its numbers. It matches short texts that differ only in a number, whose
    /// term overlap and cosine can both be low.
    wording: Option<String>,
    vectors: Option<Vectors>,
    pub vector: Option<QueryVector>,
}

impl DuplicateSignature {
    /// The signatures of stored fragments, in their order.
    pub fn read_all<'a>(
        reader: &Reader<'_>,
        fragments: impl IntoIterator<Item = (Row, &'a str)>,
    ) -> Result<Vec<Self>> {
        let (rows, texts): (Vec<Row>, Vec<&str>) = fragments.into_iter().unzip();
        let model = &reader.config.model;
        let stored: HashMap<Row, Vec<u8>> =
            reader.vectors_of(model.id, &rows)?.into_iter().collect();
        let signature = |(row, text): (&Row, &str)| {
            let vectors = stored.get(row).cloned().map(Vectors);
            let vector = vectors
                .as_ref()
                .zip(model.width)
                .and_then(|(vectors, width)| vectors.first(width, model.calibration.as_ref()));
            Self {
                vectors,
                ..Self::of(text, vector)
            }
        };
        Ok(rows.iter().zip(texts).map(signature).collect())
    }

    pub fn read(reader: &Reader<'_>, row: Row, content: &str) -> Result<Self> {
        let signature = Self::read_all(reader, [(row, content)])?.pop();
        Ok(signature.unwrap_or_else(|| Self::of(content, None)))
    }

    pub fn of(text: &str, vector: Option<QueryVector>) -> Self {
        Self {
            text: text.to_owned(),
            terms: Terms::as_written(text),
            wording: without_numbers(text),
            vectors: None,
            vector,
        }
    }

    /// The share of their terms that both have, and their cosine.
    pub fn compare(&self, other: &Self) -> (f32, Option<f32>) {
        let cosine = self
            .vector
            .as_ref()
            .zip(other.vectors.as_ref())
            .map(|(vector, stored)| vector.similarity(&stored.0));
        (self.terms.overlap(&other.terms), cosine)
    }

    /// The higher of the term overlap and the cosine, rounded to three decimal places.
    pub fn similarity(&self, other: &Self) -> f64 {
        let (overlap, cosine) = self.compare(other);
        (f64::from(overlap.max(cosine.unwrap_or(0.0))) * 1e3).round() / 1e3
    }

    /// Whether the two say nearly the same about the same subject.
    pub fn is_near_duplicate_of(&self, other: &Self) -> bool {
        self.is_similar_to(other) && !have_different_subjects(&self.text, &other.text)
    }

    fn is_similar_to(&self, other: &Self) -> bool {
        if self.wording.is_some() && self.wording == other.wording {
            return true;
        }
        let (overlap, cosine) = self.compare(other);
        match cosine {
            Some(cosine) => {
                cosine >= DUPLICATE_COSINE
                    || overlap >= DUPLICATE_OVERLAP
                    || (cosine >= CLOSE_COSINE && overlap >= CLOSE_OVERLAP)
            }
            None => overlap >= f32::midpoint(CLOSE_OVERLAP, DUPLICATE_OVERLAP),
        }
    }
}

/// A text's letters in lower case, if it has both letters and digits.
fn without_numbers(text: &str) -> Option<String> {
    let letters = || {
        text.chars()
            .filter(|c| c.is_alphabetic())
            .flat_map(char::to_lowercase)
            .collect::<String>()
    };
    text.contains(|c: char| c.is_ascii_digit())
        .then(letters)
        .filter(|letters| !letters.is_empty())
}
