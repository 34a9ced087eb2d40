//! Keeps the search index in step with the fragments, inside their transaction.
//!
//! A project's rows are cut into blocks by row number. Rows past the last block are its tail, which
//! has no index: readers analyse it themselves. So a write costs no index work until the tail is long
//! enough to seal, and an edit or a delete rewrites the one block that covers it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::index::{SignBlock, TermBlock};
use crate::model::{ModelId, ProjectId, Row};
use crate::storage::transaction::{Reader, Writer};
use crate::support::{Error, ErrorKind, Result};
use crate::text::analyzer;
use crate::text::analyzer::Terms;

/// Changes whenever the block does, so it serves as a cache key.
pub type BlockId = i64;
const TAIL_ROWS: i64 = 64;
const TAIL_BYTES: i64 = 64 << 10;
const BLOCK_ROWS: usize = 1024;
const BLOCK_POSTINGS: usize = 96 << 10;

/// What a transaction has done that the index does not show yet.
#[derive(Default)]
pub struct Stale {
    /// By project and last row, each block to rewrite, and whether its terms changed too.
    blocks: BTreeMap<(ProjectId, Row), bool>,
    tails: BTreeSet<ProjectId>,
    /// Rows whose indexed terms are out of date, with the new ones where they are at hand.
    rows: HashMap<Row, Option<Terms>>,
    newest_insert: Row,
}

impl Stale {
    pub fn add_row(&mut self, project: ProjectId, row: Row, terms: Option<Terms>) {
        self.tails.insert(project);
        self.rows.insert(row, terms);
        self.newest_insert = row;
    }

    pub fn blocks(&self) -> u32 {
        self.blocks.len() as u32
    }
}

fn damaged_index() -> Error {
    Error::new(
        ErrorKind::Corrupt,
        "the search index is damaged; run `memcore reindex --rebuild`",
    )
}

impl Reader<'_> {
    pub fn term_block_ids(&self, project: ProjectId) -> Result<Vec<BlockId>> {
        self.column(
            "SELECT id FROM term_blocks WHERE project = ? ORDER BY last_row",
            [project],
        )
    }

    pub fn sign_block_ids(&self, project: ProjectId, model: ModelId) -> Result<Vec<BlockId>> {
        self.column(
            "SELECT id FROM sign_blocks WHERE project = ? AND model = ? ORDER BY last_row",
            (project, model),
        )
    }

    pub fn term_block(&self, id: BlockId) -> Result<TermBlock> {
        self.decode_block(
            "SELECT data FROM term_blocks WHERE id = ?",
            id,
            TermBlock::decode,
        )
    }

    pub fn sign_block(&self, id: BlockId) -> Result<SignBlock> {
        self.decode_block(
            "SELECT data FROM sign_blocks WHERE id = ?",
            id,
            SignBlock::decode,
        )
    }

    fn decode_block<T>(
        &self,
        query: &str,
        id: BlockId,
        decode: fn(&[u8]) -> Option<T>,
    ) -> Result<T> {
        self.first(query, [id], |row| {
            Ok(row.get_ref(0)?.as_blob().ok().and_then(decode))
        })?
        .flatten()
        .ok_or_else(damaged_index)
    }

    /// The rows past the last block, each with the change that last wrote it.
    pub fn tail(&self, project: ProjectId) -> Result<Vec<(Row, i64)>> {
        let sealed = self.last_sealed_row(project, Row::MAX)?;
        self.all(
            "SELECT row, changed FROM fragments WHERE project = ? AND row > ? ORDER BY row",
            (project, sealed),
            |row| row.try_into(),
        )
    }

    /// Where the last block that ends before `row` ends.
    fn last_sealed_row(&self, project: ProjectId, row: Row) -> Result<Row> {
        Ok(self
            .value(
                "SELECT max(last_row) FROM term_blocks WHERE project = ? AND last_row < ?",
                (project, row),
            )?
            .unwrap_or(0))
    }

    fn rows_between(&self, project: ProjectId, after: Row, through: Row) -> Result<Vec<Row>> {
        self.column(
            "SELECT row FROM fragments WHERE project = ? AND row > ? AND row <= ? ORDER BY row",
            (project, after, through),
        )
    }
}

