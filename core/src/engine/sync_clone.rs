//! The clone that a git sync works in. It holds memories, so a purge must know of it.

use std::path::{Path, PathBuf};

use crate::support::{FileLock, is_server_url, paths};

/// The paths of the clone and its lock file.
pub struct SyncClone {
    pub folder: PathBuf,
    /// Held for as long as a sync uses the folder.
    pub lock: PathBuf,
}

impl SyncClone {
    /// The paths beside a store's file or, for a server, in memcore's home.
    pub fn beside(store: &Path) -> Self {
        let hash = blake3::hash(store.as_os_str().as_encoded_bytes()).to_hex();
        let in_home = || {
            paths::home_dir()
                .unwrap_or_else(|_| std::env::temp_dir())
                .join(format!("server-{}", &hash[..16]))
        };
        let store = if is_server_url(store) {
            &in_home()
        } else {
            store
        };
        let with_ending = |ending: &str| {
            let mut name = store.as_os_str().to_owned();
            name.push(ending);
            PathBuf::from(name)
        };
        Self {
            folder: with_ending("-sync"),
            lock: with_ending("-sync.lock"),
        }
    }

    /// Removes the clone of a sync that was killed. Returns whether there is none now.
    pub fn remove_if_abandoned(&self) -> bool {
        if self.folder.exists()
            && let Some(_lock) = FileLock::try_acquire(&self.lock)
        {
            // A failure shows in the result.
            let _ = std::fs::remove_dir_all(&self.folder);
        }
        !self.folder.exists()
    }
}
