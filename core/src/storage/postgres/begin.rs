//! Starts a transaction in one round trip: its settings, its locks and the store's state.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::access::Access;
use super::backend::PostgresBackend;
use super::connection::Outcome;
use super::pool::Lease;
use super::schema;
use super::statement::Statement;
use super::transaction::{Locked, RESERVE_ROWS, Transaction, columns, reserved_rows};
use crate::model::{GLOBAL, ProjectId};
use crate::settings::Config;
use crate::storage::backend::Wait;
use crate::storage::tables::load_config;
use crate::storage::transaction::State;
use crate::storage::value::damaged;
use crate::support::fork::lock;
use crate::support::{Clock, Error, ErrorKind, Result, SystemClock};

/// How long a server may take to start a transaction, besides any wait for a lock.
pub const START_PATIENCE: Duration = Duration::from_secs(15);
/// A wait for a lock is cut into slices of this length, between which it can be interrupted.
const LOCK_SLICE: Duration = Duration::from_secs(2);
/// A write to more projects than this locks the whole store, which spares the server's lock table.
const MAX_PROJECT_LOCKS: usize = 16;
/// Changes are numbered from the same sequence as rows, and most writes make a few.
const SPARE_ROWS: i64 = 4;
/// A smaller difference between the clocks is within the error of measuring it.
const MIN_CLOCK_OFFSET_MICROS: i64 = 500_000;

/// A write reads at READ COMMITTED, since a snapshot would be older than its wait for the locks.
const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

/// Settings for one transaction. The statements are written to be joined through indexes, and a
/// planner that lacks statistics, as it does during a bulk load, would do worse.
const SET_UP: &str =
    "SELECT set_config('search_path', ?1, TRUE), set_config('lock_timeout', ?2, TRUE),
    set_config('idle_in_transaction_session_timeout', ?3, TRUE),
    set_config('synchronous_commit', CASE WHEN NOT ?4 THEN 'off'
        ELSE replace(current_setting('synchronous_commit'), 'off', 'on') END, TRUE),
    set_config('jit', 'off', TRUE), set_config('enable_seqscan', 'off', TRUE),
    set_config('enable_hashjoin', 'off', TRUE), set_config('enable_mergejoin', 'off', TRUE)";

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Read,
    Write(&'a Wait),
    /// A write that need not be durable, and takes no project's lock.
    BestEffort,
}

pub type Projects = HashMap<String, Option<ProjectId>>;

/// What the latest transaction saw.
#[derive(Clone)]
pub struct Seen {
    store_id: String,
    pub state: State,
    pub config: Arc<Config>,
    pub access: Arc<Access>,
    /// The ids of the projects that came with its start. `None` for one that did not exist.
    projects: Arc<Projects>,
}

impl PostgresBackend {
    /// The advisory lock of a project, or of the whole store.
    pub(super) fn lock_key(&self, project: Option<&str>) -> i64 {
        schema::lock_key(&self.schema.name, project)
    }

    /// It names its schema, so that it also runs outside a transaction.
    pub(super) fn state_query(&self) -> Result<Statement> {
        let schema = &self.schema.quoted;
        let query = format!(
            "SELECT (row_security_active(?1::regclass) OR EXISTS (SELECT FROM {schema}.projects))::int,
                 settings_version, analyzer, model, next_model, NULL, EXISTS (SELECT FROM {schema}.waiting),
                 store_id, format, (extract(epoch FROM clock_timestamp()) * 1e6)::bigint
             FROM {schema}.state"
        );
        Statement::new(&query, [format!("{schema}.state")])
    }

