//! What forgetting reads and writes: use, idle time and archiving.

use crate::model::{Fragment, MIRROR, ProjectId, REMOVED, Row, Status, is_mirrored};
use crate::storage::criteria::Criteria;
use crate::storage::transaction::Reader;
use crate::storage::value::SqlValue;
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
    /// Whether a mirrored folder still has it.
    pub is_mirrored: bool,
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
            is_mirrored: is_mirrored(fragment),
        }
    }

    /// Whether it neither fades nor gives way to newer fragments.
    pub fn is_lasting(&self) -> bool {
        self.pinned || self.is_mirrored
    }
}

/// How often a fragment was used since its use was last recorded, and the time of the latest use.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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
        let mut params = vec![SqlValue::Integer(project)];
        let condition = self.render(criteria, now, &mut params);
        let columns = format!(
            r#"row, type, status, weight, pinned, idle_since, use_count, expires_at, archived_at,
            surface = '{MIRROR}' AND coalesce(metadata, '') NOT LIKE '%"{REMOVED}":%'"#
        );
        let query = format!("SELECT {columns} FROM fragments WHERE project = ?1 AND {condition}");
        self.sql.each(&query, params, |row| {
            visit(DecayState {
                row: row.get(0)?,
                kind: row.get(1)?,
                status: row.get(2)?,
                weight: row.get(3)?,
                pinned: row.get(4)?,
                idle_since: row.get(5)?,
                use_count: row.get(6)?,
                expires_at: row.get(7)?,
                archived_at: row.get(8)?,
                is_mirrored: row.get(9)?,
            });
            Ok(())
        })
    }

    /// Records use of the rows. The caller must hold the write lock. The change counter does not
    /// advance, so that searching invalidates no cache.
    pub fn record_use(&self, rows: &[Row], used: Use) -> Result<()> {
        const UPDATE: &str = "UPDATE fragments SET
            use_count = CASE WHEN use_count + ?2 > 4294967295 THEN 4294967295 \
            ELSE use_count + ?2 END,
            last_used_at = CASE WHEN last_used_at > ?3 THEN last_used_at ELSE ?3 END,
            idle_since = CASE WHEN idle_since > ?3 THEN idle_since ELSE ?3 END";
        self.forget_lookups();
        if let [row] = rows {
            self.sql.run(
                &format!("{UPDATE} WHERE row = ?1"),
                (row, used.count, used.at),
            )?;
        } else {
            let list = self.dialect().list("?1");
            self.sql.run(
                &format!("{UPDATE} WHERE row IN (SELECT value FROM {list})"),
                (rows, used.count, used.at),
            )?;
        }
        Ok(())
    }
}
