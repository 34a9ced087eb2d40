//! Reads the knowledge graph of the MCP memory server, which has no ids and no times.

use serde_json::Value;

use super::{Origin, Sink, text, texts};
use crate::support::Result;
use crate::write::NewFragment;

/// Returns `None` if the row is neither an entity nor a relation.
pub fn read(row: &Value, sink: &mut Sink<'_>) -> Option<Result<()>> {
    let mut add = |content: String, entity: &str| {
        sink(
            Origin::default(),
            Ok(NewFragment::new(content)
                .source("mcp-memory")
                .metadata("entity", entity)
                .tags(text(&row["entityType"]))
                .into()),
        )
    };
    // Some versions of the server leave out the type.
    let by_fields = [("entityType", "entity"), ("relationType", "relation")]
        .into_iter()
        .find(|(field, _)| row.get(field).is_some());
    match text(&row["type"])
        .or(by_fields.map(|(_, kind)| kind.to_owned()))?
        .to_lowercase()
        .as_str()
    {
        // An observation such as "Uses pnpm" says nothing without its entity.
        "entity" => {
            let name = text(&row["name"])?;
            let mut observations = texts(&row["observations"]);
            if observations.is_empty() {
                observations.push(text(&row["entityType"]).unwrap_or_else(|| "entity".to_owned()));
            }
            Some(
                observations
                    .iter()
                    .try_for_each(|observation| add(format!("{name}: {observation}"), &name)),
            )
        }
        "relation" => {
            let [from, relation, to] = [
                text(&row["from"])?,
                text(&row["relationType"])?,
                text(&row["to"])?,
            ];
            Some(add(
                format!("{from} {} {to}", relation.replace('_', " ")),
                &from,
            ))
        }
        _ => None,
    }
}
