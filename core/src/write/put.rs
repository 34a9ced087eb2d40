//! Adds a draft: as a new fragment, a duplicate, or an update by key.
//!
//! Every check that can refuse an item comes before its first change, so that a bulk load can go on
//! in the same transaction.

use super::clean::union;
use super::draft::Draft;
use super::requests::OnConflict;
use super::results::{Added, Outcome};
use super::revise::{new_revision_id, revise, supersede, supersede_current, yield_to_newer};
use crate::engine::{find_by_id, store_embedding};
use crate::model::{FileRef, Fragment, ProjectId, Status, new_id};
use crate::storage::{Reader, Record, Use, Writer};
use crate::support::{Error, ErrorKind, Result, Timestamp, Warning, limits, quoted};

/// Whether adding a stored text again means "this holds now".
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriteMode {
    /// A single add: without a key, it brings the stored fragment back.
    Assert,
    /// A bulk load or an import, which may be a rerun.
    Replay,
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
                _ => repeat_keyed(writer, &stored, &mut draft, now)?,
            };
            if mode == WriteMode::Assert && draft.on_conflict != OnConflict::Keep {
                warn_of_kept_values(&writer.known_record(stored.row)?.fragment, &mut draft);
            } else if mode == WriteMode::Replay && would_be_current(writer, &stored, &draft)? {
                let id = &stored.fragment.id;
                let message = format!(
                    "it is the newest on its topic, but was already stored and stays superseded; `memcore restore {id}` makes it current"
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
        && reader
            .current_on_topic(stored.project, new)?
            .is_some_and(|rival| rival.fragment.created_at < new.created_at))
}

fn named_predecessor(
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

fn supersede_named(
    writer: &mut Writer<'_>,
    predecessor: Option<Record>,
    successor: &Record,
) -> Result<()> {
    // Read again: it may have been retired just now for sharing the topic.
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
            // A copy into another project of the same store.
            fragment.id = new_id(fragment.stored_at)?;
        }
        [&fragment.id]
            .into_iter()
            .chain(restored.iter().flat_map(|restored| &restored.id_aliases))
            .try_for_each(|id| writer.lift_tombstone(id, now))?;
    }
    // History that is loaded late must not displace what has been decided since.
    let is_history =
        mode == WriteMode::Replay && draft.explicit.created_at && predecessor.is_none();
    if is_history && yield_to_newer(writer, &mut record)? {
        draft.warnings.push(Warning::new(
            "stored_as_history",
            "it is stored as superseded, because the current fragment on its topic is newer",
        ));
    }
    supersede_current(writer, &record)?;
    writer.insert(&mut record, draft.terms.take())?;
    supersede_named(writer, predecessor, &record)?;
    let embedded_by = store_embedding(writer, &record, draft.embedding.as_ref())?;
    writer.await_vectors(record.row, embedded_by)?;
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

fn repeat_unkeyed(
    writer: &mut Writer<'_>,
    stored: &Record,
    draft: &mut Draft,
    mode: WriteMode,
    now: Timestamp,
) -> Result<Outcome> {
    let mut record = with_more_labels(stored, &draft.fragment)?;
    let reasserts = mode == WriteMode::Assert && draft.fragment.status == Status::Active;
    let predecessor = if reasserts {
        named_predecessor(writer, stored.project, draft)?
    } else {
        None
    };
    if reasserts && record.fragment.status != Status::Done {
        record.set_status(Status::Active);
        if record.fragment.has_expired(now) {
            record.fragment.expires_at = draft.fragment.expires_at;
        }
        supersede_current(writer, &record)?;
    }
    keep_as_duplicate(writer, stored, &record, draft)?;
    if reasserts {
        supersede_named(writer, predecessor, &record)?;
        writer.record_use(&[record.row], Use { count: 1, at: now })?;
    }
    Ok(Outcome::Duplicate)
}

