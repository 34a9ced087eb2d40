//! The seam between ranking and a back end's search index.
//!
//! The index nominates candidates and supplies statistics. `recall` scores them, so that every back end ranks alike.

use std::time::Duration;

use super::criteria::Criteria;
use super::transaction::Reader;
use crate::model::{ModelId, ProjectId, QueryVector, Row};
use crate::settings::ProjectSettings;
use crate::support::{Result, Timestamp};
use crate::text::analyzer::Terms;
use crate::text::query::QueryTerm;
use crate::text::{Bm25, KeywordMatch};

/// What one search asks of the index.
pub struct IndexQuery<'a> {
    pub projects: &'a [ProjectId],
    /// Each of these gets its own nominees. The first is the search's filter, and the others narrow it.
    pub criteria: &'a [Criteria],
    pub now: Timestamp,
    /// Empty for a search by vector alone.
    pub terms: &'a [QueryTerm],
    pub vector: Option<&'a QueryVector>,
    #[cfg_attr(not(feature = "hnsw"), allow(dead_code))]
    pub settings: ProjectSettings<'a>,
}

/// The rows of one project that may be hits.
pub struct Nominees {
    pub project: ProjectId,
    /// Those with the highest BM25.
    pub by_keywords: Vec<Row>,
    /// More than were asked for, in no order. Very likely they include the nearest.
    pub by_vector: Vec<Row>,
}

/// The vectors of the searched projects as a whole.
#[derive(Default)]
pub struct VectorStatistics {
    pub sum: Vec<f32>,
    pub count: usize,
    /// Fragments that have no vector yet.
    pub waiting: u64,
}

pub trait SearchIndex {
    /// Starts a search on the reader's snapshot.
    fn search<'a>(
        &'a self,
        reader: &'a Reader<'a>,
        query: &'a IndexQuery<'a>,
    ) -> Result<Box<dyn IndexSearch + 'a>>;

    /// Whether this process has yet to search, so that `preload` would save time.
    fn is_cold(&self) -> bool;

    /// Reads now what a search of these projects will need. It fails if that is damaged.
    fn preload(&self, reader: &Reader<'_>, projects: &[ProjectId], with_terms: bool) -> Result<()>;
}

/// One search. Each method takes many rows, so that it costs one statement at most.
pub trait IndexSearch {
    /// The scorer for the query's terms, with statistics of the searched projects alone.
    fn bm25(&self) -> Option<&Bm25<'_>>;

    fn vector_statistics(&self) -> VectorStatistics;

    /// For each criteria and project, the `by_keywords` best rows, and rows that include the `by_vector` nearest.
    fn nominate(&self, by_keywords: usize, by_vector: usize) -> Result<Vec<Nominees>>;

    /// How well each row matches the query's terms.
    fn keyword_matches(&self, rows: &[(ProjectId, Row)]) -> Result<Vec<KeywordMatch>>;

    /// Hands `visit` the stored vectors of each row that has some.
    fn visit_vectors(
        &self,
        rows: &[(ProjectId, Row)],
        visit: &mut dyn FnMut(Row, &[u8]),
    ) -> Result<()>;

    /// For each row, the rows that were stored just before and after it in the same project.
    fn adjacent_rows(&self, rows: &[(ProjectId, Row)]) -> Result<Vec<[Option<Row>; 2]>>;

    /// Keeps the rows that pass the search's filter.
    fn retain_matching(&self, rows: &mut Vec<(ProjectId, Row)>) -> Result<()>;

    /// Whether any of the project's fragments has a session or a peer.
    fn has_sessions_or_peers(&self, project: ProjectId) -> bool;
}

/// Keeps the index in step with one write transaction.
pub trait IndexUpdate {
    /// `terms` saves analysing the row's text while the lock is held.
    fn row_added(&mut self, project: ProjectId, row: Row, terms: Option<Terms>);

    /// The row has new text, has left or joined the project, or is about to be deleted.
    fn terms_changed(&mut self, reader: &Reader<'_>, project: ProjectId, row: Row) -> Result<()>;

    fn vectors_changed(&mut self, reader: &Reader<'_>, project: ProjectId, row: Row) -> Result<()>;

    fn drop_project(&mut self, reader: &Reader<'_>, project: ProjectId) -> Result<()>;

    fn drop_model(&mut self, reader: &Reader<'_>, model: ModelId) -> Result<()>;

    /// Discards the whole index, so that `apply` builds it anew.
    fn rebuild(&mut self, reader: &Reader<'_>) -> Result<()>;

    /// About how long `apply` would take now.
    fn pending_work(&self) -> Duration;

    /// Writes the changes, just before the commit.
    fn apply(&mut self, reader: &Reader<'_>) -> Result<()>;
}
