//! Embeds the fragments and passages that wait for a vector.

use std::sync::atomic::Ordering::Relaxed;

use super::embedding::store_embedding_in;
use super::handle::Handle;
use crate::model::{ModelRecord, ProjectId, Row};
use crate::storage::{Corpus, Wait};
use crate::support::{Result, Stage};

/// The most fragments without a vector that an ordinary call embeds besides its own work.
const CATCH_UP_ROWS: usize = 32;
const REINDEX_BATCH: usize = 256;

impl Handle {
    /// Embeds up to `limit` texts that lack a vector, after the row `after`. Returns their rows, and
    /// how many vectors were stored.
    pub fn embed_waiting(
        &self,
        corpus: Corpus,
        record: &ModelRecord,
        project: Option<ProjectId>,
        after: Row,
        limit: usize,
        wait: &Wait,
    ) -> Result<(Vec<Row>, u64)> {
        let (rows, contents): (Vec<Row>, Vec<String>) = self.database().read(|reader| {
            let reader = reader.of(corpus);
            let rows = reader.waiting_rows(record.id, project, after, limit)?;
            if rows.is_empty() {
                return Ok(Default::default());
            }
            let mut contents = reader.contents(&rows)?;
            Ok(rows
                .iter()
                .filter_map(|row| contents.remove_entry(row))
                .unzip())
        })?;
        if rows.is_empty() {
            return Ok((rows, 0));
        }
        let texts: Vec<&str> = contents.iter().map(String::as_str).collect();
        let embeddings = self.embed_texts_of(corpus, record, &texts)?;
        let mut stored = 0;
        self.write_in_slices(
            wait,
            rows.iter().zip(&contents).zip(&embeddings),
            |writer, ((row, content), embedding)| {
                // The text may have been edited or deleted while it was embedded.
                if let Some(project) = writer.of(corpus).project_of_text(*row, content)? {
                    let model = store_embedding_in(
                        writer,
                        corpus,
                        (project, *row),
                        embedding.as_ref().ok(),
                    )?;
                    stored += u64::from(model.is_some());
                }
                Ok(())
            },
        )?;
        Ok((rows, stored))
    }

    /// Fills in a few missing vectors, if the lock is free. What is left is reported by search and
    /// `stats`.
    pub fn embed_some_waiting(&self, record: &ModelRecord, project: Option<ProjectId>) {
        if self.database().is_read_only() {
            return;
        }
        let refused_row = &self.state.models.get().refused_row;
        let embedded = self.embed_waiting(
            Corpus::Fragments,
            record,
            project,
            refused_row.load(Relaxed),
            CATCH_UP_ROWS,
            &Wait::default(),
        );
        if let Ok((rows, stored)) = embedded
            && stored < rows.len() as u64
        {
            refused_row.fetch_max(rows.last().copied().unwrap_or(0), Relaxed);
        }
    }

    /// Embeds every text that lacks a vector of this model, and returns how many got one.
    pub fn fill_vectors(&self, corpus: Corpus, model: &ModelRecord) -> Result<u64> {
        let total = self
            .database()
            .read(|reader| reader.of(corpus).waiting_count(model.id, None))?;
        if total == 0 || !self.can_embed(model) {
            return Ok(0);
        }
        self.load_model(model, true)?;
        let mut after = 0;
        let mut filled = 0;
        loop {
            self.watch
                .report(Stage::Embed, filled, Some(total.max(filled)))?;
            let (rows, stored) =
                self.embed_waiting(corpus, model, None, after, REINDEX_BATCH, &self.wait())?;
            let Some(last) = rows.last() else {
                return Ok(filled);
            };
            after = *last;
            filled += stored;
        }
    }
}
