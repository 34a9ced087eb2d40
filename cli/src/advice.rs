//! Rewrites the library's messages for the command line: operations become commands, and options
//! become flags.
//!
//! The library writes an operation as `` `set_config(capture.mode, auto)` `` and an option as
//! ``the option `map` ``.

use serde_json::Value;

/// The command for each operation that a message may name.
const COMMANDS: [(&str, &str); 32] = [
    ("copy_to", "db copy"),
    ("grant", "db grant"),
    ("revoke", "db revoke"),
    ("upgrade", "db upgrade"),
    ("alias_peer", "peer alias"),
    ("backup", "backup"),
    ("check", "doctor"),
    ("config", "config list"),
    ("export", "export"),
    ("get", "get"),
    ("get_config", "config get"),
    ("history", "history"),
    ("import_file", "import"),
    ("include_project", "project include"),
    ("ingest_files", "store"),
    ("merge_peers", "peer merge"),
    ("merge_projects", "project merge"),
    ("mirror", "mirror"),
    ("peers", "peer list"),
    ("project_id", "project id"),
    ("projects", "project list"),
    ("list", "list"),
    ("recover", "recover"),
    ("reindex", "reindex"),
    ("restore", "restore"),
    ("sessions", "sessions list"),
    ("set_config", "config set"),
    ("set_model", "model set"),
    ("sweep", "sweep --yes"),
    ("unset_config", "config unset"),
    ("update", "edit"),
    ("warm_up", "model download"),
];
/// The fields of a result that hold the library's messages and never a user's text.
const REPORT_FIELDS: [&str; 4] = ["warnings", "errors", "error", "findings"];
/// The string fields to translate.
const MESSAGE_FIELDS: [&str; 3] = ["message", "remedy", "help"];

/// Rewrites the operations and options in `message` as commands and flags.
pub fn with_commands(message: &str) -> String {
    let mut translated = String::with_capacity(message.len());
    let mut rest = message;
    while let Some((before, after)) = rest.split_once('`') {
        let Some((span, after)) = after.split_once('`') else {
            break;
        };
        rest = after;
        if let Some(before) = before.strip_suffix("the option ") {
            translated.extend([before, &flag(span)]);
            rest = after
                .strip_prefix(" as")
                .filter(|value| value.starts_with(' '))
                .unwrap_or(after);
        } else {
            translated.extend([before, "`", command(span).as_deref().unwrap_or(span), "`"]);
        }
    }
    translated + rest
}

/// A health check's remedy, ready to be pasted into a shell.
pub fn remedy(text: &str) -> String {
    with_commands(text).replace('`', "")
}

/// Translates the messages in a result that is about to be printed as JSON.
pub fn translate_json(result: &mut Value) {
    match result {
        Value::Array(items) => items.iter_mut().for_each(translate_json),
        Value::Object(fields) => {
            for (name, value) in fields {
                match value {
                    Value::String(text) if name == "remedy" => *text = remedy(text),
                    Value::String(text) if MESSAGE_FIELDS.contains(&name.as_str()) => {
                        *text = with_commands(text)
                    }
                    report if REPORT_FIELDS.contains(&name.as_str()) => translate_json(report),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

/// The command line for a call such as `reindex(rebuild=true)`, if the operation is known.
fn command(call: &str) -> Option<String> {
    let (operation, arguments) = call.strip_suffix(')')?.split_once('(')?;
    let (_, command) = COMMANDS.iter().find(|(known, _)| *known == operation)?;
    let mut words = vec![format!("memcore {command}")];
    for argument in arguments
        .split(", ")
        .filter(|argument| !argument.is_empty())
    {
        let is_name = |name: &str| {
            name.bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte == b'_')
        };
        words.push(
            match argument.split_once('=').filter(|(name, _)| is_name(name)) {
                Some((name, "true")) => flag(name),
                Some((name, value)) => format!("{} {value}", flag(name)),
                None => argument.to_owned(),
            },
        );
    }
    Some(words.join(" "))
}

fn flag(option: &str) -> String {
    match option {
        "map_projects" => "--map-project".to_owned(),
        _ => format!("--{}", option.replace('_', "-")),
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use clap::CommandFactory;

    use super::{command, with_commands};

    #[test]
    fn operations_become_commands_and_options_become_flags() {
        for (message, expected) in [
            (
                "run `reindex(rebuild=true)`",
                "run `memcore reindex --rebuild`",
            ),
            (
                "run `set_config(half_life.x, DAYS)`",
                "run `memcore config set half_life.x DAYS`",
            ),
            ("pass the option `encoding` as gbk", "pass --encoding gbk"),
            (
                "pass the option `allow_public` to skip",
                "pass --allow-public to skip",
            ),
            (
                "as with `ruff check` or `f(x)`, `",
                "as with `ruff check` or `f(x)`, `",
            ),
        ] {
            assert_eq!(with_commands(message), expected);
        }
    }

    /// Collects each `name(…)` in backticks in the library's code, outside comments and tests.
    fn named_operations(folder: &Path, found: &mut Vec<String>) {
        for path in folder
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            if path.is_dir() {
                named_operations(&path, found);
            } else if !path.ends_with("tests.rs")
                && let Ok(code) = std::fs::read_to_string(&path)
            {
                let lines = code
                    .lines()
                    .filter(|line| !line.trim_start().starts_with("//"));
                let spans = lines.flat_map(|line| line.split('`').skip(1).step_by(2));
                let is_name = |name: &str| {
                    name.len() > 2
                        && name
                            .bytes()
                            .all(|byte| byte.is_ascii_lowercase() || byte == b'_')
                };
                found.extend(
                    spans
                        .filter(|span| {
                            span.ends_with(')')
                                && span.split_once('(').is_some_and(|(name, _)| is_name(name))
                        })
                        .map(str::to_owned),
                );
            }
        }
    }

    #[test]
    fn every_operation_that_the_library_names_has_a_real_command() {
        let mut calls = Vec::new();
        named_operations(
            &Path::new(env!("CARGO_MANIFEST_DIR")).join("../core/src"),
            &mut calls,
        );
        assert!(calls.len() > 40, "{calls:?}");
        for call in calls {
            let line = command(&call).unwrap_or_else(|| panic!("add {call} to COMMANDS"));
            let mut grammar = crate::Cli::command();
            for word in line.split(' ').skip(1) {
                if let Some(flag) = word.strip_prefix("--") {
                    assert!(
                        grammar
                            .get_arguments()
                            .any(|argument| argument.get_long() == Some(flag)),
                        "{line}"
                    );
                } else if grammar.has_subcommands() {
                    grammar = grammar
                        .find_subcommand(word)
                        .unwrap_or_else(|| panic!("{line}"))
                        .clone();
                }
            }
        }
    }
}
