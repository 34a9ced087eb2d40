//! The notes that memcore writes itself: changed files, habitual commands and the agent's open
//! tasks.
//!
//! Each note has its own key and topic and is rewritten in place, so notes do not accumulate.

use super::classify::{LabelScores, UTTERANCES};
use super::event::Task;
use super::requests::Ingested;
use super::{commands, cues};
use crate::model::{
    DELETED_MARK, DERIVED, DERIVED_KEY_PREFIX, FILE_PREFIX, FileRef, Fragment, ProjectId, Role,
    Row, Source, Status, id_of,
};
use crate::storage::{Record, StoredTurn, Writer};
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
            UTTERANCES.by_wording(words).probability_of(&["temporary"]) > 0.5
        }) {
            return Ok(());
        }
        // A statement can be superseded, and must not live on in this note.
        let is_stated = |stored: &StoredTurn| -> Result<bool> {
            let records = self
                .writer
                .records_of_turn(self.project.0, &stored.turn.id)?;
            Ok(records
                .iter()
                .any(|record| record.fragment.source.surface != DERIVED))
        };
        let is_stated = request
            .as_ref()
            .map_or(Ok(false), |(_, stored)| is_stated(stored))?;
        let purpose = request
            .as_ref()
            .filter(|_| !is_stated)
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
    pub(super) fn speaker(&self) -> Result<Option<String>> {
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

    /// Creates the note with this key, or rewrites it in place.
    pub(super) fn put(&mut self, key: String, note: NewFragment, at: Timestamp) -> Result<()> {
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
        self.report.relist(&new.fragment);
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
        let scores = UTTERANCES.by_wording(sentence);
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
