//! The largest input that memcore takes. Anything larger is refused with `invalid_input`.

use serde_json::Value;

use super::error::{Error, Result};

/// Bytes of a fragment's content.
pub const CONTENT_BYTES: usize = 256 << 10;
/// Bytes of a query.
pub const QUERY_BYTES: usize = 64 << 10;
/// Bytes of a fragment's metadata, as JSON.
pub const METADATA_BYTES: usize = 1 << 20;
/// Levels of nesting in a fragment's metadata.
pub const METADATA_LEVELS: usize = 32;
/// Tags on one fragment.
pub const TAGS: usize = 64;
/// Files on one fragment.
pub const FILES: usize = 1024;
/// Bytes of a key, topic, project, peer, session, tag or path.
pub const NAME_BYTES: usize = 4 << 10;
/// Bytes of one line or record of an imported file, and of a diff.
pub const LINE_BYTES: usize = 64 << 20;
/// Values or cells in one such line or record.
pub const LINE_VALUES: usize = 1_000_000;
/// Bytes of an imported Markdown file.
pub const NOTES_BYTES: usize = 16 << 20;
/// Bytes of a SARIF log.
pub const SARIF_BYTES: usize = 256 << 20;
/// Numbers in a vector.
pub const VECTOR_WIDTH: usize = 16_384;

pub(crate) fn check_bytes(what: &str, bytes: usize, limit: usize) -> Result<()> {
    if bytes > limit {
        Err(too_large(what, limit))
    } else {
        Ok(())
    }
}

pub(crate) fn too_large(what: &str, limit: usize) -> Error {
    let size = if limit >= 1 << 20 {
        format!("{} MiB", limit >> 20)
    } else {
        format!("{} KiB", limit >> 10)
    };
    Error::invalid(format!(
        "{what} is over the limit of {size}; shorten or split it"
    ))
}

pub(crate) fn check_count(what: &str, count: usize, limit: usize) -> Result<()> {
    if count > limit {
        return Err(Error::invalid(format!(
            "{count} {what} is over the limit of {limit} {what}; use fewer"
        )));
    }
    Ok(())
}

/// Refuses a count of zero, which would quietly return nothing.
pub(crate) fn at_least_one(what: &str, value: Option<usize>) -> Result<Option<usize>> {
    match value {
        Some(0) => Err(Error::invalid(format!("{what} must be 1 or more"))),
        other => Ok(other),
    }
}

/// The error for metadata nested past [`METADATA_LEVELS`], for hosts that must stop before they
/// recurse.
pub fn too_deep() -> Error {
    Error::invalid(format!(
        "metadata is nested past the limit of {METADATA_LEVELS} levels; flatten it"
    ))
}

/// Refuses JSON with too many values before it is parsed, which takes up to 40 times its size in
/// memory.
pub fn check_json(json: &[u8]) -> Result<()> {
    let mut in_string = false;
    let mut is_escaped = false;
    let starts_value = |byte: &&u8| {
        in_string ^= **byte == b'"' && !is_escaped;
        is_escaped = in_string && **byte == b'\\' && !is_escaped;
        !in_string && b",[{".contains(byte)
    };
    if json.len() > LINE_VALUES && json.iter().filter(starts_value).nth(LINE_VALUES).is_some() {
        Err(too_many_values())
    } else {
        Ok(())
    }
}

pub(crate) fn too_many_values() -> Error {
    Error::invalid("one item is over the limit of a million values or cells; split it")
}

/// Fails with `invalid_input` if the metadata exceeds [`METADATA_LEVELS`] or [`METADATA_BYTES`].
pub fn check_metadata(metadata: &serde_json::Map<String, Value>) -> Result<()> {
    fn is_deeper(value: &Value, levels: usize) -> bool {
        match value {
            Value::Array(items) => {
                levels == 0 || items.iter().any(|item| is_deeper(item, levels - 1))
            }
            Value::Object(fields) => {
                levels == 0 || fields.values().any(|field| is_deeper(field, levels - 1))
            }
            _ => false,
        }
    }
    if metadata
        .values()
        .any(|value| is_deeper(value, METADATA_LEVELS - 1))
    {
        return Err(too_deep());
    }
    serde_json::to_writer(ByteLimit(METADATA_BYTES), metadata)
        .map_err(|_| too_large("metadata", METADATA_BYTES))
}

/// A writer that keeps nothing, and fails past a number of bytes.
struct ByteLimit(usize);

impl std::io::Write for ByteLimit {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0 = self
            .0
            .checked_sub(bytes.len())
            .ok_or(std::io::ErrorKind::StorageFull)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Refuses a text for which the Markdown parser would need too much memory: about 50 bytes for each mark.
pub(crate) fn check_markdown(text: &str) -> Result<()> {
    let marks = text
        .bytes()
        .filter(|byte| b"\n[]<>*_`|!&\\-+".contains(byte))
        .count();
    check_count("lines and Markdown marks", marks, 2 * LINE_VALUES)
}
