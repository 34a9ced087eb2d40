//! The queries that select a search's candidates. Each gives a row, whether it passes the filter, and
//! its vectors, unless it says otherwise.

use super::signs::vector_literal;
use super::{Query, prefix};
use crate::model::{ProjectId, QueryVector, Row};
use crate::storage::search_index::IndexQuery;
use crate::storage::sql::Parameters;
use crate::storage::tables::slot;
use crate::storage::transaction::Reader;
use crate::storage::value::SqlValue::{self, Integers};

/// This many times the rows that a scan is to select are tried against the filter.
pub const TRIED_FACTOR: usize = 4;

/// One of a search's criteria, or one of its filters of passages.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub reader: &'a Reader<'a>,
    pub query: &'a IndexQuery<'a>,
    pub filter: usize,
}

impl<'a> Selection<'a> {
    /// The filter, as a condition on the table of texts.
    fn condition(self, params: &mut Vec<SqlValue<'a>>) -> String {
        let query = self.query;
        let Some(passages) = self
            .filter
            .checked_sub(query.criteria.len())
            .map(|index| &query.passages[index])
        else {
            return self
                .reader
                .render(&query.criteria[self.filter], query.now, params);
        };
        let mut params = Parameters(params);
        let mut conditions = vec!["TRUE".to_owned()];
        if let Some(times) = &passages.times {
            conditions.push(format!(
                "at BETWEEN {} AND {}",
                params.time(*times.start()),
                params.time(*times.end())
            ));
        }
        if let Some(viewer) = &passages.viewer {
            conditions.push(format!("(peer IS NULL OR peer = {})", params.text(viewer)));
        }
        if let Some((session, since)) = &passages.except {
            conditions.push(format!(
                "NOT (session = {} AND at > {})",
                params.text(session),
                params.time(*since)
            ));
        }
        conditions.join(" AND ")
    }

    /// Whether the text at `found.row` passes. A subquery keeps the planner from reordering it.
    fn passes(self, params: &mut Vec<SqlValue<'a>>) -> String {
        let texts = self.reader.tables().texts;
        format!(
            "(SELECT {} FROM {texts} WHERE row = found.row) IS TRUE",
            self.condition(params)
        )
    }

    /// The vectors of the text at `found.row`, if the search uses any.
    fn vectors(self) -> String {
        let first_slot = slot(self.reader.config.model.id, 0);
        match self.query.vector {
            Some(_) => format!(
                "(SELECT data FROM {} WHERE slot = {first_slot} | found.row)",
                self.reader.tables().vectors
            ),
            None => "NULL::bytea".to_owned(),
        }
    }

    pub fn these(self, rows: &'a [Row]) -> Query<'a> {
        let mut params = vec![Integers(rows)];
        let text = format!(
            "SELECT row, {}, {} FROM unnest(?1) AS found (row)",
            self.passes(&mut params),
            self.vectors()
        );
        (text, params)
    }

    /// The first `limit` of some rows that pass.
    pub fn first_passing(self, rows: &'a [Row], limit: usize) -> Query<'a> {
        let mut params = vec![Integers(rows)];
        let text = format!(
            "SELECT row, TRUE, {} FROM unnest(?1) AS found (row) WHERE {} LIMIT {}",
            self.vectors(),
            self.passes(&mut params),
            limit.min(rows.len())
        );
        (text, params)
    }

    /// Only the numbers of all of a project's rows that pass.
    pub fn all_passing(self, project: ProjectId) -> Query<'a> {
        let mut params = Vec::new();
        let text = self.passing_rows(project, &mut params);
        (text, params)
    }

    fn passing_rows(self, project: ProjectId, params: &mut Vec<SqlValue<'a>>) -> String {
        let texts = self.reader.tables().texts;
        format!(
            "SELECT row FROM {texts} WHERE project = {project} AND {}",
            self.condition(params)
        )
    }

    /// The rows that pass and are nearest by their signs. `filters_first` suits a filter that few pass.
    pub fn nearest(
        self,
        project: ProjectId,
        vector: &QueryVector,
        limit: usize,
        filters_first: bool,
    ) -> Query<'a> {
        let (prefix, model) = (prefix(self.reader), self.reader.config.model.id);
        let mut params = vec![SqlValue::owned_text(vector_literal(vector))];
        let own = format!("project = {project} AND model = {model}");
        let distance = format!(
            "bits <~> (SELECT binary_quantize(?1::vector - centre::vector) FROM {prefix}sign_totals WHERE {own})"
        );
        let vectors = self.vectors();
        let text = if filters_first {
            format!(
                "SELECT row, TRUE, {vectors} FROM (
                     SELECT passing.row FROM ({} OFFSET 0) AS passing,
                     LATERAL (SELECT bits FROM {prefix}signs WHERE {own} AND row = passing.row OFFSET 0) AS signs
                     ORDER BY {distance} LIMIT {limit}
                 ) AS found",
                self.passing_rows(project, &mut params)
            )
        } else {
            format!(
                "SELECT row, TRUE, {vectors} FROM (
                     SELECT row FROM {prefix}signs WHERE {own} ORDER BY {distance} LIMIT {}
                 ) AS found WHERE {} LIMIT {limit}",
                limit * TRIED_FACTOR,
                self.passes(&mut params)
            )
        };
        (text, params)
    }

    /// The columns of `Reader::positions_query`, and then those of a selection for each neighbour.
    pub fn positions(self, rows: &'a [Row], seeds: &'a [Row]) -> Query<'a> {
        let mut params = vec![Integers(rows), Integers(seeds)];
        let text = format!("SELECT found.*, CASE WHEN seed IS NOT NULL THEN {} END, CASE WHEN seed IS NOT NULL THEN {} END
             FROM ({}) AS found (seed, row, in_session, of_peer, made_at)", self.passes(&mut params), self.vectors(), self.reader.positions_query());
        (text, params)
    }

    /// The rows just before and after each seed. Two more columns give the seed's place, from 1, and
    /// whether the row comes after it.
    pub fn adjacent(self, projects: &'a [ProjectId], seeds: &'a [Row]) -> Query<'a> {
        let mut params = vec![Integers(projects), Integers(seeds)];
        let texts = self.reader.tables().texts;
        // Comparing the pair makes the planner use the project's own index, and not walk through the
        // rows of other projects. A second bound on the near side would make it start at the project's end.
        let [before, after] = [(false, "<", "DESC"), (true, ">", "ASC")].map(|(is_after, beyond, order)| {
            format!(
                "(SELECT project, row, {is_after} AS is_after FROM {texts}
                  WHERE (project, row) {beyond} (seed.project, seed.row) AND seed.project {beyond}= project
                  ORDER BY project {order}, row {order} LIMIT 1)"
            )
        });
        let text = format!(
            "SELECT found.row, {}, {}, place, is_after
             FROM unnest(?1, ?2) WITH ORDINALITY AS seed (project, row, place),
             LATERAL ({before} UNION ALL {after}) AS found",
            self.passes(&mut params),
            self.vectors()
        );
        (text, params)
    }
}
