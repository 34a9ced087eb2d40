//! One search on a server. It takes a round trip for the postings and totals, one for the candidates
//! with their vectors, and one for the neighbours of the best.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicI64, Ordering};

use super::candidates::{Selection, TRIED_FACTOR};
use super::keywords::{self, KeywordSearch, ids_of, postings_query, read_postings};
use super::signs::read_floats;
use super::{Query, check_analyzer, prefix, query_all, query_each};
use crate::model::{ProjectId, QueryVector, Row};
use crate::storage::corpus::{Corpus, Tables};
use crate::storage::search_index::{
    Candidates, IndexQuery, IndexSearch, SearchIndex, VectorStatistics,
};
use crate::storage::sql::Rows;
use crate::storage::tables::{LAST_ROW, SessionPositions, slot};
use crate::storage::transaction::Reader;
use crate::storage::value::SqlValue;
use crate::support::Result;
use crate::text::{Bm25, KeywordMatch};

/// This many of the best keyword matches are tried against the filter, before all of the rows that
/// pass it are read.
const TRIED_MATCHES: usize = 2000;
/// The scan selects at least this many rows for exact scoring, and this many for each hit requested.
const MIN_RESCORED: usize = 400;
const RESCORED_PER_HIT: usize = 16;
/// The number and the width of vectors for which those limits were measured.
const MEASURED_COUNT: f32 = 100_000.0;
const MEASURED_WIDTH: usize = 384;

#[derive(Default)]
pub struct PostgresIndex {
    /// The languages that searches have met so far, whose stems are asked for from the start.
    languages: AtomicI64,
}

#[derive(Clone, Copy, Default)]
struct ProjectTotals {
    vectors: usize,
    has_sessions_or_peers: bool,
}

fn totals_query<'a>(reader: &Reader<'_>, query: &IndexQuery<'a>) -> Query<'a> {
    let Tables { texts, waiting, .. } = reader.tables();
    let (prefix, model) = (prefix(reader), reader.config.model.id);
    let is_fragments = reader.corpus == Corpus::Fragments;
    let waiting = if query.vector.is_some() && reader.state.has_waiting && is_fragments {
        let (first, last) = (slot(model, 0), slot(model, LAST_ROW));
        format!(
            "(SELECT count(*) FROM {waiting} WHERE slot BETWEEN {first} AND {last}
              AND (SELECT project FROM {texts} WHERE row = slot & {LAST_ROW}) = owner)"
        )
    } else {
        "0".to_owned()
    };
    let [has_sessions, has_peers] = ["session", "peer"].map(|column| {
        format!("(SELECT min({column}) FROM {texts} WHERE project = owner AND {column} IS NOT NULL) IS NOT NULL")
    });
    let has_either = if is_fragments {
        format!("{has_sessions} OR {has_peers}")
    } else {
        "TRUE".to_owned()
    };
    let text = format!(
        "SELECT owner, coalesce(passages, 0), coalesce(length, 0), coalesce(languages, 0), coalesce(count, 0),
             {waiting}, {has_either}, coalesce(sum, '')
         FROM unnest(?1) AS owner LEFT JOIN {prefix}term_totals AS terms ON terms.project = owner
         LEFT JOIN {prefix}sign_totals AS signs ON signs.project = owner AND model = {model}"
    );
    (text, vec![SqlValue::Integers(query.projects)])
}

