//! Physical deletion, and checks and copies of the whole file.

use std::path::Path;
use std::time::Duration;

use rusqlite::backup::{Backup, StepResult};

use super::database::{Database, Wait};
use super::migrate::altered_object;
use super::scrubbing_vfs;
use crate::model::{ProjectId, Row};
use crate::storage::tables::{Milestone, PROJECT_TABLES, ROW_BITS, TombstoneKind};
use crate::storage::transaction::Writer;
use crate::support::{Error, ErrorKind, Result, Timestamp};

impl Writer<'_> {
    pub fn remove_row(&mut self, project: ProjectId, row: Row) -> Result<()> {
        self.change();
        self.terms_changed(project, row)?;
        self.drop_vectors(row)?;
        for statement in [
            "DELETE FROM revisions WHERE row = ?",
            "DELETE FROM id_aliases WHERE row = ?",
            "DELETE FROM fragments WHERE row = ?",
        ] {
            self.execute(statement, [row])?;
        }
        Ok(())
    }

    /// Removes all of a project's fragments and turns. Returns how many fragments went.
    pub fn wipe(&mut self, project: ProjectId, now: Timestamp) -> Result<u64> {
        for ids in [
            "SELECT id, max(?3, updated_at) AS at FROM fragments WHERE project = ?1",
            "SELECT alias AS id, ?3 AS at FROM id_aliases WHERE row IN (SELECT row FROM fragments WHERE project = ?1)",
            "SELECT id, ?3 AS at FROM turns WHERE project = ?1",
            "SELECT id, ?3 AS at FROM retro_citations WHERE project = ?1 AND length(id) = 26",
            "SELECT id, ?3 AS at FROM tombstones WHERE project = ?1 AND fate <> ?2",
        ]
        .iter()
        .rev()
        {
            self.execute(
                &format!("REPLACE INTO tombstones SELECT id, ?1, ?2, at FROM ({ids})"),
                (project, TombstoneKind::Deleted, now),
            )?;
        }
        for table in ["vectors", "waiting"] {
            let slots = format!(
                "SELECT models.id << {ROW_BITS} | row FROM models, fragments WHERE project = ?"
            );
            self.execute(
                &format!("DELETE FROM {table} WHERE slot IN ({slots})"),
                [project],
            )?;
        }
        for table in ["revisions", "id_aliases"] {
            self.execute(
                &format!(
                    "DELETE FROM {table} WHERE row IN (SELECT row FROM fragments WHERE project = ?)"
                ),
                [project],
            )?;
        }
        for table in ["term_blocks", "sign_blocks"].iter().chain(&PROJECT_TABLES) {
            self.execute(&format!("DELETE FROM {table} WHERE project = ?"), [project])?;
        }
        self.owe_purge()?;
        Ok(self.execute("DELETE FROM fragments WHERE project = ?", [project])? as u64)
    }

    /// Drops the causes of past failures, which may quote any text.
    pub fn drop_notes(&mut self) -> Result<()> {
        self.execute(
            "UPDATE milestones SET note = NULL WHERE name = ?",
            [Milestone::ExtractionFailure],
        )?;
        self.owe_purge()
    }

    /// Recorded with the deletion, so that a crash cannot forget that the WAL still holds the text.
    pub(in crate::storage) fn owe_purge(&mut self) -> Result<()> {
        let change = self.change();
        self.execute("UPDATE state SET purge_due = ?", [change])
            .map(drop)
    }
}

impl Database {
    /// Empties the WAL if it may hold deleted text. Returns false if others kept that from happening.
    pub fn purge(&self, wait: &Wait) -> Result<bool> {
        let Some(due) = self.read(|reader| Ok(reader.state.purge_due))? else {
            return Ok(true);
        };
        // Each attempt gives up at once: a checkpoint that waits for a reader stalls every writer meanwhile.
        let emptied = wait.retry(|| {
            self.lease()?
                .empty_wal(Duration::ZERO)?
                .then_some(())
                .ok_or_else(|| Error::new(ErrorKind::Busy, "the WAL is in use"))
        });
        match emptied {
            Err(error) if error.kind() == ErrorKind::Busy => return Ok(false),
            other => other.map_err(|error| self.name_file(error))?,
        }
        // If the lock is taken, the flag stays and costs one more checkpoint later.
        let _ = self.write_if_free(|reader| {
            reader
                .execute(
                    "UPDATE state SET purge_due = NULL WHERE purge_due = ?",
                    [due],
                )
                .map(drop)
        });
        Ok(true)
    }

    /// What is wrong with the file, if anything.
    pub fn faults(&self) -> Result<Vec<String>> {
        let lease = self.lease()?;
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

    /// Copies one snapshot into the empty file at `target`, while others go on writing.
    pub fn copy_to(&self, target: &Path) -> Result<()> {
        self.read(|reader| {
            let mut copy = rusqlite::Connection::open_with_flags_and_vfs(
                target,
                rusqlite::OpenFlags::SQLITE_OPEN_READ_WRITE,
                scrubbing_vfs::name(),
            )?;
            if !matches!(Backup::new(reader.sql, &mut copy)?.step(-1)?, StepResult::Done) {
                return Err(Error::new(ErrorKind::Busy, "the backup's file is in use; choose another path"));
            }
            // Its own id keeps it from being paired with this store's WAL.
            copy.execute("UPDATE state SET stamp = 'stamp:' || lower(hex(randomblob(16))) || substr(stamp, 39)", [])?;
            // Closing would do this too, and keep a failure to itself.
            Ok(copy.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
        })
    }
}
