//! Syncs fragments, one file each.

use std::collections::HashMap;
use std::path::Path;

use super::pass::{Pass, is_ulid};
use super::vectors::{FragmentFile, SharedVectors};
use super::version::{FOLDER, Version};
use crate::model::{Fragment, Status};
use crate::storage::{Reader, Record, Revision, TombstoneKind, Writer};
use crate::support::{Error, Result, Stage, Timestamp, Warning};
use crate::write::{Arrival, Draft, Outcome, Restored, TopicPolicy, settle_topic, stated_at};

const BATCH: usize = 256;

impl Pass<'_> {
    /// Imports the target's fragments, then publishes this store's.
    pub(super) fn exchange_fragments(&mut self) -> Result<()> {
        let files = self.dir.list(FOLDER, "json")?;
        // Import active fragments that have a topic last. A fragment that became current again must
        // not compete with its former successor before that one has been retired.
        let mut on_topics = Vec::new();
        let mut later_vectors = Vec::new();
        for (done, batch) in files.chunks(BATCH).enumerate() {
            self.store.watch.report(
                Stage::Read,
                (done * BATCH) as u64,
                Some(files.len() as u64),
            )?;
            let mut versions = Vec::new();
            let mut vectors = Vec::new();
            for file in batch {
                let version = self.incoming(file);
                let Some(FragmentFile {
                    version,
                    vectors: own,
                }) = self.skip_on_error(file, version)?.flatten()
                else {
                    continue;
                };
                let own = (!own.is_empty()).then(|| (version.current.fragment.id.clone(), own));
                let Fragment { topic, status, .. } = &version.current.fragment;
                if topic.is_some() && *status == Status::Active {
                    on_topics.push(version);
                    later_vectors.extend(own);
                } else {
                    versions.push(version);
                    vectors.extend(own);
                }
            }
            self.import_versions(versions)?;
            self.take_vectors(vectors)?;
        }
        self.import_versions(on_topics)?;
        self.take_vectors(later_vectors)?;
        if self.dir.is_read_only {
            return Ok(());
        }
        for (project, _) in self.projects()? {
            let mut after = Some(0);
            while let Some(row) = after {
                self.store.watch.check()?;
                let page = self.store.database().read(|reader| {
                    let records = reader.records_after(project, row, BATCH as u32)?;
                    after = records.last().map(|record| record.row);
                    let model = &reader.config.model;
                    let rows: Vec<_> = records.iter().map(|record| record.row).collect();
                    let vectors: HashMap<_, _> =
                        reader.vectors_of(model.id, &rows)?.into_iter().collect();
                    let shared = |record: &Record| {
                        SharedVectors::new(
                            model,
                            &record.fragment.content,
                            vectors.get(&record.row)?,
                        )
                    };
                    records
                        .iter()
                        .map(|record| Ok((Version::read(reader, record)?, shared(record))))
                        .collect::<Result<Vec<_>>>()
                })?;
                for (version, vectors) in page {
                    // Redact again: a privacy rule may be newer than the text, and git history is
                    // permanent.
                    let file = Version::file_of(&version.current.fragment.id);
                    let redacted = self.redacted(version);
                    self.skip_on_error(&file, redacted)?
                        .flatten()
                        .map_or(Ok(()), |version| self.publish(version, vectors))?;
                }
            }
        }
        // Remove the conflict copies that a file-sync service made, whose names are not ULIDs.
        // Their contents were merged above.
        for file in files.iter().filter(|file| {
            !file
                .file_stem()
                .is_some_and(|stem| is_ulid(&stem.to_string_lossy()))
        }) {
            let ids: Vec<_> = self
                .dir
                .read::<Version>(file)
                .unwrap_or_default()
                .into_iter()
                .map(|version| version.current.fragment.id)
                .collect();
            if self
                .store
                .database()
                .read(|reader| ids.first().map_or(Ok(None), |id| reader.record_by_id(id)))?
                .is_some()
            {
                self.dir.write::<Version>(file, &[])?;
            }
        }
        Ok(())
    }

    /// The file's fragment as this store would keep it, or `None` if it is not wanted. Removes the
    /// file if the fragment has been deleted.
    fn incoming(&mut self, file: &Path) -> Result<Option<FragmentFile>> {
        let Some(FragmentFile {
            mut version,
            vectors,
        }) = self.dir.read(file)?.pop()
        else {
            return Ok(None);
        };
        let updated_at = version.current.fragment.updated_at;
        if version
            .ids()
            .any(|id| self.deletion_time(id).is_some_and(|at| updated_at <= at))
        {
            return self.dir.write::<Version>(file, &[]).map(|()| None);
        }
        let Some(project) = self.synced_project(&version.current.fragment.project) else {
            return Ok(None);
        };
        let fragment = &mut version.current.fragment;
        if fragment.status == Status::Archived {
            return Err(Error::invalid(
                "it is archived, which no synced fragment is",
            ));
        }
        fragment.project = project;
        fragment.peer = fragment
            .peer
            .as_deref()
            .map(|peer| self.config.canonical_peer(peer).to_owned());
        Ok(self
            .redacted(version)?
            .map(|version| FragmentFile { version, vectors }))
    }

    /// The version after the current privacy rules, or `None` if they reject it entirely.
    fn redacted(&self, mut version: Version) -> Result<Option<Version>> {
        let restored = Restored {
            history: version.history,
            id_aliases: version.id_aliases.clone(),
            ..Restored::default()
        };
        let draft = Draft::restore(version.current.fragment, restored, None, &self.config)?;
        version.current.fragment = draft.fragment;
        version.history = draft.restored.unwrap_or_default().history;
        Ok((!draft.is_skipped).then_some(version))
    }

    /// Merges the versions into the store, and warns of edit conflicts.
    fn import_versions(&mut self, mut versions: Vec<Version>) -> Result<()> {
        // Most versions are already stored. Filter those out without taking the write lock.
        let mut needs_storing = self
            .store
            .database()
            .read(|reader| {
                versions
                    .iter()
                    .map(|version| Ok(self.merge(reader, version.clone())?.is_some()))
                    .collect::<Result<Vec<_>>>()
            })?
            .into_iter();
        versions.retain(|_| needs_storing.next() == Some(true));
        let mut outcomes = Vec::new();
        let mut conflicts = Vec::new();
        self.store
            .write_in_slices(&self.store.wait(), versions, |writer, version| {
                let Some((records, merged)) = self.merge(writer, version.clone())? else {
                    return Ok(());
                };
                for record in &records {
                    conflicts.extend(
                        Version::read(writer, record)?
                            .conflicts_with(&version)
                            .then(|| merged.current.fragment.id.clone()),
                    );
                }
                store_version(writer, records, merged, self.store.now())
                    .map(|outcome| outcomes.push(outcome))
            })?;
        for id in conflicts {
            let message = format!(
                "{id} was also written on another machine; the later text stays, and \
                 `history({id})` has the other"
            );
            self.warn(Warning::new("edit_conflict", message));
        }
        let created = outcomes
            .iter()
            .filter(|outcome| **outcome == Outcome::Created)
            .count() as u64;
        self.report.created += created;
        self.report.updated += outcomes.len() as u64 - created;
        Ok(())
    }

    /// Finds the stored records that match the version by id, key or content, and merges them with
    /// it. Returns the records and the result, or `None` if there is nothing to store.
    fn merge(
        &self,
        reader: &Reader<'_>,
        mut merged: Version,
    ) -> Result<Option<(Vec<Record>, Version)>> {
        let mut records = Vec::<Record>::new();
        let mut versions = Vec::new();
        loop {
            let mut found = merged
                .ids()
                .filter_map(|id| reader.record_by_id(id).transpose())
                .collect::<Result<Vec<_>>>()?;
            found.retain(|record| records.iter().all(|known| known.row != record.row));
            // Look for a duplicate only after every record with a matching id is merged, since the
            // merged text is what a duplicate must match.
            if let Some(project) = reader
                .project_id(&merged.current.fragment.project)?
                .filter(|_| found.is_empty())
            {
                found.extend(
                    reader
                        .find_duplicate(project, &merged.current.fragment)?
                        .filter(|duplicate| records.iter().all(|known| known.row != duplicate.row)),
                );
            }
            let Some(record) = found.pop() else { break };
            if self.synced_project(&record.fragment.project).is_none() {
                return Ok(None);
            }
            let version = Version::read(reader, &record)?;
            merged = merged.merged(version.clone());
            records.push(record);
            versions.push(version);
        }
        let tombstones = merged
            .ids()
            .filter_map(|id| reader.tombstone(id).transpose())
            .collect::<Result<Vec<_>>>()?;
        let was_removed = records.is_empty()
            && tombstones.iter().any(|tombstone| {
                tombstone.kind != TombstoneKind::Restored
                    && merged.current.fragment.updated_at <= tombstone.at
            });
        Ok((!was_removed && versions != [merged.clone()]).then_some((records, merged)))
    }

    /// Writes the version to the target, merged with what is there, and removes its aliases' files.
    fn publish(&mut self, mut version: Version, own_vectors: Option<SharedVectors>) -> Result<()> {
        let mut vectors = Vec::new();
        let file = Version::file_of(&version.current.fragment.id);
        let mut others = Vec::new();
        others.extend(
            version
                .id_aliases
                .iter()
                .filter(|alias| is_ulid(alias))
                .map(|alias| Version::file_of(alias)),
        );
        for own in others.iter().chain([&file]) {
            // This store has the fragment, so an unreadable file for it can be replaced.
            let Some(FragmentFile {
                version: theirs,
                vectors: their_vectors,
            }) = self.dir.read(own).unwrap_or_default().pop()
            else {
                continue;
            };
            vectors.extend(their_vectors);
            let fragment = &mut version.current.fragment;
            let their_fragment = &theirs.current.fragment;
            // Aliases are local to this machine, so keep the target's names for the project and the
            // peer.
            if self.config.canonical(&their_fragment.project) == fragment.project {
                fragment.project.clone_from(&their_fragment.project);
            }
            if their_fragment
                .peer
                .as_deref()
                .map(|peer| self.config.canonical_peer(peer))
                == fragment.peer.as_deref()
            {
                fragment.peer.clone_from(&their_fragment.peer);
            }
            if theirs.ids().all(|id| is_ulid(id))
                && theirs.ids().any(|id| version.ids().any(|own| own == id))
                && self.synced_project(&their_fragment.project).is_some()
            {
                version = version.merged(theirs);
            } else if self.synced_project(&their_fragment.project).is_none()
                && their_fragment.updated_at >= version.current.fragment.updated_at
            {
                return Ok(());
            }
        }
        vectors.extend(own_vectors);
        self.dir.write(
            &Version::file_of(&version.current.fragment.id),
            &[FragmentFile::new(version, vectors)],
        )?;
        others
            .iter()
            .try_for_each(|alias| self.dir.write::<Version>(alias, &[]))
    }
}

