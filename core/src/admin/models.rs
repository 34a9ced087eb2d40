//! The store's model: loading it, filling in vectors, and changing it.

use serde::Serialize;

use crate::embed::{Engine, Model, TextKind};
use crate::engine::Handle;
use crate::model::{ModelRecord, ModelSpec};
use crate::storage::Corpus;
use crate::storage::Writer;
use crate::support::{Error, Result, limits};
use crate::{capture, embed};

/// The store's embedding model and the state of its vectors.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ModelInfo {
    /// The model's name, such as `multilingual`, `external:384` or `none`.
    pub name: String,
    /// The number of dimensions in a vector, if known.
    pub width: Option<usize>,
    /// Whether the model can be used without a download.
    pub ready: bool,
    /// The runtime that runs the model. Set only in the result of `warm_up`.
    pub runtime: Option<Engine>,
    /// How many fragments, in all projects, have no vector yet.
    pub waiting: u64,
    /// The new model, if a change of model was interrupted. `reindex` finishes the change.
    pub changing_to: Option<String>,
}

/// The result of filling in missing vectors or of changing the model.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Reindexed {
    /// The name of the store's model afterwards.
    pub model: String,
    /// How many fragments got a vector.
    pub embedded: u64,
    /// How many fragments still have no vector, such as those of an `external` model.
    pub waiting: u64,
}

/// Describes the store's model without loading it.
pub fn model_info(store: &Handle) -> Result<ModelInfo> {
    store.database().read(|reader| {
        let ModelRecord {
            id, spec, width, ..
        } = &reader.config.model;
        Ok(ModelInfo {
            name: spec.to_string(),
            width: *width,
            ready: !spec.is_local() || Model::is_prepared(spec),
            runtime: None,
            waiting: reader.waiting_count(*id, None)?,
            changing_to: reader
                .config
                .next_model
                .as_ref()
                .map(|next| next.spec.to_string()),
        })
    })
}

/// Fetches and loads the model now, so that no later call waits for it. Fails with `model` if it
/// cannot.
pub fn warm_up(store: &Handle) -> Result<ModelInfo> {
    let config = store.current_config()?;
    if !store.can_embed(&config.model) {
        return model_info(store);
    }
    let model = store.load_model(&config.model, true)?;

    Ok(ModelInfo {
        runtime: model.engine(),
        width: Some(store.model_width(&config.model)?),
        ..model_info(store)?
    })
}

/// The unit vector that the store's model gives each text. Nothing is stored.
pub fn embed_each(store: &Handle, texts: &[impl AsRef<str>]) -> Result<Vec<Vec<f32>>> {
    let config = store.current_config()?;
    let texts = texts.iter().map(AsRef::as_ref).collect::<Vec<_>>();

    texts
        .iter()
        .try_for_each(|text| limits::check_bytes("a text", text.len(), limits::CONTENT_BYTES))?;
    store.load_model(&config.model, true)?;
    store.embed_whole(&config.model, &texts, TextKind::Document)
}

/// Indexes the waiting turns and fills in every missing vector, in all projects, and finishes an interrupted change of model.
pub fn reindex(store: &Handle) -> Result<Reindexed> {
    store.database().check_writable()?;
    let mut embedded = 0;
    capture::index_all_turns(store)?;
    loop {
        let config = store.current_config()?;
        let model = config.next_model.as_ref().unwrap_or(&config.model);
        let before = store
            .database()
            .read(|reader| reader.waiting_count(model.id, None))?;
        let filled = store.fill_vectors(Corpus::Fragments, model)?;
        let refused = if filled == 0 { before } else { 0 };
        embedded += filled;
        store.fill_vectors(Corpus::Passages, model)?;
        // Other processes may have added fragments meanwhile. Switch models only once all of them
        // have a vector, or the model has refused all that are left.
        let is_done = config.next_model.is_none()
            || store.database().write(&store.wait(), |writer| {
                if refused > 0 && store.can_embed(model) && !writer.has_vectors(model.id)? {
                    return Err(Error::model(format!(
                        "{} refused every fragment, so the store keeps its model; check what it \
                         accepts, then run `reindex()`",
                        model.spec
                    )));
                }
                let is_complete =
                    !store.can_embed(model) || writer.waiting_count(model.id, None)? <= refused;
                if is_complete
                    && writer
                        .config
                        .next_model
                        .as_ref()
                        .is_some_and(|next| next.id == model.id)
                {
                    writer.finish_model_change()?;
                }
                Ok(is_complete)
            })?;
        if is_done {
            let ModelInfo { name, waiting, .. } = model_info(store)?;
            return Ok(Reindexed {
                model: name,
                embedded,
                waiting,
            });
        }
    }
}

/// Rebuilds the keyword and vector index from the stored fragments, holding the write lock
/// throughout.
pub fn rebuild_index(store: &Handle) -> Result<()> {
    store
        .database()
        .write(&store.wait(), |writer| writer.rebuild_index())
}

/// Changes the store's model and re-embeds every project.
pub fn set_model(store: &Handle, name: &str) -> Result<Reindexed> {
    store.database().check_writable()?;
    let spec = ModelSpec::parse(name)?;
    // A model that does not work is refused before the store is changed.
    let try_model = || {
        let encoder = embed::load(&spec, None, &store.state.environment, &store.watch)?;
        encoder
            .encode(&["trial"], TextKind::Document, &store.watch)
            .map(|_| encoder)
    };
    let loaded = spec.embeds().then(try_model).transpose()?;
    let is_requested = |record: &ModelRecord| {
        let has_other_files = record
            .fingerprint
            .as_deref()
            .zip(loaded.as_ref().and_then(|encoder| encoder.fingerprint()))
            .is_some_and(|(known, own)| known != own);
        record.spec == spec && !has_other_files
    };
    store
        .database()
        .write(&store.wait(), |writer: &mut Writer<'_>| {
            match (
                is_requested(&writer.config.model),
                &writer.config.next_model,
            ) {
                (true, None) => Ok(()),
                (true, Some(_)) => writer.begin_model_change(None),
                (false, Some(next)) if is_requested(next) => Ok(()),
                (false, _) => writer.begin_model_change(Some(&spec)),
            }
        })?;
    store.state.models.reset();
    reindex(store)
}
