//! Finds the verdicts on findings that are like a new one.

use std::collections::HashMap;

use super::requests::ReviewFinding;
use super::verdicts::{StoredVerdict, Subject, VerdictSet};
use crate::engine::Handle;
use crate::model::{Filter, QueryVector, Row};
use crate::recall;
use crate::recall::{DuplicateSignature, HitThreshold, Query, Strictness};
use crate::settings::Config;
use crate::storage::{Condition, Criteria, Reader};
use crate::support::{Result, Warning};
use crate::text::query::query_terms;

/// Verdicts on other files that are weighed for each finding.
const FROM_ELSEWHERE: usize = 12;
/// The best few are embedded again without their verdicts and reasons, which blur the stored vectors.
const SHORTLIST: usize = 8;
/// Likeness is the cosine plus half of the share of common terms. These add to it.
const SAME_PATH: f32 = 0.45;
const SAME_RULE: f32 = 0.2;
const SAME_CODE: f32 = 0.3;
const MIN_RELATED: f32 = 0.6;
/// Findings on one file share its names, and one that is like all of the others is placed lower for it.
const CROWD_SHARE: f32 = 0.3;
/// Stands for the cosine of a text that has no vector, by how many terms it shares.
const COSINE_PER_OVERLAP: f32 = 2.0;

struct Candidate<'a> {
    stored: &'a StoredVerdict,
    is_on_path: bool,
    cosine: f32,
    /// All of its likeness but the cosine.
    rest: f32,
}

/// One call's search.
pub struct Relater<'a> {
    store: &'a Handle,
    config: &'a Config,
    verdict_set: &'a VerdictSet,
    vectors: HashMap<Row, Vec<f32>>,
    pub warnings: Vec<Warning>,
}

/// The model reads `issue refund` better than `issue_refund`.
fn spoken(finding: &str) -> String {
    pattern!(r"(\p{Ll})(\p{Lu})")
        .replace_all(finding, "$1 $2")
        .replace('_', " ")
        .replace('`', "")
}

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl<'a> Relater<'a> {
    pub fn new(store: &'a Handle, config: &'a Config, verdict_set: &'a VerdictSet) -> Self {
        Self {
            store,
            config,
            verdict_set,
            vectors: HashMap::new(),
            warnings: Vec::new(),
        }
    }

    /// Best first.
    pub fn related(
        &mut self,
        finding: &ReviewFinding,
        subject: &Subject,
    ) -> Result<Vec<&'a StoredVerdict>> {
        if self.verdict_set.verdicts.is_empty() {
            return Ok(Vec::new());
        }
        let own = self.embed(&[&finding.finding])?.pop();
        let mut candidates = self.store.database().read(|reader| {
            let vector = own
                .as_deref()
                .filter(|_| reader.config.model.id == self.config.model.id)
                .map(QueryVector::new);
            self.candidates(reader, finding, subject, vector)
        })?;
        candidates.sort_by(|a, b| (b.cosine + b.rest).total_cmp(&(a.cosine + a.rest)));
        let shortlist = &candidates[..candidates.len().min(SHORTLIST)];
        let unknown: Vec<_> = shortlist
            .iter()
            .map(|each| each.stored)
            .filter(|stored| !self.vectors.contains_key(&stored.record.row))
            .collect();
        let embedded = self.embed(
            &unknown
                .iter()
                .map(|stored| stored.finding())
                .collect::<Vec<_>>(),
        )?;
        self.vectors
            .extend(unknown.iter().map(|stored| stored.record.row).zip(embedded));

        let vector_of = |candidate: &Candidate<'_>| self.vectors.get(&candidate.stored.record.row);
        let crowd: Vec<_> = shortlist
            .iter()
            .filter(|each| each.is_on_path)
            .filter_map(vector_of)
            .collect();
        let rescored = |candidate: &Candidate<'a>| {
            let vector = vector_of(candidate);
            let likeness = own
                .as_ref()
                .zip(vector)
                .map_or(candidate.cosine, |(own, vector)| cosine(own, vector))
                + candidate.rest;
            let others = vector.into_iter().flat_map(|vector| {
                crowd
                    .iter()
                    .filter(move |other| **other != vector)
                    .map(|other| cosine(vector, other))
            });
            let crowding = others.sum::<f32>()
                / crowd
                    .len()
                    .saturating_sub(usize::from(candidate.is_on_path))
                    .max(1) as f32;
            (likeness >= MIN_RELATED)
                .then_some((likeness - CROWD_SHARE * crowding, candidate.stored))
        };
        let mut best: Vec<_> = shortlist.iter().filter_map(rescored).collect();
        best.sort_by(|a, b| b.0.total_cmp(&a.0));
        let rest = candidates[shortlist.len()..]
            .iter()
            .filter(|each| each.cosine + each.rest >= MIN_RELATED);
        Ok(best
            .into_iter()
            .map(|(_, stored)| stored)
            .chain(rest.map(|each| each.stored))
            .collect())
    }

    /// Every verdict on the finding's path, and the nearest on others, but for those on the same finding.
    fn candidates(
        &self,
        reader: &Reader<'_>,
        finding: &ReviewFinding,
        subject: &Subject,
        vector: Option<QueryVector>,
    ) -> Result<Vec<Candidate<'a>>> {
        let store = self.store;
        let filter = Filter::new().types(["review"]);
        let query = Query {
            terms: query_terms(&finding.finding),
            vector: vector.clone(),
            limit: FROM_ELSEWHERE,
            threshold: HitThreshold::of(Strictness::Any),
            period: None,
        };
        let hits = recall::rank_query(
            store,
            reader,
            &store.scope(reader, &filter, true)?,
            &Criteria::live(false).and([Condition::Type(filter.types.clone())]),
            &query,
        )?
        .hits;
        let likeness = DuplicateSignature::of(&finding.finding, vector);
        let mut candidates = Vec::new();
        for stored in &self.verdict_set.verdicts {
            let own = &stored.subject;
            let is_on_path = self.verdict_set.covers(stored, subject.path.as_deref());
            let is_same = is_on_path
                && (stored.shares_rule_with(subject) || stored.shares_text_with(subject));
            if is_same || !(is_on_path || hits.iter().any(|hit| hit.row == stored.record.row)) {
                continue;
            }
            let (overlap, cosine) = likeness.compare(&DuplicateSignature::read(
                reader,
                stored.record.row,
                stored.finding(),
            )?);
            let shares = |a: &Option<String>, b: &Option<String>| f32::from(a.is_some() && a == b);
            let rest = overlap / 2.0
                + SAME_PATH * f32::from(is_on_path)
                + SAME_RULE * shares(&own.rule, &subject.rule)
                + SAME_CODE * shares(&own.code, &subject.code);
            candidates.push(Candidate {
                stored,
                is_on_path,
                cosine: cosine.unwrap_or(COSINE_PER_OVERLAP * overlap),
                rest,
            });
        }
        Ok(candidates)
    }

    /// None once the model has failed.
    fn embed(&mut self, findings: &[&str]) -> Result<Vec<Vec<f32>>> {
        let texts: Vec<_> = findings
            .iter()
            .filter(|_| self.warnings.is_empty())
            .map(|finding| spoken(finding))
            .collect();
        let texts: Vec<_> = texts.iter().map(String::as_str).collect();
        self.store.query_vectors(
            self.config,
            &texts,
            "related verdicts were found by keywords alone",
            &mut self.warnings,
        )
    }
}
