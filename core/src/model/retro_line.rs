//! One line of a retrospective, as it is stored and synced.

use serde::{Deserialize, Serialize};

use super::marks::{DELETED_MARK, marks_in};
use crate::support::Timestamp;

word_enum! {
    /// The section of a retrospective that a line belongs to.
    Section as "section" {
        /// An LLM's summary of the other sections.
        Overview = "overview",
        Done = "done",
        Decided = "decided",
        Noted = "noted",
        Open = "open",
        Changed = "changed",
        Commits = "commits",
    }
}

/// One statement of a retrospective.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub section: Section,
    pub at: Timestamp,
    pub text: String,
    /// The result, if the line is a user's request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
    /// The ids of fragments and turns, or a commit's hash.
    pub citations: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The peer that the line is private to, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer: Option<String>,
    /// When the fragment that it quotes was last edited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub superseded: bool,
    /// Importance. The retrospective of a longer period keeps the lines with the highest weight.
    pub weight: u32,
}

impl Line {
    pub fn new(
        section: Section,
        at: Timestamp,
        text: impl Into<String>,
        id: &str,
        weight: u32,
    ) -> Self {
        Self {
            section,
            at,
            text: text.into(),
            outcome: None,
            citations: vec![id.to_owned()],
            session: None,
            peer: None,
            edited_at: None,
            superseded: false,
            weight,
        }
    }

    /// The line without its words. It is never shown, and has one more mark than this version, so
    /// that a sync does not bring this one back.
    pub fn blanked(&self) -> Self {
        let marks = marks_in(&self.text) + self.outcome.as_deref().map_or(0, marks_in);
        Self {
            text: DELETED_MARK.repeat(marks + usize::from(!self.is_blank())),
            outcome: None,
            weight: 0,
            ..self.clone()
        }
    }

    pub fn is_blank(&self) -> bool {
        self.outcome.is_none() && self.text.trim_start_matches(DELETED_MARK).is_empty()
    }
}

/// Merges two lists of lines, with the same result in either order. Lines with the same first
/// citation are versions of one line. The version that is kept is the one edited later, then the
/// more masked, then the superseded one, then the one with the higher weight.
pub fn merge_lines(mut lines: Vec<Line>, more: Vec<Line>) -> Vec<Line> {
    lines.extend(more);
    let rank = |line: &Line| {
        let texts = format!(
            "{} {:?} {:?} {} {:?}",
            line.text, line.outcome, line.citations, line.section, line.peer
        );
        (
            line.edited_at,
            marks_in(&texts),
            line.superseded,
            line.weight,
            line.at,
            texts,
        )
    };
    lines.sort_by(|a, b| {
        a.citations
            .first()
            .cmp(&b.citations.first())
            .then_with(|| rank(b).cmp(&rank(a)))
    });
    lines.dedup_by(|a, b| {
        a.citations.first() == b.citations.first() && a.section != Section::Overview
    });
    lines.dedup();
    lines.sort_by_key(|line| line.at);
    lines
}
