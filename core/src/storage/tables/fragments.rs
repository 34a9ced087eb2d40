//! Reading and writing rows of `fragments`.

use std::collections::HashMap;

use serde::de::DeserializeOwned;

use super::checksum::{CHECKED_COLUMNS, checksum, verify_checksum};
use super::lookups::Lookup;
use crate::model::{Fragment, ModelId, ProjectId, Row, Source, Status, is_attachment_type};
use crate::storage::corpus::Corpus;
use crate::storage::transaction::{Reader, Writer};
use crate::storage::value::{Columns, Json, Params, SqlValue, ToParam, damaged};
use crate::support::{Error, Result, Timestamp};
use crate::text::analyzer::Terms;

/// A fragment, with the bookkeeping that is internal to the store.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub row: Row,
    pub project: ProjectId,
    pub fragment: Fragment,
    /// Random, so that two stores can tell one revision from another with the same number.
    pub revision_id: i64,
    /// The `revision_id` of the revision that this one was made from.
    pub parent_id: Option<i64>,
    /// The status that `restore` gives back.
    pub archived_from: Option<Status>,
}

/// The columns in the order in which they are read and bound. `CHECKED_COLUMNS` indexes this list.
macro_rules! columns {
    () => {
        "row, project, status, type, weight, pinned, idle_since, use_count, created_at, \
         stored_at, updated_at, last_used_at, expires_at, archived_at, archived_from, id, \
         revision, revision_id, parent_id, superseded_by, key, topic, session, peer, surface, \
         turn, tags, files, content, metadata"
    };
}

macro_rules! placeholders {
    () => {
        "(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, \
         ?20, ?21, ?22, ?23, ?24, ?25, ?26, ?27, ?28, ?29, ?30, ?31, ?32, ?33)"
    };
}

/// What `read_record` reads.
pub const RECORD: &str = concat!(
    columns!(),
    ", (SELECT name FROM projects WHERE projects.id = project), checksum"
);

pub const RECORD_COLUMNS: usize = 32;

const INSERT: &str = concat!(
    "INSERT INTO fragments (",
    columns!(),
    ", identity, changed, checksum) VALUES ",
    placeholders!()
);

const UPDATE: &str = concat!(
    "UPDATE fragments SET (",
    columns!(),
    ", identity, changed, checksum) = ",
    placeholders!(),
    " WHERE row = ?1"
);

