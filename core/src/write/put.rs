//! Adds a draft: as a new fragment, a duplicate, or an update by key.
//!
//! Every check that can refuse an item comes before its first change, so that a bulk load can go on
//! in the same transaction.

use super::draft::Draft;
use super::repeat::{repeat_keyed, repeat_unkeyed, warn_of_kept_values};
use super::requests::OnConflict;
use super::results::{Added, Outcome};
use super::revise::new_revision_id;
use super::topic::{
    Arrival, TopicPolicy, is_newer_than_current, settle_topic, stated_at, supersede,
};
use crate::engine::{find_by_id, store_embedding};
use crate::model::{ProjectId, Status, new_id};
use crate::storage::{Reader, Record, Writer};
use crate::support::{Result, Timestamp, Warning};

/// Whether adding a stored text again means "this holds now".
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriteMode {
    /// A single add. Repeating a fragment without a key makes the stored one active again.
    Assert,
    /// A bulk load or an import. It may be a rerun, so a repeat changes no status.
    Replay,
}

/// Fetches at once what `needs_vector` and `put` will ask about these drafts.
pub fn look_ahead<'a>(
    reader: &Reader<'_>,
    drafts: impl IntoIterator<Item = &'a Draft>,
) -> Result<()> {
    let stored = drafts.into_iter().filter(|draft| !draft.is_skipped);
    reader.look_ahead(stored.map(|draft| (&draft.fragment, draft.restored.is_some())))
}

/// Whether storing the draft now would leave a fragment with new content.
pub fn needs_vector(reader: &Reader<'_>, draft: &Draft) -> Result<bool> {
    let Some(project) = reader.project_id(&draft.fragment.project)? else {
        return Ok(true);
    };
    let stored = stored_duplicate(reader, project, draft)?;
    Ok(stored.is_none_or(|stored| {
        draft.on_conflict == OnConflict::Update && stored.fragment.content != draft.fragment.content
    }))
}

/// The stored fragment with the draft's key or identity or, for an exported fragment, its id.
fn stored_duplicate(
    reader: &Reader<'_>,
    project: ProjectId,
    draft: &Draft,
) -> Result<Option<Record>> {
    match reader.find_duplicate(project, &draft.fragment)? {
        None if draft.restored.is_some() => Ok(reader
            .record_by_id(&draft.fragment.id)?
            .filter(|record| record.project == project)),
        duplicate => Ok(duplicate),
    }
}

/// Stores the draft as a new fragment, or applies it to the stored fragment that it repeats.
pub fn put(
    writer: &mut Writer<'_>,
    mut draft: Draft,
    mode: WriteMode,
    now: Timestamp,
) -> Result<Added> {
    if draft.is_skipped {
        return Ok(Added {
            id: None,
            outcome: Outcome::Skipped,
            warnings: draft.warnings,
        });
    }
    draft.fragment.project = writer.config.canonical(&draft.fragment.project).to_owned();
    let project = writer.ensure_project(&draft.fragment.project)?;
    let (id, outcome) = match stored_duplicate(writer, project, &draft)? {
        None => (
            create(writer, project, &mut draft, mode, now)?,
            Outcome::Created,
        ),
        Some(stored) => {
            let outcome = match (&draft.fragment.key, &draft.restored) {
                (None, None) => repeat_unkeyed(writer, &stored, &mut draft, mode, now)?,
                _ => repeat_keyed(writer, &stored, &mut draft, mode, now)?,
            };
            if mode == WriteMode::Assert && draft.on_conflict != OnConflict::Keep {
                warn_of_kept_values(&writer.known_record(stored.row)?.fragment, &mut draft);
            } else if mode == WriteMode::Replay && would_be_current(writer, &stored, &draft)? {
                let id = &stored.fragment.id;
                let message = format!(
                    "it is the newest on its topic, but was already stored and stays superseded; \
                     `restore({id})` makes it current"
                );
                draft.warnings.push(Warning::new("values_kept", message));
            }
            (stored.fragment.id, outcome)
        }
    };
    Ok(Added {
        id: Some(id),
        outcome,
        warnings: draft.warnings,
    })
}

