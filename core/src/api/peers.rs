//! Peers: the people and agents that memories are by or about.

use super::MemoryStore;
use crate::peers;
use crate::peers::ErasedPeer;
use crate::peers::{Answer, Ask, MergedPeers, PeerInfo, Reflection};
use crate::recall::Context;
use crate::support::Result;

impl MemoryStore {
    /// Answers a question from the project's fragments and turns.
    ///
    /// If an LLM is configured, the call waits for it, and the answer is a list of statements with
    /// citations. Otherwise the answer is the evidence itself.
    ///
    /// # Errors
    ///
    /// `invalid_input` if the question is empty, or the depth is not 1, 2 or 3.
    pub fn ask(&self, request: impl Into<Ask>) -> Result<Answer> {
        peers::ask(&self.0, request)
    }

    /// Lists the peers of the handle's project and of `global`, or with `all_projects` of every
    /// project, sorted by name.
    pub fn peers(&self, all_projects: bool) -> Result<Vec<PeerInfo>> {
        peers::list_peers(&self.0, all_projects)
    }

    /// Resolves a channel's name for a speaker to a peer, applying `peer.pin`, aliases and
    /// `peer.prefix`. Without a name it returns `peer.default`, or `None` if that is not set.
    ///
    /// # Errors
    ///
    /// `invalid_input` if `name` is not a valid name.
    pub fn resolve_peer(&self, name: Option<&str>) -> Result<Option<String>> {
        self.0.resolve_peer(name)
    }

    /// Makes `alias`, such as `telegram:4711`, another name for `peer` in every project.
    ///
    /// # Errors
    ///
    /// - `conflict`: `alias` has fragments or turns of its own. Use
    ///   [`merge_peers`](Self::merge_peers) instead.
    /// - `invalid_input`: `peer` resolves to `alias` itself.
    pub fn alias_peer(&self, alias: &str, peer: &str) -> Result<()> {
        peers::alias_peer(&self.0, alias, peer)
    }

    /// Removes a peer's alias. What was stored under the alias stays with the peer.
    ///
    /// # Errors
    ///
    /// `not_found` if `alias` is not an alias.
    pub fn unalias_peer(&self, alias: &str) -> Result<()> {
        peers::unalias_peer(&self.0, alias)
    }

    /// Moves all fragments, turns and aliases of the peer `from` to the peer `into`, in every
    /// project and in one transaction. `from` becomes an alias of `into`.
    ///
    /// # Errors
    ///
    /// - `not_found`: there is no peer `from`.
    /// - `conflict`: `from` is an alias of a third peer.
    /// - `invalid_input`: `into` resolves to `from` itself.
    pub fn merge_peers(&self, from: &str, into: &str) -> Result<MergedPeers> {
        peers::merge_peers(&self.0, from, into)
    }

    /// Formats a peer's stable facts and preferences for a prompt, within a token budget. `peer`
    /// defaults to `peer.default`, and `budget` to `recall.budget`.
    ///
    /// # Errors
    ///
    /// `invalid_input` if no peer is named and there is no default, or if `budget` is 0.
    pub fn peer_card(&self, peer: Option<&str>, budget: Option<usize>) -> Result<Context> {
        peers::peer_card(&self.0, peer, budget)
    }

    /// Derives conclusions and contradictions from what a peer has said, and stores them as
    /// candidates. `peer` defaults to `peer.default`. The call waits for the configured LLM, if
    /// any.
    ///
    /// Without `force`, it runs only if `reflect.cadence` is set and the peer has had that many
    /// turns since the last reflection. Once that setting is set, capture also reflects
    /// automatically.
    ///
    /// # Errors
    ///
    /// `invalid_input` if no peer is named and there is no default.
    pub fn reflect(&self, peer: Option<&str>, force: bool) -> Result<Reflection> {
        peers::reflect(&self.0, peer, force)
    }

    /// Deletes all that is by or about a peer, in every project and as thoroughly as
    /// [`delete`](Self::delete): fragments, turns and the replies to them, what was taken from those,
    /// reflections and aliases. With `dry_run` it only reports.
    pub fn erase_peer(&self, peer: &str, dry_run: bool) -> Result<ErasedPeer> {
        peers::erase_peer(&self.0, peer, dry_run)
    }
}
