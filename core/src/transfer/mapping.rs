//! Maps a row's columns to a fragment's fields.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::rows::Fields;
use super::{Import, ImportFormat};
use crate::model::Metadata;
use crate::settings::catalog::read_flag;
use crate::support::{Error, Result, When, limits, quoted};
use crate::text::dates;
use crate::text::dates::DateOrder;
use crate::write::NewFragment;

const FIELDS: [&str; 18] = [
    "content",
    "type",
    "key",
    "topic",
    "weight",
    "pinned",
    "tags",
    "files",
    "metadata",
    "session",
    "peer",
    "created_at",
    "last_used_at",
    "expires_at",
    "vector",
    "project",
    "status",
    "source",
];

/// In a spreadsheet these names mean other things, such as a ticket's status, so they are read only
/// if mapped.
const NOT_ASSUMED_IN_CSV: [&str; 3] = ["project", "status", "source"];

/// What databases, spreadsheets and data frames write into a cell that has no value.
const NO_VALUE: [&str; 13] = [
    "", "NULL", "null", "(null)", "\\N", "N/A", "n/a", "#N/A", "<NA>", "NaN", "None", "-", "—",
];

/// Normalizes a column name, so that `Created At`, `created-at` and `createdAt` are equal.
fn normalize_name(name: &str) -> String {
    name.chars()
        .filter(|c| !c.is_whitespace() && !"_-".contains(*c))
        .flat_map(char::to_lowercase)
        .collect()
}

/// Which column each fragment field is read from.
pub struct Mapping {
    /// For each field: its name, its column's normalized name, and the user's spelling of the
    /// column if they mapped it.
    columns: Vec<(&'static str, String, Option<String>)>,
    ignored: Vec<String>,
    date_order: Option<DateOrder>,
}

impl Mapping {
    pub fn new(options: &Import) -> Result<Self> {
        let mut columns: Vec<_> = FIELDS
            .iter()
            .map(|field| (*field, normalize_name(field), None))
            .collect();
        for (field, column) in &options.map {
            let entry = columns
                .iter_mut()
                .find(|(known, ..)| normalize_name(known) == normalize_name(field));
            let entry = entry.ok_or_else(|| {
                Error::invalid(format!(
                    "cannot map to {}; the fields are: {}",
                    quoted(field),
                    FIELDS.join(", ")
                ))
            })?;
            entry.1 = normalize_name(column);
            entry.2 = Some(column.clone());
        }
        // The caller's project takes precedence over a column that happens to be called `project`.
        columns.retain(|(field, _, named)| {
            *field != "project" || named.is_some() || options.project.is_none()
        });
        // A column that the user mapped or ignored is not also read into the field of the same
        // name.
        let taken: Vec<_> = options
            .map
            .values()
            .chain(&options.ignore)
            .map(|column| normalize_name(column))
            .collect();
        columns.retain(|(_, column, named)| {
            !column.is_empty() && (named.is_some() || !taken.contains(column))
        });
        Ok(Self {
            columns,
            ignored: options
                .ignore
                .iter()
                .map(|column| normalize_name(column))
                .collect(),
            date_order: options.date_order,
        })
    }

    /// Removes the ignored columns from the row, and from objects in its arrays, which is where
    /// other tools' files keep their records.
    pub fn drop_ignored(&self, row: &mut Fields) {
        let is_mapped = |column: &String| {
            self.columns
                .iter()
                .any(|(_, own, named)| own == column && named.is_some())
        };
        if !self.ignored.is_empty() {
            row.retain(|name, _| {
                !self.ignored.contains(&normalize_name(name)) || is_mapped(&normalize_name(name))
            });
            row.values_mut()
                .filter_map(Value::as_array_mut)
                .flatten()
                .filter_map(Value::as_object_mut)
                .for_each(|item| self.drop_ignored(item));
        }
    }

    /// Whether the user named any column.
    pub fn is_given(&self) -> bool {
        self.columns.iter().any(|(.., named)| named.is_some())
    }

    /// Whether the user named the column for this field.
    pub fn is_mapped(&self, field: &str) -> bool {
        self.columns
            .iter()
            .any(|(own, _, named)| *own == field && named.is_some())
    }

    pub fn has_content(&self, header: &[String]) -> bool {
        self.columns.iter().any(|(field, column, _)| {
            *field == "content" && header.iter().any(|name| normalize_name(name) == *column)
        })
    }

    /// Refuses a header that lacks the content or a mapped column.
    pub fn check_columns(&self, header: &[String]) -> Result<()> {
        let is_missing =
            |column: &String| !header.iter().any(|name| normalize_name(name) == *column);
        let missing = self
            .columns
            .iter()
            .find_map(|(_, column, named)| named.as_ref().filter(|_| is_missing(column)));
        let problem = match missing {
            Some(named) => format!(
                "there is no column {}; correct the option `map`",
                quoted(named)
            ),
            None if !self.has_content(header) => {
                "there is no content column; name it with the option `map` as content=COLUMN"
                    .to_owned()
            }
            None => return Ok(()),
        };
        let found: Vec<_> = header.iter().take(30).map(|name| quoted(name)).collect();
        Err(Error::invalid(format!(
            "{problem}. The columns are: {}",
            found.join(", ")
        )))
    }

    /// The row's key, to name it in an error.
    pub fn key_of(&self, row: &Fields) -> Option<String> {
        let (_, column, _) = self.columns.iter().find(|(field, ..)| *field == "key")?;
        text(
            row.iter()
                .find(|(name, _)| normalize_name(name) == *column)?
                .1
                .clone(),
        )
        .ok()
    }

