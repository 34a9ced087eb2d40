//! Import, export and sync.

use std::io::{Read, Write};
use std::path::Path;

use super::MemoryStore;
use crate::documents::{self, Mirror, Mirrored};
use crate::support::Result;
use crate::sync::{SyncRequest, Synced};
use crate::transfer::{Export, ExportReport, Import};
use crate::write::Report;
use crate::{sync, transfer};

impl MemoryStore {
    /// Imports a file or a folder: rows of JSON, JSON Lines or CSV, Markdown notes, a memcore
    /// export, or the data of claude-mem, mem0, the MCP memory server or claude-daily-review. The
    /// source is not changed.
    ///
    /// It behaves as [`add_many`](Self::add_many) does: bad rows are listed by line, the rest are
    /// stored in short transactions, and a second run changes nothing.
    ///
    /// # Errors
    ///
    /// `not_found` if the file is missing, `io` if it cannot be read, and `invalid_input` if it is
    /// the store itself or an option is invalid. What was read before a failure stays stored.
    pub fn import_file(&self, path: impl AsRef<Path>, options: &Import) -> Result<Report> {
        transfer::import_file(&self.0, path, options)
    }

    /// Imports text from any reader, as [`import_file`](Self::import_file) does from a file.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::{Import, ImportFormat};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// let csv = "content,type\nOrders use ULIDs,decision\nUpgrade the linter,todo\n";
    /// let options = Import::new().format(ImportFormat::Csv);
    ///
    /// assert_eq!(store.import(csv.as_bytes(), &options)?.created, 2);
    /// assert_eq!(store.import(csv.as_bytes(), &options)?.duplicate, 2);
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn import(&self, input: impl Read, options: &Import) -> Result<Report> {
        transfer::import(&self.0, input, options)
    }

    /// Writes a consistent snapshot to `out`, by default of the handle's project. Other processes
    /// can keep writing meanwhile.
    ///
    /// The JSON formats include history, vectors and settings, and [`import`](Self::import) reads
    /// them back without loss.
    ///
    /// # Errors
    ///
    /// `io` if writing to `out` fails.
    pub fn export_to(&self, out: impl Write, request: &Export) -> Result<ExportReport> {
        transfer::export_to(&self.0, out, request)
    }

    /// Exports as [`export_to`](Self::export_to) does, to a file that only its owner can read. The
    /// file appears, or replaces an existing one, only once it is complete and on disk.
    ///
    /// Unless the request names a format, the file's extension chooses it.
    ///
    /// # Errors
    ///
    /// `invalid_input` if `path` is the store itself or has an unsupported extension such as
    /// `.xlsx`, and `io` if it cannot be written.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::{Export, Import};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = memcore::MemoryStore::builder().path(folder.path().join("team.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// # let file = folder.path().join("gateway.jsonl");
    /// # let other_store = memcore::MemoryStore::builder().path(folder.path().join("other.db"))
    /// #     .project("gateway").directory(folder.path()).model("none").open()?;
    /// store.add("Orders use ULIDs")?;
    ///
    /// assert_eq!(store.export(&file, &Export::new())?.fragments, 1);
    /// assert_eq!(other_store.import_file(&file, &Import::new())?.created, 1);
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn export(&self, path: impl AsRef<Path>, request: &Export) -> Result<ExportReport> {
        transfer::export(&self.0, path, request)
    }

    /// Pulls from a folder or a git remote, merges, and pushes. By default it covers every project
    /// that is not excluded. Machines that sync in any order end with the same memories.
    ///
    /// Everything that comes in or goes out passes this store's privacy rules. The call waits for
    /// `git` and for another sync that holds the target's lock. If it is interrupted, nothing is
    /// lost, and the next sync finishes the work.
    ///
    /// # Errors
    ///
    /// - `invalid_input`: there is no usable target, or the remote is public and `allow_public` is
    ///   off.
    /// - `newer_schema`: a newer memcore has written to the target.
    /// - `busy`: other machines kept pushing first. What was pulled is stored.
    /// - `io`: the folder or the remote cannot be reached.
    ///
    /// # Examples
    ///
    /// ```
    /// use memcore::SyncRequest;
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let open = |name: &str| memcore::MemoryStore::builder().path(folder.path().join(name))
    /// #     .project("gateway").directory(folder.path()).model("none").open();
    /// # let (laptop, desktop) = (open("laptop.db")?, open("desktop.db")?);
    /// # let shared_folder = folder.path().join("shared").display().to_string();
    /// laptop.add("Orders use ULIDs")?;
    /// laptop.sync(SyncRequest::new(&shared_folder))?;
    ///
    /// assert_eq!(desktop.sync(SyncRequest::new(&shared_folder))?.created, 1);
    /// # Ok::<(), memcore::Error>(())
    /// ```
    pub fn sync(&self, request: SyncRequest) -> Result<Synced> {
        sync::sync_store(&self.0, request)
    }

    /// Makes the project's memories of a folder equal to its Markdown, reStructuredText and plain text:
    /// new sections are added, edited ones updated and removed ones retired. It changes no other fragment.
    ///
    /// # Errors
    ///
    /// `not_found` if the folder is missing, and `invalid_input` if it had documents and now has none.
    /// Nothing is changed then.
    pub fn mirror(&self, folder: impl AsRef<Path>, options: &Mirror) -> Result<Mirrored> {
        documents::mirror(&self.0, folder.as_ref(), options)
    }
}
