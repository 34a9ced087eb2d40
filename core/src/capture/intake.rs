//! Stores each event once, and applies those of its effects that need no model.

use std::collections::BTreeSet;

use super::cues;
use super::cues::{Refusal, Request};
use super::derived::Notes;
use super::event::{Event, EventKind};
use super::keep::keep;
use super::requests::Ingested;
use super::statements::Statement;
use super::turn_text::turn_text;
use crate::forget::Cause;
use crate::model::{DERIVED, ProjectId, Role, Row, Status, Turn};
use crate::privacy::Rules;
use crate::settings::catalog;
use crate::storage::{StoredTurn, TurnState, Writer};
use crate::support::{Result, Timestamp};
use crate::text::prose;
use crate::write::reinstate_superseded;
use crate::{forget, privacy};

/// An event with the privacy rules applied and its cues detected. That work is done outside the
/// write lock.
pub struct PreparedEvent {
    event: Event,
    refusal: Option<Refusal>,
    requests: Vec<Request>,
}

impl PreparedEvent {
    pub fn new(mut event: Event, rules: &Rules) -> Self {
        let mut redactor = rules.redactor();
        let mut refusal = None;
        let mut requests = Vec::new();
        match &mut event.what {
            EventKind::Said {
                role: Role::User,
                text,
                ..
            } => {
                let had_private_span = privacy::has_private_span(text);
                *text = turn_text(&mut redactor, text);
                let is_withheld = redactor.filtered || (text.is_empty() && had_private_span);
                refusal = if is_withheld {
                    Some(Refusal::ThisTurn)
                } else {
                    cues::refusal(text)
                };
                requests = cues::requests(text);
            }
            EventKind::Said { text, .. } | EventKind::Replied(text) | EventKind::Ran(text) => {
                *text = turn_text(&mut redactor, text);
                if redactor.filtered {
                    text.clear();
                }
            }
            _ => {}
        }
        Self {
            event,
            refusal,
            requests,
        }
    }
}

/// One project's intake, which may span transactions.
pub struct Intake<'a> {
    pub project: &'a str,
    pub now: Timestamp,
    /// The sessions whose summaries are out of date.
    pub touched: &'a mut BTreeSet<String>,
    pub report: &'a mut Ingested,
}

