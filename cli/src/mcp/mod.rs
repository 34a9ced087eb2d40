//! `memcore mcp`: the MCP server, on standard input and output.

mod calls;
mod peer_calls;
mod review_calls;
mod tools;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use memcore::{Builder, Error, ErrorKind, MemoryStore, OpenOptions, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::console::Outcome;

/// The project of a client that has no working directory.
pub const DESKTOP_PROJECT: &str = "desktop";
/// The minimum time between two rounds of catching up and sweeping in one project.
const UPKEEP_INTERVAL: Duration = Duration::from_secs(60);
const CATCH_UP_TIME: Duration = Duration::from_secs(2);
/// How long a running call has to finish its write after the client disconnects.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Mcp {
    /// Derive the project from this folder [default: $CLAUDE_PROJECT_DIR, else the working
    /// directory]
    #[arg(long, value_name = "FOLDER")]
    directory: Option<PathBuf>,
    /// Outside a git checkout, require each call to name its project; for editors that start
    /// servers in an arbitrary folder
    #[arg(long)]
    require_project: bool,
}

impl Mcp {
    pub fn run(self, mut options: OpenOptions) -> Outcome {
        let launch_folder = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        // A client with no folder open passes a variable such as `${workspaceFolder}` unexpanded.
        let named = self
            .directory
            .or(launch_folder)
            .filter(|folder| folder.is_dir());
        let directory = named
            .clone()
            .or_else(|| std::env::current_dir().ok())
            .unwrap_or_default();
        let is_workspace = named.is_some() || memcore::checkout_of(&directory).is_some();
        let is_root_or_home = !is_workspace
            && (directory.parent().is_none() || Some(&directory) == dirs::home_dir().as_ref());
        options.require_project = self.require_project && !is_workspace;
        if is_root_or_home
            && !options.require_project
            && std::env::var_os("MEMCORE_PROJECT").is_none()
        {
            options.project.get_or_insert(DESKTOP_PROJECT.to_owned());
        }
        options.directory = Some(directory);
        options.surface = Some("mcp".to_owned());
        let memory = Arc::new(LazyStore {
            options,
            store: Mutex::default(),
            last_upkeep: Mutex::default(),
        });

        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()?;
        let served = runtime.block_on(async {
            match Server(memory.clone()).serve(rmcp::transport::stdio()).await {
                Ok(service) => service
                    .waiting()
                    .await
                    .map(drop)
                    .map_err(|error| error.to_string()),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(error.to_string()),
            }
        });
        runtime.shutdown_timeout(SHUTDOWN_GRACE);
        memory
            .store
            .try_lock()
            .iter()
            .flat_map(|store| store.as_ref())
            .for_each(MemoryStore::close);
        Ok(served.map_err(|cause| {
            Error::new(ErrorKind::Io, format!("the MCP connection failed: {cause}"))
        })?)
    }
}

/// The store, opened on first use so that a failure to open it reaches the agent as a tool result
/// instead of ending the server.
struct LazyStore {
    options: OpenOptions,
    store: Mutex<Option<MemoryStore>>,
    last_upkeep: Mutex<HashMap<String, Instant>>,
}

impl LazyStore {
    fn open(&self) -> Result<MemoryStore> {
        let mut store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(store) = store.as_ref() {
            return Ok(store.clone());
        }
        let opened = Builder::from(self.options.clone()).open()?;
        Ok(store.insert(opened).clone())
    }

    /// The store scoped to `project`, which is a name, a git URL or a folder's absolute path. Also
    /// runs that project's upkeep if it is due.
    fn in_project(&self, project: Option<&str>) -> Result<MemoryStore> {
        let is_url_or_path = |text: &&str| {
            text.contains("://")
                || text.starts_with("git@")
                || text.starts_with('~')
                || std::path::Path::new(text).is_absolute()
        };
        let store = match project.map(str::trim).filter(|project| !project.is_empty()) {
            Some(name) => self.open()?.scoped(
                &Some(name)
                    .filter(is_url_or_path)
                    .and_then(|place| memcore::project_id(place).ok())
                    .unwrap_or(name.to_owned()),
            )?,
            None => self.open()?,
        };
        let store = project
            .and_then(|place| {
                memcore::checkout_of(
                    Some(std::path::Path::new(place)).filter(|place| place.is_absolute())?,
                )
            })
            .map_or(Ok(store.clone()), |root| store.with_root(root))?;
        let project = store.project().ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidInput,
                "project is missing; pass the absolute path of your workspace, or global",
            )
        })?;
        let mut last_upkeep = self
            .last_upkeep
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if last_upkeep
            .get(project)
            .is_none_or(|at| at.elapsed() >= UPKEEP_INTERVAL)
        {
            last_upkeep.insert(project.to_owned(), Instant::now());
            drop(last_upkeep);
            let short_wait = store.with_timeout(Duration::from_millis(300));
            if let Err(error) = short_wait
                .catch_up(CATCH_UP_TIME)
                .and_then(|_| short_wait.sweep_if_due())
            {
                crate::console::Console::new(false)
                    .warn(&format!("upkeep waits for a later call: {error}"));
            }
        }
        Ok(store)
    }

    /// Whether to offer the recall tools, which is true unless `recall.mode` is `context`.
    fn offers_recall(&self) -> bool {
        !self
            .open()
            .and_then(|store| store.get_config("recall.mode"))
            .is_ok_and(|mode| mode.value == "context")
    }
}

struct Server(Arc<LazyStore>);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let project = self
            .0
            .open()
            .ok()
            .and_then(|store| store.project().map(str::to_owned));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("memcore", memcore::VERSION))
            .with_instructions(tools::instructions(
                project.as_deref(),
                self.0.offers_recall(),
            ))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all(
            self.0.offers_recall(),
        )))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name = request.name.into_owned();
        let memory = self.0.clone();
        if !tools::all(memory.offers_recall())
            .iter()
            .any(|tool| tool.name == name)
        {
            return Err(ErrorData::invalid_params(
                format!("there is no tool {name}"),
                None,
            ));
        }
        let mut arguments = request.arguments.unwrap_or_default();
        arguments.retain(|_, value| !value.is_null());
        let call = move || {
            let project = arguments
                .shift_remove("project")
                .map(memcore::call::from_json::<String>)
                .transpose()?;
            calls::run(
                &memory.in_project(project.as_deref())?,
                &name,
                arguments.into(),
            )
        };
        let result = match tokio::task::spawn_blocking(|| memcore::call::contained(call)).await {
            Ok(Ok(text)) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Ok(Err(error)) => CallToolResult::error(vec![ContentBlock::text(format!(
                "{}: {}",
                error.code(),
                crate::advice::with_commands(error.message())
            ))]),
            Err(error) => return Err(ErrorData::internal_error(error.to_string(), None)),
        };
        Ok(result.into())
    }
}
