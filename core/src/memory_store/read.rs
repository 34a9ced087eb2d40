//! Reading one fragment, its history, or the whole store.

use std::collections::HashSet;
use std::io::{BufWriter, Write};
use std::path::Path;

use super::MemoryStore;
use crate::lookup::{find_by_id, find_by_key};
use crate::store::{Reader, Record};
use crate::transfer::write_export;
use crate::{Error, Export, ExportReport, Filter, Fragment, Result, Target, paths};

impl MemoryStore {
    /// One fragment of any status, or `not_found`. This counts as use.
    pub fn get(&self, target: impl Into<Target>) -> Result<Fragment> {
        let record = self.database().read(|reader| self.find(reader, &target.into()))?;
        self.note_use([record.row]);
        Ok(record.fragment)
    }

    /// As [`get`](Self::get), without counting as use.
    pub fn peek(&self, target: impl Into<Target>) -> Result<Fragment> {
        self.shared.flush_use();
        self.database().read(|reader| Ok(self.find(reader, &target.into())?.fragment))
    }

    /// The fragment as it is now, then its earlier revisions, then the fragments that it superseded with theirs.
    pub fn history(&self, target: impl Into<Target>) -> Result<Vec<Fragment>> {
        self.shared.flush_use();
        self.database().read(|reader| {
            let (mut queue, mut seen, mut history) =
                (vec![self.find(reader, &target.into())?], HashSet::new(), Vec::new());
            while let Some(Record { row, project, fragment, .. }) = queue.pop() {
                if seen.insert(row) {
                    queue.extend(reader.records_superseded_by(project, &fragment.id)?);
                    history.push(fragment);
                    history.extend(reader.revisions(row)?.into_iter().rev().map(|revision| revision.fragment));
                }
            }
            Ok(history)
        })
    }

    /// Writes one snapshot, with history, vectors and settings, in a form that [`import`](Self::import) reads back.
    pub fn export_to(&self, out: impl Write, request: &Export) -> Result<ExportReport> {
        self.shared.flush_use();
        self.database().read(|reader| {
            let filter =
                Filter { projects: request.projects.clone(), all_projects: request.all_projects, ..Filter::default() };
            write_export(
                reader,
                &self.scope(reader, &filter, false)?.projects,
                request,
                &self.watch,
                &mut BufWriter::new(out),
            )
        })
    }

    /// As [`export_to`](Self::export_to), into a private file that appears only once it is whole.
    pub fn export(&self, path: impl AsRef<Path>, request: &Export) -> Result<ExportReport> {
        let path = self.other_file(path.as_ref())?;
        let is_spreadsheet = path
            .extension()
            .is_some_and(|own| ["xlsx", "xls", "ods", "tsv"].iter().any(|kind| own.eq_ignore_ascii_case(kind)));
        if is_spreadsheet && request.format.is_none() {
            return Err(Error::invalid(
                "memcore does not write that format; name a .csv file, which spreadsheets open",
            ));
        }
        let request = Export { format: request.format.or(crate::ExportFormat::of_file(&path)), ..request.clone() };
        paths::write_atomically(&path, |file| self.export_to(file, &request))
    }

    /// Copies the whole store, every project, to a new file. Others may go on writing.
    pub fn backup(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = self.other_file(path.as_ref())?;
        if path.exists() {
            return Err(Error::conflict(format!("{} already exists; choose a new file, or remove it", path.display())));
        }
        self.shared.flush_use();
        paths::write_atomically(&path, |file| self.database().copy_to(file.path()))
    }

    pub(super) fn is_own_file(&self, path: &Path) -> bool {
        let beside = || Some(paths::parent_of(path).canonicalize().ok()?.join(path.file_name()?));
        path.canonicalize().ok().or_else(beside).is_some_and(|real| {
            let rest = real.as_os_str().as_encoded_bytes().strip_prefix(self.path().as_os_str().as_encoded_bytes());
            matches!(rest, Some(b"" | b"-wal" | b"-shm" | b"-journal"))
        })
    }

    /// Refuses a path that would overwrite the store itself.
    fn other_file(&self, path: &Path) -> Result<std::path::PathBuf> {
        let path = paths::expand_home(path);
        if self.is_own_file(&path) {
            return Err(Error::invalid(format!("{} is the store itself; choose another file", path.display())));
        }
        Ok(path)
    }

    pub(super) fn find(&self, reader: &Reader<'_>, target: &Target) -> Result<Record> {
        let projects = self.scope(reader, &target.scope()?, false)?.ids();
        match &target.id {
            Some(id) => find_by_id(reader, &projects, id),
            None => find_by_key(reader, &projects, target.key.as_deref().unwrap_or_default()),
        }
    }
}
