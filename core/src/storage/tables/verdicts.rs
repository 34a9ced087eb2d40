//! Verdicts, and the index that finds those on one finding.

use super::fragments::{RECORD, Record, read_record};
use crate::model::{Metadata, ProjectId, Row, verdict_keys};
use crate::storage::sql::Sql;
use crate::storage::transaction::{Reader, Writer};
use crate::support::{Result, Timestamp};

fn insert_keys(
    sql: &dyn Sql,
    (project, row, at): (ProjectId, Row, Timestamp),
    metadata: &Metadata,
) -> Result<()> {
    verdict_keys(metadata).into_iter().try_for_each(|key| {
        sql.run(
            "INSERT INTO verdict_keys (project, subject, code, at, row) VALUES (?, ?, ?, ?, ?)
             ON CONFLICT DO NOTHING",
            (project, key.subject, key.code, at, row),
        )
    })
}

/// Builds the index from the verdicts of every project.
pub fn index_all_verdicts(sql: &dyn Sql) -> Result<()> {
    sql.run("DELETE FROM verdict_keys", ())?;
    let reviews: Vec<(ProjectId, Row, Timestamp, String)> = sql.all(
        "SELECT project, row, created_at, metadata FROM fragments
         WHERE type = 'review' AND metadata LIKE '%\"verdict\"%'",
        (),
        |row| row.tuple(),
    )?;
    reviews
        .into_iter()
        .try_for_each(|(project, row, at, json)| {
            // A damaged row is for `check` to report, and must not keep the store from opening.
            let metadata = serde_json::from_str(&json).unwrap_or_default();
            insert_keys(sql, (project, row, at), &metadata)
        })
}

impl Reader<'_> {
    pub fn has_reviews(&self, projects: &[ProjectId]) -> Result<bool> {
        let list = self.dialect().list("?1");
        let hint = self.dialect().index_hint("fragments_reviews");
        let query = format!(
            "SELECT row FROM {list} CROSS JOIN fragments {hint}
             WHERE project = list.value AND type = 'review' LIMIT 1"
        );
        Ok(self.sql.value::<Row>(&query, [projects])?.is_some())
    }

    /// The project's review verdicts, of every status.
    pub fn verdict_records(&self, project: ProjectId) -> Result<Vec<Record>> {
        let verdict = self.dialect().json_field("metadata", "verdict");
        let hint = self.dialect().index_hint("fragments_reviews");
        let query = format!(
            "SELECT {RECORD} FROM fragments {hint}
             WHERE project = ? AND type = 'review' AND {verdict} IS NOT NULL"
        );
        self.sql.all(&query, [project], read_record)
    }

    /// Up to `limit` verdicts that are filed under a key. With a `code`, they are the latest.
    pub fn verdict_rows(
        &self,
        project: ProjectId,
        subject: i64,
        code: Option<i64>,
        limit: usize,
    ) -> Result<Vec<Row>> {
        let (first, last) = code.map_or((i64::MIN, i64::MAX), |code| (code, code));
        self.sql.column(
            "SELECT row FROM verdict_keys
             WHERE project = ? AND subject = ? AND code BETWEEN ? AND ?
             ORDER BY code DESC, at DESC LIMIT ?",
            (project, subject, first, last, limit as i64),
        )
    }
}

impl Writer<'_> {
    pub(super) fn index_verdict(&self, row: Row, record: &Record) -> Result<()> {
        let fragment = &record.fragment;
        if fragment.kind != "review" {
            return Ok(());
        }
        let place = (record.project, row, fragment.created_at);
        insert_keys(self.sql, place, &fragment.metadata)
    }

    pub(super) fn unindex_verdict(&self, row: Row) -> Result<()> {
        self.sql
            .run("DELETE FROM verdict_keys WHERE row = ?", [row])
    }
}
