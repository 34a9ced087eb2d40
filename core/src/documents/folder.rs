//! Reads the documents of a folder.

use std::collections::BTreeMap;
use std::path::Path;

use super::decisions::{decision_record, record_number};
use super::rule_files::{RULE_FOLDERS, rule_base, scope};
use super::sections::{Document, Markup};
use crate::model::Status;
use crate::support::{Error, Result, Stage, Watch, limits};

/// A document with the globs that its rules cover.
pub struct DocumentFile {
    pub document: Document,
    pub scope: Vec<String>,
}

/// What a folder holds. Paths are from the folder, with `/` between their parts.
#[derive(Default)]
pub struct Contents {
    pub documents: BTreeMap<String, DocumentFile>,
    /// The documents and folders that could not be read, with the reasons. What came from them stays.
    pub unread: Vec<(String, String)>,
    pub other_files: Vec<String>,
}

fn markup_of(path: &str, is_rule_file: bool) -> Option<Markup> {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    match name.rsplit_once('.').map(|(_, extension)| extension) {
        Some(
            "md" | "markdown" | "mdx" | "mdc" | "cursorrules" | "windsurfrules" | "clinerules",
        ) => Some(if is_rule_file {
            Markup::Rules
        } else {
            Markup::Markdown
        }),
        Some("txt")
            if pattern!(r"^(?:requirements|constraints|cmakelists|robots)|requirements\.txt$")
                .is_match(&name) =>
        {
            None
        }
        Some("rst" | "rest" | "txt" | "text") => Some(Markup::Restructured),
        _ => None,
    }
}

/// `place` is the folder's own path from the checkout's root, and is empty or ends in a slash.
pub fn read_folder(folder: &Path, place: &str, watch: &Watch) -> Result<Contents> {
    let is_wanted = |entry: &ignore::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.') || RULE_FOLDERS.contains(&&*name) || rule_base(&name).is_some()
    };
    // A user's own ignore rules are left out, so that every machine mirrors the same files.
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.hidden(false)
        .require_git(false)
        .git_global(false)
        .git_exclude(false)
        .filter_entry(is_wanted);
    let relative = |path: &Path| {
        let parts = path
            .strip_prefix(folder)
            .unwrap_or(path)
            .iter()
            .map(|part| part.to_string_lossy());
        parts.collect::<Vec<_>>().join("/")
    };
    let mut contents = Contents::default();
    let mut superseded = Vec::new();
    for (done, entry) in walk.build().enumerate() {
        if done % 256 == 0 {
            watch.report(Stage::Read, done as u64, None)?;
        }
        let entry = match entry {
            Ok(entry) => entry,
            Err(ignore::Error::WithPath { path, err }) if path != folder => {
                contents.unread.push((relative(&path), err.to_string()));
                continue;
            }
            Err(error) => return Err(Error::io("read", folder, std::io::Error::other(error))),
        };
        if entry.file_type().is_some_and(|kind| kind.is_dir()) {
            check_ignore_files(entry.path())?;
        }
        let Some(kind) = entry.file_type().filter(|kind| !kind.is_dir()) else {
            continue;
        };
        let path = relative(entry.path());
        let from_root = format!("{place}{path}");
        let base = rule_base(&from_root);
        // A link may lead out of the folder, or to a file that is read anyway.
        let Some(markup) = markup_of(&path, base.is_some()).filter(|_| kind.is_file()) else {
            contents.other_files.push(path);
            continue;
        };
        match read_document(entry.path(), markup) {
            Err(error) => contents.unread.push((path, error.message().to_owned())),
            Ok(mut document) => {
                let record = base
                    .is_none()
                    .then(|| decision_record(&mut document))
                    .flatten();
                superseded.extend(
                    record
                        .into_iter()
                        .flat_map(|record| record.supersedes)
                        .map(|number| (number, path.clone())),
                );
                let scope = base.map(|base| scope(&document, base)).unwrap_or_default();
                contents
                    .documents
                    .insert(path, DocumentFile { document, scope });
            }
        }
    }
    superseded.sort();
    superseded
        .iter()
        .for_each(|(number, successor)| contents.supersede(*number, successor));
    contents.other_files.sort();
    contents.unread.sort();
    Ok(contents)
}

/// PowerShell's `>` writes UTF-16, in which no rule matches, and so ignored files would be stored.
fn check_ignore_files(folder: &Path) -> Result<()> {
    for file in [".gitignore", ".ignore"].map(|name| folder.join(name)) {
        if file.is_file() && std::fs::read(&file).is_ok_and(|bytes| bytes.contains(&0)) {
            return Err(Error::invalid(format!(
                "{} has UTF-16 in it, so its rules do not apply; save it as UTF-8",
                file.display()
            )));
        }
    }
    Ok(())
}

fn read_document(file: &Path, markup: Markup) -> Result<Document> {
    let failed = |error| Error::io("read", file, error);
    let mut bytes = Vec::new();
    let mut start = std::io::Read::take(
        std::fs::File::open(file).map_err(failed)?,
        limits::NOTES_BYTES as u64 + 1,
    );
    std::io::Read::read_to_end(&mut start, &mut bytes).map_err(failed)?;
    limits::check_bytes("a document", bytes.len(), limits::NOTES_BYTES)?;
    Document::read(&bytes, markup)
}

impl Contents {
    /// Retires the record with this number beside its successor, since people forget to update it.
    fn supersede(&mut self, number: u32, successor: &str) {
        let (folder, name) = successor.split_at(successor.rfind('/').map_or(0, |slash| slash + 1));
        let beside = self
            .documents
            .range_mut(folder.to_owned()..)
            .map_while(|(path, file)| Some((path.strip_prefix(folder)?, file)));
        for (_, file) in beside.filter(|(own, _)| {
            *own != name && !own.contains('/') && record_number(own) == Some(number)
        }) {
            if file
                .document
                .sections
                .iter()
                .all(|section| section.status != Status::Superseded)
            {
                file.document
                    .set_standing(Status::Superseded, &format!("superseded by {name}"));
            }
        }
    }
}
