//! Filters as SQL.

use rusqlite::functions::FunctionFlags;
use rusqlite::types::Value as Param;
use rusqlite::{Connection, params_from_iter};
use serde_json::Value;

use super::fragments::{Record, SELECT, read_record};
use crate::model::{Filter, ProjectId, Row, Status};
use crate::storage::transaction::Reader;
use crate::support::{Result, Timestamp};
use crate::text::dates;
use crate::text::dates::Sense;

/// A filter's conditions, without its scope, with its times resolved.
#[derive(Debug, Clone, PartialEq)]
pub struct Criteria {
    conditions: Vec<String>,
    params: Vec<Param>,
    /// Set when expired fragments are left out.
    hides_expired: bool,
    /// Whether it leaves out only what is retired or expired, which the indexes can list.
    is_plain: bool,
    hides_candidates: bool,
}

/// A place in a listing by time.
pub type Cursor = (Timestamp, Row);

impl Criteria {
    /// The filter's types must be in their stored spelling.
    pub fn new(filter: &Filter, now: Timestamp) -> Result<Self> {
        let is_live_only = filter.status.is_empty();
        let mut criteria = Self {
            conditions: Vec::new(),
            params: Vec::new(),
            hides_expired: is_live_only,
            is_plain: is_live_only && !filter.narrows() && filter.for_peer.is_none(),
            hides_candidates: filter.hides_candidates,
        };
        let statuses: &[Status] = match (is_live_only, filter.hides_candidates) {
            (true, true) => &[Status::Active],
            (true, false) => &[Status::Active, Status::Candidate],
            (false, _) => &filter.status,
        };
        let statuses: Vec<_> = statuses
            .iter()
            .map(|status| format!("'{status}'"))
            .collect();
        criteria
            .conditions
            .push(format!("status IN ({})", statuses.join(", ")));
        if !filter.types.is_empty() {
            criteria.add(
                "type IN (SELECT value FROM json_each(?))",
                Value::from(filter.types.clone()).to_string(),
            );
        }
        for tag in &filter.tags {
            criteria.add(
                "EXISTS (SELECT 1 FROM json_each(tags) WHERE value = ?)",
                tag.trim().to_owned(),
            );
        }
        for (condition, value) in [
            ("session = ?", &filter.session),
            ("peer = ?", &filter.peer),
            ("topic = ?", &filter.topic),
        ] {
            if let Some(value) = value {
                criteria.add(condition, value.clone());
            }
        }
        if let Some(peer) = &filter.for_peer {
            // A review's peer is its author, and it is the team's to read.
            criteria.add("(ifnull(peer = ?, 1) OR type = 'review')", peer.clone());
        }
        if let Some(prefix) = &filter.key_prefix {
            criteria.add("key >= ?", prefix.clone());
            // No text holds the byte FF, so this bound is above every key with the prefix.
            criteria.add("key < ? || CAST(x'ff' AS TEXT)", prefix.clone());
        }
        if let Some(pinned) = filter.pinned {
            criteria.conditions.push(
                if pinned {
                    "pinned AND pinned = 1"
                } else {
                    "NOT pinned"
                }
                .to_owned(),
            );
        }
        if !filter.metadata.is_empty() {
            criteria.add(
                "metadata IS NOT NULL AND json_holds(metadata, ?)",
                Value::Object(filter.metadata.clone()).to_string(),
            );
        }
        if let Some(since) = dates::resolve("since", filter.since.as_ref(), Sense::Past, now)? {
            criteria.add("created_at >= ?", since.as_micros());
        }
        if let Some(until) = dates::resolve("until", filter.until.as_ref(), Sense::Until, now)? {
            criteria.add("created_at <= ?", until.as_micros());
        }
        Ok(criteria)
    }

    /// The same, for what was created in a period.
    pub fn within(&self, first: Timestamp, last: Timestamp) -> Self {
        let mut narrower = Self {
            is_plain: false,
            ..self.clone()
        };
        narrower.add("created_at >= ?", first.as_micros());
        narrower.add("created_at <= ?", last.as_micros());
        narrower
    }

    fn add(&mut self, condition: &str, param: impl Into<Param>) {
        self.conditions.push(condition.to_owned());
        self.params.push(param.into());
    }

    pub fn is_plain(&self) -> bool {
        self.is_plain
    }

