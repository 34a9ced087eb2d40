//! Tells whether a main file and a WAL belong together.
//!
//! SQLite applies whatever WAL lies beside a file, so a backup that is put in a live store's place would be mixed with
//! that store's last writes. Each commit therefore leaves a stamp in `state`, which is read here from the raw pages.

use std::io::Read;
use std::path::Path;

use rusqlite::{Connection, ffi};

use super::connection::wal_path;
use crate::{Error, ErrorKind, Result};

/// Sets `stamp` in an update of `state` that also counts the commit.
pub const RENEW: &str = "commits = commits + 1, stamp = printf('stamp:%s:%016d', store_id, commits + 1)";
const PAGE_BYTES: usize = 4096;
/// `state` is the first table, and has one row.
const STATE_PAGE: u32 = 2;
const WAL_HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stamp {
    store: u128,
    commits: u64,
}

impl Stamp {
    const BYTES: usize = "stamp::".len() + 32 + 16;

    pub fn parse(text: &[u8]) -> Option<Self> {
        let (store, commits) = str::from_utf8(text).ok()?.strip_prefix("stamp:")?.split_once(':')?;
        Some(Self { store: u128::from_str_radix(store, 16).ok()?, commits: commits.parse().ok()? })
    }

    fn in_page(page: &[u8]) -> Option<Self> {
        page.windows(Self::BYTES).rev().take(64).filter(|text| text.starts_with(b"stamp:")).find_map(Self::parse)
    }

    /// As far as checkpoints have brought the file. A new store has none there yet.
    pub fn of_main_file(sql: &Connection) -> Option<Self> {
        let mut tail = [0; Self::BYTES + 64];
        let start = u64::from(STATE_PAGE) * PAGE_BYTES as u64 - tail.len() as u64;
        read_main_file(sql, start, &mut tail).then(|| Self::in_page(&tail))?
    }

    /// That of the WAL's first commit.
    fn of_wal(path: &Path) -> Option<Self> {
        let mut wal = std::fs::File::open(wal_path(path)).ok()?;
        let (mut header, mut frame) = ([0; WAL_HEADER_BYTES], [0; FRAME_HEADER_BYTES + PAGE_BYTES]);
        wal.read_exact(&mut header).ok()?;
        // A frame with another salt is left over from before the WAL's last restart.
        while wal.read_exact(&mut frame).is_ok() && frame[8..16] == header[16..24] {
            if let Some(stamp) = (frame[..4] == STATE_PAGE.to_be_bytes()).then(|| Self::in_page(&frame)).flatten() {
                return Some(stamp);
            }
        }
        None
    }

    /// Whether this is the same store, at that commit or a later one.
    pub fn follows(self, earlier: Self) -> bool {
        self.store == earlier.store && self.commits >= earlier.commits
    }
}

/// A WAL starts only once all that came before is in the main file. `sql` must not have read anything yet.
pub fn check_wal(sql: &Connection, path: &Path) -> Result<()> {
    let fits = || match Stamp::of_wal(path) {
        None | Some(Stamp { commits: ..=1, .. }) if Stamp::of_main_file(sql).is_none() => true,
        None => true,
        Some(first) => Stamp::of_main_file(sql)
            .is_some_and(|main| main.follows(Stamp { commits: first.commits.saturating_sub(1), ..first })),
    };
    // A reading can be torn by another process's write.
    if (0..3).any(|_| fits()) {
        return Ok(());
    }
    let message = "the file was replaced or cut short while it was in use, and was left as it is; end the programs that use it, \
                   put the backup there again, and move the -wal and -shm files beside it away";
    Err(Error::new(ErrorKind::Corrupt, message))
}

/// Through SQLite's own descriptor, since closing another would drop its POSIX locks. Past the end, it gives zeroes and false.
pub fn read_main_file(sql: &Connection, offset: u64, into: &mut [u8]) -> bool {
    let mut file: *mut ffi::sqlite3_file = std::ptr::null_mut();
    // SAFETY: the connection is open and borrowed by this thread, so its file object is alive and not in use. The file
    // control writes one pointer to `file`, and `xRead` at most `into.len()` bytes to `into`.
    unsafe {
        ffi::sqlite3_file_control(
            sql.handle(),
            c"main".as_ptr(),
            ffi::SQLITE_FCNTL_FILE_POINTER,
            (&raw mut file).cast(),
        );
        let read = file.as_ref().and_then(|file| file.pMethods.as_ref()).and_then(|methods| methods.xRead);
        read.is_some_and(|read| {
            read(file, into.as_mut_ptr().cast(), into.len() as i32, offset as i64) == ffi::SQLITE_OK
        })
    }
}
