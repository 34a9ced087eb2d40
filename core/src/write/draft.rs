//! A write that has been checked and cleaned, outside the lock, and is ready to store.

use super::clean;
use super::requests::{NewFragment, OnConflict};
use crate::engine::Embedding;
use crate::model::{DEFAULT_TYPE, DEFAULT_WEIGHT, DERIVED, Fragment, Status, new_id};
use crate::settings::{Config, catalog};
use crate::storage::Revision;
use crate::support::{Error, Result, Timestamp, Warning};
use crate::text::analyzer::Terms;
use crate::text::dates::{Tense, resolve};

/// A checked and cleaned write, with the options that say how to store it.
pub struct Draft {
    /// The fragment that is stored if it is not a duplicate.
    pub fragment: Fragment,
    pub explicit: ExplicitFields,
    pub supersedes: Option<String>,
    pub on_conflict: OnConflict,
    pub wants_embedding: bool,
    pub embedding: Option<Embedding>,
    /// The search terms, if they were computed before the lock was taken.
    pub terms: Option<Vec<Terms>>,
    /// Set if the fragment comes from an export.
    pub restored: Option<Restored>,
    /// Set when the privacy rules leave nothing to store.
    pub is_skipped: bool,
    pub warnings: Vec<Warning>,
}

/// Which of the fields with a default the caller set. A field left at its default never conflicts
/// with a stored fragment.
#[derive(Clone, Copy)]
pub struct ExplicitFields {
    pub kind: bool,
    pub weight: bool,
    pub pinned: bool,
    pub metadata: bool,
    pub created_at: bool,
}

/// The data that an export holds for a fragment besides its public fields.
#[derive(Default)]
pub struct Restored {
    /// The id of the current revision, and of its parent.
    pub revision_ids: Option<(i64, Option<i64>)>,
    pub archived_from: Option<Status>,
    pub history: Vec<Revision>,
    pub id_aliases: Vec<String>,
}

impl Draft {
    pub fn new(
        new: NewFragment,
        project: &str,
        surface: &str,
        config: &Config,
        now: Timestamp,
    ) -> Result<Self> {
        let explicit = ExplicitFields {
            kind: new.kind.is_some(),
            weight: new.weight.is_some(),
            pinned: new.pinned.is_some(),
            metadata: new.metadata.is_some(),
            created_at: new.created_at.is_some(),
        };
        let last_used_at = resolve("last_used_at", new.last_used_at.as_ref(), Tense::Past, now)?;
        let fragment = Fragment {
            id: new_id(now)?,
            kind: config
                .of(project)
                .known_type(new.kind.as_deref().unwrap_or(DEFAULT_TYPE))?,
            content: new.content,
            project: project.to_owned(),
            weight: new.weight.unwrap_or(DEFAULT_WEIGHT),
            pinned: new.pinned.unwrap_or(false),
            status: clean::status(new.status.unwrap_or(Status::Active))?,
            key: new.key,
            topic: new.topic,
            tags: new.tags,
            metadata: new.metadata.unwrap_or_default(),
            session: new.session,
            peer: new.peer.map(|peer| config.canonical_peer(&peer).to_owned()),
            source: new.source.unwrap_or_else(|| surface.into()),
            files: new.files,
            revision: 1,
            created_at: resolve("created_at", new.created_at.as_ref(), Tense::Past, now)?
                .unwrap_or(now),
            stored_at: now,
            updated_at: now,
            last_used_at,
            use_count: 0,
            expires_at: resolve("expires_at", new.expires_at.as_ref(), Tense::Future, now)?,
            idle_since: last_used_at.map_or(now, |used| used.min(now)),
            archived_at: None,
            superseded_by: None,
            freshness: None,
        };
        if new.supersedes.is_some() && fragment.status == Status::Candidate {
            return Err(Error::invalid(
                "an unconfirmed candidate cannot supersede a fragment; give both one topic, and \
                 confirm it later",
            ));
        }
        let embedding = new
            .vector
            .map(|vector| Embedding::from_caller(&vector, &config.model))
            .transpose()?;
        let mut draft = Self::cleaned(fragment, explicit, config)?;
        if new.is_retired {
            draft.fragment.status = Status::Superseded;
        }
        Ok(Self {
            supersedes: new.supersedes,
            embedding,
            ..draft
        }
        .with_options(new.on_conflict, new.embed))
    }

