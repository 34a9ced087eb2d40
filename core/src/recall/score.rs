//! Pure functions that turn a candidate's signals into a score.

use crate::text::KeywordMatch;

/// The weights of keywords and vectors in a fused score, when keywords are fully trusted.
const KEYWORD_SHARE: f32 = 0.56;
const VECTOR_SHARE: f32 = 0.5;
/// Trust in keywords grows over this range of the best candidate's coverage.
const TRUSTED_COVERAGE: (f32, f32) = (0.1, 0.45);
const HUBNESS_PENALTY: f32 = 0.7;
/// The largest share of a score that fading can remove, so that it reorders only near ties.
const MAX_FADING_PENALTY: f64 = 0.04;
/// The share of a score that a fragment loses if its code has changed or is gone.
const STALE_PENALTY: f64 = 0.25;

/// How the best passage of one candidate matches. A field is `None` if the search does not use that signal, or the
/// fragment has no vector.
#[derive(Debug, Clone, Default)]
pub struct Signals {
    pub keywords: Option<KeywordMatch>,
    pub vector_match: Option<VectorMatch>,
    /// The passage's index, and how many the index knows of.
    pub passage: (usize, usize),
    /// The highest cosine of any passage. A stray keyword may have put another passage first.
    pub best_cosine: Option<f32>,
    /// Whether it is stored next to a better candidate, and their vectors show the same subject.
    pub continues_hit: bool,
}

impl Signals {
    /// Chooses among a fragment's passages, given how each matches. Either list may be empty.
    pub fn of_best_passage(mut keywords: Vec<KeywordMatch>, vectors: &[VectorMatch]) -> Self {
        let count = if keywords.len() > 1 {
            keywords.len()
        } else {
            vectors.len().max(1)
        };
        // Vectors from the caller or from memcore 0.1 do not follow the passages, so each passage
        // takes the best of those that cover the same part of the text.
        let vector_of = |passage: usize| {
            let covering =
                passage * vectors.len() / count..((passage + 1) * vectors.len()).div_ceil(count);
            vectors[covering]
                .iter()
                .copied()
                .max_by(|a, b| a.cosine.total_cmp(&b.cosine))
        };
        let merit = |passage: &usize| {
            let by_keywords = keywords
                .get(*passage)
                .or(keywords.first())
                .map_or(0.0, |found| found.score);
            // One word of the query says little about which passage is meant.
            KEYWORD_SHARE * by_keywords * by_keywords.min(1.0)
                + VECTOR_SHARE * vector_of(*passage).map_or(0.0, |found| found.cosine)
        };
        let best = (0..count)
            .rev()
            .max_by(|a, b| merit(a).total_cmp(&merit(b)))
            .unwrap_or(0);
        keywords.truncate(best + 1);
        Self {
            vector_match: vector_of(best),
            keywords: keywords.pop(),
            passage: (best, count),
            best_cosine: vectors.iter().map(|found| found.cosine).reduce(f32::max),
            continues_hit: false,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct VectorMatch {
    pub cosine: f32,
    /// The dot product of the fragment's vector and the scope's mean vector. It is penalised, since
    /// a fragment that is close to everything is close to any query too.
    pub hubness: f32,
}

/// Combines the keyword and vector scores of one search.
pub struct Fusion {
    /// `None` for a search without a vector.
    keyword_share: Option<f32>,
}

impl Fusion {
    /// If no candidate covers much of the query, as in a search across languages, the keyword
    /// matches are incidental and get little weight.
    pub fn new<'a>(has_vector: bool, signals: impl Iterator<Item = &'a Signals>) -> Self {
        let best = signals
            .filter_map(|signals| Some(signals.keywords.as_ref()?.coverage))
            .fold(0.0, f32::max);
        let trust = ((best - TRUSTED_COVERAGE.0) / (TRUSTED_COVERAGE.1 - TRUSTED_COVERAGE.0))
            .clamp(0.1, 1.0);
        Self {
            keyword_share: has_vector.then_some(KEYWORD_SHARE * trust),
        }
    }

    pub fn relevance(&self, signals: &Signals) -> f32 {
        match (&signals.keywords, self.keyword_share) {
            (None, _) => signals
                .vector_match
                .map_or(0.0, |vector_match| vector_match.cosine),
            (Some(keywords), None) => keywords.score,
            (Some(keywords), Some(share)) => {
                // Estimate the similarity of a fragment without a vector from its term coverage.
                let meaning = signals
                    .vector_match
                    .map_or(0.6 * keywords.coverage, |near| {
                        near.cosine - HUBNESS_PENALTY * near.hubness
                    });
                (share * keywords.score + VECTOR_SHARE * meaning) / (share + VECTOR_SHARE)
            }
        }
    }
}

/// Lowers a relevance for fading and staleness.
pub fn final_score(relevance: f32, survival: f64, is_stale: bool) -> f64 {
    let penalty = MAX_FADING_PENALTY * (1.0 - survival) + STALE_PENALTY * f64::from(is_stale);
    f64::from(relevance) - f64::from(relevance.abs()) * penalty
}
