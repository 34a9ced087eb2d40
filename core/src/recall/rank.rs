//! From a question to ranked hits, on one snapshot.

use std::collections::HashMap;
use std::sync::Arc;

use super::boosts::told_of;
use super::keyword::KeywordScorer;
use super::nearest::VectorScorer;
use super::requests::{Explain, Hit};
use super::score::{Fusion, HitThreshold, Signals, VectorMatch, final_score};
use crate::forget::DecayRate;
use crate::model::{Fragment, ProjectId, QueryVector, Row};
use crate::settings::ProjectSettings;
use crate::storage::{Criteria, Database, DecayState, IndexCache, Reader};
use crate::support::{Result, Timestamp};
use crate::text::periods::Period;
use crate::text::query::QueryTerm;

/// Candidates that each side puts forward, at the least and for each hit asked for.
const MIN_CANDIDATES: usize = 50;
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

pub struct Query {
    /// Empty for a search by vector alone.
    pub terms: Vec<QueryTerm>,
    pub vector: Option<QueryVector>,
    pub limit: usize,
    pub threshold: HitThreshold,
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
    pub signals: Signals,
    pub relevance: f32,
    pub boost: f32,
}

impl Candidate {
    fn total(&self) -> f32 {
        self.relevance + self.boost
    }
}

/// The two ways to judge a candidate. A search has one or both.
pub struct Scorers<'a> {
    scorer: Option<KeywordScorer<'a>>,
    vector_scorer: Option<VectorScorer<'a>>,
}

fn sort_best_first(candidates: &mut [Candidate]) {
    candidates.sort_unstable_by(|a, b| b.total().total_cmp(&a.total()).then(b.row.cmp(&a.row)));
}

