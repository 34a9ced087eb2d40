//! Reads the output of mem0's `get_all`: a page of results, or a bare array of them.

use serde_json::Value;

use super::{Item, Origin, Sink, text, texts, time, with_fields};
use crate::support::{Result, Warning};
use crate::write::NewFragment;

/// How many results `get_all` returns unless `top_k` is raised.
const DEFAULT_PAGE: usize = 20;

/// Returns `None` if the row is neither a mem0 memory nor a page of them.
pub fn read(row: &Value, sink: &mut Sink<'_>) -> Option<Result<()>> {
    let is_memory = |item: &Value| item.get("memory").is_some();
    if is_memory(row) {
        return Some(sink(Origin::default(), memory(row)));
    }
    let results = row["results"]
        .as_array()
        .filter(|results| results.is_empty() || results.iter().any(is_memory))?;
    let remark = if row["next"].is_string() {
        Some("this is one page of mem0's memories; fetch and import the next ones too")
    } else {
        (results.len() == DEFAULT_PAGE && row.get("next").is_none())
            .then_some("mem0 returns only 20 memories unless top_k is raised, so there may be more")
    };
    let numbered = |(index, item)| {
        memory(item).map_err(|error| error.about(format_args!("result {}", index + 1)))
    };
    let remark = remark.map(|remark| Ok(Item::Remark(Warning::new("maybe_partial", remark))));
    Some(
        remark
            .into_iter()
            .chain(results.iter().enumerate().map(numbered))
            .try_for_each(|item| sink(Origin::default(), item)),
    )
}

fn memory(row: &Value) -> Result<Item> {
    let mut new = NewFragment::new(text(&row["memory"]).unwrap_or_default())
        .source("mem0")
        .tags(texts(&row["categories"]));
    new.key = text(&row["id"]).map(|id| format!("mem0/{id}"));
    new.peer = text(&row["user_id"]).or(text(&row["agent_id"]));
    new.session = text(&row["run_id"]);
    new.created_at = time(row, &["created_at", "updated_at"])?.map(Into::into);
    new.expires_at = time(row, &["expiration_date"])?.map(Into::into);
    new.metadata = row["metadata"].as_object().cloned();
    Ok(with_fields(
        new,
        row,
        &[
            "agent_id",
            "actor_id",
            "role",
            "attributed_to",
            "updated_at",
        ],
    )
    .into())
}
