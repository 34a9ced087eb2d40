//! Reads a unified diff, git's or plain.

use std::borrow::Cow;

use crate::support::{Error, Result, limits};

const MAX_FILES: usize = 100_000;
const MAX_HUNKS: usize = 1_000_000;

word_enum! {
    /// What a diff does to a file.
    FileChange as "change" {
        /// The file is changed in place.
        Modified = "modified",
        /// The file is new, or a copy of another.
        Added = "added",
        /// The file is removed.
        Deleted = "deleted",
        /// The file is moved, and may also be edited.
        Renamed = "renamed",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct FileDiff<'a> {
    pub path: String,
    pub old_path: Option<String>,
    pub change: FileChange,
    pub is_binary: bool,
    pub hunks: Vec<Hunk<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hunk<'a> {
    /// The line that starts with `@@`.
    pub header: &'a str,
    /// The number of its first line in the new file.
    pub start: u32,
    /// Its lines, each with its mark.
    pub body: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Added,
    Removed,
    Context,
}

/// The lines of a hunk's body, or of a part of one, without their marks.
pub fn marked_lines(body: &str) -> impl Iterator<Item = (Mark, &str)> {
    body.lines()
        .filter_map(|line| match line.split_at_checked(1) {
            Some(("+", text)) => Some((Mark::Added, text)),
            Some(("-", text)) => Some((Mark::Removed, text)),
            Some(("\\", _)) => None,
            Some((" ", text)) => Some((Mark::Context, text)),
            _ => Some((Mark::Context, line)),
        })
}

impl<'a> Hunk<'a> {
    /// Whether it says which lines changed. A word diff does not, and a merge's hunk has a column of marks
    /// for each parent.
    pub fn has_plain_marks(&self) -> bool {
        !self.header.starts_with("@@@")
            && marked_lines(self.body).any(|(mark, _)| mark != Mark::Context)
    }

    /// What git puts after the line numbers, which is usually the enclosing function.
    pub fn heading(&self) -> &'a str {
        self.header
            .rsplit_once("@@")
            .map_or("", |(_, heading)| heading)
    }

    /// The lines that have this mark.
    pub fn lines(&self, wanted: Mark) -> impl Iterator<Item = &'a str> {
        marked_lines(self.body).filter_map(move |(mark, text)| (mark == wanted).then_some(text))
    }
}

/// The lines of a text, with the number of the last one taken.
struct Lines<'a> {
    rest: &'a str,
    number: usize,
}

impl<'a> Lines<'a> {
    fn next_if(&mut self, accepts: impl FnOnce(&str) -> bool) -> Option<&'a str> {
        let whole = self.rest.split_inclusive('\n').next()?;
        let line = whole.trim_end_matches(['\r', '\n']);
        accepts(line).then(|| {
            self.rest = &self.rest[whole.len()..];
            self.number += 1;
            line
        })
    }

    fn error(&self, cause: &str) -> Error {
        Error::invalid(format!(
            "line {} of the diff: {cause}; pass the output of `git diff` or `diff -u` unchanged",
            self.number
        ))
    }
}

impl FileDiff<'_> {
    fn new(path: String) -> Self {
        Self {
            path,
            old_path: None,
            change: FileChange::Modified,
            is_binary: false,
            hunks: Vec::new(),
        }
    }
}

/// The diff without a byte order mark and colours, as [`parse`] takes it.
pub fn cleaned(diff: &str) -> Result<Cow<'_, str>> {
    limits::check_bytes("the diff", diff.len(), limits::LINE_BYTES)?;
    Ok(pattern!("\u{1b}\\[[0-9;]*m").replace_all(diff.trim_start_matches('\u{feff}'), ""))
}

pub fn parse(diff: &str) -> Result<Vec<FileDiff<'_>>> {
    let mut files = Vec::<FileDiff<'_>>::new();
    let mut lines = Lines {
        rest: diff,
        number: 0,
    };
    let mut hunks = 0;
    let mut has_git_header = false;
    while let Some(line) = lines.next_if(|_| true) {
        limits::check_count("changed files", files.len(), MAX_FILES)?;
        limits::check_count("hunks", hunks, MAX_HUNKS)?;
        if let Some(names) = line.strip_prefix("diff --git ") {
            files.push(FileDiff::new(second_name(names.trim_end())));
            has_git_header = true;
        } else if let Some(name) = line.strip_prefix("diff --cc ") {
            files.push(FileDiff::new(unquoted(name)));
            has_git_header = true;
        } else if let Some((old, new)) = line
            .strip_prefix("--- ")
            .and_then(|old| Some((old, &lines.next_if(|next| next.starts_with("+++ "))?[4..])))
        {
            let [old, new] = [old, new].map(|name| {
                Some(unquoted(name.split('\t').next().unwrap_or(name).trim_end()))
                    .filter(|name| name != "/dev/null")
            });
            if !std::mem::take(&mut has_git_header) {
                let path = new.as_ref().or(old.as_ref()).map(|name| {
                    name.strip_prefix("b/")
                        .or(name.strip_prefix("a/"))
                        .unwrap_or(name)
                });
                let change = if old.is_none() {
                    FileChange::Added
                } else if new.is_none() {
                    FileChange::Deleted
                } else {
                    FileChange::Modified
                };
                files.push(FileDiff {
                    change,
                    ..FileDiff::new(path.unwrap_or_default().to_owned())
                });
            }
        } else if line.starts_with("@@") {
            let file = files
                .last_mut()
                .ok_or_else(|| lines.error("the hunk has no `---` and `+++` lines before it"))?;
            file.hunks.push(read_hunk(line, &mut lines)?);
            hunks += 1;
            has_git_header = false;
        } else if let Some(file) = files.last_mut().filter(|_| has_git_header) {
            read_header(file, line);
        }
    }
    if files.is_empty() && !diff.trim().is_empty() {
        return Err(Error::invalid(
            "this is not a unified diff; pass the output of `git diff` or `diff -u`",
        ));
    }
    Ok(files)
}

