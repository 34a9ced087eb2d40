//! The clients, and where each keeps its settings.

use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::launch::on_path;
use super::{Launch, Part, Registration};
use crate::console::{Outcome, invalid};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cline,
    Roo,
    Cursor,
    Codex,
    Gemini,
    Hermes,
}

/// The folders that clients' paths start from.
pub struct Places {
    home: PathBuf,
    app: PathBuf,
    /// The root of the project here.
    pub root: PathBuf,
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

impl Places {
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
        variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| self.home.join(".claude"))
    }

    fn codex(&self) -> PathBuf {
        variable("CODEX_HOME").unwrap_or_else(|| self.home.join(".codex"))
    }

    /// The packaged Windows app reads its own copy where that exists.
    fn claude_desktop(&self) -> PathBuf {
        let packages = variable("LOCALAPPDATA")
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

    /// Cline 4's file, and whether anything says that it is in use.
    fn cline(&self) -> (PathBuf, bool) {
        let folder =
            variable("CLINE_DATA_DIR").or_else(|| Some(variable("CLINE_DIR")?.join("data")));
        let named = variable("CLINE_MCP_SETTINGS_PATH")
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
    pub fn name(self) -> &'static str {
        [
            "claude-code",
            "claude-desktop",
            "cline",
            "roo",
            "cursor",
            "codex",
            "gemini",
            "hermes",
        ][self as usize]
    }

    pub fn all() -> &'static [Self] {
        Self::value_variants()
    }

    pub fn is_installed(self, places: &Places) -> bool {
        match self {
            Self::ClaudeCode => places.claude().is_dir() || on_path("claude").is_some(),
            Self::ClaudeDesktop => places.claude_desktop().is_dir(),
            Self::Cline => places.cline().1 || !places.extensions(&[CLINE_EXTENSION]).is_empty(),
            Self::Roo => !places.extensions(&ROO_EXTENSIONS).is_empty(),
            Self::Cursor => places.home.join(".cursor").is_dir(),
            Self::Codex => places.codex().is_dir() || on_path("codex").is_some(),
            Self::Gemini => places.home.join(".gemini").is_dir() || on_path("gemini").is_some(),
            // It runs one provider at a time, so only the user may replace theirs.
            Self::Hermes => false,
        }
    }

    /// For the user, or with `is_here` for the project alone, which some clients cannot have.
    pub fn registrations(
        self,
        places: &Places,
        launch: &Launch,
        is_here: bool,
    ) -> Vec<Registration> {
        let Places { home, app, root } = places;
        let root_text = root.to_string_lossy();
        let keys = || vec!["mcpServers".to_owned()];
        let at = |file: PathBuf, part| Registration {
            client: self,
            file,
            part,
            is_in_use: true,
        };
        let server =
            |file: PathBuf, more: &[&str]| at(file, Part::Server(keys(), launch.server(more)));
        let in_project = |file: &str| vec![server(root.join(file), &["--directory", &root_text])];
        let in_editors = |folders: Vec<PathBuf>, file: &str| -> Vec<_> {
            folders
                .iter()
                .map(|folder| server(folder.join("settings").join(file), &["--require-project"]))
                .collect()
        };
        match (self, is_here) {
            (Self::ClaudeCode, _) => {
                let state = variable("CLAUDE_CONFIG_DIR")
                    .as_deref()
                    .unwrap_or(home)
                    .join(".claude.json");
                // The command is a path of this machine, so it stays out of the project's shared settings.
                let (settings, keys, scope) = match is_here {
                    true => (
                        root.join(".claude/settings.local.json"),
                        [vec!["projects".to_owned(), root_text.into_owned()], keys()].concat(),
                        "local",
                    ),
                    false => (places.claude().join("settings.json"), keys(), "user"),
                };
                vec![
                    at(settings, Part::Hooks),
                    at(state, Part::ClaudeServer(keys, launch.server(&[]), scope)),
                ]
            }
            (Self::ClaudeDesktop | Self::Cline | Self::Hermes, true) => Vec::new(),
            (Self::Hermes, false) => {
                let profile = variable("HERMES_HOME").unwrap_or_else(|| home.join(".hermes"));
                vec![
                    at(
                        profile.join("plugins/memcore/__init__.py"),
                        Part::HermesPlugin,
                    ),
                    at(profile.join("config.yaml"), Part::HermesProvider),
                ]
            }
            (Self::ClaudeDesktop, false) => {
                let mut own = launch.server(&[]);
                own.default_project = Some(crate::mcp::DESKTOP_PROJECT);
                vec![at(
                    places.claude_desktop().join("claude_desktop_config.json"),
                    Part::Server(keys(), own),
                )]
            }
            (Self::Cline, false) => {
                // Cline 4 reads the older file once, and ignores later edits.
                let (file, is_new) = places.cline();
                let older = in_editors(
                    places.extensions(&[CLINE_EXTENSION]),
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
                    Some(places.extensions(&ROO_EXTENSIONS)).filter(|found| !found.is_empty());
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
            (Self::Gemini, false) => vec![server(home.join(".gemini/settings.json"), &[])],
            (Self::Codex, true) => vec![at(
                root.join(".codex/config.toml"),
                Part::CodexServer(launch.server(&["--directory", &root_text])),
            )],
            (Self::Codex, false) => vec![at(
                places.codex().join("config.toml"),
                Part::CodexServer(launch.server(&[])),
            )],
        }
    }
}
