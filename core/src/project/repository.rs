//! Finds a repository and its remote by reading git's files.
//!
//! Running `git` would cost a process on every call, and would give another answer where git is
//! missing or distrusts the folder's owner.

use std::fs;
use std::path::{Path, PathBuf};

pub struct Repository {
    /// The checkout that holds the folder, which may be a linked one.
    pub worktree: PathBuf,
    pub main_worktree: PathBuf,
    pub remote: Option<String>,
}

impl Repository {
    pub fn containing(folder: &Path) -> Option<Self> {
        let (worktree, git_dir) = folder
            .ancestors()
            .find_map(|dir| Some((dir, git_dir_of(dir)?)))?;
        let shared = fs::read_to_string(git_dir.join("commondir"))
            .ok()
            .and_then(|to| fs::canonicalize(git_dir.join(to.trim())).ok());
        let main_worktree = match &shared {
            Some(shared) if shared.ends_with(".git") => shared.parent()?.to_owned(),
            Some(bare) => bare.clone(),
            None => worktree.to_owned(),
        };
        let config = fs::read(shared.unwrap_or(git_dir).join("config")).unwrap_or_default();
        Some(Self {
            worktree: worktree.to_owned(),
            main_worktree,
            remote: remote_url(&String::from_utf8_lossy(&config)),
        })
    }
}

/// `.git` is a folder in a main worktree, and a pointer file in a linked one or a submodule.
fn git_dir_of(worktree: &Path) -> Option<PathBuf> {
    let dot_git = worktree.join(".git");
    if dot_git.join("HEAD").is_file() {
        return Some(dot_git);
    }
    let pointer = fs::read_to_string(dot_git).ok()?;
    Some(worktree.join(pointer.strip_prefix("gitdir:")?.trim()))
}

/// The URL of `origin`, else of the first remote.
fn remote_url(config: &str) -> Option<String> {
    let mut remote = None;
    let mut urls = Vec::new();
    for line in config.lines().map(str::trim) {
        if let Some(section) = line.strip_prefix('[') {
            let is_remote = section
                .get(..7)
                .is_some_and(|word| word.eq_ignore_ascii_case("remote "));
            remote = section.split('"').nth(1).filter(|_| is_remote);
        } else if let (Some(remote), Some((name, value))) = (remote, line.split_once('='))
            && name.trim().eq_ignore_ascii_case("url")
        {
            urls.push((remote, config_value(value.trim())));
        }
    }
    urls.iter()
        .find(|(name, _)| *name == "origin")
        .or(urls.first())
        .map(|(_, url)| url.clone())
}

fn config_value(raw: &str) -> String {
    let value = match raw.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => raw.split(['#', ';']).next(),
    };
    value.unwrap_or(raw).trim().replace(r"\\", r"\")
}
