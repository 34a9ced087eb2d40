//! Reads JSON and JSON Lines, with one item in memory at a time.

use std::io::{BufRead, Read};

use serde_json::Value;

use super::rows::{Fields, cannot_read, line_too_long, wrong_encoding};
use crate::support::limits::LINE_BYTES;
use crate::support::{Error, Result, limits};

type Sink<'a> = dyn FnMut(u64, Result<Fields>) -> Result<()> + 'a;

fn parse(bytes: &[u8]) -> Result<Fields> {
    let text = std::str::from_utf8(bytes).map_err(|_| wrong_encoding())?;
    limits::check_json(bytes)?;
    match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(content @ Value::String(_)) => Ok(Fields::from_iter([("content".to_owned(), content)])),
        Ok(_) => Err(Error::invalid(
            "the item is not a JSON object; write it as {\"content\": \"…\"}",
        )),
        Err(error) if error.to_string().starts_with("recursion limit") => Err(limits::too_deep()),
        Err(error) => Err(Error::invalid(format!(
            "the item is not valid JSON: {}",
            error.to_string().replace(" at line 1 ", " at ")
        ))),
    }
}

/// Passes each non-blank line to `sink`, parsed, with its line number.
pub fn read_lines(mut input: impl BufRead, sink: &mut Sink<'_>) -> Result<()> {
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        if input
            .by_ref()
            .take(LINE_BYTES as u64 + 1)
            .read_until(b'\n', &mut line)
            .map_err(cannot_read)?
            == 0
        {
            break;
        }
        if line.len() > LINE_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n').map_err(cannot_read)?;
            sink(number, Err(line_too_long()))?;
        } else if !line.trim_ascii().is_empty() {
            sink(number, parse(&line))?;
        }
    }
    Ok(())
}

/// Splits an array, or a sequence of values, into items by matching brackets, so that one invalid
/// item does not affect the others.
///
/// Up to `levels` nested arrays around the items are unwrapped.
pub fn read_values(input: impl BufRead, levels: u8, sink: &mut Sink<'_>) -> Result<()> {
    let mut item = Vec::new();
    let mut line = 1;
    let mut first_line = 1;
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut is_escaped = false;
    let mut arrays = 0;
    for byte in input.bytes() {
        let byte = byte.map_err(cannot_read)?;
        let is_between_items = !in_string && depth == 0;
        let is_separator = is_between_items
            && (byte.is_ascii_whitespace()
                || byte == b','
                || (byte == b'[' && arrays < levels)
                || (byte == b']' && arrays > 0));
        if is_separator {
            arrays = arrays + u8::from(byte == b'[') - u8::from(byte == b']');
        } else {
            if item.is_empty() {
                first_line = line;
            }
            if item.len() >= LINE_BYTES {
                return sink(
                    first_line,
                    Err(line_too_long().about("reading stopped here")),
                );
            }
            item.push(byte);
            match byte {
                _ if is_escaped => is_escaped = false,
                b'\\' if in_string => is_escaped = true,
                b'"' => in_string = !in_string,
                b'{' | b'[' if !in_string => depth += 1,
                b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        let ends_item = is_separator || (depth == 0 && !in_string && byte == b'}');
        if ends_item && !item.is_empty() {
            sink(first_line, parse(&item))?;
            item.clear();
        }
        line += u64::from(byte == b'\n');
    }
    match (item.is_empty(), arrays > 0) {
        (false, _) => sink(first_line, parse(&item)),
        (true, true) => sink(
            line,
            Err(Error::invalid(
                "the array is never closed; the file seems to be cut short",
            )),
        ),
        (true, false) => Ok(()),
    }
}
