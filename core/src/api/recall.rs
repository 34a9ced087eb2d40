//! Finding fragments, and putting them into a prompt.

use super::MemoryStore;
use crate::model::{Fragment, Target};
use crate::prompt::ContextRequest;
use crate::recall::{ChangePage, Changes};
use crate::recall::{Context, Fragments, List, NearDuplicates, Search, SearchResult, TidyReport};
use crate::support::Result;
use crate::{prompt, recall};

impl MemoryStore {
    /// Lists the project's anchored fragments, each with its `freshness`, worst first. It reads the
    /// working tree and changes nothing.
    ///
    /// To mark a stale fragment as still true, [`confirm`](Self::confirm) it or edit its content.
    ///
    /// # Errors
    ///
    /// `invalid_input` if the handle has no checkout to compare with; see
    /// [`with_root`](Self::with_root).
    pub fn stale(&self) -> Result<Vec<Fragment>> {
        recall::stale_fragments(&self.0)
    }

    /// Lists the fragments that match a filter, by default the project's live ones, newest first.
    /// Listing does not count as use.
    ///
    /// The iterator reads a page at a time, and holds no snapshot between pages.
    ///
    /// # Errors
    ///
    /// `invalid_input` if the filter has an unknown type or an unreadable time, or the limit is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::{Filter, NewFragment};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// store.add(NewFragment::new("Orders use ULIDs").kind("decision"))?;
    /// store.add(NewFragment::new("Upgrade the linter").kind("todo"))?;
    ///
    /// let todos = store.list(Filter::new().types(["todo"]))?;
    /// let todos = todos.collect::<memcore::Result<Vec<_>>>()?;
    ///
    /// assert_eq!(todos.len(), 1);
    /// assert_eq!(todos[0].content, "Upgrade the linter");
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn list(&self, request: impl Into<List>) -> Result<Fragments> {
        recall::list(&self.0, request)
    }

    /// Returns one fragment of any status, by id or by key. This counts as use.
    ///
    /// # Errors
    ///
    /// `not_found` if no fragment matches.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::{ErrorKind, Target};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// let id = store.add("Orders use ULIDs")?.id.unwrap();
    /// assert_eq!(store.get(&id)?.content, "Orders use ULIDs");
    ///
    /// let missing = store.get(Target::key("no-such-key")).unwrap_err();
    /// assert_eq!(missing.kind(), ErrorKind::NotFound);
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn get(&self, target: impl Into<Target>) -> Result<Fragment> {
        recall::get(&self.0, target)
    }

    /// Returns one fragment as [`get`](Self::get) does, with the same errors, but does not count it
    /// as used.
    pub fn peek(&self, target: impl Into<Target>) -> Result<Fragment> {
        recall::peek(&self.0, target)
    }

    /// Returns a fragment's current revision, then its earlier revisions, newest first, then the
    /// fragments that it superseded, each with its own revisions.
    ///
    /// # Errors
    ///
    /// `not_found` if no fragment matches.
    pub fn history(&self, target: impl Into<Target>) -> Result<Vec<Fragment>> {
        recall::read_history(&self.0, target)
    }

    /// Finds the best fragments for a query, by keywords and by meaning. An unrelated query gets no
    /// hits.
    ///
    /// By default it looks in the handle's project and in `global`, and the hits count as used. If
    /// the model cannot be loaded, it searches by keywords alone and says so in `warnings`.
    ///
    /// # Errors
    ///
    /// - `invalid_input`: the filter is invalid, the limit is 0, or the vector has the wrong width.
    /// - `model`: the mode is `vector`, but no vector was given and the store has no model that
    ///   embeds text.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::Search;
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// store.add("Outbound calls declare a timeout")?;
    /// store.add("Orders use ULIDs")?;
    ///
    /// let found = store.search(Search::new("timeouts").limit(3))?;
    /// assert_eq!(found.hits[0].fragment.content, "Outbound calls declare a timeout");
    /// assert!(store.search("gardening")?.hits.is_empty());
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn search(&self, search: impl Into<Search>) -> Result<SearchResult> {
        recall::search(&self.0, search)
    }

