//! The terms of a query, each with how much it counts.

use std::collections::HashMap;

use super::analyzer::{Role, normalized, scan, term_id};
use super::languages::{Language, Languages, lower_case};

/// The weight of a whole identifier or path, which is lower because its parts are terms too.
const WHOLE_WEIGHT: f32 = 0.6;
/// The share of a word that one CJK term counts as. A word of two characters gives three terms.
const CJK_WORDS: f32 = 0.4;

#[derive(Debug, Clone)]
pub struct QueryTerm {
    pub id: u64,
    pub text: String,
    pub weight: f32,
    /// How many words the term counts as: 1 for a word, and less for a CJK or `Whole` term.
    pub words: f32,
    /// Whether a text that lacks the term covers less of the query. A `Whole` term only adds to the
    /// score.
    pub is_required: bool,
    /// The word as typed, in lower case, if the term is a plain word that other languages may stem.
    pub word: Option<String>,
}

impl QueryTerm {
    /// The id of the term's tagged stem in a language. `None` if it is no plain word, is in another
    /// script, or is a function word there.
    pub fn stem_id(&self, language: Language) -> Option<u64> {
        language.stem_id(self.word.as_deref()?)
    }
}

/// The distinct terms of a query. Function words, of English and of the language that the query is
/// evidently in, are dropped unless the query has no other words.
pub fn query_terms(query: &str) -> Vec<QueryTerm> {
    let query = normalized(query);
    let latin = Languages::of_query(&query);
    let mut terms = DistinctTerms::default();
    let mut function_words = DistinctTerms::default();
    scan(&query, &mut |token| {
        let word = (token.role == Role::Word)
            .then(|| lower_case(token.typed))
            .filter(|word| !Languages::writing(word).is_empty());
        let is_foreign_function = word.as_deref().is_some_and(|word| {
            let is_acronym = token.typed.chars().skip(1).any(char::is_uppercase);
            let languages = latin | Languages::writing(word).without_latin();
            !is_acronym && languages.intersects(Languages::with_function_word(word))
        });
        if token.role == Role::Function || is_foreign_function {
            function_words.add(token.term, token.role, word);
        } else {
            terms.add(token.term, token.role, word);
        }
    });
    // A query such as `NOT` or `to be` has only function words, so search for those.
    if !terms.terms.iter().any(|term| term.is_required) {
        terms.terms.append(&mut function_words.terms);
    }
    terms.terms
}

#[derive(Default)]
struct DistinctTerms {
    terms: Vec<QueryTerm>,
    index_by_id: HashMap<u64, usize>,
}

impl DistinctTerms {
    fn add(&mut self, text: &str, role: Role, word: Option<String>) {
        let (weight, words) = match role {
            Role::Word | Role::Function => (1.0, 1.0),
            Role::Character | Role::Pair => (1.0, CJK_WORDS),
            Role::Whole => (WHOLE_WEIGHT, CJK_WORDS),
        };
        let term = QueryTerm {
            id: term_id(text),
            text: text.to_owned(),
            weight,
            words,
            is_required: role != Role::Whole,
            word,
        };
        let index = *self.index_by_id.entry(term.id).or_insert(self.terms.len());
        match self.terms.get_mut(index) {
            Some(known) if term.is_required => *known = term,
            Some(_) => {}
            None => self.terms.push(term),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(query: &str) -> String {
        let words = query_terms(query).into_iter().filter_map(|term| term.word);
        words.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn plain_words_keep_their_spelling() {
        assert_eq!(
            words("Déployés order_ids utf8 C++ 缓存"),
            "déployés order ids"
        );
    }

    #[test]
    fn function_words_of_an_evident_language_are_dropped() {
        for (query, expected) in [
            (
                "Wo werden die Bestellungen gespeichert?",
                "bestellungen gespeichert",
            ),
            ("¿Dónde guardamos los pedidos?", "guardamos pedidos"),
            ("Où est l'export des commandes ?", "export commandes"),
            ("где мы храним заказы в Postgres", "храним заказы postgres"),
            ("Warum ist die Lizenz MIT?", "lizenz mit"),
            ("und oder", "und oder"),
            ("why do workers die", "workers die"),
            ("Los Angeles", "los angeles"),
            ("du su", "du su"),
        ] {
            assert_eq!(words(query), expected, "{query}");
        }
    }
}
