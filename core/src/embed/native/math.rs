//! Arithmetic on rows of floats, written so that it compiles to SIMD.

use crate::embed::architecture::Activation;
use crate::support::ROUNDER;

/// The floats in the widest register.
pub const LANES: usize = 16;
/// The size of the blocks that [`rotate`] mixes.
pub const HADAMARD: usize = 64;

/// Folds the numbers, whose count is a multiple of [`LANES`], and combines the lanes.
#[inline(always)]
pub fn reduce(
    numbers: &[f32],
    start: f32,
    term: impl Fn(f32) -> f32,
    combine: impl Fn(f32, f32) -> f32,
) -> f32 {
    let mut lanes = [start; LANES];
    for group in numbers.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            lanes[lane] = combine(lanes[lane], term(group[lane]));
        }
    }
    // Hiding the lanes keeps the compiler from narrowing the loop above to suit the steps below.
    let mut lanes = std::hint::black_box(lanes);
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = combine(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}

#[inline(always)]
pub fn sum(numbers: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    reduce(numbers, 0.0, term, |a, b| a + b)
}

/// Unlike `f32::max`, this is one instruction.
#[inline(always)]
pub fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
pub fn layer_norm(row: &mut [f32], scales: &[f32], epsilon: f32) {
    let mean = sum(row, |number| number) / row.len() as f32;
    let variance = sum(row, |number| (number - mean) * (number - mean)) / row.len() as f32;
    let factor = (variance + epsilon).sqrt().recip();
    for (number, scale) in row.iter_mut().zip(scales) {
        *number = (*number - mean) * factor * scale;
    }
}

/// Applies a Walsh-Hadamard transform to each block, which multiplies dot products by [`HADAMARD`].
///
/// It spreads the few huge numbers of a transformer's activations over their block, so that
/// rounding to int8 keeps the small ones, as in QuaRot (Ashkboos and others, 2024).
#[inline(always)]
pub fn rotate(row: &mut [f32]) {
    #[inline(always)]
    fn step(from: &[f32; HADAMARD], to: &mut [f32; HADAMARD]) {
        let (sums, differences) = to.split_at_mut(HADAMARD / 2);
        for (([a, b], sum), difference) in from.as_chunks().0.iter().zip(sums).zip(differences) {
            (*sum, *difference) = (a + b, a - b);
        }
    }
    let mut other = [0.0; HADAMARD];
    for block in row.as_chunks_mut().0 {
        for _ in 0..HADAMARD.ilog2() / 2 {
            step(block, &mut other);
            step(&other, block);
        }
    }
}

/// e to the power of `x`, to about six digits. Below -80 it stops falling.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let x = -larger(-larger(x, -80.0), -80.0);
    let rounded = x.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let rest = (rounded - ROUNDER).mul_add(-std::f32::consts::LN_2, x);
    let mut series = 1.0 / 120.0_f32;
    for coefficient in [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(rest, coefficient);
    }
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

/// The normal distribution function, by formula 26.2.16 of Abramowitz and Stegun.
#[inline(always)]
fn normal_cdf(x: f32) -> f32 {
    let t = x.abs().mul_add(0.332_67, 1.0).recip();
    let series = t.mul_add(0.937_298, -0.120_167_6).mul_add(t, 0.436_183_6) * t;
    let tail = series * 0.398_942_3 * exp(-0.5 * x * x);
    if x < 0.0 { tail } else { 1.0 - tail }
}

/// Activates each number, and multiplies it by its gate.
#[inline(always)]
pub fn activate(activation: Activation, numbers: &mut [f32], gates: &[f32]) {
    let pairs = numbers.iter_mut().zip(gates);
    match activation {
        Activation::Silu => {
            for (x, gate) in pairs {
                *x = *x * gate / (1.0 + exp(-*x));
            }
        }
        Activation::Gelu => {
            for (x, gate) in pairs {
                *x *= gate * normal_cdf(*x);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_approximations_are_close() {
        for x in (-790..790).map(|tenths| tenths as f32 / 10.0) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 2e-5, "{x}");
        }
        for (x, exact) in [(0.0, 0.5), (1.0, 0.841_345), (-2.0, 0.022_75), (30.0, 1.0)] {
            assert!((normal_cdf(x) - exact).abs() < 2e-5, "{x}");
        }
    }

    #[test]
    fn rotation_keeps_dot_products() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut rows = [(); 2].map(|()| (0..2 * HADAMARD).map(|_| rng.f32()).collect::<Vec<_>>());
        let dot = |[a, b]: &[Vec<f32>; 2]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let before = dot(&rows);
        rows.iter_mut().for_each(|row| rotate(row));
        assert!((dot(&rows) / HADAMARD as f32 - before).abs() < 1e-3);
    }
}
