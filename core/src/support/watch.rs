//! A host's view into long calls: progress out, interruption in.

use std::sync::Arc;

use serde::Serialize;

use super::error::{Error, Result};

word_enum! {
    /// The work that a [`Progress`] report is about.
    Stage as "stage" {
        /// Fetching a model file; counted in bytes.
        Download = "download",
        /// Reading the files of an import; counted in bytes.
        File = "file",
        /// Storing the items of a bulk load, or of an import from a stream.
        Write = "write",
        /// Filling in vectors.
        Embed = "embed",
        /// Reading fragments for an export, a scrub or a tidy.
        Read = "read",
    }
}

/// How far a long call has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Progress {
    pub stage: Stage,
    pub done: u64,
    /// Unknown for a stream.
    pub total: Option<u64>,
}

#[derive(Clone, Default)]
pub(crate) struct Watch {
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    pub interrupted: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

impl Watch {
    /// Reports progress, and fails if the host wants the call to stop.
    pub fn report(&self, stage: Stage, done: u64, total: Option<u64>) -> Result<()> {
        if let Some(progress) = &self.progress {
            progress(Progress { stage, done, total });
        }
        self.check()
    }

    pub fn check(&self) -> Result<()> {
        if self
            .interrupted
            .as_ref()
            .is_some_and(|interrupted| interrupted())
        {
            return Err(Error::interrupted());
        }
        Ok(())
    }
}
