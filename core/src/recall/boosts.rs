//! Score boosts from a fragment's neighbours, its peer and its date.
//!
//! Boosts reorder hits. They never make a candidate convincing.

use std::collections::{HashMap, HashSet};

use super::rank::{Candidate, Ranker, sorted_distinct};
use super::score::Fusion;
use crate::model::{ProjectId, Row};
use crate::storage::SessionPositions;
use crate::support::Result;

/// How many of each project's best candidates are seeds, which boost their neighbours.
const SEEDS: usize = 25;
/// The rows next to this many of the best seeds become candidates, even without a session.
const LEADING_SEEDS: usize = 3;
/// A fragment in a seed's session gains a share of the seed's lead in relevance. The next fragment
/// gains the most, because an answer usually follows its question.
const NEXT_SHARE: f32 = 0.5;
const PREVIOUS_SHARE: f32 = 0.3;
const SECOND_NEIGHBOUR_SHARE: f32 = 0.2;
const SESSION_SHARE: f32 = 0.3;
/// The lead is measured from this share of a fragment's own relevance, so two good neighbours boost
/// each other.
const OWN_DISCOUNT: f32 = 0.8;
/// The share for a fragment without a session that was stored just before or after a seed and is on
/// the same subject, as in a split document.
const ADJACENT_SHARE: f32 = 0.55;
/// From this kinship of their vectors, two such fragments count as on the same subject.
const SAME_SUBJECT: f32 = 0.15;
/// Without vectors, the subject is taken to be the same about half of the time.
const UNKNOWN_SUBJECT: f32 = 0.45;
/// For a fragment by a peer that the query names. Keywords cannot tell a speaker from a mention.
const PEER_BOOST: f32 = 0.05;
/// For a fragment from the period that the query names, and for one from the days after.
const DATE_BOOST: f32 = 0.2;
const LATE_BOOST: f32 = 0.15;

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
    let seeds = seeds_of(candidates);
    let has_position = |project: ProjectId| {
        ranker.query.period.is_some() || ranker.index.has_sessions_or_peers(project)
    };
    let positioned = candidates
        .iter()
        .filter(|candidate| has_position(candidate.project));
    let positioned_seeds = seeds.iter().filter(|seed| has_position(seed.project));
    let rows: Vec<Row> = positioned.map(|candidate| candidate.row).collect();
    let seed_rows: Vec<Row> = positioned_seeds.map(|seed| seed.row).collect();
    let all_seeds: Vec<_> = seeds.iter().map(|seed| (seed.project, seed.row)).collect();
    let found = ranker
        .index
        .session_positions(ranker.reader, (&rows, &seed_rows), &all_seeds)?;
    let session_boosts = SessionBoosts::of(&seeds, &found);
    let session_of = |row: Row| found.positions.get(&row)?.session.as_deref();
    let known: HashSet<Row> = candidates.iter().map(|candidate| candidate.row).collect();
    let adjacent = adjacent_pairs(ranker, &seeds, &known, |row| session_of(row).is_some())?;

    let adjacent_rows = adjacent.iter().map(|(seed, row)| (seed.project, *row));
    let mut new_rows: Vec<_> = session_boosts
        .by_neighbours
        .keys()
        .copied()
        .chain(adjacent_rows)
        .filter(|(_, row)| !known.contains(row))
        .collect();
    ranker.index.retain_matching(&mut new_rows)?;
    let paired = adjacent
        .iter()
        .flat_map(|(seed, row)| [(seed.project, seed.row), (seed.project, *row)]);
    let vectors = ranker.stored_vectors(&sorted_distinct(
        paired.chain(new_rows.iter().copied()).collect(),
    ))?;
    for mut candidate in ranker.score_rows(&sorted_distinct(new_rows), &vectors)? {
        candidate.relevance = fusion.relevance(&candidate.signals);
        candidates.push(candidate);
    }

    let mut is_named = HashMap::new();
    for candidate in candidates {
        let row = candidate.row;
        match session_of(row) {
            Some(session) => candidate.boost = session_boosts.boost(candidate, session),
            None => {
                for (seed, _) in adjacent.iter().filter(|(_, other)| *other == row) {
                    boost_adjacent(ranker, seed, candidate, &vectors);
                }
            }
        }
        let peer = found.positions.get(&row).and_then(|at| at.peer.as_ref());
        if peer.is_some_and(|peer| {
            *is_named
                .entry(peer)
                .or_insert_with(|| ranker.query.names(peer))
        }) {
            candidate.boost += PEER_BOOST;
        }
        candidate.boost += match ranker.query.period.as_ref().zip(found.positions.get(&row)) {
            Some((period, at)) if period.times.contains(&at.created_at) => DATE_BOOST,
            Some((period, at)) if period.written().contains(&at.created_at) => LATE_BOOST,
            _ => 0.0,
        };
    }
    Ok(())
}

/// Each seed with the rows stored just before and after it that it may boost. `known` holds the
/// candidates' rows.
fn adjacent_pairs(
    ranker: &Ranker<'_>,
    seeds: &[Seed],
    known: &HashSet<Row>,
    has_session: impl Fn(Row) -> bool,
) -> Result<Vec<(Seed, Row)>> {
    let rows: Vec<_> = seeds.iter().map(|seed| (seed.project, seed.row)).collect();
    let mut pairs = Vec::new();
    for (place, (seed, adjacent)) in seeds
        .iter()
        .zip(ranker.index.adjacent_rows(&rows)?)
        .enumerate()
    {
        // Only vectors can show that a row which matches nothing itself belongs with a seed.
        let adds_rows = place < LEADING_SEEDS
            && ranker.vector_scorer.is_some()
            && !ranker.index.has_sessions_or_peers(seed.project);
        let is_wanted = |row: &Row| adds_rows || (known.contains(row) && !has_session(*row));
        pairs.extend(
            adjacent
                .into_iter()
                .flatten()
                .filter(is_wanted)
                .map(|row| (*seed, row)),
        );
    }
    Ok(pairs)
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
fn boost_adjacent(
    ranker: &Ranker<'_>,
    seed: &Seed,
    candidate: &mut Candidate,
    vectors: &HashMap<Row, Vec<u8>>,
) {
    if candidate.relevance >= seed.relevance {
        return;
    }
    let [first, second] =
        [seed.row.min(candidate.row), seed.row.max(candidate.row)].map(|row| vectors.get(&row));
    let kinship = ranker
        .vector_scorer
        .as_ref()
        .and_then(|scorer| Some(scorer.kinship(first?, second?)));
    candidate.signals.continues_hit |= kinship >= Some(SAME_SUBJECT);
    let same_subject = kinship.map_or(UNKNOWN_SUBJECT, |kinship| {
        (kinship / SAME_SUBJECT).clamp(0.0, 1.0)
    });
    candidate.boost = candidate
        .boost
        .max(ADJACENT_SHARE * same_subject * (seed.relevance - candidate.relevance));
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

    fn boost(&self, candidate: &Candidate, session: &str) -> f32 {
        let gain = |&(seed, share): &(f32, f32)| {
            share * (seed - OWN_DISCOUNT * candidate.relevance).max(0.0)
        };
        let near = self.by_neighbours.get(&(candidate.project, candidate.row));
        let by_neighbours = near.into_iter().flatten().map(gain).fold(0.0, f32::max);
        let best = self.best_in_session.get(&(candidate.project, session));
        by_neighbours + best.map_or(0.0, |best| gain(&(*best, SESSION_SHARE)))
    }
}
