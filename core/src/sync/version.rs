//! A fragment as machines share it, and the merge of two versions of it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::{DERIVED, FileRef, marks_in};
use crate::storage::{Reader, Record, Revision};
use crate::support::{Result, limits};
use crate::write::clean::union;

/// The target's folder for fragments.
pub const FOLDER: &str = "fragments";

/// The content of a fragment's file: its current revision and history, without local usage data.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Version {
    #[serde(flatten)]
    pub current: Revision,
    /// A counter of changes, including those that make no revision, such as being superseded.
    pub edition: u32,
    pub history: Vec<Revision>,
    pub id_aliases: Vec<String>,
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

impl Version {
    pub fn read(reader: &Reader<'_>, record: &Record) -> Result<Self> {
        let history = reader
            .revisions(record.row)?
            .into_iter()
            .map(|old| Revision {
                fragment: old.fragment.clone().without_local_state(None),
                ..old
            });
        let current = Revision {
            fragment: record.shared(),
            ..record.into()
        };
        Ok(Self {
            current,
            edition: reader.edition(record.row)?,
            history: history.collect(),
            id_aliases: reader.id_aliases(record.row)?,
        }
        .normalized())
    }

    /// The fragment's file in the target. `id` must be a ULID, whose random last characters spread
    /// the files over subfolders.
    pub fn file_of(id: &str) -> PathBuf {
        [
            FOLDER,
            &id[id.len().saturating_sub(2)..],
            &format!("{id}.json"),
        ]
        .iter()
        .collect()
    }

    pub fn ids(&self) -> impl Iterator<Item = &String> {
        [&self.current.fragment.id]
            .into_iter()
            .chain(&self.id_aliases)
    }

    /// Whether the two differ in text and neither descends from the other.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let descends_from = |a: &Self, b: &Self| {
            a.history
                .iter()
                .chain([&a.current])
                .any(|own| own.revision_id == b.current.revision_id)
        };
        let own = &self.current.fragment;
        let theirs = &other.current.fragment;
        own.content != theirs.content
            && own.source.surface != DERIVED
            && !descends_from(self, other)
            && !descends_from(other, self)
    }

    /// Merges two versions. The later edit becomes current, the other goes into the history, and
    /// the oldest id becomes the fragment's id.
    pub fn merged(self, other: Self) -> Self {
        // Between two copies of one revision the more masked one wins, so that a scrub reaches
        // other machines.
        let rank = |version: &Self| {
            let fragment = &version.current.fragment;
            let text = json(&version.current);
            (
                fragment.updated_at,
                fragment.revision,
                marks_in(&text),
                version.edition,
                fragment.tags.len() + fragment.files.len(),
                text,
            )
        };
        let (mut winner, loser) = if rank(&self) >= rank(&other) {
            (self, other)
        } else {
            (other, self)
        };
        let mut ids: Vec<String> = winner.ids().chain(loser.ids()).cloned().collect();
        ids.sort();
        let own = &mut winner.current.fragment;
        let lost = &loser.current.fragment;
        let is_same_text = own.identity() == lost.identity();
        if is_same_text
            && own.revision == lost.revision
            && marks_in(&json(own)) == marks_in(&json(lost))
        {
            own.tags = union(&own.tags, &lost.tags, String::eq)
                .into_iter()
                .take(limits::TAGS)
                .collect();
            own.files = union(&own.files, &lost.files, FileRef::is_same_place)
                .into_iter()
                .take(limits::FILES)
                .collect();
            own.pinned |= lost.pinned && own.id != lost.id;
        }
        // A derived note is rewritten all the time, and keeps no history.
        let is_rewritten = lost.source.surface == DERIVED && lost.revision == 1;
        let is_copy =
            is_same_text && lost.revision == 1 && (own.id != lost.id || own.revision == 1);
        own.id = ids.remove(0);
        winner.id_aliases = ids;
        winner.edition = winner.edition.max(loser.edition);
        winner.history.extend(
            loser
                .history
                .into_iter()
                .chain((!is_rewritten && !is_copy).then_some(loser.current)),
        );
        winner.normalized()
    }

    /// Deduplicates the aliases and the history, and sorts the history. Of two copies of a
    /// revision, the more masked one is kept.
    fn normalized(mut self) -> Self {
        self.id_aliases.dedup();
        self.id_aliases
            .retain(|alias| *alias != self.current.fragment.id);
        self.history
            .retain(|old| old.revision_id != self.current.revision_id);
        self.history.sort_by_cached_key(|old| {
            (
                old.revision_id,
                std::cmp::Reverse(marks_in(&json(old))),
                json(old),
            )
        });
        self.history.dedup_by_key(|old| old.revision_id);
        self.history
            .sort_by_key(|old| (old.fragment.revision, old.fragment.updated_at));
        self
    }
}
