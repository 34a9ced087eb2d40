//! Exports a store, and defines the lossless format: a header, then one entry per line.

use std::collections::HashMap;
use std::io::{BufWriter, Write};
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::plain_export;
use crate::engine::Handle;
use crate::model::{Filter, Fragment, ProjectId, Row, Status, Vectors};
use crate::settings::{EVERY_PROJECT, catalog};
use crate::storage::{Reader, Record, RetroPart, Revision, StoredTurn};
use crate::support::{Error, ErrorKind, Result, Stage, Watch, harmless, to_text, write_atomically};

word_enum! {
    /// The format of an export. The two JSON formats are lossless.
    ExportFormat as "format" {
        /// One JSON object per line. This is the default.
        JsonLines = "jsonl",
        /// The same objects as JSON Lines, in one array.
        Json = "json",
        /// The fragments without their history and vectors, for a spreadsheet. It can be imported.
        Csv = "csv",
        /// A document for people to read. It cannot be imported.
        Markdown = "markdown" | "md",
    }
}

impl ExportFormat {
    pub(crate) fn of_file(path: &std::path::Path) -> Option<Self> {
        path.extension()?.to_str()?.parse().ok()
    }
}

/// What to export. By default: the handle's project, as JSON Lines.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Export {
    /// The format to write. By default the one that the file's extension names, or else JSON Lines.
    pub format: Option<ExportFormat>,
    /// The projects to export, in place of the handle's project.
    pub projects: Option<Vec<String>>,
    /// Whether to export every project. It cannot be combined with `projects`.
    pub all_projects: bool,
}

impl Export {
    /// A request to export the handle's project in the default format.
    pub fn new() -> Self {
        Self::default()
    }

    setters! { some format: ExportFormat, each projects: String, set all_projects: bool }
}

/// What an export wrote.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ExportReport {
    /// How many fragments were written.
    pub fragments: u64,
    /// How many earlier revisions were written. Always 0 for CSV and Markdown.
    pub revisions: u64,
    /// How many conversation turns were written. Always 0 for CSV and Markdown.
    pub turns: u64,
    /// The names of the exported projects.
    pub projects: Vec<String>,
    /// How many other projects have fragments and were not exported.
    pub other_projects: u64,
}

/// The first entry of a lossless export. `model`, `width` and `fingerprint` describe its vectors.
#[derive(Serialize, Deserialize)]
pub struct Header {
    pub memcore_export: u32,
    pub model: String,
    pub width: Option<usize>,
    pub fingerprint: Option<String>,
    pub projects: Vec<String>,
}

impl Header {
    pub const VERSION: u32 = 1;
}

/// An entry that follows the header in a lossless export.
#[derive(Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "snake_case")]
pub enum Entry {
    Setting {
        project: Option<String>,
        name: String,
        value: Value,
    },
    Alias {
        alias: String,
        project: String,
    },
    PeerAlias {
        alias: String,
        peer: String,
    },
    /// An earlier revision of the next fragment. Each has its own line, so that a long history does
    /// not exceed the line limit.
    Revision(Revision),
    Fragment(StoredFragment),
    Turn(StoredTurn),
    /// The ids of events already ingested, so that reading their transcripts again adds nothing.
    Seen {
        project: String,
        ids: Vec<String>,
    },
    /// A judge's cached answers on whether two findings are the same.
    Judgements {
        project: String,
        answers: Vec<(String, bool)>,
    },
    Retro {
        project: String,
        #[serde(flatten)]
        part: RetroPart,
    },
    /// The last entry, which shows that the file was not truncated.
    End {
        fragments: u64,
    },
}

/// A fragment with the extra fields that only an export has. They are optional, so the output of
/// `get` can be imported too.
#[derive(Serialize, Deserialize)]
pub struct StoredFragment {
    #[serde(flatten)]
    pub fragment: Fragment,
    pub revision_id: Option<i64>,
    pub parent_id: Option<i64>,
    pub archived_from: Option<Status>,
    #[serde(default)]
    pub id_aliases: Vec<String>,
    /// The stored bytes, in Base64.
    vectors: Option<String>,
}

impl StoredFragment {
    pub fn vectors(&self) -> Option<Vectors> {
        BASE64_STANDARD
            .decode(self.vectors.as_ref()?)
            .ok()
            .map(Vectors)
    }
}

/// Writes entries as JSON Lines, or as a JSON array with one entry per line.
struct Lines<'a> {
    out: &'a mut dyn Write,
    is_array: bool,
    is_first: bool,
}

