//! One sync: deletions first, so that nothing deleted is passed on, then fragments, turns and retrospectives.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::sync_dir::SyncDir;
use super::target::open;
use super::version::Version;
use crate::engine::{Handle, tolerate};
use crate::forget;
use crate::model::ProjectId;
use crate::privacy::check_identifier;
use crate::settings::machine::MachineSettings;
use crate::settings::{Config, catalog};
use crate::storage::{Tombstone, TombstoneKind, Writer};
use crate::support::{Error, ErrorKind, Result, Timestamp, Warning};

const ATTEMPTS: u32 = 6;
const DELETIONS: &str = "deleted";
const MAX_WARNINGS: usize = 100;

/// A request to sync. By default: every project that is not excluded, without turns, with the setting `sync.target`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SyncRequest {
    /// A folder, or a git remote: a URL or a bare repository.
    pub target: Option<String>,
    /// Also sends and takes the turns of conversations.
    pub turns: bool,
    /// Goes ahead with a remote that anyone can read.
    pub allow_public: bool,
    pub projects: Option<Vec<String>>,
}

impl SyncRequest {
    pub fn new(target: impl Into<String>) -> Self {
        Self {
            target: Some(target.into()),
            ..Self::default()
        }
    }

    setters! { set turns: bool, set allow_public: bool, each projects: String }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Synced {
    /// Fragments that the target added to this store, changed in it, and deleted from it.
    pub created: u64,
    pub updated: u64,
    pub deleted: u64,
    /// Turns, and days of retrospectives, that came in.
    pub turns: u64,
    pub retros: u64,
    /// Files of the target that were written or removed.
    pub pushed: u64,
    /// Files that could not be taken in. They are left as they are, and the warnings name the first 100.
    pub failed: u64,
    pub warnings: Vec<Warning>,
}

/// One pass over the target.
pub struct Pass<'a> {
    pub store: &'a Handle,
    pub config: Arc<Config>,
    pub request: &'a SyncRequest,
    pub dir: SyncDir<'a>,
    /// By id, the latest fate that any machine has published.
    pub tombstones: BTreeMap<String, Tombstone>,
    pub report: &'a mut Synced,
}

/// Pulls from a folder or a git remote, merges, and pushes. Machines that sync in any order end with the same memories.
pub fn sync_store(store: &Handle, request: SyncRequest) -> Result<Synced> {
    store.database().check_writable()?;
    request
        .projects
        .iter()
        .flatten()
        .try_for_each(|project| check_identifier("project", project))?;
    let name = request
        .target
        .clone()
        .or(MachineSettings::load()?.text(catalog::SYNC_TARGET));
    let name = name.ok_or_else(|| {
        Error::invalid(
            "name a folder or a git remote, or run `memcore config set sync.target TARGET`",
        )
    })?;
    let mut report = Synced::default();
    let mut target = open(
        &name,
        store.path(),
        request.allow_public,
        &store.watch,
        &mut report.warnings,
    )?;
    for _ in 0..ATTEMPTS {
        let config = store.current_config()?;
        let dir = SyncDir::open(target.pull()?)?;
        report.failed = 0;
        let mut pass = Pass {
            store,
            config: config.clone(),
            request: &request,
            dir,
            tombstones: BTreeMap::new(),
            report: &mut report,
        };
        pass.exchange_deletions()?;
        pass.exchange_fragments()?;
        pass.exchange_turns()?;
        pass.exchange_retros()?;
        report.pushed = pass.dir.changed;
        if target.push()? {
            drop(target);
            if !forget::purge_wal(store, 0, Vec::new(), None)?.purged {
                report.warnings.push(Warning::new(
                    "purge_pending",
                    "a reader keeps deleted text in the WAL for now",
                ));
            }
            tolerate(
                store.fill_vectors(&config.model),
                "what came in is found by keywords alone",
                &mut report.warnings,
            )?;
            return Ok(report);
        }
    }
    Err(Error::new(
        ErrorKind::Busy,
        "other machines kept pushing meanwhile; what was pulled is stored, so sync again",
    ))
}

pub fn is_ulid(id: &str) -> bool {
    ulid::Ulid::from_string(id).is_ok_and(|parsed| parsed.to_string() == id)
}

