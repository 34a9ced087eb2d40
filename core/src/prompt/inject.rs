//! Chooses the memories to inject into a conversation: at its start, on a prompt, and after
//! compaction.

use std::collections::HashMap;
use std::time::Duration;

use serde::Deserialize;

use super::compact::session_conclusions;
use crate::capture::{Asker, Recalled, is_small_talk, turn_text};
use crate::engine::{Handle, Purpose, Scope, permits};
use crate::model::{DERIVED, Filter, Fragment, ProjectId, Row, is_file_note};
use crate::recall::{Budget, Context, Passage, QueryEmbedding, Search, Strictness, by_survival};
use crate::settings::catalog;
use crate::storage::{Reader, Record, Wait, Writer};
use crate::support::{Result, Timestamp, Warning};
use crate::text::periods;
use crate::{capture, privacy, recall};

/// How much of a prompt is searched for. Its start gives the subject, and the rest is mostly
/// pasted.
const PROMPT_BYTES: usize = 2000;
/// The share of a prompt's words that the note on a file must have.
const FILE_NOTE_COVERAGE: f64 = 0.25;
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

/// What a conversation has in view.
#[derive(Default)]
struct View {
    /// The fragments that it was given, each with where the excerpt starts, if it got only that.
    fragments: HashMap<Row, Option<usize>>,
    passages: Vec<Row>,
    /// It still has its own turns after this time.
    compacted_at: Option<Timestamp>,
    prompts: u32,
}

impl View {
    fn read(reader: &Reader<'_>, project: &str, request: &Inject, now: Timestamp) -> Result<Self> {
        let session = &request.session;
        let Some(project) = reader.project_id(project)? else {
            return Ok(Self::default());
        };
        let mut view = Self {
            prompts: reader.prompt_count(project, session)?,
            ..Self::default()
        };
        if request.reset {
            view.compacted_at = Some(now);
            return Ok(view);
        }
        let given = reader
            .injections(project, session)?
            .into_iter()
            .filter(|given| given.is_in_view);
        view.fragments = given
            .map(|given| (given.row, given.excerpt_start))
            .collect();
        if reader.has_format_2() {
            let quoted = reader.quotations(project, session)?.into_iter();
            view.passages = quoted
                .filter_map(|(row, is_in_view)| is_in_view.then_some(row))
                .collect();
            view.compacted_at = reader.compacted_at(project, session)?;
        }
        Ok(view)
    }
}

/// Returns the memories to add to a conversation, and records them so that it does not receive them
/// again. That does not count as using them, or what is injected in vain would never fade.
pub fn inject(store: &Handle, request: Inject) -> Result<Context> {
    let _span = tracing::debug_span!("inject").entered();
    privacy::check_identifier("session", &request.session)?;
    let config = store.current_config()?;
    let name = store.project_name(&config, None)?;
    let settings = config.of(&name);
    if !permits(&config, &name, Purpose::Context) {
        return Ok(Context::default());
    }
    let view = store
        .database()
        .read(|reader| View::read(reader, &name, &request, store.now()))?;
    let injects = !settings.is(catalog::RECALL_MODE, "tools");
    let is_due = (view.prompts as usize)
        .is_multiple_of(settings.count(catalog::RECALL_CADENCE).unwrap_or(1));
    let query = request
        .prompt
        .as_ref()
        .map(|prompt| turn_text(&mut config.rules.redactor(), &capture::typed_words(prompt)))
        .filter(|query| injects && is_due && !is_small_talk(query))
        .unwrap_or_default();
    let limit = settings.count(catalog::RECALL_LIMIT).unwrap_or(1);
    let mut search = Search::new(&query[..query.floor_char_boundary(PROMPT_BYTES)])
        .limit(limit.saturating_mul(4).max(20));
    search.filter.hides_candidates = !settings.flag(catalog::INJECT_CANDIDATES);
    search.with_conversations = !query.is_empty() && settings.flag(catalog::RECALL_CONVERSATIONS);
    if search.with_conversations {
        capture::index_some_turns(store, &search.filter);
    }
    let mut warnings = Vec::new();
    let embedding = recall::embed_query(store, &search, &mut warnings)?;
    let (mut context, taken, announced) = store.database().read(|reader| {
        let mut scope = store.scope_for(reader, &search.filter, true, Purpose::Context)?;
        scope.viewer = store.speaking_viewer(reader, &name, request.peer.as_deref())?;
        let budget = Budget {
            tokens: settings.count(catalog::RECALL_BUDGET).unwrap_or(0),
            length: request.max_length.unwrap_or(usize::MAX),
        };
        let injection = Injection {
            store,
            reader,
            scope: &scope,
            request: &request,
            view: &view,
            search: &search,
            budget,
        };
        let (mut context, taken) = match &request.prompt {
            None if injects => injection.at_start()?,
            Some(_) if !query.is_empty() => {
                injection.for_prompt(&embedding, limit, &mut warnings)?
            }
            _ => Default::default(),
        };
        let announced = injection.add_news(&mut context)?;
        Ok((context, taken, announced))
    })?;
    if injects || !announced.is_empty() {
        let wait = Wait {
            timeout: RECORDING_TIMEOUT.min(store.timeout),
            ..store.wait().within([&*name])
        };
        let recorded = store.database().write(&wait, |writer| {
            let project = writer.ensure_project(&name)?;
            writer.mark_announced(project, &announced)?;
            record(writer, project, &request, &context, &taken, store.now())
        });
        warnings.extend(recorded.err().map(|error| {
            Warning::new(
                "not_recorded",
                format!("these memories were not noted as given, and may come again: {error}"),
            )
        }));
    }
    context.warnings = warnings;
    Ok(context)
}

