//! Keeps what was superseded or closed from returning through a passage.
//!
//! This is decided at each search and never stored, so restoring a fragment restores its passages.

use crate::capture::classify::UTTERANCES;
use crate::capture::event::PLAN_APPROVED;
use crate::capture::extract::{Outdated, judge, meaning_of};
use crate::capture::markers;
use crate::model::{
    DERIVED, FOUND, Fragment, ProjectId, Role, Row, Status, closed_in, proposal_of, quoted_words,
};
use crate::recall::RankedPassage;
use crate::storage::{Corpus, Reader, StoredPassage};
use crate::support::{Result, Timestamp};
use crate::text::{Words, prose};

/// How many of a project's latest superseded fragments are looked for in other exchanges.
const MAX_RETIRED: u32 = 200;
/// A passage repeats a retired statement if it has this share of its words: in the same exchange,
/// and in another one.
const OWN_SHARE: f32 = 0.4;
const OTHER_SHARE: f32 = 0.75;
/// A reply up to this length to a retired statement only acknowledges it.
const ACKNOWLEDGEMENT_LENGTH: usize = 400;

/// How many of the best passages may be proposals, and among how many of a session's next fragments
/// the answer is looked for.
const MAX_PROPOSALS: usize = 12;
const MAX_ANSWERS: u32 = 16;

/// A fragment that was superseded or closed.
struct Retired {
    fragment: Fragment,
    words: Words,
    /// When it was superseded, if it was.
    replaced_at: Option<Timestamp>,
    /// The id of what superseded it.
    successor: Option<String>,
    /// The numbers and names that its successor no longer has, and the words that both have.
    values: Words,
    subject: Words,
}

impl Retired {
    fn read(reader: &Reader<'_>, fragment: Fragment) -> Result<Self> {
        let successor = fragment
            .superseded_by
            .as_ref()
            .map(|id| reader.record_by_id(id))
            .transpose()?
            .flatten();
        let statement = fragment.content.lines().next().unwrap_or_default();
        let words = Words::of(statement);
        let kept = successor
            .as_ref()
            .map(|new| Words::of(&new.fragment.content))
            .unwrap_or_default();
        let values = pattern!(r"[A-Za-z0-9_./-]*[0-9][A-Za-z0-9_./-]*|[^.!?] ([A-Z][A-Za-z]+)")
            .captures_iter(statement);
        let values: Vec<&str> = values
            .map(|found| found.get(1).unwrap_or(found.get_match()).as_str())
            .collect();
        Ok(Self {
            values: Words::of(&values.join(" ")).without(&kept),
            subject: words.clone().without(&words.clone().without(&kept)),
            successor: fragment.superseded_by.clone(),
            replaced_at: successor
                .map(|new| new.fragment.created_at)
                .filter(|_| fragment.status != Status::Done),
            words,
            fragment,
        })
    }

    fn came_from(&self, turn: &str) -> bool {
        self.fragment.source.turn.as_deref() == Some(turn)
            || proposal_of(&self.fragment).is_some_and(|(id, _)| id == turn)
    }

    fn returns_in(&self, passage: &StoredPassage, words: &Words) -> bool {
        let has_values = !self.values.is_empty() && self.values.share_in(words) >= 1.0;
        let share = self.words.share_in(words);
        if self.came_from(&passage.turn) {
            return share >= OWN_SHARE
                || has_values
                || passage.text.contains(quoted_words(&self.fragment));
        }
        if passage
            .request
            .as_ref()
            .is_some_and(|(_, id)| self.came_from(id))
        {
            return share >= OWN_SHARE
                || has_values
                || prose::length(&passage.text) <= ACKNOWLEDGEMENT_LENGTH;
        }
        self.replaced_at
            .is_some_and(|replaced| passage.at < replaced)
            && ((share >= OTHER_SHARE && self.words.len() >= 3)
                || (has_values && self.subject.shared_with(words) > 0))
    }
}

