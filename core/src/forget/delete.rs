//! Deletes fragments, sessions and projects for good.

use serde::Serialize;

use super::cascade::{Cause, delete_fragments, delete_project, delete_session_contents};
use super::remains::{DeletedTexts, purge, purge_and_check};
use crate::engine::Handle;
use crate::model::{DERIVED, Filter, ProjectId, Target, session_marker};
use crate::privacy;
use crate::storage::{Reader, TombstoneKind};
use crate::support::{Error, Result};

/// How many fragments a bulk delete removes before it checks whether to let other writers in.
const ROWS_PER_STEP: usize = 16;
const MAX_ROWS_PER_STEP: usize = 512;
const MAX_STEPS: usize = 12;

/// Removes a fragment with its history, search terms and vector from every file of the store, and
/// the words that it quoted from their turn.
pub fn delete_one(store: &Handle, target: impl Into<Target>) -> Result<Deleted> {
    delete_all(store, [target.into()])
}

/// Deletes all of the targets or, if one is not found, none.
pub fn delete_all(
    store: &Handle,
    targets: impl IntoIterator<Item = impl Into<Target>>,
) -> Result<Deleted> {
    let _span = tracing::debug_span!("delete").entered();
    let targets: Vec<Target> = targets.into_iter().map(Into::into).collect();
    let store = &store.for_deletion();
    let (records, texts) = store.database().write(&store.wait(), |writer| {
        let mut records = targets
            .iter()
            .map(|target| store.find(writer, target))
            .collect::<Result<Vec<_>>>()?;
        records.sort_by_key(|record| record.row);
        records.dedup_by_key(|record| record.row);
        records
            .iter()
            .try_for_each(|record| writer.claim_project(&record.fragment.project))?;
        let texts = delete_fragments(writer, &records, Cause::Deleted, store.now())?;
        Ok((records, texts))
    })?;
    let ids = records
        .into_iter()
        .map(|record| record.fragment.id)
        .collect();
    Ok(Deleted::of(ids, purge_and_check(store, &texts)?))
}

/// Deletes what `list` gives for the same filter. With `dry_run` it only reports.
pub fn delete_where(store: &Handle, filter: &Filter, dry_run: bool) -> Result<Deleted> {
    if !filter.narrows() && filter.status.is_empty() {
        return Err(Error::invalid(
            "delete_where needs a condition; to delete a whole project, use wipe",
        ));
    }
    let store = &store.for_deletion();
    let now = store.now();
    let mut ids = Vec::new();
    let (projects, criteria, rows) = store.database().read(|reader| {
        let scope = store.scope(reader, filter, false)?;
        let criteria = scope.criteria(&reader.config, filter, now)?;
        let mut rows = Vec::new();
        for project in scope.ids() {
            rows.extend(reader.matching_rows(project, &criteria, now)?);
        }
        rows.sort_unstable();
        if dry_run {
            for record in reader.known_records(&rows) {
                ids.push(record?.fragment.id);
            }
        }
        Ok((scope.ids(), criteria, rows))
    })?;
    if dry_run {
        return Ok(Deleted {
            deleted: ids.len() as u64,
            ids,
            ..Deleted::default()
        });
    }
    store.database().check_writable()?;
    let mut texts = DeletedTexts::default();
    // Each step that deletes a quotation reads all turns, so their number is bounded.
    let step = ROWS_PER_STEP.max(rows.len().div_ceil(MAX_STEPS).min(MAX_ROWS_PER_STEP));
    store.write_in_slices(&store.wait(), rows.chunks(step), |writer, rows| {
        // Read again, because another process may have changed them meanwhile.
        let records = writer.matching_records(&projects, &criteria, now, rows)?;
        records
            .iter()
            .try_for_each(|record| writer.claim_project(&record.fragment.project))?;
        texts.append(delete_fragments(writer, &records, Cause::Deleted, now)?);
        ids.extend(records.into_iter().map(|record| record.fragment.id));
        Ok(())
    })?;
    Ok(Deleted::of(ids, purge_and_check(store, &texts)?))
}

