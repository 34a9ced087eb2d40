//! Builds one project's lines for one day, using only words from the user, the agent or a commit.

use std::collections::{HashMap, HashSet};

use super::condensed;
use super::wording::{choice_in, gist, plain_request};
use crate::capture::LabelScores;
use crate::capture::derived::request_in;
use crate::model::{
    DERIVED, Fragment, Line, REFLECTION, Role, Section, Status, Turn, is_file_note,
};
use crate::support::Timestamp;
use crate::text::{prose, truncate};

const NOTE_CHARACTERS: usize = 400;
/// Keeps a bulk load from flooding a day's report.
const MAX_PER_SECTION: usize = 60;

/// All that a day's lines are built from.
#[derive(Debug)]
pub struct Day {
    pub end: Timestamp,
    /// Grouped by session. A conversation that crosses midnight has only this day's turns here.
    pub turns: Vec<Turn>,
    /// The fragments created that day, and the todos closed that day.
    pub fragments: Vec<Fragment>,
    pub commits: Vec<Line>,
}

/// What the day's fragments say, and so needs no line as a request too.
#[derive(Default)]
struct Statements<'a> {
    sentences: HashSet<&'a str>,
    by_turn: HashMap<&'a str, Vec<&'a str>>,
}

fn without_stop(sentence: &str) -> &str {
    sentence.trim_end_matches(['.', '。'])
}

impl<'a> Statements<'a> {
    fn of(fragments: &'a [Fragment]) -> Self {
        let mut own = Self::default();
        for Fragment {
            content, source, ..
        } in fragments
            .iter()
            .filter(|fragment| fragment.source.surface != DERIVED)
        {
            let sentences = prose::prose_lines(content).into_iter().flatten();
            own.sentences
                .extend(sentences.map(|span| without_stop(&content[span])));
            if let Some(turn) = &source.turn {
                own.by_turn.entry(turn).or_default().push(content);
            }
        }
        own
    }

    fn has(&self, turn: &str, sentence: &str) -> bool {
        let mut extracted = self.by_turn.get(turn).into_iter().flatten();
        self.sentences.contains(without_stop(sentence))
            || extracted.any(|content| {
                content.contains(without_stop(sentence)) || sentence.contains(content)
            })
    }
}

impl Day {
    pub fn is_empty(&self) -> bool {
        self.turns.is_empty() && self.fragments.is_empty() && self.commits.is_empty()
    }

    /// A hash that shows whether the day needs rebuilding. It leaves out use and fading, which
    /// change no line.
    pub fn digest(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for turn in &self.turns {
            hasher
                .update(turn.id.as_bytes())
                .update(turn.text.as_bytes());
        }
        hasher.update(
            format!(
                "{:?} {:?}",
                self.fragments
                    .iter()
                    .map(|fragment| self.note(fragment))
                    .collect::<Vec<_>>(),
                self.commits
            )
            .as_bytes(),
        );
        hasher.finalize().to_hex()[..32].to_owned()
    }

    pub fn lines(&self) -> Vec<Line> {
        let exchanges = self
            .turns
            .chunk_by(|a, b| a.session == b.session && b.role == Role::Assistant);
        let statements = Statements::of(&self.fragments);
        let mut lines: Vec<_> = exchanges
            .filter_map(|turns| self.exchange(turns, &statements))
            .chain(
                self.fragments
                    .iter()
                    .filter_map(|fragment| self.note(fragment)),
            )
            .collect();
        for commit in &self.commits {
            let is_imported =
                |line: &Line| line.section == Section::Commits && line.text == commit.text;
            lines.extend((!lines.iter().any(is_imported)).then(|| commit.clone()));
        }
        condensed(vec![lines], MAX_PER_SECTION)
    }

