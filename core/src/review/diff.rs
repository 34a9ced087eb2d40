//! Reads a unified diff, git's or plain.

use crate::support::{Error, Result, limits};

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
pub struct FileDiff {
    pub path: String,
    pub old_path: Option<String>,
    pub change: FileChange,
    pub is_binary: bool,
    pub hunks: Vec<Hunk>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Hunk {
    /// The added and removed lines.
    pub changed: Vec<String>,
    /// The hunk's heading and its unchanged lines.
    pub context: String,
}

impl FileDiff {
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

pub fn parse(diff: &str) -> Result<Vec<FileDiff>> {
    limits::check_bytes("the diff", diff.len(), limits::LINE_BYTES)?;
    let diff = pattern!("\u{1b}\\[[0-9;]*m").replace_all(diff.trim_start_matches('\u{feff}'), "");
    let mut files = Vec::<FileDiff>::new();
    let mut lines = diff.lines().peekable();
    let mut has_git_header = false;
    while let Some(line) = lines.next() {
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
        } else if let Some(file) = files.last_mut() {
            match pattern!(
                r"^@@+ -[0-9]+(?:,([0-9]+))? (?:-[0-9,]+ )*\+[0-9]+(?:,([0-9]+))? @@+(.*)"
            )
            .captures(line)
            {
                Some(header) => {
                    let count = |group| {
                        header
                            .get(group)
                            .map_or(1, |count| count.as_str().parse().unwrap_or(usize::MAX))
                    };
                    file.hunks
                        .push(read_hunk(&mut lines, (count(1), count(2)), &header[3]));
                    has_git_header = false;
                }
                None if has_git_header => read_header(file, line),
                None => {}
            }
        }
    }
    if files.is_empty() && !diff.trim().is_empty() {
        return Err(Error::invalid(
            "this is not a unified diff; pass the output of `git diff` or `diff -u`",
        ));
    }
    Ok(files)
}

fn read_header(file: &mut FileDiff, line: &str) {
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
/// with `-- ` looks like a file header.
fn read_hunk(
    lines: &mut std::iter::Peekable<std::str::Lines<'_>>,
    (mut old, mut new): (usize, usize),
    heading: &str,
) -> Hunk {
    let mut hunk = Hunk {
        changed: Vec::new(),
        context: heading.to_owned(),
    };
    while let Some(line) = lines.next_if(|line| {
        (old > 0 || new > 0) && (line.is_empty() || line.starts_with([' ', '+', '-', '\\']))
    }) {
        let (mark, text) = line.split_at(line.len().min(1));
        old = old.saturating_sub(usize::from(!["+", "\\"].contains(&mark)));
        new = new.saturating_sub(usize::from(!["-", "\\"].contains(&mark)));
        match mark {
            "+" | "-" => hunk.changed.push(text.to_owned()),
            "\\" => {}
            _ => hunk.context.extend(["\n", text]),
        }
    }
    hunk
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