impl SearchIndex for PostgresIndex {
    fn search<'a>(
        &'a self,
        reader: &'a Reader<'a>,
        query: &'a IndexQuery<'a>,
    ) -> Result<Box<dyn IndexSearch + 'a>> {
        check_analyzer(reader)?;
        let ids = |languages: i64| -> Vec<i64> {
            query
                .terms
                .iter()
                .flat_map(|term| ids_of(term, languages))
                .collect()
        };
        let expected = self.languages.load(Ordering::Relaxed);
        let [totals, mut postings] = query_each(
            reader,
            [
                Some(totals_query(reader, query)),
                postings_query(reader, query.projects, &ids(expected)),
            ],
        )?;

        let mut statistics = VectorStatistics {
            sum: vec![0.0; query.vector.map_or(0, QueryVector::width)],
            ..VectorStatistics::default()
        };
        let mut projects = HashMap::new();
        let (mut passages, mut length, mut languages) = (0, 0, 0);
        for row in &totals {
            passages += row.get::<u32>(1)? as usize;
            length += row.get::<i64>(2)?.unsigned_abs();
            languages |= row.get::<i64>(3)?;
            let own = ProjectTotals {
                vectors: row.get::<u32>(4)? as usize,
                has_sessions_or_peers: row.get(6)?,
            };
            if query.vector.is_some() {
                statistics
                    .sum
                    .iter_mut()
                    .zip(read_floats(row.blob(7)?))
                    .for_each(|(sum, own)| *sum += own);
                statistics.count += own.vectors;
                statistics.waiting += u64::from(row.get::<u32>(5)?);
            }
            projects.insert(row.get(0)?, own);
        }
        if languages & !expected != 0 {
            self.languages.fetch_or(languages, Ordering::Relaxed);
            [postings] = query_each(
                reader,
                [postings_query(reader, query.projects, &ids(languages))],
            )?;
        }
        let lists = read_postings(&postings)?;
        let keywords = || {
            KeywordSearch::new(
                query.terms,
                query.projects,
                &lists,
                languages,
                (passages, length),
            )
        };
        Ok(Box::new(ServerSearch {
            selection: Selection {
                reader,
                query,
                filter: 0,
            },
            keywords: (!query.terms.is_empty()).then(keywords),
            statistics,
            projects,
            fetched: RefCell::default(),
            adjacent: RefCell::default(),
        }))
    }

    fn is_cold(&self) -> bool {
        false
    }

    fn preload(&self, reader: &Reader<'_>, _: &[ProjectId], _: bool) -> Result<()> {
        check_analyzer(reader)
    }

    fn rows_with_all_terms(
        &self,
        reader: &Reader<'_>,
        project: ProjectId,
        sets: &[Vec<u64>],
    ) -> Result<Vec<Row>> {
        let ids: Vec<i64> = sets.iter().flatten().map(|id| id.cast_signed()).collect();
        let [rows] = query_each(reader, [postings_query(reader, &[project], &ids)])?;
        let lists = read_postings(&rows)?;
        let rows_with = |term: &u64| -> HashSet<Row> {
            let postings = lists.get(&(project, term.cast_signed()));
            postings
                .into_iter()
                .flatten()
                .map(|posting| posting.row)
                .collect()
        };
        let with_all =
            |terms: &Vec<u64>| terms.iter().map(rows_with).reduce(|all, more| &all & &more);
        Ok(sets.iter().filter_map(with_all).flatten().collect())
    }
}

/// What is known of a row that a query has returned.
struct Fetched {
    passes_filter: bool,
    vectors: Option<Vec<u8>>,
}

struct ServerSearch<'a> {
    /// That of the search's own filter.
    selection: Selection<'a>,
    keywords: Option<KeywordSearch<'a>>,
    statistics: VectorStatistics,
    projects: HashMap<ProjectId, ProjectTotals>,
    fetched: RefCell<HashMap<Row, Fetched>>,
    adjacent: RefCell<HashMap<Row, [Option<Row>; 2]>>,
}

