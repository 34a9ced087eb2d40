//! Syncs turns (one file per session and day) and retrospectives (one per project and day).

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::pass::{Pass, is_ulid};
use super::sync_dir::safe_name;
use crate::capture::turn_text;
use crate::engine::{Purpose, permits};
use crate::forget;
use crate::model::{Line, Section, Turn, marks_in, merge_lines, project_marker};
use crate::storage::{Reader, RetroPart, StoredTurn, TurnState};
use crate::support::{Error, Result};

/// The target's folder for turns.
pub const TURNS: &str = "raw";
/// The target's folder for retrospectives.
pub const RETROS: &str = "retros";

/// One project's retrospective lines for one day, as stored in the target.
#[derive(Serialize, Deserialize)]
pub struct SharedDay {
    pub project: String,
    day: String,
    pub lines: Vec<Line>,
}

/// The turn's file in the target. The date is in UTC, so that every machine picks the same file.
fn file_of(turn: &Turn) -> PathBuf {
    [
        TURNS,
        &turn.at.to_string()[..10],
        &format!("{}.jsonl", safe_name(&turn.session)),
    ]
    .iter()
    .collect()
}

/// Whether `text` is a more redacted version of a turn than `than`.
///
/// A turn changes only through masking or deletion, so more markers win, then the shorter text.
/// Comparing the texts themselves breaks a tie the same way on every machine.
fn is_more_redacted(text: &str, than: &str) -> bool {
    (marks_in(text), than.len(), text) > (marks_in(than), text.len(), than)
}

