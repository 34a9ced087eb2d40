//! Converts a model once into a cached form that loads in milliseconds.

use std::fs;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Environment;
use super::convert::{convert, source_files};
use super::hub::Repository;
use super::native::Layout;
use super::recipe::Recipe;
use crate::model::ModelSpec;
use crate::support::{Error, FileLock, Result, Watch, paths, write_bytes_atomically};

/// Part of each folder's name. Raise it when the prepared files change.
const LAYOUT: u32 = 2;
const MANIFEST: &str = "manifest.json";
pub const GRAPH_FILE: &str = "model.onnx";

/// Describes a prepared model. It is stored beside the model's files.
///
/// The optional fields are missing from what memcore 0.1 prepared, which is still used.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The SHA-256 of the main file of weights.
    pub fingerprint: String,
    /// The model's recipe with a fingerprint that covers it and all weights, or why memcore cannot
    /// follow it. A preset has none: its recipe is plain pooling, and its files are pinned.
    pub declared: Option<std::result::Result<(String, Recipe), String>>,
    /// Whether the graph is the model's own export, which takes an attention mask.
    pub is_export: bool,
    /// The most tokens that the model reads at once.
    pub window: usize,
    pub first_position: u32,
    /// All that memcore 0.1 read of the recipe.
    pub pools_first_token: bool,

    /// The special tokens that go before and after each text.
    pub frame: (Vec<u32>, Vec<u32>),
    /// The tokens between the texts of a pair, and whether the second text is a segment of its own.
    pub pair_joint: Option<(Vec<u32>, bool)>,
    /// Set if the native runtime can run the model.
    pub native: Option<Layout>,
    pub files: Vec<PreparedFile>,
}

#[derive(Serialize, Deserialize)]
pub struct PreparedFile {
    name: String,
    /// The file's length and modification time. While these are unchanged its checksum is not
    /// verified, because that would slow every start.
    marks: Option<(u64, SystemTime)>,
    checksum: u32,
}

fn length_and_mtime(path: &Path) -> Option<(u64, SystemTime)> {
    path.metadata()
        .ok()
        .and_then(|file| Some((file.len(), file.modified().ok()?)))
}

fn checksum_of(path: &Path) -> std::io::Result<u32> {
    let mut file = File::open(path)?;
    let mut sum = crc32fast::Hasher::new();
    let mut buffer = vec![0; 1 << 20];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(sum.finalize()),
            length => sum.update(&buffer[..length]),
        }
    }
}

impl Manifest {
    /// Flushes the folder's files, lists them with their checksums, and saves the manifest there.
    fn seal(mut self, folder: &Path) -> Result<Self> {
        let cannot_write = |error| Error::io("write", folder, error);
        for entry in fs::read_dir(folder).map_err(cannot_write)? {
            let entry = entry.map_err(cannot_write)?;
            let path = entry.path();
            File::options()
                .write(true)
                .open(&path)
                .and_then(|file| crate::support::sync_file(&file))
                .map_err(cannot_write)?;
            self.files.push(PreparedFile {
                name: entry.file_name().to_string_lossy().into_owned(),
                marks: length_and_mtime(&path),
                checksum: checksum_of(&path).map_err(cannot_write)?,
            });
        }
        self.save(folder).map(|()| self)
    }

    /// Saves the manifest as `[checksum,json]`. Without the checksum, a corrupted token id would
    /// silently spoil every vector.
    fn save(&self, folder: &Path) -> Result<()> {
        let json = serde_json::to_string(self).map_err(Error::internal)?;
        write_bytes_atomically(
            &folder.join(MANIFEST),
            format!("[{},{json}]", crc32fast::hash(json.as_bytes())).as_bytes(),
        )
    }

    fn load(folder: &Path) -> Option<Self> {
        let text = fs::read_to_string(folder.join(MANIFEST)).ok()?;
        let (checksum, json) = text.strip_prefix('[')?.strip_suffix(']')?.split_once(',')?;
        (checksum.parse() == Ok(crc32fast::hash(json.as_bytes())))
            .then(|| serde_json::from_str(json).ok())?
    }
}

pub struct Prepared {
    pub folder: PathBuf,
    pub manifest: Manifest,
}

