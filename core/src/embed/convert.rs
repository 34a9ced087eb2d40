//! Writes the prepared form of a model's folder: its graph, weights, tokenizer and recipe.

use std::fs;
use std::io;
use std::path::Path;

use super::architecture::{Architecture, Family};
use super::data_file::DataFile;
use super::hub::sha256;
use super::modernbert::ModernBert;
use super::native::Layout;
use super::prepare::{GRAPH_FILE, Manifest};
use super::recipe::{Module, Recipe, SETTINGS_FILES, read_json};
use super::runtime::Outcome;
use super::{graph, tokenizer, weights};
use crate::support::{Error, Result};

pub const REQUIRED_FILES: [&str; 2] = ["config.json", "tokenizer.json"];
pub const SAFETENSORS: &str = "model.safetensors";
/// Where a model's own ONNX export may be. One is used if memcore cannot run the safetensors.
pub const EXPORTS: [&str; 2] = ["onnx/model.onnx", "model.onnx"];
/// A large export keeps its weights in a file whose name is the graph's with one of these endings.
pub const EXPORT_DATA_ENDINGS: [&str; 2] = ["_data", ".data"];

/// Every file that can affect the prepared form, whether or not the folder has it.
pub fn source_files(source: &Path) -> Vec<String> {
    let fixed = REQUIRED_FILES
        .iter()
        .chain(&SETTINGS_FILES)
        .chain(&[SAFETENSORS])
        .chain(&EXPORTS);
    let export_data = EXPORTS
        .iter()
        .flat_map(|export| EXPORT_DATA_ENDINGS.map(|ending| format!("{export}{ending}")));
    let modules = Module::list(source).unwrap_or_default();
    fixed
        .map(|file| (*file).to_owned())
        .chain(export_data)
        .chain(modules.iter().flat_map(Module::files))
        .collect()
}

/// Writes the prepared form of the model in `source` to `target`.
pub fn convert(source: &Path, target: &Path) -> Result<Manifest> {
    write_files(source, target).map_err(|cause| {
        Error::model(format!(
            "the model in {} cannot be used: {cause}",
            source.display()
        ))
    })
}

fn write_files(source: &Path, target: &Path) -> Outcome<Manifest> {
    let architecture = Architecture::read(source).unwrap_or_default();
    let recipe = Recipe::prepare(source, target).map_err(|error| error.to_string());
    let mut other_weights: Vec<String> = recipe
        .iter()
        .flat_map(Recipe::files)
        .map(str::to_owned)
        .collect();
    let family = architecture
        .family()
        .filter(|_| source.join(SAFETENSORS).is_file());
    let (main_weights, native) = if let Some(family) = family {
        (
            SAFETENSORS,
            write_graph(&architecture, family, &source.join(SAFETENSORS), target)?,
        )
    } else {
        let export = EXPORTS
            .into_iter()
            .find(|export| source.join(export).is_file());
        let export = export.ok_or("it needs model.onnx, or config.json and model.safetensors of a BERT, RoBERTa or ModernBERT model")?;
        other_weights.extend(copy_export(source, export, target)?);
        (export, None)
    };
    let special = tokenizer::prepare(&source.join("tokenizer.json"), target)
        .map_err(|error| format!("tokenizer.json: {error}"))?;
    let trained_window = read_json(source, "sentence_bert_config.json")?["max_seq_length"]
        .as_u64()
        .or(read_json(source, "tokenizer_config.json")?["model_max_length"].as_u64());
    let pools_first_token =
        read_json(source, "1_Pooling/config.json")?["pooling_mode_cls_token"] == true;

    let fingerprint = sha256(&source.join(main_weights))?;

    let mut parts = vec![fingerprint.clone(), serde_json::to_string(&recipe)?];
    for file in other_weights {
        parts.push(sha256(&target.join(file))?);
    }
    Ok(Manifest {
        fingerprint,
        declared: Some(recipe.map(|recipe| {
            (
                blake3::hash(parts.concat().as_bytes()).to_hex().to_string(),
                recipe,
            )
        })),
        is_export: family.is_none(),
        window: trained_window
            .map_or(usize::MAX, |tokens| tokens as usize)
            .min(architecture.max_tokens())
            .max(16),
        first_position: architecture.first_position(),
        pools_first_token,

        frame: (special.before, special.after),
        pair_joint: Some((special.between, special.has_segments)),
        native,
        files: Vec::new(),
    })
}

/// Copies a model's own ONNX export, and returns the names of its data files. The runtimes
/// memory-map their files, and the user's original could change while it is mapped.
fn copy_export(source: &Path, export: &str, target: &Path) -> io::Result<Vec<String>> {
    let copy = |ending: &str| {
        let name = format!("{GRAPH_FILE}{ending}");
        let mut original = fs::File::open(source.join(format!("{export}{ending}")))?;
        io::copy(&mut original, &mut fs::File::create(target.join(&name))?).map(|_| name)
    };
    copy("")?;
    let exists = |ending: &&str| source.join(format!("{export}{ending}")).is_file();
    EXPORT_DATA_ENDINGS
        .into_iter()
        .filter(exists)
        .map(copy)
        .collect()
}

fn write_graph(
    architecture: &Architecture,
    family: Family,
    safetensors: &Path,
    target: &Path,
) -> io::Result<Option<Layout>> {
    let safetensors = weights::map(safetensors)?;
    let mut data = DataFile::create(target)?;
    let (graph, native) = match family {
        Family::Bert => (
            graph::bert::build(architecture, &safetensors, &mut data)?,
            None,
        ),
        Family::ModernBert(activation) => {
            let model = ModernBert::read(architecture, activation, &safetensors, &mut data)?;
            let native = Layout::write(&model, &mut data)?;
            (graph::modernbert::build(&model, &mut data)?, native)
        }
    };
    data.finish()?;
    fs::write(target.join(GRAPH_FILE), graph).map(|()| native)
}
