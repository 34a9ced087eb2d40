//! Converts a fragment to and from a CSV row, losslessly and without triggering spreadsheet
//! formulas.

use serde_json::Value;

use super::rows::Fields;
use crate::model::Fragment;
use crate::support::{Error, Result, harmless, limits, to_text};
use crate::text::dates::{DateOrder, in_cell};

#[derive(Clone, Copy)]
enum Cell {
    Text,
    Time,
    /// A number or a boolean.
    Plain,
    /// A JSON value. The field is the JSON that an empty cell stands for.
    Json(&'static str),
}

const COLUMNS: [(&str, Cell); 25] = [
    ("project", Cell::Text),
    ("id", Cell::Text),
    ("type", Cell::Text),
    ("content", Cell::Text),
    ("created_at", Cell::Time),
    ("status", Cell::Text),
    ("key", Cell::Text),
    ("topic", Cell::Text),
    ("weight", Cell::Plain),
    ("pinned", Cell::Plain),
    ("tags", Cell::Json("[]")),
    ("metadata", Cell::Json("{}")),
    ("files", Cell::Json("[]")),
    ("session", Cell::Text),
    ("peer", Cell::Text),
    ("source", Cell::Json("\"import\"")),
    ("revision", Cell::Plain),
    ("stored_at", Cell::Time),
    ("updated_at", Cell::Time),
    ("last_used_at", Cell::Time),
    ("use_count", Cell::Plain),
    ("expires_at", Cell::Time),
    ("idle_since", Cell::Time),
    ("archived_at", Cell::Time),
    ("superseded_by", Cell::Text),
];

pub fn header() -> impl Iterator<Item = &'static str> {
    COLUMNS.iter().map(|(name, _)| *name)
}

pub fn cells(fragment: &Fragment) -> Result<Vec<String>> {
    let fields = serde_json::to_value(fragment).map_err(Error::internal)?;
    let cell = |(name, cell): &(&str, Cell)| match (&fields[name], cell) {
        (Value::Null, _) => Ok(String::new()),
        (Value::String(text), _) => escape_cell(text),
        (value, cell) => json(value).map(|json| {
            if matches!(cell, Cell::Json(empty) if *empty == json) {
                String::new()
            } else {
                json
            }
        }),
    };
    COLUMNS.iter().map(cell).collect()
}

fn json(value: &impl serde::Serialize) -> Result<String> {
    Ok(harmless(to_text(value)?).replace(';', "\\u003b"))
}

/// Escapes a text cell. Text that could be read as a formula gets a leading apostrophe. Text that
/// CSV would not preserve exactly becomes an apostrophe followed by a JSON string.
fn escape_cell(text: &str) -> Result<String> {
    let is_formula = |text: &str| {
        text.trim_start()
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    // In locales whose list separator is a semicolon, a spreadsheet starts a new cell at each
    // semicolon and line break.
    let has_later_formula = text
        .split([';', '\n'])
        .skip(1)
        .any(|part| is_formula(part.trim_start().trim_start_matches('"')));
    Ok(
        if has_later_formula
            || text.trim() != text
            || text.contains(|c: char| c.is_control() && c != '\n')
        {
            format!("'{}", json(&text)?)
        } else if is_formula(text) || text.starts_with('\'') {
            format!("'{text}")
        } else {
            text.to_owned()
        },
    )
}

/// Reverses `escape_cell`.
fn unescape_cell(cell: &str) -> String {
    let Some(rest) = cell.strip_prefix('\'') else {
        return cell.to_owned();
    };
    serde_json::from_str(rest).unwrap_or_else(|_| rest.to_owned())
}

/// Converts an exported row, which a spreadsheet may have saved again, to the fragment's JSON.
/// Extra columns go into the metadata.
pub fn fragment_fields(mut row: Fields, order: Option<DateOrder>) -> Result<Fields> {
    let mut field = |(name, cell): &(&str, Cell)| {
        let given = row.shift_remove(*name);
        let json = |text: &str| {
            limits::check_json(text.as_bytes()).and_then(|()| {
                serde_json::from_str(text)
                    .map_err(|_| Error::invalid("the cell is not as memcore wrote it"))
            })
        };
        let value = match (given.as_ref().and_then(Value::as_str), cell) {
            (None, Cell::Json(empty)) => json(empty),
            (None, _) => Ok(Value::Null),
            (Some(text), Cell::Text) => Ok(unescape_cell(text).into()),
            (Some(text), Cell::Time) => in_cell(text, order).map(|at| at.to_string().into()),
            (Some(text), Cell::Plain) => json(&text.to_lowercase().replace(',', ".")),
            (Some(text), Cell::Json(_)) => json(text),
        };
        Ok((
            (*name).to_owned(),
            value.map_err(|error| error.about(name))?,
        ))
    };
    let mut fields = COLUMNS.iter().map(&mut field).collect::<Result<Fields>>()?;
    fields["metadata"]
        .as_object_mut()
        .into_iter()
        .for_each(|metadata| metadata.extend(std::mem::take(&mut row)));
    Ok(fields)
}
