//! Finding fragments, and putting them into a prompt.

use super::MemoryStore;
use crate::model::{Fragment, Target};
use crate::prompt::ContextRequest;
use crate::recall::{Context, Fragments, List, NearDuplicates, Search, SearchResult, TidyReport};
use crate::support::Result;
use crate::{prompt, recall};

impl MemoryStore {
    /// The project's anchored fragments, each with its `freshness`, worst first. Nothing is changed.
    ///
    /// To vouch for one again, [`confirm`](Self::confirm) it or edit it.
    pub fn stale(&self) -> Result<Vec<Fragment>> {
        recall::stale_fragments(&self.0)
    }

    /// The fragments that match. Listing does not count as use.
    pub fn list(&self, request: impl Into<List>) -> Result<Fragments> {
        recall::list(&self.0, request)
    }

    /// One fragment of any status, or `not_found`. This counts as use.
    pub fn get(&self, target: impl Into<Target>) -> Result<Fragment> {
        recall::get(&self.0, target)
    }

    /// As [`get`](Self::get), without counting as use.
    pub fn peek(&self, target: impl Into<Target>) -> Result<Fragment> {
        recall::peek(&self.0, target)
    }

    /// The fragment as it is now, then its earlier revisions, then the fragments that it superseded with theirs.
    pub fn history(&self, target: impl Into<Target>) -> Result<Vec<Fragment>> {
        recall::read_history(&self.0, target)
    }

    /// The best fragments for a query, by keywords and by meaning. An unrelated query gets no hits.
    ///
    /// It looks in the handle's project and in `global`. The hits count as used. If the model is not
    /// to be had, it goes by keywords and says so in `warnings`.
    pub fn search(&self, search: impl Into<Search>) -> Result<SearchResult> {
        recall::search(&self.0, search)
    }

    /// What a request to forget `query` most likely means, for a person to confirm before [`delete_all`](Self::delete_all).
    ///
    /// It covers every status in the handle's project alone, and leaves out the loose matches that a search allows.
    pub fn find_to_forget(&self, query: &str, limit: Option<usize>) -> Result<SearchResult> {
        recall::find_to_forget(&self.0, query, limit)
    }

    /// What a prompt should hold, within a token budget: pinned fragments, then the most relevant.
    ///
    /// Without a query it takes those with the highest survival, loads no model and counts nothing as used.
    pub fn context(&self, request: impl Into<ContextRequest>) -> Result<Context> {
        prompt::build_context(&self.0, request)
    }

    /// Pairs of near twins, and statements that may take another back, in the handle's project, for a person to settle. Nothing is changed.
    ///
    /// It goes from the newest fragment back, and stops at `limit` pairs, by default 100.
    pub fn tidy(&self, limit: Option<usize>) -> Result<TidyReport> {
        recall::tidy(&self.0, limit)
    }

    /// The live fragments of its project that are near twins of this one, which it may have outdated.
    pub fn twins(&self, target: impl Into<Target>) -> Result<Vec<NearDuplicates>> {
        recall::near_duplicates_of(&self.0, target)
    }
}
