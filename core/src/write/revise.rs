//! Applies an edit to a fragment, and stores the result as a new revision.

use super::clean;
use super::requests::Edit;
use super::topic::{TopicPolicy, settle_topic};
use crate::model::{Fragment, Status};
use crate::settings::Config;
use crate::storage::{Record, Writer};
use crate::support::{Error, Result, Timestamp, Warning, random_bits};
use crate::text::dates::{Tense, resolve};

/// A random id of 53 bits, so that it survives any tool that reads JSON numbers as doubles.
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
    if let Some(content) = &edit.content {
        new.content = clean::content(&mut redactor, content)?;
    }
    if let Some(kind) = &edit.kind {
        new.kind = config.of(&new.project).known_type(kind)?;
    }
    if let Some(weight) = edit.weight {
        new.weight = clean::weight(weight)?;
    }
    if let Some(pinned) = edit.pinned {
        new.pinned = pinned;
    }
    if let Some(status) = edit.status {
        new.status = clean::status(status)?;
    }
    if let Some(tags) = &edit.tags {
        new.tags = clean::tags(&mut redactor, tags)?;
    }
    if let Some(files) = &edit.files {
        new.files = clean::files(&mut redactor, files)?;
    }
    if let Some(metadata) = &edit.metadata {
        new.metadata = clean::metadata(&mut redactor, metadata.clone())?;
    }
    new.created_at = resolve("created_at", edit.created_at.as_ref(), Tense::Past, now)?
        .unwrap_or(new.created_at);
    if let Some(expires_at) = &edit.expires_at {
        new.expires_at = resolve("expires_at", expires_at.as_ref(), Tense::Future, now)?;
    }
    if redactor.filtered || new.content.trim().is_empty() {
        return Err(Error::invalid(
            "the new text is all private or matches one of filter_patterns, so nothing was \
             changed; delete the fragment instead",
        ));
    }
    Ok((new, clean::redaction_warnings(&redactor)))
}

/// Stores `fragment` as the next revision of `old`, and keeps `old` in its history.
///
/// This counts as an edit made `now`. Fading restarts, retrospectives take it as the time at which
/// a done todo was closed, and in a sync it beats earlier edits and deletions from other machines.
/// Nothing is masked here, so new values must have passed through `clean`.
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
    // Sync takes the later of two edits, so a clock that is behind must not date this one before
    // its parent.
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
    move_attachments(writer, old, &new)?;
    writer.replace(old, &new)?;
    Ok(new)
}

/// Takes a fragment's attachments along if it leaves its project.
fn move_attachments(writer: &mut Writer<'_>, old: &Record, new: &Record) -> Result<()> {
    if old.project == new.project {
        return Ok(());
    }
    for attached in writer.attachments(old.row)? {
        let moved = Fragment {
            project: new.fragment.project.clone(),
            ..attached.fragment.clone()
        };
        revise(
            writer,
            &attached,
            moved,
            TopicPolicy::Assertion,
            new.fragment.updated_at,
        )?;
    }
    Ok(())
}

/// Unarchives a fragment whose content has changed, since only the old text had faded.
pub fn unarchive_if_reworded(old: &Record, new: &mut Record) {
    if new.fragment.status == Status::Archived && new.fragment.content != old.fragment.content {
        new.set_status(old.archived_from.unwrap_or(Status::Active));
    }
}
