//! A dense layer in int8: one scale for each row of inputs, and one for each output's weights.

use std::io;

use serde::{Deserialize, Serialize};

use super::kernel::{COLUMNS, DEPTH, Kernel, ROWS, Weights};
use super::layout::view;
use super::math::{HADAMARD, larger, reduce, rotate};
use crate::embed::data_file::{DataFile, Region};
use crate::embed::weights::{Matrix, quantise};
use crate::support::ROUNDER;

#[derive(Clone, Serialize, Deserialize)]
pub struct Linear {
    /// For each [`COLUMNS`] outputs, their [`Weights`] in the order of the inputs.
    weights: Region,
    scales: Region,
    /// The sum of each output's weights, with which a kernel's offset is taken out.
    totals: Region,
    pub inputs: usize,
    pub outputs: usize,
}

impl Linear {
    pub fn write(matrix: Matrix<'_>, data: &mut DataFile) -> io::Result<Self> {
        let quantised = |mut row: Vec<f32>| {
            rotate(&mut row);
            let (bytes, scale) = quantise(&row);
            (bytes, scale / HADAMARD as f32)
        };
        let (rows, scales): (Vec<Vec<i8>>, Vec<f32>) = matrix.rows().map(quantised).unzip();
        let totals: Vec<i32> = rows
            .iter()
            .map(|row| row.iter().copied().map(i32::from).sum())
            .collect();
        let mut weights = Vec::with_capacity(matrix.height * matrix.width);
        for panel in rows.chunks(COLUMNS) {
            for first in (0..matrix.width).step_by(DEPTH) {
                weights.extend(
                    panel
                        .iter()
                        .flat_map(|row| row.iter().skip(first).take(DEPTH).copied()),
                );
            }
        }
        Ok(Self {
            weights: data.append(&weights)?,
            scales: data.append(&scales)?,
            totals: data.append(&totals)?,
            inputs: matrix.width,
            outputs: matrix.height,
        })
    }

    /// Multiplies the rows by the weights, and passes each product to `store` with its place in
    /// `output`.
    #[inline(always)]
    pub fn apply<K: Kernel>(
        &self,
        data: &[u8],
        rows: &QuantisedRows<K>,
        output: &mut [f32],
        store: impl Fn(&mut f32, f32),
    ) {
        let steps = self.inputs / DEPTH;
        let panels = view::<Weights>(data, self.weights).chunks_exact(steps);
        let scales = view::<[f32; COLUMNS]>(data, self.scales);
        let totals = view::<[i32; COLUMNS]>(data, self.totals);
        let mut sums = [[0; COLUMNS]; ROWS];
        for (number, ((panel, scales), totals)) in panels.zip(scales).zip(totals).enumerate() {
            let tiles = rows
                .bytes
                .as_chunks()
                .0
                .chunks_exact(ROWS * steps)
                .zip(rows.scales.chunks(ROWS));
            for ((tile, row_scales), output) in tiles.zip(output.chunks_mut(ROWS * self.outputs)) {
                rows.kernel.multiply(
                    std::array::from_fn(|row| &tile[row * steps..]),
                    panel,
                    &mut sums,
                );
                for ((sums, row_scale), output) in sums
                    .iter()
                    .zip(row_scales)
                    .zip(output.chunks_exact_mut(self.outputs))
                {
                    let output = &mut output[number * COLUMNS..][..COLUMNS];
                    for column in 0..COLUMNS {
                        let sum = sums[column]
                            .wrapping_sub(i32::from(K::OFFSET).wrapping_mul(totals[column]));
                        store(&mut output[column], sum as f32 * scales[column] * row_scale);
                    }
                }
            }
        }
    }
}

/// A dense layer's inputs, in the form that a kernel takes.
pub struct QuantisedRows<K> {
    kernel: K,
    /// Padded to a multiple of [`ROWS`] rows.
    bytes: Vec<u8>,
    scales: Vec<f32>,
}

impl<K: Kernel> QuantisedRows<K> {
    pub fn new(kernel: K) -> Self {
        Self {
            kernel,

            scales: Vec::new(),
            bytes: Vec::new(),
        }
    }

    pub fn clear(&mut self) {
        self.scales.clear();
    }

    /// Adds a row, and spoils the given copy of it.
    #[inline(always)]
    pub fn push(&mut self, row: &mut [f32]) {
        self.kernel.rotate(row);
        let largest = reduce(row, 1e-20, f32::abs, larger);
        let factor = 127.0 / largest;
        let count = self.scales.len();
        self.bytes.resize(
            self.bytes
                .len()
                .max((count + 1).next_multiple_of(ROWS) * row.len()),
            0,
        );
        for (byte, number) in self.bytes[count * row.len()..].iter_mut().zip(&*row) {
            *byte = number
                .mul_add(factor, ROUNDER + f32::from(K::OFFSET))
                .to_bits() as u8;
        }
        self.scales.push(largest / 127.0);
    }
}
