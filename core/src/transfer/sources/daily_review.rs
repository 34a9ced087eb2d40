//! Reads the raw logs of claude-daily-review, which record messages and commits.

use serde_json::Value;

use super::{Item, Origin, Sink, text, time, with_fields};
use crate::capture::{Event, EventKind, id_of_text};
use crate::support::Result;
use crate::write::NewFragment;

/// Returns `None` if the row is not an entry of such a log.
pub fn read(row: &Value, sink: &mut Sink<'_>) -> Option<Result<()>> {
    let kind = text(&row["type"])?.to_lowercase();
    let session = text(&row["session_id"])?;
    let item = match kind.parse() {
        Ok(role) => {
            let message = row["message"].as_str()?;
            time(row, &["timestamp"]).map(|at| {
                let id = id_of_text(
                    &[
                        &session,
                        &kind,
                        &at.map(|at| at.to_string()).unwrap_or_default(),
                    ],
                    message,
                );
                Item::Said(Event {
                    id,
                    session,
                    at,
                    what: EventKind::said(role, message.to_owned()),
                    is_dialog: false,
                })
            })
        }
        Err(_) if kind == "git" => commit(row, session),
        Err(_) => return None,
    };
    Some(sink(
        Origin {
            project: text(&row["project"]),
            directory: text(&row["cwd"]),
            is_one_of_several: false,
        },
        item,
    ))
}

fn commit(row: &Value, session: String) -> Result<Item> {
    let Some(hash) = text(&row["hash"]).filter(|_| row["action"] == "commit") else {
        return Ok(Item::Skipped(None));
    };
    let content = format!(
        "Commit {hash}: {}",
        text(&row["message"]).unwrap_or_default()
    );
    let mut new = NewFragment::new(content)
        .kind("code")
        .key(format!("commit/{hash}"))
        .session(session)
        .source("claude-daily-review");
    new.created_at = time(row, &["timestamp"])?.map(Into::into);
    Ok(with_fields(new, row, &["hash", "branch"]).into())
}
