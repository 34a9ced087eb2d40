//! Reading text: search terms, token estimates and dates.

pub(crate) mod analyzer;
pub(crate) mod dates;
mod function_words;
pub(crate) mod periods;
pub(crate) mod query;
pub(crate) mod tokens;
