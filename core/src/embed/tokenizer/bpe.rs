//! A mapped byte-pair encoding.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokenizers::Result;

use super::table::Table;

const OPTIONS_FILE: &str = "bpe.json";
const PIECES_FILE: &str = "bpe-pieces.fst";
/// From two ids to `rank << 32 | merged id`.
const MERGES_FILE: &str = "bpe-merges.fst";
const ADDED_FILE: &str = "bpe-added.fst";

/// Fields of the model in `tokenizer.json`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Options {
    unk_token: Option<String>,
    fuse_unk: bool,
    byte_fallback: bool,
    ignore_merges: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Pair(String, String),
    Spaced(String),
}

#[derive(Deserialize)]
struct AddedToken {
    id: u64,
    content: String,
    special: bool,
}

fn pair_key(left: u32, right: u32) -> [u8; 8] {
    (u64::from(left) << 32 | u64::from(right)).to_be_bytes()
}

/// Moves the vocabulary from `rules` into files. Returns false if it is of another kind.
pub fn prepare(rules: &mut Value, target: &Path) -> Result<bool> {
    let model = &mut rules["model"];
    let has_affixes = ["continuing_subword_prefix", "end_of_word_suffix"]
        .iter()
        .any(|field| model[field].as_str().is_some_and(|affix| !affix.is_empty()));
    if model["type"] != "BPE" || has_affixes {
        return Ok(false);
    }
    let pieces: BTreeMap<String, u64> = serde_json::from_value(model["vocab"].take())?;
    let id = |piece: &str| {
        pieces
            .get(piece)
            .copied()
            .ok_or("a merge names an unknown piece")
    };
    let mut merges = BTreeMap::new();
    for (rank, merge) in (0_u64..).zip(serde_json::from_value::<Vec<Merge>>(
        model["merges"].take(),
    )?) {
        let (left, right) = match &merge {
            Merge::Pair(left, right) => (left.as_str(), right.as_str()),
            Merge::Spaced(pair) => pair.split_once(' ').ok_or("a merge is not a pair")?,
        };
        merges.insert(
            pair_key(id(left)? as u32, id(right)? as u32),
            rank << 32 | id(&[left, right].concat())?,
        );
    }
    std::fs::write(
        target.join(OPTIONS_FILE),
        serde_json::to_vec(&Options::deserialize(&*model)?)?,
    )?;
    let added: Option<Vec<AddedToken>> = serde_json::from_value(rules["added_tokens"].take())?;
    let added = added.into_iter().flatten().filter(|token| !token.special);
    Table::write(
        &target.join(ADDED_FILE),
        added.map(|token| (token.content, token.id)).collect(),
    )?;
    Table::write(&target.join(MERGES_FILE), merges)?;
    Table::write(&target.join(PIECES_FILE), pieces).map(|()| true)
}

pub struct Bpe {
    options: Options,
    pieces: Table,
    merges: Table,
    /// Tokens that are matched in the text before it is split, such as runs of spaces.
    added: Table,
}

/// A token in a word that is being merged.
struct Symbol {
    /// `None` once it has joined the symbol before it.
    id: Option<u32>,
    previous: Option<usize>,
    next: usize,
}

impl Bpe {
    pub fn load(folder: &Path) -> Result<Option<Self>> {
        let open = |file| Table::open(&folder.join(file));
        let (Some(pieces), Some(merges), Some(added)) =
            (open(PIECES_FILE)?, open(MERGES_FILE)?, open(ADDED_FILE)?)
        else {
            return Ok(None);
        };
        let options = serde_json::from_slice(&std::fs::read(folder.join(OPTIONS_FILE))?)?;
        Ok(Some(Self {
            options,
            pieces,
            merges,
            added,
        }))
    }

    /// The text's tokens. `words_of` normalises and splits a part of it.
    pub fn encode(
        &self,
        mut text: &str,
        words_of: impl Fn(&str) -> Result<Vec<String>>,
    ) -> Result<Vec<u32>> {
        let mut ids = Vec::new();
        while !text.is_empty() {
            let added = text
                .char_indices()
                .find_map(|(at, _)| Some((at, self.added.prefixes(&text[at..]).last()?)));
            let end = added.map_or(text.len(), |(at, _)| at);
            for word in words_of(&text[..end])? {
                match self.piece(&word).filter(|_| self.options.ignore_merges) {
                    Some(id) => ids.push(id),
                    None => ids.extend(self.merge(self.characters(&word))),
                }
            }
            ids.extend(added.map(|(_, (_, id))| id as u32));
            text = &text[end + added.map_or(0, |(_, (token, _))| token.len())..];
        }
        Ok(ids)
    }

    fn piece(&self, text: &str) -> Option<u32> {
        self.pieces.get(text).map(|id| id as u32)
    }

    /// A token for each character, or for each of its bytes if the vocabulary lacks it.
    fn characters(&self, word: &str) -> Vec<u32> {
        let mut ids = Vec::new();
        for character in word.split_inclusive(|_| true) {
            let as_bytes = || {
                let ids = character
                    .bytes()
                    .map(|byte| self.piece(&format!("<0x{byte:02X}>")));
                ids.collect::<Option<Vec<_>>>()
                    .filter(|_| self.options.byte_fallback)
            };
            if let Some(id) = self.piece(character) {
                ids.push(id);
            } else if let Some(bytes) = as_bytes() {
                ids.extend(bytes);
            } else {
                let unknown = self
                    .options
                    .unk_token
                    .as_deref()
                    .and_then(|token| self.piece(token));
                let is_fused = self.options.fuse_unk && ids.last().copied() == unknown;
                ids.extend(unknown.filter(|_| !is_fused));
            }
        }
        ids
    }

    /// Merges neighbours, lowest rank first, until no merge applies.
    fn merge(&self, ids: Vec<u32>) -> impl Iterator<Item = u32> {
        let symbol = |(at, id): (usize, u32)| Symbol {
            id: Some(id),
            previous: at.checked_sub(1),
            next: at + 1,
        };
        let mut symbols: Vec<_> = ids.into_iter().enumerate().map(symbol).collect();
        let merge_at = |symbols: &[Symbol], at: usize| {
            let key = pair_key(symbols[at].id?, symbols.get(symbols[at].next)?.id?);
            Some(Reverse((self.merges.get(key)?, at)))
        };
        let mut queue: BinaryHeap<_> = (0..symbols.len())
            .filter_map(|at| merge_at(&symbols, at))
            .collect();
        while let Some(entry @ Reverse((merge, at))) = queue.pop() {
            // An earlier merge may have changed either symbol.
            if merge_at(&symbols, at) != Some(entry) {
                continue;
            }
            let joined = symbols[at].next;
            let next = symbols[joined].next;
            symbols[joined].id = None;
            (symbols[at].id, symbols[at].next) = (Some(merge as u32), next);
            if let Some(symbol) = symbols.get_mut(next) {
                symbol.previous = Some(at);
            }
            let changed = symbols[at].previous.into_iter().chain([at]);
            queue.extend(changed.filter_map(|at| merge_at(&symbols, at)));
        }
        symbols.into_iter().filter_map(|symbol| symbol.id)
    }
}
