//! A store's connections in one process, and how they wait for the write lock.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use super::connection::{Connection, damaged, not_a_store, wal_path};
use super::migrate;
use super::migrate::FORMAT;
use super::stamp::{RENEW, Stamp};
use crate::model::ModelSpec;
use crate::settings::Config;
use crate::storage::tables::load;
use crate::storage::transaction::{Reader, State, Writer};
use crate::support::fork::{Gate, before_fork, lock};
use crate::support::{Error, ErrorKind, Result, Watch, paths};

/// SQLite's lock has no queue. So bulk work leaves a gap between its transactions and polls slowly,
/// while a single write polls fast enough to land in any gap.
const EAGER_POLL: Duration = Duration::from_micros(500);
const BULK_GAP: Duration = Duration::from_millis(4);
const BULK_POLL: Duration = Duration::from_millis(10);
/// A reader is held up only while another connection recovers or removes the WAL.
const READ_TIMEOUT: Duration = Duration::from_secs(30);
/// SQLite starts the WAL over only at a moment without readers. Where there is none, a write that takes the WAL past
/// another step of this size, from the third on, holds other writers back until the readers have moved on.
const WAL_STEP: u64 = 16 << 20;
const WAL_TIMEOUT: Duration = Duration::from_millis(200);

/// How a write waits for the lock.
#[derive(Clone, Default)]
pub struct Wait {
    pub timeout: Duration,
    pub watch: Watch,
    /// One of many transactions, which lets single writes go first.
    pub is_bulk: bool,
    /// The work is done, and rolled back.
    pub is_dry_run: bool,
}

impl Wait {
    pub fn in_bulk(self) -> Self {
        Self {
            is_bulk: true,
            ..self
        }
    }

    /// Repeats `attempt` while it finds the store busy.
    pub(in crate::storage) fn retry<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let start = Instant::now();
        loop {
            match attempt() {
                Err(error) if error.kind() == ErrorKind::Busy && start.elapsed() < self.timeout => {
                    self.watch.check()?;
                    // Uneven, so that processes that started together do not collide for ever.
                    let jitter = 0.5 + f64::from(start.elapsed().subsec_nanos() % 1000) / 1000.0;
                    std::thread::sleep(
                        if self.is_bulk { BULK_POLL } else { EAGER_POLL }.mul_f64(jitter),
                    );
                }
                result => return result,
            }
        }
    }
}

type Pool = Mutex<Vec<Connection>>;

static POOLS: Mutex<Vec<Weak<Pool>>> = Mutex::new(Vec::new());

/// Closes every connection of this process. Only for a fork, when none is in use.
fn close_idle_connections() {
    lock(&POOLS)
        .iter()
        .filter_map(Weak::upgrade)
        .for_each(|pool| drain(&pool));
}

fn drain(pool: &Pool) {
    lock(pool).clear();
}

pub struct Database {
    path: PathBuf,
    read_only: bool,
    closed: AtomicBool,
    idle: Arc<Pool>,
    config: Mutex<Option<Arc<Config>>>,
    last_bulk_commit: Mutex<Option<Instant>>,
    /// That of the latest snapshot.
    stamp: Mutex<Option<Stamp>>,
}

