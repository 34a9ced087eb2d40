//! Runs an extractor over the turns that wait for one, outside the lock.

use std::time::Instant;

use super::MemoryStore;
use super::embedder::tolerate;
use super::ingest::{Haul, refusal_to_capture};
use crate::capture::derived::Notes;
use crate::capture::{Bounds, Reading, Statement, Verdict, keep, llm_extractor};
use crate::embed::ModelSpec;
use crate::llm::{Llm, Question};
use crate::settings::{Config, catalog};
use crate::store::{Milestone, ProjectId, StoredTurn};
use crate::{ErrorKind, Ingested, Result, Role, Warning};

const TURNS_PER_ROUND: u32 = 16;
const EMBEDDED_PER_ROUND: usize = 128;

/// How much a call may spend on extraction.
#[derive(Clone, Copy)]
pub(super) struct Effort<'a> {
    /// A session that goes on, and so waits until it has `capture.interval` turns.
    pub ongoing: Option<&'a str>,
    pub may_ask_llm: bool,
    pub deadline: Option<Instant>,
}

impl Effort<'_> {
    pub const FULL: Self = Self { ongoing: None, may_ask_llm: true, deadline: None };
}

impl MemoryStore {
    /// Finishes an intake: extracts, summarises, and embeds what is new.
    pub(super) fn digest(&self, mut haul: Haul, effort: Effort<'_>) -> Result<Ingested> {
        let config = self.current_config()?;
        for name in haul.touched.keys().cloned().collect::<Vec<_>>() {
            let Some(project) = self.database().read(|reader| reader.project_id(&name))? else { continue };
            if refusal_to_capture(&config, &name).is_some() {
                continue;
            }
            self.extract((project, &name), &config, effort, &mut haul)?;
            let (settings, now) = (config.of(&name), self.now());
            let (sessions, report) = (haul.touched.remove(&name).unwrap_or_default(), &mut haul.report);
            let has_news = !sessions.is_empty();
            self.write_in_slices(&self.wait(), sessions, |writer, session| {
                if settings.is(catalog::CAPTURE_MODE, "auto") {
                    Notes { writer, project: (project, &name), session: &session, now, report }.summarise()?;
                }
                if settings.number(catalog::RETENTION_DAYS) == Some(0.0) {
                    writer.expire_turns(project, now, u32::MAX)?;
                }
                Ok(())
            })?;
            if has_news {
                self.embed_captured(project, &config, report)?;
                for reflection in self.reflect_if_due((project, &name), effort)? {
                    reflection
                        .conclusions
                        .into_iter()
                        .chain(reflection.contradictions)
                        .for_each(|fragment| report.list(fragment));
                    reflection.warnings.into_iter().for_each(|warning| report.warn(warning));
                }
            }
            let pending = self.database().read(|reader| reader.pending_sessions(project))?;
            report.pending += pending.iter().map(|(_, turns)| u64::from(*turns)).sum::<u64>();
        }
        self.shared.retry_purge();
        Ok(haul.report)
    }

    fn embed_captured(&self, project: ProjectId, config: &Config, report: &mut Ingested) -> Result<()> {
        // Enough for what is new. A backlog from elsewhere is left to `reindex`.
        let rounds = 1 + report.created as usize / EMBEDDED_PER_ROUND;
        let mut warnings = Vec::new();
        for _ in (0..rounds).filter(|_| config.model.spec.embeds()) {
            let embedded = self.embed_waiting(&config.model, Some(project), 0, EMBEDDED_PER_ROUND, &self.wait());
            if tolerate(embedded, super::write::STORED_WITHOUT_VECTOR, &mut warnings)?.is_none() {
                break;
            }
        }
        warnings.into_iter().for_each(|warning| report.warn(warning));
        Ok(())
    }

