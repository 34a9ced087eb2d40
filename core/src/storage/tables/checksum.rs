//! A checksum on each fragment. A database notices damage to its own structure, but not to the
//! values in a row.

use std::borrow::Borrow;

use super::fragments::RECORD;
use crate::model::{Row, Status};
use crate::storage::transaction::{Reader, Writer};
use crate::storage::value::{Columns, SqlValue};
use crate::support::{Error, ErrorKind, Result};

/// The indexes in `RECORD` of the columns that the checksum covers, in the order that format 1
/// fixes. The usage columns are left out, because use is recorded without rewriting the whole row.
pub const CHECKED_COLUMNS: [usize; 16] =
    [2, 3, 4, 5, 8, 12, 13, 15, 20, 21, 22, 23, 26, 27, 28, 29];

const ID_COLUMN: usize = 15;
const CHECKSUM_COLUMN: usize = 31;

pub fn checksum<'a>(values: [impl Borrow<SqlValue<'a>>; CHECKED_COLUMNS.len()]) -> i64 {
    let mut sum = crc32fast::Hasher::new();
    for value in &values {
        match value.borrow() {
            SqlValue::Flag(flag) => sum.update(&i64::from(*flag).to_le_bytes()),
            SqlValue::Integer(number) => sum.update(&number.to_le_bytes()),
            // Adding zero turns -0 into 0, which is how SQLite stores it.
            SqlValue::Real(number) => sum.update(&(number + 0.0).to_le_bytes()),
            SqlValue::Text(bytes) => sum.update(bytes),
            SqlValue::Blob(bytes) => sum.update(bytes),
            SqlValue::Null | SqlValue::Integers(_) | SqlValue::Texts(_) | SqlValue::Blobs(_) => {}
        }
        sum.update(&[0]);
    }
    sum.finalize().into()
}

fn checksum_of(record: &dyn Columns) -> i64 {
    checksum(CHECKED_COLUMNS.map(|index| record.value(index)))
}

/// Fails if a row of `RECORD` does not match its checksum.
pub fn verify_checksum(record: &dyn Columns) -> Result<()> {
    if record.get::<i64>(CHECKSUM_COLUMN).ok() == Some(checksum_of(record)) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Corrupt,
        "a fragment has been damaged on disk, or changed by another program; run `check()`",
    ))
}

impl Reader<'_> {
    /// The rows and ids of the fragments that do not match their checksums.
    pub fn altered_fragments(&self) -> Result<Vec<(Row, String)>> {
        let mut altered = Vec::new();
        self.sql
            .each(&format!("SELECT {RECORD} FROM fragments"), (), |record| {
                if verify_checksum(record).is_err() {
                    altered.push((record.get(0)?, record.get(ID_COLUMN)?));
                }
                Ok(())
            })?;
        Ok(altered)
    }

    /// A text column, with invalid UTF-8 replaced.
    fn lossy_text(&self, row: Row, column: &str) -> Result<Option<String>> {
        let query = format!("SELECT {column} FROM fragments WHERE row = ?");
        let text = self.sql.first(&query, [row], |found| {
            Ok(match found.value(0) {
                SqlValue::Text(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
                SqlValue::Blob(bytes) => Some(String::from_utf8_lossy(bytes).into_owned()),
                _ => None,
            })
        })?;
        Ok(text.flatten())
    }
}

impl Writer<'_> {
    /// Accepts the current values of a fragment that fails its checksum, which makes it readable
    /// again. An active fragment becomes a candidate.
    pub fn accept_altered(&mut self, row: Row) -> Result<()> {
        for (column, is_json) in [
            ("type", false),
            ("content", false),
            ("tags", true),
            ("files", true),
            ("metadata", true),
        ] {
            let is_valid =
                |text: &String| !is_json || serde_json::from_str::<serde_json::Value>(text).is_ok();
            let text = self.lossy_text(row, column)?.filter(is_valid);
            self.sql.run(
                &format!("UPDATE fragments SET {column} = ?2 WHERE row = ?1"),
                (row, text),
            )?;
        }
        let query = format!("SELECT {RECORD} FROM fragments WHERE row = ?");
        let sum = self
            .sql
            .first(&query, [row], |record| Ok(checksum_of(record)))?;
        self.sql.run(
            "UPDATE fragments SET checksum = ?2 WHERE row = ?1",
            (row, sum),
        )?;

        let record = self.known_record(row)?;
        self.terms_changed(record.project, row)?;
        let mut unconfirmed = record.clone();
        if unconfirmed.fragment.status == Status::Active {
            unconfirmed.fragment.status = Status::Candidate;
        }
        self.replace(&record, &unconfirmed)
    }
}
