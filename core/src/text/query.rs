//! The terms of a query, each with how much it counts.

use std::collections::HashMap;

use super::analyzer::{Role, analyze, term_id};

/// A whole repeats what its parts say.
const WHOLE_WEIGHT: f32 = 0.6;
/// A CJK word of two characters gives three terms.
const CJK_WORDS: f32 = 0.4;

#[derive(Debug, Clone)]
pub struct QueryTerm {
    pub id: u64,
    pub text: String,
    pub weight: f32,
    /// How much of a word it is.
    pub words: f32,
    /// Whether a text that lacks it covers less of the query. A whole only adds to the score.
    pub is_required: bool,
}

pub fn query_terms(query: &str) -> Vec<QueryTerm> {
    let mut terms = Distinct::default();
    let mut function_words = Distinct::default();
    analyze(query, &mut |text, role| {
        if role == Role::Function {
            &mut function_words
        } else {
            &mut terms
        }
        .add(text, role)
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
        let place = *self.places.entry(term.id).or_insert(self.terms.len());
        match self.terms.get_mut(place) {
            Some(known) if term.is_required => *known = term,
            Some(_) => {}
            None => self.terms.push(term),
        }
    }
}
