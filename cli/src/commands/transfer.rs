//! `export`, `import` and `backup`.

use std::path::PathBuf;

use memcore::{DateOrder, ExportFormat, ImportFormat, ItemNote, OnConflict, Report};

use super::Invocation;
use crate::console::{Console, Outcome, invalid};
use crate::render::{count, one_line};

/// Warnings beyond this many are only counted, unless `--json` is given.
const WARNINGS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Export {
    /// Where to write [default: standard output]
    file: Option<PathBuf>,
    /// The file, as an option
    #[arg(
        long,
        short,
        visible_alias = "output",
        value_name = "FILE",
        conflicts_with = "file"
    )]
    out: Option<PathBuf>,
    /// jsonl, json, csv or markdown [default: from the file's extension; json for --json on
    /// standard output; else jsonl]
    #[arg(long)]
    format: Option<ExportFormat>,
    /// Export every project, `global` too
    #[arg(long)]
    all_projects: bool,
}

impl Export {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let store = call.existing()?;
        let console = call.console;
        let mut request = memcore::Export::new().all_projects(self.all_projects);
        request.format = self.format;
        let report = match self.file.or(self.out).filter(|file| file != "-") {
            Some(file) => {
                let report = store.export(&file, &request)?;
                console.show(&report, |report| {
                    format!(
                        "Exported {} to {}.",
                        count(report.fragments, "fragment"),
                        file.display()
                    )
                })?;
                report
            }
            None => {
                request.format = request
                    .format
                    .or(console.json.then_some(ExportFormat::Json));
                store.export_to(std::io::stdout().lock(), &request)?
            }
        };
        if report.other_projects > 0 {
            console.print_stderr(format_args!(
                "This leaves out {}; pass --all-projects for the whole store.",
                count(report.other_projects, "other project")
            ));
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Import {
    /// A file, a folder, or - for standard input
    file: PathBuf,
    /// Read a field from a column; repeat it for more. Columns that match no field go into the
    /// metadata
    #[arg(long, value_name = "FIELD=COLUMN")]
    map: Vec<String>,
    /// Import a project of the source into a memcore project, given by name, folder or git URL;
    /// repeat it for more
    #[arg(long, value_name = "THEIRS=OURS")]
    map_project: Vec<String>,
    /// Show what would be stored, and store nothing
    #[arg(long)]
    dry_run: bool,
    /// Leave out a column; repeat it for more
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
    /// The type of rows that have none [default: insight]
    #[arg(long = "type", short = 't', value_name = "TYPE")]
    kind: Option<String>,
    /// What to do if a key already exists with different values: error, update or keep [default:
    /// error]
    #[arg(long, value_name = "ACTION")]
    on_conflict: Option<OnConflict>,
    /// json, jsonl, csv or markdown [default: detected from the content]
    #[arg(long)]
    format: Option<ImportFormat>,
    /// The input's encoding, such as gbk, cp949 or windows-1252 [default: UTF-8, or UTF-16 with a
    /// byte order mark]
    #[arg(long)]
    encoding: Option<String>,
    /// How to read a date such as 03/04/2026: dmy, mdy or ymd
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// Skip embedding; run reindex later to compute the vectors
    #[arg(long)]
    no_embed: bool,
}

impl Import {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let mut options = memcore::Import::new()
            .ignore(self.ignore)
            .embed(!self.no_embed)
            .dry_run(self.dry_run);
        for pair in &self.map_project {
            let (theirs, ours) = pair.split_once('=').ok_or_else(|| {
                invalid("--map-project takes THEIRS=OURS, such as --map-project shop=~/code/shop")
            })?;
            options = options.map_project(theirs, ours);
        }
        for pair in &self.map {
            let (field, column) = pair.split_once('=').ok_or_else(|| {
                invalid("--map takes FIELD=COLUMN, such as --map content=Summary")
            })?;
            if options.map.contains_key(field) {
                return Err(invalid(format!(
                    "--map names {field} twice; a field is read from one column"
                )));
            }
            options = options.map(field, column);
        }
        options.kind = self.kind;
        options.on_conflict = self.on_conflict;
        options.project = call.globals.project.clone();
        options.format = self.format;
        options.encoding = self.encoding;
        options.date_order = self.date_order;
        let store = if self.dry_run {
            call.existing_or_empty()?
        } else {
            call.create()?
        };
        let report = if self.file == *"-" {
            store.import(std::io::stdin().lock(), &options)
        } else {
            store.import_file(&self.file, &options)
        }?;
        for fragment in report.preview.iter().filter(|_| !call.console.json) {
            call.console.line(call.lines(&store).line("", fragment))?;
        }
        if self.dry_run
            || report
                .projects
                .iter()
                .any(|project| store.project() != Some(project))
        {
            call.console.note(format_args!(
                "Projects: {}",
                one_line(&report.projects.join(", "))
            ));
        }
        show_report(call.console, &report)?;
        let failed = count(report.failed, "row");
        match report.failed {
            0 => Ok(()),
            _ if report.dry_run => Err(invalid(format!(
                "{failed} would fail; correct the file first, or import the rest"
            ))),
            _ => Err(invalid(format!(
                "{failed} failed, and the rest are stored; correct the file and import it again"
            ))),
        }
    }
}

/// Prints what a load did. The caller decides what its failed items mean.
pub fn show_report(console: &Console, report: &Report) -> Outcome {
    let with_location = |note: &ItemNote| {
        let key = note
            .key
            .as_ref()
            .map(|key| format!(" (key {})", one_line(key)))
            .unwrap_or_default();
        let place: Vec<_> = note
            .file
            .iter()
            .cloned()
            .chain(note.line.map(|line| format!("line {line}")))
            .collect();
        let place = one_line(&format!("{}{key}", place.join(", ")));
        format!(
            "{}{}{}",
            place.trim(),
            if place.is_empty() { "" } else { ": " },
            one_line(&crate::advice::with_commands(&note.message))
        )
    };
    // Show masking warnings last, so that many of them cannot hide one about a missing model.
    let mut warnings: Vec<_> = report.warnings.iter().collect();
    warnings.sort_by_key(|note| note.code == "secret_masked");
    warnings
        .iter()
        .take(WARNINGS_SHOWN)
        .for_each(|note| console.warn(&with_location(note)));
    if let Some(more @ 1..) = warnings.len().checked_sub(WARNINGS_SHOWN) {
        console.warn(&format!("and {more} more; --json lists them"));
    }
    report
        .errors
        .iter()
        .for_each(|note| console.note(format_args!("{} [{}]", with_location(note), note.code)));
    let Report {
        created,
        updated,
        duplicate,
        skipped,
        failed,
        turns,
        verdicts,
        dry_run,
        ..
    } = report;
    console.show(report, |_| {
        let preview = if *dry_run { "Dry run: " } else { "" };
        let extras: String = [(*turns, "turn"), (*verdicts, "verdict")]
            .into_iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, noun)| format!("; {}", count(number, noun)))
            .collect();
        format!(
            "{preview}{created} created, {updated} updated, {duplicate} duplicate, {skipped} \
             skipped, {failed} failed{extras}"
        )
    })
}

