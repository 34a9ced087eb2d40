//! Takes requests and arguments as models and their hosts really send them.

use serde_json::{Map, Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};

/// A request that cannot be read is passed on as a call of this tool, so that it gets an answer.
pub const UNREADABLE: &str = "(unreadable request)";
/// How much of the start and the end of such a request is searched for its id.
const ID_SEARCH_BYTES: usize = 200;

/// Standard input, with each line made readable.
pub fn repaired_stdin() -> impl AsyncRead + Send + Unpin + 'static {
    let (mut sender, receiver) = tokio::io::duplex(1 << 16);
    tokio::spawn(async move {
        let mut input = BufReader::new(tokio::io::stdin());
        loop {
            let mut line = Vec::new();
            let read = (&mut input)
                .take(memcore::limits::LINE_BYTES as u64)
                .read_until(b'\n', &mut line)
                .await;
            if !read.is_ok_and(|length| length > 0)
                || sender.write_all(repaired(&line).as_bytes()).await.is_err()
            {
                return;
            }
        }
    });
    receiver
}

/// The line as a message that the server can read, or nothing if no answer could be addressed.
pub fn repaired(line: &[u8]) -> String {
    let unreadable = |id: Value| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": UNREADABLE}});
    let Some(mut message) = memcore::call::lenient_object(line) else {
        return id_in(line)
            .map(|id| format!("{}\n", unreadable(id)))
            .unwrap_or_default();
    };
    if let Some(arguments) = message.pointer_mut("/params/arguments")
        && let Some(text) = arguments.as_str()
    {
        *arguments = memcore::call::lenient_object(text.as_bytes()).unwrap_or_else(|| {
            if text.trim().is_empty() {
                json!({})
            } else {
                text.into()
            }
        });
    }
    let is_request = message["id"].is_string() || message["id"].is_i64();
    let is_reply = message.get("result").or(message.get("error")).is_some();
    if is_request
        && !is_reply
        && serde_json::from_value::<rmcp::model::ClientJsonRpcMessage>(message.clone()).is_err()
    {
        message = unreadable(message["id"].take());
    }
    format!("{message}\n")
}

/// Hosts put the id first or last.
fn id_in(line: &[u8]) -> Option<Value> {
    let ends = [
        &line[..line.len().min(ID_SEARCH_BYTES)],
        &line[line.len().saturating_sub(ID_SEARCH_BYTES)..],
    ];
    let [start, end] = ends.map(String::from_utf8_lossy);
    let before_params = start.split("\"params\"").next().unwrap_or_default();
    let after = before_params
        .split_once("\"id\"")
        .or(end.rsplit_once("\"id\""))?
        .1
        .trim_start()
        .strip_prefix(':')?;
    let id = serde_json::Deserializer::from_str(if after.trim_start().starts_with('"') {
        after
    } else {
        after.split([',', '}']).next()?
    })
    .into_iter::<Value>()
    .next()?
    .ok()?;
    (id.is_string() || id.is_i64()).then_some(id)
}

/// Gives each argument the type that the schema names, and drops the optional ones that are empty.
pub fn coerce(arguments: &mut Map<String, Value>, schema: &Map<String, Value>) {
    let is_required = |name: &str| {
        schema
            .get("required")
            .and_then(Value::as_array)
            .is_some_and(|all| all.contains(&name.into()))
    };
    // The word may be what a memory or a search is about.
    let is_blank = |name: &str, text: &str| {
        text.trim().is_empty() || (text == "null" && !["content", "query"].contains(&name))
    };
    arguments.retain(|name, value| {
        !(value.is_null()
            || (!is_required(name) && value.as_str().is_some_and(|text| is_blank(name, text))))
    });
    for (name, value) in arguments.iter_mut() {
        if let Some(own) = schema.get("properties").and_then(|all| all.get(name)) {
            coerce_value(value, own);
        }
    }
    arguments.retain(|_, value| !value.is_null());
}

fn coerce_value(value: &mut Value, schema: &Value) {
    let kind = schema["type"].as_str().unwrap_or_default();
    let parsed = value
        .as_str()
        .filter(|_| kind != "string")
        .map(str::trim)
        .and_then(|text| match text {
            "True" | "False" => Some((text == "True").into()),
            "None" => Some(Value::Null),
            // Python writes a list with single quotes.
            _ if text.starts_with("['") && !text.contains('"') => {
                serde_json::from_str(&text.replace('\'', "\"")).ok()
            }
            _ => serde_json::from_str::<Value>(text).ok(),
        });
    match parsed {
        Some(parsed)
            if kind != "array" || parsed.is_array() || parsed.is_object() || parsed.is_null() =>
        {
            *value = parsed
        }
        _ => {}
    }
    match (kind, &mut *value) {
        ("string", Value::Number(_) | Value::Bool(_)) => *value = value.to_string().into(),
        ("integer", Value::Number(number)) => {
            if let Some(whole) = number
                .as_f64()
                .filter(|float| number.is_f64() && float.fract() == 0.0)
            {
                *value = (whole as i64).into();
            }
        }
        ("array", Value::Array(items)) => {
            items.retain(|item| {
                !item.is_null() && !item.as_str().is_some_and(|text| text.trim().is_empty())
            });
            items
                .iter_mut()
                .for_each(|item| coerce_value(item, &schema["items"]));
        }
        ("array", Value::String(_) | Value::Object(_) | Value::Number(_)) => {
            *value = json!([value.take()]);
            coerce_value(value, schema);
        }
        ("object", Value::Object(fields)) => schema
            .as_object()
            .into_iter()
            .for_each(|schema| coerce(fields, schema)),
        _ => {}
    }
}
