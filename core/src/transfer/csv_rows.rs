//! Reads CSV, detecting the delimiter and the header row by looking for the content column.

use std::cell::{Cell, RefCell};
use std::io;
use std::io::Read;

use csv::ByteRecord;
use serde_json::Value;

use super::mapping::Mapping;
use super::rows::{Fields, cannot_read, line_too_long, wrong_encoding};
use crate::support::limits::{LINE_BYTES, LINE_VALUES, too_many_values};
use crate::support::{Error, Result};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many rows are searched for the header, since titles and notes may come before it.
const MAX_TITLE_ROWS: usize = 20;
/// Appended to the input. If it ends up inside a cell, a quote was never closed.
const END_MARK: &[u8] = b"\n\xff\0\n";

fn reader<R: Read>(input: R, delimiter: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(input)
}

fn column_names(record: &ByteRecord) -> Vec<String> {
    record
        .iter()
        // Files that were joined have a byte order mark before each header.
        .map(|name| {
            String::from_utf8_lossy(name)
                .trim()
                .trim_start_matches('\u{feff}')
                .trim_matches('"')
                .to_owned()
        })
        .collect()
}

struct Layout {
    delimiter: u8,
    rows_above: usize,
    columns: Vec<String>,
    /// Whether a space follows each delimiter, as when the file was typed.
    is_spaced: bool,
    follows_blank_line: bool,
}

/// Tries each delimiter and each of the first rows, and picks the likeliest header.
fn find_layout(sample: &[u8], mapping: &Mapping) -> Result<Layout> {
    let mut layouts = Vec::new();
    for delimiter in DELIMITERS {
        let rows = reader(sample, delimiter)
            .into_byte_records()
            .take(MAX_TITLE_ROWS)
            .flatten()
            .enumerate();
        layouts.extend(rows.map(|(rows_above, row)| {
            Layout {
                delimiter,
                rows_above,
                columns: column_names(&row),
                is_spaced: row.len() > 1 && row.iter().skip(1).all(|name| name.starts_with(b" ")),
                follows_blank_line: row
                    .position()
                    .is_some_and(|start| sample.get(start.byte() as usize) == Some(&b'\n')),
            }
        }));
    }
    // A header is near the top, and a title has fewer cells than a header. A wider title is
    // known by the blank line below it, or by a header that has the columns that the user named.
    let filled = |layout: &Layout| {
        layout
            .columns
            .iter()
            .filter(|name| !name.is_empty())
            .count()
    };
    layouts.sort_by_key(|layout| (layout.rows_above, std::cmp::Reverse(filled(layout))));
    let is_title_of = |above: &Layout, layout: &Layout| {
        above.delimiter != layout.delimiter
            || above.rows_above >= layout.rows_above
            || filled(above) < filled(layout)
            || ((mapping.is_given() || layout.follows_blank_line)
                && filled(layout) > 1
                && !mapping.has_content(&above.columns))
    };
    let is_header = |layout: &Layout| {
        mapping.has_content(&layout.columns)
            && layouts.iter().all(|above| is_title_of(above, layout))
    };
    let header = layouts
        .iter()
        .position(|layout| is_header(layout) && filled(layout) > 1)
        .filter(|wide| {
            let first = layouts.iter().position(is_header).unwrap_or(*wide);
            layouts[*wide].rows_above <= layouts[first].rows_above + 3
        });
    let likeliest = header
        .or_else(|| layouts.iter().position(is_header))
        .or_else(|| layouts.iter().position(|layout| filled(layout) > 1));
    if layouts.is_empty() {
        return Err(Error::invalid("the file has no header row"));
    }
    let layout = layouts.swap_remove(likeliest.unwrap_or(0));
    if layout.columns.iter().any(|name| name.contains('\u{fffd}')) {
        return Err(wrong_encoding());
    }
    mapping.check_columns(&layout.columns)?;
    Ok(layout)
}

/// Whether the sample has a header row with the columns that the mapping needs.
pub fn has_header(sample: &[u8], mapping: &Mapping) -> bool {
    find_layout(sample, mapping).is_ok()
}

