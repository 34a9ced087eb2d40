//! Decides whether a memory bears on a chunk, and how strongly. docs/benchmarks.md says how the
//! weights were fitted.

use super::chunks::Chunk;
use super::evidence::Evidence;
use crate::text::query::QueryTerm;

/// The scatter of unrelated cosines that the weights were fitted for. Other models are scaled to it.
const FITTED_SPREAD: f32 = 0.1;

/// The weights of a score.
const KEYWORD_WEIGHT: f32 = 4.7;
const COSINE_WEIGHT: f32 = 5.1;
const EXAMPLE_WEIGHT: f32 = 1.2;
/// For a rule with an example in the file's language, and for one with examples only in others.
const SAME_LANGUAGE_BONUS: f32 = 1.3;
const OTHER_LANGUAGE_PENALTY: f32 = 1.0;
/// The weights of a baseline. Keywords count for more here, since common words mislead the most.
const BASELINE_KEYWORD_WEIGHT: f32 = 7.0;
const BASELINE_COSINE_WEIGHT: f32 = 4.6;

/// Evidence is the keyword score plus this much of the cosine.
const COSINE_EVIDENCE: f32 = 1.2;
/// The evidence that a memory needs if it shares two words with the chunk, and if it shares fewer. In
/// the second case it also needs `MIN_NEAR_COSINE`.
const MIN_EVIDENCE_WITH_WORDS: f32 = 0.35;
const MIN_EVIDENCE: f32 = 0.62;
const MIN_NEAR_COSINE: f32 = 0.17;
/// This cosine is enough by itself, as it must be for a rule in another language than the code.
const CONVINCING_COSINE: f32 = 0.31;
/// The share of a chunk that an example must have to count as like it.
const MIN_EXAMPLE_COVERAGE: f32 = 0.15;
/// In a short chunk, the file's extension and one word would reach that share.
const MIN_EXAMPLE_TERMS: usize = 3;
/// How much more it takes each time a file's chunks double, and for a review. There are many more
/// reviews than rules, and each is about one place.
const MARGIN_PER_DOUBLING: f32 = 0.04;
const REVIEW_MARGIN: f32 = 0.35;

const MAX_NAMED_WORDS: usize = 4;

/// What is known of a memory apart from its text.
#[derive(Clone, Copy, Default)]
pub struct Standing {
    /// How near it is to hunks in general.
    pub baseline: f32,
    /// Whether one of its examples is in the file's language. `None` if it has no examples.
    pub has_example_in_language: Option<bool>,
    /// From -1 to 1.
    pub approval: f32,
}

/// Scores the evidence of one call.
pub struct Scorer {
    cosine_scale: f32,
}

impl Scorer {
    pub fn new(spread: Option<f32>) -> Self {
        Self {
            cosine_scale: spread.map_or(1.0, |spread| FITTED_SPREAD / spread),
        }
    }

    fn cosine(&self, evidence: &Evidence) -> Option<f32> {
        evidence.cosine.map(|cosine| cosine * self.cosine_scale)
    }

    /// What goes into a rule's baseline.
    pub fn nearness(&self, evidence: &Evidence) -> f32 {
        BASELINE_KEYWORD_WEIGHT * evidence.keywords
            + BASELINE_COSINE_WEIGHT * self.cosine(evidence).unwrap_or(0.0)
    }

    /// The log odds that the memory bears on the chunk, up to a constant.
    pub fn score(&self, evidence: &Evidence, standing: &Standing) -> f32 {
        let language = match standing.has_example_in_language {
            Some(true) => SAME_LANGUAGE_BONUS,
            Some(false) => -OTHER_LANGUAGE_PENALTY,
            None => 0.0,
        };
        KEYWORD_WEIGHT * evidence.keywords
            + COSINE_WEIGHT * self.cosine(evidence).unwrap_or(0.0)
            + EXAMPLE_WEIGHT * evidence.example.map_or(0.0, |example| example.keywords)
            + language
            + standing.approval
            - standing.baseline
    }

    /// Whether there is enough evidence to show a memory that does not name the file. `chunks` is
    /// how many the file has, since each gives chance another try.
    pub fn is_enough(&self, evidence: &Evidence, chunk: &Chunk, chunks: usize) -> bool {
        let literal: f32 = shared(evidence, chunk).map(|term| term.words).sum();
        let concepts = evidence
            .terms
            .iter()
            .filter(|index| **index >= chunk.literal_terms);
        let words = literal + concepts.count() as f32;
        let margin = MARGIN_PER_DOUBLING * (chunks.max(1) as f32).log2()
            + if evidence.is_rule { 0.0 } else { REVIEW_MARGIN };
        let by_text = match self.cosine(evidence) {
            Some(cosine) => {
                let total = evidence.keywords + COSINE_EVIDENCE * cosine;
                (words >= 2.0 && total >= MIN_EVIDENCE_WITH_WORDS + margin)
                    || (total >= MIN_EVIDENCE + margin && cosine >= MIN_NEAR_COSINE)
                    || cosine >= CONVINCING_COSINE + margin
            }
            None => literal >= 2.0 && evidence.keywords >= MIN_EVIDENCE_WITH_WORDS + margin,
        };
        by_text || is_like_example(evidence, margin)
    }

    /// Says what the evidence is.
    pub fn reasons(&self, evidence: &Evidence, chunk: &Chunk) -> Vec<String> {
        let mut terms: Vec<_> = shared(evidence, chunk).collect();
        terms.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let words: Vec<&str> = terms
            .iter()
            .map(|term| term.word.as_deref().unwrap_or(&term.text))
            .filter(|word| word.chars().count() > 1)
            .take(MAX_NAMED_WORDS)
            .collect();
        let concept = evidence
            .terms
            .iter()
            .find(|index| **index >= chunk.literal_terms);
        let concept = concept.and_then(|index| chunk.terms[*index].word.as_ref());
        let is_near = self
            .cosine(evidence)
            .is_some_and(|cosine| cosine >= MIN_NEAR_COSINE);
        let reasons = [
            is_like_example(evidence, 0.0).then(|| "like code that it was applied to".to_owned()),
            (!words.is_empty()).then(|| format!("both mention {}", words.join(", "))),
            concept
                .filter(|_| words.len() < 2)
                .map(|word| format!("on the subject of {word}")),
            is_near.then(|| "close in meaning".to_owned()),
        ];
        reasons.into_iter().flatten().collect()
    }
}

pub fn is_like_example(evidence: &Evidence, margin: f32) -> bool {
    evidence.example.is_some_and(|example| {
        example.shared_terms >= MIN_EXAMPLE_TERMS
            && example.coverage >= MIN_EXAMPLE_COVERAGE + margin / 2.0
    })
}

/// The words that the memory shares with the diff itself.
fn shared<'a>(evidence: &'a Evidence, chunk: &'a Chunk) -> impl Iterator<Item = &'a QueryTerm> {
    let literal = evidence
        .terms
        .iter()
        .filter(|index| **index < chunk.literal_terms);
    literal
        .map(|index| &chunk.terms[*index])
        .filter(|term| term.is_required)
}
