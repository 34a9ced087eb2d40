//! Finds the fragments that meet some criteria.

use super::attachments::is_attachment;
use super::fragments::{RECORD, Record, in_order_of, read_record};
use crate::model::{ProjectId, Row};
use crate::storage::criteria::Criteria;
use crate::storage::sql::Parameters;
use crate::storage::transaction::Reader;
use crate::storage::value::SqlValue;
use crate::support::{Result, Timestamp};

/// A position in a listing by creation time.
pub type Cursor = (Timestamp, Row);

impl Reader<'_> {
    /// The criteria as a condition on `fragments`. Their values are appended to `params`.
    pub(in crate::storage) fn render<'a>(
        &self,
        criteria: &'a Criteria,
        now: Timestamp,
        params: &mut Vec<SqlValue<'a>>,
    ) -> String {
        let mut conditions: Vec<String> = criteria
            .conditions
            .iter()
            .map(|condition| condition.render(self.dialect(), &mut Parameters(params)))
            .collect();
        if criteria.hides_attachments() {
            conditions.push(format!("NOT {}", is_attachment()));
        }
        if criteria.hides_expired {
            params.push(SqlValue::Integer(now.as_micros()));
            conditions.push(format!(
                "(expires_at IS NULL OR expires_at > ?{})",
                params.len()
            ));
        }
        conditions.join(" AND ")
    }

    pub fn matching_count(
        &self,
        project: ProjectId,
        criteria: &Criteria,
        now: Timestamp,
    ) -> Result<u64> {
        let mut params = vec![SqlValue::Integer(project)];
        let condition = self.render(criteria, now, &mut params);
        let count: Option<i64> = self.sql.value(
            &format!("SELECT count(*) FROM fragments WHERE project = ?1 AND {condition}"),
            params,
        )?;
        Ok(count.unwrap_or(0).unsigned_abs())
    }

    pub fn matching_rows(
        &self,
        project: ProjectId,
        criteria: &Criteria,
        now: Timestamp,
    ) -> Result<Vec<Row>> {
        let mut params = vec![SqlValue::Integer(project)];
        let condition = self.render(criteria, now, &mut params);
        self.sql.column(
            &format!("SELECT row FROM fragments WHERE project = ?1 AND {condition}"),
            params,
        )
    }

    /// The records at the given rows that are in one of the projects and meet the criteria, in the
    /// order of `rows`.
    pub fn matching_records(
        &self,
        projects: &[ProjectId],
        criteria: &Criteria,
        now: Timestamp,
        rows: &[Row],
    ) -> Result<Vec<Record>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let mut params = vec![SqlValue::Integers(rows)];
        let condition = self.render(criteria, now, &mut params);
        let list = self.dialect().list("?1");
        let query = format!(
            "SELECT {RECORD} FROM {list} CROSS JOIN fragments WHERE row = list.value \
             AND {condition}"
        );
        let mut records = self.sql.all(&query, params, read_record)?;
        records.retain(|record| projects.contains(&record.project));
        Ok(in_order_of(rows, records))
    }

    /// The cursors of the next `limit` matches, by creation time.
    pub fn page(
        &self,
        project: ProjectId,
        criteria: &Criteria,
        now: Timestamp,
        after: Option<Cursor>,
        newest_first: bool,
        limit: usize,
    ) -> Result<Vec<Cursor>> {
        let (beyond, direction, start) = if newest_first {
            ("<", "DESC", i64::MAX)
        } else {
            (">", "ASC", i64::MIN)
        };
        let (time, row) = after.map_or((start, start), |(time, row)| (time.as_micros(), row));
        let mut params = [project, time, row, limit as i64]
            .map(SqlValue::Integer)
            .to_vec();
        let condition = self.render(criteria, now, &mut params);
        let query = format!(
            "SELECT created_at, row FROM fragments
             WHERE project = ?1 AND {condition} AND (created_at, row) {beyond} (?2, ?3)
             ORDER BY created_at {direction}, row {direction} LIMIT ?4"
        );
        self.sql.all(&query, params, |row| row.tuple())
    }
}
