//! The search index: its block formats, and the copy of it that a process keeps in memory.

mod cache;
mod codec;
#[cfg(feature = "hnsw")]
mod graph;
mod keywords;
mod load;
mod rows;
mod search;
mod selection;
mod sign_block;
mod sign_scan;
mod snapshot;
mod term_block;
mod top_k;
mod update;

pub(crate) use self::search::SqliteIndex;
pub(crate) use self::update::BlockUpdate;
