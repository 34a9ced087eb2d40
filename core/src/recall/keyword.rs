//! BM25 over term blocks. Statistics come from the searched projects alone.

use std::sync::Arc;

use crate::model::Row;
use crate::storage::{Posting, Selection, TermBlock, TermIndex, TopK};
use crate::text::query::QueryTerm;

const BM25_K1: f32 = 0.7;
const BM25_B: f32 = 0.4;
/// Terms are deferred while together they could give no more than this share of a score that counts.
const DEFERRED_SHARE: f32 = 0.5;
/// Rarity is judged as if the scope had this many more fragments, so that it means something in a small one.
const IDF_PRIOR: f32 = 10.0;

/// How well one fragment matches the query's terms.
#[derive(Debug, Clone, Default)]
pub struct KeywordMatch {
    /// BM25 over that of an average text with each required term once.
    pub score: f32,
    pub coverage: f32,
    /// The matched terms, counted in words that occur once in the scope.
    pub words: f32,
    /// Places in the query's terms.
    pub terms: Vec<usize>,
}

struct Block<'a> {
    block: &'a TermBlock,
    /// One list for each of the query's terms that the block has, the least valuable first.
    postings: Vec<(usize, &'a [Posting])>,
}

pub struct KeywordScorer<'a> {
    terms: &'a [QueryTerm],
    /// By project, in ascending order of row.
    blocks: Vec<Vec<Block<'a>>>,
    /// For each term, its weight times its rarity.
    values: Vec<f32>,
    required_value: f32,
    max_idf: f32,
    mean_length: f32,
}

impl<'a> KeywordScorer<'a> {
    pub fn new(terms: &'a [QueryTerm], indexes: &'a [Arc<TermIndex>]) -> Self {
        let mut doc_freq = vec![0; terms.len()];
        let mut look_up = |block: &'a TermBlock| {
            let postings = terms
                .iter()
                .map(|term| block.postings(term.id))
                .enumerate()
                .filter(|(_, postings)| !postings.is_empty());
            Block {
                block,
                postings: postings
                    .inspect(|(term, postings)| doc_freq[*term] += postings.len())
                    .collect(),
            }
        };
        let mut blocks: Vec<Vec<Block<'a>>> = indexes
            .iter()
            .map(|index| index.blocks().map(&mut look_up).collect())
            .collect();
        let rows = indexes.iter().map(|index| index.rows).sum::<usize>().max(1) as f32;
        let idf = |doc_freq: usize| ((rows + IDF_PRIOR) / (doc_freq.max(1) as f32 + 0.5)).ln();
        let values: Vec<f32> = terms
            .iter()
            .zip(doc_freq)
            .map(|(term, doc_freq)| term.weight * idf(doc_freq))
            .collect();
        blocks.iter_mut().flatten().for_each(|block| {
            block
                .postings
                .sort_by(|a, b| values[a.0].total_cmp(&values[b.0]))
        });
        let required_value = terms
            .iter()
            .zip(&values)
            .filter(|(term, _)| term.is_required)
            .map(|(_, value)| value)
            .sum::<f32>();
        let mean_length = indexes
            .iter()
            .map(|index| index.total_length)
            .sum::<u64>()
            .max(1) as f32
            / rows;
        Self {
            terms,
            blocks,
            values,
            required_value: required_value.max(f32::MIN_POSITIVE),
            max_idf: idf(1),
            mean_length,
        }
    }

    #[inline]
    fn gain(&self, term: usize, posting: Posting, block: &TermBlock) -> f32 {
        let count = f32::from(posting.count());
        let length = block.lengths[posting.place()] as f32;
        let damping = BM25_K1 * (1.0 - BM25_B) + BM25_K1 * BM25_B / self.mean_length * length;
        self.values[term] * (BM25_K1 + 1.0) * count / (count + damping)
    }

    /// The selected rows of one project with the highest BM25.
    ///
    /// Common terms have most of the postings and little of the score. As in MaxScore, they are looked up
    /// only for the rows that they could still lift among the best, so the result is exact.
    pub fn best(&self, project: usize, selection: &Selection, limit: usize) -> Vec<Row> {
        TopK::among(
            &self.blocks[project],
            limit,
            |Block { block, postings }, top| {
                if postings.is_empty() {
                    return;
                }
                let bounds = postings.iter().scan(0.0, |sum, (term, _)| {
                    *sum += self.values[*term] * (BM25_K1 + 1.0);
                    Some(*sum)
                });
                let (deferred, most_deferred) = (1..)
                    .zip(bounds)
                    .take_while(|(_, bound)| *bound < DEFERRED_SHARE * top.floor())
                    .last()
                    .unwrap_or((0, 0.0));
                let mut scores = vec![0.0; block.rows.len()];
                for (term, postings) in &postings[deferred..] {
                    postings.iter().for_each(|posting| {
                        scores[posting.place()] += self.gain(*term, *posting, block)
                    });
                }
                top.offer(&scores, most_deferred, |place| {
                    let rest = postings[..deferred].iter().filter_map(|(term, postings)| {
                        Some(self.gain(*term, posting_at(postings, place)?, block))
                    });
                    (scores[place] > 0.0 && selection.contains(block.rows[place]))
                        .then(|| (scores[place] + rest.sum::<f32>(), block.rows[place]))
                });
            },
        )
    }

    pub fn judge(&self, project: usize, row: Row) -> KeywordMatch {
        let blocks = &self.blocks[project];
        let mut found = KeywordMatch::default();
        let covering = blocks.get(
            blocks.partition_point(|block| block.block.rows.last().is_some_and(|last| *last < row)),
        );
        let Some((Block { block, postings }, Ok(place))) =
            covering.map(|block| (block, block.block.rows.binary_search(&row)))
        else {
            return found;
        };
        for (term, postings) in postings {
            if let Some(posting) = posting_at(postings, place) {
                found.score += self.gain(*term, posting, block) / self.required_value;
                found.coverage += self.values[*term] / self.required_value;
                found.words += self.terms[*term].words * self.values[*term] / self.max_idf;
                found.terms.push(*term);
            }
        }
        found.coverage = found.coverage.min(1.0);
        found.terms.sort_unstable();
        found
    }

    pub fn spell(&self, found: &KeywordMatch) -> Vec<String> {
        found
            .terms
            .iter()
            .map(|term| self.terms[*term].text.clone())
            .collect()
    }
}

fn posting_at(postings: &[Posting], place: usize) -> Option<Posting> {
    postings
        .binary_search_by_key(&place, |posting| posting.place())
        .ok()
        .map(|index| postings[index])
}
