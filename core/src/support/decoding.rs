//! Turns a file's bytes into text: UTF-8, or the UTF-16 that a byte order mark announces.

use std::borrow::Cow;
use std::path::Path;

use super::error::{Error, Result};

/// The text of a file, without its byte order mark.
///
/// # Errors
///
/// `invalid_input` if the file has another encoding.
pub fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        _ => Err(Error::invalid(
            "it is not UTF-8 text; save it as UTF-8, or convert it with iconv",
        )),
    }
}

/// As [`decode_text`], for code, which may be in any encoding. What is invalid becomes U+FFFD.
pub fn decode_code(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The text of a small file that another program keeps, if it can be read.
pub(crate) fn text_of_file(path: &Path) -> Option<String> {
    decode_text(&std::fs::read(path).ok()?)
        .ok()
        .map(String::from)
}
