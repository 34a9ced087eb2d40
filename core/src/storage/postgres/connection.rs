//! One connection, used from blocking code.
//!
//! The driver runs on a private thread, so a call works inside any async runtime or none. Statements
//! are unnamed and leave no state behind, as PgBouncer's transaction mode requires.

use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{FutureExt, TryStreamExt};
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;
use tokio_postgres::{Client, Row};

use super::address::Address;
use super::errors::{disconnected, from_driver};
use super::statement::Statement;
use crate::support::fork::{PerProcess, lock};
use crate::support::{Error, ErrorKind, Result};

/// How long closing waits for the goodbye to be sent, which keeps the server's log clean.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(200);

/// A forked child starts its own, and never touches the sockets that it inherited.
static RUNTIME: PerProcess<OnceLock<std::io::Result<Runtime>>> = PerProcess::new();

/// What one statement returned.
pub struct Outcome {
    pub rows: Vec<Row>,
    pub count: usize,
}

/// Where a task leaves its result. A channel would park the waiting thread, which macOS does not allow
/// after a fork.
struct Slot<T> {
    value: Mutex<Option<T>>,
    filled: Condvar,
}

impl<T> Slot<T> {
    fn fill(&self, value: T) {
        *lock(&self.value) = Some(value);
        self.filled.notify_one();
    }

    fn take(&self, patience: Duration) -> Option<T> {
        let waited = self
            .filled
            .wait_timeout_while(lock(&self.value), patience, |value| value.is_none());
        waited.unwrap_or_else(PoisonError::into_inner).0.take()
    }
}

/// Starts `work` on the driver's thread.
fn spawn<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> Result<(JoinHandle<()>, Arc<Slot<T>>)> {
    let runtime = RUNTIME.get();
    let runtime = runtime.get_or_init(|| {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder
            .worker_threads(1)
            .thread_name("memcore-postgres")
            .enable_all()
            .build()
    });
    let runtime = runtime
        .as_ref()
        .map_err(|error| Error::new(ErrorKind::Io, format!("cannot start a thread: {error}")))?;
    let slot = Arc::new(Slot {
        value: Mutex::new(None),
        filled: Condvar::new(),
    });
    let shared = slot.clone();
    Ok((runtime.spawn(async move { shared.fill(work.await) }), slot))
}

fn wait_for<T: Send + 'static>(
    patience: Duration,
    work: impl Future<Output = Result<T, tokio_postgres::Error>> + Send + 'static,
) -> Result<T> {
    let (task, slot) = spawn(work)?;
    let Some(result) = slot.take(patience) else {
        task.abort();
        return Err(disconnected(format_args!(
            "no answer in {:.0} s",
            patience.as_secs_f64()
        )));
    };
    result.map_err(|error| from_driver(&error))
}

async fn run(client: &Client, statement: &Statement) -> Result<Outcome, tokio_postgres::Error> {
    let parameters: Vec<_> = statement
        .parameters
        .iter()
        .map(|each| (each, each.kind()))
        .collect();
    let mut stream = std::pin::pin!(client.query_typed_raw(&statement.text, parameters).await?);
    let mut rows = Vec::new();
    while let Some(row) = stream.try_next().await? {
        rows.push(row);
    }
    let count = stream.rows_affected().unwrap_or(0) as usize;
    Ok(Outcome { rows, count })
}

pub struct Connection {
    client: Arc<Client>,
    socket: SocketTask,
}

/// The task that owns the socket. Dropping this closes it at once.
struct SocketTask(JoinHandle<()>, Arc<Slot<()>>);

impl Drop for SocketTask {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Connection {
    pub fn open(address: &Address) -> Result<Self> {
        let (config, tls) = (address.config.clone(), address.tls.clone());
        let (client, socket) =
            wait_for(
                address.connect_timeout,
                async move { config.connect(tls).await },
            )?;
        // A failure of the socket reaches the client as an error of its own.
        let (task, ended) = spawn(async move { drop(socket.await) })?;
        Ok(Self {
            client: Arc::new(client),
            socket: SocketTask(task, ended),
        })
    }

    /// Runs the statements in one round trip, and fails with the first error.
    pub fn exchange(&self, statements: Vec<Statement>, patience: Duration) -> Result<Vec<Outcome>> {
        if statements.is_empty() {
            return Ok(Vec::new());
        }
        let client = self.client.clone();
        wait_for(patience, async move {
            let outcomes =
                join_all(statements.iter().map(|statement| run(&client, statement))).await;
            outcomes.into_iter().collect()
        })
    }

    /// Ends a transaction whose work is not to be kept, without waiting. The first poll queues the
    /// request, so it is sure to come before the next user's. A task of its own might come after.
    pub fn roll_back(&self) {
        let _ = self.client.batch_execute("ROLLBACK").now_or_never();
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    pub fn close(self) {
        drop(self.client);
        self.socket.1.take(CLOSE_TIMEOUT);
    }
}
