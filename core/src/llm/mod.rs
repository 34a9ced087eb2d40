//! Asks the user's configured LLM, if any, a question, and returns JSON of a given schema.

#[cfg(feature = "llm")]
mod api;
pub(crate) mod claims;
#[cfg(feature = "llm")]
mod claude_cli;

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::settings::machine::MachineSettings;
use crate::support::{Error, Result, Watch};

/// The environment variable that memcore sets for the LLM program that it runs. While it is set,
/// hooks do nothing and no LLM is called, which prevents recursion.
pub const NESTED_VARIABLE: &str = "MEMCORE_NESTED";

/// The LLM that the machine's settings name.
pub struct Llm {
    pub provider: String,
    settings: MachineSettings,
}

/// One request: a system prompt, a user message, and the JSON schema of the answer.
#[cfg_attr(not(feature = "llm"), allow(dead_code))]
pub struct Question<'a> {
    pub instructions: &'a str,
    pub input: &'a str,
    pub schema: &'a Value,
}

impl Llm {
    /// The configured LLM, or `None` if `llm.provider` is not set.
    pub fn configured() -> Result<Option<Self>> {
        let settings = MachineSettings::load()?;
        Ok(settings
            .text(crate::settings::catalog::LLM_PROVIDER)
            .map(|provider| Self { provider, settings }))
    }

    /// Returns the answer, waiting until `llm.timeout` or `deadline`, whichever comes first.
    ///
    /// Fails with `invalid_input` if a different question might succeed, and otherwise with
    /// `model`.
    pub fn ask(
        &self,
        question: &Question<'_>,
        deadline: Option<Instant>,
        watch: &Watch,
    ) -> Result<Value> {
        let timeout = Duration::from_secs_f64(
            self.settings
                .lookup(crate::settings::catalog::LLM_TIMEOUT)
                .0
                .as_f64()
                .unwrap_or(0.0),
        );
        let deadline = deadline
            .into_iter()
            .fold(Instant::now() + timeout, Instant::min);
        if crate::support::paths::env_text(NESTED_VARIABLE).is_some() {
            return Err(Error::model(format!(
                "no LLM is asked while {NESTED_VARIABLE} is set, since it may be the LLM that \
                 is asking"
            )));
        }
        self.send(question, deadline, watch)
    }

    #[cfg(feature = "llm")]
    fn send(&self, question: &Question<'_>, deadline: Instant, watch: &Watch) -> Result<Value> {
        match self.provider.as_str() {
            "claude" => crate::llm::claude_cli::ask(&self.settings, question, deadline, watch),
            "anthropic" => {
                crate::llm::api::ask_anthropic(&self.settings, question, deadline, watch)
            }
            _ => crate::llm::api::ask_openai(&self.settings, question, deadline, watch),
        }
    }

    #[cfg(not(feature = "llm"))]
    fn send(&self, _: &Question<'_>, _: Instant, _: &Watch) -> Result<Value> {
        Err(Error::model(
            "this build has no LLM clients; enable the feature llm, or run \
             `unset_config(llm.provider)`",
        ))
    }
}

/// The schema of an object with one list of objects, in the strict form that every provider takes.
pub fn list_schema(name: &str, properties: Value) -> Value {
    object_schema(json!({name: {"type": "array", "items": object_schema(properties)}}))
}

/// The schema of an object that must have exactly these properties.
pub fn object_schema(properties: Value) -> Value {
    let names: Vec<_> = properties
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, _)| name.clone())
        .collect();
    json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
}
