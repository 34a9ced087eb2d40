//! One transaction on a server. Changes are held back until something must be read, so that few round
//! trips are made.

use std::cell::{Cell, RefCell};

use std::sync::Arc;
use std::time::Duration;

use super::access::Access;
use super::backend::PostgresBackend;
use super::begin::{Projects, Seen};
use super::connection::Outcome;
use super::dialect::PostgresDialect;
use super::pool::Lease;
use super::statement::{Queue, Statement};
use crate::model::{ProjectId, Row};
use crate::storage::sql::{Dialect, Query, RemoteSql, RowVisitor, Rows, Sql};
use crate::storage::tables::Lookups;
use crate::storage::value::{Columns, SqlValue};
use crate::support::{Error, Result};

/// How long one round trip may take before the server counts as gone.
const PATIENCE: Duration = Duration::from_secs(600);
/// More statements than this are sent without waiting for a read, which bounds the memory.
const MAX_QUEUED: usize = 2000;
const ROWS_PER_RESERVATION: i64 = 256;
pub const RESERVE_ROWS: &str = "SELECT nextval('fragment_rows') FROM generate_series(1, ?)";

/// The projects that a transaction may change without waiting.
pub enum Locked {
    Everything,
    Projects(Vec<String>),
}

pub struct Transaction<'a> {
    backend: &'a PostgresBackend,
    pub lease: Lease<'a>,
    pub access: Arc<Access>,
    locked: RefCell<Locked>,
    /// The ids that came with the start of the transaction. `None` for a project that does not exist.
    pub projects: RefCell<Projects>,
    /// What a read takes for granted, until it has started.
    pub assumed: RefCell<Option<Seen>>,
    /// Rows for new fragments, the next one last. They were drawn under the lock, so that a project's
    /// rows are in the order of their commits.
    pub rows: RefCell<Vec<Row>>,
    lookups: RefCell<Lookups>,
    pub queue: RefCell<Queue>,
    pub has_changed: Cell<bool>,
}

impl<'a> Transaction<'a> {
    pub fn new(backend: &'a PostgresBackend, lease: Lease<'a>, locked: Locked) -> Self {
        lease.is_in_transaction.set(true);
        Self {
            backend,
            lease,
            access: Arc::default(),
            locked: locked.into(),
            projects: RefCell::default(),
            assumed: RefCell::default(),
            rows: RefCell::default(),
            lookups: RefCell::default(),
            queue: RefCell::default(),
            has_changed: false.into(),
        }
    }

    /// Sends what was held back, and then these statements. Returns their outcomes.
    pub fn exchange(&self, statements: Vec<Statement>) -> Result<Vec<Outcome>> {
        if let Some(assumed) = self.assumed.take() {
            return self
                .backend
                .start_assumed(&self.lease, &assumed, statements);
        }
        let is_query = |statement: &Statement| statement.text.starts_with("SELECT");
        self.has_changed
            .set(self.has_changed.get() || !statements.iter().all(is_query));
        let mut all = self.queue.borrow_mut().take();
        let held = all.len();
        all.extend(statements);
        Ok(self.lease.exchange(all, PATIENCE)?.split_off(held))
    }

    fn one(&self, statement: &str, params: &[SqlValue<'_>]) -> Result<Outcome> {
        let outcome = self.exchange(vec![Statement::of(statement, params)])?.pop();
        outcome.ok_or_else(|| Error::internal("a statement had no outcome"))
    }
}

pub fn columns(row: &tokio_postgres::Row) -> &dyn Columns {
    row
}

impl Sql for Transaction<'_> {
    fn execute(&self, statement: &str, params: &[SqlValue<'_>]) -> Result<usize> {
        Ok(self.one(statement, params)?.count)
    }

    fn send(&self, statement: &str, params: &[SqlValue<'_>]) -> Result<()> {
        self.has_changed.set(true);
        self.queue.borrow_mut().push(statement, params);
        if self.queue.borrow().len() > MAX_QUEUED {
            self.exchange(Vec::new())?;
        }
        Ok(())
    }

    fn insert(&self, statement: &str, id_column: &str, params: &[SqlValue<'_>]) -> Result<i64> {
        let inserted = self.one(&format!("{statement} RETURNING {id_column}"), params)?;
        let row = inserted
            .rows
            .first()
            .ok_or_else(|| Error::internal("no row was inserted"))?;
        columns(row).get(0)
    }

    fn query(
        &self,
        statement: &str,
        params: &[SqlValue<'_>],
        visit: &mut RowVisitor<'_>,
    ) -> Result<()> {
        for row in &self.one(statement, params)?.rows {
            if visit(row)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn dialect(&self) -> &'static dyn Dialect {
        &PostgresDialect
    }

    fn remote(&self) -> Option<&dyn RemoteSql> {
        Some(self)
    }
}

impl RemoteSql for Transaction<'_> {
    fn query_all(&self, queries: &[Query<'_>]) -> Result<Vec<Rows>> {
        let statements = queries
            .iter()
            .map(|(text, params)| Statement::of(text, params));
        let boxed = |row| Box::new(row) as Box<dyn Columns>;
        let outcomes = self.exchange(statements.collect())?.into_iter();
        Ok(outcomes
            .map(|outcome| outcome.rows.into_iter().map(boxed).collect())
            .collect())
    }

    fn known_project(&self, name: &str) -> Option<Option<ProjectId>> {
        let known = self.projects.borrow().get(name).copied();
        if known.is_none() {
            self.backend.expect_project(name);
        }
        known
    }

    fn set_known_project(&self, name: &str, id: Option<ProjectId>) {
        self.projects.borrow_mut().insert(name.to_owned(), id);
    }

    fn lookups(&self) -> &RefCell<Lookups> {
        &self.lookups
    }

    fn check_access(&self, project: &str, writes: bool) -> Result<()> {
        self.access.check(project, writes)
    }

    fn lock_project(&self, name: &str) -> Result<()> {
        if let Locked::Projects(names) = &mut *self.locked.borrow_mut()
            && !names.iter().any(|locked| locked == name)
        {
            // What was read or drawn before the lock no longer holds.
            self.projects.borrow_mut().remove(name);
            self.rows.borrow_mut().clear();
            self.lookups.borrow_mut().clear();
            let key = SqlValue::Integer(self.backend.lock_key(Some(name)));
            self.one("SELECT pg_advisory_xact_lock(?)", &[key])?;
            names.push(name.to_owned());
        }
        Ok(())
    }

    fn next_row(&self) -> Result<Row> {
        let mut rows = self.rows.borrow_mut();
        if rows.is_empty() {
            *rows = reserved_rows(
                &self.one(RESERVE_ROWS, &[SqlValue::Integer(ROWS_PER_RESERVATION)])?,
            )?;
        }
        rows.pop()
            .ok_or_else(|| Error::internal("no row was reserved"))
    }

    fn host(&self) -> &str {
        &self.backend.host
    }
}

/// The rows that `RESERVE_ROWS` gave, the first one last.
pub fn reserved_rows(outcome: &Outcome) -> Result<Vec<Row>> {
    outcome
        .rows
        .iter()
        .rev()
        .map(|row| columns(row).get(0))
        .collect()
}
