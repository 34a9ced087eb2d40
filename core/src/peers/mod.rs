//! Peers: their names and cards, questions about them, and reflection on what they have said.

mod ask;
mod card;
pub(crate) mod conclusions;
mod erase;
mod names;
mod reflect;

pub(crate) use self::ask::ask;
pub use self::ask::{Answer, Ask};
pub(crate) use self::card::{pack_card, peer_card};
pub use self::erase::ErasedPeer;
pub(crate) use self::erase::erase_peer;
pub use self::names::{MergedPeers, PeerInfo};
pub(crate) use self::names::{alias_peer, list_peers, merge_peers, unalias_peer};
pub use self::reflect::Reflection;
pub(crate) use self::reflect::{reflect, reflect_after_capture};
