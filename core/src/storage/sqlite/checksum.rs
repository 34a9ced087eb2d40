//! A checksum on each fragment. SQLite notices damage to its own structure, but not to the values in a row.

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::ValueRef;

use crate::model::{Row, Status};
use crate::storage::transaction::{Reader, Writer};
use crate::support::Result;

/// The checksum of a stored row. Use is left out, since it is counted without rewriting the row.
macro_rules! row_checksum {
    () => {
        "checksum(status, type, weight, pinned, created_at, expires_at, archived_at, id, key, topic, session, peer, tags, files, content, metadata)"
    };
}
pub(crate) use row_checksum;

#[derive(Debug)]
pub struct Mismatch;

impl std::fmt::Display for Mismatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a fragment has been damaged on disk, or changed by another program; run `memcore doctor`")
    }
}

impl std::error::Error for Mismatch {}

pub fn register(sql: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    Ok(sql.create_scalar_function("checksum", -1, flags, |call| {
        let mut sum = crc32fast::Hasher::new();
        for value in (0..call.len()).map(|place| call.get_raw(place)) {
            match value {
                ValueRef::Null => {}
                ValueRef::Integer(number) => sum.update(&number.to_le_bytes()),
                // SQLite stores -0 as 0.
                ValueRef::Real(number) => sum.update(&(number + 0.0).to_le_bytes()),
                ValueRef::Text(bytes) | ValueRef::Blob(bytes) => sum.update(bytes),
            }
            sum.update(&[0]);
        }
        Ok(sum.finalize())
    })?)
}

impl Reader<'_> {
    /// The rows and ids of the fragments that do not match their checksums.
    pub fn altered_fragments(&self) -> Result<Vec<(Row, String)>> {
        self.all(
            concat!(
                "SELECT row, id FROM fragments WHERE checksum <> ",
                row_checksum!()
            ),
            [],
            |row| row.try_into(),
        )
    }
}

impl Writer<'_> {
    /// Makes such a fragment readable again, as it now stands.
    pub fn accept_altered(&mut self, row: Row) -> Result<()> {
        let text = |column: &str| {
            self.first(
                &format!("SELECT {column} FROM fragments WHERE row = ?"),
                [row],
                |found| {
                    Ok(found
                        .get_ref(0)?
                        .as_bytes_or_null()?
                        .map(|bytes| String::from_utf8_lossy(bytes).into_owned()))
                },
            )
        };
        for column in ["type", "content"] {
            self.execute(
                &format!("UPDATE fragments SET {column} = ?2 WHERE row = ?1"),
                (row, text(column)?.flatten()),
            )?;
        }
        for column in ["tags", "files", "metadata"] {
            self.execute(
                &format!("UPDATE fragments SET {column} = iif(json_valid(?2), ?2) WHERE row = ?1"),
                (row, text(column)?.flatten()),
            )?;
        }
        self.execute(
            concat!(
                "UPDATE fragments SET checksum = ",
                row_checksum!(),
                " WHERE row = ?"
            ),
            [row],
        )?;
        let record = self.known_record(row)?;
        self.terms_changed(record.project, row)?;
        let mut doubted = record.clone();
        if doubted.fragment.status == Status::Active {
            doubted.fragment.status = Status::Candidate;
        }
        self.replace(&record, &doubted)
    }
}