/// Drops the passages that repeat a superseded statement or a closed todo. Returns the ids of the
/// fragments that superseded the convincing ones, since those answer the query in their place.
pub fn drop_retired(reader: &Reader<'_>, found: &mut Vec<RankedPassage>) -> Result<Vec<String>> {
    let (mut successors, mut closings) = (Vec::new(), Vec::new());
    let mut projects: Vec<ProjectId> = found.iter().map(|ranked| ranked.passage.project).collect();
    projects.sort_unstable();
    projects.dedup();
    for project in projects {
        let requests = found
            .iter()
            .filter_map(|ranked| Some(ranked.passage.request.as_ref()?.1.clone()));
        let turns: Vec<String> = found
            .iter()
            .map(|ranked| ranked.passage.turn.clone())
            .chain(requests)
            .collect();
        let records = reader.retired_records(project, &turns, MAX_RETIRED)?;
        let retired = records
            .into_iter()
            .map(|record| Retired::read(reader, record.fragment))
            .collect::<Result<Vec<_>>>()?;
        found.retain_mut(
            |RankedPassage {
                 passage,
                 is_convincing,
                 ..
             }| {
                if retired.is_empty() || passage.project != project {
                    return true;
                }
                if passage
                    .request
                    .as_ref()
                    .is_some_and(|(_, id)| retired.iter().any(|old| old.came_from(id)))
                {
                    passage.lead.clear();
                }
                let words = Words::of(&passage.text);
                let returning = retired.iter().find(|old| old.returns_in(passage, &words));
                successors.extend(
                    returning
                        .filter(|_| *is_convincing)
                        .and_then(|old| old.successor.clone()),
                );
                closings.extend(
                    returning
                        .filter(|_| *is_convincing)
                        .and_then(|old| closed_in(&old.fragment))
                        .map(str::to_owned),
                );
                returning.is_none()
            },
        );
    }
    // The words that closed a todo say where it stands.
    for ranked in found {
        ranked.is_convincing |= closings.contains(&ranked.passage.turn);
    }
    Ok(successors)
}

/// Drops the agent's proposals that the user has answered, since they hold the options that were
/// turned down. Returns the ids of the fragments that say what was settled.
pub fn drop_settled(reader: &Reader<'_>, found: &mut [RankedPassage]) -> Result<Vec<String>> {
    let mut settled = Vec::new();
    for RankedPassage {
        passage,
        is_convincing,
        ..
    } in found.iter_mut().take(MAX_PROPOSALS)
    {
        if *is_convincing && passage.role == Role::Assistant {
            let records = reader.records_of_session_since(
                passage.project,
                &passage.session,
                passage.at,
                MAX_ANSWERS,
            )?;
            let answer = records
                .into_iter()
                .map(|record| record.fragment)
                .find(|fragment| {
                    // All of an approved plan holds.
                    quoted_words(fragment) != PLAN_APPROVED
                        && proposal_of(fragment).is_some_and(|(turn, quote)| {
                            turn == passage.turn
                                && quote
                                    .lines()
                                    .any(|line| line.len() > 3 && passage.text.contains(line))
                        })
                });
            *is_convincing = answer.is_none();
            settled.extend(answer.map(|fragment| fragment.id));
        }
    }
    Ok(settled)
}

/// Drops the exchanges that a later one among the results, or a later fragment, revises. This covers
/// what never became a memory. All of them match one query, so they are likely on one subject.
pub fn drop_revised(
    reader: &Reader<'_>,
    found: &mut Vec<RankedPassage>,
    fragments: &[(Row, &Fragment)],
) -> Result<()> {
    let passages = reader.of(Corpus::Passages);
    let is_remark = |passage: &&StoredPassage| passage.role == Role::User && passage.is_quotable;
    let remarks: Vec<&StoredPassage> = found
        .iter()
        .map(|ranked| &ranked.passage)
        .filter(is_remark)
        .collect();
    let mut said = Vec::new();
    for passage in &remarks {
        said.push((
            passage.at,
            passage.turn_row,
            passage.text.as_str(),
            meaning_of(&passages, passage.row)?,
        ));
    }
    let is_stated = |fragment: &Fragment| {
        ![DERIVED, FOUND].contains(&fragment.source.surface.as_str())
            && proposal_of(fragment).is_none()
    };
    for (row, fragment) in fragments
        .iter()
        .filter(|(_, fragment)| !remarks.is_empty() && is_stated(fragment))
    {
        said.push((
            fragment.created_at,
            0,
            fragment.content.as_str(),
            meaning_of(reader, *row)?,
        ));
    }
    let mut revised = Vec::new();
    for (at, turn, text, meaning) in &said[..remarks.len()] {
        let is_todo = markers::defers_work(text)
            || UTTERANCES.by_wording(text).probability_of(&["todo"]) >= 0.3;
        let mut later = said
            .iter()
            .filter(|other| (other.0, other.1) > (*at, *turn));
        if later.any(|other| {
            judge(
                (text, meaning.as_ref()),
                (other.2, other.3.as_ref()),
                is_todo,
            )
            .0 >= Outdated::Yes
        }) {
            revised.push(*turn);
        }
    }
    found.retain(|RankedPassage { passage, .. }| {
        let is_revised = passage
            .request
            .as_ref()
            .is_some_and(|(row, _)| revised.contains(row));
        !is_revised
            || (passage.role == Role::Assistant
                && prose::length(&passage.text) > ACKNOWLEDGEMENT_LENGTH)
    });
    Ok(())
}
