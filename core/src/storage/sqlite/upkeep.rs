//! Purging, checking and copying the whole file.

use std::path::Path;
use std::time::Duration;

use rusqlite::backup::{Backup, StepResult};

use super::backend::{SqliteBackend, retry};
use super::migrate::altered_object;
use super::scrubbing_vfs::vfs_name;
use crate::storage::backend::{Backend, Wait};
use crate::support::{Error, ErrorKind, Result};

/// Empties the WAL if it may hold deleted text. Returns false if a reader or the disk prevented that.
pub fn empty_wal_if_due(backend: &SqliteBackend, wait: &Wait) -> Result<bool> {
    let Some(due) = backend.status()?.0.purge_due else {
        return Ok(true);
    };
    // Each attempt gives up at once: a checkpoint that waits for a reader stalls every writer
    // meanwhile.
    let emptied = retry(wait, || {
        let lease = backend.lease()?;
        lease.set_durable(true)?;
        if lease.empty_wal(Duration::ZERO)? {
            Ok(())
        } else {
            Err(Error::new(ErrorKind::Busy, "the WAL is in use"))
        }
    });
    match emptied {
        // The deletion is committed, so a full disk must not make it look failed.
        Err(error) if matches!(error.kind(), ErrorKind::Busy | ErrorKind::Io) => return Ok(false),
        other => other.map_err(|error| backend.with_path(error))?,
    }
    // If the lock is taken, the flag stays set, which costs one more checkpoint later.
    let _ = backend.write_if_free(&|reader| {
        reader
            .sql
            .run(
                "UPDATE state SET purge_due = NULL WHERE purge_due = ?",
                [due],
            )
            .map(drop)
    });
    Ok(true)
}

pub fn integrity_faults(backend: &SqliteBackend) -> Result<Vec<String>> {
    let lease = backend.lease()?;
    let mut faults = lease
        .sql
        .prepare("PRAGMA integrity_check(3)")?
        .query_map([], |row| row.get(0))?
        .collect::<Result<Vec<String>, _>>()?;
    faults.retain(|fault| fault != "ok");
    faults.extend(
        altered_object(&lease.sql)?.map(|name| format!("the definition of {name} is altered")),
    );
    Ok(faults)
}

/// Copies the snapshot of `source`, which must be in a transaction, to `target`.
pub fn copy_snapshot(source: &rusqlite::Connection, target: &Path) -> Result<()> {
    let mut copy = rusqlite::Connection::open_with_flags_and_vfs(
        target,
        rusqlite::OpenFlags::SQLITE_OPEN_READ_WRITE,
        vfs_name(),
    )?;
    // A network share has no shared memory, without which a WAL needs this mode.
    copy.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    if !matches!(Backup::new(source, &mut copy)?.step(-1)?, StepResult::Done) {
        return Err(Error::new(
            ErrorKind::Busy,
            "the backup's file is in use; choose another path",
        ));
    }
    // A new store id keeps the copy from being paired with this store's WAL.
    copy.execute(
        "UPDATE state SET stamp = 'stamp:' || lower(hex(randomblob(16))) || substr(stamp, 39)",
        [],
    )?;
    // Closing would checkpoint too, but would not report a failure.
    Ok(copy.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
}
