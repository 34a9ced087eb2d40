//! Runs one sync: deletions first, so that nothing deleted is passed on, then fragments, turns and
//! retrospectives.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::sync_dir::SyncDir;
use super::target::open;
use crate::engine::{Handle, Purpose, permits, warn_on_model_error};
use crate::model::ProjectId;
use crate::settings::machine::MachineSettings;
use crate::settings::{Config, EVERY_PROJECT, catalog};
use crate::storage::Corpus;
use crate::storage::{Milestone, Tombstone, TombstoneKind, WHOLE_STORE};
use crate::support::{Error, ErrorKind, Result, Timestamp, Warning};
use crate::{engine, forget};

/// How many times a sync is tried when other machines keep pushing first.
const ATTEMPTS: u32 = 6;
const MAX_WARNINGS: usize = 100;

/// A request to sync. By default it uses the setting `sync.target`, covers every project that is
/// not excluded, and leaves out turns.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SyncRequest {
    /// A folder or a git remote (a URL or a bare repository). By default the setting `sync.target`.
    pub target: Option<String>,
    /// Whether to send and receive conversation turns too. Off by default.
    pub turns: bool,
    /// Whether to skip the check that refuses a remote which anyone can read. Off by default.
    pub allow_public: bool,
    /// Whether to take what the target has, and write nothing to it. Off by default.
    pub pull_only: bool,
    /// The projects to sync. By default every project that is not excluded.
    pub projects: Option<Vec<String>>,
}

impl SyncRequest {
    /// A request to sync with `target`, a folder or a git remote.
    pub fn new(target: impl Into<String>) -> Self {
        Self {
            target: Some(target.into()),
            ..Self::default()
        }
    }

    setters! { set turns: bool, set allow_public: bool, set pull_only: bool, each projects: String }
}

/// What a sync changed in the store and in the target.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Synced {
    /// How many fragments the sync added to this store.
    pub created: u64,
    /// How many fragments the sync changed in this store.
    pub updated: u64,
    /// How many fragments the sync deleted from this store.
    pub deleted: u64,
    /// How many turns the sync added to this store.
    pub turns: u64,
    /// How many daily retrospectives the sync added or changed in this store.
    pub retros: u64,
    /// How many files the sync wrote or removed in the target.
    pub pushed: u64,
    /// How many files were skipped because of an error. They are left unchanged, and the warnings
    /// name the first 100.
    pub failed: u64,
    /// Whether this sync set up the target, because nothing had been synced to it before.
    pub new_target: bool,
    /// Problems that did not stop the sync, such as skipped files and edit conflicts.
    pub warnings: Vec<Warning>,
}

/// One pass over the target.
pub struct Pass<'a> {
    pub store: &'a Handle,
    pub config: Arc<Config>,
    pub request: &'a SyncRequest,
    /// The request's projects, by this store's names for them.
    pub named_projects: Option<&'a [String]>,
    pub dir: SyncDir<'a>,
    /// The latest tombstone that any machine has published for each id.
    pub tombstones: BTreeMap<String, Tombstone>,
    pub report: &'a mut Synced,
}

/// Pulls from a folder or a git remote, merges, and pushes. Machines that sync in any order end
/// with the same memories.
pub fn sync_store(store: &Handle, request: SyncRequest) -> Result<Synced> {
    let _span = tracing::debug_span!("sync").entered();
    store.database().check_writable()?;
    let config = store.current_config()?;
    if store.agent.is_some() {
        // An agent may not sync from an excluded project.
        store.project_name(&config, None)?;
    }
    let own_name = |project: &String| store.project_name(&config, Some(project));
    let only = store
        .confinement
        .project
        .as_ref()
        .map(|own| vec![own.to_string()]);
    let named_projects: Option<Vec<String>> = only
        .as_ref()
        .or(request.projects.as_ref())
        .map(|named| named.iter().map(own_name).collect())
        .transpose()?;
    let name = request
        .target
        .clone()
        .or(MachineSettings::load()?.text(catalog::SYNC_TARGET));
    let name = name.ok_or_else(|| {
        Error::invalid("name a folder or a git remote, or run `set_config(sync.target, TARGET)`")
    })?;
    let mut report = Synced::default();
    let named = named_projects.iter().flatten();
    report
        .warnings
        .extend(named.filter_map(|project| engine::refusal(&config, project, Purpose::Sync)));
    let mut target = open(
        &name,
        store.path(),
        &request,
        &store.watch,
        &mut report.warnings,
    )?;
    for _ in 0..ATTEMPTS {
        let config = store.current_config()?;
        let dir = SyncDir::open(target.pull()?, request.pull_only)?;
        report.failed = 0;
        let mut pass = Pass {
            store,
            config: config.clone(),
            request: &request,
            named_projects: named_projects.as_deref(),
            dir,
            tombstones: BTreeMap::new(),
            report: &mut report,
        };
        pass.exchange_deletions()?;
        pass.exchange_fragments()?;
        pass.exchange_turns()?;
        pass.exchange_retros()?;
        let is_new = pass.dir.is_new;
        report.pushed = pass.dir.changed;
        report.new_target = is_new;
        if request.pull_only || target.push()? {
            drop(target);
            if record_sync(store)? && report.new_target {
                report.warnings.push(Warning::new(
                    "new_target",
                    "nothing had been synced to this target, so it was set up as a new one; if you \
                     meant the one that you used before, check its spelling, and remove this one",
                ));
            }
            if forget::purge(store)?.iter().any(|place| place == "wal") {
                report.warnings.push(Warning::new(
                    "purge_pending",
                    "a reader or a full disk keeps deleted text in the WAL for now",
                ));
            }
            warn_on_model_error(
                store.fill_vectors(Corpus::Fragments, &config.model),
                "what came in is found by keywords alone",
                &mut report.warnings,
            )?;
            if !store.can_embed(&config.model)
                && config.model.spec.has_vectors()
                && report.created + report.updated > 0
            {
                let waiting = store
                    .database()
                    .read(|reader| reader.waiting_count(config.model.id, None))?;
                let message = format!(
                    "{waiting} of the fragments have no vector of this store's model, so only keywords find them; update each with its vector"
                );
                report
                    .warnings
                    .extend((waiting > 0).then(|| Warning::new("vectors_waiting", message)));
            }
            return Ok(report);
        }
    }
    Err(Error::new(
        ErrorKind::Busy,
        "other machines kept pushing meanwhile; what was pulled is stored, so sync again",
    ))
}

