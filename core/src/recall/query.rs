//! A search as ranking takes it: its terms, its vector, and the period that it names.

use std::ops::RangeInclusive;

use super::threshold::HitThreshold;
use crate::model::QueryVector;
use crate::support::Timestamp;
use crate::text::periods;
use crate::text::query::{QueryTerm, query_terms};

/// How many days after an event a note about it may be written.
const DAYS_LATE: f64 = 2.0;

pub struct Query {
    /// Empty for a search by vector alone.
    pub terms: Vec<QueryTerm>,
    pub vector: Option<QueryVector>,
    pub limit: usize,
    pub threshold: HitThreshold,
    pub period: Option<NamedPeriod>,
}

impl Query {
    /// Whether the query contains every required term of a peer's name.
    pub fn names(&self, peer: &str) -> bool {
        let mut words = query_terms(peer)
            .into_iter()
            .filter(|term| term.is_required)
            .peekable();
        words.peek().is_some() && words.all(|word| self.terms.iter().any(|term| term.id == word.id))
    }
}

/// The period that a query names.
pub struct NamedPeriod {
    pub times: RangeInclusive<Timestamp>,
    /// Whether the query asks only what happened then, so that everything from then is a hit.
    pub is_whole_question: bool,
    /// Whether it is named by a date, which a fragment from another time may quote.
    pub is_date: bool,
}

impl NamedPeriod {
    /// When the fragments that the query asks for were written.
    pub fn written(&self) -> RangeInclusive<Timestamp> {
        let days_late = if self.is_whole_question {
            0.0
        } else {
            DAYS_LATE
        };
        *self.times.start()..=self.times.end().plus_days(days_late)
    }
}

/// The terms of a query's text, and the period that it names.
pub fn read_text(text: &str, now: Timestamp) -> (Vec<QueryTerm>, Option<NamedPeriod>) {
    let Some(period) = periods::named_in(text, now) else {
        return (query_terms(text), None);
    };
    let subject = query_terms(&periods::subject_of(text, &period));
    let is_date = period.phrase.is_empty();
    let time_words = &text[period.span.clone()];
    let terms = if subject.is_empty() {
        // A text that says "yesterday" means another day, unless that word is all that is sought.
        let is_literal = is_date || time_words == text.trim();
        query_terms(if is_literal { time_words } else { "" })
    } else {
        // A hit must be on the subject. The date, and words such as "happened", only add to its score.
        let mut terms = query_terms(&format!(
            "{} {}",
            &text[..period.phrase.start],
            &text[period.phrase.end..]
        ));
        for term in &mut terms {
            term.is_required &= subject.iter().any(|own| own.id == term.id);
        }
        terms
    };
    let period = NamedPeriod {
        times: period.first..=period.last,
        is_whole_question: subject.is_empty(),
        is_date,
    };
    (terms, Some(period))
}
