//! Reading and writing rows of `fragments`.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Params, ToSql};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::progress::Milestone;
use super::tombstones::TombstoneKind;
use super::turns::TurnState;
use crate::model::{Fragment, ProjectId, Role, Row, Source, Status};
use crate::storage::sqlite::{Mismatch, damaged, row_checksum};
use crate::storage::transaction::{Reader, Writer};
use crate::support::{Result, Timestamp};
use crate::text::analyzer::Terms;

/// A fragment with what only the store needs to know of it.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub row: Row,
    pub project: ProjectId,
    pub fragment: Fragment,
    /// Random, so that two stores can tell one revision from another with the same number.
    pub revision_id: i64,
    pub parent_id: Option<i64>,
    /// The status that `restore` gives back.
    pub archived_from: Option<Status>,
}

/// The columns in the order in which they are read and bound.
macro_rules! columns {
    () => {
        "row, project, status, type, weight, pinned, idle_since, use_count, created_at, stored_at, updated_at, last_used_at, \
         expires_at, archived_at, archived_from, id, revision, revision_id, parent_id, superseded_by, key, topic, session, \
         peer, surface, turn, tags, files, content, metadata"
    };
}

macro_rules! values {
    () => {
        "(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20, ?21, ?22, ?23, ?24, ?25, \
         ?26, ?27, ?28, ?29, ?30, ?31, ?32, \
         checksum(?3, ?4, ?5, ?6, ?9, ?13, ?14, ?16, ?21, ?22, ?23, ?24, ?27, ?28, ?29, ?30))"
    };
}

pub const SELECT: &str = concat!(
    "SELECT ",
    columns!(),
    ", (SELECT name FROM projects WHERE projects.id = project), checksum = ",
    row_checksum!(),
    " FROM fragments"
);

const INSERT: &str = concat!(
    "INSERT INTO fragments (",
    columns!(),
    ", identity, changed, checksum) VALUES ",
    values!()
);

const UPDATE: &str = concat!(
    "UPDATE fragments SET (",
    columns!(),
    ", identity, changed, checksum) = ",
    values!(),
    " WHERE row = ?1"
);

pub fn read_record(row: &rusqlite::Row<'_>) -> rusqlite::Result<Record> {
    fn json<T: DeserializeOwned + Default>(
        row: &rusqlite::Row<'_>,
        index: usize,
    ) -> rusqlite::Result<T> {
        Ok(row
            .get::<_, Option<Json<T>>>(index)?
            .map(|json| json.0)
            .unwrap_or_default())
    }
    if !row.get::<_, bool>(31)? {
        return Err(rusqlite::Error::UserFunctionError(Box::new(Mismatch)));
    }
    let fragment = Fragment {
        status: row.get(2)?,
        kind: row.get(3)?,
        weight: row.get(4)?,
        pinned: row.get(5)?,
        idle_since: row.get(6)?,
        use_count: row.get(7)?,
        created_at: row.get(8)?,
        stored_at: row.get(9)?,
        updated_at: row.get(10)?,
        last_used_at: row.get(11)?,
        expires_at: row.get(12)?,
        archived_at: row.get(13)?,
        id: row.get(15)?,
        revision: row.get(16)?,
        superseded_by: row.get(19)?,
        key: row.get(20)?,
        topic: row.get(21)?,
        session: row.get(22)?,
        peer: row.get(23)?,
        source: Source {
            surface: row.get(24)?,
            turn: row.get(25)?,
        },
        tags: json(row, 26)?,
        files: json(row, 27)?,
        content: row.get(28)?,
        metadata: json(row, 29)?,
        project: row.get(30)?,
        freshness: None,
    };
    Ok(Record {
        row: row.get(0)?,
        project: row.get(1)?,
        fragment,
        revision_id: row.get(17)?,
        parent_id: row.get(18)?,
        archived_from: row.get(14)?,
    })
}

