//! Sessions, and what was injected into each.

use crate::model::{ProjectId, Row};
use crate::storage::transaction::{Reader, Writer};
use crate::support::{Result, Timestamp};

/// The column `is_in_view` holds 1 for a whole fragment, and for an excerpt this plus its start.
const FIRST_EXCERPT: i64 = 2;
/// The tables of what each session was given.
const GIVEN_TABLES: [&str; 2] = ["injections", "quotations"];

/// A session's turn counts and time span.
pub struct SessionTally {
    pub name: String,
    pub turns: u32,
    pub pending: u32,
    pub first_at: Timestamp,
    pub last_at: Timestamp,
}

/// A fragment that was injected into a session.
pub struct Injection {
    pub row: Row,
    pub at: Timestamp,
    /// False once the host has cleared or compacted the conversation.
    pub is_in_view: bool,
    /// Where the passage starts, if only that was given.
    pub excerpt_start: Option<usize>,
    pub reason: Option<String>,
}

impl Reader<'_> {
    /// The sessions whose names start with `prefix`, latest first.
    pub fn sessions(&self, project: ProjectId, prefix: &str) -> Result<Vec<SessionTally>> {
        let query =
            "SELECT name, count(row), count(row) FILTER (WHERE is_pending AND role = 'user'),
                coalesce(min(at), touched_at), coalesce(max(at), touched_at)
                     FROM sessions LEFT JOIN turns ON turns.project = ?1 AND session = name
                     WHERE sessions.project = ?1 AND substr(name, 1, length(?2)) = ?2 
            GROUP BY name, touched_at ORDER BY 5 DESC";
        self.sql.all(query, (project, prefix), |row| {
            let (name, turns, pending, first_at, last_at) = row.tuple()?;
            Ok(SessionTally {
                name,
                turns,
                pending,
                first_at,
                last_at,
            })
        })
    }

    pub fn prompt_count(&self, project: ProjectId, session: &str) -> Result<u32> {
        Ok(self
            .sql
            .value(
                "SELECT prompts FROM sessions WHERE project = ? AND name = ?",
                (project, session),
            )?
            .unwrap_or(0))
    }

    /// The id of the user's last turn. The turn itself may have been deleted.
    pub fn last_prompt(&self, project: ProjectId, session: &str) -> Result<Option<String>> {
        self.sql.value(
            "SELECT last_prompt FROM sessions WHERE project = ? AND name = ?",
            (project, session),
        )
    }

    /// Whether the user's last turn was dropped, in which case the replies to it are dropped too.
    pub fn is_off_record(&self, project: ProjectId, session: &str) -> Result<bool> {
        let query = "SELECT is_off_record FROM sessions WHERE project = ? AND name = ?";
        Ok(self.sql.value(query, (project, session))?.unwrap_or(false))
    }

    /// When the host last cleared or compacted the conversation.
    pub fn compacted_at(&self, project: ProjectId, session: &str) -> Result<Option<Timestamp>> {
        let query = "SELECT compacted_at FROM sessions WHERE project = ? AND name = ?";
        self.sql.value(query, (project, session))
    }

    /// The passages that were injected into a session, each with whether it is still in view.
    pub fn quotations(&self, project: ProjectId, session: &str) -> Result<Vec<(Row, bool)>> {
        let query = "SELECT row, is_in_view FROM quotations CROSS JOIN passages
             WHERE quotations.project = ? AND quotations.session = ?
                 AND passages.turn = quotations.turn AND passages.start = quotations.start";
        self.sql.all(query, (project, session), |row| row.tuple())
    }

    /// The fragments that capture stored or retired, and that the user has not been told of.
    pub fn unannounced(&self, project: ProjectId) -> Result<Vec<Row>> {
        let query = "SELECT row FROM unannounced WHERE project = ? ORDER BY row";
        self.sql.column(query, [project])
    }

    pub fn injections(&self, project: ProjectId, session: &str) -> Result<Vec<Injection>> {
        let reason = if self.has_format_2() {
            "reason"
        } else {
            "NULL"
        };
        let query = format!(
            "SELECT row, at, is_in_view, {reason} FROM injections WHERE project = ? AND session = ? ORDER BY at, row"
        );
        self.sql.all(&query, (project, session), |found| {
            let (row, at, view, reason): (_, _, i64, _) = found.tuple()?;
            Ok(Injection {
                reason,
                row,
                at,
                is_in_view: view != 0,
                excerpt_start: usize::try_from(view.saturating_sub(FIRST_EXCERPT)).ok(),
            })
        })
    }
}

