//! The command line's grammar. Each file holds a group of commands with their arguments.

mod admin;
mod forget;
mod projects;
mod read;
mod session;
mod shared;
mod transfer;
mod write;

use clap::{CommandFactory, Parser, Subcommand};

use self::session::{Globals, Session};
use self::shared::One;
use crate::console::{Console, Outcome};

/// Shared long-term memory for coding agents, review bots and batch jobs, in one SQLite file.
#[derive(Parser)]
#[command(name = "memcore", bin_name = "memcore", version, max_term_width = 100)]
#[command(
    after_help = "Example:\n  memcore add \"Orders use ULIDs\" --type decision\n  memcore search \"what kind of ids do we use?\""
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Command {
    /// Remember something
    #[command(
        after_help = "Example:\n  memcore add \"No foreign keys; we will shard later\" --type decision --topic db.keys\n  git log -1 --format=%B | memcore add - --type code"
    )]
    Add(Box<write::Add>),
    /// Find memories by keywords and by meaning
    #[command(after_help = "Example:\n  memcore search \"how long may a request hang?\" --limit 3 --explain")]
    Search(read::Search),
    /// List memories, newest first
    #[command(after_help = "Example:\n  memcore list --type decision --since 7d")]
    List(read::List),
    /// Show one memory in full
    #[command(after_help = "Example:\n  memcore get 7QK2M9XD\n  memcore get --key pr-812/1")]
    Get(One),
    /// Show a memory's earlier revisions, and what it superseded
    #[command(after_help = "Example:\n  memcore history 7QK2M9XD")]
    History(One),
    /// Change a memory; with no change given, open it in your editor
    #[command(after_help = "Example:\n  memcore edit 7QK2M9XD --content \"Calls time out after 5 s\" --weight 0.8")]
    Edit(Box<write::Edit>),
    /// Delete memories for good, from every file of the store
    #[command(after_help = "Example:\n  memcore rm 7QK2M9XD")]
    Rm(forget::Remove),
    /// Keep a memory from fading, and put it first in context
    #[command(after_help = "Example:\n  memcore pin 7QK2M9XD")]
    Pin(One),
    /// Let a pinned memory fade again
    #[command(after_help = "Example:\n  memcore unpin 7QK2M9XD")]
    Unpin(One),
    /// Accept a candidate
    #[command(after_help = "Example:\n  memcore list --status candidate\n  memcore confirm 7QK2M9XD")]
    Confirm(One),
    /// Bring back an archived, done or superseded memory
    #[command(after_help = "Example:\n  memcore list --status archived\n  memcore restore 7QK2M9XD")]
    Restore(One),
    /// Close a todo
    #[command(after_help = "Example:\n  memcore done 7QK2M9XD")]
    Done(One),
    /// List near twins, of which one may be out of date
    #[command(after_help = "Example:\n  memcore tidy --limit 10")]
    Tidy(read::Tidy),
    /// Find memories, show them, and delete them if you agree
    #[command(after_help = "Example:\n  memcore forget \"the old staging address\"")]
    Forget(forget::Forget),
    /// Delete everything in this project, if you agree
    #[command(after_help = "Example:\n  memcore wipe --project github.com/acme/old-app")]
    Wipe(forget::Wipe),
    /// Archive what has faded or expired, and delete what has long been archived
    #[command(after_help = "Example:\n  memcore sweep --dry-run\n  memcore sweep --now 90d")]
    Sweep(forget::Sweep),
    /// Print memories for a prompt, within a token budget
    #[command(after_help = "Example:\n  memcore load \"retry policy\" --budget 500")]
    Load(read::Load),
    /// Write memories with their history and settings, in a form that import reads back
    #[command(after_help = "Example:\n  memcore export --all-projects --out memories.jsonl")]
    Export(transfer::Export),
    /// Add the rows of a JSON, JSON Lines or CSV file, or read an export back
    #[command(after_help = "Example:\n  memcore import bugs.csv --map content=Summary --map \"key=Issue id\"")]
    Import(transfer::Import),
    /// Copy the whole store to a new file, while others go on writing
    #[command(after_help = "Example:\n  memcore backup memories-monday.db")]
    Backup(transfer::Backup),
    /// Fill in missing vectors
    #[command(after_help = "Example:\n  memcore reindex")]
    Reindex(admin::Reindex),
    /// Count memories, and show where the store is
    #[command(after_help = "Example:\n  memcore stats --all-projects")]
    Stats(admin::Stats),
    /// Show, download or change the embedding model
    #[command(after_help = "Example:\n  memcore model download\n  memcore model set english")]
    Model {
        #[command(subcommand)]
        action: Option<admin::Model>,
    },
    /// Show or change settings
    #[command(
        after_help = "Example:\n  memcore config set forget.capacity 5000\n  memcore config set half_life.runbook inf"
    )]
    Config {
        #[command(subcommand)]
        action: Option<admin::Config>,
    },
    /// Show this folder's project, or manage projects
    #[command(
        after_help = "Example:\n  memcore project list\n  memcore project merge github.com/acme/old github.com/acme/new"
    )]
    Project {
        #[command(subcommand)]
        action: Option<projects::Project>,
    },
    /// Print a completion script for your shell
    #[command(after_help = "Example:\n  memcore completions bash > ~/.local/share/bash-completion/completions/memcore")]
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    pub(crate) fn wants_json(&self) -> bool {
        self.globals.json
    }

    pub(crate) fn run(self, console: &Console) -> Outcome {
        let session = &Session::new(self.globals, console);
        match self.command {
            Command::Add(add) => add.run(session),
            Command::Search(search) => search.run(session),
            Command::List(list) => list.run(session),
            Command::Get(one) => read::get(session, one),
            Command::History(one) => read::history(session, one),
            Command::Edit(edit) => edit.run(session),
            Command::Rm(remove) => remove.run(session),
            Command::Pin(one) => write::change(session, "Pinned", |store| store.pin(one.target())),
            Command::Unpin(one) => write::change(session, "Unpinned", |store| store.unpin(one.target())),
            Command::Confirm(one) => write::change(session, "Confirmed", |store| store.confirm(one.target())),
            Command::Restore(one) => write::change(session, "Restored", |store| store.restore(one.target())),
            Command::Done(one) => write::change(session, "Closed", |store| store.done(one.target())),
            Command::Tidy(tidy) => tidy.run(session),
            Command::Forget(forget) => forget.run(session),
            Command::Wipe(wipe) => wipe.run(session),
            Command::Sweep(sweep) => sweep.run(session),
            Command::Load(load) => load.run(session),
            Command::Export(export) => export.run(session),
            Command::Import(import) => import.run(session),
            Command::Backup(backup) => backup.run(session),
            Command::Reindex(reindex) => reindex.run(session),
            Command::Stats(stats) => stats.run(session),
            Command::Model { action } => action.unwrap_or(admin::Model::Show).run(session),
            Command::Config { action } => action.unwrap_or(admin::Config::List).run(session),
            Command::Project { action } => action.unwrap_or(projects::Project::Id { place: None }).run(session),
            Command::Completions { shell } => {
                // Into memory first: the generator panics on a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "memcore", &mut script);
                console.line(String::from_utf8_lossy(&script))
            }
        }
    }
}
