//! Decides whether a candidate is a hit.
//!
//! At least one candidate must be convincing. Otherwise the store has nothing on the subject, and
//! there are no hits. If one is, plausible candidates are hits too.

use super::score::Signals;

/// These cosines are in spreads: the scatter of unrelated texts under the store's model.
const CERTAIN_SPREADS: f32 = 5.5;
const NEAR_SPREADS: f32 = 2.35;
const PLAUSIBLE_SPREADS: f32 = 1.5;
/// The cosine that convinces, as a share of the highest that chance would give.
const SHARE_OF_CHANCE: f32 = 1.02;
/// A smaller store is judged as if it had this many vectors.
const MIN_VECTORS: usize = 20;
/// A query on the store's subject is a little close to everything in it, and small talk to nothing.
/// So its mean cosine, times this, counts as evidence too.
const AFFINITY_WEIGHT: f32 = 2.0;
/// The most that a negative one takes away, since a store may well have one note on another subject.
const MAX_PENALTY_SPREADS: f32 = 0.5;
/// What each rare word in common with the query adds to a cosine, in spreads, and how many count.
const WORD_SPREADS: f32 = 0.5;
const MAX_WORDS: f32 = 4.0;

/// How much more cosine a passage needs if the user is looking for something from the past, and if not.
const SOUGHT_SPREADS: f32 = -0.25;
const UNSOUGHT_SPREADS: f32 = 0.6;

const MIN_SHARE_OF_BEST: f32 = 0.25;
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

/// How a cosine is judged.
#[derive(Clone, Copy)]
pub enum Similarity {
    /// Reaching this one convinces.
    AtLeast(f32),
    /// It must be beyond chance, for a model whose unrelated texts have this spread.
    Calibrated { spread: f32 },
}

/// What a candidate must reach to be a hit.
#[derive(Clone, Copy)]
pub struct HitThreshold {
    pub similarity: Similarity,
    pub strictness: Strictness,
}

impl HitThreshold {
    /// A threshold for comparing whole texts, where only a high cosine is meaningful.
    pub fn of(strictness: Strictness) -> Self {
        Self {
            similarity: Similarity::AtLeast(0.5),
            strictness,
        }
    }

    /// As `for_scope`, for the passages of conversations. `is_sought` says that the user is looking
    /// for something from the past.
    pub fn for_passages(self, vectors: usize, affinity: f32, is_sought: bool) -> HitTest {
        // Any task is a little close to all the talk about code, so there that is no evidence.
        let affinity = if is_sought {
            affinity
        } else {
            affinity.min(0.0)
        };
        // A long passage has a lower cosine than a note, so its words count for more.
        let mut test = HitTest {
            word_spreads: 2.0 * WORD_SPREADS,
            ..self.for_scope(vectors, affinity / 2.0)
        };
        if let Similarity::Calibrated { spread } = self.similarity {
            test.convincing += spread
                * if is_sought {
                    SOUGHT_SPREADS
                } else {
                    UNSOUGHT_SPREADS
                };
        }
        test
    }

    /// The test for one search, of this many vectors with this mean cosine to the query.
    pub fn for_scope(self, vectors: usize, affinity: f32) -> HitTest {
        let (convincing, plausible) = match self.similarity {
            Similarity::AtLeast(minimum) => (minimum, minimum),
            Similarity::Calibrated { spread } => {
                // The largest of n normal variables is about the root of 2 ln n.
                let chance = spread * (2.0 * (vectors.max(MIN_VECTORS) as f32).ln()).sqrt();
                let needed = SHARE_OF_CHANCE * chance
                    - (AFFINITY_WEIGHT * affinity).max(-MAX_PENALTY_SPREADS * spread);
                (
                    needed
                        .max(NEAR_SPREADS * spread)
                        .min(CERTAIN_SPREADS * spread),
                    PLAUSIBLE_SPREADS * spread,
                )
            }
        };
        HitTest {
            threshold: self,
            convincing,
            plausible,
            word_spreads: WORD_SPREADS,
        }
    }
}

/// A threshold, with the cosines that it asks for in one search.
pub struct HitTest {
    threshold: HitThreshold,
    convincing: f32,
    plausible: f32,
    word_spreads: f32,
}

impl HitTest {
    /// Whether a candidate is a hit on its own merits.
    pub fn is_convincing(&self, signals: &Signals) -> bool {
        let margin = match self.threshold.strictness {
            Strictness::Search => 0.0,
            Strictness::Injection => INJECTION_MARGIN,
            Strictness::Any => return true,
        };
        let (coverage, words) = signals.keywords.as_ref().map_or((0.0, 0.0), |found| {
            ((found.coverage - margin).max(0.0), found.words)
        });
        let has_most_words = coverage >= 0.6 || (coverage >= 0.4 && words >= 1.5);
        let has_many_words = words >= 3.5;
        let has_some_words = coverage >= 0.4 || (coverage >= 0.25 && words >= 1.2);
        let cosine = signals.best_cosine.map(|cosine| cosine - margin);
        has_most_words
            || match (cosine, self.threshold.similarity) {
                (None, _) => has_many_words || has_some_words,
                (Some(cosine), Similarity::AtLeast(minimum)) => cosine >= minimum || has_many_words,
                (Some(cosine), Similarity::Calibrated { spread }) => {
                    let support = self.word_spreads * spread * words.min(MAX_WORDS);
                    cosine >= self.plausible && cosine + support >= self.convincing
                }
            }
    }

    /// Whether a candidate with this score is a hit, given the `best` of a convincing one.
    pub fn is_hit(&self, signals: &Signals, score: f32, best: f32) -> bool {
        let is_far_behind = score < best.min(MIN_SHARE_OF_BEST * best);
        if !self.is_convincing(signals) {
            return !is_far_behind && self.is_plausible(signals);
        }
        // Among many similar notes, all are close to a query that one of them answers. A fixed
        // minimum is the caller's own test, so it stands.
        !is_far_behind || matches!(self.threshold.similarity, Similarity::AtLeast(_))
    }

    fn is_plausible(&self, signals: &Signals) -> bool {
        let is_near = signals.best_cosine >= Some(self.plausible);
        let is_covered = signals.keywords.as_ref().is_some_and(|found| {
            found.coverage >= 0.4 || (found.coverage >= 0.1 && found.words >= 0.7)
        });
        self.threshold.strictness == Strictness::Search
            && (is_near || is_covered || signals.continues_hit)
    }
}
