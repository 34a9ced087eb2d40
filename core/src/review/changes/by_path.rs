//! Finds the fragments whose files, folders or globs cover a changed file.

use std::collections::HashMap;

use crate::anchor::PathPattern;
use crate::model::{ProjectId, Row, is_glob};
use crate::review::diff::FileDiff;
use crate::storage::Reader;
use crate::support::Result;

/// A fragment that covers a changed file.
#[derive(Clone)]
pub struct PathMatch {
    pub project: ProjectId,
    pub row: Row,
    /// The folder or glob that covers the file. `None` if the fragment names the file itself.
    pub pattern: Option<String>,
}

/// The matches of each file, the latest first.
pub fn path_matches(
    reader: &Reader<'_>,
    projects: &[ProjectId],
    files: &[FileDiff<'_>],
) -> Result<Vec<Vec<PathMatch>>> {
    let paths = || {
        let files = files.iter().enumerate();
        files.flat_map(|(index, file)| {
            [&file.path]
                .into_iter()
                .chain(&file.old_path)
                .map(move |path| (index, path))
        })
    };
    // The files that each pattern covers, and whether it is the file's own path.
    let mut covered = HashMap::<String, Vec<(usize, bool)>>::new();
    for (index, path) in paths() {
        let folders = path
            .match_indices('/')
            .map(|(end, _)| &path[..end])
            .chain(["."]);
        for folder in folders {
            covered
                .entry(folder.to_owned())
                .or_default()
                .push((index, false));
        }
        covered.entry(path.clone()).or_default().push((index, true));
    }
    let mut found = vec![Vec::new(); files.len()];
    for project in projects.iter().copied() {
        reader.for_each_with_files(project, |row, named| {
            for pattern in named.iter().map(|file| file.path.trim_end_matches('/')) {
                if is_glob(pattern) && !covered.contains_key(pattern) {
                    let glob = PathPattern::new(pattern).ok();
                    let own = paths()
                        .filter(|(_, path)| glob.as_ref().is_some_and(|glob| glob.covers(path)));
                    covered.insert(
                        pattern.to_owned(),
                        own.map(|(index, _)| (index, false)).collect(),
                    );
                }
                for (index, is_exact) in covered.get(pattern).into_iter().flatten() {
                    let pattern = (!is_exact).then(|| pattern.to_owned());
                    found[*index].push(PathMatch {
                        project,
                        row,
                        pattern,
                    });
                }
            }
        })?;
    }
    for matches in &mut found {
        matches.sort_by_key(|each| (std::cmp::Reverse(each.row), each.pattern.is_some()));
        matches.dedup_by_key(|each| each.row);
    }
    Ok(found)
}
