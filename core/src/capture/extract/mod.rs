//! Extraction: reads the pending turns outside the write lock, and stores what they settle.

mod answer;
mod assent;
mod bans;
mod builtin;
mod findings;
mod keep;
mod llm;
pub(super) mod reversal;
mod revision;
mod statements;
mod verdict;
mod wording;

use self::builtin::{Exchange, Reading};
pub use self::keep::Keeper;
use self::llm::LlmExtractor;
pub use self::reversal::Reversal;
pub use self::revision::meaning_of;
use self::statements::Bounds;
pub use self::statements::Statement;
pub use self::verdict::{Outdated, judge};
use super::finish::{Embedding, ExtractionLimits};
use super::ingest::{IngestState, backfill_marker};
use super::passages::Echoes;
use crate::engine::Handle;
use crate::llm::Llm;
use crate::model::{ProjectId, Role};
use crate::project::GLOBAL;
use crate::settings::catalog;
use crate::storage::{Corpus, Milestone, Reader};
use crate::support::{Error, ErrorKind, Result, Stage, Warning};

const TURNS_PER_ROUND: u32 = 32;

/// Extracts from a project's pending turns, the earliest conversation first.
pub fn extract_pending(
    store: &Handle,
    (project, name): (ProjectId, &str),
    effort: ExtractionLimits<'_>,
    state: &mut IngestState,
) -> Result<()> {
    let config = store.current_config()?;
    let settings = config.of(name);
    let mut sessions = store
        .database()
        .read(|reader| reader.pending_sessions(project))?;
    let interval = settings.count(catalog::CAPTURE_INTERVAL).unwrap_or(1);
    sessions.retain(|(session, turns)| {
        effort.ongoing != Some(session) || *turns == 0 || *turns as usize >= interval
    });
    let llm = Llm::configured()?
        .filter(|_| settings.is(catalog::EXTRACTOR, "auto") && state.backfill.is_none());
    let must_wait = llm.is_some() && (state.has_llm_failed || !effort.may_ask_llm);
    if !settings.is(catalog::CAPTURE_MODE, "auto") || must_wait || sessions.is_empty() {
        return Ok(());
    }
    let mut extraction = Extraction {
        store,
        project: (project, name),
        bounds: Bounds::new(settings),
        llm: llm.map(LlmExtractor::new),
        effort,
        state,
    };
    let mut failure = None;
    'sessions: for (done, (session, _)) in sessions.iter().enumerate() {
        store
            .watch
            .report(Stage::Extract, done as u64, Some(sessions.len() as u64))?;
        let marker = backfill_marker(session);
        let is_backfilled = store
            .database()
            .read(|reader| reader.has_seen(project, &marker))?;
        while effort.has_time() {
            match extraction.round(session, is_backfilled) {
                Ok(true) => {}
                Ok(false) if is_backfilled => {
                    store
                        .database()
                        .write(&store.wait(), |writer| writer.unmark_seen(project, &marker))?;
                    break;
                }
                Ok(false) => break,
                Err(error) if error.kind() == ErrorKind::Model => {
                    failure = Some(error);
                    break 'sessions;
                }
                Err(error) => return Err(error),
            }
        }
    }
    let Some(llm) = extraction.llm else {
        return Ok(());
    };
    if let Some(error) = llm.refusal {
        let message =
            format!("the built-in extractor read some turns in place of the LLM: {error}");
        state
            .report
            .warn(Warning::new("extraction_failed", message));
    }
    if let Some(error) = &failure {
        state.has_llm_failed = true;
        let message = format!(
            "the turns are stored and wait for the LLM: {error}. Once that is mended, run \
             `check(fix=true)`"
        );
        state
            .report
            .warn(Warning::new("extraction_failed", message));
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

struct Extraction<'a> {
    store: &'a Handle,
    project: (ProjectId, &'a str),
    bounds: Bounds,
    llm: Option<LlmExtractor>,
    effort: ExtractionLimits<'a>,
    state: &'a mut IngestState,
}

impl Extraction<'_> {
    /// Extracts from the session's next turns. Returns false if there are none.
    fn round(&mut self, session: &str, is_backfilled: bool) -> Result<bool> {
        let Self {
            store,
            project: (project, name),
            effort,
            ..
        } = *self;
        let (mut exchanges, echoes) = store.database().read(|reader| {
            Ok((
                pending_exchanges(reader, project, session)?,
                Echoes::in_session(reader, project, session)?,
            ))
        })?;
        if exchanges.is_empty() {
            return Ok(false);
        }
        let mut readings = self.read(&mut exchanges, &echoes, !is_backfilled)?;
        let last_searched = store.database().read(|reader| {
            for remark in readings.iter_mut().flat_map(|reading| &mut reading.remarks) {
                remark.look_around(store, reader, name)?;
            }
            reader.last_row()
        })?;
        let announces = !self.state.is_bulk && !is_backfilled;
        let report = &mut self.state.report;
        let created = report.created;
        store.write_in_slices(
            &store.wait().within([name, GLOBAL]),
            exchanges.iter().zip(readings),
            |writer, (exchange, reading)| {
                // Hooks run concurrently, and only one may store a turn's statements.
                if !(exchange.is_intact(writer, project)? && writer.claim_turn(&exchange.stored)?) {
                    return Ok(());
                }
                let (statements, remarks) = reading.into_parts();
                let needs_subject = statements.iter().any(|statement| statement.needs_subject);
                let subject = if needs_subject {
                    exchange.subject(writer, project)?
                } else {
                    None
                };
                let mut keeper = Keeper {
                    subject,
                    writer,
                    project,
                    from: &exchange.stored,
                    owner: exchange.owner(),
                    now: store.now(),
                    announces,
                    report,
                };
                keeper.keep_all(statements, &remarks, last_searched)
            },
        )?;
        // Later turns are compared with the new statements by meaning.
        if report.created > created {
            Embedding {
                store,
                corpus: Corpus::Fragments,
                project,
                effort,
                report,
            }
            .run(last_searched, 1)?;
        }
        self.state
            .touched
            .entry(name.to_owned())
            .or_default()
            .insert(session.to_owned());
        Ok(true)
    }

    /// Reads the first exchanges, and drops those that must wait for the next request to the LLM.
    ///
    /// An LLM takes over only what the user states. The rest is read as without one.
    fn read(
        &mut self,
        exchanges: &mut Vec<Exchange>,
        echoes: &Echoes,
        may_ask_llm: bool,
    ) -> Result<Vec<Reading>> {
        let users: Vec<usize> = (0..exchanges.len())
            .filter(|at| exchanges[*at].stored.turn.role == Role::User)
            .collect();
        let mut by_llm = Vec::new();
        if let Some(llm) = self.llm.as_mut().filter(|_| may_ask_llm) {
            let with_reply = |at: &usize| {
                let Exchange { stored, reply, .. } = &exchanges[*at];
                (
                    stored.clone(),
                    reply.as_ref().map(|reply| reply.text.clone()),
                )
            };
            let turns: Vec<_> = users.iter().map(with_reply).collect();
            by_llm = llm.ask(
                &turns,
                &self.bounds,
                self.effort.deadline,
                &self.store.watch,
            )?;
            exchanges.truncate(users.get(by_llm.len()).copied().unwrap_or(usize::MAX));
        }
        let mut warnings = Vec::new();
        let mut readings =
            builtin::read_all(self.store, exchanges, &self.bounds, echoes, &mut warnings)?;
        self.state.report.warn_of_all(warnings);
        for (at, statements) in users.into_iter().zip(by_llm) {
            if let Some(statements) = statements {
                // Its wording of an answer is the better one, if the user's words bear it out.
                if statements.iter().any(|statement| statement.is_certain) {
                    readings[at].settled.clear();
                }
                readings[at].stated = statements;
            }
        }
        Ok(readings)
    }
}

fn pending_exchanges(
    reader: &Reader<'_>,
    project: ProjectId,
    session: &str,
) -> Result<Vec<Exchange>> {
    let mut exchanges = Vec::new();
    for stored in reader.pending_turns(project, session, TURNS_PER_ROUND)? {
        let last = |role| {
            Ok::<_, Error>(
                reader
                    .last_turns(project, session, role, stored.row, 1)?
                    .pop()
                    .map(|before| before.turn),
            )
        };
        let before = last(None)?;
        let request = match before.as_ref().filter(|before| before.role == Role::User) {
            Some(before) => Some(before.clone()),
            None => last(Some(Role::User))?,
        };
        let is_user = stored.turn.role == Role::User;
        // What another user asked, and the reply to it, are private to that user.
        let is_own = !is_user
            || request
                .as_ref()
                .is_none_or(|request| request.peer == stored.turn.peer);
        exchanges.push(Exchange {
            reply: before.filter(|before| is_user && is_own && before.role == Role::Assistant),
            request: request.filter(|_| is_own),
            stored,
        });
    }
    Ok(exchanges)
}
