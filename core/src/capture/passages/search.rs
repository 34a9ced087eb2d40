//! Searches the passages of conversations on request.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::index::index_turns;
use super::outdated::drop_retired;
use crate::engine::Handle;
use crate::model::Filter;
use crate::recall::{PassageSearch, Quotation, Search, Strictness, embed_query, rank_passages};
use crate::storage::{Corpus, PassageFilter, Wait};
use crate::support::{Result, Warning, limits};

const DEFAULT_HITS: usize = 10;
/// How many passages a search embeds besides its own work, and for how long it indexes turns.
const CATCH_UP_ROWS: usize = 32;
const CATCH_UP_TIME: Duration = Duration::from_secs(5);

/// A search of conversations by keywords and meaning. A `&str` converts to one.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ConversationSearch {
    /// A question or some keywords.
    pub query: String,
    /// The maximum number of passages, at least 1. By default 10.
    pub limit: Option<usize>,
    /// Leaves out what other users said, and the replies to them.
    pub for_peer: Option<String>,
    /// Whether to search every project instead of only the current one.
    pub all_projects: bool,
    /// `false` keeps the turns that are found from counting as used.
    pub touch: Option<bool>,
}

impl ConversationSearch {
    /// A search for `query` in the current project.
    pub fn new(query: impl Into<String>) -> Self {
        Self {
            query: query.into(),
            ..Self::default()
        }
    }

    setters! { number limit: usize, some for_peer: String, set all_projects: bool, some touch: bool }
}

impl From<&str> for ConversationSearch {
    fn from(query: &str) -> Self {
        Self::new(query)
    }
}

/// The passages that a search of conversations found.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ConversationHits {
    /// Best first.
    pub hits: Vec<Quotation>,
    /// Problems that did not fail the call, such as a fallback to keyword search.
    pub warnings: Vec<Warning>,
}

/// The passages of earlier conversations that best match a query.
pub fn search_conversations(
    store: &Handle,
    request: impl Into<ConversationSearch>,
) -> Result<ConversationHits> {
    let ConversationSearch {
        query,
        limit,
        for_peer,
        all_projects,
        touch,
    } = request.into();
    let limit = limits::at_least_one("limit", limit)?.unwrap_or(DEFAULT_HITS);
    let filter = Filter {
        for_peer,
        all_projects,
        include_global: Some(all_projects),
        ..Filter::new()
    };
    let search = Search {
        with_conversations: true,
        ..Search::new(query).limit(limit).filter(filter)
    };
    let mut warnings = Vec::new();
    let embedding = embed_query(store, &search, &mut warnings)?;
    catch_up(store, &search, embedding.is_some(), &mut warnings)?;
    let found = store.database().read(|reader| {
        let scope = store.scope(reader, &search.filter, false)?;
        let filter = PassageFilter {
            viewer: scope.viewer.clone().into_peer(),
            ..PassageFilter::default()
        };
        let request = PassageSearch {
            search: &search,
            embedding: &embedding,
            filter,
            strictness: Strictness::Search,
            is_sought: true,
        };
        let mut found = rank_passages(store, reader, &scope, request, &mut warnings)?;
        drop_retired(reader, &mut found)?;
        found.truncate(limit);
        Ok(found
            .iter()
            .map(|ranked| Quotation::of(ranked, &scope))
            .collect::<Vec<_>>())
    })?;
    if touch != Some(false) {
        store.note_recall(found.iter().flat_map(Quotation::turn_rows).collect());
    }
    Ok(ConversationHits {
        hits: found,
        warnings,
    })
}

/// Indexes the turns that wait, such as those of an older release or a sync, and warns of what the
/// search will still miss.
fn catch_up(
    store: &Handle,
    search: &Search,
    has_model: bool,
    warnings: &mut Vec<Warning>,
) -> Result<()> {
    let database = store.database();
    let (projects, config) = database.read(|reader| {
        Ok((
            store.scope(reader, &search.filter, false)?.ids(),
            reader.config.clone(),
        ))
    })?;
    let (mut is_indexed, mut waiting) = (database.read(|reader| Ok(reader.has_format_2()))?, 0);
    for project in projects.into_iter().filter(|_| config.format > 1) {
        if !database.is_read_only() {
            // If the lock is taken or the model fails, the warnings below say what is left.
            let _ = index_turns(
                store,
                project,
                &Wait::default(),
                Some(Instant::now() + CATCH_UP_TIME),
            );
            if has_model {
                let _ = store.embed_waiting(
                    Corpus::Passages,
                    &config.model,
                    Some(project),
                    0,
                    CATCH_UP_ROWS,
                    &Wait::default(),
                );
            }
        }
        database.read(|reader| {
            is_indexed &= !reader.has_unindexed_turns(project)?;
            waiting += reader
                .of(Corpus::Passages)
                .waiting_count(config.model.id, Some(project))?;
            Ok(())
        })?;
    }
    if !is_indexed {
        warnings.push(Warning::new(
            "turns_not_indexed",
            "some turns are not searchable yet; run `reindex()` with write access",
        ));
    }
    if waiting > 0 && has_model {
        let message = format!(
            "only keywords find the passages that have no vector yet ({waiting} here); run `reindex()`"
        );
        warnings.push(Warning::new("vectors_waiting", message));
    }
    Ok(())
}
