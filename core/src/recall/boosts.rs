//! Score boosts from a fragment's neighbours, its peer and its date.
//!
//! Boosts reorder hits. They never turn a candidate into a hit.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use super::rank::{Candidate, Query, Ranker, sorted_distinct};
use super::score::Fusion;
use crate::model::{ProjectId, Row};
use crate::storage::SessionPositions;
use crate::support::{Result, Timestamp};
use crate::text::periods::Period;
use crate::text::query::query_terms;

/// How many of each project's best candidates are seeds, which boost their neighbours.
const SEEDS: usize = 25;
/// A fragment in a seed's session gains a share of the seed's lead in relevance. The next fragment
/// gains the most, because an answer usually follows its question.
const NEXT_SHARE: f32 = 0.6;
const PREVIOUS_SHARE: f32 = 0.35;
const SECOND_NEIGHBOUR_SHARE: f32 = 0.3;
const SESSION_SHARE: f32 = 0.25;
/// The lead is measured from this share of a fragment's own relevance, so two good neighbours boost
/// each other.
const OWN_DISCOUNT: f32 = 0.6;
/// The share for a fragment without a session that was stored just before or after a seed. It is
/// often on the same subject, as in a split document.
const ADJACENT_SHARE: f32 = 0.25;
const PEER_BOOST: f32 = 0.06;
const DATE_BOOST: f32 = 0.2;
/// Scales the neighbour boost outside the period that the query names, so that it cannot outweigh
/// the date boost.
const OTHER_TIME_SHARE: f32 = 0.5;
/// How many days after an event a note about it may be written.
const DAYS_LATE: f64 = 2.0;

/// A top candidate, which boosts its neighbours.
#[derive(Clone, Copy)]
struct Seed {
    project: ProjectId,
    row: Row,
    relevance: f32,
}

/// Sets each candidate's `boost`, and adds the seeds' neighbours as candidates. The candidates must
/// be best first.
pub fn apply_boosts(
    ranker: &Ranker<'_>,
    candidates: &mut Vec<Candidate>,
    fusion: &Fusion,
) -> Result<()> {
    let mut seeds = seeds_of(candidates);
    boost_adjacent(ranker, &seeds, candidates)?;

    let has_positions =
        |project| ranker.query.period.is_some() || ranker.index.has_sessions_or_peers(project);
    seeds.retain(|seed| has_positions(seed.project));
    if seeds.is_empty() {
        return Ok(());
    }
    let rows: Vec<Row> = candidates
        .iter()
        .filter(|candidate| has_positions(candidate.project))
        .map(|candidate| candidate.row)
        .collect();
    let seed_rows: Vec<Row> = seeds.iter().map(|seed| seed.row).collect();
    let found = ranker.reader.session_positions(&rows, &seed_rows)?;
    let session_boosts = SessionBoosts::of(&seeds, &found);

    let known: HashSet<Row> = rows.into_iter().collect();
    let mut new_rows = sorted_distinct(
        session_boosts
            .by_neighbours
            .keys()
            .copied()
            .filter(|(_, row)| !known.contains(row))
            .collect(),
    );
    ranker.index.retain_matching(&mut new_rows)?;
    for mut neighbour in ranker.score_rows(&new_rows)? {
        neighbour.relevance = fusion.relevance(&neighbour.signals);
        candidates.push(neighbour);
    }

    let window = ranker.query.period.as_ref().map(reporting_window);
    let mut is_named = HashMap::new();
    for candidate in candidates {
        let Some(position) = found.positions.get(&candidate.row) else {
            continue;
        };
        let by_session = session_boosts.boost(candidate, position.session.as_deref());
        let by_peer = position.peer.as_ref().is_some_and(|peer| {
            *is_named
                .entry(peer)
                .or_insert_with(|| names_peer(ranker.query, peer))
        });
        let by_date = window
            .as_ref()
            .is_some_and(|window| window.contains(&position.created_at));
        let session_share = if window.is_some() && !by_date {
            OTHER_TIME_SHARE
        } else {
            1.0
        };
        candidate.boost = session_share * by_session
            + PEER_BOOST * f32::from(by_peer)
            + DATE_BOOST * f32::from(by_date);
    }
    Ok(())
}

