//! What adding a fragment again does to the stored one.

use super::clean::union;
use super::draft::Draft;
use super::put::{WriteMode, named_predecessor, stored_as_history, supersede_named};
use super::requests::OnConflict;
use super::results::Outcome;
use super::revise::{revise, unarchive_if_reworded};
use super::topic::{TopicPolicy, settle_topic, stated_at};
use crate::engine::store_embedding;
use crate::model::{FileRef, Fragment, Status};
use crate::storage::{Record, Use, Writer};
use crate::support::{Error, ErrorKind, Result, Timestamp, Warning, limits, quoted};

/// Handles a draft without a key whose text is already stored.
pub fn repeat_unkeyed(
    writer: &mut Writer<'_>,
    stored: &Record,
    draft: &mut Draft,
    mode: WriteMode,
    now: Timestamp,
) -> Result<Outcome> {
    let mut record = with_tags_and_files_of(stored, &draft.fragment)?;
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
        settle_topic(writer, &mut record, TopicPolicy::Assertion)?;
    }
    keep_as_duplicate(writer, stored, &record, draft)?;
    if reasserts {
        supersede_named(writer, predecessor, &record)?;
        writer.record_use(&[record.row], Use { count: 1, at: now })?;
    }
    Ok(Outcome::Duplicate)
}

/// Handles a draft whose key or id is already stored, as its `on_conflict` says.
pub fn repeat_keyed(
    writer: &mut Writer<'_>,
    stored: &Record,
    draft: &mut Draft,
    mode: WriteMode,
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
            let policy = match mode {
                WriteMode::Assert => TopicPolicy::Assertion,
                WriteMode::Replay => {
                    TopicPolicy::for_loaded_update(writer, stored, draft, predecessor.is_some())?
                }
            };
            let record = revise(writer, stored, wanted, policy, now)?;
            draft.warnings.extend(hidden_after_update(
                &stored.fragment,
                &record.fragment,
                mode,
                now,
            ));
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
            &with_tags_and_files_of(stored, &draft.fragment)?,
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
            "{subject} already holds other values (fragment {}); set on_conflict to update to \
             replace them, or to keep",
            stored.fragment.id
        )));
    }
    Ok(Outcome::Duplicate)
}

/// Applies an export's later revisions to a fragment that has not been edited here since. Returns
/// whether it did.
fn fast_forward(writer: &mut Writer<'_>, stored: &Record, draft: &Draft) -> Result<bool> {
    let Some(restored) = &draft.restored else {
        return Ok(false);
    };
    let Some((revision_id, parent_id)) = restored.revision_ids else {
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
    let mut record = Record {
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
    if draft.fragment.status != Status::Archived {
        unarchive_if_reworded(stored, &mut record);
    }
    let policy = TopicPolicy::History(stated_at(&record.fragment, &restored.history));
    settle_topic(writer, &mut record, policy)?;
    restored.history[ours..]
        .iter()
        .try_for_each(|revision| writer.keep_revision(stored.row, revision))?;
    writer.replace(stored, &record)?;
    store_embedding(writer, &record, draft.embedding.as_ref()).map(|_| true)
}

/// Stores what a duplicate adds: tags, files, a status, and a vector if there was none.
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

/// `stored` with the tags and files of `more` added. Fails if that exceeds a limit.
pub fn with_tags_and_files_of(stored: &Record, more: &Fragment) -> Result<Record> {
    let mut record = stored.clone();
    record.fragment.tags = union(&stored.fragment.tags, &more.tags, String::eq);
    record.fragment.files = union(&stored.fragment.files, &more.files, FileRef::is_same_place);
    limits::check_count("tags", record.fragment.tags.len(), limits::TAGS)?;
    limits::check_count("files", record.fragment.files.len(), limits::FILES)?;
    Ok(record)
}

/// `stored` with the draft's values for the fields that can cause a conflict.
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

/// `stored` with every value that the draft gives, except for its status.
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
        // With unchanged content, keep the old fingerprints: a replay must not mark code that has
        // changed since as fresh.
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

/// Warns if the stored fragment kept a weight, pin, expiry or status other than the draft's.
pub fn warn_of_kept_values(stored: &Fragment, draft: &mut Draft) {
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
        let is_only_status =
            kept.len() == 1 && stored.status != new.status && !stored.status.is_live();
        let operation = if is_only_status { "restore" } else { "update" };
        let message = format!(
            "the fragment was already stored and keeps its {}; change that with `{operation}({})`",
            kept.join(" and "),
            stored.id
        );
        draft.warnings.push(Warning::new("values_kept", message));
    }
}

/// A warning if a fragment is hidden from search after an update by key.
fn hidden_after_update(
    old: &Fragment,
    new: &Fragment,
    mode: WriteMode,
    now: Timestamp,
) -> Option<Warning> {
    let state = match new.status {
        Status::Superseded if old.status != Status::Superseded => return Some(stored_as_history()),
        // A single add has its own warning about a status that is kept.
        Status::Superseded | Status::Archived if mode == WriteMode::Replay => new.status.as_str(),
        _ if new.has_expired(now) && new.expires_at == old.expires_at => "expired",
        _ => return None,
    };
    let message = format!(
        "it was updated but stays {state}, so search does not find it; `restore({})` brings it \
         back",
        new.id
    );
    Some(Warning::new("values_kept", message))
}
