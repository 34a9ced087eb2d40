//! Listing, a page at a time.

use std::collections::VecDeque;

use serde::Deserialize;

use crate::engine::{Handle, Scope};
use crate::forget::DecayRate;
use crate::model::{Filter, Fragment, ProjectId, Row};
use crate::storage::{Criteria, Cursor, Reader};
use crate::support::{Result, Timestamp, limits};

const PAGE: usize = 256;

word_enum! {
    /// The order of a listing.
    Order as "order" {
        /// By `created_at`, latest first.
        Newest = "newest",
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
    /// By default there is none.
    pub limit: Option<usize>,
    /// By default `newest`.
    pub order: Option<Order>,
    #[cfg_attr(feature = "schema", schemars(extend("x-flatten" = true)))]
    pub filter: Filter,
}

impl List {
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

/// A lazy listing. It holds no snapshot between pages, so it may be left unfinished and writes may go on.
pub struct Fragments {
    store: Handle,
    projects: Vec<ProjectId>,
    criteria: Criteria,
    now: Timestamp,
    place: Place,
    remaining: usize,
    page: VecDeque<Fragment>,
}

enum Place {
    ByTime {
        newest_first: bool,
        after: Option<Cursor>,
    },
    /// What is left of an order that had to be worked out in full.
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
        let place = match order.unwrap_or(Order::Newest) {
            Order::Survival => Place::Rows(by_survival(reader, &scope, &criteria, now)?.into()),
            order => Place::ByTime {
                newest_first: order == Order::Newest,
                after: None,
            },
        };
        Ok(Fragments {
            store: store.clone(),
            projects: scope.ids(),
            criteria,
            now,
            place,
            remaining,
            page: VecDeque::new(),
        })
    })
}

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
    fn turn_page(&mut self) -> Result<()> {
        let Self {
            store,
            projects,
            criteria,
            now,
            place,
            remaining,
            page,
        } = self;
        let size = PAGE.min(*remaining);
        store.database().read(|reader| {
            let rows: Vec<Row> = match place {
                Place::ByTime {
                    newest_first,
                    after,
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
                Place::Rows(rows) => rows.drain(..size.min(rows.len())).collect(),
                Place::End => Vec::new(),
            };
            if rows.len() < size {
                *place = Place::End;
            }

            let records = reader.matching_records(projects, criteria, *now, &rows)?;
            page.extend(records.into_iter().map(|record| record.fragment));
            Ok(())
        })
    }
}

impl Iterator for Fragments {
    type Item = Result<Fragment>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.page.is_empty() && self.remaining > 0 && !matches!(self.place, Place::End) {
            if let Err(error) = self.turn_page() {
                self.place = Place::End;
                return Some(Err(error));
            }
        }
        self.page
            .pop_front()
            .inspect(|_| self.remaining -= 1)
            .map(Ok)
    }
}
