//! Formats fragments and tables as human-readable text.

use anstyle::{AnsiColor, Style};
use memcore::{Explain, Fragment, Status};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const DIM: Style = Style::new().dimmed();
const ID: Style = AnsiColor::Cyan.on_default();
const MARK: Style = AnsiColor::Yellow.on_default();
/// The length of a shortened id. An id's suffix is random, and this many characters are unique
/// among millions of ids.
const SHORT_ID: usize = 8;

/// Escapes every character that could control a terminal. Line breaks and tabs are kept.
pub fn printable(text: &str) -> String {
    let is_unsafe = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace("\r\n", "\n")
        .chars()
        .map(|c| {
            if is_unsafe(c) {
                c.escape_unicode().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

/// Collapses white space, and escapes the text as [`printable`] does.
pub fn one_line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Truncates the text to a display width of `columns`, ending it with an ellipsis.
pub fn cut(text: String, columns: usize) -> String {
    if text.width() <= columns {
        return text;
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// A number with its noun, such as "1 turn" or "2 turns".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Aligns rows of unstyled cells in columns by display width, so that CJK text lines up too.
pub fn table(rows: &[Vec<String>]) -> String {
    let rows: Vec<Vec<String>> = rows
        .iter()
        .map(|row| row.iter().map(|cell| one_line(cell)).collect())
        .collect();
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.width())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0))
        .map(width)
        .collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}  ", " ".repeat(width - cell.width())));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Formats a fragment as one line. On a terminal, the id is shortened and the content is truncated
/// to fit.
pub struct Lines<'a> {
    pub width: Option<usize>,
    /// The current project. Fragments from other projects are labelled with their project.
    pub project: Option<&'a str>,
}

impl Lines<'_> {
    pub fn line(&self, prefix: &str, fragment: &Fragment) -> String {
        let id = one_line(
            self.width
                .and_then(|_| {
                    fragment
                        .id
                        .get(fragment.id.len().saturating_sub(SHORT_ID)..)
                })
                .unwrap_or(&fragment.id),
        );
        let marks = [
            fragment.pinned.then_some("pinned"),
            fragment.is_by_outsider().then_some("by an outsider"),
            (fragment.status != Status::Active).then_some(fragment.status.as_str()),
            fragment.freshness.map(memcore::Freshness::as_str),
            (self.project != Some(&fragment.project)).then_some(fragment.project.as_str()),
        ];
        let marks: String = marks
            .iter()
            .flatten()
            .map(|mark| format!("[{}] ", one_line(mark)))
            .collect();
        let facts = format!(
            "{}  {:<8}",
            fragment.created_at.local_date(),
            one_line(&fragment.kind)
        );
        let used_width = prefix.width() + id.len() + facts.width() + marks.width() + 4;
        let content = cut(
            one_line(&fragment.content),
            self.width
                .map_or(usize::MAX, |width| width.saturating_sub(used_width).max(20)),
        );
        format!("{prefix}{ID}{id}{ID:#}  {DIM}{facts}{DIM:#}  {MARK}{marks}{MARK:#}{content}")
    }
}

/// A hit's fragment for display: a long one has its best passage as its content.
pub fn shown(hit: &memcore::Hit) -> Fragment {
    let mut fragment = hit.fragment.clone();
    if let Some(passage) = &hit.passage {
        fragment.content = passage.excerpt(&hit.fragment.content);
    }
    fragment
}

/// Every field that has a value, then the whole content.
pub fn details(fragment: &Fragment) -> String {
    let listed = |items: Vec<String>| (!items.is_empty()).then(|| items.join(", "));
    let time = |at: Option<memcore::Timestamp>| at.map(|at| at.to_string());
    let fields = [
        ("id", Some(fragment.id.clone())),
        ("type", Some(fragment.kind.clone())),
        ("project", Some(fragment.project.clone())),
        (
            "status",
            Some(format!(
                "{}{}",
                fragment.status,
                if fragment.pinned { ", pinned" } else { "" }
            )),
        ),
        ("superseded by", fragment.superseded_by.clone()),
        ("weight", Some(fragment.weight.to_string())),
        ("key", fragment.key.clone()),
        ("topic", fragment.topic.clone()),
        ("tags", listed(fragment.tags.clone())),
        (
            "files",
            listed(fragment.files.iter().map(ToString::to_string).collect()),
        ),
        ("session", fragment.session.clone()),
        ("peer", fragment.peer.clone()),
        (
            "metadata",
            serde_json::to_string(&fragment.metadata)
                .ok()
                .filter(|_| !fragment.metadata.is_empty()),
        ),
        ("source", Some(fragment.source.surface.clone())),
        ("revision", Some(fragment.revision.to_string())),
        ("created", time(Some(fragment.created_at))),
        ("updated", time(Some(fragment.updated_at))),
        (
            "last used",
            time(fragment.last_used_at)
                .map(|at| format!("{at} ({})", count(fragment.use_count.into(), "use"))),
        ),
        ("expires", time(fragment.expires_at)),
        ("archived", time(fragment.archived_at)),
    ];
    let rows: Vec<_> = fields
        .into_iter()
        .filter_map(|(name, value)| Some(vec![name.to_owned(), value?]))
        .collect();
    format!("{}\n\n{}", table(&rows), printable(&fragment.content))
}

pub fn explanation(explain: &Explain) -> String {
    let figures = [
        ("relevance", Some(explain.relevance)),
        ("similarity", explain.similarity),
        ("keyword", explain.keyword),
        ("coverage", explain.coverage),
        ("boost", (explain.boost > 0.0).then_some(explain.boost)),
        ("survival", Some(explain.survival)),
        ("rerank", explain.rerank),
    ];
    let mut parts: Vec<_> = figures
        .iter()
        .filter_map(|(name, figure)| Some(format!("{name} {:.2}", (*figure)?)))
        .collect();
    parts.extend(
        (!explain.terms.is_empty())
            .then(|| format!("terms: {}", one_line(&explain.terms.join(" ")))),
    );
    format!("{DIM}{}{DIM:#}", parts.join(", "))
}

pub fn describe_sync(
    memcore::Synced {
        created,
        updated,
        deleted,
        turns,
        retros,
        pushed,
        ..
    }: &memcore::Synced,
) -> String {
    let more = [(turns, "turn"), (retros, "day")]
        .into_iter()
        .filter(|(number, _)| **number > 0);
    let more: String = more
        .map(|(number, what)| format!(", {}", count(*number, what)))
        .collect();
    format!(
        "Pulled {created} new, {updated} changed, {deleted} deleted{more}. Pushed {}.",
        count(*pushed, "file")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cjk_columns_line_up() {
        let rows = [
            vec!["订单".to_owned(), "a".to_owned()],
            vec!["orders".to_owned(), "b".to_owned()],
        ];
        assert_eq!(table(&rows), "订单    a\norders  b");
        assert_eq!(cut("订单表不加外键".to_owned(), 8), "订单表…");
    }
}
