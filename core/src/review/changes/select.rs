//! Chooses and orders the memories of one changed file.

use std::collections::HashMap;

use super::baseline::Baseline;
use super::by_path::PathMatch;
use super::chores::Chore;
use super::chunks::{Chunk, place_of};
use super::evidence::Evidence;
use super::precedent::{precedent, thread_verdict};
use super::relevance::{Scorer, Standing, is_like_example};
use super::results::{Link, RelatedFragment};
use crate::engine::Handle;
use crate::model::{
    DERIVED, Fragment, GITHUB, GITHUB_THREAD, MIRROR, ProjectId, Row, is_attachment_type, is_glob,
};
use crate::recall::rounded;
use crate::review::diff::FileDiff;
use crate::review::examples::language_of;
use crate::review::experience::{Experience, read_experience};
use crate::review::lookup::Verdicts;
use crate::review::requests::Verdict;
use crate::review::threads;
use crate::review::verdicts::{StoredVerdict, is_verdict};
use crate::storage::{Criteria, Reader, Record};
use crate::support::Result;

/// Without a limit, a file gets this many memories by meaning, and this many of the comments on it.
const MAX_BY_MEANING: usize = 4;
const MAX_COMMENTS: usize = 8;

/// What naming the file, or a folder or glob around it, adds to a score. A review gets less, since it
/// concerns one finding and a decision the whole file.
const FILE_BONUS: f32 = 4.0;
const FOLDER_BONUS: f32 = 1.5;
const REVIEW_PATH_BONUS: f32 = 0.3;
/// What a review loses against a rule, and a memory that names only other files.
const REVIEW_PENALTY: f32 = 1.0;
const ELSEWHERE_PENALTY: f32 = 1.0;
const PINNED_BONUS: f32 = 1.0;
/// The scores that are reported as 0.5 and as 0.73.
const SCALE: (f32, f32) = (1.5, 3.5);

/// A changed file, with all that was found for it.
pub struct FileFindings<'a> {
    pub diff: &'a FileDiff<'a>,
    pub chore: Option<Chore>,
    pub by_path: &'a [PathMatch],
    pub chunks: Vec<(&'a Chunk, &'a HashMap<Row, Evidence>)>,
}

struct Offer<'a> {
    row: Row,
    score: f32,
    by_path: Option<&'a PathMatch>,
    best: Option<(&'a Chunk, &'a Evidence)>,
}

pub struct Selector<'a> {
    pub store: &'a Handle,
    pub reader: &'a Reader<'a>,
    pub projects: &'a [ProjectId],
    pub criteria: &'a Criteria,
    pub verdicts: Verdicts<'a>,
    pub scorer: &'a Scorer,
    pub baseline: &'a Baseline,
    pub limit: Option<usize>,
    /// The memories that have been read. `None` for one that is not to be shown.
    pub memories: HashMap<Row, Option<(Record, Experience)>>,
}

