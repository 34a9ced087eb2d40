//! `reindex`, `stats`, `model` and `config`.

use std::collections::BTreeMap;

use memcore::{ModelInfo, Reindexed, Setting};
use serde_json::{Value, json};

use super::Invocation;
use crate::console::{Console, Outcome};
use crate::editor;
use crate::render::{count, one_line, table};

/// A table of names and values that omits rows without a value.
fn field_table<const N: usize>(fields: [(&str, Option<String>); N]) -> String {
    table(
        &fields
            .into_iter()
            .filter_map(|(name, value)| Some(vec![name.to_owned(), value?]))
            .collect::<Vec<_>>(),
    )
}

fn waiting_note(waiting: u64) -> Option<String> {
    (waiting > 0).then(|| format!("{waiting} without a vector; run `memcore reindex`"))
}

#[derive(clap::Args)]
pub struct Reindex {
    /// Also rebuild the search index from the stored memories
    #[arg(long)]
    rebuild: bool,
}

impl Reindex {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let store = call.existing()?;
        if self.rebuild {
            store.rebuild_index()?;
        }
        show_reindexed(call.console, &store.reindex()?)
    }
}

fn show_reindexed(console: &Console, result: &Reindexed) -> Outcome {
    console.show(
        result,
        |Reindexed {
             model,
             embedded,
             waiting,
             ..
         }| {
            format!(
                "The model is {}. Embedded {}; {waiting} still without a vector.",
                one_line(model),
                count(*embedded, "fragment")
            )
        },
    )
}

#[derive(clap::Args)]
pub struct Stats {
    /// Count every project
    #[arg(long)]
    all_projects: bool,
}

impl Stats {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let mut stats = call.existing_or_empty()?.stats(self.all_projects)?;
        if let Some(missing) = call.store_path().ok().filter(|path| {
            !path.exists() && !path.starts_with("~") && !memcore::is_server_url(path)
        }) {
            stats.path = missing;
            stats.bytes = 0;
        }
        let breakdown = |counts: &BTreeMap<String, u64>| {
            (!counts.is_empty()).then(|| {
                counts
                    .iter()
                    .map(|(name, n)| format!("{n} {name}"))
                    .collect::<Vec<_>>()
                    .join(", ")
            })
        };
        call.console.show(&stats, |stats| {
            field_table([
                (
                    "store",
                    Some(format!(
                        "{} ({}, format {})",
                        stats.path.display(),
                        indicatif::HumanBytes(stats.bytes),
                        stats.format
                    )),
                ),
                (
                    "project",
                    Some(stats.project.clone().unwrap_or_else(|| "all".to_owned())),
                ),
                (
                    "fragments",
                    Some(format!("{} ({} pinned)", stats.fragments, stats.pinned)),
                ),
                ("by type", breakdown(&stats.by_type)),
                ("by status", breakdown(&stats.by_status)),
                ("model", Some(stats.model.clone())),
                ("waiting", waiting_note(stats.waiting)),
                (
                    "purge",
                    stats
                        .purge_pending
                        .then(|| "pending: a reader keeps deleted text in the WAL".to_owned()),
                ),
            ])
        })
    }
}

#[derive(clap::Subcommand)]
pub enum Model {
    /// Show the store's model, without loading it (the default)
    #[command(after_help = "Example:\n  memcore model show")]
    Show,
    /// Fetch and load the model now, so that no later command waits for it
    #[command(after_help = "Example:\n  memcore model download")]
    Download,
    /// Change the model and re-embed every project; search keeps working meanwhile
    #[command(after_help = "Example:\n  memcore model set english")]
    Set {
        /// multilingual, multilingual-large, multilingual-v1, english, none, external:DIM, api:NAME,
        /// a hub name or a folder
        name: String,
    },
}

