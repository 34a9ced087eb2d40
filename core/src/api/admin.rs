//! Checks, settings, models and projects.

use std::path::Path;

use serde_json::Value;

use super::MemoryStore;
use crate::admin::{HealthCheck, ModelInfo, ProjectInfo, Reindexed, Scrub, Scrubbed, Stats};
use crate::settings::Setting;
use crate::support::Result;
use crate::{admin, write};

impl MemoryStore {
    /// Checks the store's file, its model, the work that waits for a vector or an extractor, and
    /// the last capture. Problems are reported in the result, not as errors.
    ///
    /// Without `fix` it downloads nothing. With `fix` it also makes the safe repairs: it makes the
    /// files private, downloads the model, and finishes waiting work.
    pub fn check(&self, fix: bool) -> Result<Vec<HealthCheck>> {
        admin::check_store(&self.0, fix)
    }

    /// Lists every setting, with the value in force for the handle's project.
    pub fn config(&self) -> Result<Vec<Setting>> {
        admin::list_settings(&self.0)
    }

    /// Returns one setting, with the value in force for the handle's project.
    ///
    /// # Errors
    ///
    /// `invalid_input` if there is no such setting, and `not_found` for the half-life of a type
    /// that is not declared.
    pub fn get_config(&self, name: &str) -> Result<Setting> {
        admin::get_config(&self.0, name)
    }

    /// Sets a value for every project, or with `for_project` for the handle's project alone.
    /// Returns the setting as it is then in force.
    ///
    /// Text is converted to the setting's own type, so `"0.1"` works for a number. Machine settings
    /// are written to `config.toml`, and apply to stores opened afterwards.
    ///
    /// # Errors
    ///
    /// `invalid_input` if the name or the value is invalid, or if `for_project` is set for a
    /// setting that cannot differ by project.
    pub fn set_config(
        &self,
        name: &str,
        value: impl Into<Value>,
        for_project: bool,
    ) -> Result<Setting> {
        admin::set_config(&self.0, name, value, for_project)
    }

    /// Removes a value that [`set_config`](Self::set_config) stored.
    ///
    /// # Errors
    ///
    /// `invalid_input` if there is no such setting, or if it declares a type that fragments still
    /// have.
    pub fn unset_config(&self, name: &str, for_project: bool) -> Result<()> {
        admin::unset_config(&self.0, name, for_project)
    }

    /// Returns the settings as commented TOML, for a person to edit and pass to
    /// [`apply_config_text`](Self::apply_config_text). With `for_project` it holds only the
    /// settings that can differ by project.
    pub fn config_text(&self, for_project: bool) -> Result<String> {
        admin::config_text(&self.0, for_project)
    }

    /// Applies the differences between two versions of [`config_text`](Self::config_text), and
    /// returns the names of the settings that changed.
    ///
    /// # Errors
    ///
    /// `invalid_input` if either text is not valid TOML or any value is wrong. Nothing is applied
    /// then.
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

    /// Downloads and loads the model now, so that no later call waits for it.
    ///
    /// # Errors
    ///
    /// `model` if it cannot be downloaded or loaded.
    pub fn warm_up(&self) -> Result<ModelInfo> {
        admin::warm_up(&self.0)
    }

