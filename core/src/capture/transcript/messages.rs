//! Conversations that are a list of messages with blocks, as Cursor, Cline and OpenCode keep them.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Transcript, planned, text_of};
use crate::capture::event::{Event, EventKind};
use crate::capture::turn_text::typed_words;
use crate::model::{Role, id_of};
use crate::support::Timestamp;

/// How many folders are looked at to turn one of Cursor's names for a workspace back into its path.
const MAX_VISITS: usize = 256;

pub fn is_cursor_line(line: &Value) -> bool {
    line["type"] == "turn_ended"
        || (line["type"].is_null()
            && line["role"].is_string()
            && line["message"]["content"].is_array())
}

impl Transcript {
    /// Adds what was said, with the id that `ingest` gives the same message. Returns false if it is blank.
    pub(super) fn push_message(&mut self, id: &str, role: Role, text: &str, time: &Value) -> bool {
        let text = if role == Role::User {
            typed_words(text)
        } else {
            text.into()
        };
        let at = time
            .as_i64()
            .map(|millis| Timestamp::from_micros(millis.saturating_mul(1000)));
        let is_said = !text.trim().is_empty();
        self.events.extend(is_said.then(|| Event {
            id: id_of(&[&self.session, id]),
            session: self.session.clone(),
            at: at.or_else(|| time.as_str()?.parse().ok()).or(self.modified),
            what: EventKind::said(role, text.into_owned()),
            is_dialog: false,
        }));
        is_said
    }

    /// Adds a tool call, by the names that the clients commonly give their tools and arguments.
    pub(super) fn push_tool(&mut self, line: &Value, id: &str, name: &Value, arguments: &Value) {
        let text = |names: &[&str]| names.iter().find_map(|name| arguments[name].as_str());
        let what = match name
            .as_str()
            .unwrap_or_default()
            .to_ascii_lowercase()
            .as_str()
        {
            "shell" | "bash" | "powershell" | "run_shell_command" | "run_terminal_cmd"
            | "execute_command" => {
                text(&["command"]).map(|command| EventKind::Ran(command.to_owned()))
            }
            "write" | "edit" | "create" | "replace" | "strreplace" | "write_file"
            | "write_to_file" | "replace_in_file" | "editor" => {
                text(&["path", "file_path", "filePath"]).and_then(|path| self.changed(path))
            }
            "todowrite" => planned(&arguments["todos"], "content"),
            "write_todos" => planned(&arguments["todos"], "description"),
            _ => None,
        };
        if let Some(what) = what {
            self.calls
                .insert(id.to_owned(), self.events.len()..self.events.len() + 1);
            self.push(line, Some(id), "tool", what);
        }
    }

    /// Drops the events of a call or a message, if they are still in this batch.
    pub(super) fn cancel_call(&mut self, id: &str) {
        for event in &mut self.events[self.calls.remove(id).unwrap_or_default()] {
            event.what = EventKind::Nothing;
            event.id = id_of(&[&event.id, "cancelled"]);
        }
    }

    /// Reads a line that `documents` made: where the next messages ran, or one message.
    pub(super) fn read_listed(&mut self, line: &Value) -> bool {
        if line["session"].is_string() {
            self.enter(&line["session"], &line["directory"]);
        } else if line["metadata"]["userRunSpan"] != 0 {
            // Cline marks so the messages that it sends in the user's name.
            self.read_blocks(line, &line["content"]);
        }
        true
    }

    pub(super) fn read_cursor(&mut self, line: &Value) -> bool {
        if !self.locations.contains_key(&self.session) {
            let path = self.lines.path.clone();
            self.is_subagent |= path
                .parent()
                .is_some_and(|folder| folder.ends_with("subagents"));
            let project = path
                .ancestors()
                .find(|folder| folder.ends_with("agent-transcripts"))
                .and_then(Path::parent);
            let name = project.and_then(|project| project.file_name()?.to_str());
            let directory = name.and_then(|name| workspace_named(Path::new("/"), name, &mut 0));
            self.enter(
                &Value::Null,
                &directory.as_deref().and_then(Path::to_str).into(),
            );
        }
        self.read_blocks(line, &line["message"]["content"]);
        true
    }

    fn read_blocks(&mut self, message: &Value, content: &Value) {
        let Some(role) = message["role"].as_str().and_then(|role| role.parse().ok()) else {
            return;
        };
        let id = message["id"]
            .as_str()
            .map_or_else(|| self.lines.offset.to_string(), str::to_owned);
        self.push_message(&id, role, &text_of(content), &message["ts"]);
        let calls = content
            .as_array()
            .into_iter()
            .flatten()
            .filter(|block| block["type"] == "tool_use");
        for (number, call) in calls.enumerate() {
            self.push_tool(
                message,
                &format!("{id}/{number}"),
                &call["name"],
                &call["input"],
            );
        }
    }
}

/// Cursor names a workspace by its path, with dashes for all else. Returns the one folder that fits.
fn workspace_named(folder: &Path, name: &str, visits: &mut usize) -> Option<PathBuf> {
    *visits += 1;
    let entries = folder
        .read_dir()
        .ok()
        .filter(|_| *visits <= MAX_VISITS)?
        .flatten();
    let mut found = entries.filter_map(|entry| {
        let own = entry.file_name();
        let own = pattern!("[^A-Za-z0-9]+").replace_all(own.to_str()?, "-");
        match name.strip_prefix(Some(own.trim_matches('-')).filter(|own| !own.is_empty())?)? {
            "" => entry.path().is_dir().then(|| entry.path()),
            rest => workspace_named(&entry.path(), rest.strip_prefix('-')?, visits),
        }
    });
    found.next().filter(|_| found.next().is_none())
}
