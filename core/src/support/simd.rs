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
