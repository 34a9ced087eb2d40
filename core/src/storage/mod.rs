//! All SQL, behind operations that are named in the domain's terms.
//!
//! A [`Backend`] provides a [`Reader`] for one snapshot or a [`Writer`] for one transaction. The
//! files in `tables/` add their operations to those two types.

mod backend;
mod corpus;
mod criteria;
#[cfg(feature = "postgres")]
mod postgres;
mod search_index;
mod sql;
mod sqlite;
mod tables;
#[cfg(test)]
pub(crate) mod trace;
mod transaction;
mod value;

pub(crate) use self::backend::{Backend, Server, ServerFacts, Wait, open_backend};
pub(crate) use self::corpus::Corpus;
pub(crate) use self::criteria::{Condition, Criteria};
pub(crate) use self::search_index::{IndexQuery, IndexSearch, SearchIndex, VectorStatistics};
pub(crate) use self::sqlite::{ForeignDatabase, salvage};
#[cfg(any(test, fuzzing))]
pub(crate) use self::sqlite::{PAGE_BYTES, for_each_raw_row};
pub(crate) use self::tables::{
    Bookmark, Cursor, DecayState, Milestone, NewPassage, PassageFilter, Record, RetroPart,
    Revision, SessionPositions, SessionTally, StoredPassage, StoredTurn, Tombstone, TombstoneKind,
    TurnState, Use, WHOLE_STORE, outside_project,
};
pub(crate) use self::transaction::{Reader, State, Writer};
pub(crate) use self::value::damaged;
