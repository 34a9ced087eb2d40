//! Files in and out: our own exports, and other people's JSON, CSV and Markdown.

mod csv_rows;
mod export;
mod front_matter;
mod import;
mod json_rows;
mod mapping;
mod notes;
mod plain_export;
mod rows;
pub(crate) mod sheet;
pub(crate) mod sources;

use std::collections::BTreeMap;

use serde::Deserialize;

pub use self::export::{Export, ExportFormat, ExportReport};
pub(crate) use self::export::{export, export_to};
pub(crate) use self::import::{import, import_file};
#[cfg(any(test, fuzzing))]
pub(crate) use self::mapping::Mapping;
#[cfg(any(test, fuzzing))]
pub(crate) use self::rows::{Hints, read_rows};
use crate::text::dates::DateOrder;
use crate::write::OnConflict;

word_enum! {
    /// The kind of file to import.
    ImportFormat as "format" {
        /// An array of objects, or objects one after another.
        Json = "json",
        /// One object a line.
        JsonLines = "jsonl",
        /// With commas, semicolons, tabs or bars.
        Csv = "csv",
        /// Notes: each list item and paragraph is a fragment.
        Markdown = "markdown" | "md",
    }
}

/// How to read a file of fragments.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Import {
    /// By default found from the file's name and first characters.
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
    /// Where the items go, unless a column is mapped to `project`. A source of several projects keeps their names.
    pub project: Option<String>,
    /// For a project's name in the source, the project to use: a name, a folder or a git URL.
    pub map_projects: BTreeMap<String, String>,
    /// Reports without storing anything.
    pub dry_run: bool,
    pub on_conflict: Option<OnConflict>,
    pub embed: Option<bool>,
}

impl Import {
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        some format: ImportFormat, each ignore: String, some encoding: String, some date_order: DateOrder,
        some kind: String, some project: String, some on_conflict: OnConflict, some embed: bool, set dry_run: bool,
    }

    /// Puts what the source has under `name` into `project`.
    #[must_use]
    pub fn map_project(mut self, name: impl Into<String>, project: impl Into<String>) -> Self {
        self.map_projects.insert(name.into(), project.into());
        self
    }

    /// Reads `field` from `column`.
    #[must_use]
    pub fn map(mut self, field: impl Into<String>, column: impl Into<String>) -> Self {
        self.map.insert(field.into(), column.into());
        self
    }
}
