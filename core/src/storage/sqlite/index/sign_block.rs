//! One bit per number of each vector in a block, for a fast first pass.
//!
//! A vector is the block's centre plus a residual, of which only the signs are kept. Its product with
//! a query is estimated as in RaBitQ (Gao and Long, 2024), so estimates from different blocks compare.

use std::sync::OnceLock;

use super::codec::{Decoder, Encoder};
use super::selection::Selection;
use super::sign_scan::{GROUP, QueryByte, disagreements};
use super::top_k::TopK;
use crate::model::{QueryVector, Row, Vectors};
use crate::support::{limits, with_simd};

pub struct SignBlock {
    /// Ascending; a fragment in several chunks has its row repeated.
    pub rows: Vec<Row>,
    pub(in crate::storage) centre: Vec<f32>,
    /// Per vector: the centre's product with its residual.
    biases: Vec<f32>,
    /// Per vector: what turns a product with its signs into one with its residual.
    factors: Vec<f32>,
    /// For each group of vectors: the first byte of each, then the second of each, and so on.
    signs: Vec<u8>,
    /// The stored vectors, end to end, once a process that keeps querying has read them.
    pub(in crate::storage) held: OnceLock<Vec<u8>>,
}

/// A query as one block sees it, at two bits a number: its sign, and whether it is large, which counts threefold.
struct Probe {
    bytes: Vec<QueryByte>,
    /// Its product with the centre.
    base: f32,
    /// Its product with signs that all agree, and what each disagreement takes from that.
    whole: f32,
    step: f32,
}

impl Probe {
    #[inline(always)]
    fn new(query: &[f32], centre: &[f32]) -> Self {
        let offset: Vec<f32> = query
            .iter()
            .zip(centre)
            .map(|(number, centre)| number - centre)
            .collect();
        let spread = (sum_pairs(&offset, &offset, |a, b| a * b) / offset.len() as f32).sqrt();
        let signs = pack(&offset, |number| number > 0.0);
        let large = pack(&offset, |number| number.abs() > spread);
        let weights =
            offset.len() as u32 + 2 * large.iter().map(|byte| byte.count_ones()).sum::<u32>();
        let bytes = signs
            .into_iter()
            .zip(large)
            .map(|(signs, large)| QueryByte { signs, large })
            .collect();
        let whole = sum_pairs(&offset, &offset, |a, _| a.abs());
        Self {
            bytes,
            base: sum_pairs(query, centre, |a, b| a * b),
            whole,
            step: 2.0 * whole / weights as f32,
        }
    }
}

/// The sum of `term` over two slices, in eight lanes so that it compiles to SIMD.
#[inline(always)]
fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let (a_groups, a_rest) = a.as_chunks::<8>();
    let (b_groups, b_rest) = b.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for (a, b) in a_groups.iter().zip(b_groups) {
        for lane in 0..8 {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    lanes.iter().sum::<f32>()
        + a_rest
            .iter()
            .zip(b_rest)
            .map(|(a, b)| term(*a, *b))
            .sum::<f32>()
}

#[inline(always)]
fn pack(numbers: &[f32], is_set: impl Fn(f32) -> bool) -> Vec<u8> {
    let mut flags: Vec<u8> = numbers
        .iter()
        .map(|number| u8::from(is_set(*number)))
        .collect();
    flags.resize(flags.len().next_multiple_of(8), 0);
    // The product gathers the low bit of each byte in its top byte.
    let gather = |flags: &[u8; 8]| {
        (u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
    };
    flags.as_chunks().0.iter().map(gather).collect()
}

fn sign_bytes(vectors: usize, width: usize) -> usize {
    vectors.next_multiple_of(GROUP) * width.div_ceil(8)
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
            signs: vec![0; sign_bytes(vectors.len(), width)],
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
                for (index, (row, (scale, numbers))) in vectors.iter().enumerate() {
                    for ((residual, number), centre) in
                        residual.iter_mut().zip(*numbers).zip(&block.centre)
                    {
                        *residual = f32::from(*number as i8) * scale - centre;
                    }
                    let magnitude = sum_pairs(&residual, &residual, |a, _| a.abs());
                    block.rows.push(*row);
                    block
                        .biases
                        .push(sum_pairs(&residual, &block.centre, |a, b| a * b));
                    block.factors.push(
                        sum_pairs(&residual, &residual, |a, b| a * b)
                            / magnitude.max(f32::MIN_POSITIVE),
                    );
                    let places = block.signs
                        [sign_bytes(index - index % GROUP, width) + index % GROUP..]
                        .iter_mut();
                    places
                        .step_by(GROUP)
                        .zip(pack(&residual, |number| number > 0.0))
                        .for_each(|(to, byte)| *to = byte);
                }
            },
        );
        block
    }

    /// Offers `top` each selected row with its estimated cosine to the query.
    pub fn scan(&self, query: &QueryVector, selection: &Selection, top: &mut TopK) {
        if query.width() != self.centre.len() {
            return;
        }
        with_simd(
            #[inline(always)]
            || {
                let probe = Probe::new(&query.unit, &self.centre);
                let against = disagreements(self.signs.as_chunks().0, &probe.bytes);
                // First every estimate and then the few that count, because a branch for each vector would mostly be mispredicted.
                let mut estimates = self.biases.clone();
                for ((estimate, factor), against) in estimates
                    .iter_mut()
                    .zip(&self.factors)
                    .zip(against.as_flattened())
                {
                    *estimate +=
                        probe.base + factor * (probe.whole - probe.step * f32::from(*against));
                }
                top.offer(&estimates, 0.0, |index| {
                    selection
                        .contains(self.rows[index])
                        .then(|| (estimates[index], self.rows[index]))
                });
            },
        );
    }

    /// The stored vectors of a row, if this process holds them and the row has any.
    pub fn held_vectors(&self, row: Row) -> Option<&[u8]> {
        let held = self.held.get()?;
        let size = Vectors::bytes_each(self.centre.len());
        let first = self.rows.partition_point(|other| *other < row);
        let count = self.rows[first..]
            .iter()
            .take_while(|other| **other == row)
            .count();
        held.get(first * size..(first + count) * size)
            .filter(|vectors| !vectors.is_empty())
    }

    /// Each row once. `rows` repeats a row for each chunk of its text.
    pub fn distinct_rows(&self) -> Vec<Row> {
        self.rows
            .chunk_by(|a, b| a == b)
            .map(|run| run[0])
            .collect()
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
        let count = block.rows.len();
        let width = block.centre.len();
        let is_sound = (1..=limits::VECTOR_WIDTH).contains(&width)
            && block.biases.len() == count
            && block.factors.len() == count
            && block.signs.len() == sign_bytes(count, width);
        is_sound.then_some(block)
    }
}
