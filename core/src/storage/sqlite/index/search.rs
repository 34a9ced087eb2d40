//! A search of the block index: BM25 for keywords, and sign bits or the graph for vectors.

use std::collections::HashSet;
use std::sync::{Arc, Weak};

use super::cache::{Halves, IndexCache, ProjectIndex};
use super::keywords::KeywordSearch;
use super::selection::Selection;
use super::sign_block::SignQuery;
use super::snapshot::cache_vectors;
use super::top_k::TopK;
use super::update::BlockId;
use crate::model::{ProjectId, QueryVector, Row};
use crate::storage::backend::Backend;
use crate::storage::search_index::{
    Candidates, IndexQuery, IndexSearch, SearchIndex, VectorStatistics,
};
use crate::storage::transaction::Reader;
use crate::support::Result;
use crate::support::fork::PerProcess;
use crate::text::{Bm25, KeywordMatch};

/// The sign scan selects at least `MIN_RESCORED` rows for exact scoring, and `RESCORED_PER_HIT` for
/// each hit requested.
const MIN_RESCORED: usize = 100;
const RESCORED_PER_HIT: usize = 8;
/// The vector width for which those two limits were measured. Fewer sign bits give a coarser
/// estimate, so narrower vectors get more candidates.
const MEASURED_WIDTH: usize = 384;

pub struct SqliteIndex {
    /// One for each corpus.
    caches: PerProcess<[IndexCache; 2]>,
    /// For the thread that builds a graph.
    #[cfg_attr(not(feature = "hnsw"), allow(dead_code))]
    backend: Weak<dyn Backend>,
}

impl SqliteIndex {
    pub fn new(backend: Weak<dyn Backend>) -> Self {
        Self {
            caches: PerProcess::new(),
            backend,
        }
    }

    pub fn clear(&self) {
        self.caches.reset();
    }
}

impl SearchIndex for SqliteIndex {
    fn search<'a>(
        &'a self,
        reader: &'a Reader<'a>,
        query: &'a IndexQuery<'a>,
    ) -> Result<Box<dyn IndexSearch + 'a>> {
        let cache = &self.caches.get()[reader.corpus as usize];
        let needed = Halves {
            terms: !query.terms.is_empty(),
            signs: query.vector.is_some(),
        };
        let indexes = cache.indexes(reader, query.projects, needed)?;
        let selections = query
            .criteria
            .iter()
            .map(|criteria| cache.selection(reader, query.projects, criteria, query.now))
            .chain(query.passages.iter().map(|filter| {
                Selection::of_passages(reader, query.projects, filter).map(Arc::new)
            }));
        Ok(Box::new(BlockSearch {
            owner: self,
            reader,
            query,
            selections: selections.collect::<Result<_>>()?,
            keywords: needed
                .terms
                .then(|| KeywordSearch::new(query.terms, &indexes)),
            indexes,
        }))
    }

    fn is_cold(&self) -> bool {
        self.caches.get().iter().all(IndexCache::is_cold)
    }

    fn preload(&self, reader: &Reader<'_>, projects: &[ProjectId], with_terms: bool) -> Result<()> {
        let needed = Halves {
            terms: with_terms,
            signs: true,
        };
        self.caches.get()[reader.corpus as usize]
            .indexes(reader, projects, needed)
            .map(drop)
    }

    fn rows_with_all_terms(
        &self,
        reader: &Reader<'_>,
        project: ProjectId,
        sets: &[Vec<u64>],
    ) -> Result<Vec<Row>> {
        let needed = Halves {
            terms: true,
            signs: false,
        };
        let indexes =
            self.caches.get()[reader.corpus as usize].indexes(reader, &[project], needed)?;
        let mut rows = Vec::new();
        for block in indexes.iter().flat_map(|index| &index.terms.blocks) {
            for terms in sets {
                rows.extend(block.rows_with_all(terms));
            }
        }
        Ok(rows)
    }
}

