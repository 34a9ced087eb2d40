//! One message of a conversation.

use serde::{Deserialize, Serialize};

use crate::support::Timestamp;

word_enum! {
    /// Who spoke.
    Role as "role" {
        /// A person.
        User = "user",
        /// The agent.
        Assistant = "assistant",
    }
}

/// One message of a conversation, as stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Turn {
    /// The unique id, which fragments cite in their `source`.
    pub id: String,
    /// The project that it belongs to.
    pub project: String,
    /// The conversation that it is part of.
    pub session: String,
    /// The speaker, if known.
    pub peer: Option<String>,
    /// Whether the user or the agent spoke.
    pub role: Role,
    /// When it was said.
    pub at: Timestamp,
    /// The text, with secrets masked and private spans removed.
    pub text: String,
}
