//! Which projects a call covers.

use super::exclusion::{Purpose, is_excluded, permits, refusal};
use super::handle::Handle;
use super::viewer::Viewer;
use crate::model::{Filter, MetadataFilter, ProjectId};
use crate::project::GLOBAL;
use crate::settings::{Config, EVERY_PROJECT};
use crate::storage::{Condition, Criteria, Reader};
use crate::support::{Error, Result, Timestamp, Warning, limits};
use crate::text::dates;
use crate::text::dates::Tense;
use crate::{privacy, project};

impl Handle {
    /// The project that a call is about, with a URL turned into its name and an alias resolved.
    pub fn project_name(&self, config: &Config, explicit: Option<&str>) -> Result<String> {
        let explicit = explicit
            .map(|project| self.parse_project(project))
            .transpose()?;
        let name = explicit.as_deref().or(self.project()).ok_or_else(|| {
            match self.database().server() {
                Some(_) if !self.state.requires_project => project::no_shared_name(),
                _ => Error::invalid(
                    "this store was opened with require_project; pass a project, or use scoped",
                ),
            }
        })?;
        let name = config.canonical(name);
        self.check_project(config, name)?;
        match self
            .agent
            .and_then(|purpose| refusal(config, name, purpose))
        {
            Some(refusal) => Err(Error::invalid(refusal.message)),
            None => Ok(name.to_owned()),
        }
    }

    /// Checks a project name that a caller gave. A git URL is converted to its repository's name.
    pub fn parse_project(&self, typed: &str) -> Result<String> {
        privacy::check_identifier("project", typed)?;
        let Some(name) = project::corrected_name(typed) else {
            return Ok(typed.to_owned());
        };
        // Opening for writing renames a project that is stored under such a URL. A read-only store
        // may still have it under the URL.
        let is_unmoved = self.database().is_read_only()
            && self
                .database()
                .read(|reader| reader.project_id(typed))?
                .is_some();
        Ok(if is_unmoved { typed.to_owned() } else { name })
    }

    /// The projects that a filter covers and that may be used for `purpose`. If the main project
    /// may not be used, the scope is empty.
    pub fn scope_for(
        &self,
        reader: &Reader<'_>,
        filter: &Filter,
        global_by_default: bool,
        purpose: Purpose,
    ) -> Result<Scope> {
        let mut scope = self.covered_projects(reader, filter, global_by_default)?;
        scope.refusal = refusal(&reader.config, &scope.main, purpose);
        scope
            .projects
            .retain(|(_, name)| scope.refusal.is_none() && permits(&reader.config, name, purpose));
        Ok(scope)
    }

    /// The existing projects that a filter covers. Every read is limited to such a scope.
    pub fn scope(
        &self,
        reader: &Reader<'_>,
        filter: &Filter,
        global_by_default: bool,
    ) -> Result<Scope> {
        match self.agent {
            Some(purpose) => self.scope_for(reader, filter, global_by_default, purpose),
            None => self.covered_projects(reader, filter, global_by_default),
        }
    }

    fn covered_projects(
        &self,
        reader: &Reader<'_>,
        filter: &Filter,
        global_by_default: bool,
    ) -> Result<Scope> {
        if self.agent.is_some() && (filter.all_projects || filter.projects.is_some()) {
            return Err(Error::invalid(
                "a search covers one project and global; name it in project",
            ));
        }
        self.own_peer(&reader.config, filter.for_peer.as_deref())?;
        let scope_options = u8::from(filter.project.is_some())
            + u8::from(filter.projects.is_some())
            + u8::from(filter.all_projects);
        if scope_options > 1 {
            return Err(Error::invalid(
                "give only one of project, projects and all_projects",
            ));
        }
        if filter.all_projects {
            let mut projects = reader.projects()?;
            projects.retain(|(_, name)| name != GLOBAL || filter.include_global != Some(false));
            return Ok(Scope {
                projects,
                main: EVERY_PROJECT.to_owned(),
                viewer: self.viewer(&reader.config, EVERY_PROJECT, filter.for_peer.as_deref()),
                refusal: None,
            });
        }
        let mut names = match &filter.projects {
            Some(names) if names.is_empty() => {
                return Err(Error::invalid(
                    "projects is empty; name at least one, or use all_projects",
                ));
            }
            Some(names) => names
                .iter()
                .map(|name| self.project_name(&reader.config, Some(name)))
                .collect::<Result<_>>()?,
            None => vec![self.project_name(&reader.config, filter.project.as_deref())?],
        };
        let main = if let [only] = names.as_slice() {
            only.clone()
        } else {
            EVERY_PROJECT.to_owned()
        };
        if filter.include_global.unwrap_or(global_by_default) {
            names.push(GLOBAL.to_owned());
        }
        names.sort();
        names.dedup();
        Ok(Scope {
            projects: reader.projects_named(&names)?,
            viewer: self.viewer(&reader.config, &main, filter.for_peer.as_deref()),
            main,
            refusal: None,
        })
    }
}

