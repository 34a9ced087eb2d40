//! `doctor`: the store's own checks, then the clients and their hooks.

use std::path::Path;
use std::time::Duration;

use anstyle::AnsiColor;
use memcore::{Error, ErrorKind, Health, HealthCheck};
use serde_json::json;

use super::Invocation;
use crate::advice;
use crate::console::{Outcome, Stop};
use crate::hook::journal;
use crate::render::{count, one_line};
use crate::setup::{ChangeOutcome, Client, ClientPaths, Launch, Registration};

#[derive(clap::Args)]
pub struct Doctor {
    /// Apply safe fixes: make files private, fetch the model, finish pending work, and repair
    /// registrations
    #[arg(long)]
    fix: bool,
}

impl Doctor {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        if self.fix {
            journal::retry_unfinished(call.globals.options().path, Duration::from_secs(600), false);
        }
        let mut findings = self.check_store(call);
        let paths = ClientPaths::find()?;
        let launch = call.launch()?.bare();
        findings.extend(
            Client::all()
                .iter()
                .flat_map(|client| self.check_client(*client, &paths, &launch)),
        );
        let others_passed = findings
            .iter()
            .all(|finding| finding.status != Health::Error);
        findings.extend(self.check_hooks(others_passed));
        let errors = findings
            .iter()
            .filter(|finding| finding.status == Health::Error)
            .count();
        call.console
            .show(&json!({"ok": errors == 0, "findings": findings}), |_| {
                findings.iter().map(line).collect::<Vec<_>>().join("\n")
            })?;
        match errors {
            0 => Ok(()),
            _ => Err(Stop::Reported),
        }
    }

    fn check_store(&self, call: &Invocation<'_>) -> Vec<HealthCheck> {
        // Each error's message already says what to do.
        let failure = |error: Error| match error.kind() {
            ErrorKind::NotFound => HealthCheck::error("store", error.message(), "memcore init"),
            ErrorKind::Corrupt => HealthCheck::damage(error.message()),
            _ => HealthCheck::error(
                "store",
                error.message(),
                "memcore doctor, once that is mended",
            ),
        };
        call.open(call.builder().create(false))
            .and_then(|store| store.check(self.fix))
            .unwrap_or_else(|error| vec![failure(error)])
    }

    fn check_client(
        &self,
        client: Client,
        paths: &ClientPaths,
        launch: &Launch,
    ) -> Vec<HealthCheck> {
        let in_use = |is_here| {
            client
                .registrations(paths, launch, is_here)
                .into_iter()
                .filter(|registration| registration.is_in_use)
                .collect::<Vec<_>>()
        };
        let is_registered = |all: &[Registration]| {
            all.iter().any(|registration| {
                registration
                    .inspect(launch)
                    .is_ok_and(|found| !found.programs.is_empty())
            })
        };
        let for_user = in_use(false);
        let for_project = in_use(true);
        let is_for_user = is_registered(&for_user);
        let is_for_project = is_registered(&for_project);
        let init = format!("memcore init {}", client.name());
        let mut findings = Vec::new();
        if is_for_project {
            findings.extend(for_project.iter().map(|registration| {
                self.check_registration(registration, launch, &format!("{init} --here"))
            }));
        }
        if is_for_user || (!is_for_project && client.is_installed(paths)) {
            findings.extend(
                for_user
                    .iter()
                    .map(|registration| self.check_registration(registration, launch, &init)),
            );
        }
        if (is_for_user || is_for_project)
            && let Some(hooked) = client.hook_client()
        {
            let name = hooked.name();
            let message = match journal::last_capture(name) {
                Some(at) => format!("it last captured at {}", at.local_minute()),
                None => format!(
                    "it has captured nothing yet{}",
                    client
                        .manual_step()
                        .map(|step| format!("; {step}"))
                        .unwrap_or_default()
                ),
            };
            findings.push(HealthCheck::ok(name, message));
        }
        findings
    }

    fn check_registration(
        &self,
        registration: &Registration,
        launch: &Launch,
        init: &str,
    ) -> HealthCheck {
        let name = registration.client.name();
        let what = registration.what();
        let file = registration.file.display();
        let found = match registration.inspect(launch) {
            Ok(found) => found,
            Err(cause) => {
                return HealthCheck::error(
                    name,
                    format!("{file}: {cause}"),
                    format!("{init}, once the file is corrected"),
                );
            }
        };
        // Only absolute paths are checked. A bare name depends on the client's PATH, which this
        // process cannot see.
        let missing_program = found
            .programs
            .iter()
            .find(|program| Path::new(program).is_absolute() && !Path::new(program).is_file());
        match (missing_program, found.obstacle) {
            _ if found.programs.is_empty() => {
                HealthCheck::warning(name, format!("no {what} in {file}"), init)
            }
            (None, None) if found.is_complete => HealthCheck::ok(name, format!("{what} in {file}")),
            (None, Some(obstacle)) if found.is_complete => HealthCheck::warning(
                name,
                format!("{file}: {obstacle}"),
                format!("$EDITOR {file}"),
            ),
            _ if self.fix
                && registration.apply(launch, true, false).outcome == ChangeOutcome::Changed =>
            {
                HealthCheck::ok(name, format!("mended the {what} in {file}"))
            }
            (Some(program), _) => {
                HealthCheck::error(name, format!("{file} names {program}, which is gone"), init)
            }
            (None, _) => HealthCheck::error(
                name,
                format!("some of the {what} are missing from {file}"),
                init,
            ),
        }
    }

    /// Reports hook failures and pending captures. `--fix` clears the failures only if no capture
    /// is pending and no other check found an error.
    fn check_hooks(&self, others_passed: bool) -> Vec<HealthCheck> {
        let unfinished = journal::unfinished_count();
        if self.fix && others_passed && unfinished == 0 {
            journal::clear_failures();
        }
        let describe = |failure: &journal::Failure| {
            HealthCheck::warning(
                "hooks",
                format!(
                    "{} failed at {}: {}",
                    failure.event,
                    failure.at.local_minute(),
                    failure.message
                ),
                "memcore doctor --fix",
            )
        };
        let mut findings: Vec<_> = journal::recent_failures()
            .iter()
            .take(5)
            .map(describe)
            .collect();
        if unfinished > 0 {
            findings.push(HealthCheck::warning(
                "hooks",
                format!(
                    "{} yet to be captured",
                    count(unfinished as u64, "conversation")
                ),
                "memcore doctor --fix",
            ));
        }
        if findings.is_empty() {
            vec![HealthCheck::ok("hooks", "no recent failure")]
        } else {
            findings
        }
    }
}

fn line(finding: &HealthCheck) -> String {
    let style = match finding.status {
        Health::Ok => AnsiColor::Green,
        Health::Warning => AnsiColor::Yellow,
        _ => AnsiColor::Red,
    }
    .on_default();
    let remedy = finding
        .remedy
        .as_ref()
        .map(|remedy| format!("\n{:25}run: {}", "", one_line(&advice::remedy(remedy))))
        .unwrap_or_default();
    format!(
        "{style}{:<8}{style:#} {:<15} {}{remedy}",
        finding.status,
        finding.check,
        one_line(&advice::with_commands(&finding.message))
    )
}
