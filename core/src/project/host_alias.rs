//! Resolves a machine's local aliases for a remote, so that every machine derives the same project.

use std::path::Path;

use gix_config::file::{Metadata, includes, init};
use gix_config::source::Kind;
use ssh2_config::{ParseRule, SshConfig};

use super::remote::{RemoteUrl, is_address, is_public_forge, normalise};

/// The repository name for a remote URL, after applying git's `insteadOf` and ssh's `HostName`.
///
/// A real host that is only redirected, to a mirror or an internal address, keeps its own name.
pub fn resolved_name(url: &str, git_dir: Option<&Path>) -> Option<String> {
    let typed = RemoteUrl::parse(url);
    if typed
        .as_ref()
        .is_some_and(|typed| is_public_forge(typed.host))
    {
        return normalise(url);
    }
    let rewritten = rewrite(url, git_dir);
    let is_alias_of = |real: &RemoteUrl<'_>| {
        typed
            .as_ref()
            .is_none_or(|typed| is_spelled_as_alias(typed.host, real.host))
    };
    let remote = rewritten
        .as_deref()
        .and_then(RemoteUrl::parse)
        .filter(is_alias_of)
        .or(typed)?;
    let is_alias = |real: &String| {
        // An address cannot name the project: tunnels to different servers may share one.
        !is_address(real)
            && (is_spelled_as_alias(remote.host, real) || domain_of(real) != domain_of(remote.host))
    };
    match remote
        .is_ssh()
        .then(|| ssh_host_name(remote.host))
        .flatten()
        .filter(is_alias)
    {
        Some(real) => RemoteUrl {
            host: &real,
            ..remote
        }
        .name(),
        None => remote.name(),
    }
}

/// Whether `typed` looks like an alias of `real`, as `work`, `github.com-work` and
/// `work.github.com` do.
fn is_spelled_as_alias(typed: &str, real: &str) -> bool {
    !typed.contains('.') || typed.contains(real) || is_public_forge(real)
}

fn domain_of(host: &str) -> Vec<&str> {
    host.rsplit('.').take(2).collect()
}

/// The `HostName` that `~/.ssh/config` gives a host.
pub fn ssh_host_name(host: &str) -> Option<String> {
    let config = SshConfig::parse_default_file(
        ParseRule::ALLOW_UNKNOWN_FIELDS | ParseRule::ALLOW_UNSUPPORTED_FIELDS,
    )
    .ok()?;
    Some(config.query(host).host_name?.replace("%h", host))
}

/// Rewrites the URL by the longest `url.<base>.insteadOf` prefix that it starts with, if any.
fn rewrite(url: &str, git_dir: Option<&Path>) -> Option<String> {
    let config = all_git_settings(git_dir)?;
    let mut rewrites = Vec::new();
    for section in config.sections_by_name("url")? {
        let Some(base) = section.header().subsection_name() else {
            continue;
        };
        let prefixes = section.values("insteadOf");
        let rests = prefixes
            .iter()
            .filter_map(|prefix| url.strip_prefix(&prefix.to_string()));
        rewrites.extend(rests.map(|rest| (rest.len(), format!("{base}{rest}"))));
    }
    rewrites
        .into_iter()
        .min_by_key(|(rest, _)| *rest)
        .map(|(_, url)| url)
}

/// Loads the system, user and repository git settings. Avoids `File::from_git_dir`, which would run
/// git to find more.
fn all_git_settings(git_dir: Option<&Path>) -> Option<gix_config::File> {
    let sources = [Kind::System, Kind::Global]
        .into_iter()
        .flat_map(Kind::sources);
    let shared = sources.filter_map(|source| {
        Some(
            Metadata::from(*source)
                .at(source.storage_location(&mut |name| std::env::var_os(name))?),
        )
    });
    let own =
        git_dir.map(|git_dir| Metadata::from(gix_config::Source::Local).at(git_dir.join("config")));
    let files = shared
        .chain(own)
        .filter(|file| file.path.as_ref().is_some_and(|path| path.is_file()));
    let home = dirs::home_dir();
    let paths = gix_config::path::interpolate::Context {
        home_dir: home.as_deref(),
        ..Default::default()
    };
    let conditions = includes::conditional::Context {
        git_dir,
        branch_name: None,
    };
    let options = init::Options {
        includes: includes::Options::follow(paths, conditions),
        ..Default::default()
    };
    gix_config::File::from_paths_metadata(files, options).ok()?
}
