//! Capturing conversations, and reading them back.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::MemoryStore;
use crate::capture::{
    Backfill, Conversation, ConversationHits, ConversationSearch, Follow, Ingest, Ingested,
    SessionInfo, TurnHit, TurnSearch,
};
use crate::model::Turn;
use crate::prompt::{Compacted, Inject};
use crate::recall::Context;
use crate::support::Result;
use crate::{capture, peers, prompt};

impl MemoryStore {
    /// Captures what a transcript has gained since the last call, as [`ingest`](Self::ingest) does.
    /// The read position is kept in the store.
    ///
    /// While the project is excluded or capture is off, it only advances that position, so those
    /// turns are never captured.
    ///
    /// # Errors
    ///
    /// `invalid_input` if the file is not a transcript, and `not_found` or `io` if it cannot be
    /// read.
    pub fn follow(&self, request: Follow) -> Result<Ingested> {
        peers::reflect_after_capture(&self.0, capture::follow(&self.0, request)?)
    }

    /// Takes in an agent's existing transcripts from those of the folders that exist, newest first.
    /// Keywords find each as soon as it is read, and vectors follow. No LLM is asked.
    pub fn backfill(&self, folders: &[PathBuf], which: Backfill) -> Result<Ingested> {
        peers::reflect_after_capture(&self.0, capture::backfill(&self.0, folders, which)?)
    }

    /// Returns a handle on the project of a followed conversation. That is the one in which it
    /// began, even if the agent has moved into another repository since.
    pub fn for_conversation(&self, transcript: &Path, session: &str) -> Result<Self> {
        let own = self.0.project_name(&*self.0.current_config()?, None)?;
        match capture::followed_project(&self.0, transcript, session)? {
            Some(project) if project != own => self.scoped(&project),
            _ => Ok(self.clone()),
        }
    }

    /// Captures what the project's followed transcripts have gained, for example after a crash. It
    /// stops after about `time`, and leaves the rest for the next call.
    ///
    /// It asks no LLM. If there is nothing new, it loads no model and takes no lock. A transcript
    /// that cannot be read gives a warning, not an error.
    pub fn catch_up(&self, time: Duration) -> Result<Ingested> {
        peers::reflect_after_capture(&self.0, capture::catch_up(&self.0, time)?)
    }

    /// Stores messages as turns, with secrets masked, and makes fragments of the user's statements
    /// that are worth remembering.
    ///
    /// A message is stored once, however often it is passed. If an LLM is configured as the
    /// extractor, the call waits for it. If that LLM fails, the turns are still stored and wait for
    /// a later call, and the result has a warning.
    ///
    /// # Errors
    ///
    /// `invalid_input` if a message has an unknown role or an unreadable time, or if a session or
    /// peer name is invalid.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::{Ingest, Message};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// # store.set_config("capture.extractor", "builtin", false)?;
    /// let request = Ingest::new([
    ///     Message::user("We decided to use pnpm for this repository."),
    ///     Message::assistant("Understood. I will update the scripts."),
    /// ])
    /// .session("chat-1");
    ///
    /// assert_eq!(store.ingest(request.clone())?.turns, 2);
    /// assert_eq!(store.ingest(request)?.duplicate, 2);
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn ingest(&self, request: Ingest) -> Result<Ingested> {
        peers::reflect_after_capture(&self.0, capture::ingest(&self.0, request)?)
    }

