//! Works off the turns that wait to be cut into passages.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Instant;

use super::echoes::Echoes;
use super::split::{Cut, cut};
use crate::capture::opt_out;
use crate::capture::opt_out::OptOut;
use crate::engine::Handle;
use crate::model::{Filter, ProjectId, Role};
use crate::storage::{Reader, StoredTurn, TurnState, Use, Wait};
use crate::support::Result;

const TURNS_PER_ROUND: u32 = 256;
const TURNS_IN_PASSING: u32 = 64;

pub fn index_all_turns(store: &Handle) -> Result<()> {
    let projects = store.database().read(|reader| reader.projects())?;
    projects
        .into_iter()
        .try_for_each(|(project, _)| index_turns(store, project, &store.wait(), None))
}

/// Indexes a project's waiting turns, the last stored first. It does one round even after the
/// deadline.
pub fn index_turns(
    store: &Handle,
    project: ProjectId,
    wait: &Wait,
    deadline: Option<Instant>,
) -> Result<()> {
    while index_round(store, project, TURNS_PER_ROUND, wait)?
        && deadline.is_none_or(|deadline| Instant::now() < deadline)
    {
        store.watch.check()?;
    }
    Ok(())
}

/// Indexes up to `limit` turns. Returns whether more may be waiting.
fn index_round(store: &Handle, project: ProjectId, limit: u32, wait: &Wait) -> Result<bool> {
    let round = store
        .database()
        .read(|reader| cut_next(reader, project, limit))?;
    let is_full = round.len() == limit as usize;
    let mut has_progressed = false;
    store.write_in_slices(wait, round, |writer, (stored, request, cut)| {
        let is_stored = writer.put_passages(project, &stored, request.as_ref(), cut.passages)?;
        has_progressed |= is_stored;
        // An injected memory counts as used once the agent draws on it.
        if is_stored && !cut.echoed.is_empty() {
            writer.record_use(
                &cut.echoed,
                Use {
                    count: 1,
                    at: store.now(),
                },
            )?;
        }
        Ok(())
    })?;
    Ok(is_full && has_progressed)
}

/// The next turns, each with the user's turn that opened its exchange, and its passages.
fn cut_next(
    reader: &Reader<'_>,
    project: ProjectId,
    limit: u32,
) -> Result<Vec<(StoredTurn, Option<StoredTurn>, Cut)>> {
    let mut echoes = HashMap::new();
    let mut round: Vec<(StoredTurn, Option<StoredTurn>, Cut)> = Vec::new();
    let turns = reader.unindexed_turns(project, limit)?;
    // An older release missed some opt-outs, and stored those turns.
    let (mut withheld, mut withheld_sessions) = (Vec::new(), Vec::new());
    for stored in turns
        .iter()
        .filter(|stored| stored.turn.role == Role::User && !stored.is_pending)
    {
        if let Some(opt_out) =
            opt_out::detect(&stored.turn.text).filter(|opt_out| *opt_out != OptOut::Resume)
        {
            withheld.push(stored.row);
            withheld_sessions.extend(opt_out.lasts().then(|| stored.turn.session.clone()));
        }
    }
    for stored in turns {
        let session = &stored.turn.session;
        let request = match round.last() {
            _ if stored.turn.role == Role::User => Some(stored.clone()),
            Some((last, request, _))
                if last.row + 1 == stored.row && last.turn.session == *session =>
            {
                request.clone()
            }
            _ => reader
                .last_turns(project, session, Some(Role::User), stored.row, 1)?
                .pop(),
        };
        let echoes = match echoes.entry(session.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Echoes::in_session(reader, project, session)?),
        };
        let mut cut = match stored.state {
            TurnState::Abandoned => Cut::default(),
            _ if request
                .as_ref()
                .is_some_and(|request| withheld.contains(&request.row))
                || withheld_sessions.contains(session) =>
            {
                Cut::default()
            }
            _ => cut(
                &stored.turn,
                request.as_ref().map(|request| &request.turn),
                echoes,
            ),
        };
        // A provisional reply comes again as a firm one.
        cut.echoed.retain(|_| stored.state == TurnState::Firm);
        cut.echoed.dedup();
        round.push((stored, request, cut));
    }
    Ok(round)
}

/// Indexes a few of the project's waiting turns, if the lock is free. It is for a call that must
/// answer soon, and leaves the rest and any error to the next capture.
pub fn index_some_turns(store: &Handle, filter: &Filter) {
    let database = store.database();
    if database.is_read_only() {
        return;
    }
    let _ = database
        .read(|reader| Ok(store.scope(reader, filter, false)?.ids()))
        .and_then(|projects| {
            projects.into_iter().try_for_each(|project| {
                index_round(store, project, TURNS_IN_PASSING, &Wait::default()).map(drop)
            })
        });
}
