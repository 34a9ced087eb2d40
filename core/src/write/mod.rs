//! The rules of writing: what a request may hold, what counts as the same fragment, and what
//! replaces what.

mod add;
mod bulk;
pub(crate) mod clean;
mod draft;
mod edit;
mod merge;
mod put;
mod repeat;
mod requests;
mod results;
mod revise;
mod topic;

pub(crate) use self::add::{add, embed_drafts, prepare_draft};
pub use self::bulk::Loader;
pub(crate) use self::bulk::{StoredNote, add_many, start_load};
pub(crate) use self::draft::{Draft, Restored};
pub(crate) use self::edit::{confirm, done, pin, restore, supersede_by, unpin, update};
pub(crate) use self::merge::{
    alias_project, check_alias_target, merge_projects, move_page, move_record,
};
pub(crate) use self::put::{WriteMode, look_ahead, put, supersede_named};
pub use self::requests::{BulkOptions, Edit, NewFragment, OnConflict};
pub use self::results::{Added, Edited, ItemNote, Outcome, Report};
pub(crate) use self::revise::{new_revision_id, revise};
pub(crate) use self::topic::{
    Arrival, TopicPolicy, reinstate_superseded, settle_topic, stated_at, supersede,
};
