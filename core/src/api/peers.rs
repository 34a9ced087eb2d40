//! Peers: the people and agents that memories are by or about.

use super::MemoryStore;
use crate::peers;
use crate::peers::{Answer, Ask, MergedPeers, PeerInfo, Reflection};
use crate::recall::Context;
use crate::support::Result;

impl MemoryStore {
    /// Answers from the project's fragments and turns: with the configured LLM in cited statements, and otherwise with the evidence itself.
    pub fn ask(&self, request: impl Into<Ask>) -> Result<Answer> {
        peers::ask(&self.0, request)
    }

    /// The peers of the handle's project and of `global`, or of every project, by name.
    pub fn peers(&self, all_projects: bool) -> Result<Vec<PeerInfo>> {
        peers::list_peers(&self.0, all_projects)
    }

    /// The peer who speaks under a channel's name for them, or under none, after `peer.pin`, aliases and `peer.prefix`.
    pub fn resolve_peer(&self, name: Option<&str>) -> Result<Option<String>> {
        self.0.resolve_peer(name)
    }

    /// Makes `alias`, such as `telegram:4711`, another name for `peer` in every project.
    pub fn alias_peer(&self, alias: &str, peer: &str) -> Result<()> {
        peers::alias_peer(&self.0, alias, peer)
    }

    /// What was stored under the alias stays with its peer.
    pub fn unalias_peer(&self, alias: &str) -> Result<()> {
        peers::unalias_peer(&self.0, alias)
    }

    /// Gives all of one peer's fragments, turns and aliases, in every project, to another. Its name becomes an alias.
    pub fn merge_peers(&self, from: &str, into: &str) -> Result<MergedPeers> {
        peers::merge_peers(&self.0, from, into)
    }

    /// A peer's stable facts and preferences, within a token budget. Without a name, it is the default user's.
    pub fn peer_card(&self, peer: Option<&str>, budget: Option<usize>) -> Result<Context> {
        peers::peer_card(&self.0, peer, budget)
    }

    /// Reflects on a peer, by default the default user, if they have had `reflect.cadence` turns since the last time.
    ///
    /// While that is not set, it runs only with `force`. Once it is, taking in turns reflects by itself.
    pub fn reflect(&self, peer: Option<&str>, force: bool) -> Result<Reflection> {
        peers::reflect(&self.0, peer, force)
    }
}
