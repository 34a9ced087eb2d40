//! Reads coding agents' transcripts. Their formats are undocumented and keep changing, so anything
//! unknown is skipped.

mod claude;
mod codex;
mod copilot;
mod dialogs;
mod documents;
mod files;
mod gemini;
mod lines;
mod messages;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub(crate) use self::files::{checksum_before, open, open_at, transcripts_under};
use self::lines::Lines;
use super::event::{Event, EventKind, Task};
use crate::anchor::Tree;
use crate::model::{FileRef, id_of};
use crate::support::{Result, Timestamp};

const BATCH_EVENTS: usize = 512;
const BATCH_BYTES: u64 = 16 << 20;

/// Where a session ran.
#[derive(Debug, Clone, Default)]
pub struct SessionLocation {
    pub directory: Option<String>,
    pub remote: Option<String>,
}

/// A reader that turns a transcript's lines into batches of events.
pub struct Transcript {
    lines: Lines,
    /// The session of the lines that name none.
    session: String,
    /// Whether `session` applies to every line, even one that names another.
    is_session_fixed: bool,
    /// Where each session ran.
    pub locations: HashMap<String, SessionLocation>,
    /// Caches the checkout root of each working directory.
    roots: HashMap<String, PathBuf>,
    events: Vec<Event>,
    /// Each tool call's range in `events`, kept until its result shows whether it ran.
    calls: HashMap<String, std::ops::Range<usize>>,
    /// Each plan that awaits the user's approval, by its tool call.
    plans: HashMap<String, String>,
    /// Whether the file is Gemini's, which only its first line shows.
    is_gemini: bool,
    /// The id of each of Gemini's messages, and whether it is a turn of the user's, for a rewind.
    messages: Vec<(String, bool)>,
    /// The time of the messages that have none: the file's, unless it is being followed.
    modified: Option<Timestamp>,
    /// Whether the "user" of this file is another agent.
    is_subagent: bool,
    /// How many lines had a known type.
    pub recognised: u64,
}

impl Transcript {
    fn new(lines: Lines, session: String, is_session_fixed: bool) -> Self {
        Self {
            lines,
            session,
            is_session_fixed,
            locations: HashMap::new(),
            roots: HashMap::new(),
            events: Vec::new(),
            calls: HashMap::new(),
            plans: HashMap::new(),
            is_gemini: false,
            messages: Vec::new(),
            modified: None,
            is_subagent: false,
            recognised: 0,
        }
    }

