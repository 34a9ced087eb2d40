//! All SQL, behind operations named for the domain.
//!
//! [`Database`] lends a [`Reader`] for one snapshot or a [`Writer`] for one transaction. The other
//! files add their operations to those two.

mod sqlite;
mod tables;
mod transaction;

pub(crate) use self::sqlite::{
    BlockId, Database, FORMAT, ForeignDatabase, IndexCache, Posting, Selection, SignIndex,
    TermBlock, TermIndex, TopK, Wait,
};
pub(crate) use self::tables::{
    Bookmark, Criteria, Cursor, DecayState, Milestone, Record, RetroPart, Revision,
    SessionPosition, SessionTally, StoredTurn, Tombstone, TombstoneKind, TurnState, Use,
};
pub(crate) use self::transaction::{Reader, Writer};
