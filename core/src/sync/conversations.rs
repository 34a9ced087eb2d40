//! Turns, a file for each session and day, and retrospectives, a file for each project and day.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::pass::{Pass, is_ulid};
use super::sync_dir::safe_name;
use crate::capture::turn_text;
use crate::engine::{Purpose, permits};
use crate::forget;
use crate::model::{Line, Turn, joined, marks_in};
use crate::storage::{Reader, RetroPart, StoredTurn, TurnState};
use crate::support::{Error, Result};

pub const TURNS: &str = "raw";
pub const RETROS: &str = "retros";

#[derive(Serialize, Deserialize)]

pub struct SharedDay {
    pub project: String,
    day: String,
    pub lines: Vec<Line>,
}

/// By the date in UTC, which is the same on every machine.
fn file_of(turn: &Turn) -> PathBuf {
    [
        TURNS,
        &turn.at.to_string()[..10],
        &format!("{}.jsonl", safe_name(&turn.session)),
    ]
    .iter()
    .collect()
}

/// A turn changes only by losing words.
fn has_lost_more(text: &str, than: &str) -> bool {
    (marks_in(text), than.len(), text) > (marks_in(than), text.len(), than)
}

impl Pass<'_> {
    /// Deletions and masking reach the turns that are in the target even when no new ones are asked for.
    pub(super) fn exchange_turns(&mut self) -> Result<()> {
        let mut unreadable = BTreeSet::new();
        for file in self.dir.list(TURNS, "jsonl")? {
            self.store.watch.check()?;
            let read = self.dir.read::<Turn>(&file);
            match if self.request.turns {
                self.tolerating(&file, read)?
            } else {
                read.ok()
            } {
                Some(turns) => self.take_turns(&file, turns)?,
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
                        .extend((stored.standing == TurnState::Firm).then_some(stored.turn));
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

    fn take_turns(&mut self, file: &Path, mut turns: Vec<Turn>) -> Result<()> {
        turns.retain(|turn| self.is_deleted(&turn.id).is_none());
        let mut news = Vec::new();
        self.store.database().read(|reader| {
            turns
                .iter_mut()
                .try_for_each(|turn| self.reconcile(reader, turn).map(|new| news.extend(new)))
        })?;
        let now = self.store.now();
        self.store
            .write_in_slices(&self.store.wait(), news, |writer, turn: Turn| {
                let project = writer.ensure_project(&turn.project)?;
                match writer.turn(project, &turn.id)? {
                    Some(stored) => forget::rewrite_turn(writer, &stored, &turn.text, now),
                    // Its memories come as fragments, so it waits for no extractor.
                    None if writer.see(project, &turn.id)? => {
                        self.report.turns += 1;
                        writer.insert_turn(
                            project,
                            &mut StoredTurn {
                                row: 0,
                                turn,
                                stored_at: now,
                                is_pending: false,
                                standing: TurnState::Firm,
                                parent: None,
                            },
                        )
                    }
                    None => Ok(()),
                }
            })?;
        self.dir.write(file, &turns)
    }

    /// Gives the target's turn this store's text if that has lost more. Returns what the store is to take.
    fn reconcile(&self, reader: &Reader<'_>, turn: &mut Turn) -> Result<Option<Turn>> {
        let Some(name) = self.own_project(&turn.project) else {
            return Ok(None);
        };
        let project = reader.project_id(&name)?;
        let stored = project
            .map(|project| reader.turn(project, &turn.id))
            .transpose()?
            .flatten()
            .map(|stored| stored.turn.text);
        let is_wanted = match stored {
            Some(own) if has_lost_more(&own, &turn.text) => {
                turn.text = own;
                false
            }
            Some(own) => own != turn.text,
            // One that was here and has expired does not come back.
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

    fn redacted_turn(&self, turn: &Turn) -> Option<Turn> {
        let mut redactor = self.config.rules.redactor();
        let are_names = redactor.admits("session", &turn.session)
            && turn.peer.iter().all(|peer| redactor.admits("peer", peer));
        let text = turn_text(&mut redactor, &turn.text);
        (are_names && !redactor.filtered && !text.is_empty()).then(|| Turn {
            text,
            ..turn.clone()
        })
    }

    fn redacted_lines(&self, lines: Vec<Line>) -> Vec<Line> {
        lines
            .into_iter()
            .filter_map(|line| self.config.rules.redactor().retro_line(line))
            .collect()
    }

    /// Only days travel, since each longer period is built from them.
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
            let Some(mut theirs) = self.tolerating(&file, read)? else {
                continue;
            };
            theirs.lines.retain(|line| {
                line.citations
                    .iter()
                    .all(|id| self.is_deleted(id).is_none())
            });
            if let Some(name) = self.own_project(&theirs.project) {
                let lines = self.redacted_lines(theirs.lines.clone());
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
                theirs.lines = joined(
                    theirs.lines,
                    self.redacted_lines(own.unwrap_or_default().lines),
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
                let lines = self.redacted_lines(lines);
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
