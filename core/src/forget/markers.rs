//! Reads the tombstones of whole projects, sessions and peers, which also cover what this store
//! had already let expire.

use crate::model::{Fragment, Turn, memories_marker, peer_marker, project_marker, session_marker};
use crate::storage::{Reader, TombstoneKind};
use crate::support::{Result, Timestamp};

/// When the turn's session was deleted or its project wiped, unless that was before the turn.
pub fn deleted_with_its_session(
    reader: &Reader<'_>,
    turn: &Turn,
    own_name: &str,
) -> Result<Option<Timestamp>> {
    // The marker's id depends on the project's name at the time, so try both names.
    let mut names = vec![own_name, &turn.project];
    names.dedup();
    let markers = names
        .iter()
        .flat_map(|name| [project_marker(name), session_marker(name, &turn.session)]);
    marked_since(reader, markers, turn.at)
}

/// When the peer was erased from the project, unless that was before `written_at`. A marker's id
/// depends on the project's name at the time, so this takes each name that it may have had.
pub fn erased_with_peer(
    reader: &Reader<'_>,
    names: [&str; 2],
    peer: &str,
    written_at: Timestamp,
) -> Result<Option<Timestamp>> {
    marked_since(
        reader,
        names.map(|name| peer_marker(name, peer)),
        written_at,
    )
}

/// When a swept fragment's peer was erased, or its session deleted with its memories, unless that
/// was before its last edit.
pub fn deleted_after_its_sweep(
    reader: &Reader<'_>,
    fragment: &Fragment,
    own_name: &str,
) -> Result<Option<Timestamp>> {
    let markers = [own_name, &fragment.project].into_iter().flat_map(|name| {
        let of_peer = fragment.peer.as_ref().map(|peer| peer_marker(name, peer));
        of_peer.into_iter().chain(
            fragment
                .session
                .as_ref()
                .map(|session| memories_marker(name, session)),
        )
    });
    marked_since(reader, markers, fragment.updated_at)
}

/// The time of the first of these tombstones that records a deletion at `since` or later.
fn marked_since(
    reader: &Reader<'_>,
    markers: impl IntoIterator<Item = String>,
    since: Timestamp,
) -> Result<Option<Timestamp>> {
    for marker in markers {
        if let Some(marker) = reader.tombstone(&marker)?
            && marker.kind == TombstoneKind::Deleted
            && since <= marker.at
        {
            return Ok(Some(marker.at));
        }
    }
    Ok(None)
}
