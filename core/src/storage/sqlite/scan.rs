//! Looks for texts in the bytes of a store's files.

use std::io::Read;

use aho_corasick::AhoCorasick;

use super::backend::SqliteBackend;
use super::connection::wal_path;
use super::stamp;
use crate::storage::backend::Backend;
use crate::support::{Error, Result};

/// The main file as a stream.
struct MainFile<'a> {
    sql: &'a rusqlite::Connection,
    offset: u64,
    length: u64,
}

impl Read for MainFile<'_> {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        let length = (self.length - self.offset).min(into.len().min(1 << 16) as u64) as usize;
        if length > 0 && !stamp::read_main_file(self.sql, self.offset, &mut into[..length]) {
            return Err(std::io::ErrorKind::UnexpectedEof.into());
        }
        self.offset += length as u64;
        Ok(length)
    }
}

/// Which of the files `store` and `wal` contain any of the texts, ignoring ASCII case, and how many
/// bytes were read.
pub fn scan_files(backend: &SqliteBackend, texts: &[String]) -> Result<(Vec<&'static str>, u64)> {
    let finder = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .build(texts)
        .map_err(Error::internal)?;
    let failed = |error| Error::io("read", backend.path(), error);
    let holds = |file: &mut dyn Read| {
        finder
            .stream_find_iter(file)
            .next()
            .transpose()
            .map(|found| found.is_some())
            .map_err(failed)
    };
    let lease = backend.lease()?;
    let length = backend.path().metadata().map_err(failed)?.len();
    let in_store = holds(&mut MainFile {
        sql: &lease.sql,
        offset: 0,
        length,
    })?;
    let in_wal = std::fs::File::open(wal_path(backend.path()))
        .map_or(Ok(false), |mut wal| holds(&mut wal))?;
    Ok((
        [in_store.then_some("store"), in_wal.then_some("wal")]
            .into_iter()
            .flatten()
            .collect(),
        backend.bytes_on_disk(),
    ))
}
