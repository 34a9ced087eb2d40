//! One bit per number of each vector in a block, for a fast first pass.
//!
//! A vector is the block's centre plus a residual, of which only the signs are kept. Its product with
//! a query is estimated as in RaBitQ (Gao and Long, 2024), so estimates from different blocks compare.

use super::codec::{Decoder, Encoder};
use super::{QueryVector, Selection, Top, Vectors, with_simd};
use crate::store::Row;

pub struct SignBlock {
    /// Ascending; a fragment in several chunks has its row repeated.
    pub rows: Vec<Row>,
    centre: Vec<f32>,
    /// Per vector: the centre's product with its residual.
    biases: Vec<f32>,
    /// Per vector: what turns a product with its signs into one with its residual.
    factors: Vec<f32>,
    signs: Vec<u64>,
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
        with_simd(
            #[inline(always)]
            || match self.centre.len().div_ceil(64) {
                // A constant width lets the loop over words unroll; 6 words is both presets.
                6 => self.scan_words(6, query, selection, top),
                12 => self.scan_words(12, query, selection, top),
                words => self.scan_words(words, query, selection, top),
            },
        );
    }

    #[inline(always)]
    fn scan_words(&self, words: usize, query: &QueryVector, selection: &Selection, top: &mut Top) {
        // The query keeps two bits a number: its sign, and whether it is large, which counts threefold.
        let offset: Vec<f32> = query.unit.iter().zip(&self.centre).map(|(number, centre)| number - centre).collect();
        let spread = (sum_pairs(&offset, &offset, |a, b| a * b) / offset.len() as f32).sqrt();
        let (mut signs, mut large) = (Vec::with_capacity(words), Vec::with_capacity(words));
        pack(&offset, |number| number > 0.0, &mut signs);
        pack(&offset, |number| number.abs() > spread, &mut large);
        let (signs, large) = (&signs[..words], &large[..words]);
        let total_weight = offset.len() as i32 + 2 * large.iter().map(|word| word.count_ones() as i32).sum::<i32>();
        let unit = sum_pairs(&offset, &offset, |a, _| a.abs()) / total_weight as f32;
        let base = sum_pairs(&query.unit, &self.centre, |a, b| a * b);

        let vectors = self.signs.chunks_exact(words).zip(&self.biases).zip(&self.factors).zip(&self.rows);
        for (((stored, bias), factor), row) in vectors {
            let mut against = 0;
            for word in 0..words {
                let differing = stored[word] ^ signs[word];
                against += differing.count_ones() + 2 * (differing & large[word]).count_ones();
            }
            let estimate = base + bias + factor * unit * (total_weight - 2 * against as i32) as f32;
            if top.wants(estimate) && selection.contains(*row) {
                top.push(estimate, *row);
            }
        }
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
        };
        let (count, words) = (block.rows.len(), block.centre.len().div_ceil(64));
        (words > 0 && block.biases.len() == count && block.factors.len() == count && block.signs.len() == count * words)
            .then_some(block)
    }
}
