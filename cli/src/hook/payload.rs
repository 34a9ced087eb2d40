//! Parses the event that a client sends to a hook. Unknown fields and events are ignored.

use std::io::{IsTerminal, Read};
use std::path::PathBuf;

use memcore::{Error, ErrorKind, Message, Result};
use serde_json::Value;

use super::client::{Event, HookClient};

/// How a prompt starts that Cline sends by itself.
const CLINE_NUDGE: &str = "[SYSTEM]";

pub struct Payload {
    pub client: HookClient,
    pub event: Event,
    pub session: String,
    pub transcript: Option<PathBuf>,
    pub prompt: String,
    pub last_reply: Option<String>,
    /// What the event itself says of the conversation, for when there is no transcript.
    pub messages: Vec<Message>,
    cwd: Option<PathBuf>,
    source: Option<String>,
}

fn invalid(message: &str) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

pub fn read_event() -> Result<Value> {
    if std::io::stdin().is_terminal() {
        return Err(invalid(
            "this command is for a coding agent, which sends it an event; run `memcore init` to register it",
        ));
    }
    let mut bytes = Vec::new();
    let mut input = std::io::stdin()
        .lock()
        .take(memcore::limits::LINE_BYTES as u64);
    let mut chunk = vec![0; 1 << 20];
    // The sender may leave the pipe open, so stop reading at the first complete object.
    loop {
        let read = input
            .read(&mut chunk)
            .map_err(|error| Error::new(ErrorKind::Io, error.to_string()))?;
        bytes.extend(&chunk[..read]);
        // Decoding all of it after every read would take quadratic time. UTF-16 pads with zeroes.
        let is_padding = |byte: &&u8| **byte == 0 || byte.is_ascii_whitespace();
        let may_be_whole = bytes.iter().rfind(|byte| !is_padding(byte)) == Some(&b'}');
        let parse = || memcore::call::lenient_object(memcore::decode_code(&bytes).as_bytes());
        match may_be_whole.then(parse).flatten() {
            Some(event) => return Ok(event),
            None if read == 0 => {
                return Err(invalid(
                    "the event on standard input is not a JSON object of at most 64 MiB",
                ));
            }
            None => {}
        }
    }
}

/// The client that sent an event. Cursor and Copilot also run the hooks that are registered for Claude Code.
pub fn sender(json: &Value, named: Option<HookClient>) -> HookClient {
    let has = |field: &str| !json[field].is_null();
    let is_copilots = |path: &str| path.ends_with("events.jsonl");
    match named {
        Some(client) if client != HookClient::ClaudeCode => client,
        _ if has("cursor_version") || (has("conversation_id") && has("workspace_roots")) => {
            HookClient::Cursor
        }
        _ if has("timestamp") && std::env::var_os("COPILOT_CLI").is_some() => HookClient::Copilot,
        _ if has("timestamp")
            && (has("sessionId") || json["transcript_path"].as_str().is_some_and(is_copilots)) =>
        {
            HookClient::Copilot
        }
        _ => HookClient::ClaudeCode,
    }
}

/// Copilot's own events have no name, so each is known by a field.
fn copilot_event(json: &Value) -> Option<Event> {
    let fields = [
        ("source", Event::SessionStart),
        ("prompt", Event::UserPromptSubmit),
        ("trigger", Event::PreCompact),
        ("stopReason", Event::Stop),
        ("reason", Event::SessionEnd),
        ("transcriptPath", Event::Stop),
    ];
    fields
        .into_iter()
        .find(|(field, _)| json.get(field).is_some())
        .map(|(_, event)| event)
}