    fn extract(
        &self,
        (project, name): (ProjectId, &str),
        config: &Config,
        effort: Effort<'_>,
        haul: &mut Haul,
    ) -> Result<()> {
        let (settings, mut sessions) =
            (config.of(name), self.database().read(|reader| reader.pending_sessions(project))?);
        let interval = settings.count(catalog::CAPTURE_INTERVAL).unwrap_or(1);
        sessions.retain(|(session, turns)| effort.ongoing != Some(session) || *turns as usize >= interval);
        let (bounds, llm) =
            (Bounds::new(settings), Llm::configured()?.filter(|_| settings.is(catalog::EXTRACTOR, "auto")));
        if !settings.is(catalog::CAPTURE_MODE, "auto")
            || (llm.is_some() && (haul.has_llm_failed || !effort.may_ask_llm))
        {
            return Ok(());
        }
        let (mut failure, has_work) = (None, !sessions.is_empty());
        for (session, _) in sessions {
            while effort.deadline.is_none_or(|deadline| Instant::now() < deadline)
                && !(llm.is_some() && haul.has_llm_failed)
            {
                let turns = self.database().read(|reader| reader.pending_turns(project, &session, TURNS_PER_ROUND))?;
                let found = match &llm {
                    _ if turns.is_empty() => break,
                    None => self.statements_by_classifier(&turns, config, &bounds, &mut haul.report)?,
                    Some(llm) => match self.statements_by_llm(llm, project, &turns, &bounds, effort.deadline) {
                        // What the LLM makes of one conversation must not hold the others up.
                        Err(error) if matches!(error.kind(), ErrorKind::Model | ErrorKind::InvalidInput) => {
                            haul.has_llm_failed = error.kind() == ErrorKind::Model;
                            failure = Some(error);
                            break;
                        }
                        other => other?,
                    },
                };
                self.write_in_slices(&self.wait(), turns.iter().zip(found), |writer, (turn, statements)| {
                    // Hooks overlap, and only one may store what a turn yields.
                    if !writer.claim_turn(turn)? {
                        return Ok(());
                    }
                    statements
                        .into_iter()
                        .try_for_each(|statement| keep(writer, project, turn, statement, self.now(), &mut haul.report))
                })?;
                haul.touched.entry(name.to_owned()).or_default().insert(session.clone());
            }
        }
        if let Some(error) = &failure {
            let message = format!(
                "the turns are stored and wait for the LLM: {error}. Once that is mended, run `memcore doctor --fix`"
            );
            haul.report.warn(Warning::new("extraction_failed", message));
        }
        if !has_work || llm.is_none() {
            return Ok(());
        }
        self.database().write(&self.wait(), |writer| match &failure {
            Some(error) => {
                writer.put_milestone(project, Milestone::ExtractionFailure, self.now(), Some(error.message()))
            }
            None => writer.drop_milestone(project, Milestone::ExtractionFailure),
        })
    }

    fn statements_by_classifier(
        &self,
        turns: &[StoredTurn],
        config: &Config,
        bounds: &Bounds,
        report: &mut Ingested,
    ) -> Result<Vec<Vec<Statement>>> {
        let readings: Vec<_> = turns.iter().map(|stored| Reading::new(&stored.turn.text)).collect();
        let (texts, mut warnings) = (readings.iter().flat_map(Reading::texts).collect::<Vec<_>>(), Vec::new());
        let mut embeddings = Vec::new();
        // The classifier was fitted to the default model's vectors. Without them it goes by wording alone.
        if config.model.spec == ModelSpec::default() && !texts.is_empty() {
            let heads: Vec<_> = texts.iter().map(|text| &text[..text.floor_char_boundary(1000)]).collect();
            let embedded =
                self.load_model(&config.model, false).and_then(|model| model.embed_whole(&heads, &self.watch));
            embeddings =
                tolerate(embedded, "statements were picked by their wording alone", &mut warnings)?.unwrap_or_default();
        }
        warnings.into_iter().for_each(|warning| report.warn(warning));
        let mut verdicts =
            texts.iter().enumerate().map(|(place, text)| Verdict::of(text, embeddings.get(place).map(Vec::as_slice)));
        Ok(readings.iter().map(|reading| reading.statements(verdicts.by_ref(), bounds)).collect())
    }

    fn statements_by_llm(
        &self,
        llm: &Llm,
        project: ProjectId,
        turns: &[StoredTurn],
        bounds: &Bounds,
        deadline: Option<Instant>,
    ) -> Result<Vec<Vec<Statement>>> {
        let turns = self.database().read(|reader| {
            let with_reply = |stored: &StoredTurn| {
                let before = reader.last_turns(project, &stored.turn.session, None, stored.row, 1)?.pop();
                Ok((
                    stored.clone(),
                    before.map(|before| before.turn).filter(|turn| turn.role == Role::Assistant).map(|turn| turn.text),
                ))
            };
            turns.iter().map(with_reply).collect::<Result<Vec<_>>>()
        })?;
        let (input, schema) = (&llm_extractor::prompt(&turns), &llm_extractor::schema());
        let answer =
            llm.ask(&Question { instructions: llm_extractor::INSTRUCTIONS, input, schema }, deadline, &self.watch)?;
        llm_extractor::statements(answer, &turns, bounds)
    }
}
