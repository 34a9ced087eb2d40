//! Turns a BERT-family model's safetensors into a small ONNX graph of fused operators.
//!
//! The graph has no attention mask: each batch holds texts of equal length, so there is no padding.

use std::io;
use std::io::Write;
use std::path::Path;

use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use super::onnx::{Attribute, Element, Graph, Name};

/// The fields of the model's `config.json` that memcore uses.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Architecture {
    model_type: String,
    hidden_act: String,
    position_embedding_type: Option<String>,
    num_hidden_layers: usize,
    num_attention_heads: i64,
    layer_norm_eps: Option<f32>,
    pad_token_id: Option<u32>,
    pub max_position_embeddings: Option<usize>,
}

impl Architecture {
    pub fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(folder.join("config.json")).ok()?).ok()
    }

    /// The position of a text's first token. RoBERTa keeps the lower ones for padding.
    pub fn first_position(&self) -> u32 {
        if self.model_type.ends_with("roberta") {
            self.pad_token_id.unwrap_or(1).saturating_add(1)
        } else {
            0
        }
    }
}

/// Whether [`build`] can convert the model in this folder.
pub fn is_supported(folder: &Path) -> bool {
    Architecture::read(folder).is_some_and(|model| {
        ["bert", "roberta", "xlm-roberta"].contains(&model.model_type.as_str())
            && model.hidden_act == "gelu"
            && model
                .position_embedding_type
                .is_none_or(|kind| kind == "absolute")
    })
}

fn malformed(detail: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, detail.to_string())
}

/// Returns the graph's bytes, and writes its weights to `data`. A classifier's graph outputs one
/// number per text; any other outputs one vector per token.
pub fn build<W: Write>(
    model: &Architecture,
    safetensors: &[u8],
    is_classifier: bool,
    data: W,
) -> io::Result<(Vec<u8>, W)> {
    let tensors = SafeTensors::deserialize(safetensors).map_err(malformed)?;
    let prefix = tensors
        .names()
        .into_iter()
        .find_map(|name| name.strip_suffix("embeddings.word_embeddings.weight"))
        .unwrap_or_default()
        .to_owned();
    let mut builder = Builder {
        tensors,
        prefix,
        graph: Graph::new(data),
        epsilon: Attribute::Float("epsilon", model.layer_norm_eps.unwrap_or(1e-12)),
    };
    let mut hidden = builder.embeddings()?;
    for layer in 0..model.num_hidden_layers {
        hidden = builder.layer(
            &format!("encoder.layer.{layer}"),
            &hidden,
            model.num_attention_heads,
        )?;
    }
    if is_classifier {
        hidden = builder.classifier(&hidden)?;
    }
    Ok(builder.graph.finish(&hidden))
}

struct Builder<'a, W> {
    tensors: SafeTensors<'a>,
    prefix: String,
    graph: Graph<W>,
    epsilon: Attribute,
}

/// A tensor as rows of numbers. Rows are converted one at a time, because the word embedding table
/// is hundreds of megabytes.
struct Rows<'a> {
    data: &'a [u8],
    dtype: Dtype,
    height: usize,
    width: usize,
}

impl Rows<'_> {
    fn iter(&self) -> impl Iterator<Item = Vec<f32>> {
        self.data
            .chunks_exact(self.data.len() / self.height)
            .map(|row| match self.dtype {
                Dtype::F16 => row
                    .as_chunks()
                    .0
                    .iter()
                    .map(|bytes| half::f16::from_le_bytes(*bytes).to_f32())
                    .collect(),
                Dtype::BF16 => row
                    .as_chunks()
                    .0
                    .iter()
                    .map(|bytes| half::bf16::from_le_bytes(*bytes).to_f32())
                    .collect(),
                _ => row
                    .as_chunks()
                    .0
                    .iter()
                    .map(|bytes| f32::from_le_bytes(*bytes))
                    .collect(),
            })
    }

    fn numbers(&self) -> Vec<f32> {
        self.iter().flatten().collect()
    }
}

