//! Reads the index's blocks, with one statement to list them and one to load those that are new.

use std::collections::HashMap;
use std::sync::Arc;

use super::sign_block::SignBlock;
use super::term_block::TermBlock;
use super::update::BlockId;
use crate::model::{ProjectId, Row};
use crate::storage::corpus::{Corpus, Tables};
use crate::storage::tables::{LAST_ROW, slot};
use crate::storage::transaction::Reader;
use crate::storage::value::Columns;
use crate::support::{Error, ErrorKind, Result};
use crate::text::analyzer::Terms;

/// What one project's index is made of, in one snapshot.
#[derive(Default)]
pub struct Layout {
    /// In ascending order of row.
    pub term_blocks: Vec<BlockId>,
    pub sign_blocks: Vec<BlockId>,
    /// The rows past the last block, each with the change that last wrote it.
    pub tail: Vec<(Row, i64)>,
    /// How many fragments have no vector yet. Counted only for a search with a vector.
    pub waiting: u64,
    pub has_sessions_or_peers: bool,
}

/// Each result row holds a project, the kind of entry, a sort key and a value.
fn layouts_query(tables: Tables) -> String {
    let Tables {
        texts,
        waiting,
        term_blocks,
        sign_blocks,
        ..
    } = tables;
    format!(
        "SELECT value, 'terms', last_row, id FROM rarray(?1) CROSS JOIN {term_blocks}
         WHERE project = value
         UNION ALL SELECT value, 'signs', last_row, id FROM rarray(?1) CROSS JOIN {sign_blocks}
         WHERE project = value AND model = ?2
         UNION ALL SELECT value, 'tail', row, changed FROM rarray(?1) CROSS JOIN {texts}
         WHERE project = value
             AND row > ifnull((SELECT max(last_row) FROM {term_blocks} WHERE project = value), 0)
         UNION ALL SELECT value, 'waiting', 0, (
             SELECT count(*) FROM {waiting} WHERE slot BETWEEN ?3 AND ?3 | ?4
                 AND (SELECT project FROM {texts} WHERE row = slot & ?4) = value
         ) FROM rarray(?1) WHERE ?5
         UNION ALL SELECT value, 'sessions', 0,
             EXISTS (SELECT 1 FROM {texts} WHERE project = value AND session IS NOT NULL)
             OR EXISTS (SELECT 1 FROM {texts} WHERE project = value AND peer IS NOT NULL)
         FROM rarray(?1)"
    )
}

pub fn read_layouts(
    reader: &Reader<'_>,
    projects: &[ProjectId],
    counts_waiting: bool,
) -> Result<HashMap<ProjectId, Layout>> {
    let model = reader.config.model.id;
    // A backlog of passages can be large, and counting it would slow every prompt.
    let params = (
        projects,
        model,
        slot(model, 0),
        LAST_ROW,
        counts_waiting && reader.corpus == Corpus::Fragments,
    );
    let mut rows: Vec<(ProjectId, String, Row, i64)> =
        reader
            .sql
            .all(&layouts_query(reader.tables()), params, |row| row.tuple())?;
    rows.sort_by_key(|(_, _, sort_key, _)| *sort_key);
    let mut layouts = HashMap::<ProjectId, Layout>::new();
    for (project, kind, sort_key, value) in rows {
        let layout = layouts.entry(project).or_default();
        match kind.as_str() {
            "terms" => layout.term_blocks.push(value),
            "signs" => layout.sign_blocks.push(value),
            "tail" => layout.tail.push((sort_key, value)),
            "waiting" => layout.waiting = value.unsigned_abs(),
            _ => layout.has_sessions_or_peers = value != 0,
        }
    }
    Ok(layouts)
}

/// The parts of the index that the cache lacks.
#[derive(Default)]
pub struct Missing {
    pub term_blocks: Vec<BlockId>,
    pub sign_blocks: Vec<BlockId>,
    pub tail_terms: Vec<Row>,
    pub tail_vectors: Vec<Row>,
}

/// Decoded blocks, and the terms and vectors of tail rows.
#[derive(Default)]
pub struct Parts {
    pub term_blocks: HashMap<BlockId, Arc<TermBlock>>,
    pub sign_blocks: HashMap<BlockId, Arc<SignBlock>>,
    pub tail_terms: HashMap<Row, Vec<Terms>>,
    pub tail_vectors: HashMap<Row, Vec<u8>>,
}

fn parts_query(tables: Tables) -> String {
    let Tables {
        texts,
        vectors,
        term_blocks,
        sign_blocks,
        ..
    } = tables;
    format!(
        "SELECT 'terms', id, data FROM rarray(?1) CROSS JOIN {term_blocks} WHERE id = value
         UNION ALL SELECT 'signs', id, data FROM rarray(?2) CROSS JOIN {sign_blocks}
         WHERE id = value
         UNION ALL SELECT 'text', row, content FROM rarray(?3) CROSS JOIN {texts} WHERE row = value
         UNION ALL SELECT 'vector', value, data FROM rarray(?4) CROSS JOIN {vectors}
         WHERE slot = ?5 | value"
    )
}

impl Parts {
    pub fn load(&mut self, reader: &Reader<'_>, missing: &Missing) -> Result<()> {
        let params = (
            &missing.term_blocks[..],
            &missing.sign_blocks[..],
            &missing.tail_terms[..],
            &missing.tail_vectors[..],
            slot(reader.config.model.id, 0),
        );
        reader
            .sql
            .each(&parts_query(reader.tables()), params, |row| {
                let (kind, id): (String, i64) = row.tuple()?;
                match kind.as_str() {
                    "terms" => {
                        self.term_blocks.insert(id, decode(row, TermBlock::decode)?);
                    }
                    "signs" => {
                        self.sign_blocks.insert(id, decode(row, SignBlock::decode)?);
                    }
                    "text" => {
                        self.tail_terms
                            .insert(id, reader.corpus.terms(&row.get::<String>(2)?));
                    }
                    _ => {
                        self.tail_vectors.insert(id, row.blob(2)?.to_vec());
                    }
                }
                Ok(())
            })
    }
}

fn decode<T>(row: &dyn Columns, decode: fn(&[u8]) -> Option<T>) -> Result<Arc<T>> {
    row.blob(2)
        .ok()
        .and_then(decode)
        .map(Arc::new)
        .ok_or_else(damaged_index)
}

pub fn damaged_index() -> Error {
    Error::new(
        ErrorKind::Corrupt,
        "the search index is damaged; run `reindex(rebuild=true)`",
    )
}
