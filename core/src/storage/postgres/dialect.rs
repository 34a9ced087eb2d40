//! PostgreSQL's spelling of what is not standard SQL.

use serde_json::Value;

use crate::model::{DECIMAL, FieldTest, Metadata, MetadataFilter};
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

    fn has_metadata(
        &self,
        _: &Metadata,
        filter: &MetadataFilter,
        params: &mut Parameters<'_, '_>,
    ) -> String {
        let tests = filter
            .0
            .iter()
            .map(|(path, test)| passes(path, test, params));
        format!("({})", tests.collect::<Vec<_>>().join(" AND "))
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

/// It compares whole values, since `@>` would also match a part of an array.
fn passes(path: &[String], test: &FieldTest, params: &mut Parameters<'_, '_>) -> String {
    let text = |json: &str| format!("({json} #>> '{{}}')");
    let field = path
        .iter()
        .fold("as_json(metadata)".to_owned(), |outer, name| {
            format!(
                "({outer} -> {})",
                text(&json(&name.as_str().into(), params))
            )
        });
    let mut is_among = |values: &[Value]| {
        format!(
            "({field} IN (SELECT jsonb_array_elements({})))",
            json(&values.into(), params)
        )
    };
    match test {
        FieldTest::IsObject => format!("jsonb_typeof({field}) = 'object'"),
        FieldTest::Exists(exists) => format!("({field} IS NOT NULL) = {exists}"),
        FieldTest::OneOf(values) => is_among(values),
        FieldTest::NoneOf(values) => format!("{} IS NOT TRUE", is_among(values)),
        FieldTest::Compares(sign, bound @ Value::String(_)) => format!(
            "jsonb_typeof({field}) = 'string' AND {} COLLATE \"C\" {sign} {}",
            text(&field),
            text(&json(bound, params))
        ),
        FieldTest::ComparesAsNumber(sign, bound) => format!(
            "CASE WHEN jsonb_typeof({field}) = 'number' OR {value} ~ '{DECIMAL}' THEN to_jsonb({value}::numeric) {sign} {} ELSE FALSE END",
            json(bound, params),
            value = text(&field)
        ),
        FieldTest::Compares(sign, bound) => format!(
            "jsonb_typeof({field}) = 'number' AND {field} {sign} {}",
            json(bound, params)
        ),
    }
}
