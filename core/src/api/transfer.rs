//! Import, export and sync.

use std::io::{Read, Write};
use std::path::Path;

use super::MemoryStore;
use crate::support::Result;
use crate::sync::{SyncRequest, Synced};
use crate::transfer::{Export, ExportReport, Import};
use crate::write::Report;
use crate::{sync, transfer};

impl MemoryStore {
    /// Adds what a file or a folder holds: rows of JSON, JSON Lines or CSV, Markdown notes, an export, or the data of
    /// claude-mem, mem0, the MCP memory server or claude-daily-review. Nothing there is changed.
    ///
    /// It behaves as [`add_many`](Self::add_many): bad rows are listed by line, the rest are stored,
    /// and a second run changes nothing.
    pub fn import_file(&self, path: impl AsRef<Path>, options: &Import) -> Result<Report> {
        transfer::import_file(&self.0, path, options)
    }

    /// As [`import_file`](Self::import_file), from any reader of text.
    pub fn import(&self, input: impl Read, options: &Import) -> Result<Report> {
        transfer::import(&self.0, input, options)
    }

    /// Writes one snapshot, with history, vectors and settings, in a form that [`import`](Self::import) reads back.
    pub fn export_to(&self, out: impl Write, request: &Export) -> Result<ExportReport> {
        transfer::export_to(&self.0, out, request)
    }

    /// As [`export_to`](Self::export_to), into a private file that appears only once it is whole.
    pub fn export(&self, path: impl AsRef<Path>, request: &Export) -> Result<ExportReport> {
        transfer::export(&self.0, path, request)
    }

    /// Pulls from a folder or a git remote, merges, and pushes. Machines that sync in any order end with the same memories.
    ///
    /// What comes in or goes out passes this store's privacy rules. If it is cut short, nothing is lost, and the next sync finishes it.
    pub fn sync(&self, request: SyncRequest) -> Result<Synced> {
        sync::sync_store(&self.0, request)
    }
}
