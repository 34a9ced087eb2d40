//! The interface between the portable statements in `tables/` and the back end that runs them.

// Some of it serves the server alone.
#![cfg_attr(not(feature = "postgres"), allow(dead_code))]

use std::cell::RefCell;
use std::ops::ControlFlow;

use super::tables::Lookups;
use super::value::{Columns, SqlValue};
use crate::model::{Metadata, MetadataFilter, ProjectId, Row};
use crate::support::{Result, Timestamp};

/// Called with each row of a result. Returns whether to continue.
pub type RowVisitor<'a> = dyn FnMut(&dyn Columns) -> Result<ControlFlow<()>> + 'a;

/// A statement with its parameters.
pub type Query<'a> = (String, Vec<SqlValue<'a>>);

/// The whole result of a query.
pub type Rows = Vec<Box<dyn Columns>>;

/// Runs statements in one transaction. Placeholders are `?` or `?1`.
pub trait Sql {
    /// Returns how many rows were changed.
    fn execute(&self, statement: &str, params: &[SqlValue<'_>]) -> Result<usize>;

    /// Runs a statement whose result is not needed. Its error may come from a later call.
    fn send(&self, statement: &str, params: &[SqlValue<'_>]) -> Result<()> {
        self.execute(statement, params).map(drop)
    }

    /// Inserts one row, and returns the id that it got in `id_column`.
    fn insert(&self, statement: &str, id_column: &str, params: &[SqlValue<'_>]) -> Result<i64>;

    fn query(
        &self,
        statement: &str,
        params: &[SqlValue<'_>],
        visit: &mut RowVisitor<'_>,
    ) -> Result<()>;

    fn dialect(&self) -> &'static dyn Dialect;

    fn remote(&self) -> Option<&dyn RemoteSql> {
        None
    }
}

/// What a transaction on a server adds: ways to save round trips, and each project's lock and access.
pub trait RemoteSql {
    /// Runs the queries in one round trip.
    fn query_all(&self, queries: &[Query<'_>]) -> Result<Vec<Rows>>;

    /// The project's id or that it has none, if that is known without asking.
    fn known_project(&self, name: &str) -> Option<Option<ProjectId>>;

    fn set_known_project(&self, name: &str, id: Option<ProjectId>);

    fn lookups(&self) -> &RefCell<Lookups>;

    /// Fails unless the role may read the project or, with `writes`, change it.
    fn check_access(&self, project: &str, writes: bool) -> Result<()>;

    /// Takes the project's lock, unless the transaction has it.
    fn lock_project(&self, name: &str) -> Result<()>;

    /// The row for a new fragment, or the number of a change.
    fn next_row(&self) -> Result<Row>;

    /// What goes before a local path, to tell it from those of other hosts.
    fn host(&self) -> &str;
}

/// The pieces of SQL that back ends spell differently. Arguments are SQL too, never a user's text,
/// unless they come with `Parameters`.
pub trait Dialect {
    /// A table named `list` whose column `value` holds the items of a list parameter.
    fn list(&self, param: &str) -> String;

    /// What follows a table's name to make the planner use this index.
    fn index_hint(&self, index: &str) -> String;

    /// The condition that `text` contains `part`.
    fn contains(&self, text: &str, part: &str) -> String;

    /// The condition that the column `key` or `topic` equals `name`, in a form that can use an index.
    fn is_name(&self, column: &str, name: &str) -> String;

    /// The condition that the column `key` starts with `prefix`, in a form that can use an index.
    fn starts_with(&self, column: &str, prefix: &str) -> String;

    /// A column, in a form that keeps the planner from using its indexes.
    fn unindexed(&self, column: &str) -> String;

    /// A text field of a column that holds a JSON object, or null.
    fn json_field(&self, column: &str, field: &str) -> String;

    fn is_pinned(&self) -> &'static str;

    fn has_tag<'a>(&self, tag: &'a str, params: &mut Parameters<'_, 'a>) -> String;

    /// The condition that a fragment's metadata, which is not null, passes a filter.
    fn has_metadata(
        &self,
        given: &Metadata,
        filter: &MetadataFilter,
        params: &mut Parameters<'_, '_>,
    ) -> String;

    /// The table or view from which settings are read.
    fn settings_table(&self) -> &'static str;
}

/// Collects a statement's parameters. Each method returns the placeholder of the value that it adds.
pub struct Parameters<'p, 'a>(pub &'p mut Vec<SqlValue<'a>>);

impl<'a> Parameters<'_, 'a> {
    pub fn bind(&mut self, value: SqlValue<'a>) -> String {
        self.0.push(value);
        format!("?{}", self.0.len())
    }

    pub fn text(&mut self, text: &'a str) -> String {
        self.bind(SqlValue::Text(text.as_bytes().into()))
    }

    pub fn time(&mut self, time: Timestamp) -> String {
        self.bind(SqlValue::Integer(time.as_micros()))
    }
}
