//! Lists, reads and searches conversations.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::derived::request_in;
use super::event::DEFAULT_SESSION;
use crate::engine::Handle;
use crate::model::{Filter, Fragment, ProjectId, Role, Row, Turn};
use crate::privacy::check_identifier;
use crate::project::DerivedName;
use crate::settings::catalog;
use crate::storage::{Reader, SessionTally, StoredTurn};
use crate::support::{Error, Result, Timestamp, limits, quoted};
use crate::text::LiteralQuery;

const DEFAULT_HITS: usize = 10;

/// An overview of one stored conversation.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SessionInfo {
    /// The session's name.
    pub session: String,
    /// The project that the session belongs to.
    pub project: String,
    /// The first thing that the user asked, while its turn is kept.
    pub opening: Option<String>,
    /// How many of its turns are stored.
    pub turns: u64,
    /// How many of those still wait for the extractor.
    pub pending: u64,
    /// The time of the earliest stored turn or, without turns, of the session's last recorded
    /// activity.
    pub started_at: Timestamp,
    /// The time of the latest stored turn or, without turns, of the session's last recorded
    /// activity.
    pub last_at: Timestamp,
}

/// One session in full.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Conversation {
    /// The session's full name.
    pub session: String,
    /// The project that the session belongs to.
    pub project: String,
    /// The stored turns, oldest first.
    pub turns: Vec<Turn>,
    /// The memories that were injected into the session.
    pub injected: Vec<Given>,
    /// The memories that came from the session, of every status.
    pub fragments: Vec<Fragment>,
}

/// A memory that was injected into a conversation.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Given {
    /// When it was injected.
    pub at: Timestamp,
    /// Why, as the end of a sentence. Absent for what an earlier release injected.
    pub reason: Option<String>,
    /// The fragment in its current state, which may have been edited since.
    pub fragment: Fragment,
}

/// A literal search of stored turns. A `&str` converts to one.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TurnSearch {
    /// A turn must contain every word, in any letter case. Words in double quotes must appear as a
    /// phrase.
    pub query: String,
    /// The maximum number of hits, at least 1. By default 10.
    pub limit: Option<usize>,
    /// Searches only the sessions whose names start with this.
    pub session: Option<String>,
    /// Leaves out what other users said, and the replies to them.
    pub for_peer: Option<String>,
    /// Whether to search every project instead of only the current one.
    pub all_projects: bool,
}

impl TurnSearch {
    /// A search for `query` in the current project.
    pub fn new(query: impl Into<String>) -> Self {
        Self {
            query: query.into(),
            ..Self::default()
        }
    }

    setters! {
        number limit: usize, some session: String, some for_peer: String, set all_projects: bool,
    }
}

impl From<&str> for TurnSearch {
    fn from(query: &str) -> Self {
        Self::new(query)
    }
}

/// A turn that matches a search.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TurnHit {
    /// The whole turn.
    pub turn: Turn,
    /// The words around the match.
    pub excerpt: String,
}

/// The conversations of the handle's project, or of every one, latest first.
pub fn list_sessions(store: &Handle, all_projects: bool) -> Result<Vec<SessionInfo>> {
    store.database().read(|reader| {
        let mut sessions = Vec::new();
        for (id, project) in store
            .scope(reader, &Filter::new().all_projects(all_projects), false)?
            .projects
        {
            for SessionTally {
                name,
                turns,
                pending,
                first_at,
                last_at,
            } in reader.sessions(id, "")?
            {
                let first_turns = reader.first_turns(id, &name, Some(Role::User), 3)?;
                sessions.push(SessionInfo {
                    opening: first_turns
                        .iter()
                        .find_map(|stored| request_in(&stored.turn.text, |_, _| true)),
                    session: name,
                    project: project.clone(),
                    turns: turns.into(),
                    pending: pending.into(),
                    started_at: first_at,
                    last_at,
                });
            }
        }
        sessions.sort_by_key(|session| std::cmp::Reverse(session.last_at));
        Ok(sessions)
    })
}

/// One conversation, by its name or a unique prefix of it.
pub fn read_session(store: &Handle, session: &str) -> Result<Conversation> {
    store.database().read(|reader| {
        let (project, session) = store.find_session(reader, session)?;
        let mut injected = Vec::new();
        let in_scope = store.scope(reader, &Filter::new(), true)?.ids();
        let injections = reader.injections(project, &session)?;
        let by_row: HashMap<Row, _> = injections
            .iter()
            .map(|injection| (injection.row, injection))
            .collect();
        let rows: Vec<Row> = injections.iter().map(|injection| injection.row).collect();
        for record in reader.records(&rows)? {
            if in_scope.contains(&record.project) {
                injected.push(Given {
                    at: by_row[&record.row].at,
                    reason: by_row[&record.row].reason.clone(),
                    fragment: record.fragment,
                });
            }
        }
        Ok(Conversation {
            project: store.project_name(&reader.config, None)?,
            turns: reader
                .turns_from(project, &session, 0)?
                .into_iter()
                .map(|stored| stored.turn)
                .collect(),
            injected,
            fragments: reader
                .records_of_session(project, &session)?
                .into_iter()
                .map(|record| record.fragment)
                .collect(),
            session,
        })
    })
}

