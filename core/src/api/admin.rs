//! Checks, settings, models and projects.

use std::path::Path;

use serde_json::Value;

use super::MemoryStore;
use crate::admin::{HealthCheck, ModelInfo, ProjectInfo, Reindexed, Scrub, Scrubbed, Stats};
use crate::settings::Setting;
use crate::support::Result;
use crate::{admin, write};

impl MemoryStore {
    /// Checks the file, the model, what waits for a vector or an extractor, and the last capture. It downloads nothing.
    ///
    /// With `fix` it first does what is safe: it makes the files private, fetches the model, and finishes waiting work.
    pub fn check(&self, fix: bool) -> Result<Vec<HealthCheck>> {
        admin::check_store(&self.0, fix)
    }

    /// Every setting, with the value in force for the handle's project.
    pub fn config(&self) -> Result<Vec<Setting>> {
        admin::list_settings(&self.0)
    }

    /// One setting, with the value in force for the handle's project.
    pub fn get_config(&self, name: &str) -> Result<Setting> {
        admin::get_config(&self.0, name)
    }

    /// Sets a value for every project, or with `for_project` for the handle's alone.
    ///
    /// Text is read as the setting's own kind, so `"0.1"` serves for a number. Settings of this machine
    /// go to `config.toml`, and apply to stores opened afterwards.
    pub fn set_config(
        &self,
        name: &str,
        value: impl Into<Value>,
        for_project: bool,
    ) -> Result<Setting> {
        admin::set_config(&self.0, name, value, for_project)
    }

    /// Removes a value that [`set_config`](Self::set_config) stored.
    pub fn unset_config(&self, name: &str, for_project: bool) -> Result<()> {
        admin::unset_config(&self.0, name, for_project)
    }

    /// The settings as commented TOML, for a person to edit.
    pub fn config_text(&self, for_project: bool) -> Result<String> {
        admin::config_text(&self.0, for_project)
    }

    /// Applies what differs between two such texts: all of it or, if any value is wrong, none. Returns the names.
    pub fn apply_config_text(
        &self,
        before: &str,
        after: &str,
        for_project: bool,
    ) -> Result<Vec<String>> {
        admin::apply_config_text(&self.0, before, after, for_project)
    }

    /// Describes the store's model without loading it.
    pub fn model(&self) -> Result<ModelInfo> {
        admin::model_info(&self.0)
    }

    /// Fetches and loads the model now, so that no later call waits for it. Fails with `model` if it cannot.
    pub fn warm_up(&self) -> Result<ModelInfo> {
        admin::warm_up(&self.0)
    }

    /// The unit vector that the store's model gives each text. Nothing is stored.
    pub fn embed(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Vec<f32>>> {
        admin::embed_each(&self.0, texts)
    }

    /// Fills in every missing vector, in all projects, and finishes a change of model that was cut short.
    pub fn reindex(&self) -> Result<Reindexed> {
        admin::reindex(&self.0)
    }

    /// Builds the keyword and vector index anew from the stored fragments. It holds the write lock meanwhile.
    pub fn rebuild_index(&self) -> Result<()> {
        admin::rebuild_index(&self.0)
    }

    /// Changes the store's model and re-embeds every project.
    ///
    /// Search goes on with the old model until all new vectors are there. If this is cut short, calling
    /// it again or [`reindex`](Self::reindex) goes on from where it stopped. If the new model cannot be
    /// loaded, nothing changes.
    pub fn set_model(&self, name: &str) -> Result<Reindexed> {
        admin::set_model(&self.0, name)
    }

    /// Every project that has fragments, an alias or an exclusion.
    pub fn projects(&self) -> Result<Vec<ProjectInfo>> {
        admin::list_projects(&self.0)
    }

    /// Makes `alias` another name for `project`. A name that has fragments of its own must be merged instead.
    pub fn alias_project(&self, alias: &str, project: &str) -> Result<()> {
        write::alias_project(&self.0, alias, project)
    }

    /// Makes an alias a name of its own again. Fragments stay where they are.
    pub fn unalias_project(&self, alias: &str) -> Result<()> {
        admin::unalias_project(&self.0, alias)
    }

    /// Moves all of `from` into `into`, and leaves `from` as an alias. Returns how many fragments it had.
    ///
    /// Of two fragments with one key or text, the later edit stays, and the other goes into its history.
    pub fn merge_projects(&self, from: &str, into: &str) -> Result<u64> {
        admin::merge_into(&self.0, from, into)
    }

    /// Keeps a project, and all whose names lie below it, out of capture and context. Its fragments stay.
    pub fn exclude_project(&self, project: &str) -> Result<()> {
        admin::exclude_project(&self.0, project)
    }

    /// Whether the handle's project is excluded.
    pub fn is_excluded(&self) -> Result<bool> {
        self.0.is_excluded()
    }

    /// Ends an exclusion.
    pub fn include_project(&self, project: &str) -> Result<()> {
        admin::include_project(&self.0, project)
    }

    /// Copies the whole store, every project, to a new file. Others may go on writing.
    pub fn backup(&self, path: impl AsRef<Path>) -> Result<()> {
        admin::backup(&self.0, path)
    }

    /// Applies today's privacy rules, and masks the literal if one is given, in every fragment, revision and turn of every
    /// project. It then renews their terms and vectors, empties the WAL, and searches the files' bytes for what it masked.
    pub fn scrub(&self, request: Scrub) -> Result<Scrubbed> {
        admin::scrub(&self.0, request)
    }

    /// Counts the handle's project, or with `all_projects` every one.
    pub fn stats(&self, all_projects: bool) -> Result<Stats> {
        admin::count_store(&self.0, all_projects)
    }
}
