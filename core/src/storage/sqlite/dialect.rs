//! SQLite's spelling of what is not standard SQL.

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::ValueRef;
use serde_json::Value;

use super::statements::value_of;
use crate::model::{Metadata, MetadataFilter};
use crate::storage::sql::{Dialect, Parameters};
use crate::storage::tables::row_checksum;
use crate::storage::value::SqlValue;
use crate::support::Result;

pub struct SqliteDialect;

impl Dialect for SqliteDialect {
    fn list(&self, param: &str) -> String {
        format!("rarray({param}) AS list")
    }

    fn index_hint(&self, index: &str) -> String {
        format!("INDEXED BY {index}")
    }

    fn contains(&self, text: &str, part: &str) -> String {
        format!("instr({text}, {part})")
    }

    fn is_name(&self, column: &str, name: &str) -> String {
        format!("{column} = {name}")
    }

    fn starts_with(&self, column: &str, prefix: &str) -> String {
        // UTF-8 never contains the byte FF, so this bound is above every text with the prefix.
        format!("{column} >= {prefix} AND {column} < {prefix} || CAST(x'ff' AS TEXT)")
    }

    fn unindexed(&self, column: &str) -> String {
        format!("+{column}")
    }

    fn json_field(&self, column: &str, field: &str) -> String {
        format!("{column} ->> '{field}'")
    }

    /// The first term lets the planner use the partial index, and the second seeks in it.
    fn is_pinned(&self) -> &'static str {
        "pinned AND pinned = 1"
    }

    fn has_tag<'a>(&self, tag: &'a str, params: &mut Parameters<'_, 'a>) -> String {
        format!(
            "EXISTS (SELECT 1 FROM json_each(tags) AS tag WHERE tag.value = {})",
            params.text(tag)
        )
    }

    fn has_metadata(
        &self,
        given: &Metadata,
        _: &MetadataFilter,
        params: &mut Parameters<'_, '_>,
    ) -> String {
        let given = params.bind(SqlValue::owned_text(Value::from(given.clone()).to_string()));
        format!("json_holds(metadata, {given})")
    }

    fn settings_table(&self) -> &'static str {
        "settings"
    }
}

/// Adds the functions that the dialect uses. The schema uses none, so other programs can read the
/// file.
pub fn register_functions(sql: &Connection) -> Result<()> {
    rusqlite::vtab::array::load_module(sql)?;
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    sql.create_scalar_function("row_checksum", -1, flags, |call| {
        Ok(row_checksum(
            (0..call.len()).map(|index| value_of(call.get_raw(index))),
        ))
    })?;
    Ok(sql.create_scalar_function("json_holds", 2, flags, |call| {
        let parse = |given: ValueRef<'_>| {
            MetadataFilter::parse(
                &serde_json::from_slice(given.as_bytes().unwrap_or_default()).unwrap_or_default(),
            )
        };
        let filter = call.get_or_create_aux(1, parse)?;
        let stored =
            serde_json::from_slice::<Value>(call.get_raw(0).as_bytes().unwrap_or_default());
        Ok(stored.is_ok_and(|stored| filter.matches(&stored)))
    })?)
}
