//! Import and export: memcore's own exports, and JSON, CSV and Markdown from other sources.

mod copy;
mod csv_rows;
mod export;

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

pub(crate) use self::copy::copy_store;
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
        /// One object per line.
        JsonLines = "jsonl",
        /// A table delimited by commas, semicolons, tabs or vertical bars.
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
    /// The file's format. By default it is detected from the file's name and first characters.
    pub format: Option<ImportFormat>,
    /// Maps a fragment field to the column that holds it. By default a field is read from the
    /// column of the same name. An empty column name stops the field from being read.
    pub map: BTreeMap<String, String>,
    /// Columns to leave out. Any other column that maps to no field goes into the metadata.
    pub ignore: Vec<String>,
    /// The text encoding, such as `gbk` or `cp949`. By default UTF-8, or UTF-16 after a byte order
    /// mark.
    pub encoding: Option<String>,
    /// How to read an ambiguous date such as 03/04/2026. Without this, such a date is refused.
    pub date_order: Option<DateOrder>,
    /// The fragment type for items that do not give one.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// The project to import into, unless a column is mapped to `project`. If the source has
    /// several projects, they keep their own names.
    pub project: Option<String>,
    /// Maps a project's name in the source to the project to use: a name, a folder or a git URL.
    pub map_projects: BTreeMap<String, String>,
    /// Whether to report what would be imported without storing anything.
    pub dry_run: bool,
    /// What to do when an item's key is already stored with other values. By default the item is
    /// rejected, except that a GitHub review comment is updated.
    pub on_conflict: Option<OnConflict>,
    /// Whether to compute vectors during the import, which is the default. If false, they are left
    /// for a later call or `reindex`.
    pub embed: Option<bool>,
}

impl Import {
    /// The default options: detect the format, and read each field from the column of its name.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        some format: ImportFormat, each ignore: String, some encoding: String,
        some date_order: DateOrder, some kind: String, some project: String,
        some on_conflict: OnConflict, some embed: bool, set dry_run: bool,
    }

    /// Imports the source's project `name` into `project`.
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