    /// Converts a row to a fragment. Columns that map to no field go into its metadata.
    pub fn apply(&self, row: Fields, format: ImportFormat) -> Result<NewFragment> {
        let is_csv = format == ImportFormat::Csv;
        if !is_csv
            && !row
                .keys()
                .any(|name| self.has_content(std::slice::from_ref(name)))
        {
            let holds_items = |value: &Value| value.get(0).is_some_and(Value::is_object);
            if let Some((name, _)) = row.iter().find(|(_, value)| holds_items(value)) {
                return Err(Error::invalid(format!(
                    "the items are wrapped in the field {}; import that list itself",
                    quoted(name)
                )));
            }
            self.check_columns(&row.keys().cloned().collect::<Vec<_>>())?;
        }
        let mut new = NewFragment::default().source("import");
        let mut unmapped = Metadata::new();
        for (name, value) in row {
            let column = normalize_name(&name);
            let is_read = |(field, known, named): &&(&str, String, Option<String>)| {
                *known == column
                    && (named.is_some() || !is_csv || !NOT_ASSUMED_IN_CSV.contains(field))
            };
            let fields: Vec<_> = self.columns.iter().filter(is_read).collect();
            if fields.is_empty() && !self.ignored.contains(&column) {
                unmapped.insert(name, value);
            } else if !value.is_null() && value != "" {
                let is_blank = is_csv
                    && value
                        .as_str()
                        .is_some_and(|cell| NO_VALUE.contains(&cell.trim()));
                for (field, ..) in fields
                    .into_iter()
                    .filter(|(field, ..)| !is_blank || *field == "content")
                {
                    self.set(&mut new, field, value.clone())
                        .map_err(|error| error.about(&name))?;
                }
            }
        }
        // Without its key the row would be identified by its text, so importing an edited row would
        // add a second fragment.
        if new.key.is_none()
            && self
                .columns
                .iter()
                .any(|(field, _, named)| *field == "key" && named.is_some())
        {
            return Err(Error::invalid(
                "the item has nothing in the column that is mapped to key; fill it in, or \
                 correct the option `map`",
            ));
        }
        if !unmapped.is_empty() {
            unmapped.extend(new.metadata.take().unwrap_or_default());
            new.metadata = Some(unmapped);
        }
        Ok(new)
    }

    fn set(&self, new: &mut NewFragment, field: &str, value: Value) -> Result<()> {
        if let Some(cell) = value.as_str().filter(|_| field != "content") {
            limits::check_bytes("the cell", cell.len(), limits::METADATA_BYTES)?;
        }
        let time = |value| {
            Ok::<_, Error>(Some(When::At(dates::in_cell(
                &text(value)?,
                self.date_order,
            )?)))
        };
        match field {
            "content" => new.content = text(value)?,
            "type" => new.kind = Some(text(value)?.nfkc().collect()),
            "key" if value.is_f64() => {
                return Err(Error::invalid(
                    "a fraction or a very large number is not exact enough for a key; write \
                     it as text",
                ));
            }
            "key" => new.key = Some(text(value)?),
            "topic" => new.topic = Some(text(value)?),
            "session" => new.session = Some(text(value)?),
            "peer" => new.peer = Some(text(value)?),
            "project" => new.project = Some(text(value)?),
            "status" => new.status = Some(text(value)?.parse()?),
            "weight" => new.weight = Some(number(&text(value)?.nfkc().collect::<String>())?),
            "pinned" => {
                new.pinned = Some(
                    read_flag(&text(value)?)
                        .ok_or_else(|| Error::invalid("write true or false"))?,
                )
            }
            "created_at" => new.created_at = time(value)?,
            "last_used_at" => new.last_used_at = time(value)?,
            "expires_at" => new.expires_at = time(value)?,
            "tags" => new.tags = list(value).into_iter().map(text).collect::<Result<_>>()?,
            "files" => new.files = deserialize_as(list(value).into(), "a list of paths")?,
            "source" => new.source = Some(deserialize_as(value, "text")?),
            "vector" => {
                new.vector = Some(deserialize_as(
                    parse_embedded_json(value),
                    "a list of numbers",
                )?)
            }
            _ => new.metadata = Some(deserialize_as(parse_embedded_json(value), "a JSON object")?),
        }
        Ok(())
    }
}

fn text(value: Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(Error::invalid(
            "expected one text, and found a list, an object or a column that is named twice",
        )),
    }
}

/// Parses a weight, which may have a decimal comma or be a percentage. A weight is at most 1, so a
/// comma is never a thousands separator.
fn number(text: &str) -> Result<f64> {
    let (digits, divisor) = text
        .trim()
        .strip_suffix('%')
        .map_or((text, 1.0), |digits| (digits, 100.0));
    let number = digits.trim().replace(',', ".").parse::<f64>();
    number.map(|number| number / divisor).map_err(|_| {
        Error::invalid(format!(
            "{} is not a number; give one from 0 to 1",
            quoted(text)
        ))
    })
}

/// Parses a string that holds a JSON array or object. Any other value is returned unchanged.
fn parse_embedded_json(value: Value) -> Value {
    value
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok())
        .filter(|json: &Value| json.is_array() || json.is_object())
        .unwrap_or(value)
}

fn list(value: Value) -> Vec<Value> {
    match parse_embedded_json(value) {
        Value::Array(items) => items,
        Value::String(text) => text
            .split([',', ';', '|', '，', '、'])
            .map(|item| item.trim().into())
            .collect(),
        other => vec![other],
    }
}

/// Deserializes a value. `shape` describes the expected type in the error message.
fn deserialize_as<T: serde::de::DeserializeOwned>(value: Value, shape: &str) -> Result<T> {
    serde_json::from_value(value).map_err(|_| Error::invalid(format!("expected {shape}")))
}
