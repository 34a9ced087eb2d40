//! Writes retrospectives into a folder, without overwriting a file that a person has edited.

use std::path::Path;

use serde::Serialize;

use super::period::Period;
use crate::support::{Error, Result, write_bytes_atomically};

/// The front matter field whose checksum shows whether a file has been edited.
const CHECKSUM_FIELD: &str = "memcore_checksum: ";

word_enum! {
    /// What became of a retrospective's file.
    FileOutcome as "outcome" {
        /// The file was created or replaced.
        Written = "written",
        /// The file was already up to date.
        Unchanged = "unchanged",
        /// The file was left as it is, because someone edited it, memcore did not write it, or it
        /// covers other projects.
        Kept = "kept",
    }
}

/// A Markdown file in a retrospective's output folder.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RetroFile {
    /// The file's path, such as `OUT/weekly/2026-W23.md`.
    pub path: String,
    /// Whether the file was written, already up to date, or left alone.
    pub outcome: FileOutcome,
}

/// Adds a checksum of the Markdown to the end of its front matter.
fn with_checksum(markdown: &str) -> String {
    markdown.replacen(
        "\n---\n",
        &format!(
            "\n{CHECKSUM_FIELD}\"{}\"\n---\n",
            &blake3::hash(markdown.as_bytes()).to_hex()[..16]
        ),
        1,
    )
}

/// Whether the file matches its checksum, ignoring line endings, which git may have changed.
fn is_unedited(file: &str) -> bool {
    let file = file.replace("\r\n", "\n");
    with_checksum(
        &file
            .split_inclusive('\n')
            .filter(|line| !line.starts_with(CHECKSUM_FIELD))
            .collect::<String>(),
    ) == file
        && file.contains(CHECKSUM_FIELD)
}

fn projects_of(file: &str) -> Vec<String> {
    let list = file
        .lines()
        .find_map(|line| line.strip_prefix("projects: "));
    list.and_then(|list| serde_json::from_str(list).ok())
        .unwrap_or_default()
}

/// Writes the period's file. An empty period gets no new file, but an existing file is overwritten,
/// since its text may have been deleted from the store. `covers` says whether a project is in this
/// report's scope.
pub fn write(
    folder: &Path,
    period: Period,
    markdown: &str,
    is_empty: bool,
    covers: impl Fn(&str) -> bool,
) -> Result<Option<RetroFile>> {
    let path = folder
        .join(period.level.as_str())
        .join(format!("{}.md", period.name()));
    let wanted = with_checksum(markdown);
    let outcome = match std::fs::read(&path)
        .map(|bytes| crate::support::decode_code(&bytes).into_owned())
    {
        Ok(old) if old.replace("\r\n", "\n") == wanted => FileOutcome::Unchanged,
        Ok(old)
            if !is_unedited(&old) || !projects_of(&old).iter().all(|project| covers(project)) =>
        {
            FileOutcome::Kept
        }
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            return Err(Error::io("read", &path, error));
        }
        Err(_) if is_empty => return Ok(None),
        _ => write_bytes_atomically(&path, wanted.as_bytes()).map(|()| FileOutcome::Written)?,
    };
    Ok(Some(RetroFile {
        path: path.to_string_lossy().into_owned(),
        outcome,
    }))
}
