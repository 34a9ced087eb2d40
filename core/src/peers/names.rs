//! Lists, aliases and merges peers.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::engine::Handle;
use crate::model::Filter;
use crate::privacy::check_identifier;
use crate::storage::Reader;
use crate::support::{Error, Result, Timestamp, quoted};
use crate::write::move_record;

/// An overview of one peer in the listed projects.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PeerInfo {
    /// The peer's canonical name.
    pub peer: String,
    /// The other names that resolve to this peer.
    pub aliases: Vec<String>,
    /// Whether it has spoken as the assistant.
    pub agent: bool,
    /// Whether it is `peer.default`.
    pub default: bool,
    /// How many fragments belong to the peer, of any status.
    pub fragments: u64,
    /// How many of the peer's turns are stored.
    pub turns: u64,
    /// The time of the peer's latest fragment or turn. Absent if there is none.
    pub last_at: Option<Timestamp>,
}

/// What a merge of peers moved.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MergedPeers {
    /// The canonical name of the peer that received them.
    pub peer: String,
    /// How many fragments were moved, across all projects.
    pub fragments: u64,
    /// How many turns were moved, across all projects.
    pub turns: u64,
}

/// The peers of the handle's project and of `global`, or of every project, by name.
pub fn list_peers(store: &Handle, all_projects: bool) -> Result<Vec<PeerInfo>> {
    store.database().read(|reader| {
        let scope = store.scope(reader, &Filter::new().all_projects(all_projects), true)?;
        let mut peers = BTreeMap::<String, PeerInfo>::new();
        for tally in scope
            .ids()
            .into_iter()
            .map(|project| reader.peer_tallies(project))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
        {
            let info = peers.entry(tally.name).or_default();
            info.fragments += u64::from(tally.fragments);
            info.turns += u64::from(tally.turns);
            info.agent |= tally.replies > 0;
            info.last_at = info.last_at.max(Some(tally.last_at));
        }
        for (alias, peer) in &reader.config.peer_aliases {
            if all_projects || peers.contains_key(peer) || !reader.has_peer(peer)? {
                peers
                    .entry(peer.clone())
                    .or_default()
                    .aliases
                    .push(alias.clone());
            }
        }
        if let Some(peer) = reader.config.default_peer(&scope.main) {
            peers.entry(peer).or_default().default = true;
        }
        Ok(peers
            .into_iter()
            .map(|(peer, info)| PeerInfo { peer, ..info })
            .collect())
    })
}

/// Makes `alias`, such as `telegram:4711`, another name for `peer` in every project.
pub fn alias_peer(store: &Handle, alias: &str, peer: &str) -> Result<()> {
    store.database().write(&store.wait(), |writer| {
        let peer = different_peer(writer, alias, peer)?;
        if writer.has_peer(alias)? {
            return Err(Error::conflict(format!(
                "{} has memories or turns of its own; use `merge_peers()` to bring them along",
                quoted(alias)
            )));
        }
        writer.put_peer_alias(alias, Some(&peer))
    })
}

/// Removes an alias. What was stored under it stays with its peer.
pub fn unalias_peer(store: &Handle, alias: &str) -> Result<()> {
    store.database().write(&store.wait(), |writer| {
        match writer.config.peer_aliases.contains_key(alias) {
            true => writer.put_peer_alias(alias, None),
            false => Err(Error::not_found(format!(
                "{} is no alias; `peers()` shows them",
                quoted(alias)
            ))),
        }
    })
}

/// Moves all fragments, turns and aliases of `from` to `into`, in every project. `from` becomes an
/// alias.
pub fn merge_peers(store: &Handle, from: &str, into: &str) -> Result<MergedPeers> {
    store.database().write(&store.wait(), |writer| {
        let into = different_peer(writer, from, into)?;
        let config = writer.config.clone();
        match config.canonical_peer(from) {
            owner if owner == into => {
                return Ok(MergedPeers {
                    peer: into,
                    ..MergedPeers::default()
                });
            }
            owner if owner != from => {
                return Err(Error::conflict(format!(
                    "{} is an alias of {}; merge that peer, or move only the alias with \
                     `alias_peer()`",
                    quoted(from),
                    quoted(owner)
                )));
            }
            _ => {}
        }
        let rows = writer.rows_of_peer(from)?;
        if !writer.has_peer(from)? && !config.peer_aliases.values().any(|peer| peer == from) {
            return Err(Error::not_found(format!(
                "there is no peer {}; `peers(all_projects=true)` shows them",
                quoted(from)
            )));
        }
        for row in &rows {
            let old = writer.known_record(*row)?;
            let mut new = old.clone();
            new.fragment.peer = Some(into.clone());
            move_record(writer, &old, new)?;
        }
        let turns = writer.move_turns(from, &into)?;
        writer.put_peer_alias(from, Some(&into))?;
        Ok(MergedPeers {
            peer: into,
            fragments: rows.len() as u64,
            turns,
        })
    })
}

/// Validates both names and returns the canonical name of `peer`, which must differ from `name`.
fn different_peer(reader: &Reader<'_>, name: &str, peer: &str) -> Result<String> {
    [name, peer]
        .iter()
        .try_for_each(|name| check_identifier("peer", name))?;
    match reader.config.canonical_peer(peer) {
        same if same == name => Err(Error::invalid(format!(
            "{} is that peer already; name another",
            quoted(name)
        ))),
        other => Ok(other.to_owned()),
    }
}
