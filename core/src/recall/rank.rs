//! From a question to ranked hits, on one snapshot.

use std::collections::HashMap;
use std::sync::Arc;

use super::keyword::Scorer;
use super::score::{Evidence, final_score};
use super::{Explain, Hit, Strictness};
use crate::forget::Fading;
use crate::index::{IndexCache, QueryVector};
use crate::settings::ProjectSettings;
use crate::store::{Criteria, Database, ProjectId, Reader, Row, Vitals};
use crate::text::query::QueryTerm;
use crate::{Result, Timestamp};

/// Candidates that each side puts forward, at the least and for each hit asked for.
const LEAST_CANDIDATES: usize = 50;
const CANDIDATES_PER_HIT: usize = 4;

/// One snapshot, with what to search in it.
pub struct Recall<'a> {
    pub reader: &'a Reader<'a>,
    #[cfg_attr(not(feature = "hnsw"), allow(dead_code))]
    pub database: &'a Arc<Database>,
    pub cache: &'a IndexCache,
    pub settings: ProjectSettings<'a>,
    pub projects: &'a [ProjectId],
    pub criteria: &'a Criteria,
    pub now: Timestamp,
}

pub struct Question {
    /// Empty for a search by vector alone.
    pub terms: Vec<QueryTerm>,
    pub vector: Option<QueryVector>,
    pub limit: usize,
    pub min_similarity: f32,
    pub strictness: Strictness,
}

#[derive(Clone)]
pub struct Ranked {
    pub row: Row,
    pub hit: Hit,
}

struct Candidate {
    row: Row,
    project: ProjectId,
    evidence: Evidence,
    relevance: f32,
}

impl Recall<'_> {
    pub fn rank(&self, question: &Question) -> Result<Vec<Ranked>> {
        let keyword_projects = if question.terms.is_empty() { &[] } else { self.projects };
        let indexes = keyword_projects
            .iter()
            .map(|project| self.cache.terms(self.reader, *project))
            .collect::<Result<Vec<_>>>()?;
        let scorer = (!indexes.is_empty()).then(|| Scorer::new(&question.terms, &indexes));
        let mut candidates = Vec::new();
        for place in 0..self.projects.len() {
            candidates.extend(self.candidates(place, question, scorer.as_ref())?);
        }
        candidates.retain(|candidate| candidate.evidence.is_hit(question.min_similarity, question.strictness));
        candidates.sort_unstable_by(|a, b| b.relevance.total_cmp(&a.relevance).then(b.row.cmp(&a.row)));
        self.best_hits(candidates, question.limit, scorer.as_ref())
    }

    /// Each side's best rows of one project, every one judged by both sides.
    fn candidates(&self, place: usize, question: &Question, scorer: Option<&Scorer<'_>>) -> Result<Vec<Candidate>> {
        let project = self.projects[place];
        let selection = self.cache.selection(self.reader, project, self.criteria, self.now)?;
        let wanted = question.limit.saturating_mul(CANDIDATES_PER_HIT).max(LEAST_CANDIDATES);
        let mut rows = scorer.map(|scorer| scorer.best(place, &selection, wanted)).unwrap_or_default();
        let mut similarities = HashMap::new();
        if let Some(vector) = &question.vector {
            let nearest =
                self.nearest(project, &self.cache.signs(self.reader, project)?, &selection, vector, question.limit)?;
            similarities.extend(nearest.iter().map(|(similarity, row)| (*row, *similarity)));
            let unscored: Vec<Row> = rows.iter().copied().filter(|row| !similarities.contains_key(row)).collect();
            similarities.extend(
                self.reader
                    .with_vectors(self.reader.config.model.id, unscored, |row, data| (row, vector.similarity(data)))?,
            );
            rows.extend(nearest.iter().take(wanted).map(|(_, row)| row));
        }
        rows.sort_unstable();
        rows.dedup();
        let judge = |row: Row| {
            let evidence = Evidence {
                keywords: scorer.map(|scorer| scorer.judge(place, row)),
                similarity: similarities.get(&row).copied(),
            };
            Candidate { row, project, relevance: evidence.relevance(), evidence }
        };
        Ok(rows.into_iter().map(judge).collect())
    }

    /// Reads candidates, best first, until survival can no longer lift one into the hits.
    fn best_hits(&self, candidates: Vec<Candidate>, limit: usize, scorer: Option<&Scorer<'_>>) -> Result<Vec<Ranked>> {
        let mut fadings = HashMap::new();
        let mut hits: Vec<Ranked> = Vec::new();
        for Candidate { row, project, evidence, relevance } in candidates {
            if hits.get(limit - 1).is_some_and(|last| last.hit.score >= f64::from(relevance)) {
                break;
            }
            // The table has the last word on scope and filter, whatever the index says.
            let Some(record) = self.reader.matching_record(project, self.criteria, self.now, row)? else { continue };
            let fragment = record.fragment;
            let fading =
                fadings.entry(project).or_insert_with(|| Fading::new(self.reader.config.of(&fragment.project)));
            let survival = fading.survival(&Vitals::of(row, &fragment), self.now);
            let keywords = evidence.keywords.as_ref();
            let explain = Explain {
                keyword: keywords.map(|found| rounded(found.score.into())),
                coverage: keywords.map(|found| rounded(found.coverage.into())),
                terms: keywords.zip(scorer).map(|(found, scorer)| scorer.spell(found)).unwrap_or_default(),
                similarity: evidence.similarity.map(|similarity| rounded(similarity.into())),
                relevance: rounded(relevance.into()),
                survival: rounded(survival),
                rerank: None,
            };
            let score = rounded(final_score(relevance, survival));
            hits.insert(
                hits.partition_point(|better| better.hit.score >= score),
                Ranked { row, hit: Hit { fragment, score, explain } },
            );
        }
        hits.truncate(limit);
        Ok(hits)
    }
}

/// Six places: more would be noise, and would let the passing of a second reorder equal hits.
pub(super) fn rounded(number: f64) -> f64 {
    (number * 1e6).round() / 1e6
}
