//! Shared long-term memory for coding agents, review bots and batch jobs, in one SQLite file.
//!
//! Any number of processes open the same file at once. There is no daemon, and the network is used
//! only to download the embedding model, and for an LLM, an embedding server or a git remote that
//! the user has set up.
//!
//! ```
//! use memcore::{MemoryStore, NewFragment, Outcome};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("team.db");
//! let store = MemoryStore::builder()
//!     .path(path)
//!     .project("github.com/acme/gateway")
//!     .model("none") // Without this line, search also matches by meaning, across languages.
//!     .open()?;
//!
//! let note = NewFragment::new("Outbound calls declare a timeout")
//!     .kind("decision")
//!     .key("pr-812/1");
//! assert_eq!(store.add(note.clone())?.outcome, Outcome::Created);
//! assert_eq!(store.add(note)?.outcome, Outcome::Duplicate);
//!
//! let found = store.search("timeouts")?;
//! assert_eq!(found.hits[0].fragment.key.as_deref(), Some("pr-812/1"));
//! # Ok::<(), memcore::Error>(())
//! ```
//!
//! # A tour
//!
//! A *store* is one file. It holds *fragments* (memories) and the *turns* of conversations, grouped
//! into *projects*. A [`MemoryStore`] is a handle on one project, and has every operation as a
//! method. Its page says what blocks, what is durable and which errors to expect.
//!
//! - **Open** a store with [`open`] or [`builder`]. [`scoped`] switches to another project, and
//!   [`for_agent`] restricts a handle for use by an agent.
//! - **Write** with [`add`], [`add_many`] and [`update`].
//! - **Read** with [`get`], [`list`] and [`search`]. [`context`] formats memories for a prompt,
//!   within a token budget.
//! - **Capture conversations** with [`ingest`], and search them with [`search_turns`]. [`inject`]
//!   selects the memories that a conversation has not been given yet, and [`retro`] reports on a
//!   period.
//! - **Review code**: [`record_review`] stores a verdict on a finding, [`check_findings`] looks
//!   verdicts up, and [`for_diff`] finds the memories that are relevant to a change.
//! - **Forget**: unused fragments fade, and [`sweep`] archives them unless you [`pin`] them.
//!   [`delete`] removes one for good.
//! - **Move data** with [`export`], [`import_file`] and [`sync`].
//! - **Inspect** a store with [`stats`] and [`check`].
//!
//! A failure is an [`Error`] with a stable [`ErrorKind`]. A call that succeeds with a caveat lists
//! [`Warning`]s in its result. The [`call`] module runs the same operations from JSON, for language
//! bindings.
//!
//! [`open`]: MemoryStore::open
//! [`builder`]: MemoryStore::builder
//! [`scoped`]: MemoryStore::scoped
//! [`for_agent`]: MemoryStore::for_agent
//! [`add`]: MemoryStore::add
//! [`add_many`]: MemoryStore::add_many
//! [`update`]: MemoryStore::update
//! [`get`]: MemoryStore::get
//! [`list`]: MemoryStore::list
//! [`search`]: MemoryStore::search
//! [`context`]: MemoryStore::context
//! [`ingest`]: MemoryStore::ingest
//! [`search_turns`]: MemoryStore::search_turns
//! [`inject`]: MemoryStore::inject
//! [`retro`]: MemoryStore::retro
//! [`record_review`]: MemoryStore::record_review
//! [`check_findings`]: MemoryStore::check_findings
//! [`for_diff`]: MemoryStore::for_diff
//! [`sweep`]: MemoryStore::sweep
//! [`pin`]: MemoryStore::pin
//! [`delete`]: MemoryStore::delete
//! [`export`]: MemoryStore::export
//! [`import_file`]: MemoryStore::import_file
//! [`sync`]: MemoryStore::sync
//! [`stats`]: MemoryStore::stats
//! [`check`]: MemoryStore::check
//!
//! # Features
//!
//! These are on by default. A build without them still searches by keywords and by the caller's
//! own vectors.
//!
//! - `download`: fetches models from the Hugging Face hub.
//! - `ort`: runs them on ONNX Runtime, where its library is found.
//! - `rten`: runs them in pure Rust.
//! - `hnsw`: an in-memory graph for large projects.
//! - `llm`: clients for the LLM and the embedding server that the user may set up.
#![warn(missing_docs)]

