//! Decides which fragment is current on a topic. No other module decides this.
//!
//! A project has one active fragment for each topic and peer. When a second one arrives, one
//! supersedes the other.

use super::draft::Draft;
use crate::model::{Fragment, ProjectId, Status};
use crate::storage::{Reader, Record, Revision, Writer};
use crate::support::{Result, Timestamp};

/// How an arriving fragment and the current one on its topic are compared.
#[derive(Clone, Copy)]
pub enum TopicPolicy {
    /// An add, an edit or a restore says that the arriving fragment holds now, so it always wins.
    Assertion,
    /// The arriving fragment is being loaded or moved, and was stated at this time. It wins unless
    /// the current one was stated later.
    History(Timestamp),
    /// As `History`, for a sync. Ties are broken by last edit and id, so that every machine decides
    /// alike.
    Sync(Timestamp),
}

impl TopicPolicy {
    /// The policy for a row of a bulk load or an import that updates a stored fragment by its key.
    pub fn for_loaded_update(
        reader: &Reader<'_>,
        stored: &Record,
        draft: &Draft,
        names_predecessor: bool,
    ) -> Result<Self> {
        let is_reworded = draft.fragment.content != stored.fragment.content;
        Ok(if names_predecessor {
            Self::Assertion
        } else if draft.explicit.created_at {
            Self::History(draft.fragment.created_at)
        } else if is_reworded {
            // New words without a date were stated just now.
            Self::Assertion
        } else {
            Self::History(stored_stated_at(reader, stored)?)
        })
    }
}

/// What settling a topic did to the arriving fragment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    /// It won, or had nothing to win against.
    Unchanged,
    /// The current fragment is newer, and stays current.
    Superseded,
}

/// When a fragment's content was last stated: its date, or the time of a later edit that reworded
/// it.
///
/// `history` is oldest first. A change of tags or weight does not make an old statement new.
pub fn stated_at(fragment: &Fragment, history: &[Revision]) -> Timestamp {
    let mut later = fragment;
    for earlier in history.iter().rev().map(|revision| &revision.fragment) {
        if earlier.created_at != later.created_at {
            break;
        }
        if earlier.content != later.content {
            return later.updated_at.max(fragment.created_at);
        }
        later = earlier;
    }
    fragment.created_at
}

/// Supersedes either `arriving`, which the caller then stores, or the current fragment on its
/// topic.
///
/// One that is not active or has no topic is left alone.
pub fn settle_topic(
    writer: &mut Writer<'_>,
    arriving: &mut Record,
    policy: TopicPolicy,
) -> Result<Arrival> {
    if arriving.fragment.status != Status::Active {
        return Ok(Arrival::Unchanged);
    }
    let current = writer.current_on_topic(arriving.project, &arriving.fragment)?;
    let Some(current) = current.filter(|current| current.row != arriving.row) else {
        return Ok(Arrival::Unchanged);
    };
    if wins(writer, &arriving.fragment, &current, policy)? {
        supersede(writer, &current, &arriving.fragment.id)?;
        return Ok(Arrival::Unchanged);
    }
    arriving.set_status(Status::Superseded);
    arriving.fragment.superseded_by = Some(current.fragment.id);
    Ok(Arrival::Superseded)
}

fn wins(
    reader: &Reader<'_>,
    arriving: &Fragment,
    current: &Record,
    policy: TopicPolicy,
) -> Result<bool> {
    let current_fragment = &current.fragment;
    Ok(match policy {
        TopicPolicy::Assertion => true,
        TopicPolicy::History(at) => at >= stored_stated_at(reader, current)?,
        TopicPolicy::Sync(at) => {
            (at, arriving.updated_at, &arriving.id)
                > (
                    stored_stated_at(reader, current)?,
                    current_fragment.updated_at,
                    &current_fragment.id,
                )
        }
    })
}

/// `stated_at` of a stored fragment.
pub fn stored_stated_at(reader: &Reader<'_>, record: &Record) -> Result<Timestamp> {
    if record.fragment.revision == 1 {
        return Ok(record.fragment.created_at);
    }
    Ok(stated_at(&record.fragment, &reader.revisions(record.row)?))
}

/// Whether `fragment` was created after the current fragment on its topic was stated. False if the
/// topic has none.
pub fn is_newer_than_current(
    reader: &Reader<'_>,
    project: ProjectId,
    fragment: &Fragment,
) -> Result<bool> {
    match reader.current_on_topic(project, fragment)? {
        Some(current) => Ok(fragment.created_at > stored_stated_at(reader, &current)?),
        None => Ok(false),
    }
}

/// Marks `old` as superseded by the fragment with the id `successor`.
pub fn supersede(writer: &mut Writer<'_>, old: &Record, successor: &str) -> Result<()> {
    let mut superseded = old.clone();
    superseded.set_status(Status::Superseded);
    superseded.fragment.superseded_by = Some(successor.to_owned());
    writer.replace(old, &superseded)
}

/// Reactivates the fragments that a withdrawn statement had superseded, unless their topic has
/// another current fragment by now.
pub fn reinstate_superseded(writer: &mut Writer<'_>, withdrawn: &Record) -> Result<()> {
    for old in writer.records_superseded_by(withdrawn.project, &withdrawn.fragment.id)? {
        if old.fragment.status == Status::Superseded
            && writer
                .current_on_topic(old.project, &old.fragment)?
                .is_none()
        {
            let mut reinstated = old.clone();
            reinstated.set_status(Status::Active);
            writer.replace(&old, &reinstated)?;
        }
    }
    Ok(())
}
