//! Deleting fragments, and letting them fade.

use super::MemoryStore;
use crate::forget::{Deleted, DeletedSession, Outlook, Sweep, SweepReport};
use crate::model::{Filter, Fragment, Target};
use crate::support::Result;
use crate::{capture, engine, forget, retro};

impl MemoryStore {
    /// Deletes a fragment for good, with its history, search terms and vectors, from every file of
    /// the store. If it quotes a turn, the quoted words are removed from that turn too.
    ///
    /// After the commit it waits up to 1.5 seconds for readers to leave the WAL.
    /// [`Deleted::purged`] says whether every copy of the text is gone.
    ///
    /// # Errors
    ///
    /// `not_found` if no fragment matches.
    ///
    /// # Examples
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// let id = store.add("The staging host is being retired")?.id.unwrap();
    ///
    /// let report = store.delete(&id)?;
    /// assert_eq!(report.deleted, 1);
    /// assert!(report.purged);
    /// assert!(store.get(&id).is_err());
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn delete(&self, target: impl Into<Target>) -> Result<Deleted> {
        forget::delete_one(&self.0, target)
    }

    /// Deletes several fragments as [`delete`](Self::delete) does, in one transaction.
    ///
    /// # Errors
    ///
    /// `not_found` if any target matches no fragment. Nothing is deleted then.
    pub fn delete_all(
        &self,
        targets: impl IntoIterator<Item = impl Into<Target>>,
    ) -> Result<Deleted> {
        forget::delete_all(&self.0, targets)
    }

    /// Deletes the fragments that [`list`](Self::list) returns for the same filter. With `dry_run`
    /// it only reports them.
    ///
    /// It commits in short transactions, so a failure can leave some of them deleted.
    ///
    /// # Errors
    ///
    /// `invalid_input` if the filter is invalid or has no condition. To delete a whole project, use
    /// [`wipe`](Self::wipe).
    pub fn delete_where(&self, filter: &Filter, dry_run: bool) -> Result<Deleted> {
        forget::delete_where(&self.0, filter, dry_run)
    }

    /// Deletes every fragment and turn of the handle's project, whatever its status, in one
    /// transaction. Settings stay.
    ///
    /// The unread parts of followed transcripts are skipped, so that they are not captured later.
    pub fn wipe(&self) -> Result<Deleted> {
        capture::skip_unread_transcripts(&self.0)?;
        forget::wipe(&self.0)
    }

    /// Deletes a conversation's turns and its summary for good. With `with_memories` it also
    /// deletes every fragment that came from the conversation.
    ///
    /// Reading its transcript again does not bring it back.
    ///
    /// # Errors
    ///
    /// `not_found` if the project has no such session, and `invalid_input` if `session` is a prefix
    /// of several.
    pub fn delete_session(&self, session: &str, with_memories: bool) -> Result<DeletedSession> {
        forget::delete_session(&self.0, session, with_memories)
    }

    /// Archives the fragments that have expired, faded or are over capacity, and deletes those that
    /// have been archived for the grace period. It also deletes turns past their retention.
    ///
    /// The library never sweeps by itself. A sweep commits in short transactions, and skips a
    /// fragment that is used or changed meanwhile. [`restore`](Self::restore) brings back an
    /// archived fragment.
    ///
    /// # Errors
    ///
    /// `invalid_input` if `now` is not a readable time.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::{NewFragment, Reason, Sweep};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// store.add(NewFragment::new("The deploy freeze is on").expires_at("7d"))?;
    /// assert!(store.sweep(Sweep::new())?.archived.is_empty());
    ///
    /// // Preview what a sweep would do in eight days.
    /// let later = store.now().plus_days(8.0);
    /// let report = store.sweep(Sweep::new().now(later).dry_run(true))?;
    /// assert_eq!(report.archived[0].reason, Reason::Expired);
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn sweep(&self, request: Sweep) -> Result<SweepReport> {
        forget::sweep(&self.0, request, retro::keep_days_before)
    }

    /// Sweeps the handle's project, for hosts that run unattended. Returns `None` if this method
    /// already swept it in the last day, or if the project does not exist yet.
    ///
    /// It archives or deletes at most 200 fragments. On its first run, after a gap of over 14 days,
    /// or if the clock has gone back, it only archives and deletes nothing.
    pub fn sweep_if_due(&self) -> Result<Option<SweepReport>> {
        forget::sweep_if_due(&self.0, retro::keep_days_before)
    }

    /// Predicts how a fragment will fade if it is not used again, under its project's current
    /// settings. Nothing is changed.
    pub fn outlook(&self, fragment: &Fragment) -> Result<Outlook> {
        forget::decay_outlook(&self.0, fragment)
    }

    /// Counts the fragments as used now, for a caller that searched with `touch` off and then used
    /// only some of the hits. Unlike the use that a read records, this is an ordinary write.
    ///
    /// # Errors
    ///
    /// `not_found` if any target matches no fragment. None is counted then.
    pub fn mark_used(&self, targets: impl IntoIterator<Item = impl Into<Target>>) -> Result<()> {
        engine::mark_used(&self.0, targets)
    }
}
