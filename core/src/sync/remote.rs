//! A git remote as a target.

use std::path::{Path, PathBuf};

use super::target::Target;
use crate::engine::SyncClone;
use crate::project::Git;
use crate::support::{Error, FileLock, Result, Watch, paths};

/// Git settings for the clone only. They stop the remote's content and the user's settings from
/// running programs, creating symlinks or converting line endings.
const SETTINGS: [&str; 7] = [
    "core.symlinks=false",
    "core.autocrlf=false",
    "core.hooksPath=.git/no-hooks",
    "commit.gpgsign=false",
    "gc.auto=0",
    "user.name=memcore",
    "user.email=memcore@localhost",
];

/// A git remote. Each sync makes a fresh clone and then removes it, so that no second copy of the
/// memories stays on this machine.
pub struct Remote<'a> {
    url: String,
    clone: PathBuf,
    watch: &'a Watch,
    _lock: FileLock,
}

impl<'a> Remote<'a> {
    pub fn new(url: String, store: &Path, watch: &'a Watch) -> Result<Self> {
        let SyncClone { folder, lock } = SyncClone::beside(store);
        paths::create_private_dir(paths::parent_of(&lock))?;
        Ok(Self {
            url,
            clone: folder,
            watch,
            _lock: FileLock::acquire(&lock, watch)?,
        })
    }
}

impl Target for Remote<'_> {
    fn pull(&mut self) -> Result<&Path> {
        // A sync that was killed may have left its clone behind.
        let _ = std::fs::remove_dir_all(&self.clone);
        paths::create_private_dir(&self.clone)?;
        // Fix the branch and remote names, which machines must agree on whatever the user's git
        // settings say.
        let mut arguments = vec!["-c", "init.defaultBranch=main", "clone", "--origin=origin"];
        arguments.extend(["--quiet", "--no-local", "--depth=1", "--no-single-branch"]);
        arguments.extend(
            SETTINGS
                .iter()
                .flat_map(|setting| ["--config", setting])
                .chain(["--", &self.url, "."]),
        );
        let advice = |error: Error| {
            Error::new(
                error.kind(),
                format!("{error}; check that the repository exists, and that git can reach it"),
            )
        };
        let git = Git::in_folder(&self.clone, self.watch);
        git.run(&arguments).map_err(advice)?;
        check_out_existing_branch(&git)?;
        Ok(&self.clone)
    }

    fn push(&mut self) -> Result<bool> {
        let git = Git::in_folder(&self.clone, self.watch);
        git.run(&["add", "--all", "--force"])?;
        if git.run(&["status", "--porcelain"])?.is_empty() {
            return Ok(true);
        }
        git.run(&["commit", "--quiet", "--message", "Sync memories"])?;
        let lost_race = |error: &Error| {
            [
                "fetch first",
                "non-fast-forward",
                "cannot lock ref",
                "failed to update ref",
                "incorrect old value",
                "reference already exists",
            ]
            .iter()
            .any(|sign| error.message().contains(sign))
        };
        let branch = git.run(&["symbolic-ref", "HEAD"])?;
        match git.run(&[
            "push",
            "--quiet",
            "origin",
            &format!("HEAD:{}", branch.trim()),
        ]) {
            Err(error) if lost_race(&error) => Ok(false),
            pushed => pushed.map(|_| true),
        }
    }
}

impl Drop for Remote<'_> {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.clone);
    }
}

/// Checks out an existing branch, preferring `main` and then `master`. Git checks out nothing if
/// the remote's HEAD names a branch that does not exist.
fn check_out_existing_branch(git: &Git<'_>) -> Result<()> {
    let references = git.run(&["for-each-ref", "--format=%(refname)"])?;
    if references
        .lines()
        .any(|name| name.starts_with("refs/heads/"))
    {
        return Ok(());
    }
    let branches = references
        .lines()
        .filter_map(|name| name.strip_prefix("refs/remotes/origin/"));
    let Some(branch) = branches
        .filter(|name| *name != "HEAD")
        .min_by_key(|name| (*name != "main", *name != "master"))
    else {
        return Ok(());
    };
    git.run(&[
        "checkout",
        "--quiet",
        "-B",
        branch,
        &format!("refs/remotes/origin/{branch}"),
    ])
    .map(drop)
}
