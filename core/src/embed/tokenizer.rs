//! Converts text to token ids, without spending a second on loading a 250,000-piece vocabulary.
//!
//! A Unigram vocabulary is stored as a memory-mapped finite-state transducer. Each call gives
//! `tokenizers` a model of only the pieces that occur in its texts, which segments them as the
//! whole vocabulary would.

use std::collections::BTreeMap;
use std::fs;
use std::fs::File;
use std::path::Path;

use serde_json::{Value, json};
use tokenizers::models::unigram::Unigram;
use tokenizers::{
    Model, NormalizedString, Normalizer, OffsetReferential, OffsetType, PreTokenizedString,
    PreTokenizer, Result,
};

const RULES_FILE: &str = "tokenizer.json";
const PIECES_FILE: &str = "pieces.fst";
/// The table's key for the unknown token. This byte never occurs in UTF-8.
const UNKNOWN_KEY: &[u8] = b"\xff";

/// Writes the tokenizer's files to `target`, and returns the tokens that go before and after a
/// text.
pub fn prepare(source: &Path, target: &Path) -> Result<(Vec<u32>, Vec<u32>)> {
    let mut rules: Value = serde_json::from_slice(&fs::read(source)?)?;
    let fields = rules.as_object_mut().ok_or("it is not a JSON object")?;
    fields.extend([
        ("truncation".to_owned(), Value::Null),
        ("padding".to_owned(), Value::Null),
    ]);
    let model = &mut rules["model"];
    if let (Some("Unigram"), Some(unknown), false) = (
        model["type"].as_str(),
        model["unk_id"].as_u64(),
        model["byte_fallback"] == true,
    ) {
        let vocabulary: Vec<(String, f32)> = serde_json::from_value(model["vocab"].take())?;
        let entry = |id: u64, score: f32| id << 32 | u64::from(score.to_bits());
        let mut pieces: BTreeMap<&[u8], u64> = (0..)
            .zip(&vocabulary)
            .map(|(id, (piece, score))| (piece.as_bytes(), entry(id, *score)))
            .collect();
        // The penalty for an unknown character is counted from the lowest score.
        pieces.insert(
            UNKNOWN_KEY,
            entry(
                unknown,
                vocabulary
                    .iter()
                    .map(|(_, score)| *score)
                    .fold(0.0, f32::min),
            ),
        );
        fs::write(
            target.join(PIECES_FILE),
            fst::Map::from_iter(pieces)?.as_fst().as_bytes(),
        )?;
        *model = json!({"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", 0.0]]});
        rules["added_tokens"] = json!([]);
    }
    let bytes = serde_json::to_vec(&rules)?;
    fs::write(target.join(RULES_FILE), &bytes)?;
    let sample = tokenizers::Tokenizer::from_bytes(&bytes)?.encode("a", true)?;
    let ids = sample.get_ids();
    let is_special = sample.get_special_tokens_mask();
    let before = is_special.iter().take_while(|flag| **flag == 1).count();
    let after = is_special
        .iter()
        .rev()
        .take_while(|flag| **flag == 1)
        .count();
    Ok((ids[..before].to_vec(), ids[ids.len() - after..].to_vec()))
}

pub struct Tokenizer {
    rules: tokenizers::Tokenizer,
    pieces: Option<fst::raw::Fst<memmap2::Mmap>>,
}

impl Tokenizer {
    pub fn load(folder: &Path) -> Result<Self> {
        let pieces = match File::open(folder.join(PIECES_FILE)) {
            // SAFETY: prepared files are never written again; a new preparation makes new files.
            Ok(file) => Some(fst::raw::Fst::new(unsafe { memmap2::Mmap::map(&file)? })?),
            Err(_) => None,
        };
        Ok(Self {
            rules: tokenizers::Tokenizer::from_file(folder.join(RULES_FILE))?,
            pieces,
        })
    }

