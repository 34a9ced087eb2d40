//! The lines of a GitHub Copilot CLI session.

use serde_json::Value;

use super::Transcript;
use crate::model::Role;

pub fn is_event(line: &Value) -> bool {
    line["data"].is_object() && line["type"].as_str().is_some_and(|kind| kind.contains('.'))
}

impl Transcript {
    pub(super) fn read_copilot(&mut self, line: &Value) -> bool {
        let (data, id) = (&line["data"], line["id"].as_str().unwrap_or_default());
        // Skills and other agents send messages too, and name themselves as the source.
        let is_human = data["source"]
            .as_str()
            .is_none_or(|source| source == "user");
        let text = data["content"].as_str().unwrap_or_default();
        match line["type"].as_str().unwrap_or_default() {
            _ if line["agentId"].is_string() || data["parentToolCallId"].is_string() => {}
            "session.start" | "session.resume" => {
                self.enter(&data["sessionId"], &data["context"]["cwd"]);
            }
            "user.message" if is_human => {
                self.push_message(id, Role::User, text, &line["timestamp"]);
            }
            "assistant.message" => {
                self.push_message(id, Role::Assistant, text, &line["timestamp"]);
            }
            "tool.execution_start" => self.push_tool(
                line,
                data["toolCallId"].as_str().unwrap_or(id),
                &data["toolName"],
                &data["arguments"],
            ),
            "tool.execution_complete"
                if data["error"]["code"] == "denied" || data["error"]["code"] == "rejected" =>
            {
                self.cancel_call(data["toolCallId"].as_str().unwrap_or_default());
            }
            _ => {}
        }
        true
    }
}
