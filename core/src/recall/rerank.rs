//! A second opinion on the best hits, from a cross-encoder.

use super::rank::{Ranked, rounded};

/// How many hits get one, at the least.
pub const DEPTH: usize = 30;
/// Its share of the new score. The rest keeps what it cannot see, such as a hit's neighbours and date.
const SHARE: f64 = 0.6;
/// Its raw scores run from about -11 to 11, and this spreads them over 0 to 1.
const TEMPERATURE: f64 = 4.0;

/// Whether the cross-encoder, which knows English alone, can judge this text.
pub fn can_read(text: &str) -> bool {
    let (ascii, other): (Vec<char>, Vec<char>) = text
        .chars()
        .filter(|c| c.is_alphabetic())
        .partition(char::is_ascii);
    other.len() * 5 <= ascii.len()
}

/// Reorders the hits that have a verdict among their own places, and leaves the others in theirs.
pub fn reorder(hits: &mut [Ranked], places: &[usize], verdicts: &[f32]) {
    let scores: Vec<f64> = places.iter().map(|place| hits[*place].hit.score).collect();
    let best = scores.first().map_or(1.0, |best| best.abs().max(1e-6));
    let mut judged: Vec<(f64, Ranked)> = Vec::new();
    for (place, verdict) in places.iter().zip(verdicts) {
        let mut ranked = hits[*place].clone();
        let verdict = 1.0 / (1.0 + (-f64::from(*verdict) / TEMPERATURE).exp());
        ranked.hit.explain.rerank = Some(rounded(verdict));
        judged.push((
            SHARE * verdict + (1.0 - SHARE) * ranked.hit.score / best,
            ranked,
        ));
    }
    judged.sort_by(|a, b| b.0.total_cmp(&a.0));
    // Each takes the score of its new place, so that scores still fall from first to last.
    for ((place, score), (_, mut ranked)) in places.iter().zip(scores).zip(judged) {
        ranked.hit.score = score;
        hits[*place] = ranked;
    }
}
