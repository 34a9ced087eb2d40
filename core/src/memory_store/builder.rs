//! Opening a store.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{MemoryStore, Shared};
use crate::embed::{Environment, ModelSpec};
use crate::fork::PerProcess;
use crate::project::Derived;
use crate::settings::Config;
use crate::store::{Database, Wait};
use crate::text::analyzer;
use crate::watch::Watch;
use crate::write::merge_projects;
use crate::{Clock, Engine, Error, Result, SystemClock, Timestamp, paths, privacy};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The choices of a [`Builder`] that can be written down, for hosts that read them from JSON.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OpenOptions {
    /// By default `MEMCORE_DB`, else `memories.db` in `MEMCORE_HOME`.
    pub path: Option<PathBuf>,
    /// By default `MEMCORE_PROJECT`, else derived from `directory`.
    pub project: Option<String>,
    /// Where the project is derived from; by default the working directory.
    pub directory: Option<PathBuf>,
    /// Where the project's code is read from; by default the checkout that holds `directory`.
    pub root: Option<PathBuf>,
    /// Derives no project, so that a call without one fails.
    pub require_project: bool,
    /// The model of a new store, by default `MEMCORE_MODEL`, else `multilingual`. An existing store must have it.
    pub model: Option<String>,
    /// Whether a missing store is created; by default it is.
    pub create: Option<bool>,
    pub read_only: bool,
    /// Never downloads.
    pub offline: bool,
    /// Seconds that a write waits for the lock; by default 30.
    pub timeout: Option<f64>,
    pub runtime: Option<Engine>,
    /// What fragments record as their `source`; by default `rust`.
    pub surface: Option<String>,
}

/// Opens a [`MemoryStore`] with other than the defaults. [`OpenOptions`] describes each choice.
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    options: OpenOptions,
    clock: Option<Arc<dyn Clock>>,
}

impl From<OpenOptions> for Builder {
    fn from(options: OpenOptions) -> Self {
        Self { options, clock: None }
    }
}

macro_rules! choices {
    ($($field:ident: $type:ty),*) => {$(
        #[doc = concat!("Sets [`OpenOptions::", stringify!($field), "`].")]
        pub fn $field(mut self, value: impl Into<$type>) -> Self {
            self.options.$field = Into::<$type>::into(value).into();
            self
        }
    )*};
}

impl Builder {
    choices! {
        path: PathBuf, project: String, directory: PathBuf, root: PathBuf, require_project: bool, model: String, create: bool,
        read_only: bool, offline: bool, runtime: Engine, surface: String
    }

    /// Sets how long a write waits for the lock.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = Some(timeout.as_secs_f64());
        self
    }

    /// Replaces the machine's clock.
    pub fn clock(mut self, clock: Arc<dyn Clock>) -> Self {
        self.clock = Some(clock);
        self
    }

    /// Opens the store. No model is loaded until a call needs it.
    ///
    /// A damaged or foreign file fails with `corrupt` and a newer one with `newer_schema`; both are left as they are.
    pub fn open(self) -> Result<MemoryStore> {
        let Self { options, clock } = self;
        let timeout = match options.timeout {
            None => DEFAULT_TIMEOUT,
            Some(seconds) if seconds >= 0.0 => Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX),
            Some(_) => return Err(Error::invalid("timeout must be a number of seconds, 0 or more")),
        };
        let (project, former_name) = choose_project(&options)?;
        let has_named_project = options.project.is_some() || paths::env_text("MEMCORE_PROJECT").is_some();
        let environment = Environment::read(options.offline, options.runtime)?;
        let path =
            options.path.as_deref().map_or_else(paths::default_store_path, |path| Ok(paths::expand_home(path)))?;
        if path.as_os_str().is_empty() || path.as_os_str() == ":memory:" {
            return Err(Error::invalid("a store is a file; give its path, in a temporary folder if it need not last"));
        }
        let named_model = options.model.as_deref().map(ModelSpec::parse).transpose()?;
        let model_variable = paths::env_text("MEMCORE_MODEL");
        let is_new = path.metadata().map_or(true, |file| file.len() == 0);
        let first_model = match (&named_model, model_variable.as_deref().map(ModelSpec::parse)) {
            (Some(model), _) => model.clone(),
            (None, Some(Err(error))) if is_new => return Err(error.about("MEMCORE_MODEL")),
            (None, variable) => variable.and_then(Result::ok).unwrap_or_default(),
        };
        let may_create = options.create.unwrap_or(true) && !options.read_only;
        let database = Database::open(
            &path,
            options.read_only,
            may_create.then_some(&first_model),
            &Wait { timeout, ..Wait::default() },
        )?;
        let shared = Shared {
            database: Arc::new(database),
            clock: clock.unwrap_or_else(|| Arc::new(SystemClock)),
            surface: options.surface.unwrap_or_else(|| "rust".to_owned()),
            environment,
            has_named_model: named_model.is_some() || model_variable.is_some(),
            has_named_project,
            surroundings: super::anchors::Surroundings::new(options.directory.as_deref(), project.clone()),
            cache: PerProcess::new(),
            embedder: PerProcess::new(),
            usage: PerProcess::new(),
        };
        let store = MemoryStore {
            shared: Arc::new(shared),
            project: project.map(Into::into),
            watch: Watch::default(),
            timeout,
            root: None,
            is_scoped: false,
            is_rehearsal: false,
        };
        let store = options.root.map_or(Ok(store.clone()), |root| store.with_root(root))?;
        store.settle(named_model.as_ref(), former_name)
    }
}

