//! A store on a server: its reads, writes and commits.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::address::Address;
use super::begin::{Purpose, START_PATIENCE, Seen};
use super::errors::{Disconnected, Refused, is_caused_by};
use super::index::{PostgresIndex, PostingUpdate};
use super::pool::Pool;
use super::schema::{self, Schema};
use super::statement::Statement;
use super::transaction::{Locked, Transaction};
use super::{access, health};
use crate::settings::Config;
use crate::storage::backend::{Backend, FirstModel, Server, ServerFacts, Wait};
use crate::storage::search_index::SearchIndex;
use crate::storage::transaction::{Reader, State, Writer};
use crate::support::fork::{Gate, lock};
use crate::support::server_url::ServerUrl;
use crate::support::{Error, ErrorKind, Result, Watch, random_bits};

/// The ids of this many recently used projects come with the start of each transaction.
const EXPECTED_PROJECTS: usize = 4;
/// The least time for which a lost commit is looked for.
const MIN_RECOVERY: Duration = Duration::from_secs(2);
/// About one commit in this many removes the old receipts.
const COMMITS_PER_CLEANUP: i64 = 256;
const DROP_OLD_RECEIPTS: &str = "DELETE FROM receipts WHERE token IN (
    SELECT token FROM receipts WHERE at < now() - interval '1 hour' FOR UPDATE SKIP LOCKED)";

pub struct PostgresBackend {
    /// The URL without its password.
    location: PathBuf,
    read_only: bool,
    index: PostgresIndex,
    pub(super) timeout: Duration,
    pub(super) pool: Pool,
    pub(super) schema: Schema,
    pub(super) host: String,
    pub(super) seen: Mutex<Option<Seen>>,
    pub(super) expected_projects: Mutex<VecDeque<String>>,
    pub(super) clock_offset: AtomicI64,
}

impl PostgresBackend {
    /// Opens the store. With `create_with`, its tables are made if they are missing.
    pub fn open(
        url: &ServerUrl<'_>,
        read_only: bool,
        create_with: Option<FirstModel<'_>>,
        wait: &Wait,
    ) -> Result<Arc<Self>> {
        let location = url.to_string();
        let opened = Address::of(url, wait.timeout).and_then(|address| {
            let named_schema = address.schema.clone();
            let pool = Pool::new(address);
            let schema = schema::find_or_create(&pool.lease()?, named_schema, create_with)?;
            Ok((pool, schema))
        });
        let (pool, schema) = opened.map_err(|error| error.about(&location))?;
        Ok(Arc::new(Self {
            location: location.into(),
            read_only,
            index: PostgresIndex::default(),
            timeout: wait.timeout,
            pool,
            schema,
            host: format!("{}:", whoami::hostname().unwrap_or_default()),
            seen: Mutex::default(),
            expected_projects: Mutex::default(),
            clock_offset: AtomicI64::new(0),
        }))
    }

    pub(super) fn expect_project(&self, name: &str) {
        let mut names = lock(&self.expected_projects);
        names.retain(|known| known != name);
        names.push_front(name.to_owned());
        names.truncate(EXPECTED_PROJECTS);
    }

    /// If the connection is lost during the commit, a receipt tells what became of it. The
    /// transaction's id would not, since a server that crashes may give it out again.
    fn commit(&self, transaction: Transaction<'_>, wait: &Wait) -> Result<()> {
        let token = random_bits()? as i64;
        let mut statements = vec![Statement::new(
            "INSERT INTO receipts (token) VALUES (?)",
            [token],
        )?];
        statements.extend(
            (token % COMMITS_PER_CLEANUP == 0).then(|| Statement::plain(DROP_OLD_RECEIPTS)),
        );
        statements.push(Statement::plain("COMMIT"));
        let committed = transaction.exchange(statements);
        transaction.lease.is_in_transaction.set(false);
        drop(transaction);
        match committed {
            Err(error) if is_caused_by::<Disconnected>(&error) => {}
            other => return other.map(drop),
        }
        // Taking the same locks waits until the server is done with the lost transaction.
        let wait = Wait {
            timeout: wait.timeout.max(MIN_RECOVERY),
            new_rows: 0,
            ..wait.clone()
        };
        let receipt = self.begin(Purpose::Write(&wait)).and_then(|(again, _)| {
            again.exchange(vec![Statement::new(
                "SELECT token FROM receipts WHERE token = ?",
                [token],
            )?])
        });
        let outcome =
            match receipt.map(|outcomes| outcomes.iter().any(|outcome| !outcome.rows.is_empty())) {
                Ok(true) => return Ok(()),
                Ok(false) => "the write was not stored",
                Err(_) => "it is not known whether the write was stored",
            };
        let message = format!(
            "the connection was lost at the commit, and {outcome}; repeat it, which is safe"
        );
        Err(Error::new(ErrorKind::Io, message).about(self.location.display()))
    }

    /// Adds the store's location, or the role and the project, to an error from the server.
    fn explained(&self, error: Error, projects: Option<&[String]>) -> Error {
        if is_caused_by::<Refused>(&error) {
            let _gate = Gate::enter();
            let last_used = lock(&self.expected_projects).front().cloned();
            let project = projects
                .and_then(|names| names.first().cloned())
                .or(last_used);
            access::refusal(&self.schema.role, project.as_deref(), error.message())
        } else if is_caused_by::<Disconnected>(&error)
            || matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::NewerSchema)
        {
            error.about(self.location.display())
        } else {
            error
        }
    }
}

