//! Finds fragments by where they came from, and by words that they contain.

use std::borrow::Cow;

use super::fragments::{RECORD, Record, read_record};
use crate::model::{GLOBAL, ProjectId, Row};
use crate::storage::transaction::{Reader, Writer};
use crate::storage::value::Columns;
use crate::support::{Result, Timestamp};

pub struct StoredText<'a> {
    pub content: Cow<'a, str>,
    pub surface: Cow<'a, str>,
    /// Whether it came from a turn.
    pub is_captured: bool,
}

impl Reader<'_> {
    /// A session's records of every status, oldest first.
    pub fn records_of_session(&self, project: ProjectId, session: &str) -> Result<Vec<Record>> {
        self.sql.all(
            &format!(
                "SELECT {RECORD} FROM fragments WHERE project = ? AND session = ? \
                ORDER BY created_at, row"
            ),
            (project, session),
            read_record,
        )
    }

    /// The records that came from a turn, including those that went to `global`.
    pub fn records_of_turn(&self, project: ProjectId, turn: &str) -> Result<Vec<Record>> {
        let query = format!(
            "SELECT {RECORD} FROM fragments
             WHERE project IN (?, (SELECT id FROM projects WHERE name = ?)) AND turn = ?"
        );
        self.sql.all(&query, (project, GLOBAL, turn), read_record)
    }

    /// The first records that a session made from a time on.
    pub fn records_of_session_since(
        &self,
        project: ProjectId,
        session: &str,
        since: Timestamp,
        limit: u32,
    ) -> Result<Vec<Record>> {
        let query = format!(
            "SELECT {RECORD} FROM fragments WHERE project = ? AND session = ? AND created_at >= ?
             ORDER BY created_at LIMIT ?"
        );
        self.sql
            .all(&query, (project, session, since, limit), read_record)
    }

    /// A session's last records of every status, newest first.
    pub fn last_records_of_session(
        &self,
        project: ProjectId,
        session: &str,
        limit: u32,
    ) -> Result<Vec<Record>> {
        let query = format!(
            "SELECT {RECORD} FROM fragments WHERE project = ? AND session = ?
             ORDER BY created_at DESC LIMIT ?"
        );
        self.sql.all(&query, (project, session, limit), read_record)
    }

    /// The newest of a project's records after the row `after`.
    pub fn last_records_after(
        &self,
        project: ProjectId,
        after: Row,
        limit: u32,
    ) -> Result<Vec<Record>> {
        let query = format!(
            "SELECT {RECORD} FROM fragments WHERE project = ? AND row > ? ORDER BY row DESC LIMIT ?"
        );
        self.sql.all(&query, (project, after, limit), read_record)
    }

    /// The row of the corpus's newest text, or 0.
    pub fn last_row(&self) -> Result<Row> {
        let query = format!("SELECT max(row) FROM {}", self.tables().texts);
        Ok(self.sql.value(&query, ())?.unwrap_or(0))
    }

    /// A project's latest statements and todos that were superseded or closed, except memcore's own
    /// notes, and all of them that came from one of these turns.
    pub fn retired_records(
        &self,
        project: ProjectId,
        turns: &[String],
        limit: u32,
    ) -> Result<Vec<Record>> {
        const RETIRED: &str =
            "(status IN ('superseded', 'done') OR archived_from IN ('superseded', 'done'))
             AND surface <> 'derived'";
        let list = self.dialect().list("?3");
        let hint = self.dialect().index_hint("fragments_not_active");
        let query = format!(
            "SELECT {RECORD} FROM fragments WHERE row IN (
                 SELECT row FROM {list} CROSS JOIN fragments
                 WHERE project IN (?1, (SELECT id FROM projects WHERE name = ?4)) AND turn = list.value
                 UNION ALL SELECT * FROM (
                     SELECT row FROM fragments {hint}
                     WHERE project = ?1 AND status <> 'active' AND status = 'superseded'
                     ORDER BY row DESC LIMIT ?2
                 ) AS latest
             ) AND {RETIRED}"
        );
        self.sql
            .all(&query, (project, limit, turns, GLOBAL), read_record)
    }

    /// Visits the text of a project's fragments, or only of those at `rows`, and of all its earlier
    /// revisions.
    pub fn for_each_text(
        &self,
        project: ProjectId,
        rows: Option<&[Row]>,
        mut visit: impl FnMut(StoredText<'_>),
    ) -> Result<()> {
        let mut visit_row = |row: &dyn Columns| {
            visit(StoredText {
                content: row.text(0)?,
                surface: row.text(1)?,
                is_captured: row.get(2)?,
            });
            Ok(())
        };
        const SELECT: &str = "SELECT content, surface, turn IS NOT NULL FROM";
        if let Some(rows) = rows {
            let list = self.dialect().list("?1");
            let query = format!("{SELECT} {list} CROSS JOIN fragments WHERE row = list.value");
            self.sql.each(&query, [rows], &mut visit_row)?;
        } else {
            let query = format!("{SELECT} fragments WHERE project = ?");
            self.sql.each(&query, [project], &mut visit_row)?;
        }
        let content = self.dialect().json_field("fragment", "content");
        let revisions = format!("SELECT {content}, surface, FALSE
             FROM revisions CROSS JOIN fragments WHERE fragments.row = revisions.row AND project = ?");
        self.sql.each(&revisions, [project], visit_row)
    }

    pub fn records_with_key_prefix(&self, project: ProjectId, prefix: &str) -> Result<Vec<Record>> {
        let has_prefix = self.dialect().starts_with("key", "?2");
        let query = format!("SELECT {RECORD} FROM fragments WHERE project = ?1 AND {has_prefix}");
        self.sql.all(&query, (project, prefix), read_record)
    }

    /// The newest active decisions, insights and code notes that contain `word`, which must be in
    /// lower case.
    pub fn statements_containing(
        &self,
        project: ProjectId,
        word: &str,
        limit: u32,
    ) -> Result<Vec<Record>> {
        let has_word = self.dialect().contains("lower(content)", "?");
        let condition = format!(
            "project = ? AND status = 'active' AND type IN ('decision', 'insight', 'code')
             AND {has_word}"
        );
        self.sql.all(
            &format!("SELECT {RECORD} FROM fragments WHERE {condition} ORDER BY row DESC LIMIT ?"),
            (project, word, limit),
            read_record,
        )
    }
}

impl Writer<'_> {
    /// Like [`replace`](Self::replace), but also erases the history, so that no trace of the old
    /// text remains.
    pub fn overwrite(&mut self, old: &Record, new: &Record) -> Result<()> {
        self.replace(old, new)?;
        self.rewrite_history(old.row, &[])
    }
}