#[derive(clap::Args)]
pub struct Backup {
    /// The new file
    file: PathBuf,
}

impl Backup {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        if self.file == *"-" {
            return Err(invalid(
                "a backup is a file; name one, or use `memcore export` for a stream",
            ));
        }
        call.existing()?.backup(&self.file)?;
        let path = self.file.to_string_lossy();
        call.console
            .show(&serde_json::json!({ "path": path }), |_| {
                format!("Copied the store to {path}.")
            })
    }
}

#[derive(clap::Args)]
pub struct Recover {
    /// The new file
    file: PathBuf,
}

impl Recover {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let report = memcore::recover(call.store_path()?, &self.file)?;
        report
            .warnings
            .iter()
            .for_each(|warning| call.console.warn(&warning.message));
        call.console.show(&report, |report| {
            let losses = [
                ("Lost fragments", &report.lost_fragments),
                ("Lost turns", &report.lost_turns),
                ("Damaged tables", &report.damaged_tables),
            ];
            let losses = losses.iter().filter(|(_, names)| !names.is_empty());
            let listed: String = losses
                .map(|(title, names)| {
                    format!("{title}: {}\n", crate::render::one_line(&names.join(", ")))
                })
                .collect();
            format!(
                "{listed}Saved {} of the fragments in {}. The old store is unchanged.",
                report.fragments,
                report.path.display()
            )
        })
    }
}
