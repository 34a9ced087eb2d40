//! The projects of a store: listing, aliasing, merging and excluding them.

use std::collections::BTreeSet;

use serde::Serialize;

use super::MemoryStore;
use crate::error::quoted;
use crate::settings::{EVERY_PROJECT, catalog};
use crate::store::Writer;
use crate::write::merge_projects;
use crate::{Error, GLOBAL, Result, Timestamp, privacy};

#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ProjectInfo {
    pub name: String,
    /// Of every status.
    pub fragments: u64,
    pub last_write: Option<Timestamp>,
    pub aliases: Vec<String>,
    pub excluded: bool,
}

impl MemoryStore {
    /// Every project that has fragments, an alias or an exclusion.
    pub fn projects(&self) -> Result<Vec<ProjectInfo>> {
        self.database().read(|reader| {
            let config = &reader.config;
            let mut names: BTreeSet<String> = reader.projects()?.into_iter().map(|(_, name)| name).collect();
            names.extend(config.aliases.values().cloned());
            names.extend(
                config.of(EVERY_PROJECT).texts(catalog::EXCLUDE).iter().map(|name| config.canonical(name).to_owned()),
            );
            let mut projects = Vec::new();
            for name in names {
                let tallies = reader.project_id(&name)?.map(|id| reader.tallies(id)).transpose()?.unwrap_or_default();
                projects.push(ProjectInfo {
                    fragments: tallies.iter().map(|tally| u64::from(tally.count)).sum(),
                    last_write: tallies.iter().map(|tally| tally.last_write).max(),
                    aliases: config
                        .aliases
                        .iter()
                        .filter(|(_, project)| **project == name)
                        .map(|(alias, _)| alias.clone())
                        .collect(),
                    excluded: config.is_excluded(&name),
                    name,
                });
            }
            projects.retain(|project| project.fragments > 0 || project.excluded || !project.aliases.is_empty());
            Ok(projects)
        })
    }

    /// Makes `alias` another name for `project`. A name that has fragments of its own must be merged instead.
    pub fn alias_project(&self, alias: &str, project: &str) -> Result<()> {
        self.database().write(&self.wait(), |writer| {
            let project = self.redirection(writer, alias, project)?;
            if writer.project_id(alias)?.map(|id| writer.fragment_count(id)).transpose()?.is_some_and(|count| count > 0)
            {
                return Err(Error::conflict(format!(
                    "{} has fragments of its own; run `memcore project merge` to move them",
                    quoted(alias)
                )));
            }
            writer.dissolve_project(alias, &project)?;
            writer.put_alias(alias, Some(&project))
        })
    }

    /// Makes an alias a name of its own again. Fragments stay where they are.
    pub fn unalias_project(&self, alias: &str) -> Result<()> {
        self.database().write(&self.wait(), |writer| match writer.config.aliases.contains_key(alias) {
            true => writer.put_alias(alias, None),
            false => Err(Error::not_found(format!("{} is no alias; `memcore project list` shows them", quoted(alias)))),
        })
    }

    /// Moves all of `from` into `into`, and leaves `from` as an alias. Returns how many fragments it had.
    ///
    /// Of two fragments with one key or text, the later edit stays, and the other goes into its history.
    pub fn merge_projects(&self, from: &str, into: &str) -> Result<u64> {
        self.database().write(&self.wait(), |writer| {
            let into = self.redirection(writer, from, into)?;
            if writer.config.canonical(from) == into {
                return Ok(0);
            }
            if writer.project_id(from)?.is_none() {
                return Err(Error::not_found(format!(
                    "there is no project {}; `memcore project list` shows them",
                    quoted(from)
                )));
            }
            let moved = merge_projects(writer, from, &into)?;
            writer.put_alias(from, Some(&into)).map(|()| moved)
        })
    }

    /// Keeps a project, and all whose names lie below it, out of capture and context. Its fragments stay.
    pub fn exclude_project(&self, project: &str) -> Result<()> {
        self.set_excluded(project, true)
    }

    /// Whether the handle's project is excluded.
    pub fn is_excluded(&self) -> Result<bool> {
        let config = self.current_config()?;
        Ok(config.is_excluded(&self.project_name(&config, None)?))
    }

    /// Ends an exclusion.
    pub fn include_project(&self, project: &str) -> Result<()> {
        self.set_excluded(project, false)
    }

    fn set_excluded(&self, project: &str, is_excluded: bool) -> Result<()> {
        self.pass_over_refused()?;
        self.database().write(&self.wait(), |writer| {
            let name = self.project_name(&writer.config, Some(project))?;
            let mut excluded = writer.config.of(EVERY_PROJECT).texts(catalog::EXCLUDE);
            excluded.retain(|other| writer.config.canonical(other) != name);
            excluded.extend(is_excluded.then(|| name.clone()));
            writer.put_setting(EVERY_PROJECT, catalog::EXCLUDE, Some(&excluded.into()))?;
            if writer.config.is_excluded(&name) != is_excluded {
                return Err(Error::conflict(format!(
                    "{} lies below an excluded name; include that one, as `memcore config get exclude` shows it",
                    quoted(&name)
                )));
            }
            Ok(())
        })
    }

    /// The project that `name` may be made to lead to.
    pub(super) fn redirection(&self, writer: &Writer<'_>, name: &str, project: &str) -> Result<String> {
        privacy::check_identifier("project", name)?;
        let project = self.project_name(&writer.config, Some(project))?;
        if name == GLOBAL || name == project {
            return Err(Error::invalid(format!(
                "{} cannot lead to {}; name two different projects, the first not {GLOBAL}",
                quoted(name),
                quoted(&project)
            )));
        }
        Ok(project)
    }
}
