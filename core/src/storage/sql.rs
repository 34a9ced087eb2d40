//! The interface between the portable statements in `tables/` and the back end that runs them.

use std::ops::ControlFlow;

use super::criteria::Condition;
use super::value::{Columns, SqlValue};
use crate::support::Result;

/// Called with each row of a result. Returns whether to continue.
pub type RowVisitor<'a> = dyn FnMut(&dyn Columns) -> Result<ControlFlow<()>> + 'a;

/// Runs statements in one transaction. Placeholders are `?` or `?1`.
pub trait Sql {
    /// Returns how many rows were changed.
    fn execute(&self, statement: &str, params: &[SqlValue<'_>]) -> Result<usize>;

    /// Inserts one row, and returns its row id.
    fn insert(&self, statement: &str, params: &[SqlValue<'_>]) -> Result<i64>;

    fn query(
        &self,
        statement: &str,
        params: &[SqlValue<'_>],
        visit: &mut RowVisitor<'_>,
    ) -> Result<()>;

    fn dialect(&self) -> &'static dyn Dialect;
}

/// The pieces of SQL that back ends spell differently. Arguments are SQL too, never a user's text.
pub trait Dialect {
    /// A table named `list` whose column `value` holds the items of a list parameter.
    fn list(&self, param: &str) -> String;

    /// What follows a table's name to make the planner use this index.
    fn index_hint(&self, index: &str) -> String;

    /// The condition that `text` contains `part`.
    fn contains(&self, text: &str, part: &str) -> String;

    /// The condition that `text` starts with `prefix`, in a form that can use an index.
    fn starts_with(&self, text: &str, prefix: &str) -> String;

    /// Renders a condition on `fragments`. Its values are appended to `params`, and referenced by
    /// numbered placeholders.
    fn condition<'a>(&self, condition: &'a Condition, params: &mut Vec<SqlValue<'a>>) -> String;
}
