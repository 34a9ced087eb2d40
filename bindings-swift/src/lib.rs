//! The UniFFI interface for the Swift package. Calls block, and requests and results are passed as
//! JSON text.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use memcore::MemoryStore;
use memcore::call::{self, Feed, Pages, Request, Staged};

uniffi::setup_scaffolding!();

#[derive(Debug, uniffi::Error)]
pub enum NativeError {
    Failed { code: String, reason: String },
}

impl std::fmt::Display for NativeError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self::Failed { reason, .. } = self;
        f.write_str(reason)
    }
}

impl From<uniffi::UnexpectedUniFFICallbackError> for NativeError {
    fn from(error: uniffi::UnexpectedUniFFICallbackError) -> Self {
        Self::Failed {
            code: "internal".to_owned(),
            reason: error.reason,
        }
    }
}

/// Runs `work`, and converts its error or panic to a [`NativeError`].
fn contained<T>(work: impl FnOnce() -> memcore::Result<T>) -> Result<T, NativeError> {
    call::contained(work).map_err(|error| NativeError::Failed {
        code: error.code().to_owned(),
        reason: error.message().to_owned(),
    })
}

#[uniffi::export(callback_interface)]
pub trait NativeProgress: Send + Sync {
    fn report(&self, json: String);
}

/// Blocks the calling thread until Swift has the vectors.
#[uniffi::export(callback_interface)]
pub trait NativeEmbedder: Send + Sync {
    fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, NativeError>;
}

/// Set when the Swift task is cancelled.
#[derive(Default, uniffi::Object)]
pub struct NativeCancel(AtomicBool);

#[uniffi::export]
impl NativeCancel {
    #[uniffi::constructor]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn cancel(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

#[derive(uniffi::Object)]
pub struct NativeStore(MemoryStore);

impl NativeStore {
    fn watched(
        &self,
        cancel: Arc<NativeCancel>,
        progress: Option<Box<dyn NativeProgress>>,
    ) -> MemoryStore {
        let store = self.0.with_interrupt(move || cancel.is_cancelled());
        let Some(listener) = progress else {
            return store;
        };
        store.with_progress(move |progress| {
            call::to_text(&progress)
                .into_iter()
                .for_each(|json| listener.report(json))
        })
    }
}

#[uniffi::export]
impl NativeStore {
    #[uniffi::constructor]
    pub fn new(
        options: String,
        embedder: Option<Box<dyn NativeEmbedder>>,
    ) -> Result<Self, NativeError> {
        contained(|| {
            let mut builder = call::builder(Request::from_text(&options)?, "swift")?;
            if let Some(embedder) = embedder {
                builder = builder.embedder(move |texts| {
                    embedder
                        .embed(texts.iter().map(|text| (*text).to_owned()).collect())
                        .map_err(|error| memcore::EmbedderError::from(error.to_string()))
                });
            }
            builder.open().map(Self)
        })
    }

    pub fn path(&self) -> String {
        self.0.path().to_string_lossy().into_owned()
    }

    pub fn project(&self) -> Option<String> {
        self.0.project().map(str::to_owned)
    }

    pub fn scoped(&self, project: String) -> Result<Self, NativeError> {
        contained(|| self.0.scoped(&project).map(Self))
    }

    pub fn call(
        &self,
        operation: String,
        request: String,
        cancel: Arc<NativeCancel>,
        progress: Option<Box<dyn NativeProgress>>,
    ) -> Result<String, NativeError> {
        contained(|| {
            call::to_text(&call::run(
                &self.watched(cancel, progress),
                &operation,
                Request::from_text(&request)?,
            )?)
        })
    }

    pub fn list(&self, request: String) -> Result<NativeCursor, NativeError> {
        contained(|| Pages::open(&self.0, Request::from_text(&request)?).map(NativeCursor))
    }

    pub fn loader(
        &self,
        options: String,
        cancel: Arc<NativeCancel>,
        progress: Option<Box<dyn NativeProgress>>,
    ) -> Result<NativeLoader, NativeError> {
        contained(|| {
            Ok(NativeLoader {
                feed: Feed::open(
                    &self.watched(cancel, progress),
                    Request::from_text(&options)?,
                )?,
                staged: Mutex::default(),
            })
        })
    }
}

#[derive(uniffi::Object)]
pub struct NativeCursor(Pages);

#[uniffi::export]
impl NativeCursor {
    pub fn page(&self) -> Result<String, NativeError> {
        contained(|| call::to_text(&self.0.next()?))
    }
}

#[derive(uniffi::Object)]
pub struct NativeLoader {
    feed: Feed,
    staged: Mutex<Staged>,
}

impl NativeLoader {
    fn staged(&self) -> std::sync::MutexGuard<'_, Staged> {
        self.staged.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[uniffi::export]
impl NativeLoader {
    /// Buffers an item. Returns whether the caller should `drain` the buffer.
    pub fn stage(&self, item: String) -> bool {
        self.staged()
            .add(Request::from_text(&item).map_err(|error| (None, error)))
    }

    /// Stages an item that Swift could not encode.
    pub fn refuse(&self, key: Option<String>, reason: String) -> bool {
        self.staged().add(Err((
            key,
            memcore::Error::new(memcore::ErrorKind::InvalidInput, reason),
        )))
    }

    pub fn drain(&self) -> Result<(), NativeError> {
        contained(|| self.feed.push(std::mem::take(&mut self.staged())))
    }

    pub fn finish(&self) -> Result<String, NativeError> {
        self.drain()?;
        contained(|| call::to_text(&self.feed.finish()?))
    }
}

#[uniffi::export]
pub fn native_project_id(url_or_path: String) -> Result<String, NativeError> {
    contained(|| memcore::project_id(&url_or_path))
}
