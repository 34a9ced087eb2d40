//! The fragment, which is one memory, and the types of its fields.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::freshness::Freshness;
use crate::support::{Result, Timestamp, random_bits};

/// A fragment's free-form JSON object.
pub type Metadata = serde_json::Map<String, Value>;
/// The type of a fragment that is added without one.
pub(crate) const DEFAULT_TYPE: &str = "insight";
pub(crate) const DEFAULT_WEIGHT: f64 = 0.5;

word_enum! {
    /// A fragment's lifecycle state.
    Status as "status" {
        /// Current, and returned by search and context.
        Active = "active",
        /// Not yet confirmed by a person.
        Candidate = "candidate",
        /// A closed todo.
        Done = "done",
        /// Replaced by a newer fragment.
        Superseded = "superseded",
        /// Forgotten by a sweep, and restorable until the grace period ends.
        Archived = "archived",
    }
}

impl Status {
    /// Whether search and listing return fragments of this status by default.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Active | Self::Candidate)
    }
}

/// One memory, as stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Fragment {
    /// The unique id, a ULID.
    pub id: String,
    /// The type, such as `decision`. It sets the half-life.
    #[serde(rename = "type")]
    pub kind: String,
    /// The text after masking, otherwise as written.
    pub content: String,
    /// The project that it belongs to.
    pub project: String,
    /// Importance, from 0 to 1.
    pub weight: f64,
    /// A pinned fragment never fades.
    pub pinned: bool,
    /// Its lifecycle state. By default, search finds only `active` and `candidate` fragments.
    pub status: Status,
    /// The idempotency key, unique in the project.
    pub key: Option<String>,
    /// A subject with one current fragment per project and peer.
    pub topic: Option<String>,
    /// Free-form labels to filter by.
    pub tags: Vec<String>,
    /// A free-form JSON object, which filters can match.
    pub metadata: Metadata,
    /// The conversation it came from.
    pub session: Option<String>,
    /// The person or agent that it is about or from.
    pub peer: Option<String>,
    /// How it got into the store.
    pub source: Source,
    /// The files, or spans of lines, that it is about.
    pub files: Vec<FileRef>,
    /// Starts at 1 and grows with each edit.
    pub revision: u32,
    /// When it was first true or said; the caller may backdate it.
    pub created_at: Timestamp,
    /// When it was first written to a store.
    pub stored_at: Timestamp,
    /// When it was last edited, or stored if it has never been edited.
    pub updated_at: Timestamp,
    /// When it was last used, for example by being returned from a search.
    pub last_used_at: Option<Timestamp>,
    /// How many times it has been used. Repeated use lengthens its half-life.
    pub use_count: u32,
    /// When it expires, if ever. After that, recall leaves it out and a sweep archives it.
    pub expires_at: Option<Timestamp>,
    /// The time from which it fades: when it was last stored, edited or used.
    pub idle_since: Timestamp,
    /// When a sweep archived it.
    pub archived_at: Option<Timestamp>,
    /// The id of the fragment that replaced it.
    pub superseded_by: Option<String>,
    /// The worst freshness among its files. Search, context and review set it if they can read the
    /// code.
    #[serde(skip_deserializing)]
    pub freshness: Option<Freshness>,
}

impl Fragment {
    /// A hash that two fragments without a key share exactly if they are duplicates.
    pub(crate) fn identity(&self) -> [u8; 16] {
        let mut metadata = Value::Object(self.metadata.clone());
        metadata.sort_all_objects();
        let metadata = metadata.to_string();
        let content = normalise(&self.content, self.kind == "code");
        let mut hasher = blake3::Hasher::new();
        let peer = self.peer.as_deref().unwrap_or("");
        let topic = self.topic.as_deref().unwrap_or("");
        for part in [peer, &self.kind, topic, &metadata, &content] {
            hasher.update(&(part.len() as u64).to_le_bytes());
            hasher.update(part.as_bytes());
        }
        let mut identity = [0; 16];
        hasher.finalize_xof().fill(&mut identity);
        identity
    }

    pub(crate) fn has_expired(&self, now: Timestamp) -> bool {
        self.expires_at.is_some_and(|at| at <= now)
    }
}

/// Applies Unicode NFC and collapses whitespace. Letter case is kept, and so are the lines and
/// indentation of code.
fn normalise(content: &str, is_code: bool) -> String {
    let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let indented = |line: &str| {
        format!(
            "{}{}",
            &line[..line.len() - line.trim_start().len()],
            squeezed(line)
        )
    };
    let spaced = match is_code {
        true => content
            .trim()
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(indented)
            .collect::<Vec<_>>()
            .join("\n"),
        false => squeezed(content),
    };
    if spaced.is_ascii() {
        spaced
    } else {
        spaced.nfc().collect()
    }
}