impl Database {
    /// Opens the store. With `create_with`, a missing one is created with that model.
    pub fn open(
        path: &Path,
        read_only: bool,
        create_with: Option<&ModelSpec>,
        wait: &Wait,
    ) -> Result<Self> {
        let database = Self {
            path: locate(path, create_with.is_some())?,
            read_only,
            closed: AtomicBool::new(false),
            idle: Arc::default(),
            config: Mutex::default(),
            last_bulk_commit: Mutex::default(),
            stamp: Mutex::default(),
        };
        {
            let _gate = Gate::enter();
            before_fork(close_idle_connections);
            let mut pools = lock(&POOLS);
            pools.retain(|pool| pool.strong_count() > 0);
            pools.push(Arc::downgrade(&database.idle));
        }
        // A current store opens without the write lock, so readers never queue behind a writer.
        let patient = Wait {
            timeout: wait.timeout.max(READ_TIMEOUT),
            ..wait.clone()
        };
        let upgraded = patient.retry(|| {
            let lease = database.lease()?;
            match (migrate::format_of(&lease.sql)?, create_with) {
                (FORMAT, _) => Ok(()),
                (0, None) => Err(no_store(path)),
                (_, model) => {
                    lease.run("BEGIN IMMEDIATE")?;
                    migrate::upgrade(&lease.sql, model.unwrap_or(&ModelSpec::None))?;
                    lease.run("COMMIT")
                }
            }
        });
        upgraded.map_err(|error| database.name_file(error))?;
        Ok(database)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// The main file and its WAL.
    pub fn bytes_on_disk(&self) -> u64 {
        [self.path.clone(), wal_path(&self.path)]
            .iter()
            .filter_map(|path| path.metadata().ok())
            .map(|file| file.len())
            .sum()
    }

    /// Runs `work` on one snapshot. It never waits for a writer.
    pub fn read<T>(&self, work: impl FnOnce(&Reader<'_>) -> Result<T>) -> Result<T> {
        let wait = Wait {
            timeout: READ_TIMEOUT,
            ..Wait::default()
        };
        let result = wait
            .retry(|| self.begin("BEGIN"))
            .and_then(|(lease, state, config)| work(&Reader::new(&lease.sql, state, config)));
        result.map_err(|error| self.name_file(error))
    }

    /// Runs `work` in one transaction, which is on disk when this returns.
    pub fn write<T>(
        &self,
        wait: &Wait,
        work: impl FnOnce(&mut Writer<'_>) -> Result<T>,
    ) -> Result<T> {
        self.check_writable()?;
        if wait.is_bulk {
            let last_commit = (Gate::enter(), *lock(&self.last_bulk_commit)).1;
            std::thread::sleep(
                last_commit.map_or(Duration::ZERO, |at| BULK_GAP.saturating_sub(at.elapsed())),
            );
        }
        let result = wait.retry(|| self.begin("BEGIN IMMEDIATE")).and_then(|(lease, state, config)| {
            let wal_steps = || wal_path(&self.path).metadata().map_or(0, |wal| wal.len() / WAL_STEP);
            let steps_before = wal_steps().max(2);
            let mut writer = Writer::new(Reader::new(&lease.sql, state, config));
            let result = work(&mut writer)?;
            if wait.is_dry_run {
                lease.run("ROLLBACK")?;
            } else {
                writer.finish()?;
                lease.run("COMMIT")?;
            }
            if wait.is_bulk {
                *lock(&self.last_bulk_commit) = Some(Instant::now());
            }
            if !lease.is_current() {
                let advice = "was removed or replaced during the write, which may be lost; repeat the write";
                return Err(Error::new(ErrorKind::Io, format!("{} or its WAL {advice}", self.path.display())));
            }
            if wal_steps() > steps_before {
                // The write is safe either way, and the next step tries again.
                let _ = lease.empty_wal(WAL_TIMEOUT);
            }
            Ok(result)
        });
        result.map_err(|error| self.name_file(error))
    }

    /// Runs `work` if the lock is free right now, and does not wait for the disk.
    pub fn write_if_free(&self, work: impl FnOnce(&Reader<'_>) -> Result<()>) -> Result<()> {
        self.check_writable()?;
        let lease = self.lease()?;
        let known = *lock(&self.stamp);
        lease.sql.execute_batch("PRAGMA synchronous = NORMAL")?;
        let result = lease.run("BEGIN IMMEDIATE").and_then(|()| {
            let (state, config) = self.snapshot(&lease, known)?;
            let reader = Reader::new(&lease.sql, state, config);
            work(&reader)?;
            reader.execute(&format!("UPDATE state SET {RENEW}"), [])?;
            lease.run("COMMIT")
        });
        lease.roll_back();
        // A connection that stayed at NORMAL would acknowledge later writes too early.
        if lease
            .sql
            .execute_batch("PRAGMA synchronous = FULL")
            .is_err()
        {
            lease.discard();
        }
        result
    }

    pub fn check_writable(&self) -> Result<()> {
        if self.read_only {
            Err(Error::invalid(
                "the store was opened read-only; open it without read_only to write",
            ))
        } else {
            Ok(())
        }
    }

    pub fn close(&self) {
        let _gate = Gate::enter();
        self.closed.store(true, Ordering::SeqCst);
        drain(&self.idle);
    }

    pub(in crate::storage) fn lease(&self) -> Result<Lease<'_>> {
        let gate = Gate::enter();
        if self.closed.load(Ordering::SeqCst) {
            return Err(Error::invalid("the store is closed; open it again"));
        }
        let idle = lock(&self.idle).pop();
        let connection = match idle {
            Some(connection) if connection.is_current() => connection,
            stale => {
                if let Some(stale) = stale {
                    drop(stale);
                    drain(&self.idle);
                }
                let _creating = lock(&CREATING);
                Connection::open(&self.path, self.read_only)?
            }
        };
        Ok(Lease {
            connection: Some(connection),
            database: self,
            _gate: gate,
        })
    }

    fn begin(&self, statement: &str) -> Result<(Lease<'_>, State, Arc<Config>)> {
        let lease = self.lease()?;
        let known = *lock(&self.stamp);
        lease.run(statement)?;
        let (state, config) = self.snapshot(&lease, known)?;
        Ok((lease, state, config))
    }

    /// `known` is a stamp from before the transaction began. What this process holds in memory is of that store.
    fn snapshot(&self, lease: &Lease<'_>, known: Option<Stamp>) -> Result<(State, Arc<Config>)> {
        let state = State::read(&lease.sql)?;
        if known.is_some_and(|known| !state.stamp.follows(known)) {
            let advice =
                "was replaced by another store or an earlier copy while it was open; open it again";
            return Err(Error::new(
                ErrorKind::Io,
                format!("{} {advice}", self.path.display()),
            ));
        }
        *lock(&self.stamp) = Some(state.stamp);
        let mut cached = lock(&self.config);
        let config = match cached
            .as_ref()
            .filter(|config| config.version == state.settings_version)
        {
            Some(config) => config.clone(),
            None => cached.insert(Arc::new(load(&lease.sql, &state)?)).clone(),
        };
        Ok((state, config))
    }

    pub(in crate::storage) fn name_file(&self, error: Error) -> Error {
        let is_from_sqlite =
            std::error::Error::source(&error).is_some_and(|source| source.is::<rusqlite::Error>());
        // Damage can surface as any error, such as a broken constraint.
        if is_from_sqlite
            && error.kind() == ErrorKind::Internal
            && !self.faults().is_ok_and(|faults| faults.is_empty())
        {
            return damaged("its tables do not fit together").about(self.path.display());
        }
        if is_from_sqlite || matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::NewerSchema) {
            error.about(self.path.display())
        } else {
            error
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.close();
    }
}

/// Held to create a file and to open a connection: closing the new file would drop a connection's POSIX locks.
static CREATING: Mutex<()> = Mutex::new(());

/// The real path of the store, which is created empty and private if it is missing and `create` is set.
fn locate(path: &Path, create: bool) -> Result<PathBuf> {
    if create && !path.exists() {
        paths::create_private_dir(paths::parent_of(path))?;
        let _gate = Gate::enter();
        let _creating = lock(&CREATING);
        if !path.exists() {
            paths::private_file_options()
                .create(true)
                .open(path)
                .map_err(|error| Error::io("create", path, error))?;
        }
    }
    match path.metadata() {
        Ok(file) if !file.is_file() => Err(Error::invalid(format!(
            "{} is not a file; name one such as memories.db",
            path.display()
        ))),
        // SQLite takes a file of one byte for an empty one.
        Ok(file) if file.len() == 1 => Err(not_a_store().about(path.display())),
        Ok(file) if file.len() == 0 && !create => Err(no_store(path)),
        Ok(_) => path
            .canonicalize()
            .map_err(|error| Error::io("open", path, error)),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Err(no_store(path)),
        Err(error) => Err(Error::io("open", path, error)),
    }
}

fn no_store(path: &Path) -> Error {
    Error::not_found(format!(
        "there is no store at {}; check the path, or add a memory to create one",
        path.display()
    ))
}

/// A connection on loan from the pool.
pub(in crate::storage) struct Lease<'a> {
    connection: Option<Connection>,
    database: &'a Database,
    _gate: Gate,
}

impl Lease<'_> {
    fn roll_back(&self) {
        if !self.sql.is_autocommit() {
            // If this fails the transaction stays open, and `drop` closes the connection.
            let _ = self.run("ROLLBACK");
        }
    }

    fn discard(mut self) {
        self.connection = None;
    }
}

impl std::ops::Deref for Lease<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection
            .as_ref()
            .expect("a lease holds its connection until it ends")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if self.connection.is_some() {
            self.roll_back();
        }
        let mut idle = lock(&self.database.idle);
        let is_open = !self.database.closed.load(Ordering::SeqCst);
        idle.extend(
            self.connection
                .take()
                .filter(|connection| is_open && connection.sql.is_autocommit()),
        );
    }
}
