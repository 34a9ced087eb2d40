//! Forgetting: how fragments fade, and which ones a sweep takes.

mod survival;
mod sweep;

pub(crate) use self::survival::Fading;
pub use self::survival::Outlook;
pub use self::sweep::{Reason, Sweep, SweepReport, Swept};
pub(crate) use self::sweep::{Verdict, plan};
