//! Runs an extractor over the pending turns, outside the write lock.

use std::time::Instant;

use super::classifier::LabelScores;
use super::derived::Notes;
use super::ingest::IngestState;
use super::keep::keep;
use super::llm_extractor;
use super::requests::Ingested;
use super::statements::{Bounds, SegmentedTurn, Statement};
use crate::embed::TextKind;
use crate::engine::{Handle, Purpose, STORED_WITHOUT_VECTOR, permits, warn_on_model_error};
use crate::llm::{Llm, Question};
use crate::model::{ProjectId, Role};
use crate::settings::{Config, catalog};
use crate::storage::{Milestone, StoredTurn};
use crate::support::{ErrorKind, Result, Warning};

const TURNS_PER_ROUND: u32 = 16;
const EMBEDDED_PER_ROUND: usize = 128;

/// How much a call may spend on extraction.
#[derive(Clone, Copy)]
pub struct ExtractionLimits<'a> {
    /// A session that is still in progress. Its turns stay pending until there are
    /// `capture.interval` of them.
    pub ongoing: Option<&'a str>,
    pub may_ask_llm: bool,
    pub deadline: Option<Instant>,
}

impl ExtractionLimits<'_> {
    /// Extracts every pending turn, with no deadline and with the LLM if one is configured.
    pub const FULL: Self = Self {
        ongoing: None,
        may_ask_llm: true,
        deadline: None,
    };
}

/// The result of a capture, with what the subsequent reflection needs.
#[derive(Default)]
pub struct Captured {
    pub report: Ingested,
    /// The projects that gained turns or fragments.
    pub changed_projects: Vec<(ProjectId, String)>,
    pub may_ask_llm: bool,
    pub deadline: Option<Instant>,
}

impl From<Ingested> for Captured {
    fn from(report: Ingested) -> Self {
        Self {
            report,
            ..Self::default()
        }
    }
}

/// Finishes an intake: extracts, summarises, and embeds what is new.
pub fn finish_ingest(
    store: &Handle,
    mut ingest_state: IngestState,
    effort: ExtractionLimits<'_>,
) -> Result<Captured> {
    let config = store.current_config()?;
    let mut changed_projects = Vec::new();
    for name in ingest_state.touched.keys().cloned().collect::<Vec<_>>() {
        let Some(project) = store.database().read(|reader| reader.project_id(&name))? else {
            continue;
        };
        if !permits(&config, &name, Purpose::Capture) {
            continue;
        }
        extract_pending(store, (project, &name), &config, effort, &mut ingest_state)?;
        let settings = config.of(&name);
        let now = store.now();
        let sessions = ingest_state.touched.remove(&name).unwrap_or_default();
        let report = &mut ingest_state.report;
        let has_changes = !sessions.is_empty();
        store.write_in_slices(&store.wait(), sessions, |writer, session| {
            if settings.is(catalog::CAPTURE_MODE, "auto") {
                Notes {
                    writer,
                    project: (project, &name),
                    session: &session,
                    now,
                    report,
                }
                .summarise()?;
            }
            if settings.number(catalog::RETENTION_DAYS) == Some(0.0) {
                writer.expire_turns(project, now, u32::MAX)?;
            }
            Ok(())
        })?;
        if has_changes {
            embed_captured(store, project, &config, report)?;
            changed_projects.push((project, name.clone()));
        }
        let pending = store
            .database()
            .read(|reader| reader.pending_sessions(project))?;
        report.pending += pending
            .iter()
            .map(|(_, turns)| u64::from(*turns))
            .sum::<u64>();
    }
    store.state.retry_purge();
    Ok(Captured {
        report: ingest_state.report,
        changed_projects,
        may_ask_llm: effort.may_ask_llm,
        deadline: effort.deadline,
    })
}

fn embed_captured(
    store: &Handle,
    project: ProjectId,
    config: &Config,
    report: &mut Ingested,
) -> Result<()> {
    // Enough for what is new. A backlog from elsewhere is left to `reindex`.
    let rounds = 1 + report.created as usize / EMBEDDED_PER_ROUND;
    let mut warnings = Vec::new();
    for _ in (0..rounds).filter(|_| store.can_embed(&config.model)) {
        let embedded = store.embed_waiting(
            &config.model,
            Some(project),
            0,
            EMBEDDED_PER_ROUND,
            &store.wait(),
        );
        if warn_on_model_error(embedded, STORED_WITHOUT_VECTOR, &mut warnings)?.is_none() {
            break;
        }
    }
    for warning in warnings {
        report.warn(warning);
    }
    Ok(())
}

