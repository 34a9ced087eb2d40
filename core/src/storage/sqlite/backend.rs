//! A store's connections in one process, and how they wait for the write lock.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::time::{Duration, Instant};

use super::connection::{Connection, not_a_store, wal_path};
use super::index::{BlockUpdate, SqliteIndex};
use super::migrate;
use super::migrate::{FORMAT, format_of};
use super::scan::scan_files;
use super::stamp::{INCREMENT_STAMP, PREVIOUS_STAMP, Stamp};
use super::upkeep::{copy_snapshot, empty_wal_if_due, integrity_faults};
use crate::model::ModelSpec;
use crate::settings::Config;
use crate::storage::backend::{Backend, FirstModel, Wait};
use crate::storage::search_index::SearchIndex;
use crate::storage::tables::load_config;
use crate::storage::transaction::{Reader, State, Writer};
use crate::storage::value::damaged;
use crate::support::fork::{Gate, before_fork, lock};
use crate::support::{Error, ErrorKind, Result, paths};

/// SQLite's lock has no queue. So bulk work leaves a gap between its transactions and polls slowly,
/// while a single write polls fast enough to land in any gap.
const EAGER_POLL: Duration = Duration::from_micros(500);
const BULK_GAP: Duration = Duration::from_millis(4);
/// Bulk work that has gone on for less than this needs no gap.
const BULK_STRETCH: Duration = Duration::from_millis(20);
const BULK_POLL: Duration = Duration::from_millis(10);
/// A reader is blocked only while another connection recovers or removes the WAL.
const READ_TIMEOUT: Duration = Duration::from_secs(30);
/// SQLite restarts the WAL only at a moment without readers, which may never come. So a write that
/// grows the WAL past a multiple of this size, from the third on, blocks other writers for up to
/// `WAL_TIMEOUT` until the readers have moved on.
const WAL_STEP: u64 = 16 << 20;
const WAL_TIMEOUT: Duration = Duration::from_millis(200);

/// Repeats `attempt` while it finds the store busy.
pub fn retry<T>(wait: &Wait, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::Busy && start.elapsed() < wait.timeout => {
                wait.watch.check()?;
                // Jitter keeps processes that started together from colliding for ever.
                let jitter = 0.5 + f64::from(start.elapsed().subsec_nanos() % 1000) / 1000.0;
                let poll = if wait.is_bulk { BULK_POLL } else { EAGER_POLL };
                std::thread::sleep(poll.mul_f64(jitter));
            }
            result => return result,
        }
    }
}

static STATE_QUERY: LazyLock<String> =
    LazyLock::new(|| format!("SELECT {}, stamp FROM state", State::COLUMNS));

/// Counts the commit and reads the state in one statement. It returns the stamp from before the
/// commit.
static INCREMENTING_STATE_QUERY: LazyLock<String> = LazyLock::new(|| {
    format!(
        "UPDATE state SET {INCREMENT_STAMP} RETURNING {}, {PREVIOUS_STAMP}",
        State::COLUMNS
    )
});

