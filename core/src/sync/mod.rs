//! Sync between a person's machines, through plain files in a folder or a git remote.
//!
//! Each file holds a whole state, and merging two states gives the same in any order. So a sync needs no record of
//! earlier ones, and one that is cut short or overtaken is made good by the next.

mod conversations;
mod deletions;
mod fragments;
mod pass;
mod public_remote;
mod remote;
pub(crate) mod sync_dir;
mod target;
pub(crate) mod version;

pub use self::pass::{SyncRequest, Synced};
pub(crate) use self::pass::{sync_store, unreachable_copies_warning};
