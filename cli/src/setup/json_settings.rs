//! Edits memcore's entries in JSON settings in place, preserving order, comments and layout.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::{Inspection, SERVER_NAME, Server};

pub(super) fn parse(text: &str) -> Result<(CstRootNode, CstObject), String> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let root = CstRootNode::parse(text, &options)
        .map_err(|error| format!("it is not valid JSON: {error}"))?;
    let object = root
        .object_value_or_create()
        .ok_or("it does not hold a JSON object")?;
    Ok((root, object))
}

pub(super) fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(name, field)| (name.clone(), input(field)))
                .collect(),
        ),
    }
}

pub(super) fn value_of(object: &CstObject) -> Value {
    object.to_serde_value().unwrap_or_default()
}

pub(super) fn set(object: &CstObject, name: &str, value: &Value) {
    match object.get(name) {
        Some(field) if field.to_serde_value().as_ref() == Some(value) => {}
        Some(field) => field.set_value(input(value)),
        None => drop(object.append(name, input(value))),
    }
}

pub(super) fn section(object: &CstObject, name: &str) -> Result<CstObject, String> {
    object
        .object_value_or_create(name)
        .ok_or_else(|| format!("its \"{name}\" is not an object"))
}

pub(super) fn objects(array: Option<CstArray>) -> Vec<CstObject> {
    array
        .iter()
        .flat_map(CstArray::elements)
        .filter_map(|element| element.as_object())
        .collect()
}

/// Whether an object or array is empty and has no comments.
pub(super) fn is_blank(container: &impl ToString) -> bool {
    container
        .to_string()
        .chars()
        .all(|c| c.is_whitespace() || "{}[]".contains(c))
}

pub(super) fn texts(list: &Value) -> Vec<String> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(|word| word.as_str().map(str::to_owned))
        .collect()
}

/// The object that holds a server's command. Cline's CLI nests it in `transport`.
fn command_object(entry: CstObject) -> CstObject {
    entry.object_value("transport").unwrap_or(entry)
}

fn is_ours(entry: &CstObject) -> bool {
    value_of(&command_object(entry.clone()))["args"]
        .as_array()
        .is_some_and(|args| args.contains(&"mcp".into()))
}

/// The table of servers under `keys`, and memcore's entry in it.
fn own_server(settings: CstObject, keys: &[String]) -> Option<(CstObject, CstObject)> {
    let servers = keys
        .iter()
        .try_fold(settings, |object, key| object.object_value(key))?;
    servers
        .object_value(SERVER_NAME)
        .filter(is_ours)
        .map(|entry| (servers, entry))
}

/// Adds or updates memcore's entry. Keeps what the user has added to it, such as tools to approve.
pub fn add_server(text: &str, keys: &[String], server: &Server) -> Result<String, String> {
    let (root, settings) = parse(text)?;
    let entry = section(
        &keys
            .iter()
            .try_fold(settings, |object, key| section(&object, key))?,
        SERVER_NAME,
    )?;
    if !entry.properties().is_empty() && !is_ours(&entry) {
        return Err(format!(
            "it has another program's server under the name {SERVER_NAME}; rename that"
        ));
    }
    let entry = command_object(entry);
    for (name, value) in server
        .fields
        .iter()
        .filter(|(name, _)| entry.get(name).is_none())
    {
        set(&entry, name, value);
    }
    set(&entry, "command", &json!(server.command));
    set(
        &entry,
        "args",
        &json!(server.args(&texts(&value_of(&entry)["args"]))),
    );
    for (name, value) in &server.env {
        set(&section(&entry, "env")?, name, &json!(value));
    }
    Ok(root.to_string())
}

pub fn remove_server(text: &str, keys: &[String]) -> Result<String, String> {
    let (root, settings) = parse(text)?;
    let Some((servers, _)) = own_server(settings, keys) else {
        return Ok(text.to_owned());
    };
    servers
        .get(SERVER_NAME)
        .into_iter()
        .for_each(|entry| entry.remove());
    Ok(root.to_string())
}

/// Our entry as `claude mcp add` takes it: `--env` with each variable, then `--` and the command.
pub fn server_words(text: &str, keys: &[String]) -> Result<Option<Vec<String>>, String> {
    let (_root, settings) = parse(text)?;
    Ok(own_server(settings, keys).map(|(_, entry)| {
        let entry = value_of(&entry);
        let variables = entry["env"].as_object().into_iter().flatten();
        let env = variables.flat_map(|(name, value)| {
            [
                "--env".to_owned(),
                format!("{name}={}", value.as_str().unwrap_or_default()),
            ]
        });
        env.chain(texts(&json!(["--", entry["command"]])))
            .chain(texts(&entry["args"]))
            .collect()
    }))
}

pub fn find_server(text: &str, keys: &[String]) -> Result<Inspection, String> {
    let (_root, settings) = parse(text)?;
    let Some((_, entry)) = own_server(settings, keys) else {
        return Ok(Inspection::default());
    };
    let obstacle = (value_of(&entry)["disabled"] == true).then_some("the server is disabled there");
    let program = value_of(&command_object(entry))["command"]
        .as_str()
        .unwrap_or_default()
        .to_owned();
    Ok(Inspection {
        programs: vec![program],
        is_complete: true,
        obstacle,
    })
}
