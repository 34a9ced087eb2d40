//! The terms of a query, each with how much it counts.

use std::collections::HashMap;

use super::analyzer::{Role, analyze, term_id};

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
}

/// The distinct terms of a query. Function words are dropped unless the query has no other words.
pub fn query_terms(query: &str) -> Vec<QueryTerm> {
    let mut terms = DistinctTerms::default();
    let mut function_words = DistinctTerms::default();
    analyze(query, &mut |text, role| {
        if role == Role::Function {
            function_words.add(text, role);
        } else {
            terms.add(text, role);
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
    fn add(&mut self, text: &str, role: Role) {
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
        };
        let index = *self.index_by_id.entry(term.id).or_insert(self.terms.len());
        match self.terms.get_mut(index) {
            Some(known) if term.is_required => *known = term,
            Some(_) => {}
            None => self.terms.push(term),
        }
    }
}
