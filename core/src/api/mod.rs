//! The public entry point. Each file documents a group of operations, and delegates them.

mod admin;
mod builder;
mod conversations;
mod forgetting;
mod peers;
mod recall;
mod retro;
mod review;
#[cfg(test)]
mod tests;
mod transfer;
mod writing;

use std::path::Path;
use std::time::Duration;

pub use self::builder::Builder;
use crate::engine::Handle;
use crate::support::{Progress, Result, Timestamp};

/// A handle on a store and one project in it.
///
/// It is cheap to clone and safe to share between threads. Calls block. A write is on disk when it
/// returns, and any process then finds it. A write waits for the lock up to the timeout, then fails
/// with [`busy`](crate::ErrorKind::Busy); a read never waits for a writer.
#[derive(Clone)]
pub struct MemoryStore(Handle);

impl MemoryStore {
    /// Opens the store at `path`, creating it if it is missing, for the project of the working directory.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::builder().path(path.as_ref()).open()
    }

    /// Starts to open a store with other than the defaults.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A handle that reads the code which fragments are about from this folder, and not from the checkout that it was opened in.
    pub fn with_root(&self, root: impl AsRef<Path>) -> Result<Self> {
        self.0.with_root(root).map(Self)
    }

    /// A handle on another project of the same store, sharing its connections and its model.
    pub fn scoped(&self, project: &str) -> Result<Self> {
        self.0.scoped(project).map(Self)
    }

    /// A handle whose long calls report to `progress`.
    #[must_use]
    pub fn with_progress(&self, progress: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self(self.0.with_progress(progress))
    }

    /// A handle whose calls fail with `busy` soon after `interrupted` turns true. What they had committed is kept.
    #[must_use]
    pub fn with_interrupt(&self, interrupted: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self(self.0.with_interrupt(interrupted))
    }

    /// A handle for a host that lets an agent call memcore through tools, as the MCP server does.
    ///
    /// In an excluded project it can only find what to forget, and delete. Each call covers one
    /// project and `global`. Searches leave out what is private to others than `peer.default`,
    /// unless they name another peer.
    #[must_use]
    pub fn for_agent(&self) -> Self {
        Self(self.0.for_agent())
    }

    /// A handle whose writes wait this long for the lock.
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self(self.0.with_timeout(timeout))
    }

    /// The store's file, with links resolved.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// The handle's project. `None` if it was opened with `require_project` and none.
    pub fn project(&self) -> Option<&str> {
        self.0.project()
    }

    /// The time on the store's clock.
    pub fn now(&self) -> Timestamp {
        self.0.now()
    }

    /// Records pending use and closes the store for this handle, its clones and its scoped handles.
    ///
    /// Dropping the last handle does the same. On a scoped handle this leaves the store open.
    pub fn close(&self) {
        self.0.close()
    }
}

impl std::fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("MemoryStore")
            .field("path", &self.path())
            .field("project", &self.project())
            .finish()
    }
}
