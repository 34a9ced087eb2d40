//! Which projects a call covers.

use super::handle::Handle;
use crate::model::{Filter, ProjectId};
use crate::privacy;
use crate::project::GLOBAL;
use crate::settings::{Config, EVERY_PROJECT};
use crate::storage::{Criteria, Reader};
use crate::support::{Error, Result, Timestamp, Warning, limits};

impl Handle {
    /// The project that a call is about, with its alias resolved.
    pub fn project_name(&self, config: &Config, explicit: Option<&str>) -> Result<String> {
        explicit
            .iter()
            .try_for_each(|project| privacy::check_identifier("project", project))?;
        let name = explicit.or(self.project()).ok_or_else(|| {
            Error::invalid(
                "this store was opened with require_project; pass a project, or use scoped",
            )
        })?;
        Ok(config.canonical(name).to_owned())
    }

    /// The projects that a filter covers and that exist. All reading is confined by this.
    pub fn scope(
        &self,
        reader: &Reader<'_>,
        filter: &Filter,
        global_by_default: bool,
    ) -> Result<Scope> {
        if u8::from(filter.project.is_some())
            + u8::from(filter.projects.is_some())
            + u8::from(filter.all_projects)
            > 1
        {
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
        names.extend(
            filter
                .include_global
                .unwrap_or(global_by_default)
                .then(|| GLOBAL.to_owned()),
        );
        names.sort();
        names.dedup();
        let found = names.into_iter().filter_map(|name| {
            reader
                .project_id(&name)
                .map(|id| Some((id?, name)))
                .transpose()
        });
        Ok(Scope {
            projects: found.collect::<Result<_>>()?,
            main,
        })
    }
}

pub struct Scope {
    pub projects: Vec<(ProjectId, String)>,
    /// The project whose settings apply to the call as a whole.
    pub main: String,
}

impl Scope {
    pub fn ids(&self) -> Vec<ProjectId> {
        self.projects.iter().map(|(id, _)| *id).collect()
    }

    /// Checks the filter, so that a misspelled type is an error and not an empty result.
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
        let types = filter.types.iter().map(known_type).collect::<Result<_>>()?;
        let [peer, for_peer] = [&filter.peer, &filter.for_peer].map(|name| {
            name.as_deref()
                .map(|name| config.canonical_peer(name).to_owned())
        });
        Criteria::new(
            &Filter {
                types,
                peer,
                for_peer,
                ..filter.clone()
            },
            now,
        )
    }
}

impl Handle {
    /// Whether the handle's project is excluded.
    pub fn is_excluded(&self) -> Result<bool> {
        let config = self.current_config()?;
        Ok(config.is_excluded(&self.project_name(&config, None)?))
    }
}

pub fn excluded() -> Warning {
    Warning::new(
        "project_excluded",
        "this project is excluded, so it gets no context; run `memcore project include` to end that",
    )
}
