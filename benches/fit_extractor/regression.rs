//! Softmax regression on sparse features and dense numbers.

use std::collections::BTreeMap;

use crate::features::{Input, softmax};
use crate::tasks::MAX_LABELS;

const STEPS: usize = 200;
const RATE: f32 = 0.25;
/// A feature of one example alone could only be learnt by heart.
const MIN_USES: usize = 2;

pub type Scores = [f32; MAX_LABELS];

pub struct Model {
    pub vocabulary: Vec<u32>,
    labels: usize,
    rows: Vec<Scores>,
}

impl Model {
    /// Fits inputs to their labels with an L2 penalty, by Adam on the whole set.
    pub fn fit(examples: &[(&Input, usize)], labels: usize, penalty: f32) -> Self {
        let mut uses = BTreeMap::<u32, usize>::new();
        for feature in examples.iter().flat_map(|(input, _)| &input.features) {
            *uses.entry(*feature).or_default() += 1;
        }
        uses.retain(|_, uses| *uses >= MIN_USES);
        let zeros = vec![Scores::default(); uses.len() + 1 + examples[0].0.numbers.len()];
        let mut model = Self {
            vocabulary: uses.into_keys().collect(),
            labels,
            rows: zeros.clone(),
        };
        let inputs: Vec<_> = examples
            .iter()
            .map(|(input, _)| model.rows_of(input))
            .collect();
        let mut momentum = zeros.concat();
        let mut energy = zeros.concat();
        for step in 0..STEPS {
            let mut gradient = zeros.clone();
            for (input, (_, label)) in inputs.iter().zip(examples) {
                let mut errors = model.shares_of_rows(input);
                errors[*label] -= 1.0;
                for (row, value) in input {
                    for (sum, error) in gradient[*row].iter_mut().zip(errors) {
                        *sum += error * value;
                    }
                }
            }
            let rate = RATE * (1.0 - step as f32 / STEPS as f32);
            for (place, weight) in model.rows.as_flattened_mut().iter_mut().enumerate() {
                let slope =
                    gradient.as_flattened()[place] / inputs.len() as f32 + penalty * *weight;
                momentum[place] = 0.9 * momentum[place] + 0.1 * slope;
                energy[place] = 0.99 * energy[place] + 0.01 * slope * slope;
                *weight -= rate * momentum[place] / (energy[place].sqrt() + 1e-8);
            }
        }
        model
    }

    pub fn shares(&self, input: &Input) -> Scores {
        self.shares_of_rows(&self.rows_of(input))
    }

    fn rows_of(&self, input: &Input) -> Vec<(usize, f32)> {
        let row_of = |feature| self.vocabulary.binary_search(&feature).ok();
        input.rows(self.vocabulary.len(), row_of).collect()
    }

    fn shares_of_rows(&self, input: &[(usize, f32)]) -> Scores {
        let mut scores = Scores::default();
        for (row, value) in input {
            for (score, weight) in scores.iter_mut().zip(self.rows[*row]) {
                *score += weight * value;
            }
        }
        softmax(&mut scores[..self.labels]);
        scores
    }

    /// The weights, as the library reads them.
    pub fn table(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for row in self.rows.iter().map(|row| &row[..self.labels]) {
            let scale = row.iter().fold(f32::MIN_POSITIVE, |most, weight| {
                most.max(weight.abs() / 127.0)
            });
            bytes.extend(scale.to_le_bytes());
            bytes.extend(
                row.iter()
                    .map(|weight| (weight / scale).round() as i8 as u8),
            );
        }
        bytes
    }
}
