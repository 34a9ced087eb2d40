//! Adding one fragment, and what bulk writes share with it.

use super::MemoryStore;
use super::embedder::tolerate;
use crate::settings::Config;
use crate::store::{Wait, Writer};
use crate::write::{Assertion, Draft, needs_vector, put};
use crate::{Added, NewFragment, Result, Warning};

pub(super) const STORED_WITHOUT_VECTOR: &str = "stored without a vector, so only keywords find it for now";

impl MemoryStore {
    /// Stores a fragment, unless it is already there. Adding the same thing twice is safe.
    ///
    /// Identity is the key, else the peer, type, topic, metadata and content. A key that holds other
    /// values fails with `conflict` unless `on_conflict` says otherwise. If the model fails, the
    /// fragment is still stored, and the result has a warning.
    pub fn add(&self, fragment: impl Into<NewFragment>) -> Result<Added> {
        self.database().check_writable()?;
        let new = fragment.into();
        let config = self.config_for_vectors(new.vector.is_some())?;
        let mut draft = self.draft(new, &config)?;
        let mut warnings = Vec::new();
        let has_embedded = self.embed_drafts(&config, &mut [&mut draft], &mut warnings)?;
        let (mut added, is_purge_due) = self.database().write(&self.wait(), |writer| {
            Ok((put(writer, draft, Assertion::Fresh, self.now())?, writer.state.purge_due.is_some()))
        })?;
        added.warnings.append(&mut warnings);
        if has_embedded {
            self.embed_some_waiting(&config.model, None);
        }
        if is_purge_due {
            self.shared.retry_purge();
        }
        Ok(added)
    }

    pub(super) fn draft(&self, mut new: NewFragment, config: &Config) -> Result<Draft> {
        let project = self.project_name(config, new.project.as_deref())?;
        crate::limits::check_count("files", new.files.len(), crate::limits::FILES)?;
        let tree = (!new.files.is_empty() && !new.is_unanchored).then(|| self.tree_for(config, &project)).flatten();
        let warnings = crate::anchor::anchor(&mut new.files, tree.as_ref())?;
        let mut draft = Draft::new(new, &project, &self.shared.surface, config, self.now())?;
        draft.warnings.extend(
            warnings
                .into_iter()
                .map(|warning| Warning::new(&warning.code, config.rules.screen().text(&warning.message))),
        );
        Ok(draft)
    }

    /// The configuration, with the model's width known if the caller brings a vector.
    pub(super) fn config_for_vectors(&self, has_vector: bool) -> Result<std::sync::Arc<Config>> {
        let config = self.current_config()?;
        if has_vector && config.model.width.is_none() && config.model.spec.embeds() {
            let model = self.load_model(&config.model, false)?;
            self.database().write(&self.wait(), |writer| {
                writer.identify_model(config.model.id, model.width(), Some(model.fingerprint()))
            })?;
            return self.current_config();
        }
        Ok(config)
    }

    /// Embeds, outside the lock, the drafts that would store new text. Returns whether the model ran.
    pub(super) fn embed_drafts(
        &self,
        config: &Config,
        drafts: &mut [&mut Draft],
        warnings: &mut Vec<Warning>,
    ) -> Result<bool> {
        let is_open = |draft: &Draft| {
            config.model.spec.embeds() && draft.wants_embedding && draft.embedding.is_none() && !draft.is_skipped
        };
        if !drafts.iter().any(|draft| is_open(draft)) {
            return Ok(false);
        }
        let needs = self.database().read(|reader| {
            drafts.iter().map(|draft| Ok(is_open(draft) && needs_vector(reader, draft)?)).collect::<Result<Vec<_>>>()
        })?;
        let mut wanting: Vec<_> =
            drafts.iter_mut().zip(needs).filter_map(|(draft, needs)| needs.then_some(draft)).collect();
        let texts: Vec<&str> = wanting.iter().map(|draft| draft.fragment.content.as_str()).collect();
        if texts.is_empty() {
            return Ok(false);
        }
        let Some(embeddings) = tolerate(self.embed_texts(&config.model, &texts), STORED_WITHOUT_VECTOR, warnings)?
        else {
            return Ok(false);
        };
        wanting.iter_mut().zip(embeddings).for_each(|(draft, embedding)| draft.embedding = Some(embedding));
        Ok(true)
    }

    /// Applies `step` to each item, in transactions short enough for other writers to get their turn.
    pub(super) fn write_in_slices<T>(
        &self,
        wait: &Wait,
        items: impl IntoIterator<Item = T>,
        mut step: impl FnMut(&mut Writer<'_>, T) -> Result<()>,
    ) -> Result<()> {
        let (mut items, wait) = (items.into_iter().peekable(), wait.clone().in_bulk());
        while items.peek().is_some() {
            self.database().write(&wait, |writer| {
                for item in items.by_ref() {
                    step(writer, item)?;
                    if writer.should_yield() {
                        break;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
