//! One call from JavaScript: its promise, its abort flag and its progress.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError};

use memcore::{Error, ErrorKind, MemoryStore, Progress, call};
use napi::bindgen_prelude::{Either, Object, ToNapiValue};
use napi::{Env, Result};
use napi_derive::napi;

use crate::lanes::Pool;

const RUNNING: u8 = 1;
const ABORTED: u8 = 2;

thread_local! {
    /// An embedder belongs to the store and not to one call, so only its thread leads to the task.
    static CURRENT_STATE: RefCell<Option<Arc<AtomicU8>>> = const { RefCell::new(None) };
}

/// Whether the call that this thread is running has been aborted.
pub fn is_call_aborted() -> bool {
    CURRENT_STATE.with_borrow(|state| {
        state
            .as_ref()
            .is_some_and(|state| state.load(SeqCst) & ABORTED != 0)
    })
}

/// What a promise resolves to when the call failed. JavaScript throws it, with the caller's stack.
#[napi(object, object_from_js = false)]
pub struct Failure {
    pub failed: String,
    pub message: String,
}

pub fn outcome<T>(result: memcore::Result<T>) -> Either<T, Failure> {
    result.map_or_else(
        |error| {
            Either::B(Failure {
                failed: error.code().to_owned(),
                message: error.message().to_owned(),
            })
        },
        Either::A,
    )
}

#[napi]
#[derive(Default)]
pub struct Task {
    state: Arc<AtomicU8>,
    progress: Arc<Mutex<Option<Progress>>>,
    /// Present if the caller wants them.
    spans: Option<Arc<Mutex<Vec<call::Span>>>>,
}

#[napi]
impl Task {
    #[napi(constructor)]
    pub fn new(records_spans: Option<bool>) -> Self {
        Self {
            spans: (records_spans == Some(true)).then(Arc::default),
            ..Self::default()
        }
    }

    /// The spans since they were last taken, as JSON.
    #[napi]
    pub fn take_spans(&self) -> Option<String> {
        call::to_text(&std::mem::take(
            &mut *self
                .spans
                .as_ref()?
                .lock()
                .unwrap_or_else(PoisonError::into_inner),
        ))
        .ok()
    }

    /// Returns whether the work is running, in which case the caller must wait for it to end. Work
    /// that is still queued never starts.
    #[napi]
    pub fn abort(&self) -> bool {
        self.state.fetch_or(ABORTED, SeqCst) & RUNNING != 0
    }

    /// The latest progress since it was last taken, as JSON.
    #[napi]
    pub fn take_progress(&self) -> Option<String> {
        call::to_text(
            &self
                .progress
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .take()?,
        )
        .ok()
    }
}

impl Task {
    /// A handle on `store` that this task can abort and that reports progress to this task.
    pub fn watch(&self, store: &MemoryStore) -> MemoryStore {
        let state = self.state.clone();
        let latest = self.progress.clone();
        let record_progress =
            move |progress| *latest.lock().unwrap_or_else(PoisonError::into_inner) = Some(progress);
        store
            .with_interrupt(move || state.load(SeqCst) & ABORTED != 0)
            .with_progress(record_progress)
    }

    /// Runs `work` on `pool`, and returns a promise of its result or [`Failure`].
    pub fn run<'env, T: ToNapiValue + Send + 'static>(
        &self,
        env: &'env Env,
        pool: &Arc<Pool>,
        work: impl FnOnce() -> memcore::Result<T> + Send + 'static,
    ) -> Result<Object<'env>> {
        let (deferred, promise) = env.create_deferred()?;
        let state = self.state.clone();
        let spans = self.spans.clone();
        pool.submit(move || {
            let is_aborted = state.fetch_or(RUNNING, SeqCst) & ABORTED != 0;
            let result = if is_aborted {
                Err(Error::new(ErrorKind::Busy, "the call was aborted"))
            } else {
                CURRENT_STATE.set(Some(state.clone()));
                match spans {
                    None => call::contained(work),
                    Some(spans) => {
                        let (result, made) = call::with_spans(|| call::contained(work));
                        spans
                            .lock()
                            .unwrap_or_else(PoisonError::into_inner)
                            .extend(made);
                        result
                    }
                }
            };
            state.fetch_and(!RUNNING, SeqCst);
            deferred.resolve(move |_| Ok(outcome(result)));
        })?;
        Ok(promise)
    }
}
