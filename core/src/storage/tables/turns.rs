//! The turns of conversations, in the order in which they were stored.

use serde::{Deserialize, Serialize};

use super::checksum::checksum_for;
use crate::model::{ProjectId, Role, Row, Turn};
use crate::storage::transaction::{Reader, Writer};
use crate::storage::value::{Columns, Params};
use crate::support::{Result, Timestamp};

word_enum! {
    /// Whether a turn is a permanent part of its conversation.
    TurnState as "standing" {
        Firm = "firm",
        /// A reply that the host reported before its transcript had it.
        Provisional = "provisional",
        /// On a branch that the user rewound.
        Abandoned = "abandoned",
    }
}

/// A turn, with the bookkeeping that is internal to the store.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredTurn {
    #[serde(skip)]
    pub row: Row,
    #[serde(flatten)]
    pub turn: Turn,
    /// When it was stored or last recalled. Its retention counts from then.
    pub stored_at: Timestamp,
    /// Whether it waits for the extractor.
    pub is_pending: bool,
    #[serde(rename = "standing")]
    pub state: TurnState,
    /// Identifies the transcript line that the turn follows.
    pub parent: Option<String>,
}

fn checksum_of(turn: &Turn) -> Result<i64> {
    checksum_for((
        &turn.id,
        &turn.session,
        &turn.peer,
        turn.role,
        turn.at,
        &turn.text,
    ))
}

fn read_turn(reader: &Reader<'_>, found: &dyn Columns) -> Result<StoredTurn> {
    reader.verify_row("a turn", found, &[1, 3, 4, 5, 6, 7], 12)?;
    let (row, id, project, session, peer, role, at, text, stored_at, is_pending, state, parent) =
        found.tuple()?;
    let turn = Turn {
        id,
        project,
        session,
        peer,
        role,
        at,
        text,
    };
    Ok(StoredTurn {
        row,
        turn,
        stored_at,
        is_pending,
        state,
        parent,
    })
}