impl Pass<'_> {
    /// This store's name for a project, if it is to be synced.
    pub fn own_project(&self, name: &str) -> Option<String> {
        let own = self.config.canonical(name);
        let is_named = self.request.projects.as_ref().is_none_or(|named| {
            named
                .iter()
                .any(|named| self.config.canonical(named) == own)
        });
        (is_named
            && !self.config.is_excluded(own)
            && self.config.rules.redactor().admits("project", own))
        .then(|| own.to_owned())
    }

    pub fn projects(&self) -> Result<Vec<(ProjectId, String)>> {
        Ok(self
            .store
            .database()
            .read(|reader| reader.projects())?
            .into_iter()
            .filter(|(_, name)| self.own_project(name).is_some())
            .collect())
    }

    pub fn warn(&mut self, warning: Warning) {
        let warnings = &mut self.report.warnings;
        warnings.extend(
            (warnings.len() < MAX_WARNINGS && !warnings.contains(&warning)).then_some(warning),
        );
    }

    /// A fragment may have been moved to a project that is not synced, and deleted there. That project's name stays here.
    fn outgoing(&self, tombstone: &Tombstone) -> Option<Tombstone> {
        if self.own_project(&tombstone.project).is_some() {
            return Some(tombstone.clone());
        }
        let file = is_ulid(&tombstone.id).then(|| Version::file_of(&tombstone.id))?;
        let project = self
            .dir
            .read::<Version>(&file)
            .ok()?
            .pop()?
            .current
            .fragment
            .project;
        self.own_project(&project).map(|_| Tombstone {
            project,
            ..tombstone.clone()
        })
    }

    /// Notes what is wrong with one file, and goes on.
    pub fn tolerating<T>(&mut self, file: &Path, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(error) if error.is_about_one_item() => {
                self.report.failed += 1;
                self.warn(Warning::new(
                    "file_skipped",
                    format!("{}: {error}", file.display()),
                ));
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    pub fn is_deleted(&self, id: &str) -> Option<Timestamp> {
        self.tombstones
            .get(id)
            .filter(|tombstone| tombstone.fate == TombstoneKind::Deleted)
            .map(|tombstone| tombstone.at)
    }

    /// What a sweep has forgotten stays out of it.
    fn exchange_deletions(&mut self) -> Result<()> {
        let mut files = BTreeMap::<_, Vec<&Tombstone>>::new();
        let mut incoming = Vec::new();
        let mut unreadable = Vec::new();
        for file in self.dir.list(DELETIONS, "jsonl")? {
            match self.tolerating(&file, self.dir.read::<Tombstone>(&file))? {
                Some(tombstones) => {
                    incoming.extend(tombstones);
                    files.entry(file).or_default();
                }
                None => unreadable.push(file),
            }
        }
        // A deletion takes the fragment's other ids with it, and they must not come back in this same sync.
        while self.apply_tombstones(incoming)? {
            incoming = self.tombstones.values().cloned().collect();
        }
        for tombstone in self.tombstones.values() {
            files
                .entry(Path::new(DELETIONS).join(format!("{}.jsonl", &tombstone.id[25..])))
                .or_default()
                .push(tombstone);
        }
        files
            .iter()
            .filter(|(file, _)| !unreadable.contains(file))
            .try_for_each(|(file, tombstones)| self.dir.write(file, tombstones))
    }

    /// Joins these fates with the store's own, and applies the new ones. Returns whether a fragment went.
    fn apply_tombstones(&mut self, incoming: Vec<Tombstone>) -> Result<bool> {
        let own: BTreeMap<_, _> = self
            .store
            .database()
            .read(|reader| reader.tombstones())?
            .into_iter()
            .map(|tombstone| (tombstone.id.clone(), tombstone))
            .collect();
        let mut all: Vec<_> = incoming
            .into_iter()
            .chain(
                own.values()
                    .filter_map(|tombstone| self.outgoing(tombstone)),
            )
            .collect();
        all.retain(|tombstone| {
            is_ulid(&tombstone.id) && tombstone.fate != TombstoneKind::Forgotten
        });
        all.sort_by(|a, b| {
            (a.at, a.fate.as_str(), &a.project).cmp(&(b.at, b.fate.as_str(), &b.project))
        });
        self.tombstones = all
            .into_iter()
            .map(|tombstone| (tombstone.id.clone(), tombstone))
            .collect();

        let is_news = |tombstone: &&Tombstone| {
            own.get(&tombstone.id).is_none_or(|own| {
                own.fate == TombstoneKind::Forgotten
                    || (own.at, own.fate) != (tombstone.at, tombstone.fate)
            })
        };
        let news: Vec<_> = self
            .tombstones
            .values()
            .filter(is_news)
            .filter_map(|tombstone| Some((self.own_project(&tombstone.project)?, tombstone)))
            .collect();
        let deleted_before = self.report.deleted;
        self.store
            .write_in_slices(&self.store.wait(), news, |writer, (project, tombstone)| {
                self.report.deleted += u64::from(apply_tombstone(writer, &project, tombstone)?);
                Ok(())
            })?;
        Ok(self.report.deleted > deleted_before)
    }
}

/// Returns whether a fragment went. One that was edited after its deletion elsewhere stays.
fn apply_tombstone(
    writer: &mut Writer<'_>,
    project: &str,
    Tombstone { id, fate, at, .. }: &Tombstone,
) -> Result<bool> {
    let project = writer.ensure_project(project)?;
    let record = writer.record_by_id(id)?;
    let doomed = record
        .as_ref()
        .filter(|record| *fate == TombstoneKind::Deleted && record.fragment.updated_at <= *at);
    match (doomed, writer.turn(project, id)?) {
        (Some(record), _) => forget::delete(writer, record, *at)?,
        _ if *fate != TombstoneKind::Deleted || record.is_some() => {}
        (None, Some(stored)) => writer.delete_turn(&stored, *at)?,
        (None, None) => writer.drop_derived_from(id, *at)?,
    }
    writer
        .put_tombstone(id, project, *fate, *at)
        .map(|()| doomed.is_some())
}
