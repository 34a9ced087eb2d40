//! One bit per number of each vector in a block, for a fast first pass.
//!
//! A vector is the block's centre plus a residual, of which only the signs are kept. Its product with
//! a query is estimated as in RaBitQ (Gao and Long, 2024), so estimates from different blocks compare.

use std::sync::OnceLock;

use super::codec::{Decoder, Encoder};
use super::{QueryVector, Selection, Top, Vectors, with_popcount, with_simd};
use crate::store::Row;

pub struct SignBlock {
    /// Ascending; a fragment in several chunks has its row repeated.
    pub rows: Vec<Row>,
    pub(super) centre: Vec<f32>,
    /// Per vector: the centre's product with its residual.
    biases: Vec<f32>,
    /// Per vector: what turns a product with its signs into one with its residual.
    factors: Vec<f32>,
    signs: Vec<u64>,
    /// The stored vectors, end to end, once a process that keeps querying has read them.
    pub(super) held: OnceLock<Vec<u8>>,
}

/// A query as one block sees it, at two bits a number: its sign, and whether it is large, which counts threefold.
struct Probe {
    signs: Vec<u64>,
    large: Vec<u64>,
    /// Its product with the centre.
    base: f32,
    /// Its product with signs that all agree, and what each disagreement takes from that.
    whole: f32,
    step: f32,
}

impl Probe {
    #[inline(always)]
    fn new(query: &[f32], centre: &[f32]) -> Self {
        let offset: Vec<f32> = query.iter().zip(centre).map(|(number, centre)| number - centre).collect();
        let spread = (sum_pairs(&offset, &offset, |a, b| a * b) / offset.len() as f32).sqrt();
        let (mut signs, mut large) = (Vec::with_capacity(16), Vec::with_capacity(16));
        pack(&offset, |number| number > 0.0, &mut signs);
        pack(&offset, |number| number.abs() > spread, &mut large);
        let weights = offset.len() as u32 + 2 * large.iter().map(|word| word.count_ones()).sum::<u32>();
        let whole = sum_pairs(&offset, &offset, |a, _| a.abs());
        Self { signs, large, base: sum_pairs(query, centre, |a, b| a * b), whole, step: 2.0 * whole / weights as f32 }
    }
}

/// The sum of `term` over two slices, in eight lanes so that it compiles to SIMD.
#[inline(always)]
fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a_groups, a_rest), (b_groups, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a_groups.iter().zip(b_groups) {
        for lane in 0..8 {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    lanes.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| term(*a, *b)).sum::<f32>()
}

#[inline(always)]
fn pack(numbers: &[f32], is_set: impl Fn(f32) -> bool, into: &mut Vec<u64>) {
    for group in numbers.chunks(64) {
        into.push(group.iter().enumerate().fold(0, |word, (bit, number)| word | u64::from(is_set(*number)) << bit));
    }
}

impl SignBlock {
    pub fn build(stored: &[(Row, Vec<u8>)], width: usize) -> Self {
        let vectors: Vec<_> = stored
            .iter()
            .flat_map(|(row, data)| Vectors::chunks(data, width).map(move |chunk| (*row, chunk)))
            .collect();
        let mut block = Self {
            rows: Vec::new(),
            centre: vec![0.0; width],
            biases: Vec::new(),
            factors: Vec::new(),
            signs: Vec::new(),
            held: OnceLock::new(),
        };
        with_simd(
            #[inline(always)]
            || {
                for (_, (scale, numbers)) in &vectors {
                    let share = scale / vectors.len() as f32;
                    block
                        .centre
                        .iter_mut()
                        .zip(*numbers)
                        .for_each(|(sum, number)| *sum += f32::from(*number as i8) * share);
                }
                let mut residual = vec![0.0; width];
                for (row, (scale, numbers)) in &vectors {
                    for ((residual, number), centre) in residual.iter_mut().zip(*numbers).zip(&block.centre) {
                        *residual = f32::from(*number as i8) * scale - centre;
                    }
                    let magnitude = sum_pairs(&residual, &residual, |a, _| a.abs());
                    block.rows.push(*row);
                    block.biases.push(sum_pairs(&residual, &block.centre, |a, b| a * b));
                    block
                        .factors
                        .push(sum_pairs(&residual, &residual, |a, b| a * b) / magnitude.max(f32::MIN_POSITIVE));
                    pack(&residual, |number| number > 0.0, &mut block.signs);
                }
            },
        );
        block
    }

    /// Offers `top` each selected row with its estimated cosine to the query.
    pub fn scan(&self, query: &QueryVector, selection: &Selection, top: &mut Top) {
        if query.width() != self.centre.len() {
            return;
        }
        let probe = with_simd(
            #[inline(always)]
            || Probe::new(&query.unit, &self.centre),
        );
        with_popcount(
            #[inline(always)]
            || match probe.signs.len() {
                // A constant width lets the loop over words unroll; 6 words is both presets.
                6 => self.scan_words(6, &probe, selection, top),
                12 => self.scan_words(12, &probe, selection, top),
                words => self.scan_words(words, &probe, selection, top),
            },
        );
    }

    #[inline(always)]
    fn scan_words(&self, words: usize, probe: &Probe, selection: &Selection, top: &mut Top) {
        let (signs, large) = (&probe.signs[..words], &probe.large[..words]);
        // First every estimate and then the few that count, because a branch for each vector would mostly be mispredicted.
        let mut against = vec![0; self.rows.len()];
        for (against, stored) in against.iter_mut().zip(self.signs.chunks_exact(words)) {
            let (mut differing, mut large_differing) = (0, 0);
            for word in 0..words {
                differing += (stored[word] ^ signs[word]).count_ones();
                large_differing += ((stored[word] ^ signs[word]) & large[word]).count_ones();
            }
            *against = (differing + 2 * large_differing) as i32;
        }
        let estimate = |((against, bias), factor): ((&i32, &f32), &f32)| {
            probe.base + bias + factor * (probe.whole - probe.step * *against as f32)
        };
        let estimates: Vec<f32> = against.iter().zip(&self.biases).zip(&self.factors).map(estimate).collect();
        top.offer(&estimates, 0.0, |index| {
            selection.contains(self.rows[index]).then(|| (estimates[index], self.rows[index]))
        });
    }

    /// The stored vectors of a row, if this process holds them and the row has any.
    pub fn held_vectors(&self, row: Row) -> Option<&[u8]> {
        let (held, size) = (self.held.get()?, Vectors::bytes_each(self.centre.len()));
        let first = self.rows.partition_point(|other| *other < row);
        let count = self.rows[first..].iter().take_while(|other| **other == row).count();
        held.get(first * size..(first + count) * size).filter(|vectors| !vectors.is_empty())
    }

    pub fn encode(&self) -> Vec<u8> {
        Encoder::default()
            .array(&self.rows)
            .array(&self.centre)
            .array(&self.biases)
            .array(&self.factors)
            .array(&self.signs)
            .finish()
    }

    pub fn decode(data: &[u8]) -> Option<Self> {
        let mut decoder = Decoder::new(data)?;
        let block = Self {
            rows: decoder.array()?,
            centre: decoder.array()?,
            biases: decoder.array()?,
            factors: decoder.array()?,
            signs: decoder.array()?,
            held: OnceLock::new(),
        };
        let (count, words) = (block.rows.len(), block.centre.len().div_ceil(64));
        (words > 0 && block.biases.len() == count && block.factors.len() == count && block.signs.len() == count * words)
            .then_some(block)
    }
}
