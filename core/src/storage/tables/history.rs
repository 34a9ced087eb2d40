//! Earlier revisions, and the other ids that a fragment has had.

use serde::{Deserialize, Serialize};

use super::checksum::checksum_for;
use super::fragments::Record;
use crate::model::{Fragment, Row};
use crate::storage::transaction::{Reader, Writer};
use crate::storage::value::{Json, ToParam};
use crate::support::Result;

/// A fragment as it stood at one revision.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub fragment: Fragment,
    pub revision_id: i64,
    pub parent_id: Option<i64>,
}

impl From<&Record> for Revision {
    fn from(record: &Record) -> Self {
        Self {
            fragment: record.fragment.clone(),
            revision_id: record.revision_id,
            parent_id: record.parent_id,
        }
    }
}

impl Reader<'_> {
    /// A fragment's earlier revisions, oldest first.
    pub fn revisions(&self, row: Row) -> Result<Vec<Revision>> {
        self.sql.all(
            &format!(
                "SELECT fragment, revision_id, parent_id, {} FROM revisions WHERE row = ?
                 ORDER BY revision, rowid",
                self.checksum_column("revisions")
            ),
            [row],
            |row| {
                self.verify_row("an earlier revision", row, &[0, 1, 2], 3)?;
                let (Json(fragment), revision_id, parent_id) = row.tuple()?;
                Ok(Revision {
                    fragment,
                    revision_id,
                    parent_id,
                })
            },
        )
    }

    /// Those of the rows that have earlier revisions or other ids.
    pub fn rows_with_past(&self, rows: &[Row]) -> Result<Vec<Row>> {
        let list = self.dialect().list("?");
        let query = format!("SELECT list.value FROM {list} WHERE EXISTS (SELECT 1 FROM revisions WHERE row = list.value LIMIT 1 OFFSET 0)
             OR EXISTS (SELECT 1 FROM id_aliases WHERE row = list.value LIMIT 1 OFFSET 0)");
        self.sql.column(&query, [rows])
    }

    pub fn id_aliases(&self, row: Row) -> Result<Vec<String>> {
        self.sql.column(
            "SELECT alias FROM id_aliases WHERE row = ? ORDER BY alias",
            [row],
        )
    }
}

impl Writer<'_> {
    pub fn keep_revision(&mut self, row: Row, revision: &Revision) -> Result<()> {
        let Revision {
            fragment,
            revision_id,
            parent_id,
        } = revision;
        let statement = "INSERT INTO revisions (row, revision, revision_id, parent_id, fragment, checksum) \
            VALUES (?, ?, ?, ?, ?, ?)";
        let json = Json(fragment);
        let json = json.to_param()?;
        self.sql.run(
            statement,
            (
                row,
                fragment.revision,
                revision_id,
                parent_id,
                &json,
                checksum_for((&json, revision_id, parent_id))?,
            ),
        )
    }

    /// Replaces a fragment's history, and schedules a purge of the old text.
    pub fn rewrite_history(&mut self, row: Row, history: &[Revision]) -> Result<()> {
        self.sql.run("DELETE FROM revisions WHERE row = ?", [row])?;
        history
            .iter()
            .try_for_each(|revision| self.keep_revision(row, revision))?;
        self.mark_purge_due()
    }

    pub fn set_sync_state(&mut self, row: Row, edition: u32, id_aliases: &[String]) -> Result<()> {
        self.sql.run(
            "UPDATE fragments SET edition = ?2 WHERE row = ?1",
            (row, edition),
        )?;
        self.sql
            .run("DELETE FROM id_aliases WHERE row = ?", [row])?;
        id_aliases
            .iter()
            .try_for_each(|alias| self.alias_id(alias, row))
    }

    pub fn alias_id(&mut self, alias: &str, row: Row) -> Result<()> {
        self.forget_lookups();
        self.sql.run(
            "INSERT INTO id_aliases (alias, row) VALUES (?, ?) ON CONFLICT DO NOTHING",
            (alias, row),
        )
    }

    /// Merges `loser` into `winner`: its text joins the winner's history, its ids become aliases,
    /// and its row is removed.
    pub fn merge_into(&mut self, loser: &Record, winner: &Record) -> Result<()> {
        self.keep_revision(winner.row, &loser.into())?;
        self.sql.run(
            "UPDATE revisions SET row = ?2 WHERE row = ?1",
            (loser.row, winner.row),
        )?;
        self.sql.run(
            "UPDATE id_aliases SET row = ?2 WHERE row = ?1",
            (loser.row, winner.row),
        )?;
        let changed = self.change_number()?;
        self.sql.run(
            "UPDATE fragments SET superseded_by = ?2, changed = ?3 WHERE superseded_by = ?1",
            (&loser.fragment.id, &winner.fragment.id, changed),
        )?;
        self.remove_row(loser.project, loser.row)?;
        self.alias_id(&loser.fragment.id, winner.row)
    }
}
