//! The SQLite back end: connections, the WAL, the VFS, migrations and the search index.

mod backend;
mod connection;
mod dialect;
mod foreign;
mod index;
mod migrate;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod ofd_locks;
mod raw_pages;
mod salvage;
mod scan;
mod scrubbing_vfs;
mod stamp;
mod statements;
mod upkeep;

pub(crate) use self::backend::SqliteBackend;
pub(crate) use self::foreign::ForeignDatabase;
#[cfg(any(test, fuzzing))]
pub(crate) use self::raw_pages::{PAGE_BYTES, for_each_raw_row};
pub(crate) use self::salvage::salvage;
