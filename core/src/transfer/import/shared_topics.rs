//! Detects a `topic` column that really holds categories, which would leave only one live memory
//! per category.

use std::collections::HashMap;
use std::hash::BuildHasher;

use crate::model::Status;
use crate::support::Warning;
use crate::write::NewFragment;

#[derive(Default)]
pub struct SharedTopics {
    /// Maps the hash of each project, peer and topic to the hash of its latest row's content.
    latest: HashMap<u64, u64>,
    /// How many rows were superseded by a later row on the same topic.
    superseded: u64,
}

impl SharedTopics {
    pub fn note(&mut self, row: &NewFragment) {
        if row.topic.is_none() || row.status.is_some_and(|status| status != Status::Active) {
            return;
        }
        let topic = self
            .latest
            .hasher()
            .hash_one((&row.project, &row.peer, &row.topic));
        let content = self.latest.hasher().hash_one(&row.content);
        self.superseded += u64::from(
            self.latest
                .insert(topic, content)
                .is_some_and(|earlier| earlier != content),
        );
    }

    pub fn warning(&self) -> Option<Warning> {
        let message = format!(
            "rows share a topic, so {} of them are stored as superseded and search does not \
             find them: a topic has one current memory. If the column is a category, import \
             again with the option `map` as topic= and the option `map` as tags=COLUMN; if \
             this is meant, with the option `map` as topic=COLUMN",
            self.superseded
        );
        (self.superseded > 0).then(|| Warning::new("topics_shared", message))
    }
}
