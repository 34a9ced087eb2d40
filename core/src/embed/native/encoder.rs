//! ModernBERT's forward pass over one batch. The texts' tokens are rows of one matrix, without
//! padding.

use super::attention::Attention;
use super::kernel::{Job, Kernel, ROWS};
use super::layout::{Layer, Layout, view};
use super::linear::QuantisedRows;
use super::math::{activate, layer_norm};
use crate::embed::data_file::Region;
use crate::embed::runtime::{Batch, TokenVectors};

/// The feed-forward block takes this many tokens at a time, so that its wide rows stay in the cache.
const BLOCK_TOKENS: usize = 12 * ROWS;

pub struct Encoder<'a> {
    pub layout: &'a Layout,
    pub data: &'a [u8],
    pub batch: &'a Batch<'a>,
}

impl Job for Encoder<'_> {
    type Output = TokenVectors;

    #[inline(always)]
    fn run(self, kernel: impl Kernel) -> TokenVectors {
        let Layout { words, layers, .. } = self.layout;
        let mut hidden = self.look_up_words();
        let mut rows = QuantisedRows::new(kernel);
        let mut scratch = Vec::new();
        for (number, layer) in layers.iter().enumerate() {
            let is_first_token_enough =
                self.batch.needs_first_token_only && number + 1 == layers.len();
            self.attend(
                layer,
                &mut hidden,
                is_first_token_enough,
                &mut rows,
                &mut scratch,
            );
            for block in hidden.chunks_mut(BLOCK_TOKENS * words.width) {
                self.feed_forward(layer, block, &mut rows, &mut scratch);
            }
        }
        for row in hidden.chunks_exact_mut(words.width) {
            self.normalise(row, self.layout.final_norm);
        }
        TokenVectors {
            width: words.width,
            numbers: hidden,
        }
    }
}

impl Encoder<'_> {
    #[inline(always)]
    fn normalise(&self, row: &mut [f32], scales: Region) {
        layer_norm(row, view(self.data, scales), self.layout.epsilon);
    }

    #[inline(always)]
    fn look_up_words(&self) -> Vec<f32> {
        let words = self.layout.words;
        let (table, scales) = (
            view::<i8>(self.data, words.bytes),
            view::<f32>(self.data, words.scales),
        );
        let mut hidden = Vec::new();
        for id in self.batch.ids().map(|id| id as usize) {
            let start = hidden.len();
            hidden.extend(
                table[id * words.width..][..words.width]
                    .iter()
                    .map(|byte| f32::from(*byte) * scales[id]),
            );
            self.normalise(&mut hidden[start..], self.layout.word_norm);
        }
        hidden
    }

    /// Replaces `rows` with those of `hidden`, normalised.
    #[inline(always)]
    fn load(&self, hidden: &[f32], norm: Option<Region>, rows: &mut QuantisedRows<impl Kernel>) {
        rows.clear();
        let mut copy = vec![0.0; self.layout.words.width];
        for row in hidden.chunks_exact(copy.len()) {
            copy.copy_from_slice(row);
            if let Some(norm) = norm {
                self.normalise(&mut copy, norm);
            }
            rows.push(&mut copy);
        }
    }

    /// Adds the attention block's output to `hidden`, which may first be cut to each text's first
    /// token.
    #[inline(always)]
    fn attend(
        &self,
        layer: &Layer,
        hidden: &mut Vec<f32>,
        is_first_token_enough: bool,
        rows: &mut QuantisedRows<impl Kernel>,
        scratch: &mut Vec<f32>,
    ) {
        let width = self.layout.words.width;
        self.load(hidden, layer.attention_norm, rows);
        let projected = at_least(scratch, 3 * hidden.len());
        layer
            .query_key_value
            .apply(self.data, rows, projected, |to, product| *to = product);
        let attention = Attention {
            width,
            head_width: self.layout.head_width,
            reach: layer.reach,
            cosines: view(self.data, layer.rotary.cosines),
            sines: view(self.data, layer.rotary.sines),
        };
        rows.clear();
        let (mut start, mut kept) = (0, 0);
        let mut attended = Vec::new();
        for sequence in self.batch.sequences {
            let length = sequence.ids.len() * width;
            attended.resize(if is_first_token_enough { width } else { length }, 0.0);
            attention.apply(&mut projected[3 * start..][..3 * length], &mut attended);
            for row in attended.chunks_exact_mut(width) {
                rows.push(row);
            }
            if kept < start {
                hidden.copy_within(start..start + attended.len(), kept);
            }
            start += length;
            kept += attended.len();
        }
        hidden.truncate(kept);
        layer
            .attention_output
            .apply(self.data, rows, hidden, |to, product| *to += product);
    }

    /// Adds the feed-forward block's output to `hidden`.
    #[inline(always)]
    fn feed_forward(
        &self,
        layer: &Layer,
        hidden: &mut [f32],
        rows: &mut QuantisedRows<impl Kernel>,
        scratch: &mut Vec<f32>,
    ) {
        let Layer {
            widening,
            narrowing,
            ..
        } = layer;
        self.load(hidden, Some(layer.mlp_norm), rows);
        let wide = at_least(scratch, hidden.len() / widening.inputs * widening.outputs);
        widening.apply(self.data, rows, wide, |to, product| *to = product);
        rows.clear();
        for row in wide.chunks_exact_mut(widening.outputs) {
            let (numbers, gates) = row.split_at_mut(narrowing.inputs);
            activate(self.layout.activation, numbers, gates);
            rows.push(numbers);
        }
        narrowing.apply(self.data, rows, hidden, |to, product| *to += product);
    }
}

/// The first `length` numbers of a buffer that grows as needed.
fn at_least(buffer: &mut Vec<f32>, length: usize) -> &mut [f32] {
    buffer.resize(buffer.len().max(length), 0.0);
    &mut buffer[..length]
}
