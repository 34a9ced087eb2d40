//! A handle on one project of a store, and the state that all handles share.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::confinement::Confinement;
use super::exclusion::Purpose;
use super::{checkout, models, usage};
use crate::embed::Environment;
use crate::settings::Config;
use crate::storage::{Backend, Wait, Writer};
use crate::support::fork::PerProcess;
use crate::support::{Clock, Error, Progress, Result, Timestamp, Watch, paths};

/// What a `MemoryStore` wraps, and what every operation takes as its first argument.
#[derive(Clone)]
pub struct Handle {
    pub state: Arc<StoreState>,
    pub project: Option<Arc<str>>,
    pub watch: Watch,
    pub timeout: Duration,
    /// The folder to read the project's code from, if the caller named one.
    pub root: Option<Arc<Path>>,
    /// Whether `scoped` made this handle.
    pub is_scoped: bool,
    /// Set if an agent drives this handle through tools. It says what the call in progress is for.
    pub agent: Option<Purpose>,
    pub confinement: Confinement,
    /// For a dry run: each write is rolled back.
    pub is_dry_run: bool,
    /// Set within `in_a_hurry`.
    pub is_status_confirmed: Option<Arc<AtomicBool>>,
}

/// What all handles from one `open` have in common.
pub struct StoreState {
    pub database: Arc<dyn Backend>,
    pub clock: Arc<dyn Clock>,
    /// The default `source` of new fragments.
    pub surface: String,
    pub environment: Environment,
    /// Whether the caller named a model, so that an import must not pick another.
    pub has_named_model: bool,
    /// Whether the caller named the project, so that transcripts do not choose their own.
    pub has_named_project: bool,
    pub requires_project: bool,
    pub checkout: checkout::Checkout,

    pub models: PerProcess<models::LoadedModels>,
    pub usage: PerProcess<usage::PendingUse>,
}

impl Handle {
    /// A handle on another project of the same store, sharing its connections and its model.
    pub fn scoped(&self, project: &str) -> Result<Self> {
        let project = self.parse_project(project)?;
        // A root belongs to one project, so drop it when the project changes.
        Ok(Self {
            root: self
                .root
                .clone()
                .filter(|_| self.project().is_none_or(|own| own == project)),
            project: Some(project.into()),
            is_scoped: true,
            ..self.clone()
        })
    }

    /// A handle whose long calls report to `progress`.
    #[must_use]
    pub fn with_progress(&self, progress: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self {
            watch: Watch {
                progress: Some(Arc::new(progress)),
                ..self.watch.clone()
            },
            ..self.clone()
        }
    }

    /// A handle whose calls fail with `busy` soon after `interrupted` turns true. What they had
    /// committed is kept.
    #[must_use]
    pub fn with_interrupt(&self, interrupted: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self {
            watch: Watch {
                interrupted: Some(Arc::new(interrupted)),
                ..self.watch.clone()
            },
            ..self.clone()
        }
    }

    /// A handle whose writes wait this long for the lock.
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self {
            timeout,
            ..self.clone()
        }
    }

    /// The store's file with links resolved, or its server's URL without the password.
    pub fn path(&self) -> &Path {
        self.database().path()
    }

    /// The handle's project. `None` if it was opened with `require_project` and none.
    pub fn project(&self) -> Option<&str> {
        self.project.as_deref()
    }

    /// The time on the store's clock.
    pub fn now(&self) -> Timestamp {
        self.state.clock.now()
    }

    /// Records pending use and closes the store for this handle, its clones and its scoped handles.
    ///
    /// Dropping the last handle does the same. On a scoped handle this leaves the store open.
    pub fn close(&self) {
        if self.is_scoped {
            self.state.flush_use()
        } else {
            self.state.close()
        }
    }

    /// A handle with the restrictions that apply to an agent's tools.
    #[must_use]
    pub fn for_agent(&self) -> Self {
        Self {
            agent: Some(Purpose::AgentTool),
            ..self.clone()
        }
    }

    /// The handle for a call that deletes, which an agent may make even in an excluded project.
    #[must_use]
    pub fn for_deletion(&self) -> Self {
        Self {
            agent: self.agent.and(Some(Purpose::Deletion)),
            ..self.clone()
        }
    }

    pub fn database(&self) -> &dyn Backend {
        &*self.state.database
    }

    /// How a write on this handle waits for the lock.
    pub fn wait(&self) -> Wait {
        Wait {
            timeout: self.timeout,
            watch: self.watch.clone(),
            is_dry_run: self.is_dry_run,
            only_project: self.confinement.project.clone(),
            ..Wait::default()
        }
    }

    pub fn current_config(&self) -> Result<Arc<Config>> {
        Ok(self.status()?.1)
    }
}

impl StoreState {
    fn close(&self) {
        self.flush_use();
        self.retry_purge();
        self.database.close();
    }

    /// Finishes a purge of the WAL that a reader had blocked, if that is possible without waiting.
    pub fn retry_purge(&self) {
        if !self.database.is_read_only() {
            // A failure leaves the purge due, and `stats` shows that.
            let _ = self.database.purge(&Wait::default());
        }
    }
}

impl Drop for StoreState {
    fn drop(&mut self) {
        self.close();
    }
}

impl Handle {
    /// Applies `step` to each item, in transactions short enough for other writers to get their
    /// turn.
    pub fn write_in_slices<T>(
        &self,
        wait: &Wait,
        items: impl IntoIterator<Item = T>,
        mut step: impl FnMut(&mut Writer<'_>, T) -> Result<()>,
    ) -> Result<()> {
        let mut items = items.into_iter().peekable();
        let wait = wait.clone().in_bulk();
        while items.peek().is_some() {
            self.database().write(&wait, |writer| {
                for item in items.by_ref() {
                    step(writer, item)?;
                    if writer.should_yield() {
                        break;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Whether `path` is the store's file, or its WAL, shared-memory or journal file.
    pub fn is_own_file(&self, path: &Path) -> bool {
        let beside = || {
            Some(
                paths::parent_of(path)
                    .canonicalize()
                    .ok()?
                    .join(path.file_name()?),
            )
        };
        path.canonicalize()
            .ok()
            .or_else(beside)
            .is_some_and(|real| {
                let rest = real
                    .as_os_str()
                    .as_encoded_bytes()
                    .strip_prefix(self.path().as_os_str().as_encoded_bytes());
                matches!(rest, Some(b"" | b"-wal" | b"-shm" | b"-journal"))
            })
    }

    /// Expands and checks a path to write to. Refuses one that would overwrite the store itself.
    pub fn check_output_path(&self, path: &Path) -> Result<std::path::PathBuf> {
        let path = paths::expand_home(path);
        paths::check_local(&path)?;
        if self.is_own_file(&path) {
            return Err(Error::invalid(format!(
                "{} is the store itself; choose another file",
                path.display()
            )));
        }
        Ok(path)
    }
}

impl Handle {
    pub fn new(state: StoreState, project: Option<String>, timeout: Duration) -> Self {
        Self {
            state: Arc::new(state),
            project: project.map(Into::into),
            watch: Watch::default(),
            timeout,
            root: None,
            is_scoped: false,
            agent: None,
            confinement: Confinement::default(),
            is_status_confirmed: None,
            is_dry_run: false,
        }
    }
}
