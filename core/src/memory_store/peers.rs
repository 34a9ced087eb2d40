//! Peers: their names, their cards, and the sessions that they speak in.

use std::collections::BTreeMap;

use serde::Serialize;

use super::list::by_survival;
use super::{MemoryStore, Scope};
use crate::capture::DERIVED;
use crate::error::quoted;
use crate::privacy::check_identifier;
use crate::recall::{Room, defused};
use crate::settings::catalog;
use crate::store::{Reader, Row};
use crate::write::move_record;
use crate::{Context, Error, Filter, Result, Timestamp, limits, peer};

const MOST_ON_CARD: usize = 40;
/// These are about the work, or pass soon.
const NOT_ON_CARD: [&str; 5] = ["todo", "session_summary", "tool_probability", "code", "review"];

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PeerInfo {
    pub peer: String,
    pub aliases: Vec<String>,
    /// Whether it has spoken as the assistant.
    pub agent: bool,
    /// Whether it is `peer.default`.
    pub default: bool,
    pub fragments: u64,
    pub turns: u64,
    pub last_at: Option<Timestamp>,
}

/// What a merge of peers moved.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MergedPeers {
    pub peer: String,
    pub fragments: u64,
    pub turns: u64,
}

impl MemoryStore {
    /// The peers of the handle's project and of `global`, or of every project, by name.
    pub fn peers(&self, all_projects: bool) -> Result<Vec<PeerInfo>> {
        self.database().read(|reader| {
            let (scope, mut peers) = (
                self.scope(reader, &Filter::new().all_projects(all_projects), true)?,
                BTreeMap::<String, PeerInfo>::new(),
            );
            for tally in scope
                .ids()
                .into_iter()
                .map(|project| reader.peer_tallies(project))
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .flatten()
            {
                let info = peers.entry(tally.name).or_default();
                (info.fragments, info.turns) =
                    (info.fragments + u64::from(tally.fragments), info.turns + u64::from(tally.turns));
                (info.agent, info.last_at) = (info.agent || tally.replies > 0, info.last_at.max(Some(tally.last_at)));
            }
            for (alias, peer) in &reader.config.peer_aliases {
                if all_projects || peers.contains_key(peer) || !reader.has_peer(peer)? {
                    peers.entry(peer.clone()).or_default().aliases.push(alias.clone());
                }
            }
            reader
                .config
                .default_peer(&scope.main)
                .into_iter()
                .for_each(|peer| peers.entry(peer).or_default().default = true);
            Ok(peers.into_iter().map(|(peer, info)| PeerInfo { peer, ..info }).collect())
        })
    }

    /// The peer who speaks under a channel's name for them, or under none, after `peer.pin`, aliases and `peer.prefix`.
    pub fn resolve_peer(&self, name: Option<&str>) -> Result<Option<String>> {
        self.database().read(|reader| peer::speaker(reader, &self.project_name(&reader.config, None)?, name))
    }

    /// Makes `alias`, such as `telegram:4711`, another name for `peer` in every project.
    pub fn alias_peer(&self, alias: &str, peer: &str) -> Result<()> {
        self.database().write(&self.wait(), |writer| {
            let peer = different_peer(writer, alias, peer)?;
            if writer.has_peer(alias)? {
                return Err(Error::conflict(format!(
                    "{} has memories or turns of its own; use `memcore peer merge` to bring them along",
                    quoted(alias)
                )));
            }
            writer.put_peer_alias(alias, Some(&peer))
        })
    }

    /// What was stored under the alias stays with its peer.
    pub fn unalias_peer(&self, alias: &str) -> Result<()> {
        self.database().write(&self.wait(), |writer| match writer.config.peer_aliases.contains_key(alias) {
            true => writer.put_peer_alias(alias, None),
            false => Err(Error::not_found(format!("{} is no alias; `memcore peer list` shows them", quoted(alias)))),
        })
    }

