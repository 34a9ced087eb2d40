//! Any importable file as a stream of rows.

use std::io::{self, BufRead, BufReader, Read};

use serde_json::Value;

use super::{Import, ImportFormat, Mapping, csv_rows, json_rows};
use crate::error::quoted;
use crate::{Error, ErrorKind, Result};

/// How much of a file is looked at to find its format and its header.
const SAMPLE_BYTES: u64 = 256 << 10;

pub type Fields = serde_json::Map<String, Value>;

/// Takes each row, or the reason why it cannot be read, with the line on which it starts.
pub type Sink<'a> = dyn FnMut(u64, Result<Fields>, ImportFormat) -> Result<()> + 'a;

pub fn read_rows(input: impl Read, options: &Import, mapping: &Mapping, sink: &mut Sink<'_>) -> Result<()> {
    let encoding = options.encoding.as_deref().map(encoding_named).transpose()?;
    let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .utf8_passthru(true)
        .bom_override(true)
        .strip_bom(true)
        .build(input);
    let mut text = UnixLines { inner: BufReader::with_capacity(1 << 16, decoded), after_return: false };
    let mut sample = Vec::new();
    text.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample).map_err(cannot_read)?;
    if sample.starts_with(b"PK\x03\x04")
        || sample.starts_with(b"SQLite format 3")
        || sample.iter().take(64).any(|byte| *byte == 0)
    {
        return Err(Error::invalid(
            "this is not a text file; save it as CSV, JSON or JSON Lines, or pass --encoding utf-16le if it is UTF-16",
        ));
    }
    if sample.trim_ascii().is_empty() {
        return Ok(());
    }
    let format = options.format.unwrap_or_else(|| format_of(&sample));
    let mut sink = |line, row: Result<Fields>| {
        // The decoder puts this character in place of bytes that the named encoding does not have.
        let is_garbled = |row: &Fields| encoding.is_some() && Value::from(row.clone()).to_string().contains('\u{fffd}');
        sink(line, row.and_then(|row| if is_garbled(&row) { Err(wrong_encoding()) } else { Ok(row) }), format)
    };
    let whole = BufReader::with_capacity(1 << 16, sample.as_slice().chain(text));
    match format {
        ImportFormat::Csv => csv_rows::read(whole, &sample, mapping, &mut sink),
        ImportFormat::JsonLines => json_rows::read_lines(whole, &mut sink),
        ImportFormat::Json => json_rows::read_values(whole, if is_paged(&sample) { 2 } else { 1 }, &mut sink),
    }
}

fn encoding_named(name: &str) -> Result<&'static encoding_rs::Encoding> {
    let label = match name.trim().to_ascii_lowercase().as_str() {
        "cp949" | "uhc" => "euc-kr",
        "cp936" => "gbk",
        "cp932" => "shift_jis",
        "cp950" => "big5",
        _ => name,
    };
    encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::invalid(format!("unknown encoding {}; use one such as utf-8, gbk, cp949 or windows-1252", quoted(name)))
    })
}

/// An array of arrays of objects, as `gh api --paginate --slurp` prints.
fn is_paged(sample: &[u8]) -> bool {
    sample.iter().filter(|byte| !byte.is_ascii_whitespace()).take(3).eq(b"[[{")
}

fn format_of(sample: &[u8]) -> ImportFormat {
    let mut lines = sample.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    let mut marks = sample.iter().filter(|byte| !byte.is_ascii_whitespace());
    match (marks.next(), marks.next()) {
        (Some(b'['), Some(b'{' | b'"' | b']') | None) => ImportFormat::Json,
        _ if is_paged(sample) => ImportFormat::Json,
        // The second line is asked too, since the first may be the broken one.
        (Some(b'{'), _)
            if lines
                .by_ref()
                .take(2)
                .any(|line| line.starts_with(b"{") && serde_json::from_slice::<Fields>(line).is_ok()) =>
        {
            ImportFormat::JsonLines
        }
        (Some(b'{'), _) => ImportFormat::Json,
        _ => ImportFormat::Csv,
    }
}

pub fn cannot_read(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot read the file: {error}")).caused_by(error)
}

pub fn wrong_encoding() -> Error {
    Error::invalid(
        "the text is not valid UTF-8, or not in the encoding named; pass --encoding, such as gbk, cp949 or windows-1252",
    )
}

pub fn line_too_long() -> Error {
    crate::limits::too_large("one input line", crate::limits::LINE_BYTES)
}

/// Reads CRLF and a lone CR as LF, so that a file gives the same rows wherever it was saved.
struct UnixLines<R> {
    inner: R,
    after_return: bool,
}

impl<R: BufRead> Read for UnixLines<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let mut available = self.inner.fill_buf()?;
        if std::mem::take(&mut self.after_return) && available.first() == Some(&b'\n') {
            self.inner.consume(1);
            available = self.inner.fill_buf()?;
        }
        let available = &available[..available.len().min(into.len())];
        let length = available.iter().position(|byte| *byte == b'\r').map_or(available.len(), |at| at + 1);
        into[..length].copy_from_slice(&available[..length]);
        self.inner.consume(length);
        if let Some(last @ b'\r') = into[..length].last_mut() {
            (*last, self.after_return) = (b'\n', true);
        }
        Ok(length)
    }
}
