//! People and agents: who a name stands for, and what can be concluded of them without an LLM.

pub(crate) mod conclusions;

use crate::Result;
use crate::privacy::check_identifier;
use crate::settings::{Config, catalog};
use crate::store::Reader;

/// The `source` of a fragment that a reflection derived. Its metadata has the `citations` that it rests on.
pub const REFLECTION: &str = "reflection";

impl Config {
    pub fn canonical_peer<'a>(&'a self, peer: &'a str) -> &'a str {
        self.peer_aliases.get(peer).map_or(peer, String::as_str)
    }

    pub fn default_peer(&self, project: &str) -> Option<String> {
        self.of(project).lookup(catalog::PEER_DEFAULT).0.as_str().map(|peer| self.canonical_peer(peer).to_owned())
    }
}

/// The peer of this name: by an alias, as it is if it is known, and otherwise with the prefix.
pub fn named(reader: &Reader<'_>, project: &str, name: &str) -> Result<String> {
    check_identifier("peer", name)?;
    let config = &reader.config;
    let prefix = config.of(project).lookup(catalog::PEER_PREFIX).0;
    let Some(prefix) =
        prefix.as_str().filter(|prefix| !name.starts_with(prefix) && !config.peer_aliases.contains_key(name))
    else {
        return Ok(config.canonical_peer(name).to_owned());
    };
    let is_known = config.default_peer(project).as_deref() == Some(name)
        || config.peer_aliases.values().any(|peer| peer == name)
        || reader.has_peer(name)?;
    Ok(if is_known { name.to_owned() } else { config.canonical_peer(&format!("{prefix}{name}")).to_owned() })
}

/// The peer who speaks under this name, or under none.
pub fn speaker(reader: &Reader<'_>, project: &str, name: Option<&str>) -> Result<Option<String>> {
    let default = reader.config.default_peer(project);
    let is_pinned = default.is_some() && reader.config.of(project).flag(catalog::PEER_PIN);
    name.filter(|_| !is_pinned).map_or(Ok(default), |name| named(reader, project, name).map(Some))
}
