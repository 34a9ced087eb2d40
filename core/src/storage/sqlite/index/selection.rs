//! The rows that pass a filter, so that the filter applies before the top k are chosen.

use crate::model::{ATTACHMENT_KEY_PREFIX, ProjectId, Row};
use crate::storage::criteria::Criteria;
use crate::storage::tables::{PassageFilter, is_attachment};
use crate::storage::transaction::Reader;
use crate::storage::value::SqlValue;
use crate::support::{Result, Timestamp};

/// After this many transactions, evaluating the filter again is likely cheaper than replaying the
/// changes.
const MAX_CHANGES_TO_REPLAY: i64 = 256;

const HIDDEN_ROWS: &str = "
    SELECT row, 0 FROM rarray(?1) CROSS JOIN fragments INDEXED BY fragments_not_active
    WHERE project = value AND status <> 'active' AND (?3 OR status <> 'candidate')
    UNION ALL SELECT row, 0 FROM rarray(?1) CROSS JOIN fragments
    WHERE project = value AND expires_at <= ?2";

const NEXT_EXPIRY: &str = "
    SELECT NULL, min((SELECT min(expires_at) FROM fragments WHERE project = value \
    AND expires_at > ?2))
    FROM rarray(?1)";

/// A bitmap over row numbers. It is meaningful only for the projects that it was read for.
#[derive(Clone)]
pub struct Selection {
    /// Whether a set bit means that the row is excluded, rather than selected.
    marks_hidden: bool,
    marks: Vec<u64>,
    changes: i64,
    /// The time when it was read, and the time when the next fragment expires.
    valid: (Timestamp, Option<Timestamp>),
}

impl Selection {
    /// The selection in this snapshot, brought up to date from `earlier` where that is cheap.
    pub(super) fn read(
        reader: &Reader<'_>,
        projects: &[ProjectId],
        criteria: &Criteria,
        now: Timestamp,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let changes = reader.state.changes;
        let marks_hidden = criteria.is_live_only();
        let earlier = earlier.filter(|earlier| {
            let is_recent = (0..=MAX_CHANGES_TO_REPLAY).contains(&(changes - earlier.changes));
            // With nothing hidden, listing the hidden rows again is cheaper than a replay.
            is_recent && earlier.holds_at(now) && !(marks_hidden && earlier.marks.is_empty())
        });
        let mut selection = Self {
            marks_hidden,
            marks: earlier
                .map(|earlier| earlier.marks.clone())
                .unwrap_or_default(),
            changes,
            valid: (now, None),
        };

        // Each query gives rows, and whether they are selected.
        let mut params = vec![
            SqlValue::Integers(projects),
            SqlValue::Integer(now.as_micros()),
        ];
        let rows = if let Some(earlier) = earlier {
            params.push(SqlValue::Integer(earlier.changes));
            let condition = reader.render(criteria, now, &mut params);
            format!(
                "SELECT row, ifnull(project IN rarray(?1) AND {condition}, 0)
                 FROM fragments WHERE changed > ?3"
            )
        } else if marks_hidden {
            params.push(SqlValue::Integer(criteria.hides_candidates.into()));
            let is_attached = reader
                .dialect()
                .starts_with("key", &format!("'{ATTACHMENT_KEY_PREFIX}'"));
            format!(
                "{HIDDEN_ROWS} UNION ALL SELECT row, 0 FROM rarray(?1) CROSS JOIN fragments
                 WHERE project = value AND {is_attached} AND {}",
                is_attachment()
            )
        } else {
            let condition = reader.render(criteria, now, &mut params);
            format!(
                "SELECT row, 1 FROM rarray(?1) AS list CROSS JOIN fragments
                 WHERE project = list.value AND {condition}"
            )
        };
        reader.sql.each(
            &format!("{rows} UNION ALL {NEXT_EXPIRY}"),
            params,
            |found| {
                match found.get::<Option<Row>>(0)? {
                    Some(row) => selection.mark(row, found.get::<bool>(1)? != marks_hidden),
                    None => selection.valid.1 = found.get(1)?,
                }
                Ok(())
            },
        )?;
        Ok(selection)
    }

    /// The passages that pass a filter. Each part of the statement reads only an index.
    pub(super) fn of_passages(
        reader: &Reader<'_>,
        projects: &[ProjectId],
        filter: &PassageFilter,
    ) -> Result<Self> {
        const ROWS: &str = "FROM rarray(?1) CROSS JOIN passages WHERE project = value";
        let query = format!(
            "SELECT row, 1 {ROWS} AND at BETWEEN ?2 AND ?3
             UNION ALL SELECT row, 0 {ROWS} AND peer < ?4
             UNION ALL SELECT row, 0 {ROWS} AND peer > ?4
             UNION ALL SELECT row, 0 {ROWS} AND session = ?5 AND at > ?6"
        );
        let (first, last) = filter.times.clone().map(|times| times.into_inner()).unzip();
        let (session, in_view_after) = filter.except.clone().unzip();
        let mut selection = Self {
            marks_hidden: filter.times.is_none(),
            marks: Vec::new(),
            changes: reader.state.changes,
            valid: (Timestamp::from_micros(0), None),
        };
        let params = (
            projects,
            first,
            last,
            &filter.viewer,
            session,
            in_view_after,
        );
        let mut rows: Vec<(Row, bool)> = reader.sql.all(&query, params, |row| row.tuple())?;
        // Hiding wins, so it comes last.
        rows.sort_by_key(|(_, is_selected)| !is_selected);
        for (row, is_selected) in rows {
            selection.mark(row, is_selected != selection.marks_hidden);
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
        // A row number over 32 bits can only come from damage, and would allocate gigabytes here.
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
}