#[macro_use]
mod support;

mod admin;
mod anchor;
mod api;
pub mod call;
mod capture;
mod documents;
mod embed;
#[cfg(feature = "http")]
mod endpoint;
mod engine;
mod forget;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod llm;
mod model;
mod peers;
mod privacy;
mod project;
mod prompt;
mod recall;
mod retro;
mod review;
mod settings;
mod storage;
mod sync;
mod text;
mod transfer;
mod write;

pub use admin::{
    Grant, Health, HealthCheck, ModelInfo, OpenOptions, ProjectInfo, Recovered, Reindexed, Scrub,
    Scrubbed, Stats, Upgraded, recover,
};
pub use api::{Builder, MemoryStore};
pub use capture::{
    Backfill, Conversation, ConversationHits, ConversationSearch, Follow, Given, Ingest, Ingested,
    Message, Moment, SessionInfo, TurnHit, TurnSearch,
};
pub use documents::{Mirror, Mirrored};
pub use embed::{Embedder, EmbedderError, Engine, suggest_onnx_runtime};
pub use forget::{Deleted, DeletedSession, Outlook, Reason, Sweep, SweepReport, Swept};
pub use llm::NESTED_VARIABLE;
pub use llm::claims::{Claim, Evidence, EvidenceKind};
pub use model::{
    FileRef, Filter, Fragment, Freshness, Metadata, Role, Source, Status, Target, Turn,
};
pub use peers::{Answer, Ask, ErasedPeer, MergedPeers, PeerInfo, Reflection};
pub use project::{GLOBAL, checkout_of, project_id};
pub use prompt::{Compacted, ContextRequest, Inject};
pub use recall::{
    Change, ChangeKind, ChangePage, Changes, Context, Explain, Fragments, Hit, List, Mode,
    NearDuplicates, Order, Passage, Quotation, Search, SearchResult, TidyReport, citation,
};
pub use retro::files::{FileOutcome, RetroFile};
pub use retro::markdown::Language;
pub use retro::{Level, Retro, Retrospective};
pub use review::diff::FileChange;
pub use review::judge::JudgeQuestion;
pub use review::{
    ChangedFile, CheckedFinding, DiffHunk, DiffMemories, DiffOptions, Example, FeedbackTally,
    FilteredSarif, LearnedRules, Link, Precedent, RelatedFragment, Review, ReviewFinding,
    ReviewVerdict, Verdict,
};
pub use settings::{Origin, Setting, is_project_setting};
pub use support::paths::{cache_dir, default_store_path, home_dir};
pub use support::{
    Clock, Error, ErrorKind, ManualClock, Progress, Result, Stage, SystemClock, Timestamp, Warning,
    When, decode_code, decode_text, is_server_url, limits, without_password,
    write_bytes_atomically,
};
pub use sync::{SyncRequest, Synced};
pub use text::dates::DateOrder;
pub use text::defused;
pub use text::tokens::estimate_tokens;
pub use transfer::{Export, ExportFormat, ExportReport, Import, ImportFormat};
pub use write::{
    Added, BulkOptions, Edit, Edited, ItemNote, Loader, NewFragment, OnConflict, Outcome, Report,
};

/// The version of this crate.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The former name of [`NearDuplicates`].
#[deprecated(note = "renamed to `NearDuplicates`")]
pub type Twins = NearDuplicates;

/// The former name of [`RelatedFragment`].
#[deprecated(note = "renamed to `RelatedFragment`")]
pub type Bearing = RelatedFragment;

/// The former name of [`HealthCheck`].
#[deprecated(note = "renamed to `HealthCheck`")]
pub type Finding = HealthCheck;
