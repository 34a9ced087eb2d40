//! Reads any importable file as a stream of rows.

use std::io;
use std::io::{BufRead, BufReader, Read};

use serde_json::Value;

use super::mapping::Mapping;
use super::{Import, ImportFormat, csv_rows, json_rows, notes};
use crate::documents::{Document, decision_record};
use crate::privacy::without_private_spans;
use crate::support::limits::NOTES_BYTES;
use crate::support::{Error, ErrorKind, Result, Timestamp, limits, quoted};

/// How much of a file is looked at to find its format and its header.
const SAMPLE_BYTES: u64 = 256 << 10;
pub const SQLITE_MAGIC: &[u8] = b"SQLite format 3";
/// One row's values by column name.
pub type Fields = serde_json::Map<String, Value>;
/// Receives each row, or the reason that it cannot be read, with the line on which it starts.
pub type Sink<'a> = dyn FnMut(u64, Result<Fields>, ImportFormat) -> Result<()> + 'a;

/// What is known from a file's name and modification time.
#[derive(Clone, Copy, Default)]
pub struct Hints {
    pub is_markdown: bool,
    pub is_table: bool,
    pub modified: Option<Timestamp>,
}

/// Decodes the input, detects its format unless the options give one, and passes each row to
/// `sink`. A decision record has no rows, and is returned whole.
pub fn read_rows(
    input: impl Read,
    options: &Import,
    mapping: &Mapping,
    hints: Hints,
    sink: &mut Sink<'_>,
) -> Result<Option<Document>> {
    let encoding = options
        .encoding
        .as_deref()
        .map(encoding_named)
        .transpose()?;
    let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .utf8_passthru(true)
        .bom_override(true)
        .strip_bom(true)
        .build(input);
    let mut text = UnixLines {
        inner: BufReader::with_capacity(1 << 16, decoded),
        after_return: false,
    };
    let mut sample = Vec::new();
    text.by_ref()
        .take(SAMPLE_BYTES)
        .read_to_end(&mut sample)
        .map_err(cannot_read)?;
    if sample.starts_with(b"PK\x03\x04")
        || sample.starts_with(SQLITE_MAGIC)
        || sample.iter().take(64).any(|byte| *byte == 0)
    {
        return Err(Error::invalid(
            "this is not a text file; save it as CSV, JSON or JSON Lines, or pass the option \
             `encoding` as utf-16le if it is UTF-16",
        ));
    }
    if sample.trim_ascii().is_empty() {
        return Ok(None);
    }
    if sample.starts_with(b"\x1b[") || sample.starts_with(b"HTTP/") {
        return Err(Error::invalid(
            "this starts with colour codes or HTTP headers; save it without them",
        ));
    }
    let format = options
        .format
        .or(hints.is_markdown.then_some(ImportFormat::Markdown))
        .unwrap_or_else(|| match format_of(&sample, mapping) {
            ImportFormat::Markdown if hints.is_table => ImportFormat::Csv,
            detected => detected,
        });
    if options.format.is_none()
        && format == ImportFormat::Csv
        && pattern!(r"\A\s*(?:(?://|```).*\n\s*)+[\[{]")
            .is_match(&String::from_utf8_lossy(&sample[..sample.len().min(4096)]))
    {
        return Err(Error::invalid(
            "this is JSON under a comment or in a code fence; remove those lines",
        ));
    }
    let legacy = encoding
        .is_none()
        .then(|| legacy_encoding(&sample))
        .flatten();
    let with_encoding_hint =
        |error: Error| match legacy.filter(|_| error.message() == wrong_encoding().message()) {
            Some(likely) => Error::invalid(format!(
                "the text is not UTF-8, and looks like {likely}; pass the option `encoding` as \
             {likely}, or another such as gbk, cp949 or windows-1252"
            )),
            None => error,
        };
    // With a named encoding, the decoder replaces invalid bytes with U+FFFD. In a file detected as a
    // legacy encoding, a short row can be valid UTF-8 by chance.
    let may_be_garbled = encoding.is_some() || legacy.is_some();
    let is_garbled = |text: &str| {
        (encoding.is_some() && text.contains('\u{fffd}')) || (legacy.is_some() && !text.is_ascii())
    };
    let mut sink = |line, row: Result<Fields>| {
        sink(
            line,
            row.and_then(|row| {
                if may_be_garbled && is_garbled(&Value::from(row.clone()).to_string()) {
                    Err(wrong_encoding())
                } else {
                    Ok(row)
                }
            })
            .map_err(with_encoding_hint),
            format,
        )
    };
    let whole = BufReader::with_capacity(1 << 16, sample.as_slice().chain(text));
    let read = match format {
        ImportFormat::Csv => csv_rows::read(whole, &sample, mapping, &mut sink),
        ImportFormat::JsonLines => json_rows::read_lines(whole, &mut sink),
        ImportFormat::Json => {
            json_rows::read_values(whole, if is_paged(&sample) { 2 } else { 1 }, &mut sink)
        }
        ImportFormat::Markdown => {
            let text = whole_text(whole).map_err(with_encoding_hint)?;
            if let Some(record) = as_decision_record(&text).filter(|_| !is_garbled(&text)) {
                return Ok(Some(record));
            }
            // A list that was copied from a web page has no-break spaces after its bullets.
            let text =
                pattern!(r"(?m)^([ \t]*(?:[-*+]|[0-9]+[.)]))\u{a0}").replace_all(&text, "$1 ");
            notes::read(&without_private_spans(&text), hints.modified, &mut sink)
        }
    };
    read.map(|()| None).map_err(with_encoding_hint)
}