impl ServerSearch<'_> {
    fn totals(&self, project: ProjectId) -> ProjectTotals {
        self.projects.get(&project).copied().unwrap_or_default()
    }

    fn run(&self, query: Query<'_>) -> Result<Rows> {
        query_each(self.selection.reader, [Some(query)]).map(|[rows]| rows)
    }

    /// Keeps what the result of a selection says, and returns its rows.
    fn keep(&self, result: &Rows) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for found in result {
            let (row, passes_filter) = found.tuple()?;
            let vectors = found.blob(2).ok().map(<[u8]>::to_vec);
            self.fetched.borrow_mut().insert(
                row,
                Fetched {
                    passes_filter,
                    vectors,
                },
            );
            rows.push(row);
        }
        Ok(rows)
    }

    fn keep_adjacent(&self, seeds: &[Row], found: &Rows) -> Result<()> {
        let mut adjacent = vec![[None; 2]; seeds.len()];
        for (row, columns) in self.keep(found)?.into_iter().zip(found) {
            let (place, is_after) = (columns.get::<u32>(3)? as usize, columns.get::<bool>(4)?);
            adjacent[place - 1][usize::from(is_after)] = Some(row);
        }
        self.adjacent
            .borrow_mut()
            .extend(seeds.iter().copied().zip(adjacent));
        Ok(())
    }

    fn fetch(&self, rows: &[(ProjectId, Row)]) -> Result<()> {
        let mut missing: Vec<Row> = rows.iter().map(|(_, row)| *row).collect();
        missing.retain(|row| !self.fetched.borrow().contains_key(row));
        if !missing.is_empty() {
            self.keep(&self.run(self.selection.these(&missing))?)?;
        }
        Ok(())
    }

    /// The query's vector, and how many of a project's nearest by signs very likely hold its `wanted`
    /// nearest.
    fn scan_of(&self, project: ProjectId, wanted: usize) -> Option<(&QueryVector, usize)> {
        let (vector, count) = (self.selection.query.vector?, self.totals(project).vectors);
        let for_size = (count as f32 / MEASURED_COUNT).sqrt().max(1.0);
        let for_width = MEASURED_WIDTH.div_ceil(vector.width()).pow(2);
        let rescored = wanted
            .saturating_mul(RESCORED_PER_HIT)
            .max(MIN_RESCORED)
            .saturating_mul(for_width);
        (count > 0).then_some((vector, ((rescored as f32 * for_size) as usize).min(count)))
    }

    /// The best keyword matches among all of the rows that pass a filter.
    fn best_of_passing(
        &self,
        selection: Selection<'_>,
        project: ProjectId,
        keywords: &KeywordSearch<'_>,
        limit: usize,
    ) -> Result<Vec<Row>> {
        let passing = self.run(selection.all_passing(project))?;
        let passing: HashSet<Row> = passing
            .iter()
            .map(|row| row.get(0))
            .collect::<Result<_>>()?;
        let mut scores = keywords.scores(project);
        scores.retain(|(_, row)| passing.contains(row));
        Ok(keywords::best(scores, limit))
    }
}

