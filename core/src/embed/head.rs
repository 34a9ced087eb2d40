//! Runs the pooling and the modules that a recipe declares.

use std::path::Path;

use super::recipe::{Pooling, Recipe, Step};
use super::runtime::Outcome;
use super::weights::{Weights, map};
use crate::model::{dot, normalise};

enum Layer {
    Dense {
        rows: Vec<Vec<f32>>,
        bias: Vec<f32>,
        has_tanh: bool,
    },
    Normalise,
}

/// Turns the vectors of a text's tokens into the text's vector.
pub struct Head {
    pooling: Vec<Pooling>,
    layers: Vec<Layer>,
}

impl Head {
    pub fn load(recipe: &Recipe, folder: &Path) -> Outcome<Self> {
        let load = |step: &Step| {
            let Step::Dense { file, has_tanh } = step else {
                return Outcome::Ok(Layer::Normalise);
            };
            let bytes = map(&folder.join(file))?;
            let weights = Weights::read(&bytes, "linear.weight")?;
            let rows: Vec<_> = weights.matrix("linear.weight")?.rows().collect();
            let bias = weights
                .matrix("linear.bias")
                .map_or_else(|_| vec![0.0; rows.len()], |bias| bias.numbers());
            Ok(Layer::Dense {
                rows,
                bias,
                has_tanh: *has_tanh,
            })
        };
        Ok(Self {
            pooling: recipe.pooling.clone(),
            layers: recipe.steps.iter().map(load).collect::<Outcome<_>>()?,
        })
    }

    /// `prompt_tokens` is how many of the first tokens to leave out.
    pub fn apply(&self, tokens: &[f32], width: usize, prompt_tokens: usize) -> Outcome<Vec<f32>> {
        let pooled = self
            .pooling
            .iter()
            .flat_map(|mode| pool(*mode, tokens, width, prompt_tokens));
        let mut vector: Vec<f32> = pooled.collect();
        for layer in &self.layers {
            match layer {
                Layer::Normalise => normalise(&mut vector),
                Layer::Dense { rows, .. } if rows[0].len() != vector.len() => {
                    return Err("its Dense module does not fit its pooling".into());
                }
                Layer::Dense {
                    rows,
                    bias,
                    has_tanh,
                } => {
                    let output = |(row, bias): (&Vec<f32>, &f32)| {
                        let sum = dot(row, &vector) + bias;
                        if *has_tanh { sum.tanh() } else { sum }
                    };
                    vector = rows.iter().zip(bias).map(output).collect();
                }
            }
        }
        Ok(vector)
    }
}

fn pool(mode: Pooling, tokens: &[f32], width: usize, prompt_tokens: usize) -> Vec<f32> {
    let count = tokens.len() / width;
    let pooled = prompt_tokens.min(count - 1)..count;
    let rows = || (pooled.clone()).zip(tokens[pooled.start * width..].chunks_exact(width));
    let weighted_sum = |weight: &dyn Fn(usize) -> f32| {
        let mut sum = vec![0.0; width];
        for (position, row) in rows() {
            let weight = weight(position);
            sum.iter_mut()
                .zip(row)
                .for_each(|(sum, number)| *sum += weight * number);
        }
        sum
    };
    match mode {
        Pooling::First => tokens[pooled.start * width..][..width].to_vec(),
        Pooling::Last => tokens[tokens.len() - width..].to_vec(),
        Pooling::Max => (0..width)
            .map(|column| rows().map(|(_, row)| row[column]).fold(f32::MIN, f32::max))
            .collect(),
        Pooling::Mean => weighted_sum(&|_| (pooled.len() as f32).recip()),
        Pooling::MeanBySquareRoot => weighted_sum(&|_| (pooled.len() as f32).sqrt().recip()),
        Pooling::WeightedMean => {
            let total: usize = pooled.clone().map(|position| position + 1).sum();
            weighted_sum(&|position| (position + 1) as f32 / total as f32)
        }
    }
}
