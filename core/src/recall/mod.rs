//! Recall: candidates from keywords and vectors, fused into hits, and packed into context.

mod circumstances;
mod context;
mod keyword;
mod nearest;
mod rank;
mod requests;
pub(crate) mod rerank;
mod score;
mod twins;
mod wording;

pub use self::context::{Context, ContextRequest, citation, defused};
pub(crate) use self::context::{HEADING, Room, pack};
pub(crate) use self::rank::{Question, Ranked, Recall};
pub use self::requests::{Explain, Hit, Mode, Search, SearchResult};
pub(crate) use self::score::{Bar, Strictness};
pub(crate) use self::twins::Likeness;
pub use self::twins::{TidyReport, Twins};
pub(crate) use self::wording::Wording;
