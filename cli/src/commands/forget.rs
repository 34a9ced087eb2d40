//! `rm`, `forget`, `wipe`, `sweep` and `scrub`.

use memcore::{Deleted, Scrubbed, SweepReport, Swept, Target};

use super::Invocation;
use crate::console::{Console, Outcome};
use crate::render::{DIM, count, one_line};

fn report(console: &Console, deleted: &Deleted) -> Outcome {
    warn_of_remaining_copies(console, &deleted.remaining_in);
    console.show(deleted, |deleted| {
        format!("Deleted {}.", count(deleted.deleted, "fragment"))
    })
}

/// Warns of each place that still holds the deleted text, and says how to remove it.
pub fn warn_of_remaining_copies(console: &Console, remaining_in: &[String]) {
    for place in remaining_in {
        console.warn(match place.as_str() {
            "wal" => {
                "the text is still in the WAL. Another process is reading it; once that ends, \
                 any memcore command clears it"
            }
            "turns" => {
                "a conversation has the same words; `memcore sessions search` finds it, and \
                 `memcore sessions rm` deletes it"
            }
            "summary" => {
                "a conversation's summary has the same words; `memcore forget` finds and deletes \
                 it"
            }
            "fragments" => {
                "another memory, or an earlier revision of one, has the same words; \
                 `memcore forget` finds and deletes it"
            }
            "server" => { "it is gone from the tables, but the server may keep it in dead rows until a vacuum, \
                 and in its WAL, replicas and backups" }
"sync_clone" => {
                "a git sync is running, and its clone has the text until it ends; if it is \
                 killed, `memcore doctor` removes the clone"
            }
            _ => {
                "the same words are elsewhere in the project, such as in a retrospective; \
                 `memcore scrub` masks a text everywhere"
            }
        });
    }
}

#[derive(clap::Args)]
pub struct Remove {
    /// Ids, or unique prefixes or suffixes of them
    #[arg(required_unless_present = "keys")]
    ids: Vec<String>,
    /// Select a memory by its key instead
    #[arg(long = "key", value_name = "KEY")]
    keys: Vec<String>,
    /// Look in every project
    #[arg(long)]
    all_projects: bool,
    /// Ignored, since rm never asks; accepted for scripts that pass it to every delete command
    #[arg(long, short, hide = true)]
    yes: bool,
}

impl Remove {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let targets = self
            .ids
            .into_iter()
            .map(Target::id)
            .chain(self.keys.into_iter().map(Target::key));
        report(
            call.console,
            &call
                .existing()?
                .delete_all(targets.map(|target| target.all_projects(self.all_projects)))?,
        )
    }
}

#[derive(clap::Args)]
pub struct Forget {
    /// What the memories are about
    #[arg(required = true)]
    query: Vec<String>,
    /// Maximum number of memories to delete [default: 20]
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    /// Delete without asking
    #[arg(long, short)]
    yes: bool,
}

impl Forget {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let store = call.existing()?;
        let console = call.console;
        let found = store.find_to_forget(&self.query.join(" "), self.limit)?;
        console.warn_all(&found.warnings);
        found
            .hits
            .iter()
            .for_each(|hit| console.print_stderr(call.lines(&store).line("", &hit.fragment)));
        if !self.yes && !found.hits.is_empty() {
            console.confirm(&format!(
                "Delete {} for good?",
                count(found.hits.len() as u64, "fragment")
            ))?;
        }
        report(
            console,
            &store.delete_all(found.hits.iter().map(|hit| &hit.fragment.id))?,
        )
    }
}

#[derive(clap::Args)]
pub struct Wipe {
    /// Delete without asking
    #[arg(long, short)]
    yes: bool,
}

impl Wipe {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let store = call.existing()?;
        let console = call.console;
        let stats = store.stats(false)?;
        let types: Vec<_> = stats
            .by_type
            .iter()
            .map(|(kind, number)| format!("{number} {}", one_line(kind)))
            .collect();
        let types = if types.is_empty() {
            String::new()
        } else {
            format!(": {}", types.join(", "))
        };
        console.print_stderr(format_args!(
            "{} has {}{types}",
            one_line(&stats.project.unwrap_or_default()),
            count(stats.fragments, "fragment")
        ));
        if !self.yes {
            console.confirm(
                "Delete everything in this project for good, also on any machine that you sync \
                 with?",
            )?;
        }
        report(console, &store.wipe()?)
    }
}

