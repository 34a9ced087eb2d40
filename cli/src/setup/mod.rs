//! Registers memcore with the agents on this machine, by merging into their settings files.

mod claude_command;
mod clients;
mod hermes;
mod json_settings;
mod launch;
mod settings_file;
mod toml_settings;

use std::path::PathBuf;

use serde::Serialize;

pub use self::clients::{Client, Places};
pub use self::launch::{Launch, Server};
use self::settings_file::SettingsFile;

/// The name of our entry among a client's MCP servers.
const SERVER_NAME: &str = "memcore";

/// One thing to put in one file.
pub struct Registration {
    pub client: Client,
    pub file: PathBuf,
    pub part: Part,
    /// False for a place that this machine's client does not read, where an old entry may still be.
    pub is_in_use: bool,
}

pub enum Part {
    Hooks,
    /// In a JSON file, under these keys.
    Server(Vec<String>, Server),
    /// In Claude Code's state file, under these keys, and in this scope of its own command.
    ClaudeServer(Vec<String>, Server, &'static str),
    CodexServer(Server),
    HermesPlugin,
    HermesProvider,
}

#[derive(Serialize, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Done {
    Changed,
    Unchanged,
    Failed,
}

/// What was done to one file, or with a dry run would be.
#[derive(Serialize)]
pub struct Change {
    pub client: &'static str,
    pub what: &'static str,
    pub file: PathBuf,
    pub outcome: Done,
    pub backup: Option<PathBuf>,
    /// Only for a dry run.
    pub diff: Option<String>,
    /// Why it failed, or what else to know.
    pub note: Option<String>,
}

/// What a file holds of ours.
#[derive(Default)]
pub struct Found {
    /// The program of each entry.
    pub programs: Vec<String>,
    pub is_complete: bool,
    /// Why the client will not run it, if it will not.
    pub obstacle: Option<&'static str>,
}

impl Registration {
    pub fn what(&self) -> &'static str {
        match self.part {
            Part::Hooks => "hooks",
            Part::HermesPlugin => "plugin",
            Part::HermesProvider => "memory provider",
            _ => "MCP server",
        }
    }

    fn with_ours(&self, text: &str, launch: &Launch) -> Result<String, String> {
        match &self.part {
            Part::Hooks => json_settings::add_hooks(text, launch),
            Part::Server(keys, server) | Part::ClaudeServer(keys, server, _) => {
                json_settings::add_server(text, keys, server)
            }
            Part::CodexServer(server) => toml_settings::add_server(text, server),
            Part::HermesPlugin => hermes::plugin(text, true),
            Part::HermesProvider => hermes::choose(text, true),
        }
    }

    fn without_ours(&self, text: &str, launch: &Launch) -> Result<String, String> {
        match &self.part {
            Part::Hooks => json_settings::remove_hooks(text, launch),
            Part::Server(keys, _) | Part::ClaudeServer(keys, ..) => {
                json_settings::remove_server(text, keys)
            }
            Part::CodexServer(_) => toml_settings::remove_server(text),
            Part::HermesPlugin => hermes::plugin(text, false),
            Part::HermesProvider => hermes::choose(text, false),
        }
    }

    pub fn inspect(&self, launch: &Launch) -> Result<Found, String> {
        let text = SettingsFile::read(&self.file)?.text;
        match &self.part {
            Part::Hooks => json_settings::find_hooks(&text, launch),
            Part::Server(keys, _) | Part::ClaudeServer(keys, ..) => {
                json_settings::find_server(&text, keys)
            }
            Part::CodexServer(_) => toml_settings::find_server(&text),
            Part::HermesPlugin => Ok(hermes::found(text.contains("memcore.hermes"))),
            Part::HermesProvider => hermes::is_chosen(&text).map(hermes::found),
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
            outcome: Done::Unchanged,
            backup: None,
            diff: None,
            note: None,
        };
        if let Err(cause) = self.try_apply(launch, is_wanted, is_dry_run, &mut change) {
            change.outcome = Done::Failed;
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
        let text = if is_wanted {
            self.with_ours(&file.text, launch)
        } else {
            self.without_ours(&file.text, launch)
        }?;
        if text != file.text {
            change.outcome = Done::Changed;
        }
        match &self.part {
            _ if text == file.text => {}
            _ if is_dry_run => change.diff = Some(file.diff(&text)),
            // Claude Code rewrites this file as it runs, so its own command is the safer way in.
            Part::ClaudeServer(keys, _, scope) if claude_command::is_installed() => {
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
                        file.write(&if is_wanted {
                            self.with_ours(&file.text, launch)
                        } else {
                            self.without_ours(&file.text, launch)
                        }?)?;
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
                    self.with_ours(original, launch)
                        .is_ok_and(|ours| ours == file.text)
                })?
            }
        }
        let obstacle = (is_wanted && !is_dry_run)
            .then(|| self.inspect(launch).ok()?.obstacle)
            .flatten();
        if is_wanted && matches!(self.part, Part::HermesPlugin) {
            change.note = Some("the Python that runs Hermes needs the memcore package".to_owned());
        }
        change.note = obstacle.map(str::to_owned).or(change.note.take());
        Ok(())
    }
}
