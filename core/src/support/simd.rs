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

/// The dot product of a query's numbers and stored bytes, which are signed.
#[inline]
pub fn integer_dot(query: &[i16], stored: &[u8]) -> i32 {
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("neon") {
        // SAFETY: the processor has the feature, as checked above.
        return unsafe { neon_integer_dot(query, stored) };
    }
    with_simd(
        #[inline(always)]
        || portable_integer_dot(query, stored),
    )
}

#[inline(always)]
fn portable_integer_dot(query: &[i16], stored: &[u8]) -> i32 {
    let add_product =
        |sum: i32, (a, b): (&i16, &u8)| sum.wrapping_add(i32::from(*a) * i32::from(*b as i8));
    query.iter().zip(stored).fold(0, add_product)
}

#[cfg(target_arch = "aarch64")]
#[target_feature(enable = "neon")]
fn neon_integer_dot(query: &[i16], stored: &[u8]) -> i32 {
    use std::arch::aarch64::*;
    use std::mem::transmute;

    let width = query.len().min(stored.len());
    let (query, query_rest) = query[..width].as_chunks::<16>();
    let (stored, stored_rest) = stored[..width].as_chunks::<16>();
    let mut sums = [vdupq_n_s32(0); 4];
    for (query, stored) in query.iter().zip(stored) {
        // SAFETY: each pair of types has one size, and any bytes are valid in all of them.
        let ([first, second], bytes) = unsafe {
            (
                transmute::<[i16; 16], [int16x8_t; 2]>(*query),
                transmute::<[u8; 16], int8x16_t>(*stored),
            )
        };
        let (low, high) = (vmovl_s8(vget_low_s8(bytes)), vmovl_high_s8(bytes));
        sums[0] = vmlal_s16(sums[0], vget_low_s16(first), vget_low_s16(low));
        sums[1] = vmlal_high_s16(sums[1], first, low);
        sums[2] = vmlal_s16(sums[2], vget_low_s16(second), vget_low_s16(high));
        sums[3] = vmlal_high_s16(sums[3], second, high);
    }
    let total = vaddq_s32(vaddq_s32(sums[0], sums[1]), vaddq_s32(sums[2], sums[3]));
    vaddvq_s32(total).wrapping_add(portable_integer_dot(query_rest, stored_rest))
}

#[cfg(test)]
#[test]
fn every_processor_gets_the_same_dot_product() {
    let mut rng = fastrand::Rng::with_seed(1);
    for width in [0, 3, 16, 47, 384, 4096] {
        let query: Vec<i16> = (0..width).map(|_| rng.i16(-1023..=1023)).collect();
        let stored: Vec<u8> = (0..width).map(|_| rng.u8(..)).collect();
        let products = query
            .iter()
            .zip(&stored)
            .map(|(a, b)| i64::from(*a) * i64::from(*b as i8));
        assert_eq!(
            i64::from(integer_dot(&query, &stored)),
            products.sum::<i64>()
        );
    }
}
