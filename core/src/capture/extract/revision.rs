//! The later word wins: finds the statements and todos that a remark puts out of date.
//!
//! Nothing is deleted here. What is clearly replaced is superseded, and a doubt is only flagged.

use super::reversal::{Reversal, ReversalKind};
use super::verdict::{Outdated, judge};
use crate::capture::classify::Meaning;
use crate::engine::Handle;
use crate::model::{
    DERIVED, FOUND, Filter, Fragment, ProjectId, QueryVector, Row, Status, Turn, Vectors,
};
use crate::recall::{HitThreshold, Query, Strictness, rank_query};
use crate::storage::{Condition, Criteria, Reader, Record};
use crate::support::Result;

use crate::text::prose::Span;
use crate::text::query::query_terms;

const NEAREST: usize = 6;
/// The most fragments written since the search that a remark is compared with.
const MAX_RECENT: u32 = 32;
/// The most earlier statements that a reversal is compared with.
const MAX_REVERSED: u32 = 20;
const TYPES: [&str; 4] = ["decision", "insight", "code", "todo"];

/// Words of a turn that may revise something.
pub struct Remark {
    pub text: String,
    /// Where they are in the turn.
    pub span: Span,
    pub meaning: Option<Meaning>,
    /// Whether it is the agent's report of its work, which can only close a todo.
    pub is_report: bool,
    /// The fragments that are nearest to it.
    pub nearest: Vec<Row>,
}

impl Remark {
    pub fn new(text: &str, span: Span, meaning: Option<Meaning>) -> Self {
        Self {
            text: text.to_owned(),
            span,
            meaning,
            is_report: false,
            nearest: Vec::new(),
        }
    }

    /// Searches for `nearest`. The index cannot be searched under the write lock.
    pub fn look_around(
        &mut self,
        store: &Handle,
        reader: &Reader<'_>,
        project: &str,
    ) -> Result<()> {
        let scope = store.scope(reader, &Filter::new().project(project), true)?;
        let calibration = reader.config.model.calibration.as_ref();
        let query = Query {
            terms: query_terms(&self.text),
            vector: self
                .meaning
                .as_ref()
                .map(|meaning| QueryVector::new(&meaning.vector, calibration)),
            limit: NEAREST,
            threshold: HitThreshold::of(Strictness::Any),
            period: None,
        };
        let types = TYPES
            .iter()
            .filter(|kind| !self.is_report || **kind == "todo");
        let criteria = Criteria::live(true).and([Condition::Type(
            types.map(|kind| (*kind).to_owned()).collect(),
        )]);
        let hits = rank_query(store, reader, &scope, &criteria, &query)?.hits;
        self.nearest = hits.iter().map(|ranked| ranked.row).collect();
        Ok(())
    }
}

/// What a remark does to other fragments.
#[derive(Default)]
pub struct Revisions {
    pub replaced: Vec<Record>,
    pub doubted: Vec<Record>,
    pub closed: Vec<Record>,
    /// A later statement that replaces the remark, which comes from an old transcript.
    pub successor: Option<Record>,
}

/// Where a remark was made.
pub struct Setting<'a> {
    pub project: ProjectId,
    pub turn: &'a Turn,
    pub owner: Option<&'a String>,
    /// The last fragment that `Remark::look_around` could see.
    pub last_searched: Row,
}

impl Setting<'_> {
    /// Whether a remark made here can revise the fragment.
    fn reaches(
        &self,
        Record {
            fragment, project, ..
        }: &Record,
    ) -> bool {
        *project == self.project
            && fragment.status == Status::Active
            && TYPES.contains(&fragment.kind.as_str())
            && (fragment.source.surface != DERIVED || fragment.kind == "todo")
            && fragment.source.turn.as_ref() != Some(&self.turn.id)
            && (fragment.peer.is_none() || fragment.peer.as_ref() == self.owner)
    }
}

