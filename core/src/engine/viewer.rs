//! Decides which peer a call is for, and what that peer may see. Only `confinement` adds to it.
//!
//! Text that memcore writes for a reader, such as context, injections, answers and retrospectives,
//! has a viewer. Plain `search`, `list` and `get` have one only if their filter names it.

use std::collections::HashSet;

use super::handle::Handle;
use crate::model::{Fragment, Role, Turn};
use crate::privacy::check_identifier;
use crate::settings::{Config, catalog};
use crate::storage::{Condition, Reader};
use crate::support::{Error, Result};

/// Fragments of this type are visible to everyone. Their peer only names the author.
const SHARED_TYPE: &str = "review";

/// The peer whom a call is for. Without one, nothing is hidden.
#[derive(Clone, Default)]
pub struct Viewer(Option<String>);

impl Viewer {
    /// The peer of this name or alias, if one is given. There is no default.
    pub fn exactly(config: &Config, name: Option<&str>) -> Self {
        Self(name.map(|name| config.canonical_peer(name).to_owned()))
    }

    /// The project's `peer.default`.
    pub fn by_default(config: &Config, project: &str) -> Self {
        Self(config.default_peer(project))
    }

    /// The peer whom the caller names, else the default.
    pub fn named(reader: &Reader<'_>, project: &str, name: Option<&str>) -> Result<Self> {
        match name {
            Some(name) => Ok(Self(Some(peer_named(reader, project, name)?))),
            None => Ok(Self::by_default(&reader.config, project)),
        }
    }

    /// The peer who speaks under this name. With `peer.pin`, that is always the default.
    pub fn speaking(reader: &Reader<'_>, project: &str, name: Option<&str>) -> Result<Self> {
        let config = &reader.config;
        let is_pinned =
            config.of(project).flag(catalog::PEER_PIN) && config.default_peer(project).is_some();
        Self::named(reader, project, name.filter(|_| !is_pinned))
    }

    pub fn peer(&self) -> Option<&str> {
        self.0.as_deref()
    }

    pub fn into_peer(self) -> Option<String> {
        self.0
    }

    /// Returns the peer or fails, for a call that needs one.
    pub fn required(self) -> Result<String> {
        self.0
            .ok_or_else(|| Error::invalid("name a peer, or run `set_config(peer.default, NAME)`"))
    }

    /// Whether the viewer may see what belongs to `owner`. What has no owner is visible to
    /// everyone.
    pub fn sees_owner(&self, owner: Option<&str>) -> bool {
        self.peer()
            .zip(owner)
            .is_none_or(|(viewer, owner)| viewer == owner)
    }

    pub fn sees(&self, fragment: &Fragment) -> bool {
        fragment.kind == SHARED_TYPE || self.sees_owner(fragment.peer.as_deref())
    }

    /// The rule of `sees` as a storage condition, or `None` if nothing is hidden.
    pub fn condition(&self) -> Option<Condition> {
        Some(Condition::Any(vec![
            Condition::NoPeer,
            Condition::Peer(self.0.clone()?),
            Condition::Type(vec![SHARED_TYPE.to_owned()]),
        ]))
    }

    pub fn turn_filter(self) -> TurnFilter {
        TurnFilter {
            viewer: self,
            hidden_sessions: HashSet::new(),
        }
    }
}

/// Hides what other users said, and the replies to them.
pub struct TurnFilter {
    viewer: Viewer,
    /// The sessions in which the last user to speak was someone else.
    hidden_sessions: HashSet<String>,
}

impl TurnFilter {
    /// Whether the viewer may see the turn. Each session's turns must be passed oldest first.
    pub fn sees(&mut self, turn: &Turn) -> bool {
        if turn.role == Role::User {
            if self.viewer.sees_owner(turn.peer.as_deref()) {
                self.hidden_sessions.remove(&turn.session);
            } else {
                self.hidden_sessions.insert(turn.session.clone());
            }
        }
        !self.hidden_sessions.contains(&turn.session)
    }
}

/// Resolves a name to a peer. An alias resolves to its peer, a known peer's name is kept, and any
/// other name gets `peer.prefix`.
fn peer_named(reader: &Reader<'_>, project: &str, name: &str) -> Result<String> {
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

impl Handle {
    /// Resolves a channel's name for a speaker to a peer, or without a name returns the default
    /// peer.
    pub fn resolve_peer(&self, name: Option<&str>) -> Result<Option<String>> {
        self.database().read(|reader| {
            let project = self.project_name(&reader.config, None)?;
            self.speaking_viewer(reader, &project, name)
                .map(Viewer::into_peer)
        })
    }

    /// The viewer of a plain search or listing: `for_peer` if it is given, else the default peer on
    /// an agent's handle, else nobody.
    pub fn viewer(&self, config: &Config, project: &str, for_peer: Option<&str>) -> Viewer {
        match for_peer {
            None if self.agent.is_some() => self.default_viewer(config, project),
            named => Viewer::exactly(config, named),
        }
    }
}
