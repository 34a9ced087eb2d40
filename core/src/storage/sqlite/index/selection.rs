//! The rows of a project that pass a filter, so that filters apply before the cut.

use crate::model::{ProjectId, Row};
use crate::storage::tables::Criteria;
use crate::storage::transaction::Reader;
use crate::support::{Result, Timestamp};

/// Past this many transactions, reading the filter anew is likely cheaper than catching up.
const MAX_CHANGES_TO_REPLAY: i64 = 256;

#[derive(Clone)]
pub struct Selection {
    /// Whether the marked rows are those left out, and not those selected.
    marks_hidden: bool,
    marks: Vec<u64>,
    changes: i64,
    /// From when it was read until the next fragment expires.
    valid: (Timestamp, Option<Timestamp>),
}

impl Selection {
    /// The selection in this snapshot, brought up to date from `earlier` where that is cheap.
    pub(in crate::storage) fn read(
        reader: &Reader<'_>,
        project: ProjectId,
        criteria: &Criteria,
        now: Timestamp,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let changes = reader.state.changes;
        let valid = (now, reader.next_expiry(project, now)?);
        let is_recent = |earlier: &&Self| {
            earlier.holds_at(now)
                && (0..=MAX_CHANGES_TO_REPLAY).contains(&(changes - earlier.changes))
        };
        let mut selection = Self {
            marks_hidden: criteria.is_plain(),
            marks: Vec::new(),
            changes,
            valid,
        };
        if let Some(earlier) = earlier
            .filter(is_recent)
            .filter(|earlier| !(earlier.marks_hidden && earlier.marks.is_empty()))
        {
            selection.marks.clone_from(&earlier.marks);
            for (row, matches) in reader.changed_rows(project, criteria, now, earlier.changes)? {
                selection.mark(row, matches != selection.marks_hidden);
            }
        } else {
            let rows = if selection.marks_hidden {
                reader.hidden_rows(project, criteria, now)?
            } else {
                reader.matching_rows(project, criteria, now)?
            };
            rows.into_iter().for_each(|row| selection.mark(row, true));
        }
        Ok(selection)
    }

    pub(in crate::storage) fn is_current(&self, reader: &Reader<'_>, now: Timestamp) -> bool {
        self.changes == reader.state.changes && self.holds_at(now)
    }

    fn holds_at(&self, now: Timestamp) -> bool {
        self.valid.0 <= now && self.valid.1.is_none_or(|expiry| now < expiry)
    }

    fn mark(&mut self, row: Row, is_marked: bool) {
        // A row number past 32 bits would come from damage, and would ask for gigabytes here.
        let Ok(row) = u32::try_from(row) else { return };
        let word = row as usize / 64;
        let bit = 1 << (row % 64);
        if is_marked && word >= self.marks.len() {
            self.marks.resize(word + 1, 0);
        }
        if let Some(word) = self.marks.get_mut(word) {
            *word = if is_marked { *word | bit } else { *word & !bit };
        }
    }

    #[inline(always)]
    pub fn contains(&self, row: Row) -> bool {
        self.marks
            .get(row as usize / 64)
            .is_some_and(|word| word >> (row as u64 % 64) & 1 == 1)
            != self.marks_hidden
    }

    /// About what share of a project's `rows` are selected.
    #[cfg(feature = "hnsw")]
    pub fn share_of(&self, rows: usize) -> f32 {
        let marked = self
            .marks
            .iter()
            .map(|word| word.count_ones() as usize)
            .sum::<usize>() as f32
            / rows.max(1) as f32;
        if self.marks_hidden {
            1.0 - marked
        } else {
            marked
        }
        .clamp(0.0, 1.0)
    }
}
