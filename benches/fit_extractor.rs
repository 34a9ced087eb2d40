//! Fits the built-in extractor's classifier, and cross-validates it: `fit-extractor UTTERANCE_FOLDER WEIGHTS_FILE`.

#[path = "../core/src/capture/features.rs"]
mod features;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use features::{
    KEEP_THRESHOLD, KEPT_LABELS, LABELS, MODELS, WIDTH, centred, feature_value, features,
};

const LANGUAGES: [&str; 3] = ["en", "zh", "ko"];
const FOLDS: usize = 5;
const STEPS: usize = 250;
const RATE: f32 = 0.25;
const PENALTY: f32 = 1.0e-5;
/// A feature of one utterance alone could only be learnt by heart.
const MIN_USES: usize = 2;

type Scores = [f32; LABELS.len()];

struct Utterance {
    language: &'static str,
    label: usize,
    features: Vec<u32>,
    embedding: Vec<f32>,
}

struct Model {
    vocabulary: Vec<u32>,
    has_embedding: bool,
    rows: Vec<Scores>,
}

impl Model {
    /// Softmax regression with an L2 penalty, by Adam on the whole set.
    fn fit(utterances: &[&Utterance], has_embedding: bool) -> Self {
        let mut uses = BTreeMap::<u32, usize>::new();
        utterances
            .iter()
            .flat_map(|each| &each.features)
            .for_each(|feature| *uses.entry(*feature).or_default() += 1);
        let vocabulary: Vec<u32> = uses
            .into_iter()
            .filter(|(_, uses)| *uses >= MIN_USES)
            .map(|(feature, _)| feature)
            .collect();
        let zeros = vec![
            Scores::default();
            vocabulary.len()
                + 1
                + if has_embedding {
                    utterances[0].embedding.len()
                } else {
                    0
                }
        ];
        let mut model = Self {
            vocabulary,
            has_embedding,
            rows: zeros.clone(),
        };
        let inputs: Vec<_> = utterances.iter().map(|each| model.input(each)).collect();
        let mut momentum = zeros.concat();
        let mut energy = zeros.concat();
        for step in 1..=STEPS {
            let mut gradient = zeros.clone();
            for (input, utterance) in inputs.iter().zip(utterances) {
                let mut errors = model.shares(input);
                errors[utterance.label] -= 1.0;
                for (row, value) in input {
                    gradient[*row]
                        .iter_mut()
                        .zip(errors)
                        .for_each(|(sum, error)| *sum += error * value);
                }
            }
            let rate = RATE * (1.0 - (step - 1) as f32 / STEPS as f32);
            for (place, weight) in model.rows.as_flattened_mut().iter_mut().enumerate() {
                let slope =
                    gradient.as_flattened()[place] / inputs.len() as f32 + PENALTY * *weight;
                momentum[place] = 0.9 * momentum[place] + 0.1 * slope;
                energy[place] = 0.99 * energy[place] + 0.01 * slope * slope;
                *weight -= rate * momentum[place] / (energy[place].sqrt() + 1e-8);
            }
        }
        model
    }

    fn input(&self, utterance: &Utterance) -> Vec<(usize, f32)> {
        let known = utterance
            .features
            .iter()
            .filter_map(|feature| self.vocabulary.binary_search(feature).ok());
        let embedding = utterance
            .embedding
            .iter()
            .copied()
            .filter(|_| self.has_embedding);
        let dense = (self.vocabulary.len()..).zip([1.0].into_iter().chain(embedding));
        known
            .map(|row| (row, feature_value(&utterance.features)))
            .chain(dense)
            .collect()
    }

    fn shares(&self, input: &[(usize, f32)]) -> Scores {
        let mut scores = Scores::default();
        for (row, value) in input {
            scores
                .iter_mut()
                .zip(self.rows[*row])
                .for_each(|(score, weight)| *score += weight * value);
        }
        let best = scores.into_iter().fold(f32::MIN, f32::max);
        let odds = scores.map(|score| (score - best).exp());
        odds.map(|each| each / odds.iter().sum::<f32>())
    }

