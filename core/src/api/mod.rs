//! The public entry point. Each file documents a group of operations and delegates them to the
//! module that implements them.

mod admin;
mod builder;
mod conversations;
mod forgetting;
mod peers;
mod recall;
mod retro;
mod review;
mod server;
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
/// It is cheap to clone and safe to share between threads. The methods that return another handle,
/// such as [`scoped`](Self::scoped), leave this one unchanged.
///
/// # Blocking and durability
///
/// Every call blocks. A write is on disk when it returns, and is then visible to every process. A
/// write waits for the store's write lock up to the [timeout](Builder::timeout); a read never waits
/// for a writer. The first call that needs the embedding model loads it, and may download it.
///
/// Some reads count their results as *used*, which slows their fading. Use is recorded in batches
/// without waiting for the lock or the disk, so a crash can lose the latest counts.
///
/// # Errors
///
/// Each method lists the errors that are specific to it, by their [code](crate::ErrorKind::code).
/// These apply throughout:
///
/// - `busy`: a write did not get the lock in time, or the call was
///   [interrupted](Self::with_interrupt).
/// - `invalid_input`: an argument is malformed or over a [limit](crate::limits), a read-only store
///   was asked to write, or the call needs a project and the handle has none.
/// - `io` and `corrupt`: the file system or the server failed, or the store is damaged.
///
/// A method that takes a [`Target`](crate::Target) fails with `not_found` if no fragment matches
/// it, and with `invalid_input` if several do or a partial id is under four characters.
#[derive(Clone)]
pub struct MemoryStore(Handle);

impl MemoryStore {
    /// Opens the store at `path`, which is a file or a `postgres://` URL, creating it if it is missing.
    /// The project is `MEMCORE_PROJECT` if that is set, and is otherwise derived from the working
    /// directory.
    ///
    /// For other options, and an example, see [`builder`](Self::builder).
    ///
    /// # Errors
    ///
    /// The same as for [`Builder::open`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::builder().path(path.as_ref()).open()
    }

    /// Returns a [`Builder`], to open a store with custom options.
    ///
    /// # Examples
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use memcore::MemoryStore;
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("team.db");
    /// let store = MemoryStore::builder()
    ///     .path(path)
    ///     .project("github.com/acme/gateway")
    ///     .model("none") // Keyword search only, so nothing is downloaded.
    ///     .timeout(Duration::from_secs(5))
    ///     .open()?;
    ///
    /// assert_eq!(store.project(), Some("github.com/acme/gateway"));
    /// assert!(store.path().exists());
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Returns a handle that reads the project's code from the folder `root`, instead of from the
    /// checkout that the store was opened in. The code is read to anchor fragments and to tell
    /// whether they are stale.
    ///
    /// # Errors
    ///
    /// `invalid_input` if `root` is not a folder.
    pub fn with_root(&self, root: impl AsRef<Path>) -> Result<Self> {
        self.0.with_root(root).map(Self)
    }

    /// Returns a handle on another project of the same store. It shares this handle's connections
    /// and model, and the project need not exist yet.
    ///
    /// # Errors
    ///
    /// `invalid_input` if `project` is not a valid name.
    ///
    /// # Examples
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// let billing = store.scoped("billing")?;
    /// billing.add("Invoices are numbered per year")?;
    ///
    /// assert_eq!(billing.search("invoices")?.hits.len(), 1);
    /// assert!(store.search("invoices")?.hits.is_empty());
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn scoped(&self, project: &str) -> Result<Self> {
        self.0.scoped(project).map(Self)
    }

    /// Returns a handle whose long calls, such as an import or a download, report to `progress`.
    #[must_use]
    pub fn with_progress(&self, progress: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self(self.0.with_progress(progress))
    }

    /// Returns a handle whose long calls poll `interrupted`, and fail with `busy` soon after it
    /// returns true. What they had committed is kept.
    ///
    /// [`Error::is_interrupted`](crate::Error::is_interrupted) tells this apart from a lock
    /// timeout.
    #[must_use]
    pub fn with_interrupt(&self, interrupted: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self(self.0.with_interrupt(interrupted))
    }

    /// Returns a restricted handle, for a host that lets an agent call memcore through tools, as
    /// the MCP server does.
    ///
    /// - In an excluded project it can only [find what to forget](Self::find_to_forget) and delete.
    ///   Other calls on that project fail with `invalid_input`.
    /// - A call covers one project and `global`. Asking for more fails with `invalid_input`.
    /// - A search leaves out what is private to peers other than `peer.default`, unless its filter
    ///   names another peer in `for_peer`.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::ErrorKind;
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// let agent = store.for_agent();
    /// agent.add("Deploys need two approvals")?;
    ///
    /// store.exclude_project("gateway")?;
    /// assert_eq!(agent.search("deploys").unwrap_err().kind(), ErrorKind::InvalidInput);
    /// assert_eq!(store.search("deploys")?.hits.len(), 1);
    /// # Ok::<(), memcore::Error>(())
    /// ```
    #[must_use]
    pub fn for_agent(&self) -> Self {
        Self(self.0.for_agent())
    }

    /// Returns an [agent's handle](Self::for_agent) that can change only this handle's project, and read
    /// only that and `global`. So can every handle that is made from it.
    pub fn only_in_project(&self) -> Result<Self> {
        self.0.only_in_project().map(Self)
    }

    /// Returns an [agent's handle](Self::for_agent) that finds nothing that is private to another peer, even
    /// by its id, and whose new fragments are private to this one.
    pub fn only_for_peer(&self, peer: &str) -> Result<Self> {
        self.0.only_for_peer(peer).map(Self)
    }

    /// Returns a handle whose writes wait up to `timeout` for the lock before they fail with
    /// `busy`.
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self(self.0.with_timeout(timeout))
    }

    /// Returns the path of the store's file with symbolic links resolved, or its server's URL without
    /// the password.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Returns the handle's project, or `None` if the store was opened with
    /// [`require_project`](Builder::require_project) and without a project.
    pub fn project(&self) -> Option<&str> {
        self.0.project()
    }

    /// Returns the current time on the store's [clock](Builder::clock).
    pub fn now(&self) -> Timestamp {
        self.0.now()
    }

    /// Records pending use, and closes the store for this handle, its clones and its scoped
    /// handles.
    ///
    /// Dropping the last handle does the same. On a [scoped](Self::scoped) handle this only records
    /// pending use, and the store stays open.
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
