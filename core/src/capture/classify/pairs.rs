//! The features of an earlier and a later text. They describe what the two share and where they
//! differ, and mostly not the words themselves, so that they carry over to any subject.

use std::collections::HashSet;

use super::features::{Input, features, hash};
use crate::text::function_words;

/// How many numbers describe a pair.
pub const MEASURES: usize = 19;
const MAX_TOKENS: usize = 120;
/// Words are compared by this many letters, which is a stem in most languages.
const STEM_LETTERS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Function,
    Word,
    /// A capitalised word, an identifier, or a Latin word in CJK text.
    Name,
    Number,
    /// One character of a script that is compared by pairs of characters.
    Character,
}

struct Token {
    text: String,
    kind: Kind,
    /// What it is compared by. A character has the pair that it starts.
    key: String,
    is_shared: bool,
}

impl Token {
    fn is_content(&self) -> bool {
        self.kind != Kind::Function
    }

    /// Stands for the token without naming its subject.
    fn shape(&self) -> &str {
        match (self.kind, self.is_shared) {
            (Kind::Function, _) => &self.text,
            (Kind::Number, true) => "<same number>",
            (Kind::Number, false) => "<number>",
            (_, true) => "<same>",
            (Kind::Name, false) => "<name>",
            (_, false) => "<other>",
        }
    }

    /// The share of a word that it counts as.
    fn weight(&self) -> f32 {
        match self.kind {
            Kind::Function => 0.0,
            Kind::Character => 0.5,
            _ => 1.0,
        }
    }
}

/// What two texts share, and where they differ.
#[derive(Debug, Clone, Copy)]
pub struct Comparison {
    /// The share of each text's words that the other has.
    pub coverage: [f32; 2],
    /// Whether they put different words before one shared word, and so probably name two things, as
    /// "billing service" and "search service" do.
    pub names_sibling: bool,
    /// Whether they have different numbers of one unit.
    pub differs_in_amount: bool,
    pub differs_in_number: bool,
    differs_in_name: bool,
}

impl Comparison {
    fn of(earlier: &[Token], later: &[Token]) -> Self {
        let coverage = |tokens: &[Token]| {
            weight(tokens, true) / (weight(tokens, true) + weight(tokens, false)).max(1.0)
        };
        let both_differ = |kind: Kind| has(earlier, kind, false) && has(later, kind, false);
        let qualified = |tokens: &[Token]| -> HashSet<String> {
            let pairs = tokens.windows(2).enumerate().filter(|(at, pair)| {
                let ends_shared_word =
                    pair[0].kind == Kind::Character && *at > 0 && tokens[at - 1].is_shared;
                pair[1].is_shared
                    && pair[1].is_content()
                    && !(pair[0].is_shared || ends_shared_word)
                    && !matches!(pair[0].kind, Kind::Function | Kind::Number)
            });
            pairs.map(|(_, pair)| pair[1].key.clone()).collect()
        };
        let units = |tokens: &[Token]| -> HashSet<String> {
            let pairs = tokens
                .windows(2)
                .filter(|pair| pair[0].kind == Kind::Number && !pair[0].is_shared);
            pairs
                .map(|pair| pair[1].text.chars().take(3).collect())
                .collect()
        };
        Self {
            coverage: [coverage(earlier), coverage(later)],
            names_sibling: !qualified(earlier).is_disjoint(&qualified(later)),
            differs_in_amount: !units(earlier).is_disjoint(&units(later)),
            differs_in_number: both_differ(Kind::Number),
            differs_in_name: both_differ(Kind::Name),
        }
    }
}

fn weight(tokens: &[Token], is_shared: bool) -> f32 {
    tokens
        .iter()
        .filter(|token| token.is_shared == is_shared)
        .map(Token::weight)
        .sum()
}

fn has(tokens: &[Token], kind: Kind, is_shared: bool) -> bool {
    tokens
        .iter()
        .any(|token| token.kind == kind && token.is_shared == is_shared)
}

impl Input {
    /// `cosine` is that of the two texts' centred embeddings.
    pub fn of_pair(
        earlier: &str,
        later: &str,
        is_todo: bool,
        cosine: Option<f32>,
    ) -> (Self, Comparison) {
        let wording = features(later)
            .into_iter()
            .map(|feature| feature ^ u32::from(is_todo));
        let (mut earlier, mut later) = (tokens(earlier), tokens(later));
        mark_shared(&mut earlier, &later);
        mark_shared(&mut later, &earlier);
        let mut names = Vec::new();
        for (side, tokens) in [("earlier", &earlier), ("later", &later)] {
            let mut shapes: Vec<&str> = tokens.iter().map(Token::shape).collect();
            shapes.dedup();
            let shapes = [&["<start>"], &shapes[..], &["<end>"]].concat();
            let runs = (1..=3).flat_map(|length| shapes.windows(length));
            names.extend(runs.map(|run| format!("{side} {}", run.join(" "))));
        }
        // The words that only the later text has say whether it changes or finishes something.
        let words: Vec<&str> = later
            .iter()
            .map(|token| match token.kind {
                Kind::Word | Kind::Character if !token.is_shared => &token.text,
                _ => token.shape(),
            })
            .collect();
        let runs = (1..=2).flat_map(|length| words.windows(length));
        names.extend(runs.map(|run| format!("{is_todo} {}", run.join(" "))));
        let mut features: Vec<u32> = names.iter().map(|name| hash(name)).chain(wording).collect();
        features.sort_unstable();
        features.dedup();

        let comparison = Comparison::of(&earlier, &later);
        // Statements and todos each have their own weights.
        let mut numbers = vec![0.0; 2 * MEASURES];
        numbers[usize::from(is_todo) * MEASURES..][..MEASURES]
            .copy_from_slice(&measures(&earlier, &later, comparison));
        numbers.extend(cosine);
        (Self { features, numbers }, comparison)
    }
}

