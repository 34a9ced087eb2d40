//! Cuts a diff into chunks, and turns each into a search.

use std::collections::HashMap;

use super::chores::Chore;
use super::concepts;
use super::results::DiffHunk;
use crate::privacy::Rules;
use crate::review::diff::{FileDiff, Hunk, Mark, marked_lines};
use crate::text::analyzer::Terms;
use crate::text::query::{QueryTerm, query_terms};

/// The most chunks of a diff that are searched, which bounds the time. Matching by path covers every
/// file regardless.
const MAX_CHUNKS: usize = 96;
const CHANGED_LINES_PER_CHUNK: usize = 30;
const MAX_LINE_BYTES: usize = 400;
const MAX_CONTEXT_BYTES: usize = 2000;
const MAX_EMBEDDED_WORDS: usize = 64;
const MAX_TERMS: usize = 256;

/// How much a term counts, by where it is. One in an added line or in the path counts as 1.
const REMOVED_WEIGHT: f32 = 0.5;
const CONTEXT_WEIGHT: f32 = 0.5;
const PATH_CONCEPT_WEIGHT: f32 = 2.0;
const CODE_CONCEPT_WEIGHT: f32 = 0.75;

/// Some lines of one hunk.
pub struct Chunk {
    pub file: usize,
    pub place: DiffHunk,
    /// The words of the path and the changed lines, with identifiers split up, since the model
    /// handles words better than code.
    pub words: String,
    /// The terms that the diff itself has come first, and those of its concepts follow.
    pub terms: Vec<QueryTerm>,
    pub literal_terms: usize,
}

struct Part<'a> {
    hunk: usize,
    first_line: u32,
    body: &'a str,
}

fn parts<'a>(index: usize, hunk: &Hunk<'a>) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    let mut rest = hunk.body;
    let mut line_number = hunk.start;
    while !rest.is_empty() {
        let first_line = line_number;
        let (mut length, mut changed) = (0, 0);
        for line in rest.split_inclusive('\n') {
            changed += usize::from(line.starts_with(['+', '-']));
            if changed > CHANGED_LINES_PER_CHUNK {
                break;
            }
            length += line.len();
            line_number = line_number.saturating_add(u32::from(!line.starts_with(['-', '\\'])));
        }
        let body;
        (body, rest) = rest.split_at(length);
        parts.extend((changed > 0).then_some(Part {
            hunk: index,
            first_line,
            body,
        }));
    }
    parts
}

