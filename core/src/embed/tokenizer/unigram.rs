//! A mapped Unigram vocabulary. Each call gives `tokenizers` a model of only the pieces that occur
//! in its texts, which segments them as the whole vocabulary would.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use tokenizers::models::unigram::Unigram;
use tokenizers::{Model, Result};

use super::table::Table;

const PIECES_FILE: &str = "pieces.fst";
/// The table's key for the unknown token. This byte never occurs in UTF-8.
const UNKNOWN_KEY: &[u8] = b"\xff";

/// Moves the vocabulary from `model` into a file. Returns false if it is of another kind.
pub fn prepare(model: &mut Value, target: &Path) -> Result<bool> {
    let is_supported = model["type"] == "Unigram" && model["byte_fallback"] != true;
    let Some(unknown) = model["unk_id"].as_u64().filter(|_| is_supported) else {
        return Ok(false);
    };
    let vocabulary: Vec<(String, f32)> = serde_json::from_value(model["vocab"].take())?;
    let entry = |id: u64, score: f32| id << 32 | u64::from(score.to_bits());
    let mut pieces: BTreeMap<&[u8], u64> = (0..)
        .zip(&vocabulary)
        .map(|(id, (piece, score))| (piece.as_bytes(), entry(id, *score)))
        .collect();
    // The penalty for an unknown character is counted from the lowest score.
    let lowest = vocabulary
        .iter()
        .map(|(_, score)| *score)
        .fold(0.0, f32::min);
    pieces.insert(UNKNOWN_KEY, entry(unknown, lowest));
    Table::write(&target.join(PIECES_FILE), pieces).map(|()| true)
}

pub fn load(folder: &Path) -> Result<Option<Table>> {
    Table::open(&folder.join(PIECES_FILE))
}

/// The tokens of each text, given its words.
pub fn encode(table: &Table, texts: &[Vec<String>]) -> Result<Vec<Vec<u32>>> {
    let mut found = BTreeMap::new();
    for word in texts.iter().flatten() {
        found.extend(
            word.char_indices()
                .flat_map(|(start, _)| table.prefixes(&word[start..])),
        );
    }
    let unknown = table
        .get(UNKNOWN_KEY)
        .ok_or("the vocabulary has no unknown token")?;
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
