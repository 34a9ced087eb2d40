//! Carries over a project's memories, settings and exclusion when its derived name changes.

use std::collections::BTreeSet;

use super::projects::exclude_project;
use crate::engine::{Handle, is_excluded};
use crate::project;
use crate::project::DerivedName;
use crate::settings::{EVERY_PROJECT, catalog};
use crate::storage::Reader;
use crate::support::{Result, Timestamp};
use crate::write::merge_projects;

/// Runs when a store is opened. It takes the write lock only if there is something to move.
pub fn follow_renames(store: &mut Handle, derived: Option<DerivedName>) -> Result<()> {
    let in_use = store.database().read(names_in_use)?;
    if !store.database().is_read_only() {
        for (old, new) in in_use
            .iter()
            .filter_map(|old| Some((old, project::corrected_name(old)?)))
        {
            rename(store, old, &new)?;
        }
    }
    let Some(derived) = derived else {
        return Ok(());
    };
    if let Some(old) = &derived.first_release_name {
        follow_correction(store, old, &derived.name, in_use.contains(old))?;
    }
    if let Some(path) = &derived.former_name {
        follow_new_remote(store, path)?;
    }

    let config = store.current_config()?;
    let name = store.project_name(&config, None)?;
    // A folder that once counted as part of a dotfiles repository inherits that repository's
    // exclusion, but only until the store knows the folder by its own name.
    let is_inherited = derived.shared_name.is_none() || !in_use.contains(&name);
    let was_excluded = is_inherited
        && derived
            .earlier_names()
            .any(|old| is_excluded(&config, config.canonical(old)));
    if was_excluded && !is_excluded(&config, &name) && !store.database().is_read_only() {
        exclude_project(store, &name)?;
    }
    Ok(())
}

/// The names, other than aliases, that have memories, settings, aliases or an exclusion.
fn names_in_use(reader: &Reader<'_>) -> Result<BTreeSet<String>> {
    let config = &reader.config;
    let mut names: BTreeSet<String> = reader
        .projects()?
        .into_iter()
        .map(|(_, name)| name)
        .collect();
    names.extend(config.values.keys().chain(config.aliases.values()).cloned());
    names.extend(config.of(EVERY_PROJECT).texts(catalog::EXCLUDE));
    names.retain(|name| !config.aliases.contains_key(name));
    Ok(names)
}

/// Moves a project to its corrected name. The old name stays as an alias, for sync targets and
/// exports that use it.
fn rename(store: &Handle, old: &str, new: &str) -> Result<()> {
    store.database().write(&store.wait(), |writer| {
        // Another process may have renamed it while this one waited for the lock.
        if writer.config.aliases.contains_key(old) {
            return Ok(());
        }
        let new = writer.config.canonical(new).to_owned();
        // The user has made the corrected name an alias of the old one. Respect that choice.
        if new == old {
            return Ok(());
        }
        merge_projects(writer, old, &new)?;
        writer.put_alias(old, Some(&new))
    })
}

/// Handles a project that memcore 0.1.0 named `old`. Renames it, or keeps the handle on `old` if
/// the store is read-only or `old` is an alias of another project.
fn follow_correction(store: &mut Handle, old: &str, new: &str, is_in_use: bool) -> Result<()> {
    let config = store.current_config()?;
    let is_aliased_elsewhere =
        config.aliases.contains_key(old) && config.canonical(old) != config.canonical(new);
    if is_aliased_elsewhere || (is_in_use && store.database().is_read_only()) {
        store.project = Some(old.into());
    } else if is_in_use && config.canonical(old) != config.canonical(new) {
        rename(store, old, new)?;
    }
    Ok(())
}

/// Handles a repository that was named by its path until it gained a remote, by moving its memories
/// to the new name.
fn follow_new_remote(store: &mut Handle, path: &str) -> Result<()> {
    let name = store.project_name(&*store.current_config()?, None)?;
    let (last_write, is_name_new) = store.database().read(|reader| {
        let tallies = reader
            .project_id(path)?
            .map(|id| reader.tallies(id))
            .transpose()?;
        let last_write = tallies.iter().flatten().map(|tally| tally.last_write).max();
        Ok((last_write, reader.project_id(&name)?.is_none()))
    })?;
    // A folder created after the last write only reuses the path, so the memories are not its own.
    let made = std::fs::metadata(path)
        .and_then(|folder| folder.created())
        .ok()
        .map(Timestamp::from);
    if last_write.is_none() || last_write < made {
        return Ok(());
    }
    if !store.database().is_read_only() {
        store
            .database()
            .write(&store.wait(), |writer| merge_projects(writer, path, &name))?;
    } else if is_name_new {
        store.project = Some(path.into());
    }
    Ok(())
}