/// Passes each data row to `sink` with its line number. `sample` is the start of `input`.
pub fn read(
    input: impl Read,
    sample: &[u8],
    mapping: &Mapping,
    sink: &mut dyn FnMut(u64, Result<Fields>) -> Result<()>,
) -> Result<()> {
    let Layout {
        delimiter,
        rows_above,
        columns,
        is_spaced,
        ..
    } = find_layout(sample, mapping)?;
    let bytes_left = Cell::new(0);
    let cells = Cell::new(0);
    let stray_quotes = RefCell::default();
    let mut rows = reader(
        CheckedReader {
            inner: input.chain(END_MARK),
            bytes_left: &bytes_left,
            cells: &cells,
            stray_quotes: &stray_quotes,
            delimiter,
            is_spaced,
            offset: 0,
            quoting: Quoting::CellStart,
        },
        delimiter,
    );
    let mut record = ByteRecord::new();
    for index in 0.. {
        bytes_left.set(LINE_BYTES);
        cells.set(0);
        let start = rows.position().line();
        match rows.read_byte_record(&mut record) {
            Ok(true) => {}
            Ok(false) => break,
            Err(_) if cells.get() > LINE_VALUES => {
                return sink(start, Err(too_many_values().about("reading stopped here")));
            }
            Err(_) if bytes_left.get() == 0 => {
                return sink(start, Err(line_too_long().about("reading stopped here")));
            }
            Err(error) => return Err(cannot_read(error.into())),
        }
        // Count back from the row's end, because the reader skips blank lines before a row.
        let line_breaks = record
            .as_slice()
            .iter()
            .filter(|byte| **byte == b'\n')
            .count() as u64;
        let line = rows.position().line().saturating_sub(line_breaks);
        let has_stray_quote = stray_quotes
            .borrow_mut()
            .extract_if(.., |offset| *offset < rows.position().byte())
            .count()
            > 0;
        if has_stray_quote && index > rows_above {
            let problem = format!(
                "text follows a closing quote in the row that ends on line {}",
                line - 1 + line_breaks
            );
            sink(
                line - 1,
                Err(Error::invalid(format!(
                    "{problem}; quote the whole cell, and double each quote inside it"
                ))),
            )?;
        } else if record.as_slice().ends_with(END_MARK) {
            sink(
                line,
                Err(Error::invalid(
                    "a quote opened in this row is never closed, so the rest of the file was \
                     not read; close it",
                )),
            )?;
        } else if index > rows_above
            && record.as_slice() != END_MARK.trim_ascii()
            // Old Windows tools end a file with Ctrl-Z, and a pasted table may end with its code fence.
&& !matches!(record.as_slice().trim_ascii(), b"" | b"\x1a" | b"```")
            && column_names(&record) != columns
        {
            sink(line - 1, fields(&record, &columns))?;
        }
    }
    Ok(())
}

/// The row's non-empty cells by column name. A column that the header names twice gives a list.
fn fields(record: &ByteRecord, columns: &[String]) -> Result<Fields> {
    let mut fields = Fields::new();
    for (index, cell) in record.iter().enumerate() {
        let cell = std::str::from_utf8(cell).map_err(|_| wrong_encoding())?;
        // Keep the leading indentation of a multi-line cell, which may be significant.
        let cell = if cell.trim().contains('\n') {
            cell.trim_end()
        } else {
            cell.trim()
        };
        let name = match columns.get(index) {
            _ if cell.is_empty() => continue,
            Some(name) if name.is_empty() => format!("column {}", index + 1),
            Some(name) => name.clone(),
            None => {
                let counts = format!(
                    "the row has {} cells and the header {}",
                    record.len(),
                    columns.len()
                );
                return Err(Error::invalid(format!(
                    "{counts}; put quotes around a cell that holds the delimiter"
                )));
            }
        };
        match fields.entry(name).or_insert(Value::Null) {
            slot @ Value::Null => *slot = cell.into(),
            Value::Array(cells) => cells.push(cell.into()),
            slot => *slot = Value::Array(vec![slot.take(), cell.into()]),
        }
    }
    Ok(fields)
}

/// Checks the bytes before they reach the CSV parser, which would silently accept an endless row or
/// a stray quote.
struct CheckedReader<'a, R> {
    inner: R,
    /// How many more bytes the current row may have before reading fails.
    bytes_left: &'a Cell<usize>,
    /// How many cells the current row has so far. Reading fails above `LINE_VALUES`.
    cells: &'a Cell<usize>,
    /// The offsets at which text follows a closing quote.
    stray_quotes: &'a RefCell<Vec<u64>>,
    delimiter: u8,
    /// Whether to drop the spaces before a cell, which would hide its opening quote.
    is_spaced: bool,
    offset: u64,
    quoting: Quoting,
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    CellStart,
    Bare,
    Open,
    Closed,
}

impl<R: Read> Read for CheckedReader<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.bytes_left.get() == 0 || self.cells.get() > LINE_VALUES {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let length = self.inner.read(into)?;
        self.bytes_left
            .set(self.bytes_left.get().saturating_sub(length));
        let mut kept = 0;
        for index in 0..length {
            let byte = into[index];
            if self.is_spaced && self.quoting == Quoting::CellStart && byte == b' ' {
                continue;
            }
            into[kept] = byte;
            kept += 1;
            self.quoting = match (self.quoting, byte) {
                (Quoting::Open, b'"') | (Quoting::Closed, b' ') => Quoting::Closed,
                (Quoting::Open, _) | (Quoting::CellStart | Quoting::Closed, b'"') => Quoting::Open,
                (_, end) if end == b'\n' || end == self.delimiter => Quoting::CellStart,
                (Quoting::Closed, _) => {
                    self.stray_quotes.borrow_mut().push(self.offset);
                    Quoting::Bare
                }
                _ => Quoting::Bare,
            };
            self.offset += 1;
            self.cells
                .set(self.cells.get() + usize::from(self.quoting == Quoting::CellStart));
        }
        if kept == 0 && length > 0 {
            // No bytes would mean the end of the file, and a blank cell is trimmed anyway.
            into[0] = b' ';
            self.offset += 1;
            self.quoting = Quoting::Bare;
            return Ok(1);
        }
        Ok(kept)
    }
}
