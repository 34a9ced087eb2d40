//! A ModernBERT model, with the parts that its ONNX graph and the native runtime share.

use std::io;

use serde::{Deserialize, Serialize};

use super::architecture::{Activation, Architecture};
use super::data_file::{DataFile, Region, WordTable};
use super::weights::{Weights, malformed};

const WORDS: &str = "embeddings.tok_embeddings.weight";

/// The cosines and sines of rotary positions: a row for each position, of half a head's width.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Rotary {
    pub cosines: Region,
    pub sines: Region,
}

pub struct ModernBert<'a> {
    pub architecture: &'a Architecture,
    pub activation: Activation,
    pub weights: Weights<'a>,
    pub words: WordTable,
    pub head_width: usize,
    pub epsilon: f32,
    /// For global layers, then for local ones.
    pub rotary: [Rotary; 2],
}

impl<'a> ModernBert<'a> {
    /// Reads the model, and writes its word and position tables to `data`.
    pub fn read(
        architecture: &'a Architecture,
        activation: Activation,
        safetensors: &'a [u8],
        data: &mut DataFile,
    ) -> io::Result<Self> {
        let weights = Weights::read(safetensors, WORDS)?;
        let words = data.append_words(weights.matrix(WORDS)?)?;
        let heads = architecture.num_attention_heads;
        if !words.width.is_multiple_of(heads.saturating_mul(2)) {
            return Err(malformed("its width does not suit its number of heads"));
        }
        let head_width = words.width / heads;
        let mut rotary = |is_local| {
            let theta = architecture.rope_theta(is_local);
            let angles = (0..architecture.max_tokens()).flat_map(|position| {
                (0..head_width / 2).map(move |pair| {
                    position as f64 * theta.powf(-2.0 * pair as f64 / head_width as f64)
                })
            });
            let (cosines, sines): (Vec<f32>, Vec<f32>) = angles
                .map(|angle| (angle.cos() as f32, angle.sin() as f32))
                .unzip();
            io::Result::Ok(Rotary {
                cosines: data.append(&cosines)?,
                sines: data.append(&sines)?,
            })
        };
        Ok(Self {
            rotary: [rotary(false)?, rotary(true)?],
            epsilon: architecture.norm_eps.unwrap_or(1e-5),
            architecture,
            activation,
            weights,
            words,
            head_width,
        })
    }
}
