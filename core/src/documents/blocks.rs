//! Cuts Markdown, reStructuredText and plain text into headings and blocks.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[derive(Debug, PartialEq)]
pub enum Kind {
    /// Its level, from 1, and its words.
    Heading(usize, String),
    /// An item of a list at the top level.
    Item,
    Text,
}

pub struct Block {
    pub kind: Kind,
    pub span: Range<usize>,
}

pub fn of_markdown(text: &str) -> Vec<Block> {
    let mut blocks = Vec::<Block>::new();
    let mut depth = 0_usize;
    for (event, span) in Parser::new_ext(
        text,
        Options::ENABLE_TABLES | Options::ENABLE_HEADING_ATTRIBUTES,
    )
    .into_offset_iter()
    {
        let kind = match (&event, depth) {
            (Event::Start(Tag::Heading { level, .. }), 0) => {
                Some(Kind::Heading(*level as usize, String::new()))
            }
            (Event::Start(Tag::List(_)), 0) => None,
            (Event::Start(Tag::HtmlBlock), 0) if is_comment(&text[span.clone()]) => None,
            (Event::Start(_), 0) => Some(Kind::Text),
            (Event::Start(Tag::Item), 1) => Some(Kind::Item),
            _ => None,
        };
        blocks.extend(kind.map(|kind| Block { kind, span }));
        match (event, blocks.last_mut()) {
            (Event::Start(_), _) => depth += 1,
            (Event::End(end), last) => {
                depth -= 1;
                if let (
                    TagEnd::Heading(_),
                    Some(Block {
                        kind: Kind::Heading(_, title),
                        ..
                    }),
                ) = (end, last)
                {
                    *title = title.trim().to_owned();
                }
            }
            (
                Event::Text(words) | Event::Code(words),
                Some(Block {
                    kind: Kind::Heading(_, title),
                    ..
                }),
            ) => title.push_str(&words),
            _ => {}
        }
    }
    blocks
}

fn is_comment(html: &str) -> bool {
    html.trim_start().starts_with("<!--") && html.trim_end().ends_with("-->")
}

/// A heading is a line with a row of one punctuation mark under it. Each style gets its level by its
/// first use. Plain text is read in the same way.
pub fn of_restructured(text: &str) -> Vec<Block> {
    let mut styles = Vec::new();
    let mut blocks = Vec::<Block>::new();
    for paragraph in pattern!(r"(?m)(?:^[ \t]*\S.*(?:\n|\z))+").find_iter(text) {
        let mut span = paragraph.range();
        while let Some((style, title, length)) = leading_heading(&text[span.clone()]) {
            if !styles.contains(&style) {
                styles.push(style);
            }
            let level = styles.iter().take_while(|known| **known != style).count() + 1;
            blocks.push(Block {
                kind: Kind::Heading(level, title.to_owned()),
                span: span.start..span.start + length,
            });
            span.start += length;
        }
        let rest = &text[span.clone()];
        let is_markup = |line: &str| {
            rule_mark(line).is_some()
                || pattern!(
                    r"^\.\. (?:_[^:]*:\s*$|(?:currentmodule|module|highlight|include|index)::)"
                )
                .is_match(line)
        };
        match blocks.last_mut() {
            _ if rest.lines().all(is_markup) => {}
            // What is indented, such as code, belongs to the paragraph that introduces it.
            Some(Block {
                kind: Kind::Text,
                span: before,
            }) if rest.starts_with([' ', '\t']) => before.end = span.end,
            _ => blocks.push(Block {
                kind: Kind::Text,
                span,
            }),
        }
    }
    blocks.retain(|block| !text[block.span.clone()].starts_with(".. toctree::"));
    blocks
}

/// The mark that a line repeats at least three times, if it has nothing else.
fn rule_mark(line: &str) -> Option<char> {
    let line = line.trim_end();
    let mark = line.chars().next().filter(char::is_ascii_punctuation)?;
    (line.len() >= 3 && line.chars().all(|c| c == mark)).then_some(mark)
}

/// The style, the words and the length of the heading that a paragraph starts with.
fn leading_heading(paragraph: &str) -> Option<((char, bool), &str, usize)> {
    let mut lines = paragraph.split_inclusive('\n').peekable();
    let over = lines.next_if(|line| rule_mark(line).is_some());
    let (title, under) = (lines.next()?, lines.next()?);
    let mark = rule_mark(under)
        .filter(|mark| *mark != '`' || under.trim_end().len() >= title.trim().chars().count())?;
    let is_heading = over.is_some() || !title.starts_with([' ', '\t']);
    is_heading.then(|| {
        (
            (mark, over.is_some()),
            title.trim(),
            over.map_or(0, str::len) + title.len() + under.len(),
        )
    })
}
