//! Default locations, checks on paths, and files that only their owner can read.

use std::fs;
use std::path::{Path, PathBuf};

use super::error::{Error, ErrorKind, Result};

/// An environment variable, with an empty value read as unset.
pub(crate) fn env_text(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn env_path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(|value| expand_home(Path::new(&value)))
}

/// Expands a leading `~`. Paths from settings files and library calls have not been through a
/// shell.
pub(crate) fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

fn no_folder(variable: &str) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("this user has no home folder; set {variable}"),
    )
}

/// Returns memcore's home folder: `MEMCORE_HOME`, by default `~/.memcore`.
pub fn home_dir() -> Result<PathBuf> {
    env_path("MEMCORE_HOME")
        .or_else(|| Some(dirs::home_dir()?.join(".memcore")))
        .ok_or_else(|| no_folder("MEMCORE_HOME"))
}

/// Returns the path of the default store: `MEMCORE_DB`, by default `memories.db` in [`home_dir`].
pub fn default_store_path() -> Result<PathBuf> {
    env_path("MEMCORE_DB").map_or_else(|| Ok(home_dir()?.join("memories.db")), Ok)
}

/// Returns the folder for prepared models: `MEMCORE_CACHE`, by default `memcore` in the user's
/// cache folder.
pub fn cache_dir() -> Result<PathBuf> {
    env_path("MEMCORE_CACHE")
        .or_else(|| Some(dirs::cache_dir()?.join("memcore")))
        .ok_or_else(|| no_folder("MEMCORE_CACHE"))
}

/// Refuses a URL or a database connection string that was given as a path. It may hold a password,
/// so the error does not quote it.
pub(crate) fn check_local(path: &Path) -> Result<()> {
    let text = path.to_string_lossy();
    // Docker's `--env-file` and cmd's `set` keep the quotes around a value.
    let text = text.trim_start_matches(['"', '\'', '`', '“', '‘']);
    let is_scheme = |scheme: &str| {
        scheme.len() > 1
            && scheme
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "+-.:".contains(c))
    };
    let is_url = text
        .trim_start()
        .split_once("://")
        .is_some_and(|(scheme, _)| is_scheme(scheme));
    let is_setting = |part: &str| {
        ["host=", "dbname=", "password=", "server="]
            .iter()
            .any(|name| part.to_ascii_lowercase().starts_with(name))
    };
    let is_connection_string = text.contains([' ', ';'])
        && text
            .split([' ', ';'])
            .filter(|part| is_setting(part))
            .count()
            > 1;
    // A path library has taken one slash out of a URL.
    let is_mangled_url = text.starts_with("postgres:/") || text.starts_with("postgresql:/");
    if is_url || is_mangled_url || is_connection_string {
        return Err(Error::invalid(
            "that is a URL or a connection string; give a local path, such as memories.db. Only a \
             store can be on a server, named by a string such as postgres://HOST/DATABASE, \
             with no quotes in it",
        ));
    }
    Ok(())
}

pub(crate) fn create_private_dir(path: &Path) -> Result<()> {
    check_local(path)?;
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
        .recursive(true)
        .create(path)
        .map_err(|error| Error::io("create the folder", path, error))
}

pub(crate) fn private_file_options() -> fs::OpenOptions {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// `network` or `cloud-synced`, if the path seems to be on such storage.
pub(crate) fn shared_storage(path: &Path) -> Option<&'static str> {
    const SYNCED: [&str; 8] = [
        "dropbox",
        "onedrive",
        "google drive",
        "googledrive",
        "mobile documents",
        "icloud",
        "cloudstorage",
        "nextcloud",
    ];
    const NETWORK: [&str; 9] = [
        "nfs",
        "cifs",
        "smb",
        "9p",
        "ceph",
        "afs",
        "lustre",
        "fuse.sshfs",
        "fuse.rclone",
    ];
    let names = path
        .iter()
        .map(|name| name.to_string_lossy().to_lowercase())
        .collect::<Vec<_>>();
    if names
        .iter()
        .any(|name| SYNCED.iter().any(|service| name.starts_with(service)))
    {
        return Some("cloud-synced");
    }
    let table = fs::read_to_string("/proc/mounts").unwrap_or_default();
    let mounts = table
        .lines()
        .filter_map(|line| line.split_once(' ')?.1.split_once(' '));
    let innermost = mounts
        .filter(|(point, _)| path.starts_with(point.replace("\\040", " ")))
        .max_by_key(|(point, _)| point.len());
    let is_mounted =
        innermost.is_some_and(|(_, kind)| NETWORK.iter().any(|network| kind.starts_with(network)));
    (is_mounted || path.to_string_lossy().starts_with(r"\\?\UNC")).then_some("network")
}

/// The folder that holds `path`, which is `.` for a bare file name.
pub(crate) fn parent_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}
