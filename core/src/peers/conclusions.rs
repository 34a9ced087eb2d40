//! What a peer keeps saying, and which of their statements may disagree. Both only quote.

use crate::capture::{LabelScores, Reversal, is_small_talk};
use crate::llm::claims::{Claim, Evidence};
use crate::text::analyzer::Terms;
use crate::text::query::query_terms;
use crate::text::{prose, truncate};

const MIN_REPEATS: usize = 3;
const SAME_WORDS: f32 = 0.6;
const QUOTED_CHARACTERS: usize = 200;
const SENTENCES_PER_TURN: usize = 5;

/// Sentences that recur in three or more turns, and that no memory holds yet. Of each it cites the first three.
pub fn habits(turns: &[Evidence], memories: &[Evidence]) -> Vec<Claim> {
    let mut groups: Vec<(&str, Terms, Vec<String>)> = Vec::new();
    for turn in turns {
        let sentences = prose::passages(&turn.text)
            .into_iter()
            .flatten()
            .map(|span| &turn.text[span])
            .take(SENTENCES_PER_TURN);
        for sentence in sentences.filter(|sentence| {
            prose::length(sentence) >= 12
                && !is_small_talk(sentence)
                && !prose::is_question(sentence)
        }) {
            let terms = Terms::of(sentence);
            match groups
                .iter_mut()
                .find(|(_, known, _)| known.overlap(&terms) >= SAME_WORDS)
            {
                Some((.., ids)) => ids.extend((!ids.contains(&turn.id)).then(|| turn.id.clone())),
                None => groups.push((sentence, terms, vec![turn.id.clone()])),
            }
        }
    }
    let is_news = |sentence: &str, terms: &Terms| {
        LabelScores::of(sentence, None).share_of(&["chatter", "private"]) < 0.5
            && memories
                .iter()
                .all(|memory| Terms::of(&memory.text).overlap(terms) < SAME_WORDS)
    };
    groups.retain(|(sentence, terms, ids)| ids.len() >= MIN_REPEATS && is_news(sentence, terms));
    let claim = |(sentence, _, ids): (&str, _, Vec<String>)| Claim {
        text: format!(
            "Keeps saying: \"{}\"",
            truncate(sentence, QUOTED_CHARACTERS)
        ),
        citations: ids[..MIN_REPEATS].to_vec(),
    };
    groups.into_iter().map(claim).collect()
}

/// Pairs in which the later takes the earlier back, or has the same words with another number, name or a negation. Oldest first.
pub fn contradictions(memories: &[Evidence]) -> Vec<Claim> {
    let terms: Vec<_> = memories
        .iter()
        .map(|memory| Terms::of(&memory.text))
        .collect();
    let mut claims = Vec::new();
    for (place, later) in memories.iter().enumerate() {
        let reversal = Reversal::read(&later.text);
        for (earlier, earlier_terms) in memories[..place].iter().zip(&terms) {
            let is_altered = (0.5..1.0).contains(&terms[place].overlap(earlier_terms))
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

/// One that only adds to the other does not disagree with it, unless what it adds is a negation.
fn is_substitution(a: &str, b: &str) -> bool {
    let is_denial = |text: &str| {
        pattern!(r"(?i)(?-u:\b)(?:not|never|no)(?-u:\b)|n['’]t|[不别没]|않|안 |못|말")
            .is_match(text)
    };
    let lacks_some_of = |a: &str, b: &str| {
        let held = Terms::of(a).counts;
        query_terms(b)
            .iter()
            .any(|term| term.is_required && held.iter().all(|(id, _)| *id != term.id))
    };
    is_denial(a) != is_denial(b) || (lacks_some_of(a, b) && lacks_some_of(b, a))
}
