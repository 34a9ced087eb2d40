//! `config.toml` in `MEMCORE_HOME`: the settings of this machine.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;
use toml_edit::DocumentMut;

use super::catalog::Home;
use super::{Origin, catalog, document};
use crate::support::{Error, Result, paths, write_bytes_atomically};

pub struct MachineSettings(BTreeMap<String, Value>);

impl MachineSettings {
    pub fn load() -> Result<Self> {
        let Ok(path) = file_path() else {
            return Ok(Self(BTreeMap::new()));
        };
        let mut values = BTreeMap::new();
        for (name, value) in document::values(&read_document()?) {
            // A name that this version does not know may belong to a newer one that shares the
            // file.
            match catalog::definition(&name) {
                Ok(definition) if definition.home == Home::Machine => {
                    let value = catalog::check(&name, &value)
                        .map_err(|error| error.about(path.display()))?;
                    values.insert(name, value);
                }
                Ok(_) => {
                    let advice = format!(
                        "{name} lives in the store; remove it here and run \
                         `set_config({name}, VALUE)`"
                    );
                    return Err(Error::invalid(advice).about(path.display()));
                }
                Err(_) => {}
            }
        }
        Ok(Self(values))
    }

    /// The names in the file that this version passes over.
    pub fn unknown_names() -> Result<Vec<String>> {
        if file_path().is_err() {
            return Ok(Vec::new());
        }
        let names = document::values(&read_document()?).into_keys();
        Ok(names
            .filter(|name| catalog::definition(name).is_err())
            .collect())
    }

    pub fn lookup(&self, name: &str) -> (Value, Origin) {
        self.0.get(name).map_or_else(
            || (catalog::default_of(name), Origin::Default),
            |value| (value.clone(), Origin::Machine),
        )
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.lookup(name).0.as_str().map(str::to_owned)
    }

    /// Writes values that are already validated, and removes those given as `None`.
    pub fn save(changes: &[(String, Option<Value>)]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let mut file = read_document()?;
        for (name, value) in changes {
            document::assign(&mut file, name, value.as_ref())?;
        }
        write_bytes_atomically(&file_path()?, file.to_string().as_bytes())
    }
}

fn file_path() -> Result<PathBuf> {
    Ok(paths::home_dir()?.join("config.toml"))
}

fn read_document() -> Result<DocumentMut> {
    let path = file_path()?;
    match std::fs::read(&path) {
        Ok(bytes) => crate::support::decode_text(&bytes)
            .and_then(|text| document::parse(&text))
            .map_err(|error| error.about(path.display())),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(DocumentMut::new()),
        Err(error) => Err(Error::io("read", &path, error)),
    }
}
