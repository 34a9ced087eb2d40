//! Makes stored text safe to put in Markdown.

/// Inserted to break up mentions and links. Escaping is not enough: GitHub reads `&#64;name` as a
/// mention too.
const ZERO_WIDTH_SPACE: char = '\u{200b}';

/// The text on one line, with no live mention, reference, link, image, emphasis or HTML.
pub fn escape_markdown(text: &str) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut safe = String::new();
    for (offset, c) in text.char_indices() {
        let before = &text[..offset];
        let after = &text[offset + c.len_utf8()..];
        let is_in_word =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        let ends_with = |word: &str| {
            before
                .get(before.len().saturating_sub(word.len())..)
                .is_some_and(|end| end.eq_ignore_ascii_case(word))
        };
        match c {
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            '_' if is_in_word => safe.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => safe.extend(['\\', c]),
            '@' | '#' => safe.extend([c, ZERO_WIDTH_SPACE]),
            ':' if after.starts_with("//") => safe.extend([c, ZERO_WIDTH_SPACE]),
            '.' if ends_with("www") => safe.extend([ZERO_WIDTH_SPACE, c]),
            '-' if ends_with("gh") && after.starts_with(|c: char| c.is_ascii_digit()) => {
                safe.extend([c, ZERO_WIDTH_SPACE])
            }
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {}
            _ => safe.push(if c.is_control() { '\u{fffd}' } else { c }),
        }
    }
    safe
}
