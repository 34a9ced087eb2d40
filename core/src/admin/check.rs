//! Runs the store's health checks for `memcore doctor`.

use std::path::Path;

use serde::Serialize;

use super::models::{ModelInfo, model_info, rebuild_index, reindex, warm_up};
use super::open::{OpenOptions, open_store};
use super::server::check_server;
use super::stats::count_store;
use crate::capture::{ExtractionLimits, IngestState};
use crate::embed::Model;
use crate::engine::{Handle, Purpose, SyncClone};
use crate::llm::Llm;
use crate::model::Filter;
use crate::recall::{Mode, Search};
use crate::settings::catalog;
use crate::settings::machine::MachineSettings;
use crate::storage::Corpus;
use crate::storage::Milestone;
use crate::support::{Error, Result, paths};
use crate::write::NewFragment;
use crate::{capture, engine, forget, peers, recall, write};

word_enum! {
    /// The result of a health check.
    Health as "health" {
        /// Nothing needs attention.
        Ok = "ok",
        /// The store works, but something is degraded or at risk.
        Warning = "warning",
        /// Something is broken and needs repair.
        Error = "error",
    }
}

/// The result of one check, with advice if it found a problem.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct HealthCheck {
    /// The check's stable name, such as `integrity`.
    pub check: String,
    /// Whether the check passed, and how serious the problem is if it did not.
    pub status: Health,
    /// What the check found, for a person to read.
    pub message: String,
    /// What to do about the problem. Absent if the check passed.
    pub remedy: Option<String>,
}

impl HealthCheck {
    /// A check that passed.
    pub fn ok(check: &str, message: impl Into<String>) -> Self {
        Self {
            check: check.to_owned(),
            status: Health::Ok,
            message: message.into(),
            remedy: None,
        }
    }

    /// A check that found something degraded, with its remedy.
    pub fn warning(check: &str, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            status: Health::Warning,
            remedy: Some(remedy.into()),
            ..Self::ok(check, message)
        }
    }

    /// A check that found something broken, with its remedy.
    pub fn error(check: &str, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            status: Health::Error,
            ..Self::warning(check, message, remedy)
        }
    }

    /// A failed `integrity` check, for a store that is damaged or does not open.
    pub fn damage(message: impl Into<String>) -> Self {
        Self::error(
            "integrity",
            message,
            "run `recover(NEW_FILE)` to save what is sound, or put a copy from `backup()` in its \
             place",
        )
    }
}

const FIX: &str = "`check(fix=true)`";

/// Checks the file, the model, the backlog of vectors and extraction, and the last capture. With
/// `fix`, it repairs what it can; without, it downloads nothing.
pub fn check_store(store: &Handle, fix: bool) -> Result<Vec<HealthCheck>> {
    let faults = store
        .database()
        .integrity_problems()
        .unwrap_or_else(|error| vec![error.to_string()]);
    if !faults.is_empty() {
        return Ok(vec![HealthCheck::damage(format!(
            "{} is damaged: {}",
            store.path().display(),
            faults.join("; ")
        ))]);
    }
    let others = store.database().read(|reader| reader.altered_rows())?;
    if !others.is_empty() {
        let counts: Vec<_> = others
            .iter()
            .map(|(table, count)| format!("{count} in {table}"))
            .collect();
        return Ok(vec![HealthCheck::damage(format!(
            "rows changed on disk: {}",
            counts.join(", ")
        ))]);
    }
    let altered = store.database().read(|reader| reader.altered_fragments())?;
    let ids = altered
        .iter()
        .take(20)
        .map(|(_, id)| id.as_str())
        .collect::<Vec<_>>()
        .join(", ");
    let damage = format!("{} of the fragments changed on disk: {ids}", altered.len());
    let mut checks = vec![match (altered.is_empty(), fix) {
        (true, _) => check_index(store, fix)?,
        (false, false) => {
            let remedy = format!(
                "put a backup in the store's place, or run {FIX} to keep them as they are, as \
                 candidates"
            );
            return Ok(vec![HealthCheck::error("integrity", damage, remedy)]);
        }
        (false, true) => {
            store.write_in_slices(&store.wait(), altered, |writer, (row, _)| {
                writer.accept_altered(row)
            })?;
            HealthCheck::warning("integrity", damage, "`get(ID)`, then edit or confirm each")
        }
    }];
    let server = store.database().server();
    match server {
        Some(server) => checks.extend(check_server(server)?),
        None => checks.extend(permissions(store.path(), fix)),
    }
    let clone = SyncClone::beside(store.path());
    if !clone.remove_if_abandoned() {
        let message = format!(
            "{} holds a copy of the memories, for a git sync that is running",
            clone.folder.display()
        );
        checks.push(HealthCheck::warning(
            "sync",
            message,
            "`check()`, once that has ended",
        ));
    }
    checks.extend(
        paths::shared_storage(store.path())
            .filter(|_| server.is_none())
            .map(|kind| {
                let message = format!(
                    "the store is in a {kind} folder, where locks do not hold and it can be damaged"
                );
                HealthCheck::warning(
                    "location",
                    message,
                    "`backup(LOCAL_FILE)`, then set MEMCORE_DB to that file",
                )
            }),
    );
    let unknown = MachineSettings::unknown_names()?;
    checks.extend((!unknown.is_empty()).then(|| {
        HealthCheck::warning(
            "settings",
            format!(
                "config.toml has names that are no settings: {}",
                unknown.join(", ")
            ),
            "correct them; `config()` lists the names",
        )
    }));
    checks.extend(check_model(store, fix)?);
    checks.extend(check_capture(store, fix)?);
    checks.push(match round_trip(store) {
        Ok(()) => HealthCheck::ok(
            "round_trip",
            "a scratch store took a memory, found it and deleted it",
        ),
        Err(error) => HealthCheck::error(
            "round_trip",
            format!("in a scratch store: {error}"),
            "check the free space with df, then run `check()`",
        ),
    });
    Ok(checks)
}

