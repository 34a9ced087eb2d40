//! The commands and their dispatch. Each submodule holds a group of commands and their arguments.

mod admin;
mod changes;
mod conversations;
mod db;
mod doctor;
mod forget;
mod invocation;
mod mirror;
mod peers;
mod projects;
mod read;
mod retro;
mod review;
mod review_learning;
mod setup;
mod shared;
mod sync;
mod transfer;
mod write;

use std::io::IsTerminal;

use clap::{CommandFactory, Parser, Subcommand};

use self::invocation::{Globals, Invocation};
use self::shared::TargetArgs;
pub(crate) use self::shared::strip_final_newline;
use crate::console::{Console, Outcome};

/// Shared long-term memory for coding agents, review bots and batch jobs, in one SQLite file or on
/// PostgreSQL.
///
/// With no command, it opens a browser of your memories.
#[derive(Parser)]
#[command(name = "memcore", bin_name = "memcore", version, max_term_width = 100)]
#[command(after_help = "Example:\n  \
    memcore add \"Orders use ULIDs\" --type decision\n  \
    memcore search \"what kind of ids do we use?\"")]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Command {
    /// Create the store, fetch the model, and give your coding agents memory
    #[command(after_help = "Example:\n  memcore init\n  memcore init claude-code --here --dry-run")]
    Init(setup::Init),
    /// Remove memcore from your agents' settings; the memories are kept
    #[command(after_help = "Example:\n  memcore uninstall\n  memcore uninstall cursor --here")]
    Uninstall(setup::Setup),
    /// Check the store, the model, the clients and their hooks, and suggest fixes
    #[command(after_help = "Example:\n  memcore doctor --fix")]
    Doctor(doctor::Doctor),
    /// Remember something
    #[command(after_help = "Example:\n  \
        memcore add \"No foreign keys; we will shard later\" --type decision --topic db.keys\n  \
        git log -1 --format=%B | memcore add - --type code")]
    Add(Box<write::Add>),
    /// Find memories by keywords and by meaning
    #[command(
        after_help = "Example:\n  memcore search \"how long may a request hang?\" --limit 3 --explain"
    )]
    Search(read::Search),
    /// List memories, newest first
    #[command(after_help = "Example:\n  memcore list --type decision --since 7d")]
    List(read::List),
    /// Count the memories that list would show
    #[command(
        after_help = "Example:\n  memcore count --type todo\n  memcore count --metadata 'stars>=3'"
    )]
    Count(shared::Filters),
    /// Print the writes and deletions after a cursor, and the next cursor
    #[command(after_help = "Example:\n  memcore changes --json --cursor \"$(cat cursor.txt)\"")]
    Changes(changes::Changes),
    /// Show one memory in full
    #[command(after_help = "Example:\n  memcore get 7QK2M9XD\n  memcore get --key pr-812/1")]
    Get(TargetArgs),
    /// Show a memory's earlier revisions, and what it superseded
    #[command(after_help = "Example:\n  memcore history 7QK2M9XD")]
    History(TargetArgs),
    /// Change a memory; with no change given, open it in your editor
    #[command(
        after_help = "Example:\n  memcore edit 7QK2M9XD --content \"Calls time out after 5 s\" --weight 0.8"
    )]
    Edit(Box<write::Edit>),
    /// Permanently delete memories from all of the store's files
    #[command(after_help = "Example:\n  memcore rm 7QK2M9XD")]
    Rm(forget::Remove),
    /// Keep a memory from fading, and put it first in context
    #[command(after_help = "Example:\n  memcore pin 7QK2M9XD")]
    Pin(TargetArgs),
    /// Let a pinned memory fade again
    #[command(after_help = "Example:\n  memcore unpin 7QK2M9XD")]
    Unpin(TargetArgs),
    /// Accept a candidate, or say that a memory about changed code still holds
    #[command(
        after_help = "Example:\n  memcore list --status candidate\n  memcore confirm 7QK2M9XD"
    )]
    Confirm(TargetArgs),
    /// Bring back an archived, done or superseded memory
    #[command(
        after_help = "Example:\n  memcore list --status archived\n  memcore restore 7QK2M9XD"
    )]
    Restore(TargetArgs),
    /// Mark a memory as replaced by another
    #[command(after_help = "Example:\n  memcore supersede 7QK2M9XD --by 4HT8W2ZC")]
    Supersede {
        #[command(flatten)]
        memory: TargetArgs,
        /// The id of the memory that replaces it
        #[arg(long, value_name = "ID")]
        by: String,
    },
    /// Close a todo
    #[command(after_help = "Example:\n  memcore done 7QK2M9XD")]
    Done(TargetArgs),
    /// List near-duplicates and possible reversals, where one of the pair may be out of date
    #[command(after_help = "Example:\n  memcore tidy --limit 10")]
    Tidy(read::Tidy),
    /// Find memories, show them, and delete them after confirmation
    #[command(after_help = "Example:\n  memcore forget \"the old staging address\"")]
    Forget(forget::Forget),
    /// Delete everything in this project after confirmation
    #[command(after_help = "Example:\n  memcore wipe --project github.com/acme/old-app")]
    Wipe(forget::Wipe),
    /// Mask secrets in everything already stored, in every project, then scan the file for traces
    #[command(after_help = "Example:\n  memcore scrub\n  memcore scrub --literal hunter2-staging")]
    Scrub(forget::Scrub),
    /// Archive what has faded or expired, and delete what has long been archived
    #[command(after_help = "Example:\n  memcore sweep --dry-run\n  memcore sweep --now 90d")]
    Sweep(forget::Sweep),
    /// Print memories for a prompt, within a token budget
    #[command(after_help = "Example:\n  memcore load \"retry policy\" --budget 500")]
    Load(read::Load),
    /// Capture transcripts: store their turns, and extract what is worth remembering
    #[command(after_help = "Example:\n  memcore store ~/.claude/projects ~/.codex/sessions")]
    Store(conversations::Store),
    /// Read, search and delete conversations
    #[command(after_help = "Example:\n  memcore sessions\n  memcore sessions search ECONNRESET")]
    Sessions {
        #[command(subcommand)]
        action: Option<conversations::Sessions>,
    },
    /// Print the memories relevant to a diff, or record and apply verdicts on review findings
    #[command(after_help = "Example:\n  git diff main | memcore review\n  memcore review stale")]
    Review(review::Review),
    /// Manage peers (people and agents): cards, cited answers, aliases and merges
    #[command(
        subcommand,
        after_help = "Example:\n  memcore peer ask ada \"which editor does she use?\""
    )]
    Peer(peers::Peer),
    /// Report what was done, decided and left open in a day, week, month, quarter or year, as
    /// Markdown
    #[command(after_help = "Example:\n  \
        memcore retro weekly\n  \
        memcore retro monthly 2026-06 --out ~/vault/retros")]
    Retro(retro::Retro),
    /// Pull from a folder or a git remote, merge, and push
    #[command(after_help = "Example:\n  \
        memcore sync ~/Dropbox/memcore\n  \
        memcore sync git@github.com:you/memories.git --turns")]
    Sync(sync::Sync),
    /// Export memories with their history and settings, in a form that import can read
    #[command(after_help = "Example:\n  memcore export --all-projects --out memories.jsonl")]
    Export(transfer::Export),
    /// Import JSON, CSV, Markdown notes, an export, or data from claude-mem, mem0, the MCP memory
    /// server or claude-daily-review
    #[command(after_help = "Example:\n  \
        memcore import bugs.csv --map content=Summary --map \"key=Issue id\"\n  \
        memcore import ~/.claude-mem --map-project shop=~/code/shop --dry-run")]
    Import(transfer::Import),
    /// Keep memories equal to a folder of documents, decision records or agents' rules
    #[command(after_help = "Example:\n  memcore mirror docs")]
    Mirror(mirror::Mirror),
    /// Copy the whole store to a new file, while other processes keep writing
    #[command(after_help = "Example:\n  memcore backup memories-monday.db")]
    Backup(transfer::Backup),
    /// Copy all that is sound from a damaged store to a new file, and list what is not
    #[command(after_help = "Example:\n  memcore recover saved.db")]
    Recover(transfer::Recover),
    /// Move the store to or from a PostgreSQL server, and manage that server's roles
    #[command(
        subcommand,
        after_help = "Example:\n  memcore db copy postgres://memcore@db.internal/team"
    )]
    Db(db::Db),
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
    #[command(after_help = "Example:\n  \
        memcore config set forget.capacity 5000\n  \
        memcore config set half_life.runbook inf")]
    Config {
        #[command(subcommand)]
        action: Option<admin::Config>,
    },
    /// Show this folder's project, or manage projects
    #[command(after_help = "Example:\n  \
        memcore project list\n  \
        memcore project merge github.com/acme/old github.com/acme/new")]
    Project {
        #[command(subcommand)]
        action: Option<projects::Project>,
    },
    /// Handle one of a coding agent's events from standard input; init registers this command
    #[command(after_help = "Example:\n  cat event.json | memcore hook")]
    Hook(crate::hook::Hook),
    /// Serve memory to an agent over MCP, on standard input and output; init registers this command
    #[command(after_help = "Example:\n  memcore mcp --project github.com/acme/gateway")]
    Mcp(crate::mcp::Mcp),
    /// Print a completion script for your shell
    #[command(after_help = "Example:\n  \
        memcore completions bash > ~/.local/share/bash-completion/completions/memcore")]
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    pub(crate) fn wants_json(&self) -> bool {
        self.globals.json
    }

    pub(crate) fn run(self, console: &Console, launcher: &[String]) -> Outcome {
        let call = &Invocation::new(self.globals, console, launcher);
        let Some(command) = self.command else {
            return browse(call);
        };
        match command {
            Command::Init(init) => init.run(call),
            Command::Uninstall(setup) => setup.uninstall(call),
            Command::Doctor(doctor) => doctor.run(call),
            Command::Hook(hook) => {
                hook.run(Ok(call.globals.options()));
                Ok(())
            }
            Command::Mcp(mcp) => mcp.run(call.globals.options()),
            Command::Peer(peer) => peer.run(call),
            Command::Retro(retro) => retro.run(call),
            Command::Sync(sync) => sync.run(call),
            Command::Review(review) => review.run(call),
            Command::Store(store) => store.run(call),
            Command::Sessions { action } => action
                .unwrap_or(conversations::Sessions::List {
                    limit: None,
                    all_projects: false,
                })
                .run(call),
            Command::Add(add) => add.run(call),
            Command::Search(search) => search.run(call),
            Command::List(list) => list.run(call),
            Command::Count(filters) => {
                let count = call.existing_or_empty()?.count(&filters.filter()?)?;
                console.show(&serde_json::json!({ "count": count }), |_| {
                    count.to_string()
                })
            }
            Command::Changes(changes) => changes.run(call),
            Command::Mirror(mirror) => mirror.run(call),
            Command::Get(memory) => read::get(call, memory),
            Command::History(memory) => read::history(call, memory),
            Command::Edit(edit) => edit.run(call),
            Command::Rm(remove) => remove.run(call),
            Command::Pin(memory) => {
                write::change(call, "Pinned", |store| store.pin(memory.target()))
            }
            Command::Unpin(memory) => {
                write::change(call, "Unpinned", |store| store.unpin(memory.target()))
            }
            Command::Confirm(memory) => {
                write::change(call, "Confirmed", |store| store.confirm(memory.target()))
            }
            Command::Restore(memory) => {
                write::change(call, "Restored", |store| store.restore(memory.target()))
            }
            Command::Supersede { memory, by } => write::change(call, "Superseded", |store| {
                store.supersede(memory.target(), &by)
            }),
            Command::Done(memory) => {
                write::change(call, "Closed", |store| store.done(memory.target()))
            }
            Command::Tidy(tidy) => tidy.run(call),
            Command::Forget(forget) => forget.run(call),
            Command::Wipe(wipe) => wipe.run(call),
            Command::Scrub(scrub) => scrub.run(call),
            Command::Sweep(sweep) => sweep.run(call),
            Command::Load(load) => load.run(call),
            Command::Export(export) => export.run(call),
            Command::Import(import) => import.run(call),
            Command::Backup(backup) => backup.run(call),
            Command::Recover(recover) => recover.run(call),
            Command::Db(db) => db.run(call),
            Command::Reindex(reindex) => reindex.run(call),
            Command::Stats(stats) => stats.run(call),
            Command::Model { action } => action.unwrap_or(admin::Model::Show).run(call),
            Command::Config { action } => action.unwrap_or(admin::Config::List).run(call),
            Command::Project { action } => action
                .unwrap_or(projects::Project::Id { place: None })
                .run(call),
            Command::Completions { shell } => {
                // Buffer the script, because the generator panics on a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "memcore", &mut script);
                console.line(String::from_utf8_lossy(&script))
            }
        }
    }
}

fn browse(call: &Invocation<'_>) -> Outcome {
    if !(std::io::stdin().is_terminal() && std::io::stdout().is_terminal()) {
        return Err(crate::console::invalid(
            "the browser needs a terminal; `memcore --help` lists the commands",
        ));
    }
    // A download or a long wait for the lock would freeze the screen.
    let builder = call
        .builder()
        .surface("tui")
        .create(false)
        .offline(true)
        .timeout(std::time::Duration::from_secs(2));
    match builder.open() {
        Err(error) if error.kind() == memcore::ErrorKind::NotFound => Err(memcore::Error::new(
            error.kind(),
            format!("{error}. `memcore init` sets everything up"),
        )
        .into()),
        store => crate::tui::run(store?),
    }
}
