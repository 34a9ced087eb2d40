//! Opens a store with custom options.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::MemoryStore;
use crate::admin;
use crate::admin::OpenOptions;
use crate::embed::{Embedder, EmbedderError, Engine};
use crate::support::{Clock, Result};

/// Opens a [`MemoryStore`] with custom options. See [`MemoryStore::builder`] for an example.
///
/// The setters never fail: [`open`](Self::open) checks their values. A builder can also be made
/// from [`OpenOptions`].
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    options: OpenOptions,
    clock: Option<Arc<dyn Clock>>,
    embedder: Option<Embedder>,
}

impl From<OpenOptions> for Builder {
    fn from(options: OpenOptions) -> Self {
        Self {
            options,
            ..Self::default()
        }
    }
}

/// Defines a setter for each listed field of `OpenOptions`.
macro_rules! option_setters {
    ($($(#[$doc:meta])* $field:ident: $type:ty,)*) => {$(
        $(#[$doc])*
        pub fn $field(mut self, value: impl Into<$type>) -> Self {
            self.options.$field = Into::<$type>::into(value).into();
            self
        }
    )*};
}

impl Builder {
    option_setters! {
        /// Sets the store's file. The default is `MEMCORE_DB`, else `memories.db` in
        /// `MEMCORE_HOME`.
        path: PathBuf,

        /// Sets the handle's project. The default is `MEMCORE_PROJECT`, else the project derived
        /// from [`directory`](Self::directory).
        project: String,

        /// Sets the folder that the project is derived from. The default is [`root`](Self::root) if
        /// that is set, else the working directory.
        directory: PathBuf,

        /// Sets the folder that the project's code is read from. The default is the checkout that
        /// holds [`directory`](Self::directory).
        root: PathBuf,

        /// If true, no project is derived from a folder, so a call without a project fails with
        /// `invalid_input`. Use it in a service that handles many projects.
        require_project: bool,

        /// Sets the embedding model of a new store: `multilingual`, `multilingual-large`,
        /// `multilingual-v1`, `english`, `none`, `external:DIM`, `api:NAME`, a name on the Hugging
        /// Face hub, or a folder. The default is `MEMCORE_MODEL`,
        /// else `multilingual`. An existing store must already have this model.
        model: String,

        /// Sets whether a missing store is created. By default it is.
        create: bool,

        /// If true, writes fail with `invalid_input`, and reads do not count as use.
        read_only: bool,

        /// If true, no model is ever downloaded.
        offline: bool,

        /// Sets the runtime that runs the embedding model.
        runtime: Engine,

        /// Sets the name that new fragments record as their `source`. The default is `rust`.
        surface: String,
    }

    /// Sets how long a write waits for the lock before it fails with `busy`. The default is 30
    /// seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = Some(timeout.as_secs_f64());
        self
    }

    /// Replaces the system clock, for example with a [`ManualClock`](crate::ManualClock) in a test.
    pub fn clock(mut self, clock: Arc<dyn Clock>) -> Self {
        self.clock = Some(clock);
        self
    }

    /// Sets the function that makes the vectors of a store whose model is `external:DIM`.
    ///
    /// It gets up to 32 texts, and returns one vector for each. It runs on the calling thread, and
    /// never while the store is locked. If it fails, a write is stored and waits for its vector, and
    /// a search goes by keywords; both warn.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # fn my_model(text: &str) -> Vec<f32> { vec![1.0, f32::from(text.contains("cache"))] }
    /// let store = memcore::MemoryStore::builder()
    ///     .path(folder.path().join("memories.db"))
    ///     .project("shop")
    ///     .model("external:2")
    ///     .embedder(|texts| Ok(texts.iter().map(|text| my_model(text)).collect()))
    ///     .open()?;
    /// store.add("The cache is Redis")?;
    /// assert_eq!(store.stats(false)?.waiting, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn embedder(
        mut self,
        embedder: impl Fn(&[&str]) -> std::result::Result<Vec<Vec<f32>>, EmbedderError>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        self.embedder = Some(Arc::new(embedder));
        self
    }

    /// Opens the store, and by default creates it if it is missing. No model is loaded until a call
    /// needs it.
    ///
    /// It takes the write lock only if the file has to be created or brought up to date.
    ///
    /// # Errors
    ///
    /// - `not_found`: the store is missing, and `create` is off or `read_only` is on.
    /// - `corrupt`: the file is damaged or is not a store. It is left as it is.
    /// - `newer_schema`: a newer memcore wrote the file. It is left as it is.
    /// - `model`: [`model`](Self::model) names a model other than the store's.
    /// - `invalid_input`: an option is malformed, such as a URL that is not PostgreSQL's.
    /// - `io`: the server cannot be reached, refuses the role, or lacks pgvector.
    pub fn open(self) -> Result<MemoryStore> {
        admin::open_store(self.options, self.clock, self.embedder).map(MemoryStore)
    }
}
