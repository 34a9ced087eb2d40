//! A filter as data, which each back end renders in its own dialect.

use crate::model::{Metadata, Status, is_attachment_type};
use crate::support::Timestamp;

/// One condition on a fragment.
#[derive(Debug, Clone, PartialEq)]
pub enum Condition {
    /// It has one of these statuses.
    Status(Vec<Status>),
    /// It has one of these types, in their stored spelling.
    Type(Vec<String>),
    Tag(String),
    Session(String),
    Peer(String),
    NoPeer,
    Topic(String),
    KeyPrefix(String),
    Pinned(bool),
    /// Its metadata contains these values. Nested objects match in the same way.
    Metadata(Metadata),
    CreatedSince(Timestamp),
    CreatedUntil(Timestamp),
    /// At least one of these holds.
    Any(Vec<Condition>),
    Not(Box<Condition>),
    /// It came in through this surface.
    Source(&'static str),
}

/// The conditions that a fragment must all meet. Its project is selected separately.
#[derive(Debug, Clone, PartialEq)]
pub struct Criteria {
    /// The first condition is always on the status.
    pub(super) conditions: Vec<Condition>,
    pub(super) hides_expired: bool,
    pub(super) hides_candidates: bool,
}

impl Criteria {
    /// Fragments that are active or candidates, and have not expired.
    pub fn live(hides_candidates: bool) -> Self {
        let statuses = if hides_candidates {
            vec![Status::Active]
        } else {
            vec![Status::Active, Status::Candidate]
        };
        Self {
            conditions: vec![Condition::Status(statuses)],
            hides_expired: true,
            hides_candidates,
        }
    }

    /// Fragments of these statuses, expired or not.
    pub fn with_status(statuses: &[Status]) -> Self {
        Self {
            conditions: vec![Condition::Status(statuses.to_vec())],
            hides_expired: false,
            hides_candidates: false,
        }
    }

    #[must_use]
    pub fn and(mut self, conditions: impl IntoIterator<Item = Condition>) -> Self {
        self.conditions.extend(conditions);
        self
    }

    /// Attachments are left out, unless a condition names their type.
    pub(super) fn hides_attachments(&self) -> bool {
        !self.conditions.iter().any(|condition| {
            matches!(condition, Condition::Type(types)
                if types.iter().any(|kind| is_attachment_type(kind)))
        })
    }

    /// Whether the criteria exclude only attachments and fragments that are not live. Those rows
    /// have indexes, so they are cheaper to list than the matching ones.
    pub(super) fn is_live_only(&self) -> bool {
        self.hides_expired && self.conditions.len() == 1
    }
}
