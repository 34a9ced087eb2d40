//! Classifies texts, by softmax regression on their wording and, if available, their embeddings.
//!
//! `benches/fit_extractor` writes the weights. It includes the files beside this one, so
//! they must not depend on the rest of the crate.
//!
//! A weights file has the number of features (`u32`) and their hashes, then a table for the wording
//! alone, and one for each of [`MODELS`]. A table's row is a scale (`f32`) and an `i8` for each
//! label. A model's table follows its mean embedding (`f32`s).

mod concepts;
mod features;
mod pairs;
mod tasks;

pub use self::concepts::could_opt_out;
use self::features::{Input, centred, softmax};
use self::pairs::Comparison;
pub use self::tasks::KEPT_LABELS;
use self::tasks::{MAX_LABELS, MODELS, Task, WIDTH};
use crate::embed::TextKind;
use crate::engine::{Handle, warn_on_model_error};
use crate::model::{ModelRecord, dot};
use crate::support::{Result, Warning};

/// The total probability that the kept labels need for a text to be kept. Keeping junk costs more
/// than missing a statement.
const KEEP_THRESHOLD: f32 = 0.6;
const EMBEDDED_BYTES: usize = 1000;

pub static UTTERANCES: Classifier =
    Classifier(tasks::UTTERANCES, include_bytes!("weights/utterances.bin"));
pub static OPT_OUTS: Classifier =
    Classifier(tasks::OPT_OUTS, include_bytes!("weights/opt-outs.bin"));
pub static REPLIES: Classifier = Classifier(tasks::REPLIES, include_bytes!("weights/replies.bin"));
static SUBJECTS: Classifier = Classifier(tasks::SUBJECTS, include_bytes!("weights/subjects.bin"));
static REVISIONS: Classifier =
    Classifier(tasks::REVISIONS, include_bytes!("weights/revisions.bin"));

/// A text's embedding under a model that the classifiers were fitted on.
#[derive(Clone)]
pub struct Meaning {
    table: usize,
    pub vector: Vec<f32>,
}

impl Meaning {
    /// `None` if the classifiers were not fitted on this model.
    pub fn new(model: &ModelRecord, vector: Vec<f32>) -> Option<Self> {
        Some(Self {
            table: table_for(model).filter(|_| vector.len() == WIDTH)?,
            vector,
        })
    }

