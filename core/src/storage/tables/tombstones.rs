//! What has been deleted, and all that must go with it.

use serde::{Deserialize, Serialize};

use super::fragments::Record;
use crate::model::ProjectId;
use crate::storage::transaction::{Reader, Writer};
use crate::storage::value::Columns;
use crate::support::{Result, Timestamp};

word_enum! {
    /// The last thing that happened to an id.
    TombstoneKind as "fate" {
        /// Someone deleted it, which holds on every machine.
        Deleted = "deleted",
        /// A sweep deleted it, which holds for this store alone.
        Forgotten = "forgotten",
        /// An import brought it back after a deletion.
        Restored = "restored",
    }
}

/// Of a fragment or a turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tombstone {
    pub id: String,
    pub project: String,
    pub fate: TombstoneKind,
    pub at: Timestamp,
}

const SELECT: &str =
    "SELECT tombstones.id, name, fate, at FROM tombstones JOIN projects ON projects.id = project";

fn read_tombstone(row: &dyn Columns) -> Result<Tombstone> {
    let (id, project, fate, at) = row.tuple()?;
    Ok(Tombstone {
        id,
        project,
        fate,
        at,
    })
}

impl Reader<'_> {
    pub fn tombstone(&self, id: &str) -> Result<Option<Tombstone>> {
        self.sql.first(
            &format!("{SELECT} WHERE tombstones.id = ?"),
            [id],
            read_tombstone,
        )
    }

    pub fn tombstones(&self) -> Result<Vec<Tombstone>> {
        self.sql.all(SELECT, (), read_tombstone)
    }
}

impl Writer<'_> {
    /// Removes a fragment with its history, terms and vectors, and what was derived from it.
    pub fn delete(&mut self, record: &Record, now: Timestamp) -> Result<()> {
        for id in self.bury(record, TombstoneKind::Deleted, now)? {
            self.drop_derived_from(&id, now)?;
        }
        Ok(())
    }

    /// As [`delete`](Self::delete), for a sweep: retrospectives keep what they said of it.
    pub fn forget(&mut self, record: &Record) -> Result<()> {
        // Dated by the last edit, so that any other, which a sync may bring later, brings it back.
        let bury = |writer: &mut Self, record: &Record| {
            writer.bury(record, TombstoneKind::Forgotten, record.fragment.updated_at)
        };
        for id in bury(self, record)? {
            self.reflections_citing(&id)?
                .iter()
                .try_for_each(|reflection| bury(self, reflection).map(drop))?;
        }
        Ok(())
    }

    /// Returns the ids that it had.
    fn bury(
        &mut self,
        record: &Record,
        fate: TombstoneKind,
        now: Timestamp,
    ) -> Result<Vec<String>> {
        let ids = [
            self.id_aliases(record.row)?,
            vec![record.fragment.id.clone()],
        ]
        .concat();
        self.remove_row(record.project, record.row)?;
        // A clock that is behind must not make it look as if it was edited after its deletion.
        ids.iter().try_for_each(|id| {
            self.put_tombstone(
                id,
                record.project,
                fate,
                now.max(record.fragment.updated_at),
            )
        })?;
        self.owe_purge().map(|()| ids)
    }

    pub fn put_tombstone(
        &mut self,
        id: &str,
        project: ProjectId,
        fate: TombstoneKind,
        at: Timestamp,
    ) -> Result<()> {
        self.sql.run(
            "INSERT INTO tombstones (id, project, fate, at) VALUES (?, ?, ?, ?)
                 ON CONFLICT (id) DO UPDATE SET project = excluded.project, fate = excluded.fate, at = excluded.at",
            (id, project, fate, at),
        )
        .map(drop)
    }

    /// For a fragment or a turn that an import brings back under its old id.
    pub fn lift_tombstone(&mut self, id: &str, now: Timestamp) -> Result<()> {
        self.sql.run(
            "DELETE FROM tombstones WHERE id = ? AND fate = ?",
            (id, TombstoneKind::Forgotten),
        )?;
        let statement =
            "UPDATE tombstones SET fate = ?2, at = CASE WHEN at >= ?3 THEN at + 1 ELSE ?3 END
             WHERE id = ?1 AND fate <> ?2";
        self.sql
            .run(statement, (id, TombstoneKind::Restored, now))
            .map(drop)
    }

    /// Deletes the reflections and the lines of retrospectives that cite a fragment or a turn.
    pub fn drop_derived_from(&mut self, id: &str, now: Timestamp) -> Result<()> {
        self.reflections_citing(id)?
            .iter()
            .try_for_each(|reflection| self.delete(reflection, now))?;
        self.drop_retro_lines_citing(id)
    }
}

impl Writer<'_> {
    /// Marks as deleted every id that the project has or had: fragments, turns, and what a sweep has taken.
    pub fn put_project_tombstones(&mut self, project: ProjectId, now: Timestamp) -> Result<()> {
        // Later entries win, so a fragment's tombstone is never dated before its last edit.
        for ids in [
            "SELECT id, ?3 AS at FROM tombstones WHERE project = ?1 AND fate <> ?2",
            "SELECT DISTINCT id, ?3 AS at FROM retro_citations WHERE project = ?1 AND length(id) = 26",
            "SELECT id, ?3 AS at FROM turns WHERE project = ?1",
            "SELECT alias AS id, ?3 AS at FROM id_aliases
             WHERE row IN (SELECT row FROM fragments WHERE project = ?1)",
            "SELECT id, CASE WHEN updated_at > ?3 THEN updated_at ELSE ?3 END AS at
             FROM fragments WHERE project = ?1",
        ] {
            let statement = format!(
                "INSERT INTO tombstones (id, project, fate, at)
                 SELECT id, ?1, ?2, at FROM ({ids}) AS ids WHERE TRUE
                 ON CONFLICT (id) DO UPDATE SET project = ?1, fate = ?2, at = excluded.at"
            );
            self.sql
                .run(&statement, (project, TombstoneKind::Deleted, now))?;
        }
        Ok(())
    }

    /// Notes that text was deleted, in the same transaction, so that a crash cannot lose the need to purge it.
    pub fn owe_purge(&mut self) -> Result<()> {
        let change = self.change();
        self.sql
            .run("UPDATE state SET purge_due = ?", [change])
            .map(drop)
    }
}