pub fn read_record(row: &dyn Columns) -> Result<Record> {
    fn json<T: DeserializeOwned + Default>(row: &dyn Columns, index: usize) -> Result<T> {
        Ok(row
            .get::<Option<Json<T>>>(index)?
            .map(|json| json.0)
            .unwrap_or_default())
    }
    verify_checksum(row)?;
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

const RECORDS_PER_PAGE: usize = 64;

fn missing_row() -> Error {
    damaged("an index names a missing row")
}

/// Puts `records` in the order of `rows`, which SQL does not guarantee.
pub fn in_order_of(rows: &[Row], mut records: Vec<Record>) -> Vec<Record> {
    let mut expected = rows.iter();
    if !records
        .iter()
        .all(|record| expected.any(|row| *row == record.row))
    {
        let positions: HashMap<Row, usize> = rows.iter().copied().zip(0..).collect();
        records.sort_by_key(|record| positions.get(&record.row).copied());
    }
    records
}

impl Reader<'_> {
    fn record_where(&self, condition: &str, params: impl Params) -> Result<Option<Record>> {
        self.sql.first(
            &format!("SELECT {RECORD} FROM fragments WHERE {condition}"),
            params,
            read_record,
        )
    }

    pub fn record(&self, row: Row) -> Result<Option<Record>> {
        self.record_where("row = ?", [row])
    }

    /// The record at a row that is known to exist in this snapshot. A missing one means damage.
    pub fn known_record(&self, row: Row) -> Result<Record> {
        self.record(row)?.ok_or_else(missing_row)
    }

    /// The records at those of the rows that exist, in the same order.
    pub fn records(&self, rows: &[Row]) -> Result<Vec<Record>> {
        let list = self.dialect().list("?1");
        let query =
            format!("SELECT {RECORD} FROM {list} CROSS JOIN fragments WHERE row = list.value");
        Ok(in_order_of(
            rows,
            self.sql.all(&query, [rows], read_record)?,
        ))
    }

    /// The records at rows that are known to exist in this snapshot, read lazily a page at a time.
    pub fn known_records<'a>(
        &'a self,
        rows: &'a [Row],
    ) -> impl Iterator<Item = Result<Record>> + 'a {
        rows.chunks(RECORDS_PER_PAGE)
            .flat_map(|page| match self.records(page) {
                Ok(records) if records.len() == page.len() => records.into_iter().map(Ok).collect(),
                Ok(_) => vec![Err(missing_row())],
                Err(error) => vec![Err(error)],
            })
    }

    /// Finds a record by its full id, or by the id of a fragment that was merged into it.
    pub fn record_by_id(&self, id: &str) -> Result<Option<Record>> {
        self.look_up(
            || Lookup::Id(id.to_owned()),
            || match self.record_where("id = ?", [id])? {
                None => {
                    self.record_where("row = (SELECT row FROM id_aliases WHERE alias = ?)", [id])
                }
                found => Ok(found),
            },
        )
    }

    /// Up to two rows whose ids start or end with `part`, which holds only letters and digits.
    pub fn rows_by_id_part(&self, project: ProjectId, part: &str) -> Result<Vec<Row>> {
        self.sql.column(
            "SELECT row FROM fragments
             WHERE project = ?1 AND (id LIKE ?2 || '%' OR id LIKE '%' || ?2) LIMIT 2",
            (project, part),
        )
    }

    pub fn record_by_key(&self, project: ProjectId, key: &str) -> Result<Option<Record>> {
        let has_key = self.dialect().is_name("key", "?2");
        self.look_up(
            || Lookup::Key(project, key.to_owned()),
            || self.record_where(&format!("project = ?1 AND {has_key}"), (project, key)),
        )
    }

    /// The stored fragment with the same key as `fragment` or, if that has no key, the same
    /// identity.
    pub fn find_duplicate(
        &self,
        project: ProjectId,
        fragment: &Fragment,
    ) -> Result<Option<Record>> {
        match &fragment.key {
            Some(key) => self.record_by_key(project, key),
            None => self.look_up(
                || Lookup::duplicate(project, fragment),
                || {
                    self.record_where(
                        "project = ? AND identity = ?",
                        (project, fragment.identity()),
                    )
                },
            ),
        }
    }

    /// The active fragment with the same topic and peer as `fragment`.
    pub fn current_on_topic(
        &self,
        project: ProjectId,
        fragment: &Fragment,
    ) -> Result<Option<Record>> {
        let Some(topic) = &fragment.topic else {
            return Ok(None);
        };
        let peer = fragment.peer.as_deref().unwrap_or("");
        let has_topic = self.dialect().is_name("topic", "?2");
        let condition = format!(
            "project = ?1 AND {has_topic} AND coalesce(peer, '') = ?3 AND status = 'active'"
        );
        self.look_up(
            || Lookup::topic(project, topic, fragment),
            || self.record_where(&condition, (project, topic, peer)),
        )
    }

    pub fn records_superseded_by(&self, project: ProjectId, id: &str) -> Result<Vec<Record>> {
        self.sql.all(
            &format!("SELECT {RECORD} FROM fragments WHERE superseded_by = ? AND +project = ?"),
            (id, project),
            read_record,
        )
    }

    /// A project's records in the order they were stored.
    pub fn records_after(&self, project: ProjectId, after: Row, limit: u32) -> Result<Vec<Record>> {
        self.sql.all(
            &format!(
                "SELECT {RECORD} FROM fragments WHERE project = ? AND row > ? ORDER BY row LIMIT ?"
            ),
            (project, after, limit),
            read_record,
        )
    }

    /// The records created from `start` until `end`, and the todos closed in that time, oldest
    /// first.
    pub fn records_of_day(
        &self,
        project: ProjectId,
        start: Timestamp,
        end: Timestamp,
    ) -> Result<Vec<Record>> {
        let created =
            "SELECT row FROM fragments WHERE project = ?1 AND created_at >= ?2 AND created_at < ?3";
        let hint = self.dialect().index_hint("fragments_closed");
        let said_at = self
            .dialect()
            .json_field("metadata", crate::model::CLOSED_AT);
        let closed = format!(
            "SELECT row FROM fragments {hint} WHERE project = ?1 AND updated_at >= ?2
             AND coalesce({said_at} >= ?4 AND {said_at} < ?5, updated_at < ?3)
             AND (status = 'done' OR archived_from = 'done') AND type = 'todo' AND revision > 1"
        );
        self.sql.all(
            &format!(
                "SELECT {RECORD} FROM fragments WHERE row IN ({created} UNION {closed}) \
                ORDER BY created_at, id"
            ),
            (project, start, end, start.to_string(), end.to_string()),
            read_record,
        )
    }

    pub fn todos_closed_since(&self, project: ProjectId, since: Timestamp) -> Result<Vec<Record>> {
        let hint = self.dialect().index_hint("fragments_closed");
        let query = format!(
            "SELECT {RECORD} FROM fragments {hint} WHERE project = ? AND updated_at >= ?
             AND (status = 'done' OR archived_from = 'done') AND type = 'todo' AND revision > 1
             AND status = 'done'"
        );
        self.sql.all(&query, (project, since), read_record)
    }

    /// The count of changes to the fields that sync shares (see [`Record::shared`]).
    pub fn edition(&self, row: Row) -> Result<u32> {
        Ok(self
            .sql
            .value("SELECT edition FROM fragments WHERE row = ?", [row])?
            .unwrap_or(0))
    }

    /// The text of each of the rows that exists.
    pub fn contents(&self, rows: &[Row]) -> Result<HashMap<Row, String>> {
        let list = self.dialect().list("?1");
        let texts = self.tables().texts;
        let query =
            format!("SELECT row, content FROM {list} CROSS JOIN {texts} WHERE row = list.value");
        Ok(self
            .sql
            .all(&query, [rows], |row| row.tuple())?
            .into_iter()
            .collect())
    }
}

