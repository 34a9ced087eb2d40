//! What an import does for Markdown files beyond reading their notes: decision records keep their
//! standing, and a note that was edited replaces its earlier wording.

use std::collections::BTreeMap;

use super::Importer;
use crate::documents::{Document, MIN_LIKENESS, likeness};
use crate::model::Status;
use crate::storage::{Record, Writer};
use crate::support::{Result, Warning};
use crate::write::{NewFragment, Outcome, supersede_named};

/// Finding edits compares each note that is gone with each new one.
const MAX_COMPARED_NOTES: usize = 200;

impl Importer<'_> {
    pub(super) fn take_decision_record(&mut self, document: &Document) -> Result<()> {
        for section in &document.sections {
            let new = NewFragment {
                kind: section.kind.map(str::to_owned),
                status: (section.status == Status::Candidate).then_some(Status::Candidate),
                is_retired: section.status == Status::Superseded,
                tags: document.listed("tags"),
                ..NewFragment::new(section.content())
            };
            self.loader.push_at(Some(section.lines.0.into()), new)?;
        }
        Ok(())
    }

    pub(super) fn replace_edited_notes(&mut self) -> Result<()> {
        self.loader.flush()?;
        let mut files = BTreeMap::<_, Vec<(String, Outcome)>>::new();
        for (file, id, outcome) in std::mem::take(&mut self.loader.stored_notes) {
            files.entry(file).or_default().push((id, outcome));
        }
        let mut warnings = Vec::new();
        self.store.write_in_slices(&self.store.wait(), files, |writer, (file, notes)| {
            let left = replace_edited(writer, &file, &notes, self.store.now())?;
            let message = format!(
                "{file} no longer has {left} of the notes that it had, and they stay in memory; `mirror(FOLDER)` keeps \
                 memories equal to their files"
            );
            warnings.extend((left > 0).then(|| Warning::new("notes_kept", message)));
            Ok(())
        })?;
        warnings
            .iter()
            .for_each(|warning| self.loader.warn_at(None, warning));
        Ok(())
    }
}

/// Returns how many of the file's earlier notes are gone from it, and stay.
fn replace_edited(
    writer: &mut Writer<'_>,
    file: &str,
    notes: &[(String, Outcome)],
    now: crate::support::Timestamp,
) -> Result<usize> {
    let Some(first) = notes
        .first()
        .map(|(id, _)| writer.record_by_id(id))
        .transpose()?
        .flatten()
    else {
        return Ok(0);
    };
    let ids: std::collections::BTreeSet<&str> = notes.iter().map(|(id, _)| id.as_str()).collect();
    let earlier = writer.swap_imported_ids(first.project, file, &ids, now)?;
    let records = |ids: Vec<&String>| {
        ids.into_iter()
            .filter_map(|id| writer.record_by_id(id).transpose())
            .collect::<Result<Vec<Record>>>()
    };
    let mut gone = records(
        earlier
            .iter()
            .filter(|id| !ids.contains(id.as_str()))
            .collect(),
    )?;
    gone.retain(|record| record.fragment.status.is_live() && record.project == first.project);
    if gone.is_empty() {
        return Ok(0);
    }
    let created = notes
        .iter()
        .filter(|(_, outcome)| *outcome == Outcome::Created);
    let created = records(created.map(|(id, _)| id).take(MAX_COMPARED_NOTES).collect())?;
    let mut left = gone.len();
    for old in gone.into_iter().take(MAX_COMPARED_NOTES) {
        let alike = created
            .iter()
            .map(|new| (likeness(&old.fragment.content, &new.fragment.content), new));
        if let Some((_, new)) = alike
            .filter(|(score, _)| *score > MIN_LIKENESS)
            .max_by(|a, b| a.0.total_cmp(&b.0))
        {
            supersede_named(writer, Some(old), new)?;
            left -= 1;
        }
    }
    Ok(left)
}
