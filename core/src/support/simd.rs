//! Runs hot loops with the widest instructions that the processor has.

/// Runs a closure compiled for AVX2, where the processor has it. Mark the closure and what it calls
/// `#[inline(always)]`.
#[inline(always)]
pub fn with_simd<T>(kernel: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn specialised<T>(kernel: impl FnOnce() -> T) -> T {
            kernel()
        }
        // SAFETY: the processor has the feature, as checked above.
        return unsafe { specialised(kernel) };
    }
    kernel()
}

/// The sum of `term` over two slices, in eight lanes so that it compiles to SIMD.
#[inline(always)]
pub fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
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

/// Adding this to a small float rounds it to an integer, which is left in the low bits of the sum.
pub const ROUNDER: f32 = 12_582_912.0;
