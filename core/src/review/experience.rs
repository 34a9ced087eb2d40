//! What a memory's examples and feedback say about it.

use std::collections::HashMap;

use super::examples::language_in;
use super::feedback::Votes;
use crate::model::{Row, split_attachment_key};
use crate::storage::Reader;
use crate::support::Result;

#[derive(Default)]
pub struct Experience {
    /// The languages of its examples.
    pub languages: Vec<String>,
    pub feedback: Votes,
}

/// The experience of each of these memories that has any.
pub fn read_experience(reader: &Reader<'_>, owners: &[Row]) -> Result<HashMap<Row, Experience>> {
    let mut all = HashMap::<Row, Experience>::new();
    let mut votes = HashMap::<Row, Vec<Row>>::new();
    for (owner, row, key) in reader.attachment_keys(owners)? {
        match split_attachment_key(&key).and_then(|(_, name)| language_in(name)) {
            Some("") => {}
            Some(language) => all
                .entry(owner)
                .or_default()
                .languages
                .push(language.to_owned()),
            None => votes.entry(owner).or_default().push(row),
        }
    }
    for (owner, rows) in votes {
        all.entry(owner).or_default().feedback = Votes::of(reader.records(&rows)?);
    }
    Ok(all)
}
