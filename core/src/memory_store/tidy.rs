//! Finds near twins.

use std::collections::HashSet;

use super::{MemoryStore, Scope};
use crate::recall::{Bar, Likeness, Question, Ranked, Strictness};
use crate::store::{Criteria, Reader, Row};
use crate::text::query::query_terms;
use crate::{Filter, Result, Stage, TidyReport, Twins, limits};

const DEFAULT_TIDY_PAIRS: usize = 100;
/// How many of a fragment's nearest are checked for being its twin.
const TWIN_CANDIDATES: usize = 6;

impl MemoryStore {
    /// Pairs of near twins in the handle's project, for a person to settle. Nothing is changed.
    ///
    /// It goes from the newest fragment back, and stops at `limit` pairs, by default 100.
    pub fn tidy(&self, limit: Option<usize>) -> Result<TidyReport> {
        let limit = limits::at_least_one("limit", limit)?.unwrap_or(DEFAULT_TIDY_PAIRS);
        let (filter, now) = (Filter::new(), self.now());
        let criteria = Criteria::new(&filter, now)?;
        let (scope, mut rows) = self.database().read(|reader| {
            let scope = self.scope(reader, &filter, false)?;
            let rows = scope.ids().first().map(|project| reader.matching_rows(*project, &criteria, now)).transpose()?;
            Ok((scope, rows.unwrap_or_default()))
        })?;
        rows.sort_unstable_by(|a, b| b.cmp(a));
        let (mut report, mut seen) = (TidyReport::default(), HashSet::new());
        for (done, row) in rows.iter().enumerate() {
            self.watch.report(Stage::Read, done as u64, Some(rows.len() as u64))?;
            let twins = self.database().read(|reader| self.twins_of(reader, &scope, &criteria, *row))?;
            report
                .pairs
                .extend(twins.into_iter().filter(|pair| seen.insert((pair.newer.id.clone(), pair.older.id.clone()))));
            if report.pairs.len() > limit {
                report.pairs.truncate(limit);
                report.truncated = true;
                break;
            }
        }
        Ok(report)
    }

    fn twins_of(&self, reader: &Reader<'_>, scope: &Scope, criteria: &Criteria, row: Row) -> Result<Vec<Twins>> {
        let Some(fragment) = reader.record(row)?.map(|record| record.fragment) else { return Ok(Vec::new()) };
        let likeness = Likeness::read(reader, row, &fragment.content)?;
        let (terms, vector) = (query_terms(&fragment.content), likeness.vector.clone());
        let question = Question {
            terms,
            vector,
            limit: TWIN_CANDIDATES,
            bar: Bar { min_similarity: 0.5, calibration: None, strictness: Strictness::Search },
            period: None,
        };
        let mut twins = Vec::new();
        for Ranked { row: other_row, hit } in self.ask(reader, scope, criteria, &question)? {
            let other = hit.fragment;
            if other_row != row
                && other.peer == fragment.peer
                && let Some(similarity) = likeness.twin_of(&Likeness::read(reader, other_row, &other.content)?)
            {
                let is_newer = (fragment.created_at, row) > (other.created_at, other_row);
                let (newer, older) = if is_newer { (fragment.clone(), other) } else { (other, fragment.clone()) };
                twins.push(Twins { newer, older, similarity: (f64::from(similarity) * 1e3).round() / 1e3 });
            }
        }
        Ok(twins)
    }
}
