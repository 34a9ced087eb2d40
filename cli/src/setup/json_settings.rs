//! Edits memcore's entries in JSON settings in place, preserving order, comments and layout.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::{Inspection, Launch, SERVER_NAME, Server};
use crate::hook::Event;

/// Claude Code's timeout for a hook is this much longer than the hook's own time limit.
const TIMEOUT_MARGIN_SECONDS: u64 = 2;

fn parse(text: &str) -> Result<(CstRootNode, CstObject), String> {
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

fn input(value: &Value) -> CstInputValue {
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

fn value_of(object: &CstObject) -> Value {
    object.to_serde_value().unwrap_or_default()
}

fn set(object: &CstObject, name: &str, value: &Value) {
    match object.get(name) {
        Some(field) if field.to_serde_value().as_ref() == Some(value) => {}
        Some(field) => field.set_value(input(value)),
        None => drop(object.append(name, input(value))),
    }
}

fn section(object: &CstObject, name: &str) -> Result<CstObject, String> {
    object
        .object_value_or_create(name)
        .ok_or_else(|| format!("its \"{name}\" is not an object"))
}

fn objects(array: Option<CstArray>) -> Vec<CstObject> {
    array
        .iter()
        .flat_map(CstArray::elements)
        .filter_map(|element| element.as_object())
        .collect()
}

/// Whether an object or array is empty and has no comments.
fn is_blank(container: &impl ToString) -> bool {
    container
        .to_string()
        .chars()
        .all(|c| c.is_whitespace() || "{}[]".contains(c))
}

fn texts(list: &Value) -> Vec<String> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(|word| word.as_str().map(str::to_owned))
        .collect()
}

/// A hook handler's command line, split into words.
fn words_of(handler: &CstObject) -> Vec<String> {
    let fields = value_of(handler);
    let command = fields["command"].as_str().unwrap_or_default();
    if fields["args"].is_array() {
        [vec![command.to_owned()], texts(&fields["args"])].concat()
    } else {
        shlex::split(command).unwrap_or_default()
    }
}

/// memcore's handlers for one event, as `(group, handler, program)`.
fn own_handlers(
    hooks: &CstObject,
    event: &str,
    launch: &Launch,
) -> Vec<(CstObject, CstObject, String)> {
    let own = |group: &CstObject, handler: CstObject| {
        launch
            .program_of_hook(&words_of(&handler))
            .map(|program| (group.clone(), handler, program))
    };
    let groups = objects(hooks.array_value(event));
    groups
        .iter()
        .flat_map(|group| {
            objects(group.array_value("hooks"))
                .into_iter()
                .filter_map(|handler| own(group, handler))
        })
        .collect()
}

fn remove_handler(group: CstObject, handler: CstObject) {
    handler.remove();
    if group
        .array_value("hooks")
        .is_some_and(|handlers| is_blank(&handlers))
    {
        group.remove();
    }
}

pub fn add_hooks(text: &str, launch: &Launch) -> Result<String, String> {
    let (root, settings) = parse(text)?;
    let hooks = section(&settings, "hooks")?;
    for event in Event::ALL {
        let mut own = own_handlers(&hooks, event.name(), launch).into_iter();
        if let Some((_, handler, _)) = own.next() {
            set(
                &handler,
                "command",
                &launch.hook_command(&words_of(&handler)).into(),
            );
            handler
                .get("args")
                .into_iter()
                .for_each(|args| args.remove());
            own.for_each(|(group, handler, _)| remove_handler(group, handler));
            continue;
        }
        let mut handler = json!({
            "type": "command",
            "command": launch.hook_command(&[]),
            "timeout": event.time_limit().as_secs() + TIMEOUT_MARGIN_SECONDS,
        });
        if event == Event::Stop {
            handler["async"] = true.into();
        }
        let groups = hooks
            .array_value_or_create(event.name())
            .ok_or_else(|| format!("its \"{}\" is not a list", event.name()))?;
        groups.append(input(&json!({"hooks": [handler]})));
    }
    Ok(root.to_string())
}

pub fn remove_hooks(text: &str, launch: &Launch) -> Result<String, String> {
    let (root, settings) = parse(text)?;
    let Some(hooks) = settings.object_value("hooks") else {
        return Ok(text.to_owned());
    };
    let mut has_changed = false;
    for event in hooks.properties() {
        let own = own_handlers(&hooks, &event.decoded_name().unwrap_or_default(), launch);
        let had_ours = !own.is_empty();
        own.into_iter()
            .for_each(|(group, handler, _)| remove_handler(group, handler));
        if had_ours && event.array_value().is_some_and(|groups| is_blank(&groups)) {
            event.remove();
        }
        has_changed |= had_ours;
    }
    settings
        .get("hooks")
        .filter(|_| has_changed && is_blank(&hooks))
        .into_iter()
        .for_each(|empty| empty.remove());
    Ok(root.to_string())
}

pub fn find_hooks(text: &str, launch: &Launch) -> Result<Inspection, String> {
    let (_root, settings) = parse(text)?;
    let hooks = settings.object_value("hooks");
    let program = |event: Event| {
        own_handlers(hooks.as_ref()?, event.name(), launch)
            .pop()
            .map(|(.., program)| program)
    };
    let programs: Vec<_> = Event::ALL.into_iter().filter_map(program).collect();
    let obstacle = match serde_json::from_str::<Value>(text) {
        Ok(strict) => (strict["disableAllHooks"] == true)
            .then_some("disableAllHooks is on there, so no hook runs until you remove it"),
        Err(_) => Some(
            "Claude Code takes neither comments nor trailing commas, so no hook runs until you \
             remove them",
        ),
    };
    Ok(Inspection {
        is_complete: programs.len() == Event::ALL.len(),
        programs,
        obstacle,
    })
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
