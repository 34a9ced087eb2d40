//! Writes the exports that are for people: current fragments as CSV or Markdown.

use std::io::Write;

use super::export::{ExportReport, Pages, cannot_write};
use super::sheet;
use crate::model::Fragment;
use crate::recall;
use crate::support::{Error, Result};

pub fn write_csv(pages: &mut Pages<'_>, out: &mut dyn Write) -> Result<ExportReport> {
    // Without a byte order mark, Excel reads Chinese and Korean in the machine's own code page.
    out.write_all("\u{feff}".as_bytes()).map_err(cannot_write)?;
    let mut rows = csv::Writer::from_writer(out);
    let failed = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => cannot_write(error),
        other => Error::internal(format!("{other:?}")),
    };
    rows.write_record(sheet::header()).map_err(failed)?;
    for (project, _) in pages.scope {
        pages.for_each(*project, |record| {
            rows.write_record(sheet::cells(&record.fragment)?)
                .map_err(failed)
        })?;
    }
    rows.flush().map_err(cannot_write)?;
    pages.report()
}

/// The first line of a Markdown export, by which `import` recognizes and refuses it.
pub const MARKDOWN_MARK: &str = "<!-- Written by memcore export, for reading. -->";

pub fn write_markdown(pages: &mut Pages<'_>, out: &mut dyn Write) -> Result<ExportReport> {
    writeln!(out, "{MARKDOWN_MARK}\n").map_err(cannot_write)?;
    for (project, name) in pages.scope {
        writeln!(out, "# {}", code_span(name)).map_err(cannot_write)?;
        pages.for_each(*project, |record| {
            out.write_all(section(&record.fragment).as_bytes())
                .map_err(cannot_write)
        })?;
        writeln!(out).map_err(cannot_write)?;
    }
    out.flush().map_err(cannot_write)?;
    pages.report()
}

/// A fragment as a Markdown section. Content that could be read as markup goes in a code fence, so
/// that it is shown unchanged.
fn section(fragment: &Fragment) -> String {
    let content = fragment
        .content
        .trim_end()
        .replace("\r\n", "\n")
        .replace(|c: char| c.is_control() && !"\n\t".contains(c), "\u{fffd}");
    let is_plain = content.starts_with(char::is_alphabetic)
        && !content.contains(|c| "\n<>[]*_`\\|~&$@#".contains(c));
    let fence = "`".repeat(longest_backticks(&content).max(2) + 1);
    let body = if is_plain {
        content
    } else {
        format!("{fence}text\n{content}\n{fence}")
    };
    let files = fragment.files.iter().map(ToString::to_string);
    let labels: Vec<_> = fragment
        .tags
        .iter()
        .cloned()
        .chain(files)
        .map(|label| code_span(&label))
        .collect();
    let labels = if labels.is_empty() {
        String::new()
    } else {
        format!("\n{}\n", labels.join(" "))
    };
    format!("\n## {}\n\n{body}\n{labels}", recall::citation(fragment))
}

fn code_span(text: &str) -> String {
    let ticks = "`".repeat(longest_backticks(text) + 1);
    let text = text.replace(char::is_control, " ");
    if ticks.len() > 1 {
        format!("{ticks} {text} {ticks}")
    } else {
        format!("`{text}`")
    }
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
