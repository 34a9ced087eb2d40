//! Keeps the search index in step with its texts, inside their transaction.
//!
//! A project's rows are cut into blocks by row number. Rows past the last block are its tail, which
//! has no index: readers analyse it themselves. So a write costs no index work until the tail is
//! long enough to seal, and an edit or a delete rewrites the one block that covers it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use super::sign_block::SignBlock;
use super::term_block::{Entry, Gathering, TermBlock};
use crate::model::{ModelId, ProjectId, Row};
use crate::storage::corpus::Tables;
use crate::storage::search_index::IndexUpdate;
use crate::storage::transaction::Reader;
use crate::support::Result;
use crate::text::analyzer::Terms;

/// Changes whenever the block does, so it serves as a cache key.
pub type BlockId = i64;
/// The tail is sealed into a block once it has this many rows, or `TAIL_BYTES` of text.
const TAIL_ROWS: i64 = 64;
const TAIL_BYTES: i64 = 64 << 10;

/// Bounds the text that is in memory while a block is built.
const ROWS_PER_READ: usize = 128;

/// The approximate cost of rewriting one block.
const BLOCK_REWRITE: Duration = Duration::from_millis(3);

/// What a transaction has done that the index does not show yet.
#[derive(Default)]
pub struct BlockUpdate {
    /// The blocks to rewrite, by project and last row. The value says whether terms changed too.
    blocks: BTreeMap<(ProjectId, Row), bool>,
    /// The projects whose tails may have grown.
    tails: BTreeSet<ProjectId>,
    /// Rows whose indexed terms are out of date, with the new ones where they are known.
    rows: HashMap<Row, Option<Vec<Terms>>>,
    newest_insert: Row,
}

impl IndexUpdate for BlockUpdate {
    fn row_added(&mut self, project: ProjectId, row: Row, terms: Option<Vec<Terms>>) {
        self.tails.insert(project);
        self.rows.insert(row, terms);
        self.newest_insert = row;
    }

    fn terms_changed(&mut self, reader: &Reader<'_>, project: ProjectId, row: Row) -> Result<()> {
        self.rows.insert(row, None);
        self.mark_block(reader, project, row, true)
    }

    fn vectors_changed(&mut self, reader: &Reader<'_>, project: ProjectId, row: Row) -> Result<()> {
        if row == self.newest_insert {
            return Ok(());
        }
        self.mark_block(reader, project, row, false)
    }

    fn drop_project(&mut self, reader: &Reader<'_>, project: ProjectId) -> Result<()> {
        delete_blocks(reader, project, 0, Row::MAX)
    }

    fn drop_model(&mut self, reader: &Reader<'_>, model: ModelId) -> Result<()> {
        let Tables { sign_blocks, .. } = reader.tables();
        reader
            .sql
            .run(
                &format!("DELETE FROM {sign_blocks} WHERE model = ?"),
                [model],
            )
            .map(drop)
    }

    fn rebuild(&mut self, reader: &Reader<'_>) -> Result<()> {
        for table in [reader.tables().term_blocks, reader.tables().sign_blocks] {
            reader.sql.run(&format!("DELETE FROM {table}"), ())?;
        }
        *self = Self {
            tails: reader.projects()?.into_iter().map(|(id, _)| id).collect(),
            ..Self::default()
        };
        Ok(())
    }

    fn pending_work(&self) -> Duration {
        BLOCK_REWRITE * self.blocks.len() as u32
    }

    fn apply(&mut self, reader: &Reader<'_>) -> Result<()> {
        // Last block first, because shrinking or removing a block widens the range of the next one.
        for ((project, last_row), has_new_terms) in
            std::mem::take(&mut self.blocks).into_iter().rev()
        {
            let after = last_sealed_row(reader, project, last_row)?;
            if has_new_terms {
                self.reseal(reader, project, after, last_row)?;
            } else {
                write_signs(
                    reader,
                    project,
                    &rows_between(reader, project, after, last_row)?,
                    last_row,
                )?;
            }
        }
        for project in std::mem::take(&mut self.tails) {
            self.seal_long_tail(reader, project)?;
        }
        Ok(())
    }
}

impl BlockUpdate {
    /// Schedules a rewrite of the block that covers the row, or a check of the tail if none does.
    fn mark_block(
        &mut self,
        reader: &Reader<'_>,
        project: ProjectId,
        row: Row,
        has_new_terms: bool,
    ) -> Result<()> {
        let Tables { term_blocks, .. } = reader.tables();
        let covering =
            &format!("SELECT min(last_row) FROM {term_blocks} WHERE project = ? AND last_row >= ?");
        match reader.sql.value(covering, (project, row))? {
            Some(last_row) => *self.blocks.entry((project, last_row)).or_default() |= has_new_terms,
            None => drop(self.tails.insert(project)),
        }
        Ok(())
    }

    fn seal_long_tail(&mut self, reader: &Reader<'_>, project: ProjectId) -> Result<()> {
        let Tables {
            texts, term_blocks, ..
        } = reader.tables();
        let last = &format!(
            "SELECT last_row, is_full FROM {term_blocks} WHERE project = ?
             ORDER BY last_row DESC LIMIT 1"
        );
        let (sealed, is_full) = reader
            .sql
            .first(last, [project], |row| row.tuple())?
            .unwrap_or((0, true));
        let size = &format!(
            "SELECT count(*), ifnull(sum(octet_length(content)), 0) FROM {texts}
             WHERE project = ? AND row > ?"
        );
        let (rows, bytes): (i64, i64) = reader
            .sql
            .first(size, (project, sealed), |row| row.tuple())?
            .unwrap_or_default();
        if rows >= TAIL_ROWS || bytes >= TAIL_BYTES {
            let after = if is_full {
                sealed
            } else {
                last_sealed_row(reader, project, sealed)?
            };
            self.reseal(reader, project, after, Row::MAX)?;
        }
        Ok(())
    }

