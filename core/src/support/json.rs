//! Helpers to read and write JSON.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::{Error, Result};
use super::limits;

/// Deserialises a request. An error names the field, and never quotes a string value.
pub fn from_json<T: DeserializeOwned>(json: Value) -> Result<T> {
    serde_path_to_error::deserialize(json).map_err(|error| {
        let path = error.path().to_string();
        let cause = error.inner().to_string();
        let cause = match cause
            .split_once("string \"")
            .zip(cause.rsplit_once("\", expected"))
        {
            Some(((before, _), (_, after))) => format!("{before}text, expected{after}"),
            None => cause.replace(", there are no fields", "; leave it out"),
        };
        let error = Error::invalid(cause.chars().take(600).collect::<String>());
        if path == "." || error.message().starts_with("unknown field") {
            error
        } else {
            error.about(path.trim_start_matches("filter."))
        }
    })
}

/// Escapes DEL and the C1 control characters in JSON text. JSON allows them unescaped, but a
/// terminal would interpret them.
pub fn harmless(json: String) -> String {
    let is_control = |c: char| ('\u{7f}'..='\u{9f}').contains(&c);
    let escape = |c: char| {
        if is_control(c) {
            format!("\\u{:04x}", c as u32)
        } else {
            c.to_string()
        }
    };
    if json.contains(is_control) {
        json.chars().map(escape).collect()
    } else {
        json
    }
}

/// Serialises a result as compact JSON.
pub fn to_text(result: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(result).map_err(Error::internal)
}

/// Parses a JSON object as JavaScript hosts write them, replacing half of a surrogate pair. Returns
/// `None` if the line is not an object in UTF-8, or is over the limits.
pub fn lenient_object(line: &[u8]) -> Option<Value> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    limits::check_json(line).ok()?;
    let repaired = || {
        // JavaScript writes a lone surrogate if it cuts a string in the middle of an emoji.
        let escapes = pattern!(
            r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})"
        );
        let text = escapes
            .replace_all(str::from_utf8(line).ok()?, |found: &regex::Captures<'_>| {
                found.get(1).map_or(&found[0], |_| "\u{fffd}").to_owned()
            });
        serde_json::from_str(&text).ok()
    };
    serde_json::from_slice(line)
        .ok()
        .or_else(repaired)
        .filter(Value::is_object)
}
