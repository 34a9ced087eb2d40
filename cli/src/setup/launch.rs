//! Builds the command with which a client starts this memcore program on the current store.

use std::path::{Path, PathBuf};

use crate::console::{Outcome, invalid};
use crate::hook::HookClient;

/// The environment variables that locate the store and the model. They are copied into a server's
/// entry, because desktop clients and Codex pass on few variables.
const FORWARDED_VARIABLES: [&str; 8] = [
    "MEMCORE_HOME",
    "PGPASSFILE",
    "MEMCORE_CACHE",
    "XDG_CACHE_HOME",
    "HF_HOME",
    "HF_HUB_CACHE",
    "MEMCORE_RUNTIME",
    "ORT_DYLIB_PATH",
];

/// The options that are carried over from an existing entry, unless they are given again.
const KEPT_OPTIONS: [&str; 4] = ["--db", "--project", "--model", "--timeout"];

/// How to start memcore: the program, its global options and its environment.
#[derive(Clone, Default)]
pub struct Launch {
    /// The program's absolute path, followed by the script if the program is an interpreter.
    program: Vec<String>,
    options: Vec<String>,
    env: Vec<(String, String)>,
}

/// The contents of an MCP server's entry in a client's settings.
pub struct Server {
    pub command: String,
    pub env: Vec<(String, String)>,
    args: Vec<String>,
    /// The project to use if the entry names none.
    pub default_project: Option<&'static str>,
    /// What else the client requires of an entry.
    pub fields: Vec<(&'static str, serde_json::Value)>,
}

impl Server {
    /// The entry's arguments, including the options carried over from its `earlier` arguments.
    pub fn args(&self, earlier: &[String]) -> Vec<String> {
        let default: Vec<_> = self
            .default_project
            .iter()
            .flat_map(|project| ["--project", project])
            .map(str::to_owned)
            .collect();
        with_options_of(with_options_of(self.args.clone(), earlier), &default)
    }
}

fn with_options_of(mut words: Vec<String>, earlier: &[String]) -> Vec<String> {
    let missing: Vec<_> = KEPT_OPTIONS
        .into_iter()
        .filter(|option| !words.iter().any(|word| word == option))
        .collect();
    for (index, word) in earlier.iter().enumerate() {
        let (option, value) = match word.split_once('=') {
            Some((option, value)) => (option, Some(value)),
            None => (word.as_str(), earlier.get(index + 1).map(String::as_str)),
        };
        if let Some(value) = value.filter(|_| missing.contains(&option)) {
            words.extend([option.to_owned(), value.to_owned()]);
        }
    }
    words
}

fn absolute(path: &Path) -> Outcome<String> {
    let path = if path.starts_with("~") {
        path.to_owned()
    } else {
        std::path::absolute(path)?
    };
    path.into_os_string().into_string().map_err(|_| {
        invalid("a path is not UTF-8, which settings files need; move memcore or its store")
    })
}

/// A store's location for a client's settings, which must hold no password.
fn location(db: &Path) -> Outcome<String> {
    if memcore::is_server_url(db) {
        Ok(memcore::without_password(db).to_string_lossy().into_owned())
    } else {
        absolute(db)
    }
}

impl Launch {
    /// `launcher` is empty for the native program.
    pub fn new(launcher: &[String], db: Option<&Path>, project: Option<&str>) -> Outcome<Self> {
        let program = if launcher.is_empty() {
            vec![absolute(&own_path()?)?]
        } else {
            launcher.to_vec()
        };
        let db = db.map(Path::to_owned).or(std::env::var_os("MEMCORE_DB")
            .filter(|db| !db.is_empty())
            .map(PathBuf::from));
        let db = db
            .as_deref()
            .map(location)
            .transpose()?
            .map(|db| ["--db".to_owned(), db]);
        let project = project.map(|project| ["--project".to_owned(), project.to_owned()]);
        let value = |name: &str| {
            let value = std::env::var(name).ok().filter(|value| !value.is_empty())?;
            Some((
                name.to_owned(),
                if name == "MEMCORE_RUNTIME" {
                    value
                } else {
                    absolute(value.as_ref()).ok()?
                },
            ))
        };
        Ok(Self {
            program,
            options: db.into_iter().chain(project).flatten().collect(),
            env: FORWARDED_VARIABLES.into_iter().filter_map(value).collect(),
        })
    }

    /// The program without options or environment, so that a repaired entry keeps its own store.
    pub fn bare(&self) -> Self {
        Self {
            program: self.program.clone(),
            ..Self::default()
        }
    }