impl Reader<'_> {
    fn record_where(&self, condition: &str, params: impl Params) -> Result<Option<Record>> {
        self.first(&format!("{SELECT} WHERE {condition}"), params, read_record)
    }

    pub fn record(&self, row: Row) -> Result<Option<Record>> {
        self.record_where("row = ?", [row])
    }

    /// The record at a row that this snapshot has just named.
    pub fn known_record(&self, row: Row) -> Result<Record> {
        self.record(row)?
            .ok_or_else(|| damaged("an index names a missing row"))
    }

    /// By a whole id, or by the id of a fragment that was merged into it.
    pub fn record_by_id(&self, id: &str) -> Result<Option<Record>> {
        match self.record_where("id = ?", [id])? {
            None => self.record_where("row = (SELECT row FROM id_aliases WHERE alias = ?)", [id]),
            found => Ok(found),
        }
    }

    /// Up to two rows whose ids start or end with `part`, which holds only letters and digits.
    pub fn rows_by_id_part(&self, project: ProjectId, part: &str) -> Result<Vec<Row>> {
        self.column(
            "SELECT row FROM fragments WHERE project = ?1 AND (id GLOB ?2 || '*' OR id GLOB '*' || ?2) LIMIT 2",
            (project, part),
        )
    }

    pub fn record_by_key(&self, project: ProjectId, key: &str) -> Result<Option<Record>> {
        self.record_where("project = ? AND key = ?", (project, key))
    }

    /// The stored fragment that has this one's key or, without a key, its identity.
    pub fn find_duplicate(
        &self,
        project: ProjectId,
        fragment: &Fragment,
    ) -> Result<Option<Record>> {
        match &fragment.key {
            Some(key) => self.record_by_key(project, key),
            None => self.record_where(
                "project = ? AND identity = ?",
                (project, fragment.identity()),
            ),
        }
    }

    /// The active fragment on this one's topic and peer.
    pub fn current_on_topic(
        &self,
        project: ProjectId,
        fragment: &Fragment,
    ) -> Result<Option<Record>> {
        let Some(topic) = &fragment.topic else {
            return Ok(None);
        };
        let peer = fragment.peer.as_deref().unwrap_or("");
        self.record_where(
            "project = ? AND topic = ? AND ifnull(peer, '') = ? AND status = 'active'",
            (project, topic, peer),
        )
    }

    pub fn records_superseded_by(&self, project: ProjectId, id: &str) -> Result<Vec<Record>> {
        self.all(
            &format!("{SELECT} WHERE superseded_by = ? AND +project = ?"),
            (id, project),
            read_record,
        )
    }

    /// A project's records in the order they were stored.
    pub fn records_after(&self, project: ProjectId, after: Row, limit: u32) -> Result<Vec<Record>> {
        self.all(
            &format!("{SELECT} WHERE project = ? AND row > ? ORDER BY row LIMIT ?"),
            (project, after, limit),
            read_record,
        )
    }

    /// Those created in this time, and the todos that were closed in it, oldest first.
    pub fn records_of_day(
        &self,
        project: ProjectId,
        start: Timestamp,
        end: Timestamp,
    ) -> Result<Vec<Record>> {
        let created =
            "SELECT row FROM fragments WHERE project = ?1 AND created_at >= ?2 AND created_at < ?3";
        let closed = "SELECT row FROM fragments INDEXED BY fragments_closed WHERE project = ?1 AND updated_at >= ?2 AND updated_at < ?3
                      AND (status = 'done' OR archived_from = 'done') AND type = 'todo' AND revision > 1";
        self.all(
            &format!("{SELECT} WHERE row IN ({created} UNION {closed}) ORDER BY created_at, id"),
            (project, start, end),
            read_record,
        )
    }

    pub fn edition(&self, row: Row) -> Result<u32> {
        Ok(self
            .value("SELECT edition FROM fragments WHERE row = ?", [row])?
            .unwrap_or(0))
    }

    pub fn content(&self, row: Row) -> Result<Option<String>> {
        self.value("SELECT content FROM fragments WHERE row = ?", [row])
    }
}

impl Writer<'_> {
    /// Stores a new record and sets its row. `terms` saves analysing it under the lock.
    pub fn insert(&mut self, record: &mut Record, terms: Option<Terms>) -> Result<()> {
        self.bind_and_run(INSERT, None, record)?;
        record.row = self.sql.last_insert_rowid();
        self.stale.add_row(record.project, record.row, terms);
        Ok(())
    }

    /// Overwrites `old` with `new`. New content loses the old vectors, and waits for its own.
    pub fn replace(&mut self, old: &Record, new: &Record) -> Result<()> {
        self.bind_and_run(UPDATE, Some(old.row), new)?;
        if old.shared() != new.shared() {
            self.execute(
                "UPDATE fragments SET edition = min(edition + 1, 4294967295) WHERE row = ?",
                [old.row],
            )?;
        }
        let is_reworded = old.fragment.content != new.fragment.content;
        if is_reworded || old.project != new.project {
            self.terms_changed(old.project, old.row)?;
            self.terms_changed(new.project, old.row)?;
        }
        if is_reworded {
            self.drop_vectors(old.row)?;
            self.await_vectors(old.row, None)?;
        }
        Ok(())
    }

    fn bind_and_run(&mut self, statement: &str, row: Option<Row>, record: &Record) -> Result<()> {
        let f = &record.fragment;
        let identity = f.key.is_none().then(|| f.identity());
        let tags = (!f.tags.is_empty()).then_some(Json(&f.tags));
        let files = (!f.files.is_empty()).then_some(Json(&f.files));
        let metadata = (!f.metadata.is_empty()).then_some(Json(&f.metadata));
        let changed = self.change();
        #[rustfmt::skip]
        let params = rusqlite::params![
            row, record.project, f.status, f.kind, f.weight, f.pinned, f.idle_since, f.use_count, f.created_at, f.stored_at,
            f.updated_at, f.last_used_at, f.expires_at, f.archived_at, record.archived_from, f.id, f.revision,
            record.revision_id, record.parent_id, f.superseded_by, f.key, f.topic, f.session, f.peer, f.source.surface,
            f.source.turn, tags, files, f.content, metadata, identity, changed,
        ];
        self.execute(statement, params).map(drop)
    }
}

/// A column that holds JSON.
pub struct Json<T>(pub T);

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?)
            .map(Json)
            .map_err(FromSqlError::other)
    }
}

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        serde_json::to_string(&self.0)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
            .to_sql(slot)
    }
}

impl FromSql for Timestamp {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self::from_micros)
    }
}

impl ToSql for Timestamp {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        self.as_micros().to_sql(slot)
    }
}

macro_rules! word_columns {
    ($($word:ty),*) => {$(
        impl FromSql for $word {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_str()?.parse().map_err(FromSqlError::other)
            }
        }

        impl ToSql for $word {
            fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
                self.as_str().to_sql(slot)
            }
        }
    )*};
}

word_columns!(Status, Role, TurnState, Milestone, TombstoneKind);

impl Record {
    pub fn shared(&self) -> Fragment {
        self.fragment.clone().without_use(self.archived_from)
    }
}

impl Record {
    /// Sets the status, and clears what belonged to the one before.
    pub fn set_status(&mut self, status: Status) {
        self.fragment.status = status;
        self.fragment.archived_at = None;
        self.archived_from = None;
        if status != Status::Superseded {
            self.fragment.superseded_by = None;
        }
    }
}
