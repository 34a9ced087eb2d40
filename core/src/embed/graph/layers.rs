//! The layers that all model families share.

use std::io;

use super::onnx::{Attribute, Element, Graph, Name};
use crate::embed::data_file::WordTable;
use crate::embed::weights::Matrix;

impl Graph<'_> {
    /// The embedding of each token of the input `input_ids`.
    pub fn look_up_words(&mut self, table: WordTable) -> Name {
        let bytes = self.mapped(Element::I8, &[table.words, table.width], table.bytes);
        let scales = self.mapped(Element::F32, &[table.words, 1], table.scales);
        let ids = self.input("input_ids");
        let rows = self.node("Gather", &[&bytes, &ids], &[]);
        let scales = self.node("Gather", &[&scales, &ids], &[]);
        let rows = self.node(
            "Cast",
            &[&rows],
            &[Attribute::Int("to", Element::F32 as i64)],
        );
        self.node("Mul", &[&rows, &scales], &[])
    }

    /// `input` times a dense layer's weights, which have a row for each output.
    pub fn multiply(&mut self, input: &Name, weights: Matrix<'_>) -> io::Result<Name> {
        let numbers = weights.numbers();
        let transposed: Vec<f32> = (0..weights.width)
            .flat_map(|column| numbers[column..].iter().step_by(weights.width).copied())
            .collect();
        let weights = self.floats(&[weights.width, weights.height], &transposed)?;
        Ok(self.node("MatMul", &[input, &weights], &[]))
    }

    pub fn vector(&mut self, numbers: &[f32]) -> io::Result<Name> {
        self.floats(&[numbers.len()], numbers)
    }

    /// The first slice of `input` along an axis.
    pub fn first(&mut self, input: &Name, axis: i64) -> io::Result<Name> {
        let zero = self.weights(Element::I64, &[], &0_i64.to_le_bytes())?;
        Ok(self.node("Gather", &[input, &zero], &[Attribute::Int("axis", axis)]))
    }
}