fn seeds_of(candidates: &[Candidate]) -> Vec<Seed> {
    let mut counts = HashMap::<ProjectId, usize>::new();
    let mut seeds = Vec::new();
    for &Candidate {
        project,
        row,
        relevance,
        ..
    } in candidates
    {
        let count = counts.entry(project).or_default();
        if *count < SEEDS {
            *count += 1;
            seeds.push(Seed {
                project,
                row,
                relevance,
            });
        }
    }
    seeds
}

/// Boosts by a fraction of the score gap to a better adjacent row.
/// The boosted row cannot overtake that row, and equal rows stay equal.
fn boost_adjacent(ranker: &Ranker<'_>, seeds: &[Seed], candidates: &mut [Candidate]) -> Result<()> {
    let rows: Vec<_> = seeds.iter().map(|seed| (seed.project, seed.row)).collect();
    let mut best_adjacent = HashMap::new();
    for (seed, adjacent) in seeds.iter().zip(ranker.index.adjacent_rows(&rows)?) {
        // The seeds come best first.
        for row in adjacent.into_iter().flatten() {
            best_adjacent.entry(row).or_insert(seed.relevance);
        }
    }
    for candidate in candidates {
        if let Some(other) = best_adjacent.get(&candidate.row) {
            candidate.boost = ADJACENT_SHARE * (other - candidate.relevance).max(0.0);
        }
    }
    Ok(())
}

/// The seeds' relevance, indexed by the rows and sessions that it boosts.
#[derive(Default)]
struct SessionBoosts<'a> {
    /// For each row, a pair per nearby seed: its relevance, and the share of its lead to add.
    by_neighbours: HashMap<(ProjectId, Row), Vec<(f32, f32)>>,
    best_in_session: HashMap<(ProjectId, &'a str), f32>,
}

impl<'a> SessionBoosts<'a> {
    fn of(seeds: &[Seed], found: &'a SessionPositions) -> Self {
        let mut session_boosts = Self::default();
        for seed in seeds {
            let Some(session) = found
                .positions
                .get(&seed.row)
                .and_then(|position| position.session.as_deref())
            else {
                continue;
            };
            session_boosts
                .best_in_session
                .entry((seed.project, session))
                .or_insert(seed.relevance);
            let Some(neighbours) = found.neighbours.get(&seed.row) else {
                continue;
            };
            for (rows, first_share) in [
                (&neighbours.later, NEXT_SHARE),
                (&neighbours.earlier, PREVIOUS_SHARE),
            ] {
                for (row, share) in rows.iter().zip([first_share, SECOND_NEIGHBOUR_SHARE]) {
                    session_boosts
                        .by_neighbours
                        .entry((seed.project, *row))
                        .or_default()
                        .push((seed.relevance, share));
                }
            }
        }
        session_boosts
    }

    /// A candidate without a session keeps the boost from its adjacent rows.
    fn boost(&self, candidate: &Candidate, session: Option<&str>) -> f32 {
        let Some(session) = session else {
            return candidate.boost;
        };
        let gain = |&(seed, share): &(f32, f32)| {
            share * (seed - OWN_DISCOUNT * candidate.relevance).max(0.0)
        };
        let near = self.by_neighbours.get(&(candidate.project, candidate.row));
        let by_neighbours = near.into_iter().flatten().map(gain).fold(0.0, f32::max);
        let best = self.best_in_session.get(&(candidate.project, session));
        by_neighbours + best.map_or(0.0, |best| gain(&(*best, SESSION_SHARE)))
    }
}

/// When notes about a period were written: during it, or in the days after.
pub fn reporting_window(period: &Period) -> RangeInclusive<Timestamp> {
    period.first..=period.last.plus_days(DAYS_LATE)
}

/// Whether the query contains every required term of the peer's name.
fn names_peer(query: &Query, peer: &str) -> bool {
    let mut words = query_terms(peer)
        .into_iter()
        .filter(|term| term.is_required)
        .peekable();
    words.peek().is_some() && words.all(|word| query.terms.iter().any(|term| term.id == word.id))
}
