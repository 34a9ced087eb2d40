//! The notes that memcore writes itself: a session's summary, changed files, habitual commands and
//! the agent's open tasks.
//!
//! Each note has its own key and topic and is rewritten in place, so notes do not accumulate. They
//! quote only the user, because a reply may repeat injected memories or a tool's output.

use super::classifier::LabelScores;
use super::event::Task;
use super::requests::Ingested;
use super::{commands, cues};
use crate::model::{
    DELETED_MARK, DERIVED, DERIVED_KEY_PREFIX, FILE_PREFIX, FileRef, Fragment, ProjectId, Role,
    Row, Source, Status, id_of, quoted_words, summary_key,
};
use crate::storage::{Record, StoredTurn, TurnState, Writer};
use crate::support::{Result, Timestamp};
use crate::text::{prose, truncate};
use crate::write::{
    Draft, NewFragment, TopicPolicy, WriteMode, new_revision_id, put, settle_topic,
};

/// Below a statement's 0.5, so that context holds what the user said first.
const WEIGHT: f64 = 0.35;
/// How often a command must run before it gets a note.
const MIN_RUNS: u32 = 2;
const REQUEST_CHARACTERS: usize = 160;
/// A summary quotes the session's first request and this many of its last.
const LAST_REQUESTS: usize = 3;
/// The most changed files that a summary names.
const MAX_LISTED_FILES: usize = 8;

/// Writes the notes of one session.
pub struct Notes<'a, 'w> {
    pub writer: &'a mut Writer<'w>,
    pub project: (ProjectId, &'a str),
    pub session: &'a str,
    pub now: Timestamp,
    pub report: &'a mut Ingested,
}

impl Notes<'_, '_> {
    /// Notes that a file changed, and for which request. Temporary changes get no note.
    pub fn file_changed(&mut self, file: &FileRef, at: Timestamp) -> Result<()> {
        let path = &file.path;
        let turns =
            self.writer
                .last_turns(self.project.0, self.session, Some(Role::User), Row::MAX, 3)?;
        let request = turns
            .iter()
            .find_map(|stored| Some((request_in(&stored.turn.text, |_, _| true)?, stored)));
        if request.as_ref().is_some_and(|(words, _)| {
            LabelScores::of(words, None).probability_of(&["temporary"]) > 0.5
        }) {
            return Ok(());
        }
        let purpose = request
            .as_ref()
            .map(|(words, _)| format!("\nFor: {words}"))
            .unwrap_or_default();
        let peer = request.as_ref().map_or_else(
            || self.speaker(),
            |(_, stored)| Ok(stored.turn.peer.clone()),
        )?;
        let source = Source {
            surface: DERIVED.to_owned(),
            turn: request.map(|(_, stored)| stored.turn.id.clone()),
        };
        let note = NewFragment::new(format!("Changed {path}{purpose}"))
            .kind("code")
            .files([file.clone()])
            .source(source);
        self.put(
            format!("{FILE_PREFIX}{path}"),
            NewFragment { peer, ..note },
            at,
        )
    }

    /// Counts a run of each command in the line, and notes those that have run often enough.
    pub fn command_ran(&mut self, line: &str, at: Timestamp) -> Result<()> {
        for habit in commands::habits(line)
            .into_iter()
            .filter(|habit| !habit.contains("[REDACTED:"))
        {
            let hash = id_of(&[&habit]);
            let runs = self.writer.count_run(self.project.0, &hash)?;
            if runs >= MIN_RUNS {
                let note =
                    NewFragment::new(format!("Often run here: `{habit}`")).kind("tool_probability");
                self.put(
                    format!("{DERIVED_KEY_PREFIX}command/{hash}"),
                    note.metadata("runs", runs),
                    at,
                )?;
            }
        }
        Ok(())
    }

    /// The peer of the session's last request.
    fn speaker(&self) -> Result<Option<String>> {
        let last = self
            .writer
            .last_turns(self.project.0, self.session, Some(Role::User), Row::MAX, 1)?
            .pop();
        Ok(last.and_then(|stored| stored.turn.peer))
    }