impl Selector<'_> {
    pub fn select(&mut self, file: &FileFindings<'_>) -> Result<Vec<(Row, RelatedFragment)>> {
        let by_path: HashMap<Row, &PathMatch> = file
            .by_path
            .iter()
            .filter(|each| match file.chore {
                None => true,
                Some(Chore::Routine) => each.pattern.is_none(),
                Some(Chore::Formatting) => false,
            })
            .map(|each| (each.row, each))
            .collect();
        let mut matches: HashMap<Row, Vec<(&Chunk, &Evidence)>> =
            by_path.keys().map(|row| (*row, Vec::new())).collect();
        for (chunk, found) in &file.chunks {
            for (row, evidence) in *found {
                if by_path.contains_key(row)
                    || self.scorer.is_enough(evidence, chunk, file.chunks.len())
                {
                    matches.entry(*row).or_default().push((chunk, evidence));
                }
            }
        }
        self.read_memories(matches.keys().copied())?;
        let mut offers: Vec<Offer<'_>> = matches
            .iter()
            .filter_map(|(row, found)| self.offer(file, *row, by_path.get(row).copied(), found))
            .collect();
        offers.sort_by(|a, b| b.score.total_cmp(&a.score).then(b.row.cmp(&a.row)));

        let mut chosen = Vec::new();
        let mut by_meaning = 0..self.limit.unwrap_or(MAX_BY_MEANING);
        let mut comments = 0..self.limit.unwrap_or(MAX_COMMENTS);
        for offer in offers {
            let Some((record, _)) = &self.memories[&offer.row] else {
                continue;
            };
            if self.limit.is_some_and(|limit| chosen.len() >= limit) {
                break;
            }
            let is_comment = record.fragment.source.surface == GITHUB;
            let has_room = match offer.by_path {
                Some(_) => !is_comment || comments.next().is_some(),
                // A dismissal for other files would read as permission to do the same in this one.
                None => {
                    !by_meaning.is_empty()
                        && !self.is_local_dismissal(record)?
                        && by_meaning.next().is_some()
                }
            };
            if has_room && self.is_current(record)? {
                chosen.push((offer.row, self.related(file, &offer, record)?));
            }
        }
        Ok(chosen)
    }

    fn read_memories(&mut self, rows: impl Iterator<Item = Row>) -> Result<()> {
        let mut rows: Vec<Row> = rows
            .filter(|row| !self.memories.contains_key(row))
            .collect();
        rows.sort_unstable();
        self.memories.extend(rows.iter().map(|row| (*row, None)));
        let mut records =
            self.reader
                .matching_records(self.projects, self.criteria, self.store.now(), &rows)?;
        records.retain(|record| is_guidance(&record.fragment));
        let rows: Vec<Row> = records.iter().map(|record| record.row).collect();
        let mut experience = read_experience(self.reader, &rows)?;
        for record in records {
            let own = experience.remove(&record.row).unwrap_or_default();
            if !own.feedback.is_hidden(&record.fragment) {
                self.memories.insert(record.row, Some((record, own)));
            }
        }
        Ok(())
    }

    fn offer<'f>(
        &self,
        file: &FileFindings<'_>,
        row: Row,
        by_path: Option<&'f PathMatch>,
        found: &[(&'f Chunk, &'f Evidence)],
    ) -> Option<Offer<'f>> {
        let (Record { fragment, .. }, experience) = self.memories.get(&row)?.as_ref()?;
        let is_review = fragment.kind == "review";
        // A mirrored section names its own file first, and then the code that it covers, if it says.
        let is_section = fragment.source.surface == MIRROR;
        let covered = fragment
            .files
            .get(usize::from(is_section)..)
            .unwrap_or_default();
        let is_for_others =
            !covered.is_empty() && (is_section || covered.iter().all(|file| is_glob(&file.path)));
        if (is_review && file.chore.is_some()) || (by_path.is_none() && is_for_others) {
            return None;
        }
        let language = language_of(&file.diff.path);
        let languages = &experience.languages;
        let standing = Standing {
            baseline: if is_review {
                self.baseline.typical()
            } else {
                self.baseline.of(row)
            },
            // A comment's only example is its own hunk, which says nothing of where else it applies.
            has_example_in_language: (!is_review && !languages.is_empty())
                .then(|| languages.contains(&language)),
            approval: experience.feedback.approval(fragment),
        };
        let score = |evidence: &Evidence| self.scorer.score(evidence, &standing);
        let best = found
            .iter()
            .copied()
            .max_by(|a, b| score(a.1).total_cmp(&score(b.1)));
        let place = match by_path {
            Some(_) if is_review => REVIEW_PATH_BONUS,
            Some(PathMatch { pattern: None, .. }) => FILE_BONUS,
            Some(_) => FOLDER_BONUS,
            None if covered.is_empty() => 0.0,
            None => -ELSEWHERE_PENALTY,
        };
        let score = score(best.map_or(&Evidence::default(), |(_, evidence)| evidence))
            + place
            + (fragment.weight as f32 - 0.5)
            + PINNED_BONUS * f32::from(fragment.pinned)
            - REVIEW_PENALTY * f32::from(is_review);
        Some(Offer {
            row,
            score,
            by_path,
            best,
        })
    }

    fn is_local_dismissal(&self, record: &Record) -> Result<bool> {
        let fragment = &record.fragment;
        let is_dismissed = match fragment.metadata.get("verdict") {
            Some(verdict) => verdict == Verdict::Dismissed.as_str(),
            None => {
                fragment.source.surface == GITHUB
                    && thread_verdict(self.reader, record)? == Some(Verdict::Dismissed)
            }
        };
        Ok(is_dismissed && !fragment.files.is_empty())
    }

    fn is_current(&self, record: &Record) -> Result<bool> {
        if !is_verdict(&record.fragment) {
            return Ok(true);
        }
        StoredVerdict::read(record.clone())
            .map_or(Ok(false), |stored| self.verdicts.is_current(&stored))
    }

    fn related(
        &self,
        file: &FileFindings<'_>,
        offer: &Offer<'_>,
        record: &Record,
    ) -> Result<RelatedFragment> {
        let by_path = offer.by_path.map(|each| match &each.pattern {
            None => "it names this file".to_owned(),
            Some(pattern) => format!("it covers {pattern}"),
        });
        let by_meaning = offer
            .best
            .map(|(chunk, evidence)| self.scorer.reasons(evidence, chunk));
        let mut reasons: Vec<String> = by_path
            .into_iter()
            .chain(by_meaning.into_iter().flatten())
            .collect();
        if reasons.is_empty() {
            reasons.push("related in meaning".to_owned());
        }
        let like_example = offer
            .best
            .filter(|(_, evidence)| is_like_example(evidence, 0.0));
        let example = like_example.and_then(|(_, evidence)| Some(evidence.example?.row));
        let first_hunk = || file.diff.hunks.first().map(|hunk| place_of(0, hunk));
        let scaled = (offer.score - SCALE.0) / (SCALE.1 - SCALE.0);
        Ok(RelatedFragment {
            fragment: record.fragment.clone(),
            by: if offer.by_path.is_some() {
                Link::Path
            } else {
                Link::Meaning
            },
            score: rounded(1.0 / (1.0 + f64::from(-scaled).exp())),
            hunk: offer.best.map(|(chunk, _)| chunk.place).or_else(first_hunk),
            why: reasons.join("; "),
            precedent: precedent(self.reader, record, example)?,
        })
    }
}

/// Whether a fragment is something to tell a reviewer. A thread is shown as its first comment, which
/// cites the answers and the verdict.
fn is_guidance(fragment: &Fragment) -> bool {
    let surface = fragment.source.surface.as_str();
    let is_folded = surface == GITHUB
        && (threads::is_listed_reply(fragment) || threads::is_chatter(&fragment.content));
    !is_folded
        && ![DERIVED, GITHUB_THREAD].contains(&surface)
        && !["session_summary", "tool_probability"].contains(&fragment.kind.as_str())
        && !is_attachment_type(&fragment.kind)
}
