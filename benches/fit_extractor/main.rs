//! Fits capture's classifiers, and cross-validates them: `fit-extractor DATA WEIGHTS [NAME]...`.

#[path = "../../core/src/capture/classify/concepts.rs"]
#[allow(dead_code)]
mod concepts;
mod examples;
#[path = "../../core/src/capture/classify/features.rs"]
mod features;
#[path = "../../core/src/capture/classify/pairs.rs"]
mod pairs;
mod regression;
#[path = "../../core/src/capture/classify/tasks.rs"]
mod tasks;
#[path = "../../core/src/text"]
mod text {
    #[allow(dead_code)]
    pub mod function_words;
}

use std::collections::HashMap;
use std::error::Error;
use std::path::Path;

use examples::{Example, LANGUAGES};
use features::{Input, centred};
use regression::Model;
use tasks::{KEPT_LABELS, MODELS, Task, WIDTH};

const FOLDS: usize = 5;

/// One classifier to fit.
struct Job {
    name: &'static str,
    task: Task,
    penalty: f32,
    /// Cross-validation asks whether the first `positive` labels reach `threshold` together.
    positive: usize,
    threshold: f32,
}

const JOBS: [Job; 5] = [
    Job {
        name: "subjects",
        task: tasks::SUBJECTS,
        penalty: 1e-5,
        positive: 1,
        threshold: 0.5,
    },
    Job {
        name: "utterances",
        task: tasks::UTTERANCES,
        penalty: 1e-5,
        positive: KEPT_LABELS,
        threshold: 0.6,
    },
    Job {
        name: "opt-outs",
        task: tasks::OPT_OUTS,
        penalty: 3e-6,
        positive: 3,
        threshold: 0.4,
    },
    Job {
        name: "replies",
        task: tasks::REPLIES,
        penalty: 2e-5,
        positive: 1,
        threshold: 0.6,
    },
    Job {
        name: "revisions",
        task: tasks::REVISIONS,
        penalty: 3e-5,
        positive: 1,
        threshold: 0.7,
    },
];

/// The embeddings of texts under one model. Several classifiers share texts.
struct Embeddings {
    store: memcore::MemoryStore,
    known: HashMap<String, Vec<f32>>,
}

impl Embeddings {
    /// Embeds the examples, and returns their mean embedding.
    fn learn(&mut self, examples: &[Example]) -> Result<Vec<f32>, Box<dyn Error>> {
        let earlier = examples
            .iter()
            .filter_map(|example| Some(&example.earlier.as_ref()?.0));
        let texts: Vec<&String> = examples
            .iter()
            .map(|example| &example.text)
            .chain(earlier)
            .collect();
        let mut new = texts.clone();
        new.retain(|text| !self.known.contains_key(*text));
        new.sort();
        new.dedup();
        let vectors = self.store.embed(&new)?;
        self.known.extend(new.into_iter().cloned().zip(vectors));
        let mean_at = |at: usize| {
            texts.iter().map(|text| self.known[*text][at]).sum::<f32>() / texts.len() as f32
        };
        Ok((0..WIDTH).map(mean_at).collect())
    }
}

fn input_of(
    task: &Task,
    example: &Example,
    embedding_of: impl Fn(&str) -> Option<Vec<f32>>,
) -> Input {
    let embedding = embedding_of(&example.text);
    let Some((earlier, is_todo)) = &example.earlier else {
        return Input::of_text(task, &example.text, embedding);
    };
    let cosine = embedding
        .zip(embedding_of(earlier))
        .map(|(a, b)| a.iter().zip(b).map(|(a, b)| a * b).sum());
    let (input, _) = Input::of_pair(earlier, &example.text, *is_todo, cosine);
    if task.labels == tasks::SUBJECTS.labels {
        input.numbers_alone()
    } else {
        input
    }
}

