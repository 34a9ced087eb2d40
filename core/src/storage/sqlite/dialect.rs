//! SQLite's spelling of what is not standard SQL.

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::ValueRef;
use serde_json::Value;

use crate::model::json_holds;
use crate::storage::criteria::Condition;
use crate::storage::sql::Dialect;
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

    fn starts_with(&self, text: &str, prefix: &str) -> String {
        // UTF-8 never contains the byte FF, so this bound is above every text with the prefix.
        format!("{text} >= {prefix} AND {text} < {prefix} || CAST(x'ff' AS TEXT)")
    }

    fn condition<'a>(&self, condition: &'a Condition, params: &mut Vec<SqlValue<'a>>) -> String {
        let text = |text: &'a str| SqlValue::Text(text.as_bytes().into());
        let mut bind = |value: SqlValue<'a>| {
            params.push(value);
            format!("?{}", params.len())
        };
        match condition {
            Condition::Status(statuses) => {
                let words: Vec<_> = statuses
                    .iter()
                    .map(|status| format!("'{status}'"))
                    .collect();
                format!("status IN ({})", words.join(", "))
            }
            Condition::Type(types) => format!(
                "type IN (SELECT value FROM rarray({}))",
                bind(SqlValue::Texts(types))
            ),
            Condition::Tag(tag) => format!(
                "EXISTS (SELECT 1 FROM json_each(tags) AS tag WHERE tag.value = {})",
                bind(text(tag))
            ),
            Condition::Session(session) => format!("session = {}", bind(text(session))),
            Condition::Peer(peer) => format!("peer = {}", bind(text(peer))),
            Condition::NoPeer => "peer IS NULL".to_owned(),
            Condition::Topic(topic) => format!("topic = {}", bind(text(topic))),
            Condition::KeyPrefix(prefix) => self.starts_with("key", &bind(text(prefix))),
            // The first term lets the planner use the partial index, and the second seeks in it.
            Condition::Pinned(true) => "pinned AND pinned = 1".to_owned(),
            Condition::Pinned(false) => "NOT pinned".to_owned(),
            Condition::Metadata(wanted) => {
                let wanted = bind(SqlValue::owned_text(
                    Value::Object(wanted.clone()).to_string(),
                ));
                format!("metadata IS NOT NULL AND json_holds(metadata, {wanted})")
            }
            Condition::CreatedSince(time) => format!(
                "created_at >= {}",
                bind(SqlValue::Integer(time.as_micros()))
            ),
            Condition::CreatedUntil(time) => format!(
                "created_at <= {}",
                bind(SqlValue::Integer(time.as_micros()))
            ),
            Condition::Source(surface) => format!("surface = {}", bind(text(surface))),
            Condition::Not(condition) => format!("NOT ({})", self.condition(condition, params)),
            Condition::Any(conditions) => {
                let each: Vec<_> = conditions
                    .iter()
                    .map(|one| self.condition(one, params))
                    .collect();
                format!("({})", each.join(" OR "))
            }
        }
    }
}

/// Adds the functions that the dialect uses. The schema uses none, so other programs can read the
/// file.
pub fn register_functions(sql: &Connection) -> Result<()> {
    rusqlite::vtab::array::load_module(sql)?;
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    Ok(sql.create_scalar_function("json_holds", 2, flags, |call| {
        let parse = |text: ValueRef<'_>| {
            serde_json::from_slice::<Value>(text.as_bytes().unwrap_or_default())
        };
        let wanted = call.get_or_create_aux(1, parse)?;
        Ok(parse(call.get_raw(0)).is_ok_and(|stored| json_holds(&stored, &wanted)))
    })?)
}