    /// Replaces the blocks in a range of rows, reusing their terms for the rows that did not
    /// change.
    fn reseal(
        &mut self,
        reader: &Reader<'_>,
        project: ProjectId,
        after: Row,
        through: Row,
    ) -> Result<()> {
        let mut indexed = HashMap::new();
        let Tables { term_blocks, .. } = reader.tables();
        let blocks = &format!(
            "SELECT data FROM {term_blocks} WHERE project = ? AND last_row > ? AND last_row <= ?"
        );
        reader.sql.each(blocks, (project, after, through), |row| {
            // A damaged block is no loss: its rows are analysed again.
            let block = row.blob(0).ok().and_then(TermBlock::decode);
            indexed.extend(block.iter().flat_map(TermBlock::entries));
            Ok(())
        })?;
        delete_blocks(reader, project, after, through)?;

        let mut block = Gathering::default();
        for rows in rows_between(reader, project, after, through)?.chunks(ROWS_PER_READ) {
            for entry in self.terms_of(reader, rows, &mut indexed)? {
                block.push(entry, |entries| write_block(reader, project, entries, true))?;
            }
        }
        write_block(reader, project, &block.entries, false)
    }

    /// Each row's terms: from this transaction, else from the old block, else from its text.
    fn terms_of(
        &mut self,
        reader: &Reader<'_>,
        rows: &[Row],
        indexed: &mut HashMap<Row, Vec<Terms>>,
    ) -> Result<Vec<Entry>> {
        let known: Vec<(Row, Option<Vec<Terms>>)> = rows
            .iter()
            .map(|row| {
                (
                    *row,
                    self.rows
                        .get_mut(row)
                        .map_or_else(|| indexed.remove(row), Option::take),
                )
            })
            .collect();
        let unknown: Vec<Row> = known
            .iter()
            .filter(|(_, terms)| terms.is_none())
            .map(|(row, _)| *row)
            .collect();
        let contents = if unknown.is_empty() {
            HashMap::new()
        } else {
            reader.contents(&unknown)?
        };
        let analyse = |row: Row| {
            reader
                .corpus
                .terms(contents.get(&row).map_or("", String::as_str))
        };
        Ok(known
            .into_iter()
            .map(|(row, terms)| (row, terms.unwrap_or_else(|| analyse(row))))
            .collect())
    }
}

/// The last row of the last block that ends before `row`, or 0 if there is none.
fn last_sealed_row(reader: &Reader<'_>, project: ProjectId, row: Row) -> Result<Row> {
    let Tables { term_blocks, .. } = reader.tables();
    let query =
        &format!("SELECT max(last_row) FROM {term_blocks} WHERE project = ? AND last_row < ?");
    Ok(reader.sql.value(query, (project, row))?.unwrap_or(0))
}

fn rows_between(
    reader: &Reader<'_>,
    project: ProjectId,
    after: Row,
    through: Row,
) -> Result<Vec<Row>> {
    let Tables { texts, .. } = reader.tables();
    let query =
        &format!("SELECT row FROM {texts} WHERE project = ? AND row > ? AND row <= ? ORDER BY row");
    reader.sql.column(query, (project, after, through))
}

fn delete_blocks(reader: &Reader<'_>, project: ProjectId, after: Row, through: Row) -> Result<()> {
    for table in [reader.tables().term_blocks, reader.tables().sign_blocks] {
        let statement =
            format!("DELETE FROM {table} WHERE project = ? AND last_row > ? AND last_row <= ?");
        reader.sql.run(&statement, (project, after, through))?;
    }
    Ok(())
}

fn write_block(
    reader: &Reader<'_>,
    project: ProjectId,
    entries: &[Entry],
    is_full: bool,
) -> Result<()> {
    let rows: Vec<Row> = entries.iter().map(|(row, _)| *row).collect();
    let Some(&last_row) = rows.last() else {
        return Ok(());
    };
    let data = TermBlock::build(entries).encode();
    let Tables { term_blocks, .. } = reader.tables();
    reader.sql.run(
        &format!(
            "INSERT INTO {term_blocks} (project, last_row, is_full, data) VALUES (?, ?, ?, ?)"
        ),
        (project, last_row, is_full, data),
    )?;
    write_signs(reader, project, &rows, last_row)
}

fn write_signs(reader: &Reader<'_>, project: ProjectId, rows: &[Row], last_row: Row) -> Result<()> {
    let Tables { sign_blocks, .. } = reader.tables();
    reader.sql.run(
        &format!("DELETE FROM {sign_blocks} WHERE project = ? AND last_row = ?"),
        (project, last_row),
    )?;
    for model in reader.config.vector_models() {
        let vectors = reader.vectors_of(model.id, rows)?;
        if let Some(width) = model.width.filter(|_| !vectors.is_empty()) {
            let data = SignBlock::build(&vectors, width).encode();
            reader.sql.run(
                &format!(
                    "INSERT INTO {sign_blocks} (project, last_row, model, data) VALUES (?, ?, ?, ?)"
                ),
                (project, last_row, model.id, data),
            )?;
        }
    }
    Ok(())
}
