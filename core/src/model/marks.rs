//! The markers that replace masked or deleted text.

pub const MASK_MARK: &str = "[REDACTED:";
pub const DELETED_MARK: &str = "[deleted]";

/// Counts the markers of masked or deleted text in `text`.
pub(crate) fn marks_in(text: &str) -> usize {
    text.matches(MASK_MARK).count() + text.matches(DELETED_MARK).count()
}
