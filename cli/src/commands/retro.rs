//! `retro`: prints a retrospective, or writes it to a folder.

use std::path::PathBuf;

use memcore::{FileOutcome, Language, Level};

use super::Invocation;
use crate::console::{Outcome, invalid};
use crate::render::{count, printable};

#[derive(clap::Args)]
pub struct Retro {
    /// daily, weekly, monthly, quarterly or yearly [default: inferred from the date's format, else
    /// daily]
    period: Option<String>,
    /// A day in the period, such as 2026-06-01 or yesterday, or the period's name: 2026-W23,
    /// 2026-06, 2026-Q2, 2026, "last week" [default: today]
    date: Option<String>,
    /// Write the report, and those of the shorter periods within it, to this folder, such as one in
    /// an Obsidian vault
    #[arg(long, short, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// The headings' language: en, zh or ko [default: the setting retro.language]
    #[arg(long, visible_alias = "lang")]
    language: Option<Language>,
    /// Cover every project; this is the default unless a project is named
    #[arg(long)]
    all_projects: bool,
}

impl Retro {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let mut request =
            memcore::Retro::default().all_projects(self.all_projects || !call.has_named_project());
        // A lone argument that is not a period is a date, unless it looks like a misspelled period.
        (request.period, request.date) =
            match (self.period.as_deref().map(str::parse::<Level>), self.date) {
                (Some(Err(_)), None)
                    if self
                        .period
                        .as_ref()
                        .is_some_and(|word| word.ends_with("ly")) =>
                {
                    return Err(invalid(
                        "unknown period; use daily, weekly, monthly, quarterly or yearly",
                    ));
                }
                (Some(Err(_)), None) => (None, self.period.map(Into::into)),
                (period, date) => (period.transpose()?, date.map(Into::into)),
            };
        request.out = self.out.clone();
        request.language = self.language;
        let retro = if self.out.is_some() {
            call.existing()?.retro(request)?
        } else {
            call.existing_or_empty()?.retro(request)?
        };
        call.console.warn_all(&retro.warnings);
        call.console.show(&retro, |retro| {
            if self.out.is_none() {
                return printable(retro.markdown.trim_end());
            }
            let files = |outcome| {
                retro
                    .files
                    .iter()
                    .filter(move |file| file.outcome == outcome)
            };
            let written: String = files(FileOutcome::Written)
                .map(|file| printable(&file.path) + "\n")
                .collect();
            match retro.files.len() {
                0 => format!(
                    "Nothing was recorded in {}, so no file was written.",
                    retro.name
                ),
                _ => format!(
                    "{written}Wrote {}; {} unchanged.",
                    count(files(FileOutcome::Written).count() as u64, "file"),
                    files(FileOutcome::Unchanged).count()
                ),
            }
        })
    }
}
