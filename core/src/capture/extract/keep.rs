//! Stores a turn's statements, and retires what they and its other remarks put out of date.

use serde_json::json;

use super::revision::{Remark, Revisions, Setting};
use super::statements::Statement;
use super::wording::Labels;
use crate::capture::markers;
use crate::capture::requests::Ingested;
use crate::engine::{Purpose, permits};
use crate::model::{
    CLOSED_AT, CLOSED_IN, FOUND, GLOBAL, MAY_REPLACE_TAG, ProjectId, Role, Row, Source, Status,
    is_file_note, quoted_words,
};
use crate::settings::catalog;
use crate::storage::{Record, StoredTurn, TurnState, Writer};
use crate::support::{Result, Timestamp, Warning};
use crate::text::Words;
use crate::write::{Draft, NewFragment, Outcome, TopicPolicy, WriteMode, put, revise, supersede};

const ASKED_FOR_WEIGHT: f64 = 0.7;
/// Below the 0.5 of what the user said.
const FINDING_WEIGHT: f64 = 0.45;
/// The most earlier statements that one statement flags as possibly replaced.
const MAX_DOUBTS: usize = 5;
/// A finding is dropped if one of the session's last fragments has this share of its words.
const REPEATED_SHARE: f32 = 0.5;
const MAX_FINDINGS_PER_REQUEST: usize = 2;
const LAST_FRAGMENTS: u32 = 30;

/// Stores what comes from one turn.
pub struct Keeper<'a, 'w> {
    pub writer: &'a mut Writer<'w>,
    pub project: ProjectId,
    pub from: &'a StoredTurn,
    /// The peer whom the exchange is private to.
    pub owner: Option<String>,
    /// What the request before the turn was about.
    pub subject: Option<String>,
    pub now: Timestamp,
    /// Whether the user is to be told later.
    pub announces: bool,
    pub report: &'a mut Ingested,
}

impl Keeper<'_, '_> {
    /// Stores a statement at intake, where only the project's last fragments can be compared with it.
    pub fn keep_asked_for(&mut self, statement: Statement) -> Result<()> {
        let remark = Remark::new(&statement.content, statement.span.clone(), None);
        self.keep_all(vec![statement], &[remark], 0)
    }

    /// `last_searched` is the last fragment that the remarks' searches could see.
    pub fn keep_all(
        &mut self,
        mut statements: Vec<Statement>,
        remarks: &[Remark],
        last_searched: Row,
    ) -> Result<()> {
        let turn = &self.from.turn;
        for remark in remarks
            .iter()
            .filter(|_| self.from.state != TurnState::Abandoned)
        {
            let revises = |statement: &Statement| {
                statement.overlaps(&remark.span)
                    && statement.is_certain
                    && statement.kind != "todo"
                    && statement.surface != FOUND
            };
            let is_kept = statements.iter().any(revises);
            let project = match self.project_of(&turn.text[remark.span.clone()]) {
                Some(name) => self.writer.ensure_project(name)?,
                None => self.project,
            };
            let setting = Setting {
                project,
                turn,
                owner: self.owner.as_ref(),
                last_searched,
            };
            let revisions = Revisions::of(self.writer, &setting, remark, is_kept)?;
            // What is still to be done changes nothing yet.
            let is_todo = markers::defers_work(&remark.text)
                && statements
                    .iter()
                    .any(|own| own.kind == "todo" && own.overlaps(&remark.span));
            if is_todo {
                continue;
            }
            if !revisions.closed.is_empty() {
                revisions
                    .closed
                    .iter()
                    .try_for_each(|todo| self.close(todo))?;
                statements.retain(|own| own.kind != "todo" || !own.overlaps(&remark.span));
            }
            let mut statement = statements
                .iter()
                .position(revises)
                .map(|position| statements.remove(position));
            // "Make it 30 seconds" reads like a command, but holds the new value of what it replaces.
            let is_part = |own: &Statement| {
                own.quote.is_none() && !own.was_asked_for && own.span != remark.span
            };
            if !revisions.replaced.is_empty() && statement.as_ref().is_none_or(is_part) {
                statements.retain(|other| !other.overlaps(&remark.span));
                let kind = &revisions.replaced[0].fragment.kind;
                statement =
                    Some(Statement::quoting(&turn.text, remark.span.clone(), kind).unwrapped());
            }
            statement
                .into_iter()
                .try_for_each(|statement| self.keep(statement, &revisions))?;
        }
        statements
            .into_iter()
            .try_for_each(|statement| self.keep(statement, &Revisions::default()))
    }

