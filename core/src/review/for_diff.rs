//! Finds the memories that are relevant to a diff.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::diff::{FileChange, FileDiff};
use super::record::read_verdicts;
use super::{diff, markdown};
use crate::anchor::{PathPattern, within};
use crate::engine::{Handle, Purpose, Scope, Viewer};
use crate::model::{DERIVED, Filter, Fragment, GITHUB, QueryVector, Row};
use crate::privacy::Rules;
use crate::recall;
use crate::recall::{HitThreshold, Query, Strictness};
use crate::settings::catalog;
use crate::storage::Reader;
use crate::support::{Result, Warning, limits};
use crate::text::analyzer::Terms;
use crate::text::query::query_terms;
use crate::text::tokens::estimate_tokens;

/// The most chunks of a diff that are searched by meaning, which bounds the time. Matching by path
/// covers every file regardless.
const MAX_CHUNKS: usize = 96;
const LINES_PER_CHUNK: usize = 12;
const WORDS_PER_CHUNK: usize = 48;
const CANDIDATES: usize = 12;
const MAX_BY_MEANING: usize = 4;
/// The minimum relevance: a memory's cosine to a chunk, plus the share of its terms that the chunk
/// contains.
const MIN_RELEVANCE: f32 = 0.37;
/// Raises that minimum each time the number of chunks doubles, since chance matches get likelier.
const MIN_RELEVANCE_PER_DOUBLING: f32 = 0.025;
/// The share of a memory's terms that makes it relevant when there are no vectors.
const MIN_SHARE_WITHOUT_VECTOR: f32 = 0.34;

const SAMPLED_NOTE: &str = "\nThe diff is large, so only a sample of it was compared by \
    meaning. Every file was matched by path.\n";

word_enum! {
    /// How a memory was matched to a file.
    Link as "link" {
        /// One of the memory's files, folders or globs covers the file.
        Path = "path",
        /// The memory's text is similar to the changed lines.
        Meaning = "meaning",
    }
}

/// A memory that is relevant to a changed file.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RelatedFragment {
    /// The memory, such as a decision, a convention or a verdict.
    pub fragment: Fragment,
    /// Whether it was matched by path or by meaning.
    pub by: Link,
}

/// One file of a diff, with its relevant memories.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ChangedFile {
    /// The file's path after the change or, if it was deleted, before.
    pub path: String,
    /// The previous path, if the file was renamed.
    pub old_path: Option<String>,
    /// What the diff does to the file.
    pub change: FileChange,
    /// Whether the diff marks the file as binary.
    pub binary: bool,
    /// The relevant memories that fit the budget, best first.
    pub memories: Vec<RelatedFragment>,
}

/// The memories that are relevant to a diff, by file.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DiffMemories {
    /// Every file of the diff, in its order.
    pub files: Vec<ChangedFile>,
    /// The memories as Markdown, for a comment or a prompt. Empty if there are none.
    pub markdown: String,
    /// Whether some of the hunks were not compared by meaning.
    pub sampled: bool,
    /// How many memories did not fit the budget. A memory counts once for each file.
    pub omitted: u64,
    /// Problems that did not fail the call, such as a fallback to keyword matching.
    pub warnings: Vec<Warning>,
}

/// A few changed lines of one file.
struct Chunk {
    file: usize,
    /// The words of those lines, with identifiers split up, since the model handles words better
    /// than code.
    query: String,
    /// The terms of those lines, of the hunk's context and of the file's path.
    terms: Terms,
}

/// For each file, its memories with their scores.
type MatchesByFile = Vec<Vec<(f32, Row, RelatedFragment)>>;