/// Replaces `records` with one record for `version`, keeping this machine's usage data.
fn store_version(
    writer: &mut Writer<'_>,
    mut records: Vec<Record>,
    version: Version,
    now: Timestamp,
) -> Result<Outcome> {
    let Version {
        current:
            Revision {
                fragment,
                revision_id,
                parent_id,
            },
        mut edition,
        history,
        id_aliases,
    } = version;
    let project = writer.ensure_project(&fragment.project)?;
    let old = records.pop();
    records
        .iter()
        .try_for_each(|duplicate| writer.remove_row(duplicate.project, duplicate.row))?;
    let row = old.as_ref().map_or(0, |old| old.row);
    let mut new = Record {
        row,
        project,
        fragment: Fragment {
            idle_since: now,
            ..fragment
        },
        revision_id,
        parent_id,
        archived_from: None,
    };
    if let Some(own) = old.as_ref().map(|old| &old.fragment) {
        new.fragment.use_count = own.use_count;
        new.fragment.last_used_at = own.last_used_at;
        // Only a newer edit resets fading or takes the fragment out of the archive.
        if new.fragment.updated_at <= own.updated_at {
            new.fragment.idle_since = own.idle_since;
            if own.status == Status::Archived {
                new.archived_from = Some(std::mem::replace(
                    &mut new.fragment.status,
                    Status::Archived,
                ));
                new.fragment.archived_at = own.archived_at;
            }
        }
    }
    let policy = TopicPolicy::Sync(stated_at(&new.fragment, &history));
    if settle_topic(writer, &mut new, policy)? == Arrival::Superseded {
        edition = edition.saturating_add(1);
    }
    match &old {
        Some(old) => writer
            .replace(old, &new)
            .and_then(|()| writer.rewrite_history(row, &history))?,
        None => {
            writer.insert(&mut new, None)?;
            writer.queue_fragment(new.row, &new.fragment, None)?;
            history
                .iter()
                .try_for_each(|revision| writer.keep_revision(new.row, revision))?;
        }
    }
    writer.set_sync_state(new.row, edition, &id_aliases)?;
    Ok(if old.is_some() {
        Outcome::Updated
    } else {
        Outcome::Created
    })
}
