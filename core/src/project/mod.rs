//! Project identity: the name under which a repository's or a folder's memories are kept.

mod git_command;
mod host_alias;
mod remote;
mod repository;

use std::path::{Path, PathBuf};

pub(crate) use self::git_command::Git;
use self::host_alias::resolved_name;
pub(crate) use self::host_alias::ssh_host_name;
pub(crate) use self::remote::{RemoteUrl, corrected_name, web_url};
use self::repository::Repository;
use crate::support::{Error, Result, paths};

pub use crate::model::GLOBAL;
/// The most local clones to follow in a chain, which may be a cycle.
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
        return Ok(DerivedName::from_path(&path)?.name);
    }
    resolved_name(url_or_path, None).ok_or_else(|| {
        Error::invalid(
            "that is neither a git URL nor a folder that exists; pass one such as \
             https://github.com/owner/repo",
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
        .and_then(|root| DerivedName::from_path(&root).ok())
        .map_or_else(|| folder.to_owned(), |derived| derived.name)
}

/// Whether a derived name is a folder's path, and not that of a git remote.
pub(crate) fn is_folder_name(name: &str) -> bool {
    Path::new(name).has_root()
}

/// The error for a folder that has no remote, where the store is on a server.
pub(crate) fn no_shared_name() -> Error {
    Error::invalid(
        "a store on a server needs a project name that every host agrees on, and there is no \
         git remote to take one from; pass a project, or set MEMCORE_PROJECT",
    )
}

/// The project that is derived from a path, with the names that it may have had before.
#[derive(Clone, Default)]
pub(crate) struct DerivedName {
    pub name: String,
    /// What the repository was called before it had a remote.
    pub former_name: Option<String>,
    /// What memcore 0.1.0 called the repository, if that differs.
    pub first_release_name: Option<String>,
    /// The project of the dotfiles repository in which memcore 0.1.0 grouped this folder with
    /// others.
    pub shared_name: Option<String>,
}

impl DerivedName {
    pub fn from_path(path: &Path) -> Result<Self> {
        Self::through_clones(path, MAX_LOCAL_CLONES)
    }

    /// The names under which this folder's memories may have been kept or excluded.
    pub fn earlier_names(&self) -> impl Iterator<Item = &String> {
        [
            &self.former_name,
            &self.first_release_name,
            &self.shared_name,
        ]
        .into_iter()
        .flatten()
    }

    /// The project of the checkout that encloses the folder's own checkout, as for a submodule.
    pub fn enclosing(folder: &Path) -> Option<String> {
        let above = match Repository::containing(folder) {
            Some(own) => Repository::nearest(own.worktree.parent()?),
            None => Repository::nearest(folder),
        };
        Some(Self::of_repository(&above?, MAX_LOCAL_CLONES).name)
    }

    /// Derives the project, following at most `clones` remotes that are local checkouts.
    fn through_clones(path: &Path, clones: u32) -> Result<Self> {
        let path = std::fs::canonicalize(path)
            .map_err(|error| Error::io("resolve the folder", path, error))?;
        let folder = if path.is_dir() {
            &path
        } else {
            paths::parent_of(&path)
        };
        Ok(match Repository::nearest(folder) {
            Some(repository) if repository.owns(folder) => Self::of_repository(&repository, clones),
            dotfiles => Self {
                name: path_name(folder),
                shared_name: dotfiles.map(|dotfiles| Self::of_repository(&dotfiles, clones).name),
                ..Self::default()
            },
        })
    }

    fn of_repository(repository: &Repository, clones: u32) -> Self {
        let root = path_name(&repository.main_worktree);
        match repository
            .remote
            .as_ref()
            .and_then(|url| Self::of_remote(url, repository, clones))
        {
            Some(remote) if remote.name != root => Self {
                former_name: Some(root),
                ..remote
            },
            _ => Self {
                name: root,
                ..Self::default()
            },
        }
    }

    /// A clone of a checkout on this machine belongs to that checkout's project.
    fn of_remote(url: &str, repository: &Repository, clones: u32) -> Option<Self> {
        let named = |name| {
            Some(Self {
                name,
                ..Self::default()
            })
        };
        let local = PathBuf::from(url.strip_prefix("file://").unwrap_or(url));
        match std::fs::canonicalize(repository.main_worktree.join(&local)) {
            Ok(path) => match path
                .parent()
                .filter(|_| path.ends_with(".git"))
                .unwrap_or(&path)
            {
                checkout if clones > 0 && checkout.join(".git").exists() => {
                    Self::through_clones(checkout, clones - 1).ok()
                }
                bare => named(path_name(bare)),
            },
            Err(_) if local.is_absolute() => named(path_name(&local)),
            Err(_) => {
                let name = resolved_name(url, Some(&repository.git_dir))?;
                let first_release_name =
                    RemoteUrl::parse(url).and_then(|url| url.first_release_name());
                Some(Self {
                    first_release_name: first_release_name.filter(|old| *old != name),
                    name,
                    ..Self::default()
                })
            }
        }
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