fn extract_pending(
    store: &Handle,
    (project, name): (ProjectId, &str),
    config: &Config,
    effort: ExtractionLimits<'_>,
    ingest_state: &mut IngestState,
) -> Result<()> {
    let settings = config.of(name);
    let mut sessions = store
        .database()
        .read(|reader| reader.pending_sessions(project))?;
    let interval = settings.count(catalog::CAPTURE_INTERVAL).unwrap_or(1);
    sessions
        .retain(|(session, turns)| effort.ongoing != Some(session) || *turns as usize >= interval);
    let bounds = Bounds::new(settings);
    let llm = Llm::configured()?.filter(|_| settings.is(catalog::EXTRACTOR, "auto"));
    if !settings.is(catalog::CAPTURE_MODE, "auto")
        || (llm.is_some() && (ingest_state.has_llm_failed || !effort.may_ask_llm))
    {
        return Ok(());
    }
    let mut failure = None;
    let has_work = !sessions.is_empty();
    for (session, _) in sessions {
        while effort
            .deadline
            .is_none_or(|deadline| Instant::now() < deadline)
            && !(llm.is_some() && ingest_state.has_llm_failed)
        {
            let turns = store
                .database()
                .read(|reader| reader.pending_turns(project, &session, TURNS_PER_ROUND))?;
            let found = match &llm {
                _ if turns.is_empty() => break,
                None => statements_by_classifier(
                    store,
                    &turns,
                    config,
                    &bounds,
                    &mut ingest_state.report,
                )?,
                Some(llm) => {
                    match statements_by_llm(store, llm, project, &turns, &bounds, effort.deadline) {
                        // A bad answer for one conversation must not block the others. Only a
                        // failure of the LLM itself stops them all.
                        Err(error)
                            if matches!(
                                error.kind(),
                                ErrorKind::Model | ErrorKind::InvalidInput
                            ) =>
                        {
                            ingest_state.has_llm_failed = error.kind() == ErrorKind::Model;
                            failure = Some(error);
                            break;
                        }
                        other => other?,
                    }
                }
            };
            store.write_in_slices(
                &store.wait(),
                turns.iter().zip(found),
                |writer, (turn, statements)| {
                    // Hooks run concurrently, and only one may store a turn's statements.
                    if !writer.claim_turn(turn)? {
                        return Ok(());
                    }
                    statements.into_iter().try_for_each(|statement| {
                        keep(
                            writer,
                            project,
                            turn,
                            statement,
                            store.now(),
                            &mut ingest_state.report,
                        )
                    })
                },
            )?;
            ingest_state
                .touched
                .entry(name.to_owned())
                .or_default()
                .insert(session.clone());
        }
    }
    if let Some(error) = &failure {
        let message = format!(
            "the turns are stored and wait for the LLM: {error}. Once that is mended, run \
             `check(fix=true)`"
        );
        ingest_state
            .report
            .warn(Warning::new("extraction_failed", message));
    }
    if !has_work || llm.is_none() {
        return Ok(());
    }
    store
        .database()
        .write(&store.wait(), |writer| match &failure {
            Some(error) => writer.put_milestone(
                project,
                Milestone::ExtractionFailure,
                store.now(),
                Some(error.message()),
            ),
            None => writer.drop_milestone(project, Milestone::ExtractionFailure),
        })
}

fn statements_by_classifier(
    store: &Handle,
    turns: &[StoredTurn],
    config: &Config,
    bounds: &Bounds,
    report: &mut Ingested,
) -> Result<Vec<Vec<Statement>>> {
    let segmented_turns: Vec<_> = turns
        .iter()
        .map(|stored| SegmentedTurn::new(&stored.turn.text))
        .collect();
    let texts = segmented_turns
        .iter()
        .flat_map(SegmentedTurn::texts)
        .collect::<Vec<_>>();
    let mut warnings = Vec::new();
    let mut embeddings = Vec::new();
    // Under a model that it was not fitted on, the classifier uses wording alone.
    let table = LabelScores::table_for(&config.model.spec);
    if table.is_some() && !texts.is_empty() {
        let prefixes: Vec<_> = texts
            .iter()
            .map(|text| &text[..text.floor_char_boundary(1000)])
            .collect();
        let embedded = store.embed_whole(&config.model, &prefixes, TextKind::Document);
        embeddings = warn_on_model_error(
            embedded,
            "statements were picked by their wording alone",
            &mut warnings,
        )?
        .unwrap_or_default();
    }
    for warning in warnings {
        report.warn(warning);
    }
    let mut scores = texts.iter().enumerate().map(|(position, text)| {
        LabelScores::of(text, table.zip(embeddings.get(position).map(Vec::as_slice)))
    });
    Ok(segmented_turns
        .iter()
        .map(|segmented| segmented.statements(scores.by_ref(), bounds))
        .collect())
}

fn statements_by_llm(
    store: &Handle,
    llm: &Llm,
    project: ProjectId,
    turns: &[StoredTurn],
    bounds: &Bounds,
    deadline: Option<Instant>,
) -> Result<Vec<Vec<Statement>>> {
    let turns = store.database().read(|reader| {
        let with_reply = |stored: &StoredTurn| {
            let before = reader
                .last_turns(project, &stored.turn.session, None, stored.row, 1)?
                .pop();
            Ok((
                stored.clone(),
                before
                    .map(|before| before.turn)
                    .filter(|turn| turn.role == Role::Assistant)
                    .map(|turn| turn.text),
            ))
        };
        turns.iter().map(with_reply).collect::<Result<Vec<_>>>()
    })?;
    let input = &llm_extractor::prompt(&turns);
    let schema = &llm_extractor::schema();
    let answer = llm.ask(
        &Question {
            instructions: llm_extractor::INSTRUCTIONS,
            input,
            schema,
        },
        deadline,
        &store.watch,
    )?;
    llm_extractor::statements(answer, &turns, bounds)
}
