//! Keeps the best few of many scored rows.

use std::cmp::Ordering;

use crate::store::Row;

pub struct Top {
    limit: usize,
    /// Nothing under this can be among the best.
    floor: f32,
    kept: Vec<(f32, Row)>,
}

/// Higher scores first, and of equal ones the newer row.
fn best_first(a: &(f32, Row), b: &(f32, Row)) -> Ordering {
    b.0.total_cmp(&a.0).then(b.1.cmp(&a.1))
}

impl Top {
    pub fn new(limit: usize) -> Self {
        Self { limit: limit.max(1), floor: f32::NEG_INFINITY, kept: Vec::new() }
    }

    pub fn floor(&self) -> f32 {
        self.floor
    }

    /// Asks `complete` for the full score and the row at each place whose score, with `slack` added, could count.
    #[inline(always)]
    pub fn offer(&mut self, scores: &[f32], slack: f32, mut complete: impl FnMut(usize) -> Option<(f32, Row)>) {
        const GROUP: usize = 16;
        for (number, group) in scores.chunks(GROUP).enumerate() {
            let least = self.floor - slack;
            // Without a branch for each score, so that it compiles to SIMD. Most groups end here.
            if group.iter().fold(false, |any, score| any | (*score >= least)) {
                for place in (0..group.len()).filter(|place| group[*place] >= least) {
                    if let Some((score, row)) =
                        complete(number * GROUP + place).filter(|(score, _)| *score >= self.floor)
                    {
                        self.push(score, row);
                    }
                }
            }
        }
    }

    fn push(&mut self, score: f32, row: Row) {
        self.kept.push((score, row));
        if self.kept.len() >= self.limit.saturating_mul(2) {
            self.floor = self.kept.select_nth_unstable_by(self.limit - 1, best_first).1.0;
            self.kept.truncate(self.limit);
        }
    }

    pub fn into_sorted(mut self) -> Vec<(f32, Row)> {
        self.kept.sort_unstable_by(best_first);
        self.kept.truncate(self.limit);
        self.kept
    }
}
