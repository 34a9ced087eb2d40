//! What a conversation is told unasked, and what it is handed after compaction.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::extract::Effort;
use super::ingest::Haul;
use super::list::by_survival;
use super::{MemoryStore, Scope};
use crate::capture::derived::is_file_note;
use crate::capture::{DERIVED, cut, is_small_talk, turn_text};
use crate::recall::{Room, Strictness};
use crate::settings::catalog;
use crate::store::{ProjectId, Reader, Row, Standing, Wait};
use crate::{
    Context, Filter, Fragment, Result, Search, Status, Turn, Warning, defused, estimate_tokens, limits, privacy,
};

/// A prompt's subject is in its start. The rest is mostly what was pasted.
const PROMPT_BYTES: usize = 2000;
const SUMMARIES_AT_START: usize = 2;
/// The most fragments that the start of a conversation considers.
const MOST_STANDING: usize = 400;
const RECORDING_PATIENCE: Duration = Duration::from_millis(300);
const TURNS_OPENING: &str = "<memcore-context>\nThe latest turns of this conversation.\n";
const TURNS_CLOSING: &str = "</memcore-context>";

/// A moment at which a host puts memories into a conversation.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Inject {
    pub session: String,
    /// What the user has just sent. Without one, the conversation is starting or resuming.
    pub prompt: Option<String>,
    /// The host has cleared or compacted the conversation, so what it was given is gone from it.
    pub reset: bool,
    /// The host's cap on the text, in UTF-16 units.
    pub max_length: Option<usize>,
    /// Who is speaking, by default `peer.default`. What is private to other peers is left out.
    pub peer: Option<String>,
}

impl Inject {
    pub fn new(session: impl Into<String>) -> Self {
        Self { session: session.into(), ..Self::default() }
    }

    setters! { some prompt: String, set reset: bool, number max_length: usize, some peer: String }
}

/// A conversation in short.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Compacted {
    /// Ready for a prompt: the fragments, then the turns.
    pub text: String,
    /// Its conclusions, open todos and summary.
    pub fragments: Vec<Fragment>,
    /// Its latest turns, oldest first.
    pub turns: Vec<Turn>,
    /// Fragments for which the budget had no room.
    pub omitted: u64,
    pub warnings: Vec<Warning>,
}

impl MemoryStore {
    /// The memories to put into a conversation now, none of which it has been given before. They are noted as given.
    ///
    /// At a start they are those with the highest survival, after a reset led by the conversation's own. For a prompt
    /// they are the relevant ones. It follows the settings `recall.mode`, `recall.cadence`, `recall.limit` and `recall.budget`.
    pub fn inject(&self, request: Inject) -> Result<Context> {
        let Inject { session, prompt, reset, max_length, peer } = request;
        privacy::check_identifier("session", &session)?;
        let (config, mut warnings) = (self.current_config()?, Vec::new());
        let name = self.project_name(&config, None)?;
        let settings = config.of(&name);
        if config.is_excluded(&name) || settings.is(catalog::RECALL_MODE, "tools") {
            return Ok(Context::default());
        }
        let (shown, prompts) = self.database().read(|reader| {
            let Some(project) = reader.project_id(&name)? else { return Ok((HashSet::new(), 0)) };
            let in_view = reader.injections(project, &session)?.into_iter().filter(|given| given.is_in_view && !reset);
            Ok((in_view.map(|given| given.row).collect(), reader.prompt_count(project, &session)?))
        })?;
        let is_due = (prompts as usize).is_multiple_of(settings.count(catalog::RECALL_CADENCE).unwrap_or(1));
        let query = prompt
            .as_ref()
            .map(|prompt| turn_text(&mut config.rules.screen(), prompt))
            .filter(|query| is_due && !is_small_talk(query));
        let (limit, query) = (settings.count(catalog::RECALL_LIMIT).unwrap_or(1), query.unwrap_or_default());
        let mut search =
            Search::new(&query[..query.floor_char_boundary(PROMPT_BYTES)]).limit(limit.saturating_mul(4).max(20));
        search.filter.for_peer = self.resolve_peer(peer.as_deref())?;
        search.filter.hides_candidates = !settings.flag(catalog::INJECT_CANDIDATES);
        let probe = self.probe(&search, &mut warnings)?;
        let (context, taken) = self.database().read(|reader| {
            let mut scope = self.scope(reader, &search.filter, true)?;
            scope.projects.retain(|(_, name)| !config.is_excluded(name));
            // What was said in this conversation is in it still.
            let is_news =
                |row: Row, fragment: &Fragment| !shown.contains(&row) && fragment.session.as_ref() != Some(&session);
            let rows = match &prompt {
                Some(_) if query.is_empty() => Vec::new(),
                Some(_) => {
                    let hits = self.rank(reader, &scope, &search, &probe, Strictness::Injection, &mut warnings)?;
                    hits.into_iter()
                        .filter(|ranked| is_news(ranked.row, &ranked.hit.fragment))
                        .map(|ranked| ranked.row)
                        .take(limit)
                        .collect()
                }
                None => {
                    let own = reader
                        .project_id(&name)?
                        .filter(|_| reset)
                        .map(|project| self.conclusions(reader, project, &session));
                    [own.transpose()?.unwrap_or_default(), self.standing(reader, &scope, &search.filter, is_news)?]
                        .concat()
                }
            };
            let budget = settings.count(catalog::RECALL_BUDGET).unwrap_or(0);
            // A resumed conversation has had its share.
            let budget = if prompt.is_none() && !shown.is_empty() { budget / 4 } else { budget };
            self.pack(reader, &rows, Room { tokens: budget, length: max_length.unwrap_or(usize::MAX) })
        })?;
        let recorded =
            self.database().write(&Wait { timeout: RECORDING_PATIENCE.min(self.timeout), ..self.wait() }, |writer| {
                let (project, now) = (writer.ensure_project(&name)?, self.now());
                writer.touch_session(project, &session, now)?;
                if reset {
                    writer.clear_view(project, &session)?;
                }
                if prompt.is_some() {
                    writer.count_prompt(project, &session)?;
                }
                taken.iter().try_for_each(|row| writer.record_injection(project, &session, *row, now))
            });
        let unrecorded = |error| {
            Warning::new("not_recorded", format!("these memories were not noted as given, and may come again: {error}"))
        };
        warnings.extend(recorded.err().map(unrecorded));
        if prompt.is_some() {
            self.note_use(taken);
        }
        Ok(Context { warnings, ..context })
    }

