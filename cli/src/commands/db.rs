//! `db`: moves a store, and manages one on a PostgreSQL server.

use std::path::PathBuf;

use memcore::{Grant, OnConflict};

use super::Invocation;
use super::transfer::show_report;
use crate::console::{Outcome, invalid};
use crate::render::{count, one_line};

#[derive(clap::Subcommand)]
pub enum Db {
    /// Copy the whole store to a file or a server, with its vectors; run it again to resume
    #[command(after_help = "Example:\n  memcore db copy postgres://memcore@db.internal/team")]
    Copy {
        /// A file or a postgres:// URL
        target: PathBuf,
        /// What to do with a memory that the target has with other values: error, keep or update
        /// [default: error]
        #[arg(long, value_name = "ACTION")]
        on_conflict: Option<OnConflict>,
    },
    /// Bring a server's tables and index to this version of memcore
    #[command(after_help = "Example:\n  memcore db upgrade")]
    Upgrade,
    /// Let a database role use this project, and read global
    #[command(
        after_help = "Example:\n  memcore db grant review_bot --project github.com/acme/gateway"
    )]
    Grant {
        /// The role, which must exist on the server
        role: String,
        /// Let it only read
        #[arg(long)]
        read_only: bool,
        /// Grant every project, including later ones
        #[arg(long)]
        all_projects: bool,
    },
    /// Take every project from a database role, or only the one that --project names
    #[command(after_help = "Example:\n  memcore db revoke review_bot")]
    Revoke {
        /// The role
        role: String,
    },
    /// List what each database role may use
    #[command(after_help = "Example:\n  memcore db grants")]
    Grants,
}

impl Db {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let grants = match self {
            Self::Copy {
                target,
                on_conflict,
            } => {
                let report = call.existing()?.copy_to(target, on_conflict)?;
                show_report(call.console, &report)?;
                return match report.failed {
                    0 => Ok(()),
                    failed => Err(invalid(format!(
                        "the target did not take {}, and has the rest; for a conflict, copy again with --on-conflict",
                        count(failed, "fragment")
                    ))),
                };
            }
            Self::Upgrade => {
                return call.console.show(&call.existing()?.upgrade()?, |upgraded| {
                    let state = if upgraded.changed { "now" } else { "already" };
                    format!(
                        "The store is {state} up to date, at format {}.",
                        upgraded.format
                    )
                });
            }
            Self::Grant {
                role,
                read_only,
                all_projects,
            } => call.create()?.grant(&role, read_only, all_projects)?,
            Self::Revoke { role } => call
                .existing()?
                .revoke(&role, call.globals.project.as_deref())?,
            Self::Grants => call.existing()?.grants()?,
        };
        call.console
            .show(&grants, |grants| match grants.is_empty() {
                true => "No grants.".to_owned(),
                false => grants.iter().map(line).collect::<Vec<_>>().join("\n"),
            })
    }
}

fn line(grant: &Grant) -> String {
    let verb = if grant.read_only {
        "reads"
    } else {
        "reads and writes"
    };
    let project = grant.project.as_deref().unwrap_or("every project");
    one_line(&format!("{} {verb} {project}", grant.role))
}
