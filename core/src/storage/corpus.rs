//! The two kinds of text that are indexed and embedded. Each has its own tables, of one shape.

use crate::text::analyzer::Terms;
use crate::text::passages;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Corpus {
    Fragments,
    /// The passages of turns.
    Passages,
}

/// The names of a corpus's tables.
pub(super) struct Tables {
    /// It has at least the columns `row`, `project`, `changed` and `content`.
    pub texts: &'static str,
    pub vectors: &'static str,
    pub waiting: &'static str,
    pub term_blocks: &'static str,
    pub sign_blocks: &'static str,
}

impl Corpus {
    pub const ALL: [Self; 2] = [Self::Fragments, Self::Passages];

    /// The parts of a text that are indexed and embedded one by one.
    pub fn parts(self, text: &str) -> Vec<&str> {
        match self {
            Self::Fragments => passages::texts(text).collect(),
            Self::Passages => vec![text],
        }
    }

    pub fn terms(self, text: &str) -> Vec<Terms> {
        self.parts(text).into_iter().map(Terms::of).collect()
    }

    pub(super) fn tables(self) -> Tables {
        match self {
            Self::Fragments => Tables {
                texts: "fragments",
                vectors: "vectors",
                waiting: "waiting",
                term_blocks: "term_blocks",
                sign_blocks: "sign_blocks",
            },
            Self::Passages => Tables {
                texts: "passages",
                vectors: "passage_vectors",
                waiting: "passage_waiting",
                term_blocks: "passage_term_blocks",
                sign_blocks: "passage_sign_blocks",
            },
        }
    }
}
