//! The inverted index of up to 1,024 fragments.

use super::codec::{Decoder, Encoder};
use crate::model::Row;
use crate::text::analyzer::Terms;

const COUNT_BITS: u32 = 5;
/// Term frequencies are capped at this value, by which BM25 has long since saturated.
const MAX_COUNT: u16 = (1 << COUNT_BITS) - 1;

/// One term in one fragment: the fragment's position in the block, and the term's frequency.
#[derive(Clone, Copy)]
pub struct Posting(u16);

impl Posting {
    pub fn position(self) -> usize {
        usize::from(self.0 >> COUNT_BITS)
    }

    pub fn count(self) -> u8 {
        (self.0 & MAX_COUNT) as u8
    }
}

#[derive(Default)]
pub struct TermBlock {
    /// Ascending.
    pub rows: Vec<Row>,
    /// Each row's number of terms.
    pub lengths: Vec<u32>,
    /// Ascending.
    terms: Vec<u64>,
    /// Where each term's postings end.
    ends: Vec<u32>,
    postings: Vec<Posting>,
}

impl TermBlock {
    /// `entries` are in ascending order of row, and at most 2,048.
    pub fn build(entries: &[(Row, Terms)]) -> Self {
        let mut pairs =
            Vec::with_capacity(entries.iter().map(|(_, terms)| terms.counts.len()).sum());
        for (position, (_, terms)) in entries.iter().enumerate() {
            pairs.extend(terms.counts.iter().map(|&(term, count)| {
                (
                    term,
                    (position as u16) << COUNT_BITS | u16::from(count).min(MAX_COUNT),
                )
            }));
        }
        pairs.sort_by_key(|(term, _)| *term);
        let mut block = Self::default();
        (block.rows, block.lengths) = entries
            .iter()
            .map(|(row, terms)| (*row, terms.length))
            .unzip();
        for run in pairs.chunk_by(|a, b| a.0 == b.0) {
            block.terms.push(run[0].0);
            block
                .postings
                .extend(run.iter().map(|(_, posting)| Posting(*posting)));
            block.ends.push(block.postings.len() as u32);
        }
        block
    }

    /// The rows and terms that the block was built from.
    pub fn entries(&self) -> Vec<(Row, Terms)> {
        let empty = |(row, length): (&Row, &u32)| {
            (
                *row,
                Terms {
                    counts: Vec::with_capacity((*length).min(256) as usize * 3 / 2),
                    length: *length,
                },
            )
        };
        let mut entries: Vec<_> = self.rows.iter().zip(&self.lengths).map(empty).collect();
        for (index, term) in self.terms.iter().enumerate() {
            for posting in self.postings_at(index) {
                entries[posting.position()]
                    .1
                    .counts
                    .push((*term, posting.count()));
            }
        }
        entries
    }

    /// The term's index in this block, for `postings_at`.
    pub fn find(&self, term: u64) -> Option<usize> {
        // Term ids are uniformly distributed, so interpolation lands within a few cache lines.
        let mut index = ((u128::from(term) * self.terms.len() as u128) >> 64) as usize;
        while index > 0 && self.terms[index - 1] >= term {
            index -= 1;
        }
        while self.terms.get(index).is_some_and(|found| *found < term) {
            index += 1;
        }
        (self.terms.get(index) == Some(&term)).then_some(index)
    }

    /// A term's postings, in ascending order of position.
    #[inline]
    pub fn postings_at(&self, index: usize) -> &[Posting] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.postings[start as usize..self.ends[index] as usize]
    }

    /// The rows that have every one of the terms.
    pub fn rows_with_all(&self, terms: &[u64]) -> Vec<Row> {
        let lists: Option<Vec<_>> = terms
            .iter()
            .map(|term| Some(self.postings_at(self.find(*term)?)))
            .collect();
        let lists = lists.unwrap_or_default();
        let shortest = lists.iter().copied().min_by_key(|list| list.len());
        let is_in_all = |position: &usize| {
            lists.iter().all(|list| {
                list.binary_search_by_key(position, |posting| posting.position())
                    .is_ok()
            })
        };
        shortest
            .unwrap_or_default()
            .iter()
            .map(|posting| posting.position())
            .filter(is_in_all)
            .map(|position| self.rows[position])
            .collect()
    }

    pub fn encode(&self) -> Vec<u8> {
        let postings: Vec<u16> = self.postings.iter().map(|posting| posting.0).collect();
        Encoder::default()
            .array(&self.rows)
            .array(&self.lengths)
            .array(&self.terms)
            .array(&self.ends)
            .array(&postings)
            .finish()
    }

    /// `None` if the bytes are not a block that can be read without going out of bounds.
    pub fn decode(data: &[u8]) -> Option<Self> {
        let mut decoder = Decoder::new(data)?;
        let rows = decoder.array()?;
        let lengths = decoder.array()?;
        let terms = decoder.array()?;
        let ends = decoder.array()?;
        let postings: Vec<u16> = decoder.array()?;
        let last_position = postings
            .iter()
            .copied()
            .max()
            .map(|posting| Posting(posting).position());
        let block = Self {
            rows,
            lengths,
            terms,
            ends,
            postings: postings.into_iter().map(Posting).collect(),
        };
        let is_valid = block.rows.len() == block.lengths.len()
            && block.terms.len() == block.ends.len()
            && block.ends.is_sorted()
            && block.ends.last().map_or(0, |end| *end as usize) == block.postings.len()
            && last_position.is_none_or(|position| position < block.rows.len());
        is_valid.then_some(block)
    }
}