impl Reader<'_> {
    fn select_turns(&self) -> String {
        format!(
            "SELECT row, id, (SELECT name FROM projects WHERE projects.id = project), session, peer, role, \
             at, text, stored_at, is_pending, standing, parent, {} FROM turns",
            self.checksum_column("turns")
        )
    }

    pub(super) fn turns_where(
        &self,
        condition: &str,
        params: impl Params,
    ) -> Result<Vec<StoredTurn>> {
        self.sql.all(
            &format!("{} WHERE {condition}", self.select_turns()),
            params,
            |row| read_turn(self, row),
        )
    }

    pub fn turn(&self, project: ProjectId, id: &str) -> Result<Option<StoredTurn>> {
        Ok(self
            .turns_where("project = ? AND id = ?", (project, id))?
            .pop())
    }

    /// The projects that have a turn with this id.
    pub fn projects_with_turn(&self, id: &str) -> Result<Vec<ProjectId>> {
        let query =
            "SELECT project FROM turns WHERE project IN (SELECT id FROM projects) AND id = ?";
        self.sql.column(query, [id])
    }

    /// Starts the retention of these turns again.
    pub fn record_recall(&self, rows: &[Row], now: Timestamp) -> Result<()> {
        let list = self.dialect().list("?1");
        let statement = format!(
            "UPDATE turns SET stored_at = ?2
             WHERE row IN (SELECT list.value FROM {list}) AND stored_at < ?2"
        );
        self.sql.run(&statement, (rows, now))
    }

    /// A session's first turns, of one role or of both.
    pub fn first_turns(
        &self,
        project: ProjectId,
        session: &str,
        role: Option<Role>,
        limit: u32,
    ) -> Result<Vec<StoredTurn>> {
        self.turns_where(
            "project = ?1 AND session = ?2 AND role = coalesce(?3, role) ORDER BY row LIMIT ?4",
            (project, session, role, limit),
        )
    }

    /// A session's last turns before the row `before`, latest first.
    pub fn last_turns(
        &self,
        project: ProjectId,
        session: &str,
        role: Option<Role>,
        before: Row,
        limit: u32,
    ) -> Result<Vec<StoredTurn>> {
        self.turns_where(
            "project = ?1 AND session = ?2 AND role = coalesce(?3, role) AND row < ?4 \
             ORDER BY row DESC LIMIT ?5",
            (project, session, role, before, limit),
        )
    }

    /// A session's turns from the row `first` on.
    pub fn turns_from(
        &self,
        project: ProjectId,
        session: &str,
        first: Row,
    ) -> Result<Vec<StoredTurn>> {
        self.turns_where(
            "project = ? AND session = ? AND row >= ? ORDER BY row",
            (project, session, first),
        )
    }

    /// A user's turn with the replies to it, and the user's turn after those.
    pub fn exchange(
        &self,
        project: ProjectId,
        request: &StoredTurn,
    ) -> Result<(Vec<StoredTurn>, Option<StoredTurn>)> {
        let session = &request.turn.session;
        let next = self
            .turns_where(
                "project = ? AND session = ? AND row > ? AND role = 'user' ORDER BY row LIMIT 1",
                (project, session, request.row),
            )?
            .pop();
        let end = next.as_ref().map_or(Row::MAX, |next| next.row);
        let turns = self.turns_where(
            "project = ? AND session = ? AND row >= ? AND row < ? ORDER BY row",
            (project, session, request.row, end),
        )?;
        Ok((turns, next))
    }

    /// The row of the latest turn that follows the transcript line `parent`, if there is one.
    pub fn sibling_turn(
        &self,
        project: ProjectId,
        session: &str,
        parent: &str,
    ) -> Result<Option<Row>> {
        self.sql.value(
            "SELECT max(row) FROM turns WHERE project = ? AND session = ? AND parent = ?",
            (project, session, parent),
        )
    }

    /// Each session with turns that wait for the extractor, and how many of those are the user's.
    /// The session with the earliest such turn comes first.
    pub fn pending_sessions(&self, project: ProjectId) -> Result<Vec<(String, u32)>> {
        let hint = self.dialect().index_hint("turns_pending");
        let query = format!(
            "SELECT session, count(*) FILTER (WHERE role = 'user') FROM turns {hint}
             WHERE project = ? AND is_pending GROUP BY session ORDER BY min(at), min(row)"
        );
        self.sql.all(&query, [project], |row| row.tuple())
    }

    pub fn pending_turns(
        &self,
        project: ProjectId,
        session: &str,
        limit: u32,
    ) -> Result<Vec<StoredTurn>> {
        let hint = self.dialect().index_hint("turns_pending_by_session");
        let query = format!(
            "{} {hint} WHERE project = ? AND session = ? AND is_pending ORDER BY row LIMIT ?",
            self.select_turns()
        );
        self.sql.all(&query, (project, session, limit), |row| {
            read_turn(self, row)
        })
    }

    /// The turns from `start` until `end` that were not abandoned, grouped by session.
    pub fn turns_between(
        &self,
        project: ProjectId,
        start: Timestamp,
        end: Timestamp,
    ) -> Result<Vec<StoredTurn>> {
        let session = self.dialect().unindexed("session");
        self.turns_where(
            &format!(
                "project = ? AND at >= ? AND at < ? AND standing <> ? ORDER BY {session}, row"
            ),
            (project, start, end, TurnState::Abandoned),
        )
    }

    /// A peer's last turns or, without one, those of every user, latest first.
    pub fn last_turns_of(
        &self,
        project: ProjectId,
        peer: Option<&str>,
        limit: u32,
    ) -> Result<Vec<StoredTurn>> {
        let speaker = if peer.is_some() {
            "peer = ?2"
        } else {
            "role = 'user' AND ?2 IS NULL"
        };
        self.turns_where(
            &format!(
                "project = ?1 AND {speaker} AND standing <> ?3 ORDER BY at DESC, row DESC LIMIT ?4"
            ),
            (project, peer, TurnState::Abandoned, limit),
        )
    }

    /// Visits a project's turns, grouped by session.
    pub fn for_each_turn(
        &self,
        project: ProjectId,
        mut visit: impl FnMut(StoredTurn) -> Result<()>,
    ) -> Result<()> {
        let query = format!(
            "{} WHERE project = ? ORDER BY session, row",
            self.select_turns()
        );
        self.sql
            .each(&query, [project], |row| visit(read_turn(self, row)?))
    }

    pub fn has_seen(&self, project: ProjectId, event: &str) -> Result<bool> {
        Ok(self
            .sql
            .value::<bool>(
                "SELECT 1 FROM seen_events WHERE project = ? AND id = ?",
                (project, event),
            )?
            .is_some())
    }

    pub fn seen_events_after(
        &self,
        project: ProjectId,
        after: &str,
        limit: u32,
    ) -> Result<Vec<String>> {
        self.sql.column(
            "SELECT id FROM seen_events WHERE project = ? AND id > ? ORDER BY id LIMIT ?",
            (project, after, limit),
        )
    }
}

