//! Physical deletion.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;

use super::cascade::{delete, places_holding};
use crate::engine::Handle;
use crate::model::{Filter, Target, summary_key};
use crate::storage::{Record, Wait};
use crate::support::{Error, Result};

/// How long a delete waits for readers to leave the WAL before it reports the purge as pending.
const PURGE_TIMEOUT: Duration = Duration::from_millis(1500);

/// Removes a fragment with its history, search terms and vector from every file of the store, and the words
/// that it quoted from their turn.
pub fn delete_one(store: &Handle, target: impl Into<Target>) -> Result<Deleted> {
    delete_all(store, [target.into()])
}

/// Deletes all of the targets or, if one is not found, none.
pub fn delete_all(
    store: &Handle,
    targets: impl IntoIterator<Item = impl Into<Target>>,
) -> Result<Deleted> {
    let targets: Vec<Target> = targets.into_iter().map(Into::into).collect();
    let records = store.database().write(&store.wait(), |writer| {
        let mut records = targets
            .iter()
            .map(|target| store.find(writer, target))
            .collect::<Result<Vec<_>>>()?;
        records.sort_by_key(|record| record.row);
        records.dedup_by_key(|record| record.row);
        records
            .iter()
            .try_for_each(|record| delete(writer, record, store.now()))
            .map(|()| records)
    })?;
    let places = places_holding_any(store, &records)?;
    purge_wal(
        store,
        records.len() as u64,
        records
            .into_iter()
            .map(|record| record.fragment.id)
            .collect(),
        places,
    )
}

/// Deletes what `list` gives for the same filter. With `dry_run` it only reports.
pub fn delete_where(store: &Handle, filter: &Filter, dry_run: bool) -> Result<Deleted> {
    if !filter.narrows() && filter.status.is_empty() {
        return Err(Error::invalid(
            "delete_where needs a condition; to delete a whole project, use wipe",
        ));
    }
    let now = store.now();
    let mut ids = Vec::new();
    let mut places = BTreeSet::new();
    let (criteria, rows) = store.database().read(|reader| {
        let scope = store.scope(reader, filter, false)?;
        let criteria = scope.criteria(&reader.config, filter, now)?;
        let mut rows = Vec::new();
        for project in scope.ids() {
            rows.extend(
                reader
                    .matching_rows(project, &criteria, now)?
                    .into_iter()
                    .map(|row| (project, row)),
            );
        }
        rows.sort_unstable();
        for (_, row) in rows.iter().filter(|_| dry_run) {
            ids.push(reader.known_record(*row)?.fragment.id);
        }
        Ok((criteria, rows))
    })?;
    if dry_run {
        return Ok(Deleted {
            deleted: ids.len() as u64,
            ids,
            ..Deleted::default()
        });
    }
    store.database().check_writable()?;
    store.write_in_slices(&store.wait(), rows, |writer, (project, row)| {
        if let Some(record) = writer
            .matching_records(&[project], &criteria, now, &[row])?
            .pop()
        {
            delete(writer, &record, now)?;
            places.extend(places_holding(writer, &record)?);
            ids.push(record.fragment.id);
        }
        Ok(())
    })?;
    purge_wal(store, ids.len() as u64, ids, places)
}

/// Deletes every fragment and turn of the handle's project, whatever its status. Settings stay.
pub fn wipe(store: &Handle) -> Result<Deleted> {
    let deleted = store.database().write(&store.wait(), |writer| {
        let project = writer.project_id(&store.project_name(&writer.config, None)?)?;
        project.map_or(Ok(0), |project| {
            writer.put_project_tombstones(project, store.now())?;
            writer.remove_project_rows(project)
        })
    })?;
    purge_wal(store, deleted, Vec::new(), None)
}

fn places_holding_any(store: &Handle, deleted: &[Record]) -> Result<BTreeSet<&'static str>> {
    let places: Vec<_> = store.database().read(|reader| {
        deleted
            .iter()
            .map(|record| places_holding(reader, record))
            .collect()
    })?;
    Ok(places.into_iter().flatten().collect())
}

/// Empties the WAL. `places` are where the text is known to remain.
pub fn purge_wal(
    store: &Handle,
    deleted: u64,
    ids: Vec<String>,
    places: impl IntoIterator<Item = &'static str>,
) -> Result<Deleted> {
    let is_wal_empty = store.database().purge(&Wait {
        timeout: PURGE_TIMEOUT.min(store.timeout),
        ..store.wait()
    })?;
    let remaining_in: Vec<_> = places
        .into_iter()
        .chain((!is_wal_empty).then_some("wal"))
        .map(str::to_owned)
        .collect();
    Ok(Deleted {
        deleted,
        ids,
        purged: remaining_in.is_empty(),
        remaining_in,
    })
}

/// What a delete or a wipe removed, or with `dry_run` would remove.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Deleted {
    /// The number of fragments.
    pub deleted: u64,
    /// Their ids. A wipe lists none.
    pub ids: Vec<String>,
    /// Whether the text is gone from every file of the store.
    pub purged: bool,
    /// What still holds the text. `wal`: another process is reading; later writes retry the purge. `turns` and `summary`:
    /// a conversation has the same words, though the fragment was not captured from it.
    pub remaining_in: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DeletedSession {
    pub session: String,
    pub turns: u64,
    pub fragments: u64,
    /// As for [`Deleted`](crate::Deleted).
    pub purged: bool,
    pub remaining_in: Vec<String>,
}

/// Deletes a conversation's turns and its summary for good, and with `with_memories` all that came from it.
pub fn delete_session(
    store: &Handle,
    session: &str,
    with_memories: bool,
) -> Result<DeletedSession> {
    let (session, turns, fragments, has_kept) =
        store.database().write(&store.wait(), |writer| {
            let (project, session) = store.find_session(writer, session)?;
            let turns = writer.delete_session(project, &session, store.now())?;
            let records = writer.records_of_session(project, &session)?;
            let (doomed, kept): (Vec<_>, Vec<_>) = records.into_iter().partition(|record| {
                with_memories || record.fragment.key == Some(summary_key(&session))
            });
            for record in &doomed {
                // Deleting another may just have taken it along.
                writer
                    .record(record.row)?
                    .map_or(Ok(()), |record| writer.delete(&record, store.now()))?;
            }
            Ok((
                session,
                turns,
                doomed.len() as u64,
                kept.iter()
                    .any(|record| record.fragment.source.turn.is_some()),
            ))
        })?;
    let deleted = purge_wal(
        store,
        fragments,
        Vec::new(),
        has_kept.then_some("fragments"),
    )?;
    Ok(DeletedSession {
        session,
        turns,
        fragments,
        purged: deleted.purged,
        remaining_in: deleted.remaining_in,
    })
}
