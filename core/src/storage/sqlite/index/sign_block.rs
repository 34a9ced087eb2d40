//! One bit per dimension of each vector in a block, for a fast first pass.
//!
//! A vector is the block's centre plus a residual, of which only the signs are kept. Its dot
//! product with a query is estimated as in RaBitQ (Gao and Long, 2024), so estimates from different
//! blocks are comparable.

use std::sync::OnceLock;

use super::codec::{Decoder, Encoder};
use super::rows::positions_in;
use super::selection::Selection;
use super::sign_scan::{GROUP, QueryBits, QueryByte};
use super::top_k::TopK;
use crate::model::{QueryVector, Row, Vectors};
use crate::support::{limits, sum_pairs, with_simd};

/// If more of a query's squared length than this lies along a block's centre, that part is taken
/// out before the query is quantised. Otherwise all blocks share one quantisation.
const MAX_SHARE_ALONG_CENTRE: f32 = 0.2;

pub struct SignBlock {
    /// Ascending; a row is repeated for each of its passages.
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

/// A vector quantised to two bits per dimension: the sign, and whether the magnitude is large. A
/// large dimension has three times the weight.
struct Quantised {
    bits: QueryBits,
    /// The dot product with a vector whose signs all agree with this one's.
    max_product: f32,
    /// What each unit of weighted disagreement subtracts from `max_product`.
    step: f32,
}

impl Quantised {
    #[inline(always)]
    fn new(vector: &[f32]) -> Self {
        let spread = (sum_pairs(vector, vector, |a, b| a * b) / vector.len() as f32).sqrt();
        let signs = pack(vector, |number| number > 0.0);
        let large = pack(vector, |number| number.abs() > spread);
        let weights =
            vector.len() as u32 + 2 * large.iter().map(|byte| byte.count_ones()).sum::<u32>();
        let bytes = signs
            .into_iter()
            .zip(large)
            .map(|(signs, large)| QueryByte { signs, large });
        let max_product = sum_pairs(vector, vector, |a, _| a.abs());
        Self {
            bits: QueryBits::new(bytes.collect()),
            max_product,
            step: 2.0 * max_product / weights as f32,
        }
    }
}

/// A query, ready to scan blocks with.
pub struct SignQuery<'a> {
    unit: &'a [f32],
    whole: Quantised,
}

impl<'a> SignQuery<'a> {
    pub fn new(query: &'a QueryVector) -> Self {
        Self {
            unit: &query.unit,
            whole: Quantised::new(&query.unit),
        }
    }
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
            .flat_map(|(row, data)| Vectors::each(data, width).map(move |vector| (*row, vector)))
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
    pub fn scan(&self, query: &SignQuery<'_>, selection: &Selection, top: &mut TopK) {
        if query.unit.len() != self.centre.len() {
            return;
        }
        with_simd(
            #[inline(always)]
            || {
                let base = sum_pairs(query.unit, &self.centre, |a, b| a * b);
                let nearest_multiple = base
                    / sum_pairs(&self.centre, &self.centre, |a, b| a * b).max(f32::MIN_POSITIVE);
                let rest;
                let (along_centre, quantised) = if nearest_multiple * base > MAX_SHARE_ALONG_CENTRE
                {
                    let numbers = query.unit.iter().zip(&self.centre);
                    rest = Quantised::new(
                        &numbers
                            .map(|(number, centre)| number - nearest_multiple * centre)
                            .collect::<Vec<_>>(),
                    );
                    (nearest_multiple, &rest)
                } else {
                    (0.0, &query.whole)
                };
                let distances = quantised.bits.disagreements(self.signs.as_chunks().0);
                // Compute all estimates before filtering them, because a branch per vector would
                // mostly be mispredicted.
                let estimate = |(factor, distance): (&f32, &u16)| {
                    base + factor * (quantised.max_product - quantised.step * f32::from(*distance))
                };
                let mut estimates = vec![0.0; self.factors.len()];
                for (slot, pair) in estimates
                    .iter_mut()
                    .zip(self.factors.iter().zip(distances.as_flattened()))
                {
                    *slot = estimate(pair);
                }
                if along_centre != 0.0 {
                    for (estimate, bias) in estimates.iter_mut().zip(&self.biases) {
                        *estimate += along_centre * bias;
                    }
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
        let positions = positions_in(&self.rows, row);
        cached
            .get(positions.start * size..positions.end * size)
            .filter(|vectors| !vectors.is_empty())
    }

    /// Each row once. `rows` repeats a row for each passage of its text.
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
