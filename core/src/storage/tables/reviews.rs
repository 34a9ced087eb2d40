//! Verdicts, a judge's answers, and the files that fragments are about.

use super::fragments::{RECORD, Record, read_record};
use crate::model::{FileRef, ProjectId, Row};
use crate::storage::transaction::{Reader, Writer};
use crate::storage::value::Json;
use crate::support::Result;

impl Reader<'_> {
    /// The project's review verdicts, of every status.
    pub fn verdict_records(&self, project: ProjectId) -> Result<Vec<Record>> {
        let hint = self.dialect().index_hint("fragments_reviews");
        let query = format!(
            "SELECT {RECORD} FROM fragments {hint}
             WHERE project = ? AND type = 'review' AND metadata ->> 'verdict' IS NOT NULL"
        );
        self.sql.all(&query, [project], read_record)
    }

    pub fn files_by_row(&self, project: ProjectId) -> Result<Vec<(Row, Vec<FileRef>)>> {
        self.sql.all(
            "SELECT row, files FROM fragments WHERE project = ? AND files IS NOT NULL",
            [project],
            |found| found.tuple().map(|(row, Json(files))| (row, files)),
        )
    }

    pub fn judgement(&self, project: ProjectId, pair: &str) -> Result<Option<bool>> {
        self.sql.value(
            "SELECT is_same FROM judgements WHERE project = ? AND pair = ?",
            (project, pair),
        )
    }

    pub fn judgements(&self, project: ProjectId) -> Result<Vec<(String, bool)>> {
        self.sql.all(
            "SELECT pair, is_same FROM judgements WHERE project = ?",
            [project],
            |row| row.tuple(),
        )
    }
}

impl Writer<'_> {
    pub fn put_judgement(&mut self, project: ProjectId, pair: &str, is_same: bool) -> Result<()> {
        self.sql
            .run(
                "INSERT INTO judgements (project, pair, is_same) VALUES (?, ?, ?)
                 ON CONFLICT (project, pair) DO UPDATE SET is_same = excluded.is_same",
                (project, pair, is_same),
            )
            .map(drop)
    }
}
