//! Fits the memories for a diff into a budget, as Markdown.

use std::collections::HashSet;

use super::markdown;
use super::results::{ChangedFile, DiffMemories, RelatedFragment};
use crate::model::Row;
use crate::recall;
use crate::review::diff::FileDiff;
use crate::text::tokens::estimate_tokens;

const SAMPLED_NOTE: &str = "\nThe diff is large, so only a sample of it was compared by \
    meaning. Every file was matched by path.\n";

/// Takes each file's best memory, then each one's second, while the Markdown fits. Returns the rows
/// taken too.
pub fn fit_to_budget(
    files: Vec<FileDiff<'_>>,
    found: Vec<Vec<(Row, RelatedFragment)>>,
    budget: usize,
    sampled: bool,
) -> (DiffMemories, Vec<Row>) {
    let note = if sampled { SAMPLED_NOTE } else { "" };
    let offered: usize = found.iter().map(Vec::len).sum();
    let mut remaining = budget.saturating_sub(estimate_tokens(note));
    // If not everything fits, reserve space for the line that counts the omissions.
    let cost = |(file, matches): (&FileDiff<'_>, &Vec<(Row, RelatedFragment)>)| {
        let items = matches
            .iter()
            .map(|(.., related)| estimate_tokens(&markdown::item(related)));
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
                .map(move |(rank, (row, related))| (rank, file, row, related))
        })
        .collect();
    offers.sort_by_key(|(rank, file, ..)| (*rank, *file));
    let changed = |file: FileDiff<'_>| ChangedFile {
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
            markdown::repeated_item(&related)
        } else {
            markdown::item(&related)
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
        for related in &file.memories {
            text += &if shown.insert(&related.fragment.id) {
                markdown::item(related)
            } else {
                markdown::repeated_item(related)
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
