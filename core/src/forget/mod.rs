//! Forgetting: how fragments fade, what a sweep archives, and what a deletion removes.

mod cascade;
mod decay;
mod delete;
mod markers;
mod plan;
mod remains;
mod sweep;

pub(crate) use self::cascade::{
    Cause, delete_absent_turn, delete_citing, delete_exchanges, delete_expired_of_peer,
    delete_fragments, delete_session_contents, delete_turn, rewrite_turn,
};
pub(crate) use self::decay::DecayRate;
pub use self::decay::Outlook;
pub use self::delete::{Deleted, DeletedSession};
pub(crate) use self::delete::{delete_all, delete_one, delete_session, delete_where, wipe};
pub(crate) use self::markers::{
    deleted_after_its_sweep, deleted_with_its_session, erased_with_peer,
};
pub use self::plan::{Reason, Sweep, SweepReport, Swept};
pub(crate) use self::remains::{DeletedTexts, purge, purge_and_check};
pub(crate) use self::sweep::{decay_outlook, sweep, sweep_if_due};