/// The project, and the name it had before its repository gained a remote.
fn choose_project(options: &OpenOptions) -> Result<(Option<String>, Option<String>)> {
    if let Some(project) = options.project.clone().or_else(|| paths::env_text("MEMCORE_PROJECT")) {
        privacy::check_identifier("project", &project)?;
        return Ok((Some(project), None));
    }
    if options.require_project {
        return Ok((None, None));
    }
    let derived = Derived::from_path(options.directory.as_deref().or(options.root.as_deref()).unwrap_or(".".as_ref()))?;
    Ok((Some(derived.name), derived.former_name))
}

impl MemoryStore {
    /// Checks the opened store against the request, and does the upkeep that cannot wait.
    fn settle(mut self, named_model: Option<&ModelSpec>, former_name: Option<String>) -> Result<Self> {
        let (config, analyzer) = self.database().read(|reader| Ok((reader.config.clone(), reader.state.analyzer)))?;
        let (model, next) = (&config.model.spec, config.next_model.as_ref().map(|next| &next.spec));
        if let Some(named) = named_model.filter(|named| *named != model && Some(*named) != next) {
            return Err(Error::model(format!(
                "the store's model is {model}, not {named}; open it without naming a model, or run `memcore model set {named}`"
            )));
        }
        let is_writable = !self.database().is_read_only();
        if is_writable && analyzer != analyzer::VERSION {
            self.database().write(&self.wait(), |writer| {
                if writer.state.analyzer == analyzer::VERSION { Ok(()) } else { writer.rebuild_index() }
            })?;
        }
        if let Some(former) = former_name {
            self.follow_rename(&config, former)?;
        }
        Ok(self)
    }

    /// A repository that has gained a remote keeps its memories and its exclusion.
    fn follow_rename(&mut self, config: &Config, former: String) -> Result<()> {
        let name = self.project_name(config, None)?;
        let (last_write, is_name_new) = self.database().read(|reader| {
            let tallies = reader.project_id(&former)?.map(|id| reader.tallies(id)).transpose()?;
            Ok((tallies.iter().flatten().map(|tally| tally.last_write).max(), reader.project_id(&name)?.is_none()))
        })?;
        // A folder made after the last write is another one at the same path, and those memories are not its own.
        let made = std::fs::metadata(&former).and_then(|folder| folder.created()).ok().map(Timestamp::from);
        let has_memories = last_write.is_some() && last_write >= made;
        if self.database().is_read_only() {
            if has_memories && is_name_new {
                self.project = Some(former.into());
            }
            return Ok(());
        }
        if config.is_excluded(&former) && !config.is_excluded(&name) {
            self.exclude_project(&name)?;
        }
        if has_memories {
            self.database().write(&self.wait(), |writer| merge_projects(writer, &former, &name))?;
        }
        Ok(())
    }
}
