//! Lists, merges and excludes a store's projects, and removes their aliases.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::engine::{Handle, is_excluded};
use crate::settings::{EVERY_PROJECT, catalog};
use crate::storage::Writer;
use crate::support::{Error, Result, Timestamp, quoted};
use crate::{capture, write};

/// A summary of one project in the store.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ProjectInfo {
    /// The project's name, such as `github.com/acme/shop`.
    pub name: String,
    /// How many fragments the project has, of any status.
    pub fragments: u64,
    /// When one of its fragments was last added or changed. Absent if it has none.
    pub last_write: Option<Timestamp>,
    /// Other names that resolve to this project.
    pub aliases: Vec<String>,
    /// Whether the project is excluded from capture, context and sync.
    pub excluded: bool,
}

/// Every project that has fragments, an alias or an exclusion.
pub fn list_projects(store: &Handle) -> Result<Vec<ProjectInfo>> {
    store.database().read(|reader| {
        let config = &reader.config;
        let mut names: BTreeSet<String> = reader
            .projects()?
            .into_iter()
            .map(|(_, name)| name)
            .collect();
        names.extend(config.aliases.values().cloned());
        names.extend(
            config
                .of(EVERY_PROJECT)
                .texts(catalog::EXCLUDE)
                .iter()
                .map(|name| config.canonical(name).to_owned()),
        );
        let mut projects = Vec::new();
        for name in names {
            let tallies = reader
                .project_id(&name)?
                .map(|id| reader.tallies(id))
                .transpose()?
                .unwrap_or_default();
            projects.push(ProjectInfo {
                fragments: tallies.iter().map(|tally| u64::from(tally.count)).sum(),
                last_write: tallies.iter().map(|tally| tally.last_write).max(),
                aliases: config
                    .aliases
                    .iter()
                    .filter(|(_, project)| **project == name)
                    .map(|(alias, _)| alias.clone())
                    .collect(),
                excluded: is_excluded(config, &name),
                name,
            });
        }
        projects.retain(|project| {
            project.fragments > 0 || project.excluded || !project.aliases.is_empty()
        });
        Ok(projects)
    })
}

/// Removes an alias, so that the name refers to a separate project again. No fragments move.
pub fn unalias_project(store: &Handle, alias: &str) -> Result<()> {
    store.database().write(&store.wait(), |writer| {
        match writer.config.aliases.contains_key(alias) {
            true => writer.put_alias(alias, None),
            false => Err(Error::not_found(format!(
                "{} is no alias; `projects()` shows them",
                quoted(alias)
            ))),
        }
    })
}

/// Moves everything in `from` into `into`, and leaves `from` as an alias. Returns how many
/// fragments it moved. A large project takes several transactions, so that other writers get their turn.
pub fn merge_into(store: &Handle, from: &str, into: &str) -> Result<u64> {
    let mut total = 0;
    loop {
        let slice = |writer: &mut Writer<'_>| merge_slice(store, writer, from, into);
        let (moved, is_done) = store.database().write(&store.wait().in_bulk(), slice)?;
        total += moved;
        if is_done {
            return Ok(total);
        }
    }
}

/// Returns how many fragments it moved, and whether the merge is complete.
fn merge_slice(
    store: &Handle,
    writer: &mut Writer<'_>,
    from: &str,
    into: &str,
) -> Result<(u64, bool)> {
    let into = write::check_alias_target(store, writer, from, into)?;
    if writer.config.canonical(from) == into {
        return Ok((0, true));
    }
    if writer.project_id(from)?.is_none() {
        return Err(Error::not_found(format!(
            "there is no project {}; `projects()` shows them",
            quoted(from)
        )));
    }
    let mut moved = 0;
    while let page @ 1.. = write::move_page(writer, from, &into)? {
        moved += page;
        if writer.should_yield() {
            return Ok((moved, false));
        }
    }
    writer.merge_project_into(from, &into)?;
    writer.put_alias(from, Some(&into))?;
    Ok((moved, true))
}

/// Excludes a project, and all projects whose names are below it, from capture and context. Its
/// fragments are kept.
pub fn exclude_project(store: &Handle, project: &str) -> Result<()> {
    set_excluded(store, project, true)
}

/// Ends an exclusion.
pub fn include_project(store: &Handle, project: &str) -> Result<()> {
    set_excluded(store, project, false)
}

fn set_excluded(store: &Handle, project: &str, exclude: bool) -> Result<()> {
    capture::skip_uncaptured_transcripts(store)?;
    store.database().write(&store.wait(), |writer| {
        let name = store.project_name(&writer.config, Some(project))?;
        let mut excluded = writer.config.of(EVERY_PROJECT).texts(catalog::EXCLUDE);
        excluded.retain(|other| writer.config.canonical(other) != name);
        if exclude {
            excluded.push(name.clone());
        } else {
            // Once the store knows this name, it stops inheriting an earlier name's exclusion.
            writer.ensure_project(&name)?;
        }
        writer.put_setting(EVERY_PROJECT, catalog::EXCLUDE, Some(&excluded.into()))?;
        if is_excluded(&writer.config, &name) != exclude {
            return Err(Error::conflict(format!(
                "{} lies below an excluded name; include that one, as `get_config(exclude)` \
                 shows it",
                quoted(&name)
            )));
        }
        Ok(())
    })
}
