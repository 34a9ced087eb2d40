//! Decides when two findings are the same, and which verdict is current. Neither uses similarity.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::requests::{Review, ReviewFinding, ReviewVerdict, Verdict};
use crate::anchor::{PathPattern, plain_code};
use crate::model::{FileRef, Status, id_of};
use crate::privacy;
use crate::privacy::Rules;
use crate::storage::Record;
use crate::support::{Error, Result, Timestamp, limits};
use crate::write::NewFragment;

/// A finding prepared for comparison: masked like a stored one, and normalised.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Subject {
    pub path: Option<String>,
    pub rule: Option<String>,
    pub code: Option<String>,
    text: String,
}

fn non_blank(text: &Option<String>) -> Option<&str> {
    text.as_deref()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

/// Normalises away letter case, quotes, line numbers and the final full stop. Operators and other
/// numbers are kept.
fn plain_text(text: &str) -> String {
    let folded = caseless::default_case_fold_str(
        &text
            .nfkc()
            .filter(|c| !"`'\"‘’“”".contains(*c))
            .collect::<String>(),
    );
    let numberless = pattern!(
        r"(?-u:\b)(?:lines? |(?:at|on) l)[0-9]+(?: ?[-–] ?l?[0-9]+)?(?-u:\b)|第 ?[0-9]+ ?行|[0-9]+ ?(?:번째 줄|번 줄|행)"
    )
    .replace_all(&folded, "line");
    numberless
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .trim_end_matches(['.', '。', '!'])
        .to_owned()
}

/// A 16-bit hash of code that had a secret masked: enough to tell two secrets apart, but too short
/// to confirm a guess. Empty if nothing was masked.
fn secret_mark(raw: &str, masked: &str) -> String {
    if raw == masked {
        String::new()
    } else {
        blake3::hash(plain_code(raw).as_bytes()).to_hex()[..4].to_owned()
    }
}

impl Subject {
    /// `finding.path` must be relative to the root.
    pub fn of(finding: &ReviewFinding, rules: &Rules) -> Result<Self> {
        for (field, text) in [
            ("finding", Some(finding.finding.as_str())),
            ("code", non_blank(&finding.code)),
        ] {
            limits::check_bytes(field, text.map_or(0, str::len), limits::QUERY_BYTES)?;
        }
        if finding.finding.trim().is_empty() {
            return Err(Error::invalid("finding is empty; give its text"));
        }
        let masked = |text: &str| rules.redactor().text(text);
        Ok(Self {
            path: non_blank(&finding.path).map(str::to_owned),
            rule: non_blank(&finding.rule).map(str::to_lowercase),
            code: non_blank(&finding.code)
                .map(|code| plain_code(&masked(code)) + &secret_mark(code, &masked(code))),
            text: plain_text(&masked(&finding.finding)),
        })
    }

    /// Whether some finding could match both subjects.
    pub fn overlaps(&self, other: &Self) -> bool {
        let covers = |a: &Self, b: &Self| {
            a.path.as_deref().is_none_or(|own| {
                b.path.as_deref().is_some_and(|path| {
                    own == path || PathPattern::new(own).is_ok_and(|own| own.covers(path))
                })
            })
        };
        let shares_code = self.code.is_none() || other.code.is_none() || self.code == other.code;
        (self.text == other.text || (self.rule.is_some() && self.rule == other.rule && shares_code))
            && (covers(self, other) || covers(other, self))
    }

    /// What a later verdict must share with an earlier one to take its place.
    fn scope(&self) -> Self {
        Self {
            text: if self.rule.is_some() {
                String::new()
            } else {
                self.text.clone()
            },
            ..self.clone()
        }
    }

    /// The id of the judge question that compares this finding with an earlier one. It is a hash,
    /// so it reveals no text.
    pub fn pair_with(&self, earlier: &Self) -> String {
        let parts = [self, earlier].map(|each| {
            [each.path.as_deref(), each.code.as_deref(), Some(&each.text)]
                .map(Option::unwrap_or_default)
        });
        id_of(parts.as_flattened())
    }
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
        let field = |name: &str| record.fragment.metadata.get(name)?.as_str();
        let subject = Subject {
            path: field("path").map(str::to_owned),
            rule: field("rule").map(str::to_lowercase),
            code: field("code")
                .map(|code| plain_code(code) + field("code_mark").unwrap_or_default()),
            text: plain_text(field("finding")?),
        };
        Some(Self {
            verdict: field("verdict")?.parse().ok()?,
            subject,
            record,
        })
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

    pub fn to_public(&self) -> ReviewVerdict {
        let fragment = &self.record.fragment;
        let field = |name: &str| Some(fragment.metadata.get(name)?.as_str()?.to_owned());
        ReviewVerdict {
            verdict: self.verdict,
            reason: field("reason"),
            finding: self.finding().to_owned(),
            fragment: fragment.clone(),
        }
    }

    /// Whether they share the rule, and the code unless the verdict covers the whole rule.
    pub fn shares_rule_with(&self, finding: &Subject) -> bool {
        let own = &self.subject;
        own.rule.is_some()
            && own.rule == finding.rule
            && (own.code.is_none() || own.code == finding.code)
    }

    pub fn shares_text_with(&self, finding: &Subject) -> bool {
        self.subject.text == finding.text
    }
}

/// The current verdicts, latest first.
pub struct VerdictSet {
    pub verdicts: Vec<StoredVerdict>,
    patterns: HashMap<String, PathPattern>,
}

impl VerdictSet {
    /// Keeps the latest verdict on each subject, if it is live. An expired or faded verdict still
    /// hides the earlier ones that it replaced.
    pub fn new(records: Vec<Record>, now: Timestamp) -> Self {
        let mut latest: HashMap<Subject, StoredVerdict> = HashMap::new();
        for stored in records
            .into_iter()
            .filter(|record| record.fragment.status != Status::Candidate)
            .filter_map(StoredVerdict::read)
        {
            let scope = stored.subject.scope();
            if latest
                .get(&scope)
                .is_none_or(|known| known.precedence() < stored.precedence())
            {
                latest.insert(scope, stored);
            }
        }
        let is_live = |stored: &StoredVerdict| {
            stored.record.fragment.status == Status::Active
                && !stored.record.fragment.has_expired(now)
        };
        let mut verdicts: Vec<_> = latest.into_values().filter(is_live).collect();
        verdicts.sort_by(|a, b| b.precedence().cmp(&a.precedence()));
        let paths = verdicts
            .iter()
            .filter_map(|stored| stored.subject.path.as_ref());
        let patterns = paths
            .filter_map(|path| Some((path.clone(), PathPattern::new(path).ok()?)))
            .collect();
        Self { verdicts, patterns }
    }

    /// Whether a verdict applies to this path. One without a path applies everywhere.
    pub fn covers(&self, stored: &StoredVerdict, path: Option<&str>) -> bool {
        stored.subject.path.as_ref().is_none_or(|own| {
            path.is_some_and(|path| {
                own == path
                    || self
                        .patterns
                        .get(own)
                        .is_some_and(|pattern| pattern.covers(path))
            })
        })
    }

    /// The verdicts that apply to this path, latest first.
    pub fn on_path<'a>(&'a self, path: Option<&'a str>) -> impl Iterator<Item = &'a StoredVerdict> {
        self.verdicts
            .iter()
            .filter(move |stored| self.covers(stored, path))
    }

    pub fn current_verdict<'a>(&'a self, finding: &'a Subject) -> Option<&'a StoredVerdict> {
        self.on_path(finding.path.as_deref())
            .find(|stored| stored.shares_rule_with(finding) || stored.shares_text_with(finding))
    }
}
