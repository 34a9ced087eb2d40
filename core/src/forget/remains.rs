//! Finds remaining copies of deleted text, so that a delete reports `purged` only when that is
//! true.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::cascade::MIN_DISTINCTIVE_LEN;
use crate::engine::{Handle, SyncClone};
use crate::model::{DERIVED, ProjectId, Row};
use crate::storage::{Reader, SearchIndex, Wait};
use crate::support::{Error, Result};
use crate::text::analyzer::terms_in_any_context;
use crate::text::prose;

/// How long a delete waits for readers to leave the WAL before it reports the purge as pending.
const PURGE_TIMEOUT: Duration = Duration::from_millis(1500);
/// Texts are looked for in groups of this size, which bounds the memory that the search takes.
const TEXTS_PER_PASS: usize = 20_000;
/// For more texts than this, one pass over the project is faster than a lookup of each.
const MAX_INDEXED_TEXTS: usize = 256;

/// The texts that a delete was meant to remove, by project. A copy in another project does not
/// count as remaining.
#[derive(Default)]
pub struct DeletedTexts(BTreeMap<ProjectId, ProjectTexts>);

#[derive(Default)]
struct ProjectTexts {
    whole: Vec<String>,
    /// The deleted turns, joined. A fragment that stays may quote a part of one.
    turns: String,
}

impl ProjectTexts {
    /// The only fragments that could hold one of the texts, or `None` if all must be read.
    fn rows_to_read(
        &self,
        reader: &Reader<'_>,
        index: &dyn SearchIndex,
        project: ProjectId,
    ) -> Option<Vec<Row>> {
        // The index cannot find a fragment that is a part of a deleted turn.
        if !self.turns.is_empty() || self.whole.len() > MAX_INDEXED_TEXTS {
            return None;
        }
        let sets: Vec<_> = self
            .whole
            .iter()
            .map(|text| terms_in_any_context(text))
            .collect();
        if sets.iter().any(Vec::is_empty) {
            return None;
        }
        // The deletion is already committed, so a damaged index must not fail the call.
        index.rows_with_all_terms(reader, project, &sets).ok()
    }
}

impl DeletedTexts {
    pub fn add_fragment(&mut self, project: ProjectId, text: &str) {
        let text = text.trim();
        if prose::length(text) >= MIN_DISTINCTIVE_LEN {
            self.0
                .entry(project)
                .or_default()
                .whole
                .push(text.to_owned());
        }
    }

    pub fn add_turn(&mut self, project: ProjectId, text: &str) {
        self.add_fragment(project, text);
        self.0
            .entry(project)
            .or_default()
            .turns
            .extend([text, "\n"]);
    }

    pub fn append(&mut self, other: Self) {
        for (project, texts) in other.0 {
            let own = self.0.entry(project).or_default();
            own.whole.extend(texts.whole);
            own.turns += &texts.turns;
        }
    }

    /// Which of `fragments`, `retrospectives`, `summary` and `turns` still hold one of the texts.
    pub fn places(
        &self,
        reader: &Reader<'_>,
        index: &dyn SearchIndex,
    ) -> Result<BTreeSet<&'static str>> {
        let mut places = BTreeSet::new();
        for (project, texts) in &self.0 {
            let rows = texts.rows_to_read(reader, index, *project);
            for group in texts.whole.chunks(TEXTS_PER_PASS) {
                let finder = text_finder(group.iter().map(String::as_str))?;
                reader.for_each_text(*project, rows.as_deref(), |stored| {
                    let is_derived = stored.surface == DERIVED;
                    let is_quotation = stored.is_captured
                        && !is_derived
                        && prose::length(&stored.content) >= MIN_DISTINCTIVE_LEN
                        && texts.turns.contains(&*stored.content);
                    if is_quotation || holds_whole(&finder, &stored.content) {
                        places.insert(if is_derived { "summary" } else { "fragments" });
                    }
                })?;
                reader.for_each_turn(*project, |stored| {
                    if holds_whole(&finder, &stored.turn.text) {
                        places.insert("turns");
                    }
                    Ok(())
                })?;
                for line in reader
                    .all_retro_parts(*project)?
                    .iter()
                    .flat_map(|part| &part.lines)
                {
                    if line
                        .outcome
                        .iter()
                        .chain([&line.text])
                        .any(|text| holds_whole(&finder, text))
                    {
                        places.insert("retrospectives");
                    }
                }
            }
        }
        Ok(places)
    }
}

/// Builds a matcher for any of the texts.
pub fn text_finder<'a>(texts: impl Iterator<Item = &'a str>) -> Result<AhoCorasick> {
    // The default for a few texts is a DFA, which takes hundreds of bytes per byte of text.
    AhoCorasick::builder()
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .build(texts)
        .map_err(Error::internal)
}

/// Whether one of the texts occurs with whole words at its ends, so that "note 1" is not found in
/// "note 12".
fn holds_whole(finder: &AhoCorasick, text: &str) -> bool {
    let is_inside_word = |at: usize| {
        at > 0
            && text
                .as_bytes()
                .get(at - 1..=at)
                .is_some_and(|pair| pair.iter().all(u8::is_ascii_alphanumeric))
    };
    finder.is_match(text)
        && finder
            .find_overlapping_iter(text)
            .any(|found| !is_inside_word(found.start()) && !is_inside_word(found.end()))
}

/// Removes the copies of deleted text that the store's files may hold. Returns the places where one
/// remains for now.
pub fn purge(store: &Handle) -> Result<Vec<String>> {
    let _span = tracing::debug_span!("purge").entered();
    let wait = Wait {
        timeout: PURGE_TIMEOUT.min(store.timeout),
        ..store.wait()
    };
    let mut remaining = Vec::new();
    if !store.database().purge(&wait)? {
        remaining.push("wal".to_owned());
    }
    // Dead rows, the WAL, replicas and backups are beyond the reach of a client.
    if store.database().server().is_some() {
        remaining.push("server".to_owned());
    }
    if !SyncClone::beside(store.path()).remove_if_abandoned() {
        remaining.push("sync_clone".to_owned());
    }
    Ok(remaining)
}

/// Purges, and returns every place that still holds one of the texts.
pub fn purge_and_check(store: &Handle, texts: &DeletedTexts) -> Result<Vec<String>> {
    let database = store.database();
    let places = database.read(|reader| texts.places(reader, database.search_index()))?;
    Ok(places
        .into_iter()
        .map(str::to_owned)
        .chain(purge(store)?)
        .collect())
}
