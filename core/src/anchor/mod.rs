//! Code anchors: fingerprints the code that a fragment is about, and detects whether that code has
//! moved, changed or disappeared.

mod flat;
mod layout;
mod path_pattern;
mod tree;

use std::path::Path;

use self::flat::Fingerprint;
pub(crate) use self::layout::{differ_only_in_layout, interpolations, plain_code};
pub(crate) use self::path_pattern::PathPattern;

pub(crate) use self::tree::{Tree, within};
use crate::model::{FileRef, Fragment, Freshness, is_glob};
use crate::support::{Error, Result, Warning, quoted};

/// The shortest text to look for in other files once its own file is gone. Shorter text could match
/// by chance.
const MIN_LENGTH_IF_FILE_GONE: usize = 24;
/// The same minimum while its own file still exists, when a chance match is likelier than a move.
const MIN_LENGTH_IF_FILE_EXISTS: usize = 64;

/// Makes each path relative to the root, and fingerprints its text unless the caller supplied a
/// fingerprint.
pub(crate) fn anchor(files: &mut [FileRef], tree: Option<&Tree>) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    for file in files.iter_mut().filter(|file| !file.path.trim().is_empty()) {
        if tree.is_some() || !Path::new(&file.path).is_absolute() {
            file.path = relative(&file.path, tree.map(Tree::root))?;
        }
        let Some(tree) = tree.filter(|tree| {
            file.fingerprint.is_none() && !is_glob(&file.path) && !tree.is_folder(&file.path)
        }) else {
            continue;
        };
        file.fingerprint = fingerprint(file, tree);
        if file.fingerprint.is_none() {
            let message = format!(
                "{} is not text in {}, so changes to it will not be noticed",
                quoted(&file.to_string()),
                tree.root().display()
            );
            warnings.push(Warning::new("not_anchored", message));
        }
    }
    Ok(warnings)
}

pub(crate) fn is_fingerprint(text: &str) -> bool {
    Fingerprint::parse(text).is_some_and(|fingerprint| fingerprint.to_string() == text)
}

pub(crate) fn fingerprint(file: &FileRef, tree: &Tree) -> Option<String> {
    Some(
        tree.flat(&file.path)?
            .fingerprint(file.start_line.zip(file.end_line.or(file.start_line)))?
            .to_string(),
    )
}

/// The path relative to the root, with `/` separators. Fails for a path that leaves the root,
/// including through a symlink.
pub(crate) fn relative(path: &str, root: Option<&Path>) -> Result<String> {
    within(path.trim(), root).ok_or_else(|| {
        Error::invalid(format!(
            "{} lies outside the repository; give a path from its root",
            quoted(path)
        ))
    })
}

/// Sets the freshness of each anchored file, and the fragment's to the worst of them.
pub(crate) fn label(fragment: &mut Fragment, tree: &Tree) {
    for file in &mut fragment.files {
        if let Some(fingerprint) = file.fingerprint.as_deref().and_then(Fingerprint::parse) {
            let (freshness, location) = locate(file, &fingerprint, tree);
            file.freshness = Some(freshness);
            file.moved_to = location.map(|location| location.to_string());
        }
    }
    fragment.freshness = fragment
        .files
        .iter()
        .filter_map(|file| file.freshness)
        .max_by_key(|freshness| *freshness as u8);
}

/// Finds the fingerprinted text. Returns its freshness and, if it has moved, its new location.
fn locate(file: &FileRef, fingerprint: &Fingerprint, tree: &Tree) -> (Freshness, Option<FileRef>) {
    let matches_in = |path: &str| {
        let Some(flat) = tree.flat(path) else {
            return Vec::new();
        };
        let location = |lines: Option<(u32, u32)>| FileRef {
            start_line: lines.map(|lines| lines.0),
            end_line: lines.map(|lines| lines.1),
            ..FileRef::whole(path)
        };
        match file.start_line {
            Some(_) => flat
                .find(fingerprint)
                .into_iter()
                .map(|lines| location(Some(lines)))
                .collect(),
            None => flat
                .is_whole(fingerprint)
                .then(|| location(None))
                .into_iter()
                .collect(),
        }
    };
    let in_same_file = matches_in(&file.path);
    let exists = tree.is_file(&file.path);
    if in_same_file.iter().any(|location| {
        location.start_line
            == file
                .start_line
                .map(|line| line.saturating_add(fingerprint.leading_blank_lines))
    }) {
        return (Freshness::Fresh, None);
    }
    let distance = |location: &FileRef| {
        location
            .start_line
            .unwrap_or(0)
            .abs_diff(file.start_line.unwrap_or(0))
    };
    // If the file has fewer copies than it had, the remaining ones are probably the other copies,
    // not the anchored one after a move.
    let shifted = (in_same_file.len() >= fingerprint.copies as usize)
        .then(|| in_same_file.into_iter().min_by_key(distance))
        .flatten();
    let may_be_in_other_file = if exists {
        file.start_line.is_some() && fingerprint.length >= MIN_LENGTH_IF_FILE_EXISTS
    } else {
        fingerprint.length >= MIN_LENGTH_IF_FILE_GONE
    };
    let elsewhere = || {
        may_be_in_other_file
            .then(|| tree.search_other_files(&file.path, |other| matches_in(other).pop()))
            .flatten()
    };
    match shifted.or_else(elsewhere) {
        Some(location) => (Freshness::Moved, Some(location)),
        None if exists => (Freshness::Changed, None),
        None => (Freshness::Gone, None),
    }
}

/// For tests and fuzzing: whether spans taken from a text are found again in that text.
#[cfg(any(test, fuzzing))]
pub(crate) fn finds_its_own_lines(text: &str) -> bool {
    [false, true]
        .into_iter()
        .map(|is_indented| crate::anchor::flat::Flat::new(text, is_indented))
        .all(|flat| {
            (1..10)
                .filter_map(|line| flat.fingerprint(Some((line, line + 1))))
                .all(|fingerprint| fingerprint.copies > 0)
        })
}
