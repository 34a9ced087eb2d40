//! A model's files in the Hugging Face cache, fetched if they are not there.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::architecture::Architecture;
use super::convert::{EXPORT_DATA_ENDINGS, EXPORTS, REQUIRED_FILES, SAFETENSORS};
use super::recipe::{Module, SETTINGS_FILES};
use crate::model::presets::Preset;
use crate::support::{Error, FileLock, Result, Watch, paths};

/// Where Hugging Face's tools keep their cache and their login.
pub fn hub_home() -> Option<PathBuf> {
    paths::env_path("HF_HOME").or_else(|| {
        let cache =
            paths::env_path("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
        Some(cache?.join("huggingface"))
    })
}

/// One repository's folder in the cache, locked against other memcore processes.
pub struct Repository<'a> {
    name: &'a str,
    folder: PathBuf,
    offline: bool,
    watch: &'a Watch,
    _lock: Option<FileLock>,
}

impl<'a> Repository<'a> {
    pub fn open(name: &'a str, offline: bool, watch: &'a Watch) -> Result<Self> {
        let cache = paths::env_path("HF_HUB_CACHE").or_else(|| Some(hub_home()?.join("hub")));
        let cache =
            cache.ok_or_else(|| Error::model("this user has no cache folder; set HF_HOME"))?;
        let folder_name = format!("models--{}", name.replace('/', "--"));
        let lock = match (!offline).then(|| {
            FileLock::acquire(
                &cache.join(".locks").join(&folder_name).join("memcore.lock"),
                watch,
            )
        }) {
            // A cache that cannot be written to may still hold all that is needed.
            Some(Err(error)) if error.kind() == crate::support::ErrorKind::Io => None,
            other => other.transpose()?,
        };
        Ok(Self {
            name,
            folder: cache.join(folder_name),
            offline,
            watch,
            _lock: lock,
        })
    }

    /// The folder with a preset's files, each checked against its pinned checksum.
    pub fn pinned(&self, preset: &Preset) -> Result<PathBuf> {
        let snapshot = self.folder.join("snapshots").join(preset.revision);
        for (file, checksum) in preset.files {
            let path = snapshot.join(file);
            let is_cached = path.is_file() && sha256(&path)? == *checksum;
            if !is_cached && !self.fetch(preset.revision, file, Some(checksum), &path)? {
                return Err(self.missing_file(file));
            }
        }
        Ok(snapshot)
    }

    /// The folder with the files of a model that is not a preset.
    pub fn any(&self, revision: &str) -> Result<PathBuf> {
        let commit = self.commit(revision)?;
        let snapshot = self.folder.join("snapshots").join(&commit);
        let get = |file: &str| {
            Ok::<_, Error>(
                snapshot.join(file).is_file()
                    || self.fetch(&commit, file, None, &snapshot.join(file))?,
            )
        };
        for file in REQUIRED_FILES {
            if !get(file)? {
                return Err(self.missing_file(file));
            }
        }
        // Offline, a file that is not in the cache is taken not to exist.
        let get_optional = |file: &str| {
            if self.offline {
                Ok(snapshot.join(file).is_file())
            } else {
                get(file)
            }
        };
        for file in SETTINGS_FILES.iter().chain(&["1_Pooling/config.json"]) {
            get_optional(file)?;
        }
        for file in Module::list(&snapshot)
            .unwrap_or_default()
            .iter()
            .flat_map(Module::files)
        {
            get(&file)?;
        }
        let has_family =
            Architecture::read(&snapshot).is_some_and(|model| model.family().is_some());
        let mut candidates: Vec<_> = has_family
            .then_some(SAFETENSORS)
            .into_iter()
            .chain(EXPORTS)
            .collect();
        candidates.sort_by_key(|file| !snapshot.join(file).is_file());
        for file in candidates {
            if get(file)? {
                for ending in EXPORT_DATA_ENDINGS.iter().filter(|_| file != SAFETENSORS) {
                    get_optional(&format!("{file}{ending}"))?;
                }
                return Ok(snapshot);
            }
        }
        Err(self.missing_file(
            "ONNX export, or model.safetensors of a BERT, RoBERTa or ModernBERT model,",
        ))
    }

    /// Resolves a branch or tag to a commit hash, from the cache if possible.
    fn commit(&self, revision: &str) -> Result<String> {
        let is_commit =
            |text: &str| text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let reference = self.folder.join("refs").join(revision);
        let known = fs::read_to_string(&reference).unwrap_or_else(|_| revision.to_owned());
        if is_commit(known.trim()) {
            return Ok(known.trim().to_owned());
        }
        #[cfg(feature = "download")]
        if !self.offline {
            let commit = crate::embed::download::describe(self.name, revision, "config.json")?
                .and_then(|file| file.commit);
            let commit = commit
                .filter(|commit| is_commit(commit))
                .ok_or_else(|| self.missing_file("config.json"))?;
            crate::support::write_bytes_atomically(&reference, commit.as_bytes())?;
            return Ok(commit);
        }
        Err(self.cannot_download())
    }

    /// Returns false if the repository has no such file.
    #[cfg_attr(not(feature = "download"), allow(unused_variables))]
    fn fetch(
        &self,
        commit: &str,
        file: &str,
        checksum: Option<&str>,
        target: &Path,
    ) -> Result<bool> {
        self.watch.check()?;
        #[cfg(feature = "download")]
        if !self.offline {
            return crate::embed::download::fetch(
                self.name, commit, file, checksum, target, self.watch,
            );
        }
        Err(self.cannot_download())
    }

    fn cannot_download(&self) -> Error {
        let cause = if self.offline {
            "memcore is set to stay offline"
        } else {
            "this build cannot download"
        };
        Error::model(format!("{} is not on this machine and {cause}", self.name))
    }

    fn missing_file(&self, file: &str) -> Error {
        Error::model(format!(
            "the hub has no {file} for {}; check the model's name",
            self.name
        ))
    }
}

pub fn sha256(path: &Path) -> Result<String> {
    let failed = |error| Error::io("read", path, error);
    let mut file = fs::File::open(path).map_err(failed)?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 20];
    loop {
        match file.read(&mut buffer).map_err(failed)? {
            0 => {
                return Ok(hasher
                    .finalize()
                    .iter()
                    .map(|byte| format!("{byte:02x}"))
                    .collect());
            }
            length => hasher.update(&buffer[..length]),
        }
    }
}
