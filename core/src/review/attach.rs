//! Stores an attachment of a memory.

use crate::engine::Handle;
use crate::forget::{Cause, delete_fragments};
use crate::model::{attachment_key, id_of, is_attachment_type, split_attachment_key};
use crate::storage::{Record, Writer};
use crate::support::{Error, Result};
use crate::write::{Added, NewFragment, OnConflict, WriteMode, prepare_draft, put};

/// A short name for what makes an attachment unique. A longer one would look like a secret in a key.
pub fn short_id(parts: &[&str]) -> String {
    id_of(parts)[14..].to_owned()
}

/// Stores `new` under `name`, in place of what the owner has under that name. Beyond `most`
/// attachments of its type, the oldest are forgotten.
pub fn attach(
    store: &Handle,
    writer: &mut Writer<'_>,
    owner: &Record,
    (name, mut new): (&str, NewFragment),
    most: usize,
) -> Result<Added> {
    let fragment = &owner.fragment;
    if is_attachment_type(&fragment.kind) {
        return Err(Error::invalid(format!(
            "fragment {} is itself an example or feedback; name the memory that it belongs to",
            fragment.id
        )));
    }
    let mut siblings = writer.attachments(owner.row)?;
    siblings.retain(|sibling| Some(&sibling.fragment.kind) == new.kind.as_ref());
    // It may be stored under an id that the owner had on another machine.
    let keys = siblings
        .iter()
        .filter_map(|sibling| sibling.fragment.key.as_deref());
    let known = keys
        .into_iter()
        .find(|key| split_attachment_key(key).is_some_and(|(_, own)| own == name));
    new.key = Some(known.map_or_else(|| attachment_key(&fragment.id, name), str::to_owned));
    new.peer.clone_from(&fragment.peer);
    let new = new
        .project(&fragment.project)
        .on_conflict(OnConflict::Update);
    let draft = prepare_draft(store, new, &writer.config)?;
    let is_new = known.is_none() && !draft.is_skipped;
    let added = put(writer, draft, WriteMode::Replay, store.now())?;
    let excess = (siblings.len() + usize::from(is_new)).saturating_sub(most);
    delete_fragments(writer, &siblings[..excess], Cause::Swept, store.now())?;
    Ok(added)
}
