//! Converts a model once into a cached form that loads in milliseconds.

use std::fs;
use std::fs::File;
use std::io::{BufWriter, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::bert::Architecture;
use super::hub::{Repository, WEIGHTS, sha256};
use super::{Environment, bert, onnx, tokenizer};
use crate::model::ModelSpec;
use crate::support::{Error, FileLock, Result, Timestamp, Watch, paths, write_bytes_atomically};

/// Part of each folder's name. Raise it when the prepared files change.
const LAYOUT: u32 = 2;
const MANIFEST: &str = "manifest.json";
pub const GRAPH_FILE: &str = "model.onnx";

/// Describes a prepared model. It is stored beside the model's files.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The SHA-256 of the weights.
    pub fingerprint: String,
    /// Whether the graph is the model's own export, which takes an attention mask.
    pub is_export: bool,
    /// The most tokens that the model was trained to read at once.
    pub window: usize,
    pub first_position: u32,
    /// Whether a text's vector is that of its first token (CLS pooling), rather than the mean of
    /// all.
    pub pools_first_token: bool,
    /// The special tokens that go before and after each text.
    pub frame: (Vec<u32>, Vec<u32>),
    files: Vec<PreparedFile>,
}

#[derive(Serialize, Deserialize)]
struct PreparedFile {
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

    pub fn is_intact(&self) -> bool {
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
            ModelSpec::None | ModelSpec::External(_) => {
                return Err(Error::model(format!("the model {spec} has no files")));
            }
        };
        let draft = folder.with_extension("draft");
        for leftover in [&draft, &folder] {
            let _ = fs::remove_dir_all(leftover);
        }
        paths::create_private_dir(&draft)?;
        let manifest =
            convert(&source, &draft).inspect_err(|_| drop(fs::remove_dir_all(&draft)))?;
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
        ModelSpec::Preset(preset) => (preset.name.to_owned(), preset.revision.to_owned()),
        ModelSpec::Folder(folder) => {
            let stamps = WEIGHTS
                .iter()
                .chain(&["tokenizer.json"])
                .filter_map(|file| folder.join(file).metadata().ok());
            let stamps: Vec<_> = stamps
                .map(|file| {
                    (
                        file.len(),
                        file.modified()
                            .ok()
                            .map(|at| Timestamp::from(at).as_micros()),
                    )
                })
                .collect();
            ("folder".to_owned(), format!("{spec}{stamps:?}"))
        }
        _ => (
            spec.to_string()
                .replace(|c: char| !c.is_ascii_alphanumeric(), "-"),
            spec.to_string(),
        ),
    };
    Ok(paths::cache_dir()?.join("models").join(format!(
        "{label}-{}-v{LAYOUT}",
        &blake3::hash(identity.as_bytes()).to_hex()[..12]
    )))
}

/// Writes the prepared form of the model in `source` to `target`.
fn convert(source: &Path, target: &Path) -> Result<Manifest> {
    let unusable = |cause: &dyn std::fmt::Display| {
        Error::model(format!(
            "the model in {} cannot be used: {cause}",
            source.display()
        ))
    };
    let json = |file: &str| {
        fs::read(source.join(file))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok())
            .unwrap_or_default()
    };
    let weights = WEIGHTS.iter().find(|file| {
        source.join(file).is_file() && (**file != WEIGHTS[0] || bert::is_supported(source))
    });
    let weights = weights.ok_or_else(|| {
        unusable(
            &"it needs model.onnx, or config.json and model.safetensors of a BERT-family model",
        )
    })?;
    let is_export = *weights != WEIGHTS[0];
    let weights = source.join(weights);
    let architecture = Architecture::read(source).unwrap_or_default();
    let is_classifier = json("config.json")["architectures"][0] == "BertForSequenceClassification";
    if is_export {
        copy_export(&weights, target)
    } else {
        write_graph(&architecture, &weights, is_classifier, target)
    }
    .map_err(|error| unusable(&error))?;

    let positions = architecture
        .max_position_embeddings
        .unwrap_or(512)
        .saturating_sub(architecture.first_position() as usize);
    let trained_window = json("sentence_bert_config.json")["max_seq_length"]
        .as_u64()
        .map_or(512, |tokens| tokens as usize);
    let mut manifest = Manifest {
        fingerprint: sha256(&weights)?,
        is_export,
        window: trained_window.min(positions).clamp(16, 512),
        first_position: architecture.first_position(),
        pools_first_token: json("1_Pooling/config.json")["pooling_mode_cls_token"] == true,
        frame: tokenizer::prepare(&source.join("tokenizer.json"), target)
            .map_err(|error| unusable(&format_args!("tokenizer.json: {error}")))?,
        files: Vec::new(),
    };
    let cannot_write = |error| Error::io("write", target, error);
    for entry in fs::read_dir(target).map_err(cannot_write)? {
        let entry = entry.map_err(cannot_write)?;
        File::options()
            .write(true)
            .open(entry.path())
            .and_then(|file| file.sync_all())
            .map_err(cannot_write)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let checksum = checksum_of(&entry.path()).map_err(cannot_write)?;
        manifest.files.push(PreparedFile {
            name,
            marks: length_and_mtime(&entry.path()),
            checksum,
        });
    }
    manifest.save(target)?;
    Ok(manifest)
}

/// Copies a model's own ONNX export. The runtimes memory-map their files, and the user's original
/// could change while it is mapped.
fn copy_export(graph: &Path, target: &Path) -> std::io::Result<()> {
    let copy = |from: &Path, name: &str| {
        std::io::copy(
            &mut File::open(from)?,
            &mut File::create(target.join(name))?,
        )
        .map(drop)
    };
    for name in ["model.onnx_data", "model.onnx.data"]
        .into_iter()
        .filter(|name| graph.with_file_name(name).is_file())
    {
        copy(&graph.with_file_name(name), name)?;
    }
    copy(graph, GRAPH_FILE)
}

fn write_graph(
    architecture: &Architecture,
    weights: &Path,
    is_classifier: bool,
    target: &Path,
) -> std::io::Result<()> {
    // SAFETY: the mapping is only read, and lasts for this conversion. Downloads replace a file by
    // renaming, which leaves a mapping of the old one intact.
    let weights = unsafe { memmap2::Mmap::map(&File::open(weights)?)? };
    let (graph, data) = bert::build(
        architecture,
        &weights,
        is_classifier,
        BufWriter::new(File::create(target.join(onnx::DATA_FILE))?),
    )?;
    data.into_inner()?;
    fs::write(target.join(GRAPH_FILE), graph)
}
