//! Finds a person's own sentences in a message, and leaves out the code, logs and diffs that they
//! pasted.

use std::ops::Range;

pub type Span = Range<usize>;

/// The sentences of each line of prose.
pub fn prose_lines(text: &str) -> Vec<Vec<Span>> {
    let mut lines = Vec::new();
    let mut start = 0;
    let mut is_fenced = false;
    let mut is_in_paste = false;
    let mut has_diff = false;
    for whole_line in text.split_inclusive('\n') {
        let line = whole_line.trim_end().trim_end_matches('\\');
        let is_fence = line.trim_start().starts_with("```") && line.matches("```").count() == 1;
        is_fenced ^= is_fence;
        // Pasted output runs to the next empty line. A diff continues past empty lines.
        has_diff = line.starts_with("@@ -")
            || (has_diff && (is_in_paste || line.is_empty() || line.starts_with([' ', '+', '-'])));
        is_in_paste = !line.is_empty()
            && (is_in_paste
                || starts_paste(line)
                || (has_diff && line.starts_with([' ', '+', '-'])));
        if !(is_fence || is_fenced || is_in_paste) && is_prose(line) {
            let marker = pattern!(r"^\s*(?:(?:[-*•]|[0-9]{1,2}[.)])\s+|[0-9]{1,2}、)?")
                .find(line)
                .map_or(0, |marker| marker.end());
            lines.push(sentences(&line[marker..], start + marker));
        }
        start += whole_line.len();
    }
    lines
}

fn starts_paste(line: &str) -> bool {
    pattern!(r"^(?:diff --git |@@ -[0-9]|(?:\+\+\+|---) [^ ]+/|Traceback \(|[=_]{5}|\$ |\[?[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:)").is_match(line)
}

fn is_prose(line: &str) -> bool {
    let is_marked = pattern!(concat!(
        r"^(?:\t| {4}|\s*(?:[>|{}<+]|#+ |//|/\*|at [^ ]+[(:]|E {3})|\[(?:REDACTED|cut):[^\]]*\]$",
        r"|[A-Za-z0-9_.]*(?:Error|Exception|error\[[A-Za-z0-9-]+\]|^error|^warning|^fatal|^panic):|(?:ERROR|WARN|INFO|DEBUG|FAILED|FAIL|npm ERR!) )",
        r"|[{;]$|^\s*[A-Za-z_][A-Za-z0-9_.]*(?: [+:]?= |\(.*\)$)|^[^ ]+\.[a-z]+:[0-9]+:"
    ));
    let (letters, all) = line
        .chars()
        .filter(|c| !c.is_whitespace())
        .fold((0, 0), |(letters, all), c| {
            (letters + usize::from(c.is_alphanumeric()), all + 1)
        });
    letters > 0 && letters * 5 >= all * 3 && !is_marked.is_match(line)
}

fn sentences(line: &str, offset: usize) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut start = 0;
    for end in pattern!(r#"[.!?]+["”')]*(?: +|$)|[。！？]+[”」）]* *"#).find_iter(line) {
        let before = &line[start..end.start()];
        let last_word = before.rsplit([' ', '(']).next().unwrap_or(before);
        let is_abbreviation =
            ["e.g", "i.e", "vs", "etc", "cf", "approx", "incl"].contains(&last_word);
        if !is_abbreviation && !before.is_empty() {
            spans.push(offset + start..offset + line[..end.end()].trim_end().len());
            start = end.end();
        }
    }
    spans.extend((start < line.len()).then_some(offset + start..offset + line.len()));
    spans
}

/// The length in characters, where a CJK character counts as two because it carries about twice the
/// information.
pub fn length(text: &str) -> usize {
    text.chars().map(width).sum()
}

/// What one character adds to [`length`].
pub fn width(c: char) -> usize {
    if c >= '\u{2e80}' { 2 } else { 1 }
}

pub fn is_question(sentence: &str) -> bool {
    sentence
        .trim_end_matches(['!', '！', ' ', ')'])
        .ends_with(['?', '？'])
}
