//! A store's connections in one process. They are opened as needed, and again after a failure.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::address::Address;
use super::connection::{Connection, Outcome};
use super::errors::{Disconnected, disconnected, is_caused_by};
use super::statement::Statement;
use crate::support::fork::{Gate, PerProcess, lock};
use crate::support::{Error, Result, Watch};

const MAX_IDLE: usize = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const MAX_PAUSE: Duration = Duration::from_millis(500);

pub struct Pool {
    address: Address,
    idle: PerProcess<Mutex<Vec<Connection>>>,
    is_closed: AtomicBool,
}

/// A connection on loan. It goes back to the pool unless it has failed.
pub struct Lease<'a> {
    pool: &'a Pool,
    connection: Option<Connection>,
    has_failed: Cell<bool>,
    pub is_in_transaction: Cell<bool>,
    _gate: Gate,
}

impl Pool {
    pub fn new(address: Address) -> Self {
        Self {
            address,
            idle: PerProcess::new(),
            is_closed: AtomicBool::new(false),
        }
    }

    pub fn lease(&self) -> Result<Lease<'_>> {
        let gate = Gate::enter();
        if self.is_closed.load(Ordering::SeqCst) {
            return Err(Error::invalid("the store is closed; open it again"));
        }
        let idle = self.idle.get();
        let idle =
            std::iter::from_fn(|| lock(&idle).pop()).find(|connection| !connection.is_closed());
        Ok(Lease {
            pool: self,
            connection: Some(idle.map_or_else(|| Connection::open(&self.address), Ok)?),
            has_failed: false.into(),
            is_in_transaction: false.into(),
            _gate: gate,
        })
    }

    /// Calls `start` on a connection, and on new ones for up to `timeout` while the server is away.
    /// It must be safe to repeat.
    pub fn start<'a, T>(
        &'a self,
        timeout: Duration,
        watch: &Watch,
        mut start: impl FnMut(Lease<'a>) -> Result<T>,
    ) -> Result<T> {
        let began = Instant::now();
        let mut pause = Duration::ZERO;
        loop {
            match self.lease().and_then(&mut start) {
                // The first attempt may only have found an idle connection that is dead.
                Err(error)
                    if is_caused_by::<Disconnected>(&error)
                        && (pause.is_zero() || began.elapsed() + pause < timeout) =>
                {
                    self.take_idle();
                    watch.check()?;
                    std::thread::sleep(pause);
                    pause = (2 * pause).clamp(FIRST_PAUSE, MAX_PAUSE);
                }
                result => return result,
            }
        }
    }

    fn take_idle(&self) -> Vec<Connection> {
        let _gate = Gate::enter();
        std::mem::take(&mut lock(&self.idle.get()))
    }

    pub fn close(&self) {
        self.is_closed.store(true, Ordering::SeqCst);
        self.take_idle().into_iter().for_each(Connection::close);
    }
}

impl Lease<'_> {
    pub fn exchange(&self, statements: Vec<Statement>, patience: Duration) -> Result<Vec<Outcome>> {
        let connection = self.connection.as_ref().filter(|_| !self.has_failed.get());
        let outcomes = connection
            .ok_or_else(|| disconnected(Disconnected))?
            .exchange(statements, patience);
        self.has_failed
            .set(outcomes.as_ref().is_err_and(is_caused_by::<Disconnected>));
        outcomes
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take().filter(|_| !self.has_failed.get()) else {
            return;
        };
        if self.is_in_transaction.get() {
            connection.roll_back();
        }
        let idle = self.pool.idle.get();
        let mut idle = lock(&idle);
        if idle.len() < MAX_IDLE && !self.pool.is_closed.load(Ordering::SeqCst) {
            idle.push(connection);
        }
    }
}
