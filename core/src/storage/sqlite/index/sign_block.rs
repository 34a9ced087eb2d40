//! One bit per dimension of each vector in a block, for a fast first pass.
//!
//! A vector is the block's centre plus a residual, of which only the signs are kept. Its dot
//! product with a query is estimated as in RaBitQ (Gao and Long, 2024), so estimates from different
//! blocks are comparable.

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
    /// Per vector: the dot product of the centre and its residual.
    biases: Vec<f32>,
    /// Per vector: the factor that converts a dot product with its signs into an estimate of the
    /// dot product with its residual.
    factors: Vec<f32>,
    /// For each group of vectors: the first byte of each, then the second of each, and so on.
    signs: Vec<u8>,
    /// The stored vectors, concatenated. They are cached only by a process that keeps querying.
    pub(in crate::storage) cached: OnceLock<Vec<u8>>,
}

/// A query relative to one block's centre, quantised to two bits per dimension: the sign, and
/// whether the magnitude is large. A large dimension has three times the weight.
struct QuantisedQuery {
    bytes: Vec<QueryByte>,
    /// The dot product of the query and the centre.
    base: f32,
    /// The dot product with a vector whose signs all agree with the query's.
    max_product: f32,
    /// What each unit of weighted disagreement subtracts from `max_product`.
    step: f32,
}

impl QuantisedQuery {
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
        let max_product = sum_pairs(&offset, &offset, |a, _| a.abs());
        Self {
            bytes,
            base: sum_pairs(query, centre, |a, b| a * b),
            max_product,
            step: 2.0 * max_product / weights as f32,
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

/// Packs one bit per number, lowest bit first.
#[inline(always)]
fn pack(numbers: &[f32], is_set: impl Fn(f32) -> bool) -> Vec<u8> {
    let mut flags: Vec<u8> = numbers
        .iter()
        .map(|number| u8::from(is_set(*number)))
        .collect();
    flags.resize(flags.len().next_multiple_of(8), 0);
    // The multiplication gathers the low bit of each byte into the top byte.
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
            cached: OnceLock::new(),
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
                    let sign_slots = block.signs
                        [sign_bytes(index - index % GROUP, width) + index % GROUP..]
                        .iter_mut();
                    sign_slots
                        .step_by(GROUP)
                        .zip(pack(&residual, |number| number > 0.0))
                        .for_each(|(to, byte)| *to = byte);
                }
            },
        );
        block
    }

    /// Offers each selected row to `top`, with its estimated cosine similarity to the query.
    pub fn scan(&self, query: &QueryVector, selection: &Selection, top: &mut TopK) {
        if query.width() != self.centre.len() {
            return;
        }
        with_simd(
            #[inline(always)]
            || {
                let quantised = QuantisedQuery::new(&query.unit, &self.centre);
                let distances = disagreements(self.signs.as_chunks().0, &quantised.bytes);
                // Compute all estimates before filtering them, because a branch per vector would
                // mostly be mispredicted.
                let mut estimates = self.biases.clone();
                for ((estimate, factor), distance) in estimates
                    .iter_mut()
                    .zip(&self.factors)
                    .zip(distances.as_flattened())
                {
                    *estimate += quantised.base
                        + factor * (quantised.max_product - quantised.step * f32::from(*distance));
                }
                top.offer(&estimates, 0.0, |index| {
                    selection
                        .contains(self.rows[index])
                        .then(|| (estimates[index], self.rows[index]))
                });
            },
        );
    }

    /// The stored vectors of a row, if this process has cached them and the row has any.
    pub fn cached_vectors(&self, row: Row) -> Option<&[u8]> {
        let cached = self.cached.get()?;
        let size = Vectors::bytes_each(self.centre.len());
        let first = self.rows.partition_point(|other| *other < row);
        let count = self.rows[first..]
            .iter()
            .take_while(|other| **other == row)
            .count();
        cached
            .get(first * size..(first + count) * size)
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
            cached: OnceLock::new(),
        };
        let count = block.rows.len();
        let width = block.centre.len();
        let is_valid = (1..=limits::VECTOR_WIDTH).contains(&width)
            && block.biases.len() == count
            && block.factors.len() == count
            && block.signs.len() == sign_bytes(count, width);
        is_valid.then_some(block)
    }
}