    /// By survival, without the notes that matter only when their subject comes up.
    fn standing(
        &self,
        reader: &Reader<'_>,
        scope: &Scope,
        filter: &Filter,
        is_wanted: impl Fn(Row, &Fragment) -> bool,
    ) -> Result<Vec<Row>> {
        let (now, mut rows, mut summaries) = (self.now(), Vec::new(), 0);
        for (_, row) in by_survival(reader, scope, &scope.criteria(&reader.config, filter, now)?, now)? {
            let fragment = reader.known_record(row)?.fragment;
            let is_summary = fragment.kind == "session_summary" && fragment.source.surface == DERIVED;
            if is_wanted(row, &fragment)
                && (fragment.pinned || !(is_file_note(&fragment) || is_summary && summaries >= SUMMARIES_AT_START))
            {
                summaries += usize::from(is_summary);
                rows.push(row);
            }
            if rows.len() >= MOST_STANDING {
                break;
            }
        }
        Ok(rows)
    }

    /// A session's active statements, latest first, then its open tasks and its summary.
    fn conclusions(&self, reader: &Reader<'_>, project: ProjectId, session: &str) -> Result<Vec<Row>> {
        let mut records = reader.records_of_session(project, session)?;
        records.retain(|record| {
            let fragment = &record.fragment;
            fragment.status == Status::Active
                && !fragment.has_expired(self.now())
                && !is_file_note(fragment)
                && fragment.kind != "tool_probability"
        });
        records.reverse();
        records.sort_by_key(|record| {
            (record.fragment.source.surface == DERIVED, record.fragment.kind == "session_summary")
        });
        Ok(records.into_iter().map(|record| record.row).collect())
    }

    /// A conversation within a token budget, by default `recall.budget`: its conclusions and open todos, then its latest turns.
    pub fn compact(&self, session: &str, budget: Option<usize>) -> Result<Compacted> {
        let config = self.current_config()?;
        let name = self.project_name(&config, None)?;
        let budget =
            limits::at_least_one("budget", budget)?.or(config.of(&name).count(catalog::RECALL_BUDGET)).unwrap_or(0);
        if config.is_excluded(&name) {
            return Ok(Compacted { warnings: vec![super::recall::excluded()], ..Compacted::default() });
        }
        let mut haul = Haul::default();
        haul.touched.extend((!self.database().is_read_only()).then(|| (name, Default::default())));
        let warnings = self.digest(haul, Effort::FULL)?.warnings;
        self.database().read(|reader| {
            let (project, session) = self.find_session(reader, session)?;
            // Turns can be read again from the store, so conclusions get the larger share.
            let room = Room { tokens: budget - budget / 3, length: usize::MAX };
            let Context { text, fragments, omitted, .. } =
                self.pack(reader, &self.conclusions(reader, project, &session)?, room)?.0;
            let mut room = budget.saturating_sub(estimate_tokens(&format!("{text}\n{TURNS_OPENING}{TURNS_CLOSING}")));
            let (mut turns, mut lines) = (Vec::new(), Vec::new());
            for stored in
                reader.last_turns(project, &session, None, Row::MAX, u32::try_from(budget / 4).unwrap_or(u32::MAX))?
            {
                if stored.standing == Standing::Abandoned {
                    continue;
                }
                // One long turn is cut, so that it leaves room for the others.
                let most = (budget / 4).max(30).min(room);
                let line =
                    |characters| format!("- [{}] {}\n", stored.turn.role, defused(&cut(&stored.turn.text, characters)));
                let mut lengths = std::iter::successors(Some(most.saturating_mul(4)), |length| Some(length / 4 * 3))
                    .take_while(|length| *length >= 30);
                let Some(line) =
                    lengths.find_map(|length| Some(line(length)).filter(|line| estimate_tokens(line) <= most))
                else {
                    break;
                };
                room -= estimate_tokens(&line);
                lines.push(line);
                turns.push(stored.turn);
            }
            turns.reverse();
            lines.reverse();
            let text = if turns.is_empty() {
                text
            } else {
                format!("{text}\n{TURNS_OPENING}{}{TURNS_CLOSING}", lines.concat()).trim_start().to_owned()
            };
            Ok(Compacted { text, fragments, turns, omitted, warnings })
        })
    }
}
