//! The lines of a Codex rollout.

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
            ("response_item", "function_call" | "custom_tool_call") => {
                self.read_tool_call(line, payload)
            }
            ("event_msg" | "response_item" | "turn_context" | "compacted", _) => {}
            _ => return false,
        }
        true
    }

    fn read_message(&mut self, line: &Value, role: Role, content: &Value) {
        let what = EventKind::said(role, text_of(content));
        // Some Codex versions write each message twice, in two formats.
        if self.events.last().is_none_or(|last| last.what != what) {
            self.push(line, None, "", what);
        }
    }

    fn read_tool_call(&mut self, line: &Value, call: &Value) {
        let arguments: Value = call["arguments"]
            .as_str()
            .and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default();
        let happenings: Vec<EventKind> = match call["name"].as_str().unwrap_or_default() {
            "shell" | "shell_command" | "exec_command" => command_of(&arguments)
                .map(EventKind::Ran)
                .into_iter()
                .collect(),
            "update_plan" => planned(&arguments["plan"], "step").into_iter().collect(),
            "apply_patch" => {
                let patch = call["input"]
                    .as_str()
                    .or(arguments["input"].as_str())
                    .unwrap_or_default();
                let paths = patch.lines().filter_map(|line| {
                    line.strip_prefix("*** Update File: ")
                        .or(line.strip_prefix("*** Add File: "))
                });
                paths.filter_map(|path| self.changed(path.trim())).collect()
            }
            _ => Vec::new(),
        };
        for (number, what) in happenings.into_iter().enumerate() {
            self.push(line, call["call_id"].as_str(), &number.to_string(), what);
        }
    }
}

fn command_of(arguments: &Value) -> Option<String> {
    let command = arguments.get("command").or(arguments.get("cmd"))?;
    let Some(words) = command.as_array() else {
        return command.as_str().map(str::to_owned);
    };
    match words.iter().filter_map(Value::as_str).collect::<Vec<_>>()[..] {
        [_, "-lc" | "-c", script] => Some(script.to_owned()),
        ref words => shlex::try_join(words.iter().copied()).ok(),
    }
}
