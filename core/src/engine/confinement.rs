//! Holds a handle to one project or one peer, whatever its calls ask for.

use super::handle::Handle;
use super::viewer::Viewer;
use crate::model::GLOBAL;
use crate::privacy::check_identifier;
use crate::settings::Config;
use crate::storage::Reader;
use crate::support::{Error, Result, quoted};

/// Handles that are made from a confined one are confined too.
#[derive(Clone, Default)]
pub struct Confinement {
    /// The only project that may be changed. `global` may still be read.
    pub project: Option<std::sync::Arc<str>>,
    pub peer: Option<std::sync::Arc<str>>,
}

impl Handle {
    pub fn only_in_project(&self) -> Result<Self> {
        let project = self.project_name(&*self.current_config()?, None)?;
        let mut confined = self.for_agent();
        confined.confinement.project = Some(project.into());
        Ok(confined)
    }

    pub fn only_for_peer(&self, peer: &str) -> Result<Self> {
        check_identifier("peer", peer)?;
        let peer = self.database().read(|reader| {
            let project = reader.config.canonical(self.project().unwrap_or_default());
            self.named_viewer(reader, project, Some(peer))?.required()
        })?;
        let mut confined = self.for_agent();
        confined.confinement.peer = Some(peer.into());
        Ok(confined)
    }

    /// Fails if the handle may not read this project.
    pub(super) fn check_project(&self, config: &Config, name: &str) -> Result<()> {
        match &self.confinement.project {
            Some(own) if name != GLOBAL && name != config.canonical(own) => {
                Err(crate::storage::outside_project(own))
            }
            _ => Ok(()),
        }
    }

    /// The peer that the handle is held to, if any. Fails if `named` is another.
    pub fn own_peer<'a>(
        &'a self,
        config: &'a Config,
        named: Option<&str>,
    ) -> Result<Option<&'a str>> {
        let own = self
            .confinement
            .peer
            .as_deref()
            .map(|own| config.canonical_peer(own));
        match own.zip(named) {
            Some((own, named)) if config.canonical_peer(named) != own => {
                Err(Error::invalid(format!(
                    "only the peer {} can be used here; leave the peer out",
                    quoted(own)
                )))
            }
            _ => Ok(own),
        }
    }

    /// The handle's own peer, else the one whom the caller names, else the default.
    pub fn named_viewer(
        &self,
        reader: &Reader<'_>,
        project: &str,
        name: Option<&str>,
    ) -> Result<Viewer> {
        match self.own_peer(&reader.config, name)? {
            Some(own) => Ok(Viewer::exactly(&reader.config, Some(own))),
            None => Viewer::named(reader, project, name),
        }
    }

    /// As `named_viewer`, for the peer who speaks.
    pub fn speaking_viewer(
        &self,
        reader: &Reader<'_>,
        project: &str,
        name: Option<&str>,
    ) -> Result<Viewer> {
        match self.confinement.peer {
            Some(_) => self.named_viewer(reader, project, name),
            None => Viewer::speaking(reader, project, name),
        }
    }

    /// The handle's own peer, else the default.
    pub fn default_viewer(&self, config: &Config, project: &str) -> Viewer {
        match self.confinement.peer {
            Some(_) => self.confined_viewer(config),
            None => Viewer::by_default(config, project),
        }
    }

    /// Hides nothing, unless the handle is held to a peer.
    pub fn confined_viewer(&self, config: &Config) -> Viewer {
        Viewer::exactly(config, self.confinement.peer.as_deref())
    }
}

impl Handle {
    /// Warns that work on every project covers only those that the server grants to this role.
    pub fn partial_reach(&self) -> Result<Option<crate::support::Warning>> {
        let Some(server) = self.database().server() else {
            return Ok(None);
        };
        let facts = server.facts()?;
        let reaches_all = facts
            .projects
            .iter()
            .any(|(project, _)| project == crate::settings::EVERY_PROJECT);
        let message = format!(
            "this covers only the projects granted to the role {}; the store's owner must run it for the rest",
            facts.role
        );
        Ok((!reaches_all).then(|| crate::support::Warning::new("only_granted_projects", message)))
    }
}
