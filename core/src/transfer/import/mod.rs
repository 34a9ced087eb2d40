//! Imports files through a bulk load.

mod documents;
mod files;
mod foreign;
mod restore;
mod shared_topics;
mod threads;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use self::files::{Meter, Metered};
use self::shared_topics::SharedTopics;
use super::export::Header;
use super::mapping::Mapping;
use super::rows::{Fields, Hints, SQLITE_MAGIC, read_rows};
use super::sources::{Origin, claude_mem};
use super::{Import, ImportFormat, sheet, sources};
use crate::capture::{Event, ExtractionLimits, IngestState};
use crate::engine::Handle;
use crate::review::threads::Comments;
use crate::storage::{Revision, StoredTurn};
use crate::support::{Error, Result, Warning, paths, quoted};
use crate::write::{BulkOptions, Loader, Report};
use crate::{capture, peers, write};

/// Imports a file or a folder: rows of JSON, JSON Lines or CSV, Markdown notes, an export, or the
/// data of claude-mem, mem0, the MCP memory server or claude-daily-review. The source is not
/// modified.
pub fn import_file(store: &Handle, path: impl AsRef<Path>, options: &Import) -> Result<Report> {
    let path = paths::expand_home(path.as_ref());
    paths::check_local(&path)?;
    let (files, others) = if path.is_dir() {
        files::files_under(&path)?
    } else {
        (vec![path.clone()], Vec::new())
    };
    let total = files
        .iter()
        .filter_map(|file| file.metadata().ok())
        .map(|file| file.len())
        .sum();
    let mut meter = Meter {
        watch: &store.watch,
        done: 0,
        total,
    };
    run_import(store, options, |importer| {
        for file in &others {
            importer.loader.file = Some(file.to_string_lossy().into());
            let message = "import reads only Markdown, JSON and CSV from a folder; `mirror(FOLDER)` reads this file too";
            importer
                .loader
                .warn_at(None, &Warning::new("file_skipped", message));
            importer.loader.skip();
        }
        for file in &files {
            let is_in_folder = *file != path;
            importer.loader.file = is_in_folder.then(|| file.to_string_lossy().into());
            let read = importer.read_file(file, &mut meter);
            if is_in_folder {
                importer.reject_on_error(None, None, read)?
            } else {
                read?
            }
        }
        Ok(())
    })
}

/// Like `import_file`, but from any reader of text.
pub fn import(store: &Handle, input: impl Read, options: &Import) -> Result<Report> {
    run_import(store, options, |importer| {
        importer.read(input, Hints::default())
    })
}

/// Runs `read` with a new importer, then stores what is still buffered and builds the report.
fn run_import(
    store: &Handle,
    options: &Import,
    read: impl FnOnce(&mut Importer<'_>) -> Result<()>,
) -> Result<Report> {
    let _span = tracing::debug_span!("import").entered();
    let Import {
        kind,
        project,
        on_conflict,
        embed,
        dry_run,
        ..
    } = options.clone();
    let store = &Handle {
        is_dry_run: dry_run,
        ..store.clone()
    };
    let mapping = &Mapping::new(options)?;
    let options = &Import {
        map_projects: foreign::resolve_projects(&options.map_projects)?,
        ..options.clone()
    };
    let mut importer = Importer {
        store,
        options,
        mapping,
        loader: write::start_load(
            store,
            BulkOptions {
                kind,
                project,
                on_conflict,
                embed: if dry_run { Some(false) } else { embed },
            },
        )?,
        header: None,
        history: Vec::new(),
        turns: Vec::new(),
        events: Default::default(),
        ingest_state: IngestState::default(),
        destinations: HashMap::new(),
        mapped: RefCell::default(),
        seen_projects: RefCell::default(),
        folder_projects: HashMap::new(),
        shared_topics: SharedTopics::default(),
        comments: Comments::default(),
    };
    let read = read(&mut importer);
    // Store what was read even after a failure, so that a rerun has less to do.
    let report = importer.finish();
    read.and(report)
}

/// The state of one import.
pub struct Importer<'a> {
    store: &'a Handle,
    options: &'a Import,
    mapping: &'a Mapping,
    loader: Loader,
    /// Set between the start and the end of an export.
    header: Option<Header>,
    /// The revisions of the fragment that comes next.
    history: Vec<Revision>,
    /// Turns that are yet to be stored.
    turns: Vec<StoredTurn>,
    /// Events that are yet to be stored, with the one project that they all belong to.
    events: (String, Vec<Event>),
    ingest_state: IngestState,
    /// The project already chosen for each origin.
    destinations: HashMap<Origin, String>,
    /// The keys of `map_projects` that have occurred in the source.
    mapped: RefCell<BTreeSet<String>>,
    /// The first two projects seen in the source. Only the first goes to the project that the
    /// caller named.
    seen_projects: RefCell<Vec<String>>,
    /// The source's project for each folder, for the lines that name only the folder.
    folder_projects: HashMap<String, String>,
    shared_topics: SharedTopics,
    /// Review comments that are yet to be stored, each with its file and line.
    comments: Comments<(Option<Arc<str>>, Option<u64>)>,
}

