//! The fragments nearest to a vector: a first pass over sign bits or the graph, then exact rescoring.

use std::collections::HashSet;
use std::sync::Arc;

use super::rank::Recall;
use super::score::VectorMatch;
use crate::model::{ProjectId, QueryVector, Row};
use crate::storage::{BlockId, Selection, SignIndex, TopK};
use crate::support::Result;

/// How many estimates are checked against the stored vectors, at the least and for each hit asked for.
const MIN_RESCORED: usize = 100;
const RESCORED_PER_HIT: usize = 8;
/// The width at which those two were measured. Fewer sign bits say less, so more is rescored.
const MEASURED_WIDTH: usize = 384;
/// The scope's mean vector is judged as if there were this many more fragments on other subjects.
const CENTRE_PRIOR: f32 = 20.0;
/// The mean cosine that a query on a store's subject has to it, assumed for those.
const USUAL_AFFINITY: f32 = 0.06;

/// A query's vector, beside the mean of the vectors that it is compared with.
pub struct VectorScorer<'a> {
    query: &'a QueryVector,
    /// The mean's direction and length. Only a fused score needs it.
    centre: Option<(QueryVector, f32)>,
    /// The query's mean cosine to the scope.
    pub affinity: f32,
}

impl<'a> VectorScorer<'a> {
    pub fn new(query: &'a QueryVector, indexes: &[Arc<SignIndex>], is_fused: bool) -> Self {
        let count = indexes.iter().map(|index| index.sum.1).sum::<usize>() as f32 + CENTRE_PRIOR;
        let mut mean = vec![0.0; query.width()];
        for index in indexes {
            mean.iter_mut()
                .zip(&index.sum.0)
                .for_each(|(mean, sum)| *mean += sum / count);
        }
        let product = |other: &[f32]| mean.iter().zip(other).map(|(a, b)| a * b).sum::<f32>();
        let centre = is_fused.then(|| (QueryVector::new(&mean), product(&mean).sqrt()));
        Self {
            query,
            centre,
            affinity: product(&query.unit) + USUAL_AFFINITY * CENTRE_PRIOR / count,
        }
    }

    pub fn measure(&self, stored: &[u8]) -> VectorMatch {
        let hubness = self.centre.as_ref().map_or(0.0, |(direction, length)| {
            direction.similarity(stored) * length
        });
        VectorMatch {
            cosine: self.query.similarity(stored),
            hubness,
        }
    }
}

impl Recall<'_> {
    /// The rescored rows with their cosines, best first. They hold the nearest `wanted` with high likelihood.
    pub(super) fn nearest(
        &self,
        project: ProjectId,
        signs: &Arc<SignIndex>,
        selection: &Selection,
        vector_scorer: &VectorScorer<'_>,
        wanted: usize,
    ) -> Result<Vec<(VectorMatch, Row)>> {
        let query = vector_scorer.query;
        signs.warm(self.reader)?;
        let narrowness = MEASURED_WIDTH.div_ceil(query.width()).pow(2);
        let budget = wanted
            .saturating_mul(RESCORED_PER_HIT)
            .max(MIN_RESCORED)
            .saturating_mul(narrowness);
        let (mut rows, from_graph) = self
            .ask_graph(project, signs, selection, query, wanted)
            .unwrap_or_default();
        let unseen: Vec<_> = signs
            .sealed
            .iter()
            .filter(|(id, _)| !from_graph.contains(id))
            .collect();
        rows.extend(TopK::among(&unseen, budget, |(_, block), top| {
            block.scan(query, selection, top)
        }));
        let tail = signs
            .tail
            .iter()
            .filter(|(row, _)| selection.contains(*row));
        rows.retain(|row| signs.tail.first().is_none_or(|(first, _)| row < first));
        // In order of row, so that neighbouring vectors share a page.
        rows.sort_unstable();
        rows.dedup();
        let mut scored = signs.with_vectors(self.reader, rows, |row, data| {
            (vector_scorer.measure(data), row)
        })?;
        scored.extend(tail.map(|(row, data)| (vector_scorer.measure(data), *row)));
        scored.sort_unstable_by(|a, b| b.0.cosine.total_cmp(&a.0.cosine).then(b.1.cmp(&a.1)));
        Ok(scored)
    }

    /// The graph's candidates, and the blocks that need no scan because of them.
    #[cfg(feature = "hnsw")]
    fn ask_graph(
        &self,
        project: ProjectId,
        signs: &Arc<SignIndex>,
        selection: &Selection,
        query: &QueryVector,
        wanted: usize,
    ) -> Option<(Vec<Row>, HashSet<BlockId>)> {
        /// The graph draws level with the scan at 100,000 vectors (docs/benchmarks.md), and must clearly win to repay its build.
        const AUTO_VECTORS: usize = 250_000;
        const AUTO_QUERIES: u64 = 200;
        /// A graph search through mostly filtered-out nodes is slower and less complete than the scan.
        const MIN_SELECTED_SHARE: f32 = 0.5;

        let choice = self.settings.lookup(crate::settings::catalog::INDEX).0;
        if choice == "scan" || (choice == "auto" && signs.vectors < AUTO_VECTORS) {
            return None;
        }
        let graph = self.cache.graph(project, self.reader.config.model.id);
        if choice == "auto" && graph.count_query() < AUTO_QUERIES {
            return None;
        }
        let found = (selection.share_of(signs.vectors) >= MIN_SELECTED_SHARE)
            .then(|| graph.search(query, selection, wanted.saturating_mul(2).max(40)));
        graph.catch_up(self.database, signs, query.width());
        found.flatten().map(|found| (found.rows, found.blocks))
    }

    #[cfg(not(feature = "hnsw"))]
    fn ask_graph(
        &self,
        _: ProjectId,
        _: &Arc<SignIndex>,
        _: &Selection,
        _: &QueryVector,
        _: usize,
    ) -> Option<(Vec<Row>, HashSet<BlockId>)> {
        None
    }
}
