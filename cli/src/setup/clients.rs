//! The clients, and where each keeps its settings.

use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::launch::on_path;
use super::own_files::OwnFile;
use super::{EntryKind, Launch, Registration};
use crate::console::{Outcome, invalid};
use crate::hook::HookClient;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cline,
    Roo,
    Cursor,
    Codex,
    Gemini,
    Antigravity,
    Copilot,
    Opencode,
    Hermes,
}

/// The base folders of the clients' settings files.
pub struct ClientPaths {
    home: PathBuf,
    /// The platform's folder for application settings.
    app: PathBuf,
    /// The root of the current project.
    pub root: PathBuf,
}

fn env_path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

impl ClientPaths {
    pub fn find() -> Outcome<Self> {
        let (home, app) = dirs::home_dir()
            .zip(dirs::config_dir())
            .ok_or_else(|| invalid("this user has no home folder; set HOME"))?;
        let here = std::env::current_dir()?;
        Ok(Self {
            home,
            app,
            root: memcore::checkout_of(&here).unwrap_or(here),
        })
    }

    fn claude(&self) -> PathBuf {
        env_path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| self.home.join(".claude"))
    }

    fn codex(&self) -> PathBuf {
        env_path("CODEX_HOME").unwrap_or_else(|| self.home.join(".codex"))
    }

    fn gemini(&self) -> PathBuf {
        env_path("GEMINI_CLI_HOME")
            .as_ref()
            .unwrap_or(&self.home)
            .join(".gemini")
    }

    pub fn copilot(&self) -> PathBuf {
        env_path("COPILOT_HOME").unwrap_or_else(|| self.home.join(".copilot"))
    }

    /// OpenCode follows the XDG layout on every system.
    fn opencode(&self, variable: &str, default: &str) -> PathBuf {
        env_path(variable)
            .unwrap_or_else(|| self.home.join(default))
            .join("opencode")
    }

    /// The folder of Hermes's active profile.
    fn hermes(&self) -> PathBuf {
        env_path("HERMES_HOME").unwrap_or_else(|| {
            let local = env_path("LOCALAPPDATA").filter(|_| cfg!(windows));
            let root =
                local.map_or_else(|| self.home.join(".hermes"), |local| local.join("hermes"));
            let profile = std::fs::read(root.join("active_profile")).unwrap_or_default();
            match memcore::decode_code(&profile).trim() {
                "" | "default" => root,
                name => root.join("profiles").join(name),
            }
        })
    }

    pub fn cline_data(&self) -> PathBuf {
        env_path("CLINE_DATA_DIR").unwrap_or_else(|| {
            env_path("CLINE_DIR")
                .unwrap_or_else(|| self.home.join(".cline"))
                .join("data")
        })
    }

    /// The packaged Windows app reads its own copy where that exists.
    fn claude_desktop(&self) -> PathBuf {
        let packages = env_path("LOCALAPPDATA")
            .and_then(|local| local.join("Packages").read_dir().ok())
            .into_iter()
            .flatten()
            .flatten();
        let own =
            packages.filter(|package| package.file_name().to_string_lossy().starts_with("Claude_"));
        own.map(|package| package.path().join("LocalCache/Roaming/Claude"))
            .find(|folder| folder.is_dir())
            .unwrap_or_else(|| self.app.join("Claude"))
    }

    /// Cline 4's settings file, and whether there is any sign that Cline 4 is in use.
    fn cline(&self) -> (PathBuf, bool) {
        let folder =
            env_path("CLINE_DATA_DIR").or_else(|| Some(env_path("CLINE_DIR")?.join("data")));
        let named = env_path("CLINE_MCP_SETTINGS_PATH")
            .or_else(|| Some(folder?.join("settings/cline_mcp_settings.json")));
        let is_in_use = named.is_some() || self.home.join(".cline").is_dir();
        (
            named.unwrap_or_else(|| {
                self.home
                    .join(".cline/data/settings/cline_mcp_settings.json")
            }),
            is_in_use,
        )
    }

    /// The folders of these extensions, in VS Code, its forks and its remote server.
    fn extensions(&self, names: &[&str]) -> Vec<PathBuf> {
        let editors = ["Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"]
            .map(|editor| self.app.join(editor));
        let storages = editors
            .into_iter()
            .chain([self.home.join(".vscode-server/data")])
            .map(|editor| editor.join("User/globalStorage"));
        storages
            .flat_map(|storage| names.iter().map(move |name| storage.join(name)))
            .filter(|folder| folder.is_dir())
            .collect()
    }
}

const CLINE_EXTENSION: &str = "saoudrizwan.claude-dev";
const ROO_EXTENSIONS: [&str; 2] = ["rooveterinaryinc.roo-cline", "zoocodeorganization.zoo-code"];

