//! How a fragment shows where it came from: its source, key, tags and metadata.

use super::fragment::Fragment;

/// The `source` of a fragment in the user's own words.
pub const QUOTED: &str = "capture";
/// The `source` of a fragment that an LLM wrote.
pub const BY_LLM: &str = "llm";
/// The `source` of a note that memcore writes and keeps up to date, such as a session's summary.
pub(crate) const DERIVED: &str = "derived";
/// The `source` of a fragment that a reflection derived. Its metadata lists its evidence under
/// `citations`.
pub const REFLECTION: &str = "reflection";
/// The `source` of a fragment imported from GitHub.
pub const GITHUB: &str = "github";
/// The `source` of a verdict that was read from the answers in a GitHub thread.
pub const GITHUB_THREAD: &str = "github_thread";
/// The `source` of a rule that was learned from review comments. Its metadata lists their links
/// under `threads`.
pub const LEARNED: &str = "learned";
/// Tags a review comment by someone who does not maintain the project.
pub const OUTSIDER_TAG: &str = "outsider";
/// The start of the key of every derived note.
pub const DERIVED_KEY_PREFIX: &str = "derived/";
/// The start of the key of a derived note about a changed file.
pub const FILE_PREFIX: &str = "derived/file/";

impl Fragment {
    /// Whether this is a review comment by someone who does not maintain the project.
    pub fn is_by_outsider(&self) -> bool {
        self.tags.iter().any(|tag| tag == OUTSIDER_TAG)
    }
}

/// Whether the fragment is a derived note that a file was changed. Such a note is relevant only
/// when that file comes up.
pub fn is_file_note(fragment: &Fragment) -> bool {
    fragment.source.surface == DERIVED
        && fragment
            .key
            .as_ref()
            .is_some_and(|key| key.starts_with(FILE_PREFIX))
}

/// The key of a session's summary.
pub fn summary_key(session: &str) -> String {
    format!("{DERIVED_KEY_PREFIX}summary/{session}")
}

/// Tags a statement that may reverse earlier ones. Its metadata lists their ids under the same
/// name.
pub const MAY_REPLACE_TAG: &str = "may_replace";

/// The ids of the statements that this one may reverse.
pub fn may_replace_ids(fragment: &Fragment) -> impl Iterator<Item = &str> {
    let ids = fragment
        .metadata
        .get(MAY_REPLACE_TAG)
        .and_then(|ids| ids.as_array());
    ids.into_iter().flatten().filter_map(|id| id.as_str())
}

/// The words of the source turn that a captured fragment is based on.
pub fn quoted_words(fragment: &Fragment) -> &str {
    fragment
        .metadata
        .get("quote")
        .and_then(|quote| quote.as_str())
        .unwrap_or(&fragment.content)
}

/// Tags a reflection that reports conflicting statements.
pub const CONTRADICTION: &str = "contradiction";

/// Tags a reflection that draws a conclusion.
pub const CONCLUSION: &str = "conclusion";

/// The `source` of something that the agent found out, in the agent's words.
pub const FOUND: &str = "agent";

/// The agent's turn that a user agreed to, and the words of it that the fragment is based on.
pub fn proposal_of(fragment: &Fragment) -> Option<(&str, &str)> {
    let proposal = fragment.metadata.get("proposal")?;
    proposal["turn"].as_str().zip(proposal["quote"].as_str())
}

/// The metadata field of a todo that names the turn which closed it.
pub const CLOSED_IN: &str = "closed_in";

/// When that turn was, if it is older than the stored todo, as in a transcript that is read late.
pub const CLOSED_AT: &str = "closed_at";

pub fn closed_in(todo: &Fragment) -> Option<&str> {
    todo.metadata.get(CLOSED_IN)?.as_str()
}

/// The `source` of a section of a mirrored document.
pub const MIRROR: &str = "mirror";
/// The metadata field that is true for a section that its folder no longer has.
pub const REMOVED: &str = "removed";

/// Whether the fragment is a section that a mirrored folder still has.
pub fn is_mirrored(fragment: &Fragment) -> bool {
    fragment.source.surface == MIRROR && !fragment.metadata.contains_key(REMOVED)
}
