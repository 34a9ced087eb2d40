//! The requests and the report of ingestion.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::transcript;
use crate::model::{Fragment, Role};
use crate::support::{Warning, When};

/// A message in the shape that chat APIs use. Fields that memcore has no use for are ignored.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Message {
    /// `user` or `assistant`. Messages with the role `system`, `developer`, `tool` or `function`
    /// are skipped.
    pub role: String,
    /// The message's text. In JSON it may also be a list of blocks, of which only text blocks are
    /// read.
    #[serde(default, alias = "text", deserialize_with = "text_of_blocks")]
    pub content: String,
    /// The host's id for the message, unique in its session. An id or a time distinguishes a repeat
    /// of the same words from a replay.
    pub id: Option<String>,
    /// When the message was sent. By default now.
    #[serde(alias = "created_at", alias = "timestamp")]
    pub at: Option<When>,
    /// Who sent the message. For a user message, by default the request's `peer`.
    pub peer: Option<String>,
}

impl Message {
    /// A message from the user.
    pub fn user(content: impl Into<String>) -> Self {
        Self {
            role: Role::User.to_string(),
            content: content.into(),
            ..Self::default()
        }
    }

    /// A message from the agent.
    pub fn assistant(content: impl Into<String>) -> Self {
        Self {
            role: Role::Assistant.to_string(),
            ..Self::user(content)
        }
    }

    setters! { some id: String, some at: When, some peer: String }
}

fn text_of_blocks<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match Value::deserialize(deserializer)? {
        content @ (Value::String(_) | Value::Array(_) | Value::Null) => {
            Ok(transcript::text_of(&content))
        }
        _ => Err(serde::de::Error::custom(
            "expected text, or a list of blocks",
        )),
    }
}

/// Messages of one conversation, in their order.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Ingest {
    /// The messages, oldest first.
    pub messages: Vec<Message>,
    /// The name of the conversation. By default `default`.
    pub session: Option<String>,
    /// The peer of the user's messages that name none.
    pub peer: Option<String>,
}

impl Ingest {
    /// A request to ingest `messages` into the default session.
    pub fn new(messages: impl IntoIterator<Item = Message>) -> Self {
        Self {
            messages: messages.into_iter().collect(),
            ..Self::default()
        }
    }

    setters! { some session: String, some peer: String }
}

/// The outcome of ingesting messages or transcripts.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Ingested {
    /// How many turns were stored.
    pub turns: u64,
    /// How many turns had already been ingested.
    pub duplicate: u64,
    /// How many turns were left out by the user's request, the privacy rules or the settings.
    pub skipped: u64,
    /// How many fragments were created.
    pub created: u64,
    /// The first 1,000 of the created fragments.
    pub fragments: Vec<Fragment>,
    /// How many turns of the project still wait for the extractor.
    pub pending: u64,
    /// How many transcripts were read.
    pub files: u64,
    /// How many transcripts could not be read. `warnings` gives the reasons.
    pub failed: u64,
    /// Problems that did not fail the call, such as unreadable lines. At most 1,000 are listed.
    pub warnings: Vec<Warning>,
}

impl Ingested {
    const MAX_LISTED: usize = 1000;

    /// Counts a created fragment, and lists it if there is room.
    pub(crate) fn list(&mut self, fragment: Fragment) {
        self.created += 1;
        if self.fragments.len() < Self::MAX_LISTED {
            self.fragments.push(fragment);
        }
    }

    /// Removes a listed fragment that the same call has deleted again.
    pub(crate) fn unlist(&mut self, id: &str) {
        self.created -= self
            .fragments
            .extract_if(.., |listed| listed.id == id)
            .count() as u64;
    }

    pub(crate) fn warn_of_all(&mut self, warnings: Vec<Warning>) {
        warnings.into_iter().for_each(|warning| self.warn(warning));
    }

    /// Shows the new state of a listed fragment.
    pub(crate) fn relist(&mut self, fragment: &Fragment) {
        if let Some(listed) = self
            .fragments
            .iter_mut()
            .find(|listed| listed.id == fragment.id)
        {
            listed.clone_from(fragment);
        }
    }

    pub(crate) fn warn(&mut self, warning: Warning) {
        if self.warnings.len() < Self::MAX_LISTED && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}
