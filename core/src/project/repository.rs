//! Finds a repository and its remote by reading git's files.
//!
//! Running `git` would cost a process on every call, and would give another answer where git is
//! missing or distrusts the folder's owner.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::text_of_file;

pub struct Repository {
    /// The checkout that holds the folder, which may be a linked worktree.
    pub worktree: PathBuf,
    pub main_worktree: PathBuf,
    /// The folder that holds the repository's `config`.
    pub git_dir: PathBuf,
    pub remote: Option<String>,
}

impl Repository {
    /// The repository that a folder belongs to.
    pub fn containing(folder: &Path) -> Option<Self> {
        Self::nearest(folder).filter(|repository| repository.owns(folder))
    }

    /// Whether `folder` belongs to this repository. A repository at or above the home folder is
    /// taken to hold dotfiles, so the non-hidden folders in the home folder do not belong to it.
    pub fn owns(&self, folder: &Path) -> bool {
        let Some(home) = dirs::home_dir()
            .and_then(|home| home.canonicalize().ok())
            .filter(|home| home.starts_with(&self.worktree))
        else {
            return true;
        };
        let first_name = folder
            .strip_prefix(&home)
            .ok()
            .and_then(|below| below.iter().next());
        first_name.is_none_or(|name| name.as_encoded_bytes().starts_with(b"."))
    }

    /// The innermost repository at or above a folder, whether or not the folder belongs to it.
    pub fn nearest(folder: &Path) -> Option<Self> {
        let (worktree, git_dir) = folder
            .ancestors()
            .find_map(|dir| Some((dir, git_dir_of(dir)?)))?;
        let shared = text_of_file(&git_dir.join("commondir"))
            .and_then(|to| fs::canonicalize(git_dir.join(to.trim())).ok());
        let main_worktree = match &shared {
            Some(shared) if shared.ends_with(".git") => shared.parent()?.to_owned(),
            Some(bare) => bare.clone(),
            None => worktree.to_owned(),
        };
        let git_dir = shared.unwrap_or(git_dir);
        Some(Self {
            worktree: worktree.to_owned(),
            main_worktree,
            remote: remote_url(&git_dir),
            git_dir,
        })
    }
}

/// `.git` is a folder in a main worktree, and a pointer file in a linked one or a submodule.
fn git_dir_of(worktree: &Path) -> Option<PathBuf> {
    let dot_git = worktree.join(".git");
    if dot_git.join("HEAD").is_file() {
        return Some(dot_git);
    }
    let pointer = text_of_file(&dot_git)?;
    Some(worktree.join(pointer.strip_prefix("gitdir:")?.trim()))
}

/// The first URL of `origin`, else of the first remote, as the repository's own file spells it.
fn remote_url(git_dir: &Path) -> Option<String> {
    let config =
        gix_config::File::from_path_no_includes(git_dir.join("config"), gix_config::Source::Local)
            .ok()?;
    let remotes = config.sections_by_name("remote")?.filter_map(|section| {
        let is_origin = section.header().subsection_name()? == "origin";
        Some((is_origin, section.values("url").first()?.to_string()))
    });
    remotes
        .min_by_key(|(is_origin, _)| !is_origin)
        .map(|(_, url)| url.trim().to_owned())
}
