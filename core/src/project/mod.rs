//! Project identity: the name under which a repository's or a folder's memories are kept.

mod git_command;
mod remote;
mod repository;

use std::path::{Path, PathBuf};

pub(crate) use self::git_command::Git;
use crate::support::{Error, Result, paths};

/// The reserved project for what holds everywhere.
pub const GLOBAL: &str = "global";
/// How far a chain of clones is followed, since it may be a circle.
const MAX_LOCAL_CLONES: u32 = 4;

/// The project name for a git URL or a folder, as the command line derives it there.
///
/// ```
/// assert_eq!(memcore::project_id("git@github.com:acme/gateway.git")?, "github.com/acme/gateway");
/// # Ok::<(), memcore::Error>(())
/// ```
pub fn project_id(url_or_path: &str) -> Result<String> {
    let path = paths::expand_home(Path::new(url_or_path));
    if !url_or_path.is_empty() && path.exists() {
        return Ok(Derived::from_path(&path)?.name);
    }
    remote::normalise(url_or_path).ok_or_else(|| {
        Error::invalid(
            "that is neither a git URL nor a folder that exists; pass one such as https://github.com/owner/repo",
        )
    })
}

/// The root of the git checkout that holds a folder, if one does.
pub fn checkout_of(folder: &Path) -> Option<PathBuf> {
    repository::Repository::containing(folder).map(|repository| repository.worktree)
}

/// The project of a folder that is gone: that of the checkout it was in, else its own path.
pub(crate) fn of_missing_folder(folder: &str) -> String {
    let checkout = Some(Path::new(folder))
        .filter(|folder| folder.is_absolute())
        .and_then(checkout_of);
    checkout
        .and_then(|root| Derived::from_path(&root).ok())
        .map_or_else(|| folder.to_owned(), |derived| derived.name)
}

/// A project found from a place on disk.
pub(crate) struct Derived {
    pub name: String,
    /// What the repository was called before it had a remote.
    pub former_name: Option<String>,
}

impl Derived {
    pub fn from_path(path: &Path) -> Result<Self> {
        Self::through_clones(path, MAX_LOCAL_CLONES)
    }

    fn through_clones(path: &Path, clones: u32) -> Result<Self> {
        let path = std::fs::canonicalize(path)
            .map_err(|error| Error::io("resolve the folder", path, error))?;
        let folder = if path.is_dir() {
            &path
        } else {
            paths::parent_of(&path)
        };
        let Some(repository) = repository::Repository::containing(folder) else {
            return Ok(Self {
                name: path_name(folder),
                former_name: None,
            });
        };
        let root = path_name(&repository.main_worktree);
        Ok(
            match repository
                .remote
                .and_then(|url| remote_name(&url, &repository.main_worktree, clones))
            {
                Some(name) if name != root => Self {
                    name,
                    former_name: Some(root),
                },
                _ => Self {
                    name: root,
                    former_name: None,
                },
            },
        )
    }
}

/// A clone of a checkout on this machine belongs to that checkout's project.
fn remote_name(url: &str, worktree: &Path, clones: u32) -> Option<String> {
    let local = PathBuf::from(url.strip_prefix("file://").unwrap_or(url));
    match std::fs::canonicalize(worktree.join(&local)) {
        Ok(path) => match path
            .parent()
            .filter(|_| path.ends_with(".git"))
            .unwrap_or(&path)
        {
            checkout if clones > 0 && checkout.join(".git").exists() => {
                Some(Derived::through_clones(checkout, clones - 1).ok()?.name)
            }
            bare => Some(path_name(bare)),
        },
        Err(_) if local.is_absolute() => Some(path_name(&local)),
        Err(_) => remote::normalise(url),
    }
}

fn path_name(path: &Path) -> String {
    match path.to_str() {
        Some(text) => text.strip_prefix(r"\\?\").unwrap_or(text).to_owned(),
        // Escaped, because a lossy conversion could give two folders one name.
        None => path
            .as_os_str()
            .as_encoded_bytes()
            .escape_ascii()
            .to_string(),
    }
}
