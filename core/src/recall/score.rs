//! Pure functions that turn a candidate's signals into a score, and decide whether it is a hit.

use crate::model::Calibration;
use crate::text::KeywordMatch;

/// The weights of keywords and vectors in a fused score, when keywords are fully trusted.
const KEYWORD_SHARE: f32 = 0.6;
const VECTOR_SHARE: f32 = 0.35;
/// Trust in keywords grows over this range of the best candidate's coverage.
const TRUSTED_COVERAGE: (f32, f32) = (0.18, 0.5);
const HUBNESS_PENALTY: f32 = 0.6;
const AFFINITY_WEIGHT: f32 = 1.5;
/// A cosine must exceed `min_similarity` by this much to help make a candidate convincing.
const SIMILARITY_MARGIN: f32 = 0.05;
const MIN_SHARE_OF_BEST: f32 = 0.25;
/// The largest share of a score that fading can remove, so that it reorders only near ties.
const MAX_FADING_PENALTY: f64 = 0.04;
/// The share of a score that a fragment loses if its code has changed or is gone.
const STALE_PENALTY: f64 = 0.25;
/// How much more cosine or coverage a hit needs under `Strictness::Injection`.
const INJECTION_MARGIN: f32 = 0.03;

/// How much evidence makes a hit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    /// For an explicit search, which also returns plausible candidates.
    Search,
    /// For text that goes into a prompt unasked.
    Injection,
    /// Accepts every candidate, for a caller that applies its own threshold.
    Any,
}

/// How one candidate matches. A field is `None` if the search does not use that signal, or the
/// fragment has no vector.
#[derive(Debug, Clone, Default)]
pub struct Signals {
    pub keywords: Option<KeywordMatch>,
    pub vector_match: Option<VectorMatch>,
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

/// What a candidate must reach to be a hit.
///
/// At least one candidate must be convincing. Otherwise the store has nothing on the subject, and
/// there are no hits. If one is, plausible candidates are hits too.
#[derive(Clone, Copy)]
pub struct HitThreshold {
    pub min_similarity: f32,
    /// Set for a calibrated model, unless the user chose `min_similarity`. Without it, reaching
    /// `min_similarity` is convincing.
    pub calibration: Option<Calibration>,
    pub strictness: Strictness,
}

impl HitThreshold {
    /// A threshold for comparing whole texts, where only a high cosine is meaningful.
    pub fn of(strictness: Strictness) -> Self {
        Self {
            min_similarity: 0.5,
            calibration: None,
            strictness,
        }
    }

    /// Whether a candidate is a hit on its own merits. `affinity` is the query's mean cosine to the
    /// scope, which is near zero for an unrelated query.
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

    /// Whether a candidate is a hit, given that another is convincing. `share_of_best` is its score
    /// divided by that of the best convincing candidate.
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

/// Lowers a relevance for fading and staleness.
pub fn final_score(relevance: f32, survival: f64, is_stale: bool) -> f64 {
    let penalty = MAX_FADING_PENALTY * (1.0 - survival) + STALE_PENALTY * f64::from(is_stale);
    f64::from(relevance) - f64::from(relevance.abs()) * penalty
}
