//! Adding and changing fragments.

use super::MemoryStore;
use crate::model::{Fragment, Target};
use crate::support::Result;
use crate::write;
use crate::write::{Added, BulkOptions, Edit, Edited, Loader, NewFragment, Report};

impl MemoryStore {
    /// Adds each item as [`add`](Self::add) does, except that repeating a stored fragment neither
    /// changes its status nor counts as use.
    ///
    /// Items are committed in short transactions, so other writers are not locked out, and the load
    /// as a whole is not atomic. Running it twice changes nothing, so you can finish an interrupted
    /// load by running it again.
    ///
    /// # Errors
    ///
    /// A bad item is listed in the report and does not stop the rest. The call fails only if the
    /// load cannot go on, as with `busy` or `io`.
    ///
    /// # Examples
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// let report = store.add_many(["Orders use ULIDs", "", "Retries back off"])?;
    ///
    /// assert_eq!((report.created, report.failed), (2, 1));
    /// assert_eq!(report.errors[0].position, 1);
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn add_many(
        &self,
        items: impl IntoIterator<Item = impl Into<NewFragment>>,
    ) -> Result<Report> {
        write::add_many(&self.0, items)
    }

    /// Starts a bulk load that you feed one item at a time. It behaves as
    /// [`add_many`](Self::add_many) does, and `options` holds defaults for the items.
    ///
    /// Call [`Loader::finish`] at the end, or the last batch is not stored.
    ///
    /// # Errors
    ///
    /// `invalid_input` if the default type is unknown.
    pub fn loader(&self, options: BulkOptions) -> Result<Loader> {
        write::start_load(&self.0, options)
    }

    /// Edits a fragment: stores a new revision, keeps the old one in the history, and restarts the
    /// fragment's fading. An edit that changes nothing makes no revision.
    ///
    /// # Errors
    ///
    /// - `not_found`: no fragment matches `target`.
    /// - `conflict`: `expected_revision` is out of date, or the result would duplicate another
    ///   fragment.
    /// - `invalid_input`: a new value is invalid, or the privacy rules leave no text to store.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::{Edit, NewFragment, Target};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// store.add(NewFragment::new("The timeout is 30 s").key("timeout"))?;
    ///
    /// let edit = Edit::new().content("The timeout is 5 s").expected_revision(1);
    /// let edited = store.update(Target::key("timeout"), edit)?;
    ///
    /// assert_eq!(edited.revision, 2);
    /// assert_eq!(store.history(Target::key("timeout"))?[1].content, "The timeout is 30 s");
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn update(&self, target: impl Into<Target>, edit: Edit) -> Result<Edited> {
        write::update(&self.0, target, edit)
    }

    /// Pins a fragment, so that it never fades and comes first in context. Returns the fragment.
    ///
    /// # Errors
    ///
    /// `not_found` if no fragment matches, and `invalid_input` if it is archived.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::{NewFragment, Target};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// store.add(NewFragment::new("Never log request bodies").key("logging"))?;
    ///
    /// assert!(store.pin(Target::key("logging"))?.pinned);
    /// assert!(!store.unpin(Target::key("logging"))?.pinned);
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn pin(&self, target: impl Into<Target>) -> Result<Fragment> {
        write::pin(&self.0, target)
    }

    /// Unpins a fragment, so that it fades again, counting from now. Returns the fragment.
    ///
    /// # Errors
    ///
    /// `not_found` if no fragment matches.
    pub fn unpin(&self, target: impl Into<Target>) -> Result<Fragment> {
        write::unpin(&self.0, target)
    }

    /// Makes a candidate active, and renews a fragment's anchors to match the current code. Returns
    /// the fragment.
    ///
    /// # Errors
    ///
    /// `not_found` if no fragment matches, and `invalid_input` if it is neither a candidate nor
    /// active.
    pub fn confirm(&self, target: impl Into<Target>) -> Result<Fragment> {
        write::confirm(&self.0, target)
    }

    /// Marks a todo as done, and returns it.
    ///
    /// # Errors
    ///
    /// `not_found` if no fragment matches, and `invalid_input` if it is not a todo.
    pub fn done(&self, target: impl Into<Target>) -> Result<Fragment> {
        write::done(&self.0, target)
    }

    /// Brings a fragment back, and returns it. An archived fragment gets the status that it had
    /// before, and a done or superseded one becomes active. An expiry that has passed is dropped.
    ///
    /// # Errors
    ///
    /// `not_found` if no fragment matches.
    pub fn restore(&self, target: impl Into<Target>) -> Result<Fragment> {
        write::restore(&self.0, target)
    }

    /// Stores a fragment, unless it is already stored. Adding the same thing twice is safe.
    ///
    /// A fragment with a key is identified by that key. One without is identified by its peer,
    /// type, topic, metadata and content. Secrets are masked and private spans removed first.
    ///
    /// The text is embedded before the write lock is taken. If the model fails, the fragment is
    /// still stored, and the result has a warning.
    ///
    /// # Errors
    ///
    /// - `conflict`: the key already holds other values, and `on_conflict` is `error`, the default.
    /// - `invalid_input`: the content is empty, the type is unknown, or a value is out of range.
    /// - `not_found`: `supersedes` names no fragment of the project.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::{NewFragment, Outcome};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// let note = NewFragment::new("Orders use ULIDs").kind("decision").tags(["ids"]);
    ///
    /// assert_eq!(store.add(note.clone())?.outcome, Outcome::Created);
    /// assert_eq!(store.add(note)?.outcome, Outcome::Duplicate);
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn add(&self, fragment: impl Into<NewFragment>) -> Result<Added> {
        write::add(&self.0, fragment)
    }

    /// Marks a fragment as superseded by the one whose id is `by`. [`restore`](Self::restore) undoes it.
    ///
    /// # Errors
    ///
    /// `invalid_input` if `by` is the fragment itself, or is not live.
    pub fn supersede(&self, target: impl Into<Target>, by: &str) -> Result<Fragment> {
        write::supersede_by(&self.0, target, by)
    }
}
