//! Registers memcore with the agents on this machine, by merging into their settings files.

mod claude_command;
mod clients;
mod hermes;
mod hook_settings;
mod json_settings;
mod launch;
mod own_files;
mod settings_file;
mod toml_settings;

use std::path::PathBuf;

use serde::Serialize;

pub use self::clients::{Client, ClientPaths};
pub use self::launch::{Launch, Server};
use self::own_files::OwnFile;
use self::settings_file::SettingsFile;
use crate::hook::HookClient;

/// The name of our entry among a client's MCP servers.
const SERVER_NAME: &str = "memcore";

/// One memcore entry in one of a client's settings files.
pub struct Registration {
    pub client: Client,
    pub file: PathBuf,
    pub kind: EntryKind,
    /// False for a file that the installed client does not read, but that may still hold an entry.
    pub is_in_use: bool,
}

/// What a registration adds to its file.
pub enum EntryKind {
    Hooks(HookClient),
    OwnFile(OwnFile),
    /// An MCP server in a JSON file, under this path of keys.
    Server(Vec<String>, Server),
    /// An MCP server in Claude Code's state file: the path of keys, the server, and the scope to
    /// pass to `claude mcp`.
    ClaudeServer(Vec<String>, Server, &'static str),
    CodexServer(Server),
    HermesPlugin,
    HermesProvider,
}

#[derive(Serialize, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum ChangeOutcome {
    Changed,
    Unchanged,
    Failed,
}

/// The change that was made to one file, or that a dry run would make.
#[derive(Serialize)]
pub struct Change {
    pub client: &'static str,
    pub what: &'static str,
    pub file: PathBuf,
    pub outcome: ChangeOutcome,
    pub backup: Option<PathBuf>,
    /// Only for a dry run.
    pub diff: Option<String>,
    /// The cause of a failure, or another remark for the user.
    pub note: Option<String>,
}

/// The memcore entries that a settings file holds.
#[derive(Default)]
pub struct Inspection {
    /// The program of each entry.
    pub programs: Vec<String>,
    /// Whether all expected entries are present.
    pub is_complete: bool,
    /// The reason why the client will not run the entries, if there is one.
    pub obstacle: Option<&'static str>,
}

