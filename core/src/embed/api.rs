//! Vectors from an OpenAI-compatible `/embeddings` endpoint.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;

use super::callback::in_batches;
use super::{Encoder, TextKind};
use crate::endpoint::{EMBEDDINGS, Endpoint, Vendor};
use crate::settings::catalog;
use crate::settings::machine::MachineSettings;
use crate::support::{Error, Result, Watch};

/// Of a longer text only the start is sent, because servers refuse what exceeds their model's
/// window. Every passage is shorter.
const MAX_TEXT_CHARS: usize = 2000;

/// There is no default URL, so a store that is opened on another machine sends its text nowhere.
const VENDOR: Vendor = Vendor {
    base: None,
    path: "/embeddings",
    key_variable: "OPENAI_API_KEY",
};

/// The model of this name, at the machine's `embed.url`.
pub struct Api(pub String);

#[derive(Deserialize)]
struct Answer {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Encoder for Api {
    fn encode(&self, texts: &[&str], _: TextKind, watch: &Watch) -> Result<Vec<Vec<f32>>> {
        let settings = MachineSettings::load().map_err(|error| Error::model(error.message()))?;
        let endpoint = Endpoint::new(&EMBEDDINGS, &VENDOR, &settings)?;
        let timeout = Duration::from_secs_f64(
            settings
                .lookup(catalog::EMBED_TIMEOUT)
                .0
                .as_f64()
                .unwrap_or(0.0),
        );
        in_batches(EMBEDDINGS.name, texts, watch, |batch| {
            self.request(&endpoint, batch, Instant::now() + timeout, watch)
        })
    }
}

impl Api {
    fn request(
        &self,
        endpoint: &Endpoint,
        texts: &[&str],
        deadline: Instant,
        watch: &Watch,
    ) -> Result<Vec<Vec<f32>>> {
        // Servers refuse an empty text.
        let inputs = texts.iter().map(|text| {
            if text.is_empty() {
                " "
            } else {
                text.char_indices()
                    .nth(MAX_TEXT_CHARS)
                    .map_or(*text, |(end, _)| &text[..end])
            }
        });
        let request = json!({"model": self.0, "input": inputs.collect::<Vec<_>>(), "encoding_format": "float"});
        let answer = match endpoint.post(&request, deadline, watch)? {
            Ok(answer) => answer,
            // The server may take fewer texts or tokens at once.
            Err(refusal) if refusal.is_about_input() && texts.len() > 1 => {
                let (first, second) = texts.split_at(texts.len() / 2);
                let mut vectors = self.request(endpoint, first, deadline, watch)?;
                vectors.extend(self.request(endpoint, second, deadline, watch)?);
                return Ok(vectors);
            }
            Err(refusal) => return Err(refusal.into()),
        };
        let Answer { mut data } = serde_json::from_value(answer).map_err(|_| {
            Error::model("the embedding server's answer holds no vectors; embed.url must be an OpenAI-compatible base, such as http://localhost:11434/v1")
        })?;
        data.sort_by_key(|item| item.index);
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }
}
