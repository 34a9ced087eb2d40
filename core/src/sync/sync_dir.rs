//! Reads and writes the files of a sync target.
//!
//! File names are sanitized and symlinks are never followed, so nothing outside the target is read
//! or written.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::support::{Error, ErrorKind, Result, limits, paths, to_text};

/// A larger file in a target is skipped, so that it cannot exhaust memory.
const MAX_FILE_BYTES: usize = 256 << 20;
/// The lock file in a folder target.
pub const LOCK: &str = ".memcore-lock";
/// The prefix of temporary files, which are renamed into place once complete.
const TEMP_PREFIX: &str = ".memcore-draft-";
/// The file that marks a folder as a sync target, and records its layout version.
const MARKER: &str = "memcore-sync.json";
const LAYOUT: u64 = 1;

/// The folder that holds a target's files. All paths given to it are relative to its root.
pub struct SyncDir<'a> {
    root: &'a Path,
    /// How many files have been written or removed.
    pub changed: u64,
    /// Whether the folder had no marker file before it was opened.
    pub is_new: bool,
    /// If set, writing does nothing.
    pub is_read_only: bool,
}

/// A portable file name for any text. A hash is appended if the text had to be altered or might
/// collide on a case-insensitive file system.
pub fn safe_name(name: &str) -> String {
    let kept: String = name
        .chars()
        .take(80)
        .map(|c| {
            if c.is_ascii_alphanumeric() || "-_".contains(c) {
                c.to_ascii_lowercase()
            } else {
                '_'
            }
        })
        .collect();
    let is_device = pattern!("^(?:con|prn|aux|nul|com[0-9]|lpt[0-9])$").is_match(&kept);
    if kept == name && !is_device {
        kept
    } else {
        format!("{kept}-{}", &blake3::hash(name.as_bytes()).to_hex()[..10])
    }
}

impl<'a> SyncDir<'a> {
    /// Opens the folder, and marks it as a target if it is new. Fails if its layout is newer.
    pub fn open(root: &'a Path, is_read_only: bool) -> Result<Self> {
        let mut dir = Self {
            root,
            changed: 0,
            is_new: false,
            is_read_only,
        };
        if !is_read_only {
            dir.remove_temp_files();
        }
        match dir
            .read::<serde_json::Value>(MARKER.as_ref())?
            .pop()
            .map(|marker| marker["memcore_sync"].as_u64())
        {
            None if is_read_only => {
                return Err(Error::not_found(
                    "nothing has been synced to that target, so there is nothing to pull; check its spelling",
                ));
            }
            None => {
                dir.write(
                    MARKER.as_ref(),
                    &[serde_json::json!({"memcore_sync": LAYOUT})],
                )?;
                dir.is_new = true;
            }
            Some(Some(LAYOUT)) => {}
            Some(_) => {
                return Err(Error::new(
                    ErrorKind::NewerSchema,
                    "a newer memcore has written to this target; upgrade memcore",
                ));
            }
        }
        Ok(Self { changed: 0, ..dir })
    }

    /// The full path of `file`. Fails if any part of it below the root is a symlink.
    fn checked_path(&self, file: &Path) -> Result<PathBuf> {
        match file
            .ancestors()
            .find(|part| !part.as_os_str().is_empty() && self.root.join(part).is_symlink())
        {
            Some(link) => Err(Error::new(
                ErrorKind::Io,
                format!(
                    "{} in the target is a link, which sync does not follow; remove it",
                    link.display()
                ),
            )),
            None => Ok(self.root.join(file)),
        }
    }

    /// The sorted paths, relative to the root, of all files under `folder` with this extension.
    pub fn list(&self, folder: &str, wanted_extension: &str) -> Result<Vec<PathBuf>> {
        let folder = self.checked_path(folder.as_ref())?;
        let mut files = Vec::new();
        for entry in ignore::WalkBuilder::new(&folder)
            .standard_filters(false)
            .hidden(true)
            .sort_by_file_path(Path::cmp)
            .build()
            .filter(|_| folder.is_dir())
        {
            let entry =
                entry.map_err(|error| Error::io("read", &folder, std::io::Error::other(error)))?;
            if entry.file_type().is_some_and(|kind| kind.is_file())
                && entry
                    .path()
                    .extension()
                    .is_some_and(|own| own == wanted_extension)
            {
                files.extend(entry.path().strip_prefix(self.root).map(Path::to_owned));
            }
        }
        Ok(files)
    }

    /// The JSON values in a file, or none if it is missing. Fails with `invalid_input` if a value
    /// does not have the expected shape.
    pub fn read<T: DeserializeOwned>(&self, file: &Path) -> Result<Vec<T>> {
        let path = self.checked_path(file)?;
        let mut bytes = Vec::new();
        if !path.is_file() {
            return Ok(Vec::new());
        }
        std::fs::File::open(&path)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| Error::io("read", &path, error))?;
        limits::check_bytes("the file", bytes.len(), MAX_FILE_BYTES)?;
        let values = serde_json::Deserializer::from_str(&crate::support::decode_text(&bytes)?)
            .into_iter()
            .collect::<Result<_, _>>();
        values.map_err(|error| {
            Error::invalid(format!(
                "it is not as memcore writes it (line {})",
                error.line()
            ))
        })
    }

    /// Writes one JSON value per line, atomically. Leaves the file alone if it already has this
    /// content, and removes it if there are no values.
    pub fn write<T: Serialize>(&mut self, file: &Path, values: &[T]) -> Result<()> {
        if self.is_read_only {
            return Ok(());
        }
        let path = self.checked_path(file)?;
        let text = values
            .iter()
            .map(|value| Ok(to_text(value)? + "\n"))
            .collect::<Result<String>>()?;
        let failed = |error| Error::io("write", &path, error);
        if values.is_empty() && path.is_file() {
            std::fs::remove_file(&path).map_err(failed)?;
        } else if !values.is_empty()
            && !std::fs::read(&path).is_ok_and(|old| old == text.as_bytes())
        {
            paths::create_private_dir(paths::parent_of(&path))?;
            // No fsync is needed, since the store still holds all of this data.
            let temp_file = self
                .root
                .join(format!("{TEMP_PREFIX}{}", std::process::id()));
            paths::private_file_options()
                .create_new(true)
                .open(&temp_file)
                .and_then(|mut out| out.write_all(text.as_bytes()))
                .and_then(|()| std::fs::rename(&temp_file, &path))
                .map_err(failed)?;
        } else {
            return Ok(());
        }
        self.changed += 1;
        Ok(())
    }

    /// Removes temporary files left by killed syncs. They may hold text that has since been
    /// deleted.
    fn remove_temp_files(&self) {
        let temp_files = self
            .root
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(TEMP_PREFIX));
        temp_files.for_each(|temp_file| drop(std::fs::remove_file(temp_file.path())));
    }
}