    /// Gives all of one peer's fragments, turns and aliases, in every project, to another. Its name becomes an alias.
    pub fn merge_peers(&self, from: &str, into: &str) -> Result<MergedPeers> {
        self.database().write(&self.wait(), |writer| {
            let (into, config) = (different_peer(writer, from, into)?, writer.config.clone());
            match config.canonical_peer(from) {
                owner if owner == into => return Ok(MergedPeers { peer: into, ..MergedPeers::default() }),
                owner if owner != from => {
                    return Err(Error::conflict(format!(
                        "{} is an alias of {}; merge that peer, or move only the alias with `memcore peer alias`",
                        quoted(from),
                        quoted(owner)
                    )));
                }
                _ => {}
            }
            let rows = writer.rows_of_peer(from)?;
            if !writer.has_peer(from)? && !config.peer_aliases.values().any(|peer| peer == from) {
                return Err(Error::not_found(format!(
                    "there is no peer {}; `memcore peer list --all-projects` shows them",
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
            Ok(MergedPeers { peer: into, fragments: rows.len() as u64, turns })
        })
    }

    /// A peer's stable facts and preferences, within a token budget. Without a name, it is the default user's.
    pub fn peer_card(&self, peer: Option<&str>, budget: Option<usize>) -> Result<Context> {
        limits::at_least_one("budget", budget)?;
        self.shared.flush_use();
        self.database().read(|reader| {
            let mut scope = self.scope(reader, &Filter::new(), true)?;
            if reader.config.is_excluded(&scope.main) {
                return Ok(Context { warnings: vec![super::recall::excluded()], ..Context::default() });
            }
            scope.projects.retain(|(_, name)| !reader.config.is_excluded(name));
            let budget = budget.or(reader.config.of(&scope.main).count(catalog::RECALL_BUDGET)).unwrap_or(0);
            Ok(self.card(reader, &scope, &needed_peer(reader, &scope.main, peer)?, budget)?.0)
        })
    }

    pub(super) fn card(
        &self,
        reader: &Reader<'_>,
        scope: &Scope,
        peer: &str,
        budget: usize,
    ) -> Result<(Context, Vec<Row>)> {
        let (heading, labels) = (format!("What is known of {}.", defused(peer)), self.labels(&reader.config));
        let room = Room { tokens: budget, length: usize::MAX };
        crate::recall::pack(reader, &heading, &self.stable_rows(reader, scope, peer)?, room, &|fragment| {
            labels.apply(fragment)
        })
    }

    /// By survival.
    pub(super) fn stable_rows(&self, reader: &Reader<'_>, scope: &Scope, peer: &str) -> Result<Vec<Row>> {
        let (filter, now, mut rows) =
            (Filter { hides_candidates: true, ..Filter::new().peer(peer) }, self.now(), Vec::new());
        for (_, row) in by_survival(reader, scope, &scope.criteria(&reader.config, &filter, now)?, now)? {
            let fragment = reader.known_record(row)?.fragment;
            let is_stable = !NOT_ON_CARD.contains(&fragment.kind.as_str())
                && fragment.expires_at.is_none()
                && fragment.source.surface != DERIVED;
            let is_doubt = fragment.source.surface == peer::REFLECTION
                && fragment.tags.iter().any(|tag| tag == super::reflect::CONTRADICTION);
            rows.extend((fragment.pinned || (is_stable && !is_doubt)).then_some(row));
            if rows.len() >= MOST_ON_CARD {
                break;
            }
        }
        Ok(rows)
    }

    /// The session in which [`ingest`](Self::ingest) stores a host's conversation, by `session.strategy`.
    ///
    /// A session that outlasts its conversations is one peer's, so that compacting it never shows another's words.
    pub fn session_for(&self, conversation: &str, peer: Option<&str>) -> Result<String> {
        check_identifier("session", conversation)?;
        let config = self.current_config()?;
        let (project, directory) = (self.project_name(&config, None)?, self.shared.surroundings.directory());
        let shared = match config.of(&project).lookup(catalog::SESSION_STRATEGY).0.as_str() {
            Some("directory") => format!("directory:{}", directory?.display()),
            Some("repository") => format!("repository:{}", crate::project::Derived::from_path(&directory?)?.name),
            Some("global") => "global".to_owned(),
            _ => return Ok(conversation.to_owned()),
        };
        Ok(self.resolve_peer(peer)?.map_or(shared.clone(), |peer| format!("{shared}@{peer}")))
    }
}

/// The named peer, else the default user.
pub(super) fn needed_peer(reader: &Reader<'_>, project: &str, name: Option<&str>) -> Result<String> {
    name.map(|name| peer::named(reader, project, name))
        .or(reader.config.default_peer(project).map(Ok))
        .unwrap_or_else(|| Err(Error::invalid("name a peer, or run `memcore config set peer.default NAME`")))
}

fn different_peer(reader: &Reader<'_>, name: &str, peer: &str) -> Result<String> {
    [name, peer].iter().try_for_each(|name| check_identifier("peer", name))?;
    match reader.config.canonical_peer(peer) {
        same if same == name => Err(Error::invalid(format!("{} is that peer already; name another", quoted(name)))),
        other => Ok(other.to_owned()),
    }
}
