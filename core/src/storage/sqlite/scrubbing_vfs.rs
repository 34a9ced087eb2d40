//! A SQLite VFS that blanks the unused middle of each b-tree page as it is written to the main
//! file.
//!
//! `secure_delete` zeroes a deleted row. But when SQLite rebalances pages it leaves copies of the
//! rows that it moved in their unused space, and those would outlive a later delete.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{Mutex, OnceLock};

use rusqlite::ffi;
use rusqlite::ffi::{sqlite3_file, sqlite3_io_methods, sqlite3_vfs};

use crate::support::fork::lock;

const NAME: &CStr = c"memcore";
/// Up to this many pages, the page number at the start of an overflow page cannot be mistaken for a
/// b-tree page's type byte.
pub const MAX_PAGES: u32 = (1 << 25) - 1;

#[repr(C)]
struct Vfs {
    base: sqlite3_vfs,
    original: *mut sqlite3_vfs,
}

#[repr(C)]
struct Methods {
    base: sqlite3_io_methods,
    original: &'static sqlite3_io_methods,
}

/// The name to open stores with. The first call registers the VFS.
pub fn vfs_name() -> &'static CStr {
    static REGISTERED: OnceLock<()> = OnceLock::new();
    // SAFETY: SQLite's default VFS is static, and the leaked copy of it lives as long.
    REGISTERED.get_or_init(|| unsafe {
        let original = ffi::sqlite3_vfs_find(std::ptr::null());
        if original.is_null() {
            return;
        }
        #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
        crate::storage::sqlite::ofd_locks::install(original);
        let base = sqlite3_vfs {
            zName: NAME.as_ptr(),
            pNext: std::ptr::null_mut(),
            xOpen: Some(open),
            ..*original
        };
        ffi::sqlite3_vfs_register(Box::into_raw(Box::new(Vfs { base, original })).cast(), 0);
    });
    NAME
}

unsafe extern "C" fn open(
    vfs: *mut sqlite3_vfs,
    path: *const c_char,
    file: *mut sqlite3_file,
    flags: c_int,
    out: *mut c_int,
) -> c_int {
    static WRAPPED: Mutex<Vec<&'static Methods>> = Mutex::new(Vec::new());
    // SAFETY: `vfs` is the `Vfs` registered above, `file` has the size that the original VFS asked
    // for, and the method tables of SQLite's own VFSes are static.
    unsafe {
        let original = (*vfs.cast::<Vfs>()).original;
        let code = (*original).xOpen.map_or(ffi::SQLITE_CANTOPEN, |open| {
            open(original, path, file, flags, out)
        });
        if code == ffi::SQLITE_OK && flags & ffi::SQLITE_OPEN_MAIN_DB != 0 {
            let original = &*(*file).pMethods;
            let mut wrapped = lock(&WRAPPED);
            let known = wrapped
                .iter()
                .copied()
                .find(|methods| std::ptr::eq(methods.original, original));
            let methods = known.unwrap_or_else(|| {
                let methods = &*Box::leak(Box::new(Methods {
                    base: sqlite3_io_methods {
                        xWrite: Some(write),
                        ..*original
                    },
                    original,
                }));
                wrapped.push(methods);
                methods
            });
            (*file).pMethods = std::ptr::from_ref(methods).cast();
        }
        code
    }
}

unsafe extern "C" fn write(
    file: *mut sqlite3_file,
    data: *const c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: `open` gave this file a `Methods` table, and SQLite passes `length` readable bytes.
    unsafe {
        let Some(write) = (*(*file).pMethods.cast::<Methods>()).original.xWrite else {
            return ffi::SQLITE_IOERR_WRITE;
        };
        let scrubbed = scrub(
            std::slice::from_raw_parts(data.cast(), length as usize),
            offset as u64,
        );
        write(
            file,
            scrubbed.as_ref().map_or(data, |page| page.as_ptr().cast()),
            length,
            offset,
        )
    }
}

/// A copy of a b-tree page with the gap between its cell pointers and its cells zeroed. `None` if
/// this is not such a page, or the gap is already zero.
fn scrub(page: &[u8], offset: u64) -> Option<Vec<u8>> {
    let size = page.len() as u64;
    if size < 512 || !size.is_power_of_two() || offset == 0 || !offset.is_multiple_of(size) {
        return None;
    }
    // If someone turns on auto_vacuum, the pointer-map pages at these offsets can also start with
    // 2.
    let may_be_pointer_map = (offset / size - 1).is_multiple_of(size / 5 + 1);
    let header = match page[0] {
        10 | 13 => 8,
        2 if !may_be_pointer_map => 12,
        _ => return None,
    };
    let field = |at: usize| usize::from(u16::from_be_bytes([page[at], page[at + 1]]));
    let gap = header + 2 * field(3)..field(5);
    page.get(gap.clone())?
        .iter()
        .any(|byte| *byte != 0)
        .then(|| {
            let mut copy = page.to_vec();
            copy[gap].fill(0);
            copy
        })
}
