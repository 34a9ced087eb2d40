//! The privacy rules that every text passes through before it is stored.

mod assignments;
mod commands;
mod cookies;
mod entropy;
mod known_shapes;
mod private_spans;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use regex::Regex;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

pub(crate) use self::private_spans::{with_private_spans_blanked, without_private_spans};
use crate::model::{Line, MASK_MARK, Metadata};
use crate::support::{Error, Result, limits, quoted};

/// The most masking passes over one text.
const MAX_ROUNDS: usize = 16;
/// A span to hide, and the kind of secret it holds.
pub type SecretSpan = (Range<usize>, &'static str);

/// The user's own patterns; the built-in stages always apply.
#[derive(Default, Clone)]
pub(crate) struct Rules {
    /// A write that matches one of these is not stored.
    filters: Vec<Regex>,
    /// Matches of these are masked like secrets.
    masks: Vec<Regex>,
    /// The literal text that a scrub masks.
    literal: Option<Regex>,
    /// Whether a [`Redactor`] records the texts that it masks.
    is_recording: bool,
}

impl Rules {
    pub fn new(filters: &[String], masks: &[String]) -> Result<Self> {
        let compile_all = |patterns: &[String]| {
            patterns
                .iter()
                .map(|pattern| compile(pattern))
                .collect::<Result<_>>()
        };
        Ok(Self {
            filters: compile_all(filters)?,
            masks: compile_all(masks)?,
            ..Self::default()
        })
    }

    /// A copy of these rules that records what it masks. It also masks `literal`, ignoring case,
    /// white space and Unicode normalization.
    pub fn for_scrub(&self, literal: Option<&str>) -> Result<Self> {
        let too_long =
            |_| Error::invalid("the literal is too long to search for; scrub it in parts");
        let to_pattern = |text: String| {
            text.split_whitespace()
                .map(regex::escape)
                .collect::<Vec<_>>()
                .join(r"\s+")
        };
        let pattern = |literal: &str| {
            format!(
                "(?i){}|{}",
                to_pattern(literal.nfc().collect()),
                to_pattern(literal.nfd().collect())
            )
        };
        let literal = literal
            .map(|literal| Regex::new(&pattern(literal)).map_err(too_long))
            .transpose()?;
        Ok(Self {
            literal,
            is_recording: true,
            ..self.clone()
        })
    }

    pub fn holds_literal(&self, text: &str) -> bool {
        self.literal
            .as_ref()
            .is_some_and(|literal| literal.is_match(text))
    }

    /// A redactor for the fields of one write.
    pub fn redactor(&self) -> Redactor<'_> {
        Redactor {
            rules: self,
            filtered: false,
            has_unclosed_span: false,
            masked: BTreeSet::new(),
            hidden: Vec::new(),
        }
    }
}

/// Compiles a user's pattern. Fails if it is invalid or matches the empty string.
pub(crate) fn compile(pattern: &str) -> Result<Regex> {
    let regex = Regex::new(pattern).map_err(|error| {
        let error = error.to_string();
        let cause = error
            .lines()
            .last()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        Error::invalid(format!(
            "{} is not a valid regular expression: {cause}",
            quoted(pattern)
        ))
    })?;
    if regex.is_match("") {
        return Err(Error::invalid(format!(
            "the pattern {} matches the empty text; make it require a character",
            quoted(pattern)
        )));
    }
    Ok(regex)
}

/// Applies the privacy rules to the fields of one write, and records what it found.
pub(crate) struct Redactor<'a> {
    rules: &'a Rules,
    /// Whether a field matched a filter pattern, so that nothing of the write may be stored.
    pub filtered: bool,
    /// Whether a field had a `<private>` tag that was never closed.
    pub has_unclosed_span: bool,
    /// The kinds of secret that were masked.
    pub masked: BTreeSet<&'static str>,
    /// The texts that were masked. Recorded only for a scrub.
    pub hidden: Vec<String>,
}

