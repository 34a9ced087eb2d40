//! The feed of writes and deletions, for a program that keeps a copy of the fragments.

use std::collections::{BTreeMap, HashMap};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use crate::engine::Handle;
use crate::model::{Filter, Fragment, ProjectId, Row};
use crate::storage::Reader;
use crate::support::{Error, Result, limits, to_text};

const DEFAULT_LIMIT: usize = 1000;
const MAX_LIMIT: usize = 100_000;
const START_AGAIN: &str = "start again without a cursor, and drop what that does not give";

word_enum! {
    /// What happened to a fragment.
    ChangeKind as "kind" {
        /// It was added or changed. That includes being archived or superseded, and not being used.
        Put = "put",
        /// It was deleted, or moved out of the projects that are followed.
        Delete = "delete",
    }
}

/// A request for the changes after a cursor.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Changes {
    /// The cursor of the previous page. Without one, the feed starts with every fragment that is stored.
    pub cursor: Option<String>,
    /// The most changes to return. The default is 1000.
    pub limit: Option<usize>,
    /// Follows these projects instead of the store's current one.
    pub projects: Option<Vec<String>>,
    /// Follows every project.
    pub all_projects: bool,
}

impl Changes {
    /// A request for the first page of the handle's project.
    pub fn new() -> Self {
        Self::default()
    }

    setters! { some cursor: String, number limit: usize, each projects: String, set all_projects: bool }
}

/// One fragment's latest change.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Change {
    /// Whether to store the fragment or to remove it.
    pub kind: ChangeKind,
    /// The fragment's id.
    pub id: String,
    /// The fragment as it is now. Absent for a deletion.
    pub fragment: Option<Fragment>,
}

/// One page of the feed.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ChangePage {
    /// The changes, each project's in the order of their commits. It is empty once there are no more.
    pub changes: Vec<Change>,
    /// What to pass next, now or later.
    pub cursor: String,
}

#[derive(Serialize, Deserialize)]
struct Cursor {
    store: String,
    projects: BTreeMap<ProjectId, Place>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Place {
    after: (i64, Row),
    /// Departures up to here were dropped before the reader began, so it cannot miss them.
    horizon: i64,
}

/// A server commits each project's writes in order, but not the store's, so the cursor has a place for
/// each project.
pub fn changes(store: &Handle, request: Changes) -> Result<ChangePage> {
    let limit = limits::at_least_one("limit", request.limit)?
        .unwrap_or(DEFAULT_LIMIT)
        .min(MAX_LIMIT);
    let filter = Filter {
        projects: request.projects,
        all_projects: request.all_projects,
        ..Filter::new().any_status()
    };
    store.database().read(|reader| {
        if !reader.has_format_2() {
            return Err(Error::invalid("this store has no feed yet; open it once without read_only"));
        }
        let mut cursor = read_cursor(reader, request.cursor.as_deref())?;
        let scope = store.scope(reader, &filter, false)?;
        let (projects, criteria) = (scope.ids(), scope.criteria(&reader.config, &filter, store.now())?);
        let mut changes = Vec::new();
        for project in projects.iter().copied() {
            let (horizon, latest) = reader.change_range(project)?;
            let place = cursor.projects.entry(project).or_insert(Place { after: (0, Row::MIN), horizon });
            if horizon > place.horizon && (horizon, 0) > place.after {
                return Err(Error::conflict(format!("the cursor is too old, since deletions after it are no longer known; {START_AGAIN}")));
            }
            if place.after.0 > latest {
                return Err(Error::conflict(format!("the cursor is ahead of the store, which may be a backup; {START_AGAIN}")));
            }
            while changes.len() < limit {
                let next = reader.changes_after(project, place.after, limit - changes.len())?;
                let Some((last, _)) = next.last() else { place.after.1 = Row::MAX; break };
                place.after = *last;
                let rows: Vec<Row> = next.iter().filter(|(_, id)| id.is_none()).map(|((_, row), _)| *row).collect();
                let records = reader.matching_records(&projects, &criteria, store.now(), &rows)?;
                let mut fragments: HashMap<Row, Fragment> = records.into_iter().map(|record| (record.row, record.fragment)).collect();
                // An id that has come back, or moved to another of the projects, gets a put of its own.
                let departed: Vec<String> = next.iter().filter_map(|(_, id)| id.clone()).collect();
                let present = std::collections::HashSet::<String>::from_iter(reader.ids_in(&projects, &departed)?);
                changes.extend(next.into_iter().filter_map(|((_, row), id)| match id {
                    Some(id) => (!present.contains(&id)).then_some(Change { kind: ChangeKind::Delete, id, fragment: None }),
                    None => fragments.remove(&row).map(|fragment| Change { kind: ChangeKind::Put, id: fragment.id.clone(), fragment: Some(fragment) }),
                }));
            }
        }
        Ok(ChangePage { changes, cursor: BASE64_URL_SAFE_NO_PAD.encode(to_text(&cursor)?) })
    })
}

fn read_cursor(reader: &Reader<'_>, text: Option<&str>) -> Result<Cursor> {
    let store = reader.store_id()?;
    let Some(text) = text.map(str::trim).filter(|text| !text.is_empty()) else {
        return Ok(Cursor {
            store,
            projects: BTreeMap::new(),
        });
    };
    let json = BASE64_URL_SAFE_NO_PAD.decode(text).unwrap_or_default();
    match serde_json::from_slice::<Cursor>(&json) {
        Ok(cursor) if cursor.store == store => Ok(cursor),
        Ok(_) => Err(Error::invalid(format!(
            "the cursor is from another store; {START_AGAIN}"
        ))),
        Err(_) => Err(Error::invalid(
            "that is not a cursor; pass the one that the previous page gave",
        )),
    }
}
