//! Reads another tool's SQLite file without changing it.

use std::path::Path;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use super::connection::{file_uri, wal_path};
use crate::support::{Error, Result};

pub struct ForeignDatabase(Connection);

fn unreadable(error: rusqlite::Error) -> Error {
    Error::invalid(format!(
        "the database cannot be read: {error}; close the program that writes it, or import its \
         export"
    ))
}

impl ForeignDatabase {
    /// Opens the file read-only. All later reads see one snapshot.
    pub fn open(path: &Path) -> Result<Self> {
        let path = path
            .canonicalize()
            .map_err(|error| Error::io("read", path, error))?;
        // Without a WAL nobody is using the file. Open it as immutable then, because even a
        // read-only connection would leave files beside it.
        let mode = if wal_path(&path).exists() {
            "mode=ro"
        } else {
            "immutable=1"
        };

        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let sql = Connection::open_with_flags(file_uri(&path, mode), flags).map_err(unreadable)?;
        sql.execute_batch("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON; BEGIN")
            .map_err(unreadable)?;
        Ok(Self(sql))
    }

    pub fn has_table(&self, table: &str) -> Result<bool> {
        self.0
            .query_row(
                "SELECT count(*) FROM sqlite_schema WHERE type = 'table' AND name = ?",
                [table],
                |row| row.get(0),
            )
            .map_err(unreadable)
    }

    /// Visits each row as a JSON object of all its columns. A missing table has no rows.
    pub fn for_each_row(
        &self,
        table: &str,
        visit: &mut dyn FnMut(&Value) -> Result<()>,
    ) -> Result<()> {
        if !self.has_table(table)? {
            return Ok(());
        }
        let mut statement = self
            .0
            .prepare(&format!("SELECT * FROM \"{table}\""))
            .map_err(unreadable)?;
        let names: Vec<String> = statement.column_names().map(str::to_owned).collect();
        let mut rows = statement.query([]).map_err(unreadable)?;
        while let Some(row) = rows.next().map_err(unreadable)? {
            let value = |index| match row.get_ref(index) {
                Ok(ValueRef::Integer(number)) => number.into(),
                Ok(ValueRef::Real(number)) => number.into(),
                Ok(ValueRef::Text(bytes) | ValueRef::Blob(bytes)) => {
                    String::from_utf8_lossy(bytes).into()
                }
                Ok(ValueRef::Null) | Err(_) => Value::Null,
            };
            visit(
                &names
                    .iter()
                    .enumerate()
                    .map(|(index, name)| (name.clone(), value(index)))
                    .collect(),
            )?;
        }
        Ok(())
    }
}