impl Writer<'_> {
    /// Stores a new record and sets its row. Passing `terms` avoids analysing its text under the
    /// lock.
    pub fn insert(&mut self, record: &mut Record, terms: Option<Vec<Terms>>) -> Result<()> {
        let changed = self.change();
        record.row = 0;
        self.forget_lookups_of(record);
        record.row = match self.sql.remote() {
            Some(remote) => {
                let row = remote.next_row()?;
                with_params(Some(row), record, row, |params| {
                    self.sql.run(INSERT, params)
                })?;
                row
            }
            None => with_params(None, record, changed, |params| {
                self.sql.add(INSERT, "row", params)
            })?,
        };
        self.newest_row = Some(record.row);
        self.index.row_added(record.project, record.row, terms);
        self.index_verdict(record.row, record)
    }

    /// Overwrites `old` with `new`. If the content changed, its vectors are dropped and the row is
    /// queued for embedding.
    pub fn replace(&mut self, old: &Record, new: &Record) -> Result<()> {
        for record in [old, new] {
            self.claim_project(&record.fragment.project)?;
            self.forget_lookups_of(record);
        }
        if (old.project, &old.fragment.id) != (new.project, &new.fragment.id) {
            self.record_departures("row", old.row)?;
        }
        let changed = self.change_number()?;
        with_params(Some(old.row), new, changed, |params| {
            self.sql.run(UPDATE, params)
        })?;
        if old.shared() != new.shared() {
            self.sql.run(
                "UPDATE fragments SET edition = edition + 1 WHERE row = ? AND edition < 4294967295",
                [old.row],
            )?;
        }
        if old.fragment.kind == "review" {
            self.unindex_verdict(old.row)?;
        }
        self.index_verdict(old.row, new)?;
        let is_reworded = old.fragment.content != new.fragment.content;
        if is_reworded || old.project != new.project {
            self.terms_changed(old.project, old.row)?;
            self.terms_changed(new.project, old.row)?;
        }
        if is_reworded {
            self.drop_vectors(Corpus::Fragments, old.row)?;
            self.queue_fragment(old.row, &new.fragment, None)?;
        }
        Ok(())
    }

    /// Queues a fragment for embedding by every model other than `except`, if it is to have a vector.
    pub fn queue_fragment(
        &mut self,
        row: Row,
        fragment: &Fragment,
        except: Option<ModelId>,
    ) -> Result<()> {
        if is_attachment_type(&fragment.kind) {
            return Ok(());
        }
        self.queue_for_embedding(Corpus::Fragments, row, except)
    }

    /// Removes a row with its history, id aliases, terms and vectors. It leaves no tombstone.
    pub fn remove_row(&mut self, project: ProjectId, row: Row) -> Result<()> {
        self.forget_lookups();
        self.record_departures("row", row)?;
        self.terms_changed(project, row)?;
        self.drop_vectors(Corpus::Fragments, row)?;
        for table in ["revisions", "id_aliases", "verdict_keys", "fragments"] {
            self.sql
                .run(&format!("DELETE FROM {table} WHERE row = ?"), [row])?;
        }
        Ok(())
    }

    pub(super) fn terms_changed(&mut self, project: ProjectId, row: Row) -> Result<()> {
        self.index.terms_changed(&self.reader, project, row)
    }
}

