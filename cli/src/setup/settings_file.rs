//! Reads, backs up and atomically replaces another program's settings file, preserving symlinks and
//! permissions.

use std::collections::BTreeSet;
use std::fs;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

const BYTE_ORDER_MARK: &str = "\u{feff}";
const MAX_LINKS: usize = 40;

pub struct SettingsFile {
    /// The path that the client uses. Backups go beside it, not beside a symlink's target, which
    /// may be in a dotfiles repository.
    path: PathBuf,
    /// The contents as read, or `None` if the file does not exist.
    original: Option<String>,
    /// The contents without a byte order mark. Empty if the file does not exist.
    pub text: String,
}

impl SettingsFile {
    pub fn read(path: &Path) -> Result<Self, String> {
        let original = match fs::read(path) {
            Ok(bytes) => {
                Some(String::from_utf8(bytes).map_err(|_| "it is not UTF-8; save it as that")?)
            }
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            Err(error) => return Err(format!("it cannot be read: {error}")),
        };
        let text = original
            .as_deref()
            .unwrap_or_default()
            .trim_start_matches(BYTE_ORDER_MARK)
            .to_owned();
        Ok(Self {
            path: path.to_owned(),
            original,
            text,
        })
    }

    /// A diff from the current contents to `text`. It has no context lines, because those may hold
    /// other servers' API keys.
    pub fn diff(&self, text: &str) -> String {
        similar::TextDiff::from_lines(self.text.as_str(), text)
            .unified_diff()
            .context_radius(0)
            .missing_newline_hint(false)
            .to_string()
    }

    /// The endless sequence of possible backup paths.
    fn backups(&self) -> impl Iterator<Item = PathBuf> {
        let name = format!("{}.memcore-backup", self.path.display());
        (1..).map(move |number| {
            if number == 1 {
                name.clone().into()
            } else {
                format!("{name}.{number}").into()
            }
        })
    }

    /// Backs the file up, if it exists, and returns the backup's path. A backup with different
    /// contents is never overwritten.
    pub fn back_up(&self) -> Result<Option<PathBuf>, String> {
        // Gemini's server and hooks share a file, whose state between the two is not worth keeping.
        static SEEN: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
        let is_first = SEEN
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(self.path.clone());
        let Some(original) = self.original.as_ref().filter(|_| is_first) else {
            return Ok(None);
        };
        let backup = self.backups().find(|backup| {
            !backup.exists() || fs::read_to_string(backup).is_ok_and(|kept| kept == *original)
        });
        backup
            .iter()
            .try_for_each(|backup| memcore::write_bytes_atomically(backup, original.as_bytes()))
            .map_err(|error| error.to_string())?;
        Ok(backup)
    }

    pub fn write(&self, text: &str) -> Result<(), String> {
        let mark = if self
            .original
            .as_ref()
            .is_some_and(|original| original.starts_with(BYTE_ORDER_MARK))
        {
            BYTE_ORDER_MARK
        } else {
            ""
        };
        let replace = || {
            // Follow symlinks one at a time, because the final target may not exist yet.
            let links = std::iter::successors(Some(self.path.clone()), |path| {
                Some(path.parent()?.join(path.read_link().ok()?))
            });
            let target = links.take(MAX_LINKS).last().unwrap_or_default();
            let folder = target.parent().unwrap_or(&target);
            let permissions = target.metadata().map(|found| found.permissions()).ok();
            if permissions.as_ref().is_some_and(fs::Permissions::readonly) {
                return Err(std::io::Error::other("it is read-only"));
            }
            fs::create_dir_all(folder)?;
            memcore::write_bytes_atomically(&target, format!("{mark}{text}").as_bytes())
                .map_err(std::io::Error::other)?;
            permissions.map_or(Ok(()), |permissions| {
                fs::set_permissions(&target, permissions)
            })
        };
        replace().map_err(|error| format!("it cannot be written: {error}"))
    }

    pub fn remove(&self) -> Result<(), String> {
        fs::remove_file(&self.path).map_err(|error| format!("it cannot be removed: {error}"))
    }

    pub fn make_executable(&self) -> Result<(), String> {
        #[cfg(unix)]
        fs::set_permissions(
            &self.path,
            std::os::unix::fs::PermissionsExt::from_mode(0o700),
        )
        .map_err(|error| format!("it cannot be made executable: {error}"))?;
        Ok(())
    }

    /// Writes `text`, which lacks memcore's entries, and returns the path of any new backup.
    ///
    /// If those entries are the only change since a backup, that backup is restored exactly. If
    /// they are all that the file holds, it is removed. `yields_current` says whether adding the
    /// entries to a given text produces the current contents.
    pub fn revert(
        &self,
        text: &str,
        yields_current: impl Fn(&str) -> bool,
    ) -> Result<Option<PathBuf>, String> {
        let earlier: Vec<Self> = self
            .backups()
            .take_while(|backup| backup.exists())
            .filter_map(|backup| Self::read(&backup).ok())
            .collect();
        let is_original = |backup: &&Self| {
            yields_current(&backup.text) && !backup.text.contains(super::SERVER_NAME)
        };
        if let Some(original) = earlier.iter().rev().find(is_original) {
            return self.write(&original.text).map(|()| None);
        }
        if yields_current("") && !self.path.is_symlink() {
            return self.remove().map(|()| None);
        }
        let backup = self.back_up()?;
        self.write(text).map(|()| backup)
    }
}
