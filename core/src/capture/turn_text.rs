//! Cleans a message's text for storage as a turn.

use std::borrow::Cow;

use crate::privacy::Redactor;
use crate::support::limits;

/// Masking reads this many bytes past the limit, so that a secret which spans the limit is still
/// recognised.
const LOOKAHEAD_BYTES: usize = 16 << 10;
const CUT_MARK: &str = "\n[cut: the rest is over the limit of 256 KiB]";

/// Removes what hosts and memcore injected into a text, masks it, and truncates it at the limit
/// with a visible mark.
pub fn turn_text(redactor: &mut Redactor<'_>, text: &str) -> String {
    let text = without_injections(text);
    let head = &text[..text.floor_char_boundary(limits::CONTENT_BYTES + LOOKAHEAD_BYTES)];
    let mut masked = redactor.text(head).trim().to_owned();
    if head.len() < text.len() || masked.len() > limits::CONTENT_BYTES {
        masked.truncate(masked.floor_char_boundary(limits::CONTENT_BYTES - CUT_MARK.len()));
        masked.push_str(CUT_MARK);
    }
    masked
}

/// What the user typed, in a message that a client has wrapped and added to.
pub fn typed_words(message: &str) -> Cow<'_, str> {
    let wrapped = pattern!(
        r"(?s)<(?:user_query|user_input(?: [^>]*)?)>\s*(.*?)\s*</(?:user_query|user_input)>"
    );
    let typed: Vec<&str> = wrapped
        .captures_iter(message)
        .filter_map(|found| Some(found.get(1)?.as_str()))
        .collect();
    if typed.is_empty() {
        without_injections(message)
    } else {
        typed.join("\n").into()
    }
}

/// Removes injected blocks such as `<system-reminder>`. An unclosed tag removes the rest of the
/// text only if it starts a line, since people also write about these tags.
fn without_injections(text: &str) -> Cow<'_, str> {
    let mut kept = String::new();
    let mut rest = text;
    let mut unclosed = Vec::new();
    let wrapper = pattern!(
        r"<(memcore-context|system-reminder|ide_opened_file|ide_selection|ide_diagnostics|environment_context|hook_context(?: [^>]*)?|session_context|mode_notice|environment_details)>"
    );
    while let Some(opening) = wrapper.find(rest) {
        kept.push_str(&rest[..opening.start()]);
        let name = opening.as_str()[1..]
            .split([' ', '>'])
            .next()
            .unwrap_or_default();
        let closing = format!("</{name}>");
        let after = &rest[opening.end()..];
        rest = match Some(after)
            .filter(|_| !unclosed.contains(&closing))
            .and_then(|after| after.split_once(&closing))
        {
            Some((_, after)) => after,
            None if kept.is_empty() || kept.ends_with('\n') => "",
            None => {
                kept.push_str(opening.as_str());
                if !unclosed.contains(&closing) {
                    unclosed.push(closing);
                }
                after
            }
        };
    }
    if rest.len() == text.len() {
        text.into()
    } else {
        (kept + rest).into()
    }
}