fn measures(earlier: &[Token], later: &[Token], found: Comparison) -> [f32; MEASURES] {
    // A text's subject is mostly in its first words.
    let opening = |tokens: &[Token], words: f32| {
        let (mut shared, mut all) = (0.0, 0.0);
        for token in tokens.iter().filter(|token| token.kind != Kind::Number) {
            if all < words {
                all += token.weight();
                shared += if token.is_shared { token.weight() } else { 0.0 };
            }
        }
        shared / words
    };
    let shared = weight(earlier, true);
    let flag = |is_set: bool| f32::from(u8::from(is_set)) / 2.0;
    let has_new_value = found.differs_in_number || found.differs_in_name;
    [
        0.5,
        found.coverage[0],
        found.coverage[1],
        shared.min(1.0),
        shared.min(2.0) / 2.0,
        shared.min(5.0) / 5.0,
        opening(earlier, 1.0),
        opening(earlier, 3.0),
        opening(later, 1.0),
        opening(later, 3.0),
        flag(found.names_sibling),
        flag(found.differs_in_amount),
        flag(found.differs_in_number),
        flag(found.differs_in_name),
        flag(has_new_value && !found.names_sibling && opening(earlier, 2.0) >= 1.0),
        flag(has(earlier, Kind::Number, true)),
        flag(has(earlier, Kind::Name, true)),
        flag(has(earlier, Kind::Number, false) != has(later, Kind::Number, false)),
        flag(has(earlier, Kind::Name, false) != has(later, Kind::Name, false)),
    ]
}

fn mark_shared(tokens: &mut [Token], other: &[Token]) {
    let keys: HashSet<&str> = other.iter().map(|token| token.key.as_str()).collect();
    let mut continues_pair = false;
    for token in tokens {
        let is_pair = token.kind == Kind::Character && token.key != token.text;
        let is_known =
            keys.contains(token.key.as_str()) && (is_pair || token.kind != Kind::Character);
        token.is_shared = is_known || continues_pair;
        continues_pair = is_known && is_pair;
    }
}

fn tokens(text: &str) -> Vec<Token> {
    let is_wide = |c: char| c.is_alphabetic() && c >= '\u{1100}';
    let has_wide = text.contains(is_wide);
    let text = text.replace(['\'', '’'], "");
    let mut tokens: Vec<Token> = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next().filter(|_| tokens.len() < MAX_TOKENS) {
        let run = |is_part: &dyn Fn(char) -> bool| {
            rest[..rest.find(|c| !is_part(c)).unwrap_or(rest.len())]
                .trim_end_matches(['.', ',', ':'])
        };
        let (word, kind) = if first.is_ascii_digit() {
            (
                run(&|c| c.is_ascii_digit() || ".,:".contains(c)),
                Kind::Number,
            )
        } else if first.is_alphabetic() && !is_wide(first) {
            let word = run(&|c| (c.is_alphanumeric() && !is_wide(c)) || "_./".contains(c));
            let is_sentence_start = tokens.last().is_none_or(|last| ".!?".contains(&last.text));
            let is_name = has_wide
                || word
                    .chars()
                    .skip(usize::from(is_sentence_start))
                    .any(|c| !c.is_lowercase());
            let is_function = function_words::is_english(&word.to_lowercase());
            (
                word,
                if is_function {
                    Kind::Function
                } else if is_name {
                    Kind::Name
                } else {
                    Kind::Word
                },
            )
        } else {
            (
                &rest[..first.len_utf8()],
                if is_wide(first) {
                    Kind::Character
                } else {
                    Kind::Function
                },
            )
        };
        rest = &rest[word.len()..];
        let text = word.to_lowercase();
        let key = match kind {
            Kind::Character => text
                .chars()
                .chain(rest.chars().next().filter(|c| is_wide(*c)))
                .collect(),
            Kind::Word | Kind::Name if text.chars().all(char::is_alphabetic) => stem(&text),
            _ => text.clone(),
        };
        tokens.push(Token {
            text,
            kind,
            key,
            is_shared: false,
        });
        rest = rest.trim_start();
    }
    tokens
}

fn stem(word: &str) -> String {
    let word = function_words::base_form(word);
    let bare = ["ing", "ed", "es", "s", "e"]
        .iter()
        .find_map(|ending| word.strip_suffix(ending).filter(|bare| bare.len() > 2));
    let mut letters: Vec<char> = bare.unwrap_or(word).chars().collect();
    letters.dedup();
    letters.into_iter().take(STEM_LETTERS).collect()
}
