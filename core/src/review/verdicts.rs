//! When two findings are the same, and which verdict stands. Similarity has no part in either.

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

/// A finding as it is compared: masked as a stored one is, and normalised.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Subject {
    pub path: Option<String>,
    pub rule: Option<String>,
    pub code: Option<String>,
    text: String,
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

/// Without case, quotes, line numbers and the last full stop. Operators and other numbers count.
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

/// Sixteen bits that tell two masked secrets apart, and are too few to confirm a guess at one.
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
            ("code", given(&finding.code)),
        ] {
            limits::check_bytes(field, text.map_or(0, str::len), limits::QUERY_BYTES)?;
        }
        if finding.finding.trim().is_empty() {
            return Err(Error::invalid("finding is empty; give its text"));
        }
        let masked = |text: &str| rules.redactor().text(text);
        Ok(Self {
            path: given(&finding.path).map(str::to_owned),
            rule: given(&finding.rule).map(str::to_lowercase),
            code: given(&finding.code)
                .map(|code| plain_code(&masked(code)) + &secret_mark(code, &masked(code))),
            text: plain_text(&masked(&finding.finding)),
        })
    }

    /// Whether some finding could fall under both.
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

    /// Names the question whether two findings are the same, and holds no text.
    pub fn pair_with(&self, earlier: &Self) -> String {
        let parts = [self, earlier].map(|each| {
            [each.path.as_deref(), each.code.as_deref(), Some(&each.text)]
                .map(Option::unwrap_or_default)
        });
        id_of(parts.as_flattened())
    }
}

/// The fragment that holds a verdict. Its content says the verdict too, so that recall never shows a dismissed finding as a fact.
pub fn fragment_for(review: &Review, rules: &Rules) -> NewFragment {
    let finding = review.finding.trim();
    let reason = given(&review.reason).map(|reason| format!(": {reason}"));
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
        .files(given(&review.path).map(FileRef::whole));
    new.key = review.key.clone();
    new.peer = review.peer.clone();
    new.expires_at = review.expires_at.clone();
    let mark = given(&review.code).map(|code| secret_mark(code, &rules.redactor().text(code)));
    let fields = [
        ("verdict", Some(review.verdict.as_str())),
        ("finding", Some(finding)),
        ("path", given(&review.path)),
        ("rule", given(&review.rule)),
        ("code", given(&review.code)),
        ("code_mark", given(&mark)),
        ("reason", given(&review.reason)),
        ("ref", given(&review.reference)),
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

    /// Of two at one time, the one that suppresses nothing wins, whichever came first.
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

/// The verdicts that stand.
pub struct VerdictSet {
    pub verdicts: Vec<StoredVerdict>,
    patterns: HashMap<String, PathPattern>,
}

impl VerdictSet {
    /// A verdict that has expired or faded still ends the earlier ones that it replaced.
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

    /// Those whose path covers this one, latest first.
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
