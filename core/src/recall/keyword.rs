//! BM25 over term blocks. Statistics come from the searched projects alone.

use std::sync::Arc;

use crate::index::{Posting, Selection, TermBlock, TermIndex, Top};
use crate::store::Row;
use crate::text::query::QueryTerm;

const SATURATION: f32 = 1.2;
const LENGTH_EFFECT: f32 = 0.6;
/// Rarity is judged as if the scope had this many more fragments, so that it means something in a small one.
const RARITY_PRIOR: f32 = 10.0;

/// How well one fragment matches the query's terms.
#[derive(Debug, Clone, Default)]
pub struct Match {
    /// BM25 over that of an average text with each required term once.
    pub score: f32,
    pub coverage: f32,
    /// The matched terms, counted in terms that occur once in the scope.
    pub evidence: f32,
    /// Places in the query's terms.
    pub terms: Vec<usize>,
}

struct Block<'a> {
    block: &'a TermBlock,
    /// One list for each of the query's terms that the block has.
    postings: Vec<(usize, &'a [Posting])>,
}

pub struct Scorer<'a> {
    terms: &'a [QueryTerm],
    /// By project, in ascending order of row.
    blocks: Vec<Vec<Block<'a>>>,
    /// For each term, its weight times its rarity.
    values: Vec<f32>,
    required_value: f32,
    highest_rarity: f32,
    mean_length: f32,
}

impl<'a> Scorer<'a> {
    pub fn new(terms: &'a [QueryTerm], indexes: &'a [Arc<TermIndex>]) -> Self {
        let mut holders = vec![0; terms.len()];
        let mut look_up = |block: &'a TermBlock| {
            let postings = terms
                .iter()
                .map(|term| block.postings(term.id))
                .enumerate()
                .filter(|(_, postings)| !postings.is_empty());
            Block { block, postings: postings.inspect(|(term, postings)| holders[*term] += postings.len()).collect() }
        };
        let blocks = indexes.iter().map(|index| index.blocks().map(&mut look_up).collect()).collect();
        let rows = indexes.iter().map(|index| index.rows).sum::<usize>().max(1) as f32;
        let rarity = |holders: usize| ((rows + RARITY_PRIOR) / (holders.max(1) as f32 + 0.5)).ln();
        let values: Vec<f32> = terms.iter().zip(holders).map(|(term, holders)| term.weight * rarity(holders)).collect();
        let required_value =
            terms.iter().zip(&values).filter(|(term, _)| term.is_required).map(|(_, value)| value).sum::<f32>();
        let mean_length = indexes.iter().map(|index| index.total_length).sum::<u64>().max(1) as f32 / rows;
        Self {
            terms,
            blocks,
            values,
            required_value: required_value.max(f32::MIN_POSITIVE),
            highest_rarity: rarity(1),
            mean_length,
        }
    }

    #[inline]
    fn gain(&self, term: usize, posting: Posting, block: &TermBlock) -> f32 {
        let (count, length) = (f32::from(posting.count()), block.lengths[posting.place()] as f32);
        let damping = SATURATION * (1.0 - LENGTH_EFFECT) + SATURATION * LENGTH_EFFECT / self.mean_length * length;
        self.values[term] * (SATURATION + 1.0) * count / (count + damping)
    }

    /// The selected rows of one project with the highest BM25. Every posting is scored.
    pub fn best(&self, project: usize, selection: &Selection, limit: usize) -> Vec<Row> {
        let (mut top, mut scores) = (Top::new(limit), Vec::new());
        for Block { block, postings } in self.blocks[project].iter().rev().filter(|block| !block.postings.is_empty()) {
            scores.clear();
            scores.resize(block.rows.len(), 0.0);
            for (term, postings) in postings {
                postings.iter().for_each(|posting| scores[posting.place()] += self.gain(*term, *posting, block));
            }
            for (score, row) in scores.iter().zip(&block.rows) {
                if top.wants(*score) && *score > 0.0 && selection.contains(*row) {
                    top.push(*score, *row);
                }
            }
        }
        top.into_sorted().into_iter().map(|(_, row)| row).collect()
    }

    pub fn judge(&self, project: usize, row: Row) -> Match {
        let (blocks, mut found) = (&self.blocks[project], Match::default());
        let covering =
            blocks.get(blocks.partition_point(|block| block.block.rows.last().is_some_and(|last| *last < row)));
        let Some((Block { block, postings }, Ok(place))) =
            covering.map(|block| (block, block.block.rows.binary_search(&row)))
        else {
            return found;
        };
        for (term, postings) in postings {
            if let Ok(index) = postings.binary_search_by_key(&place, |posting| posting.place()) {
                found.score += self.gain(*term, postings[index], block) / self.required_value;
                found.coverage += self.values[*term] / self.required_value;
                found.evidence += self.values[*term] / self.highest_rarity;
                found.terms.push(*term);
            }
        }
        found.coverage = found.coverage.min(1.0);
        found
    }

    pub fn spell(&self, found: &Match) -> Vec<String> {
        found.terms.iter().map(|term| self.terms[*term].text.clone()).collect()
    }
}
