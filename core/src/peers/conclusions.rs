//! Reflection without an LLM: finds what a peer repeats, and which of their statements may
//! disagree. The resulting claims only quote the peer.

use crate::capture::{Reversal, UTTERANCES, is_small_talk};
use crate::llm::claims::{Claim, Evidence};
use crate::text::analyzer::Terms;
use crate::text::query::query_terms;
use crate::text::{prose, truncate};

const MIN_REPEATS: usize = 3;
/// The term overlap at which two sentences count as the same.
const MIN_OVERLAP: f32 = 0.6;
const QUOTED_CHARACTERS: usize = 200;
const SENTENCES_PER_TURN: usize = 5;

/// Sentences that recur in three or more turns and are not yet in any memory. Each claim cites the
/// first three of its turns.
pub fn habits(turns: &[Evidence], memories: &[Evidence]) -> Vec<Claim> {
    let mut groups: Vec<(&str, Terms, Vec<String>)> = Vec::new();
    for turn in turns {
        let sentences = prose::prose_lines(&turn.text)
            .into_iter()
            .flatten()
            .map(|span| &turn.text[span])
            .take(SENTENCES_PER_TURN);
        for sentence in sentences.filter(|sentence| {
            prose::length(sentence) >= 12
                && !is_small_talk(sentence)
                && !prose::is_question(sentence)
        }) {
            let terms = Terms::as_written(sentence);
            match groups
                .iter_mut()
                .find(|(_, known, _)| known.overlap(&terms) >= MIN_OVERLAP)
            {
                Some((.., ids)) => ids.extend((!ids.contains(&turn.id)).then(|| turn.id.clone())),
                None => groups.push((sentence, terms, vec![turn.id.clone()])),
            }
        }
    }
    let is_new_information = |sentence: &str, terms: &Terms| {
        UTTERANCES
            .by_wording(sentence)
            .probability_of(&["chatter", "private"])
            < 0.5
            && memories
                .iter()
                .all(|memory| Terms::as_written(&memory.text).overlap(terms) < MIN_OVERLAP)
    };
    groups.retain(|(sentence, terms, ids)| {
        ids.len() >= MIN_REPEATS && is_new_information(sentence, terms)
    });
    let claim = |(sentence, _, ids): (&str, _, Vec<String>)| Claim {
        text: format!(
            "Keeps saying: \"{}\"",
            truncate(sentence, QUOTED_CHARACTERS)
        ),
        citations: ids[..MIN_REPEATS].to_vec(),
    };
    groups.into_iter().map(claim).collect()
}

/// Pairs in which the later memory retracts the earlier, or repeats it with a different number or
/// name, or with a negation. `memories` must be oldest first.
pub fn contradictions(memories: &[Evidence]) -> Vec<Claim> {
    let terms: Vec<_> = memories
        .iter()
        .map(|memory| Terms::as_written(&memory.text))
        .collect();
    let mut claims = Vec::new();
    for (index, later) in memories.iter().enumerate() {
        let reversal = Reversal::read(&later.text);
        for (earlier, earlier_terms) in memories[..index].iter().zip(&terms) {
            let is_altered = (0.5..1.0).contains(&terms[index].overlap(earlier_terms))
                && is_substitution(&earlier.text, &later.text);
            if is_altered
                || reversal
                    .as_ref()
                    .is_some_and(|reversal| reversal.effect_on(&earlier.text).is_some())
            {
                let [first, second] = [earlier, later].map(|memory| {
                    format!(
                        "\"{}\" ({})",
                        truncate(&memory.text, QUOTED_CHARACTERS),
                        memory.at.local_date()
                    )
                });
                claims.push(Claim {
                    text: format!("These may disagree: {first} and {second}"),
                    citations: vec![earlier.id.clone(), later.id.clone()],
                });
            }
        }
    }
    claims
}

/// Whether each text has a term that the other lacks, or only one is negated. A text that merely
/// adds to another does not disagree with it.
fn is_substitution(a: &str, b: &str) -> bool {
    let is_negated = |text: &str| {
        pattern!(r"(?i)(?-u:\b)(?:not|never|no)(?-u:\b)|n['’]t|[不别没]|않|안 |못|말")
            .is_match(text)
    };
    let lacks_some_of = |a: &str, b: &str| {
        let terms = Terms::as_written(a).counts;
        query_terms(b)
            .iter()
            .any(|term| term.is_required && terms.iter().all(|(id, _)| *id != term.id))
    };
    is_negated(a) != is_negated(b) || (lacks_some_of(a, b) && lacks_some_of(b, a))
}