impl Redactor<'_> {
    /// Returns the text with private spans removed and secrets masked.
    pub fn text(&mut self, text: &str) -> String {
        let (mut text, is_unclosed) = private_spans::outside(text);
        self.has_unclosed_span |= is_unclosed;
        self.note_filters(&text);
        // A marker can change how the text around it is parsed. Repeat until nothing changes, so
        // that masking is idempotent.
        for round in 1..=MAX_ROUNDS {
            if !self.mask(&mut text) {
                break;
            }
            // A marker can keep growing by a piece in each round, so give it the rest of its word.
            if round == MAX_ROUNDS / 2 {
                let words = pattern!(r"\[REDACTED:[a-z_]+\]\S+").find_iter(&text);
                let spans = words.map(|word| (word.range(), "secret")).collect();
                self.hide(&mut text, spans);
            }
        }
        text.into_owned()
    }

    /// Runs every stage once. Returns whether anything was masked.
    fn mask(&mut self, text: &mut Cow<'_, str>) -> bool {
        let custom = |pattern: &Regex, text: &str| {
            pattern
                .find_iter(text)
                .map(|found| (found.range(), "custom"))
                .collect()
        };
        let rules = self.rules;
        let mut has_hidden = false;
        // Mask the literal first, before another stage can mask only a part of it.
        if let Some(literal) = &rules.literal {
            has_hidden |= self.hide(text, custom(literal, text));
        }
        for stage in [
            known_shapes::vendor_keys,
            known_shapes::structures,
            cookies::find,
            commands::find,
            assignments::find_before_host,
            assignments::find,
            entropy::find,
        ] {
            has_hidden |= self.hide(text, stage(text));
        }
        for mask in &rules.masks {
            has_hidden |= self.hide(text, custom(mask, text));
        }
        has_hidden
    }

    /// Checks an identifier, and fails if it holds a secret. Identifiers are never masked, because
    /// the caller could not look them up again.
    pub fn identifier(&mut self, field: &str, value: &str) -> Result<()> {
        check_identifier(field, value)?;
        self.note_filters(value);
        Ok(())
    }

    /// Whether the identifier is valid and no field of the write has matched a filter.
    pub fn admits(&mut self, field: &str, value: &str) -> bool {
        self.identifier(field, value).is_ok() && !self.filtered
    }

    pub fn metadata(&mut self, metadata: Metadata) -> Metadata {
        self.object("", metadata)
    }

    fn object(&mut self, parent_name: &str, metadata: Metadata) -> Metadata {
        // In `{"name": "DB_PASSWORD", "value": …}` and `"password": {"value": …}`, a sibling field
        // or the parent names the value.
        let label = ["name", "key"]
            .iter()
            .find_map(|field| metadata.get(*field)?.as_str())
            .unwrap_or(parent_name)
            .to_owned();
        let mut clean = Metadata::new();
        for (name, value) in metadata {
            let value = self.value(
                if name.eq_ignore_ascii_case("value") {
                    &label
                } else {
                    &name
                },
                value,
            );
            let name = self.text(&name);
            // Two names may be equal after masking. Number the later one, so that no value is lost.
            let mut unique_name = name.clone();
            let mut number = clean.len();
            while clean.contains_key(&unique_name) {
                number += 1;
                unique_name = format!("{name} {number}");
            }
            clean.insert(unique_name, value);
        }
        clean
    }

    fn value(&mut self, name: &str, value: Value) -> Value {
        let secret = match &value {
            Value::String(text) if cookies::is_secret_field(name, text) => Some("cookie"),
            Value::String(text) => assignments::kind_of_field(name, text),
            Value::Number(number) => {
                let digits = number.to_string();
                self.note_filters(&digits);
                assignments::kind_of_field(name, &digits)
                    .or(self.rules.holds_literal(&digits).then_some("custom"))
            }
            _ => None,
        };
        match (value, secret) {
            (value, Some(kind)) => {
                self.note_filters(value.as_str().unwrap_or_default());
                self.masked.insert(kind);
                self.hidden.extend(
                    value
                        .as_str()
                        .filter(|_| self.rules.is_recording)
                        .map(str::to_owned),
                );
                Value::String(format!("{MASK_MARK}{kind}]"))
            }
            (Value::String(text), _) => Value::String(self.text(&text)),
            (Value::Array(items), _) => items
                .into_iter()
                .map(|item| self.value(name, item))
                .collect(),
            (Value::Object(object), _) => Value::Object(self.object(name, object)),
            (other, _) => other,
        }
    }

    /// Sets `filtered` if the text matches a filter pattern.
    pub fn note_filters(&mut self, text: &str) {
        self.filtered |= self
            .rules
            .filters
            .iter()
            .any(|filter| filter.is_match(text));
    }

    /// Replaces the spans with markers. Returns whether it replaced any.
    fn hide(&mut self, text: &mut Cow<'_, str>, mut spans: Vec<SecretSpan>) -> bool {
        if spans.is_empty() {
            return false;
        }
        spans.sort_by_key(|(span, _)| span.start);
        let marks = existing_marks(text);
        let mut hidden = String::with_capacity(text.len());
        let mut copied_to = 0;
        for (span, kind) in spans {
            // Skip spans inside an existing marker. Masking must be idempotent, or an export would
            // change when it is imported.
            let before = marks.partition_point(|mark| mark.start <= span.start);
            if span.is_empty()
                || before
                    .checked_sub(1)
                    .is_some_and(|last| span.end <= marks[last].end)
            {
                continue;
            }
            if span.start >= copied_to {
                hidden.extend([&text[copied_to..span.start], MASK_MARK, kind, "]"]);
                self.masked.insert(kind);
                self.hidden.extend(
                    self.rules
                        .is_recording
                        .then(|| text[span.clone()].to_owned()),
                );
            }
            copied_to = copied_to.max(span.end);
        }
        hidden.push_str(&text[copied_to..]);
        *text = Cow::Owned(hidden);
        copied_to > 0
    }
}