impl Lines<'_> {
    fn write(&mut self, entry: &impl Serialize) -> Result<()> {
        let before = match (self.is_array, std::mem::take(&mut self.is_first)) {
            (true, true) => "[\n",
            (true, false) => ",\n",
            (false, true) => "",
            (false, false) => "\n",
        };
        let json = harmless(to_text(entry)?);
        write!(self.out, "{before}{json}").map_err(cannot_write)
    }

    fn finish(self) -> Result<()> {
        self.out
            .write_all(if self.is_array { b"\n]\n" } else { b"\n" })
            .and_then(|()| self.out.flush())
            .map_err(cannot_write)
    }
}

pub fn cannot_write(error: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot write the export: {error}")).caused_by(error)
}

/// Reads the fragments of one snapshot a page at a time, and reports progress.
pub struct Pages<'a> {
    reader: &'a Reader<'a>,
    pub scope: &'a [(ProjectId, String)],
    watch: &'a Watch,
    done: u64,
    total: u64,
}

impl Pages<'_> {
    pub fn for_each(
        &mut self,
        project: ProjectId,
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        self.for_each_page(project, |page| page.into_iter().try_for_each(&mut visit))
    }

    fn for_each_page(
        &mut self,
        project: ProjectId,
        mut visit: impl FnMut(Vec<Record>) -> Result<()>,
    ) -> Result<()> {
        let mut page = self.reader.records_after(project, 0, 128)?;
        while let Some(last) = page.last().map(|record| record.row) {
            self.done += page.len() as u64;
            visit(page)?;
            self.watch
                .report(Stage::Read, self.done, Some(self.total))?;
            page = self.reader.records_after(project, last, 128)?;
        }
        Ok(())
    }

    pub fn report(&self) -> Result<ExportReport> {
        let projects: Vec<_> = self.scope.iter().map(|(_, name)| name.clone()).collect();
        let mut other_projects = 0;
        for (id, _) in self
            .reader
            .projects()?
            .iter()
            .filter(|(_, name)| !projects.contains(name))
        {
            other_projects += u64::from(self.reader.fragment_count(*id)? > 0);
        }
        Ok(ExportReport {
            fragments: self.done,
            projects,
            other_projects,
            ..ExportReport::default()
        })
    }
}

pub fn write_export(
    reader: &Reader<'_>,
    scope: &[(ProjectId, String)],
    request: &Export,
    watch: &Watch,
    out: &mut dyn Write,
) -> Result<ExportReport> {
    let total = scope
        .iter()
        .map(|(project, _)| reader.fragment_count(*project))
        .sum::<Result<_>>()?;
    let pages = &mut Pages {
        reader,
        scope,
        watch,
        done: 0,
        total,
    };
    match request.format.unwrap_or(ExportFormat::JsonLines) {
        ExportFormat::Csv => plain_export::write_csv(pages, out),
        ExportFormat::Markdown => plain_export::write_markdown(pages, out),
        format => write_lossless(
            pages,
            request,
            Lines {
                out,
                is_array: format == ExportFormat::Json,
                is_first: true,
            },
        ),
    }
}

