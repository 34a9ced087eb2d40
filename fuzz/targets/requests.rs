//! Checks that whatever an MCP client sends becomes one line of JSON, or nothing.
#![no_main]

// The module alone builds much faster than the whole command line.
#[allow(dead_code)]
#[path = "../../cli/src/mcp/input.rs"]
mod input;

use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let line = input::repaired(bytes);
    if line.is_empty() {
        return;
    }
    assert_eq!(line.find('\n'), Some(line.len() - 1));
    let Ok(mut message) = serde_json::from_str::<Value>(&line) else {
        return;
    };
    let schema = json!({"required": ["content"], "properties": {
        "content": {"type": "string"},
        "limit": {"type": "integer"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "findings": {"type": "array", "items": {"type": "object", "properties": {"line": {"type": "integer"}}}},
    }});
    if let Some(Value::Object(arguments)) = message.pointer_mut("/params/arguments") {
        input::coerce(arguments, schema.as_object().expect("an object"));
    }
});
