//! Self-attention over one text, in floats.

use super::math::{LANES, exp, larger, reduce, sum};

type Lanes = [f32; LANES];

/// Attention for one layer. Each token's row holds its queries, keys and values, head by head.
pub struct Attention<'a> {
    pub width: usize,
    pub head_width: usize,
    pub reach: usize,
    pub cosines: &'a [f32],
    pub sines: &'a [f32],
}

impl Attention<'_> {
    /// Fills `output` with a row for each of the text's first tokens.
    #[inline(always)]
    pub fn apply(&self, rows: &mut [f32], output: &mut [f32]) {
        let Self {
            width,
            head_width,
            reach,
            ..
        } = *self;
        self.add_positions(rows);
        let tokens = rows.len() / (3 * width);
        let groups = tokens.div_ceil(LANES);
        // For each group of tokens, each dimension of their keys.
        let mut keys = vec![[0.0; LANES]; groups * head_width];
        let mut values = vec![0.0; tokens * head_width];
        let mut scores = vec![[0.0; LANES]; groups];
        for head in (0..width).step_by(head_width) {
            for (token, row) in rows.chunks_exact(3 * width).enumerate() {
                let group = &mut keys[token / LANES * head_width..][..head_width];
                for (lanes, number) in group.iter_mut().zip(&row[width + head..]) {
                    lanes[token % LANES] = *number;
                }
                values[token * head_width..][..head_width]
                    .copy_from_slice(&row[2 * width + head..][..head_width]);
            }
            let pairs = rows
                .chunks_exact(3 * width)
                .zip(output.chunks_exact_mut(width));
            for (token, (row, output)) in pairs.enumerate() {
                let (first, end) = (token.saturating_sub(reach), tokens.min(token + reach + 1));
                let scores = &mut scores[first / LANES..end.div_ceil(LANES)];
                let keys = keys[first / LANES * head_width..].chunks_exact(head_width);
                for (scores, keys) in scores.iter_mut().zip(keys) {
                    *scores = dot_products(&row[head..][..head_width], keys);
                }
                let (weights, total) = softmax(
                    scores.as_flattened_mut(),
                    first % LANES,
                    end - first,
                    head_width,
                );
                mix(
                    weights,
                    total,
                    &values[first * head_width..],
                    &mut output[head..][..head_width],
                );
            }
        }
    }

    /// Rotates each head of the queries and keys by its token's position.
    #[inline(always)]
    fn add_positions(&self, rows: &mut [f32]) {
        let half = self.head_width / 2;
        let angles = self
            .cosines
            .chunks_exact(half)
            .zip(self.sines.chunks_exact(half));
        for (row, (cosines, sines)) in rows.chunks_exact_mut(3 * self.width).zip(angles) {
            for head in row[..2 * self.width].chunks_exact_mut(self.head_width) {
                let (low, high) = head.split_at_mut(half);
                let numbers = low
                    .as_chunks_mut::<LANES>()
                    .0
                    .iter_mut()
                    .zip(high.as_chunks_mut::<LANES>().0);
                let angles = cosines
                    .as_chunks::<LANES>()
                    .0
                    .iter()
                    .zip(sines.as_chunks::<LANES>().0);
                for ((low, high), (cosines, sines)) in numbers.zip(angles) {
                    let (a, b) = (*low, *high);
                    *low = multiply_add(
                        a,
                        *cosines,
                        multiply_add(b, *sines, [0.0; LANES]).map(|number| -number),
                    );
                    *high = multiply_add(b, *cosines, multiply_add(a, *sines, [0.0; LANES]));
                }
            }
        }
    }
}

#[inline(always)]
fn multiply_add(a: Lanes, b: Lanes, mut sums: Lanes) -> Lanes {
    for lane in 0..LANES {
        sums[lane] = a[lane].mul_add(b[lane], sums[lane]);
    }
    sums
}

/// The query's dot product with each of a group's keys.
#[inline(always)]
fn dot_products(query: &[f32], keys: &[Lanes]) -> Lanes {
    // Two sums, so that one addition need not wait for the last.
    let [mut even, mut odd] = [[0.0; LANES]; 2];
    for (query, keys) in query.as_chunks::<2>().0.iter().zip(keys.as_chunks::<2>().0) {
        even = multiply_add([query[0]; LANES], keys[0], even);
        odd = multiply_add([query[1]; LANES], keys[1], odd);
    }
    multiply_add(even, [1.0; LANES], odd)
}

/// Turns `count` of the scores, from `first` on, into weights. Returns those and their sum.
#[inline(always)]
fn softmax(scores: &mut [f32], first: usize, count: usize, head_width: usize) -> (&[f32], f32) {
    scores[..first].fill(f32::MIN);
    scores[first + count..].fill(f32::MIN);
    let best = reduce(scores, f32::MIN, |score| score, larger);
    let factor = (head_width as f32).sqrt().recip();
    for group in scores.as_chunks_mut::<LANES>().0 {
        let mut lanes = *group;
        for score in &mut lanes {
            *score = exp((*score - best) * factor);
        }
        *group = lanes;
    }
    (&scores[first..first + count], sum(scores, |weight| weight))
}

/// Writes the weighted mean of the values' rows to `output`.
#[inline(always)]
fn mix(weights: &[f32], total: f32, values: &[f32], output: &mut [f32]) {
    let parts = output.len() / (2 * LANES);
    let values = values.as_chunks::<LANES>().0.as_chunks::<2>().0;
    for (part, output) in output
        .as_chunks_mut::<LANES>()
        .0
        .as_chunks_mut::<2>()
        .0
        .iter_mut()
        .enumerate()
    {
        let [mut low, mut high] = [[0.0; LANES]; 2];
        for (weight, row) in weights.iter().zip(values.chunks_exact(parts)) {
            low = multiply_add([*weight; LANES], row[part][0], low);
            high = multiply_add([*weight; LANES], row[part][1], high);
        }
        let share = [total.recip(); LANES];
        *output = [
            multiply_add(low, share, [0.0; LANES]),
            multiply_add(high, share, [0.0; LANES]),
        ];
    }
}