impl Pass<'_> {
    /// Applies deletions and masking to the turns that the target already holds. New turns are
    /// exchanged only if the request asks for turns.
    pub(super) fn exchange_turns(&mut self) -> Result<()> {
        let mut unreadable = BTreeSet::new();
        for file in self.dir.list(TURNS, "jsonl")? {
            self.store.watch.check()?;
            let read = self.dir.read::<Turn>(&file);
            let turns = if self.request.turns {
                self.skip_on_error(&file, read)?
            } else {
                read.ok()
            };
            match turns {
                Some(turns) => self.import_turns(&file, turns)?,
                None => drop(unreadable.insert(file)),
            }
        }
        for (project, _) in self.projects()?.into_iter().filter(|_| self.request.turns) {
            for session in self
                .store
                .database()
                .read(|reader| reader.sessions(project, ""))?
            {
                let mut files = BTreeMap::<_, Vec<Turn>>::new();
                for stored in self
                    .store
                    .database()
                    .read(|reader| reader.turns_from(project, &session.name, 0))?
                {
                    files
                        .entry(file_of(&stored.turn))
                        .or_default()
                        .extend((stored.state == TurnState::Firm).then_some(stored.turn));
                }
                for (file, mut own) in files
                    .into_iter()
                    .filter(|(file, _)| !unreadable.contains(file))
                {
                    let mut turns = self.dir.read::<Turn>(&file)?;
                    let known: BTreeSet<_> = turns.iter().map(|turn| turn.id.clone()).collect();
                    own.retain(|turn| !known.contains(&turn.id));
                    turns.extend(own.iter().filter_map(|turn| self.redacted_turn(turn)));
                    turns.sort_by_key(|turn| turn.at);
                    self.dir.write(&file, &turns)?;
                }
            }
        }
        Ok(())
    }

    /// Merges one file's turns into the store, and rewrites the file without the deleted ones.
    fn import_turns(&mut self, file: &Path, mut turns: Vec<Turn>) -> Result<()> {
        turns.retain(|turn| self.deletion_time(&turn.id).is_none());
        let mut to_store = Vec::new();
        self.store.database().read(|reader| {
            turns
                .iter_mut()
                .try_for_each(|turn| self.reconcile(reader, turn).map(|new| to_store.extend(new)))
        })?;
        let now = self.store.now();
        self.store
            .write_in_slices(&self.store.wait(), to_store, |writer, turn: Turn| {
                let project = writer.ensure_project(&turn.project)?;
                match writer.turn(project, &turn.id)? {
                    Some(stored) => forget::rewrite_turn(writer, &stored, &turn.text, now),
                    // The memories extracted from this turn arrive as fragments, so it is not
                    // queued for extraction.
                    None if writer.mark_seen(project, &turn.id)? => {
                        self.report.turns += 1;
                        writer.insert_turn(
                            project,
                            &mut StoredTurn {
                                row: 0,
                                turn,
                                stored_at: now,
                                is_pending: false,
                                state: TurnState::Firm,
                                parent: None,
                            },
                        )
                    }
                    None => Ok(()),
                }
            })?;
        self.dir.write(file, &turns)
    }

    /// Compares a turn from the target with the stored one. If the stored text is more redacted, it
    /// replaces the text of `turn`. Returns the turn to store, if any.
    fn reconcile(&self, reader: &Reader<'_>, turn: &mut Turn) -> Result<Option<Turn>> {
        let Some(name) = self.synced_project(&turn.project) else {
            return Ok(None);
        };
        let project = reader.project_id(&name)?;
        let stored = project
            .map(|project| reader.turn(project, &turn.id))
            .transpose()?
            .flatten()
            .map(|stored| stored.turn.text);
        let is_wanted = match stored {
            Some(own) if is_more_redacted(&own, &turn.text) => {
                turn.text = own;
                false
            }
            Some(own) => own != turn.text,
            // A turn that this store has seen, and that has since expired, is not restored.
            None => {
                self.request.turns
                    && permits(&self.config, &name, Purpose::Capture)
                    && !project.map_or(Ok(false), |project| reader.has_seen(project, &turn.id))?
            }
        };
        let peer = turn
            .peer
            .as_deref()
            .map(|peer| self.config.canonical_peer(peer).to_owned());
        let redacted = (is_wanted && is_ulid(&turn.id))
            .then(|| self.redacted_turn(turn))
            .flatten();
        Ok(redacted.map(|turn| Turn {
            project: name,
            peer,
            ..turn
        }))
    }

    /// The turn after the current privacy rules, or `None` if they reject it.
    fn redacted_turn(&self, turn: &Turn) -> Option<Turn> {
        let mut redactor = self.config.rules.redactor();
        let has_safe_names = redactor.admits("session", &turn.session)
            && turn.peer.iter().all(|peer| redactor.admits("peer", peer));
        let text = turn_text(&mut redactor, &turn.text);
        (has_safe_names && !redactor.filtered && !text.is_empty()).then(|| Turn {
            text,
            ..turn.clone()
        })
    }

    /// Whether the line is about a commit from before its project was wiped. It cites no id that
    /// could have a tombstone of its own.
    fn is_wiped_commit(&self, project: &str, line: &Line) -> bool {
        line.section == Section::Commits
            && [project, self.config.canonical(project)]
                .into_iter()
                .filter_map(|name| self.deletion_time(&project_marker(name)))
                .any(|wiped_at| line.at <= wiped_at)
    }

    /// The lines as they may pass between the store and the target.
    fn shareable_lines(&self, project: &str, lines: Vec<Line>) -> Vec<Line> {
        lines
            .into_iter()
            .filter(|line| !self.is_wiped_commit(project, line))
            .filter_map(|line| self.config.rules.redactor().retro_line(line))
            .collect()
    }

    /// Syncs only daily retrospectives, since the longer periods are built from them.
    pub(super) fn exchange_retros(&mut self) -> Result<()> {
        let is_day = |name: &str| {
            name.parse::<jiff::civil::Date>()
                .is_ok_and(|day| day.to_string() == name)
        };
        let mut done = BTreeSet::new();
        for file in self.dir.list(RETROS, "json")? {
            let read = self.dir.read::<SharedDay>(&file).and_then(|mut all| {
                all.pop()
                    .filter(|theirs| is_day(&theirs.day))
                    .ok_or_else(|| Error::invalid("it names no day"))
            });
            let Some(mut theirs) = self.skip_on_error(&file, read)? else {
                continue;
            };
            theirs.lines.retain(|line| {
                !self.is_wiped_commit(&theirs.project, line)
                    && line
                        .citations
                        .iter()
                        .all(|id| self.deletion_time(id).is_none())
            });
            if let Some(name) = self.synced_project(&theirs.project) {
                let lines = self.shareable_lines(&name, theirs.lines.clone());
                let own = self
                    .store
                    .database()
                    .write(&self.store.wait().in_bulk(), |writer| {
                        let project = writer.ensure_project(&name)?;
                        self.report.retros += u64::from(writer.join_retro_part(
                            project,
                            RetroPart {
                                period: theirs.day.clone(),
                                digest: String::new(),
                                lines,
                            },
                        )?);
                        writer.retro_part(project, &theirs.day)
                    })?;
                theirs.lines = merge_lines(
                    theirs.lines,
                    self.shareable_lines(&name, own.unwrap_or_default().lines),
                );
                done.insert((name, theirs.day.clone()));
            }
            self.dir.write(
                &file,
                Some(&theirs)
                    .filter(|theirs| !theirs.lines.is_empty())
                    .as_slice(),
            )?;
        }
        for (project, name) in self.projects()? {
            for RetroPart {
                period: day, lines, ..
            } in self
                .store
                .database()
                .read(|reader| reader.all_retro_parts(project))?
            {
                let lines = self.shareable_lines(&name, lines);
                if is_day(&day) && !lines.is_empty() && !done.contains(&(name.clone(), day.clone()))
                {
                    let file: PathBuf = [RETROS, &day, &format!("{}.json", safe_name(&name))]
                        .iter()
                        .collect();
                    self.dir.write(
                        &file,
                        &[SharedDay {
                            project: name.clone(),
                            day,
                            lines,
                        }],
                    )?;
                }
            }
        }
        Ok(())
    }
}