impl Writer<'_> {
    pub(in crate::storage) fn terms_changed(&mut self, project: ProjectId, row: Row) -> Result<()> {
        self.stale.rows.insert(row, None);
        self.mark_block(project, row, true)
    }

    pub(in crate::storage) fn vectors_changed(
        &mut self,
        project: ProjectId,
        row: Row,
    ) -> Result<()> {
        if row == self.stale.newest_insert {
            Ok(())
        } else {
            self.mark_block(project, row, false)
        }
    }

    fn mark_block(&mut self, project: ProjectId, row: Row, has_new_terms: bool) -> Result<()> {
        match self.value(
            "SELECT min(last_row) FROM term_blocks WHERE project = ? AND last_row >= ?",
            (project, row),
        )? {
            Some(last_row) => {
                *self.stale.blocks.entry((project, last_row)).or_default() |= has_new_terms
            }
            None => drop(self.stale.tails.insert(project)),
        }
        Ok(())
    }

    /// Builds the index of every project anew from its fragments and vectors.
    pub fn rebuild_index(&mut self) -> Result<()> {
        self.change();
        self.sql
            .execute_batch("DELETE FROM term_blocks; DELETE FROM sign_blocks;")?;
        self.execute("UPDATE state SET analyzer = ?", [analyzer::VERSION])?;
        self.stale = Stale {
            tails: self.projects()?.into_iter().map(|(id, _)| id).collect(),
            ..Stale::default()
        };
        Ok(())
    }

    pub(in crate::storage) fn refresh_blocks(&mut self) -> Result<()> {
        // Last block first: a block that shrinks or goes widens the range of the one after it.
        for ((project, last_row), has_new_terms) in
            std::mem::take(&mut self.stale.blocks).into_iter().rev()
        {
            let after = self.last_sealed_row(project, last_row)?;
            if has_new_terms {
                self.reseal(project, after, last_row)?;
            } else {
                self.write_signs(
                    project,
                    &self.rows_between(project, after, last_row)?,
                    last_row,
                )?;
            }
        }
        for project in std::mem::take(&mut self.stale.tails) {
            self.seal_long_tail(project)?;
        }
        Ok(())
    }

    fn seal_long_tail(&mut self, project: ProjectId) -> Result<()> {
        let last = "SELECT last_row, is_full FROM term_blocks WHERE project = ? ORDER BY last_row DESC LIMIT 1";
        let (sealed, is_full) = self
            .first(last, [project], |row| row.try_into())?
            .unwrap_or((0, true));
        let size = "SELECT count(*), ifnull(sum(octet_length(content)), 0) FROM fragments WHERE project = ? AND row > ?";
        let (rows, bytes): (i64, i64) = self
            .first(size, (project, sealed), |row| row.try_into())?
            .unwrap_or_default();
        if rows >= TAIL_ROWS || bytes >= TAIL_BYTES {
            let after = if is_full {
                sealed
            } else {
                self.last_sealed_row(project, sealed)?
            };
            self.reseal(project, after, Row::MAX)?;
        }
        Ok(())
    }

    /// Replaces the blocks in a range of rows, reusing their terms for the rows that did not change.
    fn reseal(&mut self, project: ProjectId, after: Row, through: Row) -> Result<()> {
        let range = (project, after, through);
        let mut known = HashMap::new();
        for id in self.column(
            "SELECT id FROM term_blocks WHERE project = ? AND last_row > ? AND last_row <= ?",
            range,
        )? {
            // A damaged block is no loss: its rows are analysed again.
            known.extend(
                self.term_block(id)
                    .map(|block| block.entries())
                    .unwrap_or_default(),
            );
        }
        self.execute(
            "DELETE FROM term_blocks WHERE project = ? AND last_row > ? AND last_row <= ?",
            range,
        )?;
        self.execute(
            "DELETE FROM sign_blocks WHERE project = ? AND last_row > ? AND last_row <= ?",
            range,
        )?;
        let mut entries = Vec::new();
        let mut postings = 0;
        for row in self.rows_between(project, after, through)? {
            let terms = match self
                .stale
                .rows
                .get_mut(&row)
                .map_or_else(|| known.remove(&row), Option::take)
            {
                Some(terms) => terms,
                None => Terms::of(&self.content(row)?.unwrap_or_default()),
            };
            postings += terms.counts.len();
            entries.push((row, terms));
            if entries.len() >= BLOCK_ROWS || postings >= BLOCK_POSTINGS {
                self.write_block(project, &std::mem::take(&mut entries), true)?;
                postings = 0;
            }
        }
        self.write_block(project, &entries, false)
    }

    fn write_block(
        &self,
        project: ProjectId,
        entries: &[(Row, Terms)],
        is_full: bool,
    ) -> Result<()> {
        let rows: Vec<Row> = entries.iter().map(|(row, _)| *row).collect();
        let Some(&last_row) = rows.last() else {
            return Ok(());
        };
        let data = TermBlock::build(entries).encode();
        self.execute(
            "INSERT INTO term_blocks (project, last_row, is_full, data) VALUES (?, ?, ?, ?)",
            (project, last_row, is_full, data),
        )?;
        self.write_signs(project, &rows, last_row)
    }

    fn write_signs(&self, project: ProjectId, rows: &[Row], last_row: Row) -> Result<()> {
        self.execute(
            "DELETE FROM sign_blocks WHERE project = ? AND last_row = ?",
            (project, last_row),
        )?;
        for model in self.config.vector_models() {
            let vectors = self.with_vectors(model.id, rows.iter().copied(), |row, data| {
                (row, data.to_vec())
            })?;
            if let Some(width) = model.width.filter(|_| !vectors.is_empty()) {
                let data = SignBlock::build(&vectors, width).encode();
                self.execute(
                    "INSERT INTO sign_blocks (project, last_row, model, data) VALUES (?, ?, ?, ?)",
                    (project, last_row, model.id, data),
                )?;
            }
        }
        Ok(())
    }
}
