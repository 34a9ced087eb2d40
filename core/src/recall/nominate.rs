//! The raw signals of the best rows for a long query, for a caller that ranks them in its own way.

use super::query::Query;
use super::rank::Ranker;
use super::vector_scorer::VectorScorer;
use crate::engine::Scope;
use crate::model::{ProjectId, Row};
use crate::storage::{Criteria, IndexQuery, Reader, SearchIndex};
use crate::support::{Result, Timestamp};

/// How one row matches a query.
pub struct Nominee {
    pub row: Row,
    /// BM25, scaled so that it does not depend on the query's length.
    pub keywords: f32,
    /// The share of the query that the row has, weighted by IDF.
    pub coverage: f32,
    /// The indexes of the query's terms that the row has.
    pub terms: Vec<usize>,
    pub cosine: Option<f32>,
}

/// Searches one scope, on one snapshot.
pub struct Nominator<'a> {
    pub index: &'a dyn SearchIndex,
    pub reader: &'a Reader<'a>,
    pub scope: &'a Scope,
    pub now: Timestamp,
}

impl Nominator<'_> {
    /// The best rows by keywords and by vector, and those of `also`, if they meet the criteria.
    pub fn nominate(
        &self,
        criteria: &Criteria,
        query: &Query,
        also: &[(ProjectId, Row)],
    ) -> Result<Vec<Nominee>> {
        let index_query = IndexQuery {
            projects: &self.scope.ids(),
            criteria: std::slice::from_ref(criteria),
            passages: &[],
            now: self.now,
            terms: &query.terms,
            vector: query.vector.as_ref(),
            settings: self.reader.config.of(&self.scope.main),
        };
        let index = self.index.search(self.reader, &index_query)?;
        let statistics = index.vector_statistics();
        let scorer = |vector| VectorScorer::new(vector, &statistics, false);
        let ranker = Ranker {
            reader: self.reader,
            index: &*index,
            query,
            vector_scorer: query.vector.as_ref().map(scorer),
        };
        let mut candidates = ranker.nominated_candidates()?;
        let mut more = also.to_vec();
        more.retain(|(_, row)| candidates.iter().all(|known| known.row != *row));
        index.retain_matching(&mut more)?;
        candidates.extend(ranker.score_rows(&more, &ranker.stored_vectors(&more)?)?);
        let factor = index.bm25().map_or(0.0, |bm25| bm25.long_query_factor());
        let nominees = candidates.into_iter().map(|candidate| {
            let keywords = candidate.signals.keywords.unwrap_or_default();
            Nominee {
                row: candidate.row,
                keywords: keywords.score * factor,
                coverage: keywords.coverage,
                terms: keywords.terms,
                cosine: candidate.signals.best_cosine,
            }
        });
        Ok(nominees.collect())
    }
}
