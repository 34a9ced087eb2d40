//! Capture: turns conversations into stored turns, searchable passages and fragments.
//!
//! Transcripts and messages become [`Event`]s. Intake stores each event once, obeys opt-outs, and
//! keeps explicit "remember this" requests and the notes derived from tool calls. The turns then
//! wait for [`extract`] and [`passages`], which [`finish`] runs.

mod classify;
mod commands;
mod cues;
pub(crate) mod derived;
mod event;
mod extract;
mod finish;
mod follow;
mod ingest;
mod intake;
mod markers;
mod offers;
mod opt_out;
mod passages;
mod requests;
mod sessions;
mod summary;
#[cfg(test)]
mod tests;
pub(crate) mod transcript;
mod turn_text;
mod withdraw;

pub(crate) use self::classify::{LabelScores, UTTERANCES};
pub(crate) use self::cues::is_small_talk;
pub(crate) use self::event::{Event, EventKind, id_of_text};
pub(crate) use self::extract::Reversal;
pub(crate) use self::finish::{Captured, ExtractionLimits, finish_ingest};
pub use self::follow::{Follow, Moment};
pub(crate) use self::follow::{
    catch_up, follow, followed_project, skip_uncaptured_transcripts, skip_unread_transcripts,
};
pub use self::ingest::Backfill;
pub(crate) use self::ingest::{IngestState, backfill, ingest, ingest_files, store_events};
#[cfg(any(test, fuzzing))]
pub(crate) use self::intake::PreparedEvent;
pub(crate) use self::passages::{
    Asker, Recalled, index_all_turns, index_some_turns, recall_for, search_conversations,
};
pub use self::passages::{ConversationHits, ConversationSearch};
pub use self::requests::{Ingest, Ingested, Message};
pub(crate) use self::sessions::turns_around;
pub use self::sessions::{Conversation, Given, SessionInfo, TurnHit, TurnSearch};
pub(crate) use self::sessions::{
    list_sessions, read_session, read_turn, search_turns, session_for,
};
pub(crate) use self::summary::is_bare_summary;
pub(crate) use self::turn_text::turn_text;
pub(crate) use self::turn_text::typed_words;
