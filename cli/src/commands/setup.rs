//! `init` and `uninstall`.

use std::path::PathBuf;

use memcore::{Backfill, Ingested, MemoryStore};
use serde_json::json;

use super::Invocation;
use super::conversations::tally;
use crate::console::{Console, Outcome, invalid};
use crate::render::{DIM, count, printable};
use crate::setup::{Change, ChangeOutcome, Client, ClientPaths, Registration};

#[derive(clap::Args)]
pub struct Setup {
    /// The clients to configure [default: those found on this machine]
    #[arg(value_name = "CLIENT")]
    clients: Vec<Client>,
    /// Show the changes, and make none
    #[arg(long)]
    dry_run: bool,
    /// Apply to this folder's project only
    #[arg(long)]
    here: bool,
}

#[derive(clap::Args)]
pub struct Init {
    #[command(flatten)]
    setup: Setup,
    /// Also take in the clients' existing transcripts, newest first. On a terminal, init offers this
    #[arg(long)]
    backfill: bool,
}

impl Init {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        self.setup.init(call, self.backfill)
    }
}

impl Setup {
    fn init(self, call: &Invocation<'_>, backfill: bool) -> Outcome {
        let console = call.console;
        let paths = ClientPaths::find()?;
        let found = Client::all()
            .iter()
            .copied()
            .filter(|client| client.is_installed(&paths));
        let clients = if self.clients.is_empty() {
            found.collect()
        } else {
            self.clients.clone()
        };
        let launch = call.launch()?;
        let mut registrations = Vec::new();
        for client in &clients {
            let own = client.registrations(&paths, &launch, self.here);
            if own.is_empty() {
                let cause = format!("{} has no settings for one project", client.name());
                if !self.clients.is_empty() {
                    return Err(invalid(format!("{cause}; run it without --here")));
                }
                console.warn(&format!("{cause}, and was left out"));
            }
            registrations.extend(
                own.into_iter()
                    .filter(|registration| registration.is_in_use),
            );
        }
        clients
            .iter()
            .filter_map(|client| client.manual_step())
            .for_each(|step| console.warn(step));
        if clients.contains(&Client::Hermes) {
            console.warn(
                "Hermes has a store of its own for each profile; to work on one, pass --db with \
                 memcore/memories.db in that profile's folder",
            );
        }
        if clients.is_empty() {
            console.warn(
                "no client was found on this machine; name one, as in `memcore init claude-code`",
            );
        }
        let store = (!self.dry_run).then(|| call.create()).transpose()?;
        if call.has_password() {
            console.warn("the password is left out of the agents' settings; put it in ~/.pgpass, where their hooks find it");
        }
        let changes: Vec<_> = registrations
            .iter()
            .map(|registration| registration.apply(&launch, true, self.dry_run))
            .collect();
        // Load the model last, so that a slow or failing download does not delay registration.
        let model = store
            .as_ref()
            .map(|store| store.warm_up())
            .transpose()
            .unwrap_or_else(|error| {
                console.warn(&format!(
                    "recall goes by keywords until `memcore model download` works: {error}"
                ));
                None
            });
        let path = store
            .as_ref()
            .map_or_else(|| call.store_path(), |store| Ok(store.path().to_owned()))?;
        let mut folders: Vec<_> = clients
            .iter()
            .flat_map(|client| client.transcript_folders(&paths))
            .collect();
        folders.retain(|folder| folder.exists());
        let backfilled = store
            .as_ref()
            .map(|store| self.backfill(call, store, &folders, backfill))
            .transpose()?
            .flatten();
        let result = json!({
            "dry_run": self.dry_run,
            "backfill": backfilled,
            "store": path.to_string_lossy(),
            "model": model,
            "changes": changes,
        });
        console.show(&result, |_| {
            let model = model
                .as_ref()
                .map(|model| format!(", with the model {}", model.name))
                .unwrap_or_default();
            let taken = match &backfilled {
                Some(report) => format!("\nTook in {}.", tally(report)),
                None if backfill => folders
                    .iter()
                    .map(|folder| {
                        format!("\nWould take in the transcripts in {}.", folder.display())
                    })
                    .collect(),
                None => String::new(),
            };
            format!(
                "The store is {}{model}.{}{taken}",
                path.display(),
                self.listing(&changes, ["Would register", "Registered", "Already has"])
            )
        })?;
        self.conclude(
            console,
            &changes,
            "Restart the clients that are running. `memcore doctor` checks everything.",
        )
    }

