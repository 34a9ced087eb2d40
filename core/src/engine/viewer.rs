//! Who is asking, and what that peer may see.

use super::handle::Handle;
use crate::privacy::check_identifier;
use crate::settings::catalog;
use crate::storage::{Condition, Reader};
use crate::support::{Error, Result};

/// The peer of this name: by an alias, as it is if it is known, and otherwise with the prefix.
pub fn named(reader: &Reader<'_>, project: &str, name: &str) -> Result<String> {
    check_identifier("peer", name)?;
    let config = &reader.config;
    let prefix = config.of(project).lookup(catalog::PEER_PREFIX).0;
    let Some(prefix) = prefix
        .as_str()
        .filter(|prefix| !name.starts_with(prefix) && !config.peer_aliases.contains_key(name))
    else {
        return Ok(config.canonical_peer(name).to_owned());
    };
    let is_known = config.default_peer(project).as_deref() == Some(name)
        || config.peer_aliases.values().any(|peer| peer == name)
        || reader.has_peer(name)?;
    Ok(if is_known {
        name.to_owned()
    } else {
        config.canonical_peer(&format!("{prefix}{name}")).to_owned()
    })
}

/// The peer who speaks under this name, or under none.
pub fn speaker(reader: &Reader<'_>, project: &str, name: Option<&str>) -> Result<Option<String>> {
    let default = reader.config.default_peer(project);
    let is_pinned = default.is_some() && reader.config.of(project).flag(catalog::PEER_PIN);
    name.filter(|_| !is_pinned)
        .map_or(Ok(default), |name| named(reader, project, name).map(Some))
}

impl Handle {
    /// The peer who speaks under a channel's name for them, or under none, after `peer.pin`, aliases and `peer.prefix`.
    pub fn resolve_peer(&self, name: Option<&str>) -> Result<Option<String>> {
        self.database()
            .read(|reader| speaker(reader, &self.project_name(&reader.config, None)?, name))
    }
}

/// The named peer, else the default user.
pub fn needed_peer(reader: &Reader<'_>, project: &str, name: Option<&str>) -> Result<String> {
    name.map(|name| named(reader, project, name))
        .or(reader.config.default_peer(project).map(Ok))
        .unwrap_or_else(|| {
            Err(Error::invalid(
                "name a peer, or run `memcore config set peer.default NAME`",
            ))
        })
}

/// A fragment of this type is the team's to read. Its peer is only its author.
const SHARED_TYPE: &str = "review";

/// The peer whom a call is for. Without one, nothing is hidden.
#[derive(Clone, Default)]
pub struct Viewer(Option<String>);

impl Viewer {
    /// `peer` must have its aliases resolved.
    pub fn new(peer: Option<String>) -> Self {
        Self(peer)
    }

    /// Which fragments the viewer may see: those of no peer, their own, and reviews.
    pub fn condition(&self) -> Option<Condition> {
        Some(Condition::Any(vec![
            Condition::NoPeer,
            Condition::Peer(self.0.clone()?),
            Condition::Type(vec![SHARED_TYPE.to_owned()]),
        ]))
    }
}
