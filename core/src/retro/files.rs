//! Writes retrospectives into a folder, and never over what a person has edited.

use std::path::Path;

use serde::Serialize;

use super::period::Period;
use crate::support::{Error, Result, write_bytes_atomically};

const FIELD: &str = "memcore_checksum: ";

word_enum! {
    /// What became of a retrospective's file.
    FileOutcome as "outcome" {
        Written = "written",
        Unchanged = "unchanged",
        /// Someone has edited it, it is not memcore's, or it tells of other projects, so it was left as it is.
        Kept = "kept",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RetroFile {
    pub path: String,
    pub outcome: FileOutcome,
}

fn sealed(markdown: &str) -> String {
    markdown.replacen(
        "\n---\n",
        &format!(
            "\n{FIELD}\"{}\"\n---\n",
            &blake3::hash(markdown.as_bytes()).to_hex()[..16]
        ),
        1,
    )
}

/// Git may have changed its line endings.
fn is_unedited(file: &str) -> bool {
    let file = file.replace("\r\n", "\n");
    sealed(
        &file
            .split_inclusive('\n')
            .filter(|line| !line.starts_with(FIELD))
            .collect::<String>(),
    ) == file
        && file.contains(FIELD)
}

fn projects_of(file: &str) -> Vec<String> {
    let list = file
        .lines()
        .find_map(|line| line.strip_prefix("projects: "));
    list.and_then(|list| serde_json::from_str(list).ok())
        .unwrap_or_default()
}

/// A period with nothing to say gets no new file. An old one is emptied, since its text may have been deleted.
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
    let wanted = sealed(markdown);
    let outcome = match std::fs::read(&path)
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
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