    /// The state, the store's id, and what was seen before if the settings are still the same.
    pub(super) fn read_state(
        &self,
        outcome: Option<&Outcome>,
    ) -> Result<(State, String, Option<Seen>)> {
        let row = outcome.and_then(|outcome| outcome.rows.first());
        let row = columns(row.ok_or_else(|| damaged("its state cannot be read"))?);
        let state = State::from_row(row)?;
        let store_id: String = row.get(State::COLUMN_COUNT)?;
        schema::check_format(row.get(State::COLUMN_COUNT + 1)?)?;
        let offset = row.get::<i64>(State::COLUMN_COUNT + 2)? - SystemClock.now().as_micros();
        if (offset - self.clock_offset.load(Ordering::Relaxed)).abs() >= MIN_CLOCK_OFFSET_MICROS {
            self.clock_offset.store(offset, Ordering::Relaxed);
        }
        let mut seen = lock(&self.seen);
        let is_current = |seen: &&mut Seen| {
            seen.store_id == store_id && seen.config.version == state.settings_version
        };
        let seen = seen.as_mut().filter(is_current).map(|seen| {
            seen.state = state;
            seen.clone()
        });
        Ok((state, store_id, seen))
    }

    pub(super) fn opening(
        &self,
        purpose: Purpose<'_>,
        lock_timeout: Duration,
    ) -> Result<Vec<Statement>> {
        let (begin, idle_timeout) = match purpose {
            Purpose::Read => (BEGIN_READ, "0"),
            // The timeout frees the locks of a client that has vanished.
            _ => (BEGIN_WRITE, "60s"),
        };
        let lock_timeout = format!("{}ms", lock_timeout.as_millis().max(1));
        let is_durable = !matches!(purpose, Purpose::BestEffort);
        let set_up = Statement::new(
            SET_UP,
            (
                &self.schema.search_path,
                lock_timeout,
                idle_timeout,
                is_durable,
            ),
        )?;
        Ok(vec![Statement::plain(begin), set_up])
    }

    /// Every write shares the store's lock, and takes those of its projects in one order.
    fn lock_statements(&self, locked: &Locked) -> Result<Vec<Statement>> {
        let store = [self.lock_key(None)];
        let Locked::Projects(names) = locked else {
            return Ok(vec![Statement::new(
                "SELECT pg_advisory_xact_lock(?)",
                store,
            )?]);
        };
        let mut keys: Vec<i64> = names.iter().map(|name| self.lock_key(Some(name))).collect();
        keys.sort_unstable();
        Ok(vec![
            Statement::new("SELECT pg_advisory_xact_lock_shared(?)", store)?,
            Statement::new(
                "SELECT pg_advisory_xact_lock(key) FROM unnest(?) AS key",
                [&keys[..]],
            )?,
        ])
    }

