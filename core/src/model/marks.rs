//! The marks that stand where text was masked or deleted.

pub const MASK_MARK: &str = "[REDACTED:";
pub const DELETED_MARK: &str = "[deleted]";

/// How often something has been masked or deleted in a text.
pub(crate) fn marks_in(text: &str) -> usize {
    text.matches(MASK_MARK).count() + text.matches(DELETED_MARK).count()
}
