//! Opens a store.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::renames::follow_renames;
use super::server::upgrade;
use crate::embed::{Embedder, Engine, Environment};
use crate::engine::{Checkout, Handle, StoreState, derived_name};
use crate::model::ModelSpec;
use crate::project::DerivedName;
use crate::settings::Config;
use crate::storage::{Backend, Wait, open_backend};
use crate::support::fork::PerProcess;
use crate::support::{
    Clock, Error, Result, SystemClock, Timestamp, is_server_url, paths, without_password,
};
use crate::text::analyzer;
use crate::{privacy, project};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The options for opening a store, in a form that can be read from JSON.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OpenOptions {
    /// The store's file, or a `postgres://` URL. By default `MEMCORE_DB`, or else `memories.db` in
    /// `MEMCORE_HOME`.
    #[cfg_attr(feature = "schema", schemars(extend("format" = "path")))]
    pub path: Option<PathBuf>,
    /// The project that calls use unless they name one. By default `MEMCORE_PROJECT`, or else
    /// derived from `directory`.
    pub project: Option<String>,
    /// The folder that the project is derived from. By default `root`, or else the working
    /// directory.
    #[cfg_attr(feature = "schema", schemars(extend("format" = "path")))]
    pub directory: Option<PathBuf>,
    /// The folder that the project's code is read from. By default the checkout that holds
    /// `directory`.
    #[cfg_attr(feature = "schema", schemars(extend("format" = "path")))]
    pub root: Option<PathBuf>,
    /// If true, no project is derived from a folder, so a call fails unless a project is named.
    pub require_project: bool,
    /// The embedding model of a new store. By default `MEMCORE_MODEL`, or else `multilingual`. If
    /// given for an existing store, it must match that store's model.
    pub model: Option<String>,
    /// Whether to create the store if it is missing. True by default.
    pub create: Option<bool>,
    /// If true, calls that write fail, and a missing store is not created. False by default.
    pub read_only: bool,
    /// If true, models are never downloaded.
    pub offline: bool,
    /// How many seconds a write waits for the lock. The default is 30.
    pub timeout: Option<f64>,
    /// The runtime that runs the model. By default `MEMCORE_RUNTIME`, then the machine's setting,
    /// then `auto`.
    pub runtime: Option<Engine>,
    /// The name of the interface that new fragments record in their `source`. By default `rust`.
    pub surface: Option<String>,
}

/// Leaves out the password of a URL.
impl std::fmt::Debug for OpenOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let shown = Self {
            path: self.path.as_deref().map(without_password),
            ..self.clone()
        };
        write!(
            f,
            "OpenOptions {}",
            serde_json::to_string(&shown).unwrap_or_default()
        )
    }
}

/// Opens the store that the options name.
pub fn open_store(
    options: OpenOptions,
    clock: Option<Arc<dyn Clock>>,
    embedder: Option<Embedder>,
) -> Result<Handle> {
    let timeout = match options.timeout {
        None => DEFAULT_TIMEOUT,
        Some(seconds) if seconds >= 0.0 => {
            Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
        }
        Some(_) => {
            return Err(Error::invalid(
                "timeout must be a number of seconds, 0 or more",
            ));
        }
    };
    let derived = choose_project(&options)?;
    let has_named_project =
        options.project.is_some() || paths::env_text("MEMCORE_PROJECT").is_some();
    let environment = Environment::read(options.offline, options.runtime, embedder)?;
    let path = options
        .path
        .as_deref()
        .map_or_else(paths::default_store_path, |path| {
            Ok(paths::expand_home(path))
        })?;
    if !is_server_url(&path) {
        paths::check_local(&path)?;
    }
    if path.as_os_str().is_empty() || path.as_os_str() == ":memory:" {
        return Err(Error::invalid(
            "a store is a file; give its path, in a temporary folder if it need not last",
        ));
    }
    let named_model = options.model.as_deref().map(ModelSpec::parse).transpose()?;
    let model_variable = paths::env_text("MEMCORE_MODEL");
    let first_model = || {
        let model = match (&named_model, &model_variable) {
            (Some(model), _) => model.clone(),
            (None, Some(name)) => {
                ModelSpec::parse(name).map_err(|error| error.about("MEMCORE_MODEL"))?
            }
            (None, None) => ModelSpec::default(),
        };
        check_embedder(&environment, &model).map(|()| model)
    };
    let may_create = options.create.unwrap_or(true) && !options.read_only;
    let database = open_backend(
        &path,
        options.read_only,
        may_create.then_some(&first_model),
        &Wait {
            timeout,
            ..Wait::default()
        },
    )?;
    let project = match (&derived, database.server()) {
        (Some(derived), Some(_)) if !has_named_project => {
            shared_name(&database.status()?.1, derived)
        }
        _ => derived.as_ref().map(|derived| derived.name.clone()),
    };
    let own_clock = || -> Arc<dyn Clock> {
        match database.server() {
            Some(_) => Arc::new(ServerClock(database.clone())),
            None => Arc::new(SystemClock),
        }
    };
    let state = StoreState {
        clock: clock.unwrap_or_else(own_clock),
        database,
        surface: options.surface.unwrap_or_else(|| "rust".to_owned()),
        environment,
        has_named_model: named_model.is_some() || model_variable.is_some(),
        has_named_project,
        requires_project: options.require_project,
        checkout: Checkout::new(options.directory.as_deref(), project.clone()),

        models: PerProcess::new(),
        usage: PerProcess::new(),
    };
    let store = Handle::new(state, project, timeout);
    let store = options
        .root
        .map_or(Ok(store.clone()), |root| store.with_root(root))?;
    finish_opening(store, named_model.as_ref(), derived)
}

