//! Examples: the hunks that a memory was applied to, through which it is found again.

use std::path::Path;

use serde::Deserialize;

use super::attach::{attach, short_id};
use super::diff;
use super::subject::non_blank;
use crate::engine::Handle;
use crate::model::{EXAMPLE, Target};
use crate::privacy::{Rules, without_private_spans};
use crate::storage::{Record, Writer};
use crate::support::{Error, Result, limits};
use crate::text::truncate;
use crate::write::{Added, NewFragment};

const MAX_EXAMPLES: usize = 20;
/// A longer hunk keeps its last lines, since a review comment is on the last line of its hunk.
const MAX_LINES: usize = 60;
const MAX_LINE_LEN: usize = 200;
const MAX_COMMENT_LEN: usize = 500;
const NAME_PREFIX: &str = "example/";

/// Code that a memory was applied to.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Example {
    /// A unified diff of one file, or a hunk alone. Of a long one, the last 60 lines are kept.
    pub diff: String,
    /// The file that the hunk is in, if the diff does not name it.
    pub path: Option<String>,
    /// What the reviewer said about it.
    pub comment: Option<String>,
    /// Where it was applied, such as the URL of a review thread.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
}

impl Example {
    /// An example with no comment or reference.
    pub fn new(diff: impl Into<String>) -> Self {
        Self {
            diff: diff.into(),
            path: None,
            comment: None,
            reference: None,
        }
    }

    setters! { some path: String, some comment: String, some reference: String }
}

/// A file's language, by its extension or else its name.
pub fn language_of(path: &str) -> String {
    let path = Path::new(path);
    let name = path.extension().or(path.file_name()).unwrap_or_default();
    let name = name.to_string_lossy().to_ascii_lowercase();
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .take(12)
        .collect()
}

/// The language of the example with this attachment name. It is empty if the file is not known.
pub fn language_in(name: &str) -> Option<&str> {
    Some(name.strip_prefix(NAME_PREFIX)?.split_once('/')?.0)
}

/// Adds an example to a memory. Adding the same hunk twice is safe.
pub fn add_example(store: &Handle, target: &Target, example: &Example) -> Result<Added> {
    let prepared = prepare(example, &store.current_config()?.rules)?;
    store.database().write(&store.wait(), |writer| {
        let owner = store.find(writer, target)?;
        store_example(store, writer, &owner, prepared)
    })
}

/// An example that is checked and cut to size, with its attachment name.
pub struct PreparedExample(String, NewFragment);

pub fn store_example(
    store: &Handle,
    writer: &mut Writer<'_>,
    owner: &Record,
    PreparedExample(name, new): PreparedExample,
) -> Result<Added> {
    attach(store, writer, owner, (&name, new), MAX_EXAMPLES)
}

pub fn prepare(example: &Example, rules: &Rules) -> Result<PreparedExample> {
    let text = diff::cleaned(&example.diff)?;
    let (named, body) = hunk_lines(text.trim_start_matches(['\r', '\n']))?;
    let path = non_blank(&example.path)
        .map(str::to_owned)
        .or(named)
        .unwrap_or_default();
    limits::check_bytes("path", path.len(), limits::NAME_BYTES)?;
    limits::check_bytes(
        "ref",
        non_blank(&example.reference).map_or(0, str::len),
        limits::NAME_BYTES,
    )?;

    // Masking comes before cutting, which could take away what gives a secret away.
    let code = rules.redactor().text(&without_private_spans(&body));
    let lines: Vec<_> = code.lines().rev().take(MAX_LINES).collect();
    let lines: Vec<_> = lines
        .iter()
        .rev()
        .map(|line| truncate(line, MAX_LINE_LEN))
        .collect();
    let code = lines.join("\n");
    let comment = non_blank(&example.comment).map(|comment| {
        let masked = rules.redactor().text(&without_private_spans(comment));
        truncate(&masked, MAX_COMMENT_LEN).into_owned()
    });
    let name = format!(
        "{NAME_PREFIX}{}/{}",
        language_of(&path),
        short_id(&[&path, &code])
    );
    let content = [comment.as_deref().unwrap_or_default(), &path, &code].join("\n");
    let mut new = NewFragment::new(content.trim()).kind(EXAMPLE);
    new.metadata = Some(Default::default());
    let fields = [
        ("path", Some(path.as_str()).filter(|path| !path.is_empty())),
        ("comment", comment.as_deref()),
        ("ref", non_blank(&example.reference)),
    ];
    for (field, value) in fields {
        if let Some(value) = value {
            new = new.metadata(field, value);
        }
    }
    Ok(PreparedExample(name, new))
}

/// The file that a diff names, and its lines with their marks.
fn hunk_lines(text: &str) -> Result<(Option<String>, String)> {
    let is_marked = |line: &str| line.is_empty() || line.starts_with([' ', '+', '-', '\\']);
    let has_header = text.starts_with("--- ") || text.starts_with("diff ");
    let (path, body) = if !has_header
        && text
            .lines()
            .all(|line| is_marked(line) || line.starts_with("@@ -"))
    {
        let lines = text
            .split_inclusive('\n')
            .filter(|line| !line.starts_with("@@"));
        (None, lines.collect())
    } else {
        let mut files = diff::parse(text)?;
        files.retain(|file| !file.hunks.is_empty());
        if files.len() > 1 {
            return Err(Error::invalid(format!(
                "the diff changes {} files; give the hunk of the one that the memory was applied to",
                files.len()
            )));
        }
        let body = files
            .iter()
            .flat_map(|file| &file.hunks)
            .map(|hunk| hunk.body)
            .collect::<String>();
        (files.pop().map(|file| file.path), body)
    };
    if text.trim().is_empty() || (has_header && path.is_none()) {
        return Err(Error::invalid(
            "the diff has no hunk; give the one that the memory was applied to",
        ));
    }
    Ok((path, body))
}
