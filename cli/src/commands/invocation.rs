//! The options that every command takes, and the store that they name.

use std::cell::OnceCell;
use std::path::PathBuf;

use memcore::{Builder, ErrorKind, MemoryStore, OpenOptions};

use crate::console::{Console, Outcome};
use crate::render::Lines;

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Globals {
    /// The store [default: $MEMCORE_DB, else memories.db in $MEMCORE_HOME or ~/.memcore]
    #[arg(long, global = true, value_name = "FILE")]
    db: Option<PathBuf>,
    /// The project [default: $MEMCORE_PROJECT, else this folder's git remote or path]
    #[arg(long, global = true, value_name = "NAME")]
    pub project: Option<String>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// The model of a new store [default: $MEMCORE_MODEL, else multilingual]
    #[arg(long, global = true, value_name = "NAME")]
    model: Option<String>,
    /// Never download
    #[arg(long, global = true)]
    offline: bool,
    /// How long a write waits for another writer [default: 30]
    #[arg(long, global = true, value_name = "SECONDS")]
    timeout: Option<f64>,
}

pub struct Session<'a> {
    pub globals: Globals,
    pub console: &'a Console,
    scratch: OnceCell<tempfile::TempDir>,
}

impl<'a> Session<'a> {
    pub fn new(globals: Globals, console: &'a Console) -> Self {
        Self { globals, console, scratch: OnceCell::new() }
    }

    fn builder(&self) -> Builder {
        let Globals { db, project, model, offline, timeout, .. } = &self.globals;
        let mut options = OpenOptions::default();
        (options.path, options.project, options.model) = (db.clone(), project.clone(), model.clone());
        (options.offline, options.timeout) = (*offline, *timeout);
        Builder::from(options).surface("cli")
    }

    fn open(&self, builder: Builder) -> memcore::Result<MemoryStore> {
        let console = self.console.clone();
        Ok(builder.open()?.with_progress(move |progress| console.progress(progress)))
    }

    pub fn store_path(&self) -> memcore::Result<PathBuf> {
        self.globals.db.clone().map_or_else(memcore::default_store_path, Ok)
    }

    /// For a command that adds something.
    pub fn create(&self) -> Outcome<MemoryStore> {
        Ok(self.open(self.builder())?)
    }

    /// For a command about something that is stored.
    pub fn existing(&self) -> Outcome<MemoryStore> {
        Ok(self.open(self.builder().create(false))?)
    }

    /// For a command that only looks. A missing store reads as an empty one, and a mistyped path leaves no file.
    pub fn existing_or_empty(&self) -> Outcome<MemoryStore> {
        match self.open(self.builder().create(false)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.console.warn(error.message());
                let scratch = tempfile::tempdir()?;
                Ok(self.open(self.builder().path(self.scratch.get_or_init(|| scratch).path().join("empty.db")))?)
            }
            other => Ok(other?),
        }
    }

    pub fn lines<'s>(&self, store: &'s MemoryStore) -> Lines<'s> {
        Lines { width: self.console.width(), project: store.project() }
    }
}
