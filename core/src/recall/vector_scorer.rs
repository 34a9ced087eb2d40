//! Compares stored vectors with a query's, and with the mean vector of the searched projects.

use super::score::VectorMatch;
use crate::model::QueryVector;
use crate::storage::VectorStatistics;

/// The mean vector is computed as if there were this many more fragments, on other subjects.
const MEAN_PRIOR: f32 = 20.0;
/// The affinity assumed for those extra fragments: the typical mean cosine of a query that is on a
/// store's subject.
const USUAL_AFFINITY: f32 = 0.06;

pub struct VectorScorer<'a> {
    query: &'a QueryVector,
    /// The mean vector's direction and length. Only a score that is fused with keywords needs it.
    mean: Option<(QueryVector, f32)>,
    /// The query's mean cosine to the searched fragments.
    pub affinity: f32,
}

impl<'a> VectorScorer<'a> {
    pub fn new(query: &'a QueryVector, statistics: &VectorStatistics, is_fused: bool) -> Self {
        let count = statistics.count as f32 + MEAN_PRIOR;
        let mean: Vec<f32> = statistics.sum.iter().map(|sum| sum / count).collect();
        let dot_mean = |other: &[f32]| mean.iter().zip(other).map(|(a, b)| a * b).sum::<f32>();
        Self {
            query,
            mean: is_fused.then(|| (QueryVector::new(&mean), dot_mean(&mean).sqrt())),
            affinity: dot_mean(&query.unit) + USUAL_AFFINITY * MEAN_PRIOR / count,
        }
    }

    pub fn score(&self, stored: &[u8]) -> VectorMatch {
        let hubness = self.mean.as_ref().map_or(0.0, |(direction, length)| {
            direction.similarity(stored) * length
        });
        VectorMatch {
            cosine: self.query.similarity(stored),
            hubness,
        }
    }
}