impl Client {
    /// Where the client keeps the transcripts that memcore can read.
    pub fn transcript_folders(self, paths: &ClientPaths) -> Vec<PathBuf> {
        match self {
            Self::ClaudeCode => vec![paths.claude().join("projects")],
            Self::Codex => ["sessions", "archived_sessions"]
                .map(|name| paths.codex().join(name))
                .into(),
            Self::Gemini => vec![paths.gemini().join("tmp")],
            Self::Cursor => vec![paths.home.join(".cursor/projects")],
            Self::Copilot => vec![paths.copilot().join("session-state")],
            Self::Cline => vec![paths.cline_data().join("sessions")],
            Self::Opencode => vec![
                paths
                    .opencode("XDG_DATA_HOME", ".local/share")
                    .join("opencode.db"),
            ],
            _ => Vec::new(),
        }
    }

    pub fn hook_client(self) -> Option<HookClient> {
        HookClient::from_str(self.name(), false).ok()
    }

    /// What the user must do before the client runs the hooks.
    pub fn manual_step(self) -> Option<&'static str> {
        match self {
            Self::Codex => {
                Some("Codex runs new or changed hooks only once you have trusted them in /hooks")
            }
            Self::Cline => {
                Some("Cline's extension runs hooks only while they are enabled in its settings")
            }
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::ClaudeDesktop => "claude-desktop",
            Self::Cline => "cline",
            Self::Roo => "roo",
            Self::Cursor => "cursor",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Antigravity => "antigravity",
            Self::Copilot => "copilot",
            Self::Opencode => "opencode",
            Self::Hermes => "hermes",
        }
    }

    pub fn all() -> &'static [Self] {
        Self::value_variants()
    }

    pub fn is_installed(self, paths: &ClientPaths) -> bool {
        match self {
            Self::ClaudeCode => paths.claude().is_dir() || on_path("claude").is_some(),
            Self::ClaudeDesktop => paths.claude_desktop().is_dir(),
            Self::Cline => paths.cline().1 || !paths.extensions(&[CLINE_EXTENSION]).is_empty(),
            Self::Roo => !paths.extensions(&ROO_EXTENSIONS).is_empty(),
            Self::Cursor => paths.home.join(".cursor").is_dir(),
            Self::Codex => paths.codex().is_dir() || on_path("codex").is_some(),
            Self::Gemini => paths.gemini().is_dir() || on_path("gemini").is_some(),
            Self::Antigravity => ["config", "antigravity"]
                .iter()
                .any(|folder| paths.home.join(".gemini").join(folder).is_dir()),
            Self::Copilot => paths.copilot().is_dir(),
            Self::Opencode => {
                paths.opencode("XDG_CONFIG_HOME", ".config").is_dir()
                    || on_path("opencode").is_some()
            }
            // Hermes runs one memory provider at a time, so it is set up only when the user names
            // it.
            Self::Hermes => false,
        }
    }

    /// The registrations for the user or, with `is_here`, for the current project. The list is
    /// empty if the client has no per-project settings.
    pub fn registrations(
        self,
        paths: &ClientPaths,
        launch: &Launch,
        is_here: bool,
    ) -> Vec<Registration> {
        let hooks = self
            .hook_files(paths, is_here)
            .into_iter()
            .map(|(file, kind)| Registration {
                client: self,
                file,
                kind,
                is_in_use: true,
            });
        self.other_registrations(paths, launch, is_here)
            .into_iter()
            .chain(hooks)
            .collect()
    }

    /// Where the clients other than Claude Code keep their hooks.
    fn hook_files(self, paths: &ClientPaths, is_here: bool) -> Vec<(PathBuf, EntryKind)> {
        let (in_project, for_user) = match self {
            Self::Codex => (".codex/hooks.json", paths.codex().join("hooks.json")),
            Self::Gemini => (
                ".gemini/settings.json",
                paths.gemini().join("settings.json"),
            ),
            Self::Cursor => (".cursor/hooks.json", paths.home.join(".cursor/hooks.json")),
            Self::Copilot => (
                ".github/hooks/memcore.json",
                paths.copilot().join("hooks/memcore.json"),
            ),
            Self::Opencode => (
                ".opencode/plugins/memcore.js",
                paths
                    .opencode("XDG_CONFIG_HOME", ".config")
                    .join("plugins/memcore.js"),
            ),
            Self::Cline => (
                ".clinerules/hooks",
                paths.home.join("Documents/Cline/Hooks"),
            ),
            _ => return Vec::new(),
        };
        let place = if is_here {
            paths.root.join(in_project)
        } else {
            for_user
        };
        let script = |(name, _): &(&str, _)| {
            (
                place
                    .join(name)
                    .with_extension(if cfg!(windows) { "ps1" } else { "" }),
                EntryKind::OwnFile(OwnFile::ClineHook),
            )
        };
        match self.hook_client() {
            Some(HookClient::Cline) => HookClient::Cline.events().iter().map(script).collect(),
            Some(HookClient::Opencode) => {
                vec![(place, EntryKind::OwnFile(OwnFile::OpencodePlugin))]
            }
            client => Vec::from_iter(client.map(|client| (place, EntryKind::Hooks(client)))),
        }
    }

    fn other_registrations(
        self,
        paths: &ClientPaths,
        launch: &Launch,
        is_here: bool,
    ) -> Vec<Registration> {
        let ClientPaths { home, app, root } = paths;
        let root_text = root.to_string_lossy();
        let keys = || vec!["mcpServers".to_owned()];
        let at = |file: PathBuf, kind| Registration {
            client: self,
            file,
            kind,
            is_in_use: true,
        };
        let server =
            |file: PathBuf, more: &[&str]| at(file, EntryKind::Server(keys(), launch.server(more)));
        let in_project = |file: &str| vec![server(root.join(file), &["--directory", &root_text])];
        let in_editors = |folders: Vec<PathBuf>, file: &str| -> Vec<_> {
            folders
                .iter()
                .map(|folder| server(folder.join("settings").join(file), &["--require-project"]))
                .collect()
        };
        match (self, is_here) {
            (Self::ClaudeCode, _) => {
                let state = env_path("CLAUDE_CONFIG_DIR")
                    .as_deref()
                    .unwrap_or(home)
                    .join(".claude.json");
                // The command holds a path on this machine, so it stays out of the project's shared
                // settings.
                let (settings, keys, scope) = match is_here {
                    true => (
                        root.join(".claude/settings.local.json"),
                        [vec!["projects".to_owned(), root_text.into_owned()], keys()].concat(),
                        "local",
                    ),
                    false => (paths.claude().join("settings.json"), keys(), "user"),
                };
                vec![
                    at(settings, EntryKind::Hooks(HookClient::ClaudeCode)),
                    at(
                        state,
                        EntryKind::ClaudeServer(keys, launch.server(&[]), scope),
                    ),
                ]
            }
            // OpenCode's plugin adds the server itself.
            (
                Self::ClaudeDesktop
                | Self::Cline
                | Self::Hermes
                | Self::Antigravity
                | Self::Copilot,
                true,
            )
            | (Self::Opencode, _) => Vec::new(),
            (Self::Antigravity, false) => vec![server(
                home.join(".gemini/config/mcp_config.json"),
                &["--require-project"],
            )],
            (Self::Copilot, false) => {
                let mut own = launch.server(&[]);
                own.fields = vec![("type", "local".into()), ("tools", ["*"].into())];
                vec![at(
                    paths.copilot().join("mcp-config.json"),
                    EntryKind::Server(keys(), own),
                )]
            }
            (Self::Hermes, false) => {
                let profile = paths.hermes();
                vec![
                    at(
                        profile.join("plugins/memcore/__init__.py"),
                        EntryKind::HermesPlugin,
                    ),
                    at(profile.join("config.yaml"), EntryKind::HermesProvider),
                ]
            }
            (Self::ClaudeDesktop, false) => {
                let mut own = launch.server(&[]);
                own.default_project = Some(crate::mcp::DESKTOP_PROJECT);
                vec![at(
                    paths.claude_desktop().join("claude_desktop_config.json"),
                    EntryKind::Server(keys(), own),
                )]
            }
            (Self::Cline, false) => {
                // Cline 4 reads the older file once, and ignores later edits.
                let (file, is_new) = paths.cline();
                let older = in_editors(
                    paths.extensions(&[CLINE_EXTENSION]),
                    "cline_mcp_settings.json",
                );
                let new = Registration {
                    is_in_use: is_new || older.is_empty(),
                    ..server(file, &["--require-project"])
                };
                older
                    .into_iter()
                    .map(|older| Registration {
                        is_in_use: !is_new,
                        ..older
                    })
                    .chain([new])
                    .collect()
            }
            (Self::Roo, true) => in_project(".roo/mcp.json"),
            (Self::Roo, false) => {
                let usual = Path::new("Code/User/globalStorage").join(ROO_EXTENSIONS[0]);
                let folders =
                    Some(paths.extensions(&ROO_EXTENSIONS)).filter(|found| !found.is_empty());
                in_editors(
                    folders.unwrap_or_else(|| vec![app.join(usual)]),
                    "mcp_settings.json",
                )
            }
            (Self::Cursor, true) => in_project(".cursor/mcp.json"),
            (Self::Cursor, false) => {
                vec![server(
                    home.join(".cursor/mcp.json"),
                    &["--directory", "${workspaceFolder}", "--require-project"],
                )]
            }
            (Self::Gemini, true) => in_project(".gemini/settings.json"),
            (Self::Gemini, false) => vec![server(paths.gemini().join("settings.json"), &[])],
            (Self::Codex, true) => vec![at(
                root.join(".codex/config.toml"),
                EntryKind::CodexServer(launch.server(&["--directory", &root_text])),
            )],
            (Self::Codex, false) => vec![at(
                paths.codex().join("config.toml"),
                EntryKind::CodexServer(launch.server(&[])),
            )],
        }
    }
}
