//! Finds and opens the files that an import reads.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::support::{Error, Result, Stage, Watch};
use crate::transfer::sources::claude_mem;

const MARKDOWN: [&str; 3] = ["md", "markdown", "mdc"];
const OTHERS: [&str; 5] = ["json", "jsonl", "ndjson", "csv", "tsv"];

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| {
        extensions
            .iter()
            .any(|extension| own.eq_ignore_ascii_case(extension))
    })
}

pub fn is_table(path: &Path) -> bool {
    has_extension(path, &["csv", "tsv"])
}

pub fn is_markdown(path: &Path) -> bool {
    has_extension(path, &MARKDOWN)
}

/// The files to import from a folder: the data files if it belongs to claude-mem or
/// claude-daily-review, and otherwise all files of known formats. Symlinks are not followed.
///
/// The second list has the documents that only a mirror reads.
pub fn files_under(folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    if let Some(database) =
        Some(folder.join(claude_mem::DATABASE_FILE)).filter(|file| file.is_file())
    {
        return Ok((vec![database], Vec::new()));
    }
    let under = |folder: &Path, is_wanted: fn(&Path) -> bool| {
        let walk = ignore::WalkBuilder::new(folder)
            .standard_filters(false)
            .hidden(true)
            .sort_by_file_path(Path::cmp)
            .build();
        let entries = walk
            .collect::<Result<Vec<_>, _>>()
            .map_err(|error| Error::io("read", folder, std::io::Error::other(error)))?;
        let files = entries
            .into_iter()
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        Ok::<_, Error>(
            files
                .map(ignore::DirEntry::into_path)
                .filter(|file| is_wanted(file))
                .collect::<Vec<_>>(),
        )
    };
    let mut files = Vec::new();
    for logs in [".raw", "raw"]
        .map(|name| folder.join(name))
        .iter()
        .filter(|logs| logs.is_dir())
    {
        files.extend(under(logs, |file| has_extension(file, &["jsonl"]))?);
    }
    let mut others = Vec::new();
    if files.is_empty() {
        others = under(folder, |file| has_extension(file, &["rst", "txt"]))?;
        files = under(folder, |file| {
            is_markdown(file) || has_extension(file, &OTHERS)
        })?;
    }
    if files.is_empty() {
        return Err(Error::invalid(format!(
            "{} holds no Markdown, JSON or CSV file; name a file, or run `mirror(FOLDER)` on other documents",
            folder.display()
        )));
    }
    Ok((files, others))
}

pub fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => Error::not_found(format!(
            "there is no file {}; check the path",
            path.display()
        )),
        _ => Error::io("read", path, error),
    })
}

/// Progress through all of an import's files, in bytes.
pub struct Meter<'a> {
    pub watch: &'a Watch,
    pub done: u64,
    pub total: u64,
}

/// A reader that reports its progress to a [`Meter`].
pub struct Metered<'a, 'b, R>(pub R, pub &'a mut Meter<'b>);

impl<R: Read> Read for Metered<'_, '_, R> {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        let length = self.0.read(into)?;
        let meter = &mut *self.1;
        meter.done += length as u64;
        if meter.total > 0 && length > 0 {
            // Ignore an interruption here: the bulk load checks for one itself.
            let _ = meter
                .watch
                .report(Stage::File, meter.done.min(meter.total), Some(meter.total));
        }
        Ok(length)
    }
}
