//! Chooses the passages that go into a prompt unasked.

use super::outdated::{drop_retired, drop_revised, drop_settled};
use crate::capture::markers;
use crate::engine::{Handle, Scope};
use crate::model::{Fragment, Row, Status};
use crate::recall::{
    PassageSearch, QueryEmbedding, Quotation, RankedPassage, Search, Strictness, rank_passages,
};
use crate::storage::{PassageFilter, Reader, Record};
use crate::support::{Result, Timestamp};
use crate::text::Words;

/// The most passages that an injection quotes, and their total length in characters.
const MAX_QUOTATIONS: usize = 4;
const QUOTED_CHARACTERS: usize = 2000;
/// A passage adds nothing if the texts before it have this share of its words.
const REPEATED_SHARE: f32 = 0.8;
/// A command with fewer words than this names no subject.
const MIN_TASK_WORDS: usize = 3;

/// For whom an injection or a context quotes.
pub struct Asker<'a> {
    /// The asking conversation, and the time after which it still has its own turns.
    pub session: Option<(String, Timestamp)>,
    /// The passages that it has been given.
    pub given: &'a [Row],
    /// The fragments that match the same query.
    pub fragments: &'a [(Row, &'a Fragment)],
}

/// What conversations add to a prompt.
#[derive(Default)]
pub struct Recalled {
    /// The few passages that are convincing enough to go in unasked, best first.
    pub quotations: Vec<Quotation>,
    /// The current fragments that stand in for convincing passages which are out of date.
    pub successors: Vec<Record>,
}

pub fn recall_for(
    store: &Handle,
    reader: &Reader<'_>,
    scope: &Scope,
    search: &Search,
    embedding: &QueryEmbedding,
    asker: &Asker<'_>,
) -> Result<Recalled> {
    // Only an injection has a session. A context has quotations because its caller asked for them.
    let is_sought = asker.session.is_none() || markers::refers_back(&search.query);
    // "Run the tests" matches many a conversation, and none of them helps.
    if !is_sought
        && !markers::asks(search.query.trim())
        && Words::of(&search.query).len() < MIN_TASK_WORDS
    {
        return Ok(Recalled::default());
    }
    let filter = PassageFilter {
        viewer: scope.viewer.clone().into_peer(),
        except: asker.session.clone(),
        times: None,
    };
    let request = PassageSearch {
        search,
        embedding,
        filter,
        strictness: Strictness::Injection,
        is_sought,
    };
    // The search of fragments has given the same warnings.
    let mut found = rank_passages(store, reader, scope, request, &mut Vec::new())?;
    if found.is_empty() {
        return Ok(Recalled::default());
    }
    let mut successors: Vec<Record> = Vec::new();
    for id in [
        drop_retired(reader, &mut found)?,
        drop_settled(reader, &mut found)?,
    ]
    .concat()
    {
        let current = current_version(reader, id)?.filter(|record| {
            scope.ids().contains(&record.project)
                && scope.viewer.sees(&record.fragment)
                && !record.fragment.has_expired(store.now())
        });
        successors.extend(
            current.filter(|record| successors.iter().all(|known| known.row != record.row)),
        );
    }
    let mut fragments = asker.fragments.to_vec();
    fragments.extend(
        successors
            .iter()
            .map(|record| (record.row, &record.fragment)),
    );
    drop_revised(reader, &mut found, &fragments)?;
    let mut quotations: Vec<Quotation> = worth_quoting(&found, &fragments)
        .map(|ranked| Quotation::of(ranked, scope))
        .collect();
    // What it was given before still takes its place, or each prompt would bring worse passages.
    quotations.retain(|quotation| !asker.given.contains(&quotation.place.row));
    Ok(Recalled {
        quotations,
        successors,
    })
}

/// The active fragment at the end of a chain of successors.
fn current_version(reader: &Reader<'_>, mut id: String) -> Result<Option<Record>> {
    const MAX_CHAIN: usize = 16;
    for _ in 0..MAX_CHAIN {
        match reader.record_by_id(&id)? {
            Some(Record {
                fragment:
                    Fragment {
                        superseded_by: Some(next),
                        ..
                    },
                ..
            }) => id = next,
            last => return Ok(last.filter(|record| record.fragment.status == Status::Active)),
        }
    }
    Ok(None)
}

/// The convincing passages that fit, and add something to the fragments and to each other.
fn worth_quoting<'a>(
    found: &'a [RankedPassage],
    fragments: &[(Row, &Fragment)],
) -> impl Iterator<Item = &'a RankedPassage> {
    let mut known: Vec<Words> = fragments
        .iter()
        .map(|(_, fragment)| Words::of(&fragment.content))
        .collect();
    let mut left = QUOTED_CHARACTERS;
    let is_worth_it = move |RankedPassage {
                                passage,
                                is_convincing,
                                ..
                            }: &&RankedPassage| {
        let words = Words::of(&passage.text);
        let is_known = known
            .iter()
            .any(|other| words.share_in(other) >= REPEATED_SHARE);
        let is_wanted = *is_convincing && passage.is_quotable && !is_known;
        let Some(rest) = left
            .checked_sub(passage.text.chars().count())
            .filter(|_| is_wanted)
        else {
            return false;
        };
        left = rest;
        known.push(words);
        true
    };
    found.iter().filter(is_worth_it).take(MAX_QUOTATIONS)
}