impl Recall<'_> {
    pub fn rank(&self, query: &Query) -> Result<Vec<Ranked>> {
        let projects_if = |is_wanted: bool| self.projects.iter().filter(move |_| is_wanted);
        let terms = projects_if(!query.terms.is_empty())
            .map(|project| self.cache.terms(self.reader, *project))
            .collect::<Result<Vec<_>>>()?;
        let signs = projects_if(query.vector.is_some())
            .map(|project| self.cache.signs(self.reader, *project))
            .collect::<Result<Vec<_>>>()?;
        let scorer = (!terms.is_empty()).then(|| KeywordScorer::new(&query.terms, &terms));
        let scorers = Scorers {
            vector_scorer: query
                .vector
                .as_ref()
                .map(|vector| VectorScorer::new(vector, &signs, scorer.is_some())),
            scorer,
        };

        let mut pools = (0..self.projects.len())
            .map(|place| self.candidates(place, query, &scorers))
            .collect::<Result<Vec<_>>>()?;
        let fusion = Fusion::new(
            scorers.vector_scorer.is_some(),
            pools.iter().flatten().map(|candidate| &candidate.signals),
        );
        for (place, pool) in pools.iter_mut().enumerate() {
            pool.iter_mut()
                .for_each(|candidate| candidate.relevance = fusion.relevance(&candidate.signals));
            if scorers.scorer.is_some() {
                sort_best_first(pool);
                self.apply_boosts(place, pool, query, &scorers, &fusion)?;
            }
        }
        let mut candidates: Vec<Candidate> = pools.into_iter().flatten().collect();
        sort_best_first(&mut candidates);

        let threshold = query.threshold;
        let affinity = scorers
            .vector_scorer
            .as_ref()
            .map_or(0.0, |vector_scorer| vector_scorer.affinity);
        let Some(best) = candidates
            .iter()
            .find(|candidate| threshold.is_convincing(&candidate.signals, affinity))
            .map(Candidate::total)
        else {
            return Ok(Vec::new());
        };
        candidates.retain(|candidate| {
            threshold.is_convincing(&candidate.signals, affinity)
                || threshold.is_plausible(&candidate.signals, candidate.total() / best)
        });
        self.best_hits(candidates, query.limit, scorers.scorer.as_ref())
    }

    /// Each side's best rows of one project, and of the period that the query names.
    fn candidates(
        &self,
        place: usize,
        query: &Query,
        scorers: &Scorers<'_>,
    ) -> Result<Vec<Candidate>> {
        let project = self.projects[place];
        let wanted = query
            .limit
            .saturating_mul(CANDIDATES_PER_HIT)
            .max(MIN_CANDIDATES);
        let in_period = query
            .period
            .as_ref()
            .map(told_of)
            .map(|times| self.criteria.within(*times.start(), *times.end()));
        let mut rows = Vec::new();
        let mut measured = HashMap::new();
        for criteria in [self.criteria].into_iter().chain(&in_period) {
            let selection = self
                .cache
                .selection(self.reader, project, criteria, self.now)?;
            rows.extend(
                scorers
                    .scorer
                    .iter()
                    .flat_map(|scorer| scorer.best(place, &selection, wanted)),
            );
            if let Some(vector_scorer) = &scorers.vector_scorer {
                let nearest = self.nearest(
                    project,
                    &self.cache.signs(self.reader, project)?,
                    &selection,
                    vector_scorer,
                    query.limit,
                )?;
                rows.extend(nearest.iter().take(wanted).map(|(_, row)| row));
                measured.extend(
                    nearest
                        .into_iter()
                        .map(|(vector_match, row)| (row, vector_match)),
                );
            }
        }
        rows.sort_unstable();
        rows.dedup();
        self.judge(place, rows, measured, scorers)
    }

    /// Has both sides judge each row. `measured` holds the rows whose vectors have been read already.
    pub(super) fn judge(
        &self,
        place: usize,
        rows: Vec<Row>,
        mut measured: HashMap<Row, VectorMatch>,
        scorers: &Scorers<'_>,
    ) -> Result<Vec<Candidate>> {
        if let Some(vector_scorer) = &scorers.vector_scorer {
            let unread: Vec<Row> = rows
                .iter()
                .copied()
                .filter(|row| !measured.contains_key(row))
                .collect();
            measured.extend(
                self.cache
                    .signs(self.reader, self.projects[place])?
                    .with_vectors(self.reader, unread, |row, data| {
                        (row, vector_scorer.measure(data))
                    })?,
            );
        }
        let judge = |row: Row| {
            let signals = Signals {
                keywords: scorers
                    .scorer
                    .as_ref()
                    .map(|scorer| scorer.judge(place, row)),
                vector_match: measured.get(&row).copied(),
            };
            Candidate {
                row,
                project: self.projects[place],
                signals,
                relevance: 0.0,
                boost: 0.0,
            }
        };
        Ok(rows.into_iter().map(judge).collect())
    }

    /// Reads candidates, best first, until survival can no longer lift one into the hits.
    fn best_hits(
        &self,
        candidates: Vec<Candidate>,
        limit: usize,
        scorer: Option<&KeywordScorer<'_>>,
    ) -> Result<Vec<Ranked>> {
        let mut decay_rates = HashMap::new();
        let mut hits: Vec<Ranked> = Vec::new();
        for Candidate {
            row,
            project,
            signals,
            relevance,
            boost,
        } in candidates
        {
            if hits
                .get(limit - 1)
                .is_some_and(|last| last.hit.score >= f64::from(relevance + boost))
            {
                break;
            }
            // The table has the last word on scope and filter, whatever the index says.
            let Some(record) =
                self.reader
                    .matching_record(project, self.criteria, self.now, row)?
            else {
                continue;
            };
            let mut fragment = record.fragment;
            (self.label)(&mut fragment);
            let decay_rate = decay_rates
                .entry(project)
                .or_insert_with(|| DecayRate::new(self.reader.config.of(&fragment.project)));
            let survival = decay_rate.survival(&DecayState::of(row, &fragment), self.now);
            let keywords = signals.keywords.as_ref();
            let explain = Explain {
                keyword: keywords.map(|found| rounded(found.score.into())),
                coverage: keywords.map(|found| rounded(found.coverage.into())),
                terms: keywords
                    .zip(scorer)
                    .map(|(found, scorer)| scorer.spell(found))
                    .unwrap_or_default(),
                similarity: signals
                    .vector_match
                    .map(|vector_match| rounded(vector_match.cosine.into())),
                relevance: rounded(relevance.into()),
                boost: rounded(boost.into()),
                survival: rounded(survival),
                rerank: None,
            };
            let score = rounded(final_score(
                relevance + boost,
                survival,
                fragment.is_stale(),
            ));
            hits.insert(
                hits.partition_point(|better| better.hit.score >= score),
                Ranked {
                    row,
                    hit: Hit {
                        fragment,
                        score,
                        explain,
                    },
                },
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
