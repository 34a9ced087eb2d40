//! Adding and changing fragments.

use super::MemoryStore;
use crate::model::{Fragment, Target};
use crate::support::Result;
use crate::write;
use crate::write::{Added, BulkOptions, Edit, Edited, Loader, NewFragment, Report};

impl MemoryStore {
    /// Adds each item as [`add`](Self::add) does, but never changes a stored fragment's status or counts as use.
    ///
    /// A bad item is listed in the report and does not stop the rest. Run twice, it changes nothing,
    /// so a load that was cut short is finished by running it again.
    pub fn add_many(
        &self,
        items: impl IntoIterator<Item = impl Into<NewFragment>>,
    ) -> Result<Report> {
        write::add_many(&self.0, items)
    }

    /// Starts a bulk load, with defaults for its items.
    pub fn loader(&self, options: BulkOptions) -> Result<Loader> {
        write::start_load(&self.0, options)
    }

    /// Stores a new revision, keeps the old one in the history, and renews the fragment's survival.
    ///
    /// Fails with `conflict` if `expected_revision` is out of date, or if the result would equal
    /// another fragment. An edit that changes nothing makes no revision.
    pub fn update(&self, target: impl Into<Target>, edit: Edit) -> Result<Edited> {
        write::update(&self.0, target, edit)
    }

    /// Keeps a fragment from fading, and puts it first in context.
    pub fn pin(&self, target: impl Into<Target>) -> Result<Fragment> {
        write::pin(&self.0, target)
    }

    /// Lets a pinned fragment fade again, counting from now.
    pub fn unpin(&self, target: impl Into<Target>) -> Result<Fragment> {
        write::unpin(&self.0, target)
    }

    /// Makes a candidate active, and anchors a fragment to its code as that is now.
    pub fn confirm(&self, target: impl Into<Target>) -> Result<Fragment> {
        write::confirm(&self.0, target)
    }

    /// Closes a todo.
    pub fn done(&self, target: impl Into<Target>) -> Result<Fragment> {
        write::done(&self.0, target)
    }

    /// Undoes an archiving, and drops an expiry that has passed. A done or superseded fragment becomes active.
    pub fn restore(&self, target: impl Into<Target>) -> Result<Fragment> {
        write::restore(&self.0, target)
    }

    /// Stores a fragment, unless it is already there. Adding the same thing twice is safe.
    ///
    /// Identity is the key, else the peer, type, topic, metadata and content. A key that holds other
    /// values fails with `conflict` unless `on_conflict` says otherwise. If the model fails, the
    /// fragment is still stored, and the result has a warning.
    pub fn add(&self, fragment: impl Into<NewFragment>) -> Result<Added> {
        write::add(&self.0, fragment)
    }
}
