//! Chooses the memories to inject into a conversation: at its start, on a prompt, and after
//! compaction.

use std::collections::HashMap;
use std::time::Duration;

use serde::Deserialize;

use super::compact::session_conclusions;
use crate::capture::{is_small_talk, turn_text};
use crate::engine::{Handle, Purpose, Scope, Viewer, permits};
use crate::model::{DERIVED, Filter, Fragment, Row, is_file_note};
use crate::recall::{Budget, Context, Passage, Search, Strictness, by_survival};
use crate::settings::catalog;
use crate::storage::{Reader, Record, Wait};
use crate::support::{Result, Warning};
use crate::{privacy, recall};

/// How much of a prompt is searched for. Its start gives the subject, and the rest is mostly
/// pasted.
const PROMPT_BYTES: usize = 2000;
const SUMMARIES_AT_START: usize = 2;
/// The most fragments that the start of a conversation considers.
const MAX_BASELINE: usize = 400;
const RECORDING_TIMEOUT: Duration = Duration::from_millis(300);

/// A request for the memories that a host should add to a conversation now.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Inject {
    /// The host's name for the conversation. memcore tracks which memories each session has
    /// received.
    pub session: String,
    /// What the user has just sent. Without one, the conversation is starting or resuming.
    pub prompt: Option<String>,
    /// Whether the host has cleared or compacted the conversation, so that earlier injections are
    /// gone from it and may be repeated.
    pub reset: bool,
    /// The host's cap on the text's length, in UTF-16 code units. By default there is none.
    pub max_length: Option<usize>,
    /// Who is speaking, by default `peer.default`. What is private to other peers is left out.
    pub peer: Option<String>,
}

impl Inject {
    /// A request for the start of `session`, before any prompt.
    pub fn new(session: impl Into<String>) -> Self {
        Self {
            session: session.into(),
            ..Self::default()
        }
    }

    setters! { some prompt: String, set reset: bool, number max_length: usize, some peer: String }
}

