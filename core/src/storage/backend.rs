//! What a back end provides besides statements: transactions, locks and maintenance.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::search_index::SearchIndex;
use super::sqlite::SqliteBackend;
use super::transaction::{Reader, State, Writer};
use crate::model::ModelSpec;
use crate::settings::Config;
use crate::support::server_url::ServerUrl;
use crate::support::{Error, Result, Watch};

/// How a write waits for the lock.
#[derive(Clone, Default)]
pub struct Wait {
    pub timeout: Duration,
    pub watch: Watch,
    /// Marks one of a long series of transactions, which lets single writes go first.
    pub is_bulk: bool,
    /// Does the work, and then rolls it back.
    pub is_dry_run: bool,
    /// Refuses to change any other project.
    pub only_project: Option<Arc<str>>,
    /// The only projects that the write changes, whose locks a server takes. `None` locks the whole store.
    pub projects: Option<Vec<String>>,
    /// How many fragments it may add, for which a server reserves rows.
    #[cfg_attr(not(feature = "postgres"), allow(dead_code))]
    pub new_rows: usize,
}

impl Wait {
    pub fn in_bulk(self) -> Self {
        Self {
            is_bulk: true,
            ..self
        }
    }

    /// For a write that changes only these projects.
    pub fn within<'a>(self, projects: impl IntoIterator<Item = &'a str>) -> Self {
        let names = BTreeSet::from_iter(projects).into_iter().map(str::to_owned);
        Self {
            projects: Some(names.collect()),
            ..self
        }
    }

    pub fn adding(self, new_rows: usize) -> Self {
        Self { new_rows, ..self }
    }
}

/// Chooses the model of a store that has to be created.
pub type FirstModel<'a> = &'a dyn Fn() -> Result<ModelSpec>;

/// What a server says about itself and about this connection.
pub struct ServerFacts {
    pub version: String,
    pub pgvector: String,
    pub schema: String,
    pub role: String,
    /// Each project that the role may use, and whether it may write. The owner has `EVERY_PROJECT`.
    pub projects: Vec<(String, bool)>,
    pub is_durable: bool,
    pub is_encrypted: bool,
    pub is_local: bool,
}

/// What only a store on a server has.
pub trait Server {
    /// The status as the latest transaction saw it. It saves a round trip, and may be out of date.
    fn last_status(&self) -> Result<(State, Arc<Config>)>;

