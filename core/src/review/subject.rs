//! Decides when two findings are the same. Similarity plays no part in it.

use super::requests::ReviewFinding;
use crate::anchor::{interpolations, plain_code};
use crate::model::{Metadata, code_key, id_of};
use crate::privacy::Rules;
use crate::support::{Error, Result, limits};
use crate::text::plain_finding;

/// Linters that golangci-lint reports as one rule, with the check's name at the start of the message.
const LINTERS_WITH_CHECKS: [&str; 10] = [
    "gocritic",
    "gosec",
    "gosimple",
    "govet",
    "iface",
    "modernize",
    "revive",
    "staticcheck",
    "stylecheck",
    "testifylint",
];

/// Flagged code, prepared for comparison.
#[derive(Debug, Clone, PartialEq)]
pub struct Code {
    plain: String,
    interpolations: usize,
    pub key: i64,
}

impl Code {
    pub fn of(code: &str, rules: &Rules) -> Self {
        let masked = rules.redactor().text(code);
        Self::stored(&masked, &secret_mark(code, &masked))
    }

    fn stored(masked: &str, mark: &str) -> Self {
        Self {
            plain: plain_code(masked) + mark,
            interpolations: interpolations(masked),
            key: code_key(Some(masked)),
        }
    }
}

/// A finding prepared for comparison: masked like a stored one, and normalised.
#[derive(Debug, Clone, PartialEq)]
pub struct Subject {
    pub path: Option<String>,
    pub rule: Option<String>,
    /// The check that the message names, if the rule is a whole linter.
    pub check: Option<String>,
    pub code: Option<Code>,
    pub text: String,
}

pub fn non_blank(text: &Option<String>) -> Option<&str> {
    text.as_deref()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

/// A 16-bit hash of code that had a secret masked: enough to tell two secrets apart, but too short
/// to confirm a guess. Empty if nothing was masked.
pub fn secret_mark(raw: &str, masked: &str) -> String {
    if raw == masked {
        String::new()
    } else {
        blake3::hash(plain_code(raw).as_bytes()).to_hex()[..4].to_owned()
    }
}

fn check_in(finding: &str, rule: Option<&str>) -> Option<String> {
    let rule = rule?;
    let (name, _) = finding.trim_start().split_once(": ")?;
    let is_numbered = pattern!("^[A-Z]{1,4}[0-9]{3,4}$").is_match(name)
        && rule.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_named = LINTERS_WITH_CHECKS.contains(&rule) && !name.contains(' ');
    (is_numbered || is_named).then(|| name.to_lowercase())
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
        let rule = non_blank(&finding.rule).map(str::to_lowercase);
        Ok(Self {
            path: non_blank(&finding.path).map(str::to_owned),
            check: check_in(&finding.finding, rule.as_deref()),
            rule,
            code: non_blank(&finding.code).map(|code| Code::of(code, rules)),
            text: plain_finding(&rules.redactor().text(&finding.finding)),
        })
    }

    /// The subject of a stored verdict.
    pub fn stored(metadata: &Metadata) -> Option<Self> {
        let field = |name: &str| metadata.get(name)?.as_str();
        let finding = field("finding")?;
        let rule = field("rule").map(str::to_lowercase);
        Some(Self {
            path: field("path").map(str::to_owned),
            check: check_in(finding, rule.as_deref()),
            rule,
            code: field("code")
                .map(|code| Code::stored(code, field("code_mark").unwrap_or_default())),
            text: plain_finding(finding),
        })
    }

    /// The names under which a verdict may give this finding's rule.
    pub fn rule_names(&self) -> impl Iterator<Item = &str> {
        self.rule.iter().chain(&self.check).map(String::as_str)
    }

    /// Whether a verdict on this subject is a verdict on `finding`, if its path covers that one's.
    pub fn applies_to(&self, finding: &Self) -> bool {
        let has_text = self.text == finding.text;
        let has_rule = self.has_rule_of(finding);
        match (&self.code, &finding.code) {
            (None, _) => {
                let is_whole_linter =
                    self.rule.is_some() && self.rule == finding.rule && self.check.is_none();
                has_text || has_rule || is_whole_linter
            }
            (Some(own), Some(code)) => {
                own == code && (has_text || (has_rule && !self.is_sibling_of(finding)))
            }
            // A linter has one message for every instance of a rule, so there it identifies nothing.
            (Some(_), None) => has_text && finding.rule.is_none(),
        }
    }

    pub fn has_rule_of(&self, other: &Self) -> bool {
        let is_check_of = |a: &Self, b: &Self| a.rule.is_some() && a.rule == b.check;
        (self.rule.is_some() && (&self.rule, &self.check) == (&other.rule, &other.check))
            || is_check_of(self, other)
            || is_check_of(other, self)
    }

    /// Whether both are one message about different names in the same code, as with two unused
    /// imports on one line.
    fn is_sibling_of(&self, other: &Self) -> bool {
        let Some(code) = self.code.as_ref().map(|code| code.plain.to_lowercase()) else {
            return false;
        };
        let words = |text| -> Vec<&str> {
            let words = pattern!(r"\w+").find_iter(text);
            words.map(|word| word.as_str()).collect()
        };
        let (own, others) = (words(&self.text), words(&other.text));
        let differing: Vec<_> = own.iter().zip(&others).filter(|(a, b)| a != b).collect();
        own.len() == others.len()
            && differing.len() * 2 <= own.len()
            && differing
                .iter()
                .any(|(a, b)| code.contains(**a) && code.contains(**b))
    }

    /// Whether these are plainly two instances of one problem, which no judge may join.
    pub fn is_other_instance_of(&self, other: &Self) -> bool {
        let differs = self.code != other.code || self.is_sibling_of(other);
        self.code.is_some()
            && other.code.is_some()
            && differs
            && (self.text == other.text || self.has_rule_of(other))
    }

    /// Whether a later verdict on this subject takes the place of one on `earlier`.
    pub fn replaces(&self, earlier: &Self) -> bool {
        (&self.path, &self.rule, &self.check, &self.code)
            == (&earlier.path, &earlier.rule, &earlier.check, &earlier.code)
            && match self.rule {
                Some(_) => !self.is_sibling_of(earlier),
                None => self.text == earlier.text,
            }
    }

    /// The id of the judge question that compares this finding with an earlier one. It is a hash,
    /// so it reveals no text.
    pub fn pair_with(&self, earlier: &Self) -> String {
        let parts = [self, earlier].map(|each| {
            let code = each.code.as_ref().map(|code| code.plain.as_str());
            [each.path.as_deref(), code, Some(&each.text)].map(Option::unwrap_or_default)
        });
        id_of(parts.as_flattened())
    }
}
