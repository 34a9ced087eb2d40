//! Stores a statement, linked to its turn, and supersedes the statement that it retracts.

use super::requests::Ingested;
use super::reversal::{Reversal, ReversalKind};
use super::statements::Statement;
use crate::model;
use crate::model::{DERIVED, Fragment, MAY_REPLACE_TAG, ProjectId, Source, Status};
use crate::storage::{Record, StoredTurn, TurnState, Writer};
use crate::support::{Result, Timestamp, Warning};
use crate::write::{Draft, NewFragment, Outcome, WriteMode, put};

const ASKED_FOR_WEIGHT: f64 = 0.7;
/// The most earlier statements that a reversal is compared with.
const MAX_EARLIER_STATEMENTS: u32 = 20;
/// The most earlier statements that one statement flags as possibly reversed.
const MAX_DOUBTS: usize = 5;

/// Stores a statement as a fragment. If only this statement is rejected, that is a warning.
pub fn keep(
    writer: &mut Writer<'_>,
    project: ProjectId,
    from: &StoredTurn,
    statement: Statement,
    now: Timestamp,
    report: &mut Ingested,
) -> Result<()> {
    let turn = &from.turn;
    if statement.kind == "todo"
        && !statement.was_asked_for
        && was_done_at_once(writer, project, from, &statement.content)?
    {
        return Ok(());
    }
    let is_certain = statement.is_certain && from.state != TurnState::Abandoned;
    let words = statement
        .quote
        .clone()
        .unwrap_or_else(|| statement.content.clone());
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
    new.peer = turn.peer.clone();
    new.weight = statement.was_asked_for.then_some(ASKED_FOR_WEIGHT);
    if let Some(quote) = statement.quote {
        new = new.metadata("quote", quote);
    }
    if let Some(reversal) =
        Reversal::read(&words).filter(|_| is_certain && new.kind.as_deref() != Some("todo"))
    {
        let is_earlier = |Record { fragment, .. }: &Record| {
            fragment.created_at <= turn.at
                && fragment.source.surface != DERIVED
                && fragment.source.turn.as_ref() != Some(&turn.id)
                && fragment.content != new.content
                && (fragment.peer.is_none() || fragment.peer == turn.peer)
        };
        let earlier = writer
            .statements_containing(project, &reversal.word, MAX_EARLIER_STATEMENTS)?
            .into_iter()
            .filter(is_earlier);
        let conflicts = earlier.filter_map(|record| {
            Some((
                reversal.effect_on(&record.fragment.content)?,
                record.fragment,
            ))
        });
        let conflicts = conflicts.collect();
        new = link_conflicts(new, conflicts);
    }
    // An old transcript that is read late must not bring back what has been retired since.
    let mode = if now.days_since(turn.at) < 1.0 {
        WriteMode::Assert
    } else {
        WriteMode::Replay
    };
    let draft = Draft::new(new, &turn.project, "", &writer.config.clone(), now);
    match draft.and_then(|draft| put(writer, draft, mode, now)) {
        Ok(added) if added.outcome == Outcome::Created => {
            let created = added
                .id
                .map(|id| writer.record_by_id(&id))
                .transpose()?
                .flatten();
            created
                .into_iter()
                .for_each(|record| report.list(record.fragment));
        }
        Err(error) if error.is_about_one_item() => {
            report.warn(Warning::new(
                "not_captured",
                format!("a statement in turn {} was not stored: {error}", turn.id),
            ));
        }
        other => drop(other?),
    }
    Ok(())
}

/// Whether an apparent todo was really a command. "Let's also migrate the tests" was one if it was
/// the whole turn and files changed for it.
fn was_done_at_once(
    writer: &Writer<'_>,
    project: ProjectId,
    from: &StoredTurn,
    words: &str,
) -> Result<bool> {
    let is_deferred = pattern!(
        r"(?i)todo|later|remind|next|before|after|once|some|待办|以后|之后|回头|下[个周次]|提醒|나중|다음|할 일"
    )
    .is_match(words);
    Ok(from.turn.text == words
        && !is_deferred
        && writer
            .records_of_turn(project, &from.turn.id)?
            .iter()
            .any(|record| model::is_file_note(&record.fragment)))
}

/// Makes `new` supersede the earlier statement that it clearly retracts, if there is exactly one,
/// and flags the other conflicts.
fn link_conflicts(
    mut new: NewFragment,
    mut conflicts: Vec<(ReversalKind, Fragment)>,
) -> NewFragment {
    let has_decision = conflicts
        .iter()
        .any(|(_, conflict)| conflict.kind == "decision");
    let is_retracted = |(effect, conflict): &(ReversalKind, Fragment)| {
        *effect == ReversalKind::TakesBack
            && !conflict.pinned
            && (conflict.kind == "decision" || !has_decision)
    };
    if conflicts
        .iter()
        .filter(|conflict| is_retracted(conflict))
        .count()
        == 1
    {
        new.supersedes = conflicts
            .extract_if(.., |conflict| is_retracted(conflict))
            .next()
            .map(|(_, conflict)| conflict.id);
    }
    let doubted: Vec<String> = conflicts
        .into_iter()
        .take(MAX_DOUBTS)
        .map(|(_, conflict)| conflict.id)
        .collect();
    if doubted.is_empty() {
        new
    } else {
        new.tags([MAY_REPLACE_TAG])
            .metadata(MAY_REPLACE_TAG, doubted)
    }
}
