//! Finds fragments by where they came from, and by words that they hold.

use super::fragments::{RECORD, Record, read_record};
use crate::model::ProjectId;
use crate::storage::transaction::{Reader, Writer};
use crate::support::Result;

impl Reader<'_> {
    /// Of every status, oldest first.
    pub fn records_of_session(&self, project: ProjectId, session: &str) -> Result<Vec<Record>> {
        self.sql.all(
            &format!("SELECT {RECORD} FROM fragments WHERE project = ? AND session = ? ORDER BY created_at, row"),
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

    /// Those whose key starts with `prefix` and whose content holds `text`.
    pub fn keyed_records_holding(
        &self,
        project: ProjectId,
        prefix: &str,
        text: &str,
    ) -> Result<Vec<Record>> {
        let has_prefix = self.dialect().starts_with("key", "?2");
        let has_text = self.dialect().contains("content", "?3");
        let condition = format!("project = ?1 AND {has_prefix} AND {has_text}");
        self.sql.all(
            &format!("SELECT {RECORD} FROM fragments WHERE {condition}"),
            (project, prefix, text),
            read_record,
        )
    }

    /// The newest active decisions, insights and code notes that hold `word`, which is in lower case.
    pub fn statements_holding(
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
    /// As [`replace`](Self::replace), where no trace of the old text is to remain, in the history either.
    pub fn overwrite(&mut self, old: &Record, new: &Record) -> Result<()> {
        self.replace(old, new)?;
        self.rewrite_history(old.row, &[])
    }
}
