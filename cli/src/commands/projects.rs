//! `project`: names, aliases, merges and exclusions.

use memcore::ProjectInfo;
use serde_json::json;

use super::Invocation;
use crate::console::Outcome;
use crate::render::{count, one_line, table};

#[derive(clap::Subcommand)]
pub enum Project {
    /// Show the project name of this folder, another folder or a git URL (the default)
    #[command(after_help = "Example:\n  memcore project id git@github.com:acme/gateway.git")]
    Id {
        #[arg(value_name = "FOLDER_OR_URL")]
        place: Option<String>,
    },
    /// List the store's projects
    #[command(after_help = "Example:\n  memcore project list")]
    List,
    /// Add an alias for a project
    #[command(
        after_help = "Example:\n  memcore project alias github.com/ada/gateway-fork github.com/acme/gateway"
    )]
    Alias {
        alias: String,
        /// [default: this folder's project]
        #[arg(value_name = "PROJECT")]
        target: Option<String>,
    },
    /// Remove an alias
    #[command(after_help = "Example:\n  memcore project unalias github.com/ada/gateway-fork")]
    Unalias { alias: String },
    /// Move everything in one project into another, and keep the old name as an alias
    #[command(
        after_help = "Example:\n  memcore project merge github.com/acme/old github.com/acme/new"
    )]
    Merge {
        from: String,
        /// [default: this folder's project]
        into: Option<String>,
    },
    /// Exclude a project, and all projects under its name, from capture and context
    #[command(after_help = "Example:\n  memcore project exclude github.com/client")]
    Exclude {
        /// [default: this folder's project]
        name: Option<String>,
    },
    /// Stop excluding a project
    #[command(after_help = "Example:\n  memcore project include github.com/client")]
    Include {
        /// [default: this folder's project]
        name: Option<String>,
    },
}

impl Project {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let store = match self {
            Self::Id { .. } | Self::List => call.existing_or_empty()?,
            _ => call.create()?,
        };
        let or_current = |name: Option<String>| {
            name.unwrap_or_else(|| store.project().unwrap_or_default().to_owned())
        };
        let (result, text) = match self {
            Self::List => {
                return call.console.show(&store.projects()?, |projects| {
                    table(&projects.iter().map(row).collect::<Vec<_>>())
                });
            }
            Self::Id { place } => {
                let name = or_current(place.as_deref().map(memcore::project_id).transpose()?);
                (json!({ "project": name }), name)
            }
            Self::Alias { alias, target } => {
                let project = or_current(target);
                store.alias_project(&alias, &project)?;
                (
                    json!({ "alias": alias, "project": project }),
                    format!("{alias} now leads to {project}."),
                )
            }
            Self::Unalias { alias } => {
                store.unalias_project(&alias)?;
                (
                    json!({ "alias": alias, "project": null }),
                    format!("{alias} is no longer an alias."),
                )
            }
            Self::Merge { from, into } => {
                let into = or_current(into);
                let moved = store.merge_projects(&from, &into)?;
                (
                    json!({ "from": from, "into": into, "moved": moved }),
                    format!("Moved {} from {from} to {into}.", count(moved, "fragment")),
                )
            }
            Self::Exclude { name } => {
                let project = or_current(name);
                store.exclude_project(&project)?;
                (
                    json!({ "project": project, "excluded": true }),
                    format!("{project} is excluded."),
                )
            }
            Self::Include { name } => {
                let project = or_current(name);
                store.include_project(&project)?;
                (
                    json!({ "project": project, "excluded": false }),
                    format!("{project} is included."),
                )
            }
        };
        call.console.show(&result, |_| one_line(&text))
    }
}

fn row(project: &ProjectInfo) -> Vec<String> {
    let aliases = project.aliases.iter().map(|alias| format!("alias {alias}"));
    let notes: Vec<_> = project
        .excluded
        .then(|| "excluded".to_owned())
        .into_iter()
        .chain(aliases)
        .collect();
    vec![
        project.name.clone(),
        count(project.fragments, "fragment"),
        project
            .last_write
            .map(|at| at.local_date())
            .unwrap_or_default(),
        notes.join(", "),
    ]
}