fn repeat_keyed(
    writer: &mut Writer<'_>,
    stored: &Record,
    draft: &mut Draft,
    now: Timestamp,
) -> Result<Outcome> {
    let incoming = draft
        .restored
        .as_ref()
        .and_then(|restored| restored.revision_ids)
        .map(|(id, _)| id);
    let is_outdated = incoming.is_some()
        && writer
            .revisions(stored.row)?
            .iter()
            .any(|revision| Some(revision.revision_id) == incoming);
    if draft.on_conflict != OnConflict::Keep && fast_forward(writer, stored, draft)? {
        return Ok(Outcome::Updated);
    }
    if draft.on_conflict == OnConflict::Update && !is_outdated {
        let wanted = with_all_values(&stored.fragment, draft);
        if wanted != stored.fragment {
            let predecessor = match named_predecessor(writer, stored.project, draft) {
                Err(error) if error.kind() == ErrorKind::NotFound => None,
                other => other?,
            };
            let record = revise(writer, stored, wanted, now)?;
            supersede_named(writer, predecessor, &record)?;
            store_embedding(writer, &record, draft.embedding.as_ref())?;
            return Ok(Outcome::Updated);
        }
    }
    let agrees = |fragment: &Fragment| {
        let wanted = with_main_values(fragment, draft);
        wanted.weight == fragment.weight && wanted.identity() == fragment.identity()
    };
    if agrees(&stored.fragment)
        || writer
            .revisions(stored.row)?
            .iter()
            .any(|revision| agrees(&revision.fragment))
    {
        keep_as_duplicate(
            writer,
            stored,
            &with_more_labels(stored, &draft.fragment)?,
            draft,
        )?;
        if draft.restored.is_some() && writer.record_by_id(&draft.fragment.id)?.is_none() {
            writer.alias_id(&draft.fragment.id, stored.row)?;
        }
    } else if draft.on_conflict == OnConflict::Error {
        let subject = draft
            .fragment
            .key
            .as_deref()
            .map_or("the id".to_owned(), |key| {
                format!("the key {}", quoted(key))
            });
        return Err(Error::conflict(format!(
            "{subject} already holds other values (fragment {}); set on_conflict to update to replace them, or to keep",
            stored.fragment.id
        )));
    }
    Ok(Outcome::Duplicate)
}

/// Takes an export's later revisions of a fragment that has not been edited here meanwhile. Returns whether it did.
fn fast_forward(writer: &mut Writer<'_>, stored: &Record, draft: &Draft) -> Result<bool> {
    let Some((restored, (revision_id, parent_id))) = draft
        .restored
        .as_ref()
        .and_then(|restored| Some((restored, restored.revision_ids?)))
    else {
        return Ok(false);
    };
    let Some(ours) = restored
        .history
        .iter()
        .position(|revision| revision.revision_id == stored.revision_id)
    else {
        return Ok(false);
    };
    let old = &stored.fragment;
    let fragment = Fragment {
        id: old.id.clone(),
        status: old.status,
        archived_at: old.archived_at,
        superseded_by: old.superseded_by.clone(),
        idle_since: old.idle_since.max(draft.fragment.idle_since),
        ..draft.fragment.clone()
    };
    let record = Record {
        fragment,
        revision_id,
        parent_id,
        ..*stored
    };
    if writer
        .find_duplicate(stored.project, &record.fragment)?
        .is_some_and(|duplicate| duplicate.row != stored.row)
    {
        return Ok(false);
    }
    supersede_current(writer, &record)?;
    restored.history[ours..]
        .iter()
        .try_for_each(|revision| writer.keep_revision(stored.row, revision))?;
    writer.replace(stored, &record)?;
    store_embedding(writer, &record, draft.embedding.as_ref()).map(|_| true)
}

