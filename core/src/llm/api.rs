//! Clients for the Anthropic Messages API and for OpenAI-compatible chat completions.

use std::time::Instant;

use serde_json::{Value, json};

use super::Question;
use crate::endpoint::{Endpoint, ErrorResponse, LLM, Vendor};
use crate::privacy::excerpt;
use crate::settings::catalog;
use crate::settings::machine::MachineSettings;
use crate::support::{Error, Result, Watch};

const MAX_TOKENS: u32 = 4096;

pub fn ask_anthropic(
    settings: &MachineSettings,
    question: &Question<'_>,
    deadline: Instant,
    watch: &Watch,
) -> Result<Value> {
    let vendor = Vendor {
        base: Some("https://api.anthropic.com/v1"),
        path: "/messages",
        key_variable: "ANTHROPIC_API_KEY",
    };
    let mut endpoint = Endpoint::new(&LLM, &vendor, settings)?;
    endpoint.headers.extend(
        settings
            .text(catalog::LLM_API_VERSION)
            .map(|version| ("anthropic-version".to_owned(), version)),
    );
    let request = json!({
        "model": settings.text(catalog::LLM_MODEL).as_deref().unwrap_or("claude-haiku-4-5"),
        "max_tokens": MAX_TOKENS,
        "system": question.instructions,
        "messages": [{"role": "user", "content": question.input}],
        "output_config": {"format": {"type": "json_schema", "schema": question.schema}},
    });
    let answer = endpoint.post(&request, deadline, watch)??;
    let blocks = answer["content"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|block| block["type"] == "text");
    read_json(
        &answer["stop_reason"],
        "end_turn",
        &blocks
            .filter_map(|block| block["text"].as_str())
            .collect::<String>(),
    )
}

pub fn ask_openai(
    settings: &MachineSettings,
    question: &Question<'_>,
    deadline: Instant,
    watch: &Watch,
) -> Result<Value> {
    let vendor = Vendor {
        base: Some("https://api.openai.com/v1"),
        path: "/chat/completions",
        key_variable: "OPENAI_API_KEY",
    };
    let model = settings
        .text(catalog::LLM_MODEL)
        .ok_or_else(|| Error::model("the LLM has no name; run `set_config(llm.model, NAME)`"))?;
    let endpoint = Endpoint::new(&LLM, &vendor, settings)?;
    let request = |instructions: &str, limit: &str, format: Value| {
        let messages = json!([
            {"role": "system", "content": instructions},
            {"role": "user", "content": question.input},
        ]);
        json!({"model": model, limit: MAX_TOKENS, "messages": messages, "response_format": format})
    };
    let strict = json!({
        "type": "json_schema",
        "json_schema": {"name": "answer", "strict": true, "schema": question.schema},
    });
    let answer = match endpoint.post(
        &request(question.instructions, "max_completion_tokens", strict),
        deadline,
        watch,
    )? {
        // Some compatible servers know only the older fields.
        Err(ErrorResponse {
            status: 400 | 422, ..
        }) => {
            let instructions = format!(
                "{}\nAnswer with JSON of this schema: {}",
                question.instructions, question.schema
            );
            endpoint.post(
                &request(&instructions, "max_tokens", json!({"type": "json_object"})),
                deadline,
                watch,
            )??
        }
        other => other?,
    };
    let choice = &answer["choices"][0];
    read_json(
        &choice["finish_reason"],
        "stop",
        choice["message"]["content"].as_str().unwrap_or_default(),
    )
}

/// Extracts the JSON object from an answer, dropping any `<think>` block or code fence. Fails if
/// the stop reason is not the expected one.
fn read_json(stop_reason: &Value, expected_reason: &str, text: &str) -> Result<Value> {
    if let Some(stop_reason) = stop_reason
        .as_str()
        .filter(|stop_reason| !stop_reason.eq_ignore_ascii_case(expected_reason))
    {
        return Err(Error::invalid(format!(
            "the LLM's answer ended with {}",
            excerpt(stop_reason)
        )));
    }
    let text = text.rsplit("</think>").next().unwrap_or(text);
    let object = text
        .find('{')
        .zip(text.rfind('}'))
        .and_then(|(start, end)| text.get(start..=end));
    object
        .and_then(|json| serde_json::from_str(json).ok())
        .ok_or_else(|| {
            Error::invalid("the LLM's answer is not JSON; choose a model that follows a schema")
        })
}
