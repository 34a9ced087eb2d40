//! Refuses a git remote that anyone can read.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::project;
use crate::project::{Git, RemoteUrl};
use crate::support::{Error, ErrorKind, Result, Warning, Watch};

const CHECK_TIMEOUT: Duration = Duration::from_secs(15);

/// What git says when a server wants credentials, or hides a private repository.
const REFUSALS: [&str; 6] = [
    "could not read Username",
    "Authentication failed",
    "error: 401",
    "error: 403",
    "not found",
    "access denied",
];

/// Fails if the remote is readable without credentials. Returns a warning if the check is
/// inconclusive.
pub fn check_private(url: &str, watch: &Watch) -> Result<Option<Warning>> {
    let scratch = tempfile::tempdir()
        .map_err(|error| Error::io("create a folder in", &std::env::temp_dir(), error))?;
    let mut inconclusive = None;
    for destination in destinations(url, scratch.path(), watch)? {
        let mut failure = None;
        let mut is_private = false;
        for url in anonymous_urls(&destination, real_hosts) {
            match ask_anonymously(&url, scratch.path(), watch) {
                Ok(_) => {
                    return Err(Error::invalid(format!(
                        "anyone can read {url}, so nothing was synced; make it private, or \
                         pass the option `allow_public`"
                    )));
                }
                Err(error) if REFUSALS.iter().any(|sign| error.message().contains(sign)) => {
                    is_private = true
                }
                Err(error) if error.kind() == ErrorKind::Io => failure = Some(error),
                Err(error) => return Err(error),
            }
        }
        inconclusive = inconclusive.or(failure.filter(|_| !is_private));
    }
    Ok(inconclusive.map(|error| {
        let message = format!(
            "it could not be told whether the remote is private ({error}); check that, and \
             pass the option `allow_public` to skip this"
        );
        Warning::new("privacy_unknown", message)
    }))
}

/// The URLs that git really fetches from and pushes to, after the user's `insteadOf` and
/// `pushInsteadOf`.
fn destinations(url: &str, scratch: &Path, watch: &Watch) -> Result<BTreeSet<String>> {
    Git::in_folder(scratch, watch).run(&["init", "--quiet", "resolve"])?;
    let repository = scratch.join("resolve");
    let git = Git::in_folder(&repository, watch);
    git.run(&["remote", "add", "--", "origin", url])?;
    let fetched = git.run(&["remote", "get-url", "origin"])?;
    let pushed = git.run(&["remote", "get-url", "--push", "origin"])?;
    Ok([fetched, pushed]
        .iter()
        .map(|url| url.trim().to_owned())
        .collect())
}

/// The real host names behind an ssh host, which may be an alias. `ssh -G` is exact, and the ssh
/// config file covers machines without ssh.
fn real_hosts(host: &str) -> BTreeSet<String> {
    let output = Command::new("ssh")
        .args(["-G", "--", host])
        .stdin(Stdio::null())
        .output();
    let settings = output
        .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
        .unwrap_or_default();
    let by_ssh = settings
        .lines()
        .find_map(|line| line.strip_prefix("hostname "))
        .map(str::to_owned);
    let mut hosts: BTreeSet<String> = by_ssh
        .into_iter()
        .chain(project::ssh_host_name(host))
        .filter(|real| real != host)
        .collect();
    // A name with a dot may be the server's public name, whatever ssh connects to.
    if hosts.is_empty() || host.contains('.') {
        hosts.insert(host.to_owned());
    }
    hosts
}

/// The URLs that an anonymous user would try: without credentials, and with https in place of ssh.
fn anonymous_urls(url: &str, real_hosts: impl Fn(&str) -> BTreeSet<String>) -> Vec<String> {
    let Some(RemoteUrl {
        scheme,
        authority,
        host,
        path,
    }) = RemoteUrl::parse(url)
    else {
        return Vec::new();
    };
    match scheme.to_ascii_lowercase().as_str() {
        "file" => Vec::new(),
        own @ ("http" | "https" | "git") => vec![format!("{own}://{authority}/{path}")],
        _ => real_hosts(host)
            .iter()
            .map(|host| project::web_url(host, path))
            .collect(),
    }
}

/// Lists the remote's branches with none of the user's settings or credentials.
fn ask_anonymously(url: &str, empty_home: &Path, watch: &Watch) -> Result<String> {
    let mut git = Git::in_folder(empty_home, watch);
    git.timeout = CHECK_TIMEOUT;
    git.run_with(&["ls-remote", "--", url], |command| {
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
            .envs(["HOME", "XDG_CONFIG_HOME", "USERPROFILE"].map(|name| (name, empty_home)))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_TERMINAL_PROMPT", "0");
    })
}

#[cfg(test)]
#[test]
fn a_remote_is_tried_on_its_real_host_without_credentials() {
    let real_hosts = |host: &str| BTreeSet::from([host.replace("work", "example.com")]);
    for (url, expected) in [
        (
            "git@example.com:me/notes.git",
            "https://example.com/me/notes.git",
        ),
        ("git@work:me/notes", "https://example.com/me/notes"),
        (
            "ssh://git@example.com:2222/me/notes",
            "https://example.com/me/notes",
        ),
        (
            "ssh://git@ssh.github.com:443/me/notes",
            "https://github.com/me/notes",
        ),
        (
            "git@ssh.dev.azure.com:v3/org/team/notes",
            "https://dev.azure.com/org/team/_git/notes",
        ),
        (
            "https://me:secret@example.com:8443/notes",
            "https://example.com:8443/notes",
        ),
        ("file:///srv/notes.git", ""),
        ("/srv/notes.git", ""),
    ] {
        assert_eq!(anonymous_urls(url, real_hosts).concat(), expected);
    }
}
