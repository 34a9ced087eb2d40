//! Exact BM25 over term blocks.

use std::sync::Arc;

use super::cache::ProjectIndex;
use super::selection::Selection;
use super::term_block::TermBlock;
use super::top_k::TopK;
use crate::model::Row;
use crate::text::query::QueryTerm;
use crate::text::{Bm25, KeywordMatch};

/// Terms are deferred as long as their upper bounds add up to less than this share of the lowest
/// score that can still enter the top k.
const DEFERRED_SHARE: f32 = 0.5;

/// One block, and where the query's terms are in it.
struct QueriedBlock {
    block: Arc<TermBlock>,
    /// For each query term in the block: its index in the query and its index in the block. Sorted
    /// by ascending upper bound.
    terms: Vec<(usize, usize)>,
}

impl QueriedBlock {
    /// The frequency of each of these terms in the row at `position`. Absent terms are skipped.
    fn counts<'a>(
        &'a self,
        terms: &'a [(usize, usize)],
        position: usize,
    ) -> impl Iterator<Item = (usize, u8)> + 'a {
        terms.iter().filter_map(move |(term, number)| {
            let postings = self.block.postings_at(*number);
            let found = postings
                .binary_search_by_key(&position, |posting| posting.position())
                .ok()?;
            Some((*term, postings[found].count()))
        })
    }
}

/// One query's terms, looked up in the searched projects.
pub struct KeywordSearch<'a> {
    pub bm25: Bm25<'a>,
    /// For each project, in the order of its `TermIndex::blocks`.
    blocks: Vec<Vec<QueriedBlock>>,
}

impl<'a> KeywordSearch<'a> {
    pub fn new(terms: &'a [QueryTerm], indexes: &[ProjectIndex]) -> Self {
        let mut doc_freq = vec![0; terms.len()];
        let mut look_up = |block: &Arc<TermBlock>| {
            let found: Vec<_> = terms
                .iter()
                .enumerate()
                .filter_map(|(position, term)| Some((position, block.find(term.id)?)))
                .collect();
            for (term, number) in &found {
                doc_freq[*term] += block.postings_at(*number).len();
            }
            QueriedBlock {
                block: block.clone(),
                terms: found,
            }
        };
        let mut blocks: Vec<Vec<_>> = indexes
            .iter()
            .map(|index| index.terms.blocks.iter().map(&mut look_up).collect())
            .collect();
        let rows = indexes.iter().map(|index| index.terms.rows).sum();
        let total_length = indexes.iter().map(|index| index.terms.total_length).sum();
        let bm25 = Bm25::new(terms, &doc_freq, rows, total_length);
        for block in blocks.iter_mut().flatten() {
            block
                .terms
                .sort_by(|a, b| bm25.upper_bound(a.0).total_cmp(&bm25.upper_bound(b.0)));
        }
        Self { bm25, blocks }
    }

    /// The selected rows with the highest BM25. `project` is an index into the searched projects.
    ///
    /// Common terms have most of the postings and little of the score. As in MaxScore, they are
    /// looked up only for the rows that they could still lift into the top k, so the result is
    /// exact.
    pub fn best(&self, project: usize, selection: &Selection, limit: usize) -> Vec<Row> {
        TopK::among(&self.blocks[project], limit, |queried, top| {
            let QueriedBlock { block, terms } = queried;
            if terms.is_empty() {
                return;
            }
            let mut deferred = 0;
            let mut deferred_bound = 0.0;
            for (term, _) in terms {
                let bound = deferred_bound + self.bm25.upper_bound(*term);
                if bound >= DEFERRED_SHARE * top.floor() {
                    break;
                }
                deferred += 1;
                deferred_bound = bound;
            }
            let mut scores = vec![0.0; block.rows.len()];
            for (term, number) in &terms[deferred..] {
                for posting in block.postings_at(*number) {
                    let position = posting.position();
                    scores[position] +=
                        self.bm25
                            .term_score(*term, posting.count(), block.lengths[position]);
                }
            }
            top.offer(&scores, deferred_bound, |position| {
                if scores[position] <= 0.0 || !selection.contains(block.rows[position]) {
                    return None;
                }
                let rest = queried
                    .counts(&terms[..deferred], position)
                    .map(|(term, count)| {
                        self.bm25.term_score(term, count, block.lengths[position])
                    });
                Some((scores[position] + rest.sum::<f32>(), block.rows[position]))
            });
        })
    }

    /// Scores one row, given its block and its position in that block.
    pub fn score(&self, project: usize, (block, position): (usize, usize)) -> KeywordMatch {
        let queried = &self.blocks[project][block];
        self.bm25.score(
            queried.counts(&queried.terms, position),
            queried.block.lengths[position],
        )
    }
}
