//! How near each rule is to hunks in general. A rule such as "keep code readable" is near to all of
//! them, and would otherwise always come first.
//!
//! It is a running mean over the hunks that a project has seen, and holds no text.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::model::Row;

/// The mean is taken as if there were this many more hunks, which no rule is near to.
const PRIOR_HUNKS: f32 = 5.0;
/// Earlier hunks fade, so that the mean follows about this many.
const REMEMBERED_HUNKS: f32 = 300.0;
/// One diff counts as at most this many hunks, since its hunks share a subject.
const MAX_HUNKS_PER_DIFF: f32 = 3.0;
const REMEMBERED_DIFFS: usize = 64;
const MAX_RULES: usize = 2000;

#[derive(Default, Serialize, Deserialize)]
pub struct Baseline {
    hunks: f32,
    sums: BTreeMap<Row, f32>,
    /// Short hashes of the latest diffs, so that asking again changes nothing.
    diffs: VecDeque<u32>,
}

impl Baseline {
    /// One that cannot be read starts again.
    pub fn from_json(json: Option<&str>) -> Self {
        json.and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default()
    }

    pub fn of(&self, row: Row) -> f32 {
        self.sums
            .get(&row)
            .map_or(0.0, |sum| sum / (self.hunks + PRIOR_HUNKS))
    }

    /// The mean over all rules.
    pub fn typical(&self) -> f32 {
        let total: f32 = self.sums.values().sum();
        total / self.sums.len().max(1) as f32 / (self.hunks + PRIOR_HUNKS)
    }

    /// Takes in how near some rules are to each chunk of a diff. Returns whether the diff was new.
    pub fn observe(&mut self, diff: u32, chunks: &[Vec<(Row, f32)>], by_meaning: bool) -> bool {
        if self.diffs.contains(&diff) || chunks.iter().all(Vec::is_empty) {
            return false;
        }
        self.diffs.push_front(diff);
        self.diffs.truncate(REMEMBERED_DIFFS);
        let hunks = (chunks.len() as f32).min(MAX_HUNKS_PER_DIFF);
        let kept = 1.0 - hunks / REMEMBERED_HUNKS;
        self.hunks = self.hunks * kept + hunks;
        self.sums.values_mut().for_each(|sum| *sum *= kept);
        for rules in chunks {
            // A rule that the search did not nominate counts as the farthest one that it did or, by
            // keywords alone, as sharing nothing.
            let start = if by_meaning { f32::INFINITY } else { 0.0 };
            let farthest = rules
                .iter()
                .map(|(_, nearness)| *nearness)
                .fold(start, f32::min);
            for (row, nearness) in rules {
                *self.sums.entry(*row).or_default() +=
                    (nearness - farthest) * hunks / chunks.len() as f32;
            }
        }
        if self.sums.len() > MAX_RULES {
            let mut sums: Vec<_> = std::mem::take(&mut self.sums).into_iter().collect();
            sums.sort_by(|a, b| b.1.total_cmp(&a.1));
            self.sums = sums.into_iter().take(MAX_RULES).collect();
        }
        true
    }
}
