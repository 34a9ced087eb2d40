//! One SQLite connection: how it is opened, and what its errors mean.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{ErrorCode, OpenFlags, ffi};

use super::dialect::register_functions;
use super::scrubbing_vfs::vfs_name;
use super::stamp::Stamp;
use crate::storage::sql::Sql;
use crate::storage::value::damaged;
use crate::support::{Error, ErrorKind, Result};

pub struct Connection {
    pub sql: rusqlite::Connection,
    /// The path and identity of the main file and of the WAL, as they were when opened.
    files: [(PathBuf, Option<FileId>); 2],
    /// The main file's stamp when it was last checked.
    stamp: Cell<Option<Stamp>>,
    /// Whether a commit waits for the disk.
    is_durable: Cell<bool>,
    /// Whether it reads without locks, and so must not outlast one transaction.
    pub is_immutable: bool,
}

impl Connection {
    /// Opens a file that is a store of a known format, or is empty. Any other is left untouched.
    pub fn open(path: &Path, read_only: bool) -> Result<Self> {
        // Even a reader opens for writing where permitted, so that it can checkpoint the WAL if it
        // is the last connection to close.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let opened = Self::connect(path, path, flags, read_only);
        // A full disk or a read-only folder has no room for the WAL's index. Without a WAL, the main file
        // is the whole store, and can still be read.
        let is_whole = || wal_path(path).metadata().map_or(true, |wal| wal.len() == 0);
        match opened {
            Err(error) if error.kind() == ErrorKind::Io && is_whole() => {
                let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
                    | OpenFlags::SQLITE_OPEN_URI
                    | OpenFlags::SQLITE_OPEN_NO_MUTEX;
                Self::connect(path, file_uri(path, "immutable=1").as_ref(), flags, true)
                    .map_err(|_| error)
            }
            opened => opened,
        }
    }

    fn connect(path: &Path, address: &Path, flags: OpenFlags, read_only: bool) -> Result<Self> {
        let is_immutable = flags.contains(OpenFlags::SQLITE_OPEN_READ_ONLY);
        let had_wal = !is_immutable && wal_path(path).exists();
        let sql = rusqlite::Connection::open_with_flags_and_vfs(address, flags, vfs_name())?;
        // Waiting is done by the caller, outside the fork gate.
        sql.busy_timeout(Duration::ZERO)?;
        sql.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, had_wal)?;
        if had_wal {
            crate::storage::sqlite::stamp::check_wal(&sql, path)?;
        }
        let format = crate::storage::sqlite::migrate::format_of(&sql)?;
        sql.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        if format == 0 && read_only {
            return Err(Error::not_found(format!(
                "{} holds no store yet; add a memory to create one",
                path.display()
            )));
        }
        if !read_only {
            let mode: String = sql.query_row("PRAGMA journal_mode = WAL", [], |row| row.get(0))?;
            if mode != "wal" {
                return Err(Error::new(
                    ErrorKind::Io,
                    format!(
                        "{} cannot use a write-ahead log; keep the store on a local disk",
                        path.display()
                    ),
                ));
            }
        }
        sql.execute_batch(&format!(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON; \
             PRAGMA temp_store = MEMORY;
             PRAGMA cache_size = -65536; PRAGMA journal_size_limit = 33554432; \
             PRAGMA cell_size_check = ON;
             PRAGMA max_page_count = {}; PRAGMA query_only = {read_only};",
            crate::storage::sqlite::scrubbing_vfs::MAX_PAGES
        ))?;
        sql.set_prepared_statement_cache_capacity(128);
        register_functions(&sql)?;
        // A new file gets its WAL with the first read.
        crate::storage::sqlite::migrate::format_of(&sql)?;
        let files = [path.to_owned(), wal_path(path)].map(|path| {
            let id = file_id(&path);
            (path, id)
        });
        Ok(Self {
            stamp: Cell::new(Stamp::of_main_file(&sql)),
            is_durable: Cell::new(true),
            is_immutable,
            sql,
            files,
        })
    }

    /// Whether the paths still name the files that this connection has open, and nothing was copied
    /// over the main one.
    pub fn is_current(&self) -> bool {
        // Another process's checkpoint can tear a read of the stamp, so try three times.
        let is_own = |_| {
            let now = Stamp::of_main_file(&self.sql);
            let known = self.stamp.get();
            let follows = known.is_none_or(|known| now.is_some_and(|now| now.follows(known)));
            if follows {
                self.stamp.set(now);
            }
            follows
        };
        self.files.iter().all(|(path, id)| file_id(path) == *id) && (0..3).any(is_own)
    }

    /// Empties the WAL, waiting up to `timeout` for readers. Other writers are blocked meanwhile.
    /// Returns whether it succeeded.
    pub fn empty_wal(&self, timeout: Duration) -> Result<bool> {
        self.sql.busy_timeout(timeout)?;
        let is_blocked = self
            .sql
            .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| {
                row.get::<_, bool>(0)
            });
        self.sql.busy_timeout(Duration::ZERO)?;
        Ok(!is_blocked?)
    }

    pub fn statements(&self) -> &dyn Sql {
        &self.sql
    }

    pub fn run(&self, statement: &str) -> Result<()> {
        self.statements().run(statement, ()).map(drop)
    }

    /// Sets whether the next commit waits for the disk. Every write transaction calls this first.
    pub fn set_durable(&self, is_durable: bool) -> Result<()> {
        if self.is_durable.get() != is_durable {
            // Not a cached statement, because SQLite applies a pragma when it compiles it.
            self.sql.pragma_update(
                None,
                "synchronous",
                if is_durable { "FULL" } else { "NORMAL" },
            )?;
            self.is_durable.set(is_durable);
            #[cfg(test)]
            crate::storage::trace::record("PRAGMA synchronous");
        }
        Ok(())
    }
}

