//! The rules of writing: what a request may hold, what counts as the same fragment, and what replaces what.

pub(crate) mod clean;
mod draft;
mod merge;
mod put;
mod requests;
mod results;
mod revise;

pub(crate) use self::clean::check_metadata;
pub(crate) use self::draft::{Draft, Embedding, Restored};
pub(crate) use self::merge::{merge_projects, move_record};
pub(crate) use self::put::{Assertion, needs_vector, put};
pub use self::requests::{BulkOptions, Edit, NewFragment, OnConflict};
pub use self::results::{Added, Deleted, Edited, ItemNote, Outcome, Report};
pub(crate) use self::revise::{edited, new_revision_id, retire, retire_rival, revise, store_embedding};