impl Model {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let info = match self {
            Self::Show => call.existing_or_empty()?.model()?,
            Self::Download => call.create()?.warm_up()?,
            Self::Set { name } => {
                return show_reindexed(call.console, &call.create()?.set_model(&name)?);
            }
        };
        call.console.show(
            &info,
            |ModelInfo {
                 name,
                 width,
                 ready,
                 runtime,
                 waiting,
                 changing_to,
                 ..
             }| {
                field_table([
                    ("model", Some(name.clone())),
                    ("width", width.map(|width| width.to_string())),
                    (
                        "ready",
                        Some(
                            if *ready {
                                "yes"
                            } else {
                                "no; run `memcore model download`"
                            }
                            .to_owned(),
                        ),
                    ),
                    ("runtime", runtime.map(|runtime| runtime.to_string())),
                    ("waiting", waiting_note(*waiting)),
                    (
                        "changing to",
                        changing_to
                            .as_ref()
                            .map(|next| format!("{next}; run `memcore reindex` to finish")),
                    ),
                ])
            },
        )
    }
}

/// The scope of a change to the settings.
#[derive(clap::Args)]
pub struct Scope {
    /// Apply to this folder's project only; use --project for another project
    #[arg(long)]
    here: bool,
}

#[derive(clap::Subcommand)]
pub enum Config {
    /// Show every setting (the default)
    #[command(after_help = "Example:\n  memcore config list")]
    List,
    /// Show one setting's value
    #[command(after_help = "Example:\n  memcore config get forget.threshold")]
    Get { name: String },
    /// Change a setting
    #[command(after_help = "Example:\n  \
        memcore config set forget.capacity 5000 --here\n  \
        memcore config set filter_patterns '(?i)project falcon' 'ACME-\\d+'")]
    Set {
        name: String,
        /// The value; several for a list
        #[arg(required = true, allow_negative_numbers = true)]
        value: Vec<String>,
        #[command(flatten)]
        scope: Scope,
    },
    /// Reset a setting to its default
    #[command(after_help = "Example:\n  memcore config unset forget.capacity --here")]
    Unset {
        name: String,
        #[command(flatten)]
        scope: Scope,
    },
    /// Change settings in your editor
    #[command(after_help = "Example:\n  EDITOR=nano memcore config edit")]
    Edit(Scope),
}

fn format_value(value: &Value) -> String {
    match value {
        Value::Null => "none".to_owned(),
        Value::String(text) => one_line(text),
        other => one_line(&other.to_string()),
    }
}

impl Config {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let console = call.console;
        // `--project` affects only the settings that can be set per project.
        let for_project = |scope: &Scope, name: &str| {
            scope.here || (call.globals.project.is_some() && memcore::is_project_setting(name))
        };
        let row = |setting: &Setting| {
            vec![
                setting.name.clone(),
                format_value(&setting.value),
                setting.origin.to_string(),
                crate::advice::with_commands(&setting.help),
            ]
        };
        match self {
            Self::List => console.show(&call.existing_or_empty()?.config()?, |settings| {
                table(&settings.iter().map(row).collect::<Vec<_>>())
            }),
            Self::Get { name } => console
                .show(&call.existing_or_empty()?.get_config(&name)?, |setting| {
                    format_value(&setting.value)
                }),
            Self::Set {
                name,
                mut value,
                scope,
            } => {
                let value: Value = if value.len() == 1 {
                    value.remove(0).into()
                } else {
                    value.into()
                };
                let is_for_project = for_project(&scope, &name);
                let setting = call.create()?.set_config(&name, value, is_for_project)?;
                if !is_for_project && setting.origin == memcore::Origin::Project {
                    console.warn(
                        "the value is set for all projects, but this one has its own; use --here \
                         to change that",
                    );
                }
                console.show(&setting, |setting| {
                    format!(
                        "{name} = {} (for the {})",
                        format_value(&setting.value),
                        setting.origin
                    )
                })
            }
            Self::Unset { name, scope } => {
                call.existing()?
                    .unset_config(&name, for_project(&scope, &name))?;
                console.show(&json!({ "changed": [&name] }), |_| format!("Unset {name}."))
            }
            Self::Edit(scope) => {
                let store = call.create()?;
                let is_for_project = scope.here || call.globals.project.is_some();
                let before = store.config_text(is_for_project)?;
                let changed = editor::edit(&before, ".toml", |after| {
                    store.apply_config_text(&before, after, is_for_project)
                })?;
                console.show(&json!({ "changed": changed }), |_| {
                    format!("Changed {}.", count(changed.len() as u64, "setting"))
                })
            }
        }
    }
}
