//! Extends a deletion to what the target still has, after this store has let it expire.

use std::collections::HashMap;

use super::pass::{Pass, is_ulid};
use super::version::Version;
use crate::forget;
use crate::model::{Role, Turn};
use crate::storage::TombstoneKind;
use crate::support::{Result, Warning};

impl Pass<'_> {
    /// Writes tombstones for the target's turns that had already expired from this store when their
    /// session was deleted, their project wiped or their peer erased.
    ///
    /// Returns whether there were any.
    pub(super) fn delete_expired_turns(&mut self, turns: &[Turn]) -> Result<bool> {
        let mut expired = Vec::new();
        let mut has_unknown = false;
        self.store.database().read(|reader| {
            // A reply goes with the request before it.
            let mut askers = HashMap::new();
            for turn in turns {
                let asker = askers.entry((&turn.project, &turn.session)).or_insert(None);
                if turn.role == Role::User {
                    *asker = turn.peer.as_deref();
                }
                let name = self.deletable_project(&turn.project);
                let Some(name) = name.filter(|_| !self.tombstones.contains_key(&turn.id)) else {
                    continue;
                };
                let mut deleted_at = forget::deleted_with_its_session(reader, turn, &name)?;
                for peer in asker.iter().copied().chain(turn.peer.as_deref()) {
                    deleted_at = deleted_at.or(forget::erased_with_peer(
                        reader,
                        [&name, &turn.project],
                        peer,
                        turn.at,
                    )?);
                }
                let Some((deleted_at, project)) = deleted_at.zip(reader.project_id(&name)?) else {
                    continue;
                };
                if reader.turn(project, &turn.id)?.is_some()
                    || reader.tombstone(&turn.id)?.is_some()
                {
                    continue;
                }
                // A turn that this store never saw was written by another machine. The local
                // deletion did not know of it, so it stays.
                if reader.has_seen(project, &turn.id)? {
                    expired.push((project, &turn.id, deleted_at));
                } else {
                    has_unknown = true;
                }
            }
            Ok(())
        })?;
        if has_unknown && !self.request.turns {
            self.warn(Warning::new(
                "turns_remain",
                "the target holds turns of a wiped project, a deleted session or an erased peer \
                 that this machine never had; sync with turns, delete again, and sync once more",
            ));
        }
        self.store
            .write_in_slices(&self.store.wait(), &expired, |writer, (project, id, at)| {
                forget::delete_absent_turn(writer, *project, id, *at)
            })?;
        Ok(!expired.is_empty())
    }

    /// Writes tombstones for the target's fragments that had already been swept from this store when
    /// their peer was erased, or their session deleted with its memories.
    pub(super) fn delete_swept_fragments(&mut self) -> Result<()> {
        let mut erased = Vec::new();
        self.store.database().read(|reader| {
            for swept in reader.tombstones()? {
                if swept.kind != TombstoneKind::Forgotten || !is_ulid(&swept.id) {
                    continue;
                }
                // The step for fragments reports a file that cannot be read.
                let file = self.dir.read::<Version>(&Version::file_of(&swept.id));
                let Some(version) = file.unwrap_or_default().pop() else {
                    continue;
                };
                let fragment = version.current.fragment;
                if let Some(project) = reader.project_id(&swept.project)?
                    && let Some(at) =
                        forget::deleted_after_its_sweep(reader, &fragment, &swept.project)?
                {
                    erased.push((project, swept.id, at));
                }
            }
            Ok(())
        })?;
        self.store
            .write_in_slices(&self.store.wait(), erased, |writer, (project, id, at)| {
                writer.put_tombstone(&id, project, TombstoneKind::Deleted, at)
            })
    }
}