#[derive(clap::Args)]
pub struct Sweep {
    /// Show what would be archived or deleted, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Sweep as of this time, such as 2027-06-01 or 90d; a preview unless --yes is given
    #[arg(long, value_name = "TIME")]
    now: Option<String>,
    /// Carry out a sweep with --now
    #[arg(long, short)]
    yes: bool,
    /// Sweep every project
    #[arg(long)]
    all_projects: bool,
}

impl Sweep {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let is_unconfirmed = self.now.is_some() && !self.yes;
        let mut request = memcore::Sweep::new()
            .dry_run(self.dry_run || is_unconfirmed)
            .all_projects(self.all_projects);
        request.now = self.now.map(Into::into);
        let store = call.existing_or_empty()?;
        let swept = store.sweep(request)?;
        warn_of_remaining_copies(call.console, &swept.remaining_in);
        call.console.warn_all(&swept.warnings);
        call.console.show(
            &swept,
            |SweepReport {
                 dry_run,
                 archived,
                 deleted,
                 turns_deleted,
                 ..
             }| {
                let entry = |verb: &str, item: &Swept| {
                    format!(
                        "{}\n         {DIM}{}{DIM:#}\n",
                        call.lines(&store).line(verb, &item.fragment),
                        item.detail
                    )
                };
                let entries: String = archived
                    .iter()
                    .map(|item| entry("archive  ", item))
                    .chain(deleted.iter().map(|item| entry("delete   ", item)))
                    .collect();
                let (archive, delete) = if *dry_run {
                    ("Would archive", "delete")
                } else {
                    ("Archived", "deleted")
                };
                let turns = if *turns_deleted > 0 {
                    format!(", and {} past retention", count(*turns_deleted, "turn"))
                } else {
                    String::new()
                };
                format!(
                    "{entries}{archive} {} and {delete} {}{turns}.",
                    count(archived.len() as u64, "fragment"),
                    deleted.len()
                )
            },
        )?;
        if is_unconfirmed && !self.dry_run {
            call.console
                .note("With --now this is a preview; add --yes to carry it out.");
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Scrub {
    /// Text to mask wherever it appears, or - to read it from standard input, which keeps it out of
    /// the shell's history
    text: Option<String>,
    /// The text, as an option
    #[arg(
        long,
        value_name = "TEXT",
        conflicts_with = "text",
        allow_hyphen_values = true
    )]
    literal: Option<String>,
    /// Count what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Scrub {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        if call.globals.project.is_some() {
            call.console
                .warn("a scrub covers every project of the store, whatever --project says");
        }
        let mut request = memcore::Scrub::new().dry_run(self.dry_run);
        request.literal = self
            .text
            .or(self.literal)
            .map(super::shared::text_or_stdin)
            .transpose()?;
        let scrubbed = call.existing()?.scrub(request)?;
        call.console.warn_all(&scrubbed.warnings);
        call.console.show(
            &scrubbed,
            |Scrubbed {
                 dry_run,
                 fragments,
                 revisions,
                 turns,
                 deleted,
                 scanned_bytes,
                 purged,
                 ..
             }| {
                let (mask, delete) = if *dry_run {
                    ("Would mask", "delete")
                } else {
                    ("Masked", "deleted")
                };
                let [fragments, revisions, turns] = [
                    (fragments, "fragment"),
                    (revisions, "earlier revision"),
                    (turns, "turn"),
                ]
                .map(|(number, what)| count(*number, what));
                let scan = if *purged {
                    format!(
                        " No trace is in the store's {}.",
                        indicatif::HumanBytes(*scanned_bytes)
                    )
                } else {
                    String::new()
                };
                format!(
                    "{mask} {fragments}, {revisions} and {turns}, and {delete} {}.{scan}",
                    count(*deleted, "filtered fragment")
                )
            },
        )?;
        match scrubbed.remaining_in.join(" and ") {
            _ if self.dry_run || scrubbed.purged => Ok(()),
            places if places == "server" => {
                warn_of_remaining_copies(call.console, &scrubbed.remaining_in);
                Ok(())
            }
            places if places == "wal" => Err(memcore::Error::new(
                memcore::ErrorKind::Busy,
                "a reader keeps the old text in the WAL; end it, and scrub again",
            )
            .into()),
            places => Err(memcore::Error::new(
                memcore::ErrorKind::Conflict,
                format!("the text remains in: {places}; see the warning above"),
            )
            .into()),
        }
    }
}