    /// The condition for rows of one project, and its parameters followed by `more`.
    pub(in crate::storage) fn bind(
        &self,
        project: ProjectId,
        now: Timestamp,
        more: &[i64],
    ) -> (String, impl rusqlite::Params + use<>) {
        let mut condition = format!("project = ? AND {}", self.conditions.join(" AND "));
        let mut params: Vec<Param> = [project.into()]
            .into_iter()
            .chain(self.params.iter().cloned())
            .collect();
        if self.hides_expired {
            condition.push_str(" AND (expires_at IS NULL OR expires_at > ?)");
            params.push(now.as_micros().into());
        }
        params.extend(more.iter().map(|number| Param::from(*number)));
        (condition, params_from_iter(params))
    }
}

impl Reader<'_> {
    pub fn matching_rows(
        &self,
        project: ProjectId,
        criteria: &Criteria,
        now: Timestamp,
    ) -> Result<Vec<Row>> {
        let (condition, params) = criteria.bind(project, now, &[]);
        self.column(
            &format!("SELECT row FROM fragments WHERE {condition}"),
            params,
        )
    }

    /// The rows that plain criteria leave out.
    pub fn hidden_rows(
        &self,
        project: ProjectId,
        criteria: &Criteria,
        now: Timestamp,
    ) -> Result<Vec<Row>> {
        self.column(
            "SELECT row FROM fragments INDEXED BY fragments_not_active
             WHERE project = ?1 AND status <> 'active' AND (?3 OR status <> 'candidate')
             UNION ALL SELECT row FROM fragments WHERE project = ?1 AND expires_at <= ?2",
            (project, now, criteria.hides_candidates),
        )
    }

    /// Each row of any project written after change `since`, and whether it matches in this one.
    pub fn changed_rows(
        &self,
        project: ProjectId,
        criteria: &Criteria,
        now: Timestamp,
        since: i64,
    ) -> Result<Vec<(Row, bool)>> {
        let (condition, params) = criteria.bind(project, now, &[since]);
        self.all(
            &format!("SELECT row, ifnull({condition}, 0) FROM fragments WHERE changed > ?"),
            params,
            |row| row.try_into(),
        )
    }

    pub fn next_expiry(&self, project: ProjectId, now: Timestamp) -> Result<Option<Timestamp>> {
        self.value(
            "SELECT min(expires_at) FROM fragments WHERE project = ? AND expires_at > ?",
            (project, now),
        )
    }

    /// The record at `row`, if it is in the project and matches.
    pub fn matching_record(
        &self,
        project: ProjectId,
        criteria: &Criteria,
        now: Timestamp,
        row: Row,
    ) -> Result<Option<Record>> {
        let (condition, params) = criteria.bind(project, now, &[row]);
        self.first(
            &format!("{SELECT} WHERE {condition} AND row = ?"),
            params,
            read_record,
        )
    }

    /// The places of the next `limit` matches by creation time.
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
        let (condition, params) = criteria.bind(project, now, &[time, row, limit as i64]);
        let order = format!("ORDER BY created_at {direction}, row {direction} LIMIT ?");
        self.all(
            &format!(
                "SELECT created_at, row FROM fragments WHERE {condition} AND (created_at, row) {beyond} (?, ?) {order}"
            ),
            params,
            |row| row.try_into(),
        )
    }
}

/// Used in queries only, so the schema stays readable without memcore.
pub fn register_functions(sql: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    Ok(sql.create_scalar_function("json_holds", 2, flags, |call| {
        let parse = |text: rusqlite::types::ValueRef<'_>| {
            serde_json::from_slice::<Value>(text.as_bytes().unwrap_or_default())
        };
        let wanted = call.get_or_create_aux(1, parse)?;
        Ok(parse(call.get_raw(0)).is_ok_and(|stored| holds(&stored, &wanted)))
    })?)
}

fn holds(stored: &Value, wanted: &Value) -> bool {
    match (stored, wanted) {
        (Value::Object(stored), Value::Object(wanted)) => wanted
            .iter()
            .all(|(name, wanted)| stored.get(name).is_some_and(|stored| holds(stored, wanted))),
        // JavaScript writes 1 where Python writes 1.0.
        (Value::Number(stored), Value::Number(wanted)) if stored.is_f64() || wanted.is_f64() => {
            stored.as_f64() == wanted.as_f64()
        }
        _ => stored == wanted,
    }
}
