//! One message of a conversation.

use serde::{Deserialize, Serialize};

use crate::support::Timestamp;

word_enum! {
    /// Who spoke.
    Role as "role" {
        User = "user",
        Assistant = "assistant",
    }
}

/// One thing said in a conversation, as stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Turn {
    pub id: String,
    pub project: String,
    pub session: String,
    pub peer: Option<String>,
    pub role: Role,
    pub at: Timestamp,
    /// After masking.
    pub text: String,
}
