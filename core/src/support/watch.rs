//! Lets a host follow the progress of long calls, and interrupt them.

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
        /// Extracting memories; counted in conversations.
        Extract = "extract",
        /// Filling in vectors.
        Embed = "embed",
        /// Reading fragments or transcripts, as in an export, a scrub, a tidy or a sync.
        Read = "read",
    }
}

/// How far a long call has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Progress {
    /// The kind of work in progress.
    pub stage: Stage,
    /// How much is done: bytes in the stages `download` and `file`, and items in the others.
    pub done: u64,
    /// The total, in the same unit as `done`. Absent if it is unknown, as for a stream.
    pub total: Option<u64>,
}

/// A host's callbacks for progress and interruption.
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

    /// Fails if the host wants the call to stop.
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
