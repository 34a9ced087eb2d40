//! The passage of a long fragment that a hit shows.

use serde::Serialize;

use crate::text::analyzer::Terms;
use crate::text::{Bm25, passages};

/// The part of a long fragment that matches a query best.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Passage {
    /// The passage, exactly as it stands in the fragment's content.
    pub text: String,
    /// Where it starts in the content, in Unicode code points.
    pub start: usize,
    /// Where it ends, in code points. The character there is not part of it.
    pub end: usize,
}

impl Passage {
    /// The passage that ranking chose as number `index` of `count`, or `None` for a short text.
    pub(crate) fn of(
        content: &str,
        (index, count): (usize, usize),
        bm25: Option<&Bm25<'_>>,
    ) -> Option<Self> {
        let ranges = passages::split(content);
        if ranges[0].len() == content.len() {
            return None;
        }
        // A store of format 1 that is opened read-only has no passages in its index.
        let by_keywords = bm25.filter(|_| count != ranges.len()).and_then(|bm25| {
            let scores = ranges
                .iter()
                .map(|range| bm25.score_text(&Terms::of(&content[range.clone()])).score);
            let best = scores
                .enumerate()
                .rev()
                .max_by(|a, b| a.1.total_cmp(&b.1))?;
            (best.1 > 0.0).then_some(best.0)
        });
        let in_proportion = if count > 1 {
            (2 * index + 1) * ranges.len() / (2 * count)
        } else {
            0
        };
        let range = ranges.get(by_keywords.unwrap_or(in_proportion))?;
        let text = content[range.clone()].to_owned();
        let start = content[..range.start].chars().count();
        Some(Self {
            end: start + text.chars().count(),
            start,
            text,
        })
    }

    /// The first passage of a long text.
    pub(crate) fn first(content: &str) -> Option<Self> {
        Self::of(content, (0, 1), None)
    }

    /// The text, with `…` on each side where `content`, the whole fragment, has more.
    pub fn excerpt(&self, content: &str) -> String {
        let is_text = |c: char| !c.is_whitespace();
        let mark = |has_more: bool| if has_more { "…" } else { "" };
        let before = mark(content.chars().take(self.start).any(is_text));
        let after = mark(content.chars().skip(self.end).any(is_text));
        format!("{before}{}{after}", self.text)
    }
}
