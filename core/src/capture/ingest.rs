//! Ingests conversations, from messages or from whole transcripts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::event::{Event, EventKind};
use super::finish::{Captured, ExtractionLimits, finish_ingest};
use super::follow::is_told;
use super::intake::{Intake, PreparedEvent};
use super::requests::{Ingest, Ingested};
use super::sessions::session_for;
use super::transcript::{SessionLocation, Transcript};
use super::withdraw::opt_out_marker;
use super::{opt_out, passages, transcript};
use crate::engine::{Handle, Purpose, permits};
use crate::model::{Role, Row, id_of};
use crate::project::{DerivedName, GLOBAL};
use crate::settings::Config;
use crate::storage::{Corpus, Milestone};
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
    /// Whether whole transcripts are taken in. The caller then reports what was remembered.
    pub is_bulk: bool,
    pub backfill: Option<Backfill>,
    /// The last fragment's row and the last passage's, from before the call stored any.
    pub last_old_rows: Option<[Row; 2]>,
    /// The working directory of the transcript that is being read.
    pub directory: Option<String>,
}

/// Stores messages as turns, masked, and keeps as fragments what the user said that is worth
/// remembering.
pub fn ingest(store: &Handle, request: Ingest) -> Result<Captured> {
    let _span = tracing::debug_span!("ingest").entered();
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

/// As `ingest`, from coding agents' transcripts, or folders of them.
pub fn ingest_files(
    store: &Handle,
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<Captured> {
    let mut files = Vec::new();
    for path in paths
        .into_iter()
        .map(|path| paths::expand_home(path.as_ref()))
    {
        let found = transcript::transcripts_under(&path)?;
        if found.is_empty() {
            return Err(Error::not_found(format!(
                "{} holds no transcript; name a folder of transcripts",
                path.display()
            )));
        }
        files.extend(found);
    }
    ingest_transcripts(store, files, None)
}

/// Which of a client's existing transcripts a backfill takes in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backfill {
    /// All of them, each into the project that it ran in.
    EveryProject,
    /// Those that ran in the handle's project.
    OwnProject,
}

/// Takes in the transcripts under the folders that exist. It never asks an LLM, which would be paid
/// for a user's whole history.
pub fn backfill(store: &Handle, folders: &[PathBuf], which: Backfill) -> Result<Captured> {
    let mut files = Vec::new();
    for folder in folders.iter().filter(|folder| folder.exists()) {
        files.extend(transcript::transcripts_under(folder)?);
    }
    ingest_transcripts(store, files, Some(which))
}

/// The id that is noted as seen while a backfill's turns of the session wait for the extractor. It
/// keeps a hook from sending them to the LLM if the backfill is interrupted.
pub fn backfill_marker(session: &str) -> String {
    id_of(&[session, "backfilled"])
}

fn ingest_transcripts(
    store: &Handle,
    mut files: Vec<PathBuf>,
    backfill: Option<Backfill>,
) -> Result<Captured> {
    store.database().check_writable()?;
    let mut ingest_state = IngestState {
        is_bulk: true,
        backfill,
        ..IngestState::default()
    };
    // The newest matter most if the call is interrupted. Extraction still goes by the turns' times.
    files.sort_by_cached_key(|path| {
        std::cmp::Reverse(path.metadata().and_then(|file| file.modified()).ok())
    });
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
        // Keywords find each transcript as soon as it is read.
        let names: Vec<String> = ingest_state.touched.keys().cloned().collect();
        for (project, _) in store
            .database()
            .read(|reader| reader.projects_named(&names))?
        {
            passages::index_turns(store, project, &store.wait(), None)?;
        }
    }
    let captured = finish_ingest(store, ingest_state, ExtractionLimits::FULL)?;
    Ok(Captured {
        may_ask_llm: backfill.is_none(),
        ..captured
    })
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
                return Ok(check_file(&transcript, path, &mut ingest_state.report));
            }
            Err(error) => return Ok(Err(error)),
        };
        let config = store.current_config()?;
        for run in events.chunk_by(|a, b| a.session == b.session) {
            let project = privacy::check_identifier("session", &run[0].session).and_then(|()| {
                project_of(
                    store,
                    transcript.locations.get(&run[0].session),
                    &config,
                    ingest_state.backfill,
                )
            });
            ingest_state.directory = transcript
                .locations
                .get(&run[0].session)
                .and_then(|location| location.directory.clone());
            match project {
                Ok(Some(project)) if is_told(store, &project, &run[0].session)? => {}
                Ok(Some(project)) => store_events(store, &project, run.to_vec(), ingest_state)?,
                Ok(None) => {}
                Err(error) => return Ok(Err(error.about(path.display()))),
            }
        }
    }
}