struct BlockSearch<'a> {
    #[cfg_attr(not(feature = "hnsw"), allow(dead_code))]
    owner: &'a SqliteIndex,
    reader: &'a Reader<'a>,
    query: &'a IndexQuery<'a>,
    /// One for each of the query's projects.
    indexes: Vec<ProjectIndex>,
    /// One for each of the query's criteria or filters.
    selections: Vec<Arc<Selection>>,
    keywords: Option<KeywordSearch<'a>>,
}

impl IndexSearch for BlockSearch<'_> {
    fn bm25(&self) -> Option<&Bm25<'_>> {
        self.keywords.as_ref().map(|keywords| &keywords.bm25)
    }

    fn vector_statistics(&self) -> VectorStatistics {
        let Some(vector) = self.query.vector else {
            return VectorStatistics::default();
        };
        let mut total = VectorStatistics {
            sum: vec![0.0; vector.width()],
            ..VectorStatistics::default()
        };
        for own in self.indexes.iter().map(|index| &index.signs.statistics) {
            for (total, sum) in total.sum.iter_mut().zip(&own.sum) {
                *total += sum;
            }
            total.count += own.count;
            total.waiting += own.waiting;
        }
        total
    }

    fn candidates(&self, by_keywords: usize, by_vector: usize) -> Result<Vec<Candidates>> {
        if self.query.vector.is_some()
            && let Some(block) = self
                .indexes
                .iter()
                .find_map(|index| index.signs.next_block_to_cache())
        {
            cache_vectors(self.reader, block)?;
        }
        let mut candidates = Vec::new();
        for selection in &self.selections {
            for (position, project) in self.query.projects.iter().enumerate() {
                let best = self
                    .keywords
                    .as_ref()
                    .map(|keywords| keywords.best(position, selection, by_keywords));
                let nearest = self
                    .query
                    .vector
                    .map(|vector| self.nearest(position, selection, vector, by_vector));
                candidates.push(Candidates {
                    project: *project,
                    by_keywords: best.unwrap_or_default(),
                    by_vector: nearest.unwrap_or_default(),
                });
            }
        }
        Ok(candidates)
    }

    fn keyword_matches(&self, rows: &[(ProjectId, Row)]) -> Result<Vec<Vec<KeywordMatch>>> {
        let score = |(project, row): &(ProjectId, Row)| {
            let position = self.position_of(*project)?;
            Some(
                self.keywords
                    .as_ref()?
                    .score(position, self.indexes[position].terms.locate(*row)?),
            )
        };
        Ok(rows
            .iter()
            .map(|row| score(row).unwrap_or_default())
            .collect())
    }

    fn visit_vectors(
        &self,
        rows: &[(ProjectId, Row)],
        visit: &mut dyn FnMut(Row, &[u8]),
    ) -> Result<()> {
        let mut on_disk = Vec::new();
        let mut cached = Vec::with_capacity(rows.len());
        for (project, row) in rows {
            match self
                .index_of(*project)
                .and_then(|index| index.signs.cached_vectors(*row))
            {
                Some(vectors) => cached.push((*row, vectors)),
                None => on_disk.push(*row),
            }
        }
        // Touching them all first lets the processor fetch them from memory at the same time.
        let lines = cached
            .iter()
            .flat_map(|(_, vectors)| vectors.iter().step_by(64));
        std::hint::black_box(lines.fold(0, |all, byte| all | byte));
        cached
            .into_iter()
            .for_each(|(row, vectors)| visit(row, vectors));
        self.reader
            .visit_vectors(self.reader.config.model.id, &on_disk, visit)
    }

    fn adjacent_rows(&self, rows: &[(ProjectId, Row)]) -> Result<Vec<[Option<Row>; 2]>> {
        let adjacent = |(project, row): &(ProjectId, Row)| {
            self.index_of(*project)
                .map_or([None; 2], |index| index.terms.adjacent(*row))
        };
        Ok(rows.iter().map(adjacent).collect())
    }

    fn retain_matching(&self, rows: &mut Vec<(ProjectId, Row)>) -> Result<()> {
        rows.retain(|(_, row)| self.selections[0].contains(*row));
        Ok(())
    }

    fn has_sessions_or_peers(&self, project: ProjectId) -> bool {
        self.index_of(project)
            .is_some_and(|index| index.terms.has_sessions_or_peers)
    }
}