    /// The meaning of each text, or `None` for each if only their wording can be used.
    pub fn of_all(
        store: &Handle,
        texts: &[&str],
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Option<Self>>> {
        let model = &store.current_config()?.model;
        let mut vectors = Vec::new();
        if table_for(model).is_some() && !texts.is_empty() {
            let starts: Vec<_> = texts
                .iter()
                .map(|text| &text[..text.floor_char_boundary(EMBEDDED_BYTES)])
                .collect();
            let embedded = store.embed_whole(model, &starts, TextKind::Document);
            let consequence = "statements were picked by their wording alone";
            vectors = warn_on_model_error(embedded, consequence, warnings)?.unwrap_or_default();
        }
        let mut vectors = vectors.into_iter();
        Ok(texts
            .iter()
            .map(|_| Self::new(model, vectors.next()?))
            .collect())
    }
}

fn table_for(model: &ModelRecord) -> Option<usize> {
    MODELS
        .iter()
        .position(|name| *name == model.spec.to_string())
}

/// A task and its weights.
pub struct Classifier(Task, &'static [u8]);

impl Classifier {
    pub fn labels(&self) -> &'static [&'static str] {
        self.0.labels
    }

    pub fn by_wording(&self, text: &str) -> LabelScores {
        self.classify(text, None)
    }

    pub fn classify(&self, text: &str, meaning: Option<&Meaning>) -> LabelScores {
        let table = self.table(meaning.map(|meaning| meaning.table));
        let embedding = meaning.map(|meaning| centred(&meaning.vector, &table.mean));
        self.apply(&table, &Input::of_text(&self.0, text, embedding))
    }

    /// Classifies each text. To save time, it embeds only those whose wording `is_promising`.
    pub fn classify_all(
        &self,
        store: &Handle,
        texts: &[&str],
        is_promising: impl Fn(&LabelScores) -> bool,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<LabelScores>> {
        let mut all: Vec<_> = texts.iter().map(|text| self.by_wording(text)).collect();
        let (promising, scores): (Vec<&str>, Vec<_>) = texts
            .iter()
            .copied()
            .zip(&mut all)
            .filter(|(_, scores)| is_promising(scores))
            .unzip();
        let meanings = Meaning::of_all(store, &promising, warnings)?;
        for ((text, scores), meaning) in promising.iter().zip(scores).zip(meanings) {
            *scores = self.classify(text, meaning.as_ref());
        }
        Ok(all)
    }

    fn row_bytes(&self) -> usize {
        size_of::<f32>() + self.0.labels.len()
    }

    /// The table for one of `MODELS`, or for the wording alone.
    fn table(&self, model: Option<usize>) -> Table {
        let (count, rest) = self.1.split_first_chunk().unwrap_or((&[0; 4], &[]));
        let (hashes, tables) =
            rest.split_at(u32::from_le_bytes(*count) as usize * size_of::<u32>());
        let hashes = hashes.as_chunks().0;
        let [plain_bytes, model_bytes] = self
            .0
            .numbers
            .map(|numbers| (hashes.len() + 1 + numbers) * self.row_bytes());
        let mean_bytes = WIDTH * size_of::<f32>();
        let (mean, rows) = model
            .and_then(|model| tables.get(plain_bytes + model * (mean_bytes + model_bytes)..))
            .map_or((&[][..], tables), |table| table.split_at(mean_bytes));
        let mean = mean
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(f32::from_le_bytes)
            .collect();
        Table { hashes, mean, rows }
    }

    fn apply(&self, table: &Table, input: &Input) -> LabelScores {
        let row_of = |feature| {
            table
                .hashes
                .binary_search_by_key(&feature, |hash| u32::from_le_bytes(*hash))
                .ok()
        };
        let mut shares = [0.0; MAX_LABELS];
        for (row, value) in input.rows(table.hashes.len(), row_of) {
            let row = table.rows.chunks_exact(self.row_bytes()).nth(row);
            if let Some((scale, weights)) = row.and_then(|row| row.split_first_chunk()) {
                let value = value * f32::from_le_bytes(*scale);
                for (share, weight) in shares.iter_mut().zip(weights) {
                    *share += value * f32::from(*weight as i8);
                }
            }
        }
        softmax(&mut shares[..self.0.labels.len()]);
        LabelScores {
            labels: self.0.labels,
            shares,
        }
    }
}

struct Table {
    hashes: &'static [[u8; 4]],
    mean: Vec<f32>,
    rows: &'static [u8],
}

/// A text, with its meaning if that is known.
pub type Said<'a> = (&'a str, Option<&'a Meaning>);

/// How a later text bears on an earlier one.
#[derive(Debug, Clone, Copy)]
pub struct Bearing {
    /// The probability that they are on one subject.
    pub same_subject: f32,
    /// If they are, the probability that it replaces the earlier statement, or closes the todo.
    pub outdates: f32,
    pub comparison: Comparison,
}

pub fn bearing(earlier: Said<'_>, later: Said<'_>, is_todo: bool) -> Bearing {
    let meanings = earlier.1.zip(later.1).filter(|(a, b)| a.table == b.table);
    let model = meanings.map(|(meaning, _)| meaning.table);
    let table = REVISIONS.table(model);
    let cosine = meanings.map(|(a, b)| {
        dot(
            &centred(&a.vector, &table.mean),
            &centred(&b.vector, &table.mean),
        )
    });
    let (input, comparison) = Input::of_pair(earlier.0, later.0, is_todo, cosine);
    Bearing {
        comparison,
        outdates: REVISIONS
            .apply(&table, &input)
            .probability_of(&["outdates"]),
        same_subject: SUBJECTS
            .apply(&SUBJECTS.table(model), &input.numbers_alone())
            .probability_of(&["same"]),
    }
}

/// The probability of each of a classifier's labels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LabelScores {
    labels: &'static [&'static str],
    shares: [f32; MAX_LABELS],
}

impl LabelScores {
    /// For an utterance, the total probability of the labels that are worth keeping.
    pub fn keep(&self) -> f32 {
        self.shares[..KEPT_LABELS].iter().sum()
    }

    pub fn is_worth_keeping(&self) -> bool {
        self.keep() >= KEEP_THRESHOLD
    }

    /// The fragment type to use if the utterance is kept: the likeliest label that is worth keeping.
    pub fn kind(&self) -> &'static str {
        self.likeliest_of(&self.labels[..KEPT_LABELS])
    }

    pub fn likeliest_of(&self, labels: &[&'static str]) -> &'static str {
        let probability = |label: &str| self.probability_of(&[label]);
        labels
            .iter()
            .copied()
            .max_by(|a, b| probability(a).total_cmp(&probability(b)))
            .unwrap_or_default()
    }

    /// The total probability of these labels.
    pub fn probability_of(&self, labels: &[&str]) -> f32 {
        let own = self.labels.iter().zip(self.shares);
        own.filter(|(label, _)| labels.contains(label))
            .map(|(_, share)| share)
            .sum()
    }
}