impl Intake<'_> {
    /// Stores one event, unless it was seen before or is off the record.
    pub fn take(&mut self, writer: &mut Writer<'_>, prepared: PreparedEvent) -> Result<()> {
        let PreparedEvent {
            event:
                Event {
                    id,
                    session,
                    at,
                    what,
                },
            refusal,
            requests,
        } = prepared;
        let project = writer.ensure_project(self.project)?;
        let now = self.now;
        let is_turn = matches!(what, EventKind::Said { .. });
        if !writer.mark_seen(project, &id)? {
            self.report.duplicate += u64::from(is_turn);
            return Ok(());
        }
        if let Some(refusal) = refusal {
            self.report.skipped += 1;
            if let (Refusal::LastTurn, EventKind::Said { peer, .. }, false) =
                (refusal, &what, writer.is_off_record(project, &session)?)
            {
                self.delete_last_exchange(writer, project, &session, peer.as_ref())?;
            }
            writer.touch_session(project, &session, now)?;
            return writer.set_off_record(project, &session, true);
        }
        if matches!(&what, EventKind::Said { role: Role::User, text, .. } if !text.is_empty()) {
            // A new prompt ends the off-the-record state. A queued one does not, because it comes
            // before the reply to the dropped turn.
            if !matches!(
                what,
                EventKind::Said {
                    is_queued: true,
                    ..
                }
            ) {
                writer.set_off_record(project, &session, false)?;
            }
        } else if writer.is_off_record(project, &session)? {
            self.report.skipped += u64::from(is_turn);
            return Ok(());
        }
        self.touched.insert(session.clone());
        let at = at.unwrap_or(now);
        let is_auto = writer
            .config
            .of(self.project)
            .is(catalog::CAPTURE_MODE, "auto");
        let turn = |role, text, peer, parent, state| StoredTurn {
            row: 0,
            turn: Turn {
                id,
                project: self.project.to_owned(),
                session: session.clone(),
                peer,
                role,
                at,
                text,
            },
            stored_at: now,
            is_pending: is_auto && role == Role::User,
            state,
            parent,
        };
        let mut notes = Notes {
            writer,
            project: (project, self.project),
            session: &session,
            now,
            report: self.report,
        };
        match what {
            EventKind::Said { text, .. } | EventKind::Replied(text) if text.is_empty() => Ok(()),
            EventKind::Said {
                role,
                text,
                peer,
                parent,
                ..
            } => self.store_turn(
                writer,
                project,
                turn(role, text, peer, parent, TurnState::Firm),
                requests,
            ),
            EventKind::Replied(text) => {
                let last = writer
                    .last_turns(project, &session, None, Row::MAX, 1)?
                    .pop();
                if last.is_some_and(|last| {
                    last.turn.role == Role::Assistant && text.ends_with(&last.turn.text)
                }) {
                    return Ok(());
                }
                writer.insert_turn(
                    project,
                    &mut turn(Role::Assistant, text, None, None, TurnState::Provisional),
                )
            }
            EventKind::Changed(file) if is_auto => notes.file_changed(&file, at),
            EventKind::Ran(line) if is_auto => notes.command_ran(&line, at),
            EventKind::Planned(tasks) if is_auto => notes.tasks_planned(&tasks, at),
            EventKind::Tracked(task) if is_auto => notes.task_tracked(&task, at),
            _ => Ok(()),
        }
    }

    fn store_turn(
        &mut self,
        writer: &mut Writer<'_>,
        project: ProjectId,
        mut stored: StoredTurn,
        requests: Vec<Request>,
    ) -> Result<()> {
        let Turn {
            session,
            role,
            text,
            ..
        } = &stored.turn;
        if *role == Role::Assistant {
            writer.drop_provisional_turns(project, session, text)?;
        }
        if let Some(sibling) = stored
            .parent
            .as_ref()
            .map(|parent| writer.sibling_turn(project, session, parent))
            .transpose()?
            .flatten()
        {
            abandon(writer, project, session, sibling)?;
        }
        writer.insert_turn(project, &mut stored)?;
        self.report.turns += 1;
        for request in requests {
            match request {
                Request::These(span) => {
                    keep(
                        writer,
                        project,
                        &stored,
                        Statement::asked_for(&stored.turn.text, span),
                        self.now,
                        self.report,
                    )?;
                }
                Request::LastTurn => self.remember_last_turn(writer, project, &stored)?,
            }
        }
        Ok(())
    }

    /// Handles a bare "remember that", which refers to an earlier turn.
    fn remember_last_turn(
        &mut self,
        writer: &mut Writer<'_>,
        project: ProjectId,
        asking: &StoredTurn,
    ) -> Result<()> {
        let session = &asking.turn.session;
        let last = writer
            .last_turns(project, session, Some(Role::User), asking.row, 1)?
            .pop();
        let Some(mut last) = last.filter(|last| last.turn.peer == asking.turn.peer) else {
            return Ok(());
        };
        // After a question, "that" is the answer.
        if prose::is_question(&last.turn.text) {
            let answer = writer
                .last_turns(project, session, None, asking.row, 1)?
                .pop();
            let Some(answer) = answer.filter(|answer| answer.row != last.row) else {
                return Ok(());
            };
            // The answer becomes this peer's memory, and is as private as their question.
            last = answer;
            last.turn.peer.clone_from(&asking.turn.peer);
        }
        let has_statements = writer
            .records_of_turn(project, &last.turn.id)?
            .iter()
            .any(|record| record.fragment.source.surface != DERIVED);
        writer.claim_turn(&last)?;
        let words = 0..last.turn.text.floor_char_boundary(cues::MAX_SUBJECT_LEN);
        if has_statements {
            Ok(())
        } else {
            keep(
                writer,
                project,
                &last,
                Statement::asked_for(&last.turn.text, words),
                self.now,
                self.report,
            )
        }
    }

    /// Deletes the session's last prompt, if it was this peer's, with its reply and every fragment
    /// made from them.
    fn delete_last_exchange(
        &mut self,
        writer: &mut Writer<'_>,
        project: ProjectId,
        session: &str,
        peer: Option<&String>,
    ) -> Result<()> {
        let Some(id) = writer.last_prompt(project, session)? else {
            return Ok(());
        };
        let last = writer.turn(project, &id)?;
        if last
            .as_ref()
            .is_some_and(|last| last.turn.peer.as_ref() != peer)
        {
            return Ok(());
        }
        let turns = last
            .map(|last| writer.turns_from(project, session, last.row))
            .transpose()?
            .unwrap_or_default();
        let mut withdrawn = Vec::new();
        // Look fragments up by id, since they may have outlived the prompt's turn.
        for id in turns
            .iter()
            .skip(1)
            .map(|stored| &stored.turn.id)
            .chain([&id])
        {
            for record in writer.records_of_turn(project, id)? {
                if !turns.is_empty() || record.fragment.peer.as_ref() == peer {
                    self.report.unlist(&record.fragment.id);
                    reinstate_superseded(writer, &record)?;
                    withdrawn.push(record);
                }
            }
        }
        forget::delete_exchange(writer, project, &turns, self.now)?;
        forget::delete_fragments(writer, &withdrawn, Cause::Deleted, self.now).map(drop)
    }
}

/// Handles a rewind to before the turn at `first`: marks the turns from there on as abandoned, and
/// demotes their unedited fragments to candidates.
fn abandon(writer: &mut Writer<'_>, project: ProjectId, session: &str, first: Row) -> Result<()> {
    for stored in writer.turns_from(project, session, first)? {
        writer.abandon_turn(stored.row)?;
        for old in writer.records_of_turn(project, &stored.turn.id)? {
            if old.fragment.status == Status::Active && old.fragment.revision == 1 {
                let mut demoted = old.clone();
                demoted.set_status(Status::Candidate);
                writer.replace(&old, &demoted)?;
                reinstate_superseded(writer, &old)?;
            }
        }
    }
    Ok(())
}