impl IndexSearch for ServerSearch<'_> {
    fn bm25(&self) -> Option<&Bm25<'_>> {
        self.keywords.as_ref().map(|keywords| &keywords.bm25)
    }

    fn vector_statistics(&self) -> VectorStatistics {
        VectorStatistics {
            sum: self.statistics.sum.clone(),
            ..self.statistics
        }
    }

    fn candidates(&self, by_keywords: usize, by_vector: usize) -> Result<Vec<Candidates>> {
        let query = self.selection.query;
        let tried = TRIED_MATCHES.max(by_keywords);
        let best = |project: &ProjectId| {
            Some(keywords::best(
                self.keywords.as_ref()?.scores(*project),
                tried,
            ))
        };
        let matches: Vec<Vec<Row>> = query
            .projects
            .iter()
            .map(|project| best(project).unwrap_or_default())
            .collect();
        let mut parts = Vec::new();
        for filter in 0..query.criteria.len() + query.passages.len() {
            let selection = Selection {
                filter,
                ..self.selection
            };
            parts.extend(
                query
                    .projects
                    .iter()
                    .zip(&matches)
                    .map(|(project, matches)| (selection, *project, matches)),
            );
        }
        let mut queries = Vec::new();
        for &(selection, project, matches) in &parts {
            queries.extend(
                (!matches.is_empty()).then(|| selection.first_passing(matches, by_keywords)),
            );
            queries.extend(
                self.scan_of(project, by_vector)
                    .map(|(vector, limit)| selection.nearest(project, vector, limit, false)),
            );
        }
        let mut results = query_all(self.selection.reader, &queries)?.into_iter();
        let mut next = || self.keep(&results.next().unwrap_or_default());

        let mut all = Vec::new();
        for (selection, project, matches) in parts {
            let mut found = Candidates {
                project,
                by_keywords: Vec::new(),
                by_vector: Vec::new(),
            };
            if let Some(keywords) = self.keywords.as_ref().filter(|_| !matches.is_empty()) {
                found.by_keywords = next()?;
                if found.by_keywords.len() < by_keywords && matches.len() == tried {
                    found.by_keywords =
                        self.best_of_passing(selection, project, keywords, by_keywords)?;
                }
            }
            if let Some((vector, limit)) = self.scan_of(project, by_vector) {
                found.by_vector = next()?;
                let has_more = self.totals(project).vectors > limit * TRIED_FACTOR;
                if has_more && found.by_vector.len() < limit {
                    found.by_vector =
                        self.keep(&self.run(selection.nearest(project, vector, limit, true))?)?;
                }
            }
            all.push(found);
        }
        Ok(all)
    }

    fn keyword_matches(&self, rows: &[(ProjectId, Row)]) -> Result<Vec<Vec<KeywordMatch>>> {
        let matches = |(project, row): &(ProjectId, Row)| {
            Some(self.keywords.as_ref()?.matches(*project, *row))
        };
        Ok(rows
            .iter()
            .map(|row| matches(row).unwrap_or_default())
            .collect())
    }

    fn visit_vectors(
        &self,
        rows: &[(ProjectId, Row)],
        visit: &mut dyn FnMut(Row, &[u8]),
    ) -> Result<()> {
        self.fetch(rows)?;
        let fetched = self.fetched.borrow();
        for (_, row) in rows {
            if let Some(vectors) = fetched.get(row).and_then(|known| known.vectors.as_ref()) {
                visit(*row, vectors);
            }
        }
        Ok(())
    }

    fn session_positions(
        &self,
        reader: &Reader<'_>,
        (rows, seeds): (&[Row], &[Row]),
        all_seeds: &[(ProjectId, Row)],
    ) -> Result<SessionPositions> {
        let (projects, all_seeds): (Vec<ProjectId>, Vec<Row>) = all_seeds.iter().copied().unzip();
        let [positions, adjacent] = query_each(
            reader,
            [
                (!rows.is_empty()).then(|| self.selection.positions(rows, seeds)),
                (!all_seeds.is_empty()).then(|| self.selection.adjacent(&projects, &all_seeds)),
            ],
        )?;
        self.keep_adjacent(&all_seeds, &adjacent)?;
        for found in &positions {
            if let Some(passes_filter) = found.get(5)? {
                let vectors = found.blob(6).ok().map(<[u8]>::to_vec);
                self.fetched.borrow_mut().insert(
                    found.get(1)?,
                    Fetched {
                        passes_filter,
                        vectors,
                    },
                );
            }
        }
        positions
            .iter()
            .map(|row| row.tuple())
            .collect::<Result<_>>()
            .map(SessionPositions::of)
    }

    fn adjacent_rows(&self, rows: &[(ProjectId, Row)]) -> Result<Vec<[Option<Row>; 2]>> {
        let unknown = rows
            .iter()
            .filter(|(_, row)| !self.adjacent.borrow().contains_key(row));
        let (projects, seeds): (Vec<ProjectId>, Vec<Row>) = unknown.copied().unzip();
        if !seeds.is_empty() {
            self.keep_adjacent(
                &seeds,
                &self.run(self.selection.adjacent(&projects, &seeds))?,
            )?;
        }
        Ok(rows
            .iter()
            .map(|(_, row)| self.adjacent.borrow()[row])
            .collect())
    }

    fn retain_matching(&self, rows: &mut Vec<(ProjectId, Row)>) -> Result<()> {
        self.fetch(rows)?;
        let fetched = self.fetched.borrow();
        rows.retain(|(_, row)| fetched.get(row).is_some_and(|known| known.passes_filter));
        Ok(())
    }

    fn has_sessions_or_peers(&self, project: ProjectId) -> bool {
        self.totals(project).has_sessions_or_peers
    }
}
