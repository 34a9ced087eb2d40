//! Finds the memories that bear on a diff.

mod baseline;
mod budget;
mod by_path;
mod chores;
mod chunks;
mod concepts;
mod evidence;
pub(crate) mod markdown;
mod precedent;
mod relevance;
mod results;
mod select;

use std::collections::HashMap;

use self::baseline::Baseline;
use self::chores::Chore;
use self::chunks::Chunk;
use self::evidence::Gatherer;
pub(super) use self::precedent::thread_verdict;
use self::relevance::Scorer;
pub use self::results::{
    ChangedFile, DiffHunk, DiffMemories, DiffOptions, Link, Precedent, RelatedFragment,
};
use self::select::{FileFindings, Selector};
use super::diff::{self, FileDiff};
use super::lookup::Verdicts;
use crate::anchor::within;
use crate::engine::{Handle, Purpose, Scope};
use crate::model::{Filter, ProjectId, QueryVector, Row, Script};
use crate::recall::Nominator;
use crate::settings::catalog;
use crate::storage::Reader;
use crate::support::{Result, Warning, limits, to_text};

/// How many of the latest fragments on a file are compared with its chunks.
const MAX_COMPARED_BY_PATH: usize = 200;

/// A diff that is ready to be searched for.
struct Change<'a> {
    files: &'a [FileDiff<'a>],
    chores: Vec<Vec<Option<Chore>>>,
    chunks: Vec<Chunk>,
    /// One for each chunk, or none.
    vectors: Vec<QueryVector>,
}

struct Found {
    by_file: Vec<Vec<(Row, RelatedFragment)>>,
    /// The project's baseline, if it has changed.
    baseline: Option<(ProjectId, String)>,
}

/// A diff of two folders, or one made in a subfolder, has paths that no memory names.
fn unknown_paths(files: &[diff::FileDiff<'_>], root: &std::path::Path) -> Option<Warning> {
    let is_unknown = |file: &diff::FileDiff<'_>| {
        file.change == diff::FileChange::Modified && !root.join(&file.path).exists()
    };
    let first = files.first().filter(|_| files.iter().all(is_unknown))?;
    let message = format!(
        "no file of the diff, such as {}, is in the checkout; make the diff from its root",
        crate::support::quoted(&first.path)
    );
    Some(Warning::new("paths_unknown", message))
}

/// The decisions, conventions and verdicts that bear on each file of a unified diff.
pub fn for_diff(store: &Handle, diff: &str, options: &DiffOptions) -> Result<DiffMemories> {
    let _span = tracing::debug_span!("for_diff").entered();
    let diff = diff::cleaned(diff)?;
    let mut files = diff::parse(&diff)?;

    let config = store.current_config()?;
    let mut scope = store
        .database()
        .read(|reader| store.scope_for(reader, &options.filter, true, Purpose::Context))?;
    if options.filter.for_peer.is_none() && options.filter.peer.is_none() {
        scope.viewer = store.default_viewer(&config, &scope.main);
    }
    let mut warnings = Vec::from_iter(scope.refusal.take());
    let root = store.root_for(&config, &scope.main);
    for file in files
        .iter_mut()
        .filter(|file| file.path.starts_with(['.', '/']))
    {
        file.path = within(&file.path, root).unwrap_or(std::mem::take(&mut file.path));
    }
    warnings.extend(root.and_then(|root| unknown_paths(&files, root)));
    if files
        .iter()
        .flat_map(|file| &file.hunks)
        .map(diff::Hunk::has_plain_marks)
        .max()
        == Some(false)
    {
        let message = "no line of the diff has a plain + or -, so only its paths were matched well; pass the output of `git diff` for two commits, without --word-diff";
        warnings.push(Warning::new("diff_unmarked", message));
    }
    limits::at_least_one("limit", options.limit)?;
    let budget = limits::at_least_one("budget", options.budget)?
        .or(config.of(&scope.main).count(catalog::RECALL_BUDGET))
        .unwrap_or(0);

    let chores = chores::classify(&files);
    let (chunks, sampled) = chunks::chunks(&files, &chores, &config.rules);
    let texts = chunks.iter().map(|chunk| chunk.words.as_str());
    let texts: Vec<_> = texts.filter(|_| !scope.projects.is_empty()).collect();
    let consequence = "the hunks were compared by keywords alone";
    let vectors = store.query_vectors(&config, &texts, consequence, &mut warnings)?;
    let mut change = Change {
        files: &files,
        chores,
        chunks,
        vectors,
    };
    let found = store.database().read(|reader| {
        if reader.config.model.id != config.model.id {
            change.vectors.clear();
        }
        find(store, reader, &scope, &change, options)
    })?;

    let (memories, used) = budget::fit_to_budget(files, found.by_file, budget, sampled);
    store.note_use(used);
    if let Some((project, baseline)) = found.baseline.filter(|_| !store.database().is_read_only()) {
        // Like use, this is not worth waiting for.
        let _ = store
            .database()
            .write_if_free(&|reader| reader.put_hunk_baseline(project, &baseline));
    }
    Ok(DiffMemories {
        warnings,
        ..memories
    })
}

