//! English stems. Stemming is the slowest step of indexing and most words recur, so each thread
//! caches its results.

use std::cell::Cell;
use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use rust_stemmers::{Algorithm, Stemmer};

use super::analyzer::{MAX_WORD_LEN, fold};
use super::{function_words, languages};

/// A full cache is emptied, which bounds it at about two megabytes.
const MAX_CACHED_WORDS: usize = 14_000;

type Cache = HashMap<Box<str>, (Box<str>, Traits), BuildHasherDefault<WordHasher>>;

thread_local! {
    static CACHE: Cell<Cache> = Cell::default();
}

/// What is cached with a stem, so that a word takes one lookup.
#[derive(Clone, Copy, Default)]
pub struct Traits {
    /// Whether it is an English function word.
    pub is_function: bool,
    /// See [`languages::most_points`].
    pub points: u32,
}

/// Holds the thread's cache until it is dropped. A nested holder gets an empty one.
pub struct Stems(Cache);

impl Stems {
    pub fn of_thread() -> Self {
        Self(CACHE.take())
    }

    /// Calls `found` with the term of a word as typed: folded, and stemmed if it could be English.
    pub fn look_up(&mut self, typed: &str, found: impl FnOnce(&str, Traits)) {
        if let Some((stem, traits)) = self.0.get(typed) {
            return found(stem, *traits);
        }
        let word = fold(typed);
        if word.len() > MAX_WORD_LEN || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return found(&word, Traits::default());
        }
        let traits = Traits {
            is_function: function_words::is_english(&word),
            points: languages::most_points(&word),
        };
        let stem = if word.len() < 3 {
            word.as_ref().into()
        } else {
            Stemmer::create(Algorithm::English).stem(function_words::base_form(&word))
        };
        found(&stem, traits);
        if self.0.len() >= MAX_CACHED_WORDS {
            self.0.clear();
        }
        // Any number of combining marks may have been folded away.
        if typed.len() <= MAX_WORD_LEN {
            self.0.insert(typed.into(), (stem.into(), traits));
        }
    }
}

impl Drop for Stems {
    fn drop(&mut self) {
        CACHE.set(std::mem::take(&mut self.0));
    }
}

/// FNV-1a, which is faster than the default on short words. The cache's small size bounds what
/// chosen collisions can cost.
#[derive(Default)]
struct WordHasher(u64);

impl Hasher for WordHasher {
    fn write(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.0 = (self.0 ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3);
        }
    }

    fn finish(&self) -> u64 {
        (self.0 ^ (self.0 >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}
