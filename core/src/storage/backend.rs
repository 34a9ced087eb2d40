//! What a back end provides besides statements: transactions, locks and maintenance.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::search_index::SearchIndex;
use super::sqlite::SqliteBackend;
use super::transaction::{Reader, State, Writer};
use crate::model::ModelSpec;
use crate::settings::Config;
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
}

impl Wait {
    pub fn in_bulk(self) -> Self {
        Self {
            is_bulk: true,
            ..self
        }
    }
}

/// A place where a store is kept. Callers use the typed `read` and `write` below.
pub trait Backend: Send + Sync {
    fn path(&self) -> &Path;

    fn is_read_only(&self) -> bool;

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
    create_with: Option<&ModelSpec>,
    wait: &Wait,
) -> Result<Arc<dyn Backend>> {
    Ok(SqliteBackend::open(path, read_only, create_with, wait)?)
}

impl dyn Backend + '_ {
    /// Runs `work` on one snapshot. It never waits for a writer.
    pub fn read<T>(&self, work: impl FnOnce(&Reader<'_>) -> Result<T>) -> Result<T> {
        let mut work = Some(work);
        let mut result = None;
        self.run_read(&mut |reader| {
            result = work.take().map(|work| work(reader)).transpose()?;
            Ok(())
        })?;
        result.ok_or_else(not_run_once)
    }

    /// Runs `work` in one transaction, which is durable when this returns.
    pub fn write<T>(
        &self,
        wait: &Wait,
        work: impl FnOnce(&mut Writer<'_>) -> Result<T>,
    ) -> Result<T> {
        self.check_writable()?;
        let mut work = Some(work);
        let mut result = None;
        self.run_write(wait, &mut |writer| {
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

fn not_run_once() -> Error {
    Error::internal("the back end did not run a transaction exactly once")
}