    /// Takes in the existing transcripts, if that was asked for or the user agrees to it.
    fn backfill(
        &self,
        call: &Invocation<'_>,
        store: &MemoryStore,
        folders: &[PathBuf],
        is_asked_for: bool,
    ) -> Outcome<Option<Ingested>> {
        let console = call.console;
        let (which, whose) = if self.here || call.has_named_project() {
            (Backfill::OwnProject, "this project's")
        } else {
            (Backfill::EveryProject, "your")
        };
        let question =
            format!("Take in {whose} earlier conversations now, so that agents can recall them?");
        let is_offered = !console.json && !folders.is_empty() && console.width().is_some();
        if !(is_asked_for || (is_offered && console.agrees(&question)?)) {
            return Ok(None);
        }
        let report = store.backfill(folders, which)?;
        console.warn_all(&report.warnings);
        if report.files + report.failed == 0 {
            console
                .warn("no transcript of these clients was found; `memcore store PATH` takes any");
        }
        Ok(Some(report))
    }

    pub fn uninstall(self, call: &Invocation<'_>) -> Outcome {
        let paths = ClientPaths::find()?;
        let launch = call.launch()?;
        let clients = if self.clients.is_empty() {
            Client::all()
        } else {
            &self.clients
        };
        let registrations = clients
            .iter()
            .flat_map(|client| client.registrations(&paths, &launch, self.here));
        let mut changes: Vec<_> = registrations
            .map(|registration| registration.apply(&launch, false, self.dry_run))
            .collect();
        changes.retain(|change| change.outcome != ChangeOutcome::Unchanged);
        let result = json!({"dry_run": self.dry_run, "changes": changes});
        call.console.show(&result, |_| match changes.is_empty() {
            true if self.here => "Nothing is registered for this project.".to_owned(),
            true => {
                "Nothing is registered for this user. For one project, pass --here in its folder."
                    .to_owned()
            }
            false => self
                .listing(&changes, ["Would remove", "Removed", ""])
                .trim_start()
                .to_owned(),
        })?;
        let mut of_project = clients
            .iter()
            .flat_map(|client| client.registrations(&paths, &launch, true));
        let is_registered =
            |each: Registration| each.apply(&launch, false, true).outcome == ChangeOutcome::Changed;
        if !self.here && !changes.is_empty() && of_project.any(is_registered) {
            call.console.note(
                "This project has entries of its own; remove them with `memcore uninstall --here`.",
            );
        }
        self.conclude(
            call.console,
            &changes,
            &format!(
                "Your memories are still in {}.",
                call.store_path()?.display()
            ),
        )
    }

    /// Lists the changes that did not fail. The verbs are for a dry run, a change and no change.
    fn listing(&self, changes: &[Change], [would, did, had]: [&str; 3]) -> String {
        let entry = |Change {
                         client,
                         what,
                         file,
                         outcome,
                         backup,
                         diff,
                         note,
                     }: &Change| {
            let verb = if *outcome == ChangeOutcome::Unchanged {
                had
            } else if self.dry_run {
                would
            } else {
                did
            };
            let notes = [
                backup
                    .as_ref()
                    .map(|backup| format!("backup: {}", backup.display())),
                note.clone(),
            ];
            let notes: String = notes
                .iter()
                .flatten()
                .map(|text| format!("\n  {DIM}{}{DIM:#}", printable(text)))
                .collect();
            let diff = diff
                .as_ref()
                .map(|diff| format!("\n{}", printable(diff.trim_end())))
                .unwrap_or_default();
            format!(
                "\n{client}: {} the {what} in {}{notes}{diff}",
                verb.to_lowercase(),
                file.display()
            )
        };
        changes
            .iter()
            .filter(|change| change.outcome != ChangeOutcome::Failed)
            .map(entry)
            .collect()
    }

    /// Prints `advice` if anything changed, and fails if any file could not be edited.
    fn conclude(&self, console: &Console, changes: &[Change], advice: &str) -> Outcome {
        if !self.dry_run
            && changes
                .iter()
                .any(|change| change.outcome == ChangeOutcome::Changed)
        {
            console.note(advice);
        }
        let failed = changes
            .iter()
            .filter(|change| change.outcome == ChangeOutcome::Failed);
        let causes: Vec<_> = failed
            .map(|change| {
                format!(
                    "{}: {}",
                    change.file.display(),
                    change.note.as_deref().unwrap_or_default()
                )
            })
            .collect();
        match causes.len() {
            0 => Ok(()),
            files => Err(invalid(format!(
                "left {} alone; correct that and run this again\n  {}",
                count(files as u64, "file"),
                causes.join("\n  ")
            ))),
        }
    }
}
