//! A checksum on each row that is served to users. A database notices damage to its own structure, but not
//! to the values in a row.

use std::borrow::Borrow;

use super::fragments::{RECORD, read_record};
use crate::model::{Row, Status};
use crate::storage::sql::Sql;
use crate::storage::transaction::{Reader, Writer};
use crate::storage::value::{Columns, Params, SqlValue};
use crate::support::{Error, ErrorKind, Result};

/// The indexes in `RECORD` of the columns that the checksum covers, in the order that format 1
/// fixes. The usage columns are left out, because use is recorded without rewriting the whole row.
pub const CHECKED_COLUMNS: [usize; 16] =
    [2, 3, 4, 5, 8, 12, 13, 15, 20, 21, 22, 23, 26, 27, 28, 29];

const ID_COLUMN: usize = 15;
const CHECKSUM_COLUMN: usize = 31;

/// The other tables with a column `checksum`, and the columns that it covers. Format 1 has none of these.
pub const CHECKED_TABLES: [(&str, &str); 5] = [
    ("turns", "id, session, peer, role, at, text"),
    ("revisions", "fragment, revision_id, parent_id"),
    ("vectors", "slot, data"),
    ("passages", "turn, start, content"),
    ("passage_vectors", "slot, data"),
];

pub fn checksum<'a>(values: impl IntoIterator<Item = impl Borrow<SqlValue<'a>>>) -> i64 {
    let mut sum = crc32fast::Hasher::new();
    for value in values {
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

/// The checksum of a row of one of `CHECKED_TABLES`. It is signed, so that SQLite stores four bytes.
pub fn row_checksum<'a>(values: impl IntoIterator<Item = impl Borrow<SqlValue<'a>>>) -> i64 {
    (checksum(values) as i32).into()
}

pub fn checksum_for(values: impl Params) -> Result<i64> {
    values.with_values(|values| Ok(row_checksum(values)))
}

/// The rows and ids of the fragments that cannot be read.
pub fn unreadable_fragments(sql: &dyn Sql) -> Result<Vec<(Row, String)>> {
    let mut unreadable = Vec::new();
    sql.each(&format!("SELECT {RECORD} FROM fragments"), (), |record| {
        if read_record(record).is_err() {
            unreadable.push((record.get(0)?, record.get(ID_COLUMN)?));
        }
        Ok(())
    })?;
    Ok(unreadable)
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
    /// What to select for the checksum of a row of `table`.
    pub(super) fn checksum_column(&self, table: &str) -> String {
        if self.has_format_2() {
            format!("{table}.checksum")
        } else {
            "NULL".to_owned()
        }
    }

    /// Fails unless the columns at `covered` match the checksum at `index`.
    pub(super) fn verify_row(
        &self,
        what: &str,
        row: &dyn Columns,
        covered: &[usize],
        index: usize,
    ) -> Result<()> {
        if !self.has_format_2()
            || row.get::<i64>(index).ok()
                == Some(row_checksum(
                    covered.iter().map(|column| row.value(*column)),
                ))
        {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Corrupt,
            format!(
                "{what} has been damaged on disk, or changed by another program; run `check()`"
            ),
        ))
    }

    /// Each of `CHECKED_TABLES` with rows that do not match their checksums, and how many.
    pub fn altered_rows(&self) -> Result<Vec<(&'static str, u64)>> {
        let mut altered = Vec::new();
        for (table, columns) in CHECKED_TABLES.into_iter().filter(|_| self.has_format_2()) {
            let covered: Vec<usize> = (1..=columns.split(',').count()).collect();
            let mut count = 0;
            self.sql.each(
                &format!("SELECT checksum, {columns} FROM {table}"),
                (),
                |row| {
                    count += u64::from(self.verify_row(table, row, &covered, 0).is_err());
                    Ok(())
                },
            )?;
            altered.extend((count > 0).then_some((table, count)));
        }
        Ok(altered)
    }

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