    /// Captures transcripts of Claude Code and Codex, or folders of them, as
    /// [`ingest`](Self::ingest) does.
    ///
    /// If the handle's project was named explicitly, every session goes there. Otherwise each
    /// session goes to the project of the folder that it ran in.
    ///
    /// # Errors
    ///
    /// `not_found` if a folder holds no transcript. A file that cannot be read is counted in
    /// `failed`, and does not stop the rest.
    pub fn ingest_files(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Ingested> {
        peers::reflect_after_capture(&self.0, capture::ingest_files(&self.0, paths)?)
    }

    /// Selects the memories to add to a conversation now, leaving out those that it has already
    /// been given, and records them as given.
    ///
    /// With a prompt, it selects the relevant memories. Without one, the conversation is starting,
    /// and it selects those with the highest survival; after a reset, the conversation's own
    /// conclusions come first. It follows the settings `recall.mode`, `recall.cadence`,
    /// `recall.limit` and `recall.budget`.
    ///
    /// It waits at most 300 ms for the write lock. If it cannot record the memories as given, it
    /// still returns them, with a warning.
    ///
    /// # Errors
    ///
    /// `invalid_input` if the session or peer name is invalid.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::Inject;
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// store.add("Outbound calls declare a timeout")?;
    ///
    /// let first = store.inject(Inject::new("chat-1"))?;
    /// assert!(first.text.contains("Outbound calls declare a timeout"));
    ///
    /// // The same conversation is not given a memory twice.
    /// assert!(store.inject(Inject::new("chat-1"))?.fragments.is_empty());
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn inject(&self, request: Inject) -> Result<Context> {
        prompt::inject(&self.0, request)
    }

    /// Shortens a conversation to fit a token budget, by default `recall.budget`: its conclusions
    /// and open todos, then its latest turns.
    ///
    /// Turns that still wait for the extractor are extracted first, which may write and wait for an
    /// LLM.
    ///
    /// # Errors
    ///
    /// `not_found` if the project has no such session, and `invalid_input` if `session` is a prefix
    /// of several or `budget` is 0.
    pub fn compact(&self, session: &str, budget: Option<usize>) -> Result<Compacted> {
        prompt::compact(&self.0, session, budget, None)
    }

    /// Shortens a conversation as [`compact`](Self::compact) does, with the same errors, but for
    /// the named peer instead of `peer.default`.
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

    /// Returns the name of the session in which [`ingest`](Self::ingest) stores a host's
    /// conversation, according to the setting `session.strategy`.
    ///
    /// A session that spans several conversations belongs to one peer, so that compacting it never
    /// shows another peer's words.
    ///
    /// # Errors
    ///
    /// `invalid_input` if `conversation` is not a valid name.
    pub fn session_for(&self, conversation: &str, peer: Option<&str>) -> Result<String> {
        capture::session_for(&self.0, conversation, peer)
    }

    /// Lists the conversations of the handle's project, or with `all_projects` of every project,
    /// latest first.
    pub fn sessions(&self, all_projects: bool) -> Result<Vec<SessionInfo>> {
        capture::list_sessions(&self.0, all_projects)
    }

    /// Returns one conversation in full, by its name or a unique prefix of at least four
    /// characters.
    ///
    /// # Errors
    ///
    /// `not_found` if the project has no such session, and `invalid_input` if the prefix matches
    /// several.
    pub fn session(&self, session: &str) -> Result<Conversation> {
        capture::read_session(&self.0, session)
    }

    /// Returns one turn by its id, such as the id in a fragment's `source`.
    ///
    /// # Errors
    ///
    /// `not_found` if the project has no such turn, or it has been deleted or has expired.
    pub fn turn(&self, id: &str) -> Result<Turn> {
        capture::read_turn(&self.0, id)
    }

    /// Searches stored turns for literal words. Turns that contain the query as a phrase come
    /// first, then those that contain all of its words; within each group, the latest first.
    ///
    /// It scans every turn in scope, and uses no model.
    ///
    /// # Errors
    ///
    /// `invalid_input` if the query is empty or the limit is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::{Ingest, Message};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// # store.set_config("capture.extractor", "builtin", false)?;
    /// let message = Message::user("Why does the upload fail with ECONNRESET?");
    /// store.ingest(Ingest::new([message]).session("chat-1"))?;
    ///
    /// let hits = store.search_turns("econnreset")?;
    /// assert_eq!(hits[0].turn.session, "chat-1");
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn search_turns(&self, search: impl Into<TurnSearch>) -> Result<Vec<TurnHit>> {
        capture::search_turns(&self.0, search)
    }

    /// Finds the passages of earlier conversations that match a query, by keywords and by meaning.
    /// An unrelated query gets none, and what was superseded, closed or deleted is left out.
    ///
    /// ```
    /// use memcore::{Ingest, Message, Role};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// # store.set_config("capture.extractor", "builtin", false)?;
    /// let question = Message::user("Why does the build hang?");
    /// let answer = Message::assistant("The linker runs out of memory on the ARM runner.");
    /// store.ingest(Ingest::new([question, answer]).session("chat-1"))?;
    ///
    /// let found = store.search_conversations("linker on ARM")?;
    /// assert_eq!(found.hits[0].role, Role::Assistant);
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn search_conversations(
        &self,
        search: impl Into<ConversationSearch>,
    ) -> Result<ConversationHits> {
        capture::search_conversations(&self.0, search)
    }

    /// Returns a turn with up to `each_side` turns before and after it, oldest first.
    ///
    /// # Errors
    ///
    /// `not_found` if the project has no such turn.
    pub fn turns_around(&self, id: &str, each_side: usize) -> Result<Vec<Turn>> {
        capture::turns_around(&self.0, id, each_side)
    }
}
