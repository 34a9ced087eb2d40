//! The one entry point. Each file adds a group of operations to [`MemoryStore`].

mod anchors;
mod ask;
mod builder;
mod bulk;
mod check;
mod config;
mod delete;
mod edit;
mod embedder;
mod extract;
mod findings;
mod follow;
mod for_diff;
mod import;
mod ingest;
mod inject;
mod list;
mod models;
mod peers;
mod projects;
mod read;
mod recall;
mod reflect;
mod related;
mod retro;
mod sarif;
mod scrub;
mod sessions;
mod stats;
mod sweep;
mod sync;
mod tidy;
mod usage;
mod verdicts;
mod write;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use self::ask::{Answer, Ask};
pub use self::builder::{Builder, OpenOptions};
pub use self::bulk::Loader;
pub use self::check::{Finding, Health};
pub use self::follow::{Follow, Moment};
pub use self::for_diff::{Bearing, ChangedFile, DiffMemories, Link};
pub use self::inject::{Compacted, Inject};
pub use self::list::{Fragments, List, Order};
pub use self::models::{ModelInfo, Reindexed};
pub use self::peers::{MergedPeers, PeerInfo};
pub use self::projects::ProjectInfo;
pub use self::reflect::Reflection;
pub use self::retro::{Retro, Retrospective};
pub use self::sarif::FilteredSarif;
pub use self::scrub::{Scrub, Scrubbed};
pub use self::sessions::{Conversation, DeletedSession, Given, SessionInfo, TurnHit, TurnSearch};
pub use self::stats::Stats;
pub use self::sync::{SyncRequest, Synced};
use crate::embed::Environment;
use crate::fork::PerProcess;
use crate::index::IndexCache;
use crate::settings::{Config, EVERY_PROJECT};
use crate::store::{Criteria, Database, ProjectId, Reader, Wait};
use crate::watch::Watch;
use crate::{Clock, Error, Filter, GLOBAL, Progress, Result, Timestamp, privacy};

/// A handle on a store and one project in it.
///
/// It is cheap to clone and safe to share between threads. Calls block. A write is on disk when it
/// returns, and any process then finds it. A write waits for the lock up to the timeout, then fails
/// with [`busy`](crate::ErrorKind::Busy); a read never waits for a writer.
#[derive(Clone)]
pub struct MemoryStore {
    shared: Arc<Shared>,
    project: Option<Arc<str>>,
    watch: Watch,
    timeout: Duration,
    root: Option<Arc<Path>>,
    is_scoped: bool,
    /// For a dry run: each write is rolled back.
    is_rehearsal: bool,
}

/// What all handles from one `open` have in common.
struct Shared {
    database: Arc<Database>,
    clock: Arc<dyn Clock>,
    surface: String,
    environment: Environment,
    /// Whether the caller named a model, so that an import must not pick another.
    has_named_model: bool,
    /// Whether the caller named the project, so that transcripts do not choose their own.
    has_named_project: bool,
    surroundings: anchors::Surroundings,
    cache: PerProcess<IndexCache>,
    embedder: PerProcess<embedder::Embedder>,
    usage: PerProcess<usage::PendingUse>,
}

