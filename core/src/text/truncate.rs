//! Shortens a text for display.

use std::borrow::Cow;

/// Cuts the text to at most this many characters, at a nearby space if there is one, and appends
/// `…` if anything was cut.
pub fn truncate(text: &str, characters: usize) -> Cow<'_, str> {
    match text.char_indices().nth(characters) {
        None => text.into(),
        Some((end, _)) => {
            let word_end = text[..end]
                .rfind(' ')
                .filter(|space| end - space < 20)
                .unwrap_or(end);
            format!("{}…", &text[..word_end]).into()
        }
    }
}