/// Opens the store that `source` is to be copied to. It has the same model.
pub fn open_target(source: &Handle, path: &Path) -> Result<Handle> {
    let options = OpenOptions {
        path: Some(path.to_owned()),
        model: Some(source.current_config()?.model.spec.to_string()),
        require_project: true,
        offline: true,
        timeout: Some(source.timeout.as_secs_f64()),
        ..OpenOptions::default()
    };
    open_store(options, Some(source.state.clock.clone()), None)
        .map_err(|error| error.about("the target"))
}

/// The clock of a server, which all of its hosts then agree on.
struct ServerClock(Arc<dyn Backend>);

impl Clock for ServerClock {
    fn now(&self) -> Timestamp {
        let offset = self
            .0
            .server()
            .map_or(0, |server| server.clock_offset_micros());
        Timestamp::from_micros(SystemClock.now().as_micros().saturating_add(offset))
    }
}

/// A folder's project on a server. A path is none, since it means something else on another host.
fn shared_name(config: &Config, derived: &DerivedName) -> Option<String> {
    (!project::is_folder_name(&derived.name)).then(|| derived_name(config, derived.clone()))
}

/// The project that the caller named, or else the one derived from the folder.
fn choose_project(options: &OpenOptions) -> Result<Option<DerivedName>> {
    if let Some(name) = options
        .project
        .clone()
        .or_else(|| paths::env_text("MEMCORE_PROJECT"))
    {
        privacy::check_identifier("project", &name)?;
        return Ok(Some(match project::corrected_name(&name) {
            Some(corrected) => DerivedName {
                name: corrected,
                first_release_name: Some(name),
                ..DerivedName::default()
            },
            None => DerivedName {
                name,
                ..DerivedName::default()
            },
        }));
    }
    if options.require_project {
        return Ok(None);
    }
    let folder = options.directory.as_deref().or(options.root.as_deref());
    DerivedName::from_path(folder.unwrap_or(".".as_ref())).map(Some)
}

/// Checks the store's model against the requested one, rebuilds an index made by another analyzer
/// version, and follows project renames.
fn finish_opening(
    mut store: Handle,
    named_model: Option<&ModelSpec>,
    derived: Option<DerivedName>,
) -> Result<Handle> {
    let (state, config) = store.database().status()?;
    let model = &config.model.spec;
    let next = config.next_model.as_ref().map(|next| &next.spec);
    if let Some(named) =
        named_model.filter(|named| !model.answers_to(named) && Some(*named) != next)
    {
        return Err(Error::model(format!(
            "the store's model is {model}, not {named}; open it without naming a model, or \
             run `set_model({named})`"
        )));
    }
    check_embedder(&store.state.environment, next.unwrap_or(model))
        .or_else(|_| check_embedder(&store.state.environment, model))?;
    // Hosts may differ in their versions and their folders, so opening a server changes nothing.
    if store.database().server().is_some() {
        return Ok(store);
    }
    let is_writable = !store.database().is_read_only();
    // A newer build's index is left alone, or the two would take turns rebuilding it.
    if is_writable && state.analyzer < analyzer::VERSION {
        upgrade(&store)?;
    }
    follow_renames(&mut store, derived)?;
    Ok(store)
}

/// Refuses an embedder that would silently go unused.
fn check_embedder(environment: &Environment, model: &ModelSpec) -> Result<()> {
    if environment.embedder.is_some() && !matches!(model, ModelSpec::External(_)) {
        return Err(Error::invalid(format!(
            "an embedder needs the model external:DIM, where DIM is the width of its vectors, and this store's model is {model}"
        )));
    }
    Ok(())
}
