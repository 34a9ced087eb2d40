//! The numbers by which a store knows its rows, projects and models.

/// A fragment's or a turn's place in one store. Never reused, and never shown to callers.
pub(crate) type Row = i64;
pub(crate) type ProjectId = i64;

pub(crate) type ModelId = i64;