/// Returns the memories to add to a conversation, and records them so that it does not receive them
/// again.
pub fn inject(store: &Handle, request: Inject) -> Result<Context> {
    let Inject {
        session,
        prompt,
        reset,
        max_length,
        peer,
    } = request;
    privacy::check_identifier("session", &session)?;
    let config = store.current_config()?;
    let mut warnings = Vec::new();
    let name = store.project_name(&config, None)?;
    let settings = config.of(&name);
    if !permits(&config, &name, Purpose::Context) || settings.is(catalog::RECALL_MODE, "tools") {
        return Ok(Context::default());
    }
    let (shown, prompts) = store.database().read(|reader| {
        let Some(project) = reader.project_id(&name)? else {
            return Ok((HashMap::new(), 0));
        };
        let in_view = reader
            .injections(project, &session)?
            .into_iter()
            .filter(|given| given.is_in_view && !reset);
        Ok((
            in_view
                .map(|given| (given.row, given.excerpt_start))
                .collect(),
            reader.prompt_count(project, &session)?,
        ))
    })?;
    let is_due =
        (prompts as usize).is_multiple_of(settings.count(catalog::RECALL_CADENCE).unwrap_or(1));
    let query = prompt
        .as_ref()
        .map(|prompt| turn_text(&mut config.rules.redactor(), prompt))
        .filter(|query| is_due && !is_small_talk(query));
    let limit = settings.count(catalog::RECALL_LIMIT).unwrap_or(1);
    let query = query.unwrap_or_default();
    let mut search = Search::new(&query[..query.floor_char_boundary(PROMPT_BYTES)])
        .limit(limit.saturating_mul(4).max(20));

    search.filter.hides_candidates = !settings.flag(catalog::INJECT_CANDIDATES);
    let embedding = recall::embed_query(store, &search, &mut warnings)?;
    let (context, taken) = store.database().read(|reader| {
        let mut scope = store.scope_for(reader, &search.filter, true, Purpose::Context)?;
        scope.viewer = Viewer::speaking(reader, &name, peer.as_deref())?;
        // Skip fragments from this conversation, which still contains what was said in it.
        let is_unseen = |row: Row, fragment: &Fragment, passage: Option<&Passage>| {
            let is_other_passage = |excerpt_start: &Option<usize>| {
                excerpt_start
                    .zip(passage)
                    .is_some_and(|(start, passage)| start != passage.start)
            };
            shown.get(&row).is_none_or(is_other_passage)
                && fragment.session.as_ref() != Some(&session)
        };
        let mut hits = Vec::new();
        let rows = match &prompt {
            Some(_) if query.is_empty() => Vec::new(),
            Some(_) => {
                hits = recall::rank_search(
                    store,
                    reader,
                    &scope,
                    &search,
                    &embedding,
                    Strictness::Injection,
                    &mut warnings,
                )?;
                hits.iter()
                    .filter(|ranked| {
                        is_unseen(
                            ranked.row,
                            &ranked.hit.fragment,
                            ranked.hit.passage.as_ref(),
                        )
                    })
                    .map(|ranked| ranked.row)
                    .take(limit)
                    .collect()
            }
            None => {
                let mut rows = Vec::new();
                if reset && let Some(project) = reader.project_id(&name)? {
                    let own = session_conclusions(store, reader, project, &session)?;
                    rows.extend(
                        own.iter()
                            .filter(|record| scope.viewer.sees(&record.fragment))
                            .map(|record| record.row),
                    );
                }
                rows.extend(baseline_rows(
                    store,
                    reader,
                    &scope,
                    &search.filter,
                    |row, fragment| is_unseen(row, fragment, None),
                )?);
                rows
            }
        };
        let budget = settings.count(catalog::RECALL_BUDGET).unwrap_or(0);
        // A resumed conversation still has its earlier injections, so it gets a smaller budget.
        let budget = if prompt.is_none() && !shown.is_empty() {
            budget / 4
        } else {
            budget
        };
        recall::pack_context(
            store,
            reader,
            &rows,
            &hits,
            Budget {
                tokens: budget,
                length: max_length.unwrap_or(usize::MAX),
            },
        )
    })?;
    let recorded = store.database().write(
        &Wait {
            timeout: RECORDING_TIMEOUT.min(store.timeout),
            ..store.wait()
        },
        |writer| {
            let project = writer.ensure_project(&name)?;
            let now = store.now();
            writer.touch_session(project, &session, now)?;
            if reset {
                writer.mark_injections_out_of_view(project, &session)?;
            }
            if prompt.is_some() {
                writer.count_prompt(project, &session)?;
            }
            taken.iter().try_for_each(|row| {
                writer.record_injection(
                    project,
                    &session,
                    *row,
                    context.excerpts.get(row).copied(),
                    now,
                )
            })
        },
    );
    let unrecorded = |error| {
        Warning::new(
            "not_recorded",
            format!("these memories were not noted as given, and may come again: {error}"),
        )
    };
    warnings.extend(recorded.err().map(unrecorded));
    if prompt.is_some() {
        store.note_use(taken);
    }
    Ok(Context {
        warnings,
        ..context
    })
}

/// The rows for the start of a conversation, by survival. Unless pinned, file notes and all but a
/// few summaries are left out: they matter only when their subject comes up.
fn baseline_rows(
    store: &Handle,
    reader: &Reader<'_>,
    scope: &Scope,
    filter: &Filter,
    is_wanted: impl Fn(Row, &Fragment) -> bool,
) -> Result<Vec<Row>> {
    let now = store.now();
    let mut rows = Vec::new();
    let mut summaries = 0;
    let ranked = by_survival(
        reader,
        scope,
        &scope.criteria(&reader.config, filter, now)?,
        now,
    )?;
    for record in reader.known_records(&ranked) {
        let Record { row, fragment, .. } = record?;
        let is_summary = fragment.kind == "session_summary" && fragment.source.surface == DERIVED;
        let is_left_out =
            is_file_note(&fragment) || (is_summary && summaries >= SUMMARIES_AT_START);
        if is_wanted(row, &fragment) && (fragment.pinned || !is_left_out) {
            summaries += usize::from(is_summary);
            rows.push(row);
        }
        if rows.len() >= MAX_BASELINE {
            break;
        }
    }
    Ok(rows)
}
