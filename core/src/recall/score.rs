//! Pure functions from evidence to a score, and to whether there is a hit at all.

use crate::model::Calibration;
use crate::text::KeywordMatch;

/// The shares of the two sides in a fused score, when keywords are fully trusted.
const KEYWORD_SHARE: f32 = 0.6;
const MEANING_SHARE: f32 = 0.35;
/// Trust in keywords grows over this range of the best candidate's coverage.
const TRUSTED_COVERAGE: (f32, f32) = (0.18, 0.5);
const HUBNESS_PENALTY: f32 = 0.6;
const AFFINITY_WEIGHT: f32 = 1.5;
/// A cosine must be this far above the least one to count towards convincing.
const SIMILARITY_MARGIN: f32 = 0.05;
const MIN_SHARE_OF_BEST: f32 = 0.25;
/// The most that survival can take from a score, so that it reorders only close calls.
const SURVIVAL_SWAY: f64 = 0.04;
/// What a score loses if its code has changed or is gone.
const STALE_LOSS: f64 = 0.25;
const INJECTION_MARGIN: f32 = 0.03;

/// How much evidence makes a hit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    Search,
    /// For text that goes into a prompt unasked.
    Injection,
    /// For a caller that has a test of its own.
    Any,
}

/// What is known of one candidate. A side is `None` if the search has no such side, or the fragment no vector.
#[derive(Debug, Clone, Default)]
pub struct Signals {
    pub keywords: Option<KeywordMatch>,
    pub vector_match: Option<VectorMatch>,
}

#[derive(Debug, Clone, Copy)]
pub struct VectorMatch {
    pub cosine: f32,
    /// The fragment's product with the scope's mean vector. One that is near everything is near any query too.
    pub hubness: f32,
}

/// Joins the two sides of one search.
pub struct Fusion {
    /// `None` for a search without a vector.
    keyword_share: Option<f32>,
}

impl Fusion {
    /// Where no candidate covers much of the query, as across languages, its keyword matches are strays and count little.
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
                // A fragment that waits for its vector is taken to be about as near as its terms suggest.
                let meaning = signals
                    .vector_match
                    .map_or(0.6 * keywords.coverage, |near| {
                        near.cosine - HUBNESS_PENALTY * near.hubness
                    });
                (share * keywords.score + MEANING_SHARE * meaning) / (share + MEANING_SHARE)
            }
        }
    }
}

/// What a candidate must reach to be a hit.
///
/// Some candidate must be convincing, or the store knows nothing of the subject and there are no hits.
/// Beside it, plausible ones are hits too.
#[derive(Clone, Copy)]
pub struct HitThreshold {
    pub min_similarity: f32,
    /// Set for a calibrated model, unless the user chose `min_similarity`. Without it, that cosine convinces.
    pub calibration: Option<Calibration>,
    pub strictness: Strictness,
}

impl HitThreshold {
    /// For comparing whole texts, where only a high cosine says anything.
    pub fn of(strictness: Strictness) -> Self {
        Self {
            min_similarity: 0.5,
            calibration: None,
            strictness,
        }
    }

    /// `affinity` is the query's mean cosine to the scope, which is near zero for one on another subject altogether.
    pub fn is_convincing(&self, signals: &Signals, affinity: f32) -> bool {
        let margin = if self.strictness == Strictness::Injection {
            INJECTION_MARGIN
        } else {
            0.0
        };
        let cosine = signals
            .vector_match
            .map(|vector_match| vector_match.cosine - margin);
        let is_near = cosine.is_some_and(|cosine| match self.calibration {
            Some(Calibration {
                convincing,
                certain,
            }) => {
                cosine >= certain
                    || (cosine >= self.min_similarity + SIMILARITY_MARGIN
                        && cosine + AFFINITY_WEIGHT * affinity >= convincing)
            }
            None => cosine >= self.min_similarity,
        });
        let is_covered = signals.keywords.as_ref().is_some_and(
            |&KeywordMatch {
                 coverage, words, ..
             }| {
                let coverage = coverage - margin;
                let is_far =
                    cosine.is_some_and(|cosine| cosine < self.min_similarity + SIMILARITY_MARGIN);
                let is_enough_alone =
                    coverage >= 0.6 || (coverage >= 0.4 && words >= 1.5) || words >= 3.5;
                is_enough_alone
                    || (!is_far && (coverage >= 0.4 || (coverage >= 0.25 && words >= 1.2)))
            },
        );
        is_near || is_covered || self.strictness == Strictness::Any
    }

    /// `share_of_best` is its score over the best candidate's.
    pub fn is_plausible(&self, signals: &Signals, share_of_best: f32) -> bool {
        let is_near = signals
            .vector_match
            .is_some_and(|vector_match| vector_match.cosine >= self.min_similarity);
        let is_covered = signals.keywords.as_ref().is_some_and(|found| {
            found.coverage >= 0.4 || (found.coverage >= 0.1 && found.words >= 0.7)
        });
        self.strictness == Strictness::Search
            && share_of_best >= MIN_SHARE_OF_BEST
            && (is_near || is_covered)
    }
}

pub fn final_score(relevance: f32, survival: f64, is_stale: bool) -> f64 {
    f64::from(relevance)
        - f64::from(relevance.abs())
            * (SURVIVAL_SWAY * (1.0 - survival) + STALE_LOSS * f64::from(is_stale))
}
