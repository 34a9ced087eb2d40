//! A document as the sections that become fragments.

use std::ops::Range;

use super::blocks::{self, Block, Kind};
use crate::model::{Metadata, Status};
use crate::privacy::with_private_spans_blanked;
use crate::support::{Error, Result, limits};
use crate::text::front_matter::front_matter;
use crate::text::truncate;

/// A longer section is cut between its blocks, so that an edit embeds less and context can hold it.
const MAX_SECTION_BYTES: usize = 4000;
/// A block that is longer than this is cut between its lines.
const MAX_BLOCK_BYTES: usize = 16_000;
const MAX_HEADING_CHARACTERS: usize = 200;
const HEADING_SEPARATOR: &str = " > ";

/// A part of a document that makes sense by itself.
#[derive(Clone)]
pub struct Section {
    pub headings: Vec<String>,
    /// What a reader must know before the body, such as that the decision was rejected.
    pub caveat: Option<String>,
    pub body: String,
    pub lines: (u32, u32),
    pub kind: Option<&'static str>,
    pub status: Status,
}

impl Section {
    /// It leaves out the file's name, so that a renamed file needs no new vectors.
    pub fn content(&self) -> String {
        let headings = self.headings.join(HEADING_SEPARATOR);
        let parts = [
            headings.as_str(),
            self.caveat.as_deref().unwrap_or_default(),
            &self.body,
        ];
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n")
    }
}

pub struct Document {
    pub front: Metadata,
    pub sections: Vec<Section>,
}

/// How to read a document.
#[derive(Clone, Copy, PartialEq)]
pub enum Markup {
    Markdown,
    /// Markdown in which each item of a list stands alone.
    Rules,
    Restructured,
}

impl Document {
    pub fn of_markdown(bytes: &[u8]) -> Result<Self> {
        Self::read(bytes, Markup::Markdown)
    }

    pub fn read(bytes: &[u8], markup: Markup) -> Result<Self> {
        let text = crate::support::decode_text(bytes)?;
        if text.contains('\0') {
            return Err(Error::invalid("it is not UTF-8 text; save it as UTF-8"));
        }
        let text = if text.contains('\r') {
            text.replace("\r\n", "\n").replace('\r', "\n").into()
        } else {
            text
        };
        let text = with_private_spans_blanked(&text);
        limits::check_markdown(&text)?;
        let (front, body) = front_matter(&text);
        let blocks = if markup == Markup::Restructured {
            blocks::of_restructured(body)
        } else {
            blocks::of_markdown(body)
        };
        let first_line = 1 + text[..text.len() - body.len()].matches('\n').count() as u32;
        let mut cutter = Cutter {
            text: body,
            counted: (0, first_line),
            headings: Vec::new(),
            sections: Vec::new(),
        };
        let has_title = blocks
            .first()
            .is_some_and(|block| matches!(block.kind, Kind::Heading(1, _)));
        let title = front
            .get("title")
            .and_then(|title| title.as_str())
            .filter(|_| !has_title);
        cutter
            .headings
            .extend(title.map(|title| (0, truncate(title, MAX_HEADING_CHARACTERS).into_owned())));
        cutter.cut(blocks, markup == Markup::Rules);
        Ok(Self {
            sections: cutter.sections,
            front,
        })
    }

    /// A field of the front matter that holds a list, or texts between commas.
    pub fn listed(&self, name: &str) -> Vec<String> {
        let values = match self.front.get(name) {
            Some(serde_json::Value::Array(values)) => values.iter().collect(),
            one => Vec::from_iter(one),
        };
        // A comma between braces belongs to a glob.
        let items = values
            .into_iter()
            .filter_map(|value| value.as_str())
            .flat_map(|text| pattern!(r"(?:\{[^{}]*\}|[^,])+").find_iter(text));
        let items = items.map(|item| item.as_str().trim().trim_matches(['"', '\'']).to_owned());
        items.filter(|item| !item.is_empty()).collect()
    }
}

struct Cutter<'a> {
    text: &'a str,
    /// An offset, and the line that it is on.
    counted: (usize, u32),
    headings: Vec<(usize, String)>,
    sections: Vec<Section>,
}

impl Cutter<'_> {
    fn cut(&mut self, blocks: Vec<Block>, splits_lists: bool) {
        let mut open: Option<Range<usize>> = None;
        for Block { kind, span } in blocks {
            // A list that something introduces, such as "Never:", makes sense only with it.
            let is_introduced = open.as_ref().is_some_and(|open| {
                pattern!(r"(?m)[:：]\**\s*$").is_match(&self.text[open.clone()])
            });
            let stands_alone = splits_lists && kind == Kind::Item && !is_introduced;
            let is_full = open
                .as_ref()
                .is_some_and(|open| span.end - open.start > MAX_SECTION_BYTES);
            if is_full || stands_alone || matches!(kind, Kind::Heading(..)) {
                self.close(open.take());
            }
            match kind {
                Kind::Heading(level, title) => {
                    self.headings.retain(|(outer, _)| *outer < level);
                    self.headings
                        .push((level, truncate(&title, MAX_HEADING_CHARACTERS).into_owned()));
                }
                _ if stands_alone => self.close(Some(span)),
                _ => open = Some(open.map_or(span.start, |open| open.start)..span.end),
            }
        }
        self.close(open);
    }

    fn close(&mut self, span: Option<Range<usize>>) {
        let Range { mut start, end } = span.unwrap_or_default();
        while start < end {
            let mut piece = &self.text[start
                ..self
                    .text
                    .floor_char_boundary(end.min(start + MAX_BLOCK_BYTES))];
            if start + piece.len() < end {
                piece = piece.rfind('\n').map_or(piece, |last| &piece[..=last]);
            }
            let body = piece.trim();
            let body_start = start + piece.len() - piece.trim_start().len();
            let first =
                self.counted.1 + self.text[self.counted.0..body_start].matches('\n').count() as u32;
            self.counted = (body_start, first);
            start += piece.len();
            let is_markup = pattern!(
                r"\A(?:\([\w-]+\)=|\.\. (?:rst-class|currentmodule|module|highlight):: .*)\z"
            );
            if body.contains(char::is_alphanumeric) && !is_markup.is_match(body) {
                let headings = self.headings.iter().map(|(_, title)| title.clone());
                self.sections.push(Section {
                    headings: headings.filter(|title| !title.is_empty()).collect(),
                    caveat: None,
                    body: body.to_owned(),
                    lines: (first, first + body.matches('\n').count() as u32),
                    kind: None,
                    status: Status::Active,
                });
            }
        }
    }
}
