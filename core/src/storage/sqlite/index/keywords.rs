//! Exact BM25 over term blocks. A row scores as its best passage.

use std::ops::Range;
use std::sync::Arc;

use super::cache::ProjectIndex;
use super::selection::Selection;
use super::term_block::{Posting, TermBlock};
use super::top_k::TopK;
use crate::model::Row;
use crate::text::languages::Language;
use crate::text::query::QueryTerm;
use crate::text::{Bm25, KeywordMatch};

/// Terms are deferred as long as their upper bounds add up to less than this share of the lowest
/// score that can still enter the top k.
const DEFERRED_SHARE: f32 = 0.8;

/// Where one query term occurs in one block.
enum Occurrences {
    /// The term's index in the block.
    Own(usize),
    /// Its postings, merged with those of its stems in the block's languages.
    Merged(Vec<Posting>),
}

struct BlockTerm {
    /// Its index in the query.
    term: usize,
    occurrences: Occurrences,
    /// The most that it adds to the score of a passage in the block.
    bound: f32,
}

/// One block, and where the query's terms are in it.
struct QueriedBlock {
    block: Arc<TermBlock>,
    /// The query's terms that are in the block, by ascending bound.
    terms: Vec<BlockTerm>,
}

impl QueriedBlock {
    fn postings<'a>(&'a self, occurrences: &'a Occurrences) -> &'a [Posting] {
        match occurrences {
            Occurrences::Own(number) => self.block.postings_at(*number),
            Occurrences::Merged(postings) => postings,
        }
    }

    /// The term's frequency in the passage at `position`, if it occurs there.
    fn count(&self, occurrences: &Occurrences, position: usize) -> Option<u8> {
        let postings = self.postings(occurrences);
        let found = postings.binary_search_by_key(&position, |posting| posting.position());
        Some(postings[found.ok()?].count())
    }
}

/// Looks a query's terms up in blocks.
struct Lookup<'a> {
    terms: &'a [QueryTerm],
    /// For each language met so far, the id of each term's stem.
    stems: Vec<(Language, Vec<Option<u64>>)>,
}

impl Lookup<'_> {
    fn in_block(&mut self, block: &Arc<TermBlock>) -> QueriedBlock {
        let languages = block.languages();
        for language in languages {
            if !self.stems.iter().any(|(known, _)| known == language) {
                self.stems.push((
                    *language,
                    self.terms
                        .iter()
                        .map(|term| term.stem_id(*language))
                        .collect(),
                ));
            }
        }
        let occurrences = |(index, term): (usize, &QueryTerm)| {
            let own = block.find(term.id);
            let stems = self
                .stems
                .iter()
                .filter(|(language, _)| languages.contains(language));
            let mut merged: Vec<Posting> = stems
                .filter_map(|(_, ids)| block.find(ids[index]?))
                .flat_map(|number| block.postings_at(number).iter().copied())
                .collect();
            if merged.is_empty() {
                return Some((index, Occurrences::Own(own?)));
            }
            merged.extend(own.map_or(&[][..], |number| block.postings_at(number)));
            merged.sort_by_key(|posting| (posting.position(), u8::MAX - posting.count()));
            merged.dedup_by_key(|posting| posting.position());
            Some((index, Occurrences::Merged(merged)))
        };
        let mut terms = Vec::with_capacity(self.terms.len().min(16));
        let found = self.terms.iter().enumerate().filter_map(occurrences);
        terms.extend(found.map(|(term, occurrences)| BlockTerm {
            term,
            occurrences,
            bound: 0.0,
        }));
        QueriedBlock {
            block: block.clone(),
            terms,
        }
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
        let mut lookup = Lookup {
            terms,
            stems: Vec::new(),
        };
        let mut blocks: Vec<Vec<_>> = indexes
            .iter()
            .map(|index| {
                index
                    .terms
                    .blocks
                    .iter()
                    .map(|block| lookup.in_block(block))
                    .collect()
            })
            .collect();
        let mut doc_freq = vec![0; terms.len()];
        for block in blocks.iter().flatten() {
            for BlockTerm {
                term, occurrences, ..
            } in &block.terms
            {
                doc_freq[*term] += block.postings(occurrences).len();
            }
        }
        let passages = indexes.iter().map(|index| index.terms.passages).sum();
        let total_length = indexes.iter().map(|index| index.terms.total_length).sum();
        let bm25 = Bm25::new(terms, &doc_freq, passages, total_length);
        for QueriedBlock { block, terms } in blocks.iter_mut().flatten() {
            for own in terms.iter_mut() {
                let count = match own.occurrences {
                    Occurrences::Own(number) => block.max_count_at(number),
                    Occurrences::Merged(_) => u8::MAX,
                };
                own.bound = bm25.term_score(own.term, count, block.min_length);
            }
            terms.sort_by(|a, b| a.bound.total_cmp(&b.bound));
        }
        Self { bm25, blocks }
    }

    /// The selected rows with the highest BM25. `project` is an index into the searched projects.
    ///
    /// Common terms have most of the postings and little of the score. As in MaxScore, they are
    /// looked up only for the passages that they could still lift into the top k, and a block in
    /// which no passage can reach it is skipped. So the result is exact.
    pub fn best(&self, project: usize, selection: &Selection, limit: usize) -> Vec<Row> {
        TopK::among(&self.blocks[project], limit, |queried, top| {
            let QueriedBlock { block, terms } = queried;
            // The slack covers rounding, which must not decide a tie.
            let bound_of =
                |terms: &[BlockTerm]| terms.iter().map(|own| own.bound * 1.0001).sum::<f32>();
            if terms.is_empty() || bound_of(terms) < top.floor() {
                return;
            }
            let floor = top.floor();
            let totals = terms.iter().scan(0.0, |total, own| {
                *total += own.bound;
                Some(*total)
            });
            let (deferred, essential) = terms.split_at(
                totals
                    .take_while(|total| *total < DEFERRED_SHARE * floor)
                    .count(),
            );
            let deferred_bound = bound_of(deferred);
            let mut scores = vec![0.0; block.rows.len()];
            for BlockTerm {
                term, occurrences, ..
            } in essential
            {
                for posting in queried.postings(occurrences) {
                    let position = posting.position();
                    scores[position] +=
                        self.bm25
                            .term_score(*term, posting.count(), block.lengths[position]);
                }
            }
            top.offer(&scores, deferred_bound, |position| {
                let row = block.rows[position];
                if scores[position] <= 0.0 || !selection.contains(row) {
                    return None;
                }
                let (mut score, mut possible) = (scores[position], deferred_bound);
                for own in deferred.iter().rev() {
                    if score + possible < floor {
                        return None;
                    }
                    possible -= own.bound;
                    if let Some(count) = queried.count(&own.occurrences, position) {
                        score += self
                            .bm25
                            .term_score(own.term, count, block.lengths[position]);
                    }
                }
                Some((score, row))
            });
        })
    }

    /// Scores each passage of one row, given its block and their positions in that block.
    pub fn score(
        &self,
        project: usize,
        (block, positions): (usize, Range<usize>),
    ) -> Vec<KeywordMatch> {
        let queried = &self.blocks[project][block];
        let score = |position: usize| {
            let counts = queried
                .terms
                .iter()
                .filter_map(|own| Some((own.term, queried.count(&own.occurrences, position)?)));
            self.bm25.score(counts, queried.block.lengths[position])
        };
        positions.map(score).collect()
    }
}
