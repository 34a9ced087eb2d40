//! Finds the verdicts on findings that are similar to a new one.

use std::collections::HashMap;

use super::requests::ReviewFinding;
use super::verdicts::{StoredVerdict, Subject, VerdictSet};
use crate::engine::Handle;
use crate::model::{Filter, QueryVector, Row, dot};
use crate::recall;
use crate::recall::{DuplicateSignature, HitThreshold, Query, Strictness};
use crate::settings::Config;
use crate::storage::{Condition, Criteria, Reader};
use crate::support::{Result, Warning};
use crate::text::query::query_terms;

/// How many verdicts a search adds for each finding, besides those on its own path.
const SEARCH_LIMIT: usize = 12;
/// How many of the best candidates are embedded again from their findings alone. The stored vectors
/// include the verdict and its reason, which blur them.
const SHORTLIST: usize = 8;
/// Similarity is the cosine, plus half of the term overlap, plus these bonuses.
const SAME_PATH_BONUS: f32 = 0.32;
const SAME_RULE_BONUS: f32 = 0.2;
const SAME_CODE_BONUS: f32 = 0.3;
const MIN_RELATED: f32 = 0.42;
/// Findings on one file share its identifiers, so a candidate loses this share of its mean cosine
/// to the other candidates on the path.
const HUBNESS_PENALTY: f32 = 0.3;
/// Estimates the cosine from the term overlap, for a text that has no vector.
const COSINE_PER_OVERLAP: f32 = 2.0;

struct Candidate<'a> {
    stored: &'a StoredVerdict,
    is_on_path: bool,
    cosine: f32,
    /// The part of the similarity that is added to the cosine.
    bonus: f32,
}

/// Finds related verdicts for the findings of one call, and caches their embeddings.
pub struct RelatedFinder<'a> {
    store: &'a Handle,
    config: &'a Config,
    verdict_set: &'a VerdictSet,
    vectors: HashMap<Row, QueryVector>,
    pub warnings: Vec<Warning>,
}

/// Splits identifiers into words, since the model handles `issue refund` better than
/// `issue_refund`.
fn split_identifiers(finding: &str) -> String {
    pattern!(r"(\p{Ll})(\p{Lu})")
        .replace_all(finding, "$1 $2")
        .replace('_', " ")
        .replace('`', "")
}

fn cosine(a: &QueryVector, b: &QueryVector) -> f32 {
    dot(&a.unit, &b.unit)
}

impl<'a> RelatedFinder<'a> {
    pub fn new(store: &'a Handle, config: &'a Config, verdict_set: &'a VerdictSet) -> Self {
        Self {
            store,
            config,
            verdict_set,
            vectors: HashMap::new(),
            warnings: Vec::new(),
        }
    }

    /// The verdicts on similar findings, best first.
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
                .clone()
                .filter(|_| reader.config.model.id == self.config.model.id);
            self.candidates(reader, finding, subject, vector)
        })?;
        candidates.sort_by(|a, b| (b.cosine + b.bonus).total_cmp(&(a.cosine + a.bonus)));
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
        let path_vectors: Vec<_> = shortlist
            .iter()
            .filter(|each| each.is_on_path)
            .filter_map(vector_of)
            .collect();
        let rescored = |candidate: &Candidate<'a>| {
            let vector = vector_of(candidate);
            let similarity = own
                .as_ref()
                .zip(vector)
                .map_or(candidate.cosine, |(own, vector)| cosine(own, vector))
                + candidate.bonus;
            let others = vector.into_iter().flat_map(|vector| {
                path_vectors
                    .iter()
                    .filter(move |other| other.unit != vector.unit)
                    .map(|other| cosine(vector, other))
            });
            let hubness = others.sum::<f32>()
                / path_vectors
                    .len()
                    .saturating_sub(usize::from(candidate.is_on_path))
                    .max(1) as f32;
            (similarity >= MIN_RELATED)
                .then_some((similarity - HUBNESS_PENALTY * hubness, candidate.stored))
        };
        let mut best: Vec<_> = shortlist.iter().filter_map(rescored).collect();
        best.sort_by(|a, b| b.0.total_cmp(&a.0));
        let remaining = candidates[shortlist.len()..]
            .iter()
            .filter(|each| each.cosine + each.bonus >= MIN_RELATED);
        Ok(best
            .into_iter()
            .map(|(_, stored)| stored)
            .chain(remaining.map(|each| each.stored))
            .collect())
    }

    /// Every verdict on the finding's path and the most similar ones on other paths, except those
    /// on the same finding.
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
            limit: SEARCH_LIMIT,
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
        let signature = DuplicateSignature::of(&finding.finding, vector);
        let mut candidates = Vec::new();
        for stored in &self.verdict_set.verdicts {
            let own = &stored.subject;
            let is_on_path = self.verdict_set.covers(stored, subject.path.as_deref());
            let is_same = is_on_path
                && (stored.shares_rule_with(subject) || stored.shares_text_with(subject));
            if is_same || !(is_on_path || hits.iter().any(|hit| hit.row == stored.record.row)) {
                continue;
            }
            let (overlap, cosine) = signature.compare(&DuplicateSignature::read(
                reader,
                stored.record.row,
                stored.finding(),
            )?);
            let shares = |a: &Option<String>, b: &Option<String>| f32::from(a.is_some() && a == b);
            let bonus = overlap / 2.0
                + SAME_PATH_BONUS * f32::from(is_on_path)
                + SAME_RULE_BONUS * shares(&own.rule, &subject.rule)
                + SAME_CODE_BONUS * shares(&own.code, &subject.code);
            candidates.push(Candidate {
                stored,
                is_on_path,
                cosine: cosine.unwrap_or(COSINE_PER_OVERLAP * overlap),
                bonus,
            });
        }
        Ok(candidates)
    }

    /// Embeds findings. Returns no vectors once the model has failed.
    fn embed(&mut self, findings: &[&str]) -> Result<Vec<QueryVector>> {
        let texts: Vec<_> = findings
            .iter()
            .filter(|_| self.warnings.is_empty())
            .map(|finding| split_identifiers(&self.config.rules.redactor().text(finding)))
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
