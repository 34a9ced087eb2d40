//! Finds the verdicts on findings that are similar to a new one.

use std::collections::HashMap;

use super::lookup::{Shared, Verdicts};
use super::subject::Subject;
use crate::engine::Handle;
use crate::model::{GITHUB, QueryVector, Row, dot};
use crate::recall::{DuplicateSignature, HitThreshold, Nominator, Nominee, Query, Strictness};
use crate::settings::Config;
use crate::storage::{Condition, Criteria};
use crate::support::{Result, Warning};
use crate::text::query::query_terms;

/// How many verdicts a search adds for each finding, besides the latest on its own path.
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

/// A current verdict that may be on a similar finding.
pub struct Candidate {
    pub stored: Shared,
    pub is_on_path: bool,
    cosine: f32,
    /// The part of the similarity that is added to the cosine.
    bonus: f32,
}

/// Embeds findings. Returns no vectors once the model has failed.
pub fn embed_findings<'a>(
    store: &Handle,
    config: &Config,
    findings: impl Iterator<Item = &'a str>,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<QueryVector>> {
    if !warnings.is_empty() || !store.can_embed(&config.model) {
        return Ok(Vec::new());
    }
    // The model handles `issue refund` better than `issue_refund`.
    let split_identifiers = |finding: &str| {
        pattern!(r"(\p{Ll})(\p{Lu})")
            .replace_all(&config.rules.redactor().text(finding), "$1 $2")
            .replace('_', " ")
            .replace('`', "")
    };
    let texts: Vec<_> = findings.map(split_identifiers).collect();
    let texts: Vec<_> = texts.iter().map(String::as_str).collect();
    let consequence = "related verdicts were found by keywords alone";
    store.query_vectors(config, &texts, consequence, warnings)
}

/// Gathers candidates for the findings of one call, on one snapshot.
pub struct CandidateFinder<'a> {
    pub nominator: Nominator<'a>,
    pub verdicts: &'a Verdicts<'a>,
    pub signatures: HashMap<Row, DuplicateSignature>,
}

impl CandidateFinder<'_> {
    /// The best of the verdicts on the finding's path and of the most similar ones elsewhere,
    /// without those on the same finding.
    pub fn shortlist(
        &mut self,
        finding: &str,
        subject: &Subject,
        vector: Option<&QueryVector>,
    ) -> Result<Vec<Candidate>> {
        let path = subject.path.as_deref();
        let mut found = self.verdicts.at(self.most_similar(finding, vector)?)?;
        let mut on_path = self.verdicts.on_path(path)?;
        on_path.retain(|own| found.iter().all(|known| known.record.row != own.record.row));
        found.append(&mut on_path);
        self.read_signatures(&found)?;

        let signature = DuplicateSignature::of(finding, vector.cloned());
        let candidate = |stored: Shared| {
            let own = &stored.subject;
            let is_on_path = self.verdicts.covers(own.path.as_deref(), path);
            let (overlap, cosine) = signature.compare(self.signatures.get(&stored.record.row)?);
            let bonus = overlap / 2.0
                + SAME_PATH_BONUS * f32::from(is_on_path)
                + SAME_RULE_BONUS * f32::from(own.has_rule_of(subject))
                + SAME_CODE_BONUS * f32::from(own.code.is_some() && own.code == subject.code);
            (!(is_on_path && own.applies_to(subject))).then(|| Candidate {
                stored,
                is_on_path,
                cosine: cosine.unwrap_or(COSINE_PER_OVERLAP * overlap),
                bonus,
            })
        };
        let mut candidates: Vec<_> = found.into_iter().filter_map(candidate).collect();
        candidates.sort_by(|a, b| (b.cosine + b.bonus).total_cmp(&(a.cosine + a.bonus)));
        let mut current = Vec::new();
        for candidate in candidates {
            if current.len() < SHORTLIST && self.verdicts.is_current(&candidate.stored)? {
                current.push(candidate);
            }
        }
        Ok(current)
    }

    fn most_similar(&self, finding: &str, vector: Option<&QueryVector>) -> Result<Vec<Row>> {
        let query = Query {
            terms: query_terms(finding),
            vector: vector.cloned(),
            limit: SEARCH_LIMIT,
            threshold: HitThreshold::of(Strictness::Any),
            period: None,
        };
        let criteria = Criteria::live(true).and([
            Condition::Type(vec!["review".to_owned()]),
            Condition::Not(Condition::Source(GITHUB).into()),
        ]);
        let mut nominees = self.nominator.nominate(&criteria, &query, &[])?;
        let score = |each: &Nominee| each.cosine.unwrap_or(0.0) + each.keywords / 4.0;
        nominees.sort_by(|a, b| score(b).total_cmp(&score(a)));
        Ok(nominees
            .iter()
            .take(SEARCH_LIMIT)
            .map(|each| each.row)
            .collect())
    }

    fn read_signatures(&mut self, verdicts: &[Shared]) -> Result<()> {
        let unread: Vec<_> = verdicts
            .iter()
            .map(|stored| (stored.record.row, stored.finding()))
            .filter(|(row, _)| !self.signatures.contains_key(row))
            .collect();
        let read = DuplicateSignature::read_all(self.nominator.reader, unread.iter().copied())?;
        let rows = unread.iter().map(|(row, _)| *row);
        self.signatures.extend(rows.zip(read));
        Ok(())
    }
}

/// Keeps the candidates that are similar enough, best first. `vectors` has those of their findings.
pub fn rank_related(
    shortlist: Vec<Candidate>,
    own: Option<&QueryVector>,
    vectors: &HashMap<Row, QueryVector>,
) -> Vec<Candidate> {
    let vector_of = |candidate: &Candidate| vectors.get(&candidate.stored.record.row);
    let path_vectors: Vec<_> = shortlist
        .iter()
        .filter(|each| each.is_on_path)
        .filter_map(vector_of)
        .collect();
    let rescored = |candidate: Candidate| {
        let vector = vector_of(&candidate);
        let cosine = own
            .zip(vector)
            .map(|(own, vector)| dot(&own.unit, &vector.unit));
        let similarity = cosine.unwrap_or(candidate.cosine) + candidate.bonus;
        let others = vector.into_iter().flat_map(|vector| {
            let others = path_vectors
                .iter()
                .filter(|other| other.unit != vector.unit);
            others.map(|other| dot(&vector.unit, &other.unit))
        });
        let count = path_vectors
            .len()
            .saturating_sub(usize::from(candidate.is_on_path));
        let hubness = others.sum::<f32>() / count.max(1) as f32;
        (similarity >= MIN_RELATED).then_some((similarity - HUBNESS_PENALTY * hubness, candidate))
    };
    let mut best: Vec<_> = shortlist.into_iter().filter_map(rescored).collect();
    best.sort_by(|a, b| b.0.total_cmp(&a.0));
    best.into_iter().map(|(_, candidate)| candidate).collect()
}