impl<'a, W: Write> Builder<'a, W> {
    fn rows(&self, name: &str) -> io::Result<Rows<'a>> {
        let old_name = name
            .replace("LayerNorm.weight", "LayerNorm.gamma")
            .replace("LayerNorm.bias", "LayerNorm.beta");
        let spellings = [
            format!("{}{name}", self.prefix),
            format!("{}{old_name}", self.prefix),
            name.to_owned(),
        ];
        let tensor = spellings
            .iter()
            .find_map(|name| self.tensors.tensor(name).ok())
            .ok_or_else(|| malformed(format!("it has no tensor {name}")))?;
        match (tensor.dtype(), tensor.shape()) {
            (dtype @ (Dtype::F32 | Dtype::F16 | Dtype::BF16), &[width @ (1..)]) => Ok(Rows {
                data: tensor.data(),
                dtype,
                height: 1,
                width,
            }),
            (dtype @ (Dtype::F32 | Dtype::F16 | Dtype::BF16), &[height @ (1..), width @ (1..)]) => {
                Ok(Rows {
                    data: tensor.data(),
                    dtype,
                    height,
                    width,
                })
            }
            _ => Err(malformed(format!(
                "its tensor {name} is not a matrix of floats"
            ))),
        }
    }

    /// Adds the named tensors to the graph, concatenated into one vector.
    fn vector(&mut self, names: &[String]) -> io::Result<Name> {
        let numbers = names
            .iter()
            .map(|name| Ok(self.rows(name)?.numbers()))
            .collect::<io::Result<Vec<_>>>()?
            .concat();
        self.graph.floats(&[numbers.len()], &numbers)
    }

    fn bias(&mut self, layer: &str) -> io::Result<Name> {
        self.vector(&[format!("{layer}.bias")])
    }

    fn look_up(&mut self, table: &str, input: &str) -> io::Result<Name> {
        let rows = self.rows(&format!("embeddings.{table}.weight"))?;
        let table = self
            .graph
            .floats(&[rows.height, rows.width], &rows.numbers())?;
        let input = self.graph.input(input);
        Ok(self.graph.node("Gather", &[&table, &input], &[]))
    }

    /// `input` times a dense layer's weights, without its bias.
    fn multiply(&mut self, layer: &str, input: &Name) -> io::Result<Name> {
        let rows = self.rows(&format!("{layer}.weight"))?;
        let numbers = rows.numbers();
        let transposed: Vec<f32> = (0..rows.width)
            .flat_map(|column| numbers[column..].iter().step_by(rows.width).copied())
            .collect();
        let weights = self.graph.floats(&[rows.width, rows.height], &transposed)?;
        Ok(self.graph.node("MatMul", &[input, &weights], &[]))
    }

    fn add_and_normalise(
        &mut self,
        block: &str,
        input: &Name,
        skip: &Name,
        bias: Option<&Name>,
    ) -> io::Result<Name> {
        let gamma = self.vector(&[format!("{block}.LayerNorm.weight")])?;
        let beta = self.bias(&format!("{block}.LayerNorm"))?;
        let inputs: Vec<_> = [input, skip, &gamma, &beta]
            .into_iter()
            .chain(bias)
            .collect();
        Ok(self
            .graph
            .node("ms.SkipLayerNormalization", &inputs, &[self.epsilon]))
    }

    fn embeddings(&mut self) -> io::Result<Name> {
        // The word embedding table is most of the model, and quantising it to int8 loses no
        // accuracy that matters.
        let words = self.rows("embeddings.word_embeddings.weight")?;
        let mut bytes = Vec::with_capacity(words.height * words.width);
        let mut scales = Vec::new();
        for row in words.iter() {
            let scale = row.iter().fold(f32::MIN_POSITIVE, |largest, number| {
                largest.max(number.abs() / 127.0)
            });
            bytes.extend(
                row.iter()
                    .map(|number| (number / scale + 0.5_f32.copysign(*number)) as i8 as u8),
            );
            scales.push(scale);
        }
        let graph = &mut self.graph;
        let table = graph.weights(Element::I8, &[words.height, words.width], &bytes)?;
        let scales = graph.floats(&[words.height, 1], &scales)?;
        let ids = graph.input("input_ids");
        let rows = graph.node("Gather", &[&table, &ids], &[]);
        let scales = graph.node("Gather", &[&scales, &ids], &[]);
        let rows = graph.node(
            "Cast",
            &[&rows],
            &[Attribute::Int("to", Element::F32 as i64)],
        );
        let words = graph.node("Mul", &[&rows, &scales], &[]);
        let positions = self.look_up("position_embeddings", "position_ids")?;
        let types = self.look_up("token_type_embeddings", "token_type_ids")?;
        let positions_and_types = self.graph.node("Add", &[&positions, &types], &[]);
        self.add_and_normalise("embeddings", &words, &positions_and_types, None)
    }

    fn layer(&mut self, layer: &str, input: &Name, heads: i64) -> io::Result<Name> {
        let parts = ["query", "key", "value"].map(|part| format!("{layer}.attention.self.{part}"));
        let query = self.multiply(&parts[0], input)?;
        let key = self.multiply(&parts[1], input)?;
        let value = self.multiply(&parts[2], input)?;
        let bias = self.vector(&parts.map(|part| format!("{part}.bias")))?;
        let attention = self.graph.node(
            "ms.MultiHeadAttention",
            &[&query, &key, &value, &bias],
            &[Attribute::Int("num_heads", heads)],
        );
        let attended = self.output(&format!("{layer}.attention.output"), &attention, input)?;

        let widening = format!("{layer}.intermediate.dense");
        let wide = self.multiply(&widening, &attended)?;
        let bias = self.bias(&widening)?;
        let activated = self.graph.node("ms.BiasGelu", &[&wide, &bias], &[]);
        self.output(&format!("{layer}.output"), &activated, &attended)
    }

    fn output(&mut self, block: &str, input: &Name, skip: &Name) -> io::Result<Name> {
        let dense = format!("{block}.dense");
        let product = self.multiply(&dense, input)?;
        let bias = self.bias(&dense)?;
        self.add_and_normalise(block, &product, skip, Some(&bias))
    }

    fn dense(&mut self, layer: &str, input: &Name) -> io::Result<Name> {
        let product = self.multiply(layer, input)?;
        let bias = self.bias(layer)?;
        Ok(self.graph.node("Add", &[&product, &bias], &[]))
    }

    fn classifier(&mut self, hidden: &Name) -> io::Result<Name> {
        let zero = self
            .graph
            .weights(Element::I64, &[], &0_i64.to_le_bytes())?;
        let first_token = self
            .graph
            .node("Gather", &[hidden, &zero], &[Attribute::Int("axis", 1)]);
        let pooled = self.dense("pooler.dense", &first_token)?;
        let pooled = self.graph.node("Tanh", &[&pooled], &[]);
        self.dense("classifier", &pooled)
    }
}