fn read_wait() -> Wait {
    Wait {
        timeout: READ_TIMEOUT,
        ..Wait::default()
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

pub struct SqliteBackend {
    path: PathBuf,
    read_only: bool,
    closed: AtomicBool,
    idle: Arc<Pool>,
    config: Mutex<Option<Arc<Config>>>,
    /// When the latest stretch of bulk work without a gap began, and when it last committed.
    bulk_stretch: Mutex<Option<(Instant, Instant)>>,
    /// The stamp of the latest snapshot.
    stamp: Mutex<Option<Stamp>>,
    index: SqliteIndex,
}

impl SqliteBackend {
    /// Opens the store. With `create_with`, a missing one is created with that model.
    pub fn open(
        path: &Path,
        read_only: bool,
        create_with: Option<FirstModel<'_>>,
        wait: &Wait,
    ) -> Result<Arc<Self>> {
        // Chosen first, so that a bad choice leaves no empty file.
        let is_new = path.metadata().map_or(true, |file| file.len() == 0);
        create_with
            .filter(|_| is_new)
            .map(|choose| choose())
            .transpose()?;
        let real_path = locate(path, create_with.is_some())?;
        let database = Arc::new_cyclic(|own: &Weak<Self>| Self {
            path: real_path,
            read_only,
            closed: AtomicBool::new(false),
            idle: Arc::default(),
            config: Mutex::default(),
            bulk_stretch: Mutex::default(),
            stamp: Mutex::default(),
            index: SqliteIndex::new(own.clone()),
        });
        {
            let _gate = Gate::enter();
            before_fork(close_idle_connections);
            let mut pools = lock(&POOLS);
            pools.retain(|pool| pool.strong_count() > 0);
            pools.push(Arc::downgrade(&database.idle));
        }
        // A current store opens without the write lock, so readers never queue behind a writer.
        let open_wait = Wait {
            timeout: wait.timeout.max(READ_TIMEOUT),
            ..wait.clone()
        };
        let upgraded = retry(&open_wait, || {
            let lease = database.lease()?;
            match (migrate::format_of(&lease.sql)?, create_with) {
                (FORMAT, _) => Ok(()),
                (1.., _) if read_only => Ok(()),
                (0, None) => Err(no_store(path)),
                (format, choose) => {
                    let model = choose
                        .filter(|_| format == 0)
                        .map(|choose| choose())
                        .transpose()?;
                    lease.run("BEGIN IMMEDIATE")?;
                    migrate::upgrade(&lease.sql, &model.unwrap_or(ModelSpec::None))?;
                    lease.run("COMMIT")
                }
            }
        });
        upgraded.map_err(|error| database.with_path(error))?;
        Ok(database)
    }

    /// Takes a connection from the pool, or opens a new one.
    pub(in crate::storage) fn lease(&self) -> Result<Lease<'_>> {
        let gate = Gate::enter();
        if self.closed.load(Ordering::SeqCst) {
            return Err(Error::invalid("the store is closed; open it again"));
        }
        let idle = lock(&self.idle).pop();
        let connection = match idle {
            Some(connection) if connection.is_current() => connection,
            stale => {
                drop(stale);
                let _creating = lock(&CREATING);
                // A process's connections to one file share SQLite's locks and its index of the WAL, so a
                // stale one in any handle would cut the new one off from other processes.
                for pool in lock(&POOLS).iter().filter_map(Weak::upgrade) {
                    lock(&pool).retain(Connection::is_current);
                }
                Connection::open(&self.path, self.read_only)?
            }
        };
        Ok(Lease {
            connection: Some(connection),
            database: self,
            _gate: gate,
        })
    }

    /// Runs `work` on one snapshot.
    pub fn read<T>(&self, work: impl FnOnce(&Lease<'_>, &Reader<'_>) -> Result<T>) -> Result<T> {
        let begun = retry(&read_wait(), || {
            let lease = self.lease()?;
            self.begin(lease, "BEGIN", &STATE_QUERY)
        });
        let result = begun.and_then(|(lease, state, config)| {
            work(&lease, &Reader::new(&lease.sql, state, config))
        });
        result.map_err(|error| self.with_path(error))
    }

    /// Leaves a gap for other writers if one is due. Returns when the current stretch began.
    fn pause_bulk_work(&self) -> Instant {
        let stretch = {
            let _gate = Gate::enter();
            *lock(&self.bulk_stretch)
        };
        match stretch.filter(|(_, commit)| commit.elapsed() < BULK_GAP) {
            Some((start, _)) if start.elapsed() < BULK_STRETCH => return start,
            Some((_, commit)) => std::thread::sleep(BULK_GAP.saturating_sub(commit.elapsed())),
            None => {}
        }
        Instant::now()
    }

    fn begin_write(&self) -> Result<(Lease<'_>, State, Arc<Config>)> {
        let lease = self.lease()?;
        lease.set_durable(true)?;
        self.begin(lease, "BEGIN IMMEDIATE", &STATE_QUERY)
    }

    /// Starts a transaction with `statement`, and reads the state and the configuration.
    fn begin<'a>(
        &self,
        lease: Lease<'a>,
        statement: &str,
        state_query: &str,
    ) -> Result<(Lease<'a>, State, Arc<Config>)> {
        let known = *lock(&self.stamp);
        lease.run(statement)?;
        let state = self.read_state(&lease, state_query, known)?;
        let mut cached = lock(&self.config);
        let config = match cached
            .as_ref()
            .filter(|config| config.version == state.settings_version)
        {
            Some(config) => config.clone(),
            None => {
                // A migration counts as a change of settings, so a newer format is noticed here.
                let format = format_of(&lease.sql)?;
                cached
                    .insert(Arc::new(load_config(&lease.sql, &state, format)?))
                    .clone()
            }
        };
        drop(cached);
        Ok((lease, state, config))
    }

    /// Reads the state. Fails unless the file is still the store that `known` identifies, because
    /// all of the process's caches belong to that store. `known` must have been read before the
    /// transaction began.
    fn read_state(&self, lease: &Lease<'_>, query: &str, known: Option<Stamp>) -> Result<State> {
        let found = lease.statements().first(query, (), |row| {
            let stamp: String = row.get(State::COLUMN_COUNT)?;
            Ok(Some(State::from_row(row)?).zip(Stamp::parse(stamp.as_bytes())))
        })?;
        let (state, stamp) = found
            .flatten()
            .ok_or_else(|| damaged("its state cannot be read"))?;
        if known.is_some_and(|known| !stamp.follows(known)) {
            let advice =
                "was replaced by another store or an earlier copy while it was open; open it again";
            return Err(Error::new(
                ErrorKind::Io,
                format!("{} {advice}", self.path.display()),
            ));
        }
        *lock(&self.stamp) = Some(stamp);
        Ok(state)
    }

    /// Adds the store's path to an error that concerns the file.
    pub(in crate::storage) fn with_path(&self, error: Error) -> Error {
        let is_from_sqlite =
            std::error::Error::source(&error).is_some_and(|source| source.is::<rusqlite::Error>());
        // Damage can surface as any error, such as a broken constraint.
        if is_from_sqlite
            && error.kind() == ErrorKind::Internal
            && !self
                .integrity_problems()
                .is_ok_and(|faults| faults.is_empty())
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

impl Backend for SqliteBackend {
    fn path(&self) -> &Path {
        &self.path
    }

    fn is_read_only(&self) -> bool {
        self.read_only
    }

    fn search_index(&self) -> &dyn SearchIndex {
        &self.index
    }

    fn status(&self) -> Result<(State, Arc<Config>)> {
        let current = retry(&read_wait(), || {
            let lease = self.lease()?;
            let known = *lock(&self.stamp);
            let state = self.read_state(&lease, &STATE_QUERY, known)?;
            let config = lock(&self.config).clone();
            Ok(config
                .filter(|config| config.version == state.settings_version)
                .map(|config| (state, config)))
        });
        match current.map_err(|error| self.with_path(error))? {
            Some(status) => Ok(status),
            None => self.read(|_, reader| Ok((reader.state, reader.config.clone()))),
        }
    }

    fn run_read(&self, work: &mut dyn FnMut(&Reader<'_>) -> Result<()>) -> Result<()> {
        self.read(|_, reader| work(reader))
    }

    fn run_write(
        &self,
        wait: &Wait,
        work: &mut dyn FnMut(&mut Writer<'_>) -> Result<()>,
    ) -> Result<()> {
        let stretch_start = wait.is_bulk.then(|| self.pause_bulk_work());
        let result = retry(wait, || self.begin_write()).and_then(|(lease, state, config)| {
            let wal_steps = || {
                wal_path(&self.path)
                    .metadata()
                    .map_or(0, |wal| wal.len() / WAL_STEP)
            };
            let steps_before = wal_steps().max(2);
            let rows_before = lease.sql.total_changes();
            let reader = Reader::new(&lease.sql, state, config);
            let mut writer = Writer::new(reader, || Box::new(BlockUpdate::default()));
            work(&mut writer)?;
            if wait.is_dry_run {
                lease.run("ROLLBACK")?;
            } else {
                let has_changed = writer.finish()?;
                if lease.sql.total_changes() > rows_before {
                    lease.statements().run(
                        &format!("UPDATE state SET changes = changes + ?, {INCREMENT_STAMP}"),
                        [has_changed],
                    )?;
                }
                lease.run("COMMIT")?;
            }
            if let Some(start) = stretch_start {
                *lock(&self.bulk_stretch) = Some((start, Instant::now()));
            }
            if !lease.is_current() {
                let advice =
                    "was removed or replaced during the write, which may be lost; repeat the write";
                return Err(Error::new(
                    ErrorKind::Io,
                    format!("{} or its WAL {advice}", self.path.display()),
                ));
            }
            if wal_steps() > steps_before {
                // The write is already durable, and the next multiple of `WAL_STEP` tries again.
                let _ = lease.empty_wal(WAL_TIMEOUT);
            }
            Ok(())
        });
        result.map_err(|error| self.with_path(error))
    }

    fn write_if_free(&self, work: &dyn Fn(&Reader<'_>) -> Result<()>) -> Result<()> {
        let lease = self.lease()?;
        lease.set_durable(false)?;
        let (lease, state, config) =
            self.begin(lease, "BEGIN IMMEDIATE", &INCREMENTING_STATE_QUERY)?;
        work(&Reader::new(&lease.sql, state, config))?;
        lease.run("COMMIT")
    }

    fn purge(&self, wait: &Wait) -> Result<bool> {
        empty_wal_if_due(self, wait)
    }

    fn integrity_problems(&self) -> Result<Vec<String>> {
        integrity_faults(self)
    }

    fn copy_to(&self, target: &Path) -> Result<()> {
        self.read(|lease, _| copy_snapshot(&lease.sql, target))
    }

    fn files_containing(&self, texts: &[String]) -> Result<(Vec<&'static str>, u64)> {
        scan_files(self, texts)
    }

    fn bytes_on_disk(&self) -> u64 {
        let files = [self.path.clone(), wal_path(&self.path)];
        files
            .iter()
            .filter_map(|path| path.metadata().ok())
            .map(|file| file.len())
            .sum()
    }

    fn close(&self) {
        let _gate = Gate::enter();
        self.closed.store(true, Ordering::SeqCst);
        drain(&self.idle);
        self.index.clear();
    }
}

impl Drop for SqliteBackend {
    fn drop(&mut self) {
        self.close();
    }
}

/// Held while creating a file or opening a connection, because closing the new file would drop a
/// connection's POSIX locks on it.
static CREATING: Mutex<()> = Mutex::new(());

/// The canonical path of the store. If it is missing and `create` is set, an empty private file is
/// created.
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
        // SQLite treats a one-byte file as empty.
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
    database: &'a SqliteBackend,
    _gate: Gate,
}

impl Lease<'_> {
    fn roll_back(&self) {
        if !self.sql.is_autocommit() {
            // If this fails the transaction stays open, and `drop` closes the connection.
            let _ = self.run("ROLLBACK");
        }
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
        idle.extend(self.connection.take().filter(|connection| {
            is_open && !connection.is_immutable && connection.sql.is_autocommit()
        }));
    }
}
