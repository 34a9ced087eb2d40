//! The positions of fragments in their sessions.

use std::collections::HashMap;

use crate::model::Row;
use crate::storage::transaction::Reader;
use crate::support::{Result, Timestamp};

/// How many neighbours are read on each side.
const NEIGHBOURS: usize = 2;

#[derive(Clone)]
pub struct SessionPosition {
    pub session: Option<String>,
    pub peer: Option<String>,
    pub created_at: Timestamp,
}

/// The rows next to one row in its session, nearest first.
#[derive(Default)]
pub struct SessionNeighbours {
    pub earlier: Vec<Row>,
    pub later: Vec<Row>,
}

#[derive(Default)]
pub struct SessionPositions {
    /// The positions of the requested rows and of their neighbours.
    pub positions: HashMap<Row, SessionPosition>,
    /// The neighbours of each seed row that has any.
    pub neighbours: HashMap<Row, SessionNeighbours>,
}

/// A row of `positions_query`: the seed that it neighbours, if any, and its position.
pub type PositionRow = (Option<Row>, Row, Option<String>, Option<String>, Timestamp);

impl SessionPositions {
    pub(in crate::storage) fn of(rows: Vec<PositionRow>) -> Self {
        let mut found = Self::default();
        let mut pairs = Vec::new();
        for (seed, row, session, peer, created_at) in rows {
            found.positions.insert(
                row,
                SessionPosition {
                    session,
                    peer,
                    created_at,
                },
            );
            pairs.extend(seed.map(|seed| (seed, (created_at, row))));
        }
        pairs.sort_unstable();
        for run in pairs.chunk_by(|a, b| a.0 == b.0) {
            let seed = run[0].0;
            let Some(own) = found.positions.get(&seed) else {
                continue;
            };
            let (earlier, later) = run
                .split_at(run.partition_point(|(_, sort_key)| *sort_key < (own.created_at, seed)));
            let row_of = |(_, (_, row)): &(Row, (Timestamp, Row))| *row;
            found.neighbours.insert(
                seed,
                SessionNeighbours {
                    earlier: earlier.iter().rev().take(NEIGHBOURS).map(row_of).collect(),
                    later: later.iter().take(NEIGHBOURS).map(row_of).collect(),
                },
            );
        }
        found
    }
}

impl Reader<'_> {
    /// The positions of `rows`, and the neighbours of `seeds`, which must be among the rows.
    pub fn session_positions(&self, rows: &[Row], seeds: &[Row]) -> Result<SessionPositions> {
        if rows.is_empty() {
            return Ok(SessionPositions::default());
        }
        let found = self
            .sql
            .all(&self.positions_query(), (rows, seeds), |row| row.tuple())?;
        Ok(SessionPositions::of(found))
    }

    /// Its parameters are the rows and the seeds.
    pub(in crate::storage) fn positions_query(&self) -> String {
        let [rows, seeds] = ["?1", "?2"].map(|param| self.dialect().list(param));
        let hint = self.dialect().index_hint("fragments_by_session");
        let mut query = format!(
            "SELECT CAST(NULL AS bigint), row, session, peer, created_at FROM {rows} CROSS JOIN fragments
             WHERE row = list.value"
        );
        for (beyond, direction) in [(">", "ASC"), ("<", "DESC")] {
            // Two lookups, because a whole session may share one time, and a single
            // comparison of (created_at, row) would then walk through all of it.
            let at_same_time = format!(
                "created_at = seed.created_at AND row {beyond} seed.row ORDER BY row {direction}"
            );
            let at_other_time = format!(
                "created_at {beyond} seed.created_at \
                 ORDER BY created_at {direction}, row {direction}"
            );
            for nearest in [at_same_time, at_other_time] {
                query += &format!(
                    " UNION ALL SELECT seed.row, other.row, other.session, other.peer, \
                     other.created_at
                     FROM {seeds} CROSS JOIN fragments AS seed CROSS JOIN fragments AS other
                     WHERE seed.row = list.value AND seed.session IS NOT NULL AND other.row IN (
                         SELECT row FROM fragments {hint}
                         WHERE project = seed.project AND session = seed.session AND {nearest}
                         LIMIT {NEIGHBOURS})"
                );
            }
        }
        query
    }
}
