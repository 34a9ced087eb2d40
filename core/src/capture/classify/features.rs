//! The features of one text.

use super::tasks::Task;

const MAX_TOKENS: usize = 160;

/// An embedding less the mean one, at unit length, so that it weighs the same under each model.
pub fn centred(embedding: &[f32], mean: &[f32]) -> Vec<f32> {
    let offsets: Vec<f32> = embedding
        .iter()
        .zip(mean)
        .map(|(number, mean)| number - mean)
        .collect();
    let length = offsets
        .iter()
        .map(|number| number * number)
        .sum::<f32>()
        .sqrt()
        .max(f32::MIN_POSITIVE);
    offsets.iter().map(|number| number / length).collect()
}

/// What a classifier is given.
pub struct Input {
    /// The sorted hashes of the features that are present.
    pub features: Vec<u32>,
    /// Measurements. With an embedding model there are more.
    pub numbers: Vec<f32>,
}

impl Input {
    /// `embedding` is centred.
    pub fn of_text(task: &Task, text: &str, embedding: Option<Vec<f32>>) -> Self {
        Self {
            features: features(text),
            numbers: [(task.measure)(text), embedding.unwrap_or_default()].concat(),
        }
    }

    pub fn numbers_alone(self) -> Self {
        Self {
            features: Vec::new(),
            ..self
        }
    }

    /// The rows of a weight table that apply, with their values. The table has `vocabulary` rows for
    /// features, which `row_of` finds, then one for the bias, and then one for each number.
    pub fn rows(
        &self,
        vocabulary: usize,
        row_of: impl Fn(u32) -> Option<usize>,
    ) -> impl Iterator<Item = (usize, f32)> {
        // At unit length, a long text weighs no more than a short one.
        let value = (self.features.len() as f32).sqrt().recip();
        let known = self
            .features
            .iter()
            .filter_map(move |feature| Some((row_of(*feature)?, value)));
        known.chain((vocabulary..).zip([1.0].into_iter().chain(self.numbers.iter().copied())))
    }
}

/// Turns scores into probabilities.
pub fn softmax(scores: &mut [f32]) {
    let best = scores.iter().copied().fold(f32::MIN, f32::max);
    scores
        .iter_mut()
        .for_each(|score| *score = (*score - best).exp());
    let total: f32 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
}

/// The sorted hashes of all n-grams of one to three tokens. The text's start and end are tokens
/// too.
pub fn features(text: &str) -> Vec<u32> {
    let tokens = tokens(text);
    let runs = (1..=3).flat_map(|length| tokens.windows(length));
    let mut features: Vec<u32> = runs.map(|run| hash(&run.join("\0"))).collect();
    // Korean marks tense and mood in the last consonant of a syllable, as in 했, 할 and 함.
    for pair in tokens.windows(2) {
        if let Some(syllable @ '가'..='힣') = pair[0].chars().next() {
            features.push(hash(&format!(
                "{}{}",
                (syllable as u32 - '가' as u32) % 28,
                pair[1]
            )));
        }
    }
    features.push(hash(&format!("length {}", tokens.len().ilog2())));
    features.sort_unstable();
    features.dedup();
    features
}

/// Splits a text into lower-case words, single CJK characters and punctuation marks. Identifiers
/// and paths become `<name>`, and numbers `<number>`.
fn tokens(text: &str) -> Vec<String> {
    let is_word_char = |c: char| (c.is_alphanumeric() && c < '\u{1100}') || c == '_';
    let mut tokens = vec!["<start>".to_owned()];
    for chunk in text.replace(['\'', '’'], "").split_whitespace() {
        let mut rest = chunk;
        while let Some(first) = rest.chars().next() {
            let run = rest
                .find(|c| !is_word_char(c) && !"./-".contains(c))
                .map_or(rest, |end| &rest[..end]);
            let word = if is_word_char(first) {
                run.trim_end_matches(['.', '/', '-'])
            } else {
                &rest[..first.len_utf8()]
            };
            let is_camel_case = word
                .as_bytes()
                .windows(2)
                .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
            tokens.push(match first {
                '0'..='9' => "<number>".to_owned(),
                _ if is_word_char(first) && (is_camel_case || word.contains(['_', '.', '/'])) => {
                    "<name>".to_owned()
                }
                '，' => ",".to_owned(),
                '。' => ".".to_owned(),
                '？' => "?".to_owned(),
                '：' => ":".to_owned(),
                _ => word.to_lowercase(),
            });
            rest = &rest[word.len()..];
        }
        if chunk.ends_with(|c| ('가'..='힣').contains(&c)) {
            tokens.push(" ".to_owned());
        }
        if tokens.len() > MAX_TOKENS {
            break;
        }
    }
    tokens.truncate(MAX_TOKENS);
    // A final full stop carries no information.
    while tokens
        .pop_if(|token| token == "." || token == " ")
        .is_some()
    {}
    tokens.push("<end>".to_owned());
    tokens
}

/// 32-bit FNV-1a.
pub fn hash(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    })
}
