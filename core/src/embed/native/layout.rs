//! Where the native runtime finds a model's weights in the data file.

use std::io;

use serde::{Deserialize, Serialize};

use super::kernel::COLUMNS;
use super::linear::Linear;
use super::math::{HADAMARD, LANES};
use crate::embed::architecture::Activation;
use crate::embed::data_file::{DataFile, Region, WordTable};
use crate::embed::modernbert::{ModernBert, Rotary};

#[derive(Clone, Serialize, Deserialize)]
pub struct Layout {
    pub(super) words: WordTable,
    pub(super) word_norm: Region,
    pub(super) layers: Vec<Layer>,
    pub(super) final_norm: Region,
    pub(super) head_width: usize,
    pub(super) epsilon: f32,
    pub(super) activation: Activation,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Layer {
    /// The first layer has none.
    pub attention_norm: Option<Region>,
    pub query_key_value: Linear,
    pub rotary: Rotary,
    /// How far a token attends, to each side.
    pub reach: usize,
    pub attention_output: Linear,
    pub mlp_norm: Region,
    pub widening: Linear,
    pub narrowing: Linear,
}

impl Layout {
    /// Quantises the model's weights into `data`. Returns `None` if this runtime cannot run it.
    pub fn write(model: &ModernBert<'_>, data: &mut DataFile) -> io::Result<Option<Self>> {
        if !is_supported(model)? {
            return Ok(None);
        }
        let matrix = |name: &str| model.weights.matrix(&format!("{name}.weight"));
        let norm = |name: &str, data: &mut DataFile| data.append(&matrix(name)?.numbers());
        let mut layers = Vec::new();
        for number in 0..model.architecture.num_hidden_layers {
            let name = |part: &str| format!("layers.{number}.{part}");
            let is_local = model.architecture.is_local(number);
            layers.push(Layer {
                attention_norm: (number > 0)
                    .then(|| norm(&name("attn_norm"), data))
                    .transpose()?,
                query_key_value: Linear::write(matrix(&name("attn.Wqkv"))?, data)?,
                rotary: model.rotary[usize::from(is_local)],
                reach: if is_local {
                    model.architecture.local_reach()
                } else {
                    model.architecture.max_tokens()
                },
                attention_output: Linear::write(matrix(&name("attn.Wo"))?, data)?,
                mlp_norm: norm(&name("mlp_norm"), data)?,
                widening: Linear::write(matrix(&name("mlp.Wi"))?, data)?,
                narrowing: Linear::write(matrix(&name("mlp.Wo"))?, data)?,
            });
        }
        Ok(Some(Self {
            words: model.words,
            word_norm: norm("embeddings.norm", data)?,
            layers,
            final_norm: norm("final_norm", data)?,
            head_width: model.head_width,
            epsilon: model.epsilon,
            activation: model.activation,
        }))
    }
}

/// The kernels take no biases, and only sizes that fill their registers.
fn is_supported(model: &ModernBert<'_>) -> io::Result<bool> {
    let has_bias = ["final_norm", "layers.0.attn.Wqkv", "layers.0.mlp.Wi"]
        .iter()
        .any(|layer| model.weights.has(&format!("{layer}.bias")));
    let inner_width = model.weights.matrix("layers.0.mlp.Wo.weight")?.width;
    let fits = |width: usize| width.is_multiple_of(COLUMNS) && width.is_multiple_of(HADAMARD);
    Ok(!has_bias
        && fits(model.words.width)
        && fits(inner_width)
        && model.head_width.is_multiple_of(2 * LANES))
}

/// The numbers in a region. Damage that the checksums missed makes this panic, which the caller
/// reports.
#[inline(always)]
pub fn view<T: bytemuck::AnyBitPattern>(data: &[u8], region: Region) -> &[T] {
    bytemuck::cast_slice(&data[region.offset..][..region.length])
}
