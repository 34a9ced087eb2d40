//! The stored form of the keyword index's postings.

use crate::model::Row;
use crate::text::analyzer::Terms;
use crate::text::languages::Language;

const BYTES: usize = 12;
/// As in the index of a file, so that both rank alike.
const MAX_COUNT: u8 = 31;

/// One term's occurrence in one passage.
#[derive(Clone, Copy)]
pub struct Posting {
    pub row: Row,
    pub passage: u16,
    /// How many passages the text has.
    pub passages: u16,
    pub length: u16,
    pub count: u8,
}

impl Posting {
    pub fn key(&self) -> (Row, u16) {
        (self.row, self.passage)
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend(&self.row.to_le_bytes()[..5]);
        out.push(self.count);
        out.extend(
            [self.passage, self.passages, self.length]
                .map(u16::to_le_bytes)
                .as_flattened(),
        );
    }

    pub fn read_all(data: &[u8]) -> impl Iterator<Item = Self> {
        data.as_chunks::<BYTES>().0.iter().map(|bytes| {
            let number = |at: usize| u16::from_le_bytes([bytes[at], bytes[at + 1]]);
            Self {
                row: Row::from_le_bytes([
                    bytes[0], bytes[1], bytes[2], bytes[3], bytes[4], 0, 0, 0,
                ]),
                count: bytes[5],
                passage: number(6),
                passages: number(8),
                length: number(10),
            }
        })
    }

    /// Each term of each of a text's passages, with its posting.
    pub fn of_text(row: Row, passages: &[Terms]) -> impl Iterator<Item = (i64, Self)> {
        let small = |number: usize| u16::try_from(number).unwrap_or(u16::MAX);
        passages
            .iter()
            .enumerate()
            .flat_map(move |(passage, terms)| {
                terms.counts.iter().map(move |(term, count)| {
                    let posting = Self {
                        row,
                        passage: small(passage),
                        passages: small(passages.len()),
                        length: small(terms.length as usize),
                        count: (*count).min(MAX_COUNT),
                    };
                    (term.cast_signed(), posting)
                })
            })
    }
}

/// The languages among these terms' markers, as a bit for each of `Language::ALL`.
pub fn language_bits(has_term: impl Fn(i64) -> bool) -> i64 {
    let bits = Language::ALL.iter().enumerate();
    bits.map(|(bit, language)| i64::from(has_term(language.marker_id().cast_signed())) << bit)
        .sum()
}

pub fn languages_in(bits: i64) -> impl Iterator<Item = Language> {
    let all = Language::ALL.into_iter().enumerate();
    all.filter_map(move |(bit, language)| (bits >> bit & 1 == 1).then_some(language))
}
