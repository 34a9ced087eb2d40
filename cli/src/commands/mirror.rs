//! `mirror`: keeps memories equal to a folder of documents.

use std::path::PathBuf;

use memcore::Mirrored;

use super::Invocation;
use crate::console::Outcome;

const WARNINGS_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Mirror {
    /// A folder of Markdown, reStructuredText or plain text
    folder: PathBuf,
    /// A name for this mirror, if the folder is somewhere else on each run [default: its path]
    #[arg(long)]
    name: Option<String>,
    /// Report what would change, and store nothing
    #[arg(long)]
    dry_run: bool,
}

impl Mirror {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let mut options = memcore::Mirror::new().dry_run(self.dry_run);
        options.name = self.name;
        let store = if self.dry_run {
            call.existing_or_empty()?
        } else {
            call.create()?
        };
        let mirrored = store.mirror(&self.folder, &options)?;
        let (shown, more) = mirrored
            .warnings
            .split_at(mirrored.warnings.len().min(WARNINGS_SHOWN));
        call.console.warn_all(shown);
        if !more.is_empty() {
            call.console
                .warn(&format!("and {} more; --json lists them", more.len()));
        }
        call.console.show(&mirrored, |Mirrored { created, updated, removed, unchanged, skipped, .. }| {
            let preview = if self.dry_run { "Dry run: " } else { "" };
            format!("{preview}{created} created, {updated} updated, {removed} removed, {unchanged} unchanged, {skipped} skipped")
        })
    }
}