    fn task_key(&self, id: &str) -> String {
        format!("{DERIVED_KEY_PREFIX}task/{}/{id}", self.session)
    }

    pub fn task_tracked(&mut self, task: &Task, at: Timestamp) -> Result<()> {
        let key = self.task_key(&id_of(&[&task.id]));
        match (
            &task.subject,
            self.writer.record_by_key(self.project.0, &key)?,
        ) {
            (Some(subject), _) if task.is_open => self.put(
                key,
                NewFragment {
                    peer: self.speaker()?,
                    ..NewFragment::new(truncate(subject, 400)).kind("todo")
                },
                at,
            ),
            (_, Some(stored)) if !task.is_open => self.close(&stored),
            _ => Ok(()),
        }
    }

    /// Applies the agent's whole task list. A task that is no longer on it counts as closed.
    pub fn tasks_planned(&mut self, tasks: &[Task], at: Timestamp) -> Result<()> {
        let listed: Vec<_> = tasks
            .iter()
            .map(|task| Some(self.task_key(&id_of(&[&task.id]))))
            .collect();
        for stored in self
            .writer
            .records_with_key_prefix(self.project.0, &self.task_key(""))?
        {
            if !listed.contains(&stored.fragment.key) {
                self.close(&stored)?;
            }
        }
        tasks
            .iter()
            .try_for_each(|task| self.task_tracked(task, at))
    }

    fn close(&mut self, task: &Record) -> Result<()> {
        let mut closed = task.clone();
        closed.set_status(Status::Done);
        if task.fragment.status == Status::Active {
            self.writer.replace(task, &closed)
        } else {
            Ok(())
        }
    }

    /// Writes the session's summary. It does not quote statements, so that it cannot preserve one
    /// that is later retracted.
    pub fn summarise(&mut self) -> Result<()> {
        let project = self.project.0;
        let session = self.session;
        let Some(latest) = self
            .writer
            .last_turns(project, session, None, Row::MAX, 1)?
            .pop()
        else {
            return Ok(());
        };
        let fragments: Vec<_> = self
            .writer
            .records_of_session(project, session)?
            .into_iter()
            .map(|record| record.fragment)
            .collect();
        let (derived, statements): (Vec<_>, Vec<_>) = fragments
            .iter()
            .partition(|fragment| fragment.source.surface == DERIVED);
        // The summary quotes only one peer, and belongs to that peer.
        let peer = self.speaker()?;
        let request = |stored: &StoredTurn| {
            let is_request = |sentence: &str, scores: &LabelScores| {
                let is_quoted = |fragment: &&Fragment| quoted_words(fragment).contains(sentence);
                let is_statement =
                    statements.iter().any(is_quoted) || (stored.is_pending && scores.keep() >= 0.5);
                !is_statement && scores.probability_of(&["chatter", "temporary", "private"]) < 0.75
            };
            let is_quotable = stored.turn.peer == peer
                && stored.state != TurnState::Abandoned
                && cues::requests(&stored.turn.text).is_empty();
            request_in(&stored.turn.text, is_request).filter(|_| is_quotable)
        };
        let first = self
            .writer
            .first_turns(project, session, Some(Role::User), 6)?
            .iter()
            .find_map(request);
        let mut requests: Vec<String> = Vec::new();
        for words in self
            .writer
            .last_turns(project, session, Some(Role::User), Row::MAX, 12)?
            .iter()
            .filter_map(request)
        {
            if requests.len() < LAST_REQUESTS
                && !requests.contains(&words)
                && first.as_ref() != Some(&words)
            {
                requests.push(words);
            }
        }
        requests.extend(first);
        let mut lines: Vec<String> = requests
            .iter()
            .rev()
            .enumerate()
            .map(|(position, words)| {
                format!("{}: {words}", if position == 0 { "Asked" } else { "Then" })
            })
            .collect();
        let files: Vec<_> = derived
            .iter()
            .flat_map(|note| &note.files)
            .map(|file| file.path.as_str())
            .collect();
        if !files.is_empty() {
            let more = files
                .len()
                .checked_sub(MAX_LISTED_FILES)
                .filter(|more| *more > 0)
                .map(|more| format!(" and {more} more"));
            lines.push(format!(
                "Changed: {}{}",
                files[..files.len().min(MAX_LISTED_FILES)].join(", "),
                more.unwrap_or_default()
            ));
        }
        let has_reply = !self
            .writer
            .first_turns(project, session, Some(Role::Assistant), 1)?
            .is_empty();
        // A single unanswered message gets no summary.
        let is_conversation = has_reply || lines.len() + statements.len() > 1;
        if lines.is_empty() && !statements.is_empty() {
            lines.push(format!(
                "A conversation that settled {} of this project's memories",
                statements.len()
            ));
        }
        if lines.is_empty() || !is_conversation {
            return Ok(());
        }
        self.put(
            summary_key(session),
            NewFragment {
                peer,
                ..NewFragment::new(lines.join("\n")).kind("session_summary")
            },
            latest.turn.at,
        )
    }

