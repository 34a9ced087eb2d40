//! The inverted index of about a thousand passages.

use std::ops::Range;
use std::sync::OnceLock;

use super::codec::{Decoder, Encoder};
use super::rows::positions_in;
use crate::model::Row;
use crate::text::analyzer::Terms;
use crate::text::languages::Language;

const COUNT_BITS: u32 = 5;
const END_BITS: u32 = u32::BITS - COUNT_BITS;
/// Term frequencies are capped at this value, by which BM25 has long since saturated.
const MAX_COUNT: u16 = (1 << COUNT_BITS) - 1;

/// A block is full once it has this many passages.
const FULL_PASSAGES: usize = 1024;
/// A posting has no room for more. One fragment never has this many.
const MAX_PASSAGES: usize = 1 << (u16::BITS - COUNT_BITS);
/// A block is also full once it has this many postings.
const FULL_POSTINGS: usize = 96 << 10;

/// A row, and the terms of each of its passages.
pub type Entry = (Row, Vec<Terms>);

/// Gathers the entries of one block.
#[derive(Default)]
pub struct Gathering {
    pub entries: Vec<Entry>,
    passages: usize,
    postings: usize,
}

impl Gathering {
    /// Adds an entry, and passes `on_full` the entries of each block that is complete.
    pub fn push<E>(
        &mut self,
        entry: Entry,
        mut on_full: impl FnMut(&[Entry]) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.passages + entry.1.len() > MAX_PASSAGES {
            on_full(&std::mem::take(self).entries)?;
        }
        self.passages += entry.1.len();
        self.postings += entry
            .1
            .iter()
            .map(|terms| terms.counts.len())
            .sum::<usize>();
        self.entries.push(entry);
        if self.passages >= FULL_PASSAGES || self.postings >= FULL_POSTINGS {
            on_full(&std::mem::take(self).entries)?;
        }
        Ok(())
    }
}

/// One term in one passage: the passage's position in the block, and the term's frequency.
#[derive(Clone, Copy)]
pub struct Posting(u16);

impl Posting {
    fn new(position: usize, count: u8) -> Self {
        Self((position as u16) << COUNT_BITS | u16::from(count).min(MAX_COUNT))
    }

    pub fn position(self) -> usize {
        usize::from(self.0 >> COUNT_BITS)
    }

    pub fn count(self) -> u8 {
        (self.0 & MAX_COUNT) as u8
    }
}

#[derive(Default)]
pub struct TermBlock {
    /// Ascending, with a row repeated for each of its passages.
    pub rows: Vec<Row>,
    /// Each passage's number of terms.
    pub lengths: Vec<u32>,
    /// Ascending.
    terms: Vec<u64>,
    /// For each term: where its postings end, and above [`END_BITS`] its highest frequency. An index
    /// of version 1 has 0 there.
    ends: Vec<u32>,
    /// The fewest terms in a passage.
    pub min_length: u32,
    postings: Vec<Posting>,
    languages: OnceLock<Vec<Language>>,
}

impl TermBlock {
    /// `entries` are in ascending order of row, and come from a [`Gathering`].
    pub fn build(entries: &[Entry]) -> Self {
        let passages = || {
            entries
                .iter()
                .flat_map(|(row, passages)| passages.iter().map(move |terms| (*row, terms)))
        };
        let postings = passages().enumerate().flat_map(|(position, (_, terms))| {
            terms
                .counts
                .iter()
                .map(move |&(term, count)| (term, Posting::new(position, count)))
        });
        let mut block = Self::default();
        (block.rows, block.lengths) = passages().map(|(row, terms)| (row, terms.length)).unzip();
        for run in sorted_by_term(postings).chunk_by(|a, b| a.0 == b.0) {
            block.terms.push(run[0].0);
            block
                .postings
                .extend(run.iter().map(|(_, posting)| *posting));
            let max_count = run
                .iter()
                .map(|(_, posting)| posting.count())
                .fold(0, u8::max);
            block
                .ends
                .push(u32::from(max_count) << END_BITS | block.postings.len() as u32);
        }
        block.min_length = block.lengths.iter().copied().min().unwrap_or(0);
        block
    }

