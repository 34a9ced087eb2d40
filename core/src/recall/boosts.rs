//! What a fragment's circumstances add to its relevance: its neighbours, its peer and its date.
//!
//! They reorder hits. They never make one.

use std::collections::{HashMap, HashSet};

use super::rank::{Candidate, Query, Recall, Scorers};
use super::score::Fusion;
use crate::model::Row;
use crate::storage::SessionPosition;
use crate::support::{Result, Timestamp};
use crate::text::periods::Period;
use crate::text::query::query_terms;

/// How many of the best candidates lift their neighbours.
const SEEDS: usize = 25;
/// How much of a candidate's lead carries over. An answer follows a question more often than it precedes one.
const NEXT_SHARE: f32 = 0.6;
const PREVIOUS_SHARE: f32 = 0.35;
const SECOND_SHARE: f32 = 0.3;
const SESSION_SHARE: f32 = 0.25;
/// The lead is counted over this share of a fragment's own relevance, so two good neighbours lift each other.
const OWN_DISCOUNT: f32 = 0.6;
/// Outside a session, what was stored just before or after is often on the same subject, as in a document that was split.
const ADJACENT_SHARE: f32 = 0.25;
const PEER_BOOST: f32 = 0.06;
const DATE_BOOST: f32 = 0.2;
/// Good company counts for less outside the period that the query names, so that it cannot outweigh the date.
const OTHER_TIME_SHARE: f32 = 0.5;
const DAYS_LATE: f64 = 2.0;

impl Recall<'_> {
    /// Sets each candidate's `boost`, and adds the neighbours of the best ones. They are of one project, best first.
    pub(super) fn apply_boosts(
        &self,
        place: usize,
        candidates: &mut Vec<Candidate>,
        query: &Query,
        scorers: &Scorers<'_>,
        fusion: &Fusion,
    ) -> Result<()> {
        let project = self.projects[place];
        let seeds: HashMap<Row, f32> = candidates
            .iter()
            .take(SEEDS)
            .map(|seed| (seed.row, seed.relevance))
            .collect();
        for candidate in candidates.iter_mut() {
            // A share of the lead alone, so that it never passes the better one or parts equal ones.
            let adjacent = [candidate.row - 1, candidate.row + 1]
                .into_iter()
                .filter_map(|row| seeds.get(&row));
            candidate.boost = adjacent.fold(0.0, |boost, other| {
                f32::max(boost, ADJACENT_SHARE * (other - candidate.relevance))
            });
        }
        if query.period.is_none() && !self.reader.has_sessions_or_peers(project)? {
            return Ok(());
        }
        let mut positions = self
            .reader
            .positions(candidates.iter().map(|candidate| candidate.row))?;
        // For each row, the relevance of each good candidate near it, and how much of that carries over.
        let mut pulls: HashMap<Row, Vec<(f32, f32)>> = HashMap::new();
        let mut best_in_session: HashMap<String, f32> = HashMap::new();
        for (seed, position) in candidates.iter().zip(&positions).take(SEEDS) {
            let Some(session) = &position.session else {
                continue;
            };
            best_in_session
                .entry(session.clone())
                .or_insert(seed.relevance);
            for (is_later, share) in [(true, NEXT_SHARE), (false, PREVIOUS_SHARE)] {
                let rows = self.reader.session_neighbours(
                    project,
                    session,
                    (position.created_at, seed.row),
                    is_later,
                )?;
                for (row, share) in rows.into_iter().zip([share, SECOND_SHARE]) {
                    pulls.entry(row).or_default().push((seed.relevance, share));
                }
            }
        }
        let known: HashSet<Row> = candidates.iter().map(|candidate| candidate.row).collect();
        let selection = self
            .cache
            .selection(self.reader, project, self.criteria, self.now)?;
        let newcomers: Vec<Row> = pulls
            .keys()
            .copied()
            .filter(|row| !known.contains(row) && selection.contains(*row))
            .collect();
        positions.extend(self.reader.positions(newcomers.iter().copied())?);
        let mut newcomers = self.judge(place, newcomers, HashMap::new(), scorers)?;
        newcomers
            .iter_mut()
            .for_each(|candidate| candidate.relevance = fusion.relevance(&candidate.signals));
        candidates.append(&mut newcomers);

        let mut is_named = HashMap::new();
        for (
            candidate,
            SessionPosition {
                session,
                peer,
                created_at,
            },
        ) in candidates.iter_mut().zip(positions)
        {
            let own = candidate.relevance;
            let pull = |(other, share): (f32, f32)| share * (other - OWN_DISCOUNT * own).max(0.0);
            let by_order = if session.is_none() {
                candidate.boost
            } else {
                0.0
            };
            let by_neighbours = pulls
                .get(&candidate.row)
                .into_iter()
                .flatten()
                .copied()
                .map(pull)
                .fold(by_order, f32::max);
            let by_session = session
                .and_then(|session| best_in_session.get(&session))
                .map_or(0.0, |best| pull((*best, SESSION_SHARE)));
            let by_peer = peer.is_some_and(|peer| {
                *is_named
                    .entry(peer)
                    .or_insert_with_key(|peer| names(query, peer))
            });
            let by_date = query
                .period
                .as_ref()
                .is_some_and(|period| told_of(period).contains(&created_at));
            let trust = if query.period.is_some() && !by_date {
                OTHER_TIME_SHARE
            } else {
                1.0
            };
            candidate.boost = trust * (by_neighbours + by_session)
                + PEER_BOOST * f32::from(by_peer)
                + DATE_BOOST * f32::from(by_date);
        }
        Ok(())
    }
}

/// When what happened in a period was written down: then, or in the days after.
pub fn told_of(period: &Period) -> std::ops::RangeInclusive<Timestamp> {
    period.first..=period.last.plus_days(DAYS_LATE)
}

fn names(query: &Query, peer: &str) -> bool {
    let mut words = query_terms(peer)
        .into_iter()
        .filter(|term| term.is_required)
        .peekable();
    words.peek().is_some() && words.all(|word| query.terms.iter().any(|term| term.id == word.id))
}
