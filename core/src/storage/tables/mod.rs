//! Portable SQL, with a file for each table or subject.

mod attachments;
mod captured;
mod changes;
mod checksum;
mod config;
mod fragments;
mod history;
mod lookups;
mod matching;
mod passages;
mod peers;
mod positions;
mod progress;
mod projects;
mod retros;
mod reviews;
mod sessions;
mod tombstones;
mod turns;
mod usage;
mod vectors;
mod verdicts;

pub(super) use self::attachments::is_attachment;
pub(crate) use self::config::load_config;
pub(crate) use self::fragments::Record;
pub(crate) use self::history::Revision;
pub(super) use self::lookups::Lookups;
pub(crate) use self::matching::Cursor;
pub(crate) use self::passages::{NewPassage, PassageFilter, StoredPassage};
pub(crate) use self::positions::SessionPositions;
pub(crate) use self::progress::{Bookmark, Milestone, WHOLE_STORE};
pub(crate) use self::projects::outside_project;
pub(crate) use self::retros::RetroPart;
pub(crate) use self::sessions::SessionTally;
pub(crate) use self::tombstones::{Tombstone, TombstoneKind};
pub(crate) use self::turns::{StoredTurn, TurnState};
pub(crate) use self::usage::{DecayState, Use};
#[cfg(feature = "postgres")]
pub(super) use self::vectors::ROW_BITS;
pub(crate) use self::vectors::{LAST_ROW, insert_model, slot};
pub(super) use self::verdicts::index_all_verdicts;
