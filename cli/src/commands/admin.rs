//! `reindex`, `stats`, `model` and `config`.

use std::collections::BTreeMap;

use memcore::{ModelInfo, Reindexed, Setting};
use serde_json::{Value, json};

use super::Invocation;
use crate::console::{Console, Outcome};
use crate::editor;
use crate::render::{count, one_line, table};

fn facts<const N: usize>(facts: [(&str, Option<String>); N]) -> String {
    table(
        &facts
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
    /// Also build the search index anew from the stored memories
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
        if let Some(missing) = call
            .store_path()
            .ok()
            .filter(|path| !path.exists() && !path.starts_with("~"))
        {
            stats.path = missing;
            stats.bytes = 0;
        }
        let spread = |counts: &BTreeMap<String, u64>| {
            (!counts.is_empty()).then(|| {
                counts
                    .iter()
                    .map(|(name, n)| format!("{n} {name}"))
                    .collect::<Vec<_>>()
                    .join(", ")
            })
        };
        call.console.show(&stats, |stats| {
            facts([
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
                ("by type", spread(&stats.by_type)),
                ("by status", spread(&stats.by_status)),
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
    /// Change the model and re-embed every project; search goes on meanwhile
    #[command(after_help = "Example:\n  memcore model set english")]
    Set {
        /// multilingual, english, none, external:DIM, a hub name or a folder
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
                facts([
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

/// Whom a change of settings is for.
#[derive(clap::Args)]
pub struct Reach {
    /// For this folder's project alone; --project does the same for another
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
    #[command(
        after_help = "Example:\n  memcore config set forget.capacity 5000 --here\n  memcore config set filter_patterns '(?i)project falcon' 'ACME-\\d+'"
    )]
    Set {
        name: String,
        /// The value; several for a list
        #[arg(required = true, allow_negative_numbers = true)]
        value: Vec<String>,
        #[command(flatten)]
        reach: Reach,
    },
    /// Go back to a setting's default
    #[command(after_help = "Example:\n  memcore config unset forget.capacity --here")]
    Unset {
        name: String,
        #[command(flatten)]
        reach: Reach,
    },
    /// Change settings in your editor
    #[command(after_help = "Example:\n  EDITOR=nano memcore config edit")]
    Edit(Reach),
}

fn spelled(value: &Value) -> String {
    match value {
        Value::Null => "none".to_owned(),
        Value::String(text) => one_line(text),
        other => one_line(&other.to_string()),
    }
}

impl Config {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let console = call.console;
        // `--project` narrows only the settings that a project can have of its own.
        let for_project = |reach: &Reach, name: &str| {
            reach.here || (call.globals.project.is_some() && memcore::is_project_setting(name))
        };
        let row = |setting: &Setting| {
            vec![
                setting.name.clone(),
                spelled(&setting.value),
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
                    spelled(&setting.value)
                }),
            Self::Set {
                name,
                mut value,
                reach,
            } => {
                let value: Value = if value.len() == 1 {
                    value.remove(0).into()
                } else {
                    value.into()
                };
                let is_for_project = for_project(&reach, &name);
                let setting = call.create()?.set_config(&name, value, is_for_project)?;
                if !is_for_project && setting.origin == memcore::Origin::Project {
                    console
                        .warn("the value is set for all projects, but this one has its own; use --here to change that");
                }
                console.show(&setting, |setting| {
                    format!(
                        "{name} = {} (for the {})",
                        spelled(&setting.value),
                        setting.origin
                    )
                })
            }
            Self::Unset { name, reach } => {
                call.existing()?
                    .unset_config(&name, for_project(&reach, &name))?;
                console.show(&json!({ "changed": [&name] }), |_| format!("Unset {name}."))
            }
            Self::Edit(reach) => {
                let store = call.create()?;
                let is_for_project = reach.here || call.globals.project.is_some();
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