/// The turn that a fragment's `source` names, or `not_found` once it has been deleted or has
/// expired.
pub fn read_turn(store: &Handle, id: &str) -> Result<Turn> {
    store.database().read(|reader| {
        let (project, stored) = find_turn(store, reader, id)?;
        let is_visible = store.confinement.peer.is_none()
            || !visible_around(store, reader, project, &stored, 0)?.is_empty();
        is_visible.then_some(stored.turn).ok_or_else(|| no_turn(id))
    })
}

/// A turn with up to `each_side` before and after it, without those that the handle's viewer may not see.
pub fn turns_around(store: &Handle, id: &str, each_side: usize) -> Result<Vec<Turn>> {
    store.database().read(|reader| {
        let (project, stored) = find_turn(store, reader, id)?;
        Some(visible_around(store, reader, project, &stored, each_side)?)
            .filter(|turns| !turns.is_empty())
            .ok_or_else(|| no_turn(id))
    })
}

fn visible_around(
    store: &Handle,
    reader: &Reader<'_>,
    project: ProjectId,
    centre: &StoredTurn,
    each_side: usize,
) -> Result<Vec<Turn>> {
    let mut visible = store
        .viewer(&reader.config, &centre.turn.project, None)
        .turn_filter();
    let mut turns = reader.turns_from(project, &centre.turn.session, 0)?;
    turns.retain(|stored| visible.sees(&stored.turn));
    let Some(place) = turns.iter().position(|stored| stored.row == centre.row) else {
        return Ok(Vec::new());
    };
    turns.truncate(place.saturating_add(each_side).saturating_add(1));
    Ok(turns
        .into_iter()
        .skip(place.saturating_sub(each_side))
        .map(|stored| stored.turn)
        .collect())
}

fn find_turn(store: &Handle, reader: &Reader<'_>, id: &str) -> Result<(ProjectId, StoredTurn)> {
    let project = store.scope(reader, &Filter::new(), false)?.ids().pop();
    let found = project
        .map(|project| reader.turn(project, id))
        .transpose()?
        .flatten();
    project.zip(found).ok_or_else(|| no_turn(id))
}

fn no_turn(id: &str) -> Error {
    Error::not_found(format!(
        "this project has no turn {}; it may be past capture.retention_days",
        quoted(id)
    ))
}

/// Turns that contain the query as a phrase, then those that contain all of its words. Each group
/// is ordered latest first.
pub fn search_turns(store: &Handle, search: impl Into<TurnSearch>) -> Result<Vec<TurnHit>> {
    let TurnSearch {
        query,
        limit,
        session,
        for_peer,
        all_projects,
    } = search.into();
    let limit = limits::at_least_one("limit", limit)?.unwrap_or(DEFAULT_HITS);
    let wording = LiteralQuery::new(&query)?;
    let mut hits = Vec::new();
    let keep_best = |hits: &mut Vec<(bool, i64, TurnHit)>| {
        hits.sort_by_key(|(is_phrase, row, hit)| {
            std::cmp::Reverse((*is_phrase, hit.turn.at, *row))
        });
        hits.truncate(limit);
    };
    store.database().read(|reader| {
        let filter = Filter {
            for_peer,
            all_projects,
            ..Filter::new()
        };
        let scope = store.scope(reader, &filter, false)?;
        for project in scope.ids() {
            let mut visible = scope.viewer.clone().turn_filter();
            reader.for_each_turn(project, |stored| {
                let is_wanted = visible.sees(&stored.turn)
                    && session
                        .as_ref()
                        .is_none_or(|session| stored.turn.session.starts_with(session));
                if let Some((is_phrase, excerpt)) = is_wanted
                    .then(|| wording.find_in(&stored.turn.text))
                    .flatten()
                {
                    hits.push((
                        is_phrase,
                        stored.row,
                        TurnHit {
                            turn: stored.turn,
                            excerpt,
                        },
                    ));
                }
                if hits.len() > limit.saturating_mul(2) {
                    keep_best(&mut hits);
                }
                Ok(())
            })?;
        }
        Ok(())
    })?;
    keep_best(&mut hits);
    Ok(hits.into_iter().map(|(.., hit)| hit).collect())
}

/// The session in which `ingest` stores a host's conversation, by `session.strategy`.
pub fn session_for(store: &Handle, conversation: &str, peer: Option<&str>) -> Result<String> {
    check_identifier("session", conversation)?;
    let config = store.current_config()?;
    let project = store.project_name(&config, None)?;
    let directory = store.state.checkout.directory();
    let shared = match config
        .of(&project)
        .lookup(catalog::SESSION_STRATEGY)
        .0
        .as_str()
    {
        Some("directory") => format!("directory:{}", directory?.display()),
        Some("repository") => format!("repository:{}", DerivedName::from_path(&directory?)?.name),
        Some("global") => "global".to_owned(),
        _ => return Ok(conversation.to_owned()),
    };
    Ok(store
        .resolve_peer(peer)?
        .map_or(shared.clone(), |peer| format!("{shared}@{peer}")))
}

/// Whether many conversations share the session, so that it never ends.
pub fn is_shared_session(session: &str) -> bool {
    let name = session.split(['@', ':']).next().unwrap_or(session);
    session == DEFAULT_SESSION || ["directory", "repository", "global"].contains(&name)
}
