//! The search index: its block formats, and the copy of it that a process keeps in memory.

mod cache;
mod codec;
#[cfg(feature = "hnsw")]
mod graph;
mod selection;
mod sign_block;
mod sign_scan;
mod term_block;
mod top_k;

pub(crate) use self::cache::{IndexCache, SignIndex, TermIndex};
pub(crate) use self::selection::Selection;
pub(crate) use self::sign_block::SignBlock;
pub(crate) use self::term_block::{Posting, TermBlock};
pub(crate) use self::top_k::TopK;
