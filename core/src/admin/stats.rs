//! Counts a store's fragments and reports its size.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use crate::engine::Handle;
use crate::model::Filter;

use crate::support::Result;

/// Statistics of a store. The fragment counts are for the projects in scope, and the rest is for
/// the whole store.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Stats {
    /// The path of the store's file.
    #[cfg_attr(feature = "schema", schemars(extend("format" = "path")))]
    pub path: PathBuf,
    /// The project that was counted. Absent if all projects were.
    pub project: Option<String>,
    /// How many fragments there are, of any status.
    pub fragments: u64,
    /// The number of fragments of each type that occurs.
    pub by_type: BTreeMap<String, u64>,
    /// The number of fragments in each status that occurs.
    pub by_status: BTreeMap<String, u64>,
    /// How many fragments are pinned.
    pub pinned: u64,
    /// How many fragments have no vector yet.
    pub waiting: u64,
    /// The name of the store's embedding model, such as `multilingual`.
    pub model: String,
    /// The store's size on disk in bytes, including the WAL.
    pub bytes: u64,
    /// The version number of the storage format.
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
            format: reader.config.format as u32,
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