/// Whether `id` is a ULID in its canonical spelling, and so safe to use as a file name.
pub fn is_ulid(id: &str) -> bool {
    ulid::Ulid::from_string(id).is_ok_and(|parsed| parsed.to_string() == id)
}

impl Pass<'_> {
    /// Whether the request covers this project, which must have its alias resolved.
    pub fn covers(&self, project: &str) -> bool {
        let is_named = self
            .named_projects
            .is_none_or(|named| named.iter().any(|name| name == project));
        is_named && self.config.rules.redactor().admits("project", project)
    }

    /// This store's name for a project, if its text is to be synced.
    pub fn synced_project(&self, name: &str) -> Option<String> {
        let own = self.config.canonical(name);
        (self.covers(own) && permits(&self.config, own, Purpose::Sync)).then(|| own.to_owned())
    }

    /// The store's projects whose text is to be synced.
    pub fn projects(&self) -> Result<Vec<(ProjectId, String)>> {
        Ok(self
            .store
            .database()
            .read(|reader| reader.projects())?
            .into_iter()
            .filter(|(_, name)| self.synced_project(name).is_some())
            .collect())
    }

    /// Adds a warning, unless it is a repeat or the report already has `MAX_WARNINGS`.
    pub fn warn(&mut self, warning: Warning) {
        let warnings = &mut self.report.warnings;
        warnings.extend(
            (warnings.len() < MAX_WARNINGS && !warnings.contains(&warning)).then_some(warning),
        );
    }

    /// Turns an error about one file into a warning and `None`. Other errors are returned.
    pub fn skip_on_error<T>(&mut self, file: &Path, outcome: Result<T>) -> Result<Option<T>> {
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

    /// When the id was deleted, if its latest tombstone is a deletion.
    pub fn deletion_time(&self, id: &str) -> Option<Timestamp> {
        self.tombstones
            .get(id)
            .filter(|tombstone| tombstone.kind == TombstoneKind::Deleted)
            .map(|tombstone| tombstone.at)
    }
}

/// Records that this store has synced. Returns whether it had synced before.
fn record_sync(store: &Handle) -> Result<bool> {
    let had_synced = store
        .database()
        .read(|reader| reader.milestone(WHOLE_STORE, Milestone::Sync))?
        .is_some();
    if !had_synced {
        store.database().write(&store.wait(), |writer| {
            if !writer.may_write(EVERY_PROJECT) {
                return Ok(());
            }
            writer.put_milestone(WHOLE_STORE, Milestone::Sync, store.now(), None)
        })?;
    }
    Ok(had_synced)
}

/// A warning if a sync target may hold text that this store can no longer mask.
pub fn unreachable_copies_warning(store: &Handle) -> Result<Option<Warning>> {
    let has_target = MachineSettings::load()?
        .text(catalog::SYNC_TARGET)
        .is_some();
    let may_hold_more = store.database().read(|reader| {
        let has_synced = has_target || reader.milestone(WHOLE_STORE, Milestone::Sync)?.is_some();
        if !has_synced {
            return Ok(false);
        }
        let has_excluded = reader
            .projects()?
            .iter()
            .any(|(_, name)| !permits(&reader.config, name, Purpose::Sync));
        Ok(has_excluded || reader.has_dropped_anything()?)
    })?;
    let message = "a sync target may still hold the text, in what has faded or expired here \
         or in an excluded project; to mask it there, sync a new, empty store with the target \
         and its turns, scrub that store, and sync it again";
    Ok(may_hold_more.then(|| Warning::new("in_sync_target", message)))
}
