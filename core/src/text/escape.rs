//! Makes stored text safe to put into a prompt.

/// Escapes stored text for use as a list item in a prompt. The result cannot open or close a
/// `<memcore>` or `<system-reminder>` tag, start a new item, or send control codes to a terminal.
pub fn defused(text: &str) -> String {
    const WRAPPERS: [&str; 2] = ["memcore", "system-reminder"];
    let mut safe = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        match c {
            '<' | '＜' => {
                // Compare only the name's characters, so that spaces and invisible characters
                // cannot disguise a tag.
                let letters = || {
                    text[at..]
                        .chars()
                        .take(64)
                        .filter(|c| c.is_alphanumeric() || *c == '-')
                        .flat_map(char::to_lowercase)
                };
                let is_wrapper = WRAPPERS
                    .iter()
                    .any(|name| letters().take(name.len()).eq(name.chars()));
                if is_wrapper {
                    safe.push_str("&lt;")
                } else {
                    safe.push(c)
                }
            }
            '\r' if text[at..].starts_with("\r\n") => {}
            '\n' | '\r' | '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}' => {
                safe.push_str("\n  ")
            }
            _ if c.is_control() && c != '\t' => safe.push('\u{fffd}'),
            _ => safe.push(c),
        }
    }
    safe
}