impl Payload {
    /// Returns `None` if memcore does not handle the event, or if it comes from a subagent.
    pub fn of(json: &Value, client: HookClient) -> Result<Option<Self>> {
        let text = |pointers: &[&str]| {
            pointers.iter().find_map(|pointer| {
                json.pointer(pointer)?
                    .as_str()
                    .filter(|text| !text.is_empty())
                    .map(str::to_owned)
            })
        };
        let incomplete =
            || invalid("the event on standard input lacks its hook_event_name or its session_id");
        let event = match text(&["/hook_event_name", "/hookName"]) {
            Some(name) => client.event_named(&name),
            None if client == HookClient::Copilot => copilot_event(json),
            None => return Err(incomplete()),
        };
        let parent = if client == HookClient::Cline {
            "/parent_agent_id"
        } else {
            "/agent_id"
        };
        let Some(event) = event.filter(|_| text(&[parent, "/agentId"]).is_none()) else {
            return Ok(None);
        };
        let session = text(&[
            "/conversation_id",
            "/session_id",
            "/sessionId",
            "/sessionContext/rootSessionId",
            "/taskId",
        ])
        .ok_or_else(incomplete)?;
        let prompt = text(&["/prompt", "/userPromptSubmit/prompt"])
            .filter(|prompt| client != HookClient::Cline || !prompt.starts_with(CLINE_NUDGE));
        let last_reply = text(&[
            "/last_assistant_message",
            "/prompt_response",
            "/text",
            "/taskComplete/taskMetadata/result",
            "/turn/outputText",
        ]);
        let mut messages = json
            .get("messages")
            .cloned()
            .map(memcore::call::from_json::<Vec<Message>>)
            .transpose()?
            .unwrap_or_default();
        let said = [
            prompt.as_ref().map(Message::user),
            last_reply.as_ref().map(Message::assistant),
        ];
        let is_told = match client {
            HookClient::Cursor | HookClient::Cline => true,
            HookClient::Gemini => event == Event::Stop,
            HookClient::Codex => json["transcript_path"].is_null(),
            _ => false,
        };
        // The same words said twice differ in their turn or their time.
        let occasion = ["generation_id", "turn_id", "timestamp"]
            .iter()
            .find_map(|field| json.get(field))
            .map(Value::to_string);
        messages.extend(said.into_iter().flatten().filter(|_| is_told).map(
            |message| match &occasion {
                Some(occasion) => {
                    let id = format!("{occasion}/{}/{}", message.role, message.content.len());
                    message.id(id)
                }
                None => message,
            },
        ));
        let transcript = text(&["/transcript_path", "/transcriptPath"]).map(PathBuf::from);
        Ok(Some(Self {
            // Cline's prompt is read at its first tool call; later calls have nothing new to say.
            transcript: transcript
                .or_else(|| usual_transcript(client, &session))
                .filter(|_| event != Event::BeforeTool || json["iteration"].as_u64() <= Some(1)),
            prompt: prompt.unwrap_or_default(),
            cwd: text(&["/workspace_roots/0", "/workspaceRoots/0", "/cwd"]).map(Into::into),
            source: text(&["/source"]),
            client,
            event,
            session,
            last_reply,
            messages,
        }))
    }

    /// The folder to derive the project from. If the agent has moved into a subfolder that is
    /// outside git or has been deleted, this is the folder that the client was launched in.
    pub fn directory(&self) -> Option<PathBuf> {
        let launch_folder = std::env::var_os("CLAUDE_PROJECT_DIR")
            .filter(|folder| !folder.is_empty())
            .map(PathBuf::from);
        match (&self.cwd, launch_folder) {
            (Some(cwd), Some(launch_folder))
                if cwd.starts_with(&launch_folder)
                    && (!cwd.exists() || memcore::checkout_of(cwd).is_none()) =>
            {
                Some(launch_folder)
            }
            (cwd, launch_folder) => cwd.clone().or(launch_folder),
        }
    }

    /// Cursor and Cline run hooks in a folder of their own, which must not pass for the project.
    pub fn has_no_workspace(&self) -> bool {
        matches!(self.client, HookClient::Cursor | HookClient::Cline) && self.directory().is_none()
    }

    /// Whether the conversation was compacted or cleared, which drops earlier injections.
    pub fn has_lost_context(&self) -> bool {
        matches!(self.source.as_deref(), Some("compact" | "clear"))
    }

    /// Whether the user typed the prompt, as opposed to the client sending it itself.
    pub fn is_typed(&self) -> bool {
        !matches!(
            self.source.as_deref(),
            Some("system" | "loop_wakeup" | "schedule_wakeup" | "poll_event")
        )
    }
}

/// Only some of Copilot's events name the transcript, and none of Cline's, whose extension may keep none.
fn usual_transcript(client: HookClient, session: &str) -> Option<PathBuf> {
    let is_plain = session
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let paths = || crate::setup::ClientPaths::find().ok().filter(|_| is_plain);
    match client {
        HookClient::Copilot => Some(
            paths()?
                .copilot()
                .join(format!("session-state/{session}/events.jsonl")),
        ),
        HookClient::Cline => Some(
            paths()?
                .cline_data()
                .join(format!("sessions/{session}/{session}.messages.json")),
        )
        .filter(|file| file.exists()),
        _ => None,
    }
}