/// Deletes every fragment and turn of the handle's project, whatever its status. Settings stay.
pub fn wipe(store: &Handle) -> Result<Deleted> {
    let store = &store.for_deletion();
    let deleted = store.database().write(&store.wait(), |writer| {
        let name = store.project_name(&writer.config, None)?;
        match writer.project_id(&name)? {
            Some(project) => delete_project(writer, (project, &name), store.now()),
            None => Ok(0),
        }
    })?;
    Ok(Deleted {
        deleted,
        ..Deleted::of(Vec::new(), purge(store)?)
    })
}

/// What a delete or a wipe removed, or with `dry_run` would remove.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Deleted {
    /// The number of fragments deleted.
    pub deleted: u64,
    /// Their ids. A wipe lists none.
    pub ids: Vec<String>,
    /// Whether the text is gone from its project, in every file of the store.
    pub purged: bool,
    /// The places that still hold the text. `wal`: another process is reading, and later writes
    /// retry the purge. `sync_clone`: a git sync is running. `turns`, `summary`, `fragments` and
    /// `retrospectives`: something else in the project has the same words. `server`: PostgreSQL
    /// may keep it in dead rows, its WAL, replicas and backups.
    pub remaining_in: Vec<String>,
}

/// What deleting a conversation removed.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DeletedSession {
    /// The session's full name.
    pub session: String,
    /// The number of turns deleted.
    pub turns: u64,
    /// The number of fragments deleted, including the session's summary.
    pub fragments: u64,
    /// Whether the text is gone from its project, in every file of the store.
    pub purged: bool,
    /// The places that still hold the text, named as for a deleted fragment. `fragments` also means
    /// that memories which quote the conversation were kept.
    pub remaining_in: Vec<String>,
}

/// Deletes a conversation's turns and its summary for good, and with `with_memories` all that came
/// from it.
pub fn delete_session(
    store: &Handle,
    session: &str,
    with_memories: bool,
) -> Result<DeletedSession> {
    let store = &store.for_deletion();
    let now = store.now();
    let (mut report, texts) = store.database().write(&store.wait(), |writer| {
        let name = store.project_name(&writer.config, None)?;
        let (project, session) = match expired_session(writer, &name, session)? {
            Some(project) => (project, session.to_owned()),
            None => store.find_session(writer, session)?,
        };
        let removed =
            delete_session_contents(writer, (project, &name), &session, with_memories, now)?;
        let report = DeletedSession {
            session,
            turns: removed.turns,
            fragments: removed.fragments,
            purged: false,
            remaining_in: Vec::from_iter(removed.has_kept_quotes.then(|| "fragments".to_owned())),
        };
        Ok((report, removed.texts))
    })?;
    report.remaining_in.extend(purge_and_check(store, &texts)?);
    report.remaining_in.dedup();
    report.purged = report.remaining_in.is_empty();
    Ok(report)
}

/// The project's id, if it had a session of exactly this name whose turns have all expired.
fn expired_session(reader: &Reader<'_>, project: &str, session: &str) -> Result<Option<ProjectId>> {
    privacy::check_identifier("session", session)?;
    let Some(id) = reader.project_id(project)? else {
        return Ok(None);
    };
    let has_expired = match reader.tombstone(&session_marker(project, session))? {
        Some(marker) => marker.kind == TombstoneKind::Forgotten,
        None => reader
            .records_of_session(id, session)?
            .iter()
            .any(|record| {
                record.fragment.source.turn.is_some() || record.fragment.source.surface == DERIVED
            }),
    };
    Ok(has_expired.then_some(id))
}

impl Deleted {
    fn of(ids: Vec<String>, remaining_in: Vec<String>) -> Self {
        Self {
            deleted: ids.len() as u64,
            ids,
            purged: remaining_in.is_empty(),
            remaining_in,
        }
    }
}
