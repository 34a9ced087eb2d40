//! Turns the conversations that are not kept as JSON Lines into lines.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde_json::{Value, json};

use super::files::without_suffix;
use super::gemini;
use crate::storage::ForeignDatabase;
use crate::support::{Error, Result, lenient_object, limits};

const CLINE_SUFFIX: &str = ".messages.json";

/// Whether a file of this name is a conversation of Cline, of an older Gemini CLI, or of OpenCode.
pub fn is_document(name: &str) -> bool {
    let name = &name.to_ascii_lowercase();
    name.ends_with(CLINE_SUFFIX)
        || (name.starts_with("session-") && name.ends_with(".json"))
        || is_database(name)
}

fn is_database(name: &str) -> bool {
    name.starts_with("opencode") && name.ends_with(".db")
}

pub fn lines_of(path: &Path, name: &str) -> Result<Vec<Value>> {
    if is_database(&name.to_ascii_lowercase()) {
        return opencode_lines(&ForeignDatabase::open(path)?);
    }
    let mut document = read_object(path)?;
    let messages = match document["messages"].take() {
        Value::Array(messages) => messages,
        _ => Vec::new(),
    };
    let header = if gemini::is_header(&document) {
        document
    } else {
        let session = without_suffix(name, CLINE_SUFFIX);
        let about =
            read_object(&path.with_file_name(format!("{session}.json"))).unwrap_or_default();
        let directory = ["workspace_root", "cwd"]
            .iter()
            .find_map(|field| about[field].as_str());
        // The other agents' prompts were written by the leading one.
        if document["agent"]
            .as_str()
            .is_some_and(|agent| agent != "lead")
        {
            return Ok(vec![json!({ "session": session })]);
        }
        json!({"session": session, "directory": directory})
    };
    Ok([header].into_iter().chain(messages).collect())
}

fn read_object(path: &Path) -> Result<Value> {
    let failed = |error| Error::io("read", path, error);
    limits::check_bytes(
        "a conversation in one JSON document",
        path.metadata().map_err(failed)?.len() as usize,
        limits::LINE_BYTES,
    )?;
    let bytes = std::fs::read(path).map_err(failed)?;
    let text =
        crate::support::decode_text(&bytes).map_err(|error| error.about(path.to_string_lossy()))?;
    lenient_object(text.as_bytes()).ok_or_else(|| {
        Error::invalid(format!(
            "{} is not a whole JSON object; try again once its writer is done",
            path.display()
        ))
    })
}

/// `opencode run` keeps a prompt of several words in the quotes that a shell would need.
fn unquoted(text: &str) -> String {
    let inner = pattern!(r#"(?s)\A"((?:[^"\\]|\\.)*)"\s*\z"#).captures(text);
    inner.map_or_else(|| text.to_owned(), |inner| inner[1].replace("\\\"", "\""))
}

fn opencode_lines(database: &ForeignDatabase) -> Result<Vec<Value>> {
    let text = |row: &Value, column: &str| row[column].as_str().unwrap_or_default().to_owned();
    let data = |row: &Value| lenient_object(text(row, "data").as_bytes()).unwrap_or_default();
    // Ids sort by time.
    let mut blocks = HashMap::<String, BTreeMap<String, Value>>::new();
    database.for_each_row("part", &mut |row| {
        let part = data(row);
        let block = match part["type"].as_str() {
            Some("text") if part["synthetic"] != true && part["ignored"] != true => {
                json!({"type": "text", "text": unquoted(part["text"].as_str().unwrap_or_default())})
            }
            Some("tool") if part["state"]["status"] == "completed" => {
                let input = &part["state"]["input"];
                let input = json!({"command": input["command"], "filePath": input["filePath"], "todos": input["todos"]});
                json!({"type": "tool_use", "name": part["tool"], "input": input})
            }
            _ => return Ok(()),
        };
        blocks.entry(text(row, "message_id")).or_default().insert(text(row, "id"), block);
        Ok(())
    })?;
    let mut messages = HashMap::<String, BTreeMap<(i64, String), Value>>::new();
    database.for_each_row("message", &mut |row| {
        let (id, about, time) = (
            text(row, "id"),
            data(row),
            row["time_created"].as_i64().unwrap_or(0),
        );
        let content: Vec<Value> = blocks
            .remove(&id)
            .unwrap_or_default()
            .into_values()
            .collect();
        if about["summary"] != true {
            let message = json!({"id": id, "role": about["role"], "ts": time, "content": content});
            messages
                .entry(text(row, "session_id"))
                .or_default()
                .insert((time, id), message);
        }
        Ok(())
    })?;
    let mut lines = Vec::new();
    database.for_each_row("session", &mut |row| {
        if row["parent_id"].is_null() {
            lines.push(json!({"session": row["id"], "directory": row["directory"]}));
            lines.extend(
                messages
                    .remove(&text(row, "id"))
                    .unwrap_or_default()
                    .into_values(),
            );
        }
        Ok(())
    })?;
    Ok(lines)
}
