//! Parses the event that Claude Code sends to a hook. Unknown fields and events are ignored.

use std::io::{IsTerminal, Read};
use std::path::PathBuf;
use std::time::Duration;

use memcore::{Error, ErrorKind, Result};
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event {
    SessionStart,
    UserPromptSubmit,
    Stop,
    PreCompact,
    SessionEnd,
}

impl Event {
    pub const ALL: [Self; 5] = [
        Self::SessionStart,
        Self::UserPromptSubmit,
        Self::Stop,
        Self::PreCompact,
        Self::SessionEnd,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::SessionStart => "SessionStart",
            Self::UserPromptSubmit => "UserPromptSubmit",
            Self::Stop => "Stop",
            Self::PreCompact => "PreCompact",
            Self::SessionEnd => "SessionEnd",
        }
    }

    /// How long the hook may run. Only `Stop`, which runs in the background, and `PreCompact` allow
    /// enough time for an LLM.
    pub fn time_limit(self) -> Duration {
        Duration::from_secs(match self {
            Self::SessionStart => 10,
            Self::UserPromptSubmit | Self::SessionEnd => 4,
            Self::Stop => 100,
            Self::PreCompact => 30,
        })
    }
}

pub struct Payload {
    pub event: Event,
    pub session: String,
    pub transcript: Option<PathBuf>,
    pub prompt: String,
    pub last_reply: Option<String>,
    cwd: Option<PathBuf>,
    source: Option<String>,
}

impl Payload {
    /// Reads an event from standard input. Returns `None` if memcore does not handle the event, or
    /// if it comes from a subagent.
    pub fn read() -> Result<Option<Self>> {
        let invalid = |message: &str| Error::new(ErrorKind::InvalidInput, message);
        if std::io::stdin().is_terminal() {
            return Err(invalid(
                "this command is for Claude Code, which sends it an event; run `memcore init` to \
                 register it",
            ));
        }
        let mut bytes = Vec::new();
        let mut input = std::io::stdin()
            .lock()
            .take(memcore::limits::LINE_BYTES as u64);
        let mut chunk = vec![0; 1 << 20];
        // The sender may leave the pipe open, so stop reading at the first complete object.
        let event = loop {
            let read = input
                .read(&mut chunk)
                .map_err(|error| Error::new(ErrorKind::Io, error.to_string()))?;
            bytes.extend(&chunk[..read]);
            match bytes
                .trim_ascii_end()
                .ends_with(b"}")
                .then(|| memcore::call::lenient_object(&bytes))
                .flatten()
            {
                Some(event) => break event,
                None if read == 0 => {
                    return Err(invalid(
                        "the event on standard input is not a JSON object of at most 64 MiB",
                    ));
                }
                None => {}
            }
        };
        Self::from_json(&event).ok_or_else(|| {
            invalid("the event on standard input lacks its hook_event_name or its session_id")
        })
    }

    /// Returns `None` if a required field is missing, and `Some(None)` for an event to ignore.
    fn from_json(json: &Value) -> Option<Option<Self>> {
        let text = |name: &str| {
            json[name]
                .as_str()
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
        };
        let name = text("hook_event_name")?;
        let Some(event) = Event::ALL
            .into_iter()
            .find(|event| event.name() == name && text("agent_id").is_none())
        else {
            return Some(None);
        };
        Some(Some(Self {
            event,
            session: text("session_id")?,
            transcript: text("transcript_path").map(Into::into),
            prompt: text("prompt").unwrap_or_default(),
            last_reply: text("last_assistant_message"),
            cwd: text("cwd").map(Into::into),
            source: text("source"),
        }))
    }

    /// The folder to derive the project from. If the agent has moved into a subfolder that is
    /// outside git or has been deleted, this is the folder that Claude Code was launched in.
    pub fn directory(&self) -> Option<PathBuf> {
        let launch_folder = std::env::var_os("CLAUDE_PROJECT_DIR")
            .filter(|folder| !folder.is_empty())
            .map(PathBuf::from);
        match (&self.cwd, launch_folder) {
            (Some(cwd), Some(launch_folder))
                if cwd.starts_with(&launch_folder) && memcore::checkout_of(cwd).is_none() =>
            {
                Some(launch_folder)
            }
            (Some(cwd), Some(launch_folder))
                if !cwd.exists() && cwd.starts_with(&launch_folder) =>
            {
                Some(launch_folder)
            }
            (cwd, launch_folder) => cwd.clone().or(launch_folder),
        }
    }

    /// Whether the conversation was compacted or cleared, which drops earlier injections.
    pub fn has_lost_context(&self) -> bool {
        matches!(self.source.as_deref(), Some("compact" | "clear"))
    }

    /// Whether the user typed the prompt, as opposed to Claude Code sending it itself.
    pub fn is_typed(&self) -> bool {
        !matches!(
            self.source.as_deref(),
            Some("system" | "loop_wakeup" | "schedule_wakeup" | "poll_event")
        )
    }
}
