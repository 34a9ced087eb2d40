//! Reorders the best hits with a cross-encoder.

use super::rank::{Ranked, rounded};

/// The minimum number of hits to fetch for reranking.
pub const DEPTH: usize = 30;
/// The cross-encoder's share of the new score. The rest is the original score, which reflects what
/// the cross-encoder cannot see, such as a hit's neighbours and date.
const RERANK_SHARE: f64 = 0.6;
/// Logits run from about -11 to 11. A sigmoid with this temperature spreads them over 0 to 1.
const TEMPERATURE: f64 = 4.0;

/// Whether the text is mostly ASCII letters. The cross-encoder understands only English.
pub fn can_read(text: &str) -> bool {
    let (ascii, other): (Vec<char>, Vec<char>) = text
        .chars()
        .filter(|c| c.is_alphabetic())
        .partition(char::is_ascii);
    other.len() * 5 <= ascii.len()
}

/// Reorders the hits at `positions`, each of which has a logit. The other hits stay where they are.
pub fn reorder(hits: &mut [Ranked], positions: &[usize], logits: &[f32]) {
    let scores: Vec<f64> = positions
        .iter()
        .map(|position| hits[*position].hit.score)
        .collect();
    let best = scores.first().map_or(1.0, |best| best.abs().max(1e-6));
    let mut rescored: Vec<(f64, Ranked)> = Vec::new();
    for (position, logit) in positions.iter().zip(logits) {
        let mut ranked = hits[*position].clone();
        let probability = 1.0 / (1.0 + (-f64::from(*logit) / TEMPERATURE).exp());
        ranked.hit.explain.rerank = Some(rounded(probability));
        rescored.push((
            RERANK_SHARE * probability + (1.0 - RERANK_SHARE) * ranked.hit.score / best,
            ranked,
        ));
    }
    rescored.sort_by(|a, b| b.0.total_cmp(&a.0));
    // Each hit takes the score of its new position, so that scores stay in descending order.
    for ((position, score), (_, mut ranked)) in positions.iter().zip(scores).zip(rescored) {
        ranked.hit.score = score;
        hits[*position] = ranked;
    }
}
