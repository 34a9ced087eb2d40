//! Tells whether a main file and a WAL belong together.
//!
//! SQLite applies whatever WAL lies beside a file, so a backup that replaces a live store would be
//! mixed with that store's last writes. Each commit therefore leaves a stamp in `state`, which is
//! read here from the raw pages.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use rusqlite::{Connection, ffi};

use super::connection::wal_path;
use super::raw_pages::PAGE_BYTES;
use crate::support::{Error, ErrorKind, Result, random_bits};

/// The assignment, for an `UPDATE state`, that increments the stamp's commit count.
pub const INCREMENT_STAMP: &str = "stamp = printf('%.39s%016d', stamp, substr(stamp, 40) + 1)";
/// An expression for the stamp as it was before `INCREMENT_STAMP`.
pub const PREVIOUS_STAMP: &str = "printf('%.39s%016d', stamp, substr(stamp, 40) - 1)";

/// `state` is the first table, and has one row.
const STATE_PAGE: u32 = 2;
const WAL_HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;

/// A store's random id, and how many commits it has had.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stamp {
    store: u128,
    commits: u64,
}

impl Stamp {
    const BYTES: usize = "stamp::".len() + 32 + 16;

    /// The stamp of a new store, as text.
    pub fn first() -> Result<String> {
        Ok(format!("stamp:{:032x}:{:016}", random_bits()?, 0))
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        let (store, commits) = str::from_utf8(text)
            .ok()
            .filter(|text| text.len() == Self::BYTES)?
            .strip_prefix("stamp:")?
            .split_once(':')?;
        Some(Self {
            store: u128::from_str_radix(store, 16).ok()?,
            commits: commits.parse().ok()?,
        })
    }

    fn in_page(page: &[u8]) -> Option<Self> {
        page.windows(Self::BYTES)
            .rev()
            .take(64)
            .filter(|text| text.starts_with(b"stamp:"))
            .find_map(Self::parse)
    }

    /// The stamp in the main file, as of the last checkpoint. A new store has none there yet.
    pub fn of_main_file(sql: &Connection) -> Option<Self> {
        let mut tail = [0; Self::BYTES + 64];
        let start = u64::from(STATE_PAGE) * PAGE_BYTES as u64 - tail.len() as u64;
        read_main_file(sql, start, &mut tail).then(|| Self::in_page(&tail))?
    }

    /// The stamps of the WAL's commits, oldest first.
    fn of_wal(path: &Path) -> impl Iterator<Item = Self> {
        let mut wal = open_wal(path);
        let mut frame = [0; FRAME_HEADER_BYTES + PAGE_BYTES];
        let mut sum = wal
            .as_ref()
            .map_or([0; 2], |(_, header)| stored_checksum(&header[24..]));
        let stamps = std::iter::from_fn(move || {
            let (file, header) = wal.as_mut()?;
            file.read_exact(&mut frame).ok()?;
            let is_big_endian = header[3] & 1 == 1;
            for part in [&frame[..8], &frame[FRAME_HEADER_BYTES..]] {
                sum = add_to_checksum(sum, part, is_big_endian);
            }
            // As for SQLite, the WAL ends at a frame from before its last restart, or one that a loss of power tore.
            let is_valid = frame[8..16] == header[16..24] && sum == stored_checksum(&frame[16..24]);
            is_valid.then(|| {
                (frame[..4] == STATE_PAGE.to_be_bytes())
                    .then(|| Self::in_page(&frame))
                    .flatten()
            })
        });
        stamps.flatten()
    }

    /// Whether this is the same store, at that commit or a later one.
    pub fn follows(self, earlier: Self) -> bool {
        self.store == earlier.store && self.commits >= earlier.commits
    }
}

fn stored_checksum(bytes: &[u8]) -> [u32; 2] {
    let words = bytes.as_chunks().0;
    [0, 1].map(|index| u32::from_be_bytes(words[index]))
}

/// The running checksum of <https://www.sqlite.org/fileformat2.html#checksum_algorithm>.
fn add_to_checksum(
    [mut first, mut second]: [u32; 2],
    bytes: &[u8],
    is_big_endian: bool,
) -> [u32; 2] {
    let word = if is_big_endian {
        u32::from_be_bytes
    } else {
        u32::from_le_bytes
    };
    for [a, b] in bytes.as_chunks().0.as_chunks().0 {
        first = first.wrapping_add(word(*a)).wrapping_add(second);
        second = second.wrapping_add(word(*b)).wrapping_add(first);
    }
    [first, second]
}

fn open_wal(path: &Path) -> Option<(File, [u8; WAL_HEADER_BYTES])> {
    let mut wal = File::open(wal_path(path)).ok()?;
    let mut header = [0; WAL_HEADER_BYTES];
    wal.read_exact(&mut header).ok().map(|()| (wal, header))
}

/// Fails unless the WAL belongs to the main file: its commits must start no later than just after
/// the main file's last commit, and end no earlier than that commit. `sql` must not have read
/// anything yet.
pub fn check_wal(sql: &Connection, path: &Path) -> Result<()> {
    let fits = || {
        let header = || open_wal(path).map(|(_, header)| header);
        let before = header();
        let main = Stamp::of_main_file(sql);
        let mut commits = Stamp::of_wal(path).peekable();
        let fits = match (commits.peek().copied(), main) {
            (None, _) => true,
            (Some(first), None) => first.commits <= 1,
            (Some(first), Some(main)) => {
                main.follows(Stamp {
                    commits: first.commits.saturating_sub(1),
                    ..first
                }) && commits.any(|commit| commit.follows(main))
            }
        };
        // If the WAL was restarted meanwhile, the process that did so has already checked it.
        fits || header() != before
    };
    // Another process's write can tear a read, so try three times.
    if (0..3).any(|_| fits()) {
        return Ok(());
    }
    let message = "the -wal file beside it is of another copy, so the store was replaced or cut \
        short while in use; all is left as it is. End the programs that use it, and move the \
        -wal and -shm files away";
    Err(Error::new(ErrorKind::Corrupt, message))
}

/// Reads the main file through SQLite's own descriptor, because closing another descriptor would
/// drop SQLite's POSIX locks. Past the end of the file, it fills in zeroes and returns false.
pub fn read_main_file(sql: &Connection, offset: u64, into: &mut [u8]) -> bool {
    let mut file: *mut ffi::sqlite3_file = std::ptr::null_mut();
    // SAFETY: the connection is open and borrowed by this thread, so its file object is alive and
    // not in use. The file control writes one pointer to `file`, and `xRead` at most `into.len()`
    // bytes to `into`.
    unsafe {
        ffi::sqlite3_file_control(
            sql.handle(),
            c"main".as_ptr(),
            ffi::SQLITE_FCNTL_FILE_POINTER,
            (&raw mut file).cast(),
        );
        let read = file
            .as_ref()
            .and_then(|file| file.pMethods.as_ref())
            .and_then(|methods| methods.xRead);
        read.is_some_and(|read| {
            read(
                file,
                into.as_mut_ptr().cast(),
                into.len() as i32,
                offset as i64,
            ) == ffi::SQLITE_OK
        })
    }
}
