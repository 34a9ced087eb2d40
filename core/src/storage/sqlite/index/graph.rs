//! A usearch HNSW graph over one project's sealed blocks, held in memory and built in the
//! background.
//!
//! The graph records which blocks it covers. A search uses the graph for those and scans the
//! others, so results are complete while it is being built and while it lags behind a writer.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, RwLock, Weak};

use usearch::{Index, IndexOptions, MetricKind, ScalarKind};

use super::selection::Selection;
use super::snapshot::SignIndex;
use super::update::BlockId;
use crate::model::{ModelId, QueryVector, Row, Vectors};
use crate::storage::backend::Backend;

/// A key is `row << PASSAGE_BITS | passage`.
const PASSAGE_BITS: u32 = 16;
/// How many rows are added each time the lock is held, so that it is never held for long.
const ADDS_PER_LOCK: usize = 4;

pub struct Graph {
    model: ModelId,
    queries: AtomicU64,
    is_building: AtomicBool,
    built: RwLock<Option<Built>>,
}

struct Built {
    index: Index,
    /// A checksum of each vector in the graph, by key.
    members: HashMap<u64, u32>,
    blocks: HashSet<BlockId>,
}

/// The rows that the graph found, and the blocks that it covers.
pub struct Neighbours {
    pub rows: Vec<Row>,
    pub blocks: HashSet<BlockId>,
}

impl Graph {
    pub(in crate::storage) fn new(model: ModelId) -> Self {
        Self {
            model,
            queries: AtomicU64::new(0),
            is_building: AtomicBool::new(false),
            built: RwLock::new(None),
        }
    }

    pub(in crate::storage) fn model(&self) -> ModelId {
        self.model
    }

    /// Counts a query, and returns how many there have been.
    pub fn count_query(&self) -> u64 {
        self.queries.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// The selected rows nearest to the query. `None` while the graph is empty or is being written
    /// to.
    pub fn search(
        &self,
        query: &QueryVector,
        selection: &Selection,
        count: usize,
    ) -> Option<Neighbours> {
        let built = self.built.try_read().ok()?;
        let built = built.as_ref().filter(|built| !built.blocks.is_empty())?;
        let mut stored = Vectors::default();
        stored.push(&query.unit);
        let (_, numbers) = Vectors::each(&stored.0, query.width()).next()?;
        let row_of = |key: u64| (key >> PASSAGE_BITS) as Row;
        let count = count.min(built.members.len());
        let found = built
            .index
            .filtered_search(&signed(numbers), count, |key| {
                selection.contains(row_of(key))
            })
            .ok()?;
        Some(Neighbours {
            rows: found.keys.into_iter().map(row_of).collect(),
            blocks: built.blocks.clone(),
        })
    }

    /// Starts a thread that adds the blocks which the graph lacks, unless one is already running.
    pub fn catch_up(
        self: &Arc<Self>,
        database: &Weak<dyn Backend>,
        signs: &Arc<SignIndex>,
        width: usize,
    ) {
        let is_current =
            |built: &Built| signs.sealed.iter().all(|(id, _)| built.blocks.contains(id));
        if self
            .built
            .try_read()
            .is_ok_and(|built| built.as_ref().is_some_and(is_current))
            || self.is_building.swap(true, Ordering::SeqCst)
        {
            return;
        }
        let graph = Arc::downgrade(self);
        let database = database.clone();
        let signs = signs.clone();
        let work = move || {
            // After a failure, searches keep scanning the remaining blocks, with the same results.
            build(&graph, &database, &signs, width);
            graph
                .upgrade()
                .inspect(|graph| graph.is_building.store(false, Ordering::SeqCst));
        };
        if std::thread::Builder::new()
            .name("memcore-hnsw".into())
            .spawn(work)
            .is_err()
        {
            self.is_building.store(false, Ordering::SeqCst);
        }
    }
}

fn signed(numbers: &[u8]) -> Vec<i8> {
    numbers.iter().map(|byte| *byte as i8).collect()
}

/// Adds the missing blocks. It holds strong references to the graph and the store only briefly, so
/// it ends soon after either is dropped.
fn build(
    graph: &Weak<Graph>,
    database: &Weak<dyn Backend>,
    signs: &SignIndex,
    width: usize,
) -> Option<()> {
    let edit = |change: &mut dyn FnMut(&mut Built) -> Option<()>| {
        let graph = graph.upgrade()?;
        let mut built = graph.built.write().ok()?;
        if built.is_none() {
            *built = Some(Built::new(width)?);
        }
        change(built.as_mut()?)
    };
    let model = graph.upgrade()?.model;
    let mut covered = HashSet::new();
    edit(&mut |built| {
        covered.clone_from(&built.blocks);
        Some(())
    })?;
    for (id, block) in signs.sealed.iter().filter(|(id, _)| !covered.contains(id)) {
        let rows = block.distinct_rows();
        let stored = database
            .upgrade()?
            .read(|reader| reader.vectors_of(model, &rows))
            .ok()?;
        for batch in stored.chunks(ADDS_PER_LOCK) {
            edit(&mut |built| {
                batch
                    .iter()
                    .try_for_each(|(row, data)| built.put(*row, data, width))
            })?;
        }
        edit(&mut |built| {
            built.blocks.insert(*id);
            Some(())
        })?;
    }
    edit(&mut |built| built.prune(signs))
}

impl Built {
    fn new(width: usize) -> Option<Self> {
        let options = IndexOptions {
            dimensions: width,
            metric: MetricKind::Cos,
            quantization: ScalarKind::I8,
            connectivity: 16,
            expansion_add: 96,
            expansion_search: 128,
            multi: false,
        };
        Some(Self {
            index: Index::new(&options).ok()?,
            members: HashMap::new(),
            blocks: HashSet::new(),
        })
    }

    fn put(&mut self, row: Row, data: &[u8], width: usize) -> Option<()> {
        for (passage, (_, numbers)) in Vectors::each(data, width)
            .enumerate()
            .take(1 << PASSAGE_BITS)
        {
            let key = (row as u64) << PASSAGE_BITS | passage as u64;
            let checksum = crc32fast::hash(numbers);
            match self.members.get(&key) {
                Some(known) if *known == checksum => continue,
                Some(_) => drop(self.index.remove(key).ok()?),
                None => {}
            }
            if self.index.size() + 1 >= self.index.capacity() {
                self.index
                    .reserve((self.index.capacity() * 3 / 2).max(4096))
                    .ok()?;
            }
            self.index.add(key, &signed(numbers)).ok()?;
            self.members.insert(key, checksum);
        }
        Some(())
    }

    /// Drops the blocks and vectors that the store no longer has.
    fn prune(&mut self, signs: &SignIndex) -> Option<()> {
        self.blocks = signs.sealed.iter().map(|(id, _)| *id).collect();
        if self.members.len() > signs.sealed_vectors {
            let runs = signs
                .sealed
                .iter()
                .flat_map(|(_, block)| block.rows.chunk_by(|a, b| a == b));
            let live: HashSet<u64> = runs
                .flat_map(|run| {
                    (0..run.len() as u64).map(|passage| (run[0] as u64) << PASSAGE_BITS | passage)
                })
                .collect();
            for (key, _) in self.members.extract_if(|key, _| !live.contains(key)) {
                self.index.remove(key).ok()?;
            }
        }
        Some(())
    }
}
