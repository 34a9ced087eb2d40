//! Verdicts, a judge's answers, and the files that fragments are about.

use super::fragments::{Json, Record, SELECT, read_record};
use crate::model::{FileRef, ProjectId, Row};
use crate::storage::transaction::{Reader, Writer};
use crate::support::Result;

impl Reader<'_> {
    /// Of every status.
    pub fn verdict_records(&self, project: ProjectId) -> Result<Vec<Record>> {
        let condition = "project = ? AND type = 'review' AND metadata ->> 'verdict' IS NOT NULL";
        self.all(
            &format!("{SELECT} INDEXED BY fragments_reviews WHERE {condition}"),
            [project],
            read_record,
        )
    }

    pub fn files_by_row(&self, project: ProjectId) -> Result<Vec<(Row, Vec<FileRef>)>> {
        self.all(
            "SELECT row, files FROM fragments WHERE project = ? AND files IS NOT NULL",
            [project],
            |found| found.try_into().map(|(row, Json(files))| (row, files)),
        )
    }

    pub fn judgement(&self, project: ProjectId, pair: &str) -> Result<Option<bool>> {
        self.value(
            "SELECT is_same FROM judgements WHERE project = ? AND pair = ?",
            (project, pair),
        )
    }

    pub fn judgements(&self, project: ProjectId) -> Result<Vec<(String, bool)>> {
        self.all(
            "SELECT pair, is_same FROM judgements WHERE project = ?",
            [project],
            |row| row.try_into(),
        )
    }
}

impl Writer<'_> {
    pub fn put_judgement(&mut self, project: ProjectId, pair: &str, is_same: bool) -> Result<()> {
        self.execute(
            "REPLACE INTO judgements (project, pair, is_same) VALUES (?, ?, ?)",
            (project, pair, is_same),
        )
        .map(drop)
    }
}
