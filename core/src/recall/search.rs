//! Runs a search: embeds the query, ranks the fragments, and optionally reranks the hits.

use super::query::{Query, read_text};
use super::rank::{Ranked, Ranking, rank_query};
use super::requests::{Mode, Search, SearchResult};
use super::rerank;
use super::threshold::{HitThreshold, Similarity, Strictness};

use crate::engine::{Handle, Scope, warn_on_model_error};
use crate::model::{Filter, ModelId, ModelSpec, ProjectId, QueryVector, Script};
use crate::settings::{Config, catalog};
use crate::storage::{Corpus, Reader};
use crate::support::{Error, Result, Warning, limits};
use crate::text::analyzer;
use crate::text::query::query_terms;

/// The cosine that makes a hit where a model has no calibration: for the caller's own vectors, and
/// for any other.
const EXTERNAL_MIN_SIMILARITY: f32 = 0.05;
const UNCALIBRATED_MIN_SIMILARITY: f32 = 0.25;
const DEFAULT_FORGET_HITS: usize = 20;
/// A hit is offered for deletion if it has this share of the best score, or every query term.
const FORGET_SHARE_OF_BEST: f64 = 0.75;
/// A search's vector, with the model that it belongs to.
pub type QueryEmbedding = Option<(ModelId, QueryVector)>;

/// The best fragments for a query, by keywords and by meaning. An unrelated query gets no hits.
pub fn search(store: &Handle, search: impl Into<Search>) -> Result<SearchResult> {
    let mut search = search.into();
    let mut found = search_with(store, &mut search, Strictness::Search)?;
    if found.hits.is_empty() {
        found
            .warnings
            .extend(store.enclosing_project_hint(&search.filter)?);
    }
    Ok(found)
}

/// The fragments that a request to forget `query` most likely refers to, for a person to confirm
/// before `delete_all`.
pub fn find_to_forget(store: &Handle, query: &str, limit: Option<usize>) -> Result<SearchResult> {
    let filter = Filter::new().any_status().include_global(false);
    let mut search = Search {
        limit: limit.or(Some(DEFAULT_FORGET_HITS)),
        // Forgetting "today" must not delete all that was written today.
        ignores_periods: true,
        ..Search::new(query).touch(false).filter(filter)
    };
    let mut found = search_with(&store.for_deletion(), &mut search, Strictness::Injection)?;
    let best = found.hits.first().map_or(0.0, |hit| hit.score);
    found.hits.retain(|hit| {
        hit.score >= best * FORGET_SHARE_OF_BEST || hit.explain.coverage == Some(1.0)
    });
    Ok(found)
}

fn search_with(
    store: &Handle,
    search: &mut Search,
    strictness: Strictness,
) -> Result<SearchResult> {
    limits::at_least_one("limit", search.limit)?;
    let asked = search.limit;
    let (mut ranked, limit, mut warnings) = store.in_a_hurry(|store| {
        let mut warnings = Vec::new();
        let embedding = embed_query(store, search, &mut warnings)?;
        store.read(|reader| {
            let scope = store.scope(reader, &search.filter, true)?;
            let limit = asked
                .or(reader.config.of(&scope.main).count(catalog::RECALL_LIMIT))
                .unwrap_or(1);
            search.limit = Some(if search.rerank {
                limit.max(rerank::DEPTH)
            } else {
                limit
            });
            let ranked = rank_search(
                store,
                reader,
                &scope,
                search,
                &embedding,
                strictness,
                &mut warnings,
            )?;
            Ok((ranked, limit, warnings))
        })
    })?;
    if search.rerank {
        warn_on_model_error(
            rerank::rerank(store, &search.query, &mut ranked, &mut warnings),
            "the hits were not reranked",
            &mut warnings,
        )?;
        ranked.truncate(limit);
    }
    if search.touch != Some(false) {
        store.note_use(ranked.iter().map(|ranked| ranked.row));
    }
    Ok(SearchResult {
        hits: ranked.into_iter().map(|ranked| ranked.hit).collect(),
        warnings,
    })
}

/// Validates the search and embeds its query. Call it outside any snapshot.
pub fn embed_query(
    store: &Handle,
    search: &Search,
    warnings: &mut Vec<Warning>,
) -> Result<QueryEmbedding> {
    limits::check_bytes("the query", search.query.len(), limits::QUERY_BYTES)?;
    if search
        .min_similarity
        .is_some_and(|minimum| !(-1.0..=1.0).contains(&minimum))
    {
        return Err(Error::invalid(
            "min_similarity must be a number from -1 to 1",
        ));
    }
    let is_keyword = search.mode == Some(Mode::Keyword);
    if let Some(vector) = &search.vector {
        let model = &store.config_for_vectors(true)?.model;
        let vector = store.caller_query(model, vector)?;
        return Ok((!is_keyword).then_some((model.id, vector)));
    }
    if is_keyword || search.query.trim().is_empty() {
        return Ok(None);
    }
    let (state, config) = store.status()?;
    if !store.can_embed(&config.model) {
        return without_model(&config, search.mode, warnings);
    }
    let is_cold = store.database().search_index().is_cold();
    // Only a first search, or one that finds vectors missing, needs the scope before the ranking
    // does.
    let mut projects = Vec::new();
    if is_cold || state.has_waiting || !store.has_loaded(&config.model) {
        projects = store
            .database()
            .read(|reader| Ok(store.scope(reader, &search.filter, true)?.ids()))?;
        // An empty scope is not worth a download.
        if projects.is_empty() {
            return Ok(None);
        }
    }
    let embedded = std::thread::scope(|threads| {
        // A process's first search reads the index while it loads the model.
        // If that fails, the ranking reads it again and reports the error.
        if is_cold {
            let _ = std::thread::Builder::new().spawn_scoped(threads, || {
                read_index(store, Corpus::Fragments, &projects, search.mode)?;
                if search.with_conversations {
                    read_index(store, Corpus::Passages, &projects, search.mode)?;
                }
                Ok::<_, Error>(())
            });
        }
        store.embed_queries(&config.model, &[&search.query])
    });
    let Some(mut vectors) = warn_on_model_error(embedded, "searched by keywords alone", warnings)?
    else {
        return Ok(None);
    };
    if state.has_waiting {
        for project in projects.iter().take(2) {
            store.embed_some_waiting(&config.model, (projects.len() <= 2).then_some(*project));
        }
    }
    Ok(vectors.pop().map(|vector| (config.model.id, vector)))
}

