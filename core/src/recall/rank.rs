//! Ranks the fragments that match a query, on one snapshot.

use std::collections::HashMap;

use super::boosts::apply_boosts;
use super::passage::Passage;
use super::query::{NamedPeriod, Query};
use super::requests::{Explain, Hit};
use super::score::{Fusion, Signals, final_score};
use super::vector_scorer::{VectorMatches, VectorScorer};
use crate::engine::{Handle, Scope};
use crate::forget::DecayRate;
use crate::model::{ProjectId, Row};
use crate::storage::{Condition, Criteria, DecayState, IndexQuery, IndexSearch, Reader, Record};
use crate::support::{Result, Timestamp};

/// Keyword and vector search each nominate `CANDIDATES_PER_HIT` candidates for each requested hit,
/// and at least this many.
const MIN_CANDIDATES: usize = 50;
const CANDIDATES_PER_HIT: usize = 4;
const SPARE_RECORDS: usize = 20;
/// For a question about a period alone: the boost of its newest fragment, and how much less each
/// older one gets. A fragment that quotes the date has a relevance of about 1, and comes first.
const PERIOD_BOOST: f32 = 0.5;
const PERIOD_STEP: f32 = 0.999;

/// A hit with its row.
#[derive(Clone)]
pub struct Ranked {
    pub row: Row,
    pub hit: Hit,
}

pub struct Ranking {
    /// Best first.
    pub hits: Vec<Ranked>,
    /// In a search with a vector, how many fragments have none yet.
    pub waiting: u64,
}

/// A scored row that may become a hit.
pub struct Candidate {
    pub project: ProjectId,
    pub row: Row,
    pub signals: Signals,
    pub relevance: f32,
    pub boost: f32,
}

impl Candidate {
    pub fn total(&self) -> f32 {
        self.relevance + self.boost
    }
}

pub fn sort_best_first(candidates: &mut [Candidate]) {
    candidates.sort_unstable_by(|a, b| b.total().total_cmp(&a.total()).then(b.row.cmp(&a.row)));
}

/// One search in progress.
pub struct Ranker<'a> {
    pub reader: &'a Reader<'a>,
    pub index: &'a dyn IndexSearch,
    pub query: &'a Query,
    pub vector_scorer: Option<VectorScorer<'a>>,
}

/// Ranks the fragments in scope that meet the criteria.
pub fn rank_query(
    store: &Handle,
    reader: &Reader<'_>,
    scope: &Scope,
    criteria: &Criteria,
    query: &Query,
) -> Result<Ranking> {
    let _span = tracing::debug_span!("rank", terms = query.terms.len()).entered();
    // The period that a query names gets its own candidates, so that other times cannot crowd them
    // out.
    let in_period = query
        .period
        .as_ref()
        .map(NamedPeriod::written)
        .map(|times| {
            criteria.clone().and([
                Condition::CreatedSince(*times.start()),
                Condition::CreatedUntil(*times.end()),
            ])
        });
    let all_criteria: Vec<Criteria> = [criteria.clone()].into_iter().chain(in_period).collect();
    let index_query = IndexQuery {
        projects: &scope.ids(),
        criteria: &all_criteria,
        passages: &[],
        now: store.now(),
        terms: &query.terms,
        vector: query.vector.as_ref(),
        settings: reader.config.of(&scope.main),
    };
    let index = store
        .database()
        .search_index()
        .search(reader, &index_query)?;
    let statistics = index.vector_statistics();
    let is_fused = !query.terms.is_empty();
    let ranker = Ranker {
        reader,
        index: &*index,
        query,
        vector_scorer: query
            .vector
            .as_ref()
            .map(|vector| VectorScorer::new(vector, &statistics, is_fused)),
    };
    let candidates = match query
        .period
        .as_ref()
        .filter(|period| period.is_whole_question)
    {
        Some(period) => ranker.candidates_of_period(period, &index_query)?,
        None => ranker.qualified_candidates(statistics.count)?,
    };
    Ok(Ranking {
        hits: ranker.best_hits(store, &index_query, &candidates)?,
        waiting: statistics.waiting,
    })
}

