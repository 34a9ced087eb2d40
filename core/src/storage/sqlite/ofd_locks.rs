//! Makes SQLite take open-file-description locks on a store's files.
//!
//! Closing any descriptor of a file drops all of a process's POSIX locks on it. So a host that
//! reads the store with another copy of SQLite, or just opens and closes the file, would let
//! another process unlink the live WAL. Open-file-description locks survive that, and still
//! conflict with other programs' POSIX locks. SQLite assumes one lock owner per file and process,
//! so all our descriptors of a file share one description.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::{MaybeUninit, transmute};
use std::sync::Mutex;

use rusqlite::ffi::sqlite3_vfs;

use crate::support::fork::{Gate, lock};

/// The descriptors that SQLite opened for memcore. The host's other databases are left alone.
static OUR_DESCRIPTORS: Mutex<Vec<(c_int, Opened)>> = Mutex::new(Vec::new());

/// Device, inode and access mode.
type Opened = (u64, u64, c_int);
type SystemCall = unsafe extern "C" fn();

/// # Safety
/// `vfs` must point at SQLite's default VFS.
pub unsafe fn install(vfs: *mut sqlite3_vfs) {
    // SAFETY: the caller vouches for `vfs`. SQLite casts each pointer back to the type of the call
    // it is named for, and on 64-bit Linux a variadic call passes its third argument as a plain
    // call does.
    unsafe {
        let Some(replace) = (*vfs).xSetSystemCall else {
            return;
        };
        let calls: [(&CStr, *const ()); 3] = [
            (c"close", close as _),
            (c"fcntl", fcntl as _),
            (c"open", open as _),
        ];
        for (name, call) in calls {
            replace(
                vfs,
                name.as_ptr(),
                Some(transmute::<*const (), SystemCall>(call)),
            );
        }
    }
}

unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    if !Gate::is_entered() {
        // SAFETY: SQLite passes a valid C string.
        return unsafe { libc::open(path, flags, mode) };
    }
    let mut ours = lock(&OUR_DESCRIPTORS);
    // SAFETY: SQLite passes a valid C string, `status` is read only once `fstat` has filled it, and
    // a listed descriptor stays open while `ours` is locked.
    unsafe {
        let fd = libc::open(path, flags, mode);
        let mut status = MaybeUninit::<libc::stat>::uninit();
        if fd < 0 || libc::fstat(fd, status.as_mut_ptr()) != 0 {
            return fd;
        }
        let status = status.assume_init();
        let opened = (status.st_dev, status.st_ino, flags & libc::O_ACCMODE);
        if let Some((existing, _)) = ours.iter().find(|(_, other)| *other == opened) {
            libc::dup3(*existing, fd, libc::O_CLOEXEC);
        }
        ours.push((fd, opened));
        fd
    }
}

unsafe extern "C" fn close(fd: c_int) -> c_int {
    lock(&OUR_DESCRIPTORS).retain(|(listed, _)| *listed != fd);
    // SAFETY: SQLite owns the descriptor and is done with it.
    unsafe { libc::close(fd) }
}

unsafe extern "C" fn fcntl(fd: c_int, command: c_int, argument: *mut c_void) -> c_int {
    let translated = match command {
        libc::F_SETLK => libc::F_OFD_SETLK,
        libc::F_SETLKW => libc::F_OFD_SETLKW,
        libc::F_GETLK => libc::F_OFD_GETLK,
        other => other,
    };
    let is_our_lock = translated != command
        && lock(&OUR_DESCRIPTORS)
            .iter()
            .any(|(listed, _)| *listed == fd);
    // SAFETY: the arguments are SQLite's own, and for the three lock commands `argument` is a
    // `flock`.
    unsafe {
        if is_our_lock {
            (*argument.cast::<libc::flock>()).l_pid = 0;
            let result = libc::fcntl(fd, translated, argument);
            // Kernels and sandboxes without these locks return EINVAL.
            if result == 0 || *libc::__errno_location() != libc::EINVAL {
                return result;
            }
        }
        libc::fcntl(fd, command, argument)
    }
}
