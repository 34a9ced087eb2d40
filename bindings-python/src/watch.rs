//! Lets Ctrl-C, a cancelled task or a failing progress callback stop a call that runs without the
//! GIL.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use memcore::MemoryStore;
use pyo3::prelude::*;

use crate::{raise, spans, to_python};

/// The minimum time between checks for signals, each of which takes the GIL.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

thread_local! {
    /// An embedder belongs to the store and not to one call, so only its thread leads to the watch.
    static STOPPED_BY: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Stops the call that this thread is running, which then raises `exception`.
pub fn stop_call(exception: PyErr) {
    STOPPED_BY.set(Some(exception));
}

/// A flag that the asyncio wrapper sets when its task is cancelled.
#[pyclass(frozen, module = "memcore._native")]
#[derive(Default)]
pub struct Cancel(pub Arc<AtomicBool>);

#[pymethods]
impl Cancel {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn set(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    fn is_set(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

/// The state that one call shares with its interrupt and progress callbacks.
#[derive(Clone)]
pub struct Watch(Arc<Mutex<State>>);

struct State {
    raised: Option<PyErr>,
    last_signal_check: Instant,
}

impl Watch {
    /// Returns a new watch, and a handle on `store` that the watch can interrupt.
    pub fn over(
        store: &MemoryStore,
        cancel: Option<Arc<AtomicBool>>,
        progress: Option<Py<PyAny>>,
    ) -> (Self, MemoryStore) {
        let watch = Self(Arc::new(Mutex::new(State {
            raised: None,
            last_signal_check: Instant::now(),
        })));
        let for_signals = watch.clone();
        let for_progress = watch.clone();
        let store = store.with_interrupt(move || {
            cancel
                .as_ref()
                .is_some_and(|cancel| cancel.load(Ordering::SeqCst))
                || for_signals.has_raised()
        });
        let Some(callback) = progress else {
            return (watch, store);
        };
        (
            watch,
            store.with_progress(move |progress| {
                for_progress.with_gil(|py| {
                    callback
                        .call1(py, (to_python::convert(py, &progress)?,))
                        .map(drop)
                })
            }),
        )
    }

    /// Runs `work` without the GIL. An exception raised meanwhile takes the place of its result.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> memcore::Result<T> + Send,
    ) -> PyResult<T> {
        let work = || memcore::call::contained(work);
        let result = match spans::logger(py)? {
            None => py.detach(work),
            Some(logger) => {
                let (result, spans) = py.detach(|| memcore::call::with_spans(work));
                spans::log(logger, spans)?;
                result
            }
        };
        self.notice_stop();
        match self.state().raised.take() {
            Some(raised) => Err(raised),
            None => result.map_err(|error| raise(py, &error)),
        }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn notice_stop(&self) {
        if let Some(raised) = STOPPED_BY.take() {
            self.state().raised.get_or_insert(raised);
        }
    }

    fn has_raised(&self) -> bool {
        self.notice_stop();
        if self.state().last_signal_check.elapsed() >= SIGNAL_INTERVAL {
            self.with_gil(|py| py.check_signals());
            self.state().last_signal_check = Instant::now();
        }
        self.state().raised.is_some()
    }

    fn with_gil(&self, work: impl FnOnce(Python<'_>) -> PyResult<()>) {
        if let Some(Err(raised)) = Python::try_attach(work) {
            self.state().raised.get_or_insert(raised);
        }
    }
}
