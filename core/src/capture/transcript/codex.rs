//! The lines of a Codex rollout.

use std::path::Path;

use serde_json::Value;

use super::{Transcript, planned, text_of};
use crate::capture::event::EventKind;
use crate::model::Role;

impl Transcript {
    /// Returns whether the line is of a type that Codex writes.
    pub(super) fn read_codex(&mut self, line: &Value) -> bool {
        let payload = &line["payload"];
        let kind = payload["type"].as_str().unwrap_or_default();
        let item = &payload["item"];
        match (line["type"].as_str().unwrap_or_default(), kind) {
            ("session_meta", _) => {
                self.is_subagent |= is_of_subagent(payload);
                self.enter(&payload["id"], &payload["cwd"]).remote =
                    payload["git"]["repository_url"].as_str().map(str::to_owned);
            }
            // `response_item` repeats these messages, with injected context among them.
            ("event_msg", "user_message") => {
                self.read_message(line, Role::User, &payload["message"])
            }
            ("event_msg", "agent_message") => {
                self.read_message(line, Role::Assistant, &payload["message"])
            }
            ("event_msg", "item_completed") if item["type"] == "UserMessage" => {
                self.read_message(line, Role::User, &item["content"])
            }
            ("event_msg", "item_completed") if item["type"] == "AgentMessage" => {
                self.read_message(line, Role::Assistant, &item["content"])
            }
            ("event_msg", "item_completed") => self.read_item(line, item),
            ("event_msg", "thread_rolled_back") => {
                let turns = payload["num_turns"].as_u64().unwrap_or(0);
                self.push(
                    line,
                    None,
                    "",
                    EventKind::RolledBack(turns.try_into().unwrap_or(u32::MAX)),
                );
            }
            ("response_item", "function_call" | "custom_tool_call") => {
                self.read_tool_call(line, payload)
            }
            ("event_msg" | "response_item" | "turn_context" | "compacted", _) => {}
            _ => return false,
        }
        true
    }

    fn read_message(&mut self, line: &Value, role: Role, content: &Value) {
        let text = text_of(content);
        // An editor puts its open tabs and selection before the request.
        let heading = pattern!(r"(?m)^## My request(?: for Codex)?:")
            .find_iter(&text)
            .last();
        let start = heading
            .filter(|_| role == Role::User)
            .map_or(0, |heading| heading.end());
        let what = EventKind::said(role, text[start..].to_owned());
        // Some Codex versions write each message twice, in two formats.
        if self.events.last().is_none_or(|last| last.what != what) {
            // The event's id comes from the whole text.
            self.push(line, None, "", EventKind::said(role, text));
            if let Some(event) = self.events.last_mut() {
                event.what = what;
            }
        }
    }

    fn read_tool_call(&mut self, line: &Value, call: &Value) {
        let arguments: Value = call["arguments"]
            .as_str()
            .and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default();
        let happenings = match call["name"].as_str().unwrap_or_default() {
            "shell" | "shell_command" | "exec_command" => self.read_command(&arguments),
            "update_plan" => planned(&arguments["plan"], "step").into_iter().collect(),
            "apply_patch" => {
                let patch = call["input"].as_str().or(arguments["input"].as_str());
                self.read_patch(patch.unwrap_or_default(), "")
            }
            _ => Vec::new(),
        };
        self.push_call(line, &call["call_id"], happenings);
    }

    /// Reads a command or a change that has finished. In code mode, nothing else records it.
    fn read_item(&mut self, line: &Value, item: &Value) {
        let happenings = match (item["type"].as_str(), item["status"].as_str()) {
            (_, Some("declined")) | (Some("FileChange"), Some("failed")) => {
                let call = item["id"].as_str().and_then(|name| self.calls.remove(name));
                for event in &mut self.events[call.unwrap_or_default()] {
                    event.what = EventKind::Nothing;
                }
                return;
            }
            (Some("CommandExecution"), _) => self.read_command(item),
            (Some("FileChange"), _) => {
                let changes = item["changes"].as_object().into_iter().flatten();
                let kept = changes.filter(|(_, change)| change["type"] != "delete");
                kept.filter_map(|(path, _)| self.changed(path)).collect()
            }
            _ => Vec::new(),
        };
        // A call and its item have one id, and count once.
        if !item["id"]
            .as_str()
            .is_some_and(|name| self.calls.contains_key(name))
        {
            self.push_call(line, &item["id"], happenings);
        }
    }

    fn push_call(&mut self, line: &Value, name: &Value, happenings: Vec<EventKind>) {
        let first = self.events.len();
        for (number, what) in happenings.into_iter().enumerate() {
            self.push(line, name.as_str(), &number.to_string(), what);
        }
        if let Some(name) = name.as_str().filter(|_| self.events.len() > first) {
            self.calls.insert(name.to_owned(), first..self.events.len());
        }
    }

    /// A shell command, or the files of the patch that it applies.
    fn read_command(&mut self, arguments: &Value) -> Vec<EventKind> {
        let Some(command) = command_of(arguments) else {
            return Vec::new();
        };
        match pattern!(r#"^\s*(?:cd ['"]?([^&'"]+?)['"]? *&& *)?apply_?patch\s"#).captures(&command)
        {
            Some(found) => {
                self.read_patch(&command, found.get(1).map_or("", |folder| folder.as_str()))
            }
            None => vec![EventKind::Ran(command)],
        }
    }

    fn read_patch(&mut self, patch: &str, folder: &str) -> Vec<EventKind> {
        let paths = patch.lines().filter_map(|line| {
            line.strip_prefix("*** Update File: ")
                .or(line.strip_prefix("*** Add File: "))
        });
        paths
            .filter_map(|path| self.changed(&Path::new(folder).join(path.trim()).to_string_lossy()))
            .collect()
    }
}

fn command_of(arguments: &Value) -> Option<String> {
    let command = arguments.get("command").or(arguments.get("cmd"))?;
    let Some(words) = command.as_array() else {
        return command.as_str().map(str::to_owned);
    };
    match words.iter().filter_map(Value::as_str).collect::<Vec<_>>()[..] {
        [_, "-lc" | "-c" | "/c" | "-Command", script] | [_, "-NoProfile", "-Command", script] => {
            Some(script.to_owned())
        }
        ["apply_patch" | "applypatch", patch] => Some(format!("apply_patch\n{patch}")),
        ref words => shlex::try_join(words.iter().copied()).ok(),
    }
}

/// Whether a session's metadata says that its "user" is another agent.
fn is_of_subagent(metadata: &Value) -> bool {
    !metadata["source"]["subagent"].is_null()
}
