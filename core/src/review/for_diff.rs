//! The memories that bear on a change.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::diff::{FileChange, FileDiff};
use super::record::read_verdicts;
use super::{diff, markdown};
use crate::anchor::{PathPattern, within};
use crate::engine::{Handle, Purpose, Scope, Viewer};
use crate::model::{DERIVED, Filter, Fragment, GITHUB, QueryVector, Row};
use crate::recall;
use crate::recall::{HitThreshold, Query, Strictness};
use crate::settings::catalog;
use crate::storage::Reader;
use crate::support::{Result, Warning, limits};
use crate::text::analyzer::Terms;
use crate::text::query::query_terms;
use crate::text::tokens::estimate_tokens;

/// Pieces of hunks that are searched by meaning, which bounds the time. Matching by path covers every file regardless.
const MAX_PIECES: usize = 96;
const LINES_PER_PIECE: usize = 12;
const WORDS_PER_PIECE: usize = 48;
const CANDIDATES: usize = 12;
const MAX_BY_MEANING: usize = 4;
/// A memory's bearing is its cosine to a piece, plus the share of its own terms that the piece has.
const MIN_BEARING: f32 = 0.42;
/// The more pieces are tried, the likelier a match by chance.
const MORE_PER_DOUBLING: f32 = 0.025;
const MIN_SHARE_ALONE: f32 = 0.34;
const SAMPLED_NOTE: &str = "\nThe diff is large, so only a sample of it was compared by meaning. Every file was matched by path.\n";

