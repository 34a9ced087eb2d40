//! Compares stored vectors with a query's, and with the mean vector of the searched projects.

use std::ops::Range;

use super::score::VectorMatch;
use crate::model::{Direction, QueryVector, Row, Vectors, dot};
use crate::storage::VectorStatistics;

/// The mean vector is computed as if there were this many more fragments, on other subjects.
const MEAN_PRIOR: f32 = 10.0;

pub struct VectorScorer<'a> {
    query: &'a QueryVector,
    /// The centred mean vector's direction and length. Only a score that is fused with keywords
    /// needs it.
    mean: Option<(Direction, f32)>,
    /// The query's mean cosine to the searched fragments.
    pub affinity: f32,
}

impl<'a> VectorScorer<'a> {
    pub fn new(query: &'a QueryVector, statistics: &VectorStatistics, is_fused: bool) -> Self {
        let (sum, length) = query.calibration().map_or_else(
            || (statistics.sum.clone(), 1.0),
            |calibration| {
                (
                    calibration.without_centre(&statistics.sum),
                    calibration.centred_length,
                )
            },
        );
        let divisor = (statistics.count as f32 + MEAN_PRIOR) * length;
        Self {
            query,
            mean: is_fused.then(|| (Direction::new(&sum), dot(&sum, &sum).sqrt() / divisor)),
            affinity: dot(&sum, &query.unit) / divisor,
        }
    }

    /// How each of a fragment's vectors matches.
    pub fn score(&self, stored: &[u8]) -> impl Iterator<Item = VectorMatch> {
        Vectors::each(stored, self.query.width()).map(|vector| {
            let length = self.query.length_of(vector);
            VectorMatch {
                cosine: (self.query.direction.dot(vector) / length).clamp(-1.0, 1.0),
                hubness: self
                    .mean
                    .as_ref()
                    .map_or(0.0, |(mean, size)| mean.dot(vector) * size / length),
            }
        })
    }

    /// How much more alike two fragments are than each is to the rest of the searched ones. `first`
    /// is compared by its last passage, and `second` by its first.
    pub fn kinship(&self, first: &[u8], second: &[u8]) -> f32 {
        let width = self.query.width();
        let size = Vectors::bytes_each(width);
        let (Some(end), Some(start)) = (first.rchunks_exact(size).next(), second.get(..size))
        else {
            return 0.0;
        };
        let own = Vectors::numbers(end, width).next().unwrap_or_default();
        let cosine = QueryVector::new(&own, self.query.calibration()).similarity(start);
        let hubness: f32 = self
            .score(end)
            .chain(self.score(start))
            .map(|found| found.hubness)
            .sum();
        cosine - hubness + self.mean.as_ref().map_or(0.0, |(_, size)| size * size)
    }
}

/// How each passage of some rows matches the query's vector.
#[derive(Default)]
pub struct VectorMatches {
    /// Each row, with the range of its matches.
    rows: Vec<(Row, Range<usize>)>,
    matches: Vec<VectorMatch>,
}

impl VectorMatches {
    pub fn add(&mut self, row: Row, matches: impl Iterator<Item = VectorMatch>) {
        let start = self.matches.len();
        self.matches.extend(matches);
        self.rows.push((row, start..self.matches.len()));
    }

    /// Makes it ready for `get`.
    pub fn sorted(mut self) -> Self {
        self.rows.sort_by_key(|(row, _)| *row);
        self
    }

    pub fn get(&self, row: Row) -> &[VectorMatch] {
        let position = self.rows.binary_search_by_key(&row, |(row, _)| *row);
        position.map_or(&[], |position| &self.matches[self.rows[position].1.clone()])
    }
}