    /// Reads as if `last_status` still held, which saves the round trip that starts a transaction. Fails
    /// if it did not.
    fn run_assumed_read(&self, work: &mut dyn FnMut(&Reader<'_>) -> Result<()>) -> Result<()>;

    /// How far the server's clock is ahead of this host's.
    fn clock_offset_micros(&self) -> i64;

    fn facts(&self) -> Result<ServerFacts>;

    fn grant(
        &self,
        writer: &mut Writer<'_>,
        role: &str,
        project: &str,
        can_write: bool,
    ) -> Result<()>;

    /// Takes away one project, or all. Returns how many grants there were.
    fn revoke(&self, writer: &mut Writer<'_>, role: &str, project: Option<&str>) -> Result<u64>;

    /// Each role, project and whether it may write, as far as this connection may see them.
    fn grants(&self, reader: &Reader<'_>) -> Result<Vec<(String, String, bool)>>;
}

/// A place where a store is kept. Callers use the typed `read` and `write` below.
pub trait Backend: Send + Sync {
    fn path(&self) -> &Path;

    fn is_read_only(&self) -> bool;

    fn server(&self) -> Option<&dyn Server> {
        None
    }

    fn search_index(&self) -> &dyn SearchIndex;

    /// The store's current counters and configuration. This is cheaper than a transaction.
    fn status(&self) -> Result<(State, Arc<Config>)>;

    /// Calls `work` once, on one snapshot. It never waits for a writer.
    fn run_read(&self, work: &mut dyn FnMut(&Reader<'_>) -> Result<()>) -> Result<()>;

    /// Calls `work` once, in one transaction, which is durable when this returns.
    fn run_write(
        &self,
        wait: &Wait,
        work: &mut dyn FnMut(&mut Writer<'_>) -> Result<()>,
    ) -> Result<()>;

    /// Calls `work` if the write lock is free right now, and does not wait for the disk.
    fn write_if_free(&self, work: &dyn Fn(&Reader<'_>) -> Result<()>) -> Result<()>;

    /// Erases the remains of deleted text. Returns false if other processes currently prevent that.
    fn purge(&self, wait: &Wait) -> Result<bool>;

    /// The problems that an integrity check finds.
    fn integrity_problems(&self) -> Result<Vec<String>>;

    /// Copies one snapshot into the empty file at `target`, while others go on writing.
    fn copy_to(&self, target: &Path) -> Result<()>;

    /// The names of the files that contain any of the texts, ignoring ASCII case, and how many
    /// bytes were read.
    fn files_containing(&self, texts: &[String]) -> Result<(Vec<&'static str>, u64)>;

    fn bytes_on_disk(&self) -> u64;

    /// Closes all connections and drops all caches. Later calls fail.
    fn close(&self);
}

/// Opens the store at `path`. With `create_with`, a missing one is created with that model.
pub fn open_backend(
    path: &Path,
    read_only: bool,
    create_with: Option<FirstModel<'_>>,
    wait: &Wait,
) -> Result<Arc<dyn Backend>> {
    match ServerUrl::parse(path) {
        None => Ok(SqliteBackend::open(path, read_only, create_with, wait)?),
        #[cfg(feature = "postgres")]
        Some(url) => Ok(super::postgres::PostgresBackend::open(
            &url,
            read_only,
            create_with,
            wait,
        )?),
        #[cfg(not(feature = "postgres"))]
        Some(_) => Err(Error::invalid(
            "this build cannot open a server; build it with the cargo feature postgres",
        )),
    }
}

impl dyn Backend + '_ {
    /// Runs `work` on one snapshot. It never waits for a writer.
    pub fn read<T>(&self, work: impl FnOnce(&Reader<'_>) -> Result<T>) -> Result<T> {
        once(work, |work| self.run_read(work))
    }

    /// As `read`, with `Server::run_assumed_read`.
    pub fn read_assuming<T>(&self, work: impl FnOnce(&Reader<'_>) -> Result<T>) -> Result<T> {
        match self.server() {
            Some(server) => once(work, |work| server.run_assumed_read(work)),
            None => self.read(work),
        }
    }

    /// Runs `work` in one transaction, which is durable when this returns.
    pub fn write<T>(
        &self,
        wait: &Wait,
        work: impl FnOnce(&mut Writer<'_>) -> Result<T>,
    ) -> Result<T> {
        let _span = tracing::debug_span!("write").entered();
        self.check_writable()?;
        let mut work = Some(work);
        let mut result = None;
        self.run_write(wait, &mut |writer| {
            writer.only_project.clone_from(&wait.only_project);
            result = work.take().map(|work| work(writer)).transpose()?;
            Ok(())
        })?;
        result.ok_or_else(not_run_once)
    }

    pub fn check_writable(&self) -> Result<()> {
        if self.is_read_only() {
            return Err(Error::invalid(
                "the store was opened read-only; open it without read_only to write",
            ));
        }
        Ok(())
    }
}

/// Passes `work` to a function that takes an untyped callback, and returns its result.
fn once<T>(
    work: impl FnOnce(&Reader<'_>) -> Result<T>,
    run: impl FnOnce(&mut dyn FnMut(&Reader<'_>) -> Result<()>) -> Result<()>,
) -> Result<T> {
    let mut work = Some(work);
    let mut result = None;
    run(&mut |reader| {
        result = work.take().map(|work| work(reader)).transpose()?;
        Ok(())
    })?;
    result.ok_or_else(not_run_once)
}

fn not_run_once() -> Error {
    Error::internal("the back end did not run a transaction exactly once")
}
