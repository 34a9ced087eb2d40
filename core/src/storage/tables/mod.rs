//! Portable SQL, with a file for each table or subject.

mod captured;
mod config;
mod criteria;
mod fragments;
mod history;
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

pub(crate) use self::config::load;
pub(crate) use self::criteria::{Criteria, Cursor, register_functions};
pub(crate) use self::fragments::Record;
pub(crate) use self::history::Revision;
pub(crate) use self::positions::SessionPosition;
pub(crate) use self::progress::{Bookmark, Milestone};
pub(crate) use self::retros::RetroPart;
pub(crate) use self::sessions::SessionTally;
pub(crate) use self::tombstones::{Tombstone, TombstoneKind};
pub(crate) use self::turns::{StoredTurn, TurnState};
pub(crate) use self::usage::{DecayState, Use};
pub(crate) use self::vectors::{ROW_BITS, insert_model};

/// The tables whose rows belong to a project, and to none of its fragments.
pub const PROJECT_TABLES: [&str; 9] = [
    "turns",
    "sessions",
    "injections",
    "command_runs",
    "milestones",
    "judgements",
    "reflected",
    "retros",
    "retro_citations",
];
