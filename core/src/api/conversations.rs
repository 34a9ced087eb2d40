//! Taking in conversations, and reading them back.

use std::path::Path;
use std::time::Duration;

use super::MemoryStore;
use crate::capture::{Conversation, Follow, Ingest, Ingested, SessionInfo, TurnHit, TurnSearch};
use crate::model::Turn;
use crate::prompt::{Compacted, Inject};
use crate::recall::Context;
use crate::support::Result;
use crate::{capture, peers, prompt};

impl MemoryStore {
    /// Takes in what a transcript has gained since the last call, as [`ingest`](Self::ingest) does.
    ///
    /// While the project is excluded or capture is off, it only moves on, so that those turns are never captured.
    pub fn follow(&self, request: Follow) -> Result<Ingested> {
        peers::reflect_after_capture(&self.0, capture::follow(&self.0, request)?)
    }

    /// Takes in what the project's followed transcripts have gained, as after a crash, for at most about `time`.
    ///
    /// It asks no LLM. If there is nothing new, it loads no model and takes no lock.
    pub fn catch_up(&self, time: Duration) -> Result<Ingested> {
        peers::reflect_after_capture(&self.0, capture::catch_up(&self.0, time)?)
    }

    /// Stores messages as turns, masked, and keeps as fragments what the user said that is worth remembering.
    ///
    /// A message is taken in once, however often it is passed. If the configured LLM fails, the turns wait for a
    /// later call, and the result has a warning.
    pub fn ingest(&self, request: Ingest) -> Result<Ingested> {
        peers::reflect_after_capture(&self.0, capture::ingest(&self.0, request)?)
    }

    /// As [`ingest`](Self::ingest), from transcripts of Claude Code and Codex, or folders of them.
    ///
    /// If the handle's project was named, all goes there. Otherwise each session goes to the project of the folder
    /// that it ran in. A file that cannot be read is counted in `failed`, and does not stop the rest.
    pub fn ingest_files(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Ingested> {
        peers::reflect_after_capture(&self.0, capture::ingest_files(&self.0, paths)?)
    }

    /// The memories to put into a conversation now, none of which it has been given before. They are noted as given.
    ///
    /// At a start they are those with the highest survival, after a reset led by the conversation's own. For a prompt
    /// they are the relevant ones. It follows the settings `recall.mode`, `recall.cadence`, `recall.limit` and `recall.budget`.
    pub fn inject(&self, request: Inject) -> Result<Context> {
        prompt::inject(&self.0, request)
    }

    /// A conversation within a token budget, by default `recall.budget`: its conclusions and open todos, then its latest turns.
    pub fn compact(&self, session: &str, budget: Option<usize>) -> Result<Compacted> {
        prompt::compact(&self.0, session, budget, None)
    }

    /// As [`compact`](Self::compact), for the peer who speaks under this name instead of `peer.default`.
    ///
    /// What is private to other peers is left out, and so are their turns and the replies to them.
    pub fn compact_for(
        &self,
        session: &str,
        budget: Option<usize>,
        peer: Option<&str>,
    ) -> Result<Compacted> {
        prompt::compact(&self.0, session, budget, peer)
    }

    /// The session in which [`ingest`](Self::ingest) stores a host's conversation, by `session.strategy`.
    ///
    /// A session that outlasts its conversations is one peer's, so that compacting it never shows another's words.
    pub fn session_for(&self, conversation: &str, peer: Option<&str>) -> Result<String> {
        capture::session_for(&self.0, conversation, peer)
    }

    /// The conversations of the handle's project, or of every one, latest first.
    pub fn sessions(&self, all_projects: bool) -> Result<Vec<SessionInfo>> {
        capture::list_sessions(&self.0, all_projects)
    }

    /// One conversation, by its name or a unique start of it.
    pub fn session(&self, session: &str) -> Result<Conversation> {
        capture::read_session(&self.0, session)
    }

    /// The turn that a fragment's `source` names, or `not_found` once it has been deleted or has expired.
    pub fn turn(&self, id: &str) -> Result<Turn> {
        capture::read_turn(&self.0, id)
    }

    /// Turns that hold the query as a phrase, then those that hold all of its words; of each the latest first.
    pub fn search_turns(&self, search: impl Into<TurnSearch>) -> Result<Vec<TurnHit>> {
        capture::search_turns(&self.0, search)
    }
}