/// The decisions, conventions and verdicts that are relevant to each file of a unified diff.
/// `budget` limits the Markdown, in tokens.
pub fn for_diff(store: &Handle, diff: &str, budget: Option<usize>) -> Result<DiffMemories> {
    let mut files = diff::parse(diff)?;
    let config = store.current_config()?;
    let mut warnings = Vec::new();
    let project = store.project_name(&config, None)?;
    for file in files
        .iter_mut()
        .filter(|file| file.path.starts_with(['.', '/']))
    {
        file.path = within(&file.path, store.root_for(&config, &project))
            .unwrap_or(std::mem::take(&mut file.path));
    }
    let budget = limits::at_least_one("budget", budget)?
        .or(config.of(&project).count(catalog::RECALL_BUDGET))
        .unwrap_or(0);
    let mut scope = store
        .database()
        .read(|reader| store.scope_for(reader, &Filter::new(), true, Purpose::Context))?;
    scope.viewer = Viewer::by_default(&config, &project);
    warnings.extend(scope.refusal.take());
    let (chunks, sampled) = chunks(&files, &config.rules);
    let queries: Vec<_> = chunks
        .iter()
        .map(|chunk| chunk.query.as_str())
        .filter(|_| !scope.projects.is_empty())
        .collect();
    let vectors = store.query_vectors(
        &config,
        &queries,
        "the hunks were compared by keywords alone",
        &mut warnings,
    )?;
    let found = store.database().read(|reader| {
        let vectors = if reader.config.model.id == config.model.id {
            &vectors[..]
        } else {
            &[]
        };
        find_related(store, reader, &scope, &files, &chunks, vectors)
    })?;
    let (memories, used) = fit_to_budget(files, found, budget, sampled);
    store.note_use(used);
    Ok(DiffMemories {
        warnings,
        ..memories
    })
}

/// Finds each file's memories, by path and then by meaning.
fn find_related(
    store: &Handle,
    reader: &Reader<'_>,
    scope: &Scope,
    files: &[FileDiff],
    chunks: &[Chunk],
    vectors: &[QueryVector],
) -> Result<MatchesByFile> {
    let config = &reader.config;
    let now = store.now();
    let filter = Filter {
        hides_candidates: !config.of(&scope.main).flag(catalog::INJECT_CANDIDATES),
        ..Filter::new()
    };
    let criteria = scope.criteria(config, &filter, now)?;
    let labels = store.freshness_labeler(config);
    let current_verdict_rows: HashSet<Row> = read_verdicts(store, reader)?
        .verdicts
        .iter()
        .map(|stored| stored.record.row)
        .collect();
    let is_guidance = |row: Row, fragment: &Fragment| {
        let is_outdated_verdict = fragment.kind == "review"
            && fragment.metadata.contains_key("verdict")
            && !current_verdict_rows.contains(&row);
        let is_chatter = is_comment(fragment) && required_terms(fragment).len() < 3;
        !is_outdated_verdict
            && !is_chatter
            && fragment.source.surface != DERIVED
            && !["session_summary", "tool_probability"].contains(&fragment.kind.as_str())
    };
    let mut found: MatchesByFile = vec![Vec::new(); files.len()];
    let mut patterns = HashMap::new();
    for project in scope.ids() {
        for (row, named) in reader.files_by_row(project)? {
            let mut covers = |file: &FileDiff| {
                named.iter().any(|named| {
                    let pattern = patterns
                        .entry(named.path.clone())
                        .or_insert_with(|| PathPattern::new(&named.path).ok());
                    pattern.as_ref().is_some_and(|pattern| {
                        [&file.path]
                            .into_iter()
                            .chain(&file.old_path)
                            .any(|path| pattern.covers(path))
                    })
                })
            };
            let indices: Vec<usize> = (0..files.len())
                .filter(|index| covers(&files[*index]))
                .collect();
            let record = if indices.is_empty() {
                None
            } else {
                reader
                    .matching_records(&[project], &criteria, now, &[row])?
                    .pop()
            };
            if let Some(mut fragment) = record
                .map(|record| record.fragment)
                .filter(|fragment| is_guidance(row, fragment))
            {
                labels.apply(&mut fragment);
                // Verdicts rank lower: a verdict concerns one finding, and a decision the whole
                // file.
                let score = 2.0 + fragment.weight as f32 + f32::from(fragment.pinned)
                    - f32::from(fragment.kind == "review") * 1.6
                    - f32::from(is_comment(&fragment)) * 0.6;
                indices.into_iter().for_each(|index| {
                    found[index].push((
                        score,
                        row,
                        RelatedFragment {
                            fragment: fragment.clone(),
                            by: Link::Path,
                        },
                    ))
                });
            }
        }
    }
    let min_relevance =
        MIN_RELEVANCE + MIN_RELEVANCE_PER_DOUBLING * (chunks.len().max(1) as f32).log2();
    for (index, chunk) in chunks.iter().enumerate() {
        let query = Query {
            terms: query_terms(&chunk.query),
            vector: vectors.get(index).cloned(),
            limit: CANDIDATES,
            threshold: HitThreshold::of(Strictness::Any),
            period: None,
        };
        for ranked in recall::rank_query(store, reader, scope, &criteria, &query)?.hits {
            let row = ranked.row;
            let fragment = ranked.hit.fragment;
            let matches = &mut found[chunk.file];
            let Some(score) = relevance(
                &fragment,
                ranked.hit.explain.similarity,
                chunk,
                min_relevance,
            )
            .filter(|_| is_guidance(row, &fragment)) else {
                continue;
            };
            match matches.iter_mut().find(|(_, known, _)| *known == row) {
                Some((known, ..)) => *known = known.max(score) + 0.1,
                // A dismissal for other files would read as permission to do the same in this one.
                None if !fragment.files.is_empty()
                    && fragment
                        .metadata
                        .get("verdict")
                        .is_some_and(|verdict| verdict == "dismissed") => {}
                None => matches.push((
                    score,
                    row,
                    RelatedFragment {
                        fragment,
                        by: Link::Meaning,
                    },
                )),
            }
        }
    }
    for matches in &mut found {
        matches.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        let mut by_meaning = 0..MAX_BY_MEANING;
        matches.retain(|(.., related)| related.by == Link::Path || by_meaning.next().is_some());
    }
    Ok(found)
}