impl Backend for PostgresBackend {
    fn path(&self) -> &Path {
        &self.location
    }

    fn is_read_only(&self) -> bool {
        self.read_only
    }

    fn server(&self) -> Option<&dyn Server> {
        Some(self)
    }

    fn search_index(&self) -> &dyn SearchIndex {
        &self.index
    }

    fn status(&self) -> Result<(State, Arc<Config>)> {
        let current = self.pool.start(self.timeout, &Watch::default(), |lease| {
            self.read_state(
                lease
                    .exchange(vec![self.state_query()?], START_PATIENCE)?
                    .first(),
            )
        });
        let seen = current
            .and_then(|(.., seen)| seen.map_or_else(|| Ok(self.begin(Purpose::Read)?.1), Ok));
        seen.map(|seen| (seen.state, seen.config))
            .map_err(|error| self.explained(error, None))
    }

    fn run_read(&self, work: &mut dyn FnMut(&Reader<'_>) -> Result<()>) -> Result<()> {
        let read = self.begin(Purpose::Read).and_then(|(transaction, seen)| {
            work(&Reader::new(&transaction, seen.state, seen.config))
        });
        read.map_err(|error| self.explained(error, None))
    }

    fn run_write(
        &self,
        wait: &Wait,
        work: &mut dyn FnMut(&mut Writer<'_>) -> Result<()>,
    ) -> Result<()> {
        let written = self
            .begin(Purpose::Write(wait))
            .and_then(|(transaction, seen)| {
                let reader = Reader::new(&transaction, seen.state, seen.config);
                let mut writer = Writer::new(reader, || Box::new(PostingUpdate::default()));
                work(&mut writer)?;
                if wait.is_dry_run {
                    return transaction.exchange(Vec::new()).map(drop);
                }
                if writer.config.version != seen.state.settings_version {
                    *lock(&self.seen) = None;
                }
                writer.finish()?;
                if transaction.has_changed.get() {
                    self.commit(transaction, wait)
                } else {
                    Ok(())
                }
            });
        written.map_err(|error| self.explained(error, wait.projects.as_deref()))
    }

    /// It takes one round trip, and gives way at once to a writer that holds one of its rows.
    fn write_if_free(&self, work: &dyn Fn(&Reader<'_>) -> Result<()>) -> Result<()> {
        let (state, config) = self.last_status()?;
        let transaction = Transaction::new(self, self.pool.lease()?, Locked::Everything);
        work(&Reader::new(&transaction, state, config))?;
        let mut statements = self.opening(Purpose::BestEffort, Duration::ZERO)?;
        statements.extend(transaction.queue.borrow_mut().take());
        statements.push(Statement::plain("COMMIT"));
        transaction.lease.is_in_transaction.set(false);
        match transaction.lease.exchange(statements, START_PATIENCE) {
            // A role that only reads leaves no trace, and another try would be refused too.
            Err(error) if is_caused_by::<Refused>(&error) => Ok(()),
            written => written.map(drop),
        }
    }

    fn purge(&self, _: &Wait) -> Result<bool> {
        Ok(true)
    }

    fn integrity_problems(&self) -> Result<Vec<String>> {
        (self as &dyn Backend).read(|reader| health::missing_objects(reader, &self.schema))
    }

    fn copy_to(&self, _: &Path) -> Result<()> {
        Err(Error::invalid(
            "a store on a server has no file to back up; use pg_dump, or run `export()` or `copy_to(FILE)`",
        ))
    }

    fn files_containing(&self, _: &[String]) -> Result<(Vec<&'static str>, u64)> {
        Ok((Vec::new(), 0))
    }

    fn bytes_on_disk(&self) -> u64 {
        let bytes = (self as &dyn Backend).read(|reader| health::table_bytes(reader, &self.schema));
        bytes.unwrap_or(0)
    }

    fn close(&self) {
        self.pool.close();
    }
}

impl Server for PostgresBackend {
    fn last_status(&self) -> Result<(State, Arc<Config>)> {
        let seen = {
            let _gate = Gate::enter();
            lock(&self.seen).clone()
        };
        seen.map_or_else(|| self.status(), |seen| Ok((seen.state, seen.config)))
    }

    fn run_assumed_read(&self, work: &mut dyn FnMut(&Reader<'_>) -> Result<()>) -> Result<()> {
        let Some((transaction, seen)) = self.begin_assuming()? else {
            return self.run_read(work);
        };
        work(&Reader::new(&transaction, seen.state, seen.config))?;
        transaction.exchange(Vec::new()).map(drop)
    }

    fn clock_offset_micros(&self) -> i64 {
        self.clock_offset.load(Ordering::Relaxed)
    }

    fn facts(&self) -> Result<ServerFacts> {
        let (transaction, seen) = self.begin(Purpose::Read)?;
        health::facts(&transaction, &self.schema, &seen.access)
    }

    fn grant(
        &self,
        writer: &mut Writer<'_>,
        role: &str,
        project: &str,
        can_write: bool,
    ) -> Result<()> {
        access::grant(writer, &self.schema, role, project, can_write)
    }

    fn revoke(&self, writer: &mut Writer<'_>, role: &str, project: Option<&str>) -> Result<u64> {
        access::revoke(writer, &self.schema, role, project)
    }

    fn grants(&self, reader: &Reader<'_>) -> Result<Vec<(String, String, bool)>> {
        access::all_grants(reader)
    }
}
