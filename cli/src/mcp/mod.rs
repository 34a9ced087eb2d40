//! `memcore mcp`: the MCP server, on standard input and output.

mod calls;
mod input;
mod peer_calls;
mod projects;
mod review_calls;
mod tools;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use memcore::{Builder, Error, ErrorKind, MemoryStore, OpenOptions, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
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
    /// Hold every call to this project; global can be read, and not changed
    #[arg(long, conflicts_with = "require_project")]
    only_project: bool,
    /// Hold every call to this peer: what is private to others is out of reach, and new memories are this peer's
    #[arg(long, value_name = "NAME")]
    peer: Option<String>,
    /// Offer only the tools that read, and change nothing in the store
    #[arg(long)]
    read_only: bool,
    /// For the Claude Code plugin: offer no tools if init has registered a server too
    #[arg(long)]
    plugin: bool,
}

impl Mcp {
    pub fn run(self, mut options: OpenOptions) -> Outcome {
        let launch_folder = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        // A client with no folder open passes a variable such as `${workspaceFolder}` unexpanded.
        let named = self
            .directory
            .clone()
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
        let is_idle = self.plugin
            && crate::setup::is_registered_with_claude("MCP server", Some(directory.clone()));
        options.read_only = self.read_only;
        options.directory = Some(directory);
        options.surface = Some("mcp".to_owned());
        let memory = Arc::new(LazyStore {
            options,
            flags: self,
            is_idle,
            store: Mutex::default(),
            last_upkeep: Mutex::default(),
        });

        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()?;
        let served = runtime.block_on(async {
            match Server(memory.clone())
                .serve((input::repaired_stdin(), tokio::io::stdout()))
                .await
            {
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
    flags: Mcp,
    /// Whether another server of memcore does the work.
    is_idle: bool,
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

    /// The store with the limits that the server was started with.
    fn confined(&self) -> Result<MemoryStore> {
        let mut store = self.open()?;
        if let Some(peer) = &self.flags.peer {
            store = store.only_for_peer(peer)?;
        }
        if self.flags.only_project {
            store.only_in_project()
        } else {
            Ok(store)
        }
    }

    fn call(&self, tool: &Tool, mut arguments: JsonObject) -> Result<String> {
        let invalid = |message: String| Error::new(ErrorKind::InvalidInput, message);
        input::coerce(&mut arguments, &tool.input_schema);
        // The library takes more arguments than the tools declare, such as a new project for a memory.
        let is_confined = self.flags.only_project || self.flags.peer.is_some();
        if let Some(name) = arguments
            .keys()
            .find(|name| is_confined && tool.input_schema["properties"].get(name).is_none())
        {
            return Err(invalid(format!(
                "{} takes no argument {name}; leave it out",
                tool.name
            )));
        }
        let given = arguments
            .shift_remove("project")
            .map(memcore::call::from_json::<String>)
            .transpose()?;
        let own = self.confined()?;
        let (store, is_unknown) = match given.as_deref().map(str::trim) {
            Some(given) => projects::resolve(&own, given, self.flags.only_project)?,
            None => (own.clone(), false),
        };
        let project = store.project().ok_or_else(|| {
            invalid(
                "project is missing; pass the absolute path of your workspace, or global"
                    .to_owned(),
            )
        })?;
        if !self.flags.read_only && (!self.flags.only_project || store.project() == own.project()) {
            self.keep_up(project)?;
        }
        let text = calls::run(&store, &tool.name, arguments.into())?;
        let usual = own
            .project()
            .map(|name| format!(" If you meant {name}, leave project out."))
            .unwrap_or_default();
        Ok(if is_unknown {
            format!(
                "{text}\nWarning: no project was named {project}, so this call is about a new one.{usual}"
            )
        } else {
            text
        })
    }

    /// Catches up and sweeps in the project, if that is due.
    fn keep_up(&self, project: &str) -> Result<()> {
        let mut last_upkeep = self
            .last_upkeep
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if last_upkeep
            .get(project)
            .is_some_and(|at| at.elapsed() < UPKEEP_INTERVAL)
        {
            return Ok(());
        }
        last_upkeep.insert(project.to_owned(), Instant::now());
        drop(last_upkeep);
        let store = self
            .open()?
            .scoped(project)?
            .with_timeout(Duration::from_millis(300));
        if let Err(error) = store
            .catch_up(CATCH_UP_TIME)
            .and_then(|_| store.sweep_if_due())
        {
            crate::console::Console::new(false)
                .warn(&format!("upkeep waits for a later call: {error}"));
        }
        Ok(())
    }

    fn tools(&self) -> Vec<Tool> {
        if self.is_idle {
            return Vec::new();
        }
        let mut tools = tools::all(self.offers_recall());
        let reads = |tool: &Tool| {
            tool.annotations
                .as_ref()
                .is_some_and(|hints| hints.read_only_hint == Some(true))
        };
        // A sync moves every peer's memories.
        tools.retain(|tool| {
            (!self.flags.read_only || reads(tool))
                && (self.flags.peer.is_none() || tool.name != "memory_sync")
        });
        tools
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
        let config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("memcore", memcore::VERSION));
        if self.0.is_idle {
            return config;
        }
        let project = self
            .0
            .open()
            .ok()
            .and_then(|store| store.project().map(str::to_owned));
        config.with_instructions(tools::instructions(
            project.as_deref(),
            self.0.offers_recall(),
            &self.0.flags,
        ))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.0.tools()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name = request.name.into_owned();
        let memory = self.0.clone();
        let Some(tool) = memory.tools().into_iter().find(|tool| tool.name == name) else {
            let message = if name == input::UNREADABLE {
                "the request is not valid JSON-RPC in UTF-8, or is too large".to_owned()
            } else if tools::all(true).iter().any(|tool| tool.name == name) {
                format!(
                    "there is no tool {name} here: this server's options or settings withhold it"
                )
            } else {
                format!("there is no tool {name}")
            };
            return Err(ErrorData::invalid_params(message, None));
        };
        let call = move || memory.call(&tool, request.arguments.unwrap_or_default());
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
