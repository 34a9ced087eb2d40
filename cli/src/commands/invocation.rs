//! The options that every command takes, and the store that they name.

use std::cell::OnceCell;
use std::path::PathBuf;

use memcore::{Builder, ErrorKind, MemoryStore, OpenOptions};

use crate::console::{Console, Outcome};
use crate::render::Lines;
use crate::setup::Launch;

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Globals {
    /// The store: a file or a postgres:// URL [default: $MEMCORE_DB, else memories.db in $MEMCORE_HOME or ~/.memcore]
    #[arg(long, global = true, value_name = "FILE")]
    db: Option<PathBuf>,
    /// The project [default: $MEMCORE_PROJECT, else this folder's git remote or path]
    #[arg(long, global = true, value_name = "NAME")]
    pub project: Option<String>,
    /// The root folder of the project's code [default: the git checkout that contains this folder]
    #[arg(long, global = true, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// The model of a new store [default: $MEMCORE_MODEL, else multilingual]
    #[arg(long, global = true, value_name = "NAME")]
    model: Option<String>,
    /// Never download a model
    #[arg(long, global = true)]
    offline: bool,
    /// How long a write waits for another writer [default: 30]
    #[arg(long, global = true, value_name = "SECONDS")]
    timeout: Option<f64>,
}

impl Globals {
    pub fn options(&self) -> OpenOptions {
        let mut options = OpenOptions::default();
        options.path = self.db.clone();
        options.project = self.project.clone();
        options.model = self.model.clone();
        options.offline = self.offline;
        options.timeout = self.timeout;
        options.root = self.root.clone();
        options
    }
}

/// What a command needs in order to run: the global options, the console and access to the store.
pub struct Invocation<'a> {
    pub globals: Globals,
    pub console: &'a Console,
    launcher: &'a [String],
    /// Holds the temporary store that stands in for a missing one.
    scratch: OnceCell<tempfile::TempDir>,
}

impl<'a> Invocation<'a> {
    pub fn new(globals: Globals, console: &'a Console, launcher: &'a [String]) -> Self {
        Self {
            globals,
            console,
            launcher,
            scratch: OnceCell::new(),
        }
    }

    pub fn builder(&self) -> Builder {
        Builder::from(self.globals.options()).surface("cli")
    }

    pub fn open(&self, builder: Builder) -> memcore::Result<MemoryStore> {
        let console = self.console.clone();
        Ok(builder
            .open()?
            .with_progress(move |progress| console.progress(progress)))
    }

    pub fn has_named_project(&self) -> bool {
        self.globals.project.is_some()
            || std::env::var_os("MEMCORE_PROJECT").is_some_and(|project| !project.is_empty())
    }

    pub fn launch(&self) -> Outcome<Launch> {
        Launch::new(
            self.launcher,
            self.globals.db.as_deref(),
            self.globals.project.as_deref(),
        )
    }

    /// Whether a server's password comes from the URL or from this shell's environment.
    pub fn has_password(&self) -> bool {
        let given = self
            .globals
            .db
            .clone()
            .or(memcore::default_store_path().ok());
        given
            .filter(|db| memcore::is_server_url(db))
            .is_some_and(|url| {
                url.as_os_str().len() > memcore::without_password(&url).as_os_str().len()
                    || std::env::var_os("PGPASSWORD").is_some()
            })
    }

    /// The store's location, as it may be shown.
    pub fn store_path(&self) -> memcore::Result<PathBuf> {
        self.globals
            .db
            .clone()
            .map_or_else(memcore::default_store_path, Ok)
            .map(|path| memcore::without_password(&path))
    }

    /// Opens the store, and creates it if it is missing. For commands that add data.
    pub fn create(&self) -> Outcome<MemoryStore> {
        Ok(self.open(self.builder())?)
    }

    /// Opens the store, and fails if it is missing.
    pub fn existing(&self) -> Outcome<MemoryStore> {
        Ok(self.open(self.builder().create(false))?)
    }

    /// Opens the store for a read-only command. A missing store reads as an empty one, so a
    /// mistyped path creates no file.
    pub fn existing_or_empty(&self) -> Outcome<MemoryStore> {
        match self.open(self.builder().create(false)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.console.warn(error.message());
                let scratch = tempfile::tempdir()?;
                Ok(self.open(
                    self.builder()
                        .path(self.scratch.get_or_init(|| scratch).path().join("empty.db")),
                )?)
            }
            other => Ok(other?),
        }
    }

    pub fn lines<'s>(&self, store: &'s MemoryStore) -> Lines<'s> {
        Lines {
            width: self.console.width(),
            project: store.project(),
        }
    }
}