/// The project for a session that ran at `location`, unless the caller named one. `None` if a
/// backfill leaves the session out.
fn project_of(
    store: &Handle,
    location: Option<&SessionLocation>,
    config: &Config,
    backfill: Option<Backfill>,
) -> Result<Option<String>> {
    let Some(SessionLocation {
        directory: Some(directory),
        remote,
    }) = location
    else {
        return backfill
            .is_none()
            .then(|| store.project_name(config, None))
            .transpose();
    };
    let on_disk = Some(Path::new(directory))
        .filter(|folder| folder.is_absolute())
        .and_then(|folder| DerivedName::from_path(folder).ok());
    let own = on_disk
        .map(|derived| engine::derived_name(config, derived))
        .or_else(|| project::project_id(remote.as_ref()?).ok());
    let own = own.unwrap_or_else(|| project::of_missing_folder(directory));
    let is_unshared = store.database().server().is_some() && project::is_folder_name(&own);
    let own = store.project_name(config, Some(&own))?;
    // Naming another project must not bypass an exclusion.
    let is_refiled = (store.is_scoped || store.state.has_named_project)
        && permits(config, &own, Purpose::Refile);
    Ok(match backfill {
        Some(Backfill::OwnProject) if own != store.project_name(config, None)? => None,
        None if is_refiled => Some(store.project_name(config, None)?),
        Some(_) if is_unshared => None,
        None if is_unshared && permits(config, &own, Purpose::Capture) => {
            return Err(project::no_shared_name());
        }
        _ => Some(own),
    })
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
        if ingest_state.last_old_rows.is_none() {
            ingest_state.last_old_rows =
                Some([reader.last_row()?, reader.of(Corpus::Passages).last_row()?]);
        }
        for event in &mut events {
            if let EventKind::Said { role, peer, .. } = &mut event.what {
                *peer = match role {
                    Role::User => store
                        .speaking_viewer(reader, project, peer.as_deref())?
                        .into_peer(),
                    Role::Assistant => peer
                        .as_deref()
                        .map(|peer| config.canonical_peer(peer).to_owned()),
                };
            }
        }
        let project = reader.project_id(project)?;
        let has_seen = |id: &str| project.map_or(Ok(false), |project| reader.has_seen(project, id));
        let is_done = |event: &Event| {
            let opts_fork_out = || {
                Ok::<_, Error>(
                    matches!(
                        event.what,
                        EventKind::Said {
                            role: Role::User,
                            ..
                        }
                    ) && has_seen(&opt_out_marker(&event.id, ""))?
                        && !has_seen(&opt_out_marker(&event.id, &event.session))?,
                )
            };
            Ok(has_seen(&event.id)? && !opts_fork_out()?)
        };
        events.iter().map(is_done).collect::<Result<Vec<_>>>()
    })?;
    // An older release passed over dialogs and rollbacks. Where it has read on past one, the turns
    // around it may have been deleted or withheld.
    let read_up_to = seen.iter().rposition(|is_seen| *is_seen);
    let mut seen = seen.into_iter().enumerate();
    events.retain(|event| {
        let was_passed_over = event.is_dialog || matches!(event.what, EventKind::RolledBack(_));
        seen.next()
            .is_some_and(|(at, is_seen)| !(is_seen || (was_passed_over && Some(at) < read_up_to)))
    });
    ingest_state.report.duplicate += (turns - events.iter().filter(is_turn).count()) as u64;
    Event::fold_tasks(&mut events);
    let prepared: Vec<_> = events
        .into_iter()
        .map(|event| PreparedEvent::new(event, &config.rules))
        .collect();
    let mut warnings = Vec::new();
    let said: Vec<String> = prepared.iter().map(PreparedEvent::users_words).collect();
    let opt_outs = opt_out::detect_all(store, &said, &mut warnings)?;
    let prepared: Vec<_> = prepared
        .into_iter()
        .zip(opt_outs)
        .flat_map(|(event, opt_out)| event.with_opt_out(opt_out))
        .collect();
    ingest_state.report.warn_of_all(warnings);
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
    let is_backfill = ingest_state.backfill.is_some();
    let mut intake = Intake {
        project,
        now,
        touched,
        report: &mut ingest_state.report,
        announces: !ingest_state.is_bulk,
    };
    store.write_in_slices(
        &store.wait().within([project, GLOBAL]),
        prepared.into_iter().enumerate(),
        |writer, (position, event)| {
            if is_backfill {
                let project = writer.ensure_project(project)?;
                writer.mark_seen(project, &backfill_marker(event.session()))?;
            }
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

fn not_a_transcript(path: &Path) -> Error {
    Error::invalid(format!(
        "{} is not a transcript of an agent that memcore knows, with one JSON object in UTF-8 \
         on each line; to add its rows as memories, use `import_file()`",
        path.display()
    ))
}

/// Like `check_read`, for a file that is read only once, so that no later reading gets its last
/// line.
fn check_file(transcript: &Transcript, path: &Path, report: &mut Ingested) -> Result<()> {
    check_read(transcript, path, true, report)?;
    if !transcript.is_cut_short() {
        return Ok(());
    }
    if transcript.recognised == 0 {
        return Err(not_a_transcript(path));
    }
    let message = format!(
        "{}: its last line is cut short, and was passed over; if an agent is still writing the \
         file, store it again later",
        path.display()
    );
    report.warn(Warning::new("lines_skipped", message));
    Ok(())
}

/// Rejects a file that is not a transcript, and warns of skipped lines.
pub fn check_read(
    transcript: &Transcript,
    path: &Path,
    is_whole: bool,
    report: &mut Ingested,
) -> Result<()> {
    if is_whole && transcript.recognised == 0 && transcript.offset() > 0 {
        return Err(not_a_transcript(path));
    }
    if let lines @ 1.. = transcript.unreadable() {
        let message = format!(
            "{}: {lines} of its lines are not JSON in UTF-8, or are over the limit of 64 MiB, \
             and were passed over",
            path.display()
        );
        report.warn(Warning::new("lines_skipped", message));
    }
    Ok(())
}
