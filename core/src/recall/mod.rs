//! Recall: candidates from keywords and vectors, fused into hits, and packed into context.

mod boosts;
mod changes;
mod conversations;
mod get;
mod list;
mod near_duplicates;
mod nominate;
mod pack;
mod passage;
mod query;
mod rank;
mod requests;
pub(crate) mod rerank;
mod score;
mod search;
mod stale;
mod threshold;
mod tidy;
mod vector_scorer;

pub(crate) use self::changes::changes;
pub use self::changes::{Change, ChangeKind, ChangePage, Changes};
pub use self::conversations::Quotation;
pub(crate) use self::conversations::{PassageSearch, RankedPassage, rank_passages};
pub(crate) use self::get::{get, peek, read_history};
pub(crate) use self::list::count;
pub use self::list::{Fragments, List, Order};
pub(crate) use self::list::{by_survival, list};
pub(crate) use self::near_duplicates::DuplicateSignature;
pub use self::near_duplicates::{NearDuplicates, TidyReport};
pub(crate) use self::nominate::{Nominator, Nominee};
pub(crate) use self::pack::{Budget, omission_line, pack, pack_context};
pub use self::pack::{Context, citation};
pub use self::passage::Passage;
pub(crate) use self::query::Query;
pub(crate) use self::rank::{rank_query, rounded};
pub use self::requests::{Explain, Hit, Mode, Search, SearchResult};
pub(crate) use self::search::search_many;
pub(crate) use self::search::{
    QueryEmbedding, embed_query, find_to_forget, rank_search, read_index, search,
};
pub(crate) use self::stale::stale_fragments;
pub(crate) use self::threshold::{HitThreshold, Strictness};
pub(crate) use self::tidy::{near_duplicates_of, tidy};