    /// Finds the fragments that a request to forget `query` most likely means, for a person to
    /// confirm before [`delete_all`](Self::delete_all). Nothing is deleted or counted as used.
    ///
    /// It covers every status in the handle's project, without `global`, and leaves out the loose
    /// matches that a search allows. `limit` is 20 by default.
    ///
    /// # Errors
    ///
    /// `invalid_input` if `limit` is 0.
    pub fn find_to_forget(&self, query: &str, limit: Option<usize>) -> Result<SearchResult> {
        recall::find_to_forget(&self.0, query, limit)
    }

    /// Formats memories as text for a prompt, within a token budget: pinned fragments first, then
    /// the most relevant.
    ///
    /// Without a query it takes the fragments with the highest survival, loads no model and counts
    /// nothing as used. An excluded project gets empty text and a warning.
    ///
    /// # Errors
    ///
    /// `invalid_input` if the filter is invalid, the budget is 0, or a card is asked for and there
    /// is no peer.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::{ContextRequest, estimate_tokens};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// store.add("Outbound calls declare a timeout")?;
    ///
    /// let context = store.context(ContextRequest::new().query("timeout").budget(500))?;
    /// assert!(context.text.contains("Outbound calls declare a timeout"));
    /// assert!(estimate_tokens(&context.text) <= 500);
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn context(&self, request: impl Into<ContextRequest>) -> Result<Context> {
        prompt::build_context(&self.0, request)
    }

    /// Lists the project's pairs of near-duplicates, and of statements that may reverse each other,
    /// for a person to resolve. Nothing is changed.
    ///
    /// It runs one search per live fragment, newest first, and stops at `limit` pairs, by default
    /// 100.
    ///
    /// # Errors
    ///
    /// `invalid_input` if `limit` is 0.
    pub fn tidy(&self, limit: Option<usize>) -> Result<TidyReport> {
        recall::tidy(&self.0, limit)
    }

    /// Finds the near-duplicates of one fragment among the live fragments of its project. These are
    /// the fragments that it may have made out of date. Nothing is changed.
    ///
    /// # Errors
    ///
    /// `not_found` if no fragment matches.
    pub fn near_duplicates(&self, target: impl Into<Target>) -> Result<Vec<NearDuplicates>> {
        recall::near_duplicates_of(&self.0, target)
    }

    /// The former name of [`near_duplicates`](Self::near_duplicates).
    #[deprecated(note = "renamed to `near_duplicates`")]
    pub fn twins(&self, target: impl Into<Target>) -> Result<Vec<NearDuplicates>> {
        self.near_duplicates(target)
    }

    /// Runs a search for each of `queries`, with the limit, mode and filter of `options`, and returns one
    /// result for each. They go through the model in one batch, and see one snapshot.
    ///
    /// # Errors
    ///
    /// As for [`search`](Self::search), and `invalid_input` if `options` has a query or a vector.
    pub fn search_many(
        &self,
        queries: &[impl AsRef<str>],
        options: &Search,
    ) -> Result<Vec<SearchResult>> {
        recall::search_many(&self.0, queries, options)
    }

    /// Counts the fragments that [`list`](Self::list) would give.
    pub fn count(&self, filter: &crate::model::Filter) -> Result<u64> {
        recall::count(&self.0, filter)
    }

    /// Returns the writes and deletions after a cursor, and the next cursor. Applying each page in turn
    /// keeps a copy equal to the store, whoever else writes meanwhile.
    ///
    /// # Errors
    ///
    /// `conflict` if the cursor is too old, and `invalid_input` if it is not one of this store's.
    pub fn changes(&self, request: Changes) -> Result<ChangePage> {
        recall::changes(&self.0, request)
    }
}
