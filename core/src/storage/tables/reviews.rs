//! A judge's answers, the files that fragments are about, and how near rules are to most hunks.

use super::fragments::{RECORD, Record, read_record};
use crate::model::{FileRef, GITHUB, ProjectId, Row};
use crate::storage::transaction::{Reader, Writer};
use crate::storage::value::Json;
use crate::support::Result;

impl Reader<'_> {
    /// Calls `visit` with each of the project's fragments that names files.
    pub fn for_each_with_files(
        &self,
        project: ProjectId,
        mut visit: impl FnMut(Row, Vec<FileRef>),
    ) -> Result<()> {
        self.sql.each(
            "SELECT row, files FROM fragments WHERE project = ? AND files IS NOT NULL",
            [project],
            |found| found.tuple().map(|(row, Json(files))| visit(row, files)),
        )
    }

    pub fn last_comment_by(&self, project: ProjectId, peer: &str) -> Result<Option<Record>> {
        let query = format!(
            "SELECT {RECORD} FROM fragments WHERE project = ? AND peer = ? AND surface = '{GITHUB}'
             ORDER BY row DESC LIMIT 1"
        );
        self.sql.first(&query, (project, peer), read_record)
    }

    pub fn hunk_baseline(&self, project: ProjectId) -> Result<Option<String>> {
        if !self.has_format_2() {
            return Ok(None);
        }
        self.sql.value(
            "SELECT data FROM hunk_baselines WHERE project = ?",
            [project],
        )
    }

    /// Does nothing if the project is gone. It needs the write lock.
    pub fn put_hunk_baseline(&self, project: ProjectId, data: &str) -> Result<()> {
        self.sql.run(
            "INSERT INTO hunk_baselines (project, data) SELECT id, ?2 FROM projects WHERE id = ?1
                 ON CONFLICT (project) DO UPDATE SET data = excluded.data",
            (project, data),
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
    pub(super) fn drop_hunk_baseline(&self, project: ProjectId) -> Result<()> {
        self.sql
            .run("DELETE FROM hunk_baselines WHERE project = ?", [project])
    }

    pub fn put_judgement(&mut self, project: ProjectId, pair: &str, is_same: bool) -> Result<()> {
        self.sql.run(
            "INSERT INTO judgements (project, pair, is_same) VALUES (?, ?, ?)
                 ON CONFLICT (project, pair) DO UPDATE SET is_same = excluded.is_same",
            (project, pair, is_same),
        )
    }
}
