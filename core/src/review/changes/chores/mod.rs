//! Recognises changes that need no review rule: lock files, version bumps, typos and formatting.

mod formatting;
mod imports;

use self::formatting::{is_likely_reformatted, is_reformatted};
use self::imports::Imports;
use crate::review::diff::{FileChange, FileDiff, Hunk, Mark, marked_lines};

/// A larger hunk is not examined.
const MAX_HUNK_BYTES: usize = 1 << 20;

/// A file with this many reformatted hunks has been through a formatter.
const MIN_REFORMATTED_HUNKS: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Chore {
    /// It changes only the layout, so nothing bears on it.
    Formatting,
    /// Only a memory that names this very file bears on it.
    Routine,
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_generated(path: &str) -> bool {
    pattern!(
        r"(?ix) \.(?:lock|lockb|lockfile|min\.js|min\.css|js\.map|css\.map)$ | [-.]lock\.(?:json|ya?ml|hcl|toml)$
        | ^(?:go\.sum|go\.work\.sum|npm-shrinkwrap\.json|package\.resolved|cartfile\.resolved)$"
    )
    .is_match(name_of(path))
}

/// Whether the file is one in which a changed number is most likely a version.
fn is_manifest(path: &str) -> bool {
    let by_name = pattern!(
        r"(?ix) ^(?: package\.json | composer\.json | deno\.jsonc? | cargo\.toml | pyproject\.toml
        | setup\.(?:py|cfg) | pipfile | (?:.*[-_.])?(?:requirements|constraints).*\.(?:txt|in) | go\.mod
        | gemfile | podfile | .*\.(?:gemspec|podspec|csproj|props|gradle|gradle\.kts) | pom\.xml
        | gradle.*\.properties | .*versions\.toml | package\.swift | pubspec\.yaml | mix\.exs | chart\.yaml
        | (?:docker|container)file.* | \.pre-commit-config\.yaml | \.nvmrc | \..*-versions?
        | rust-toolchain.* | _*version_*(?:\..*)? )$"
    );
    by_name.is_match(name_of(path)) || path.contains(".github/") || path.contains("requirements/")
}

fn is_changelog(path: &str) -> bool {
    pattern!(r"(?i)^(?:changelog|changes|history|news|release[-_]?notes)(?:\.(?:md|rst|txt))?$")
        .is_match(name_of(path))
}

fn is_prose(path: &str) -> bool {
    pattern!(r"(?i)\.(?:md|mdx|rst|txt|adoc)$").is_match(path)
}