/// Checks that the search index can be read. With `fix`, rebuilds it if it cannot.
fn check_index(store: &Handle, fix: bool) -> Result<HealthCheck> {
    let read = || {
        let everything = Filter::new().all_projects(true);
        let projects = store
            .database()
            .read(|reader| Ok(store.scope(reader, &everything, true)?.ids()))?;
        Corpus::ALL
            .into_iter()
            .try_for_each(|corpus| recall::read_index(store, corpus, &projects, None))
    };
    if fix && read().is_err() {
        rebuild_index(store)?;
    }
    Ok(match (read(), count_store(store, true)?) {
        (Err(error), _) => HealthCheck::error("integrity", error.message(), FIX),
        (_, stats) if stats.purge_pending => HealthCheck::warning(
            "integrity",
            "deleted text is still in the WAL, because of a reader or a full disk",
            "end that reader or free some space, then run `check()`",
        ),
        (_, stats) => HealthCheck::ok(
            "integrity",
            format!(
                "{} is intact, with {} fragments",
                store.path().display(),
                stats.fragments
            ),
        ),
    })
}

fn check_model(store: &Handle, fix: bool) -> Result<[HealthCheck; 2]> {
    let spec = &store.current_config()?.model.spec;
    let was_damaged = Model::discard_if_damaged(spec);
    let info = model_info(store)?;
    let model = match (info.ready || fix).then(|| warm_up(store)) {
        None if was_damaged => HealthCheck::warning(
            "model",
            "the prepared model was damaged, and is set aside",
            "`warm_up()`",
        ),
        None => HealthCheck::warning(
            "model",
            format!(
                "{} is not downloaded, so recall goes by keywords alone",
                info.name
            ),
            "`warm_up()`",
        ),
        Some(Err(error)) => HealthCheck::error("model", error.message(), "`warm_up()`"),
        Some(Ok(ModelInfo { name, runtime, .. })) => {
            let runtime = runtime.map(|runtime| format!(" runs on {runtime}"));
            let upgrade = spec.is_former_default().then_some(
                "; the default model finds more, and `set_model(multilingual)` upgrades to it",
            );
            HealthCheck::ok(
                "model",
                format!(
                    "{name}{}{}",
                    runtime.unwrap_or_default(),
                    upgrade.unwrap_or_default()
                ),
            )
        }
    };
    if fix && model.status == Health::Ok {
        reindex(store)?;
    }
    let info = model_info(store)?;
    let remedy = if store.can_embed(&store.current_config()?.model) {
        "`reindex()`"
    } else {
        "`update(ID, vector=NUMBERS)`"
    };
    let vectors = match (info.waiting, info.changing_to) {
        (_, Some(next)) => HealthCheck::warning(
            "vectors",
            format!("the change to the model {next} was cut short"),
            "`reindex()`",
        ),
        (0, None) => HealthCheck::ok("vectors", "no fragment waits for a vector"),
        (waiting, None) => HealthCheck::warning(
            "vectors",
            format!("{waiting} waiting for a vector, so only keywords find them"),
            remedy,
        ),
    };
    Ok([model, vectors])
}

