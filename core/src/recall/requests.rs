//! A search and its hits.

use serde::{Deserialize, Serialize};

use super::passage::Passage;
use crate::model::{Filter, Fragment};
use crate::support::Warning;

word_enum! {
    /// How a search matches fragments.
    Mode as "mode" {
        /// By keywords and embeddings together.
        Hybrid = "hybrid",
        /// By keywords alone. No model is loaded.
        Keyword = "keyword",
        /// By embedding similarity alone.
        Vector = "vector",
    }
}

/// A search request. Any string is a valid query, and a `&str` converts to one.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Search {
    /// The text to search for. It may be empty if `vector` is given.
    pub query: String,
    /// The query's embedding, used instead of embedding `query`. Its length must match the store's
    /// vectors.
    pub vector: Option<Vec<f32>>,
    /// The maximum number of hits, at least 1. By default the setting `recall.limit`, which is 5.
    pub limit: Option<usize>,
    /// How to match. By default `hybrid`.
    pub mode: Option<Mode>,
    /// The cosine similarity, from -1 to 1, at which a fragment is a hit without matching keywords.
    /// By default the setting of that name, or else the model's own threshold.
    pub min_similarity: Option<f64>,
    /// `false` keeps the hits from counting as used.
    pub touch: Option<bool>,
    /// Whether a cross-encoder reorders the best hits. It is slower, and its first use downloads it.
    pub rerank: bool,
    /// Which fragments to search. By default the live ones of the project and of `global`.
    #[cfg_attr(feature = "schema", schemars(extend("x-flatten" = true)))]
    pub filter: Filter,
    /// Whether words such as "today" are only words, and name no period.
    #[serde(skip)]
    pub(crate) ignores_periods: bool,
    /// Whether conversations will be searched too, so that their index is loaded early.
    #[serde(skip)]
    pub(crate) with_conversations: bool,
}

impl Search {
    /// A search for `query` with the default options.
    pub fn new(query: impl Into<String>) -> Self {
        Self {
            query: query.into(),
            ..Self::default()
        }
    }

    /// A search by a vector alone.
    pub fn near(vector: impl Into<Vec<f32>>) -> Self {
        Self::default().vector(vector)
    }

    setters! {
        some vector: Vec<f32>, number limit: usize, some mode: Mode, number min_similarity: f64,
        some touch: bool, set rerank: bool, set filter: Filter,
    }
}

impl From<&str> for Search {
    fn from(query: &str) -> Self {
        Self::new(query)
    }
}

/// The hits of a search. A query that is unrelated to every fragment gets none.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SearchResult {
    /// Best first.
    pub hits: Vec<Hit>,
    /// Why the search was degraded or found nothing, such as a model that could not be loaded.
    pub warnings: Vec<Warning>,
}

/// One result of a search.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Hit {
    /// The fragment that matched.
    pub fragment: Fragment,
    /// Higher is better. Scores are comparable only within one search.
    pub score: f64,
    /// The components of the score.
    pub explain: Explain,
    /// The part of a long fragment that matches best. Absent for a short fragment.
    pub passage: Option<Passage>,
}

/// What a hit's score is made of.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Explain {
    /// The BM25 score, relative to that of a text with each query term once. Absent if the search
    /// used no keywords.
    pub keyword: Option<f64>,
    /// The share of the query's terms that the fragment contains, weighted by IDF, from 0 to 1.
    /// Absent if the search used no keywords.
    pub coverage: Option<f64>,
    /// The matched terms, as normalised by the analyzer.
    pub terms: Vec<String>,
    /// The cosine similarity to the query, centred so that an unrelated text is near 0. Absent if
    /// the query or the fragment has no vector.
    pub similarity: Option<f64>,
    /// The keyword score and the similarity, fused into one number.
    pub relevance: f64,
    /// What was added for the fragment's neighbours, and for a peer or a period that the query names.
    pub boost: f64,
    /// What is left of the fragment's weight after fading, from 0 to 1.
    pub survival: f64,
    /// The cross-encoder's score, from 0 to 1. Absent if the hit was not reranked.
    pub rerank: Option<f64>,
}