impl Ranker<'_> {
    /// The fragments that quote the period's words, and those from that period, newest first.
    fn candidates_of_period(
        &self,
        period: &NamedPeriod,
        index_query: &IndexQuery<'_>,
    ) -> Result<Vec<Candidate>> {
        let mut candidates = self.nominated_candidates()?;
        candidates.retain_mut(|candidate| {
            let keywords = candidate.signals.keywords.clone().unwrap_or_default();
            candidate.relevance = keywords.score
                * if period.is_date {
                    1.0
                } else {
                    PERIOD_BOOST / 2.0
                };
            keywords.coverage > 0.99
        });
        let mut written = Vec::new();
        for project in index_query.projects {
            let page = self.reader.page(
                *project,
                &index_query.criteria[1],
                index_query.now,
                None,
                true,
                self.wanted(),
            )?;
            written.extend(page.into_iter().map(|(time, row)| (time, row, *project)));
        }
        written.sort_unstable_by(|a, b| b.cmp(a));
        let quoting = candidates.len();
        let mut boost = PERIOD_BOOST;
        for (_, row, project) in written {
            match candidates[..quoting]
                .iter_mut()
                .find(|known| known.row == row)
            {
                Some(known) => known.boost = boost,
                None => candidates.push(Candidate {
                    project,
                    row,
                    signals: Signals::default(),
                    relevance: 0.0,
                    boost,
                }),
            }
            boost *= PERIOD_STEP;
        }
        sort_best_first(&mut candidates);
        Ok(candidates)
    }

    /// How many candidates keywords and vectors each nominate.
    fn wanted(&self) -> usize {
        self.query
            .limit
            .saturating_mul(CANDIDATES_PER_HIT)
            .max(MIN_CANDIDATES)
    }

    /// The candidates that reach the threshold, best first. `vectors` is how many were searched.
    fn qualified_candidates(&self, vectors: usize) -> Result<Vec<Candidate>> {
        let mut candidates = self.nominated_candidates()?;
        let fusion = Fusion::new(
            self.vector_scorer.is_some(),
            candidates.iter().map(|candidate| &candidate.signals),
        );
        for candidate in &mut candidates {
            candidate.relevance = fusion.relevance(&candidate.signals);
        }
        sort_best_first(&mut candidates);
        if !self.query.terms.is_empty() {
            apply_boosts(self, &mut candidates, &fusion)?;
            sort_best_first(&mut candidates);
        }

        let affinity = self
            .vector_scorer
            .as_ref()
            .map_or(0.0, |scorer| scorer.affinity);
        let threshold = self.query.threshold.for_scope(vectors, affinity);
        let convincing = candidates
            .iter()
            .find(|candidate| threshold.is_convincing(&candidate.signals));
        let Some(best) = convincing.map(Candidate::total) else {
            return Ok(Vec::new());
        };
        candidates
            .retain(|candidate| threshold.is_hit(&candidate.signals, candidate.total(), best));
        Ok(candidates)
    }

    /// Each project's best rows by keywords and by vector, scored in both ways.
    pub fn nominated_candidates(&self) -> Result<Vec<Candidate>> {
        let wanted = self.wanted();
        let all_nominees = self.index.candidates(wanted, self.query.limit)?;
        let nominated = all_nominees.iter().flat_map(|nominees| {
            nominees
                .by_keywords
                .iter()
                .chain(&nominees.by_vector)
                .map(|row| (nominees.project, *row))
        });
        let matches = self.vector_matches(&sorted_distinct(nominated.collect()))?;

        let mut rows = Vec::new();
        for nominees in &all_nominees {
            let mut nearest: Vec<(f32, Row)> = nominees
                .by_vector
                .iter()
                .filter_map(|row| {
                    Some((
                        matches
                            .get(*row)
                            .iter()
                            .map(|found| found.cosine)
                            .reduce(f32::max)?,
                        *row,
                    ))
                })
                .collect();
            nearest.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
            nearest.dedup();
            let by_vector = nearest.iter().take(wanted).map(|(_, row)| row);
            rows.extend(
                by_vector
                    .chain(&nominees.by_keywords)
                    .map(|row| (nominees.project, *row)),
            );
        }
        self.candidates_at(&sorted_distinct(rows), &matches)
    }

    /// Copies of the rows' vectors, if the search uses vectors.
    pub fn stored_vectors(&self, rows: &[(ProjectId, Row)]) -> Result<HashMap<Row, Vec<u8>>> {
        let mut vectors = HashMap::new();
        if self.vector_scorer.is_some() {
            self.index.visit_vectors(rows, &mut |row, stored| {
                drop(vectors.insert(row, stored.to_vec()))
            })?;
        }
        Ok(vectors)
    }

    /// Scores more rows than the index nominated. Their `relevance` is left for the caller to set.
    pub fn score_rows(
        &self,
        rows: &[(ProjectId, Row)],
        vectors: &HashMap<Row, Vec<u8>>,
    ) -> Result<Vec<Candidate>> {
        let mut matches = VectorMatches::default();
        for (row, stored) in rows
            .iter()
            .filter_map(|(_, row)| vectors.get_key_value(row))
        {
            matches.add(
                *row,
                self.vector_scorer
                    .iter()
                    .flat_map(|scorer| scorer.score(stored)),
            );
        }
        self.candidates_at(rows, &matches.sorted())
    }

    fn vector_matches(&self, rows: &[(ProjectId, Row)]) -> Result<VectorMatches> {
        let mut all = VectorMatches::default();
        if let Some(scorer) = &self.vector_scorer {
            self.index
                .visit_vectors(rows, &mut |row, stored| all.add(row, scorer.score(stored)))?;
        }
        Ok(all.sorted())
    }

    fn candidates_at(
        &self,
        rows: &[(ProjectId, Row)],
        matches: &VectorMatches,
    ) -> Result<Vec<Candidate>> {
        let has_terms = !self.query.terms.is_empty();
        let mut keywords = self
            .index
            .keyword_matches(if has_terms { rows } else { &[] })?
            .into_iter();
        let candidate = |&(project, row): &(ProjectId, Row)| Candidate {
            project,
            row,
            signals: Signals::of_best_passage(
                keywords.next().unwrap_or_default(),
                matches.get(row),
            ),
            relevance: 0.0,
            boost: 0.0,
        };
        Ok(rows.iter().map(candidate).collect())
    }

    /// Reads the candidates' records, best first, until no other can be among the hits.
    ///
    /// Survival and staleness only lower a score, so a candidate's total is the most that it can
    /// reach.
    fn best_hits(
        &self,
        store: &Handle,
        index_query: &IndexQuery<'_>,
        mut unread: &[Candidate],
    ) -> Result<Vec<Ranked>> {
        let IndexQuery {
            projects,
            criteria,
            now,
            ..
        } = *index_query;
        let limit = self.query.limit;
        let labeler = store.freshness_labeler(&self.reader.config);
        // Reading too many costs less than a second round trip.
        let spare = store
            .database()
            .server()
            .map_or(0, |_| limit.max(SPARE_RECORDS));
        let mut decay_rates = HashMap::new();
        let mut hits: Vec<Ranked> = Vec::new();
        loop {
            let count = match hits.get(limit - 1) {
                Some(last) => unread
                    .partition_point(|candidate| f64::from(candidate.total()) > last.hit.score),
                None => unread.len().min((limit - hits.len()).saturating_add(spare)),
            };
            let (batch, rest) = unread.split_at(count);
            if batch.is_empty() {
                break;
            }
            unread = rest;
            let rows: Vec<Row> = batch.iter().map(|candidate| candidate.row).collect();
            // Check the scope and filter against the table too, which is authoritative over the
            // index.
            let records = self
                .reader
                .matching_records(projects, &criteria[0], now, &rows)?;
            let mut batch = batch.iter();
            for mut record in records {
                let Some(candidate) = batch.find(|candidate| candidate.row == record.row) else {
                    break;
                };
                labeler.apply(&mut record.fragment);
                let rate = decay_rates.entry(record.project).or_insert_with(|| {
                    DecayRate::new(self.reader.config.of(&record.fragment.project))
                });
                let ranked = self.to_hit(candidate, record, rate, now);
                let position = hits.partition_point(|better| better.hit.score >= ranked.hit.score);
                if position < limit {
                    hits.insert(position, ranked);
                }
            }
        }
        hits.truncate(limit);
        Ok(hits)
    }

    fn to_hit(
        &self,
        candidate: &Candidate,
        record: Record,
        rate: &DecayRate,
        now: Timestamp,
    ) -> Ranked {
        let Record { row, fragment, .. } = record;
        let survival = rate.survival(&DecayState::of(row, &fragment), now);
        let keywords = candidate.signals.keywords.as_ref();
        let explain = Explain {
            keyword: keywords.map(|found| rounded(found.score.into())),
            coverage: keywords.map(|found| rounded(found.coverage.into())),
            terms: keywords
                .zip(self.index.bm25())
                .map(|(found, bm25)| bm25.matched_terms(found))
                .unwrap_or_default(),
            similarity: candidate
                .signals
                .vector_match
                .map(|found| rounded(found.cosine.into())),
            relevance: rounded(candidate.relevance.into()),
            boost: rounded(candidate.boost.into()),
            survival: rounded(survival),
            rerank: None,
        };
        let score = rounded(final_score(
            candidate.total(),
            survival,
            fragment.is_stale(),
        ));
        let passage = Passage::of(
            &fragment.content,
            candidate.signals.passage,
            self.index.bm25(),
        );
        Ranked {
            row,
            hit: Hit {
                fragment,
                score,
                explain,
                passage,
            },
        }
    }
}

/// Sorts and deduplicates rows. Reading in this order lets neighbouring vectors share a page.
pub fn sorted_distinct(mut rows: Vec<(ProjectId, Row)>) -> Vec<(ProjectId, Row)> {
    rows.sort_unstable();
    rows.dedup();
    rows
}

/// Rounds to six decimal places. More would be noise, and would let one second of decay reorder
/// equal hits.
pub fn rounded(number: f64) -> f64 {
    (number * 1e6).round() / 1e6
}
