//! A search and its hits.

use serde::{Deserialize, Serialize};

use crate::model::{Filter, Fragment};
use crate::support::Warning;

word_enum! {
    /// What a search goes by.
    Mode as "mode" {
        Hybrid = "hybrid",
        Keyword = "keyword",
        Vector = "vector",
    }
}

/// A question to the store. Any string is a valid query, and a `&str` converts to one.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Search {
    pub query: String,
    /// The query's vector, with or without its text.
    pub vector: Option<Vec<f32>>,
    /// By default the setting `recall.limit`, which is 5.
    pub limit: Option<usize>,
    /// By default `hybrid`.
    pub mode: Option<Mode>,
    /// The cosine that makes a hit without keywords. By default the setting, else the model's own.
    pub min_similarity: Option<f64>,
    /// `false` keeps the hits from counting as used.
    pub touch: Option<bool>,
    /// Has a cross-encoder reorder the best hits. It is slower, and for English text.
    pub rerank: bool,
    #[cfg_attr(feature = "schema", schemars(extend("x-flatten" = true)))]
    pub filter: Filter,
}

impl Search {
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
        some vector: Vec<f32>, number limit: usize, some mode: Mode, number min_similarity: f64, some touch: bool,
        set rerank: bool, set filter: Filter,
    }
}

impl From<&str> for Search {
    fn from(query: &str) -> Self {
        Self::new(query)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SearchResult {
    /// Best first.
    pub hits: Vec<Hit>,
    /// Why recall ran on less than it should, if it did.
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Hit {
    pub fragment: Fragment,
    /// Higher is better. Scores compare within one search.
    pub score: f64,
    pub explain: Explain,
}

/// What a hit's score is made of.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Explain {
    /// BM25, as a share of what a text with each term once would get. `None` without keywords.
    pub keyword: Option<f64>,
    /// The share of the query's terms that it holds, weighted by their rarity.
    pub coverage: Option<f64>,
    /// Those terms, as the analyzer spells them.
    pub terms: Vec<String>,
    /// The cosine to the query. `None` without vectors.
    pub similarity: Option<f64>,
    /// The two, fused.
    pub relevance: f64,
    /// What was added for its neighbours, and for a peer or a date that the query names.
    pub boost: f64,
    /// What is left of its weight.
    pub survival: f64,
    /// The cross-encoder's verdict, from 0 to 1. `None` without `rerank`.
    pub rerank: Option<f64>,
}
