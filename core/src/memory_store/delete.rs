//! Physical deletion.

use std::collections::BTreeSet;
use std::time::Duration;

use super::MemoryStore;
use crate::store::{Record, Wait};
use crate::{Deleted, Error, Filter, Result, Target, capture};

/// How long a delete waits for readers to leave the WAL before it reports the purge as pending.
const PURGE_PATIENCE: Duration = Duration::from_millis(1500);

impl MemoryStore {
    /// Removes a fragment with its history, search terms and vector from every file of the store, and the words
    /// that it quoted from their turn.
    pub fn delete(&self, target: impl Into<Target>) -> Result<Deleted> {
        self.delete_all([target.into()])
    }

    /// Deletes all of the targets or, if one is not found, none.
    pub fn delete_all(&self, targets: impl IntoIterator<Item = impl Into<Target>>) -> Result<Deleted> {
        let targets: Vec<Target> = targets.into_iter().map(Into::into).collect();
        let records = self.database().write(&self.wait(), |writer| {
            let mut records = targets.iter().map(|target| self.find(writer, target)).collect::<Result<Vec<_>>>()?;
            records.sort_by_key(|record| record.row);
            records.dedup_by_key(|record| record.row);
            records.iter().try_for_each(|record| capture::delete(writer, record, self.now())).map(|()| records)
        })?;
        let places = self.places_holding(&records)?;
        self.purged(records.len() as u64, records.into_iter().map(|record| record.fragment.id).collect(), places)
    }

    /// Deletes what [`list`](Self::list) gives for the same filter. With `dry_run` it only reports.
    ///
    /// A filter without a condition is refused: that is what [`wipe`](Self::wipe) is for.
    pub fn delete_where(&self, filter: &Filter, dry_run: bool) -> Result<Deleted> {
        if !filter.narrows() && filter.status.is_empty() {
            return Err(Error::invalid("delete_where needs a condition; to delete a whole project, use wipe"));
        }
        let (now, mut ids, mut places) = (self.now(), Vec::new(), BTreeSet::new());
        let (criteria, rows) = self.database().read(|reader| {
            let scope = self.scope(reader, filter, false)?;
            let (criteria, mut rows) = (scope.criteria(&reader.config, filter, now)?, Vec::new());
            for project in scope.ids() {
                rows.extend(reader.matching_rows(project, &criteria, now)?.into_iter().map(|row| (project, row)));
            }
            rows.sort_unstable();
            for (_, row) in rows.iter().filter(|_| dry_run) {
                ids.push(reader.known_record(*row)?.fragment.id);
            }
            Ok((criteria, rows))
        })?;
        if dry_run {
            return Ok(Deleted { deleted: ids.len() as u64, ids, ..Deleted::default() });
        }
        self.database().check_writable()?;
        self.write_in_slices(&self.wait(), rows, |writer, (project, row)| {
            if let Some(record) = writer.matching_record(project, &criteria, now, row)? {
                capture::delete(writer, &record, now)?;
                places.extend(capture::places_holding(writer, &record)?);
                ids.push(record.fragment.id);
            }
            Ok(())
        })?;
        self.purged(ids.len() as u64, ids, places)
    }

    /// Deletes every fragment and turn of the handle's project, whatever its status. Settings stay.
    pub fn wipe(&self) -> Result<Deleted> {
        self.pass_over_all(|config, project| self.project_name(config, None).is_ok_and(|own| own == project))?;
        let deleted = self.database().write(&self.wait(), |writer| {
            let project = writer.project_id(&self.project_name(&writer.config, None)?)?;
            project.map_or(Ok(0), |project| writer.wipe(project, self.now()))
        })?;
        self.purged(deleted, Vec::new(), None)
    }

    fn places_holding(&self, deleted: &[Record]) -> Result<BTreeSet<&'static str>> {
        let places: Vec<_> = self
            .database()
            .read(|reader| deleted.iter().map(|record| capture::places_holding(reader, record)).collect())?;
        Ok(places.into_iter().flatten().collect())
    }

    /// Empties the WAL. `places` are where the text is known to remain.
    pub(super) fn purged(
        &self,
        deleted: u64,
        ids: Vec<String>,
        places: impl IntoIterator<Item = &'static str>,
    ) -> Result<Deleted> {
        let is_wal_empty = self.database().purge(&Wait { timeout: PURGE_PATIENCE.min(self.timeout), ..self.wait() })?;
        let remaining_in: Vec<_> =
            places.into_iter().chain((!is_wal_empty).then_some("wal")).map(str::to_owned).collect();
        Ok(Deleted { deleted, ids, purged: remaining_in.is_empty(), remaining_in })
    }
}
