//! The SQLite back end: connections, the WAL, the VFS, migrations and the search index.

mod blocks;
mod checksum;
mod connection;
mod database;
mod foreign;
mod index;
mod migrate;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod ofd_locks;
mod purge;
mod scan;
mod scrubbing_vfs;
mod stamp;

pub(crate) use self::blocks::{BlockId, Stale};
pub(crate) use self::checksum::{Mismatch, row_checksum};
pub(crate) use self::connection::damaged;
pub(crate) use self::database::{Database, Wait};
pub(crate) use self::foreign::ForeignDatabase;
pub(crate) use self::index::{
    IndexCache, Posting, Selection, SignIndex, TermBlock, TermIndex, TopK,
};
pub(crate) use self::migrate::{FORMAT, format_of};
pub(crate) use self::stamp::{RENEW, Stamp};
