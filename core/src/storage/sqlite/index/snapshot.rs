//! One project's index in one snapshot, decoded and held in memory.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::load::{Layout, Missing, Parts, damaged_index};
use super::sign_block::SignBlock;
use super::term_block::{Gathering, TermBlock};
use super::update::BlockId;
use crate::model::{ModelId, Row, Vectors};
use crate::storage::search_index::VectorStatistics;
use crate::storage::transaction::Reader;
use crate::support::Result;

/// A process starts to cache a project's int8 vectors after this many queries.
const QUERIES_BEFORE_CACHING: u64 = 20;
/// The most memory that one project's cached int8 vectors may use.
const MAX_CACHED_BYTES: usize = 128 << 20;

/// A project's terms.
#[derive(Default)]
pub struct TermIndex {
    changes: i64,
    /// In ascending order of row: the sealed blocks, then blocks built in memory for the tail.
    pub blocks: Vec<Arc<TermBlock>>,
    sealed_ids: Vec<BlockId>,
    /// The change that last wrote each row of the tail.
    tail_changes: HashMap<Row, i64>,
    pub passages: usize,
    /// The last row of each block.
    last_rows: Vec<Row>,
    pub total_length: u64,
    pub has_sessions_or_peers: bool,
}

impl TermIndex {
    pub fn is_current(&self, reader: &Reader<'_>) -> bool {
        self.changes == reader.state.changes
    }

    /// Puts what is still valid for `layout` into `parts`, and lists the rest in `missing`.
    pub fn reuse(&self, layout: &Layout, parts: &mut Parts, missing: &mut Missing) {
        parts.term_blocks.extend(
            self.sealed_ids
                .iter()
                .copied()
                .zip(self.blocks.iter().cloned()),
        );
        missing.term_blocks.extend(
            layout
                .term_blocks
                .iter()
                .filter(|id| !parts.term_blocks.contains_key(id)),
        );
        let tail_blocks = &self.blocks[self.sealed_ids.len()..];
        let mut known: HashMap<_, _> = tail_blocks
            .iter()
            .flat_map(|block| block.entries())
            .collect();
        for (row, changed) in &layout.tail {
            match known
                .remove(row)
                .filter(|_| self.tail_changes.get(row) == Some(changed))
            {
                Some(terms) => drop(parts.tail_terms.insert(*row, terms)),
                None => missing.tail_terms.push(*row),
            }
        }
    }

    pub fn build(reader: &Reader<'_>, layout: &Layout, parts: &mut Parts) -> Result<Self> {
        let mut blocks = take_blocks(&layout.term_blocks, &mut parts.term_blocks)?;
        let mut tail = Gathering::default();
        let mut add_block = |entries: &[_]| -> Result<()> {
            blocks.extend((!entries.is_empty()).then(|| Arc::new(TermBlock::build(entries))));
            Ok(())
        };
        for entry in layout
            .tail
            .iter()
            .filter_map(|(row, _)| parts.tail_terms.remove_entry(row))
        {
            tail.push(entry, &mut add_block)?;
        }
        add_block(&tail.entries)?;
        Ok(Self {
            changes: reader.state.changes,
            sealed_ids: layout.term_blocks.clone(),
            tail_changes: layout.tail.iter().copied().collect(),
            passages: blocks.iter().map(|block| block.rows.len()).sum(),
            last_rows: blocks
                .iter()
                .map(|block| block.rows.last().copied().unwrap_or(0))
                .collect(),
            total_length: blocks
                .iter()
                .flat_map(|block| &block.lengths)
                .map(|length| u64::from(*length))
                .sum(),
            has_sessions_or_peers: layout.has_sessions_or_peers,
            blocks,
        })
    }

    /// The index of the block that holds the row, and the positions of the row's passages in it.
    pub fn locate(&self, row: Row) -> Option<(usize, Range<usize>)> {
        let number = self.last_rows.partition_point(|last| *last < row);
        let positions = self.blocks.get(number)?.positions_of(row);
        (!positions.is_empty()).then_some((number, positions))
    }

    /// The project's rows just before and after this one. Row numbers are shared by all projects,
    /// so they have gaps.
    pub fn adjacent(&self, row: Row) -> [Option<Row>; 2] {
        let Some((number, positions)) = self.locate(row) else {
            return [None; 2];
        };
        let rows = &self.blocks[number].rows;
        let before = rows[..positions.start]
            .last()
            .or_else(|| self.blocks[..number].last()?.rows.last());
        let after = rows
            .get(positions.end)
            .or_else(|| self.blocks.get(number + 1)?.rows.first());
        [before.copied(), after.copied()]
    }
}

