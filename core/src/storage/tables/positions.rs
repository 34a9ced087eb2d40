//! Where fragments stand in their conversations.

use super::criteria::Cursor;
use crate::model::{ProjectId, Row};
use crate::storage::transaction::Reader;
use crate::support::{Result, Timestamp};

pub struct SessionPosition {
    pub session: Option<String>,
    pub peer: Option<String>,
    pub created_at: Timestamp,
}

impl Reader<'_> {
    pub fn has_sessions_or_peers(&self, project: ProjectId) -> Result<bool> {
        let query = "SELECT EXISTS (SELECT 1 FROM fragments WHERE project = ?1 AND session IS NOT NULL)
                         OR EXISTS (SELECT 1 FROM fragments WHERE project = ?1 AND peer IS NOT NULL)";
        Ok(self.value(query, [project])?.unwrap_or(false))
    }

    /// One for each row, which must exist.
    pub fn positions(&self, rows: impl Iterator<Item = Row>) -> Result<Vec<SessionPosition>> {
        let mut statement = self
            .sql
            .prepare_cached("SELECT session, peer, created_at FROM fragments WHERE row = ?")?;
        let read = |row| {
            let (session, peer, created_at) = statement.query_row([row], |row| row.try_into())?;
            Ok(SessionPosition {
                session,
                peer,
                created_at,
            })
        };
        rows.map(read).collect()
    }

    /// The two rows after or before a place in a session, nearest first.
    pub fn session_neighbours(
        &self,
        project: ProjectId,
        session: &str,
        (at, row): Cursor,
        is_later: bool,
    ) -> Result<Vec<Row>> {
        let (beyond, direction) = if is_later {
            (">", "ASC")
        } else {
            ("<", "DESC")
        };
        let from =
            "FROM fragments INDEXED BY fragments_by_session WHERE project = ?1 AND session = ?2";
        // In two steps, since a whole session may share one time, and one comparison would walk through it.
        let same_time = format!(
            "SELECT row {from} AND created_at = ?3 AND row {beyond} ?4 ORDER BY row {direction} LIMIT 2"
        );
        let mut rows = self.column(&same_time, (project, session, at, row))?;
        if rows.len() < 2 {
            let other_time = format!(
                "SELECT row {from} AND created_at {beyond} ?3 ORDER BY created_at {direction}, row {direction} LIMIT 2"
            );
            rows.extend(self.column::<Row>(&other_time, (project, session, at))?);
        }
        rows.truncate(2);
        Ok(rows)
    }
}