fn find(
    store: &Handle,
    reader: &Reader<'_>,
    scope: &Scope,
    change: &Change<'_>,
    options: &DiffOptions,
) -> Result<Found> {
    let config = &reader.config;
    let now = store.now();
    let filter = Filter {
        hides_candidates: !config.of(&scope.main).flag(catalog::INJECT_CANDIDATES),
        ..options.filter.clone()
    };
    let criteria = scope.criteria(config, &filter, now)?;
    let projects = scope.ids();
    let by_path = by_path::path_matches(reader, &projects, change.files)?;

    let nominator = Nominator {
        index: store.database().search_index(),
        reader,
        scope,
        now,
    };
    let mut gatherer = Gatherer::new(&nominator, &criteria);
    let mut evidence = Vec::new();
    for (index, chunk) in change.chunks.iter().enumerate() {
        store.watch.check()?;
        let on_file = by_path[chunk.file].iter().take(MAX_COMPARED_BY_PATH);
        let also = on_file.map(|each| (each.project, each.row)).collect();
        evidence.push(gatherer.gather(chunk, change.vectors.get(index), also)?);
    }

    let calibration = change.vectors.first().and_then(QueryVector::calibration);
    let scorer = Scorer::new(calibration.and_then(|calibration| calibration.spread(Script::Latin)));
    let main = scope
        .projects
        .iter()
        .find(|(_, name)| *name == scope.main)
        .map(|(id, _)| *id);
    let stored = main
        .map(|project| reader.hunk_baseline(project))
        .transpose()?
        .flatten();
    let mut baseline = Baseline::from_json(stored.as_deref());
    let nearness = evidence.iter().map(|found| {
        let rules = found.iter().filter(|(_, evidence)| evidence.is_rule);
        rules
            .map(|(row, evidence)| (*row, scorer.nearness(evidence)))
            .collect()
    });
    let by_meaning = evidence
        .iter()
        .flatten()
        .any(|(_, evidence)| evidence.cosine.is_some());
    let is_new = baseline.observe(
        short_hash(&change.chunks),
        &nearness.collect::<Vec<_>>(),
        by_meaning,
    );

    let mut selector = Selector {
        store,
        reader,
        projects: &projects,
        criteria: &criteria,
        verdicts: Verdicts::indexed(reader, projects.clone(), now)?,
        scorer: &scorer,
        baseline: &baseline,
        limit: options.limit,
        memories: HashMap::new(),
    };
    let labels = store.freshness_labeler(config);
    let mut by_file = Vec::new();
    for (index, diff) in change.files.iter().enumerate() {
        let chunks = change.chunks.iter().zip(&evidence);
        let mut chosen = selector.select(&FileFindings {
            diff,
            chore: chores::of_file(&change.chores[index]),
            by_path: &by_path[index],
            chunks: chunks.filter(|(chunk, _)| chunk.file == index).collect(),
        })?;
        chosen
            .iter_mut()
            .for_each(|(_, related)| labels.apply(&mut related.fragment));
        by_file.push(chosen);
    }
    Ok(Found {
        by_file,
        baseline: main.filter(|_| is_new).zip(Some(to_text(&baseline)?)),
    })
}

/// Tells one diff from a few dozen others, and is too short to confirm a guess at its text.
fn short_hash(chunks: &[Chunk]) -> u32 {
    let words: String = chunks.iter().map(|chunk| chunk.words.as_str()).collect();
    let [a, b, c, ..] = *blake3::hash(words.as_bytes()).as_bytes();
    u32::from_le_bytes([a, b, c, 0])
}
