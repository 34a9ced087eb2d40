//! English stems. Stemming is the slowest step of indexing and most words recur, so each thread
//! caches its results.

use std::cell::RefCell;
use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};

use super::function_words;

/// A full cache is emptied, which bounds it at about a megabyte.
const MAX_CACHED_WORDS: usize = 8192;

thread_local! {
    static STEMS: RefCell<HashMap<Box<str>, String>> = RefCell::default();
}

/// The stem of a word in lower-case ASCII letters.
pub fn english_stem(word: &str) -> String {
    STEMS.with_borrow_mut(|stems| {
        if let Some(stem) = stems.get(word) {
            return stem.clone();
        }
        if stems.len() >= MAX_CACHED_WORDS {
            stems.clear();
        }
        let stem = Stemmer::create(Algorithm::English)
            .stem(function_words::base_form(word))
            .into_owned();
        stems.insert(word.into(), stem.clone());
        stem
    })
}