    /// Creates the note with this key, or rewrites it in place.
    fn put(&mut self, key: String, note: NewFragment, at: Timestamp) -> Result<()> {
        let note = note
            .key(&key)
            .topic(&key)
            .session(self.session)
            .weight(WEIGHT)
            .created_at(at);
        let draft = match Draft::new(
            note,
            self.project.1,
            DERIVED,
            &self.writer.config.clone(),
            self.now,
        ) {
            Ok(draft) if !draft.is_skipped => draft,
            // A path or a task that the privacy rules refuse gets no note.
            _ => return Ok(()),
        };
        let Some(old) = self.writer.record_by_key(self.project.0, &key)? else {
            self.report.list(draft.fragment.clone());
            return put(self.writer, draft, WriteMode::Replay, self.now).map(drop);
        };
        // Keep a note that a person has edited, or that a later event in another session wrote.
        if old.fragment.revision > 1
            || (old.fragment.created_at > at && old.fragment.session != draft.fragment.session)
        {
            return Ok(());
        }
        let Fragment {
            id,
            stored_at,
            last_used_at,
            use_count,
            ..
        } = old.fragment.clone();
        let fragment = Fragment {
            id,
            stored_at,
            last_used_at,
            use_count,
            ..draft.fragment
        };
        let mut new = Record {
            fragment,
            revision_id: new_revision_id()?,
            parent_id: Some(old.revision_id),
            archived_from: None,
            ..old
        };
        settle_topic(self.writer, &mut new, TopicPolicy::Assertion)?;
        self.report
            .fragments
            .iter_mut()
            .filter(|listed| listed.id == new.fragment.id)
            .for_each(|listed| *listed = new.fragment.clone());
        self.writer.replace(&old, &new)
    }
}

/// What a turn asks for: its first sentences that are not small talk and pass `is_wanted`.
pub fn request_in(text: &str, is_wanted: impl Fn(&str, &LabelScores) -> bool) -> Option<String> {
    let sentences = prose::prose_lines(text)
        .into_iter()
        .flatten()
        .map(|span| &text[span])
        .take(8);
    let mut request = String::new();
    for sentence in sentences.filter(|sentence| !sentence.contains(DELETED_MARK)) {
        let scores = LabelScores::of(sentence, None);
        if !cues::is_small_talk(sentence)
            && prose::length(sentence) >= 10
            && is_wanted(sentence, &scores)
        {
            if !request.is_empty()
                && request.chars().count() + sentence.chars().count() > REQUEST_CHARACTERS
            {
                break;
            }
            request = format!("{request} {sentence}");
        }
    }
    (!request.is_empty()).then(|| truncate(request.trim(), REQUEST_CHARACTERS).into_owned())
}