/// Loads what a search of these projects will need.
pub fn read_index(
    store: &Handle,
    corpus: Corpus,
    projects: &[ProjectId],
    mode: Option<Mode>,
) -> Result<()> {
    let index = store.database().search_index();
    store.database().read(|reader| match corpus {
        Corpus::Passages if !reader.has_format_2() => Ok(()),
        _ => index.preload(&reader.of(corpus), projects, mode != Some(Mode::Vector)),
    })
}

/// Ranks the fragments in scope, given the embedding from `embed_query`.
pub fn rank_search(
    store: &Handle,
    reader: &Reader<'_>,
    scope: &Scope,
    search: &Search,
    embedding: &QueryEmbedding,
    strictness: Strictness,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Ranked>> {
    let model = &reader.config.model;
    let criteria = scope.criteria(&reader.config, &search.filter, store.now())?;
    let query = query_for(
        store, reader, scope, search, embedding, strictness, warnings,
    );
    let Ranking { hits, waiting } = rank_query(store, reader, scope, &criteria, &query)?;
    if waiting > 0 {
        let remedy = if store.can_embed(model) {
            "run `reindex()`"
        } else {
            "update each with its vector"
        };
        let message = format!(
            "only keywords find the fragments that have no vector yet ({waiting} here); {remedy}"
        );
        warnings.push(Warning::new("vectors_waiting", message));
    }
    Ok(hits)
}

/// The search as ranking takes it.
pub fn query_for(
    store: &Handle,
    reader: &Reader<'_>,
    scope: &Scope,
    search: &Search,
    embedding: &QueryEmbedding,
    strictness: Strictness,
    warnings: &mut Vec<Warning>,
) -> Query {
    let config = &reader.config;
    let model = &reader.config.model;
    let settings = config.of(&scope.main);
    let vector = embedding
        .as_ref()
        .filter(|(id, _)| *id == model.id)
        .map(|(_, vector)| vector.clone());
    if embedding.is_some() && vector.is_none() {
        warnings.push(Warning::new(
            "model_changed",
            "searched by keywords alone: the store's model changed just now; search again",
        ));
    }
    if !(analyzer::OLDEST_USABLE_VERSION..=analyzer::VERSION).contains(&reader.state.analyzer) {
        warnings.push(Warning::new(
            "index_outdated",
            "another version of memcore built the keyword index; run `reindex(rebuild=true)`",
        ));
    }

    let keywords = if search.mode == Some(Mode::Vector) && vector.is_some() {
        ""
    } else {
        &search.query
    };
    let (terms, period) = if search.ignores_periods {
        (query_terms(keywords), None)
    } else {
        read_text(keywords, store.now())
    };
    // Such a question has no subject for its vector to find.
    let is_about_time = period
        .as_ref()
        .is_some_and(|period| period.is_whole_question);
    let vector = vector.filter(|_| !is_about_time);
    let chosen = search
        .min_similarity
        .or(settings.number(catalog::MIN_SIMILARITY));
    let spread = || {
        vector
            .as_ref()?
            .calibration()?
            .spread(Script::of(&search.query))
    };
    let similarity = match (chosen, spread(), &model.spec) {
        (Some(minimum), ..) => Similarity::AtLeast(minimum as f32),
        (_, Some(spread), _) => Similarity::Calibrated { spread },
        (.., ModelSpec::External(_)) => Similarity::AtLeast(EXTERNAL_MIN_SIMILARITY),
        _ => Similarity::AtLeast(UNCALIBRATED_MIN_SIMILARITY),
    };
    Query {
        terms,
        vector,
        limit: search.limit.unwrap_or(1).max(1),
        threshold: HitThreshold {
            similarity,
            strictness,
        },
        period,
    }
}

/// Handles a text query in a store that has no model to embed it: fails in vector mode, and
/// otherwise falls back to keywords.
fn without_model(
    config: &Config,
    mode: Option<Mode>,
    warnings: &mut Vec<Warning>,
) -> Result<QueryEmbedding> {
    let spec = &config.model.spec;
    let remedy = if spec.has_vectors() {
        "pass the query's vector"
    } else {
        "run `set_model(multilingual)`"
    };
    if mode == Some(Mode::Vector) {
        return Err(Error::model(format!(
            "a search by vector needs one, and the store's model is {spec}; {remedy}"
        )));
    }
    if spec.has_vectors() {
        warnings.push(Warning::new(
            "no_query_vector",
            format!(
                "searched by keywords alone: the store's model is {spec}; {remedy}, or ask \
                for the keyword mode"
            ),
        ));
    }
    Ok(None)
}
