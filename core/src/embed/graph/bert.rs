//! The graph of a BERT-family model.

use std::io;

use super::onnx::{Attribute, Graph, Name};
use crate::embed::architecture::Architecture;
use crate::embed::data_file::DataFile;
use crate::embed::weights::Weights;

const WORDS: &str = "embeddings.word_embeddings.weight";

/// Returns the graph's bytes, and writes its weights to `data`. A classifier's graph outputs one
/// number per text; any other outputs one vector per token.
pub fn build(model: &Architecture, safetensors: &[u8], data: &mut DataFile) -> io::Result<Vec<u8>> {
    let weights = Weights::read(safetensors, WORDS)?;
    let words = data.append_words(weights.matrix(WORDS)?)?;
    let mut builder = Builder {
        weights,
        graph: Graph::new(data),
        epsilon: Attribute::Float("epsilon", model.layer_norm_eps.unwrap_or(1e-12)),
    };
    let words = builder.graph.look_up_words(words);
    let mut hidden = builder.embeddings(&words)?;
    for layer in 0..model.num_hidden_layers {
        hidden = builder.layer(
            &format!("encoder.layer.{layer}"),
            &hidden,
            model.num_attention_heads as i64,
        )?;
    }
    if model.is_classifier() {
        hidden = builder.classifier(&hidden)?;
    }
    Ok(builder.graph.finish(&hidden))
}

struct Builder<'a> {
    weights: Weights<'a>,
    graph: Graph<'a>,
    epsilon: Attribute,
}

impl Builder<'_> {
    /// Adds the named tensors to the graph, concatenated into one vector.
    fn vector(&mut self, names: &[String]) -> io::Result<Name> {
        let numbers = names
            .iter()
            .map(|name| Ok(self.weights.matrix(name)?.numbers()))
            .collect::<io::Result<Vec<_>>>()?
            .concat();
        self.graph.vector(&numbers)
    }

    fn bias(&mut self, layer: &str) -> io::Result<Name> {
        self.vector(&[format!("{layer}.bias")])
    }

    fn look_up(&mut self, table: &str, input: &str) -> io::Result<Name> {
        let rows = self.weights.matrix(&format!("embeddings.{table}.weight"))?;
        let table = self
            .graph
            .floats(&[rows.height, rows.width], &rows.numbers())?;
        let input = self.graph.input(input);
        Ok(self.graph.node("Gather", &[&table, &input], &[]))
    }

    /// `input` times a dense layer's weights, without its bias.
    fn multiply(&mut self, layer: &str, input: &Name) -> io::Result<Name> {
        self.graph
            .multiply(input, self.weights.matrix(&format!("{layer}.weight"))?)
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

    fn embeddings(&mut self, words: &Name) -> io::Result<Name> {
        let positions = self.look_up("position_embeddings", "position_ids")?;
        let types = self.look_up("token_type_embeddings", "token_type_ids")?;
        let positions_and_types = self.graph.node("Add", &[&positions, &types], &[]);
        self.add_and_normalise("embeddings", words, &positions_and_types, None)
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
        let (pooler, output) = if self.weights.has("classifier.out_proj.weight") {
            ("classifier.dense", "classifier.out_proj")
        } else {
            ("pooler.dense", "classifier")
        };
        let first_token = self.graph.first(hidden, 1)?;
        let pooled = self.dense(pooler, &first_token)?;
        let pooled = self.graph.node("Tanh", &[&pooled], &[]);
        self.dense(output, &pooled)
    }
}