impl Importer<'_> {
    fn read_file(&mut self, path: &Path, meter: &mut Meter<'_>) -> Result<()> {
        if self.store.is_own_file(path) {
            return Err(Error::invalid(format!(
                "{} is the store itself; name another file",
                path.display()
            )));
        }
        let is_notes = files::is_markdown(path)
            && self
                .options
                .format
                .is_none_or(|format| format == ImportFormat::Markdown);
        let whole_path = path
            .canonicalize()
            .ok()
            .filter(|_| is_notes && !self.options.dry_run);
        self.loader.notes_file = whole_path.map(|path| path.to_string_lossy().into());

        let mut file = BufReader::with_capacity(1 << 16, files::open(path)?);
        if file
            .fill_buf()
            .map_err(|error| Error::io("read", path, error))?
            .starts_with(SQLITE_MAGIC)
        {
            drop(file);
            return claude_mem::read_database(path, &mut |origin, item| {
                self.take_item(None, origin, item)
            });
        }
        self.loader.source_reports_progress = meter.total > 0;
        let modified = file
            .get_ref()
            .metadata()
            .and_then(|file| file.modified())
            .ok()
            .map(Into::into);
        self.read(
            Metered(file, meter),
            Hints {
                is_markdown: files::is_markdown(path),
                is_table: files::is_table(path),
                modified,
            },
        )
    }

    fn read(&mut self, input: impl Read, hints: Hints) -> Result<()> {
        let options = self.options;
        let mapping = self.mapping;
        let mut last_line = None;
        let read = read_rows(input, options, mapping, hints, &mut |line, row, format| {
            last_line = Some(line);
            let key = row.as_ref().ok().and_then(|row| mapping.key_of(row));
            let taken = row.and_then(|row| self.take_row(line, row, format));
            self.reject_on_error(Some(line), key, taken)
        });
        if self.header.take().is_some() {
            let cause = "the export has no end, so it was cut short and later fragments are \
                 missing; export it again";
            self.loader
                .reject_at(last_line, None, &Error::invalid(cause));
        }
        if let Some(record) = read? {
            return self.take_decision_record(&record);
        }
        if last_line.is_none() {
            self.loader.warn_at(
                None,
                &Warning::new("empty_file", "the file holds nothing to import"),
            );
        }
        Ok(())
    }

    /// Records an error about one item as a rejection in the report. Other errors are returned.
    fn reject_on_error(
        &mut self,
        line: Option<u64>,
        key: Option<String>,
        outcome: Result<()>,
    ) -> Result<()> {
        match outcome {
            Err(error) if error.is_about_one_item() => {
                self.loader.reject_at(line, key, &error);
                Ok(())
            }
            other => other,
        }
    }

    /// Imports a row as an export's entry, an exported fragment, another tool's record or a plain
    /// row.
    fn take_row(&mut self, line: u64, mut row: Fields, format: ImportFormat) -> Result<()> {
        let has = |names: &[&str]| names.iter().all(|name| row.contains_key(*name));
        let is_json = matches!(format, ImportFormat::Json | ImportFormat::JsonLines);
        let is_unmapped = self.options.map.is_empty();
        if is_json && (has(&["memcore_export"]) || (self.header.is_some() && has(&["record"]))) {
            return self.restore_entry(line, row);
        }
        let is_lone_fragment = is_unmapped && has(&["id", "revision", "stored_at", "idle_since"]);
        self.mapping.drop_ignored(&mut row);
        if is_lone_fragment {
            return self.restore_lone_fragment(
                line,
                if is_json {
                    row
                } else {
                    sheet::fragment_fields(row, self.options.date_order)?
                },
            );
        }
        if is_json && is_unmapped {
            let unknown = sources::read(row, &mut |origin, item| {
                self.take_item(Some(line), origin, item)
            })?;
            let Some(unknown) = unknown else {
                return Ok(());
            };
            row = unknown;
        }
        let mut new = self.mapping.apply(row, format)?;
        new.project = new
            .project
            .map(|own| self.mapped_project(&own).unwrap_or(own));
        if !self.mapping.is_mapped("topic") {
            self.shared_topics.note(&new);
        }
        self.loader.push_at(Some(line), new)
    }

    fn finish(mut self) -> Result<Report> {
        let verdicts = self.store_threads()?;
        self.loader.file = None;
        self.replace_edited_notes()?;
        self.store_turns()?;
        self.store_events()?;
        let has_conversations = !self.ingest_state.touched.is_empty();
        let is_captured = has_conversations && !self.options.dry_run;
        let captured = if is_captured {
            peers::reflect_after_capture(
                self.store,
                capture::finish_ingest(self.store, self.ingest_state, ExtractionLimits::FULL)?,
            )?
        } else {
            self.ingest_state.report
        };
        let unused = self
            .options
            .map_projects
            .keys()
            .filter(|name| !self.mapped.borrow().contains(*name));
        let unused = unused.map(|name| {
            Warning::new(
                "project_unmet",
                format!(
                    "the source has no project {}; the option `dry_run` lists its own",
                    quoted(name)
                ),
            )
        });
        captured
            .warnings
            .into_iter()
            .chain(unused)
            .chain(self.shared_topics.warning())
            .for_each(|warning| self.loader.warn_at(None, &warning));
        if let [first, _, ..] = &self.seen_projects.borrow()[..] {
            let message = format!(
                "the source has several projects, so only {} went to the one named; map the \
                 others with the option `map_projects`",
                quoted(first)
            );
            self.loader
                .warn_at(None, &Warning::new("projects_kept", message));
        }
        if has_conversations && self.options.dry_run {
            self.loader.warn_at(
                None,
                &Warning::new(
                    "not_extracted",
                    "the import will also extract memories from the turns, which a dry run \
                     does not count",
                ),
            );
        }
        let mut report = self.loader.finish()?;
        report.created += captured.created;
        report.skipped += captured.skipped;
        report.turns = captured.turns;
        report.verdicts = verdicts;
        Ok(report)
    }
}
