//! The interface between ranking and a back end's search index.
//!
//! The index supplies candidate rows and statistics. `recall` scores the candidates, so that every
//! back end ranks alike.

use std::time::Duration;

use super::criteria::Criteria;
use super::tables::{PassageFilter, SessionPositions};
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
    /// Candidates are selected separately for each of these. The first is the search's filter, and
    /// the others narrow it.
    pub criteria: &'a [Criteria],
    /// What takes the place of `criteria` in a search of passages.
    pub passages: &'a [PassageFilter],
    pub now: Timestamp,
    /// Empty for a search by vector alone.
    pub terms: &'a [QueryTerm],
    pub vector: Option<&'a QueryVector>,
    #[cfg_attr(not(feature = "hnsw"), allow(dead_code))]
    pub settings: ProjectSettings<'a>,
}

/// The rows of one project that may be hits.
pub struct Candidates {
    pub project: ProjectId,
    /// The rows with the highest BM25 scores.
    pub by_keywords: Vec<Row>,
    /// More rows than were asked for, unordered. They very likely include the nearest ones.
    pub by_vector: Vec<Row>,
}

/// Totals over all vectors of the searched projects.
#[derive(Default)]
pub struct VectorStatistics {
    pub sum: Vec<f32>,
    pub count: usize,
    /// Fragments that have no vector yet.
    pub waiting: u64,
}

/// A back end's index for keyword and vector search.
pub trait SearchIndex {
    /// Starts a search of the reader's corpus, on its snapshot.
    fn search<'a>(
        &'a self,
        reader: &'a Reader<'a>,
        query: &'a IndexQuery<'a>,
    ) -> Result<Box<dyn IndexSearch + 'a>>;

    /// Whether this process has not searched yet, in which case `preload` saves time.
    fn is_cold(&self) -> bool;

    /// Loads in advance what a search of these projects will need. Fails if that data is damaged.
    fn preload(&self, reader: &Reader<'_>, projects: &[ProjectId], with_terms: bool) -> Result<()>;

    /// The project's rows, of any status, that have all the terms of one of the sets.
    fn rows_with_all_terms(
        &self,
        reader: &Reader<'_>,
        project: ProjectId,
        sets: &[Vec<u64>],
    ) -> Result<Vec<Row>>;
}

/// One search. Each method takes many rows at once, so that it costs at most one statement.
pub trait IndexSearch {
    /// The scorer for the query's terms, with statistics of the searched projects alone.
    fn bm25(&self) -> Option<&Bm25<'_>>;

    fn vector_statistics(&self) -> VectorStatistics;

    /// For each of the query's criteria and projects: the `by_keywords` best keyword matches, and a
    /// set of rows that includes the `by_vector` nearest.
    fn candidates(&self, by_keywords: usize, by_vector: usize) -> Result<Vec<Candidates>>;

    /// How well each passage of each row matches the query's terms.
    fn keyword_matches(&self, rows: &[(ProjectId, Row)]) -> Result<Vec<Vec<KeywordMatch>>>;

    /// Calls `visit` with the stored vectors of each row that has any.
    fn visit_vectors(
        &self,
        rows: &[(ProjectId, Row)],
        visit: &mut dyn FnMut(Row, &[u8]),
    ) -> Result<()>;

    /// `Reader::session_positions`. `adjacent_rows` will next be asked for `all_seeds`, so a server
    /// fetches those, and all that scores them, in the same round trip.
    fn session_positions(
        &self,
        reader: &Reader<'_>,
        (rows, seeds): (&[Row], &[Row]),
        _all_seeds: &[(ProjectId, Row)],
    ) -> Result<SessionPositions> {
        reader.session_positions(rows, seeds)
    }

    /// For each row, the rows that were stored just before and after it in the same project.
    fn adjacent_rows(&self, rows: &[(ProjectId, Row)]) -> Result<Vec<[Option<Row>; 2]>>;

    /// Keeps the rows that pass the search's filter.
    fn retain_matching(&self, rows: &mut Vec<(ProjectId, Row)>) -> Result<()>;

    /// Whether any of the project's fragments has a session or a peer.
    fn has_sessions_or_peers(&self, project: ProjectId) -> bool;
}

/// Keeps the index in step with one write transaction.
pub trait IndexUpdate {
    /// A row was inserted. Passing `terms` avoids analysing its text while the lock is held.
    fn row_added(&mut self, project: ProjectId, row: Row, terms: Option<Vec<Terms>>);

    /// The row has new text, has left or joined the project, or is about to be deleted.
    fn terms_changed(&mut self, reader: &Reader<'_>, project: ProjectId, row: Row) -> Result<()>;

    fn vectors_changed(&mut self, reader: &Reader<'_>, project: ProjectId, row: Row) -> Result<()>;

    fn drop_project(&mut self, reader: &Reader<'_>, project: ProjectId) -> Result<()>;

    fn drop_model(&mut self, reader: &Reader<'_>, model: ModelId) -> Result<()>;

    /// Discards the whole index, so that `apply` rebuilds it.
    fn rebuild(&mut self, reader: &Reader<'_>) -> Result<()>;

    /// An estimate of how long `apply` would take.
    fn pending_work(&self) -> Duration;

    /// Writes the changes, just before the commit.
    fn apply(&mut self, reader: &Reader<'_>) -> Result<()>;
}
