//! Stores each event once, and applies those of its effects that need no model.

use std::collections::BTreeSet;

use super::cues;
use super::cues::Request;
use super::derived::Notes;
use super::event::{Event, EventKind, read_answer_line};
use super::extract::{Keeper, Statement};
use super::opt_out::OptOut;
use super::requests::Ingested;
use super::turn_text::turn_text;
use super::withdraw::{Speaker, opt_out_marker, reopen_closed_in};
use crate::model::{DERIVED, ProjectId, Role, Row, Status, Turn, id_of};
use crate::privacy;
use crate::privacy::Rules;
use crate::settings::catalog;
use crate::storage::{StoredTurn, TurnState, Writer};
use crate::support::{Result, Timestamp};
use crate::text::prose;
use crate::write::reinstate_superseded;

/// An event with the privacy rules applied and its cues detected. That work is done outside the
/// write lock.
pub struct PreparedEvent {
    event: Event,
    opt_out: Option<OptOut>,
    requests: Vec<Request>,
}

impl PreparedEvent {
    pub fn new(mut event: Event, rules: &Rules) -> Self {
        let mut redactor = rules.redactor();
        let mut opt_out = None;
        let mut requests = Vec::new();
        match &mut event.what {
            EventKind::Said {
                role: Role::User,
                text,
                ..
            } => {
                let had_private_span = privacy::has_private_span(text);
                // Pasted text often has no-break spaces, which would hide a cue or an opt-out.
                *text = turn_text(&mut redactor, &text.replace('\u{a0}', " "));
                let is_withheld = redactor.filtered || (text.is_empty() && had_private_span);
                opt_out = is_withheld.then_some(OptOut::ThisTurn);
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
            opt_out,
            requests,
        }
    }

    /// Adds the opt-out that was found in the user's words. If it covers only the end of the turn,
    /// the start becomes an event of its own.
    pub fn with_opt_out(mut self, opt_out: Option<OptOut>) -> impl Iterator<Item = Self> {
        let mut start = None;
        if let (Some(OptOut::RestOfTurn(words)), None) = (&opt_out, &self.opt_out) {
            let mut event = self.event.clone();
            event.id = id_of(&[&event.id, "start"]);
            if let EventKind::Said { text, .. } = &mut event.what {
                text.clone_from(words);
            }
            start = Some(Self {
                event,
                opt_out: None,
                requests: cues::requests(words),
            });
        }
        // Taking an opt-out back does not lift the privacy rules.
        self.opt_out = match opt_out {
            None | Some(OptOut::Resume) => self.opt_out.or(opt_out),
            asked_for => asked_for,
        };
        start.into_iter().chain([self])
    }

    pub fn session(&self) -> &str {
        &self.event.session
    }

    /// What the user said, without the agent's questions in a dialog. Other events have no words.
    pub fn users_words(&self) -> String {
        let EventKind::Said {
            role: Role::User,
            text,
            ..
        } = &self.event.what
        else {
            return String::new();
        };
        let lines = text
            .lines()
            .map(|line| read_answer_line(line).map_or(line, |(_, answer)| answer));
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// One project's intake, which may span transactions.
pub struct Intake<'a> {
    pub project: &'a str,
    pub now: Timestamp,
    /// The sessions whose summaries are out of date.
    pub touched: &'a mut BTreeSet<String>,
    pub report: &'a mut Ingested,
    /// Whether the user is to be told later of what is remembered.
    pub announces: bool,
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
                    is_dialog,
                },
            opt_out,
            requests,
        } = prepared;
        let project = writer.ensure_project(self.project)?;
        let now = self.now;
        let at = at.unwrap_or(now);
        let is_turn = matches!(what, EventKind::Said { .. });
        let is_new = writer.mark_seen(project, &id)?;
        // A dialog belongs to the exchange that it is in.
        let is_dropped_dialog = is_dialog && writer.is_off_record(project, &session)?;
        if let EventKind::Said {
            role: Role::User,
            text,
            peer,
            is_queued,
            ..
        } = &what
            && !is_dropped_dialog
            && (!text.is_empty() || opt_out.is_some())
        {
            let speaker = Speaker {
                project: (project, self.project),
                session: &session,
                peer: peer.as_ref(),
                at,
                now,
            };
            if !is_new {
                // A fork of an opted-out conversation is opted out too.
                if opt_out.as_ref().is_some_and(OptOut::lasts)
                    && writer.mark_seen(project, &opt_out_marker(&id, &session))?
                {
                    speaker.obey(writer, &OptOut::FromNowOn, self.report)?;
                }
            } else if self.withholds(writer, &speaker, &id, opt_out)? {
                self.report.skipped += 1;
                writer.touch_session(project, &session, now)?;
                return writer.set_off_record(project, &session, true);
            } else if !is_queued {
                // A new prompt ends the off-the-record state. A queued one does not, because it
                // comes before the reply to the dropped turn.
                writer.set_off_record(project, &session, false)?;
            }
        } else if is_new && writer.is_off_record(project, &session)? {
            self.report.skipped += u64::from(is_turn);
            return Ok(());
        }
        if !is_new {
            self.report.duplicate += u64::from(is_turn);
            return Ok(());
        }
        self.touched.insert(session.clone());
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
            is_pending: is_auto && state == TurnState::Firm,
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
            EventKind::RolledBack(count) => {
                let mut prompts =
                    writer.last_turns(project, &session, Some(Role::User), Row::MAX, u32::MAX)?;
                prompts.retain(|stored| stored.state != TurnState::Abandoned);
                prompts.truncate(count as usize);
                prompts.last().map_or(Ok(()), |first| {
                    abandon(writer, project, &session, first.row)
                })
            }
            EventKind::Changed(file) if is_auto => notes.file_changed(&file, at),
            EventKind::Ran(line) if is_auto => notes.command_ran(&line, at),
            EventKind::Planned(tasks) if is_auto => notes.tasks_planned(&tasks, at),
            EventKind::Tracked(task) if is_auto => notes.task_tracked(&task, at),
            _ => Ok(()),
        }
    }

    /// Obeys the opt-out of a new prompt, if it has one. Returns whether the prompt must be dropped.
    fn withholds(
        &mut self,
        writer: &mut Writer<'_>,
        speaker: &Speaker<'_>,
        event: &str,
        opt_out: Option<OptOut>,
    ) -> Result<bool> {
        let project = speaker.project.0;
        let Some(opt_out) = opt_out else {
            return speaker.has_opted_out(writer);
        };
        let was_opted_out = speaker.has_opted_out(writer)?;
        if opt_out.lasts() {
            for marker in [
                opt_out_marker(event, ""),
                opt_out_marker(event, speaker.session),
            ] {
                writer.mark_seen(project, &marker)?;
            }
        }
        speaker.obey(writer, &opt_out, self.report)?;
        Ok(was_opted_out || opt_out != OptOut::Resume)
    }

    fn keep(
        &mut self,
        writer: &mut Writer<'_>,
        project: ProjectId,
        from: &StoredTurn,
        words: prose::Span,
    ) -> Result<()> {
        let mut keeper = Keeper {
            subject: None,
            writer,
            project,
            from,
            owner: from.turn.peer.clone(),
            now: self.now,
            announces: self.announces,
            report: self.report,
        };
        keeper.keep_asked_for(Statement::asked_for(&from.turn.text, words))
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
                Request::These(span) => self.keep(writer, project, &stored, span)?,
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
            self.keep(writer, project, &last, words)
        }
    }
}

/// Handles a rewind to before the turn at `first`: marks the turns from there on as abandoned, and
/// demotes their unedited fragments to candidates.
fn abandon(writer: &mut Writer<'_>, project: ProjectId, session: &str, first: Row) -> Result<()> {
    let turns = writer.turns_from(project, session, first)?;
    reopen_closed_in(writer, project, &turns)?;
    for stored in turns {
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
