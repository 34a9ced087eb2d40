//! Adding one fragment, and what bulk writes share with it.

use super::draft::Draft;
use super::put::{WriteMode, look_ahead, needs_vector, put};
use super::requests::NewFragment;
use super::results::Added;
use crate::anchor;
use crate::engine::{Handle, STORED_WITHOUT_VECTOR, warn_on_model_error};
use crate::model::{Target, is_attachment_type};
use crate::settings::Config;
use crate::support::{Error, Result, Warning, limits};

/// Stores a fragment, unless it is already there. Adding the same thing twice is safe.
pub fn add(store: &Handle, fragment: impl Into<NewFragment>) -> Result<Added> {
    let _span = tracing::debug_span!("add").entered();
    store.database().check_writable()?;
    let mut new = Some(fragment.into());
    let may_repeat = store.database().server().is_some();
    let (draft, mut warnings, has_embedded) = store.in_a_hurry(|store| {
        let new = if may_repeat { new.clone() } else { new.take() }.unwrap_or_default();
        let config = store.config_for_vectors(new.vector.is_some())?;
        let mut draft = prepare_draft(store, new, &config)?;
        let mut warnings = Vec::new();
        let has_embedded = embed_drafts(store, &config, &mut [&mut draft], &mut warnings)?;
        Ok((draft, warnings, has_embedded))
    })?;
    let wait = store.wait().within([&*draft.fragment.project]).adding(1);
    let (mut added, state) = store.database().write(&wait, |writer| {
        look_ahead(writer, [&draft])?;
        Ok((
            put(writer, draft, WriteMode::Assert, store.now())?,
            writer.state,
        ))
    })?;
    added.warnings.append(&mut warnings);
    // Another process may have changed the model since the draft was embedded.
    if has_embedded
        && state.has_waiting
        && let Ok(config) = store.current_config()
    {
        store.embed_some_waiting(&config.model, None);
    }
    if state.purge_due.is_some() {
        store.state.retry_purge();
    }
    Ok(added)
}

/// Resolves the project, anchors the files and cleans the request, all without the write lock.
pub fn prepare_draft(store: &Handle, mut new: NewFragment, config: &Config) -> Result<Draft> {
    let project = store.project_name(config, new.project.as_deref())?;
    if let Some(own) = store.own_peer(config, new.peer.as_deref())? {
        new.peer = Some(own.to_owned());
        check_visible(store, &new, &project)?;
    }
    limits::check_count("files", new.files.len(), limits::FILES)?;
    let tree = (!new.files.is_empty() && !new.is_unanchored)
        .then(|| store.tree_for(config, &project))
        .flatten();
    let warnings = anchor::anchor(&mut new.files, tree.as_ref())?;
    let mut draft = Draft::new(new, &project, &store.state.surface, config, store.now())?;
    draft.warnings.extend(warnings.into_iter().map(|warning| {
        Warning::new(
            &warning.code,
            config.rules.redactor().text(&warning.message),
        )
    }));
    Ok(draft)
}

/// Fails if the fragment would replace or repeat one that is private to another peer.
fn check_visible(store: &Handle, new: &NewFragment, project: &str) -> Result<()> {
    store.database().read(|reader| {
        if let Some(id) = &new.supersedes {
            store.find(reader, &Target::id(id))?;
        }
        let stored = reader
            .project_id(project)?
            .zip(new.key.as_ref())
            .map(|(project, key)| reader.record_by_key(project, key));
        match stored.transpose()?.flatten() {
            Some(record) if !store.confined_viewer(&reader.config).sees(&record.fragment) => {
                Err(Error::conflict("that key is taken; choose another"))
            }
            _ => Ok(()),
        }
    })
}

/// Embeds the drafts that would store new text, without holding the write lock. Returns whether any
/// got a vector.
pub fn embed_drafts(
    store: &Handle,
    config: &Config,
    drafts: &mut [&mut Draft],
    warnings: &mut Vec<Warning>,
) -> Result<bool> {
    let lacks_vector = |draft: &Draft| {
        store.can_embed(&config.model)
            && draft.wants_embedding
            && draft.embedding.is_none()
            && !draft.is_skipped
            && !is_attachment_type(&draft.fragment.kind)
    };
    if !drafts.iter().any(|draft| lacks_vector(draft)) {
        return Ok(false);
    }
    let needs = store.read(|reader| {
        look_ahead(reader, drafts.iter().map(|draft| &**draft))?;
        drafts
            .iter()
            .map(|draft| Ok(lacks_vector(draft) && needs_vector(reader, draft)?))
            .collect::<Result<Vec<_>>>()
    })?;
    let mut to_embed: Vec<_> = drafts
        .iter_mut()
        .zip(needs)
        .filter_map(|(draft, needs)| needs.then_some(draft))
        .collect();
    let texts: Vec<&str> = to_embed
        .iter()
        .map(|draft| draft.fragment.content.as_str())
        .collect();
    if texts.is_empty() {
        return Ok(false);
    }
    let Some(embeddings) = warn_on_model_error(
        store.embed_texts(&config.model, &texts),
        STORED_WITHOUT_VECTOR,
        warnings,
    )?
    else {
        return Ok(false);
    };
    for (draft, embedding) in to_embed.iter_mut().zip(embeddings) {
        draft.embedding =
            warn_on_model_error(embedding, STORED_WITHOUT_VECTOR, &mut draft.warnings)?;
    }
    Ok(to_embed.iter().any(|draft| draft.embedding.is_some()))
}
