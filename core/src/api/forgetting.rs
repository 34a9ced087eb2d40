//! Deleting fragments, and letting them fade.

use super::MemoryStore;
use crate::forget::{Deleted, DeletedSession, Outlook, Sweep, SweepReport};
use crate::model::{Filter, Fragment, Target};
use crate::support::Result;
use crate::{capture, engine, forget, retro};

impl MemoryStore {
    /// Removes a fragment with its history, search terms and vector from every file of the store, and the words
    /// that it quoted from their turn.
    pub fn delete(&self, target: impl Into<Target>) -> Result<Deleted> {
        forget::delete_one(&self.0, target)
    }

    /// Deletes all of the targets or, if one is not found, none.
    pub fn delete_all(
        &self,
        targets: impl IntoIterator<Item = impl Into<Target>>,
    ) -> Result<Deleted> {
        forget::delete_all(&self.0, targets)
    }

    /// Deletes what [`list`](Self::list) gives for the same filter. With `dry_run` it only reports.
    ///
    /// A filter without a condition is refused: that is what [`wipe`](Self::wipe) is for.
    pub fn delete_where(&self, filter: &Filter, dry_run: bool) -> Result<Deleted> {
        forget::delete_where(&self.0, filter, dry_run)
    }

    /// Deletes every fragment and turn of the handle's project, whatever its status. Settings stay.
    pub fn wipe(&self) -> Result<Deleted> {
        capture::skip_unread_transcripts(&self.0)?;
        forget::wipe(&self.0)
    }

    /// Deletes a conversation's turns and its summary for good, and with `with_memories` all that came from it.
    ///
    /// Reading its transcript again does not bring it back.
    pub fn delete_session(&self, session: &str, with_memories: bool) -> Result<DeletedSession> {
        forget::delete_session(&self.0, session, with_memories)
    }

    /// Archives what has expired, faded or is over capacity, and deletes what has been archived for the grace period.
    ///
    /// It also deletes turns past their retention. The library never sweeps by itself. [`restore`](Self::restore) undoes an archiving.
    pub fn sweep(&self, request: Sweep) -> Result<SweepReport> {
        forget::sweep(&self.0, request, retro::keep_days_before)
    }

    /// Sweeps the handle's project, unless that was done in the last day. It is for hosts that run unattended.
    ///
    /// It takes at most 200 fragments. After a long gap or a jump of the clock it archives, and deletes nothing.
    pub fn sweep_if_due(&self) -> Result<Option<SweepReport>> {
        forget::sweep_if_due(&self.0, retro::keep_days_before)
    }

    /// How a fragment will fade if it is not used again.
    pub fn outlook(&self, fragment: &Fragment) -> Result<Outlook> {
        forget::decay_outlook(&self.0, fragment)
    }

    /// Counts the fragments as used now, for a caller that searched with `touch` off and used only some.
    pub fn mark_used(&self, targets: impl IntoIterator<Item = impl Into<Target>>) -> Result<()> {
        engine::mark_used(&self.0, targets)
    }
}
