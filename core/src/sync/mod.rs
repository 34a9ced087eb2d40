//! Syncs a person's machines through plain files in a folder or a git remote.
//!
//! Each file holds a complete state, and merging states gives the same result in any order. A sync
//! therefore needs no record of earlier ones, and the next sync repairs one that was interrupted or
//! that raced with another machine.

mod conversations;
mod deletions;
mod expired;
mod fragments;
mod pass;
mod public_remote;
mod remote;
pub(crate) mod sync_dir;
mod target;
pub(crate) mod vectors;
mod version;

pub use self::pass::{SyncRequest, Synced};
pub(crate) use self::pass::{sync_store, unreachable_copies_warning};
