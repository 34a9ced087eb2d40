//! Finds near-duplicates and possible reversals.

use std::collections::HashSet;

use super::near_duplicates::{DuplicateSignature, NearDuplicates, TidyReport};
use super::query::Query;
use super::rank::{Ranked, rank_query};
use super::threshold::{HitThreshold, Strictness};
use crate::engine::{Handle, Scope};
use crate::model::{DERIVED, Filter, MAY_REPLACE_TAG, Row, Target, may_replace_ids};
use crate::storage::{Condition, Criteria, Reader};
use crate::support::{Result, Stage, Timestamp, limits};
use crate::text::query::query_terms;

const DEFAULT_TIDY_PAIRS: usize = 100;
/// How many of a fragment's best matches are checked for being near-duplicates.
const DUPLICATE_CANDIDATES: usize = 6;

/// Lists the near-duplicates and possible reversals in the handle's project, for a person to
/// resolve. Nothing is changed.
pub fn tidy(store: &Handle, limit: Option<usize>) -> Result<TidyReport> {
    let limit = limits::at_least_one("limit", limit)?.unwrap_or(DEFAULT_TIDY_PAIRS);
    let filter = Filter::new();
    let now = store.now();
    let criteria = Criteria::live(false);
    let (scope, mut rows) = store.database().read(|reader| {
        let scope = store.scope(reader, &filter, false)?;
        let rows = scope
            .ids()
            .first()
            .map(|project| reader.matching_rows(*project, &criteria, now))
            .transpose()?;
        Ok((scope, rows.unwrap_or_default()))
    })?;
    rows.sort_unstable_by(|a, b| b.cmp(a));
    let mut report = TidyReport {
        pairs: store
            .database()
            .read(|reader| reversals(reader, &scope, now))?,
        truncated: false,
    };
    let mut seen: HashSet<_> = report
        .pairs
        .iter()
        .map(|pair| (pair.newer.id.clone(), pair.older.id.clone()))
        .collect();
    for (done, row) in rows.iter().enumerate() {
        store
            .watch
            .report(Stage::Read, done as u64, Some(rows.len() as u64))?;
        let duplicates = store
            .database()
            .read(|reader| near_duplicates_at(store, reader, &scope, &criteria, *row))?;
        report.pairs.extend(
            duplicates
                .into_iter()
                .filter(|pair| seen.insert((pair.newer.id.clone(), pair.older.id.clone()))),
        );
        if report.pairs.len() > limit {
            report.pairs.truncate(limit);
            report.truncated = true;
            break;
        }
    }
    Ok(report)
}

/// The target's live near-duplicates in its project, which it may have made obsolete.
pub fn near_duplicates_of(
    store: &Handle,
    target: impl Into<Target>,
) -> Result<Vec<NearDuplicates>> {
    store.database().read(|reader| {
        let record = store.find(reader, &target.into())?;
        let filter = Filter::new().project(&record.fragment.project);
        near_duplicates_at(
            store,
            reader,
            &store.scope(reader, &filter, false)?,
            &Criteria::live(false),
            record.row,
        )
    })
}

fn near_duplicates_at(
    store: &Handle,
    reader: &Reader<'_>,
    scope: &Scope,
    criteria: &Criteria,
    row: Row,
) -> Result<Vec<NearDuplicates>> {
    let Some(fragment) = reader.record(row)?.map(|record| record.fragment) else {
        return Ok(Vec::new());
    };
    let signature = DuplicateSignature::read(reader, row, &fragment.content)?;
    let mut terms = query_terms(&fragment.content);
    let vector = signature.vector.clone();
    // A near-duplicate may have different numbers, so they need not match.
    for term in &mut terms {
        term.is_required &= !term.text.contains(|c: char| c.is_ascii_digit());
    }
    let query = Query {
        terms,
        vector,
        limit: DUPLICATE_CANDIDATES,
        threshold: HitThreshold::of(Strictness::Search),
        period: None,
    };
    let mut duplicates = Vec::new();
    for Ranked {
        row: other_row,
        hit,
    } in rank_query(store, reader, scope, criteria, &query)?.hits
    {
        let other = hit.fragment;
        let other_signature = DuplicateSignature::read(reader, other_row, &other.content)?;
        let is_derived = [&fragment, &other]
            .iter()
            .any(|each| each.source.surface == DERIVED);
        if other_row != row
            && other.peer == fragment.peer
            && !is_derived
            && signature.is_near_duplicate_of(&other_signature)
        {
            let is_newer = (fragment.created_at, row) > (other.created_at, other_row);
            let (newer, older) = if is_newer {
                (fragment.clone(), other)
            } else {
                (other, fragment.clone())
            };
            duplicates.push(NearDuplicates {
                newer,
                older,
                similarity: signature.similarity(&other_signature),
                reversal: false,
            });
        }
    }
    Ok(duplicates)
}

/// The possible reversals that capture flagged, where both fragments are still live.
fn reversals(reader: &Reader<'_>, scope: &Scope, now: Timestamp) -> Result<Vec<NearDuplicates>> {
    let flagged = Criteria::live(false).and([Condition::Tag(MAY_REPLACE_TAG.to_owned())]);
    let mut pairs = Vec::new();
    for project in scope.ids() {
        for row in reader.matching_rows(project, &flagged, now)? {
            let newer = reader.known_record(row)?.fragment;
            for id in may_replace_ids(&newer) {
                if let Some(older) = reader
                    .record_by_id(id)?
                    .filter(|older| older.project == project && older.fragment.status.is_live())
                {
                    let similarity =
                        DuplicateSignature::read(reader, row, &newer.content)?.similarity(
                            &DuplicateSignature::read(reader, older.row, &older.fragment.content)?,
                        );
                    pairs.push(NearDuplicates {
                        newer: newer.clone(),
                        older: older.fragment,
                        similarity,
                        reversal: true,
                    });
                }
            }
        }
    }
    pairs.sort_by_key(|pair| std::cmp::Reverse(pair.newer.created_at));
    Ok(pairs)
}
