//! Keeps `fork` from copying live connections, locks and thread pools into a child.
//!
//! A child that inherits SQLite's lock bookkeeping loses acknowledged writes, even on a fresh
//! connection. So all use of SQLite happens inside a [`Gate`]; a fork waits for the gate to empty,
//! closes every connection, and both sides reopen on demand. Host callbacks never run inside the
//! gate, because the forking thread may hold a lock that they need, such as Python's.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

/// How many threads hold a `Gate`.
static THREADS_INSIDE: AtomicUsize = AtomicUsize::new(0);

static FORKING: AtomicBool = AtomicBool::new(false);

/// How many forks lie between the first process and this one.
static GENERATION: AtomicU64 = AtomicU64::new(0);

const POLL: Duration = Duration::from_micros(200);

static BEFORE_FORK: OnceLock<fn()> = OnceLock::new();

/// Sets the function that closes connections just before a fork, once no thread is inside the gate.
pub(crate) fn before_fork(hook: fn()) {
    BEFORE_FORK.get_or_init(|| hook);
}

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// A guard that makes other threads wait before they fork. A thread may hold several at once.
pub(crate) struct Gate(std::marker::PhantomData<*const ()>);

impl Gate {
    pub fn enter() -> Self {
        if DEPTH.get() == 0 {
            #[cfg(unix)]
            handlers::install();
            loop {
                THREADS_INSIDE.fetch_add(1, SeqCst);
                if !FORKING.load(SeqCst) {
                    break;
                }
                THREADS_INSIDE.fetch_sub(1, SeqCst);
                std::thread::sleep(POLL);
            }
        }
        DEPTH.set(DEPTH.get() + 1);
        Self(std::marker::PhantomData)
    }

    /// Whether this thread holds a gate, and so is running memcore's code and not the host's.
    #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
    pub fn is_entered() -> bool {
        DEPTH.get() > 0
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
        if DEPTH.get() == 0 {
            THREADS_INSIDE.fetch_sub(1, SeqCst);
        }
    }
}

#[cfg(unix)]
mod handlers {
    use super::{BEFORE_FORK, DEPTH, FORKING, GENERATION, POLL, SeqCst, THREADS_INSIDE};

    pub fn install() {
        static INSTALL: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handlers are plain functions that live as long as this library.
        INSTALL.call_once(|| unsafe {
            libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child));
        });
    }

    extern "C" fn before() {
        while FORKING.swap(true, SeqCst) {
            std::thread::sleep(POLL);
        }
        let this_thread = usize::from(DEPTH.get() > 0);
        while THREADS_INSIDE.load(SeqCst) > this_thread {
            std::thread::sleep(POLL);
        }
        // Closing enters the gate, which must not wait for this very fork.
        DEPTH.set(DEPTH.get() + 1);
        BEFORE_FORK.get().inspect(|hook| hook());
        DEPTH.set(DEPTH.get() - 1);
    }

    extern "C" fn in_parent() {
        FORKING.store(false, SeqCst);
    }

    extern "C" fn in_child() {
        GENERATION.fetch_add(1, SeqCst);
        THREADS_INSIDE.store(usize::from(DEPTH.get() > 0), SeqCst);
        FORKING.store(false, SeqCst);
    }
}

/// The cores that this process may use. Asking the system reads files, so it is asked once.
pub(crate) fn cores() -> usize {
    static CORES: AtomicUsize = AtomicUsize::new(0);
    if CORES.load(SeqCst) == 0 {
        CORES.store(
            std::thread::available_parallelism().map_or(1, usize::from),
            SeqCst,
        );
    }
    CORES.load(SeqCst)
}

/// Locks a mutex whose data stays valid if a holder panics.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// State that a forked child creates again, because it holds threads, or locks that those threads
/// may hold.
pub(crate) struct PerProcess<T>(Mutex<Option<(u64, Arc<T>)>>);

impl<T: Default> PerProcess<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn get(&self) -> Arc<T> {
        let _gate = Gate::enter();
        let mut slot = lock(&self.0);
        forget_inherited(&mut slot);
        slot.get_or_insert_with(|| (GENERATION.load(SeqCst), Arc::default()))
            .1
            .clone()
    }

    pub fn reset(&self) {
        let _gate = Gate::enter();
        let mut slot = lock(&self.0);
        forget_inherited(&mut slot);
        *slot = None;
    }
}

/// Leaks state inherited from the parent process. Dropping it would wait for threads that do not
/// exist in the child.
fn forget_inherited<T>(slot: &mut Option<(u64, Arc<T>)>) {
    std::mem::forget(slot.take_if(|(generation, _)| *generation != GENERATION.load(SeqCst)));
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        forget_inherited(self.0.get_mut().unwrap_or_else(PoisonError::into_inner));
    }
}
