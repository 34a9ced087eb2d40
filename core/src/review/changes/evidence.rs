//! Searches for each chunk of a diff, among rules, review comments and examples.

use std::collections::HashMap;

use super::chunks::Chunk;
use crate::model::{EXAMPLE, ProjectId, QueryVector, Row, owner_of};
use crate::recall::{HitThreshold, Nominator, Nominee, Query, Strictness};
use crate::storage::{Condition, Criteria};
use crate::support::Result;

/// The index nominates several times this many rows by keywords, and as many by vector.
const WANTED: usize = 12;
/// How many of the examples that are most like a chunk count.
const EXAMPLES_PER_CHUNK: usize = 8;

/// How one memory matches one chunk.
#[derive(Clone, Default)]
pub struct Evidence {
    pub keywords: f32,
    pub cosine: Option<f32>,
    /// The indexes of the chunk's terms that the memory has.
    pub terms: Vec<usize>,
    /// Its example that is most like the chunk.
    pub example: Option<ExampleMatch>,
    pub is_rule: bool,
}

#[derive(Clone, Copy)]
pub struct ExampleMatch {
    pub row: Row,
    pub keywords: f32,
    /// The share of the chunk that the example has.
    pub coverage: f32,
    pub shared_terms: usize,
}

/// Gathers the evidence for the chunks of one diff.
pub struct Gatherer<'a> {
    nominator: &'a Nominator<'a>,
    /// Rules and reviews are searched apart, or thousands of comments would crowd the rules out.
    rules: Criteria,
    reviews: Criteria,
    examples: Criteria,
    owners: HashMap<Row, Option<(ProjectId, Row)>>,
}

impl<'a> Gatherer<'a> {
    pub fn new(nominator: &'a Nominator<'a>, criteria: &Criteria) -> Self {
        let of_type = |kind: &str| Condition::Type(vec![kind.to_owned()]);
        Self {
            nominator,
            rules: criteria
                .clone()
                .and([Condition::Not(of_type("review").into())]),
            reviews: criteria.clone().and([of_type("review")]),
            examples: Criteria::live(true).and([of_type(EXAMPLE)]),
            owners: HashMap::new(),
        }
    }

    /// The evidence for the memories that are nearest to a chunk, and for those of `also`.
    pub fn gather(
        &mut self,
        chunk: &Chunk,
        vector: Option<&QueryVector>,
        mut also: Vec<(ProjectId, Row)>,
    ) -> Result<HashMap<Row, Evidence>> {
        let mut query = Query {
            terms: chunk.terms.clone(),
            vector: None,
            limit: WANTED,
            threshold: HitThreshold::of(Strictness::Any),
            period: None,
        };
        let mut examples = self.nominator.nominate(&self.examples, &query, &[])?;
        examples.sort_by(|a, b| b.keywords.total_cmp(&a.keywords).then(b.row.cmp(&a.row)));
        let mut best_examples = HashMap::new();
        for Nominee {
            row,
            keywords,
            coverage,
            terms,
            ..
        } in examples.into_iter().take(EXAMPLES_PER_CHUNK)
        {
            if let Some(owner) = self.owner(row)? {
                also.push(owner);
                best_examples.entry(owner.1).or_insert(ExampleMatch {
                    row,
                    keywords,
                    coverage,
                    shared_terms: terms.len(),
                });
            }
        }
        also.sort_unstable();
        also.dedup();

        query.vector = vector.cloned();
        let mut all = HashMap::new();
        for (criteria, is_rule) in [(&self.rules, true), (&self.reviews, false)] {
            for nominee in self.nominator.nominate(criteria, &query, &also)? {
                let evidence = Evidence {
                    keywords: nominee.keywords,
                    cosine: nominee.cosine,
                    terms: nominee.terms,
                    example: best_examples.get(&nominee.row).copied(),
                    is_rule,
                };
                all.insert(nominee.row, evidence);
            }
        }
        Ok(all)
    }

    fn owner(&mut self, example: Row) -> Result<Option<(ProjectId, Row)>> {
        if let Some(known) = self.owners.get(&example) {
            return Ok(*known);
        }
        let reader = self.nominator.reader;
        let record = reader.known_record(example)?;
        let owner = owner_of(&record.fragment)
            .map(|id| reader.record_by_id(id))
            .transpose()?;
        let owner = owner
            .flatten()
            .filter(|owner| owner.project == record.project);
        let owner = owner.map(|owner| (owner.project, owner.row));
        self.owners.insert(example, owner);
        Ok(owner)
    }
}