impl Record {
    /// The fragment as sync shares it, without this machine's use, fading and archiving.
    pub fn shared(&self) -> Fragment {
        self.fragment
            .clone()
            .without_local_state(self.archived_from)
    }
}

impl Record {
    /// Sets the status, and clears the fields that belonged to the previous status.
    pub fn set_status(&mut self, status: Status) {
        self.fragment.status = status;
        self.fragment.archived_at = None;
        self.archived_from = None;
        if status != Status::Superseded {
            self.fragment.superseded_by = None;
        }
    }
}

/// Calls `run` with the parameters of `INSERT` and `UPDATE`.
fn with_params<T>(
    row: Option<Row>,
    record: &Record,
    changed: i64,
    run: impl FnOnce(Vec<SqlValue<'_>>) -> Result<T>,
) -> Result<T> {
    let f = &record.fragment;
    let identity = f.key.is_none().then(|| f.identity());
    let tags = (!f.tags.is_empty()).then_some(Json(&f.tags));
    let files = (!f.files.is_empty()).then_some(Json(&f.files));
    let metadata = (!f.metadata.is_empty()).then_some(Json(&f.metadata));
    let columns: [&dyn ToParam; 32] = [
        &row,
        &record.project,
        &f.status,
        &f.kind,
        &f.weight,
        &f.pinned,
        &f.idle_since,
        &f.use_count,
        &f.created_at,
        &f.stored_at,
        &f.updated_at,
        &f.last_used_at,
        &f.expires_at,
        &f.archived_at,
        &record.archived_from,
        &f.id,
        &f.revision,
        &record.revision_id,
        &record.parent_id,
        &f.superseded_by,
        &f.key,
        &f.topic,
        &f.session,
        &f.peer,
        &f.source.surface,
        &f.source.turn,
        &tags,
        &files,
        &f.content,
        &metadata,
        &identity,
        &changed,
    ];
    let mut params = Vec::with_capacity(columns.len() + 1);
    for column in columns {
        params.push(column.to_param()?);
    }
    params.push(SqlValue::Integer(checksum(
        CHECKED_COLUMNS.map(|index| &params[index]),
    )));
    run(params)
}
