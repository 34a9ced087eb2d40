//! What a model's `config.json` says about its layers.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

/// The families whose safetensors memcore can run.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    /// BERT, RoBERTa and XLM-RoBERTa.
    Bert,
    ModernBert(Activation),
}

#[derive(Clone, Copy, PartialEq, serde::Serialize, Deserialize)]
pub enum Activation {
    Gelu,
    Silu,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Architecture {
    model_type: String,
    architectures: Option<Vec<String>>,
    #[serde(alias = "hidden_activation")]
    hidden_act: String,
    position_embedding_type: Option<String>,
    pad_token_id: Option<u32>,
    max_position_embeddings: Option<usize>,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub layer_norm_eps: Option<f32>,

    // The rest is ModernBERT's. Transformers 5 writes `layer_types` and `rope_parameters` in place
    // of the three fields before them.
    pub norm_eps: Option<f32>,
    local_attention: Option<usize>,
    global_attn_every_n_layers: Option<usize>,
    global_rope_theta: Option<f64>,
    local_rope_theta: Option<f64>,
    layer_types: Option<Vec<String>>,
    rope_parameters: Value,
}

impl Architecture {
    pub fn read(folder: &Path) -> Option<Self> {
        serde_json::from_str(&crate::support::text_of_file(&folder.join("config.json"))?).ok()
    }

    pub fn family(&self) -> Option<Family> {
        let is_absolute = self
            .position_embedding_type
            .as_ref()
            .is_none_or(|kind| kind == "absolute");
        let is_plain_rotary = ["full_attention", "sliding_attention"]
            .iter()
            .all(|layers| {
                self.rope_parameters[layers]["rope_type"]
                    .as_str()
                    .is_none_or(|kind| kind == "default")
            });
        match (self.model_type.as_str(), self.hidden_act.as_str()) {
            ("bert" | "roberta" | "xlm-roberta", "gelu") if is_absolute => Some(Family::Bert),
            ("modernbert", "gelu") if is_plain_rotary => Some(Family::ModernBert(Activation::Gelu)),
            ("modernbert", "silu" | "swish") if is_plain_rotary => {
                Some(Family::ModernBert(Activation::Silu))
            }
            _ => None,
        }
    }

    /// Whether the model gives one score for a text, as a cross-encoder does.
    pub fn is_classifier(&self) -> bool {
        let first = self.architectures.iter().flatten().next();
        first.is_some_and(|name| name.ends_with("ForSequenceClassification"))
    }

    /// The position of a text's first token. RoBERTa keeps the lower ones for padding.
    pub fn first_position(&self) -> u32 {
        if self.model_type.ends_with("roberta") {
            self.pad_token_id.unwrap_or(1).saturating_add(1)
        } else {
            0
        }
    }

    /// The most tokens to give the model at once. Attention takes quadratic time and memory, so
    /// this is less than a long-context model could read.
    pub fn max_tokens(&self) -> usize {
        let positions = self.max_position_embeddings.unwrap_or(512);
        let limit = if self.model_type == "modernbert" {
            1024
        } else {
            512
        };
        positions
            .saturating_sub(self.first_position() as usize)
            .min(limit)
    }

    /// Whether a ModernBERT layer attends only to nearby tokens.
    pub fn is_local(&self, layer: usize) -> bool {
        match self.layer_types.as_ref().and_then(|types| types.get(layer)) {
            Some(kind) => kind == "sliding_attention",
            None => !layer.is_multiple_of(self.global_attn_every_n_layers.unwrap_or(3)),
        }
    }

    /// How far a local layer attends, to each side.
    pub fn local_reach(&self) -> usize {
        self.local_attention.unwrap_or(128) / 2
    }

    /// The base of the rotary positions in local or global layers.
    pub fn rope_theta(&self, is_local: bool) -> f64 {
        let (layers, own) = match is_local {
            true => ("sliding_attention", self.local_rope_theta),
            false => ("full_attention", None),
        };
        self.rope_parameters[layers]["rope_theta"]
            .as_f64()
            .or(own)
            .or(self.global_rope_theta)
            .unwrap_or(160_000.0)
    }
}