    /// `global`, if the words say that they hold in every project.
    fn project_of(&self, words: &str) -> Option<&'static str> {
        let is_everywhere = pattern!(concat!(
            r"(?i)(?:all|any|each|every)(?: one)?(?: of)? my (?:other )?(?:projects?|repos?|repositories|codebases?)",
            r"|(?:in|for|across|on|to) (?:all|every|any) (?:projects?|repos?|repositories)(?:$|[,.:;!]| (?:i|we|always|never|use|from|not|please)(?-u:\b))",
            r"|(?:whatever|whichever|no matter (?:which|what|the)|regardless of (?:the )?) ?(?:project|repo)",
            r"|(?:所有|任何|每个|每個|全部)的?(?:项目|項目|專案|仓库)(?:里|裡|中|都|一律|，)|(?:不管|无论|不论)是?(?:哪个|什么)项目",
            r"|모든 ?(?:프로젝트|레포|저장소)(?:에서|에|는|마다| 공통)|(?:어느|어떤) 프로젝트(?:에서)?(?:든|라도|나)"
        ));
        let is_allowed =
            permits(&self.writer.config, GLOBAL, Purpose::Capture) && self.writer.may_write(GLOBAL);
        (self.from.turn.role == Role::User && is_allowed && is_everywhere.is_match(words))
            .then_some(GLOBAL)
    }

    /// Stores a statement as a fragment. If only this statement is rejected, that is a warning.
    fn keep(&mut self, mut statement: Statement, revisions: &Revisions) -> Result<()> {
        if self.is_redundant(&statement)? {
            return Ok(());
        }
        let turn = &self.from.turn;
        let words = statement.quote.as_ref().unwrap_or(&statement.content);
        let project = self.project_of(words).unwrap_or(&turn.project);
        // One project's request must not be seen in the others.
        if let Some(subject) = self
            .subject
            .as_ref()
            .filter(|_| statement.needs_subject && project == turn.project)
        {
            statement.content +=
                &format!("\n{}: {subject}", Labels::of(&statement.content).subject);
        }
        // Marked as a doubt, a repetition would be stored as another memory.
        let is_repetition = revisions
            .doubted
            .iter()
            .any(|old| old.fragment.content == statement.content);
        let mut new = self.fragment_of(statement);
        let doubted = revisions
            .doubted
            .iter()
            .take(MAX_DOUBTS)
            .map(|old| old.fragment.id.clone());
        if !revisions.doubted.is_empty() && !is_repetition {
            new = new
                .tags([MAY_REPLACE_TAG])
                .metadata(MAY_REPLACE_TAG, doubted.collect::<Vec<_>>());
        }
        // An old transcript that is read late must not bring back what has been retired since.
        let is_fresh = self.now.days_since(turn.at) < 1.0 || !revisions.replaced.is_empty();
        let mode = if is_fresh {
            WriteMode::Assert
        } else {
            WriteMode::Replay
        };
        let draft = Draft::new(new, project, "", &self.writer.config.clone(), self.now);
        let added = match draft.and_then(|draft| put(self.writer, draft, mode, self.now)) {
            Err(error) if error.is_about_one_item() => {
                let message = format!("a statement in turn {} was not stored: {error}", turn.id);
                self.report.warn(Warning::new("not_captured", message));
                return Ok(());
            }
            added => added?,
        };
        let Some(record) = added
            .id
            .map(|id| self.writer.record_by_id(&id))
            .transpose()?
            .flatten()
        else {
            return Ok(());
        };
        self.strip_from_file_notes(&record)?;
        if added.outcome == Outcome::Created {
            self.report.list(record.fragment.clone());
            self.announce(&record)?;
        }
        if let Some(successor) = &revisions.successor {
            return self.retire(&record, successor);
        }
        let mut replaced = revisions
            .replaced
            .iter()
            .filter(|old| old.row != record.row);
        replaced.try_for_each(|old| self.retire(old, &record))
    }

    fn fragment_of(&self, statement: Statement) -> NewFragment {
        let turn = &self.from.turn;
        let is_certain = statement.is_certain && self.from.state != TurnState::Abandoned;
        let mut new = NewFragment::new(statement.content)
            .kind(statement.kind)
            .status(if is_certain {
                Status::Active
            } else {
                Status::Candidate
            })
            .session(&turn.session)
            .source(Source {
                surface: statement.surface.to_owned(),
                turn: Some(turn.id.clone()),
            })
            .created_at(turn.at);
        new.peer.clone_from(&self.owner);
        new.weight = statement
            .was_asked_for
            .then_some(ASKED_FOR_WEIGHT)
            .or((statement.surface == FOUND).then_some(FINDING_WEIGHT));
        if let Some(quote) = statement.quote {
            new = new.metadata("quote", quote);
        }
        if let Some((turn, quote)) = statement.proposal {
            new = new.metadata("proposal", json!({"turn": turn, "quote": quote}));
        }
        new
    }

    /// Whether a finding was made before in this session, or an apparent todo was really a command.
    fn is_redundant(&self, statement: &Statement) -> Result<bool> {
        let turn = &self.from.turn;
        if statement.surface == FOUND {
            let words = Words::of(&turn.text[statement.span.clone()]);
            let last =
                self.writer
                    .last_records_of_session(self.project, &turn.session, LAST_FRAGMENTS)?;
            let is_repeated = |known: &Record| {
                known.fragment.key.is_none()
                    && words.share_in(&Words::of(&known.fragment.content)) >= REPEATED_SHARE
            };
            let subject = self.subject.as_deref();
            let on_subject = last.iter().filter(|known| {
                known.fragment.source.surface == FOUND
                    && subject.is_some_and(|subject| known.fragment.content.ends_with(subject))
            });
            return Ok(
                on_subject.count() >= MAX_FINDINGS_PER_REQUEST || last.iter().any(is_repeated)
            );
        }
        // "Let's also migrate the tests" was a command if it was the whole turn and files changed.
        let is_deferred = || {
            markers::defers_work(&turn.text)
                || pattern!(r"(?i)later|next|before|after|once|以后|之后|下[个周次]|다음")
                    .is_match(&turn.text)
        };
        Ok(statement.kind == "todo"
            && !statement.was_asked_for
            && turn.text == statement.content
            && !is_deferred()
            && self
                .writer
                .records_of_turn(self.project, &turn.id)?
                .iter()
                .any(|record| is_file_note(&record.fragment)))
    }

    /// Takes a statement's words out of the notes on files, where they would outlive it.
    fn strip_from_file_notes(&mut self, statement: &Record) -> Result<()> {
        let Some(turn) = &statement.fragment.source.turn else {
            return Ok(());
        };
        let words = Words::of(quoted_words(&statement.fragment));
        for note in self.writer.records_of_turn(self.project, turn)? {
            if let Some((changed, purpose)) = note.fragment.content.split_once('\n')
                && is_file_note(&note.fragment)
                && note.fragment.revision == 1
                && words.shared_with(&Words::of(purpose)) * 2
                    >= words.len().min(Words::of(purpose).len())
            {
                let mut shorter = note.clone();
                changed.clone_into(&mut shorter.fragment.content);
                self.writer.replace(&note, &shorter)?;
                self.report.relist(&shorter.fragment);
            }
        }
        Ok(())
    }

    fn retire(&mut self, old: &Record, successor: &Record) -> Result<()> {
        let old = self.writer.known_record(old.row)?;
        if old.fragment.status != Status::Active {
            return Ok(());
        }
        supersede(self.writer, &old, &successor.fragment.id)?;
        self.note_retired(&self.writer.known_record(old.row)?)
    }

    fn close(&mut self, todo: &Record) -> Result<()> {
        let mut closed = todo.fragment.clone();
        closed.status = Status::Done;
        closed
            .metadata
            .insert(CLOSED_IN.to_owned(), self.from.turn.id.clone().into());
        if self.from.turn.at < todo.fragment.updated_at {
            closed
                .metadata
                .insert(CLOSED_AT.to_owned(), self.from.turn.at.to_string().into());
        }
        match revise(
            self.writer,
            todo,
            closed,
            TopicPolicy::Assertion,
            self.from.turn.at.min(self.now),
        ) {
            // This turn has closed a todo with the same words.
            Err(error) if error.is_about_one_item() => Ok(()),
            closed => self.note_retired(&closed?),
        }
    }

    fn note_retired(&mut self, record: &Record) -> Result<()> {
        self.strip_from_file_notes(record)?;
        self.report.relist(&record.fragment);
        self.announce(record)
    }

    fn announce(&mut self, record: &Record) -> Result<()> {
        if self.announces
            && self
                .writer
                .config
                .of(&self.from.turn.project)
                .flag(catalog::CAPTURE_NOTICE)
        {
            self.writer.mark_unannounced(self.project, record.row)?;
        }
        Ok(())
    }
}
