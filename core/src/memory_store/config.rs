//! Reading and changing settings, in the store and in `config.toml` alike.

use serde_json::Value;

use super::MemoryStore;
use crate::error::quoted;
use crate::settings::catalog::{self, DEFINITIONS, HALF_LIFE_PREFIX, Home};
use crate::settings::machine::MachineSettings;
use crate::settings::{Config, EVERY_PROJECT, document};
use crate::store::Reader;
use crate::{Error, Origin, Result, Setting};

/// A setting's new value, or `None` to go back to the default.
type Change = (String, Option<Value>);

impl MemoryStore {
    /// Every setting, with the value in force for the handle's project.
    pub fn config(&self) -> Result<Vec<Setting>> {
        let config = self.current_config()?;
        settings_of(&config, self.project().map_or(EVERY_PROJECT, |project| config.canonical(project)))
    }

    /// One setting, with the value in force for the handle's project.
    pub fn get_config(&self, name: &str) -> Result<Setting> {
        catalog::definition(name)?;
        let found = self.config()?.into_iter().find(|setting| setting.name == name);
        found.ok_or_else(|| {
            Error::not_found(format!(
                "{} is not set; declare the type with `memcore config set {name} DAYS`",
                quoted(name)
            ))
        })
    }

    /// Sets a value for every project, or with `for_project` for the handle's alone.
    ///
    /// Text is read as the setting's own kind, so `"0.1"` serves for a number. Settings of this machine
    /// go to `config.toml`, and apply to stores opened afterwards.
    pub fn set_config(&self, name: &str, value: impl Into<Value>, for_project: bool) -> Result<Setting> {
        self.apply(vec![(name.to_owned(), Some(value.into()))], for_project)?;
        self.get_config(name)
    }

    /// Removes a value that [`set_config`](Self::set_config) stored.
    pub fn unset_config(&self, name: &str, for_project: bool) -> Result<()> {
        self.apply(vec![(name.to_owned(), None)], for_project)
    }

    /// The settings as commented TOML, for a person to edit.
    pub fn config_text(&self, for_project: bool) -> Result<String> {
        let config = self.current_config()?;
        let mut settings = settings_of(&config, &self.settings_owner(&config, for_project)?)?;
        settings.retain(|setting| {
            setting.name != catalog::MODEL && (!for_project || crate::is_project_setting(&setting.name))
        });
        Ok(document::render(&settings))
    }

    /// Applies what differs between two such texts: all of it or, if any value is wrong, none. Returns the names.
    pub fn apply_config_text(&self, before: &str, after: &str, for_project: bool) -> Result<Vec<String>> {
        let (before, after) = (document::values(&document::parse(before)?), document::values(&document::parse(after)?));
        let removed = before.keys().filter(|name| !after.contains_key(*name)).map(|name| (name.clone(), None));
        let changed = after
            .iter()
            .filter(|(name, value)| before.get(*name) != Some(value))
            .map(|(name, value)| (name.clone(), Some(value.clone())));
        let changes: Vec<Change> = removed.chain(changed).collect();
        let names = changes.iter().map(|(name, _)| name.clone()).collect();
        self.apply(changes, for_project).map(|()| names)
    }

    fn settings_owner(&self, config: &Config, for_project: bool) -> Result<String> {
        if for_project { self.project_name(config, None) } else { Ok(EVERY_PROJECT.to_owned()) }
    }

    fn apply(&self, changes: Vec<Change>, for_project: bool) -> Result<()> {
        let (mut for_machine, mut for_store) = (Vec::new(), Vec::new());
        for (name, value) in changes {
            let home = catalog::definition(&name)?.home;
            if for_project && home != Home::Project {
                return Err(Error::invalid(format!("{name} cannot differ by project; set it for all of them")));
            }
            let value = value
                .or((name == catalog::MODEL).then_some(Value::Null))
                .map(|value| catalog::check(&name, &value))
                .transpose()?;
            if home == Home::Machine { for_machine.push((name, value)) } else { for_store.push((name, value)) }
        }
        if for_store.iter().any(|(name, _)| [catalog::CAPTURE_MODE, catalog::EXCLUDE].contains(&name.as_str())) {
            self.pass_over_refused()?;
        }
        if !for_store.is_empty() {
            self.database().write(&self.wait(), |writer| {
                let owner = self.settings_owner(&writer.config, for_project)?;
                for_store.iter().try_for_each(|(name, value)| writer.put_setting(&owner, name, value.as_ref()))?;
                let unset = for_store.iter().filter(|(_, value)| value.is_none());
                unset
                    .filter_map(|(name, _)| name.strip_prefix(HALF_LIFE_PREFIX))
                    .try_for_each(|kind| check_unused(writer, kind))
            })?;
        }
        MachineSettings::save(&for_machine)
    }
}

/// A fragment of a type that is not declared could not be filtered for.
fn check_unused(reader: &Reader<'_>, kind: &str) -> Result<()> {
    for (id, project) in reader.projects()? {
        if reader.config.of(&project).known_type(kind).is_err()
            && reader.tallies(id)?.iter().any(|tally| tally.kind == kind)
        {
            return Err(Error::invalid(format!(
                "fragments of {project} still have the type {kind}; give them another type, or delete them, first"
            )));
        }
    }
    Ok(())
}

fn settings_of(config: &Config, project: &str) -> Result<Vec<Setting>> {
    let (stored, machine) = (config.of(project), MachineSettings::load()?);
    let half_lives = stored.half_lives().into_keys().map(|kind| format!("{HALF_LIFE_PREFIX}{kind}"));
    let describe = |name: String| {
        let definition = catalog::definition(&name)?;
        let (value, origin) = match definition.home {
            _ if name == catalog::MODEL => (config.model.spec.to_string().into(), Origin::Store),
            Home::Machine => machine.lookup(&name),
            Home::Store | Home::Project => stored.lookup(&name),
        };
        Ok(Setting { name, value, origin, help: definition.help.to_owned() })
    };
    DEFINITIONS.iter().map(|definition| definition.name.to_owned()).chain(half_lives).map(describe).collect()
}
