//! Code anchors: a fingerprint of the text that a fragment is about, and what has become of that text.

mod flat;
mod layout;
mod path_pattern;
mod tree;

use std::path::Path;

use self::flat::Fingerprint;
pub(crate) use self::layout::plain_code;
pub(crate) use self::path_pattern::PathPattern;
use self::path_pattern::is_glob;
pub(crate) use self::tree::{Tree, within};
use crate::model::{FileRef, Fragment, Freshness};
use crate::support::{Error, Result, Warning, quoted};

/// Anything shorter could stand in another file by chance. That is likelier than a move while its own file is still there.
const MIN_DISTINCT: usize = 24;
const MIN_TO_LEAVE_FILE: usize = 64;

/// Makes each path relative to the root, and fingerprints its text unless the caller brought a fingerprint.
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

/// The path from the root, with `/` between its parts. One that leaves the root is refused, through a link too.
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
            let (freshness, place) = locate(file, &fingerprint, tree);
            file.freshness = Some(freshness);
            file.moved_to = place.map(|place| place.to_string());
        }
    }
    fragment.freshness = fragment
        .files
        .iter()
        .filter_map(|file| file.freshness)
        .max_by_key(|freshness| *freshness as u8);
}

fn locate(file: &FileRef, fingerprint: &Fingerprint, tree: &Tree) -> (Freshness, Option<FileRef>) {
    let places_in = |path: &str| {
        let Some(flat) = tree.flat(path) else {
            return Vec::new();
        };
        let place = |lines: Option<(u32, u32)>| FileRef {
            start_line: lines.map(|lines| lines.0),
            end_line: lines.map(|lines| lines.1),
            ..FileRef::whole(path)
        };
        match file.start_line {
            Some(_) => flat
                .find(fingerprint)
                .into_iter()
                .map(|lines| place(Some(lines)))
                .collect(),
            None => flat
                .is_whole(fingerprint)
                .then(|| place(None))
                .into_iter()
                .collect(),
        }
    };
    let own = places_in(&file.path);
    let exists = tree.is_file(&file.path);
    if own.iter().any(|place| {
        place.start_line
            == file
                .start_line
                .map(|line| line.saturating_add(fingerprint.lead))
    }) {
        return (Freshness::Fresh, None);
    }
    // With fewer copies than there were, the ones that are left are likely the others.
    let distance = |place: &FileRef| {
        place
            .start_line
            .unwrap_or(0)
            .abs_diff(file.start_line.unwrap_or(0))
    };
    let shifted = (own.len() >= fingerprint.copies as usize)
        .then(|| own.into_iter().min_by_key(distance))
        .flatten();
    let may_have_left = if exists {
        file.start_line.is_some() && fingerprint.length >= MIN_TO_LEAVE_FILE
    } else {
        fingerprint.length >= MIN_DISTINCT
    };
    let elsewhere = || {
        may_have_left
            .then(|| tree.search_beside(&file.path, |other| places_in(other).pop()))
            .flatten()
    };
    match shifted.or_else(elsewhere) {
        Some(place) => (Freshness::Moved, Some(place)),
        None if exists => (Freshness::Changed, None),
        None => (Freshness::Gone, None),
    }
}

/// Whether a span of a file is found again in that file.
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