/// For each file, the kind of chore that each of its hunks is, if any.
pub fn classify(files: &[FileDiff<'_>]) -> Vec<Vec<Option<Chore>>> {
    let mut all: Vec<_> = files.iter().map(of_hunks).collect();
    // A release changes versions and the changelog, and nothing else.
    let others = files
        .iter()
        .zip(&all)
        .filter(|(file, _)| !is_changelog(&file.path));
    let mut others = others.flat_map(|(_, hunks)| hunks).peekable();
    if others.peek().is_some() && others.all(Option::is_some) {
        for kind in all.iter_mut().flatten() {
            kind.get_or_insert(Chore::Routine);
        }
    }
    all
}

/// The chore that a whole file's change is, given those of its hunks.
pub fn of_file(hunks: &[Option<Chore>]) -> Option<Chore> {
    let all: Vec<Chore> = hunks.iter().copied().collect::<Option<_>>()?;
    all.into_iter().max_by_key(|chore| *chore == Chore::Routine)
}

/// A hunk's lines before the change and after it, each with the context lines.
struct Sides {
    old: String,
    new: String,
}

impl Sides {
    fn of(hunk: &Hunk<'_>) -> Self {
        let without = |other: Mark| {
            let own = marked_lines(hunk.body).filter(|(mark, _)| *mark != other);
            own.flat_map(|(_, text)| [text, "\n"]).collect()
        };
        Self {
            old: without(Mark::Added),
            new: without(Mark::Removed),
        }
    }
}

fn of_hunks(file: &FileDiff<'_>) -> Vec<Option<Chore>> {
    if is_generated(&file.path) {
        return vec![Some(Chore::Routine); file.hunks.len()];
    }
    let is_edit = matches!(file.change, FileChange::Modified | FileChange::Renamed);
    let mut kinds = vec![None; file.hunks.len()];
    let mut of_imports = Vec::new();
    let mut respelled = Vec::new();
    for (place, hunk) in file.hunks.iter().enumerate() {
        if !is_edit || hunk.body.len() > MAX_HUNK_BYTES || !hunk.has_plain_marks() {
            continue;
        }
        let sides = Sides::of(hunk);
        kinds[place] = of_hunk(&file.path, hunk, &sides);
        if kinds[place].is_some() || is_prose(&file.path) {
            continue;
        }
        respelled
            .extend(is_likely_reformatted(&file.path, &sides.old, &sides.new).then_some(place));
        let [old, new] =
            [&sides.old, &sides.new].map(|side| Imports::of(&file.path, [side.as_str()]));
        if old.is_empty() && new.is_empty() {
            continue;
        } else if old == new {
            kinds[place] = Some(Chore::Formatting);
        } else if old.has_same_code(&new) {
            of_imports.push((place, sides));
        }
    }
    // In a file that a formatter has been over, it most likely made those changes too.
    let reformatted = kinds
        .iter()
        .filter(|kind| **kind == Some(Chore::Formatting));
    if reformatted.count() >= respelled.len().max(MIN_REFORMATTED_HUNKS) {
        for place in respelled {
            kinds[place].get_or_insert(Chore::Routine);
        }
    }
    // An import may move to another hunk.
    let old = Imports::of(
        &file.path,
        of_imports.iter().map(|(_, sides)| sides.old.as_str()),
    );
    if old
        == Imports::of(
            &file.path,
            of_imports.iter().map(|(_, sides)| sides.new.as_str()),
        )
    {
        for (place, _) in &of_imports {
            kinds[*place] = Some(Chore::Formatting);
        }
    }
    kinds
}

fn of_hunk(path: &str, hunk: &Hunk<'_>, Sides { old, new }: &Sides) -> Option<Chore> {
    let changed = |mark| -> Vec<&str> {
        let lines = hunk.lines(mark).map(str::trim);
        lines.filter(|line| !line.is_empty()).collect()
    };
    let (removed, added) = (changed(Mark::Removed), changed(Mark::Added));
    let is_reflowed = is_prose(path) && old.split_whitespace().eq(new.split_whitespace());
    if is_reflowed || is_reformatted(path, old, new) {
        return Some(Chore::Formatting);
    }
    let is_routine =
        |(old, new): (&&str, &&str)| is_bump(path, old, new) || is_typo_fix(path, old, new);
    (removed.len() == added.len() && removed.iter().zip(&added).all(is_routine))
        .then_some(Chore::Routine)
}

fn is_bump(path: &str, old: &str, new: &str) -> bool {
    let version = if pattern!(r"(?i)copyright|©").is_match(old) {
        pattern!(r"[0-9]{4}(?: ?[-–,] ?[0-9]{4})*")
    } else if is_manifest(path) {
        pattern!(
            r"[0-9a-f]{32,}|0x[0-9a-f]+|[0-9]+(?:\.[0-9x*]+)+(?:[-+.]?[a-z0-9]+)*|[@:^~=]v?[0-9]+\b"
        )
    } else if pattern!(r"[0-9]+(?:\.[0-9]+){3}").is_match(old) {
        // Four numbers are an address.
        return false;
    } else {
        pattern!(
            r"sha256:[0-9a-f]{64}|[0-9]+\.[0-9]+\.[0-9]+(?:[-.]?(?:a|b|rc|alpha|beta|dev|post)\.?[0-9]*)?"
        )
    };
    old != new && version.replace_all(old, "") == version.replace_all(new, "")
}

/// Whether the lines are prose or comments, and differ only by slips of one letter.
fn is_typo_fix(path: &str, old: &str, new: &str) -> bool {
    let is_comment = pattern!(r#"^(?://|# |/?\*|-- |<!--|"{3})"#).is_match(old);
    let words = |line| -> Vec<&str> {
        let found = pattern!(r"\w+").find_iter(line);
        found.map(|word| word.as_str()).collect()
    };
    let (old, new) = (words(old), words(new));
    (is_comment || is_prose(path))
        && old.len() == new.len()
        && old
            .iter()
            .zip(&new)
            .all(|(old, new)| old == new || is_slip(old, new))
}

/// Whether one letter was added, dropped or changed, or two neighbours were swapped.
fn is_slip(old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|word| word.to_ascii_lowercase().into_bytes());
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let (old_rest, new_rest) = (&old[start..], &new[start..]);
    let pairs = old_rest.iter().rev().zip(new_rest.iter().rev());
    let end = pairs.take_while(|(a, b)| a == b).count();
    let differs_little = match (
        &old_rest[..old_rest.len() - end],
        &new_rest[..new_rest.len() - end],
    ) {
        ([] | [_], [] | [_]) => true,
        ([a, b], [c, d]) => (a, b) == (d, c),
        _ => false,
    };
    differs_little
        && old.len().max(new.len()) >= 3
        && old.iter().chain(&new).all(u8::is_ascii_alphabetic)
}
