//! Imports the review comments that were held back until their threads were whole.

use super::Importer;
use crate::review::threads::learn_from_threads;
use crate::support::Result;
use crate::transfer::sources::Origin;
use crate::write::OnConflict;

impl Importer<'_> {
    /// Returns how many verdicts the threads gave.
    pub(super) fn store_threads(&mut self) -> Result<u64> {
        let comments = std::mem::take(&mut self.comments);
        if comments.is_empty() {
            return Ok(0);
        }
        let project = self.project_for(None, Origin::default())?;
        let database = self.store.database();
        let threads = database.read(|reader| comments.into_threads(reader, &project))?;
        // Comments can be edited, so by default a second import updates them.
        let on_conflict = self.options.on_conflict.unwrap_or(OnConflict::Update);
        let mut comments = Vec::new();
        for ((file, line), comment) in threads {
            self.loader.file = file;
            let new = comment
                .to_fragment()
                .project(&project)
                .on_conflict(on_conflict);
            self.loader.push_at(line, new)?;
            comments.push(comment);
        }
        self.loader.flush()?;
        learn_from_threads(
            self.store,
            &project,
            &comments,
            self.options.embed != Some(false),
        )
    }
}
