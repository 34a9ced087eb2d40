//! All SQL, behind operations named for the domain.
//!
//! [`Database`] lends a [`Reader`] for one snapshot or a [`Writer`] for one transaction. The other
//! files add their operations to those two.

mod blocks;
mod captured;
mod checksum;
mod config;
mod connection;
mod criteria;
mod database;
mod foreign;
mod fragments;
mod history;
mod migrate;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod ofd_locks;
mod peers;
mod placings;
mod progress;
mod projects;
mod purge;
mod retros;
mod reviews;
mod scan;
mod scrubbing_vfs;
mod sessions;
mod stamp;
mod tombstones;
mod transaction;
mod turns;
mod usage;
mod vectors;

pub(crate) use self::blocks::BlockId;
pub(crate) use self::criteria::{Criteria, Cursor};
#[cfg(unix)]
pub(crate) use self::database::close_idle_connections;
pub(crate) use self::database::{Database, Wait};
pub(crate) use self::foreign::ForeignDatabase;
pub(crate) use self::fragments::Record;
pub(crate) use self::history::Revision;
pub(crate) use self::migrate::FORMAT;
pub(crate) use self::placings::Placing;
pub(crate) use self::progress::{Bookmark, Milestone};
pub(crate) use self::retros::RetroPart;
pub(crate) use self::sessions::SessionTally;
pub(crate) use self::tombstones::{Fate, Tombstone};
pub(crate) use self::transaction::{Reader, Writer};
pub(crate) use self::turns::{Standing, StoredTurn};
pub(crate) use self::usage::{Use, Vitals};

/// A fragment's or a turn's place in one store. Never reused, and never shown to callers.
pub(crate) type Row = i64;
pub(crate) type ProjectId = i64;
pub(crate) type ModelId = i64;

/// The tables whose rows belong to a project, and to none of its fragments.
const PROJECT_TABLES: [&str; 9] = [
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
