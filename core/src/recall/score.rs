//! Pure functions from evidence to a score, and to whether there is a hit at all.

use super::keyword::Match;

/// The keywords' share of a hybrid score.
const KEYWORD_SHARE: f32 = 0.5;
/// The most that survival can take from a score, so that it reorders only close calls.
pub const SURVIVAL_SWAY: f64 = 0.04;

/// How much evidence makes a hit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    Search,
    /// For text that goes into a prompt unasked.
    Injection,
}

/// What is known of one candidate. A side is `None` if the search has no such side, or the fragment no vector.
#[derive(Debug, Clone, Default)]
pub struct Evidence {
    pub keywords: Option<Match>,
    pub similarity: Option<f32>,
}

impl Evidence {
    pub fn relevance(&self) -> f32 {
        match (&self.keywords, self.similarity) {
            (Some(keywords), Some(similarity)) => KEYWORD_SHARE * keywords.score + (1.0 - KEYWORD_SHARE) * similarity,
            (Some(keywords), None) => keywords.score,
            (None, similarity) => similarity.unwrap_or(0.0),
        }
    }

    pub fn is_hit(&self, min_similarity: f32, strictness: Strictness) -> bool {
        let margin = if strictness == Strictness::Injection { 0.05 } else { 0.0 };
        let is_near = self.similarity.is_some_and(|similarity| similarity >= min_similarity + margin);
        let is_covered = self.keywords.as_ref().is_some_and(|found| {
            let coverage = found.coverage - margin;
            coverage >= 0.4 || (coverage >= 0.2 && found.evidence >= 1.5) || found.evidence >= 4.0
        });
        is_near || is_covered
    }
}

pub fn final_score(relevance: f32, survival: f64) -> f64 {
    f64::from(relevance) - f64::from(relevance.abs()) * SURVIVAL_SWAY * (1.0 - survival)
}
