//! Opens a store with other than the defaults.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::MemoryStore;
use crate::admin;
use crate::admin::OpenOptions;
use crate::embed::Engine;
use crate::support::{Clock, Result};

/// Opens a [`MemoryStore`] with other than the defaults. [`OpenOptions`] describes each choice.
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    options: OpenOptions,
    clock: Option<Arc<dyn Clock>>,
}

impl From<OpenOptions> for Builder {
    fn from(options: OpenOptions) -> Self {
        Self {
            options,
            clock: None,
        }
    }
}

macro_rules! choices {
    ($($field:ident: $type:ty),*) => {$(
        #[doc = concat!("Sets [`OpenOptions::", stringify!($field), "`].")]
        pub fn $field(mut self, value: impl Into<$type>) -> Self {
            self.options.$field = Into::<$type>::into(value).into();
            self
        }
    )*};
}

impl Builder {
    choices! {
        path: PathBuf, project: String, directory: PathBuf, root: PathBuf, require_project: bool, model: String, create: bool,
        read_only: bool, offline: bool, runtime: Engine, surface: String
    }

    /// Sets how long a write waits for the lock.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = Some(timeout.as_secs_f64());
        self
    }

    /// Replaces the machine's clock.
    pub fn clock(mut self, clock: Arc<dyn Clock>) -> Self {
        self.clock = Some(clock);
        self
    }

    /// Opens the store. No model is loaded until a call needs it.
    ///
    /// A damaged or foreign file fails with `corrupt` and a newer one with `newer_schema`; both are left as they are.
    pub fn open(self) -> Result<MemoryStore> {
        admin::open_store(self.options, self.clock).map(MemoryStore)
    }
}