impl Job {
    /// Fits the inputs, and prints how well that does on examples that it has not seen.
    fn fit(
        &self,
        basis: &str,
        examples: &[Example],
        inputs: &[Input],
    ) -> Result<Model, Box<dyn Error>> {
        let mut labelled = Vec::new();
        for (example, input) in examples.iter().zip(inputs) {
            assert!(self.task.numbers.contains(&input.numbers.len()));
            let label = self
                .task
                .labels
                .iter()
                .position(|label| *label == example.label);
            labelled.push((input, label.ok_or("a line has an unknown label")?));
        }
        let fit_without = |fold: usize| {
            let others = labelled
                .iter()
                .enumerate()
                .filter(|(place, _)| place % FOLDS != fold);
            let others: Vec<_> = others.map(|(_, each)| *each).collect();
            Model::fit(&others, self.task.labels.len(), self.penalty)
        };
        let mut models: Vec<Model> = std::thread::scope(|threads| {
            let fitting: Vec<_> = (0..=FOLDS)
                .map(|fold| threads.spawn(move || fit_without(fold)))
                .collect();
            fitting
                .into_iter()
                .filter_map(|thread| thread.join().ok())
                .collect()
        });
        for language in LANGUAGES {
            let (mut right, mut found, mut wanted) = (0.0, 0.0, 0.0);
            for (place, (input, label)) in labelled.iter().enumerate() {
                if examples[place].language == language {
                    let share: f32 = models[place % FOLDS].shares(input)[..self.positive]
                        .iter()
                        .sum();
                    let (is_found, is_wanted) = (share >= self.threshold, *label < self.positive);
                    right += f32::from(is_found && is_wanted);
                    found += f32::from(is_found);
                    wanted += f32::from(is_wanted);
                }
            }
            let (precision, recall) = (right / found, right / wanted);
            println!(
                "{}, {basis}, {language}: precision {precision:.3}, recall {recall:.3}",
                self.name
            );
        }
        Ok(models.swap_remove(FOLDS))
    }

    fn weights(&self, data: &Path, models: &mut [Embeddings]) -> Result<Vec<u8>, Box<dyn Error>> {
        let examples = examples::of_task(data, self.name)?;
        let inputs: Vec<_> = examples
            .iter()
            .map(|example| input_of(&self.task, example, |_| None))
            .collect();
        let plain = self.fit("wording alone", &examples, &inputs)?;
        let hashes = [plain.vocabulary.len() as u32]
            .into_iter()
            .chain(plain.vocabulary.iter().copied());
        let mut bytes: Vec<u8> = hashes
            .flat_map(u32::to_le_bytes)
            .chain(plain.table())
            .collect();
        for (name, embeddings) in MODELS.iter().zip(models) {
            let mean = embeddings.learn(&examples)?;
            let embedding_of = |text: &str| Some(centred(&embeddings.known[text], &mean));
            let inputs: Vec<_> = examples
                .iter()
                .map(|example| input_of(&self.task, example, embedding_of))
                .collect();
            bytes.extend(mean.iter().flat_map(|number| number.to_le_bytes()));
            bytes.extend(self.fit(name, &examples, &inputs)?.table());
        }
        Ok(bytes)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, data, out, names @ ..] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("name the folder of examples, and the folder to write the weights to".into());
    };
    let scratch = tempfile::tempdir()?;
    let mut models = Vec::new();
    for model in MODELS {
        let builder = memcore::MemoryStore::builder().path(scratch.path().join(model));
        let store = builder.project("fit").model(model).open()?;
        models.push(Embeddings {
            store,
            known: HashMap::new(),
        });
    }
    for job in JOBS
        .iter()
        .filter(|job| names.is_empty() || names.iter().any(|name| name == job.name))
    {
        let weights = job.weights(data.as_ref(), &mut models)?;
        std::fs::write(Path::new(out).join(format!("{}.bin", job.name)), weights)?;
    }
    Ok(())
}
