//! Classifies an utterance, by softmax regression on its wording and, if available, its embedding.
//!
//! `benches/fit_extractor.rs` writes the weights. They are the number of features (`u32`) and their
//! hashes, then a table for the wording alone, and one for each of [`MODELS`]. A table has a row for
//! every feature, one for the bias, and one for every number of the embedding; a row is a scale
//! (`f32`) and an `i8` for each label. A model's table follows its mean embedding (`f32`s).

use super::features::{
    KEEP_THRESHOLD, KEPT_LABELS, LABELS, MODELS, WIDTH, centred, feature_value, features,
};
use crate::model::ModelSpec;

static WEIGHTS: &[u8] = include_bytes!("classifier.bin");

const ROW_BYTES: usize = size_of::<f32>() + LABELS.len();

/// The probability of each of [`LABELS`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LabelScores([f32; LABELS.len()]);

impl LabelScores {
    /// The number of the model's table, if the classifier was fitted on its embeddings.
    pub fn table_for(model: &ModelSpec) -> Option<usize> {
        MODELS.iter().position(|name| *name == model.to_string())
    }

    /// Classifies a text. An embedding comes with the table for its model.
    pub fn of(text: &str, embedding: Option<(usize, &[f32])>) -> Self {
        let (count, rest) = WEIGHTS
            .split_first_chunk()
            .map_or((0, WEIGHTS), |(count, rest)| {
                (u32::from_le_bytes(*count), rest)
            });
        let (hashes, tables) = rest.split_at(count as usize * size_of::<u32>());
        let hashes = hashes.as_chunks().0;
        let plain_bytes = (hashes.len() + 1) * ROW_BYTES;
        let mean_bytes = WIDTH * size_of::<f32>();
        let (rows, embedding) = embedding.map_or((tables, Vec::new()), |(table, embedding)| {
            let start = plain_bytes + table * (mean_bytes + plain_bytes + WIDTH * ROW_BYTES);
            let (mean, rows) = tables[start..].split_at(mean_bytes);
            (
                rows,
                centred(
                    embedding,
                    mean.as_chunks().0.iter().copied().map(f32::from_le_bytes),
                ),
            )
        });
        let rows = rows.as_chunks::<ROW_BYTES>().0;

        let features = features(text);
        let known = features.iter().filter_map(|feature| {
            hashes
                .binary_search_by_key(feature, |hash| u32::from_le_bytes(*hash))
                .ok()
        });
        let dense = (hashes.len()..).zip([1.0].into_iter().chain(embedding));
        let mut scores = [0.0_f32; LABELS.len()];
        for (row, value) in known
            .map(|row| (row, feature_value(&features)))
            .chain(dense)
        {
            if let Some((scale, weights)) = rows.get(row).and_then(|row| row.split_first_chunk()) {
                let value = value * f32::from_le_bytes(*scale);
                scores
                    .iter_mut()
                    .zip(weights)
                    .for_each(|(score, weight)| *score += value * f32::from(*weight as i8));
            }
        }
        let best = scores.into_iter().fold(f32::MIN, f32::max);
        let odds = scores.map(|score| (score - best).exp());
        Self(odds.map(|each| each / odds.iter().sum::<f32>()))
    }

    /// The total probability of the labels that are worth keeping.
    pub fn keep(&self) -> f32 {
        self.0[..KEPT_LABELS].iter().sum()
    }

    pub fn is_worth_keeping(&self) -> bool {
        self.keep() >= KEEP_THRESHOLD
    }

    /// The fragment type to use if the text is kept: the likeliest label that is worth keeping.
    pub fn kind(&self) -> &'static str {
        LABELS[(0..KEPT_LABELS)
            .max_by(|a, b| self.0[*a].total_cmp(&self.0[*b]))
            .unwrap_or(0)]
    }

    /// The total probability of these labels.
    pub fn probability_of(&self, labels: &[&str]) -> f32 {
        LABELS
            .iter()
            .zip(self.0)
            .filter(|(label, _)| labels.contains(label))
            .map(|(_, share)| share)
            .sum()
    }
}
