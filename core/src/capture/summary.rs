//! A session's summary: what was asked, and what came of it.
//!
//! It quotes no exchange that made a memory, so that it cannot preserve one that is later retired.

use super::classify::{LabelScores, REPLIES};
use super::cues;
use super::derived::{Notes, request_in};
use super::offers::Offer;
use super::passages::Echoes;
use crate::model::{DELETED_MARK, DERIVED, FOUND, Fragment, Role, Row, quoted_words, summary_key};
use crate::storage::{StoredTurn, TurnState};
use crate::support::Result;
use crate::text::{Words, prose, truncate};
use crate::write::NewFragment;

/// A summary has the session's first exchange, and this many of its last ones.
const LAST_EXCHANGES: usize = 3;
/// How many requests at each end of the session are considered.
const REQUESTS_READ: [u32; 2] = [6, 12];
const FRAGMENTS_READ: u32 = 200;
const OUTCOME_CHARACTERS: usize = 200;
const MAX_LISTED_FILES: usize = 8;
const ONLY_SETTLED: &str = "A conversation that settled";

/// Whether a summary only says how many memories came of its conversation.
pub fn is_bare_summary(summary: &Fragment) -> bool {
    summary.content.starts_with(ONLY_SETTLED)
}

impl Notes<'_, '_> {
    pub fn summarise(&mut self) -> Result<()> {
        let (project, session) = (self.project.0, self.session);
        let Some(latest) = self
            .writer
            .last_turns(project, session, None, Row::MAX, 1)?
            .pop()
        else {
            return Ok(());
        };
        // The summary quotes only one peer, and belongs to that peer.
        let peer = self.speaker()?;
        let echoes = Echoes::in_session(self.writer, project, session)?;
        let first =
            self.writer
                .first_turns(project, session, Some(Role::User), REQUESTS_READ[0])?;
        let last = self.writer.last_turns(
            project,
            session,
            Some(Role::User),
            Row::MAX,
            REQUESTS_READ[1],
        )?;
        let mut exchanges: Vec<(Row, String, Option<String>)> = Vec::new();
        for (requests, wanted) in [(first, 1), (last, 1 + LAST_EXCHANGES)] {
            for request in requests.iter().filter(|request| request.turn.peer == peer) {
                if exchanges.len() < wanted
                    && let Some((asked, outcome)) = self.gist(request, &echoes)?
                    && exchanges.iter().all(|(_, known, _)| *known != asked)
                {
                    exchanges.push((request.row, asked, outcome));
                }
            }
        }
        exchanges.sort_by_key(|(row, ..)| *row);
        let mut lines = Vec::new();
        for (_, asked, outcome) in exchanges {
            lines.push(format!(
                "{}: {asked}",
                if lines.is_empty() { "Asked" } else { "Then" }
            ));
            lines.extend(outcome.map(|outcome| format!("Outcome: {outcome}")));
        }
        let records = self
            .writer
            .last_records_of_session(project, session, FRAGMENTS_READ)?;
        let (notes, statements): (Vec<_>, Vec<_>) = records
            .iter()
            .rev()
            .map(|record| &record.fragment)
            .partition(|fragment| fragment.source.surface == DERIVED);
        lines.extend(changed_files(&notes));
        let has_reply = !self
            .writer
            .first_turns(project, session, Some(Role::Assistant), 1)?
            .is_empty();
        // A single unanswered message gets no summary.
        let is_conversation = has_reply || lines.len() + statements.len() > 1;
        if lines.is_empty() && !statements.is_empty() {
            lines.push(format!(
                "{ONLY_SETTLED} {} of this project's memories",
                statements.len()
            ));
        }
        if lines.is_empty() || !is_conversation {
            return Ok(());
        }
        let summary = NewFragment {
            peer,
            ..NewFragment::new(lines.join("\n")).kind("session_summary")
        };
        self.put(summary_key(session), summary, latest.turn.at)
    }

    /// What a turn asked for and what came of it, unless it asked for nothing worth telling.
    fn gist(
        &self,
        request: &StoredTurn,
        echoes: &Echoes,
    ) -> Result<Option<(String, Option<String>)>> {
        let project = self.project.0;
        if request.state == TurnState::Abandoned || !cues::requests(&request.turn.text).is_empty() {
            return Ok(None);
        }
        let memories_of = |stored: &StoredTurn| -> Result<Vec<Fragment>> {
            let fragments = self
                .writer
                .records_of_turn(project, &stored.turn.id)?
                .into_iter()
                .map(|record| record.fragment);
            Ok(fragments
                .filter(|fragment| fragment.source.surface != DERIVED)
                .collect())
        };
        let statements = memories_of(request)?;
        let is_request = |sentence: &str, scores: &LabelScores| {
            let is_quoted = |fragment: &Fragment| quoted_words(fragment).contains(sentence);
            // A statement may have no memory of this turn yet, or repeat one of another turn.
            let is_statement = statements.iter().any(is_quoted) || scores.keep() >= 0.5;
            !is_statement
                && scores.probability_of(&["chatter", "temporary", "private", "hypothetical"]) < 0.6
        };
        let Some(asked) = request_in(&request.turn.text, is_request) else {
            return Ok(None);
        };
        let (turns, _) = self.writer.exchange(project, request)?;
        let mut outcome = None;
        if let Some(reply) = turns
            .last()
            .filter(|last| last.state == TurnState::Firm && last.row != request.row)
            && statements.is_empty()
            && !request.is_pending
            && !request.turn.text.contains(DELETED_MARK)
        {
            let found = memories_of(reply)?;
            let is_found = |sentence: &str| {
                found
                    .iter()
                    .any(|own| own.source.surface == FOUND && quoted_words(own).contains(sentence))
            };
            outcome = outcome_in(&reply.turn.text, |sentence| {
                !is_found(sentence) && echoes.source_of(sentence).is_none()
            });
        }
        Ok(Some((asked, outcome)))
    }
}

/// The first sentence of a reply that has some substance.
fn outcome_in(reply: &str, is_new: impl Fn(&str) -> bool) -> Option<String> {
    let end = Offer::in_reply(reply).start(reply).unwrap_or(reply.len());
    let sentences = prose::sentence_spans(reply)
        .into_iter()
        .take_while(|span| span.end <= end);
    let outcome = sentences
        .take(6)
        .map(|span| &reply[span])
        .find(|sentence| {
            Words::of(sentence).len() >= 3
                && !sentence.ends_with([':', '：'])
                && !sentence.contains(DELETED_MARK)
                && REPLIES
                    .by_wording(sentence)
                    .probability_of(&["progress", "offer"])
                    < 0.8
                && is_new(sentence)
        })?;
    Some(truncate(&outcome.replace('\n', " "), OUTCOME_CHARACTERS).into_owned())
}

fn changed_files(notes: &[&Fragment]) -> Option<String> {
    let files: Vec<_> = notes
        .iter()
        .flat_map(|note| &note.files)
        .map(|file| file.path.as_str())
        .collect();
    let (listed, more) = files.split_at(files.len().min(MAX_LISTED_FILES));
    let more = if more.is_empty() {
        String::new()
    } else {
        format!(" and {} more", more.len())
    };
    (!files.is_empty()).then(|| format!("Changed: {}{more}", listed.join(", ")))
}