/// Stores what a duplicate adds: labels, a status, and a vector where there was none.
fn keep_as_duplicate(
    writer: &mut Writer<'_>,
    stored: &Record,
    record: &Record,
    draft: &Draft,
) -> Result<()> {
    if record != stored {
        writer.replace(stored, record)?;
    }
    if let Some(embedding) = draft
        .embedding
        .as_ref()
        .filter(|_| draft.fragment.content == stored.fragment.content)
    {
        let current = writer.vectors(embedding.model, stored.row)?;
        let is_callers_update =
            draft.on_conflict == OnConflict::Update && embedding.fingerprint.is_none();
        if current.is_none_or(|current| is_callers_update && current != embedding.vectors) {
            store_embedding(writer, record, Some(embedding))?;
        }
    }
    Ok(())
}

pub fn with_more_labels(stored: &Record, more: &Fragment) -> Result<Record> {
    let mut record = stored.clone();
    record.fragment.tags = union(&stored.fragment.tags, &more.tags, String::eq);
    record.fragment.files = union(&stored.fragment.files, &more.files, FileRef::is_same_place);
    limits::check_count("tags", record.fragment.tags.len(), limits::TAGS)?;
    limits::check_count("files", record.fragment.files.len(), limits::FILES)?;
    Ok(record)
}

/// `stored` with those of the draft's values that can make a conflict.
fn with_main_values(stored: &Fragment, draft: &Draft) -> Fragment {
    let new = &draft.fragment;
    let explicit = draft.explicit;
    let old = stored.clone();
    Fragment {
        content: new.content.clone(),
        kind: if explicit.kind {
            new.kind.clone()
        } else {
            old.kind
        },
        metadata: if explicit.metadata {
            new.metadata.clone()
        } else {
            old.metadata
        },
        weight: if explicit.weight {
            new.weight
        } else {
            old.weight
        },
        topic: new.topic.clone().or(old.topic),
        peer: new.peer.clone().or(old.peer),
        ..old
    }
}

/// `stored` with every value that the draft gives, but for its status.
fn with_all_values(stored: &Fragment, draft: &Draft) -> Fragment {
    fn replaced<T: Clone>(old: Vec<T>, new: &[T], is_same: fn(&T, &T) -> bool) -> Vec<T> {
        let is_same_set = old.len() == new.len()
            && new
                .iter()
                .all(|item| old.iter().any(|known| is_same(known, item)));
        if new.is_empty() || is_same_set {
            old
        } else {
            new.to_vec()
        }
    }
    let new = &draft.fragment;
    let explicit = draft.explicit;
    let old = with_main_values(stored, draft);
    Fragment {
        pinned: if explicit.pinned {
            new.pinned
        } else {
            old.pinned
        },
        created_at: if explicit.created_at {
            new.created_at
        } else {
            old.created_at
        },
        session: new.session.clone().or(old.session),
        expires_at: new.expires_at.or(old.expires_at),
        tags: replaced(old.tags, &new.tags, String::eq),
        // A replay must not vouch for code that has changed since.
        files: replaced(
            old.files,
            &new.files,
            if new.content == stored.content {
                FileRef::is_same_place
            } else {
                FileRef::eq
            },
        ),
        ..old
    }
}

fn warn_of_kept_values(stored: &Fragment, draft: &mut Draft) {
    let new = &draft.fragment;
    let explicit = draft.explicit;
    let differences = [
        ("weight", explicit.weight && new.weight != stored.weight),
        ("pin", explicit.pinned && new.pinned != stored.pinned),
        (
            "expiry",
            new.expires_at.is_some() && new.expires_at != stored.expires_at,
        ),
        (
            &format!("status, {}", stored.status),
            stored.status != new.status,
        ),
    ];
    let kept: Vec<_> = differences
        .iter()
        .filter(|(_, differs)| *differs)
        .map(|(field, _)| *field)
        .collect();
    if !kept.is_empty() {
        let message = format!(
            "the fragment was already stored and keeps its {}; change that with `memcore edit {}`",
            kept.join(" and "),
            stored.id
        );
        draft.warnings.push(Warning::new("values_kept", message));
    }
}
