//! Writes a file atomically, and removes the partial copies that killed writers left behind.

use std::fs;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::error::{Error, Result};
use super::file_lock::FileLock;

/// A file is written in a folder beside it, named `FILE.memcore-partial-XXXXXX` so that a person
/// can tell what it is.
const PARTIAL: &str = ".memcore-partial-";
/// Leaves space for the suffix within a file name's limit of 255 bytes.
const MAX_NAME_BYTES: usize = 200;
const DATA: &str = "data";
/// Held by the writer. It is a file of its own, because SQLite locks the data when it writes a
/// backup.
const LOCK: &str = "lock";

/// Calls `fill` to write a private temporary file, which is renamed to `path` once it is complete
/// and on disk.
///
/// `fill` gets the open file and its temporary path.
pub(crate) fn write_atomically<T>(
    path: &Path,
    fill: impl FnOnce(&mut File, &Path) -> Result<T>,
) -> Result<T> {
    crate::support::paths::check_local(path)?;
    // Writing through a symlink keeps the link.
    let path = &fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return Err(Error::invalid(format!(
            "{} is not a regular file; name a file to write",
            path.display()
        )));
    }
    let failed = |error| Error::io("write", path, error);
    let parent = crate::support::paths::parent_of(path);
    crate::support::paths::create_private_dir(parent)?;
    remove_abandoned(parent);

    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let prefix = format!(
        "{}{PARTIAL}",
        &name[..name.floor_char_boundary(MAX_NAME_BYTES)]
    );
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = builder.prefix(&prefix).tempdir_in(parent).map_err(failed)?;
    // If this file system has no locks, other processes cannot take the lock either, so they do not
    // remove the folder as abandoned.
    let _lock = FileLock::try_acquire(&folder.path().join(LOCK));
    let data = folder.path().join(DATA);
    let mut file = crate::support::paths::private_file_options()
        .create_new(true)
        .open(&data)
        .map_err(failed)?;
    let result = fill(&mut file, &data)?;
    sync_file(&file).map_err(failed)?;
    drop(file);
    fs::rename(&data, path).map_err(failed)?;
    // The new name must outlast a loss of power too. Windows and some file systems cannot sync a folder.
    let _ = File::open(parent).and_then(|folder| sync_file(&folder));
    Ok(result)
}

/// Removes the partial copies of writers that were killed. They may hold memories that have been
/// deleted since.
fn remove_abandoned(parent: &Path) {
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let is_partial = entry.file_name().to_string_lossy().contains(PARTIAL)
            && entry.file_type().is_ok_and(|kind| kind.is_dir());
        // A writer locks before it makes the data, so one that is just starting is left alone.
        let folder = entry.path();
        if is_partial
            && folder.join(DATA).is_file()
            && FileLock::try_acquire(&folder.join(LOCK)).is_some()
        {
            // If this fails, the name still says what the folder is.
            let _ = fs::remove_dir_all(folder);
        }
    }
}

/// Writes a file that only its owner can read, and that appears only once it is complete and on
/// disk. If `path` is a symbolic link, its target is replaced.
pub fn write_bytes_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    write_atomically(path, |file, _| {
        file.write_all(bytes)
            .map_err(|error| Error::io("write", path, error))
    })
}

/// Waits until a file is on disk.
pub(crate) fn sync_file(file: &File) -> std::io::Result<()> {
    let synced = file.sync_all();
    // Rust asks macOS for `F_FULLFSYNC`, which a network share refuses.
    #[cfg(target_vendor = "apple")]
    if synced.as_ref().is_err_and(|error| matches!(error.raw_os_error(), Some(libc::ENOTSUP | libc::ENOTTY | libc::EINVAL)))
        // SAFETY: the descriptor is open for as long as `file` lives.
        && unsafe { libc::fsync(std::os::fd::AsRawFd::as_raw_fd(file)) } == 0
    {
        return Ok(());
    }
    synced
}
