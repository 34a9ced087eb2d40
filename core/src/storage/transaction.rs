//! One snapshot, or one write transaction.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::{Connection, OptionalExtension, Params};

use super::sqlite::{RENEW, Stale, Stamp, damaged};
use crate::model::ModelId;
use crate::settings::Config;
use crate::support::Result;

/// How long bulk work may hold the lock, before its index upkeep and its commit.
const BULK_SLICE: Duration = Duration::from_millis(40);
/// About what rewriting one block costs.
const BLOCK_REWRITE: Duration = Duration::from_millis(3);

/// The store's one row of counters.
#[derive(Clone, Copy)]
pub struct State {
    /// Grows with each transaction that changes a fragment or a vector.
    pub changes: i64,
    pub settings_version: i64,
    pub analyzer: i64,
    pub(super) model: ModelId,
    pub(super) next_model: Option<ModelId>,
    /// The change that deleted text which the WAL may still hold.
    pub purge_due: Option<i64>,
    pub(super) stamp: Stamp,
}

impl State {
    pub(super) fn read(sql: &Connection) -> Result<Self> {
        let mut statement = sql.prepare_cached(
            "SELECT changes, settings_version, analyzer, model, next_model, purge_due, stamp FROM state",
        )?;
        let (changes, settings_version, analyzer, model, next_model, purge_due, stamp): (
            _,
            _,
            _,
            _,
            _,
            _,
            String,
        ) = statement.query_row([], |row| row.try_into())?;
        let stamp =
            Stamp::parse(stamp.as_bytes()).ok_or_else(|| damaged("its state cannot be read"))?;
        Ok(Self {
            changes,
            settings_version,
            analyzer,
            model,
            next_model,
            purge_due,
            stamp,
        })
    }
}

pub struct Reader<'a> {
    pub(super) sql: &'a Connection,
    pub state: State,
    pub config: Arc<Config>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(sql: &'a Connection, state: State, config: Arc<Config>) -> Self {
        Self { sql, state, config }
    }

    pub(super) fn execute(&self, statement: &str, params: impl Params) -> Result<usize> {
        Ok(self.sql.prepare_cached(statement)?.execute(params)?)
    }

    pub(super) fn first<T>(
        &self,
        query: &str,
        params: impl Params,
        read: impl FnOnce(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self
            .sql
            .prepare_cached(query)?
            .query_row(params, read)
            .optional()?)
    }

    /// The first column of the first row, unless there is no row or it is null.
    pub(super) fn value<T: rusqlite::types::FromSql>(
        &self,
        query: &str,
        params: impl Params,
    ) -> Result<Option<T>> {
        Ok(self
            .first(query, params, |row| row.get::<_, Option<T>>(0))?
            .flatten())
    }

    pub(super) fn all<T>(
        &self,
        query: &str,
        params: impl Params,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self
            .sql
            .prepare_cached(query)?
            .query_map(params, read)?
            .collect::<rusqlite::Result<_>>()?)
    }

    pub(super) fn column<T: rusqlite::types::FromSql>(
        &self,
        query: &str,
        params: impl Params,
    ) -> Result<Vec<T>> {
        self.all(query, params, |row| row.get(0))
    }
}

pub struct Writer<'a> {
    pub(super) reader: Reader<'a>,
    pub(super) stale: Stale,
    has_changed: bool,
    rows_changed_before: u64,
    started: Instant,
}

impl<'a> Writer<'a> {
    pub(super) fn new(reader: Reader<'a>) -> Self {
        Self {
            rows_changed_before: reader.sql.total_changes(),
            reader,
            stale: Stale::default(),
            has_changed: false,
            started: Instant::now(),
        }
    }

    /// The value that the change counter has once this transaction commits.
    pub(super) fn change(&mut self) -> i64 {
        self.has_changed = true;
        self.reader.state.changes + 1
    }

    /// Whether bulk work should commit now, to let other writers in.
    pub fn should_yield(&self) -> bool {
        self.started.elapsed() + BLOCK_REWRITE * self.stale.blocks() >= BULK_SLICE
    }

    pub(super) fn finish(mut self) -> Result<()> {
        self.refresh_blocks()?;
        if self.sql.total_changes() > self.rows_changed_before {
            self.execute(
                &format!("UPDATE state SET changes = changes + ?, {RENEW}"),
                [self.has_changed],
            )?;
        }
        Ok(())
    }
}

impl<'a> std::ops::Deref for Writer<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.reader
    }
}