impl Writer<'_> {
    pub fn touch_session(
        &mut self,
        project: ProjectId,
        session: &str,
        now: Timestamp,
    ) -> Result<()> {
        self.sql.run(
            "INSERT INTO sessions (project, name, touched_at) VALUES (?1, ?2, ?3)
             ON CONFLICT (project, name) DO UPDATE SET touched_at = ?3
             WHERE sessions.touched_at < ?3",
            (project, session, now),
        )
    }

    pub fn count_prompt(&mut self, project: ProjectId, session: &str) -> Result<()> {
        self.sql.run(
            "UPDATE sessions SET prompts = prompts + 1 WHERE project = ? AND name = ?",
            (project, session),
        )
    }

    pub fn set_off_record(
        &mut self,
        project: ProjectId,
        session: &str,
        is_off_record: bool,
    ) -> Result<()> {
        let statement = "UPDATE sessions SET is_off_record = ?3 WHERE project = ?1 AND name = ?2";
        self.sql.run(statement, (project, session, is_off_record))
    }

    pub fn record_injection(
        &mut self,
        project: ProjectId,
        session: &str,
        row: Row,
        excerpt_start: Option<usize>,
        reason: &str,
        now: Timestamp,
    ) -> Result<()> {
        let view = excerpt_start.map_or(1, |start| FIRST_EXCERPT + start as i64);
        let statement = "INSERT INTO injections (project, session, row, at, is_in_view, reason)
                 VALUES (?, ?, ?, ?, ?, ?)
                 ON CONFLICT (project, session, row) \
                 DO UPDATE SET at = excluded.at, is_in_view = excluded.is_in_view, reason = excluded.reason";
        self.sql
            .run(statement, (project, session, row, now, view, reason))
    }

    pub fn record_quotation(
        &mut self,
        project: ProjectId,
        session: &str,
        (turn, start): (Row, usize),
    ) -> Result<()> {
        let statement = "INSERT INTO quotations (project, session, turn, start, is_in_view)
             VALUES (?, ?, ?, ?, 1)
             ON CONFLICT (project, session, turn, start) DO UPDATE SET is_in_view = 1";
        self.sql
            .run(statement, (project, session, turn, start as i64))
    }

    pub fn mark_unannounced(&mut self, project: ProjectId, row: Row) -> Result<()> {
        let statement =
            "INSERT INTO unannounced (project, row) VALUES (?, ?) ON CONFLICT DO NOTHING";
        self.sql.run(statement, (project, row))
    }

    pub fn mark_announced(&mut self, project: ProjectId, rows: &[Row]) -> Result<()> {
        let list = self.dialect().list("?2");
        let statement = format!(
            "DELETE FROM unannounced WHERE project = ?1 AND row IN (SELECT list.value FROM {list})"
        );
        self.sql.run(&statement, (project, rows))
    }

    /// Marks a session's injections as no longer in the agent's context window.
    pub fn mark_injections_out_of_view(&mut self, project: ProjectId, session: &str) -> Result<()> {
        for table in GIVEN_TABLES {
            let statement =
                format!("UPDATE {table} SET is_in_view = 0 WHERE project = ? AND session = ?");
            self.sql.run(&statement, (project, session))?;
        }
        Ok(())
    }

    /// Notes that a session's turns so far have left the agent's context window.
    pub fn set_compacted_at(
        &mut self,
        project: ProjectId,
        session: &str,
        now: Timestamp,
    ) -> Result<()> {
        let statement = "UPDATE sessions SET compacted_at = ?3 WHERE project = ?1 AND name = ?2";
        self.sql.run(statement, (project, session, now))
    }

    /// Removes a session and the record of its injections. The caller removes its turns.
    pub fn remove_session(&mut self, project: ProjectId, session: &str) -> Result<()> {
        self.sql.run(
            "DELETE FROM sessions WHERE project = ? AND name = ?",
            (project, session),
        )?;
        for table in GIVEN_TABLES {
            self.sql.run(
                &format!("DELETE FROM {table} WHERE project = ? AND session = ?"),
                (project, session),
            )?;
        }
        self.mark_purge_due()
    }

    /// Drops the sessions that have no turns left and no activity since `cutoff`. Returns their
    /// names.
    pub fn expire_sessions(
        &mut self,
        project: ProjectId,
        cutoff: Timestamp,
    ) -> Result<Vec<String>> {
        let names = self.sql.column(
            "DELETE FROM sessions WHERE project = ?1 AND touched_at <= ?2
             AND NOT EXISTS (SELECT 1 FROM turns WHERE project = ?1 AND session = name)
             RETURNING name",
            (project, cutoff),
        )?;
        for table in GIVEN_TABLES {
            let orphans = format!(
                "DELETE FROM {table} WHERE project = ?1
                 AND session NOT IN (SELECT name FROM sessions WHERE project = ?1)"
            );
            self.sql.run(&orphans, [project])?;
        }
        Ok(names)
    }
}