    fn table(&self) -> Vec<u8> {
        let encode = |row: &Scores| {
            let scale = row.iter().fold(f32::MIN_POSITIVE, |most, weight| {
                most.max(weight.abs() / 127.0)
            });
            scale
                .to_le_bytes()
                .into_iter()
                .chain(row.map(|weight| (weight / scale).round() as i8 as u8))
        };
        self.rows.iter().flat_map(encode).collect()
    }
}

/// The utterances with their embeddings under this model, centred, and the mean embedding.
fn read(folder: &Path, model: &str) -> Result<(Vec<Utterance>, Vec<f32>), Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let store = memcore::MemoryStore::builder()
        .path(scratch.path().join("fit.db"))
        .project("fit")
        .model(model)
        .open()?;
    let mut utterances = Vec::new();
    for language in LANGUAGES {
        let file = std::fs::read_to_string(folder.join(format!("{language}.jsonl")))?;
        let lines = file
            .lines()
            .map(serde_json::from_str)
            .collect::<Result<Vec<BTreeMap<String, String>>, _>>()?;
        let texts: Vec<_> = lines.iter().map(|line| &line["text"]).collect();
        for (line, embedding) in lines.iter().zip(store.embed(&texts)?) {
            let label = LABELS
                .iter()
                .position(|label| *label == line["label"])
                .ok_or("a line has an unknown label")?;
            utterances.push(Utterance {
                language,
                label,
                features: features(&line["text"]),
                embedding,
            });
        }
    }
    let mean_at = |at: usize| {
        utterances
            .iter()
            .map(|each| each.embedding[at])
            .sum::<f32>()
            / utterances.len() as f32
    };
    let mean: Vec<f32> = (0..WIDTH).map(mean_at).collect();
    for each in &mut utterances {
        each.embedding = centred(&each.embedding, mean.iter().copied());
    }
    Ok((utterances, mean))
}

fn cross_validate(utterances: &[Utterance], has_embedding: bool) {
    let mut judged = Vec::new();
    for fold in 0..FOLDS {
        let part = |is_held_out: bool| {
            utterances
                .iter()
                .enumerate()
                .filter(move |(place, _)| (place % FOLDS == fold) == is_held_out)
                .map(|(_, each)| each)
        };
        let model = Model::fit(&part(false).collect::<Vec<_>>(), has_embedding);
        judged.extend(part(true).map(|each| {
            (
                each,
                model.shares(&model.input(each))[..KEPT_LABELS]
                    .iter()
                    .sum::<f32>(),
            )
        }));
    }
    for language in LANGUAGES {
        let count = |is_counted: fn(bool, bool) -> bool| {
            let own = judged.iter().filter(|(each, _)| each.language == language);
            own.filter(|(each, share)| {
                is_counted(each.label < KEPT_LABELS, *share >= KEEP_THRESHOLD)
            })
            .count() as f32
        };
        let right = count(|is_worthy, is_kept| is_worthy && is_kept);
        let precision = right / count(|_, is_kept| is_kept);
        let recall = right / count(|is_worthy, _| is_worthy);
        let basis = if has_embedding {
            "with the embedding"
        } else {
            "by wording alone"
        };
        println!("{language}, {basis}: precision {precision:.3}, recall {recall:.3}");
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, folder, out] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("name the folder of utterances, and the file to write".into());
    };
    let mut bytes = Vec::new();
    for model in MODELS {
        println!("{model}");
        let (utterances, mean) = read(folder.as_ref(), model)?;
        let fit = |has_embedding| {
            cross_validate(&utterances, has_embedding);
            Model::fit(&utterances.iter().collect::<Vec<_>>(), has_embedding)
        };
        if bytes.is_empty() {
            let plain = fit(false);
            let hashes = [plain.vocabulary.len() as u32]
                .into_iter()
                .chain(plain.vocabulary.iter().copied());
            bytes.extend(hashes.flat_map(u32::to_le_bytes).chain(plain.table()));
        }
        bytes.extend(
            mean.into_iter()
                .flat_map(f32::to_le_bytes)
                .chain(fit(true).table()),
        );
    }
    Ok(std::fs::write(out, bytes)?)
}
