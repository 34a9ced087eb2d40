//! Saves a round trip to a server, by working from the status that was last seen.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::handle::Handle;
use crate::settings::Config;
use crate::storage::{Reader, State};
use crate::support::Result;

impl Handle {
    /// Runs `work`, which must be safe to repeat. On a server it first runs on the last status, and
    /// again if that was out of date, or if it failed for what might be that reason.
    pub fn in_a_hurry<T>(&self, mut work: impl FnMut(&Self) -> Result<T>) -> Result<T> {
        let Some(server) = self.database().server() else {
            return work(self);
        };
        let is_confirmed = Arc::new(AtomicBool::new(false));
        let version = server.last_status()?.1.version;
        let result = work(&Self {
            is_status_confirmed: Some(is_confirmed.clone()),
            ..self.clone()
        });
        let is_current = || {
            let is_confirmed = is_confirmed.load(Ordering::Relaxed);
            let status = if is_confirmed {
                server.last_status()
            } else {
                self.database().status()
            };
            status.map(|(_, config)| config.version == version)
        };
        match result {
            Err(error) if error.is_interrupted() => Err(error),
            Ok(value) if is_current()? => Ok(value),
            _ => work(self),
        }
    }

    pub fn status(&self) -> Result<(State, Arc<Config>)> {
        match self
            .database()
            .server()
            .filter(|_| self.is_status_confirmed.is_some())
        {
            Some(server) => server.last_status(),
            None => self.database().status(),
        }
    }

    /// Runs `work` on one snapshot. Within `in_a_hurry`, that also confirms the status.
    pub fn read<T>(&self, work: impl FnOnce(&Reader<'_>) -> Result<T>) -> Result<T> {
        let Some(is_confirmed) = &self.is_status_confirmed else {
            return self.database().read(work);
        };
        let value = self.database().read_assuming(work)?;
        is_confirmed.store(true, Ordering::Relaxed);
        Ok(value)
    }
}