impl Prepared {
    /// The prepared model, if the cache has it. If any file was touched, checksums are verified.
    pub fn find(spec: &ModelSpec) -> Option<Self> {
        let folder = folder_of(spec).ok()?;
        let mut manifest = Manifest::load(&folder)?;
        let mut was_touched = false;
        for file in &mut manifest.files {
            let marks = length_and_mtime(&folder.join(&file.name));
            was_touched |= file.marks != marks;
            file.marks = marks;
        }
        let prepared = Self { folder, manifest };
        if was_touched {
            if !prepared.is_intact() {
                return None;
            }
            // If the cache is read-only, the checksums are verified again on each load.
            let _ = prepared.manifest.save(&prepared.folder);
        }
        Some(prepared)
    }

    /// Whether a file differs from its checksum. One that cannot be read just now does not count.
    pub fn is_altered(&self) -> bool {
        self.manifest.files.iter().any(|file| {
            checksum_of(&self.folder.join(&file.name)).is_ok_and(|sum| sum != file.checksum)
        })
    }

    fn is_intact(&self) -> bool {
        self.manifest.files.iter().all(|file| {
            checksum_of(&self.folder.join(&file.name)).is_ok_and(|sum| sum == file.checksum)
        })
    }

    /// Fetches and prepares the model, unless another process has done so meanwhile.
    pub fn make(spec: &ModelSpec, environment: &Environment, watch: &Watch) -> Result<Self> {
        let folder = folder_of(spec)?;
        let _lock = FileLock::acquire(&folder.with_extension("lock"), watch)?;
        if let Some(prepared) = Self::find(spec) {
            return Ok(prepared);
        }
        let source = match spec {
            ModelSpec::Preset(preset) => {
                Repository::open(preset.repository, environment.offline, watch)?.pinned(preset)?
            }
            ModelSpec::Hub {
                repository,
                revision,
            } => Repository::open(repository, environment.offline, watch)?
                .any(revision.as_deref().unwrap_or("main"))?,
            ModelSpec::Folder(folder) => folder.clone(),
            ModelSpec::None | ModelSpec::External(_) | ModelSpec::Api(_) => {
                return Err(Error::model(format!("the model {spec} has no files")));
            }
        };
        let draft = folder.with_extension("draft");
        for leftover in [&draft, &folder] {
            let _ = fs::remove_dir_all(leftover);
        }
        paths::create_private_dir(&draft)?;
        let manifest = convert(&source, &draft)
            .and_then(|mut manifest| {
                manifest
                    .declared
                    .take_if(|_| matches!(spec, ModelSpec::Preset(_)));
                manifest.seal(&draft)
            })
            .inspect_err(|_| drop(fs::remove_dir_all(&draft)))?;
        fs::rename(&draft, &folder).map_err(|error| Error::io("write", &folder, error))?;
        Ok(Self { folder, manifest })
    }

    /// Makes the next [`Prepared::make`] start over.
    pub fn discard(spec: &ModelSpec) {
        let _ = folder_of(spec).map(|folder| fs::remove_file(folder.join(MANIFEST)));
    }
}

/// The cache folder for a prepared model. For a model in a local folder, the name depends on its
/// files' sizes and modification times, so that changing them prepares it again.
pub fn folder_of(spec: &ModelSpec) -> Result<PathBuf> {
    let (label, identity) = match spec {
        ModelSpec::Preset(preset) => (preset.stored_name.to_owned(), preset.revision.to_owned()),
        ModelSpec::Folder(folder) => {
            let marks: Vec<_> = source_files(folder)
                .iter()
                .map(|file| length_and_mtime(&folder.join(file)))
                .collect();
            ("folder".to_owned(), format!("{spec}{marks:?}"))
        }
        _ => (
            spec.to_string()
                .replace(|c: char| !c.is_ascii_alphanumeric(), "-"),
            format!("{spec} with its recipe"),
        ),
    };
    Ok(paths::cache_dir()?.join("models").join(format!(
        "{label}-{}-v{LAYOUT}",
        &blake3::hash(identity.as_bytes()).to_hex()[..12]
    )))
}
