//! Keeps the best few of many scored rows.

use std::cmp::Ordering;

use crate::model::Row;
use crate::support::fork::cores;

/// An extra thread is worth starting from about this many blocks.
const BLOCKS_PER_THREAD: usize = 128;

pub struct TopK {
    limit: usize,
    /// No score below this can be among the best.
    floor: f32,
    kept: Vec<(f32, Row)>,
}

/// Higher scores first. Of equal scores, the newer row comes first.
fn best_first(a: &(f32, Row), b: &(f32, Row)) -> Ordering {
    b.0.total_cmp(&a.0).then(b.1.cmp(&a.1))
}

impl TopK {
    /// The best rows that `scan` offers from any of the blocks, best first. If there are many
    /// blocks, they are divided among the cores.
    pub fn among<B: Sync>(
        blocks: &[B],
        limit: usize,
        scan: impl Fn(&B, &mut Self) + Sync,
    ) -> Vec<Row> {
        let limit = limit.max(1);
        let best_of = |share: &[B]| {
            let mut top = Self {
                limit,
                floor: f32::NEG_INFINITY,
                kept: Vec::new(),
            };
            share.iter().rev().for_each(|block| scan(block, &mut top));
            top.kept
        };
        let thread_count = (blocks.len() / BLOCKS_PER_THREAD).clamp(1, cores());
        let mut shares = blocks.chunks(blocks.len().div_ceil(thread_count).max(1));
        let mut kept = std::thread::scope(|threads| {
            let own = shares.next().unwrap_or_default();
            let spawn = |share| {
                std::thread::Builder::new()
                    .spawn_scoped(threads, move || best_of(share))
                    .ok()
            };
            let workers: Vec<_> = shares.map(|share| (share, spawn(share))).collect();
            let mut kept = best_of(own);
            for (share, worker) in workers {
                kept.extend(
                    worker
                        .and_then(|worker| worker.join().ok())
                        .unwrap_or_else(|| best_of(share)),
                );
            }
            kept
        });
        kept.sort_unstable_by(best_first);
        kept.into_iter().take(limit).map(|(_, row)| row).collect()
    }

    pub fn floor(&self) -> f32 {
        self.floor
    }

    /// Offers partial scores. For each position whose score plus `slack` reaches the floor,
    /// `complete` returns the full score and the row, or `None` to skip it.
    #[inline(always)]
    pub fn offer(
        &mut self,
        scores: &[f32],
        slack: f32,
        mut complete: impl FnMut(usize) -> Option<(f32, Row)>,
    ) {
        const GROUP: usize = 16;
        for (number, group) in scores.chunks(GROUP).enumerate() {
            let threshold = self.floor - slack;
            // Branch-free, so that it compiles to SIMD. Most groups are rejected here.
            if group
                .iter()
                .fold(false, |any, score| any | (*score >= threshold))
            {
                for position in (0..group.len()).filter(|position| group[*position] >= threshold) {
                    if let Some((score, row)) = complete(number * GROUP + position)
                        .filter(|(score, _)| *score >= self.floor)
                    {
                        self.push(score, row);
                    }
                }
            }
        }
    }

    fn push(&mut self, score: f32, row: Row) {
        // A row's passages come one after another, and only its best takes a place.
        match self.kept.last_mut() {
            Some((best, last)) if *last == row => *best = best.max(score),
            _ => self.kept.push((score, row)),
        }
        if self.kept.len() >= self.limit.saturating_mul(2) {
            self.floor = self
                .kept
                .select_nth_unstable_by(self.limit - 1, best_first)
                .1
                .0;
            self.kept.truncate(self.limit);
            if let Some(at) = self.kept.iter().position(|(_, kept)| *kept == row) {
                self.kept.swap(at, self.limit - 1);
            }
        }
    }
}

#[cfg(test)]
#[test]
fn sharing_blocks_among_threads_changes_nothing() {
    let blocks: Vec<Row> = (0..1000).collect();
    let scan =
        |row: &Row, top: &mut TopK| top.offer(&[1.0e3], 0.0, |_| Some(((row % 400) as f32, *row)));
    assert_eq!(TopK::among(&blocks, 3, scan), [799, 399, 798]);
}