/// The chunks to search, taken from each file in turn, and whether any were left out.
pub fn chunks(
    files: &[FileDiff<'_>],
    chores: &[Vec<Option<Chore>>],
    rules: &Rules,
) -> (Vec<Chunk>, bool) {
    let mut all = Vec::new();
    for (file, (diff, chores)) in files.iter().zip(chores).enumerate() {
        let hunks = diff
            .hunks
            .iter()
            .enumerate()
            .filter(|(index, _)| chores[*index].is_none());
        let own = hunks.flat_map(|(index, hunk)| parts(index, hunk));
        all.extend(own.enumerate().map(|(ordinal, part)| (ordinal, file, part)));
    }
    // Sorting by reversed bits gives the first chunk, then the middle one, then the quarters, so a
    // sample covers a long file evenly.
    all.sort_by_key(|(ordinal, file, _)| (ordinal.reverse_bits(), *file));
    let sample = all.iter().take(MAX_CHUNKS);
    let chunks = sample.filter_map(|(_, file, part)| chunk(*file, &files[*file], part, rules));
    (chunks.collect(), all.len() > MAX_CHUNKS)
}

/// Where the changed lines of a whole hunk are.
pub fn place_of(index: usize, hunk: &Hunk<'_>) -> DiffHunk {
    place(&Part {
        hunk: index,
        first_line: hunk.start,
        body: hunk.body,
    })
}

fn place(part: &Part<'_>) -> DiffHunk {
    let mut line = part.first_line;
    let mut changed = None;
    for (mark, _) in marked_lines(part.body) {
        if mark != Mark::Context {
            changed = Some((changed.map_or(line, |(first, _)| first), line));
        }
        line = line.saturating_add(u32::from(mark != Mark::Removed));
    }
    let (start_line, end_line) = changed.unwrap_or((part.first_line, part.first_line));
    DiffHunk {
        index: part.hunk,
        start_line,
        end_line,
    }
}

fn chunk(file: usize, diff: &FileDiff<'_>, part: &Part<'_>, rules: &Rules) -> Option<Chunk> {
    // The words may go to a server, and once they are split no rule would know a secret.
    let text = |wanted: Mark, max_bytes: usize| {
        let mut text = String::new();
        for (_, line) in marked_lines(part.body).filter(|(mark, _)| *mark == wanted) {
            if text.len() > max_bytes {
                break;
            }
            text.extend([&line[..line.floor_char_boundary(MAX_LINE_BYTES)], "\n"]);
        }
        rules.redactor().text(&text)
    };
    let added = text(Mark::Added, usize::MAX);
    let removed = text(Mark::Removed, usize::MAX);
    let heading = diff.hunks[part.hunk].heading();
    let context = text(Mark::Context, MAX_CONTEXT_BYTES)
        + &heading[..heading.floor_char_boundary(MAX_LINE_BYTES)];
    let path = &diff.path[..diff.path.floor_char_boundary(MAX_LINE_BYTES)];

    let word = pattern!(r"\p{Lu}?\p{Ll}{2,}|\p{Lu}{2,}|\p{Lo}+");
    if !word.is_match(&added) && !word.is_match(&removed) {
        return None;
    }
    let mut words: Vec<String> = Vec::new();
    for found in [path, &added, &removed]
        .into_iter()
        .flat_map(|text| word.find_iter(text))
    {
        let found = found.as_str().to_lowercase();
        if words.len() < MAX_EMBEDDED_WORDS && !words.contains(&found) {
            words.push(found);
        }
    }

    let mut terms = WeightedTerms::default();
    for (text, weight) in [
        (path, 1.0),
        (&added, 1.0),
        (&removed, REMOVED_WEIGHT),
        (&context, CONTEXT_WEIGHT),
    ] {
        terms.add_literal(text, weight);
    }
    let literal_terms = terms.terms.len();
    terms.add_concepts(&concepts::of_path(path), PATH_CONCEPT_WEIGHT);
    terms.add_concepts(&concepts::of_code(&added), CODE_CONCEPT_WEIGHT);
    Some(Chunk {
        file,
        place: place(part),
        words: words.join(" "),
        terms: terms.terms,
        literal_terms,
    })
}

#[derive(Default)]
struct WeightedTerms {
    terms: Vec<QueryTerm>,
    positions: HashMap<u64, usize>,
}

impl WeightedTerms {
    fn weight_of(&mut self, term: QueryTerm) -> &mut f32 {
        let position = *self.positions.entry(term.id).or_insert(self.terms.len());
        if position == self.terms.len() {
            self.terms.push(QueryTerm {
                weight: 0.0,
                ..term
            });
        }
        &mut self.terms[position].weight
    }

    /// A term keeps its highest weight, and counts for more if it is repeated.
    fn add_literal(&mut self, text: &str, weight: f32) {
        let counts = Terms::as_written(text).counts;
        for term in query_terms(text) {
            if self.terms.len() >= MAX_TERMS {
                break;
            }
            let found = counts.binary_search_by_key(&term.id, |(id, _)| *id);
            let count = found.map_or(1, |position| counts[position].1);
            let weight = weight * term.weight * (1.0 + 0.5 * f32::from(count).ln());
            let known = self.weight_of(term);
            *known = known.max(weight);
        }
    }

    fn add_concepts(&mut self, words: &str, weight: f32) {
        for term in query_terms(words) {
            *self.weight_of(term) += weight;
        }
    }
}