impl MemoryStore {
    /// Opens the store at `path`, creating it if it is missing, for the project of the working directory.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::builder().path(path.as_ref()).open()
    }

    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A handle on another project of the same store, sharing its connections and its model.
    pub fn scoped(&self, project: &str) -> Result<Self> {
        privacy::check_identifier("project", project)?;
        // A root is one project's.
        Ok(Self {
            project: Some(project.into()),
            root: self.root.clone().filter(|_| self.project().is_none_or(|own| own == project)),
            is_scoped: true,
            ..self.clone()
        })
    }

    /// A handle whose long calls report to `progress`.
    #[must_use]
    pub fn with_progress(&self, progress: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { watch: Watch { progress: Some(Arc::new(progress)), ..self.watch.clone() }, ..self.clone() }
    }

    /// A handle whose calls fail with `busy` soon after `interrupted` turns true. What they had committed is kept.
    #[must_use]
    pub fn with_interrupt(&self, interrupted: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { watch: Watch { interrupted: Some(Arc::new(interrupted)), ..self.watch.clone() }, ..self.clone() }
    }

    /// A handle whose writes wait this long for the lock.
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    /// The store's file, with links resolved.
    pub fn path(&self) -> &Path {
        self.database().path()
    }

    /// The handle's project. `None` if it was opened with `require_project` and none.
    pub fn project(&self) -> Option<&str> {
        self.project.as_deref()
    }

    /// The time on the store's clock.
    pub fn now(&self) -> Timestamp {
        self.shared.clock.now()
    }

    /// Records pending use and closes the store for this handle, its clones and its scoped handles.
    ///
    /// Dropping the last handle does the same. On a scoped handle this leaves the store open.
    pub fn close(&self) {
        if self.is_scoped { self.shared.flush_use() } else { self.shared.close() }
    }

    fn database(&self) -> &Database {
        &self.shared.database
    }

    fn wait(&self) -> Wait {
        Wait { timeout: self.timeout, watch: self.watch.clone(), is_bulk: false, is_rehearsal: self.is_rehearsal }
    }

    fn current_config(&self) -> Result<Arc<Config>> {
        self.database().read(|reader| Ok(reader.config.clone()))
    }

    /// The project that a call is about, with its alias resolved.
    fn project_name(&self, config: &Config, explicit: Option<&str>) -> Result<String> {
        explicit.iter().try_for_each(|project| privacy::check_identifier("project", project))?;
        let name = explicit.or(self.project()).ok_or_else(|| {
            Error::invalid("this store was opened with require_project; pass a project, or use scoped")
        })?;
        Ok(config.canonical(name).to_owned())
    }

    /// The projects that a filter covers and that exist. All reading is confined by this.
    fn scope(&self, reader: &Reader<'_>, filter: &Filter, global_by_default: bool) -> Result<Scope> {
        if u8::from(filter.project.is_some()) + u8::from(filter.projects.is_some()) + u8::from(filter.all_projects) > 1
        {
            return Err(Error::invalid("give only one of project, projects and all_projects"));
        }
        if filter.all_projects {
            let mut projects = reader.projects()?;
            projects.retain(|(_, name)| name != GLOBAL || filter.include_global != Some(false));
            return Ok(Scope { projects, main: EVERY_PROJECT.to_owned() });
        }
        let mut names = match &filter.projects {
            Some(names) if names.is_empty() => {
                return Err(Error::invalid("projects is empty; name at least one, or use all_projects"));
            }
            Some(names) => {
                names.iter().map(|name| self.project_name(&reader.config, Some(name))).collect::<Result<_>>()?
            }
            None => vec![self.project_name(&reader.config, filter.project.as_deref())?],
        };
        let main = if let [only] = names.as_slice() { only.clone() } else { EVERY_PROJECT.to_owned() };
        names.extend(filter.include_global.unwrap_or(global_by_default).then(|| GLOBAL.to_owned()));
        names.sort();
        names.dedup();
        let found =
            names.into_iter().filter_map(|name| reader.project_id(&name).map(|id| Some((id?, name))).transpose());
        Ok(Scope { projects: found.collect::<Result<_>>()?, main })
    }
}

struct Scope {
    projects: Vec<(ProjectId, String)>,
    /// The project whose settings apply to the call as a whole.
    main: String,
}

impl Scope {
    fn ids(&self) -> Vec<ProjectId> {
        self.projects.iter().map(|(id, _)| *id).collect()
    }

    /// Checks the filter, so that a misspelled type is an error and not an empty result.
    fn criteria(&self, config: &Config, filter: &Filter, now: Timestamp) -> Result<Criteria> {
        crate::limits::check_count("tags", filter.tags.len(), crate::limits::TAGS)?;
        crate::write::check_metadata(&filter.metadata)?;
        let known_type = |kind: &String| {
            let elsewhere = || self.projects.iter().find_map(|(_, project)| config.of(project).known_type(kind).ok());
            config.of(&self.main).known_type(kind).or_else(|error| elsewhere().ok_or(error))
        };
        let types = filter.types.iter().map(known_type).collect::<Result<_>>()?;
        let [peer, for_peer] = [&filter.peer, &filter.for_peer]
            .map(|name| name.as_deref().map(|name| config.canonical_peer(name).to_owned()));
        Criteria::new(&Filter { types, peer, for_peer, ..filter.clone() }, now)
    }
}

impl Shared {
    fn close(&self) {
        self.flush_use();
        self.retry_purge();
        self.database.close();
        self.cache.reset();
    }

    /// Finishes, if that is possible at once, a purge that a reader had held up.
    fn retry_purge(&self) {
        if !self.database.is_read_only() {
            // A failure leaves the purge due, and `stats` shows that.
            let _ = self.database.purge(&Wait::default());
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.close();
    }
}

impl std::fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("MemoryStore").field("path", &self.path()).field("project", &self.project).finish()
    }
}