    /// The line for one request, with the gist of the last reply to it.
    fn exchange(&self, turns: &[Turn], statements: &Statements<'_>) -> Option<Line> {
        let first = turns.first()?;
        let replies = turns.iter().filter(|turn| turn.role == Role::Assistant);
        let is_statement = |sentence: &str| statements.has(&first.id, sentence);
        let is_request = |sentence: &str, scores: &LabelScores| {
            !is_statement(sentence) && scores.probability_of(&["chatter", "private"]) < 0.75
        };
        let said = (first.role == Role::User).then_some(first.text.as_str());
        let choice = said
            .and_then(choice_in)
            .filter(|choice| !is_statement(choice));
        let section = if choice.is_some() {
            Section::Decided
        } else {
            Section::Done
        };
        let request = choice
            .map(str::to_owned)
            .or_else(|| request_in(said?, is_request));
        let outcome = replies
            .clone()
            .rev()
            .take(3)
            .find_map(|reply| Some((gist(&reply.text)?, reply)));
        // Each reply is a step of work, so a long exchange did more than a short one.
        let weight = 10 + replies.count().min(40) as u32 + 10 * u32::from(outcome.is_some());
        let line = match (request, outcome) {
            (Some(request), outcome) => {
                let mut line = Line::new(
                    section,
                    first.at,
                    plain_request(&request),
                    &first.id,
                    weight,
                );
                line.citations
                    .extend(outcome.as_ref().map(|(_, reply)| reply.id.clone()));
                Line {
                    outcome: outcome.map(|(gist, _)| gist),
                    ..line
                }
            }
            (None, Some((gist, reply))) if first.role == Role::Assistant || turns.len() > 2 => {
                Line::new(Section::Done, reply.at, gist, &reply.id, weight)
            }
            (None, _) => return None,
        };
        let asker = [first]
            .into_iter()
            .chain(&self.turns)
            .find(|turn| turn.role == Role::User && turn.session == first.session);
        Some(Line {
            session: Some(first.session.clone()),
            peer: asker.and_then(|turn| turn.peer.clone()),
            ..line
        })
    }

    /// The line for a fragment, or `None` if it does not belong in a retrospective.
    fn note(&self, fragment: &Fragment) -> Option<Line> {
        let is_derived = fragment.source.surface == DERIVED;
        let mut text = fragment.content.as_str();
        let closed_at = (fragment.status == Status::Done).then_some(if fragment.revision > 1 {
            let said_at = fragment
                .metadata
                .get(crate::model::CLOSED_AT)
                .and_then(|at| at.as_str()?.parse().ok());
            said_at.unwrap_or(fragment.updated_at)
        } else {
            fragment.created_at
        });
        let section = match fragment.kind.as_str() {
            _ if fragment.status == Status::Candidate || fragment.source.surface == REFLECTION => {
                return None;
            }
            "decision" => Section::Decided,
            "todo" if closed_at.is_some_and(|at| at < self.end) => Section::Done,
            "todo" if fragment.status == Status::Superseded => return None,
            "todo" => Section::Open,
            // Prefer the session's turns, which say more than the summary derived from them.
            "session_summary"
                if is_derived
                    && self
                        .turns
                        .iter()
                        .any(|turn| Some(&turn.session) == fragment.session.as_ref()) =>
            {
                return None;
            }
            "session_summary" => Section::Done,
            "tool_probability" | "review" => return None,
            _ if is_file_note(fragment) => {
                text = &fragment.files.first()?.path;
                Section::Changed
            }
            _ if fragment.source.surface == "claude-daily-review" => {
                text = text.split_once(": ").map_or(text, |(_, subject)| subject);
                Section::Commits
            }
            _ => Section::Noted,
        };
        let at = closed_at
            .filter(|_| section == Section::Done)
            .unwrap_or(fragment.created_at);
        let scale = if fragment.status == Status::Superseded || is_derived {
            10.0
        } else {
            30.0
        };
        let weight = (fragment.weight * scale) as u32;
        Some(Line {
            session: fragment.session.clone(),
            peer: fragment.peer.clone(),
            edited_at: Some(fragment.updated_at),
            superseded: fragment.status == Status::Superseded && !is_derived,
            ..Line::new(
                section,
                at,
                truncate(text.trim(), NOTE_CHARACTERS),
                &fragment.id,
                weight,
            )
        })
    }
}
