//! Recall of the conversations themselves: turns are cut into passages, which are ranked like
//! fragments.

mod echoes;
mod index;
mod outdated;
mod quote;
mod search;
mod split;

pub use self::echoes::Echoes;
pub use self::index::{index_all_turns, index_some_turns, index_turns};
pub use self::quote::{Asker, Recalled, recall_for};
pub use self::search::{ConversationHits, ConversationSearch, search_conversations};
