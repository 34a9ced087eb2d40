//! Opening a store.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::projects::exclude_project;
use crate::embed::{Engine, Environment};
use crate::engine::{Checkout, Handle, StoreState};
use crate::model::ModelSpec;
use crate::privacy;
use crate::project::Derived;
use crate::settings::Config;
use crate::storage::{Wait, open_backend};
use crate::support::fork::PerProcess;
use crate::support::{Clock, Error, Result, SystemClock, Timestamp, paths};
use crate::text::analyzer;
use crate::write::merge_projects;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The choices of a [`Builder`] that can be written down, for hosts that read them from JSON.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OpenOptions {
    /// By default `MEMCORE_DB`, else `memories.db` in `MEMCORE_HOME`.
    #[cfg_attr(feature = "schema", schemars(extend("format" = "path")))]
    pub path: Option<PathBuf>,
    /// By default `MEMCORE_PROJECT`, else derived from `directory`.
    pub project: Option<String>,
    /// Where the project is derived from; by default the working directory.
    #[cfg_attr(feature = "schema", schemars(extend("format" = "path")))]
    pub directory: Option<PathBuf>,
    /// Where the project's code is read from; by default the checkout that holds `directory`.
    #[cfg_attr(feature = "schema", schemars(extend("format" = "path")))]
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

/// Opens the store that the options name.
pub fn open_store(options: OpenOptions, clock: Option<Arc<dyn Clock>>) -> Result<Handle> {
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
    let (project, former_name) = choose_project(&options)?;
    let has_named_project =
        options.project.is_some() || paths::env_text("MEMCORE_PROJECT").is_some();
    let environment = Environment::read(options.offline, options.runtime)?;
    let path = options
        .path
        .as_deref()
        .map_or_else(paths::default_store_path, |path| {
            Ok(paths::expand_home(path))
        })?;
    if path.as_os_str().is_empty() || path.as_os_str() == ":memory:" {
        return Err(Error::invalid(
            "a store is a file; give its path, in a temporary folder if it need not last",
        ));
    }
    let named_model = options.model.as_deref().map(ModelSpec::parse).transpose()?;
    let model_variable = paths::env_text("MEMCORE_MODEL");
    let is_new = path.metadata().map_or(true, |file| file.len() == 0);
    let first_model = match (
        &named_model,
        model_variable.as_deref().map(ModelSpec::parse),
    ) {
        (Some(model), _) => model.clone(),
        (None, Some(Err(error))) if is_new => return Err(error.about("MEMCORE_MODEL")),
        (None, variable) => variable.and_then(Result::ok).unwrap_or_default(),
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
    let state = StoreState {
        database,
        clock: clock.unwrap_or_else(|| Arc::new(SystemClock)),
        surface: options.surface.unwrap_or_else(|| "rust".to_owned()),
        environment,
        has_named_model: named_model.is_some() || model_variable.is_some(),
        has_named_project,
        checkout: Checkout::new(options.directory.as_deref(), project.clone()),

        embedder: PerProcess::new(),
        usage: PerProcess::new(),
    };
    let store = Handle::new(state, project, timeout);
    let store = options
        .root
        .map_or(Ok(store.clone()), |root| store.with_root(root))?;
    settle(store, named_model.as_ref(), former_name)
}

/// The project, and the name it had before its repository gained a remote.
fn choose_project(options: &OpenOptions) -> Result<(Option<String>, Option<String>)> {
    if let Some(project) = options
        .project
        .clone()
        .or_else(|| paths::env_text("MEMCORE_PROJECT"))
    {
        privacy::check_identifier("project", &project)?;
        return Ok((Some(project), None));
    }
    if options.require_project {
        return Ok((None, None));
    }
    let derived = Derived::from_path(
        options
            .directory
            .as_deref()
            .or(options.root.as_deref())
            .unwrap_or(".".as_ref()),
    )?;
    Ok((Some(derived.name), derived.former_name))
}

/// Checks the opened store against the request, and does the upkeep that cannot wait.
fn settle(
    mut store: Handle,
    named_model: Option<&ModelSpec>,
    former_name: Option<String>,
) -> Result<Handle> {
    let (config, analyzer) = store
        .database()
        .read(|reader| Ok((reader.config.clone(), reader.state.analyzer)))?;
    let model = &config.model.spec;
    let next = config.next_model.as_ref().map(|next| &next.spec);
    if let Some(named) = named_model.filter(|named| *named != model && Some(*named) != next) {
        return Err(Error::model(format!(
            "the store's model is {model}, not {named}; open it without naming a model, or run `memcore model set {named}`"
        )));
    }
    let is_writable = !store.database().is_read_only();
    if is_writable && analyzer != analyzer::VERSION {
        store.database().write(&store.wait(), |writer| {
            if writer.state.analyzer == analyzer::VERSION {
                Ok(())
            } else {
                writer.rebuild_index()
            }
        })?;
    }
    if let Some(former) = former_name {
        follow_rename(&mut store, &config, former)?;
    }
    Ok(store)
}

/// A repository that has gained a remote keeps its memories and its exclusion.
fn follow_rename(store: &mut Handle, config: &Config, former: String) -> Result<()> {
    let name = store.project_name(config, None)?;
    let (last_write, is_name_new) = store.database().read(|reader| {
        let tallies = reader
            .project_id(&former)?
            .map(|id| reader.tallies(id))
            .transpose()?;
        Ok((
            tallies.iter().flatten().map(|tally| tally.last_write).max(),
            reader.project_id(&name)?.is_none(),
        ))
    })?;
    // A folder made after the last write is another one at the same path, and those memories are not its own.
    let made = std::fs::metadata(&former)
        .and_then(|folder| folder.created())
        .ok()
        .map(Timestamp::from);
    let has_memories = last_write.is_some() && last_write >= made;
    if store.database().is_read_only() {
        if has_memories && is_name_new {
            store.project = Some(former.into());
        }
        return Ok(());
    }
    if config.is_excluded(&former) && !config.is_excluded(&name) {
        exclude_project(store, &name)?;
    }
    if has_memories {
        store.database().write(&store.wait(), |writer| {
            merge_projects(writer, &former, &name)
        })?;
    }
    Ok(())
}
