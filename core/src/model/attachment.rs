//! Attachments: fragments that belong to another one, which is their owner.
//!
//! As fragments they are masked, exported, synced and scrubbed like any text. They have no vector,
//! never fade, go when their owner goes, and are hidden from a filter that does not name their type.

use super::fragment::Fragment;

/// The type of a hunk that a memory was applied to.
pub const EXAMPLE: &str = "review_example";
/// The type of one answer to whether a memory helped.
pub const FEEDBACK: &str = "review_feedback";
pub const ATTACHMENT_TYPES: [&str; 2] = [EXAMPLE, FEEDBACK];
/// The start of every attachment's key. The owner's id and a slash follow.
pub const ATTACHMENT_KEY_PREFIX: &str = "attached/";

pub fn is_attachment_type(kind: &str) -> bool {
    ATTACHMENT_TYPES.contains(&kind)
}

pub fn attachment_key(owner: &str, name: &str) -> String {
    format!("{ATTACHMENT_KEY_PREFIX}{owner}/{name}")
}

/// The owner's id and the attachment's name, from its key.
pub fn split_attachment_key(key: &str) -> Option<(&str, &str)> {
    key.strip_prefix(ATTACHMENT_KEY_PREFIX)?.split_once('/')
}

pub fn owner_of(fragment: &Fragment) -> Option<&str> {
    let (owner, _) = split_attachment_key(fragment.key.as_deref()?)?;
    is_attachment_type(&fragment.kind).then_some(owner)
}
