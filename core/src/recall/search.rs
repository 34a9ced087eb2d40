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
    let search = search.into();
    let mut found = search_with(store, &search, Strictness::Search)?;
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
    let search = Search {
        limit: limit.or(Some(DEFAULT_FORGET_HITS)),
        // Forgetting "today" must not delete all that was written today.
        ignores_periods: true,
        ..Search::new(query).touch(false).filter(filter)
    };
    let mut found = search_with(&store.for_deletion(), &search, Strictness::Injection)?;
    let best = found.hits.first().map_or(0.0, |hit| hit.score);
    found.hits.retain(|hit| {
        hit.score >= best * FORGET_SHARE_OF_BEST || hit.explain.coverage == Some(1.0)
    });
    Ok(found)
}

fn search_with(store: &Handle, search: &Search, strictness: Strictness) -> Result<SearchResult> {
    let found = search_each(store, search, &[&search.query], strictness)?.pop();
    found.ok_or_else(|| Error::internal("a search had no result"))
}

/// One result for each query, from one snapshot. The queries go through the model together.
pub fn search_many(
    store: &Handle,
    queries: &[impl AsRef<str>],
    options: &Search,
) -> Result<Vec<SearchResult>> {
    if options.vector.is_some() || !options.query.is_empty() {
        return Err(Error::invalid(
            "search_many takes its texts in queries; leave out query and vector",
        ));
    }
    let queries: Vec<&str> = queries.iter().map(AsRef::as_ref).collect();
    search_each(store, options, &queries, Strictness::Search)
}

fn search_each(
    store: &Handle,
    options: &Search,
    queries: &[&str],
    strictness: Strictness,
) -> Result<Vec<SearchResult>> {
    let span = tracing::debug_span!(
        "search",
        queries = queries.len(),
        hits = tracing::field::Empty
    )
    .entered();
    limits::at_least_one("limit", options.limit)?;
    let (rankings, limit) = store.in_a_hurry(|store| {
        let mut warnings = Vec::new();
        let embeddings = embed_each(store, options, queries, &mut warnings)?;
        store.read(|reader| {
            let scope = store.scope(reader, &options.filter, true)?;
            let limit = options
                .limit
                .or(reader.config.of(&scope.main).count(catalog::RECALL_LIMIT))
                .unwrap_or(1);
            let mut search = options.clone().limit(if options.rerank {
                limit.max(rerank::DEPTH)
            } else {
                limit
            });
            let rank = |(query, embedding): (&&str, &QueryEmbedding)| {
                (*query).clone_into(&mut search.query);
                let mut warnings = warnings.clone();
                let ranked = rank_search(
                    store,
                    reader,
                    &scope,
                    &search,
                    embedding,
                    strictness,
                    &mut warnings,
                )?;
                Ok((ranked, warnings))
            };
            Ok((
                queries
                    .iter()
                    .zip(&embeddings)
                    .map(rank)
                    .collect::<Result<Vec<_>>>()?,
                limit,
            ))
        })
    })?;
    let mut used = Vec::new();
    let mut results = Vec::new();
    for (query, (mut ranked, mut warnings)) in queries.iter().zip(rankings) {
        if options.rerank {
            warn_on_model_error(
                rerank::rerank(store, query, &mut ranked, &mut warnings),
                "the hits were not reranked",
                &mut warnings,
            )?;
            ranked.truncate(limit);
        }
        used.extend(ranked.iter().map(|ranked| ranked.row));
        results.push(SearchResult {
            hits: ranked.into_iter().map(|ranked| ranked.hit).collect(),
            warnings,
        });
    }
    span.record("hits", used.len());
    if options.touch != Some(false) {
        store.note_use(used);
    }
    Ok(results)
}

/// Validates the search and embeds its query. Call it outside any snapshot.
pub fn embed_query(
    store: &Handle,
    search: &Search,
    warnings: &mut Vec<Warning>,
) -> Result<QueryEmbedding> {
    Ok(embed_each(store, search, &[&search.query], warnings)?
        .pop()
        .flatten())
}

/// As `embed_query`, with each of `queries` in place of the search's own.
fn embed_each(
    store: &Handle,
    search: &Search,
    queries: &[&str],
    warnings: &mut Vec<Warning>,
) -> Result<Vec<QueryEmbedding>> {
    queries
        .iter()
        .try_for_each(|query| limits::check_bytes("the query", query.len(), limits::QUERY_BYTES))?;
    let none = || vec![None; queries.len()];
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
        return Ok(vec![(!is_keyword).then_some((model.id, vector))]);
    }
    let has_text = |query: &&str| !query.trim().is_empty();
    let texts: Vec<&str> = queries.iter().copied().filter(has_text).collect();
    if is_keyword || texts.is_empty() {
        return Ok(none());
    }
    let (state, config) = store.status()?;
    if !store.can_embed(&config.model) {
        return without_model(&config, search.mode, warnings).map(|_| none());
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
            return Ok(none());
        }
    }
    let embedded = std::thread::scope(|threads| {
        // A process's first search reads the index while it loads the model.
        // If that fails, the ranking reads it again and reports the error.
        let reading = is_cold.then(|| {
            std::thread::Builder::new().spawn_scoped(threads, || {
                read_index(store, Corpus::Fragments, &projects, search.mode)?;
                if search.with_conversations {
                    read_index(store, Corpus::Passages, &projects, search.mode)?;
                }
                Ok::<_, Error>(())
            })
        });
        let embedded = store.embed_queries(&config.model, &texts);
        // Left to the scope, the wait would park this thread, which macOS does not allow after a fork.
        let _ = reading.and_then(Result::ok).map(|thread| thread.join());
        embedded
    });
    let Some(vectors) = warn_on_model_error(embedded, "searched by keywords alone", warnings)?
    else {
        return Ok(none());
    };
    if state.has_waiting {
        for project in projects.iter().take(2) {
            store.embed_some_waiting(&config.model, (projects.len() <= 2).then_some(*project));
        }
    }
    let mut vectors = vectors.into_iter().map(|vector| (config.model.id, vector));
    Ok(queries
        .iter()
        .map(|query| has_text(query).then(|| vectors.next()).flatten())
        .collect())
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
        let message = if reader.state.analyzer > analyzer::VERSION {
            "a newer memcore built the keyword index, so some words may be missed; upgrade memcore"
        } else {
            "an older memcore built the keyword index; run `reindex(rebuild=true)`"
        };
        warnings.push(Warning::new("index_outdated", message));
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
