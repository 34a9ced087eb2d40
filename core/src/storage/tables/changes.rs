//! The order of each project's changes, and the ids that have left it.

use super::attachments::is_attachment;
use crate::model::{ProjectId, Row};
use crate::storage::transaction::{Reader, Writer};
use crate::storage::value::SqlValue;
use crate::support::{Result, Timestamp};

/// A place in a project's changes: the change's number, and then the row. A departure has the negative
/// of its row, so it comes before a fragment that the same transaction stored.
pub type ChangePosition = (i64, Row);

/// The departure with this row is none. It marks how far the others have been dropped.
const HORIZON: Row = 0;

impl Reader<'_> {
    /// The store's random id.
    pub fn store_id(&self) -> Result<String> {
        let id = if self.sql.remote().is_some() {
            "store_id"
        } else {
            "substr(stamp, 7, 32)"
        };
        Ok(self
            .sql
            .value(&format!("SELECT {id} FROM state"), ())?
            .unwrap_or_default())
    }

    /// The next changes of a project. One with an id is a departure, and the others are fragments.
    pub fn changes_after(
        &self,
        project: ProjectId,
        after: ChangePosition,
        limit: usize,
    ) -> Result<Vec<(ChangePosition, Option<String>)>> {
        let hint = self.dialect().index_hint("fragments_by_change");
        let mut changes = Vec::new();
        // Two ranges, since SQLite would walk through all rows of a transaction to find a pair.
        for range in [
            "changed = ?2 AND row > ?3",
            "changed > ?2 AND ?3 IS NOT NULL",
        ] {
            for source in [
                format!("NULL FROM fragments {hint} WHERE"),
                format!("id FROM departures WHERE row <> {HORIZON} AND"),
            ] {
                let query = format!(
                    "SELECT changed, row, {source} project = ?1 AND {range} ORDER BY changed, row LIMIT ?4"
                );
                changes.extend(self.sql.all(
                    &query,
                    (project, after.0, after.1, limit as i64),
                    |row| Ok((row.tuple()?, row.get(2)?)),
                )?);
            }
        }
        changes.sort_unstable();
        changes.truncate(limit);
        Ok(changes)
    }

    /// The number of the project's last dropped departure, and that of its latest change.
    pub fn change_range(&self, project: ProjectId) -> Result<(i64, i64)> {
        let first =
            "SELECT changed, row FROM departures WHERE project = ? ORDER BY changed, row LIMIT 1";
        let first: Option<ChangePosition> = self.sql.first(first, [project], |row| row.tuple())?;
        let latest = match self.sql.remote() {
            Some(_) => i64::MAX,
            None => self.state.changes,
        };
        Ok((
            first
                .filter(|(_, row)| *row == HORIZON)
                .map_or(0, |(changed, _)| changed),
            latest,
        ))
    }

    /// Those of the ids that one of the projects has.
    pub fn ids_in(&self, projects: &[ProjectId], ids: &[String]) -> Result<Vec<String>> {
        let query = format!(
            "SELECT project, id FROM {} CROSS JOIN fragments WHERE id = list.value",
            self.dialect().list("?")
        );
        let found: Vec<(ProjectId, String)> = self.sql.all(&query, [ids], |row| row.tuple())?;
        Ok(found
            .into_iter()
            .filter(|(project, _)| projects.contains(project))
            .map(|(_, id)| id)
            .collect())
    }
}

impl Writer<'_> {
    /// The number for a change to a project whose lock this transaction holds. It is above that of any
    /// change that was committed there.
    pub(super) fn change_number(&mut self) -> Result<i64> {
        let counted = self.change();
        self.sql
            .remote()
            .map_or(Ok(counted), |remote| remote.next_row())
    }

    /// Notes that the fragments with this `row`, or of this `project`, are about to leave their project.
    pub(super) fn record_departures(&mut self, column: &str, value: i64) -> Result<()> {
        let statement = format!(
            "INSERT INTO departures (project, changed, row, id) SELECT project, ?2, -row, id FROM fragments
             WHERE {column} = ?1 AND NOT {} ON CONFLICT DO NOTHING",
            is_attachment()
        );
        let changed = self.change_number()?;
        self.sql.run(&statement, (value, changed))
    }

    /// Dates the new departures, and drops those that are dated up to `cutoff`.
    pub fn expire_departures(
        &mut self,
        project: ProjectId,
        cutoff: Timestamp,
        now: Timestamp,
    ) -> Result<()> {
        self.sql.run(
            "UPDATE departures SET seen_at = ?2 WHERE project = ?1 AND seen_at IS NULL",
            (project, now),
        )?;
        let last =
            "SELECT max(changed) FROM departures WHERE project = ? AND seen_at <= ? AND row <> 0";
        if let Some(last) = self.sql.value::<i64>(last, (project, cutoff))? {
            self.sql.run(
                "DELETE FROM departures WHERE project = ? AND changed <= ?",
                (project, last),
            )?;
            let horizon = [project, last, HORIZON].map(SqlValue::Integer).to_vec();
            self.sql.run(
                "INSERT INTO departures (project, changed, row, id) VALUES (?, ?, ?, '')",
                horizon,
            )?;
        }
        Ok(())
    }
}
