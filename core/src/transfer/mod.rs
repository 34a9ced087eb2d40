//! Files in and out: our own lossless export, and other people's JSON and CSV.

mod csv_rows;
mod export;
pub(crate) mod github;
mod json_rows;
mod mapping;
mod rows;

use std::collections::BTreeMap;

use serde::Deserialize;

pub(crate) use self::export::{Entry, Header, StoredFragment, write_export};
pub use self::export::{Export, ExportFormat, ExportReport};
pub(crate) use self::mapping::Mapping;
pub(crate) use self::rows::{Fields, read_rows};
use crate::{DateOrder, OnConflict};

word_enum! {
    /// The kind of file to import.
    ImportFormat as "format" {
        /// An array of objects, or objects one after another.
        Json = "json",
        /// One object a line.
        JsonLines = "jsonl",
        /// With commas, semicolons, tabs or bars.
        Csv = "csv",
    }
}

/// How to read a file of fragments.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Import {
    /// By default found from the file's first characters.
    pub format: Option<ImportFormat>,
    /// For each field, the column that holds it. An empty column keeps a field from being read.
    pub map: BTreeMap<String, String>,
    /// Columns to leave out. Others that are no field go to the metadata.
    pub ignore: Vec<String>,
    /// Such as `gbk` or `cp949`. By default UTF-8, or UTF-16 after a byte order mark.
    pub encoding: Option<String>,
    pub date_order: Option<DateOrder>,
    /// The type of the items that name none.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Where the items go, unless a column is mapped to `project`. An export of several projects keeps their names.
    pub project: Option<String>,
    pub on_conflict: Option<OnConflict>,
    pub embed: Option<bool>,
}

impl Import {
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        some format: ImportFormat, each ignore: String, some encoding: String, some date_order: DateOrder,
        some kind: String, some project: String, some on_conflict: OnConflict, some embed: bool,
    }

    /// Reads `field` from `column`.
    #[must_use]
    pub fn map(mut self, field: impl Into<String>, column: impl Into<String>) -> Self {
        self.map.insert(field.into(), column.into());
        self
    }
}
