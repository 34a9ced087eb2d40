//! What one process keeps of a store's index between queries, checked against each snapshot.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::{Selection, SignBlock, TermBlock};
use crate::fork::lock;
use crate::store::{BlockId, Criteria, ModelId, ProjectId, Reader, Row};
use crate::text::analyzer::Terms;
use crate::{Result, Timestamp};

const SELECTIONS_KEPT: usize = 32;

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
        self.sealed.iter().map(|(_, block)| block.as_ref()).chain(&self.tail)
    }

    fn read(reader: &Reader<'_>, project: ProjectId, earlier: &Self) -> Result<Self> {
        let sealed = reuse(reader.term_block_ids(project)?, &earlier.sealed, |id| reader.term_block(id))?;
        let mut known: HashMap<Row, Terms> = earlier.tail.iter().flat_map(TermBlock::entries).collect();
        let tail_rows = reader.tail(project)?;
        let mut entries = Vec::new();
        for (row, changed) in &tail_rows {
            let terms = match known.remove(row).filter(|_| earlier.tail_changes.get(row) == Some(changed)) {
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
        index.total_length = index.blocks().flat_map(|block| &block.lengths).map(|length| u64::from(*length)).sum();
        Ok(index)
    }
}

/// One project's vectors of one model, in one snapshot.
#[derive(Default)]
pub struct SignIndex {
    changes: i64,
    model: ModelId,
    pub sealed: Vec<(BlockId, Arc<SignBlock>)>,
    /// Few enough to be scored exactly.
    pub tail: Vec<(Row, Vec<u8>)>,
    /// Vectors in the sealed blocks.
    pub vectors: usize,
    /// Fragments that have no vector yet.
    pub waiting: u64,
}

impl SignIndex {
    fn read(reader: &Reader<'_>, project: ProjectId, earlier: &Self) -> Result<Self> {
        let model = reader.config.model.id;
        let sealed = reuse(reader.sign_block_ids(project, model)?, &earlier.sealed, |id| reader.sign_block(id))?;
        let tail = reader.with_vectors(model, reader.tail(project)?.into_iter().map(|(row, _)| row), |row, data| {
            (row, data.to_vec())
        })?;
        let vectors = sealed.iter().map(|(_, block)| block.rows.len()).sum();
        Ok(Self {
            changes: reader.state.changes,
            model,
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
    let block = |id| Ok((id, known.get(&id).map_or_else(|| read(id).map(Arc::new), |block| Ok(Arc::clone(block)))?));
    ids.into_iter().map(block).collect()
}

#[derive(Default)]
pub struct IndexCache {
    terms: Mutex<HashMap<ProjectId, Arc<TermIndex>>>,
    signs: Mutex<HashMap<ProjectId, Arc<SignIndex>>>,
    /// Most recently used last.
    selections: Mutex<Vec<(ProjectId, Criteria, Arc<Selection>)>>,
    #[cfg(feature = "hnsw")]
    graphs: Mutex<HashMap<ProjectId, Arc<super::Graph>>>,
}

impl IndexCache {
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
        let is_same =
            |(known_project, known, _): &(ProjectId, Criteria, _)| *known_project == project && known == criteria;
        let earlier = lock(&self.selections).iter().find(|entry| is_same(entry)).map(|entry| entry.2.clone());
        let selection = match earlier {
            Some(earlier) if earlier.is_current(reader, now) => earlier,
            earlier => Arc::new(Selection::read(reader, project, criteria, now, earlier.as_deref())?),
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
    pub fn graph(&self, project: ProjectId, model: ModelId) -> Arc<super::Graph> {
        let mut graphs = lock(&self.graphs);
        let graph = graphs.entry(project).or_insert_with(|| Arc::new(super::Graph::new(model)));
        if graph.model() != model {
            *graph = Arc::new(super::Graph::new(model));
        }
        graph.clone()
    }
}
