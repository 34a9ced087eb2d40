//! The terms of a query, each with how much it counts.

use std::collections::HashMap;

use super::analyzer::{Role, analyze, term_id};

/// A lone character says less than a pair or a word.
const CHARACTER_WEIGHT: f32 = 0.6;
/// A whole repeats what its parts say.
const WHOLE_WEIGHT: f32 = 0.6;

#[derive(Debug, Clone)]
pub struct QueryTerm {
    pub id: u64,
    pub text: String,
    pub weight: f32,
    /// Whether a text that lacks it covers less of the query. A whole only adds to the score.
    pub is_required: bool,
}

pub fn query_terms(query: &str) -> Vec<QueryTerm> {
    let (mut terms, mut function_words) = (Distinct::default(), Distinct::default());
    analyze(query, &mut |text, role| match role {
        Role::Function => function_words.add(text, 1.0, true),
        Role::Whole => terms.add(text, WHOLE_WEIGHT, false),
        Role::Character => terms.add(text, CHARACTER_WEIGHT, true),
        Role::Word | Role::Pair => terms.add(text, 1.0, true),
    });
    // A query such as `NOT` or `to be` is all function words, and means them.
    if !terms.terms.iter().any(|term| term.is_required) {
        terms.terms.append(&mut function_words.terms);
    }
    terms.terms
}

#[derive(Default)]
struct Distinct {
    terms: Vec<QueryTerm>,
    places: HashMap<u64, usize>,
}

impl Distinct {
    fn add(&mut self, text: &str, weight: f32, is_required: bool) {
        let id = term_id(text);
        let place = *self.places.entry(id).or_insert(self.terms.len());
        match self.terms.get_mut(place) {
            Some(term) => (term.weight, term.is_required) = (term.weight.max(weight), term.is_required || is_required),
            None => self.terms.push(QueryTerm { id, text: text.to_owned(), weight, is_required }),
        }
    }
}