/// A connection whose files were replaced must not write to the new ones, or unlink them.
impl Drop for Connection {
    fn drop(&mut self) {
        if !self.is_current() {
            let _ = self
                .sql
                .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        }
    }
}

pub fn file_uri(path: &Path, query: &str) -> String {
    let escaped = percent_encoding::percent_encode(
        path.as_os_str().as_encoded_bytes(),
        percent_encoding::NON_ALPHANUMERIC,
    );
    format!("file:{escaped}?{query}")
}

pub fn wal_path(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}

/// Device and inode.
type FileId = (u64, u64);

#[cfg(unix)]
fn file_id(path: &Path) -> Option<FileId> {
    use std::os::unix::fs::MetadataExt;
    std::fs::metadata(path)
        .ok()
        .map(|file| (file.dev(), file.ino()))
}

/// Windows does not let an open file be replaced.
#[cfg(not(unix))]
fn file_id(_: &Path) -> Option<FileId> {
    None
}

pub fn not_a_store() -> Error {
    Error::new(
        ErrorKind::Corrupt,
        "this file is not a memcore store and was left as it is; choose another path",
    )
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{
            FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType,
            QueryReturnedNoRows, Utf8Error,
        };
        let io = |advice: &str| Self::new(ErrorKind::Io, format!("{error}; {advice}"));
        let mapped = match error.sqlite_error_code() {
            Some(
                ErrorCode::DatabaseBusy
                | ErrorCode::DatabaseLocked
                | ErrorCode::FileLockingProtocolFailed,
            ) => Self::new(
                ErrorKind::Busy,
                "another process holds the store's lock; try again, or raise the timeout",
            ),
            Some(ErrorCode::NotADatabase) => not_a_store(),
            Some(ErrorCode::DatabaseCorrupt) => damaged(&error),
            _ if error
                .sqlite_error()
                .is_some_and(|cause| cause.extended_code.get() == ffi::SQLITE_IOERR_SHORT_READ) =>
            {
                damaged("its end is missing")
            }
            Some(ErrorCode::DiskFull) => io("free some space and try again"),
            Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => io(
                "check that the file exists, that it and its folder can be written, and the free space",
            ),
            Some(ErrorCode::SystemIoFailure | ErrorCode::OutOfMemory) => {
                io("check the disk and its free space")
            }

            _ if matches!(
                error,
                FromSqlConversionFailure(..)
                    | IntegralValueOutOfRange(..)
                    | InvalidColumnType(..)
                    | Utf8Error(..)
                    | QueryReturnedNoRows
            ) =>
            {
                damaged("a row cannot be read")
            }
            _ if error.to_string().starts_with("no such ") => {
                damaged("a table or column is missing")
            }
            _ => Self::internal(&error),
        };
        mapped.caused_by(error)
    }
}
