//! Text for a prompt: context on request, injection into a conversation, and compaction.

mod compact;
mod context;
mod inject;

pub use self::compact::Compacted;
pub(crate) use self::compact::compact;
pub use self::context::ContextRequest;
pub(crate) use self::context::build_context;
pub use self::inject::Inject;
pub(crate) use self::inject::inject;
