//! A text's content words, for asking how much of one text another repeats.

use super::analyzer::{Role, analyze, term_id};

/// Stemmed words, and pairs of characters in scripts without spaces.
#[derive(Clone, Default)]
pub struct Words(Vec<u64>);

impl Words {
    pub fn of(text: &str) -> Self {
        let mut ids = Vec::new();
        analyze(text, &mut |term, role| {
            if matches!(role, Role::Word | Role::Pair) {
                ids.push(term_id(term));
            }
        });
        ids.sort_unstable();
        ids.dedup();
        Self(ids)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many of these words `other` has too.
    pub fn shared_with(&self, other: &Self) -> usize {
        self.0.iter().filter(|id| other.has(id)).count()
    }

    /// The share of these words that `other` has too, from 0 to 1.
    pub fn share_in(&self, other: &Self) -> f32 {
        self.shared_with(other) as f32 / self.len().max(1) as f32
    }

    pub fn without(mut self, other: &Self) -> Self {
        self.0.retain(|id| !other.has(id));
        self
    }

    fn has(&self, id: &u64) -> bool {
        self.0.binary_search(id).is_ok()
    }
}
