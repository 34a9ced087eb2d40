//! Exact BM25 over the postings of one query's terms.

use std::collections::{BTreeMap, HashMap};

use super::postings::{Posting, languages_in};
use super::{Query, prefix};
use crate::model::{ProjectId, Row};
use crate::storage::sql::Rows;
use crate::storage::transaction::Reader;
use crate::storage::value::SqlValue;
use crate::support::Result;
use crate::text::query::QueryTerm;
use crate::text::{Bm25, KeywordMatch};

const WINDOW_ROWS: usize = 8192;

/// The postings of each project and term.
pub type PostingLists = HashMap<(ProjectId, i64), Vec<Posting>>;

pub fn postings_query<'a>(
    reader: &Reader<'_>,
    projects: &'a [ProjectId],
    terms: &'a [i64],
) -> Option<Query<'a>> {
    let query = format!(
        "SELECT owner, hash, (
             SELECT string_agg(data, ''::bytea) FROM {}postings WHERE project = owner AND term = hash
         ) FROM unnest(?1) AS owner, unnest(?2) AS hash",
        prefix(reader)
    );
    (!terms.is_empty()).then(|| {
        (
            query,
            vec![SqlValue::Integers(projects), SqlValue::Integers(terms)],
        )
    })
}

pub fn read_postings(rows: &Rows) -> Result<PostingLists> {
    let lists = rows.iter().filter_map(|row| Some((row, row.blob(2).ok()?)));
    lists
        .map(|(row, data)| Ok((row.tuple()?, Posting::read_all(data).collect())))
        .collect()
}

/// A term's id, and those of its stems in these languages.
pub fn ids_of(term: &QueryTerm, languages: i64) -> impl Iterator<Item = i64> {
    let stems = languages_in(languages).filter_map(|language| term.stem_id(language));
    [term.id].into_iter().chain(stems).map(u64::cast_signed)
}

pub struct KeywordSearch<'a> {
    pub bm25: Bm25<'a>,
    /// For each project and each of the query's terms, in the order of their passages.
    postings: HashMap<ProjectId, Vec<Vec<Posting>>>,
}

impl<'a> KeywordSearch<'a> {
    /// `passages` and `length` are the totals of the projects.
    pub fn new(
        terms: &'a [QueryTerm],
        projects: &[ProjectId],
        lists: &PostingLists,
        languages: i64,
        (passages, length): (usize, u64),
    ) -> Self {
        let merged = |project: ProjectId, term: &QueryTerm| {
            let own = ids_of(term, languages).filter_map(|id| lists.get(&(project, id)));
            let mut postings: Vec<Posting> = own.flatten().copied().collect();
            postings.sort_by_key(|posting| (posting.key(), u8::MAX - posting.count));
            postings.dedup_by_key(|posting| posting.key());
            postings
        };
        let of_project = |project: &ProjectId| {
            (
                *project,
                terms.iter().map(|term| merged(*project, term)).collect(),
            )
        };
        let postings: HashMap<ProjectId, Vec<Vec<Posting>>> =
            projects.iter().map(of_project).collect();
        let frequency = |term: usize| postings.values().map(|lists| lists[term].len()).sum();
        let frequencies: Vec<usize> = (0..terms.len()).map(frequency).collect();
        Self {
            bm25: Bm25::new(terms, &frequencies, passages, length),
            postings,
        }
    }

    /// The project's rows that have any of the terms, each with the score of its best passage.
    pub fn scores(&self, project: ProjectId) -> Vec<(f32, Row)> {
        let lists = self.postings.get(&project).map_or(&[][..], Vec::as_slice);
        let mut unread: Vec<&[Posting]> = lists.iter().map(Vec::as_slice).collect();
        let mut scores = Vec::new();
        // Rows are summed a window at a time in an array, which is faster than merging the lists.
        let mut window = vec![0.0_f32; WINDOW_ROWS];
        let mut later_passages = BTreeMap::<(Row, u16), f32>::new();
        let mut touched = Vec::new();
        while let Some(first) = unread
            .iter()
            .filter_map(|list| Some(list.first()?.row))
            .min()
        {
            for (term, list) in unread.iter_mut().enumerate() {
                let end = list.partition_point(|each| each.row < first + WINDOW_ROWS as Row);
                for each in list.split_off(..end).unwrap_or_default() {
                    let score = self.bm25.term_score(term, each.count, each.length.into());
                    let place = (each.row - first) as usize;
                    if window[place] == 0.0 {
                        touched.push(place);
                        window[place] = f32::MIN_POSITIVE;
                    }
                    match each.passage {
                        0 => window[place] += score,
                        _ => *later_passages.entry(each.key()).or_default() += score,
                    }
                }
            }
            for ((row, _), score) in std::mem::take(&mut later_passages) {
                let best = &mut window[(row - first) as usize];
                *best = best.max(score);
            }
            scores.extend(
                touched
                    .drain(..)
                    .map(|place| (std::mem::take(&mut window[place]), first + place as Row)),
            );
        }
        scores
    }

    /// Scores each passage of one row.
    pub fn matches(&self, project: ProjectId, row: Row) -> Vec<KeywordMatch> {
        let lists = self
            .postings
            .get(&project)
            .into_iter()
            .flatten()
            .enumerate();
        let own = lists.flat_map(|(term, postings)| {
            let from = &postings[postings.partition_point(|each| each.row < row)..];
            from.iter()
                .take_while(|each| each.row == row)
                .map(move |each| (term, each))
        });
        let own: Vec<(usize, &Posting)> = own.collect();
        let score = |passage: u16| {
            let found = own.iter().filter(|(_, each)| each.passage == passage);
            let length = found.clone().next().map_or(0, |(_, each)| each.length);
            self.bm25
                .score(found.map(|(term, each)| (*term, each.count)), length.into())
        };
        (0..own.first().map_or(1, |(_, each)| each.passages))
            .map(score)
            .collect()
    }
}

/// The best `limit` of these rows, best first. Of equal ones, the later row comes first.
pub fn best(mut scores: Vec<(f32, Row)>, limit: usize) -> Vec<Row> {
    let order = |a: &(f32, Row), b: &(f32, Row)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1));
    if scores.len() > limit {
        scores.select_nth_unstable_by(limit, order);
        scores.truncate(limit);
    }
    scores.sort_unstable_by(order);
    scores.into_iter().map(|(_, row)| row).collect()
}
