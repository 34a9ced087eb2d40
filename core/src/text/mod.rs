//! Reading text: search terms, token estimates and dates.

pub(crate) mod analyzer;
mod bm25;
pub(crate) mod dates;
mod escape;
mod finding;
pub(crate) mod function_words;
mod language_profiles;
pub(crate) mod languages;
mod literal_search;
mod markdown;
pub(crate) mod passages;
mod period_cues;
mod period_dates;
mod period_phrases;
mod period_subject;
pub(crate) mod periods;
pub(crate) mod prose;
pub(crate) mod query;
mod stem;
mod subject;
pub(crate) mod tokens;
mod truncate;
mod words;

pub(crate) use self::bm25::{Bm25, KeywordMatch};
pub use self::escape::defused;
pub(crate) use self::finding::plain_finding;
pub(crate) use self::literal_search::LiteralQuery;
pub(crate) use self::markdown::escape_markdown;
pub(crate) use self::subject::have_different_subjects;
pub(crate) use self::truncate::truncate;
pub(crate) use self::words::Words;
pub(crate) mod front_matter;