impl BlockSearch<'_> {
    fn position_of(&self, project: ProjectId) -> Option<usize> {
        self.query.projects.iter().position(|own| *own == project)
    }

    fn index_of(&self, project: ProjectId) -> Option<&ProjectIndex> {
        self.position_of(project)
            .map(|position| &self.indexes[position])
    }

    /// Selected rows of one project that very likely include the `wanted` nearest.
    fn nearest(
        &self,
        position: usize,
        selection: &Selection,
        vector: &QueryVector,
        wanted: usize,
    ) -> Vec<Row> {
        let signs = &self.indexes[position].signs;
        let width_factor = MEASURED_WIDTH.div_ceil(vector.width()).pow(2);
        let budget = wanted
            .saturating_mul(RESCORED_PER_HIT)
            .max(MIN_RESCORED)
            .saturating_mul(width_factor);
        let (mut rows, in_graph) = self
            .search_graph(position, selection, vector, wanted)
            .unwrap_or_default();
        let to_scan: Vec<_> = signs
            .sealed
            .iter()
            .filter(|(id, _)| !in_graph.contains(id))
            .collect();
        #[cfg(test)]
        crate::storage::trace::record_scan(to_scan.len());
        let query = SignQuery::new(vector);
        rows.extend(TopK::among(&to_scan, budget, |(_, block), top| {
            block.scan(&query, selection, top)
        }));
        rows.extend(
            signs
                .tail
                .iter()
                .map(|(row, _)| *row)
                .filter(|row| selection.contains(*row)),
        );
        rows
    }

    /// The graph's candidates, and the blocks that need no scan because the graph covers them.
    #[cfg(feature = "hnsw")]
    fn search_graph(
        &self,
        position: usize,
        selection: &Selection,
        vector: &QueryVector,
        wanted: usize,
    ) -> Option<(Vec<Row>, HashSet<BlockId>)> {
        /// The graph is as fast as the scan at 100,000 vectors, and must be clearly faster to be
        /// worth building.
        const AUTO_VECTORS: usize = 250_000;
        const AUTO_QUERIES: u64 = 200;

        let signs = &self.indexes[position].signs;
        let choice = self
            .query
            .settings
            .lookup(crate::settings::catalog::INDEX)
            .0;
        if self.reader.corpus == crate::storage::Corpus::Passages
            || choice == "scan"
            || (choice == "auto" && signs.sealed_vectors < AUTO_VECTORS)
        {
            return None;
        }
        let graph = self.owner.caches.get()[self.reader.corpus as usize]
            .graph(self.query.projects[position], self.reader.config.model.id);
        if choice == "auto" && graph.count_query() < AUTO_QUERIES {
            return None;
        }
        // A graph search through mostly filtered-out nodes is slower and less complete than the
        // scan.
        let found = is_mostly_selected(signs, selection)
            .then(|| graph.search(vector, selection, wanted.saturating_mul(2).max(40)));
        graph.catch_up(&self.owner.backend, signs, vector.width());
        found.flatten().map(|found| (found.rows, found.blocks))
    }

    #[cfg(not(feature = "hnsw"))]
    fn search_graph(
        &self,
        _: usize,
        _: &Selection,
        _: &QueryVector,
        _: usize,
    ) -> Option<(Vec<Row>, HashSet<BlockId>)> {
        None
    }
}

/// Whether at least half of a sample of the sealed rows is selected.
#[cfg(feature = "hnsw")]
fn is_mostly_selected(
    signs: &crate::storage::sqlite::index::snapshot::SignIndex,
    selection: &Selection,
) -> bool {
    /// A prime, so that the sample does not fall in step with a filter on every nth row.
    const STRIDE: usize = 251;
    let sample = signs
        .sealed
        .iter()
        .flat_map(|(_, block)| block.rows.iter().step_by(STRIDE));
    sample
        .map(|row| if selection.contains(*row) { 1 } else { -1 })
        .sum::<i64>()
        >= 0
}
