//! Counts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use crate::engine::Handle;
use crate::model::Filter;
use crate::storage::FORMAT;
use crate::support::Result;

/// The fragment counts are for the projects in scope, and the rest is for the whole store.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Stats {
    #[cfg_attr(feature = "schema", schemars(extend("format" = "path")))]
    pub path: PathBuf,
    /// `None` when several are counted.
    pub project: Option<String>,
    /// Of every status.
    pub fragments: u64,
    pub by_type: BTreeMap<String, u64>,
    pub by_status: BTreeMap<String, u64>,
    pub pinned: u64,
    /// Fragments that have no vector yet.
    pub waiting: u64,
    pub model: String,
    /// On disk, the WAL included.
    pub bytes: u64,
    pub format: u32,
    /// Whether the WAL may still hold deleted text.
    pub purge_pending: bool,
}

/// Counts the handle's project, or with `all_projects` every one.
pub fn count_store(store: &Handle, all_projects: bool) -> Result<Stats> {
    store.state.retry_purge();
    store.database().read(|reader| {
        let scope = store.scope(reader, &Filter::new().all_projects(all_projects), false)?;
        let model = &reader.config.model;
        let mut stats = Stats {
            path: store.path().to_string_lossy().into_owned().into(),
            project: (!all_projects).then(|| scope.main.clone()),
            model: model.spec.to_string(),
            bytes: store.database().bytes_on_disk(),
            format: FORMAT as u32,
            purge_pending: reader.state.purge_due.is_some(),
            ..Stats::default()
        };
        for project in scope.ids() {
            stats.waiting += reader.waiting_count(model.id, Some(project))?;
            for tally in reader.tallies(project)? {
                let count = u64::from(tally.count);
                stats.fragments += count;
                stats.pinned += u64::from(tally.pinned);
                *stats.by_type.entry(tally.kind).or_default() += count;
                *stats.by_status.entry(tally.status.to_string()).or_default() += count;
            }
        }
        Ok(stats)
    })
}
