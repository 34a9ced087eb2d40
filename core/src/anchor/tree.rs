//! Reads a working tree lazily for one call, and never outside its root.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::flat::Flat;
use super::layout::is_indented;

const MAX_FILE_BYTES: u64 = 8 << 20;
/// The most bytes that a quick search reads to find text that has left its file. A thorough search,
/// as for the report on stale fragments, has no limit.
const QUICK_SEARCH_BYTES: usize = 4 << 20;
/// The most directory entries that a quick search visits.
const QUICK_SEARCH_ENTRIES: usize = 20_000;

/// A working tree, with a cache of the files that have been read.
pub struct Tree {
    root: PathBuf,
    is_thorough: bool,
    flats: RefCell<HashMap<String, Option<Rc<Flat>>>>,
    bytes_read: Cell<usize>,
    paths: OnceCell<Vec<String>>,
}

/// The path relative to `root`, or `None` if it lies outside `root`. The file need not exist.
pub fn within(path: &str, root: Option<&Path>) -> Option<String> {
    let path = path.replace('\\', "/");
    let is_absolute = path.starts_with('/') || path.get(1..3) == Some(":/");
    let canonical = |path: &Path| {
        path.ancestors().find_map(|part| {
            Some(
                part.canonicalize()
                    .ok()?
                    .join(path.strip_prefix(part).ok()?),
            )
        })
    };
    let inside = match is_absolute {
        true => canonical(Path::new(&path))?
            .strip_prefix(root?)
            .ok()?
            .to_str()?
            .replace('\\', "/"),
        false => path.clone(),
    };
    let mut parts = Vec::new();
    for part in inside.split('/').filter(|part| !["", "."].contains(part)) {
        if part == ".." {
            _ = parts.pop()?
        } else {
            parts.push(part)
        }
    }
    let inside = if parts.is_empty() {
        ".".to_owned()
    } else {
        parts.join("/")
    };
    root.is_none_or(|root| {
        canonical(&root.join(&inside)).is_some_and(|canonical| canonical.starts_with(root))
    })
    .then_some(inside)
}

impl Tree {
    /// `root` must be a canonical path. `is_thorough` lifts the limits on searching other files.
    pub fn new(root: &Path, is_thorough: bool) -> Self {
        Self {
            root: root.to_owned(),
            is_thorough,
            flats: RefCell::default(),
            bytes_read: Cell::new(0),
            paths: OnceCell::new(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn metadata(&self, path: &str) -> Option<std::fs::Metadata> {
        self.root
            .join(within(path, Some(&self.root))?)
            .metadata()
            .ok()
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.metadata(path).is_some_and(|found| found.is_file())
    }

    pub fn is_folder(&self, path: &str) -> bool {
        self.metadata(path).is_some_and(|found| found.is_dir())
    }

    pub fn text(&self, path: &str) -> Option<String> {
        self.metadata(path)
            .filter(|found| found.is_file() && found.len() <= MAX_FILE_BYTES)?;
        let bytes = std::fs::read(self.root.join(within(path, Some(&self.root))?)).ok()?;
        self.bytes_read.set(self.bytes_read.get() + bytes.len());
        Some(crate::support::decode_code(&bytes).into_owned())
    }

    pub(super) fn flat(&self, path: &str) -> Option<Rc<Flat>> {
        self.flats
            .borrow_mut()
            .entry(path.to_owned())
            .or_insert_with(|| Some(Rc::new(Flat::new(&self.text(path)?, is_indented(path)))))
            .clone()
    }

    /// Returns the first result of `check` on the other files with the same extension or stem that
    /// git does not ignore. Files with the same stem come first, then those in the same folder.
    pub(super) fn search_other_files<T>(
        &self,
        path: &str,
        check: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        let all = self.paths.get_or_init(|| {
            let walk = ignore::WalkBuilder::new(&self.root)
                .require_git(false)
                .git_global(false)
                .build()
                .flatten();
            let files = walk
                .take(if self.is_thorough {
                    usize::MAX
                } else {
                    QUICK_SEARCH_ENTRIES
                })
                .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
            files
                .filter_map(|entry| {
                    Some(
                        entry
                            .path()
                            .strip_prefix(&self.root)
                            .ok()?
                            .to_str()?
                            .replace('\\', "/"),
                    )
                })
                .collect()
        });
        let original = Path::new(path);
        let mut others: Vec<_> = all
            .iter()
            .map(Path::new)
            .filter(|other| {
                *other != original
                    && (other.extension() == original.extension()
                        || other.file_stem() == original.file_stem())
            })
            .collect();
        others.sort_by_key(|other| {
            (
                other.file_stem() != original.file_stem(),
                other.parent() != original.parent(),
                *other,
            )
        });
        let is_within_budget = |other: &&str| {
            self.is_thorough
                || self.bytes_read.get() < QUICK_SEARCH_BYTES
                || self.flats.borrow().contains_key(*other)
        };
        others
            .into_iter()
            .filter_map(Path::to_str)
            .filter(is_within_budget)
            .find_map(check)
    }
}
