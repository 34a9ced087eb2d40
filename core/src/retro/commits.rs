//! Reads the user's commits from a checkout.

use std::path::Path;

use crate::model::{Line, Section};
use crate::project::Git;
use crate::support::{Result, Timestamp, Watch};
use crate::text::truncate;

/// The commits from `start` until before `end`, on any local branch. If git has a `user.email`
/// there, only that author's commits count.
pub fn between(
    checkout: &Path,
    (start, end): (Timestamp, Timestamp),
    watch: &Watch,
) -> Result<Vec<Line>> {
    let git = Git::in_folder(checkout, watch);
    let author = git
        .run(&["config", "user.email"])
        .unwrap_or_default()
        .trim()
        .to_lowercase();
    // The log gives each address as `.mailmap` rewrites it.
    let name = git.run(&["config", "user.name"]).unwrap_or_default();
    let mapped = git
        .run(&[
            "check-mailmap",
            "--",
            &format!("{} <{author}>", name.trim()),
        ])
        .unwrap_or_default();
    let author = mapped
        .trim()
        .strip_suffix('>')
        .and_then(|contact| contact.rsplit_once('<'))
        .map_or(author, |(_, address)| address.to_lowercase());
    // `--since` filters by committer date, which is never before the author date.
    let since = format!("--since={start}");
    let log = git.run(&[
        "log",
        "--branches",
        "--no-merges",
        "--no-show-signature",
        "--no-color",
        &since,
        "--format=%H %at %aE %s",
    ])?;
    let commit = |entry: &str| {
        let [hash, seconds, email, subject] = entry.splitn(4, ' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let at = Timestamp::from_micros(seconds.parse::<i64>().ok()?.checked_mul(1_000_000)?);
        ((start..end).contains(&at) && (author.is_empty() || email.to_lowercase() == author)).then(
            || {
                Line::new(
                    Section::Commits,
                    at,
                    truncate(subject, 200),
                    hash,
                    subject.len().min(72) as u32,
                )
            },
        )
    };
    Ok(log.lines().filter_map(commit).collect())
}
