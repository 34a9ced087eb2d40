//! Reads documents as sections, and mirrors a folder of them.

mod blocks;
mod decisions;
mod folder;
mod mirror;
mod pairing;
mod rule_files;
mod sections;

pub(crate) use self::decisions::decision_record;
pub(crate) use self::mirror::mirror;
pub use self::mirror::{Mirror, Mirrored};
pub(crate) use self::pairing::{MIN_LIKENESS, likeness};
pub(crate) use self::sections::Document;
#[cfg(any(test, fuzzing))]
pub(crate) use self::sections::Markup;
