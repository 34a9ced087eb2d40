//! What forgetting reads and writes: use, idle time and archiving.

use super::criteria::Criteria;
use crate::model::{Fragment, ProjectId, Row, Status};
use crate::storage::transaction::Reader;
use crate::support::{Result, Timestamp};

/// The fields of a fragment that decide how long it lives.
#[derive(Debug, Clone, PartialEq)]
pub struct DecayState {
    pub row: Row,
    pub kind: String,
    pub status: Status,
    pub weight: f64,
    pub pinned: bool,
    pub idle_since: Timestamp,
    pub use_count: u32,
    pub expires_at: Option<Timestamp>,
    pub archived_at: Option<Timestamp>,
}

impl DecayState {
    pub fn of(row: Row, fragment: &Fragment) -> Self {
        let &Fragment {
            status,
            weight,
            pinned,
            idle_since,
            use_count,
            expires_at,
            archived_at,
            ..
        } = fragment;
        Self {
            row,
            kind: fragment.kind.clone(),
            status,
            weight,
            pinned,
            idle_since,
            use_count,
            expires_at,
            archived_at,
        }
    }
}

/// How often a fragment was used since use was last recorded, and when last.
#[derive(Debug, Clone, Copy)]
pub struct Use {
    pub count: u32,
    pub at: Timestamp,
}

impl Reader<'_> {
    pub fn for_each_decay_state(
        &self,
        project: ProjectId,
        criteria: &Criteria,
        now: Timestamp,
        mut visit: impl FnMut(DecayState),
    ) -> Result<()> {
        let (condition, params) = criteria.bind(project, now, &[]);
        let columns =
            "row, type, status, weight, pinned, idle_since, use_count, expires_at, archived_at";
        let mut statement = self.sql.prepare_cached(&format!(
            "SELECT {columns} FROM fragments WHERE {condition}"
        ))?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()? {
            let (row, kind, status, weight, pinned, idle_since, use_count, expires_at, archived_at) =
                row.try_into()?;
            visit(DecayState {
                row,
                kind,
                status,
                weight,
                pinned,
                idle_since,
                use_count,
                expires_at,
                archived_at,
            });
        }
        Ok(())
    }

    /// Needs the write lock. Use leaves the change counter alone, so that searching invalidates no cache.
    pub fn record_use(&self, row: Row, used: Use) -> Result<()> {
        self.execute(
            "UPDATE fragments SET use_count = min(use_count + ?2, 4294967295), last_used_at = max(ifnull(last_used_at, ?3), ?3),
                                  idle_since = max(idle_since, ?3) WHERE row = ?1",
            (row, used.count, used.at),
        )
        .map(drop)
    }
}