    /// Each text's tokens, without the special tokens before and after it.
    pub fn encode(&self, texts: &[&str]) -> Result<Vec<Vec<u32>>> {
        let Some(table) = &self.pieces else {
            return texts
                .iter()
                .map(|text| Ok(self.rules.encode_fast(*text, false)?.get_ids().to_vec()))
                .collect();
        };
        let texts = texts
            .iter()
            .map(|text| self.words(text))
            .collect::<Result<Vec<_>>>()?;
        let mut found = BTreeMap::new();
        for word in texts.iter().flatten() {
            for (start, _) in word.char_indices() {
                pieces_at(table, &word[start..], &mut found);
            }
        }
        let unknown = table
            .get(UNKNOWN_KEY)
            .ok_or("the vocabulary has no unknown token")?
            .value();
        let entries = [("\u{0}<unk>", unknown)].into_iter().chain(found);
        let (ids, vocabulary): (Vec<u32>, Vec<_>) = entries
            .map(|(piece, entry)| {
                (
                    (entry >> 32) as u32,
                    (piece.to_owned(), f64::from(f32::from_bits(entry as u32))),
                )
            })
            .unzip();
        let model = Unigram::from(vocabulary, Some(0), false)?;
        let encode = |words: &Vec<String>| {
            let tokens = words
                .iter()
                .map(|word| model.tokenize(word))
                .collect::<Result<Vec<_>>>()?;
            Ok(tokens
                .iter()
                .flatten()
                .map(|token| ids[token.id as usize])
                .collect())
        };
        texts.iter().map(encode).collect()
    }

    fn words(&self, text: &str) -> Result<Vec<String>> {
        let mut normalised = NormalizedString::from(text);
        if let Some(normaliser) = self.rules.get_normalizer() {
            normaliser.normalize(&mut normalised)?;
        }
        let mut split = PreTokenizedString::from(normalised);
        if let Some(splitter) = self.rules.get_pre_tokenizer() {
            splitter.pre_tokenize(&mut split)?;
        }
        Ok(split
            .get_splits(OffsetReferential::Normalized, OffsetType::None)
            .into_iter()
            .map(|(word, ..)| word.to_owned())
            .collect())
    }
}

/// Collects every piece that `text` starts with.
fn pieces_at<'a>(
    table: &fst::raw::Fst<memmap2::Mmap>,
    text: &'a str,
    found: &mut BTreeMap<&'a str, u64>,
) {
    let mut node = table.root();
    let mut output = fst::raw::Output::zero();
    for (index, byte) in text.bytes().enumerate() {
        let Some(step) = node.find_input(byte).map(|step| node.transition(step)) else {
            return;
        };
        node = table.node(step.addr);
        output = output.cat(step.out);
        if let Some(piece) = text.get(..=index).filter(|_| node.is_final()) {
            found.insert(piece, output.cat(node.final_output()).value());
        }
    }
}

#[cfg(all(test, feature = "download"))]
#[test]
fn the_pieces_of_a_text_segment_it_as_the_whole_vocabulary_does() {
    let crate::model::ModelSpec::Preset(preset) = crate::model::ModelSpec::default() else {
        panic!("the default is a preset")
    };
    let watch = crate::support::Watch::default();
    let source = crate::embed::hub::Repository::open(preset.repository, false, &watch)
        .unwrap()
        .pinned(preset)
        .unwrap()
        .join(RULES_FILE);
    let whole = tokenizers::Tokenizer::from_file(&source).unwrap();
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(prepare(&source, folder.path()).unwrap(), (vec![0], vec![2]));
    let ours = Tokenizer::load(folder.path()).unwrap();
    for text in [
        "We chose PostgreSQL 16.",
        "当时选的哪个关系型数据库？",
        "캐시는  레디스를\n사용한다",
        "ｶﾅ ＡＢＣ café 🦀 \u{10ffff}\u{10fffe} x",
        "",
    ] {
        assert_eq!(
            ours.encode(&[text]).unwrap()[0],
            whole.encode(text, false).unwrap().get_ids(),
            "{text}"
        );
    }
}