    fn try_begin<'a>(
        &'a self,
        lease: Lease<'a>,
        purpose: Purpose<'_>,
        lock_timeout: Duration,
    ) -> Result<(Transaction<'a>, Seen)> {
        let mut names: Vec<String> = lock(&self.expected_projects).iter().cloned().collect();
        names.push(GLOBAL.to_owned());
        let mut statements = self.opening(purpose, lock_timeout)?;
        let (mut locked, mut new_rows) = (Locked::Everything, 0);
        if let Purpose::Write(wait) = purpose {
            if let Some(projects) = wait
                .projects
                .as_ref()
                .filter(|names| names.len() <= MAX_PROJECT_LOCKS)
            {
                names.extend_from_slice(projects);
                locked = Locked::Projects(projects.clone());
            }
            new_rows = wait.new_rows as i64 + SPARE_ROWS;
            statements.extend(self.lock_statements(&locked)?);
            statements.push(Statement::plain("SET LOCAL lock_timeout = '30s'"));
        }
        let opening = statements.len();
        statements.extend([self.state_query()?, projects_query(&names)?]);
        statements.extend(
            (new_rows > 0)
                .then(|| Statement::new(RESERVE_ROWS, [new_rows]))
                .transpose()?,
        );

        let mut transaction = Transaction::new(self, lease, locked);
        let outcomes = transaction
            .lease
            .exchange(statements, lock_timeout + START_PATIENCE)?
            .split_off(opening);
        let projects = Arc::new(read_projects(names, &outcomes[1])?);
        transaction.projects = Projects::clone(&projects).into();
        transaction.rows = outcomes
            .get(2)
            .map(reserved_rows)
            .transpose()?
            .unwrap_or_default()
            .into();
        let seen = match self.read_state(outcomes.first())? {
            (.., Some(seen)) => seen,
            (state, store_id, None) => {
                let config = Arc::new(load_config(&transaction, &state, schema::FORMAT)?);
                let access = Arc::new(Access::read(&transaction)?);
                lock(&self.seen)
                    .insert(Seen {
                        store_id,
                        state,
                        config,
                        access,
                        projects: Arc::default(),
                    })
                    .clone()
            }
        };
        transaction.access = seen.access.clone();
        lock(&self.seen)
            .iter_mut()
            .for_each(|latest| latest.projects = projects.clone());
        Ok((transaction, seen))
    }

    /// A read whose start goes with its first query. `None` if nothing has been seen yet.
    pub(super) fn begin_assuming(&self) -> Result<Option<(Transaction<'_>, Seen)>> {
        let lease = self.pool.lease()?;
        let Some(seen) = lock(&self.seen).clone() else {
            return Ok(None);
        };
        let mut transaction = Transaction::new(self, lease, Locked::Everything);
        transaction.projects = Projects::clone(&seen.projects).into();
        transaction.access = seen.access.clone();
        transaction.assumed = Some(seen.clone()).into();
        Ok(Some((transaction, seen)))
    }

    /// Starts such a read, and runs its first statements. Fails unless all is as it was seen.
    pub(super) fn start_assumed(
        &self,
        lease: &Lease<'_>,
        assumed: &Seen,
        first: Vec<Statement>,
    ) -> Result<Vec<Outcome>> {
        let names: Vec<String> = assumed.projects.keys().cloned().collect();
        let mut statements = self.opening(Purpose::Read, LOCK_SLICE)?;
        let opening = statements.len();
        statements.extend(
            [self.state_query()?, projects_query(&names)?]
                .into_iter()
                .chain(first),
        );
        let mut outcomes = lease
            .exchange(statements, START_PATIENCE)?
            .split_off(opening);
        let (state, store_id, _) = self.read_state(outcomes.first())?;
        let is_same = store_id == assumed.store_id
            && (state.settings_version, state.analyzer, state.has_waiting)
                == (
                    assumed.state.settings_version,
                    assumed.state.analyzer,
                    assumed.state.has_waiting,
                )
            && read_projects(names, &outcomes[1])? == *assumed.projects;
        if is_same {
            Ok(outcomes.split_off(2))
        } else {
            Err(Error::new(
                ErrorKind::Busy,
                "the store has just changed; try again",
            ))
        }
    }

    /// Waits for the locks, and for a server that is away, for as long as the timeout allows.
    pub(super) fn begin(&self, purpose: Purpose<'_>) -> Result<(Transaction<'_>, Seen)> {
        let for_reading = Wait {
            timeout: self.timeout,
            ..Wait::default()
        };
        let wait = if let Purpose::Write(wait) = purpose {
            wait
        } else {
            &for_reading
        };
        let began = Instant::now();
        loop {
            let left = wait.timeout.saturating_sub(began.elapsed());
            match self.pool.start(left, &wait.watch, |lease| {
                self.try_begin(lease, purpose, left.min(LOCK_SLICE))
            }) {
                Err(error) if error.kind() == ErrorKind::Busy && began.elapsed() < wait.timeout => {
                    wait.watch.check()?
                }
                result => return result,
            }
        }
    }
}

fn projects_query(names: &[String]) -> Result<Statement> {
    Statement::new(
        "SELECT name, id FROM projects WHERE name = ANY (?)",
        [names],
    )
}

fn read_projects(names: Vec<String>, outcome: &Outcome) -> Result<Projects> {
    let missing = names.into_iter().map(|name| Ok((name, None)));
    missing
        .chain(outcome.rows.iter().map(|row| columns(row).tuple()))
        .collect()
}
