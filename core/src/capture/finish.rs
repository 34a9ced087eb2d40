//! The steps after intake: extraction, summaries, passages and vectors.

use std::time::Instant;

use super::derived::Notes;
use super::extract::extract_pending;
use super::ingest::IngestState;
use super::passages::index_turns;
use super::requests::Ingested;
use crate::engine::{Handle, Purpose, STORED_WITHOUT_VECTOR, permits, warn_on_model_error};
use crate::model::{ProjectId, Row};
use crate::settings::catalog;
use crate::storage::{Corpus, Reader};
use crate::support::{Result, Stage};

const EMBEDDED_PER_ROUND: usize = 64;
/// How many rounds of an older backlog a call works off, when somebody waits for it and when not.
const BACKLOG_ROUNDS: [usize; 2] = [1, 16];

/// How much a call may spend on extraction.
#[derive(Clone, Copy)]
pub struct ExtractionLimits<'a> {
    /// A session that is still in progress. Its turns stay pending until there are
    /// `capture.interval` of them.
    pub ongoing: Option<&'a str>,
    pub may_ask_llm: bool,
    pub deadline: Option<Instant>,
    /// Whether nobody waits for the call, so that it may work off a backlog of vectors.
    pub is_in_background: bool,
}

impl ExtractionLimits<'_> {
    /// Extracts every pending turn, with no deadline and with the LLM if one is configured.
    pub const FULL: Self = Self {
        ongoing: None,
        may_ask_llm: true,
        deadline: None,
        is_in_background: false,
    };

    pub fn has_time(&self) -> bool {
        self.deadline
            .is_none_or(|deadline| Instant::now() < deadline)
    }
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

/// Finishes an intake: extracts, summarises, indexes, and embeds what is new.
pub fn finish_ingest(
    store: &Handle,
    mut state: IngestState,
    effort: ExtractionLimits<'_>,
) -> Result<Captured> {
    let _span = tracing::debug_span!("extract").entered();
    let config = store.current_config()?;
    let mut changed_projects = Vec::new();
    for name in state.touched.keys().cloned().collect::<Vec<_>>() {
        let Some(project) = store.database().read(|reader| reader.project_id(&name))? else {
            continue;
        };
        if !permits(&config, &name, Purpose::Capture) {
            continue;
        }
        extract_pending(store, (project, &name), effort, &mut state)?;
        let settings = config.of(&name);
        let now = store.now();
        let sessions = state.touched.remove(&name).unwrap_or_default();
        let report = &mut state.report;
        if !sessions.is_empty() {
            changed_projects.push((project, name.clone()));
        }
        let wait = store.wait().within([&*name]);
        store.write_in_slices(&wait, sessions, |writer, session| {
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
        index_turns(store, project, &wait, effort.deadline)?;
        let pending = store
            .database()
            .read(|reader| reader.pending_sessions(project))?;
        report.pending += pending
            .iter()
            .map(|(_, turns)| u64::from(*turns))
            .sum::<u64>();
    }
    // Vectors come last, because keywords already find everything.
    for (corpus, last_old_row) in Corpus::ALL
        .into_iter()
        .zip(state.last_old_rows.unwrap_or([Row::MAX; 2]))
    {
        for (project, _) in &changed_projects {
            let backlog = BACKLOG_ROUNDS[usize::from(effort.is_in_background)];
            let mut embedding = Embedding {
                store,
                corpus,
                project: *project,
                effort,
                report: &mut state.report,
            };
            let _ = embedding.run(last_old_row, usize::MAX)? && embedding.run(0, backlog)?;
        }
    }
    store.state.retry_purge();
    Ok(Captured {
        report: state.report,
        changed_projects,
        may_ask_llm: effort.may_ask_llm,
        deadline: effort.deadline,
    })
}

/// Embeds a project's waiting texts.
pub struct Embedding<'a> {
    pub store: &'a Handle,
    pub corpus: Corpus,
    pub project: ProjectId,
    pub effort: ExtractionLimits<'a>,
    pub report: &'a mut Ingested,
}

impl Embedding<'_> {
    /// Embeds the texts after a row, for at most this many rounds. Returns whether the model worked.
    pub fn run(&mut self, mut after: Row, rounds: usize) -> Result<bool> {
        let Self {
            store,
            corpus,
            project,
            ..
        } = *self;
        let model = &store.current_config()?.model;
        let mut total = None;
        for round in (0..rounds).take_while(|_| store.can_embed(model) && self.effort.has_time()) {
            let embedded = store.embed_waiting(
                corpus,
                model,
                Some(project),
                after,
                EMBEDDED_PER_ROUND,
                &store.wait(),
            );
            let mut warnings = Vec::new();
            let embedded = warn_on_model_error(embedded, STORED_WITHOUT_VECTOR, &mut warnings)?;
            self.report.warn_of_all(warnings);
            let Some((rows, _)) = embedded else {
                return Ok(false);
            };
            let Some(last) = rows.get(EMBEDDED_PER_ROUND - 1) else {
                break;
            };
            after = *last;
            let done = ((round + 1) * EMBEDDED_PER_ROUND) as u64;
            if total.is_none() {
                let count =
                    |reader: &Reader<'_>| reader.of(corpus).waiting_count(model.id, Some(project));
                total = Some(done + store.database().read(count)?);
            }
            store
                .watch
                .report(Stage::Embed, done, total.map(|total| total.max(done)))?;
        }
        Ok(true)
    }
}
