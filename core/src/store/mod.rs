//! All SQL, behind operations named for the domain.
//!
//! [`Database`] lends a [`Reader`] for one snapshot or a [`Writer`] for one transaction. The other
//! files add their operations to those two.

mod blocks;
mod config;
mod connection;
mod criteria;
mod database;
mod fragments;
mod history;
mod migrate;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod ofd_locks;
mod projects;
mod purge;
mod scrubbing_vfs;
mod sessions;
mod transaction;
mod usage;
mod vectors;

pub(crate) use self::blocks::BlockId;
pub(crate) use self::criteria::{Criteria, Cursor};
#[cfg(unix)]
pub(crate) use self::database::close_idle_connections;
pub(crate) use self::database::{Database, Wait};
pub(crate) use self::fragments::Record;
pub(crate) use self::history::Revision;
pub(crate) use self::migrate::FORMAT;
pub(crate) use self::sessions::Placing;
pub(crate) use self::transaction::{Reader, Writer};
pub(crate) use self::usage::{Use, Vitals};

/// A fragment's place in one store. Never reused, and never shown to callers.
pub(crate) type Row = i64;
pub(crate) type ProjectId = i64;
pub(crate) type ModelId = i64;
