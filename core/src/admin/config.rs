//! Reads and changes settings, both in the store and in `config.toml`.

use serde_json::Value;

use crate::engine::Handle;
use crate::settings::catalog::{DEFINITIONS, HALF_LIFE_PREFIX, Home};
use crate::settings::machine::MachineSettings;
use crate::settings::{Config, EVERY_PROJECT, Origin, Setting, catalog, document};
use crate::storage::Reader;
use crate::support::{Error, Result, quoted};
use crate::{capture, settings};

/// A setting's new value, or `None` to go back to the default.
type Change = (String, Option<Value>);

/// Every setting, with the value in force for the handle's project.
pub fn list_settings(store: &Handle) -> Result<Vec<Setting>> {
    let config = store.current_config()?;
    settings_of(
        &config,
        store
            .project()
            .map_or(EVERY_PROJECT, |project| config.canonical(project)),
    )
}

/// One setting, with the value in force for the handle's project.
pub fn get_config(store: &Handle, name: &str) -> Result<Setting> {
    catalog::definition(name)?;
    let found = list_settings(store)?
        .into_iter()
        .find(|setting| setting.name == name);
    found.ok_or_else(|| {
        Error::not_found(format!(
            "{} is not set; declare the type with `set_config({name}, DAYS)`",
            quoted(name)
        ))
    })
}

/// Sets a value for every project or, with `for_project`, only for the handle's project.
pub fn set_config(
    store: &Handle,
    name: &str,
    value: impl Into<Value>,
    for_project: bool,
) -> Result<Setting> {
    apply_changes(
        store,
        vec![(name.to_owned(), Some(value.into()))],
        for_project,
    )?;
    get_config(store, name)
}

/// Removes a value that `set_config` stored.
pub fn unset_config(store: &Handle, name: &str, for_project: bool) -> Result<()> {
    apply_changes(store, vec![(name.to_owned(), None)], for_project)
}

/// The settings as commented TOML, for a person to edit.
pub fn config_text(store: &Handle, for_project: bool) -> Result<String> {
    let config = store.current_config()?;
    let mut settings = settings_of(&config, &settings_owner(store, &config, for_project)?)?;
    settings.retain(|setting| {
        setting.name != catalog::MODEL
            && (!for_project || settings::is_project_setting(&setting.name))
    });
    Ok(document::render(&settings))
}

/// Applies the differences between two texts in the format of `config_text`. If any value is
/// invalid, nothing is applied. Returns the names of the changed settings.
pub fn apply_config_text(
    store: &Handle,
    before: &str,
    after: &str,
    for_project: bool,
) -> Result<Vec<String>> {
    let before = document::values(&document::parse(before)?);
    let after = document::values(&document::parse(after)?);
    let removed = before
        .keys()
        .filter(|name| !after.contains_key(*name))
        .map(|name| (name.clone(), None));
    let changed = after
        .iter()
        .filter(|(name, value)| before.get(*name) != Some(value))
        .map(|(name, value)| (name.clone(), Some(value.clone())));
    let changes: Vec<Change> = removed.chain(changed).collect();
    let names = changes.iter().map(|(name, _)| name.clone()).collect();
    apply_changes(store, changes, for_project).map(|()| names)
}

fn settings_owner(store: &Handle, config: &Config, for_project: bool) -> Result<String> {
    if for_project {
        store.project_name(config, None)
    } else {
        Ok(EVERY_PROJECT.to_owned())
    }
}

fn apply_changes(store: &Handle, changes: Vec<Change>, for_project: bool) -> Result<()> {
    let mut for_machine = Vec::new();
    let mut for_store = Vec::new();
    for (name, value) in changes {
        let home = catalog::definition(&name)?.home;
        if for_project && home != Home::Project {
            return Err(Error::invalid(format!(
                "{name} cannot differ by project; set it for all of them"
            )));
        }
        let value = value
            .or((name == catalog::MODEL).then_some(Value::Null))
            .map(|value| catalog::check(&name, &value))
            .transpose()?;
        if home == Home::Machine {
            for_machine.push((name, value))
        } else {
            for_store.push((name, value))
        }
    }
    if for_store
        .iter()
        .any(|(name, _)| [catalog::CAPTURE_MODE, catalog::EXCLUDE].contains(&name.as_str()))
    {
        capture::skip_uncaptured_transcripts(store)?;
    }
    if !for_store.is_empty() {
        store.database().write(&store.wait(), |writer| {
            let owner = settings_owner(store, &writer.config, for_project)?;
            for_store
                .iter()
                .try_for_each(|(name, value)| writer.put_setting(&owner, name, value.as_ref()))?;
            let unset = for_store.iter().filter(|(_, value)| value.is_none());
            unset
                .filter_map(|(name, _)| name.strip_prefix(HALF_LIFE_PREFIX))
                .try_for_each(|kind| check_unused(writer, kind))
        })?;
    }
    MachineSettings::save(&for_machine)
}

/// Fails if removing the type's declaration would leave fragments of that type, since no filter
/// could select them.
fn check_unused(reader: &Reader<'_>, kind: &str) -> Result<()> {
    for (id, project) in reader.projects()? {
        if reader.config.of(&project).known_type(kind).is_err()
            && reader.tallies(id)?.iter().any(|tally| tally.kind == kind)
        {
            return Err(Error::invalid(format!(
                "fragments of {project} still have the type {kind}; give them another type, \
                 or delete them, first"
            )));
        }
    }
    Ok(())
}

fn settings_of(config: &Config, project: &str) -> Result<Vec<Setting>> {
    let stored = config.of(project);
    let machine = MachineSettings::load()?;
    let half_lives = stored
        .half_lives()
        .into_keys()
        .map(|kind| format!("{HALF_LIFE_PREFIX}{kind}"));
    let describe = |name: String| {
        let definition = catalog::definition(&name)?;
        let (value, origin) = match definition.home {
            _ if name == catalog::MODEL => (config.model.spec.to_string().into(), Origin::Store),
            Home::Machine => machine.lookup(&name),
            Home::Store | Home::Project => stored.lookup(&name),
        };
        Ok(Setting {
            name,
            value,
            origin,
            help: definition.help.to_owned(),
        })
    };
    DEFINITIONS
        .iter()
        .map(|definition| definition.name.to_owned())
        .chain(half_lives)
        .map(describe)
        .collect()
}