fn is_comment(fragment: &Fragment) -> bool {
    fragment.source.surface == GITHUB
}

fn required_terms(fragment: &Fragment) -> Vec<u64> {
    query_terms(&fragment.content)
        .into_iter()
        .filter(|term| term.is_required)
        .map(|term| term.id)
        .collect()
}

/// A memory's relevance to a chunk, if it is high enough. Code is long and a note is short, so this
/// measures how much of the note appears in the code.
fn relevance(
    fragment: &Fragment,
    cosine: Option<f64>,
    chunk: &Chunk,
    min_relevance: f32,
) -> Option<f32> {
    let terms = required_terms(fragment);
    let shared = terms
        .iter()
        .filter(|term| {
            chunk
                .terms
                .counts
                .binary_search_by_key(*term, |count| count.0)
                .is_ok()
        })
        .count();
    let share = shared as f32 / terms.len().max(3) as f32;
    match cosine {
        Some(cosine) => Some(cosine as f32 + share).filter(|score| *score >= min_relevance),
        None => Some(2.0 * share).filter(|_| share >= MIN_SHARE_WITHOUT_VECTOR || shared >= 3),
    }
}

/// The chunks to search, taken from each file in turn, and whether any were left out.
fn chunks(files: &[FileDiff], rules: &Rules) -> (Vec<Chunk>, bool) {
    let of_file = |file: &FileDiff| {
        file.hunks
            .iter()
            .enumerate()
            .flat_map(|(number, hunk)| {
                (0..hunk.changed.len())
                    .step_by(LINES_PER_CHUNK)
                    .map(move |first| (number, first))
            })
            .collect::<Vec<_>>()
    };
    let mut all: Vec<_> = files
        .iter()
        .map(of_file)
        .enumerate()
        .flat_map(|(file, indices)| {
            indices
                .into_iter()
                .enumerate()
                .map(move |(ordinal, index)| (ordinal, file, index))
        })
        .collect();
    // Sorting by reversed bits gives the first chunk, then the middle one, then the quarters, so a
    // sample covers a long file evenly.
    all.sort_by_key(|(ordinal, file, _)| (ordinal.reverse_bits(), *file));
    let chunk = |(_, file, (hunk, first)): &(usize, usize, (usize, usize))| {
        let path = &files[*file].path;
        let hunk = &files[*file].hunks[*hunk];
        let code = hunk.changed[*first..]
            .iter()
            .take(LINES_PER_CHUNK)
            .map(|line| &line[..line.floor_char_boundary(400)])
            .collect::<Vec<_>>()
            .join("\n");
        // The words may go to a server, and once they are split no rule would know a secret.
        let masked = rules.redactor().text(&code);
        let mut words: Vec<String> = Vec::new();
        for word in pattern!(r"\p{Lu}?\p{Ll}{2,}|\p{Lu}{2,}|\p{Lo}+")
            .find_iter(&masked)
            .map(|word| word.as_str().to_lowercase())
        {
            if !words.contains(&word) && words.len() < WORDS_PER_CHUNK {
                words.push(word);
            }
        }
        let around = &hunk.context[..hunk.context.floor_char_boundary(2000)];
        (!words.is_empty()).then(|| Chunk {
            file: *file,
            query: words.join(" "),
            terms: Terms::as_written(&format!("{path}\n{code}\n{around}")),
        })
    };
    (
        all.iter().take(MAX_CHUNKS).filter_map(chunk).collect(),
        all.len() > MAX_CHUNKS,
    )
}

