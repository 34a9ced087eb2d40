//! Formats the memories for a diff as Markdown that is safe for a bot to post.

use super::results::{Link, Precedent, RelatedFragment};
use crate::recall;
use crate::text::{escape_markdown, truncate};

const MAX_ITEM_LEN: usize = 600;
const MAX_QUOTE_LEN: usize = 160;

pub fn heading(path: &str) -> String {
    format!("\n### {}\n\n", escape_markdown(path))
}

pub fn item(related: &RelatedFragment) -> String {
    let fragment = &related.fragment;
    let lines: Vec<_> = fragment
        .content
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    // A review's last line holds its verdict, so it is truncated separately from the rest.
    let (last, rest) = lines
        .split_last()
        .filter(|_| fragment.kind == "review")
        .map_or((None, &lines[..]), |(last, rest)| (Some(last), rest));
    let parts = [Some(rest.join(" ")), last.map(|last| (*last).to_owned())];
    let parts: Vec<_> = parts
        .iter()
        .flatten()
        .filter(|part| !part.is_empty())
        .map(|part| escape_markdown(&truncate(part, MAX_ITEM_LEN)))
        .collect();
    let notes = place(related)
        .into_iter()
        .chain(related.precedent.as_ref().and_then(cited));
    format!(
        "- ({}) {}\n{}",
        escape_markdown(&recall::citation(fragment)),
        parts.join(" — "),
        notes
            .map(|note| format!("  - {note}\n"))
            .collect::<String>()
    )
}

pub fn repeated_item(related: &RelatedFragment) -> String {
    let place = place(related).map(|place| format!("  - {place}\n"));
    format!(
        "- ({}) as above\n{}",
        escape_markdown(&related.fragment.id),
        place.unwrap_or_default()
    )
}

/// Where and why a memory was matched by meaning. A match by path needs no explaining.
fn place(related: &RelatedFragment) -> Option<String> {
    let hunk = related.hunk.filter(|_| related.by == Link::Meaning)?;
    let lines = match (hunk.start_line, hunk.end_line) {
        (first, last) if first == last => format!("Line {first}"),
        (first, last) => format!("Lines {first} to {last}"),
    };
    Some(format!("{lines}: {}", escape_markdown(&related.why)))
}

fn cited(precedent: &Precedent) -> Option<String> {
    let quoted = |label: &str, text: &Option<String>| {
        let text = truncate(text.as_ref()?, MAX_QUOTE_LEN);
        Some(format!("{label}“{}”", escape_markdown(&text)))
    };
    let parts = [
        precedent.reference.as_deref().map(link),
        quoted("", &precedent.comment),
        quoted("answered ", &precedent.answer),
        precedent.verdict.map(|verdict| verdict.to_string()),
        (precedent.resolved == Some(true)).then(|| "resolved".to_owned()),
        (precedent.outdated == Some(true)).then(|| "outdated".to_owned()),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| format!("Precedent: {}", parts.join(", ")))
}

/// A live link if the reference is a pull request or a comment in one, and otherwise plain text.
fn link(reference: &str) -> String {
    let review = pattern!(
        r"(?-u)^https://[a-z0-9.-]+(?:/[\w.-]+){2,6}/(?:pull|merge_requests)/[0-9]+(?:/files)?(?:#[\w-]+)?$"
    );
    if review.is_match(reference) {
        format!("<{reference}>")
    } else {
        escape_markdown(&truncate(reference, MAX_QUOTE_LEN))
    }
}
