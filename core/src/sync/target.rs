//! Where the synced files are kept: a folder or a git remote.

use std::path::{Path, PathBuf};

use super::pass::SyncRequest;
use super::public_remote::check_private;
use super::remote::Remote;
use super::sync_dir;
use crate::support::{Error, ErrorKind, FileLock, Result, Warning, Watch, is_server_url, paths};

/// A place that machines exchange files through.
pub trait Target {
    /// Returns a local folder with the target's current files, for the caller to read and change.
    fn pull(&mut self) -> Result<&Path>;
    /// Publishes the changes. Returns false if another machine pushed first, in which case the sync
    /// must start again.
    fn push(&mut self) -> Result<bool>;
}

struct Folder {
    path: PathBuf,
    _lock: Option<FileLock>,
}

impl Target for Folder {
    fn pull(&mut self) -> Result<&Path> {
        Ok(&self.path)
    }

    fn push(&mut self) -> Result<bool> {
        Ok(true)
    }
}

/// Opens a URL or a bare repository as a git remote, and any other path as a folder. `store` is the
/// path of the store's file.
pub fn open<'a>(
    name: &str,
    store: &Path,
    request: &SyncRequest,
    watch: &'a Watch,
    warnings: &mut Vec<Warning>,
) -> Result<Box<dyn Target + 'a>> {
    let path = paths::expand_home(name.trim().as_ref());
    let name = name.trim();
    if name.is_empty()
        || name.starts_with('-')
        || is_server_url(&path)
        || pattern!("^[A-Za-z0-9]+::").is_match(name)
    {
        return Err(Error::invalid(
            "that is no target; give a folder, or a git URL such as \
             git@github.com:you/memories.git",
        ));
    }
    let absolute = || std::path::absolute(&path).map_err(|error| Error::io("find", &path, error));
    if name.contains("://") || (pattern!(r"^[^/\\]{2,}:").is_match(name) && !path.exists()) {
        if !request.allow_public && !request.pull_only {
            warnings.extend(check_private(name, watch)?);
        }
        Ok(Box::new(Remote::new(name.to_owned(), store, watch)?))
    } else if (path.join("HEAD").is_file() && path.join("objects").is_dir())
        || (name.trim_end_matches('/').ends_with(".git") && !path.exists())
    {
        Ok(Box::new(Remote::new(
            absolute()?.to_string_lossy().into_owned(),
            store,
            watch,
        )?))
    } else if path.is_file() || !paths::parent_of(&absolute()?).is_dir() {
        Err(Error::invalid(format!(
            "{} is a file, or its parent is missing; check the path, and that its drive is there",
            path.display()
        )))
    } else if request.pull_only {
        Ok(Box::new(Folder { path, _lock: None }))
    } else {
        paths::create_private_dir(&path)?;
        // Some shared folders do not support locks, and sync is correct without one.
        let is_link = path.join(sync_dir::LOCK).is_symlink();
        let lock = match (!is_link)
            .then(|| FileLock::acquire(&path.join(sync_dir::LOCK), watch))
            .transpose()
        {
            Err(error) if error.kind() == ErrorKind::Io => None,
            lock => lock?,
        };
        Ok(Box::new(Folder { path, _lock: lock }))
    }
}
