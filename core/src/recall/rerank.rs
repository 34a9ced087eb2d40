//! Reorders the best hits with a cross-encoder.

use super::rank::{Ranked, rounded};
use crate::engine::Handle;
use crate::model::presets::{ENGLISH_RERANKER, MULTILINGUAL_RERANKER};
use crate::support::{Result, Warning};
use crate::text::languages::Languages;

/// The minimum number of hits to fetch for reranking.
pub const DEPTH: usize = 30;
/// The cross-encoder's share of the new score. The rest is the original score, which reflects what
/// the cross-encoder cannot see, such as a hit's neighbours and date.
const RERANK_SHARE: f64 = 0.6;
/// Logits run from about -11 to 11. A sigmoid with this temperature spreads them over 0 to 1.
const TEMPERATURE: f64 = 4.0;

/// Reorders the hits by how well a cross-encoder finds that each answers the query.
pub fn rerank(
    store: &Handle,
    query: &str,
    hits: &mut [Ranked],
    warnings: &mut Vec<Warning>,
) -> Result<()> {
    let _span = tracing::debug_span!("rerank").entered();
    if query.trim().is_empty() {
        warnings.push(Warning::new(
            "rerank_skipped",
            "the hits were not reranked, because that needs a query in words",
        ));
        return Ok(());
    }
    let texts: Vec<&str> = hits
        .iter()
        .map(|Ranked { hit, .. }| {
            hit.passage
                .as_ref()
                .map_or(&hit.fragment.content, |passage| &passage.text)
                .as_str()
        })
        .collect();
    if texts.len() > 1 {
        // The English model is a fifth of the download, and twice as fast.
        let is_all_english = is_english(query) && texts.iter().all(|text| is_english(text));
        let preset = if is_all_english {
            &ENGLISH_RERANKER
        } else {
            &MULTILINGUAL_RERANKER
        };
        let logits = store
            .load_reranker(preset)?
            .score_pairs(query, &texts, &store.watch)?;
        reorder(hits, &logits);
    }
    Ok(())
}

/// Whether the text is mostly ASCII letters, and shows no sign of another language.
fn is_english(text: &str) -> bool {
    let (ascii, other): (Vec<char>, Vec<char>) = text
        .chars()
        .filter(|c| c.is_alphabetic())
        .partition(char::is_ascii);
    other.len() * 5 <= ascii.len() && Languages::of_text(text).is_empty()
}

fn reorder(hits: &mut [Ranked], logits: &[f32]) {
    let scores: Vec<f64> = hits.iter().map(|ranked| ranked.hit.score).collect();
    let best = scores.first().map_or(1.0, |best| best.abs().max(1e-6));
    for (Ranked { hit, .. }, logit) in hits.iter_mut().zip(logits) {
        let probability = 1.0 / (1.0 + (-f64::from(*logit) / TEMPERATURE).exp());
        hit.explain.rerank = Some(rounded(probability));
        hit.score = RERANK_SHARE * probability + (1.0 - RERANK_SHARE) * hit.score / best;
    }
    hits.sort_by(|a, b| b.hit.score.total_cmp(&a.hit.score));
    // Each hit takes the score of its new position, so that scores keep their usual scale.
    for (ranked, score) in hits.iter_mut().zip(scores) {
        ranked.hit.score = score;
    }
}