/// A project's vectors of one model.
#[derive(Default)]
pub struct SignIndex {
    changes: i64,
    model: ModelId,
    pub sealed: Vec<(BlockId, Arc<SignBlock>)>,
    /// The last row of each sealed block.
    last_rows: Vec<Row>,
    /// Counts queries, across all snapshots of one project.
    queries: Arc<AtomicU64>,
    /// In ascending order of row. They are few enough to be scored exactly.
    pub tail: Vec<(Row, Vec<u8>)>,
    /// How many vectors the sealed blocks have.
    pub sealed_vectors: usize,
    pub statistics: VectorStatistics,
}

impl SignIndex {
    pub fn is_current(&self, reader: &Reader<'_>) -> bool {
        (self.changes, self.model) == (reader.state.changes, reader.config.model.id)
    }

    /// Puts what is still valid for `layout` into `parts`, and lists the rest in `missing`.
    pub fn reuse(&self, layout: &Layout, parts: &mut Parts, missing: &mut Missing) {
        parts.sign_blocks.extend(self.sealed.iter().cloned());
        missing.sign_blocks.extend(
            layout
                .sign_blocks
                .iter()
                .filter(|id| !parts.sign_blocks.contains_key(id)),
        );
        missing
            .tail_vectors
            .extend(layout.tail.iter().map(|(row, _)| row));
    }

    /// Builds the index for the reader's snapshot, carrying over this one's query count.
    pub fn rebuild(&self, reader: &Reader<'_>, layout: &Layout, parts: &mut Parts) -> Result<Self> {
        let blocks = take_blocks(&layout.sign_blocks, &mut parts.sign_blocks)?;
        let tail: Vec<_> = layout
            .tail
            .iter()
            .filter_map(|(row, _)| parts.tail_vectors.remove_entry(row))
            .collect();
        let sealed_vectors = blocks.iter().map(|block| block.rows.len()).sum();
        let width = reader.config.model.width.unwrap_or(0);
        let mut statistics = VectorStatistics {
            sum: vec![0.0; width],
            count: sealed_vectors,
            waiting: layout.waiting,
        };
        for block in &blocks {
            for (sum, mean) in statistics.sum.iter_mut().zip(&block.centre) {
                *sum += mean * block.rows.len() as f32;
            }
        }
        for (scale, numbers) in tail.iter().flat_map(|(_, data)| Vectors::each(data, width)) {
            for (sum, number) in statistics.sum.iter_mut().zip(numbers) {
                *sum += f32::from(*number as i8) * scale;
            }
            statistics.count += 1;
        }
        Ok(Self {
            changes: reader.state.changes,
            model: reader.config.model.id,
            last_rows: blocks
                .iter()
                .map(|block| block.rows.last().copied().unwrap_or(0))
                .collect(),
            sealed: layout.sign_blocks.iter().copied().zip(blocks).collect(),
            queries: self.queries.clone(),
            tail,
            sealed_vectors,
            statistics,
        })
    }

    /// The row's int8 vectors, if they are in memory.
    pub fn cached_vectors(&self, row: Row) -> Option<&[u8]> {
        match self
            .sealed
            .get(self.last_rows.partition_point(|last| *last < row))
        {
            Some((_, block)) => block.cached_vectors(row),
            None => {
                let position = self.tail.binary_search_by_key(&row, |(row, _)| *row).ok()?;
                Some(&self.tail[position].1)
            }
        }
    }

    /// Counts a query. Once a process has made enough queries, returns the next block whose vectors
    /// should be cached.
    pub fn next_block_to_cache(&self) -> Option<&SignBlock> {
        let is_worthwhile = self.queries.fetch_add(1, Ordering::Relaxed) >= QUERIES_BEFORE_CACHING
            && self.sealed_vectors * self.statistics.sum.len() <= MAX_CACHED_BYTES;
        // The last block is left out, because it is rewritten as it grows.
        let (_, settled) = self.sealed.split_last().filter(|_| is_worthwhile)?;
        settled
            .iter()
            .map(|(_, block)| block.as_ref())
            .find(|block| block.cached.get().is_none())
    }
}

/// Reads a block's int8 vectors into memory.
pub fn cache_vectors(reader: &Reader<'_>, block: &SignBlock) -> Result<()> {
    let stored = reader.vectors_of(reader.config.model.id, &block.distinct_rows())?;
    let cached = stored
        .into_iter()
        .map(|(_, data)| data)
        .collect::<Vec<_>>()
        .concat();
    let is_complete = cached.len() == block.rows.len() * Vectors::bytes_each(block.centre.len());
    block
        .cached
        .get_or_init(|| if is_complete { cached } else { Vec::new() });
    Ok(())
}

fn take_blocks<B>(ids: &[BlockId], loaded: &mut HashMap<BlockId, Arc<B>>) -> Result<Vec<Arc<B>>> {
    ids.iter()
        .map(|id| loaded.remove(id).ok_or_else(damaged_index))
        .collect()
}
