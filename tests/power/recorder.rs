//! A SQLite VFS that records what is written, cut, deleted and synced. It skips the syncs themselves.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering};

use rusqlite::ffi;
use rusqlite::ffi::{sqlite3_file, sqlite3_io_methods, sqlite3_vfs};

use crate::disk::{Event, MAIN, Operation, SUFFIXES};

#[derive(Clone, Copy)]
struct OpenFile {
    index: usize,
    original: sqlite3_io_methods,
    was_synced: bool,
}

static ORIGINAL: AtomicPtr<sqlite3_vfs> = AtomicPtr::new(std::ptr::null_mut());
/// By address. An entry is replaced when its address is used again.
static FILES: Mutex<BTreeMap<usize, OpenFile>> = Mutex::new(BTreeMap::new());
/// The recording method table for the address of each original one.
static METHODS: Mutex<BTreeMap<usize, &sqlite3_io_methods>> = Mutex::new(BTreeMap::new());
static EVENTS: Mutex<Option<Vec<Event>>> = Mutex::new(None);

/// Makes this the default VFS. memcore builds its own on that, so call this before it opens a store.
pub fn install() {
    // SAFETY: the default VFS is static, and the leaked copy of it lives as long.
    unsafe {
        let original = ffi::sqlite3_vfs_find(std::ptr::null());
        ORIGINAL.store(original, Ordering::SeqCst);
        let own = sqlite3_vfs {
            zName: c"recorder".as_ptr(),
            xOpen: Some(open),
            xDelete: Some(delete),
            ..*original
        };
        ffi::sqlite3_vfs_register(Box::into_raw(Box::new(own)), 1);
    }
}

/// No other store may be in use meanwhile.
pub fn record(work: impl FnOnce()) -> Vec<Event> {
    *EVENTS.lock().unwrap() = Some(Vec::new());
    work();
    EVENTS.lock().unwrap().take().unwrap()
}

pub fn note(event: Event) {
    if let Some(events) = EVENTS.lock().unwrap().as_mut() {
        events.push(event);
    }
}

fn index_of(path: &CStr) -> usize {
    SUFFIXES
        .iter()
        .rposition(|suffix| path.to_bytes().ends_with(suffix.as_bytes()))
        .unwrap()
}

/// Notes an operation, and returns the methods that carry it out.
fn noted(file: *mut sqlite3_file, operation: Operation) -> sqlite3_io_methods {
    let known = FILES.lock().unwrap()[&file.addr()];
    note(Event::File(known.index, operation));
    known.original
}

unsafe extern "C" fn open(
    _: *mut sqlite3_vfs,
    path: *const c_char,
    file: *mut sqlite3_file,
    flags: c_int,
    out: *mut c_int,
) -> c_int {
    // SAFETY: SQLite passes what the original VFS expects, whose method tables are static.
    unsafe {
        let vfs = ORIGINAL.load(Ordering::SeqCst);
        let code = (*vfs).xOpen.unwrap()(vfs, path, file, flags, out);
        if code == ffi::SQLITE_OK && !path.is_null() {
            let original = *(*file).pMethods;
            FILES.lock().unwrap().insert(
                file.addr(),
                OpenFile {
                    index: index_of(CStr::from_ptr(path)),
                    original,
                    was_synced: false,
                },
            );
            let own = sqlite3_io_methods {
                xWrite: Some(write),
                xTruncate: Some(truncate),
                xSync: Some(sync),
                ..original
            };
            (*file).pMethods = *METHODS
                .lock()
                .unwrap()
                .entry((*file).pMethods.addr())
                .or_insert_with(|| Box::leak(Box::new(own)));
        }
        code
    }
}

unsafe extern "C" fn delete(
    _: *mut sqlite3_vfs,
    path: *const c_char,
    syncs_folder: c_int,
) -> c_int {
    // SAFETY: SQLite passes what the original VFS expects.
    unsafe {
        note(Event::File(
            index_of(CStr::from_ptr(path)),
            Operation::Delete,
        ));
        if syncs_folder != 0 {
            note(Event::FolderSynced);
        }
        let vfs = ORIGINAL.load(Ordering::SeqCst);
        (*vfs).xDelete.unwrap()(vfs, path, 0)
    }
}

unsafe extern "C" fn write(
    file: *mut sqlite3_file,
    data: *const c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: SQLite passes an open file and `length` readable bytes.
    unsafe {
        let bytes = std::slice::from_raw_parts(data.cast(), length as usize).to_vec();
        noted(file, Operation::Write(offset as usize, bytes))
            .xWrite
            .unwrap()(file, data, length, offset)
    }
}

unsafe extern "C" fn truncate(file: *mut sqlite3_file, length: i64) -> c_int {
    // SAFETY: SQLite passes an open file.
    unsafe {
        noted(file, Operation::Truncate(length as usize))
            .xTruncate
            .unwrap()(file, length)
    }
}

extern "C" fn sync(file: *mut sqlite3_file, _: c_int) -> c_int {
    noted(file, Operation::Sync);
    let mut files = FILES.lock().unwrap();
    let known = files.get_mut(&file.addr()).unwrap();
    // SQLite's own VFS syncs the folder with the first sync of a journal or a WAL.
    if !std::mem::replace(&mut known.was_synced, true) && known.index != MAIN {
        note(Event::FolderSynced);
    }
    ffi::SQLITE_OK
}
