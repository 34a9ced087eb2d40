//! From a question to ranked hits, on one snapshot.

use std::collections::HashMap;
use std::sync::Arc;

use super::boosts::told_of;
use super::keyword::Scorer;
use super::nearest::Gauge;
use super::requests::{Explain, Hit};
use super::score::{Bar, Evidence, Fusion, Nearness, final_score};
use crate::forget::Fading;
use crate::model::{Fragment, ProjectId, QueryVector, Row};
use crate::settings::ProjectSettings;
use crate::storage::{Criteria, Database, IndexCache, Reader, Vitals};
use crate::support::{Result, Timestamp};
use crate::text::periods::Period;
use crate::text::query::QueryTerm;

/// Candidates that each side puts forward, at the least and for each hit asked for.
const LEAST_CANDIDATES: usize = 50;
const CANDIDATES_PER_HIT: usize = 4;

/// One snapshot, with what to search in it.
pub struct Recall<'a> {
    pub reader: &'a Reader<'a>,
    #[cfg_attr(not(feature = "hnsw"), allow(dead_code))]
    pub database: &'a Arc<Database>,
    pub cache: &'a IndexCache,
    #[cfg_attr(not(feature = "hnsw"), allow(dead_code))]
    pub settings: ProjectSettings<'a>,
    pub projects: &'a [ProjectId],
    pub criteria: &'a Criteria,
    pub now: Timestamp,
    /// Sets a fragment's freshness.
    pub label: &'a dyn Fn(&mut Fragment),
}

pub struct Question {
    /// Empty for a search by vector alone.
    pub terms: Vec<QueryTerm>,
    pub vector: Option<QueryVector>,
    pub limit: usize,
    pub bar: Bar,
    /// The period that the query names.
    pub period: Option<Period>,
}

#[derive(Clone)]
pub struct Ranked {
    pub row: Row,
    pub hit: Hit,
}

pub struct Candidate {
    pub row: Row,
    project: ProjectId,
    pub evidence: Evidence,
    pub relevance: f32,
    pub boost: f32,
}

impl Candidate {
    fn total(&self) -> f32 {
        self.relevance + self.boost
    }
}

/// The two ways to judge a candidate. A search has one or both.
pub struct Sides<'a> {
    scorer: Option<Scorer<'a>>,
    gauge: Option<Gauge<'a>>,
}

fn sort_best_first(candidates: &mut [Candidate]) {
    candidates.sort_unstable_by(|a, b| b.total().total_cmp(&a.total()).then(b.row.cmp(&a.row)));
}

