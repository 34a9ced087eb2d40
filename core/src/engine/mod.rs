//! The state that all operations share, and the rules on what a call may access.

mod backlog;
mod checkout;
mod confinement;
mod embedding;
mod encoding;
mod exclusion;
mod handle;
mod hurry;
mod lookup;
mod models;
mod scope;
mod sync_clone;
mod synthesis;
mod usage;
mod viewer;

pub(crate) use self::checkout::Checkout;
pub(crate) use self::embedding::{Embedding, store_embedding, store_embedding_in};
pub(crate) use self::encoding::{STORED_WITHOUT_VECTOR, warn_on_model_error};
pub(crate) use self::exclusion::{Purpose, derived_name, is_excluded, permits, refusal};
pub(crate) use self::handle::{Handle, StoreState};
pub(crate) use self::lookup::find_by_id;
pub(crate) use self::scope::Scope;
pub(crate) use self::sync_clone::SyncClone;
pub(crate) use self::usage::mark_used;
pub(crate) use self::viewer::Viewer;