impl Writer<'_> {
    /// Records that an event has been processed. Returns whether it is new.
    pub fn mark_seen(&mut self, project: ProjectId, event: &str) -> Result<bool> {
        Ok(self.sql.count(
            "INSERT INTO seen_events (project, id) VALUES (?, ?) ON CONFLICT DO NOTHING",
            (project, event),
        )? > 0)
    }

    pub fn unmark_seen(&mut self, project: ProjectId, event: &str) -> Result<()> {
        let statement = "DELETE FROM seen_events WHERE project = ? AND id = ?";
        self.sql.run(statement, (project, event))
    }

    /// Stores a new turn and sets its row.
    pub fn insert_turn(&mut self, project: ProjectId, stored: &mut StoredTurn) -> Result<()> {
        let StoredTurn {
            turn,
            stored_at,
            is_pending,
            state,
            parent,
            ..
        } = &*stored;
        let Turn {
            id,
            session,
            peer,
            role,
            at,
            text,
            ..
        } = turn;
        stored.row = self.sql.add(
            "INSERT INTO turns (project, id, session, peer, role, at, \
            stored_at, is_pending, standing, parent, text, checksum)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            "row",
            (
                project,
                id,
                session,
                peer,
                role,
                at,
                stored_at,
                is_pending,
                state,
                parent,
                text,
                checksum_of(turn)?,
            ),
        )?;

        let Turn {
            id, session, role, ..
        } = &stored.turn;
        self.queue_for_indexing(stored.row)?;
        self.touch_session(project, session, stored.stored_at)?;
        if *role == Role::User {
            self.sql.run(
                "UPDATE sessions SET last_prompt = ?3 WHERE project = ?1 AND name = ?2",
                (project, session, id),
            )?;
        }
        Ok(())
    }

    /// Clears a turn's pending flag. Returns false if another process has done so, or has changed
    /// or deleted the turn.
    pub fn claim_turn(&mut self, stored: &StoredTurn) -> Result<bool> {
        let statement =
            "UPDATE turns SET is_pending = FALSE WHERE row = ? AND is_pending AND text = ?";
        Ok(self.sql.count(statement, (stored.row, &stored.turn.text))? > 0)
    }

    pub fn abandon_turn(&mut self, row: Row) -> Result<()> {
        self.reindex_turn(row)?;
        self.sql.run(
            "UPDATE turns SET standing = ?2 WHERE row = ?1",
            (row, TurnState::Abandoned),
        )
    }

    /// Replaces a turn's text, and schedules a purge of the old text.
    pub fn set_turn_text(&mut self, row: Row, text: &str) -> Result<()> {
        self.reindex_turn(row)?;
        for mut stored in self.turns_where("row = ?", [row])? {
            text.clone_into(&mut stored.turn.text);
            self.rewrite_turn(&stored)?;
        }
        self.mark_purge_due()
    }

    /// Stores a turn's new peer or text.
    pub(super) fn rewrite_turn(&self, StoredTurn { row, turn, .. }: &StoredTurn) -> Result<()> {
        self.sql.run(
            "UPDATE turns SET peer = ?2, text = ?3, checksum = ?4 WHERE row = ?1",
            (row, &turn.peer, &turn.text, checksum_of(turn)?),
        )
    }

    pub fn remove_turn(&mut self, row: Row) -> Result<()> {
        self.remove_unpurged(row)?;
        self.mark_purge_due()
    }

    fn remove_unpurged(&mut self, row: Row) -> Result<()> {
        self.unindex_turn(row)?;
        self.sql.run("DELETE FROM turns WHERE row = ?", [row])
    }

    /// Drops the provisional replies that contain this text, among a session's last 16 turns.
    pub fn drop_provisional_turns(
        &mut self,
        project: ProjectId,
        session: &str,
        text: &str,
    ) -> Result<()> {
        let has_text = self.dialect().contains("text", "?");
        let query = format!(
            "SELECT row FROM turns WHERE row IN (
                 SELECT row FROM turns WHERE project = ? AND session = ? ORDER BY row DESC LIMIT 16
             ) AND standing = ? AND {has_text}"
        );
        let rows = self
            .sql
            .column(&query, (project, session, TurnState::Provisional, text))?;
        rows.into_iter()
            .try_for_each(|row| self.remove_unpurged(row))
    }

    /// Deletes up to `limit` turns that were stored by `cutoff` and are not pending. Returns how
    /// many.
    pub fn expire_turns(
        &mut self,
        project: ProjectId,
        cutoff: Timestamp,
        limit: u32,
    ) -> Result<u64> {
        let query = format!("SELECT row FROM turns WHERE {EXPIRED} LIMIT ?3");
        let rows: Vec<Row> = self.sql.column(&query, (project, cutoff, limit))?;
        rows.iter().try_for_each(|row| self.remove_turn(*row))?;
        Ok(rows.len() as u64)
    }
}

const EXPIRED: &str = "project = ?1 AND stored_at <= ?2 AND NOT is_pending";

impl Reader<'_> {
    pub fn last_turn_time(&self, project: ProjectId) -> Result<Option<Timestamp>> {
        self.sql.value(
            "SELECT max(touched_at) FROM sessions WHERE project = ?",
            [project],
        )
    }

    /// The times of the earliest and the latest turn that is due to expire.
    pub fn expiring_span(
        &self,
        project: ProjectId,
        cutoff: Timestamp,
    ) -> Result<Option<(Timestamp, Timestamp)>> {
        self.sql.first(
            &format!("SELECT min(at), max(at) FROM turns WHERE {EXPIRED} HAVING count(*) > 0"),
            (project, cutoff),
            |row| row.tuple(),
        )
    }

    pub fn expired_turn_count(&self, project: ProjectId, cutoff: Timestamp) -> Result<u64> {
        let query = format!("SELECT count(*) FROM turns WHERE {EXPIRED}");
        Ok(self
            .sql
            .value::<u32>(&query, (project, cutoff))?
            .unwrap_or(0)
            .into())
    }
}
