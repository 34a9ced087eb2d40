//! Retrospectives. A day's lines are built from its turns, fragments and commits, and each longer period from the level below.

pub(crate) mod commits;
pub(crate) mod day;
pub(crate) mod files;
pub(crate) mod markdown;
mod period;
mod wording;

use serde::{Deserialize, Serialize};

pub use self::markdown::Language;
pub use self::period::Level;
pub(crate) use self::period::Period;
use crate::Timestamp;
use crate::privacy::Screen;

word_enum! {
    /// Where a line stands in a retrospective.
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
    /// What came of a request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
    /// The ids of fragments and turns, or a commit's hash.
    pub citations: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// Whose it is, if it is private.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer: Option<String>,
    /// When the fragment that it quotes was last edited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub superseded: bool,
    /// The level above keeps the weightiest.
    pub weight: u32,
}

impl Line {
    pub fn new(section: Section, at: Timestamp, text: impl Into<String>, id: &str, weight: u32) -> Self {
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

    /// After the privacy rules, or `None` if nothing of it may stay.
    pub fn screened(mut self, screen: &mut Screen<'_>) -> Option<Self> {
        (self.text, self.outcome) = (screen.text(&self.text), self.outcome.map(|outcome| screen.text(&outcome)));
        let are_names =
            self.citations.iter().all(|id| id.len() <= 64 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        let is_session = self.session.as_ref().is_none_or(|session| screen.identifier("session", session).is_ok())
            && self.peer.as_ref().is_none_or(|peer| screen.identifier("peer", peer).is_ok());
        (are_names && is_session && !self.citations.is_empty() && !screen.filtered && !self.text.trim().is_empty())
            .then_some(self)
    }
}

/// The lines of both, whichever comes first. Two with the same first citation are versions of one: the later edit stays,
/// then the more masked, then the one that has seen more.
pub fn joined(mut lines: Vec<Line>, more: Vec<Line>) -> Vec<Line> {
    lines.extend(more);
    let rank = |line: &Line| {
        let texts = format!("{} {:?} {:?} {} {:?}", line.text, line.outcome, line.citations, line.section, line.peer);
        (line.edited_at, crate::privacy::marks_in(&texts), line.superseded, line.weight, line.at, texts)
    };
    lines.sort_by(|a, b| a.citations.first().cmp(&b.citations.first()).then_with(|| rank(b).cmp(&rank(a))));
    lines.dedup_by(|a, b| a.citations.first() == b.citations.first() && a.section != Section::Overview);
    lines.dedup();
    lines.sort_by_key(|line| line.at);
    lines
}

/// What a period keeps of the level below: in each section the weightiest line of each part, then each one's second.
pub fn condensed(parts: Vec<Vec<Line>>, most: usize) -> Vec<Line> {
    let done: Vec<_> = parts
        .iter()
        .flatten()
        .filter(|line| line.section == Section::Done)
        .flat_map(|line| line.citations.clone())
        .collect();
    let mut kept = Vec::new();
    for section in Section::ALL {
        let mut ranked = Vec::new();
        for part in &parts {
            let is_settled =
                |line: &Line| line.section == Section::Open && line.citations.iter().any(|id| done.contains(id));
            let mut own: Vec<_> = part.iter().filter(|line| line.section == *section && !is_settled(line)).collect();
            own.sort_by_key(|line| std::cmp::Reverse(line.weight));
            ranked.extend(own.into_iter().enumerate());
        }
        ranked.sort_by_key(|(rank, line)| (*rank, std::cmp::Reverse(line.weight)));
        let mut seen = std::collections::HashSet::new();
        kept.extend(
            ranked
                .into_iter()
                .map(|(_, line)| line)
                .filter(|line| seen.insert((&line.text, &line.outcome)))
                .take(most)
                .cloned(),
        );
    }
    kept.sort_by_key(|line| line.at);
    kept
}
