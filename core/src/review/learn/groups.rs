//! Finds the review comments that say the same in different pull requests.

use std::collections::{HashMap, HashSet};

use crate::model::{Row, dot};
use crate::recall::{DuplicateSignature, HitThreshold, Nominator, Query, Strictness};

use crate::storage::Criteria;
use crate::support::{Result, Watch};
use crate::text::query::query_terms;

/// How many pull requests make a rule, and how many if the comments are nearly the same.
const MIN_PULL_REQUESTS: usize = 3;
const MIN_PULL_REQUESTS_IF_SAME: usize = 2;
const NEIGHBOURS: usize = 12;
/// The similarity of comments that are alike, and of those that are nearly the same.
const ALIKE: f32 = 0.55;
const NEARLY_SAME: f32 = 0.9;
/// All of a project's comments share its subject, so a pair loses this much of its mean cosine to the
/// others. That mean is taken as if there were `PRIOR_COMMENTS` more, on other subjects.
const HUBNESS_PENALTY: f32 = 1.2;
const PRIOR_COMMENTS: f32 = 30.0;

/// A comment that a rule could be learned from.
pub struct Remark {
    pub row: Row,
    pub words: String,
    pub pull_request: String,
    pub signature: DuplicateSignature,
}

fn similarity(a: &Remark, b: &Remark) -> f32 {
    match a.signature.compare(&b.signature) {
        (overlap, Some(cosine)) => cosine + overlap / 2.0,
        (overlap, None) => 1.5 * overlap,
    }
}

/// Each comment's mean cosine to all of them.
fn hubness(remarks: &[Remark]) -> Vec<f32> {
    let mut sum = Vec::new();
    for vector in remarks
        .iter()
        .filter_map(|remark| remark.signature.vector.as_ref())
    {
        sum.resize(vector.width(), 0.0);
        sum.iter_mut()
            .zip(&vector.unit)
            .for_each(|(sum, number)| *sum += number);
    }
    let mean = |remark: &Remark| {
        let total = remark
            .signature
            .vector
            .as_ref()
            .map_or(0.0, |vector| dot(&vector.unit, &sum));
        total / (remarks.len() as f32 + PRIOR_COMMENTS)
    };
    remarks.iter().map(mean).collect()
}

/// The groups, as indexes of `remarks`, each with its most central comment first.
pub fn groups(
    remarks: &[Remark],
    nominator: &Nominator<'_>,
    criteria: &Criteria,
    watch: &Watch,
) -> Result<Vec<Vec<usize>>> {
    let indexes: HashMap<Row, usize> = remarks.iter().map(|remark| remark.row).zip(0..).collect();
    let mut neighbours = Vec::new();
    let hubness = hubness(remarks);
    for (index, remark) in remarks.iter().enumerate() {
        watch.check()?;
        let query = Query {
            terms: query_terms(&remark.words),
            vector: remark.signature.vector.clone(),
            limit: NEIGHBOURS,
            threshold: HitThreshold::of(Strictness::Any),
            period: None,
        };
        let nominees = nominator.nominate(criteria, &query, &[])?;
        let others = nominees.iter().filter(|nominee| nominee.row != remark.row);
        let others = others.filter_map(|nominee| indexes.get(&nominee.row));
        let scored = others.map(|other| {
            let penalty = HUBNESS_PENALTY * f32::midpoint(hubness[index], hubness[*other]);
            (*other, similarity(remark, &remarks[*other]) - penalty)
        });
        neighbours.push(
            scored
                .filter(|(_, similarity)| *similarity >= ALIKE)
                .collect::<Vec<_>>(),
        );
    }

    let centrality = |index: usize| {
        neighbours[index]
            .iter()
            .map(|(_, similarity)| similarity)
            .sum::<f32>()
    };
    let mut centres: Vec<usize> = (0..remarks.len()).collect();
    centres.sort_by(|a, b| centrality(*b).total_cmp(&centrality(*a)).then(a.cmp(b)));
    let mut taken = HashSet::new();
    let mut groups = Vec::new();
    for centre in centres {
        let free = || {
            neighbours[centre]
                .iter()
                .filter(|(other, _)| !taken.contains(other))
        };
        let pull_requests = |minimum: f32| {
            let alike = free().filter(|(_, similarity)| *similarity >= minimum);
            let members = alike.map(|(other, _)| *other).chain([centre]);
            members
                .map(|index| &remarks[index].pull_request)
                .collect::<HashSet<_>>()
                .len()
        };
        if !taken.contains(&centre)
            && (pull_requests(0.0) >= MIN_PULL_REQUESTS
                || pull_requests(NEARLY_SAME) >= MIN_PULL_REQUESTS_IF_SAME)
        {
            let mut group: Vec<usize> = free().map(|(other, _)| *other).collect();
            group.sort_unstable();
            group.insert(0, centre);
            taken.extend(group.iter().copied());
            groups.push(group);
        }
    }
    Ok(groups)
}
