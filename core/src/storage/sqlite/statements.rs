//! Runs the portable statements on a SQLite connection.

use std::rc::Rc;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, Value, ValueRef};
use rusqlite::{CachedStatement, ToSql};

use super::dialect::SqliteDialect;
use crate::model::{Role, Status};
use crate::storage::sql::{Dialect, RowVisitor, Sql};
use crate::storage::value::{Columns, SqlValue};
use crate::support::{Result, Timestamp};

impl Sql for rusqlite::Connection {
    fn execute(&self, statement: &str, params: &[SqlValue<'_>]) -> Result<usize> {
        Ok(prepare(self, statement, params)?.raw_execute()?)
    }

    fn insert(&self, statement: &str, _: &str, params: &[SqlValue<'_>]) -> Result<i64> {
        prepare(self, statement, params)?.raw_execute()?;
        Ok(self.last_insert_rowid())
    }

    fn query(
        &self,
        statement: &str,
        params: &[SqlValue<'_>],
        visit: &mut RowVisitor<'_>,
    ) -> Result<()> {
        let mut statement = prepare(self, statement, params)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            if visit(row)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn dialect(&self) -> &'static dyn Dialect {
        &SqliteDialect
    }
}

fn prepare<'a>(
    connection: &'a rusqlite::Connection,
    statement: &str,
    params: &[SqlValue<'_>],
) -> rusqlite::Result<CachedStatement<'a>> {
    #[cfg(test)]
    crate::storage::trace::record(statement);
    let mut statement = connection.prepare_cached(statement)?;
    if statement.parameter_count() != params.len() {
        return Err(rusqlite::Error::InvalidParameterCount(
            params.len(),
            statement.parameter_count(),
        ));
    }
    for (number, param) in (1_usize..).zip(params) {
        let scalar = match param {
            SqlValue::Null => ValueRef::Null,
            SqlValue::Flag(flag) => ValueRef::Integer((*flag).into()),
            SqlValue::Integer(number) => ValueRef::Integer(*number),
            SqlValue::Real(number) => ValueRef::Real(*number),
            SqlValue::Text(bytes) => ValueRef::Text(bytes),
            SqlValue::Blob(bytes) => ValueRef::Blob(bytes),
            SqlValue::Integers(numbers) => {
                statement.raw_bind_parameter(number, array_of(numbers))?;
                continue;
            }
            SqlValue::Texts(texts) => {
                statement.raw_bind_parameter(number, array_of(texts))?;
                continue;
            }
            SqlValue::Blobs(blobs) => {
                statement.raw_bind_parameter(number, array_of(blobs))?;
                continue;
            }
        };
        statement.raw_bind_parameter(number, scalar)?;
    }
    Ok(statement)
}

fn array_of<T: Clone + Into<Value>>(items: &[T]) -> rusqlite::vtab::array::Array {
    Rc::new(items.iter().cloned().map(Into::into).collect())
}

pub fn value_of(value: ValueRef<'_>) -> SqlValue<'_> {
    match value {
        ValueRef::Integer(number) => SqlValue::Integer(number),
        ValueRef::Real(number) => SqlValue::Real(number),
        ValueRef::Text(bytes) => SqlValue::Text(bytes.into()),
        ValueRef::Blob(bytes) => SqlValue::Blob(bytes),
        ValueRef::Null => SqlValue::Null,
    }
}

impl Columns for rusqlite::Row<'_> {
    fn value(&self, index: usize) -> SqlValue<'_> {
        self.get_ref(index).map_or(SqlValue::Null, value_of)
    }
}

/// Lets a program that opens a store with rusqlite itself read and bind these public types.
macro_rules! rusqlite_columns {
    ($($type:ty: |$value:ident| $read:expr, $write:ident);*) => {$(
        impl FromSql for $type {
            fn column_result($value: ValueRef<'_>) -> FromSqlResult<Self> {
                $read
            }
        }

        impl ToSql for $type {
            fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
                self.$write().to_sql(slot)
            }
        }
    )*};
}

rusqlite_columns! {
    Timestamp: |value| value.as_i64().map(Self::from_micros), as_micros;
    Status: |value| value.as_str()?.parse().map_err(FromSqlError::other), as_str;
    Role: |value| value.as_str()?.parse().map_err(FromSqlError::other), as_str
}