fn check_capture(store: &Handle, fix: bool) -> Result<[HealthCheck; 2]> {
    let projects = store.database().read(|reader| reader.projects())?;
    if fix {
        let touched = projects
            .iter()
            .map(|(_, name)| (name.clone(), Default::default()))
            .collect();
        peers::reflect_after_capture(
            store,
            capture::finish_ingest(
                store,
                IngestState {
                    touched,
                    ..IngestState::default()
                },
                ExtractionLimits::FULL,
            )?,
        )?;
    }
    let llm = Llm::configured()?.map(|llm| llm.provider);
    store.database().read(|reader| {
        let mut captures = Vec::new();
        let mut failures = Vec::new();
        let mut pending = 0;
        for (project, name) in &projects {
            captures.extend(
                reader
                    .milestone(*project, Milestone::Capture)?
                    .map(|(at, _)| (at, name)),
            );
            let waiting = reader
                .pending_sessions(*project)?
                .iter()
                .map(|(_, turns)| turns)
                .sum::<u32>();
            failures.extend(
                reader
                    .milestone(*project, Milestone::ExtractionFailure)?
                    .filter(|_| waiting > 0),
            );
            pending += waiting;
        }
        let here = store
            .project()
            .map(|project| reader.config.canonical(project))
            .unwrap_or_default();
        let last = captures
            .iter()
            .max()
            .map_or("nothing has been captured yet".to_owned(), |(at, name)| {
                format!("the last capture was at {}, in {name}", at.local_minute())
            });
        let capture = match engine::refusal(&reader.config, here, Purpose::Capture) {
            Some(refusal) => HealthCheck::ok("capture", format!("{last}; {refusal}")),
            None => HealthCheck::ok("capture", last),
        };
        let extractor = llm
            .filter(|_| reader.config.of(here).is(catalog::EXTRACTOR, "auto"))
            .map_or("built in".to_owned(), |provider| {
                format!("the LLM ({provider})")
            });
        let extraction = match failures.into_iter().max() {
            Some((at, cause)) => {
                let message = format!(
                    "{pending} of the turns wait for the LLM, which failed at {}: {}",
                    at.local_minute(),
                    cause.unwrap_or_default()
                );
                HealthCheck::error(
                    "extraction",
                    message,
                    format!("{FIX}, or first `unset_config(llm.provider)` to go without it"),
                )
            }
            None => HealthCheck::ok(
                "extraction",
                format!("the extractor is {extractor}; turns waiting for it: {pending}"),
            ),
        };
        Ok([capture, extraction])
    })
}

/// Adds, finds and deletes a memory in a scratch store. It uses vector search if the store's model
/// is available, and keyword search otherwise.
fn round_trip(store: &Handle) -> Result<()> {
    let folder = tempfile::tempdir()
        .map_err(|error| Error::io("create a folder in", &std::env::temp_dir(), error))?;
    let has_model = store.current_config()?.model.spec.embeds()
        && model_info(store)?.ready
        && warm_up(store).is_ok();
    let model = if has_model {
        model_info(store)?.name
    } else {
        "none".to_owned()
    };
    let options = OpenOptions {
        path: Some(folder.path().join("scratch.db")),
        project: Some("scratch".to_owned()),
        model: Some(model),
        offline: true,
        runtime: Some(store.state.environment.engine),
        ..OpenOptions::default()
    };
    let scratch = open_store(options, None, None)?;
    let text = "Outbound requests time out after five seconds";
    let id = write::add(&scratch, NewFragment::new(text))?
        .id
        .unwrap_or_default();
    let search = Search::new(text).mode(if has_model {
        Mode::Vector
    } else {
        Mode::Keyword
    });
    let is_found = || {
        Ok::<_, Error>(
            recall::search(&scratch, search.clone())?
                .hits
                .iter()
                .any(|hit| hit.fragment.id == id),
        )
    };
    if is_found()? && forget::delete_one(&scratch, &id)?.purged && !is_found()? {
        Ok(())
    } else {
        Err(Error::internal("a memory was not found, or not deleted"))
    }
}

/// Checks that only the owner can access the store's files. With `fix`, corrects their modes.
#[cfg(unix)]
fn permissions(store: &Path, fix: bool) -> Option<HealthCheck> {
    use std::os::unix::fs::PermissionsExt;
    let mode_of = |path: &Path| {
        path.metadata()
            .map_or(0o600, |found| found.permissions().mode() & 0o777)
    };
    // Check the folder only if it is memcore's home. Any other may be shared on purpose.
    let home = crate::support::paths::home_dir()
        .ok()
        .and_then(|home| home.canonicalize().ok())
        .filter(|home| store.parent() == Some(home));
    let files = ["", "-wal", "-shm"]
        .map(|suffix| std::path::PathBuf::from(format!("{}{suffix}", store.display())));
    let mut wrong: Vec<_> = files
        .into_iter()
        .map(|file| (file, 0o600))
        .chain(home.map(|home| (home, 0o700)))
        .collect();
    wrong.retain(|(path, mode)| {
        mode_of(path) != *mode
            && !(fix && std::fs::set_permissions(path, PermissionsExt::from_mode(*mode)).is_ok())
    });
    Some(match wrong.first() {
        None => HealthCheck::ok("permissions", "only you can read the store"),
        Some((path, mode)) => HealthCheck::warning(
            "permissions",
            format!(
                "{} has the mode {:o} and should have {mode:o}",
                path.display(),
                mode_of(path)
            ),
            FIX,
        ),
    })
}

#[cfg(not(unix))]
fn permissions(_: &Path, _: bool) -> Option<HealthCheck> {
    None
}
