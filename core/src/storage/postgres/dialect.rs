//! PostgreSQL's spelling of what is not standard SQL.

use serde_json::Value;

use crate::storage::sql::{Dialect, Parameters};
use crate::storage::value::SqlValue;

/// How many characters of a key or a topic the columns that end in `_start` hold. A whole one may be
/// too long for an index.
const START_LENGTH: usize = 200;

pub struct PostgresDialect;

impl Dialect for PostgresDialect {
    fn list(&self, param: &str) -> String {
        format!("unnest({param}) AS list (value)")
    }

    fn index_hint(&self, _: &str) -> String {
        String::new()
    }

    fn contains(&self, text: &str, part: &str) -> String {
        format!("strpos({text}, {part}) > 0")
    }

    fn is_name(&self, column: &str, name: &str) -> String {
        format!("{column}_start = left({name}, {START_LENGTH}) AND {column} = {name}")
    }

    fn starts_with(&self, column: &str, prefix: &str) -> String {
        let start = format!("left({prefix}, {START_LENGTH})");
        format!(
            "{column}_start >= {start} AND {column}_start <= {start} || repeat(chr(1114111), 2)
             AND starts_with({column}, {prefix})"
        )
    }

    fn unindexed(&self, column: &str) -> String {
        column.to_owned()
    }

    fn json_field(&self, column: &str, field: &str) -> String {
        format!("as_json({column}) ->> '{field}'")
    }

    fn is_pinned(&self) -> &'static str {
        "pinned"
    }

    fn has_tag<'a>(&self, tag: &'a str, params: &mut Parameters<'_, 'a>) -> String {
        format!(
            "tags IS NOT NULL AND as_json(tags) @> {}",
            json(&Value::from([tag]), params)
        )
    }

    fn has_metadata(&self, wanted: &Value, params: &mut Parameters<'_, '_>) -> String {
        format!(
            "metadata IS NOT NULL AND {}",
            holds("as_json(metadata)", wanted, params)
        )
    }

    fn settings_table(&self) -> &'static str {
        "visible_settings"
    }
}

fn json(value: &Value, params: &mut Parameters<'_, '_>) -> String {
    format!(
        "as_json({})",
        params.bind(SqlValue::owned_text(value.to_string()))
    )
}

/// Compares field by field, since `@>` would also match a part of an array.
fn holds(stored: &str, wanted: &Value, params: &mut Parameters<'_, '_>) -> String {
    let Value::Object(fields) = wanted else {
        return format!("{stored} = {}", json(wanted, params));
    };
    let each = fields.iter().map(|(name, wanted)| {
        let field = format!(
            "({stored} -> ({} #>> '{{}}'))",
            json(&name.as_str().into(), params)
        );
        format!(" AND {}", holds(&field, wanted, params))
    });
    format!(
        "jsonb_typeof({stored}) = 'object'{}",
        each.collect::<String>()
    )
}
