//! The stored settings, aliases and models that make up a [`Config`].

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::vectors;
use crate::privacy::Rules;
use crate::settings::{Config, EVERY_PROJECT, catalog};
use crate::storage::sql::Sql;
use crate::storage::transaction::{State, Writer};
use crate::storage::value::Json;
use crate::support::Result;

pub fn load_config(sql: &dyn Sql, state: &State, format: usize) -> Result<Config> {
    let mut values = BTreeMap::<String, BTreeMap<String, Value>>::new();
    let settings = sql.dialect().settings_table();
    sql.each(
        &format!("SELECT project, name, value FROM {settings}"),
        (),
        |row| {
            let (project, name, Json(value)) = row.tuple()?;
            values.entry(project).or_default().insert(name, value);
            Ok(())
        },
    )?;
    let pairs = |query: &str| {
        sql.all(query, (), |row| row.tuple::<(String, String)>())
            .map(BTreeMap::from_iter)
    };
    let mut config = Config {
        format,
        version: state.settings_version,
        values,
        aliases: pairs("SELECT alias, project FROM project_aliases")?,
        peer_aliases: pairs("SELECT alias, peer FROM peer_aliases")?,
        rules: Rules::default(),
        model: vectors::read_model(sql, state.model)?,
        next_model: state
            .next_model
            .map(|id| vectors::read_model(sql, id))
            .transpose()?,
    };
    if format > 1 {
        vectors::load_calibrations(sql, &mut config)?;
    }
    let shared = config.of(EVERY_PROJECT);
    config.rules = Rules::new(
        &shared.texts(catalog::FILTER_PATTERNS),
        &shared.texts(catalog::MASK_PATTERNS),
    )?;
    Ok(config)
}

impl Writer<'_> {
    /// Stores a value that has already been validated. `None` removes the setting.
    pub fn put_setting(&mut self, project: &str, name: &str, value: Option<&Value>) -> Result<()> {
        self.claim_project(project)?;
        match value {
            Some(value) => self.sql.run(
                "INSERT INTO settings (project, name, value) VALUES (?, ?, ?)
                 ON CONFLICT (project, name) DO UPDATE SET value = excluded.value",
                (project, name, value.to_string()),
            )?,
            None => self.sql.run(
                "DELETE FROM settings WHERE project = ? AND name = ?",
                (project, name),
            )?,
        };
        self.config_changed()
    }

    /// Makes every process, and the rest of this transaction, see the new configuration.
    pub(in crate::storage) fn config_changed(&mut self) -> Result<()> {
        self.sql.run(
            "UPDATE state SET settings_version = settings_version + 1",
            (),
        )?;
        self.reader.state = State::read(self.sql)?;
        self.reader.config = Arc::new(load_config(self.sql, &self.state, self.config.format)?);
        Ok(())
    }
}
