//! Internal row numbers, and ids derived from hashes.

/// A fragment's or a turn's row number in one store. Never reused, and never shown to callers.
pub(crate) type Row = i64;
pub(crate) type ProjectId = i64;
pub(crate) type ModelId = i64;

/// A hash of the parts, formatted as a ULID. It is deterministic, and reveals none of them.
pub fn id_of(parts: &[&str]) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher
            .update(&(part.len() as u64).to_le_bytes())
            .update(part.as_bytes());
    }
    let mut bytes = [0; 16];
    hasher.finalize_xof().fill(&mut bytes);
    format!("{}", ulid::Ulid::from_bytes(bytes))
}

/// The id of the tombstone that says that a whole project was wiped.
pub fn project_marker(project: &str) -> String {
    id_of(&["project", project])
}

/// The id of the tombstone that says that a whole session has expired or was deleted.
pub fn session_marker(project: &str, session: &str) -> String {
    id_of(&["session", project, session])
}

/// The id of the tombstone that says that a session's memories were deleted with it.
pub fn memories_marker(project: &str, session: &str) -> String {
    id_of(&["memories", project, session])
}

/// The id of the tombstone that says that a peer was erased from a project.
pub fn peer_marker(project: &str, peer: &str) -> String {
    id_of(&["peer", project, peer])
}

/// The project whose fragments every other project sees too.
pub const GLOBAL: &str = "global";
