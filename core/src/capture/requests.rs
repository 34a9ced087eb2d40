//! Messages going in, turns as they are kept, and what an intake reports.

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
    /// `user` or `assistant`. Messages of `system`, `developer`, `tool` and `function` are passed over.
    pub role: String,
    /// In JSON also a list of blocks, of which those of text count.
    #[serde(default, alias = "text", deserialize_with = "text_of_blocks")]
    pub content: String,
    /// With an id or a time, the same words can be stored twice in a session.
    pub id: Option<String>,
    #[serde(alias = "created_at", alias = "timestamp")]
    pub at: Option<When>,
    pub peer: Option<String>,
}

impl Message {
    pub fn user(content: impl Into<String>) -> Self {
        Self {
            role: Role::User.to_string(),
            content: content.into(),
            ..Self::default()
        }
    }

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
    pub messages: Vec<Message>,
    /// By default `default`.
    pub session: Option<String>,
    /// The peer of the user's messages that name none.
    pub peer: Option<String>,
}

impl Ingest {
    pub fn new(messages: impl IntoIterator<Item = Message>) -> Self {
        Self {
            messages: messages.into_iter().collect(),
            ..Self::default()
        }
    }

    setters! { some session: String, some peer: String }
}

/// What taking in messages or transcripts did.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Ingested {
    /// Turns that were stored.
    pub turns: u64,
    /// Turns that had been taken in before.
    pub duplicate: u64,
    /// Turns left out by the user's request, the privacy rules or the settings.
    pub skipped: u64,
    /// Fragments that are new.
    pub created: u64,
    /// The first 1,000 of them.
    pub fragments: Vec<Fragment>,
    /// Turns of the project that still wait for the extractor.
    pub pending: u64,
    /// Transcripts that were read, and those that could not be.
    pub files: u64,
    pub failed: u64,
    pub warnings: Vec<Warning>,
}

impl Ingested {
    const MAX_LISTED: usize = 1000;

    pub(crate) fn list(&mut self, fragment: Fragment) {
        self.created += 1;
        self.fragments
            .extend((self.fragments.len() < Self::MAX_LISTED).then_some(fragment));
    }

    pub(crate) fn unlist(&mut self, id: &str) {
        self.created -= self
            .fragments
            .extract_if(.., |listed| listed.id == id)
            .count() as u64;
    }

    pub(crate) fn warn(&mut self, warning: Warning) {
        if self.warnings.len() < Self::MAX_LISTED && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}
