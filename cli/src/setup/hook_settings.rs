//! Edits memcore's hooks in a client's JSON settings.
//!
//! Cursor and Copilot list an event's handlers directly. The others put them in groups.

use jsonc_parser::cst::CstObject;
use serde_json::{Value, json};

use super::json_settings::{input, is_blank, objects, parse, section, set, texts, value_of};
use super::{Inspection, Launch};
use crate::hook::{Event, HookClient};

/// A client's timeout for a hook is this much longer than the hook's own time limit.
const TIMEOUT_MARGIN_SECONDS: u64 = 2;
const CODEX_END_SECONDS: u64 = 3;

/// A hook handler's command line, split into words.
fn words_of(handler: &CstObject) -> Vec<String> {
    let fields = value_of(handler);
    let command = fields["command"].as_str().unwrap_or_default();
    if fields["args"].is_array() {
        [vec![command.to_owned()], texts(&fields["args"])].concat()
    } else {
        shlex::split(command.trim_start_matches("& ")).unwrap_or_default()
    }
}

/// One of memcore's handlers, with the group that it is in, if any.
struct Handler {
    group: Option<CstObject>,
    object: CstObject,
    program: String,
}

impl Handler {
    fn remove(self) {
        self.object.remove();
        self.group
            .filter(|group| {
                group
                    .array_value("hooks")
                    .is_some_and(|handlers| is_blank(&handlers))
            })
            .into_iter()
            .for_each(CstObject::remove);
    }
}

fn own_handlers(hooks: &CstObject, event: &str, launch: &Launch) -> Vec<Handler> {
    let handlers = objects(hooks.array_value(event))
        .into_iter()
        .flat_map(|entry| match entry.array_value("hooks") {
            Some(grouped) => objects(Some(grouped))
                .into_iter()
                .map(|object| (Some(entry.clone()), object))
                .collect(),
            None => vec![(None, entry)],
        });
    handlers
        .filter_map(|(group, object)| {
            Some(Handler {
                program: launch.program_of_hook(&words_of(&object))?,
                group,
                object,
            })
        })
        .collect()
}

/// On Windows, Claude Code may use either of two shells, so it gets the program and its arguments apart.
fn command_fields(
    client: HookClient,
    launch: &Launch,
    earlier: &[String],
) -> (Value, Option<Value>) {
    match launch.hook_words(client, earlier).split_first() {
        Some((program, arguments)) if cfg!(windows) && client == HookClient::ClaudeCode => {
            (json!(program), Some(json!(arguments)))
        }
        _ => (launch.hook_command(client, earlier).into(), None),
    }
}

fn new_entry(client: HookClient, event: Event, launch: &Launch) -> Value {
    let seconds = client.time_limit(event).as_secs() + TIMEOUT_MARGIN_SECONDS;
    let (command, arguments) = command_fields(client, launch, &[]);
    let timeout = match (client, event) {
        (HookClient::Cursor, _) => return json!({"command": command, "timeout": seconds}),
        (HookClient::Copilot, _) => {
            return json!({"type": "command", "command": command, "timeoutSec": seconds});
        }
        (HookClient::Gemini, _) => seconds * 1000,
        (HookClient::Codex, Event::SessionEnd) => CODEX_END_SECONDS,
        _ => seconds,
    };
    let mut handler = json!({"type": "command", "command": command, "timeout": timeout});
    if let Some(arguments) = arguments {
        handler["args"] = arguments;
    }
    if (client, event) == (HookClient::ClaudeCode, Event::Stop) {
        handler["async"] = true.into();
    }
    json!({"hooks": [handler]})
}

pub fn add_hooks(text: &str, client: HookClient, launch: &Launch) -> Result<String, String> {
    let (root, settings) = parse(text)?;
    if matches!(client, HookClient::Cursor | HookClient::Copilot)
        && settings.get("version").is_none()
    {
        set(&settings, "version", &1.into());
    }
    // Gemini's servers are in the same file, which is left alone if either part is broken.
    if client == HookClient::Gemini && settings.get("mcpServers").is_some() {
        section(&settings, "mcpServers")?;
    }
    let hooks = section(&settings, "hooks")?;
    for &(name, event) in client.events() {
        let mut own = own_handlers(&hooks, name, launch).into_iter();
        let Some(Handler { object, .. }) = own.next() else {
            let entries = hooks
                .array_value_or_create(name)
                .ok_or_else(|| format!("its \"{name}\" is not a list"))?;
            entries.append(input(&new_entry(client, event, launch)));
            continue;
        };
        let (command, arguments) = command_fields(client, launch, &words_of(&object));
        set(&object, "command", &command);
        match arguments {
            Some(arguments) => set(&object, "args", &arguments),
            None => object
                .get("args")
                .into_iter()
                .for_each(|args| args.remove()),
        }
        own.for_each(Handler::remove);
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
        own.into_iter().for_each(Handler::remove);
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

pub fn find_hooks(text: &str, client: HookClient, launch: &Launch) -> Result<Inspection, String> {
    let (_root, settings) = parse(text)?;
    let hooks = settings.object_value("hooks");
    let program = |(name, _): &(&str, Event)| {
        own_handlers(hooks.as_ref()?, name, launch)
            .pop()
            .map(|handler| handler.program)
    };
    let programs: Vec<_> = client.events().iter().filter_map(program).collect();
    let fields = value_of(&settings);
    let obstacle = if fields["disableAllHooks"] == true {
        Some("disableAllHooks is on there, so no hook runs until you remove it")
    } else if fields["hooksConfig"]["enabled"] == false {
        Some("hooksConfig.enabled is off there, so no hook runs until you remove it")
    } else {
        let is_refused =
            client == HookClient::ClaudeCode && serde_json::from_str::<Value>(text).is_err();
        is_refused.then_some("Claude Code takes neither comments nor trailing commas, so no hook runs until you remove them")
    };
    Ok(Inspection {
        is_complete: programs.len() == client.events().len(),
        programs,
        obstacle,
    })
}
