//! A filter as data, and as a condition in SQL.

use super::sql::{Dialect, Parameters};
use super::value::SqlValue;
use crate::model::{Metadata, MetadataFilter, Status, is_attachment_type};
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
    /// A filter on its metadata, as it was given and as it was parsed.
    Metadata(Metadata, MetadataFilter),
    CreatedSince(Timestamp),
    CreatedUntil(Timestamp),
    StoredSince(Timestamp),
    /// At least one of these holds.
    Any(Vec<Condition>),
    Not(Box<Condition>),
    /// It came in through this surface.
    Source(&'static str),
}

impl Condition {
    /// The condition on `fragments`, whose values are added to `params`.
    pub(super) fn render<'a>(
        &'a self,
        dialect: &dyn Dialect,
        params: &mut Parameters<'_, 'a>,
    ) -> String {
        match self {
            Self::Status(statuses) => {
                let words: Vec<_> = statuses
                    .iter()
                    .map(|status| format!("'{status}'"))
                    .collect();
                format!("status IN ({})", words.join(", "))
            }
            Self::Type(types) => {
                let list = dialect.list(&params.bind(SqlValue::Texts(types)));
                format!("type IN (SELECT value FROM {list})")
            }
            Self::Tag(tag) => dialect.has_tag(tag, params),
            Self::Session(session) => format!("session = {}", params.text(session)),
            Self::Peer(peer) => format!("peer = {}", params.text(peer)),
            Self::NoPeer => "peer IS NULL".to_owned(),
            Self::Topic(topic) => dialect.is_name("topic", &params.text(topic)),
            Self::KeyPrefix(prefix) => dialect.starts_with("key", &params.text(prefix)),
            Self::Pinned(true) => dialect.is_pinned().to_owned(),
            Self::Pinned(false) => "NOT pinned".to_owned(),
            Self::Metadata(given, filter) => {
                let passes = dialect.has_metadata(given, filter, params);
                match filter.matches(&serde_json::Value::Null) {
                    true => format!("(metadata IS NULL OR {passes})"),
                    false => format!("metadata IS NOT NULL AND {passes}"),
                }
            }
            Self::CreatedSince(time) => format!("created_at >= {}", params.time(*time)),
            Self::CreatedUntil(time) => format!("created_at <= {}", params.time(*time)),
            Self::StoredSince(time) => format!("stored_at >= {}", params.time(*time)),
            Self::Source(surface) => format!("surface = {}", params.text(surface)),
            Self::Not(condition) => format!("NOT ({})", condition.render(dialect, params)),
            Self::Any(conditions) => {
                let each: Vec<_> = conditions
                    .iter()
                    .map(|one| one.render(dialect, params))
                    .collect();
                format!("({})", each.join(" OR "))
            }
        }
    }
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
