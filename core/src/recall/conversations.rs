//! Ranks the passages of conversations, and words them as quotations.

use serde::Serialize;

use super::query::NamedPeriod;
use super::rank::{Candidate, Ranker, rounded, sort_best_first};
use super::requests::Search;
use super::score::Fusion;
use super::search::{QueryEmbedding, query_for};
use super::threshold::Strictness;
use super::vector_scorer::VectorScorer;
use crate::engine::{Handle, Scope};
use crate::model::{Role, Row};
use crate::storage::{Corpus, IndexQuery, PassageFilter, Reader, StoredPassage};
use crate::support::{Result, Timestamp, Warning};
use crate::text::{defused, prose, truncate};

/// How many more passages than were asked for are ranked, since the caller drops some.
const SPARE: usize = 20;
/// For a passage from the period that the query names.
const PERIOD_BOOST: f32 = 0.2;
/// For a passage of full length. A short one is closer to a short query, but holds fewer answers.
const LENGTH_BOOST: f32 = 0.09;
const FULL_LENGTH: f32 = 600.0;
/// The share of the best convincing score that a passage needs to be quoted, and to be found.
const SHARE_OF_BEST: f32 = 0.55;
const MIN_SHARE_OF_BEST: f32 = 0.25;
/// A reply up to this many characters is shown with its request, which it makes little sense without.
const SHORT_REPLY: usize = 300;
const SESSION_CHARACTERS: usize = 24;

/// A passage of a conversation. It is what somebody said then, and not an established fact.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Quotation {
    /// Higher is better. Scores are comparable only within one search.
    pub score: f64,
    /// The words, as they stand in the turn: about 600 characters, and at most 1,000.
    pub text: String,
    /// Whether the user or the agent spoke.
    pub role: Role,
    /// The speaker, if known.
    pub peer: Option<String>,
    /// For the agent's words, the start of the request that they answer.
    pub request: Option<String>,
    /// The project of the conversation.
    pub project: String,
    /// The conversation.
    pub session: String,
    /// The id of the turn.
    pub turn: String,
    /// When it was said.
    pub at: Timestamp,
    #[serde(skip)]
    pub(crate) place: Place,
}

/// Where a quotation is stored.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Place {
    pub row: Row,
    pub turn: Row,
    pub request: Option<Row>,
    pub start: usize,
}

impl Quotation {
    pub(crate) fn of(RankedPassage { passage, score, .. }: &RankedPassage, scope: &Scope) -> Self {
        let project = scope.projects.iter().find(|(id, _)| *id == passage.project);
        Self {
            score: rounded((*score).into()),
            text: passage.text.clone(),
            role: passage.role,
            peer: passage.speaker.clone(),
            request: Some(passage.lead.trim().to_owned()).filter(|lead| !lead.is_empty()),
            project: project.map(|(_, name)| name.clone()).unwrap_or_default(),
            session: passage.session.clone(),
            turn: passage.turn.clone(),
            at: passage.at,
            place: Place {
                row: passage.row,
                turn: passage.turn_row,
                request: passage.request.as_ref().map(|(row, _)| *row),
                start: passage.start,
            },
        }
    }

    /// The rows of its turn and of the request, which says whom a reply is private to.
    pub(crate) fn turn_rows(&self) -> impl Iterator<Item = Row> + use<> {
        self.place.request.into_iter().chain([self.place.turn])
    }

    /// The quotation as one item of a prompt.
    pub fn line(&self) -> String {
        let speaker = match (self.role, &self.peer) {
            (Role::User, Some(peer)) => format!("the user {peer}"),
            (Role::User, None) => "the user".to_owned(),
            (Role::Assistant, _) => "the agent".to_owned(),
        };
        let request = self
            .request
            .as_ref()
            .filter(|_| self.text.chars().count() <= SHORT_REPLY);
        let asked = request
            .map(|request| format!(", asked \"{request}\","))
            .unwrap_or_default();
        let session = truncate(&self.session, SESSION_CHARACTERS);
        let date = self.at.local_date();
        let text = pattern!(r"\n\s*\n").replace_all(&self.text, "\n");
        format!(
            "- {}\n",
            defused(&format!(
                "[{date}, session {session}] {speaker}{asked} said: \"{text}\""
            ))
        )
    }
}

pub struct RankedPassage {
    pub passage: StoredPassage,
    pub score: f32,
    /// Whether it is close enough to the best match to go into a prompt unasked.
    pub is_convincing: bool,
}

/// One search of passages.
pub struct PassageSearch<'a> {
    pub search: &'a Search,
    pub embedding: &'a QueryEmbedding,
    pub filter: PassageFilter,
    pub strictness: Strictness,
    /// Whether the user is looking for something from the past, so that less evidence is needed.
    pub is_sought: bool,
}

