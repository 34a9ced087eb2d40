//! Finds fragments by where they came from, and by words that they contain.

use std::borrow::Cow;

use super::fragments::{RECORD, Record, read_record};
use crate::model::{ProjectId, Row};
use crate::storage::transaction::{Reader, Writer};
use crate::storage::value::Columns;
use crate::support::Result;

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

    pub fn records_of_turn(&self, project: ProjectId, turn: &str) -> Result<Vec<Record>> {
        self.sql.all(
            &format!("SELECT {RECORD} FROM fragments WHERE project = ? AND turn = ?"),
            (project, turn),
            read_record,
        )
    }

    /// Visits the text of each of a project's fragments and earlier revisions.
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
        let revisions = "SELECT fragment ->> 'content', surface, FALSE
             FROM revisions CROSS JOIN fragments WHERE fragments.row = revisions.row AND project = ?";
        self.sql.each(revisions, [project], visit_row)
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
