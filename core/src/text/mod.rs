//! Reading text: search terms, token estimates and dates.

pub(crate) mod analyzer;
mod bm25;
pub(crate) mod dates;
mod escape;
mod function_words;
mod literal_search;
mod period_cues;
pub(crate) mod periods;
pub(crate) mod prose;
pub(crate) mod query;
mod stem;
mod subject;
pub(crate) mod tokens;
mod truncate;

pub(crate) use self::bm25::{Bm25, KeywordMatch};
pub use self::escape::defused;
pub(crate) use self::literal_search::LiteralQuery;
pub(crate) use self::subject::have_different_subjects;
pub(crate) use self::truncate::truncate;
