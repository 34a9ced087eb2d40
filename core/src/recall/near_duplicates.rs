//! Near twins: texts so alike that one may have outdated the other. Only a person can tell.

use std::collections::HashMap;

use serde::Serialize;

use crate::model::{Fragment, QueryVector, Row, Vectors};
use crate::storage::Reader;
use crate::support::Result;
use crate::text::analyzer::Terms;
use crate::text::have_different_subjects;

const DUPLICATE_COSINE: f32 = 0.92;
const DUPLICATE_OVERLAP: f32 = 0.8;
/// Texts that are fairly close in both ways are twins too.
const CLOSE_COSINE: f32 = 0.75;
const CLOSE_OVERLAP: f32 = 0.6;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TidyReport {
    /// Possible reversals, then near twins; of each those with the newest fragments first.
    pub pairs: Vec<NearDuplicates>,
    /// Whether it stopped at the limit, so that older pairs may remain.
    pub truncated: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct NearDuplicates {
    pub newer: Fragment,
    pub older: Fragment,
    /// The cosine of their vectors or the share of their terms, whichever is higher.
    pub similarity: f64,
    /// Whether the newer one reads as taking the older one back, though not clearly enough to supersede it.
    pub reversal: bool,
}

/// What two fragments are compared by. It needs no model, only stored vectors.
pub struct DuplicateSignature {
    text: String,
    terms: Terms,
    /// A changed number hardly moves a long text, but takes a short one far, in terms and in meaning.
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
                .and_then(|(vectors, width)| vectors.first(width));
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
            terms: Terms::of(text),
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