    /// The hook's program and arguments, with the options carried over from its `earlier` words.
    pub fn hook_words(&self, client: HookClient, earlier: &[String]) -> Vec<String> {
        // A hook's entry has no `env` field, so `--db` points it at the server's store.
        let home = self.env.iter().find(|(name, _)| name == "MEMCORE_HOME");
        let db: Vec<_> = home
            .iter()
            .flat_map(|(_, home)| {
                [
                    "--db".to_owned(),
                    Path::new(home).join("memories.db").display().to_string(),
                ]
            })
            .collect();
        let named = ["--client".to_owned(), client.name().to_owned()];
        let named = if client == HookClient::ClaudeCode {
            &[][..]
        } else {
            &named
        };
        let words = [
            &self.program[..],
            &["hook".to_owned()],
            named,
            &self.options,
        ]
        .concat();
        let has_own_store = earlier.iter().all(|word| !word.ends_with("memories.db"));
        if has_own_store {
            with_options_of(with_options_of(words, earlier), &db)
        } else {
            with_options_of(with_options_of(words, &db), earlier)
        }
    }

    /// The hook's shell command, which also keeps the variables that its `earlier` command sets.
    pub fn hook_command(&self, client: HookClient, earlier: &[String]) -> String {
        let words = self.hook_words(client, earlier);
        if cfg!(windows) {
            // These clients run it in PowerShell.
            let quoted: Vec<_> = words
                .iter()
                .map(|word| format!("'{}'", word.replace('\'', "''")))
                .collect();
            return format!("& {}", quoted.join(" "));
        }
        let assigned = earlier
            .iter()
            .map_while(|word| assignment(word))
            .map(|(name, value)| {
                format!("{name}={} ", shlex::try_quote(value).unwrap_or_default())
            });
        assigned
            .chain(shlex::try_join(words.iter().map(String::as_str)))
            .collect()
    }

    /// The program that a hook's command runs, if the command runs memcore from any install
    /// location.
    pub fn program_of_hook(&self, words: &[String]) -> Option<String> {
        let words = &words[words.iter().map_while(|word| assignment(word)).count()..];
        let is_ours = |word: &String| {
            let path = Path::new(word);
            path.file_stem().is_some_and(|name| name == "memcore")
                || (path.ends_with("cli.js") && word.contains("memcore"))
                || self.program.last() == Some(word)
        };
        // A command that does more than run memcore was written by the user.
        let is_plain = !words
            .iter()
            .any(|word| ["&&", "||", "|"].contains(&word.as_str()) || word.ends_with(';'));
        let position = words.iter().take(4).position(is_ours)?;
        (is_plain
            && (position == 0 || is_interpreter(&words[0]))
            && words[position..].iter().any(|word| word == "hook"))
        .then(|| words[0].clone())
    }

    pub fn server(&self, more: &[&str]) -> Server {
        let args = self.program[1..]
            .iter()
            .map(String::as_str)
            .chain(["mcp"])
            .chain(self.options.iter().map(String::as_str));
        Server {
            command: self.program[0].clone(),
            args: args
                .chain(more.iter().copied())
                .map(str::to_owned)
                .collect(),
            env: self.env.clone(),
            default_project: None,
            fields: Vec::new(),
        }
    }
}

/// A shell word such as `NAME=value`.
fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=')
        .filter(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

fn is_interpreter(program: &str) -> bool {
    Path::new(program).file_name().is_some_and(|name| {
        ["node", "python"]
            .iter()
            .any(|known| name.to_string_lossy().starts_with(known))
    })
}

/// The path of this executable. Prefers a link to it on `PATH`, because a package manager moves the
/// real file at each upgrade.
fn own_path() -> std::io::Result<PathBuf> {
    let real = std::env::current_exe()?;
    // On macOS that may be a link itself.
    let resolved = real.canonicalize()?;
    Ok(on_path("memcore")
        .filter(|link| {
            link.is_absolute() && link.canonicalize().is_ok_and(|target| target == resolved)
        })
        .unwrap_or(real))
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    // On Windows, npm's file with no extension is a script for another shell.
    let endings: &[&str] = if cfg!(windows) {
        &[".exe", ".cmd"]
    } else {
        &[""]
    };
    let names: Vec<_> = endings
        .iter()
        .map(|ending| format!("{program}{ending}"))
        .collect();
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH")?).collect();
    folders
        .iter()
        .flat_map(|folder| names.iter().map(|name| folder.join(name)))
        .find(|file| file.is_file())
}