word_enum! {
    /// How a memory was found to bear on a file.
    Link as "link" {
        Path = "path",
        Meaning = "meaning",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RelatedFragment {
    pub fragment: Fragment,
    pub by: Link,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ChangedFile {
    pub path: String,
    /// Set for a rename.
    pub old_path: Option<String>,
    pub change: FileChange,
    pub binary: bool,
    /// Best first.
    pub memories: Vec<RelatedFragment>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DiffMemories {
    /// Every file of the diff, in its order.
    pub files: Vec<ChangedFile>,
    /// The same for a comment or a prompt; empty if nothing bears on the change.
    pub markdown: String,
    /// Whether some of the hunks were not compared by meaning.
    pub sampled: bool,
    /// Memories for which the budget had no room.
    pub omitted: u64,
    pub warnings: Vec<Warning>,
}

/// A few changed lines of one file.
struct Piece {
    file: usize,
    /// Its words, with identifiers split, which the model reads better than code.
    query: String,
    /// With the lines around it.
    terms: Terms,
}

/// For each file, its memories with their scores.
type Found = Vec<Vec<(f32, Row, RelatedFragment)>>;

/// The decisions, conventions and verdicts that bear on each file of a unified diff, within a token budget for the Markdown.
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
    let (pieces, sampled) = pieces(&files);
    let queries: Vec<_> = pieces
        .iter()
        .map(|piece| piece.query.as_str())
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
        find_bearing(store, reader, &scope, &files, &pieces, vectors)
    })?;
    let (memories, used) = fit(files, found, budget, sampled);
    store.note_use(used);
    Ok(DiffMemories {
        warnings,
        ..memories
    })
}

fn find_bearing(
    store: &Handle,
    reader: &Reader<'_>,
    scope: &Scope,
    files: &[FileDiff],
    pieces: &[Piece],
    vectors: &[Vec<f32>],
) -> Result<Found> {
    let config = &reader.config;
    let now = store.now();
    let filter = Filter {
        hides_candidates: !config.of(&scope.main).flag(catalog::INJECT_CANDIDATES),

        ..Filter::new()
    };
    let criteria = scope.criteria(config, &filter, now)?;
    let labels = store.labels(config);
    let current_verdict: HashSet<Row> = read_verdicts(store, reader)?
        .verdicts
        .iter()
        .map(|stored| stored.record.row)
        .collect();
    let is_guidance = |row: Row, fragment: &Fragment| {
        let is_overruled = fragment.kind == "review"
            && fragment.metadata.contains_key("verdict")
            && !current_verdict.contains(&row);
        let is_chatter = is_comment(fragment) && required_terms(fragment).len() < 3;
        !is_overruled
            && !is_chatter
            && fragment.source.surface != DERIVED
            && !["session_summary", "tool_probability"].contains(&fragment.kind.as_str())
    };
    let mut found: Found = vec![Vec::new(); files.len()];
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
            let places: Vec<usize> = (0..files.len())
                .filter(|place| covers(&files[*place]))
                .collect();
            let record = if places.is_empty() {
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
                // A verdict is on one finding, and a decision on the file as a whole.
                let score = 2.0 + fragment.weight as f32 + f32::from(fragment.pinned)
                    - f32::from(fragment.kind == "review") * 1.6
                    - f32::from(is_comment(&fragment)) * 0.6;
                places.into_iter().for_each(|place| {
                    found[place].push((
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
    let least = MIN_BEARING + MORE_PER_DOUBLING * (pieces.len().max(1) as f32).log2();
    for (place, piece) in pieces.iter().enumerate() {
        let query = Query {
            terms: query_terms(&piece.query),
            vector: vectors.get(place).map(|vector| QueryVector::new(vector)),
            limit: CANDIDATES,
            threshold: HitThreshold::of(Strictness::Any),
            period: None,
        };
        for ranked in recall::rank_query(store, reader, scope, &criteria, &query)?.hits {
            let row = ranked.row;
            let fragment = ranked.hit.fragment;
            let own = &mut found[piece.file];
            let Some(score) = bearing(&fragment, ranked.hit.explain.similarity, piece, least)
                .filter(|_| is_guidance(row, &fragment))
            else {
                continue;
            };
            match own.iter_mut().find(|(_, known, _)| *known == row) {
                Some((known, ..)) => *known = known.max(score) + 0.1,
                // A dismissal for other files would read as leave to do the same in this one.
                None if !fragment.files.is_empty()
                    && fragment
                        .metadata
                        .get("verdict")
                        .is_some_and(|verdict| verdict == "dismissed") => {}
                None => own.push((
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
    for own in &mut found {
        own.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        let mut by_meaning = 0..MAX_BY_MEANING;
        own.retain(|(.., bearing)| bearing.by == Link::Path || by_meaning.next().is_some());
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

/// Code is long and a note is short, so what counts is how much of the note the code speaks of.
fn bearing(fragment: &Fragment, cosine: Option<f64>, piece: &Piece, least: f32) -> Option<f32> {
    let own = required_terms(fragment);
    let shared = own
        .iter()
        .filter(|term| {
            piece
                .terms
                .counts
                .binary_search_by_key(*term, |count| count.0)
                .is_ok()
        })
        .count();
    let share = shared as f32 / own.len().max(3) as f32;
    match cosine {
        Some(cosine) => Some(cosine as f32 + share).filter(|score| *score >= least),
        None => Some(2.0 * share).filter(|_| share >= MIN_SHARE_ALONE || shared >= 3),
    }
}

/// The pieces to search, taken from each file in turn, and whether any were left out.
fn pieces(files: &[FileDiff]) -> (Vec<Piece>, bool) {
    let of_file = |file: &FileDiff| {
        file.hunks
            .iter()
            .enumerate()
            .flat_map(|(number, hunk)| {
                (0..hunk.changed.len())
                    .step_by(LINES_PER_PIECE)
                    .map(move |first| (number, first))
            })
            .collect::<Vec<_>>()
    };
    let mut all: Vec<_> = files
        .iter()
        .map(of_file)
        .enumerate()
        .flat_map(|(file, places)| {
            places
                .into_iter()
                .enumerate()
                .map(move |(turn, place)| (turn, file, place))
        })
        .collect();
    // Reversed bits give the first, then the middle, then the quarters, so a sample covers a long file evenly.
    all.sort_by_key(|(turn, file, _)| (turn.reverse_bits(), *file));
    let piece = |(_, file, (hunk, first)): &(usize, usize, (usize, usize))| {
        let path = &files[*file].path;
        let hunk = &files[*file].hunks[*hunk];
        let code = hunk.changed[*first..]
            .iter()
            .take(LINES_PER_PIECE)
            .map(|line| &line[..line.floor_char_boundary(400)])
            .collect::<Vec<_>>()
            .join("\n");
        let mut words: Vec<String> = Vec::new();
        for word in pattern!(r"\p{Lu}?\p{Ll}{2,}|\p{Lu}{2,}|\p{Lo}+")
            .find_iter(&code)
            .map(|word| word.as_str().to_lowercase())
        {
            words.extend((!words.contains(&word) && words.len() < WORDS_PER_PIECE).then_some(word));
        }
        let around = &hunk.context[..hunk.context.floor_char_boundary(2000)];
        (!words.is_empty()).then(|| Piece {
            file: *file,
            query: words.join(" "),
            terms: Terms::of(&format!("{path}\n{code}\n{around}")),
        })
    };
    (
        all.iter().take(MAX_PIECES).filter_map(piece).collect(),
        all.len() > MAX_PIECES,
    )
}

/// Takes each file's best memory, then each one's second, while the Markdown fits. Returns the rows taken too.
fn fit(
    files: Vec<FileDiff>,
    found: Found,
    budget: usize,
    sampled: bool,
) -> (DiffMemories, Vec<Row>) {
    let note = if sampled { SAMPLED_NOTE } else { "" };
    let offered: usize = found.iter().map(Vec::len).sum();
    let mut room = budget.saturating_sub(estimate_tokens(note));
    // Unless all fit in full, room is kept for the line that counts the rest.
    let cost = |(file, own): (&FileDiff, &Vec<(f32, Row, RelatedFragment)>)| {
        let items = own
            .iter()
            .map(|(.., related)| estimate_tokens(&markdown::item(&related.fragment)));
        items.sum::<usize>()
            + usize::from(!own.is_empty()) * estimate_tokens(&markdown::heading(&file.path))
    };
    if files.iter().zip(&found).map(cost).sum::<usize>() > room {
        room = room.saturating_sub(estimate_tokens(&format!(
            "\n{}",
            recall::omission_line(offered, true)
        )));
    }
    let mut offers: Vec<_> = found
        .into_iter()
        .enumerate()
        .flat_map(|(file, own)| {
            own.into_iter()
                .enumerate()
                .map(move |(rank, (_, row, bearing))| (rank, file, row, bearing))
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
    for (_, place, row, bearing) in offers {
        let file = &mut files[place];
        let item = if used.contains(&row) {
            markdown::repeated_item(&bearing.fragment)
        } else {
            markdown::item(&bearing.fragment)
        };
        let heading = if file.memories.is_empty() {
            estimate_tokens(&markdown::heading(&file.path))
        } else {
            0
        };
        match room.checked_sub(heading + estimate_tokens(&item)) {
            Some(left) => {
                room = left;
                used.insert(row);
                file.memories.push(bearing);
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
