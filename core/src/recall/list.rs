//! Listing, a page at a time.

use std::collections::VecDeque;

use serde::Deserialize;

use crate::engine::{Handle, Scope};
use crate::forget::DecayRate;
use crate::model::{Filter, Fragment, ProjectId, Row};
use crate::storage::{Criteria, Cursor, Reader};
use crate::support::{Result, Timestamp, limits};

const PAGE_SIZE: usize = 256;

word_enum! {
    /// The order of a listing.
    Order as "order" {
        /// By `created_at`, latest first.
        Newest = "newest",
        /// By `created_at`, earliest first.
        Oldest = "oldest",
        /// Pinned fragments, then the rest by survival, highest first.
        Survival = "survival",
    }
}

/// A request to list fragments. A [`Filter`] converts to one.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct List {
    /// The maximum number of fragments, at least 1. By default there is no limit.
    pub limit: Option<usize>,
    /// The sort order. By default `newest`.
    pub order: Option<Order>,
    /// Which fragments to list. By default the project's live ones.
    #[cfg_attr(feature = "schema", schemars(extend("x-flatten" = true)))]
    pub filter: Filter,
}

impl List {
    /// Lists the project's live fragments, newest first.
    pub fn new() -> Self {
        Self::default()
    }

    setters! { number limit: usize, some order: Order, set filter: Filter }
}

impl From<Filter> for List {
    fn from(filter: Filter) -> Self {
        Self::new().filter(filter)
    }
}

/// A lazy listing. It holds no snapshot between pages, so it may be left unfinished and does not
/// block writes.
pub struct Fragments {
    store: Handle,
    projects: Vec<ProjectId>,
    criteria: Criteria,
    now: Timestamp,
    position: Position,
    remaining: usize,
    page: VecDeque<Fragment>,
}

/// Where the next page starts.
enum Position {
    ByTime {
        newest_first: bool,
        after: Option<Cursor>,
        /// The last row when the listing began. A loop that adds as it lists would otherwise never end.
        last_row: Option<Row>,
    },
    /// The remaining rows of an order that had to be computed in advance.
    Rows(VecDeque<Row>),
    End,
}

/// The fragments that match. Listing does not count as use.
pub fn list(store: &Handle, request: impl Into<List>) -> Result<Fragments> {
    let List {
        limit,
        order,
        filter,
    } = request.into();
    let now = store.now();
    let remaining = limits::at_least_one("limit", limit)?.unwrap_or(usize::MAX);
    store.state.flush_use();
    store.database().read(|reader| {
        let scope = store.scope(reader, &filter, false)?;
        let criteria = scope.criteria(&reader.config, &filter, now)?;
        let position = match order.unwrap_or(Order::Newest) {
            Order::Survival => Position::Rows(by_survival(reader, &scope, &criteria, now)?.into()),
            order => Position::ByTime {
                newest_first: order == Order::Newest,
                after: None,
                last_row: (order == Order::Oldest)
                    .then(|| reader.last_row())
                    .transpose()?,
            },
        };
        Ok(Fragments {
            store: store.clone(),
            projects: scope.ids(),
            criteria,
            now,
            position,
            remaining,
            page: VecDeque::new(),
        })
    })
}

/// How many fragments `list` would give.
pub fn count(store: &Handle, filter: &Filter) -> Result<u64> {
    store.database().read(|reader| {
        let scope = store.scope(reader, filter, false)?;
        let criteria = scope.criteria(&reader.config, filter, store.now())?;
        scope
            .ids()
            .into_iter()
            .map(|project| reader.matching_count(project, &criteria, store.now()))
            .sum()
    })
}

/// The matching rows: pinned ones first, then by descending survival, then by descending row.
pub fn by_survival(
    reader: &Reader<'_>,
    scope: &Scope,
    criteria: &Criteria,
    now: Timestamp,
) -> Result<Vec<Row>> {
    let mut ranked = Vec::new();
    for (project, name) in &scope.projects {
        let decay_rate = DecayRate::new(reader.config.of(name));
        reader.for_each_decay_state(*project, criteria, now, |decay| {
            ranked.push((decay.pinned, decay_rate.survival(&decay, now), decay.row))
        })?;
    }
    ranked.sort_unstable_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)).then(b.2.cmp(&a.2)));
    Ok(ranked.into_iter().map(|(_, _, row)| row).collect())
}

impl Fragments {
    fn load_next_page(&mut self) -> Result<()> {
        let Self {
            store,
            projects,
            criteria,
            now,
            position,
            remaining,
            page,
        } = self;
        let size = PAGE_SIZE.min(*remaining);
        store.database().read(|reader| {
            let (is_indexed, last_row) = match position {
                Position::ByTime { last_row, .. } => (true, *last_row),
                _ => (false, None),
            };
            let mut rows: Vec<Row> = match position {
                Position::ByTime {
                    newest_first,
                    after,
                    ..
                } => {
                    let mut next = Vec::new();
                    for project in projects.iter() {
                        next.extend(reader.page(
                            *project,
                            criteria,
                            *now,
                            *after,
                            *newest_first,
                            size,
                        )?);
                    }
                    next.sort_unstable_by(|a, b| if *newest_first { b.cmp(a) } else { a.cmp(b) });
                    next.truncate(size);
                    *after = next.last().copied();
                    next.into_iter().map(|(_, row)| row).collect()
                }
                Position::Rows(rows) => rows.drain(..size.min(rows.len())).collect(),
                Position::End => Vec::new(),
            };
            if rows.len() < size {
                *position = Position::End;
            }

            rows.retain(|row| last_row.is_none_or(|last| *row <= last));
            let records = reader.matching_records(projects, criteria, *now, &rows)?;
            if is_indexed && records.len() != rows.len() {
                return Err(crate::storage::damaged(
                    "an index names rows that are missing",
                ));
            }
            page.extend(records.into_iter().map(|record| record.fragment));
            Ok(())
        })
    }
}

impl Iterator for Fragments {
    type Item = Result<Fragment>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.page.is_empty() && self.remaining > 0 && !matches!(self.position, Position::End)
        {
            if let Err(error) = self.load_next_page() {
                self.position = Position::End;
                return Some(Err(error));
            }
        }
        self.page
            .pop_front()
            .inspect(|_| self.remaining -= 1)
            .map(Ok)
    }
}
