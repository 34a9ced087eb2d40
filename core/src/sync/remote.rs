//! A git remote as a target.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::target::Target;
use crate::project::Git;
use crate::support::{Error, ErrorKind, FileLock, Result, Warning, Watch, paths};

const PROBE_TIMEOUT: Duration = Duration::from_secs(15);

/// For the clone alone: nothing of the remote's or the user's is to run, link or convert.
const SETTINGS: [&str; 7] = [
    "core.symlinks=false",
    "core.autocrlf=false",
    "core.hooksPath=.git/no-hooks",
    "commit.gpgsign=false",
    "gc.auto=0",
    "user.name=memcore",
    "user.email=memcore@localhost",
];

/// It is cloned afresh each time and then removed, so that no second copy of the memories stays on this machine.
pub struct Remote<'a> {
    url: String,
    clone: PathBuf,
    watch: &'a Watch,
    _lock: FileLock,
}

impl<'a> Remote<'a> {
    pub fn new(url: String, store: &Path, watch: &'a Watch) -> Result<Self> {
        let beside = |ending: &str| PathBuf::from(format!("{}{ending}", store.display()));
        Ok(Self {
            url,
            clone: beside("-sync"),
            watch,
            _lock: FileLock::acquire(&beside("-sync.lock"), watch)?,
        })
    }
}

impl Target for Remote<'_> {
    fn pull(&mut self) -> Result<&Path> {
        // A sync that was killed has left its clone.
        let _ = std::fs::remove_dir_all(&self.clone);
        paths::create_private_dir(&self.clone)?;
        let mut arguments = vec!["clone", "--quiet", "--no-local", "--depth=1"];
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
        Git::in_folder(&self.clone, self.watch)
            .run(&arguments)
            .map_err(advice)?;
        Ok(&self.clone)
    }

    fn push(&mut self) -> Result<bool> {
        let git = Git::in_folder(&self.clone, self.watch);
        git.run(&["add", "--all", "--force"])?;
        if git.run(&["status", "--porcelain"])?.is_empty() {
            return Ok(true);
        }
        git.run(&["commit", "--quiet", "--message", "Sync memories"])?;
        let was_overtaken = |error: &Error| {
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
        match git.run(&["push", "--quiet", "origin", "HEAD"]) {
            Err(error) if was_overtaken(&error) => Ok(false),
            pushed => pushed.map(|_| true),
        }
    }
}

impl Drop for Remote<'_> {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.clone);
    }
}

/// The URL under which a stranger would try the remote: without credentials, and for ssh over https.
fn anonymous_url(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://").unwrap_or(("scp", url));
    let (authority, path) = rest.split_once(if scheme == "scp" { ':' } else { '/' })?;
    let host = authority.rsplit('@').next()?;
    match scheme.to_ascii_lowercase().as_str() {
        "file" => None,
        own @ ("http" | "https" | "git") => Some(format!("{own}://{host}/{path}")),
        _ => Some(format!(
            "https://{}/{}",
            host.split(':').next()?,
            path.trim_start_matches('/')
        )),
    }
}

/// Refuses a remote that answers without credentials. Returns a warning if that could not be told.
pub fn check_private(url: &str, watch: &Watch) -> Result<Option<Warning>> {
    let Some(url) = anonymous_url(url) else {
        return Ok(None);
    };
    let home = tempfile::tempdir()
        .map_err(|error| Error::io("create a folder in", &std::env::temp_dir(), error))?;
    let mut git = Git::in_folder(home.path(), watch);
    git.timeout = PROBE_TIMEOUT;
    let answer = git.run_with(&["ls-remote", "--", &url], |command| {
        for name in [
            "GIT_ASKPASS",
            "SSH_ASKPASS",
            "GIT_CONFIG_COUNT",
            "GIT_CONFIG_PARAMETERS",
            "GIT_CONFIG_GLOBAL",
            "NETRC",
        ] {
            command.env_remove(name);
        }
        command
            .envs(["HOME", "XDG_CONFIG_HOME", "USERPROFILE"].map(|name| (name, home.path())))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_TERMINAL_PROMPT", "0");
    });
    let is_refusal = |error: &Error| {
        [
            "could not read Username",
            "Authentication failed",
            "error: 401",
            "error: 403",
            "not found",
            "access denied",
        ]
        .iter()
        .any(|sign| error.message().contains(sign))
    };
    match answer {
        Ok(_) => Err(Error::invalid(format!(
            "anyone can read {url}, so nothing was synced; make it private, or pass --allow-public"
        ))),
        Err(error) if is_refusal(&error) => Ok(None),
        Err(error) if error.kind() == ErrorKind::Io => Ok(Some(Warning::new(
            "privacy_unknown",
            format!(
                "it could not be told whether the remote is private ({error}); check that, and pass --allow-public to skip this"
            ),
        ))),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
#[test]
fn a_remote_is_tried_without_its_credentials() {
    for (url, expected) in [
        (
            "git@example.com:me/notes.git",
            Some("https://example.com/me/notes.git"),
        ),
        (
            "ssh://git@example.com:2222/me/notes",
            Some("https://example.com/me/notes"),
        ),
        (
            "https://me:secret@example.com:8443/notes",
            Some("https://example.com:8443/notes"),
        ),
        ("file:///srv/notes.git", None),
    ] {
        assert_eq!(anonymous_url(url).as_deref(), expected);
    }
}
