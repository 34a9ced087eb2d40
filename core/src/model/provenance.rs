//! How a fragment shows where it came from: its source, key, tags and metadata.

use super::fragment::Fragment;

/// The `source` of a fragment in the user's own words.
pub const QUOTED: &str = "capture";
/// The `source` of one that an LLM worded.
pub const BY_LLM: &str = "llm";
/// The `source` of one that memcore worded, and keeps up to date.
pub(crate) const DERIVED: &str = "derived";
/// The `source` of a fragment that a reflection derived. Its metadata has the `citations` that it rests on.
pub const REFLECTION: &str = "reflection";
pub const GITHUB: &str = "github";
pub const DERIVED_KEY_PREFIX: &str = "derived/";
pub const FILE_PREFIX: &str = "derived/file/";

/// Whether it notes that a file was changed, which matters only when that file comes up.
pub fn is_file_note(fragment: &Fragment) -> bool {
    fragment.source.surface == DERIVED
        && fragment
            .key
            .as_ref()
            .is_some_and(|key| key.starts_with(FILE_PREFIX))
}

pub fn summary_key(session: &str) -> String {
    format!("{DERIVED_KEY_PREFIX}summary/{session}")
}

/// Marks a statement that may take back others, whose ids its metadata lists under the same name.
pub const DOUBT_TAG: &str = "may_replace";

/// The ids of the statements that this one may take back.
pub fn doubted_ids(fragment: &Fragment) -> impl Iterator<Item = &str> {
    let ids = fragment
        .metadata
        .get(DOUBT_TAG)
        .and_then(|ids| ids.as_array());
    ids.into_iter().flatten().filter_map(|id| id.as_str())
}

/// The words of its turn that a captured fragment rests on.
pub fn quoted_words(fragment: &Fragment) -> &str {
    fragment
        .metadata
        .get("quote")
        .and_then(|quote| quote.as_str())
        .unwrap_or(&fragment.content)
}

pub const CONTRADICTION: &str = "contradiction";

pub const CONCLUSION: &str = "conclusion";
