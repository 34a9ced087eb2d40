//! What one process keeps of a store's index between queries, checked against each snapshot.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::selection::Selection;
use super::sign_block::SignBlock;
use super::term_block::TermBlock;
use crate::model::{ModelId, ProjectId, Row, Vectors};
use crate::storage::sqlite::blocks::BlockId;
use crate::storage::tables::Criteria;
use crate::storage::transaction::Reader;
use crate::support::fork::lock;
use crate::support::{Result, Timestamp};
use crate::text::analyzer::Terms;

const SELECTIONS_KEPT: usize = 32;
const QUERIES_BEFORE_HOLDING: u64 = 20;
/// The most that one project's int8 vectors may take in memory.
const MAX_HELD_BYTES: usize = 128 << 20;

/// One project's terms in one snapshot.
#[derive(Default)]
pub struct TermIndex {
    changes: i64,
    sealed: Vec<(BlockId, Arc<TermBlock>)>,
    tail: Vec<TermBlock>,
    /// The change that last wrote each row of the tail.
    tail_changes: HashMap<Row, i64>,
    pub rows: usize,
    pub total_length: u64,
}

impl TermIndex {
    /// In ascending order of row.
    pub fn blocks(&self) -> impl Iterator<Item = &TermBlock> {
        self.sealed
            .iter()
            .map(|(_, block)| block.as_ref())
            .chain(&self.tail)
    }

    fn read(reader: &Reader<'_>, project: ProjectId, earlier: &Self) -> Result<Self> {
        let sealed = reuse(reader.term_block_ids(project)?, &earlier.sealed, |id| {
            reader.term_block(id)
        })?;
        let mut known: HashMap<Row, Terms> =
            earlier.tail.iter().flat_map(TermBlock::entries).collect();
        let tail_rows = reader.tail(project)?;
        let mut entries = Vec::new();
        for (row, changed) in &tail_rows {
            let terms = match known
                .remove(row)
                .filter(|_| earlier.tail_changes.get(row) == Some(changed))
            {
                Some(terms) => terms,
                None => Terms::of(&reader.content(*row)?.unwrap_or_default()),
            };
            entries.push((*row, terms));
        }
        let tail = entries.chunks(1024).map(TermBlock::build).collect();
        let mut index = Self {
            changes: reader.state.changes,
            sealed,
            tail,
            tail_changes: tail_rows.into_iter().collect(),
            ..Self::default()
        };
        index.rows = index.blocks().map(|block| block.rows.len()).sum();
        index.total_length = index
            .blocks()
            .flat_map(|block| &block.lengths)
            .map(|length| u64::from(*length))
            .sum();
        Ok(index)
    }
}

/// One project's vectors of one model, in one snapshot.
#[derive(Default)]
pub struct SignIndex {
    changes: i64,
    model: ModelId,
    pub sealed: Vec<(BlockId, Arc<SignBlock>)>,
    last_rows: Vec<Row>,
    /// Shared by the snapshots of one project.
    queries: Arc<AtomicU64>,
    /// Few enough to be scored exactly.
    pub tail: Vec<(Row, Vec<u8>)>,
    /// Vectors in the sealed blocks.
    pub vectors: usize,
    /// Fragments that have no vector yet.
    pub waiting: u64,
    /// The sum of all its vectors, and their number.
    pub sum: (Vec<f32>, usize),
}

impl SignIndex {
    /// Hands `read` the stored vectors of each of the rows that has some, from memory where they are held.
    pub fn with_vectors<T>(
        &self,
        reader: &Reader<'_>,
        rows: impl IntoIterator<Item = Row>,
        mut read: impl FnMut(Row, &[u8]) -> T,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        let mut unheld = Vec::new();
        for row in rows {
            let covering = self
                .sealed
                .get(self.last_rows.partition_point(|last| *last < row));
            match covering.and_then(|(_, block)| block.held_vectors(row)) {
                Some(vectors) => results.push(read(row, vectors)),
                None => unheld.push(row),
            }
        }
        results.extend(reader.with_vectors(self.model, unheld, read)?);
        Ok(results)
    }

    /// Counts a query. In a process that keeps querying, each one reads another block's vectors into memory.
    pub fn warm(&self, reader: &Reader<'_>) -> Result<()> {
        let is_worthwhile = self.queries.fetch_add(1, Ordering::Relaxed) >= QUERIES_BEFORE_HOLDING
            && self.vectors * self.sum.0.len() <= MAX_HELD_BYTES;
        // The last block is left out, since it is rewritten as it grows.
        let settled = &self.sealed[..self.sealed.len().saturating_sub(1)];
        if let Some((_, block)) = settled
            .iter()
            .filter(|_| is_worthwhile)
            .find(|(_, block)| block.held.get().is_none())
        {
            let mut held =
                Vec::with_capacity(block.rows.len() * Vectors::bytes_each(block.centre.len()));
            reader.with_vectors(
                self.model,
                block.rows.chunk_by(|a, b| a == b).map(|run| run[0]),
                |_, data| held.extend_from_slice(data),
            )?;
            let is_whole = held.len() == block.rows.len() * Vectors::bytes_each(block.centre.len());
            block
                .held
                .get_or_init(|| if is_whole { held } else { Vec::new() });
        }
        Ok(())
    }

