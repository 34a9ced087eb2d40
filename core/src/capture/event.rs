//! The events of a conversation, in a form that is independent of the host that recorded it.

use std::collections::HashMap;

use super::requests::Ingest;
use super::turn_text::turn_text;
use crate::model::{FileRef, Role, id_of};
use crate::privacy::{Rules, check_identifier};
use crate::support::{Error, Result, Timestamp, When, quoted};
use crate::text::dates::{Tense, resolve};
use crate::text::prose;

pub const DEFAULT_SESSION: &str = "default";

/// The user's turn that stands for approving the plan in the turn before it.
pub const PLAN_APPROVED: &str = "[Approved the plan]";

/// The line of a user's turn that stands for an answer in a question dialog.
pub fn answer_line(question: &str, answer: &str) -> String {
    format!(
        "[Asked: {}] {}",
        prose::plain(question),
        answer.replace('\n', " ").trim()
    )
}

/// The question and the answer, if `answer_line` wrote the line.
pub fn read_answer_line(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("[Asked: ")?.split_once("] ")
}

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    /// Stable across reads of the same source, so that a replay is recognised.
    pub id: String,
    pub session: String,
    pub at: Option<Timestamp>,
    pub what: EventKind,
    /// Whether the host recorded it as part of a tool call: a dialog's answer, or a plan.
    pub is_dialog: bool,
}

/// The kind and content of an event.
#[derive(Debug, Clone, PartialEq)]
pub enum EventKind {
    /// A message from the user or the agent.
    Said {
        role: Role,
        text: String,
        peer: Option<String>,
        /// Identifies the message that this one follows. Two turns with the same parent mean that
        /// the user rewound the conversation.
        parent: Option<String>,
        /// Whether the user typed it while the agent was still working.
        is_queued: bool,
    },
    /// A reply that the host reports before its transcript has it.
    Replied(String),
    /// The agent changed a file. The path is relative to the project's root.
    Changed(FileRef),
    /// The user took back this many of their last turns.
    RolledBack(u32),
    /// A shell line was run.
    Ran(String),
    /// The agent's whole list of tasks.
    Planned(Vec<Task>),
    /// The agent created or updated one task.
    Tracked(Task),
    /// An event that a later one cancelled.
    Nothing,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    pub id: String,
    pub subject: Option<String>,
    pub is_open: bool,
}

impl EventKind {
    pub fn said(role: Role, text: String) -> Self {
        Self::Said {
            role,
            text,
            peer: None,
            parent: None,
            is_queued: false,
        }
    }
}

/// Derives an id for a text that has none. The text is masked first, since a hash of a short secret
/// can be guessed.
pub fn id_of_text(context: &[&str], text: &str) -> String {
    id_of(&[
        &id_of(context),
        &turn_text(&mut Rules::default().redactor(), text),
    ])
}

impl Event {
    pub fn reply(session: &str, text: &str) -> Self {
        let id = id_of_text(&[session, "reply"], text);
        let what = EventKind::Replied(text.to_owned());
        Self {
            id,
            session: session.to_owned(),
            at: None,
            what,
            is_dialog: false,
        }
    }

    /// Converts messages to events. One invalid message fails the whole request, before any is
    /// stored.
    pub fn from_messages(request: Ingest, now: Timestamp) -> Result<Vec<Self>> {
        let session = request
            .session
            .unwrap_or_else(|| DEFAULT_SESSION.to_owned());
        check_identifier("session", &session)?;
        let mut events = Vec::new();
        let mut repeats = HashMap::<String, u32>::new();
        for (position, message) in request.messages.into_iter().enumerate() {
            let about = |error: Error| error.about(format_args!("message {position}"));
            let role = match message.role.trim().to_ascii_lowercase().as_str() {
                "user" | "human" => Role::User,
                "assistant" | "ai" | "model" => Role::Assistant,
                "system" | "developer" | "tool" | "function" => continue,
                other => {
                    let advice = "use user or assistant, and name the speaker in peer";
                    return Err(about(Error::invalid(format!(
                        "unknown role {}; {advice}",
                        quoted(other)
                    ))));
                }
            };
            let peer = message
                .peer
                .or_else(|| request.peer.clone().filter(|_| role == Role::User));
            peer.iter()
                .try_for_each(|peer| check_identifier("peer", peer))
                .map_err(about)?;
            let at = resolve("at", message.at.as_ref(), Tense::Past, now).map_err(about)?;
            let id = match &message.id {
                Some(id) => id_of(&[&session, id]),
                None => {
                    let time = message.at.as_ref().map(When::spelling).unwrap_or_default();
                    let text_id = id_of_text(
                        &[
                            &session,
                            role.as_str(),
                            peer.as_deref().unwrap_or(""),
                            &time,
                        ],
                        &message.content,
                    );
                    let repeat = repeats
                        .entry(text_id.clone())
                        .and_modify(|count| *count += 1)
                        .or_default();
                    id_of(&[&text_id, &repeat.to_string()])
                }
            };
            let what = EventKind::Said {
                role,
                text: message.content,
                peer,
                parent: None,
                is_queued: false,
            };
            events.push(Self {
                id,
                session: session.clone(),
                at,
                what,
                is_dialog: false,
            });
        }
        Ok(events)
    }

    /// Cancels task events that a later list or closing replaces, so that a task which is opened
    /// and closed within these events never becomes a todo.
    pub fn fold_tasks(events: &mut [Self]) {
        let mut planned = Vec::new();
        let mut closed = Vec::new();
        for Self { session, what, .. } in events.iter_mut().rev() {
            match what {
                EventKind::Planned(_) if planned.contains(&&*session) => *what = EventKind::Nothing,
                EventKind::Planned(_) => planned.push(&*session),
                EventKind::Tracked(task) if closed.contains(&(&*session, task.id.clone())) => {
                    *what = EventKind::Nothing
                }
                EventKind::Tracked(task) if !task.is_open => {
                    closed.push((&*session, task.id.clone()))
                }
                _ => {}
            }
        }
    }
}