/// Takes each file's best memory, then each one's second, while the Markdown fits. Returns the rows
/// taken too.
fn fit_to_budget(
    files: Vec<FileDiff>,
    found: MatchesByFile,
    budget: usize,
    sampled: bool,
) -> (DiffMemories, Vec<Row>) {
    let note = if sampled { SAMPLED_NOTE } else { "" };
    let offered: usize = found.iter().map(Vec::len).sum();
    let mut remaining = budget.saturating_sub(estimate_tokens(note));
    // If not everything fits, reserve space for the line that counts the omissions.
    let cost = |(file, matches): (&FileDiff, &Vec<(f32, Row, RelatedFragment)>)| {
        let items = matches
            .iter()
            .map(|(.., related)| estimate_tokens(&markdown::item(&related.fragment)));
        items.sum::<usize>()
            + usize::from(!matches.is_empty()) * estimate_tokens(&markdown::heading(&file.path))
    };
    if files.iter().zip(&found).map(cost).sum::<usize>() > remaining {
        remaining = remaining.saturating_sub(estimate_tokens(&format!(
            "\n{}",
            recall::omission_line(offered, true)
        )));
    }
    let mut offers: Vec<_> = found
        .into_iter()
        .enumerate()
        .flat_map(|(file, matches)| {
            matches
                .into_iter()
                .enumerate()
                .map(move |(rank, (_, row, related))| (rank, file, row, related))
        })
        .collect();
    offers.sort_by_key(|(rank, file, ..)| (*rank, *file));
    let changed = |file: FileDiff| ChangedFile {
        path: file.path,
        old_path: file.old_path,
        change: file.change,
        binary: file.is_binary,
        memories: Vec::new(),
    };
    let mut files = files.into_iter().map(changed).collect::<Vec<_>>();
    let mut used = HashSet::new();
    let mut omitted = 0;
    for (_, index, row, related) in offers {
        let file = &mut files[index];
        let item = if used.contains(&row) {
            markdown::repeated_item(&related.fragment)
        } else {
            markdown::item(&related.fragment)
        };
        let heading = if file.memories.is_empty() {
            estimate_tokens(&markdown::heading(&file.path))
        } else {
            0
        };
        match remaining.checked_sub(heading + estimate_tokens(&item)) {
            Some(left) => {
                remaining = left;
                used.insert(row);
                file.memories.push(related);
            }
            None => omitted += 1,
        }
    }
    let mut text = String::new();
    let mut shown = HashSet::new();
    for file in files.iter().filter(|file| !file.memories.is_empty()) {
        text += &markdown::heading(&file.path);
        for RelatedFragment { fragment, .. } in &file.memories {
            text += &if shown.insert(&fragment.id) {
                markdown::item(fragment)
            } else {
                markdown::repeated_item(fragment)
            };
        }
    }
    if omitted > 0 && !text.is_empty() {
        text += &format!("\n{}", recall::omission_line(omitted as usize, true));
    }
    let markdown = if text.is_empty() {
        text
    } else {
        format!("{}{note}", text.trim_start())
    };
    (
        DiffMemories {
            files,
            markdown,
            sampled,
            omitted,
            warnings: Vec::new(),
        },
        used.into_iter().collect(),
    )
}
