//! The search index: its block formats, and the copy of it that a process keeps in memory.

mod cache;
mod codec;
#[cfg(feature = "hnsw")]
mod graph;
mod int8;
mod selection;
mod sign_block;
mod sign_scan;
mod term_block;
mod top;

pub(crate) use self::cache::{IndexCache, SignIndex, TermIndex};
#[cfg(feature = "hnsw")]
pub(crate) use self::graph::Graph;
pub(crate) use self::int8::{QueryVector, Vectors};
pub(crate) use self::selection::Selection;
pub(crate) use self::sign_block::SignBlock;
pub(crate) use self::term_block::{Posting, TermBlock};
pub(crate) use self::top::Top;

/// Runs a closure compiled for AVX2, where the processor has it. Mark the closure and what it calls `#[inline(always)]`.
#[inline(always)]
fn with_simd<T>(kernel: impl FnOnce() -> T) -> T {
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
