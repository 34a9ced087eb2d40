//! Drops `<private>…</private>` spans.

use std::borrow::Cow;

/// How far back from a `>` its tag may start. The bound keeps the scan linear.
const MAX_TAG_LEN: usize = 256;

/// The text outside private spans. Spans nest, and an unclosed one takes the rest of the text.
pub fn without_private_spans(text: &str) -> Cow<'_, str> {
    outside(text).0
}

/// The text outside private spans, and whether a span was unclosed.
pub fn outside(text: &str) -> (Cow<'_, str>, bool) {
    cut_spans(text, false)
}

/// The text outside private spans, with every line at its number.
pub fn with_private_spans_blanked(text: &str) -> Cow<'_, str> {
    cut_spans(text, true).0
}

fn cut_spans(text: &str, keeps_lines: bool) -> (Cow<'_, str>, bool) {
    if !text.contains('<') {
        return (Cow::Borrowed(text), false);
    }
    // Tags are matched on the output, so that dropping a span cannot leave a new tag behind.
    let mut kept = String::with_capacity(text.len());
    let mut open_spans = Vec::new();
    for piece in text.split_inclusive('>') {
        kept.push_str(piece);
        match trailing_tag(&kept) {
            Some((start, Tag::Open)) => open_spans.push(start),
            Some((_, Tag::Close)) => {
                let start = open_spans.pop().unwrap_or(kept.len());
                // Only the outermost span is searched, which keeps this linear.
                if keeps_lines && !open_spans.is_empty() {
                    continue;
                }
                let lines = if keeps_lines {
                    kept[start..].matches('\n').count()
                } else {
                    0
                };
                kept.truncate(start);
                kept.push_str(&"\n".repeat(lines));
            }
            None => {}
        }
    }
    kept.truncate(open_spans.first().copied().unwrap_or(kept.len()));
    (Cow::Owned(kept), !open_spans.is_empty())
}

enum Tag {
    Open,
    Close,
}

/// The private tag that `text` ends with, if any, and its start offset.
fn trailing_tag(text: &str) -> Option<(usize, Tag)> {
    let body = text.strip_suffix('>')?;
    let back = body
        .bytes()
        .rev()
        .take(MAX_TAG_LEN)
        .position(|byte| byte == b'<' || byte == b'>')?;
    let start = body.len() - back - 1;
    let inside = body[start..].strip_prefix('<')?.trim();
    let (tag, inside) = inside
        .strip_prefix('/')
        .map_or((Tag::Open, inside), |rest| (Tag::Close, rest));
    let mut words = inside.split_whitespace();
    let is_private = words.next()?.eq_ignore_ascii_case("private");
    // `<private key>` is a placeholder in prose; `<private reason="x">` is a tag.
    (is_private && words.next().is_none_or(|attribute| attribute.contains('=')))
        .then_some((start, tag))
}