    #[cfg(any(test, fuzzing))]
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self::new(
            Lines::new(
                Box::new(std::io::Cursor::new(bytes.to_vec())),
                PathBuf::new(),
                0,
            ),
            "session".into(),
            false,
        )
    }

    /// The next events, or `None` at the end.
    pub fn next_batch(&mut self) -> Result<Option<Vec<Event>>> {
        let start = self.lines.offset;
        while self.events.len() < BATCH_EVENTS && self.lines.offset - start < BATCH_BYTES {
            let Some(line) = self.lines.next()? else {
                break;
            };
            let is_known = self.read_line(&line);
            self.recognised += u64::from(is_known);
        }
        self.calls.clear();
        if self.is_subagent {
            self.events.clear();
        }
        Ok((self.lines.offset > start || !self.events.is_empty())
            .then(|| std::mem::take(&mut self.events)))
    }

    /// Returns whether the line is of a known kind.
    fn read_line(&mut self, line: &Value) -> bool {
        self.is_gemini |= gemini::is_header(line);
        match line {
            _ if self.is_gemini => self.read_gemini(line),
            _ if self.lines.is_document() => self.read_listed(line),
            _ if line["payload"].is_object() => self.read_codex(line),
            _ if copilot::is_event(line) => self.read_copilot(line),
            _ if messages::is_cursor_line(line) => self.read_cursor(line),
            _ => self.read_claude(line),
        }
    }

    /// The byte offset after the last complete line that was read.
    pub fn offset(&self) -> u64 {
        self.lines.offset
    }

    /// How many lines were not JSON or were over the size limit.
    pub fn unreadable(&self) -> u64 {
        self.lines.unreadable
    }

    /// Whether the file ends within a line, which was left unread.
    pub fn is_cut_short(&self) -> bool {
        self.lines.is_cut_short
    }

    /// Notes the session that a line names, and where it ran.
    fn enter(&mut self, session: &Value, directory: &Value) -> &mut SessionLocation {
        if let Some(session) = session
            .as_str()
            .filter(|session| !self.is_session_fixed && !session.trim().is_empty())
        {
            session.clone_into(&mut self.session);
        }
        let location = self.locations.entry(self.session.clone()).or_default();
        if location.directory.is_none() {
            location.directory = directory
                .as_str()
                .filter(|directory| !directory.is_empty())
                .map(str::to_owned);
        }
        location
    }

    /// Adds an event. `name` is the host's id for the line or tool call, if it has one, and `part`
    /// distinguishes several events with the same name.
    fn push(&mut self, line: &Value, name: Option<&str>, part: &str, what: EventKind) {
        let time = line["timestamp"].as_str().unwrap_or_default();
        let id = match (name, &what) {
            // A fork copies lines into another session under the same UUIDs.
            (Some(name), _) if name.len() >= 24 => id_of(&[name, part]),
            (Some(name), _) => id_of(&[&self.session, name, time, part]),
            (None, EventKind::Said { role, text, .. }) => {
                crate::capture::event::id_of_text(&[&self.session, role.as_str(), time], text)
            }
            (None, _) => id_of(&[&self.session, time, part, &self.lines.offset.to_string()]),
        };
        self.events.push(Event {
            id,
            session: self.session.clone(),
            at: time.parse::<Timestamp>().ok(),
            what,
            is_dialog: false,
        });
    }

    /// The event for a changed file, with its path relative to the project's root. `None` for a
    /// file outside the root, or under `.git` or `.claude`.
    fn changed(&mut self, path: &str) -> Option<EventKind> {
        let directory = self.locations.get(&self.session)?.directory.clone()?;
        let root = self.roots.entry(directory.clone()).or_insert_with(|| {
            crate::project::checkout_of(Path::new(&directory)).unwrap_or(directory.clone().into())
        });
        let path = path.replace('\\', "/");
        let root = root.to_string_lossy().replace('\\', "/");
        let is_absolute = path.starts_with('/') || path.get(1..3) == Some(":/");
        let whole = if is_absolute {
            path
        } else {
            format!(
                "{}/{}",
                directory.replace('\\', "/"),
                path.trim_start_matches("./")
            )
        };
        let inside = whole
            .strip_prefix(root.trim_end_matches('/'))?
            .strip_prefix('/')?;
        (!inside
            .split('/')
            .any(|part| ["..", ".git", ".claude"].contains(&part)))
        .then(|| {
            let mut file = FileRef::whole(inside);
            let tree = Path::new(&root)
                .canonicalize()
                .ok()
                .filter(|_| Path::new(&root).is_absolute())
                .map(|root| Tree::new(&root, false));
            file.fingerprint = tree.and_then(|tree| crate::anchor::fingerprint(&file, &tree));
            EventKind::Changed(file)
        })
    }
}

/// A message's content: a text, or the text among its blocks.
pub fn text_of(content: &Value) -> String {
    let text = |block: &Value| {
        let is_text = block["type"].as_str().is_none_or(|kind| {
            ["text", "input_text", "output_text"]
                .iter()
                .any(|known| known.eq_ignore_ascii_case(kind))
        });
        block
            .as_str()
            .or(block["text"].as_str().filter(|_| is_text))
            .map(str::to_owned)
    };
    match content {
        Value::Array(blocks) => blocks
            .iter()
            .filter_map(text)
            .collect::<Vec<_>>()
            .join("\n"),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

/// Reads a task list: an array of objects, each with a `status` and the task's text under `field`.
pub fn planned(list: &Value, field: &str) -> Option<EventKind> {
    let task = |item: &Value| {
        let subject = item[field].as_str()?.to_owned();
        Some(Task {
            id: subject.clone(),
            subject: Some(subject),
            is_open: is_open(&item["status"]),
        })
    };
    Some(EventKind::Planned(
        list.as_array()?.iter().filter_map(task).collect(),
    ))
}

pub fn is_open(status: &Value) -> bool {
    !matches!(status.as_str(), Some("completed" | "deleted" | "cancelled"))
}
