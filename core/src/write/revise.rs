//! Changes to a stored fragment: new revisions, retirement and vectors.

use super::clean;
use super::requests::Edit;
use super::topic::{TopicPolicy, settle_topic};
use crate::model::{Fragment, Status};
use crate::settings::Config;
use crate::storage::{Record, Writer};
use crate::support::{Error, Result, Timestamp, Warning, random_bits};
use crate::text::dates::{Sense, resolve};

/// 53 bits, so that it survives any tool that reads JSON numbers as doubles.
pub fn new_revision_id() -> Result<i64> {
    Ok((random_bits()? >> 75) as i64)
}

/// `fragment` with the edit applied, every new value checked and cleaned.
pub fn edited(
    fragment: &Fragment,
    edit: &Edit,
    config: &Config,
    now: Timestamp,
) -> Result<(Fragment, Vec<Warning>)> {
    let mut new = fragment.clone();
    let mut redactor = config.rules.redactor();
    if let Some(project) = &edit.project {
        redactor.identifier("project", project)?;
        new.project = config.canonical(project).to_owned();
    }
    for (field, value, slot) in [
        ("topic", &edit.topic, &mut new.topic),
        ("session", &edit.session, &mut new.session),
        ("peer", &edit.peer, &mut new.peer),
    ] {
        if let Some(value) = value {
            value
                .iter()
                .try_for_each(|value| redactor.identifier(field, value))?;
            slot.clone_from(value);
        }
    }
    new.peer = new.peer.map(|peer| config.canonical_peer(&peer).to_owned());
    new.content = edit.content.as_ref().map_or(Ok(new.content), |content| {
        clean::content(&mut redactor, content)
    })?;
    new.kind = edit.kind.as_ref().map_or(Ok(new.kind), |kind| {
        config.of(&new.project).known_type(kind)
    })?;
    new.weight = edit.weight.map_or(Ok(new.weight), clean::weight)?;
    new.pinned = edit.pinned.unwrap_or(new.pinned);
    new.status = edit.status.map_or(Ok(new.status), clean::status)?;
    new.tags = edit
        .tags
        .as_ref()
        .map_or(Ok(new.tags), |tags| clean::tags(&mut redactor, tags))?;
    new.files = edit
        .files
        .as_ref()
        .map_or(Ok(new.files), |files| clean::files(&mut redactor, files))?;
    new.metadata = edit.metadata.clone().map_or(Ok(new.metadata), |metadata| {
        clean::metadata(&mut redactor, metadata)
    })?;
    new.created_at = resolve("created_at", edit.created_at.as_ref(), Sense::Past, now)?
        .unwrap_or(new.created_at);
    if let Some(expires_at) = &edit.expires_at {
        new.expires_at = resolve("expires_at", expires_at.as_ref(), Sense::Future, now)?;
    }
    if redactor.filtered || new.content.trim().is_empty() {
        return Err(Error::invalid(
            "the new text is all private or matches one of filter_patterns, so nothing was changed; delete the fragment instead",
        ));
    }
    Ok((new, clean::redaction_warnings(&redactor)))
}

/// Stores `fragment` as the next revision of `old`, and keeps `old` in its history.
pub fn revise(
    writer: &mut Writer<'_>,
    old: &Record,
    mut fragment: Fragment,
    policy: TopicPolicy,
    now: Timestamp,
) -> Result<Record> {
    let project = writer.ensure_project(&fragment.project)?;
    if let Some(duplicate) = writer
        .find_duplicate(project, &fragment)?
        .filter(|duplicate| duplicate.row != old.row)
    {
        let shared = if fragment.key.is_some() {
            "key"
        } else {
            "text and values"
        };
        return Err(Error::conflict(format!(
            "fragment {} already has that {shared}; delete one of the two, or change the edit",
            duplicate.fragment.id
        )));
    }
    fragment.revision = old.fragment.revision.saturating_add(1);
    // Sync takes the later of two edits, so a clock that is behind must not date this one before its parent.
    fragment.updated_at = now.max(old.fragment.updated_at);
    fragment.idle_since = now.max(old.fragment.idle_since);
    let mut new = Record {
        project,
        fragment,
        revision_id: new_revision_id()?,
        parent_id: Some(old.revision_id),
        ..*old
    };
    if new.fragment.status != old.fragment.status {
        new.set_status(new.fragment.status);
    }
    unarchive_if_reworded(old, &mut new);
    settle_topic(writer, &mut new, policy)?;
    writer.keep_revision(old.row, &old.into())?;
    writer.replace(old, &new)?;
    Ok(new)
}

/// Takes a fragment out of the archive when its content changes: it was the old text that faded.
pub fn unarchive_if_reworded(old: &Record, new: &mut Record) {
    if new.fragment.status == Status::Archived && new.fragment.content != old.fragment.content {
        new.set_status(old.archived_from.unwrap_or(Status::Active));
    }
}