    /// The rows and terms that the block was built from.
    pub fn entries(&self) -> Vec<Entry> {
        let empty = |length: &u32| Terms {
            counts: Vec::with_capacity((*length).min(256) as usize * 3 / 2),
            length: *length,
        };
        let mut passages: Vec<_> = self.lengths.iter().map(empty).collect();
        for (index, term) in self.terms.iter().enumerate() {
            for posting in self.postings_at(index) {
                passages[posting.position()]
                    .counts
                    .push((*term, posting.count()));
            }
        }
        let mut passages = passages.into_iter();
        let entry = |run: &[Row]| (run[0], passages.by_ref().take(run.len()).collect());
        self.rows.chunk_by(|a, b| a == b).map(entry).collect()
    }

    /// The positions of the row's passages.
    pub fn positions_of(&self, row: Row) -> Range<usize> {
        positions_in(&self.rows, row)
    }

    /// The languages other than English in which some passage is written.
    pub fn languages(&self) -> &[Language] {
        self.languages.get_or_init(|| {
            Language::ALL
                .into_iter()
                .filter(|language| self.find(language.marker_id()).is_some())
                .collect()
        })
    }

    /// The term's index in this block, for `postings_at`.
    pub fn find(&self, term: u64) -> Option<usize> {
        // Term ids are uniformly distributed, so two steps of interpolation land within a few entries.
        let place = |id: u64| ((u128::from(id) * self.terms.len() as u128) >> 64) as usize;
        let guess = place(term);
        let mut index = (2 * guess)
            .saturating_sub(place(*self.terms.get(guess)?))
            .min(self.terms.len());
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
        let start = index
            .checked_sub(1)
            .map_or(0, |before| end_of(self.ends[before]));
        &self.postings[start..end_of(self.ends[index])]
    }

    /// No passage has the term more often than this.
    pub fn max_count_at(&self, index: usize) -> u8 {
        match self.ends[index] >> END_BITS {
            0 => u8::MAX,
            count => count as u8,
        }
    }

    /// The rows that have every one of the terms, in any of their passages.
    pub fn rows_with_all(&self, terms: &[u64]) -> Vec<Row> {
        let lists: Option<Vec<_>> = terms
            .iter()
            .map(|term| Some(self.postings_at(self.find(*term)?)))
            .collect();
        let lists = lists.unwrap_or_default();
        let shortest = lists.iter().copied().min_by_key(|list| list.len());
        let row_at = |posting: &Posting| self.rows[posting.position()];
        let mut rows: Vec<Row> = shortest.unwrap_or_default().iter().map(row_at).collect();
        rows.dedup();
        rows.retain(|row| {
            lists
                .iter()
                .all(|list| list.binary_search_by_key(row, row_at).is_ok())
        });
        rows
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
        let lengths: Vec<u32> = decoder.array()?;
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
            min_length: lengths.iter().copied().min().unwrap_or(0),
            lengths,
            terms,
            ends,
            postings: postings.into_iter().map(Posting).collect(),
            languages: OnceLock::new(),
        };
        let is_valid = block.rows.len() == block.lengths.len()
            && block.terms.len() == block.ends.len()
            && block.ends.is_sorted_by_key(|end| end_of(*end))
            && block.ends.last().map_or(0, |end| end_of(*end)) == block.postings.len()
            && last_position.is_none_or(|position| position < block.rows.len());
        is_valid.then_some(block)
    }
}

fn end_of(entry: u32) -> usize {
    (entry & ((1 << END_BITS) - 1)) as usize
}

/// A stable sort. Term ids are uniformly distributed, so a counting sort on their high bits leaves
/// almost nothing to compare.
fn sorted_by_term(pairs: impl Iterator<Item = (u64, Posting)> + Clone) -> Vec<(u64, Posting)> {
    const BITS: u32 = 13;
    let bucket = |term: u64| (term >> (u64::BITS - BITS)) as usize;
    let mut starts = vec![0; (1 << BITS) + 1];
    pairs
        .clone()
        .for_each(|(term, _)| starts[bucket(term) + 1] += 1);
    for at in 1..starts.len() {
        starts[at] += starts[at - 1];
    }
    let mut sorted = vec![(0, Posting(0)); starts[1 << BITS]];
    pairs.for_each(|pair| {
        sorted[starts[bucket(pair.0)]] = pair;
        starts[bucket(pair.0)] += 1;
    });
    for run in sorted.chunk_by_mut(|a, b| bucket(a.0) == bucket(b.0)) {
        run.sort_by_key(|(term, _)| *term);
    }
    sorted
}
