//! The files of a target. Their names are made here, and no link is followed, so nothing outside it is read or written.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::support::{Error, ErrorKind, Result, limits, paths, to_text};

pub const LOCK: &str = ".memcore-lock";
const DRAFT: &str = ".memcore-draft-";
const MARKER: &str = "memcore-sync.json";
const LAYOUT: u64 = 1;

pub struct SyncDir<'a> {
    root: &'a Path,
    /// How many files have been written or removed.
    pub changed: u64,
    /// Whether it had no marker, and so was no target until now.
    pub is_new: bool,
}

/// A file's name for any text. What had to be altered, or might clash where case is ignored, gets a hash.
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
    pub fn open(root: &'a Path) -> Result<Self> {
        let mut dir = Self {
            root,
            changed: 0,
            is_new: false,
        };
        dir.clear_drafts();
        match dir
            .read::<serde_json::Value>(MARKER.as_ref())?
            .pop()
            .map(|marker| marker["memcore_sync"].as_u64())
        {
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

    fn place(&self, file: &Path) -> Result<PathBuf> {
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

    /// The files with this ending in a folder and below it, from the root and in order.
    pub fn list(&self, folder: &str, ending: &str) -> Result<Vec<PathBuf>> {
        let folder = self.place(folder.as_ref())?;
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
                && entry.path().extension().is_some_and(|own| own == ending)
            {
                files.extend(entry.path().strip_prefix(self.root).map(Path::to_owned));
            }
        }
        Ok(files)
    }

    /// The JSON values of a file, or none if it is missing. One that is not of this shape is `invalid_input`.
    pub fn read<T: DeserializeOwned>(&self, file: &Path) -> Result<Vec<T>> {
        let path = self.place(file)?;
        let mut bytes = Vec::new();
        if !path.is_file() {
            return Ok(Vec::new());
        }
        std::fs::File::open(&path)
            .and_then(|file| {
                file.take(limits::SARIF_BYTES as u64 + 1)
                    .read_to_end(&mut bytes)
            })
            .map_err(|error| Error::io("read", &path, error))?;
        limits::check_bytes("the file", bytes.len(), limits::SARIF_BYTES)?;
        let values = serde_json::Deserializer::from_slice(&bytes)
            .into_iter()
            .collect::<Result<_, _>>();
        values.map_err(|error| {
            Error::invalid(format!(
                "it is not as memcore writes it (line {})",
                error.line()
            ))
        })
    }

    /// One value a line, unless the file holds just that. It appears whole or not at all. With no values it is removed.
    pub fn write<T: Serialize>(&mut self, file: &Path, values: &[T]) -> Result<()> {
        let path = self.place(file)?;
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
            // Not synced to disk, since the store still has all of it.
            let draft = self.root.join(format!("{DRAFT}{}", std::process::id()));
            paths::private_file_options()
                .create_new(true)
                .open(&draft)
                .and_then(|mut out| out.write_all(text.as_bytes()))
                .and_then(|()| std::fs::rename(&draft, &path))
                .map_err(failed)?;
        } else {
            return Ok(());
        }
        self.changed += 1;
        Ok(())
    }

    /// Removes the drafts of syncs that were killed, which may hold text that has been deleted since.
    fn clear_drafts(&self) {
        let drafts = self
            .root
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(DRAFT));
        drafts.for_each(|draft| drop(std::fs::remove_file(draft.path())));
    }
}