/// A random ULID with the timestamp `now`.
pub(crate) fn new_id(now: Timestamp) -> Result<String> {
    let millis = u64::try_from(now.as_micros() / 1000).unwrap_or(0);
    Ok(format!(
        "{}",
        ulid::Ulid::from_parts(millis, random_bits()?)
    ))
}

/// How a fragment got into the store.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(from = "Spelled<SourceFields>")]
#[non_exhaustive]
pub struct Source {
    /// The interface that added it, such as `cli`, `python` or `import`.
    pub surface: String,
    /// The id of the conversation turn that it quotes.
    pub turn: Option<String>,
}

impl From<&str> for Source {
    fn from(surface: &str) -> Self {
        Self {
            surface: surface.to_owned(),
            turn: None,
        }
    }
}

/// A path that a fragment is about, with an optional span of lines. Written as `src/auth.rs:10-40`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(from = "Spelled<FileFields>")]
#[non_exhaustive]
pub struct FileRef {
    /// A file, folder or glob, normally relative to the repository's root.
    pub path: String,
    /// The first line, counted from 1.
    pub start_line: Option<u32>,
    /// The last line, included.
    pub end_line: Option<u32>,
    /// A fingerprint of the code when the fragment was stored, if the code could be read.
    pub fingerprint: Option<String>,
    /// Whether the code has changed since. Search, context and review set it if they can read the
    /// code.
    pub freshness: Option<Freshness>,
    /// Where the code is now, if it has moved.
    pub moved_to: Option<String>,
}

impl FileRef {
    /// A reference to a whole file.
    pub(crate) fn whole(path: &str) -> Self {
        Self {
            path: path.to_owned(),
            start_line: None,
            end_line: None,
            fingerprint: None,
            freshness: None,
            moved_to: None,
        }
    }

    pub(crate) fn is_same_place(&self, other: &Self) -> bool {
        (&self.path, self.start_line, self.end_line)
            == (&other.path, other.start_line, other.end_line)
    }
}

impl From<&str> for FileRef {
    fn from(text: &str) -> Self {
        let with_span = text.rsplit_once(':').and_then(|(path, span)| {
            let (start, end) = span.split_once('-').unwrap_or((span, span));
            Some(Self {
                start_line: Some(start.parse().ok()?),
                end_line: Some(end.parse().ok()?),
                ..Self::whole(path)
            })
        });
        with_span.unwrap_or_else(|| Self::whole(text))
    }
}

impl From<String> for FileRef {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl fmt::Display for FileRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.start_line, self.end_line) {
            (Some(start), Some(end)) if end != start => write!(f, "{}:{start}-{end}", self.path),
            (Some(start), _) => write!(f, "{}:{start}", self.path),
            _ => f.write_str(&self.path),
        }
    }
}

/// JSON that is either the short text form or the full object.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(
    untagged,
    expecting = "expected text, or an object with the documented fields"
)]
#[cfg_attr(feature = "schema", schemars(inline))]
enum Spelled<Fields> {
    Short(String),
    Full(Fields),
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct SourceFields {
    surface: String,
    turn: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct FileFields {
    path: String,
    start_line: Option<u32>,
    end_line: Option<u32>,
    fingerprint: Option<String>,
    /// Accepted and ignored, so that a file from a search result can be passed back in.
    #[serde(default, rename = "freshness")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    _freshness: serde::de::IgnoredAny,
    #[serde(default, rename = "moved_to")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    _moved_to: serde::de::IgnoredAny,
}

impl From<Spelled<SourceFields>> for Source {
    fn from(spelled: Spelled<SourceFields>) -> Self {
        match spelled {
            Spelled::Short(surface) => surface.as_str().into(),
            Spelled::Full(SourceFields { surface, turn }) => Self { surface, turn },
        }
    }
}

impl From<Spelled<FileFields>> for FileRef {
    fn from(spelled: Spelled<FileFields>) -> Self {
        match spelled {
            Spelled::Short(text) => text.into(),
            Spelled::Full(FileFields {
                path,
                start_line,
                end_line,
                fingerprint,
                ..
            }) => Self {
                start_line,
                end_line: end_line.or(start_line),
                fingerprint,
                ..Self::whole(&path)
            },
        }
    }
}

impl Fragment {
    /// The fragment without the state that each machine keeps for itself: use, fading and
    /// archiving.
    pub(crate) fn without_local_state(self, archived_from: Option<Status>) -> Self {
        let status = if self.status == Status::Archived {
            archived_from.unwrap_or(Status::Active)
        } else {
            self.status
        };
        Self {
            status,
            archived_at: None,
            use_count: 0,
            last_used_at: None,
            idle_since: self.updated_at,
            freshness: None,
            ..self
        }
    }
}