fn record(
    writer: &mut Writer<'_>,
    project: ProjectId,
    request: &Inject,
    context: &Context,
    taken: &[(Row, String)],
    now: Timestamp,
) -> Result<()> {
    let session = &request.session;
    writer.touch_session(project, session, now)?;
    if request.reset {
        writer.mark_injections_out_of_view(project, session)?;
        writer.set_compacted_at(project, session, now)?;
    }
    if request.prompt.is_some() {
        writer.count_prompt(project, session)?;
    }
    for (row, reason) in taken {
        writer.record_injection(
            project,
            session,
            *row,
            context.excerpts.get(row).copied(),
            reason,
            now,
        )?;
    }
    for quotation in &context.quotations {
        writer.record_quotation(
            project,
            session,
            (quotation.place.turn, quotation.place.start),
        )?;
        writer.record_recall(&quotation.turn_rows().collect::<Vec<_>>(), now)?;
    }
    Ok(())
}

/// One injection, on one snapshot.
struct Injection<'a> {
    store: &'a Handle,
    reader: &'a Reader<'a>,
    scope: &'a Scope,
    request: &'a Inject,
    view: &'a View,
    search: &'a Search,
    budget: Budget,
}

impl Injection<'_> {
    /// A fragment from this conversation is not new to it, unless that part was compacted.
    fn is_unseen(&self, row: Row, fragment: &Fragment, passage: Option<&Passage>) -> bool {
        let is_other_passage = |excerpt_start: &Option<usize>| {
            excerpt_start
                .zip(passage)
                .is_some_and(|(start, passage)| start != passage.start)
        };
        let is_compacted =
            self.request.prompt.is_some() && self.view.compacted_at >= Some(fragment.created_at);
        self.view.fragments.get(&row).is_none_or(is_other_passage)
            && (fragment.session.as_ref() != Some(&self.request.session) || is_compacted)
    }

    /// Whether the fragment sums up a conversation that can still be quoted.
    fn is_redundant_summary(&self, fragment: &Fragment) -> Result<bool> {
        let Self { reader, .. } = self;
        let is_plain = is_summary(fragment) && !fragment.pinned && reader.has_format_2();
        let Some(session) = fragment.session.as_ref().filter(|_| is_plain) else {
            return Ok(false);
        };
        let first = |project| reader.first_turns(project, session, None, 1);
        Ok(reader
            .project_id(&fragment.project)?
            .map(first)
            .transpose()?
            .is_some_and(|turns| !turns.is_empty()))
    }

    fn at_start(&self) -> Result<(Context, Vec<(Row, String)>)> {
        let Self {
            store,
            reader,
            scope,
            mut budget,
            ..
        } = *self;
        let mut rows = Vec::new();
        if self.request.reset
            && let Some(project) = reader.project_id(&scope.main)?
        {
            let own = session_conclusions(store, reader, project, &self.request.session)?;
            rows.extend(
                own.iter()
                    .filter(|record| scope.viewer.sees(&record.fragment))
                    .map(|record| record.row),
            );
        }
        rows.extend(baseline_rows(
            store,
            reader,
            scope,
            &self.search.filter,
            |row, fragment| self.is_unseen(row, fragment, None),
        )?);
        // A resumed conversation still has its earlier injections, so it gets a smaller budget.
        if !self.view.fragments.is_empty() {
            budget.tokens /= 4;
        }
        let (context, taken) = recall::pack_context(store, reader, &rows, &[], budget)?;
        Ok((
            context,
            taken
                .into_iter()
                .map(|row| (row, "as one of the project's main memories".to_owned()))
                .collect(),
        ))
    }

    fn for_prompt(
        &self,
        embedding: &QueryEmbedding,
        limit: usize,
        warnings: &mut Vec<Warning>,
    ) -> Result<(Context, Vec<(Row, String)>)> {
        let Self {
            store,
            reader,
            scope,
            search,
            budget,
            ..
        } = *self;
        let mut hits = recall::rank_search(
            store,
            reader,
            scope,
            search,
            embedding,
            Strictness::Injection,
            warnings,
        )?;
        // A file's note says too little for its meaning alone to be a match.
        hits.retain(|ranked| {
            !is_file_note(&ranked.hit.fragment)
                || ranked.hit.explain.coverage >= Some(FILE_NOTE_COVERAGE)
        });
        let mut recalled = Recalled::default();
        if search.with_conversations {
            // The conversation itself says it better than its summary, unless the prompt asks what
            // happened when.
            if periods::named_in(&search.query, store.now()).is_none() {
                let mut redundant = Vec::new();
                for ranked in &hits {
                    redundant.extend(
                        self.is_redundant_summary(&ranked.hit.fragment)?
                            .then_some(ranked.row),
                    );
                }
                hits.retain(|ranked| !redundant.contains(&ranked.row));
            }
            let fragments: Vec<_> = hits
                .iter()
                .take(limit)
                .map(|ranked| (ranked.row, &ranked.hit.fragment))
                .collect();
            let in_view_after = self
                .view
                .compacted_at
                .unwrap_or(Timestamp::from_micros(i64::MIN));
            let asker = Asker {
                session: Some((self.request.session.clone(), in_view_after)),
                given: &self.view.passages,
                fragments: &fragments,
            };
            recalled = capture::recall_for(store, reader, scope, search, embedding, &asker)?;
        }
        let unseen = hits.iter().filter(|ranked| {
            self.is_unseen(
                ranked.row,
                &ranked.hit.fragment,
                ranked.hit.passage.as_ref(),
            )
        });
        let mut rows: Vec<Row> = unseen.map(|ranked| ranked.row).collect();
        for Record { row, fragment, .. } in &recalled.successors {
            if !rows.contains(row) && self.is_unseen(*row, fragment, None) {
                rows.push(*row);
            }
        }
        rows.truncate(limit);
        let (mut context, taken) = recall::pack_context(store, reader, &rows, &hits, budget)?;
        context.quote(recalled.quotations, budget);
        let explained = |row: Row| {
            (
                row,
                reason_for(
                    hits.iter()
                        .find(|ranked| ranked.row == row)
                        .map(|ranked| &ranked.hit.explain),
                ),
            )
        };
        Ok((context, taken.into_iter().map(explained).collect()))
    }

    /// Adds what the user has not been told of. Returns the rows that need no telling any more.
    fn add_news(&self, context: &mut Context) -> Result<Vec<Row>> {
        let Self { reader, scope, .. } = *self;
        let Some(project) = reader
            .project_id(&scope.main)?
            .filter(|_| reader.has_format_2())
        else {
            return Ok(Vec::new());
        };
        let mut rows = reader.unannounced(project)?;
        let is_wanted = reader.config.of(&scope.main).flag(catalog::CAPTURE_NOTICE);
        for record in reader.records(&rows)? {
            if !scope.viewer.sees(&record.fragment) {
                rows.retain(|row| *row != record.row);
            } else if is_wanted && scope.ids().contains(&record.project) {
                context.remembered.push(record.fragment);
            }
        }
        Ok(rows)
    }
}

/// It is stored, so it holds no word of the prompt or of the memory.
fn reason_for(explain: Option<&recall::Explain>) -> String {
    let Some(explain) = explain else {
        return "since it replaces what an earlier conversation said".to_owned();
    };
    let by_words = explain
        .coverage
        .filter(|share| *share > 0.0)
        .map(|share| format!("keywords {:.0}%", share * 100.0));
    let by_meaning = explain
        .similarity
        .map(|cosine| format!("similarity {cosine:.2}"));
    let signs: Vec<String> = by_words.into_iter().chain(by_meaning).collect();
    format!(
        "for the prompt{}{}",
        if signs.is_empty() { "" } else { ": " },
        signs.join(", ")
    )
}

fn is_summary(fragment: &Fragment) -> bool {
    fragment.kind == "session_summary" && fragment.source.surface == DERIVED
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
        let is_summary = is_summary(&fragment);
        let is_left_out = is_file_note(&fragment)
            || (is_summary
                && (summaries >= SUMMARIES_AT_START || crate::capture::is_bare_summary(&fragment)));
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