    /// Prepares a fragment from an export. It keeps its id, times and history, and goes through the
    /// current privacy rules.
    pub fn restore(
        fragment: Fragment,
        mut restored: Restored,
        embedding: Option<Embedding>,
        config: &Config,
    ) -> Result<Self> {
        for id in [&fragment.id]
            .into_iter()
            .chain(&fragment.superseded_by)
            .chain(&restored.id_aliases)
        {
            if !ulid::Ulid::from_string(id).is_ok_and(|parsed| format!("{parsed}") == *id) {
                return Err(Error::invalid(
                    "the id is not a ULID; remove the field to get a new one",
                ));
            }
        }
        // Check only the form of the type's name, so that fragments of a type that is no longer
        // declared still import.
        catalog::definition(&format!("{}{}", catalog::HALF_LIFE_PREFIX, fragment.kind))?;
        let mut history = Vec::new();
        for revision in restored.history {
            let earlier = Self::cleaned(revision.fragment, ExplicitFields::ALL, config)?;
            history.extend((!earlier.is_skipped).then_some(Revision {
                fragment: earlier.fragment,
                ..revision
            }));
        }
        restored.history = history;
        let content = fragment.content.clone();
        let draft = Self::cleaned(fragment, ExplicitFields::ALL, config)?;
        Ok(Self {
            embedding: embedding.filter(|_| draft.fragment.content == content),
            restored: Some(restored),
            // Derived notes are rewritten without a history, so a stored one that differs is kept
            // instead of reported as a conflict.
            on_conflict: if draft.fragment.source.surface == DERIVED {
                OnConflict::Keep
            } else {
                draft.on_conflict
            },
            ..draft
        })
    }

    pub fn with_options(self, on_conflict: Option<OnConflict>, embed: Option<bool>) -> Self {
        Self {
            on_conflict: on_conflict.unwrap_or(self.on_conflict),
            wants_embedding: embed.unwrap_or(self.wants_embedding),
            ..self
        }
    }

    /// The approximate size in bytes, including its history.
    pub fn size(&self) -> usize {
        let size = |fragment: &Fragment| {
            let metadata = if fragment.metadata.is_empty() {
                0
            } else {
                serde_json::to_vec(&fragment.metadata).map_or(0, |json| json.len())
            };
            fragment.content.len() + metadata
        };
        let history = self
            .restored
            .iter()
            .flat_map(|restored| &restored.history)
            .map(|revision| size(&revision.fragment));
        size(&self.fragment) + history.sum::<usize>()
    }

    fn cleaned(mut fragment: Fragment, explicit: ExplicitFields, config: &Config) -> Result<Self> {
        let mut redactor = config.rules.redactor();
        clean::fragment(&mut redactor, &mut fragment)?;
        let skipped = if redactor.filtered {
            Some(Warning::new(
                "filtered",
                "nothing was stored: the text matches one of filter_patterns",
            ))
        } else {
            fragment.content.trim().is_empty().then(|| {
                Warning::new(
                    "all_private",
                    "nothing was stored: all of the text is marked private",
                )
            })
        };
        Ok(Self {
            fragment,
            explicit,
            supersedes: None,
            on_conflict: OnConflict::Error,
            wants_embedding: true,
            embedding: None,
            terms: None,
            restored: None,
            is_skipped: skipped.is_some(),
            warnings: skipped.map_or_else(
                || clean::redaction_warnings(&redactor),
                |warning| vec![warning],
            ),
        })
    }
}

impl ExplicitFields {
    const ALL: Self = Self {
        kind: true,
        weight: true,
        pinned: true,
        metadata: true,
        created_at: true,
    };
}
