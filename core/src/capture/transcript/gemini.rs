//! The lines of a Gemini CLI chat.

use serde_json::Value;

use super::{Transcript, text_of};
use crate::capture::event::EventKind;
use crate::model::Role;

pub fn is_header(line: &Value) -> bool {
    line["sessionId"].is_string() && line["projectHash"].is_string()
}

impl Transcript {
    pub(super) fn read_gemini(&mut self, line: &Value) -> bool {
        if is_header(line) {
            self.is_subagent |= line["kind"] == "subagent";
            // The chat does not say where it ran, but a file beside its folder does.
            let marker = self
                .lines
                .path
                .ancestors()
                .nth(2)
                .map(|folder| folder.join(".project_root"));
            let directory = marker.and_then(|file| crate::support::text_of_file(&file));
            self.enter(
                &line["sessionId"],
                &directory.as_deref().map(str::trim).into(),
            );
            // An older Gemini CLI has the messages in the same object.
            line["messages"]
                .as_array()
                .into_iter()
                .flatten()
                .for_each(|message| self.read_gemini_message(message));
        } else if let Some(id) = line["$rewindTo"].as_str() {
            self.rewind_gemini(line, id);
        } else if let Some(messages) = line["$set"]["messages"].as_array() {
            let new: Vec<_> = messages
                .iter()
                .filter(|message| self.position_of(message["id"].as_str()).is_none())
                .collect();
            new.into_iter()
                .for_each(|message| self.read_gemini_message(message));
        } else {
            self.read_gemini_message(line);
        }
        true
    }

    fn position_of(&self, id: Option<&str>) -> Option<usize> {
        self.messages
            .iter()
            .rposition(|(known, _)| Some(known.as_str()) == id)
    }

    fn read_gemini_message(&mut self, message: &Value) {
        let (Some(id), Some(kind @ ("user" | "gemini"))) =
            (message["id"].as_str(), message["type"].as_str())
        else {
            return;
        };
        // A later line with the same id replaces the earlier one.
        self.cancel_call(id);
        let first = self.events.len();
        let parts = message["content"].as_array().map(|parts| {
            parts
                .iter()
                .filter(|part| part["thought"] != true)
                .cloned()
                .collect()
        });
        let text = text_of(parts.as_ref().unwrap_or(&message["content"]));
        let text = text
            .split("--- Content from referenced files ---")
            .next()
            .unwrap_or_default();
        let role = if kind == "user" {
            Role::User
        } else {
            Role::Assistant
        };
        let is_said = self.push_message(id, role, text, &message["timestamp"]);
        for call in message["toolCalls"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|call| call["status"] == "success")
        {
            let name = call["id"].as_str().map_or_else(
                || format!("{id}/{}", self.events.len() - first),
                str::to_owned,
            );
            self.push_tool(message, &name, &call["name"], &call["args"]);
        }
        self.calls.insert(id.to_owned(), first..self.events.len());
        if self.position_of(Some(id)).is_none() {
            self.messages
                .push((id.to_owned(), is_said && role == Role::User));
        }
    }

    fn rewind_gemini(&mut self, line: &Value, id: &str) {
        let dropped = self
            .position_of(Some(id))
            .map(|position| self.messages.split_off(position));
        let turns = dropped
            .iter()
            .flatten()
            .filter(|(_, is_users)| *is_users)
            .count();
        self.push(
            line,
            Some(id),
            "rewind",
            EventKind::RolledBack(turns as u32),
        );
    }
}
