//! Reads rows straight from a SQLite file's pages, for when the trees that lead to them are damaged.
//!
//! The layout is in <https://www.sqlite.org/fileformat2.html>. No byte of the file is trusted.

use std::io::{Read, Seek, SeekFrom};

use rusqlite::types::Value;

use crate::support::Result;

/// SQLite's default, which memcore never changes.
pub const PAGE_BYTES: usize = 4096;
const TABLE_LEAF: u8 = 13;
/// The most and the least of a row that a leaf holds itself. The rest is in a chain of pages.
const MAX_LOCAL_BYTES: usize = PAGE_BYTES - 35;
const MIN_LOCAL_BYTES: usize = (PAGE_BYTES - 12) * 32 / 255 - 23;
/// More than any row that memcore writes.
const MAX_ROW_BYTES: usize = 16 << 20;

type Page = [u8; PAGE_BYTES];

/// Visits the row id and the values of every readable row, whatever table it belongs to.
pub fn for_each_raw_row(
    mut file: impl Read + Seek,
    mut visit: impl FnMut(i64, Vec<Value>) -> Result<()>,
) -> Result<()> {
    // The first page holds the schema.
    for number in 2.. {
        let Some(page) = read_page(&mut file, number) else {
            break;
        };
        if page[0] != TABLE_LEAF {
            continue;
        }
        let count = u16::from_be_bytes([page[3], page[4]]);
        for pointer in page[8..].as_chunks().0.iter().take(count.into()) {
            let cell = page.get(u16::from_be_bytes(*pointer).into()..);
            if let Some((row, values)) = cell.and_then(|cell| read_cell(&mut file, cell)) {
                visit(row, values)?;
            }
        }
    }
    Ok(())
}

fn read_page(file: &mut (impl Read + Seek), number: u32) -> Option<Page> {
    let mut page = [0; PAGE_BYTES];
    let offset = u64::from(number.checked_sub(1)?) * PAGE_BYTES as u64;
    file.seek(SeekFrom::Start(offset)).ok()?;
    file.read_exact(&mut page).ok().map(|()| page)
}

fn read_cell(file: &mut (impl Read + Seek), mut cell: &[u8]) -> Option<(i64, Vec<Value>)> {
    let length = usize::try_from(varint(&mut cell)?)
        .ok()
        .filter(|length| *length <= MAX_ROW_BYTES)?;
    let row = varint(&mut cell)? as i64;
    let local = if length <= MAX_LOCAL_BYTES {
        length
    } else {
        Some(MIN_LOCAL_BYTES + (length - MIN_LOCAL_BYTES) % (PAGE_BYTES - 4))
            .filter(|local| *local <= MAX_LOCAL_BYTES)
            .unwrap_or(MIN_LOCAL_BYTES)
    };
    let mut record = cell.split_off(..local)?.to_vec();
    let mut next = cell.first_chunk().copied();
    while record.len() < length {
        let page = read_page(file, u32::from_be_bytes(next?))?;
        next = page.first_chunk().copied();
        record.extend(page[4..].iter().take(length - record.len()));
    }
    Some((row, read_record(&record)?))
}

fn read_record(record: &[u8]) -> Option<Vec<Value>> {
    let header_length = usize::try_from(varint(&mut &record[..])?).ok()?;
    let (mut header, mut body) = record.split_at_checked(header_length)?;
    varint(&mut header)?;
    let mut values = Vec::new();
    while !header.is_empty() {
        let serial_type = usize::try_from(varint(&mut header)?).ok()?;
        let length = match serial_type {
            12.. => (serial_type - 12) / 2,
            _ => *[0, 1, 2, 3, 4, 6, 8, 8, 0, 0].get(serial_type)?,
        };
        let bytes = body.split_off(..length)?;
        values.push(match serial_type {
            0 => Value::Null,
            1..=6 => Value::Integer(
                bytes[1..]
                    .iter()
                    .fold(i64::from(bytes[0] as i8), |sum, byte| {
                        sum << 8 | i64::from(*byte)
                    }),
            ),
            7 => Value::Real(f64::from_be_bytes(bytes.try_into().ok()?)),
            8 | 9 => Value::Integer((serial_type == 9).into()),
            _ if serial_type.is_multiple_of(2) => Value::Blob(bytes.to_vec()),
            _ => Value::Text(String::from_utf8(bytes.to_vec()).ok()?),
        });
    }
    Some(values)
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for _ in 0..8 {
        let byte = *bytes.split_off_first()?;
        number = number << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(number);
        }
    }
    Some(number << 8 | u64::from(*bytes.split_off_first()?))
}
