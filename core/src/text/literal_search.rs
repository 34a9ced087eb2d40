//! Finds a query's literal words in a text, ignoring case.

use regex::{Regex, RegexBuilder};

use crate::support::{Error, Result, limits};

const EXCERPT_BEFORE: usize = 120;
const EXCERPT_AFTER: usize = 280;
const MAX_WORDS: usize = 256;

/// A compiled literal query. Text in double quotes counts as one word.
pub struct LiteralQuery {
    phrase: Regex,
    words: Vec<Regex>,
}

impl LiteralQuery {
    pub fn new(query: &str) -> Result<Self> {
        limits::check_bytes("the query", query.len(), limits::NAME_BYTES)?;
        let has_quotes = query.matches('"').count().is_multiple_of(2);
        let pieces = query.split(|c| c == '"' && has_quotes).enumerate();
        let words: Vec<&str> = pieces
            .flat_map(|(index, piece)| {
                if index % 2 == 1 {
                    vec![piece.trim()]
                } else {
                    piece.split_whitespace().collect()
                }
            })
            .filter(|word| !word.is_empty())
            .collect();
        if words.is_empty() {
            return Err(Error::invalid(
                "the query is empty; give the words to look for",
            ));
        }
        limits::check_count("words", words.len(), MAX_WORDS)?;
        let literal = |text: &str| {
            let pattern = text
                .split_whitespace()
                .map(regex::escape)
                .collect::<Vec<_>>()
                .join(r"\s+");
            RegexBuilder::new(&pattern)
                .case_insensitive(true)
                .build()
                .map_err(Error::internal)
        };
        Ok(Self {
            phrase: literal(&words.join(" "))?,
            words: words.into_iter().map(literal).collect::<Result<_>>()?,
        })
    }

    /// If the text contains every word: whether they occur as one phrase, and an excerpt around
    /// that phrase or else the first match.
    pub fn find_in(&self, text: &str) -> Option<(bool, String)> {
        let first = self.words.iter().try_fold(usize::MAX, |first, word| {
            Some(first.min(word.find(text)?.start()))
        })?;
        let phrase = self.phrase.find(text).map(|found| found.start());
        let at = phrase.unwrap_or(first);
        let start = text.floor_char_boundary(at.saturating_sub(EXCERPT_BEFORE));
        let end = text.floor_char_boundary(at + EXCERPT_AFTER);
        let mark = |is_cut: bool| if is_cut { "…" } else { "" };
        Some((
            phrase.is_some(),
            format!(
                "{}{}{}",
                mark(start > 0),
                &text[start..end],
                mark(end < text.len())
            ),
        ))
    }
}
