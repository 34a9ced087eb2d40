//! The classifier's text features. `benches/fit_extractor.rs` includes this file, so it must not
//! depend on the rest of the crate.

/// The kinds of utterance, of which the first [`KEPT_LABELS`] are worth keeping and name a
/// fragment's type.
pub const LABELS: [&str; 10] = [
    "decision",
    "insight",
    "code",
    "todo",
    "chatter",
    "question",
    "command",
    "temporary",
    "report",
    "private",
];

/// How many of [`LABELS`], from the start, are worth keeping.
pub const KEPT_LABELS: usize = 4;
/// The total probability that those labels need for a text to be kept. Keeping junk costs more than
/// missing a statement.
pub const KEEP_THRESHOLD: f32 = 0.6;
const MAX_TOKENS: usize = 160;
/// The models whose embeddings the classifier is fitted on, and the width of those.
pub const MODELS: [&str; 2] = ["multilingual", "multilingual-v1"];
pub const WIDTH: usize = 384;

/// An embedding less the mean one, at unit length, so that it weighs the same under each model.
pub fn centred(embedding: &[f32], mean: impl IntoIterator<Item = f32>) -> Vec<f32> {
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

/// The value of each feature. It gives the feature vector unit length, so that a long text weighs
/// no more than a short one.
pub fn feature_value(features: &[u32]) -> f32 {
    (features.len() as f32).sqrt().recip()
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
fn hash(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    })
}