/// The passages in scope that match the search, best first. There are more than its limit, or none
/// if no passage is convincing.
pub fn rank_passages(
    store: &Handle,
    reader: &Reader<'_>,
    scope: &Scope,
    request: PassageSearch<'_>,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<RankedPassage>> {
    let PassageSearch {
        search,
        embedding,
        filter,
        strictness,
        is_sought,
    } = request;
    if !reader.has_format_2() || scope.projects.is_empty() {
        return Ok(Vec::new());
    }
    let reader = &reader.of(Corpus::Passages);
    let mut query = query_for(
        store, reader, scope, search, embedding, strictness, warnings,
    );
    query.limit = query
        .limit
        .saturating_add(SPARE)
        .min(query.limit.max(SPARE + 10));
    let times = query.period.as_ref().map(NamedPeriod::written);
    let in_period = times.clone().map(|times| PassageFilter {
        times: Some(times),
        ..filter.clone()
    });
    let filters: Vec<_> = [filter].into_iter().chain(in_period).collect();
    let index_query = IndexQuery {
        projects: &scope.ids(),
        criteria: &[],
        passages: &filters,
        now: store.now(),
        terms: &query.terms,
        vector: query.vector.as_ref(),
        settings: reader.config.of(&scope.main),
    };
    let index = store
        .database()
        .search_index()
        .search(reader, &index_query)?;
    let statistics = index.vector_statistics();
    // All passages of a small project are on one subject, so being near them all is no fault.
    let vector_scorer = query
        .vector
        .as_ref()
        .map(|vector| VectorScorer::new(vector, &statistics, false));
    let affinity = vector_scorer.as_ref().map_or(0.0, |scorer| scorer.affinity);
    let ranker = Ranker {
        reader,
        index: &*index,
        query: &query,
        vector_scorer,
    };
    if let Some(times) = times.as_ref().filter(|_| {
        query
            .period
            .as_ref()
            .is_some_and(|period| period.is_whole_question)
    }) {
        let mut rows = Vec::new();
        for project in index_query.projects {
            let latest = reader.passages_between(
                *project,
                times,
                u32::try_from(query.limit).unwrap_or(u32::MAX),
            )?;
            rows.extend(latest.into_iter().map(|row| (*project, row)));
        }
        index.retain_matching(&mut rows)?;
        let passages = reader.passages(&rows.iter().map(|(_, row)| *row).collect::<Vec<_>>())?;

        return Ok(passages
            .into_iter()
            .map(|passage| RankedPassage {
                passage,
                score: PERIOD_BOOST,
                is_convincing: false,
            })
            .collect());
    }

    let mut candidates = ranker.nominated_candidates()?;
    let fusion = Fusion::new(
        ranker.vector_scorer.is_some(),
        candidates.iter().map(|candidate| &candidate.signals),
    );
    for candidate in &mut candidates {
        candidate.relevance = fusion.relevance(&candidate.signals);
    }
    sort_best_first(&mut candidates);
    let test = query
        .threshold
        .for_passages(statistics.count, affinity, is_sought);
    let Some(best) = candidates
        .iter()
        .find(|candidate| test.is_convincing(&candidate.signals))
        .map(Candidate::total)
    else {
        return Ok(Vec::new());
    };
    candidates.truncate(query.limit.saturating_mul(filters.len()));
    let rows: Vec<Row> = candidates.iter().map(|candidate| candidate.row).collect();
    let mut ranked = Vec::new();
    let mut candidates = candidates.iter();
    for passage in reader.passages(&rows)? {
        // The table is authoritative over the index.
        let is_visible = index_query.projects.contains(&passage.project)
            && scope.viewer.sees_owner(passage.owner.as_deref());
        if let Some(candidate) = candidates
            .find(|candidate| candidate.row == passage.row)
            .filter(|_| is_visible)
        {
            let is_in_period = times
                .as_ref()
                .is_some_and(|times| times.contains(&passage.at));
            let fullness = (prose::length(&passage.text) as f32 / FULL_LENGTH).min(1.0);
            let score = candidate.relevance
                + LENGTH_BOOST * fullness
                + if is_in_period { PERIOD_BOOST } else { 0.0 };
            let is_convincing = score >= SHARE_OF_BEST * (best + LENGTH_BOOST / 2.0);
            if score >= MIN_SHARE_OF_BEST * best && candidate.relevance > 0.0 {
                ranked.push(RankedPassage {
                    passage,
                    score,
                    is_convincing,
                });
            }
        }
    }
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(ranked)
}
