//! Capture: turns conversations into stored turns and fragments.
//!
//! Transcripts and messages become [`Event`]s. Intake stores each event once, along with everything
//! that needs no model: the turn, explicit "remember this" requests, and the notes derived from
//! tool calls. The user's turns then wait for an extractor.

mod classifier;
mod commands;
mod cues;
pub(crate) mod derived;
mod event;
mod extract;
mod features;
mod follow;
mod ingest;
mod intake;
mod keep;
pub(crate) mod llm_extractor;
mod requests;
mod reversal;
mod sessions;
mod statements;
#[cfg(test)]
mod tests;
pub(crate) mod transcript;
mod turn_text;

pub(crate) use self::classifier::LabelScores;
pub(crate) use self::cues::is_small_talk;
pub(crate) use self::event::{Event, EventKind, id_of_text};
pub(crate) use self::extract::{Captured, ExtractionLimits, finish_ingest};
pub use self::follow::{Follow, Moment};
pub(crate) use self::follow::{
    catch_up, follow, skip_uncaptured_transcripts, skip_unread_transcripts,
};
pub(crate) use self::ingest::{IngestState, ingest, ingest_files, store_events};
#[cfg(any(test, fuzzing))]
pub(crate) use self::intake::PreparedEvent;
pub use self::requests::{Ingest, Ingested, Message};
pub(crate) use self::reversal::Reversal;
pub use self::sessions::{Conversation, Given, SessionInfo, TurnHit, TurnSearch};
pub(crate) use self::sessions::{
    list_sessions, read_session, read_turn, search_turns, session_for,
};
pub(crate) use self::turn_text::turn_text;
