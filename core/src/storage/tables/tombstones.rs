//! The ids of what has been deleted, which keep it from coming back through a sync.

use serde::{Deserialize, Serialize};

use crate::model::ProjectId;
use crate::storage::transaction::{Reader, Writer};
use crate::storage::value::Columns;
use crate::support::{Result, Timestamp};

word_enum! {
    /// The last thing that happened to an id.
    TombstoneKind as "fate" {
        /// Someone deleted it. This applies on every machine.
        Deleted = "deleted",
        /// A sweep deleted it. This applies to this store only.
        Forgotten = "forgotten",
        /// An import brought it back after a deletion.
        Restored = "restored",
    }
}

/// The record that a fragment or a turn was deleted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tombstone {
    pub id: String,
    pub project: String,
    #[serde(rename = "fate")]
    pub kind: TombstoneKind,
    pub at: Timestamp,
}

const SELECT: &str =
    "SELECT tombstones.id, name, fate, at FROM tombstones JOIN projects ON projects.id = project";

fn read_tombstone(row: &dyn Columns) -> Result<Tombstone> {
    let (id, project, kind, at) = row.tuple()?;
    Ok(Tombstone {
        id,
        project,
        kind,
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

    /// Whether a fragment has been swept or a turn has expired.
    pub fn has_dropped_anything(&self) -> Result<bool> {
        // Rows of `turns` are numbered without gaps, so a gap is a turn that is gone.
        let query = "SELECT EXISTS (SELECT 1 FROM tombstones WHERE fate = ?)
             OR (SELECT count(*) < coalesce(max(row), 1) FROM turns)
             AND EXISTS (SELECT 1 FROM seen_events)";
        Ok(self
            .sql
            .value(query, [TombstoneKind::Forgotten])?
            .unwrap_or(false))
    }

    pub fn tombstones(&self) -> Result<Vec<Tombstone>> {
        self.sql.all(SELECT, (), read_tombstone)
    }
}

impl Writer<'_> {
    pub fn put_tombstone(
        &mut self,
        id: &str,
        project: ProjectId,
        kind: TombstoneKind,
        at: Timestamp,
    ) -> Result<()> {
        self.forget_lookups();
        self.sql.run(
            "INSERT INTO tombstones (id, project, fate, at) VALUES (?, ?, ?, ?)
                 ON CONFLICT (id) DO UPDATE SET project = excluded.project, \
                 fate = excluded.fate, at = excluded.at",
            (id, project, kind, at),
        )
    }

    /// Takes over another store's tombstone, unless this store knows the id.
    pub fn adopt_tombstone(&mut self, tombstone: &Tombstone) -> Result<()> {
        let project = self.ensure_project(&tombstone.project)?;
        self.sql.run(
            "INSERT INTO tombstones (id, project, fate, at) SELECT ?1, ?2, ?3, ?4
             WHERE ?3 = 'restored' OR NOT EXISTS (SELECT 1 FROM fragments WHERE id = ?1)
                 AND NOT EXISTS (SELECT 1 FROM turns WHERE project = ?2 AND id = ?1)
             ON CONFLICT DO NOTHING",
            (&tombstone.id, project, tombstone.kind, tombstone.at),
        )
    }

    /// Cancels the tombstone of a fragment or turn that an import brings back under its old id.
    pub fn cancel_tombstone(&mut self, id: &str, now: Timestamp) -> Result<()> {
        if self.has_no_tombstone(id) {
            return Ok(());
        }
        self.sql.run(
            "DELETE FROM tombstones WHERE id = ? AND fate = ?",
            (id, TombstoneKind::Forgotten),
        )?;
        let statement =
            "UPDATE tombstones SET fate = ?2, at = CASE WHEN at >= ?3 THEN at + 1 ELSE ?3 END
             WHERE id = ?1 AND fate <> ?2";
        self.sql.run(statement, (id, TombstoneKind::Restored, now))
    }
}

impl Writer<'_> {
    /// Marks as deleted every id that the project has or had: fragments, turns, and swept
    /// fragments.
    pub fn put_project_tombstones(&mut self, project: ProjectId, now: Timestamp) -> Result<()> {
        // Later entries win, so a fragment's tombstone is never dated before its last edit.
        for ids in [
            "SELECT id, ?3 AS at FROM tombstones WHERE project = ?1 AND fate <> ?2",
            "SELECT DISTINCT id, ?3 AS at FROM retro_citations WHERE project = ?1 \
             AND length(id) = 26",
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

    /// Records that deleted text needs purging. This is part of the deleting transaction, so a
    /// crash cannot lose it.
    pub fn mark_purge_due(&mut self) -> Result<()> {
        let change = self.change();
        if self.sql.remote().is_some() {
            return Ok(());
        }
        self.sql.run("UPDATE state SET purge_due = ?", [change])
    }
}