impl Registration {
    pub fn what(&self) -> &'static str {
        match self.kind {
            EntryKind::Hooks(_) | EntryKind::OwnFile(OwnFile::ClineHook) => "hooks",
            EntryKind::OwnFile(_) => "plugin",
            EntryKind::HermesPlugin => "plugin",
            EntryKind::HermesProvider => "memory provider",
            EntryKind::Server(..) | EntryKind::ClaudeServer(..) | EntryKind::CodexServer(_) => {
                "MCP server"
            }
        }
    }

    fn add_entries(&self, text: &str, launch: &Launch) -> Result<String, String> {
        match &self.kind {
            EntryKind::Hooks(client) => hook_settings::add_hooks(text, *client, launch),
            EntryKind::OwnFile(file) => file.text(text, launch),
            EntryKind::Server(keys, server) | EntryKind::ClaudeServer(keys, server, _) => {
                json_settings::add_server(text, keys, server)
            }
            EntryKind::CodexServer(server) => toml_settings::add_server(text, server),
            EntryKind::HermesPlugin => hermes::plugin(text, true),
            EntryKind::HermesProvider => hermes::choose(text, true),
        }
    }

    fn remove_entries(&self, text: &str, launch: &Launch) -> Result<String, String> {
        match &self.kind {
            EntryKind::Hooks(_) => hook_settings::remove_hooks(text, launch),
            EntryKind::OwnFile(_) => Ok(OwnFile::without_memcore(text)),
            EntryKind::Server(keys, _) | EntryKind::ClaudeServer(keys, ..) => {
                json_settings::remove_server(text, keys)
            }
            EntryKind::CodexServer(_) => toml_settings::remove_server(text),
            EntryKind::HermesPlugin => hermes::plugin(text, false),
            EntryKind::HermesProvider => hermes::choose(text, false),
        }
    }

    pub fn inspect(&self, launch: &Launch) -> Result<Inspection, String> {
        let text = SettingsFile::read(&self.file)?.text;
        match &self.kind {
            EntryKind::Hooks(client) => hook_settings::find_hooks(&text, *client, launch),
            EntryKind::OwnFile(file) => Ok(file.inspect(&text, launch)),
            EntryKind::Server(keys, _) | EntryKind::ClaudeServer(keys, ..) => {
                json_settings::find_server(&text, keys)
            }
            EntryKind::CodexServer(_) => toml_settings::find_server(&text),
            EntryKind::HermesPlugin => Ok(hermes::found(text.contains("memcore.hermes"))),
            EntryKind::HermesProvider => hermes::is_chosen(&text).map(hermes::found),
        }
    }

    /// Adds our entries, or with `is_wanted` false removes them.
    pub fn apply(&self, launch: &Launch, is_wanted: bool, is_dry_run: bool) -> Change {
        let client = self.client.name();
        let what = self.what();
        let file = self.file.clone();
        let mut change = Change {
            client,
            what,
            file,
            outcome: ChangeOutcome::Unchanged,
            backup: None,
            diff: None,
            note: None,
        };
        if let Err(cause) = self.try_apply(launch, is_wanted, is_dry_run, &mut change) {
            change.outcome = ChangeOutcome::Failed;
            change.note = Some(cause);
        }
        change
    }

    fn try_apply(
        &self,
        launch: &Launch,
        is_wanted: bool,
        is_dry_run: bool,
        change: &mut Change,
    ) -> Result<(), String> {
        let file = SettingsFile::read(&self.file)?;
        let edit = |text: &str| {
            if is_wanted {
                self.add_entries(text, launch)
            } else {
                self.remove_entries(text, launch)
            }
        };
        let text = edit(&file.text)?;
        if text != file.text {
            change.outcome = ChangeOutcome::Changed;
        }
        match &self.kind {
            _ if text == file.text => {}
            _ if is_dry_run => change.diff = Some(file.diff(&text)),
            // A backup beside it would be loaded too.
            EntryKind::OwnFile(_) if !is_wanted => file.remove()?,
            EntryKind::OwnFile(own) => {
                file.write(&text)?;
                if *own == OwnFile::ClineHook {
                    file.make_executable()?;
                }
            }
            // Claude Code rewrites this file while it runs, so `claude mcp` is safer than editing
            // it.
            EntryKind::ClaudeServer(keys, _, scope) if claude_command::is_installed() => {
                let had_entry = !json_settings::find_server(&file.text, keys)?
                    .programs
                    .is_empty();
                change.backup = file.back_up()?;
                match claude_command::replace_server(
                    scope,
                    keys.get(1),
                    had_entry,
                    json_settings::server_words(&text, keys)?,
                ) {
                    Ok(()) => change.note = Some("through `claude mcp`".to_owned()),
                    Err(cause) => {
                        let file = SettingsFile::read(&self.file)?;
                        file.write(&edit(&file.text)?)?;
                        change.note = Some(format!("edited directly, since {cause}"));
                    }
                }
            }
            _ if is_wanted => {
                change.backup = file.back_up()?;
                file.write(&text)?;
            }
            _ => {
                change.backup = file.revert(&text, |original| {
                    let with_hooks = |ours: &str| {
                        hook_settings::add_hooks(ours, crate::hook::HookClient::Gemini, launch)
                    };
                    self.add_entries(original, launch).is_ok_and(|ours| {
                        ours == file.text
                            || (self.client == Client::Gemini
                                && with_hooks(&ours).is_ok_and(|both| both == file.text))
                    })
                })?
            }
        }
        let obstacle = (is_wanted && !is_dry_run)
            .then(|| self.inspect(launch).ok()?.obstacle)
            .flatten();
        if is_wanted && matches!(self.kind, EntryKind::HermesPlugin) {
            change.note = Some("the Python that runs Hermes needs the memcore package".to_owned());
        }
        change.note = obstacle.map(str::to_owned).or(change.note.take());
        Ok(())
    }
}

/// Whether `init` has registered this kind of entry with Claude Code, for the user or for a folder.
pub fn is_registered_with_claude(what: &str, directory: Option<PathBuf>) -> bool {
    let Ok(mut paths) = ClientPaths::find() else {
        return false;
    };
    paths.root = directory.map_or(paths.root.clone(), |folder| {
        memcore::checkout_of(&folder).unwrap_or(folder)
    });
    let Ok(launch) = Launch::new(&[], None, None) else {
        return false;
    };
    let mut all = [false, true]
        .into_iter()
        .flat_map(|is_here| Client::ClaudeCode.registrations(&paths, &launch, is_here));
    all.any(|own| {
        own.what() == what
            && own
                .inspect(&launch)
                .is_ok_and(|found| !found.programs.is_empty())
    })
}
