//! The clients that run hooks: what each calls its events, and how it takes an answer.

use std::time::Duration;

use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum HookClient {
    ClaudeCode,
    Codex,
    Gemini,
    Cursor,
    Copilot,
    Cline,
    Opencode,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Event {
    SessionStart,
    UserPromptSubmit,
    /// The agent is about to use a tool. It matters only where nothing earlier can inject.
    BeforeTool,
    Stop,
    PreCompact,
    SessionEnd,
}

use Event::{BeforeTool, PreCompact, SessionEnd, SessionStart, Stop, UserPromptSubmit};

const CLAUDE_EVENTS: &[(&str, Event)] = &[
    ("SessionStart", SessionStart),
    ("UserPromptSubmit", UserPromptSubmit),
    ("Stop", Stop),
    ("PreCompact", PreCompact),
    ("SessionEnd", SessionEnd),
];
/// `PreCompress` is left out, since it fires at nearly every request and says nothing of a compaction.
const GEMINI_EVENTS: &[(&str, Event)] = &[
    ("SessionStart", SessionStart),
    ("BeforeAgent", UserPromptSubmit),
    ("AfterAgent", Stop),
    ("SessionEnd", SessionEnd),
];
const CURSOR_EVENTS: &[(&str, Event)] = &[
    ("sessionStart", SessionStart),
    ("beforeSubmitPrompt", UserPromptSubmit),
    ("afterAgentResponse", Stop),
    ("stop", Stop),
    ("preCompact", PreCompact),
    ("sessionEnd", SessionEnd),
];
const COPILOT_EVENTS: &[(&str, Event)] = &[
    ("sessionStart", SessionStart),
    ("userPromptSubmitted", UserPromptSubmit),
    ("agentStop", Stop),
    ("preCompact", PreCompact),
    ("sessionEnd", SessionEnd),
];
const CLINE_EVENTS: &[(&str, Event)] = &[
    ("TaskStart", SessionStart),
    ("UserPromptSubmit", UserPromptSubmit),
    ("PreToolUse", BeforeTool),
    ("TaskComplete", Stop),
    // A run that is cut short ends with this alone.
    ("SessionShutdown", SessionEnd),
];
/// Names that are understood and not registered: those of Cline's command line, and a later tool event.
const CLINE_OTHER_NAMES: &[(&str, Event)] = &[
    ("agent_start", SessionStart),
    ("prompt_submit", UserPromptSubmit),
    ("tool_call", BeforeTool),
    ("tool_result", BeforeTool),
    ("PostToolUse", BeforeTool),
    ("agent_end", Stop),
    ("session_shutdown", SessionEnd),
];

impl HookClient {
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
            Self::Copilot => "copilot",
            Self::Cline => "cline",
            Self::Opencode => "opencode",
        }
    }

    /// The events that `init` registers.
    pub fn events(self) -> &'static [(&'static str, Event)] {
        match self {
            Self::ClaudeCode | Self::Codex | Self::Opencode => CLAUDE_EVENTS,
            Self::Gemini => GEMINI_EVENTS,
            Self::Cursor => CURSOR_EVENTS,
            Self::Copilot => COPILOT_EVENTS,
            Self::Cline => CLINE_EVENTS,
        }
    }

    /// Clients that run Claude Code's hook files may use its names too.
    pub fn event_named(self, name: &str) -> Option<Event> {
        let others = if self == Self::Cline {
            CLINE_OTHER_NAMES
        } else {
            CLAUDE_EVENTS
        };
        self.events()
            .iter()
            .chain(others)
            .find(|(known, _)| *known == name)
            .map(|(_, event)| *event)
    }

    pub fn event_name(self, event: Event) -> &'static str {
        self.events()
            .iter()
            .find(|(_, known)| *known == event)
            .map_or("hook", |(name, _)| name)
    }

    /// How long the hook may run. Only Claude Code and OpenCode go on while `Stop` waits for an LLM.
    pub fn time_limit(self, event: Event) -> Duration {
        Duration::from_secs(match (self, event) {
            (_, SessionStart) => 10,
            // Codex allows three seconds.
            (Self::Codex, SessionEnd) => 2,
            (_, UserPromptSubmit | BeforeTool | SessionEnd) => 4,
            (Self::ClaudeCode | Self::Opencode, Stop) => 100,
            (Self::ClaudeCode, PreCompact) => 30,
            (_, Stop | PreCompact) => 20,
        })
    }

    /// Whether the client passes what a hook answers at this event on to the model.
    pub fn injects_at(self, event: Event) -> bool {
        match self {
            Self::Cline => event == BeforeTool,
            _ => matches!(event, SessionStart | UserPromptSubmit),
        }
    }

    /// Past this length, the model gets a preview or the path of a file in place of the text.
    pub fn max_injected_length(self) -> usize {
        if self == Self::Codex { 7000 } else { 10_000 }
    }

    pub fn shows_messages(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex | Self::Gemini)
    }

    /// What to print: `context` is for the model, and `message` for the user. Null prints nothing.
    pub fn answer(self, event: Option<Event>, context: &str, message: &str) -> Value {
        let mut answer = match self {
            Self::ClaudeCode | Self::Codex => Value::Null,
            Self::Cursor if event == Some(UserPromptSubmit) => json!({"continue": true}),
            Self::Cline => json!({"cancel": false}),
            // Without any output, Gemini would show standard error.
            _ => json!({}),
        };
        let name = event.map(|event| self.event_name(event));
        match self {
            _ if context.is_empty() => {}
            Self::Cursor => answer["additional_context"] = context.into(),
            Self::Copilot => answer["additionalContext"] = context.into(),
            Self::Cline => answer["contextModification"] = context.into(),
            Self::Opencode => answer["context"] = context.into(),
            _ => {
                answer["hookSpecificOutput"] =
                    json!({"hookEventName": name, "additionalContext": context})
            }
        }
        if self.shows_messages() && !message.is_empty() {
            answer["systemMessage"] = message.into();
        }
        answer
    }
}
