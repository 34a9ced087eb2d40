//! Makes stored text safe to put into a prompt.

/// Stored text for an item of a list in a prompt: unable to close the wrapper, open another, start an item or steer a terminal.
pub fn defused(text: &str) -> String {
    const WRAPPERS: [&str; 2] = ["memcore", "system-reminder"];
    let mut safe = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        match c {
            '<' | '＜' => {
                // By letters alone, so that spaces and invisible characters hide nothing.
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
