//! Reads Markdown notes, such as CLAUDE.md, as one row per list item or paragraph.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag};
use serde_json::{Value, json};

use super::plain_export::MARKDOWN_MARK;
use super::rows::Fields;
use crate::support::{Error, Result, Timestamp, limits};
use crate::text::dates::{Tense, absolute};
use crate::text::front_matter::front_matter;
use crate::text::truncate;

/// A heading with nothing under it counts as a note if it is at least this long.
const MIN_NOTE_BYTES: usize = 16;

enum Block {
    Heading(HeadingLevel),
    Paragraph,
    Item,
    /// Code, a table or a quotation, which belongs to the paragraph before it.
    Attachment,
    ListEnd,
}

/// Passes each note to `sink` with its line number. Undated notes get `date`.
///
/// The caller must remove private spans from `text` first, since one may cover several blocks.
pub fn read(
    text: &str,
    date: Option<Timestamp>,
    sink: &mut dyn FnMut(u64, Result<Fields>) -> Result<()>,
) -> Result<()> {
    if text.starts_with(MARKDOWN_MARK) {
        return Err(Error::invalid(
            "this export is for reading; to import the fragments, export them as jsonl or csv",
        ));
    }
    limits::check_markdown(text)?;
    let (front, body) = front_matter(text);
    // A heading's date after this one is a deadline, not the time of writing, so it stays in the
    // text.
    let latest = date.map(|written| written.plus_days(1.0));
    let field = |names: &[&str]| names.iter().find_map(|name| front.get(*name)).cloned();
    let date = field(&[
        "created_at",
        "created",
        "created date",
        "date created",
        "creation date",
        "date",
    ])
    .unwrap_or(json!(date));
    let mut counted = 0;
    let mut line = 1;
    let mut note = |start: usize, content: &str, kind: Value, status: Value, date: &Value| {
        let start = text.len() - body.len() + start;
        line += text[counted..start].matches('\n').count() as u64;
        counted = start;
        let fields = [
            ("content", content.into()),
            ("type", kind),
            ("status", status),
            ("created_at", date.clone()),
            ("tags", field(&["tags"]).into()),
        ];
        sink(
            line,
            Ok(fields
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value))
                .collect()),
        )
    };
    // Claude Code keeps each of its own memories in a file with a name, a description and a type.
    if let Some(Value::String(description)) = field(&["description"]).filter(|_| {
        ["name", "type"]
            .iter()
            .all(|name| front.contains_key(*name))
    }) {
        return note(
            0,
            format!("{description}\n{}", body.trim()).trim(),
            Value::Null,
            Value::Null,
            &date,
        );
    }
    let mut headings = Vec::<(HeadingLevel, &str, Option<Timestamp>)>::new();
    let mut lead_in = None;
    let mut blocks = blocks(body).into_iter().peekable();
    while let Some((block, mut span)) = blocks.next() {
        while let Some((_, more)) = blocks
            .next_if(|(next, _)| matches!((&block, next), (Block::Paragraph, Block::Attachment)))
        {
            span.end = more.end;
        }
        let source = body[span.clone()].trim();
        let mut status = None;
        let note_text = match block {
            Block::Heading(level) => {
                let title = source
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .trim_start_matches('#')
                    .trim();
                let title = title
                    .rsplit_once(" #")
                    .filter(|(_, rest)| rest.bytes().all(|byte| byte == b'#'))
                    .map_or(title, |(title, _)| title);
                let title = title.trim_end_matches([':', '：']);
                let date = absolute(title, Tense::Past, None)
                    .ok()
                    .filter(|date| latest.is_none_or(|latest| *date <= latest));
                headings.retain(|(outer, ..)| *outer < level);
                // With nothing under it, a heading of several words is the note itself.
                let is_bare = blocks
                    .peek()
                    .is_none_or(|(next, _)| matches!(next, Block::Heading(next) if *next <= level));
                if !is_bare || date.is_some() || title.len() < MIN_NOTE_BYTES {
                    headings.push((level, title, date));
                    continue;
                }
                title
            }
            Block::ListEnd => {
                lead_in = None;
                continue;
            }
            Block::Paragraph
                if source.trim_end_matches('*').ends_with([':', '：'])
                    && matches!(blocks.peek(), Some((Block::Item, _))) =>
            {
                lead_in = Some(source);
                continue;
            }
            Block::Item => {
                let Some(marker) =
                    pattern!(r"^(?:[-*+]|[0-9]+[.)])\s*(?:\[([ xX])\]\s)?").captures(source)
                else {
                    continue;
                };
                status = marker.get(1).map(|mark| {
                    if mark.as_str() == " " {
                        "active"
                    } else {
                        "done"
                    }
                });
                source[marker.get_match().end()..].trim()
            }
            Block::Paragraph | Block::Attachment => source,
        };
        // Skip `@path` lines, which tell Claude Code to include another file.
        if note_text.is_empty()
            || note_text
                .lines()
                .all(|line| line.starts_with('@') && !line.contains(' '))
        {
            continue;
        }
        // Prefix a note with its headings: "Force-push" under "Never" needs that context. The
        // file's title adds none, so leave it out.
        let is_title = |level: HeadingLevel, title: &str| {
            level == HeadingLevel::H1
                && pattern!(r"(?i)\.md$|^(?:project |auto )?(?:memory|memories|notes)$")
                    .is_match(title)
        };
        let topics = headings.iter().filter(|(level, title, date)| {
            date.is_none() && !title.is_empty() && !is_title(*level, title)
        });
        let topics: Vec<_> = topics.map(|(_, title, _)| truncate(title, 100)).collect();
        let above = topics.iter().map(|title| format!("{title}: "));
        let content: String = above
            .chain(lead_in.map(|lead_in| format!("{} ", truncate(lead_in, 500))))
            .chain([note_text.to_owned()])
            .collect();
        let dated = headings
            .iter()
            .rev()
            .find_map(|(.., date)| *date)
            .map(|date| json!(date));
        note(
            span.start,
            &content,
            status.map(|_| "todo").into(),
            status.into(),
            dated.as_ref().unwrap_or(&date),
        )?;
    }
    Ok(())
}

/// The blocks at the top level, with a list as its items.
fn blocks(text: &str) -> Vec<(Block, Range<usize>)> {
    let mut blocks = Vec::new();
    let mut depth = 0_usize;
    for (event, span) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        let block = match (&event, depth) {
            (Event::Start(Tag::Heading { level, .. }), 0) => Some(Block::Heading(*level)),
            (Event::Start(Tag::Paragraph), 0) => Some(Block::Paragraph),
            (Event::Start(Tag::List(_)), 0) => None,
            (Event::Start(Tag::HtmlBlock), 0)
                if text[span.clone()].trim_start().starts_with("<!--")
                    && text[span.clone()].trim_end().ends_with("-->") =>
            {
                None
            }
            (Event::Start(_), 0) => Some(Block::Attachment),
            (Event::Start(Tag::Item), 1) => Some(Block::Item),
            (Event::End(pulldown_cmark::TagEnd::List(_)), 1) => Some(Block::ListEnd),
            _ => None,
        };
        depth = depth + usize::from(matches!(event, Event::Start(_)))
            - usize::from(matches!(event, Event::End(_)));
        blocks.extend(block.map(|block| (block, span)));
    }
    blocks
}