/// The spans of the `[REDACTED:kind]` markers in a text.
fn existing_marks(text: &str) -> Vec<Range<usize>> {
    let mark_at = |(start, _): (usize, &str)| {
        let rest = &text.as_bytes()[start + MASK_MARK.len()..];
        let kind = rest
            .iter()
            .take(24)
            .take_while(|byte| byte.is_ascii_lowercase() || **byte == b'_')
            .count();
        (rest.get(kind) == Some(&b']')).then_some(start..start + MASK_MARK.len() + kind + 1)
    };
    text.match_indices(MASK_MARK).filter_map(mark_at).collect()
}

pub(crate) fn has_private_span(text: &str) -> bool {
    without_private_spans(text) != text
}

/// Refuses a key, topic, project, peer or session that is blank, too long or holds a secret.
pub(crate) fn check_identifier(field: &str, value: &str) -> Result<()> {
    limits::check_bytes(field, value.len(), limits::NAME_BYTES)?;
    if value.trim().is_empty() || value.contains('\0') {
        return Err(Error::invalid(format!(
            "{field} is blank or holds a NUL character; give it a name or leave it out"
        )));
    }
    // A relative path would name the same project in every folder that it is used in.
    if field == "project" && matches!(value.split(['/', '\\']).next(), Some("." | "..")) {
        return Err(Error::invalid(
            "a project is a name, not a relative path; `project_id(FOLDER)` gives a folder's",
        ));
    }
    let secret = known_shapes::vendor_keys(value)
        .pop()
        .or_else(|| known_shapes::structures(value).pop());
    let found = secret
        .map(|(_, kind)| kind)
        .or(has_private_span(value).then_some("private span"));
    match found {
        Some(kind) => Err(Error::invalid(format!(
            "{field} holds a secret ({kind}) and identifiers are never masked; use another {field}"
        ))),
        None => Ok(()),
    }
}

impl Redactor<'_> {
    /// Applies the rules to a line of a retrospective. Returns `None` if the line must be dropped.
    pub fn retro_line(&mut self, mut line: Line) -> Option<Line> {
        line.text = self.text(&line.text);
        line.outcome = line.outcome.map(|outcome| self.text(&outcome));
        let has_valid_citations = line
            .citations
            .iter()
            .all(|id| id.len() <= 64 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        let has_valid_identifiers = line
            .session
            .as_ref()
            .is_none_or(|session| self.identifier("session", session).is_ok())
            && line
                .peer
                .as_ref()
                .is_none_or(|peer| self.identifier("peer", peer).is_ok());
        (has_valid_citations
            && has_valid_identifiers
            && !line.citations.is_empty()
            && !self.filtered
            && !line.text.trim().is_empty())
        .then_some(line)
    }
}

/// Another program's error message, shortened, and masked in case it repeats a key.
pub fn excerpt(message: &str) -> String {
    let masked = Rules::default()
        .redactor()
        .text(&crate::text::truncate(message.trim(), 2000));
    crate::text::truncate(&masked, 200).replace('\n', " ")
}