    /// Returns the unit vector that the store's model computes for each text. Nothing is stored.
    ///
    /// # Errors
    ///
    /// `model` if the model cannot be loaded, or is `none` or `external`.
    pub fn embed(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Vec<f32>>> {
        admin::embed_each(&self.0, texts)
    }

    /// Computes every missing vector, in all projects, and finishes an interrupted change of model.
    /// It commits in batches, so an interrupted call keeps its progress.
    ///
    /// # Errors
    ///
    /// `model` if the model is needed and cannot be loaded.
    pub fn reindex(&self) -> Result<Reindexed> {
        admin::reindex(&self.0)
    }

    /// Rebuilds the keyword and vector index from the stored fragments. It holds the write lock
    /// throughout, so other writers wait.
    pub fn rebuild_index(&self) -> Result<()> {
        admin::rebuild_index(&self.0)
    }

    /// Changes the store's model, and blocks until every project is embedded again.
    ///
    /// Search keeps working with the old model until all new vectors are stored. If the call is
    /// interrupted, calling it again or calling [`reindex`](Self::reindex) resumes it.
    ///
    /// # Errors
    ///
    /// `invalid_input` if `name` names no model, and `model` if the model cannot be loaded. Nothing
    /// is changed then.
    pub fn set_model(&self, name: &str) -> Result<Reindexed> {
        admin::set_model(&self.0, name)
    }

    /// Lists every project that has fragments, an alias or an exclusion, sorted by name.
    pub fn projects(&self) -> Result<Vec<ProjectInfo>> {
        admin::list_projects(&self.0)
    }

    /// Makes `alias` another name for `project`.
    ///
    /// # Errors
    ///
    /// - `conflict`: `alias` has fragments of its own. Use [`merge_projects`](Self::merge_projects)
    ///   instead.
    /// - `invalid_input`: `alias` is `global`, or is the project itself.
    pub fn alias_project(&self, alias: &str, project: &str) -> Result<()> {
        write::alias_project(&self.0, alias, project)
    }

    /// Removes a project's alias. Fragments stay where they are.
    ///
    /// # Errors
    ///
    /// `not_found` if `alias` is not an alias.
    pub fn unalias_project(&self, alias: &str) -> Result<()> {
        admin::unalias_project(&self.0, alias)
    }

    /// Moves everything in the project `from` to the project `into`, in one transaction, and makes
    /// `from` an alias of `into`. Returns how many fragments `from` had.
    ///
    /// Of two fragments with the same key or text, the one edited later stays current, and the
    /// other goes into its history.
    ///
    /// # Errors
    ///
    /// `not_found` if there is no project `from`, and `invalid_input` if it is `global` or the same
    /// project as `into`.
    pub fn merge_projects(&self, from: &str, into: &str) -> Result<u64> {
        admin::merge_into(&self.0, from, into)
    }

    /// Excludes a project, and every project whose name lies below it, from capture, context, sync
    /// and agents' tools. Its fragments stay, and can still be searched and edited directly.
    pub fn exclude_project(&self, project: &str) -> Result<()> {
        admin::exclude_project(&self.0, project)
    }

    /// Returns whether the handle's project is excluded, directly or through a name above it.
    pub fn is_excluded(&self) -> Result<bool> {
        self.0.is_excluded()
    }

    /// Ends a project's exclusion. What was said in followed transcripts meanwhile is not captured.
    ///
    /// # Errors
    ///
    /// `conflict` if the project lies below another excluded name.
    pub fn include_project(&self, project: &str) -> Result<()> {
        admin::include_project(&self.0, project)
    }

    /// Copies the whole store, with every project, to a new file. Other processes can keep writing
    /// meanwhile. The file appears only once it is complete and on disk.
    ///
    /// # Errors
    ///
    /// `conflict` if the file already exists, `invalid_input` if it is the store itself or the
    /// store is on a server, and `io` if it cannot be written.
    pub fn backup(&self, path: impl AsRef<Path>) -> Result<()> {
        admin::backup(&self.0, path)
    }

    /// Copies all that is sound to a new file, and lists what is not. For a store that no longer opens,
    /// there is [`recover`](crate::recover), which also has the errors.
    pub fn recover(&self, path: impl AsRef<Path>) -> Result<admin::Recovered> {
        admin::recover(self.0.path(), path)
    }

    /// Applies the current privacy rules to every fragment, revision and turn of every project, and
    /// masks the request's literal if it has one.
    ///
    /// It then renews their search terms and vectors, empties the WAL, and searches the bytes of
    /// the store's files for what it masked. It commits in short transactions.
    ///
    /// # Errors
    ///
    /// `invalid_input` if the literal is under four bytes.
    pub fn scrub(&self, request: Scrub) -> Result<Scrubbed> {
        admin::scrub(&self.0, request)
    }

    /// Counts the fragments of the handle's project, or with `all_projects` of every project, and
    /// describes the store's file.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::NewFragment;
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// store.add(NewFragment::new("Orders use ULIDs").kind("decision"))?;
    /// store.add(NewFragment::new("Upgrade the linter").kind("todo"))?;
    ///
    /// let stats = store.stats(false)?;
    /// assert_eq!(stats.fragments, 2);
    /// assert_eq!(stats.by_type["todo"], 1);
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn stats(&self, all_projects: bool) -> Result<Stats> {
        admin::count_store(&self.0, all_projects)
    }
}