fn as_decision_record(text: &str) -> Option<Document> {
    if text.len() > limits::CONTENT_BYTES {
        return None;
    }
    let mut document = Document::of_markdown(text.as_bytes()).ok()?;
    decision_record(&mut document).map(|_| document)
}

fn whole_text(input: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    input
        .take(NOTES_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(cannot_read)?;
    limits::check_bytes("a Markdown file", bytes.len(), NOTES_BYTES)?;
    String::from_utf8(bytes).map_err(|_| wrong_encoding())
}

/// Guesses the encoding if at least half of the sample's non-ASCII lines are invalid UTF-8.
fn legacy_encoding(sample: &[u8]) -> Option<&'static str> {
    let lines = sample
        .split(|byte| *byte == b'\n')
        .filter(|line| !line.is_ascii());
    // The sample may end within a character.
    let is_broken = str::from_utf8(sample).is_err_and(|error| error.error_len().is_some());
    let invalid_lines = lines.clone().filter(|line| str::from_utf8(line).is_err());
    (is_broken && invalid_lines.count() * 2 >= lines.count()).then(|| {
        let mut detector = chardetng::EncodingDetector::new();
        detector.feed(sample, false);
        match detector.guess(None, false).name() {
            "EUC-KR" => "cp949",
            "GBK" => "gbk",
            other => other,
        }
    })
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
        Error::invalid(format!(
            "unknown encoding {}; use one such as utf-8, gbk, cp949 or windows-1252",
            quoted(name)
        ))
    })
}

/// Whether the sample starts an array of arrays of objects, as `gh api --paginate --slurp` prints.
fn is_paged(sample: &[u8]) -> bool {
    sample
        .iter()
        .filter(|byte| !byte.is_ascii_whitespace())
        .take(3)
        .eq(b"[[{")
}

fn format_of(sample: &[u8], mapping: &Mapping) -> ImportFormat {
    let mut lines = sample
        .split(|byte| *byte == b'\n')
        .filter(|line| !line.trim_ascii().is_empty());
    let mut marks = sample.iter().filter(|byte| !byte.is_ascii_whitespace());
    match (marks.next(), marks.next()) {
        (Some(b'['), Some(b'{' | b'"' | b']') | None) => ImportFormat::Json,
        _ if is_paged(sample) => ImportFormat::Json,
        // Check the second line too, since the first may be malformed.
        (Some(b'{'), _)
            if lines.by_ref().take(2).any(|line| {
                line.starts_with(b"{") && serde_json::from_slice::<Fields>(line).is_ok()
            }) =>
        {
            ImportFormat::JsonLines
        }
        (Some(b'{'), _) => ImportFormat::Json,
        // A comment or a title may come before JSON Lines.
        _ if lines
            .take(5)
            .any(|line| serde_json::from_slice::<Fields>(line).is_ok()) =>
        {
            ImportFormat::JsonLines
        }
        // A spreadsheet's first column often numbers its rows.
        (Some(b'#'), Some(b',' | b';')) => ImportFormat::Csv,
        (Some(b'#' | b'-' | b'*' | b'<'), _)
            if !mapping.is_given() && !csv_rows::has_header(sample, mapping) =>
        {
            ImportFormat::Markdown
        }
        _ => ImportFormat::Csv,
    }
}

pub fn cannot_read(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot read the file: {error}")).caused_by(error)
}

pub fn wrong_encoding() -> Error {
    Error::invalid(
        "the text is not valid UTF-8, or not in the encoding named; pass the option \
         `encoding`, such as gbk, cp949 or windows-1252",
    )
}

pub fn line_too_long() -> Error {
    limits::too_large("one input line", limits::LINE_BYTES)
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
        let length = available
            .iter()
            .position(|byte| *byte == b'\r')
            .map_or(available.len(), |at| at + 1);
        into[..length].copy_from_slice(&available[..length]);
        self.inner.consume(length);
        if let Some(last @ b'\r') = into[..length].last_mut() {
            *last = b'\n';
            self.after_return = true;
        }
        Ok(length)
    }
}