    fn read(reader: &Reader<'_>, project: ProjectId, earlier: &Self) -> Result<Self> {
        let model = reader.config.model.id;
        let sealed = reuse(
            reader.sign_block_ids(project, model)?,
            &earlier.sealed,
            |id| reader.sign_block(id),
        )?;
        let tail = reader.with_vectors(
            model,
            reader.tail(project)?.into_iter().map(|(row, _)| row),
            |row, data| (row, data.to_vec()),
        )?;
        let vectors = sealed.iter().map(|(_, block)| block.rows.len()).sum();
        let width = reader.config.model.width.unwrap_or(0);
        let mut sum = (vec![0.0; width], vectors);
        for (_, block) in &sealed {
            sum.0
                .iter_mut()
                .zip(&block.centre)
                .for_each(|(sum, centre)| *sum += centre * block.rows.len() as f32);
        }
        for (scale, numbers) in tail
            .iter()
            .flat_map(|(_, data)| Vectors::chunks(data, width))
        {
            sum.0
                .iter_mut()
                .zip(numbers)
                .for_each(|(sum, number)| *sum += f32::from(*number as i8) * scale);
            sum.1 += 1;
        }
        Ok(Self {
            changes: reader.state.changes,
            model,
            sum,
            last_rows: sealed
                .iter()
                .map(|(_, block)| block.rows.last().copied().unwrap_or(0))
                .collect(),
            queries: earlier.queries.clone(),
            sealed,
            tail,
            vectors,
            waiting: reader.waiting_count(model, Some(project))?,
        })
    }
}

fn reuse<B>(
    ids: Vec<BlockId>,
    earlier: &[(BlockId, Arc<B>)],
    read: impl Fn(BlockId) -> Result<B>,
) -> Result<Vec<(BlockId, Arc<B>)>> {
    let known: HashMap<_, _> = earlier.iter().map(|(id, block)| (*id, block)).collect();
    let block = |id| {
        Ok((
            id,
            known
                .get(&id)
                .map_or_else(|| read(id).map(Arc::new), |block| Ok(Arc::clone(block)))?,
        ))
    };
    ids.into_iter().map(block).collect()
}

#[derive(Default)]
pub struct IndexCache {
    terms: Mutex<HashMap<ProjectId, Arc<TermIndex>>>,
    signs: Mutex<HashMap<ProjectId, Arc<SignIndex>>>,
    /// Most recently used last.
    selections: Mutex<Vec<(ProjectId, Criteria, Arc<Selection>)>>,
    #[cfg(feature = "hnsw")]
    graphs: Mutex<HashMap<ProjectId, Arc<crate::storage::sqlite::index::graph::Graph>>>,
}

impl IndexCache {
    /// Whether no search has run yet.
    pub fn is_cold(&self) -> bool {
        lock(&self.selections).is_empty()
    }

    pub fn terms(&self, reader: &Reader<'_>, project: ProjectId) -> Result<Arc<TermIndex>> {
        let mut cache = lock(&self.terms);
        let index = cache.entry(project).or_default();
        if index.changes != reader.state.changes {
            *index = Arc::new(TermIndex::read(reader, project, index)?);
        }
        Ok(index.clone())
    }

    pub fn signs(&self, reader: &Reader<'_>, project: ProjectId) -> Result<Arc<SignIndex>> {
        let mut cache = lock(&self.signs);
        let index = cache.entry(project).or_default();
        if (index.changes, index.model) != (reader.state.changes, reader.config.model.id) {
            *index = Arc::new(SignIndex::read(reader, project, index)?);
        }
        Ok(index.clone())
    }

    pub fn selection(
        &self,
        reader: &Reader<'_>,
        project: ProjectId,
        criteria: &Criteria,
        now: Timestamp,
    ) -> Result<Arc<Selection>> {
        let is_same = |(known_project, known, _): &(ProjectId, Criteria, _)| {
            *known_project == project && known == criteria
        };
        let earlier = lock(&self.selections)
            .iter()
            .find(|entry| is_same(entry))
            .map(|entry| entry.2.clone());
        let selection = match earlier {
            Some(earlier) if earlier.is_current(reader, now) => earlier,
            earlier => Arc::new(Selection::read(
                reader,
                project,
                criteria,
                now,
                earlier.as_deref(),
            )?),
        };
        let mut cache = lock(&self.selections);
        cache.retain(|entry| !is_same(entry));
        if cache.len() >= SELECTIONS_KEPT {
            cache.remove(0);
        }
        cache.push((project, criteria.clone(), selection.clone()));
        Ok(selection)
    }

    #[cfg(feature = "hnsw")]
    pub fn graph(
        &self,
        project: ProjectId,
        model: ModelId,
    ) -> Arc<crate::storage::sqlite::index::graph::Graph> {
        let mut graphs = lock(&self.graphs);
        let graph = graphs
            .entry(project)
            .or_insert_with(|| Arc::new(crate::storage::sqlite::index::graph::Graph::new(model)));
        if graph.model() != model {
            *graph = Arc::new(crate::storage::sqlite::index::graph::Graph::new(model));
        }
        graph.clone()
    }
}