fn write_lossless(
    pages: &mut Pages<'_>,
    request: &Export,
    mut lines: Lines<'_>,
) -> Result<ExportReport> {
    let Pages { reader, scope, .. } = *pages;
    let config = &reader.config;
    let projects = scope
        .iter()
        .map(|(_, name)| name.clone())
        .collect::<Vec<_>>();
    let model = config.model.spec.stored_name();
    let width = config.model.width;
    let fingerprint = config.model.fingerprint.clone();
    lines.write(&Header {
        memcore_export: Header::VERSION,
        model,
        width,
        fingerprint,
        projects: projects.clone(),
    })?;

    let is_in_scope = |project: &String| request.all_projects || projects.contains(project);
    for (project, values) in config
        .values
        .iter()
        .filter(|(project, _)| *project == EVERY_PROJECT || is_in_scope(project))
    {
        for (name, value) in values {
            // Leave the names of other projects out of the exported `exclude` setting.
            let excluded = || {
                config
                    .of(EVERY_PROJECT)
                    .texts(name)
                    .into_iter()
                    .filter(is_in_scope)
                    .collect()
            };
            let value = if name == catalog::EXCLUDE {
                excluded()
            } else {
                value.clone()
            };
            lines.write(&Entry::Setting {
                project: (project != EVERY_PROJECT).then(|| project.clone()),
                name: name.clone(),
                value,
            })?;
        }
    }
    for (alias, project) in config
        .aliases
        .iter()
        .filter(|(_, project)| is_in_scope(project))
    {
        lines.write(&Entry::Alias {
            alias: alias.clone(),
            project: project.clone(),
        })?;
    }

    let tallies = scope
        .iter()
        .map(|(project, _)| reader.peer_tallies(*project))
        .collect::<Result<Vec<_>>>()?;
    for (alias, peer) in &config.peer_aliases {
        if request.all_projects || tallies.iter().flatten().any(|tally| tally.name == *peer) {
            lines.write(&Entry::PeerAlias {
                alias: alias.clone(),
                peer: peer.clone(),
            })?;
        }
    }

    let mut revisions = 0;
    let mut turns = 0;
    for &(id, ref name) in scope {
        pages.for_each_page(id, |page| {
            write_page(reader, page, &mut lines).map(|earlier| revisions += earlier)
        })?;
        reader.for_each_turn(id, |turn| {
            turns += 1;
            lines.write(&Entry::Turn(turn))
        })?;
        reader
            .all_retro_parts(id)?
            .into_iter()
            .try_for_each(|part| {
                lines.write(&Entry::Retro {
                    project: name.clone(),
                    part,
                })
            })?;
        for answers in reader.judgements(id)?.chunks(1024) {
            lines.write(&Entry::Judgements {
                project: name.clone(),
                answers: answers.to_vec(),
            })?;
        }
        let mut ids = reader.seen_events_after(id, "", 1024)?;
        while let Some(last) = ids.last().cloned() {
            lines.write(&Entry::Seen {
                project: name.clone(),
                ids,
            })?;
            ids = reader.seen_events_after(id, &last, 1024)?;
        }
    }
    let report = ExportReport {
        revisions,
        turns,
        ..pages.report()?
    };
    lines.write(&Entry::End {
        fragments: report.fragments,
    })?;
    lines.finish().map(|()| report)
}

/// Writes each fragment, preceded by its earlier revisions. Returns the number of those.
fn write_page(reader: &Reader<'_>, page: Vec<Record>, lines: &mut Lines<'_>) -> Result<u64> {
    let rows: Vec<Row> = page.iter().map(|record| record.row).collect();
    let with_past = reader.rows_with_past(&rows)?;
    let mut vectors: HashMap<_, _> = reader
        .vectors_of(reader.config.model.id, &rows)?
        .into_iter()
        .collect();
    let mut revisions = 0;
    for Record {
        row,
        fragment,
        revision_id,
        parent_id,
        archived_from,
        ..
    } in page
    {
        let mut id_aliases = Vec::new();
        if with_past.contains(&row) {
            for revision in reader.revisions(row)? {
                revisions += 1;
                lines.write(&Entry::Revision(revision))?;
            }
            id_aliases = reader.id_aliases(row)?;
        }
        lines.write(&Entry::Fragment(StoredFragment {
            fragment,
            revision_id: Some(revision_id),
            parent_id,
            archived_from,
            id_aliases,
            vectors: vectors
                .remove(&row)
                .map(|vectors| BASE64_STANDARD.encode(vectors)),
        }))?;
    }
    Ok(revisions)
}

/// Writes one snapshot, with history, vectors and settings, in a form that `import` reads back.
pub fn export_to(store: &Handle, out: impl Write, request: &Export) -> Result<ExportReport> {
    let _span = tracing::debug_span!("export").entered();
    store.state.flush_use();
    store.database().read(|reader| {
        let filter = Filter {
            projects: request.projects.clone(),
            all_projects: request.all_projects,
            ..Filter::default()
        };
        write_export(
            reader,
            &store.scope(reader, &filter, false)?.projects,
            request,
            &store.watch,
            &mut BufWriter::new(out),
        )
    })
}

/// Like `export_to`, but atomically writes a file that only its owner can read.
pub fn export(store: &Handle, path: impl AsRef<Path>, request: &Export) -> Result<ExportReport> {
    let path = store.check_output_path(path.as_ref())?;
    let is_spreadsheet = path.extension().is_some_and(|own| {
        ["xlsx", "xls", "ods", "tsv"]
            .iter()
            .any(|kind| own.eq_ignore_ascii_case(kind))
    });
    if is_spreadsheet && request.format.is_none() {
        return Err(Error::invalid(
            "memcore does not write that format; name a .csv file, which spreadsheets open",
        ));
    }
    let request = Export {
        format: request.format.or(ExportFormat::of_file(&path)),
        ..request.clone()
    };
    write_atomically(&path, |file, _| export_to(store, file, &request))
}
