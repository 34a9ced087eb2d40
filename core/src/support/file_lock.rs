//! Lets one process at a time fetch or prepare a model, or sync.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use super::error::{Error, Result};
use super::paths;
use super::watch::Watch;

/// An exclusive lock on a file. The operating system releases it if its holder dies.
pub struct FileLock(File);

impl FileLock {
    /// Takes the lock without waiting. Returns `None` if it is held, or cannot be taken.
    pub fn try_acquire(path: &Path) -> Option<Self> {
        let file = paths::private_file_options().create(true).open(path).ok()?;
        file.try_lock().ok().map(|()| Self(file))
    }

    /// Waits for the lock, with no timeout, until it is free or the call is interrupted.
    pub fn acquire(path: &Path, watch: &Watch) -> Result<Self> {
        paths::create_private_dir(paths::parent_of(path))?;
        let file = paths::private_file_options()
            .create(true)
            .open(path)
            .map_err(|error| Error::io("create", path, error))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::WouldBlock) => watch.check()?,
                Err(TryLockError::Error(error)) => return Err(Error::io("lock", path, error)),
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing alone would not release it while a forked child has the descriptor.
        let _ = self.0.unlock();
    }
}
