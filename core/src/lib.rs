//! Shared long-term memory for coding agents, review bots and batch jobs, in one SQLite file.
//!
//! Any number of processes open the same file at once. There is no daemon, and the network is used
//! only to download the embedding model, and for an LLM or a git remote that the user has set up.
//!
//! ```
//! use memcore::{MemoryStore, NewFragment, Outcome};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("team.db");
//! // Without `.model("none")` it also finds by meaning, across languages.
//! let store = MemoryStore::builder().path(path).project("github.com/acme/gateway").model("none").open()?;
//!
//! let note = NewFragment::new("Outbound calls declare a timeout").kind("decision").key("pr-812/1");
//! assert_eq!(store.add(note.clone())?.outcome, Outcome::Created);
//! assert_eq!(store.add(note)?.outcome, Outcome::Duplicate);
//!
//! let found = store.search("timeouts")?;
//! assert_eq!(found.hits[0].fragment.key.as_deref(), Some("pr-812/1"));
//! # Ok::<(), memcore::Error>(())
//! ```
//!
//! # Features
//!
//! All are on by default. A build without any still recalls by keyword and by the caller's vectors.
//!
//! - `download`: fetches models from the Hugging Face hub.
//! - `ort`: runs them on ONNX Runtime, where its library is found.
//! - `rten`: runs them in pure Rust.
//! - `hnsw`: an in-memory graph for large projects.
//! - `llm`: clients for the LLM that the user may set up.

#[macro_use]
mod macros;

mod anchor;
pub mod call;
mod capture;
mod claims;
mod clock;
mod embed;
mod error;
mod file_lock;
mod filter;
mod forget;
mod fork;
mod fragment;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod git;
#[cfg(feature = "http")]
mod http;
mod index;
pub mod limits;
mod llm;
mod lookup;
mod memory_store;
mod paths;
mod peer;
mod privacy;
mod project;
mod recall;
mod retro;
mod review;
mod settings;
mod store;
mod sync;
mod text;
mod transfer;
mod watch;
mod write;

pub use anchor::Freshness;
pub use capture::{Ingest, Ingested, Message, Role, Turn};
pub use claims::{Claim, Evidence, EvidenceKind};
pub use clock::{Clock, ManualClock, SystemClock, Timestamp, When};
pub use embed::{Engine, suggest_onnx_runtime};
pub use error::{Error, ErrorKind, Result, Warning};
pub use filter::{Filter, Target};
pub use forget::{Outlook, Reason, Sweep, SweepReport, Swept};
pub use fragment::{FileRef, Fragment, Metadata, Source, Status};
pub use llm::NESTED_VARIABLE;
pub use memory_store::{
    Answer, Ask, Bearing, Builder, ChangedFile, Compacted, Conversation, DeletedSession, DiffMemories, FilteredSarif,
    Finding, Follow, Fragments, Given, Health, Inject, Link, List, Loader, MemoryStore, MergedPeers, ModelInfo, Moment,
    OpenOptions, Order, PeerInfo, ProjectInfo, Reflection, Reindexed, Retro, Retrospective, Scrub, Scrubbed,
    SessionInfo, Stats, SyncRequest, Synced, TurnHit, TurnSearch,
};
pub use paths::{cache_dir, default_store_path, home_dir, write_bytes_atomically};
pub use project::{GLOBAL, checkout_of, project_id};
pub use recall::{
    Context, ContextRequest, Explain, Hit, Mode, Search, SearchResult, TidyReport, Twins, citation, defused,
};
pub use retro::files::{FileOutcome, RetroFile};
pub use retro::{Language, Level};
pub use review::diff::FileChange;
pub use review::judge::JudgeQuestion;
pub use review::{CheckedFinding, Review, ReviewFinding, ReviewVerdict, Verdict};
pub use settings::{Origin, Setting, is_project_setting};
pub use text::dates::DateOrder;
pub use text::tokens::estimate_tokens;
pub use transfer::{Export, ExportFormat, ExportReport, Import, ImportFormat};
pub use watch::{Progress, Stage};
pub use write::{Added, BulkOptions, Deleted, Edit, Edited, ItemNote, NewFragment, OnConflict, Outcome, Report};

/// The version of this crate.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
