//! Ingests conversations, from messages or from whole transcripts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::event::{Event, EventKind};
use super::extract::{Captured, ExtractionLimits, finish_ingest};
use super::intake::{Intake, PreparedEvent};
use super::requests::{Ingest, Ingested};
use super::sessions::session_for;
use super::transcript;
use super::transcript::{SessionLocation, Transcript};
use crate::engine::{Handle, Purpose, Viewer, permits};
use crate::model::Role;
use crate::project::DerivedName;
use crate::settings::Config;
use crate::storage::Milestone;
use crate::support::{Error, Result, Stage, Warning, paths};
use crate::{engine, privacy, project};

/// The state that accumulates during one ingest call.
#[derive(Default)]
pub struct IngestState {
    pub report: Ingested,
    /// The sessions with new events, by project.
    pub touched: BTreeMap<String, BTreeSet<String>>,
    /// Set once the LLM is unreachable, so that the call does not try it again.
    pub has_llm_failed: bool,
    /// The working directory of the transcript that is being read.
    pub directory: Option<String>,
}

/// Stores messages as turns, masked, and keeps as fragments what the user said that is worth
/// remembering.
pub fn ingest(store: &Handle, request: Ingest) -> Result<Captured> {
    store.database().check_writable()?;
    let peer = request.peer.clone();
    let mut ingest_state = IngestState::default();
    let mut events = Event::from_messages(request, store.now())?;
    if let Some(session) = events
        .first()
        .map(|first| session_for(store, &first.session, peer.as_deref()))
        .transpose()?
    {
        privacy::check_identifier("session", &session)?;
        events
            .iter_mut()
            .for_each(|event| event.session.clone_from(&session));
    }
    store_events(
        store,
        &store.project_name(&*store.current_config()?, None)?,
        events,
        &mut ingest_state,
    )?;
    finish_ingest(store, ingest_state, ExtractionLimits::FULL)
}

