//! From conversations to turns and fragments.
//!
//! Transcripts and messages become [`Event`]s. Intake stores each event once, with what needs no model:
//! the turn, "remember this", and the notes derived from tool calls. The user's turns then wait for an extractor.

mod classifier;
mod commands;
mod cues;
pub(crate) mod derived;
mod erase;
mod event;
mod features;
mod intake;
mod keep;
pub(crate) mod llm_extractor;
pub(crate) mod prose;
mod requests;
mod reversal;
mod statements;
#[cfg(test)]
mod tests;
pub(crate) mod transcript;
mod turn_text;

pub(crate) use self::classifier::Verdict;
pub(crate) use self::cues::is_small_talk;
pub(crate) use self::erase::{DELETED_MARK, delete, places_holding};
pub(crate) use self::event::{Event, Happening, Task, id_of, id_of_text};
pub(crate) use self::intake::{Intake, Prepared};
pub(crate) use self::keep::{DOUBT_TAG, doubted_ids, keep};
pub use self::requests::{Ingest, Ingested, Message, Role, Turn};
pub(crate) use self::reversal::Reversal;
pub(crate) use self::statements::{Bounds, Reading, Statement};
pub(crate) use self::turn_text::{cut, turn_text};

/// The `source` of a fragment in the user's own words.
const QUOTED: &str = "capture";
/// The `source` of one that an LLM worded.
const BY_LLM: &str = "llm";
/// The `source` of one that memcore worded, and keeps up to date.
pub(crate) const DERIVED: &str = "derived";
