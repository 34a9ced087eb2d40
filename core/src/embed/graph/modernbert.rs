//! The graph of a ModernBERT model.

use std::io;

use super::onnx::{Attribute, Element, Graph, Name};
use crate::embed::architecture::Activation;
use crate::embed::data_file::DataFile;
use crate::embed::modernbert::ModernBert;
use crate::embed::weights::malformed;

/// Added to an attention score, it leaves the token no weight.
const OUT_OF_REACH: f32 = -1e9;

/// Returns the bytes of a graph that outputs one vector per token, and writes its weights to `data`.
pub fn build(model: &ModernBert<'_>, data: &mut DataFile) -> io::Result<Vec<u8>> {
    let mut graph = Graph::new(data);
    let words = graph.look_up_words(model.words);
    let positions = graph.input("position_ids");
    let shape = [model.architecture.max_tokens(), model.head_width / 2];
    let mut builder = Builder {
        model,
        rotary: model.rotary.map(|rotary| {
            [rotary.cosines, rotary.sines].map(|table| graph.mapped(Element::F32, &shape, table))
        }),
        local_bias: local_bias(model, &mut graph, &positions)?,
        positions,
        graph,
    };
    let mut hidden = builder.normalise("embeddings.norm", &words)?;
    for layer in 0..model.architecture.num_hidden_layers {
        let attended = builder.attention(layer, &hidden)?;
        hidden = builder.graph.node("Add", &[&hidden, &attended], &[]);
        let transformed = builder.feed_forward(layer, &hidden)?;
        hidden = builder.graph.node("Add", &[&hidden, &transformed], &[]);
    }
    let output = builder.normalise("final_norm", &hidden)?;
    Ok(builder.graph.finish(&output))
}

/// What a local layer adds to its attention scores, of shape `[1, heads, tokens, tokens]`.
fn local_bias(model: &ModernBert<'_>, graph: &mut Graph<'_>, positions: &Name) -> io::Result<Name> {
    let size = model.architecture.max_tokens();
    let is_near =
        |cell: usize| (cell / size).abs_diff(cell % size) <= model.architecture.local_reach();
    let table: Vec<f32> = (0..size * size)
        .map(|cell| if is_near(cell) { 0.0 } else { OUT_OF_REACH })
        .collect();
    let mut bias = graph.floats(&[size, size], &table)?;
    let positions = graph.first(positions, 0)?;
    for axis in [0, 1] {
        bias = graph.node(
            "Gather",
            &[&bias, &positions],
            &[Attribute::Int("axis", axis)],
        );
    }
    // Older versions of ONNX Runtime do not broadcast the bias over the heads.
    let heads = model.architecture.num_attention_heads;
    let zeros = graph.floats(&[1, heads, 1, 1], &vec![0.0; heads])?;
    Ok(graph.node("Add", &[&zeros, &bias], &[]))
}

struct Builder<'a> {
    model: &'a ModernBert<'a>,
    graph: Graph<'a>,
    positions: Name,
    /// The cosines and sines for global layers, then for local ones.
    rotary: [[Name; 2]; 2],
    local_bias: Name,
}

impl Builder<'_> {
    fn normalise(&mut self, layer: &str, input: &Name) -> io::Result<Name> {
        let weights = &self.model.weights;
        let scale = self
            .graph
            .vector(&weights.matrix(&format!("{layer}.weight"))?.numbers())?;
        let bias = weights.matrix(&format!("{layer}.bias")).ok();
        let bias = bias
            .map(|bias| self.graph.vector(&bias.numbers()))
            .transpose()?;
        let inputs: Vec<_> = [input, &scale].into_iter().chain(&bias).collect();
        Ok(self.graph.node(
            "LayerNormalization",
            &inputs,
            &[Attribute::Float("epsilon", self.model.epsilon)],
        ))
    }

    /// Applies a dense layer that is `N` layers side by side, and returns the output of each.
    fn dense<const N: usize>(&mut self, layer: &str, input: &Name) -> io::Result<[Name; N]> {
        let weights = self.model.weights.matrix(&format!("{layer}.weight"))?;
        let bias = self
            .model
            .weights
            .matrix(&format!("{layer}.bias"))
            .ok()
            .map(|bias| bias.numbers());
        if bias
            .as_ref()
            .is_some_and(|bias| bias.len() != weights.height)
        {
            return Err(malformed(format!("the bias of {layer} has the wrong size")));
        }
        let mut outputs = [const { Name::new() }; N];
        for (number, part) in weights.split::<N>()?.into_iter().enumerate() {
            outputs[number] = self.graph.multiply(input, part)?;
            if let Some(bias) = &bias {
                let bias = self
                    .graph
                    .vector(&bias[number * part.height..][..part.height])?;
                outputs[number] = self.graph.node("Add", &[&outputs[number], &bias], &[]);
            }
        }
        Ok(outputs)
    }

    fn attention(&mut self, layer: usize, input: &Name) -> io::Result<Name> {
        // The first layer's input has just been normalised.
        let input = match layer {
            0 => input.clone(),
            _ => self.normalise(&format!("layers.{layer}.attn_norm"), input)?,
        };
        let [query, key, value] = self.dense(&format!("layers.{layer}.attn.Wqkv"), &input)?;
        let is_local = self.model.architecture.is_local(layer);
        let [cosines, sines] = &self.rotary[usize::from(is_local)];
        let [query, key] = [query, key].map(|part| {
            self.graph.node(
                "ms.RotaryEmbedding",
                &[&part, &self.positions, cosines, sines],
                &[],
            )
        });
        let absent = Name::new();
        let mut inputs = vec![&query, &key, &value];
        if is_local {
            inputs.extend([&absent, &absent, &self.local_bias]);
        }
        let heads = Attribute::Int(
            "num_heads",
            self.model.architecture.num_attention_heads as i64,
        );
        let attended = self.graph.node("ms.MultiHeadAttention", &inputs, &[heads]);
        let [output] = self.dense(&format!("layers.{layer}.attn.Wo"), &attended)?;
        Ok(output)
    }

    fn feed_forward(&mut self, layer: usize, input: &Name) -> io::Result<Name> {
        let input = self.normalise(&format!("layers.{layer}.mlp_norm"), input)?;
        let [wide, gate] = self.dense(&format!("layers.{layer}.mlp.Wi"), &input)?;
        let activated = match self.model.activation {
            Activation::Gelu => self.graph.node("ms.Gelu", &[&wide], &[]),
            // With this factor, QuickGelu is SiLU.
            Activation::Silu => {
                self.graph
                    .node("ms.QuickGelu", &[&wide], &[Attribute::Float("alpha", 1.0)])
            }
        };
        let gated = self.graph.node("Mul", &[&activated, &gate], &[]);
        let [output] = self.dense(&format!("layers.{layer}.mlp.Wo"), &gated)?;
        Ok(output)
    }
}