/// As `ingest`, from transcripts of Claude Code and Codex, or folders of them.
pub fn ingest_files(
    store: &Handle,
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<Captured> {
    store.database().check_writable()?;
    let mut files = Vec::new();
    let mut ingest_state = IngestState::default();
    for path in paths
        .into_iter()
        .map(|path| paths::expand_home(path.as_ref()))
    {
        let found = transcript::transcripts_under(&path)?;
        if found.is_empty() {
            return Err(Error::not_found(format!(
                "{} holds no .jsonl file; name a folder of transcripts",
                path.display()
            )));
        }
        files.extend(found);
    }
    for (done, path) in files.iter().enumerate() {
        store
            .watch
            .report(Stage::Read, done as u64, Some(files.len() as u64))?;
        match ingest_file(store, path, &mut ingest_state)? {
            Ok(()) => ingest_state.report.files += 1,
            Err(error) => {
                ingest_state.report.failed += 1;
                ingest_state
                    .report
                    .warn(Warning::new(error.code(), error.message()));
            }
        }
    }
    finish_ingest(store, ingest_state, ExtractionLimits::FULL)
}

/// Ingests one transcript. The inner error concerns only that file; the outer one is the store's.
fn ingest_file(store: &Handle, path: &Path, ingest_state: &mut IngestState) -> Result<Result<()>> {
    let mut transcript = match transcript::open(path) {
        Ok(transcript) => transcript,
        Err(error) => return Ok(Err(error)),
    };
    loop {
        let events = match transcript.next_batch() {
            Ok(Some(events)) => events,
            Ok(None) => {
                return Ok(check_read(
                    &transcript,
                    path,
                    true,
                    &mut ingest_state.report,
                ));
            }
            Err(error) => return Ok(Err(error)),
        };
        let config = store.current_config()?;
        for run in events.chunk_by(|a, b| a.session == b.session) {
            let project = privacy::check_identifier("session", &run[0].session).and_then(|()| {
                project_of(store, transcript.locations.get(&run[0].session), &config)
            });
            ingest_state.directory = transcript
                .locations
                .get(&run[0].session)
                .and_then(|location| location.directory.clone());
            match project {
                Ok(project) => store_events(store, &project, run.to_vec(), ingest_state)?,
                Err(error) => return Ok(Err(error.about(path.display()))),
            }
        }
    }
}

/// The project for a session that ran at `location`, unless the caller named one.
fn project_of(
    store: &Handle,
    location: Option<&SessionLocation>,
    config: &Config,
) -> Result<String> {
    let Some(SessionLocation {
        directory: Some(directory),
        remote,
    }) = location
    else {
        return store.project_name(config, None);
    };
    let on_disk = Some(Path::new(directory))
        .filter(|folder| folder.is_absolute())
        .and_then(|folder| DerivedName::from_path(folder).ok());
    let own = on_disk
        .map(|derived| engine::derived_name(config, derived))
        .or_else(|| project::project_id(remote.as_ref()?).ok());
    let own = store.project_name(
        config,
        Some(&own.unwrap_or_else(|| project::of_missing_folder(directory))),
    )?;
    // Naming another project must not bypass an exclusion.
    if (store.is_scoped || store.state.has_named_project) && permits(config, &own, Purpose::Refile)
    {
        store.project_name(config, None)
    } else {
        Ok(own)
    }
}

/// Stores the events that the project has not seen yet. Extraction is left to `finish_ingest`.
pub fn store_events(
    store: &Handle,
    project: &str,
    mut events: Vec<Event>,
    ingest_state: &mut IngestState,
) -> Result<()> {
    let is_turn = |event: &&Event| matches!(event.what, EventKind::Said { .. });
    let config = store.current_config()?;
    let turns = events.iter().filter(is_turn).count();
    if let Some(warning) = engine::refusal(&config, project, Purpose::Capture) {
        ingest_state.report.skipped += turns as u64;
        ingest_state.report.warn(warning);
        return Ok(());
    }
    let touched = ingest_state.touched.entry(project.to_owned()).or_default();
    // Drop seen events in a read transaction, so that a replay takes no write lock.
    let seen = store.database().read(|reader| {
        for event in &mut events {
            if let EventKind::Said { role, peer, .. } = &mut event.what {
                *peer = match role {
                    Role::User => Viewer::speaking(reader, project, peer.as_deref())?.into_peer(),
                    Role::Assistant => peer
                        .as_deref()
                        .map(|peer| config.canonical_peer(peer).to_owned()),
                };
            }
        }
        let project = reader.project_id(project)?;
        events
            .iter()
            .map(|event| project.map_or(Ok(false), |project| reader.has_seen(project, &event.id)))
            .collect::<Result<Vec<_>>>()
    })?;
    let mut seen = seen.into_iter();
    events.retain(|_| seen.next() == Some(false));
    ingest_state.report.duplicate += (turns - events.iter().filter(is_turn).count()) as u64;
    Event::fold_tasks(&mut events);
    let prepared: Vec<_> = events
        .into_iter()
        .map(|event| PreparedEvent::new(event, &config.rules))
        .collect();
    let last = prepared.len().saturating_sub(1);
    let now = store.now();
    let checkout = ingest_state
        .directory
        .as_deref()
        .map(Path::new)
        .filter(|folder| folder.is_absolute() && folder.is_dir())
        .and_then(project::checkout_of);
    let checkout = checkout
        .as_deref()
        .or_else(|| store.root_for(&config, project))
        .and_then(Path::to_str);
    let mut intake = Intake {
        project,
        now,
        touched,
        report: &mut ingest_state.report,
    };
    store.write_in_slices(
        &store.wait(),
        prepared.into_iter().enumerate(),
        |writer, (position, event)| {
            intake.take(writer, event)?;
            if position == last {
                let project = writer.ensure_project(project)?;
                writer.put_milestone(project, Milestone::Capture, now, None)?;
                checkout.map_or(Ok(()), |folder| {
                    writer.put_milestone(project, Milestone::Checkout, now, Some(folder))
                })?;
            }
            Ok(())
        },
    )
}

/// Rejects a file that is not a transcript, and warns of skipped lines.
pub fn check_read(
    transcript: &Transcript,
    path: &Path,
    is_whole: bool,
    report: &mut Ingested,
) -> Result<()> {
    if is_whole && transcript.recognised == 0 && transcript.offset() > 0 {
        let advice = "is not a transcript of Claude Code or Codex; to add its rows as memories, \
            use `import_file()`";
        return Err(Error::invalid(format!("{} {advice}", path.display())));
    }
    if let lines @ 1.. = transcript.unreadable() {
        let message = format!(
            "{}: {lines} of its lines are not JSON or are over the limit of 64 MiB, and were \
             passed over",
            path.display()
        );
        report.warn(Warning::new("lines_skipped", message));
    }
    Ok(())
}
