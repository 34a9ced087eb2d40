//! Converts text to token ids, without spending a second on loading a 250,000-piece vocabulary.
//!
//! Unigram and BPE vocabularies are stored as memory-mapped finite-state transducers. `tokenizers`
//! still normalises a text and splits it into words. Text that spells a special token, such as
//! `</s>`, stays text.

mod bpe;
mod table;
#[cfg(all(test, feature = "download"))]
mod tests;
mod unigram;

use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use serde_json::{Value, json};
use tokenizers::{
    NormalizedString, Normalizer, OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer,
    Result,
};

use self::bpe::Bpe;
use self::table::Table;

const RULES_FILE: &str = "tokenizer.json";
/// How a Unicode class such as `\p{L}` starts, in JSON.
const CLASS_START: &str = r"\\p{";

/// The special tokens that a model expects around texts.
pub struct SpecialTokens {
    pub before: Vec<u32>,
    pub after: Vec<u32>,
    /// Between the two texts of a pair.
    pub between: Vec<u32>,
    /// Whether the second text of a pair has a token type of its own.
    pub has_segments: bool,
}

/// Writes the tokenizer's files to `target`.
pub fn prepare(source: &Path, target: &Path) -> Result<SpecialTokens> {
    let mut rules: Value = serde_json::from_slice(&fs::read(source)?)?;
    let fields = rules.as_object_mut().ok_or("it is not a JSON object")?;
    fields.extend([
        ("truncation".to_owned(), Value::Null),
        ("padding".to_owned(), Value::Null),
    ]);
    if unigram::prepare(&mut rules["model"], target)? || bpe::prepare(&mut rules, target)? {
        rules["model"] = json!({"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", 0.0]]});
        rules["added_tokens"] = json!([]);
    }
    let bytes = serde_json::to_vec(&rules)?;
    fs::write(target.join(RULES_FILE), &bytes)?;

    let tokenizer = tokenizers::Tokenizer::from_bytes(&bytes)?;
    let (single, pair) = (
        tokenizer.encode("a", true)?,
        tokenizer.encode(("a", "a"), true)?,
    );
    let tokens = |text: &tokenizers::Encoding| -> Vec<(u32, bool)> {
        let is_special = text.get_special_tokens_mask().iter().map(|flag| *flag == 1);
        text.get_ids().iter().copied().zip(is_special).collect()
    };
    let first_special_run = |tokens: &[(u32, bool)]| -> Vec<u32> {
        tokens
            .iter()
            .map_while(|(id, is_special)| is_special.then_some(*id))
            .collect()
    };
    let after_first_text = |tokens: &[(u32, bool)]| {
        let runs = tokens.chunk_by(|a, b| a.1 == b.1);
        runs.skip_while(|run| run[0].1)
            .nth(1)
            .map(first_special_run)
            .unwrap_or_default()
    };
    Ok(SpecialTokens {
        before: first_special_run(&tokens(&single)),
        after: after_first_text(&tokens(&single)),
        between: after_first_text(&tokens(&pair)),
        has_segments: pair.get_type_ids().contains(&1),
    })
}

enum Vocabulary {
    /// It is small enough to be part of the rules.
    InRules,
    Unigram(Table),
    Bpe(Box<Bpe>),
}

pub struct Tokenizer {
    /// The JSON of the rules.
    source: String,
    can_narrow: bool,
    /// The rules for any text, and for ASCII text. Each is compiled when it is first needed.
    rules: [OnceLock<tokenizers::Tokenizer>; 2],
    vocabulary: Vocabulary,
}

impl Tokenizer {
    pub fn load(folder: &Path) -> Result<Self> {
        let vocabulary = match (unigram::load(folder)?, Bpe::load(folder)?) {
            (Some(pieces), _) => Vocabulary::Unigram(pieces),
            (_, Some(bpe)) => Vocabulary::Bpe(Box::new(bpe)),
            _ => Vocabulary::InRules,
        };
        let source = fs::read_to_string(folder.join(RULES_FILE))?;
        // A normaliser could turn ASCII into other characters.
        let can_narrow =
            matches!(vocabulary, Vocabulary::Bpe(_)) && source.contains(r#""normalizer":null"#);
        Ok(Self {
            source,
            can_narrow,
            rules: Default::default(),
            vocabulary,
        })
    }

    /// The rules for this text. Compiling a pattern's Unicode classes takes longer than embedding a
    /// query does, so for ASCII text they are first narrowed to ASCII.
    fn rules_for(&self, text: &str) -> Result<&tokenizers::Tokenizer> {
        let is_narrowed = text.is_ascii() && self.can_narrow;
        let slot = &self.rules[usize::from(is_narrowed)];
        if let Some(rules) = slot.get() {
            return Ok(rules);
        }
        let mut parts = self.source.split(CLASS_START);
        let mut source = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            source += &match part.split_once('}').filter(|_| is_narrowed) {
                Some((class, rest)) => format!("[{CLASS_START}{class}}}&&[:ascii:]]{rest}"),
                None => format!("{CLASS_START}{part}"),
            };
        }
        let rules = tokenizers::Tokenizer::from_bytes(source)?;
        Ok(slot.get_or_init(|| rules))
    }

    /// Each text's tokens, without the special tokens before and after it.
    pub fn encode(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Vec<u32>>> {
        let texts = texts.iter().map(AsRef::as_ref);
        match &self.vocabulary {
            Vocabulary::InRules => texts
                .map(|text| {
                    Ok(self
                        .rules_for(text)?
                        .encode_fast(text, false)?
                        .get_ids()
                        .to_vec())
                })
                .collect(),
            Vocabulary::Unigram(pieces) => unigram::encode(
                pieces,
                &texts
                    .map(|text| self.words(text))
                    .collect::<Result<Vec<_>>>()?,
            ),
            Vocabulary::Bpe(bpe) => texts
                .map(|text| bpe.encode(text, |part| self.words(part)))
                .collect(),
        }
    }

    fn words(&self, text: &str) -> Result<Vec<String>> {
        let rules = self.rules_for(text)?;
        let mut normalised = NormalizedString::from(text);
        if let Some(normaliser) = rules.get_normalizer() {
            normaliser.normalize(&mut normalised)?;
        }
        let mut split = PreTokenizedString::from(normalised);
        if let Some(splitter) = rules.get_pre_tokenizer() {
            splitter.pre_tokenize(&mut split)?;
        }
        Ok(split
            .get_splits(OffsetReferential::Normalized, OffsetType::None)
            .into_iter()
            .map(|(word, ..)| word.to_owned())
            .collect())
    }
}
