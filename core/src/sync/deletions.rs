//! Syncs tombstones. This runs first, so that nothing deleted is passed on.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::conversations::{RETROS, SharedDay, TURNS};
use super::pass::{Pass, is_ulid};
use super::version::Version;
use crate::engine::{Purpose, permits};
use crate::forget;
use crate::forget::Cause;
use crate::model::Turn;
use crate::storage::{Tombstone, TombstoneKind, Writer};
use crate::support::Result;

/// The target's folder for tombstones, which are spread over files by the id's last character.
const DELETIONS: &str = "deleted";

/// The target's turns and retrospective citations, without their text.
#[derive(Default)]
struct Conversations {
    turns: Vec<Turn>,
    /// The project of each turn, and of each id that a retrospective cites.
    projects: HashMap<String, String>,
}

impl Pass<'_> {
    /// Applies the target's tombstones and publishes this store's. Deletions made by a sweep are
    /// local, and are not published.
    pub fn exchange_deletions(&mut self) -> Result<()> {
        let mut files = BTreeMap::<_, Vec<&Tombstone>>::new();
        let mut incoming = Vec::new();
        let mut unreadable = Vec::new();
        for file in self.dir.list(DELETIONS, "jsonl")? {
            match self.skip_on_error(&file, self.dir.read::<Tombstone>(&file))? {
                Some(tombstones) => {
                    incoming.extend(tombstones);
                    files.entry(file).or_default();
                }
                None => unreadable.push(file),
            }
        }
        let conversations = self.conversations_in_target()?;
        self.delete_swept_fragments()?;
        // One deletion can cause others, such as those of a fragment's other ids or of a wiped
        // project's expired turns. Repeat until there are no more.
        while self.apply_tombstones(incoming, &conversations)?
            || self.delete_expired_turns(&conversations.turns)?
        {
            incoming = self.tombstones.values().cloned().collect();
        }
        for tombstone in self.tombstones.values() {
            let file = Path::new(DELETIONS).join(format!("{}.jsonl", &tombstone.id[25..]));
            files.entry(file).or_default().push(tombstone);
        }
        files
            .iter()
            .filter(|(file, _)| !unreadable.contains(file))
            .try_for_each(|(file, tombstones)| self.dir.write(file, tombstones))
    }

    /// Skips unreadable files, which the later steps for turns and retrospectives report.
    fn conversations_in_target(&self) -> Result<Conversations> {
        let mut found = Conversations::default();
        for file in self.dir.list(TURNS, "jsonl")? {
            self.store.watch.check()?;
            for turn in self.dir.read::<Turn>(&file).unwrap_or_default() {
                found.projects.insert(turn.id.clone(), turn.project.clone());
                found.turns.push(Turn {
                    text: String::new(),
                    ..turn
                });
            }
        }
        for file in self.dir.list(RETROS, "json")? {
            for day in self.dir.read::<SharedDay>(&file).unwrap_or_default() {
                let cited = day.lines.into_iter().flat_map(|line| line.citations);
                found
                    .projects
                    .extend(cited.map(|id| (id, day.project.clone())));
            }
        }
        Ok(found)
    }

    /// The tombstone to publish, or `None` if it stays on this machine.
    ///
    /// For a project that is not synced, a tombstone is published only if the target holds its id,
    /// and it uses the target's name for the project. The deletion therefore reaches the other
    /// machines without revealing a new project name.
    fn outgoing(&self, tombstone: &Tombstone, conversations: &Conversations) -> Option<Tombstone> {
        if self.synced_project(&tombstone.project).is_some() {
            return Some(tombstone.clone());
        }
        let file = is_ulid(&tombstone.id).then(|| Version::file_of(&tombstone.id))?;
        let project = match self.dir.read::<Version>(&file).ok()?.pop() {
            Some(version) => version.current.fragment.project,
            None => conversations.projects.get(&tombstone.id)?.clone(),
        };
        self.deletable_project(&project).map(|_| Tombstone {
            project,
            ..tombstone.clone()
        })
    }

    /// This store's name for a project, if its deletions are to be synced.
    pub(super) fn deletable_project(&self, name: &str) -> Option<String> {
        let own = self.config.canonical(name);
        (self.covers(own) && permits(&self.config, own, Purpose::Deletion)).then(|| own.to_owned())
    }

    /// Merges `incoming` with the store's own tombstones, and applies the new ones. Returns whether
    /// a fragment was deleted.
    fn apply_tombstones(
        &mut self,
        incoming: Vec<Tombstone>,
        conversations: &Conversations,
    ) -> Result<bool> {
        let (own, projects) = self
            .store
            .database()
            .read(|reader| Ok((reader.tombstones()?, reader.projects()?)))?;
        let own: BTreeMap<_, _> = own
            .into_iter()
            .map(|tombstone| (tombstone.id.clone(), tombstone))
            .collect();
        let mut all = incoming;
        let shared = own
            .values()
            .filter(|tombstone| tombstone.kind != TombstoneKind::Forgotten);
        all.extend(shared.filter_map(|tombstone| self.outgoing(tombstone, conversations)));
        all.retain(|tombstone| {
            is_ulid(&tombstone.id) && tombstone.kind != TombstoneKind::Forgotten
        });
        // Sort by time, so that the map keeps the latest tombstone for each id.
        all.sort_by(|a, b| {
            (a.at, a.kind.as_str(), &a.project).cmp(&(b.at, b.kind.as_str(), &b.project))
        });
        self.tombstones = all
            .into_iter()
            .map(|tombstone| (tombstone.id.clone(), tombstone))
            .collect();

        let is_new = |tombstone: &&Tombstone| {
            own.get(&tombstone.id)
                .is_none_or(|own| (own.at, own.kind) != (tombstone.at, tombstone.kind))
        };
        // Do not create a row for an excluded project that this store has never held: it has
        // nothing to delete.
        let held: HashSet<String> = projects.into_iter().map(|(_, name)| name).collect();
        let project_of = |tombstone: &Tombstone| {
            self.synced_project(&tombstone.project).or_else(|| {
                self.deletable_project(&tombstone.project)
                    .filter(|own| held.contains(own))
            })
        };
        let new: Vec<_> = self
            .tombstones
            .values()
            .filter(is_new)
            .filter_map(|tombstone| Some((project_of(tombstone)?, tombstone)))
            .collect();
        let deleted_before = self.report.deleted;
        self.store
            .write_in_slices(&self.store.wait(), new, |writer, (project, tombstone)| {
                self.report.deleted += u64::from(apply_tombstone(writer, &project, tombstone)?);
                Ok(())
            })?;
        Ok(self.report.deleted > deleted_before)
    }
}

/// Returns whether a fragment was deleted. A fragment edited after the tombstone's time is kept.
fn apply_tombstone(writer: &mut Writer<'_>, project: &str, tombstone: &Tombstone) -> Result<bool> {
    let Tombstone { id, kind, at, .. } = tombstone;
    let project = writer.ensure_project(project)?;
    let mut has_deleted = false;
    if *kind == TombstoneKind::Deleted {
        match (writer.record_by_id(id)?, writer.turn(project, id)?) {
            (Some(record), _) if record.fragment.updated_at <= *at => {
                forget::delete_fragments(writer, &[record], Cause::Deleted, *at)?;
                has_deleted = true;
            }
            (Some(_), _) => {}
            (None, Some(stored)) => forget::delete_turn(writer, &stored, *at)?,
            (None, None) => forget::delete_citing(writer, id, Cause::Deleted, *at)?,
        }
    }
    writer.put_tombstone(id, project, *kind, *at)?;
    Ok(has_deleted)
}
