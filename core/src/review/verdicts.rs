//! A verdict as a fragment.

use super::requests::{Review, ReviewVerdict, Verdict};
use super::subject::{Subject, non_blank, secret_mark};
use crate::model::{FileRef, Fragment, Status};
use crate::privacy;
use crate::privacy::Rules;
use crate::storage::Record;
use crate::support::Timestamp;
use crate::write::NewFragment;

pub fn is_verdict(fragment: &Fragment) -> bool {
    fragment.kind == "review" && fragment.metadata.contains_key("verdict")
}

/// The fragment that stores a verdict. Its content includes the verdict, so that recall never shows
/// a dismissed finding as a fact.
pub fn fragment_for(review: &Review, rules: &Rules) -> NewFragment {
    let finding = review.finding.trim();
    let reason = non_blank(&review.reason).map(|reason| format!(": {reason}"));
    // A private span that is left open must not swallow the verdict.
    let public = privacy::without_private_spans(finding);
    let content = if public.trim().is_empty() {
        finding.to_owned()
    } else {
        format!(
            "{public}\nReview {}{}",
            review.verdict,
            reason.unwrap_or_default()
        )
    };
    let mut new = NewFragment::new(content)
        .kind("review")
        .files(non_blank(&review.path).map(FileRef::whole));
    new.key = review.key.clone();
    new.peer = review.peer.clone();
    new.expires_at = review.expires_at.clone();
    let mark = non_blank(&review.code).map(|code| secret_mark(code, &rules.redactor().text(code)));
    let fields = [
        ("verdict", Some(review.verdict.as_str())),
        ("finding", Some(finding)),
        ("path", non_blank(&review.path)),
        ("rule", non_blank(&review.rule)),
        ("code", non_blank(&review.code)),
        ("code_mark", non_blank(&mark)),
        ("reason", non_blank(&review.reason)),
        ("ref", non_blank(&review.reference)),
    ];
    fields
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .fold(new, |new, (name, value)| new.metadata(name, value))
}

/// A stored verdict.
pub struct StoredVerdict {
    pub record: Record,
    pub verdict: Verdict,
    pub subject: Subject,
}

impl StoredVerdict {
    pub fn read(record: Record) -> Option<Self> {
        let metadata = &record.fragment.metadata;
        Some(Self {
            verdict: metadata.get("verdict")?.as_str()?.parse().ok()?,
            subject: Subject::stored(metadata)?,
            record,
        })
    }

    pub fn is_live(&self, now: Timestamp) -> bool {
        self.record.fragment.status == Status::Active && !self.record.fragment.has_expired(now)
    }

    /// A sort key under which the latest verdict is greatest. On a tie, one that suppresses nothing
    /// wins, whatever order they were recorded in.
    pub fn precedence(&self) -> (Timestamp, bool, &str, &str) {
        (
            self.record.fragment.created_at,
            self.verdict != Verdict::Dismissed,
            self.verdict.as_str(),
            &self.record.fragment.content,
        )
    }

    pub fn finding(&self) -> &str {
        self.record
            .fragment
            .metadata
            .get("finding")
            .and_then(|finding| finding.as_str())
            .unwrap_or_default()
    }

    pub fn reason(&self) -> Option<&str> {
        self.record.fragment.metadata.get("reason")?.as_str()
    }

    pub fn to_public(&self) -> ReviewVerdict {
        let fragment = &self.record.fragment;

        ReviewVerdict {
            verdict: self.verdict,
            reason: self.reason().map(str::to_owned),
            finding: self.finding().to_owned(),
            fragment: fragment.clone(),
        }
    }
}