impl Recall<'_> {
    pub fn rank(&self, question: &Question) -> Result<Vec<Ranked>> {
        let projects_if = |is_wanted: bool| self.projects.iter().filter(move |_| is_wanted);
        let terms = projects_if(!question.terms.is_empty())
            .map(|project| self.cache.terms(self.reader, *project))
            .collect::<Result<Vec<_>>>()?;
        let signs = projects_if(question.vector.is_some())
            .map(|project| self.cache.signs(self.reader, *project))
            .collect::<Result<Vec<_>>>()?;
        let scorer = (!terms.is_empty()).then(|| Scorer::new(&question.terms, &terms));
        let sides = Sides {
            gauge: question.vector.as_ref().map(|vector| Gauge::new(vector, &signs, scorer.is_some())),
            scorer,
        };

        let mut pools = (0..self.projects.len())
            .map(|place| self.candidates(place, question, &sides))
            .collect::<Result<Vec<_>>>()?;
        let fusion = Fusion::new(sides.gauge.is_some(), pools.iter().flatten().map(|candidate| &candidate.evidence));
        for (place, pool) in pools.iter_mut().enumerate() {
            pool.iter_mut().for_each(|candidate| candidate.relevance = fusion.relevance(&candidate.evidence));
            if sides.scorer.is_some() {
                sort_best_first(pool);
                self.weigh_circumstances(place, pool, question, &sides, &fusion)?;
            }
        }
        let mut candidates: Vec<Candidate> = pools.into_iter().flatten().collect();
        sort_best_first(&mut candidates);

        let (bar, affinity) = (question.bar, sides.gauge.as_ref().map_or(0.0, |gauge| gauge.affinity));
        let Some(best) =
            candidates.iter().find(|candidate| bar.is_convincing(&candidate.evidence, affinity)).map(Candidate::total)
        else {
            return Ok(Vec::new());
        };
        candidates.retain(|candidate| {
            bar.is_convincing(&candidate.evidence, affinity)
                || bar.is_plausible(&candidate.evidence, candidate.total() / best)
        });
        self.best_hits(candidates, question.limit, sides.scorer.as_ref())
    }

    /// Each side's best rows of one project, and of the period that the query names.
    fn candidates(&self, place: usize, question: &Question, sides: &Sides<'_>) -> Result<Vec<Candidate>> {
        let project = self.projects[place];
        let wanted = question.limit.saturating_mul(CANDIDATES_PER_HIT).max(LEAST_CANDIDATES);
        let in_period =
            question.period.as_ref().map(told_of).map(|times| self.criteria.within(*times.start(), *times.end()));
        let (mut rows, mut measured) = (Vec::new(), HashMap::new());
        for criteria in [self.criteria].into_iter().chain(&in_period) {
            let selection = self.cache.selection(self.reader, project, criteria, self.now)?;
            rows.extend(sides.scorer.iter().flat_map(|scorer| scorer.best(place, &selection, wanted)));
            if let Some(gauge) = &sides.gauge {
                let nearest =
                    self.nearest(project, &self.cache.signs(self.reader, project)?, &selection, gauge, question.limit)?;
                rows.extend(nearest.iter().take(wanted).map(|(_, row)| row));
                measured.extend(nearest.into_iter().map(|(nearness, row)| (row, nearness)));
            }
        }
        rows.sort_unstable();
        rows.dedup();
        self.judge(place, rows, measured, sides)
    }

    /// Has both sides judge each row. `measured` holds the rows whose vectors have been read already.
    pub(super) fn judge(
        &self,
        place: usize,
        rows: Vec<Row>,
        mut measured: HashMap<Row, Nearness>,
        sides: &Sides<'_>,
    ) -> Result<Vec<Candidate>> {
        if let Some(gauge) = &sides.gauge {
            let unread: Vec<Row> = rows.iter().copied().filter(|row| !measured.contains_key(row)).collect();
            measured.extend(self.cache.signs(self.reader, self.projects[place])?.with_vectors(
                self.reader,
                unread,
                |row, data| (row, gauge.measure(data)),
            )?);
        }
        let judge = |row: Row| {
            let evidence = Evidence {
                keywords: sides.scorer.as_ref().map(|scorer| scorer.judge(place, row)),
                nearness: measured.get(&row).copied(),
            };
            Candidate { row, project: self.projects[place], evidence, relevance: 0.0, boost: 0.0 }
        };
        Ok(rows.into_iter().map(judge).collect())
    }

    /// Reads candidates, best first, until survival can no longer lift one into the hits.
    fn best_hits(&self, candidates: Vec<Candidate>, limit: usize, scorer: Option<&Scorer<'_>>) -> Result<Vec<Ranked>> {
        let mut fadings = HashMap::new();
        let mut hits: Vec<Ranked> = Vec::new();
        for Candidate { row, project, evidence, relevance, boost } in candidates {
            if hits.get(limit - 1).is_some_and(|last| last.hit.score >= f64::from(relevance + boost)) {
                break;
            }
            // The table has the last word on scope and filter, whatever the index says.
            let Some(record) = self.reader.matching_record(project, self.criteria, self.now, row)? else { continue };
            let mut fragment = record.fragment;
            (self.label)(&mut fragment);
            let fading =
                fadings.entry(project).or_insert_with(|| Fading::new(self.reader.config.of(&fragment.project)));
            let survival = fading.survival(&Vitals::of(row, &fragment), self.now);
            let keywords = evidence.keywords.as_ref();
            let explain = Explain {
                keyword: keywords.map(|found| rounded(found.score.into())),
                coverage: keywords.map(|found| rounded(found.coverage.into())),
                terms: keywords.zip(scorer).map(|(found, scorer)| scorer.spell(found)).unwrap_or_default(),
                similarity: evidence.nearness.map(|nearness| rounded(nearness.cosine.into())),
                relevance: rounded(relevance.into()),
                boost: rounded(boost.into()),
                survival: rounded(survival),
                rerank: None,
            };
            let score = rounded(final_score(relevance + boost, survival, fragment.is_stale()));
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
pub fn rounded(number: f64) -> f64 {
    (number * 1e6).round() / 1e6
}