impl Revisions {
    /// Compares a remark with the fragments near it. `is_kept` says whether it is a statement anyway.
    pub fn of(
        reader: &Reader<'_>,
        setting: &Setting<'_>,
        remark: &Remark,
        is_kept: bool,
    ) -> Result<Self> {
        let mut revisions = Self::default();
        let mut judged = Vec::new();
        if is_kept {
            revisions.add_reversed(reader, setting, &remark.text, &mut judged)?;
        }
        let mut records = reader.records(&remark.nearest)?;
        records.extend(reader.last_records_after(
            setting.project,
            setting.last_searched,
            MAX_RECENT,
        )?);

        let mut scored = Vec::new();
        for record in records
            .into_iter()
            .filter(|record| setting.reaches(record) && !judged.contains(&record.row))
        {
            let fragment = &record.fragment;
            let meaning = meaning_of(reader, record.row)?;
            let own = (remark.text.as_str(), remark.meaning.as_ref());
            // The lines after the first only say how the statement came about.
            let other = (
                fragment.content.lines().next().unwrap_or_default(),
                meaning.as_ref(),
            );
            let is_todo = fragment.kind == "todo";
            if fragment.content == remark.text || (remark.is_report && !is_todo) {
                continue;
            }
            if fragment.created_at <= setting.turn.at {
                scored.push((judge(other, own, is_todo), record));
            } else if is_kept && !is_todo && judge(own, other, false).0 == Outdated::BeyondDoubt {
                revisions.successor = Some(record);
            }
        }
        scored.sort_by(|a, b| b.0.1.total_cmp(&a.0.1));
        for ((verdict, _), record) in scored {
            revisions.add(verdict, record);
        }
        Ok(revisions)
    }

    /// The best match comes first. A second one must be beyond doubt.
    fn add(&mut self, verdict: Outdated, record: Record) {
        let is_enough = |is_first: bool| {
            verdict
                >= if is_first {
                    Outdated::Yes
                } else {
                    Outdated::BeyondDoubt
                }
        };
        let fragment = &record.fragment;
        if fragment.kind == "todo" {
            if is_enough(self.closed.is_empty()) && !fragment.pinned {
                self.closed.push(record);
            }
        } else if is_enough(self.replaced.is_empty()) && can_be_replaced(fragment) {
            self.replaced.push(record);
        } else if verdict > Outdated::No {
            self.doubted.push(record);
        }
    }

    /// Adds the statements that name what the remark gives up. One is retracted only if it is the
    /// only one that clearly is.
    fn add_reversed(
        &mut self,
        reader: &Reader<'_>,
        setting: &Setting<'_>,
        text: &str,
        judged: &mut Vec<Row>,
    ) -> Result<()> {
        let Some(reversal) = Reversal::read(text) else {
            return Ok(());
        };
        let mut conflicts = Vec::new();
        for record in reader.statements_containing(setting.project, &reversal.word, MAX_REVERSED)? {
            let fragment = &record.fragment;
            if setting.reaches(&record)
                && fragment.created_at <= setting.turn.at
                && fragment.content != text
            {
                judged.push(record.row);
                conflicts.extend(
                    reversal
                        .effect_on(&fragment.content)
                        .map(|effect| (effect, record)),
                );
            }
        }
        let has_decision = conflicts
            .iter()
            .any(|(_, record)| record.fragment.kind == "decision");
        let is_retracted = |(effect, Record { fragment, .. }): &(ReversalKind, Record)| {
            *effect == ReversalKind::TakesBack
                && !fragment.pinned
                && (fragment.kind == "decision" || !has_decision)
        };
        let is_clear = conflicts
            .iter()
            .filter(|conflict| is_retracted(conflict))
            .count()
            == 1;
        for conflict in conflicts {
            let list = if is_clear && is_retracted(&conflict) {
                &mut self.replaced
            } else {
                &mut self.doubted
            };
            list.push(conflict.1);
        }
        Ok(())
    }
}

/// A likeness does not retire what a person or a program looks after, or why something once failed.
fn can_be_replaced(fragment: &Fragment) -> bool {
    !fragment.pinned && fragment.key.is_none() && fragment.source.surface != FOUND
}

/// The meaning of a stored text of the reader's corpus.
pub fn meaning_of(reader: &Reader<'_>, row: Row) -> Result<Option<Meaning>> {
    let model = &reader.config.model;
    let stored = reader.vectors_of(model.id, &[row])?.pop();
    let vector = stored
        .zip(model.width)
        .and_then(|((_, data), width)| Vectors::numbers(&data, width).next());
    Ok(vector.and_then(|vector| Meaning::new(model, vector)))
}
