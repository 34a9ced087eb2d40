//! Retrospectives.

use super::MemoryStore;
use crate::retro;
use crate::retro::{Retro, Retrospective};
use crate::support::Result;

impl MemoryStore {
    /// What was done, decided and left open in a period, by project, with the commits made. Every line cites its ids.
    ///
    /// Each day's lines are stored, so they outlast the turns that they came from, and only a day that has changed is built again.
    pub fn retro(&self, request: Retro) -> Result<Retrospective> {
        retro::build_retro(&self.0, request)
    }
}