/// Whether the draft repeats a superseded fragment, with a date after that of the current one.
fn would_be_current(reader: &Reader<'_>, stored: &Record, draft: &Draft) -> Result<bool> {
    let new = &draft.fragment;
    Ok(stored.fragment.status == Status::Superseded
        && new.status == Status::Active
        && draft.explicit.created_at
        && is_newer_than_current(reader, stored.project, new)?)
}

/// The fragment that the draft's `supersedes` names, if any.
pub fn named_predecessor(
    writer: &Writer<'_>,
    project: ProjectId,
    draft: &Draft,
) -> Result<Option<Record>> {
    draft
        .supersedes
        .as_ref()
        .map(|id| find_by_id(writer, &[project], id).map_err(|error| error.about("supersedes")))
        .transpose()
}

/// Marks `predecessor` as superseded by `successor`, unless it is already superseded.
pub fn supersede_named(
    writer: &mut Writer<'_>,
    predecessor: Option<Record>,
    successor: &Record,
) -> Result<()> {
    // Read it again: it may just have been superseded because it shares the topic.
    match predecessor
        .filter(|old| old.row != successor.row)
        .map(|old| writer.known_record(old.row))
        .transpose()?
    {
        Some(old) if old.fragment.status != Status::Superseded => {
            supersede(writer, &old, &successor.fragment.id)
        }
        _ => Ok(()),
    }
}

fn create(
    writer: &mut Writer<'_>,
    project: ProjectId,
    draft: &mut Draft,
    mode: WriteMode,
    now: Timestamp,
) -> Result<String> {
    let predecessor = named_predecessor(writer, project, draft)?;
    let restored = draft.restored.take();
    let (revision_id, parent_id) = restored
        .as_ref()
        .and_then(|restored| restored.revision_ids)
        .map_or_else(|| new_revision_id().map(|id| (id, None)), Ok)?;
    let archived_from = restored
        .as_ref()
        .and_then(|restored| restored.archived_from);
    let mut record = Record {
        row: 0,
        project,
        fragment: draft.fragment.clone(),
        revision_id,
        parent_id,
        archived_from,
    };
    if restored.is_some() {
        let fragment = &mut record.fragment;
        if writer.record_by_id(&fragment.id)?.is_some() {
            // The id is taken, so this is a copy into another project of the same store.
            fragment.id = new_id(fragment.stored_at)?;
        }
        [&fragment.id]
            .into_iter()
            .chain(restored.iter().flat_map(|restored| &restored.id_aliases))
            .try_for_each(|id| writer.cancel_tombstone(id, now))?;
    }
    // History that is loaded late must not displace what has been decided since.
    let is_history =
        mode == WriteMode::Replay && draft.explicit.created_at && predecessor.is_none();
    let history = restored
        .as_ref()
        .map_or(&[][..], |restored| &restored.history);
    let policy = if is_history {
        TopicPolicy::History(stated_at(&record.fragment, history))
    } else {
        TopicPolicy::Assertion
    };
    if settle_topic(writer, &mut record, policy)? == Arrival::Superseded {
        draft.warnings.push(stored_as_history());
    }
    writer.insert(&mut record, draft.terms.take())?;
    supersede_named(writer, predecessor, &record)?;
    let embedded_by = store_embedding(writer, &record, draft.embedding.as_ref())?;
    writer.queue_fragment(record.row, &record.fragment, embedded_by)?;
    if let Some(restored) = restored {
        restored
            .history
            .iter()
            .try_for_each(|revision| writer.keep_revision(record.row, revision))?;
        restored
            .id_aliases
            .iter()
            .try_for_each(|alias| writer.alias_id(alias, record.row))?;
    }
    Ok(record.fragment.id)
}

pub fn stored_as_history() -> Warning {
    Warning::new(
        "stored_as_history",
        "it is stored as superseded, because the current fragment on its topic is newer",
    )
}