/// The projects that one call covers, and the peer that it is for.
pub struct Scope {
    pub projects: Vec<(ProjectId, String)>,
    /// The project whose settings apply to the call as a whole.
    pub main: String,
    /// Whom the call is for. `criteria` leaves out what is private to other peers.
    pub viewer: Viewer,
    /// Why the scope is empty, if the main project may not be used.
    pub refusal: Option<Warning>,
}

impl Scope {
    pub fn ids(&self) -> Vec<ProjectId> {
        self.projects.iter().map(|(id, _)| *id).collect()
    }

    /// Converts the filter to storage criteria. It checks the filter too, so that a misspelled type
    /// is an error and not an empty result.
    pub fn criteria(&self, config: &Config, filter: &Filter, now: Timestamp) -> Result<Criteria> {
        limits::check_count("tags", filter.tags.len(), limits::TAGS)?;
        limits::check_metadata(&filter.metadata)?;
        let known_type = |kind: &String| {
            let elsewhere = || {
                self.projects
                    .iter()
                    .find_map(|(_, project)| config.of(project).known_type(kind).ok())
            };
            config
                .of(&self.main)
                .known_type(kind)
                .or_else(|error| elsewhere().ok_or(error))
        };
        let types: Vec<String> = filter.types.iter().map(known_type).collect::<Result<_>>()?;
        let criteria = match filter.status.as_slice() {
            [] => Criteria::live(filter.hides_candidates),
            statuses => Criteria::with_status(statuses),
        };

        let conditions = [
            (!types.is_empty()).then_some(Condition::Type(types)),
            filter.session.clone().map(Condition::Session),
            filter
                .peer
                .as_ref()
                .map(|peer| Condition::Peer(config.canonical_peer(peer).to_owned())),
            self.viewer.condition(),
            filter.topic.clone().map(Condition::Topic),
            filter.key_prefix.clone().map(Condition::KeyPrefix),
            filter.pinned.map(Condition::Pinned),
            (!filter.metadata.is_empty())
                .then(|| {
                    MetadataFilter::parse(&filter.metadata)
                        .map(|tests| Condition::Metadata(filter.metadata.clone(), tests))
                })
                .transpose()?,
            dates::resolve("since", filter.since.as_ref(), Tense::Past, now)?
                .map(Condition::CreatedSince),
            dates::resolve("until", filter.until.as_ref(), Tense::Until, now)?
                .map(Condition::CreatedUntil),
            dates::resolve(
                "stored_since",
                filter.stored_since.as_ref(),
                Tense::Past,
                now,
            )?
            .map(Condition::StoredSince),
        ];
        let tags = filter
            .tags
            .iter()
            .map(|tag| Condition::Tag(tag.trim().to_owned()));
        Ok(criteria.and(conditions.into_iter().flatten().chain(tags)))
    }
}

impl Handle {
    /// Whether the handle's project is excluded.
    pub fn is_excluded(&self) -> Result<bool> {
        let config = self.current_config()?;
        Ok(is_excluded(&config, &self.project_name(&config, None)?))
    }
}
