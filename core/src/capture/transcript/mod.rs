//! Reads the transcripts of Claude Code and Codex. Both formats are undocumented and keep growing, so what is unknown is passed over.

mod claude;
mod codex;
mod files;
mod lines;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub(crate) use self::files::{checksum_before, open, open_at, transcripts_under};
use self::lines::Lines;
use super::event::{Event, Happening, Task};
use crate::anchor::Tree;
use crate::model::{FileRef, id_of};
use crate::support::{Result, Timestamp};

const BATCH_EVENTS: usize = 512;
const BATCH_BYTES: u64 = 16 << 20;

/// Where a session ran.
#[derive(Debug, Clone, Default)]
pub struct Place {
    pub directory: Option<String>,
    pub remote: Option<String>,
}

pub struct Transcript {
    lines: Lines,
    /// The session of the lines that name none.
    session: String,
    /// Whether that session holds for every line.
    is_session_fixed: bool,
    pub places: HashMap<String, Place>,
    roots: HashMap<String, PathBuf>,
    events: Vec<Event>,
    /// The places in `events` of each tool call's events, until its result shows whether it ran.
    calls: HashMap<String, std::ops::Range<usize>>,
    /// Lines of a known type.
    pub recognised: u64,
}

impl Transcript {
    fn new(lines: Lines, session: String, is_session_fixed: bool) -> Self {
        Self {
            lines,
            session,
            is_session_fixed,
            places: HashMap::new(),
            roots: HashMap::new(),
            events: Vec::new(),
            calls: HashMap::new(),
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
            let is_known = if line["payload"].is_object() {
                self.read_codex(&line)
            } else {
                self.read_claude(&line)
            };
            self.recognised += u64::from(is_known);
        }
        self.calls.clear();
        Ok((self.lines.offset > start).then(|| std::mem::take(&mut self.events)))
    }

    /// How far whole lines have been read.
    pub fn offset(&self) -> u64 {
        self.lines.offset
    }

    /// Lines that were no JSON, or were over the limit.
    pub fn unreadable(&self) -> u64 {
        self.lines.unreadable
    }

    /// Notes the session that a line names, and where it ran.
    fn enter(&mut self, session: &Value, directory: &Value) -> &mut Place {
        if let Some(session) = session
            .as_str()
            .filter(|session| !self.is_session_fixed && !session.trim().is_empty())
        {
            session.clone_into(&mut self.session);
        }
        let place = self.places.entry(self.session.clone()).or_default();
        if place.directory.is_none() {
            place.directory = directory
                .as_str()
                .filter(|directory| !directory.is_empty())
                .map(str::to_owned);
        }
        place
    }

    /// `name` is the host's for the line or the tool call, if it has one.
    fn push(&mut self, line: &Value, name: Option<&str>, part: &str, what: Happening) {
        let time = line["timestamp"].as_str().unwrap_or_default();
        let id = match (name, &what) {
            // A fork copies lines into another session under the same UUIDs.
            (Some(name), _) if name.len() >= 24 => id_of(&[name, part]),
            (Some(name), _) => id_of(&[&self.session, name, time, part]),
            (None, Happening::Said { role, text, .. }) => {
                crate::capture::event::id_of_text(&[&self.session, role.as_str(), time], text)
            }
            (None, _) => id_of(&[&self.session, time, part, &self.lines.offset.to_string()]),
        };
        self.events.push(Event {
            id,
            session: self.session.clone(),
            at: time.parse::<Timestamp>().ok(),
            what,
        });
    }

    /// The path from the project's root, unless the file lies outside it.
    fn changed(&mut self, path: &str) -> Option<Happening> {
        let directory = self.places.get(&self.session)?.directory.clone()?;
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
            Happening::Changed(file)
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

/// `list` holds objects with a `status`, and the task's words under `field`.
pub fn planned(list: &Value, field: &str) -> Option<Happening> {
    let task = |item: &Value| {
        let subject = item[field].as_str()?.to_owned();
        Some(Task {
            id: subject.clone(),
            subject: Some(subject),
            is_open: is_open(&item["status"]),
        })
    };
    Some(Happening::Planned(
        list.as_array()?.iter().filter_map(task).collect(),
    ))
}

pub fn is_open(status: &Value) -> bool {
    !matches!(status.as_str(), Some("completed" | "deleted" | "cancelled"))
}
