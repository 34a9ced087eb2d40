//! Settings as TOML, for `config.toml` and for editing.

use std::collections::BTreeMap;

use serde_json::Value;
use toml_edit::{DocumentMut, Item, TableLike};

use super::Setting;
use crate::support::{Error, Result};

pub fn parse(text: &str) -> Result<DocumentMut> {
    text.trim_start_matches('\u{feff}')
        .parse()
        .map_err(|error| Error::invalid(format!("not valid TOML: {error}")))
}

/// The document's values by dotted name.
pub fn values(document: &DocumentMut) -> BTreeMap<String, Value> {
    fn collect(table: &dyn TableLike, prefix: &str, into: &mut BTreeMap<String, Value>) {
        for (name, item) in table.iter() {
            match item.as_table_like() {
                Some(inner) => collect(inner, &format!("{prefix}{name}."), into),
                None => drop(into.insert(
                    format!("{prefix}{name}"),
                    item.as_value().map_or(Value::Null, to_json),
                )),
            }
        }
    }
    let mut values = BTreeMap::new();
    collect(document.as_table(), "", &mut values);
    values
}

/// Sets or removes one dotted name, keeping the rest of the document as its author wrote it.
pub fn assign(document: &mut DocumentMut, name: &str, value: Option<&Value>) -> Result<()> {
    let (table, name) = match name.split_once('.') {
        Some((section, name)) => (
            document
                .entry(section)
                .or_insert(toml_edit::table())
                .as_table_like_mut(),
            name,
        ),
        None => (Some(document.as_table_mut() as &mut dyn TableLike), name),
    };
    let table = table.ok_or_else(|| {
        Error::invalid(format!(
            "the section that holds {name} is not a table; correct the file"
        ))
    })?;
    match value {
        Some(value) => *table.entry(name).or_insert(Item::None) = Item::Value(to_toml(value)),
        None => drop(table.remove(name)),
    }
    Ok(())
}

pub fn render(settings: &[Setting]) -> String {
    let lines = settings.iter().map(|setting| {
        format!(
            "# {}\n{} = {}\n",
            setting.help,
            setting.name,
            to_toml(&setting.value)
        )
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn to_json(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::String(text) => text.value().as_str().into(),
        toml_edit::Value::Integer(number) => (*number.value()).into(),
        toml_edit::Value::Boolean(flag) => (*flag.value()).into(),
        toml_edit::Value::Array(items) => items.iter().map(to_json).collect(),
        // As a string, because a JSON number cannot hold `inf`.
        toml_edit::Value::Float(number) => number.value().to_string().into(),
        other => other.to_string().into(),
    }
}

fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number
            .as_i64()
            .map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into),
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Null | Value::Object(_) => "none".into(),
    }
}