fn read_header(file: &mut FileDiff<'_>, line: &str) {
    if let Some(old) = line.strip_prefix("rename from ") {
        file.old_path = Some(unquoted(old));
        file.change = FileChange::Renamed;
    } else if let Some(new) = line
        .strip_prefix("rename to ")
        .or(line.strip_prefix("copy to "))
    {
        file.path = unquoted(new);
    } else if line.starts_with("new file mode") || line.starts_with("copy from ") {
        file.change = FileChange::Added;
    } else if line.starts_with("deleted file mode") {
        file.change = FileChange::Deleted;
    }
    file.is_binary |= line.starts_with("Binary files ") || line == "GIT binary patch";
}

/// Reads a hunk's lines. The header's counts decide where it ends, since a removed line that starts
/// with `-- ` looks like a file header. It may end sooner, as GitHub's do at the commented line.
fn read_hunk<'a>(header: &'a str, lines: &mut Lines<'a>) -> Result<Hunk<'a>> {
    let numbers = pattern!(r"^@@+ -[0-9]+(?:,([0-9]+))? (?:-[0-9,]+ )*\+([0-9]+)(?:,([0-9]+))? @@")
        .captures(header)
        .ok_or_else(|| lines.error("the hunk's header is not like `@@ -1,4 +1,5 @@`"))?;
    let number = |group| {
        let digits = numbers.get(group);
        digits.map_or(1, |digits| digits.as_str().parse().unwrap_or(u32::MAX))
    };
    let (mut old, mut new) = (number(1), number(3));
    let rest = lines.rest;
    while let Some(line) = lines.next_if(|line| {
        (old > 0 || new > 0) && (line.is_empty() || line.starts_with([' ', '+', '-', '\\']))
    }) {
        old = old.saturating_sub(u32::from(!line.starts_with(['+', '\\'])));
        new = new.saturating_sub(u32::from(!line.starts_with(['-', '\\'])));
    }
    Ok(Hunk {
        header,
        start: number(2),
        body: &rest[..rest.len() - lines.rest.len()],
    })
}

/// The second path in `a/NAME b/NAME`, where a name may contain spaces. For a rename, a later
/// header line corrects the result.
fn second_name(names: &str) -> String {
    let (first, second) = match names.strip_suffix('"').and_then(|_| names.rfind(" \"")) {
        Some(space) => (&names[..space], &names[space + 1..]),
        None if names.as_bytes().get(names.len() / 2) == Some(&b' ') => {
            (&names[..names.len() / 2], &names[names.len() / 2 + 1..])
        }
        None => names.rsplit_once(' ').unwrap_or(("", names)),
    };
    let name = unquoted(second);
    // With `--no-prefix`, the two names are identical and there is no prefix to strip.
    if first == second {
        name
    } else {
        name.split_once('/')
            .map_or(name.clone(), |(_, rest)| rest.to_owned())
    }
}

/// Decodes a name that Git wrote as a C string because it has unusual bytes.
fn unquoted(name: &str) -> String {
    let Some(inner) = name
        .strip_prefix('"')
        .and_then(|name| name.strip_suffix('"'))
    else {
        return name.to_owned();
    };
    let mut bytes = Vec::new();
    let mut rest = inner.as_bytes();
    loop {
        let (byte, tail) = match rest {
            [
                b'\\',
                a @ b'0'..=b'3',
                b @ b'0'..=b'7',
                c @ b'0'..=b'7',
                tail @ ..,
            ] => ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), tail),
            [b'\\', b't', tail @ ..] => (b'\t', tail),
            [b'\\', b'n', tail @ ..] => (b'\n', tail),
            [b'\\', byte, tail @ ..] | [byte, tail @ ..] => (*byte, tail),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = tail;
    }
}
