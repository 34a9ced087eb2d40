//! Retrospectives.

use super::MemoryStore;
use crate::retro;
use crate::retro::{Retro, Retrospective};
use crate::support::Result;

impl MemoryStore {
    /// Builds a Markdown report of what was done, decided and left open in a period, by project,
    /// with the commits made. Every line cites the ids of its sources.
    ///
    /// Each day's lines are written to the store, so they outlast the turns that they came from,
    /// and only a day that has changed is built again. It runs `git` to read the commits, and waits
    /// for the configured LLM, if any, to write an overview. If either fails, the result has a
    /// warning.
    ///
    /// # Errors
    ///
    /// `invalid_input` if `date` names no day or period, and `io` if a file in `out` cannot be
    /// written.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::{Level, NewFragment, Retro};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// # store.set_config("synthesis.mode", "off", false)?;
    /// let decision = NewFragment::new("Orders use ULIDs").kind("decision");
    /// store.add(decision.created_at("2024-06-05"))?;
    ///
    /// let retro = store.retro(Retro::new(Level::Weekly).date("2024-06-05"))?;
    /// assert_eq!(retro.name, "2024-W23");
    /// assert!(retro.markdown.contains("Orders use ULIDs"));
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn retro(&self, request: Retro) -> Result<Retrospective> {
        retro::build_retro(&self.0, request)
    }
}
