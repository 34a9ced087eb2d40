//! What an import does for Markdown files beyond reading their notes: decision records keep their
//! standing, and a note that was edited replaces its earlier wording.

use std::collections::{BTreeMap, BTreeSet};

use super::Importer;
use crate::documents::{Document, MIN_LIKENESS, likeness};
use crate::model::{Fragment, Status};
use crate::storage::{Record, Writer};
use crate::support::{Result, Timestamp, Warning};
use crate::write::{NewFragment, Outcome, StoredNote, TopicPolicy, revise, supersede_named};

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
        let mut files = BTreeMap::<_, Vec<StoredNote>>::new();
        for note in std::mem::take(&mut self.loader.stored_notes) {
            files.entry(note.file.clone()).or_default().push(note);
        }
        let mut warnings = Vec::new();
        let now = self.store.now();
        self.store
            .write_in_slices(&self.store.wait(), files, |writer, (file, notes)| {
                follow_ticks(writer, &file, &notes, now)?;
                let left = replace_edited(writer, &file, &notes, now)?;
                warnings.extend((left > 0).then(|| notes_kept(&file, left)));
                Ok(())
            })?;
        warnings
            .iter()
            .for_each(|warning| self.loader.warn_at(None, warning));
        Ok(())
    }
}

fn notes_kept(file: &str, count: usize) -> Warning {
    let message = format!(
        "{file} no longer has {count} of the notes that it had, and they stay in memory; \
         `mirror(FOLDER)` keeps memories equal to their files"
    );
    Warning::new("notes_kept", message)
}

/// Closes the todos that have been ticked since their file was last imported. A task that the file
/// has both ticked and open is open.
fn follow_ticks(
    writer: &mut Writer<'_>,
    file: &str,
    notes: &[StoredNote],
    now: Timestamp,
) -> Result<()> {
    let (ticked, open): (Vec<_>, Vec<_>) = notes.iter().partition(|note| note.is_ticked);
    let first = ticked.first().map(|note| writer.record_by_id(&note.id));
    let Some(first) = first.transpose()?.flatten() else {
        return Ok(());
    };
    let open: BTreeSet<&str> = open.iter().map(|note| note.id.as_str()).collect();
    let done = &ticked
        .iter()
        .map(|note| note.id.as_str())
        .collect::<BTreeSet<_>>()
        - &open;
    let done_before =
        writer.swap_imported_ids(first.project, &format!("{file}/ticked"), &done, now)?;
    let done_before = BTreeSet::from_iter(done_before);
    for note in ticked {
        let (from, to) = match note.outcome {
            Outcome::Created if open.contains(&*note.id) => (Status::Done, Status::Active),
            Outcome::Duplicate if done.contains(&*note.id) && !done_before.contains(&note.id) => {
                (Status::Active, Status::Done)
            }
            _ => continue,
        };
        let stored = writer.record_by_id(&note.id)?;
        if let Some(todo) = stored.filter(|todo| todo.fragment.status == from) {
            with_status(writer, &todo, to, now)?;
        }
    }
    Ok(())
}

fn with_status(
    writer: &mut Writer<'_>,
    old: &Record,
    status: Status,
    now: Timestamp,
) -> Result<Record> {
    let wanted = Fragment {
        status,
        ..old.fragment.clone()
    };
    revise(writer, old, wanted, TopicPolicy::Assertion, now)
}

/// Returns how many of the file's earlier notes are gone from it, and stay.
fn replace_edited(
    writer: &mut Writer<'_>,
    file: &str,
    notes: &[StoredNote],
    now: Timestamp,
) -> Result<usize> {
    let Some(first) = notes
        .first()
        .map(|note| writer.record_by_id(&note.id))
        .transpose()?
        .flatten()
    else {
        return Ok(0);
    };
    let ids: BTreeSet<&str> = notes.iter().map(|note| note.id.as_str()).collect();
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
    // An edit that is undone brings back a note that it had superseded.
    let before: BTreeSet<&String> = earlier.iter().collect();
    let new_to_file = notes.iter().filter(|note| !before.contains(&note.id));
    let mut created = Vec::new();
    for note in new_to_file.take(MAX_COMPARED_NOTES) {
        created.extend(writer.record_by_id(&note.id)?.filter(|record| {
            note.outcome == Outcome::Created || record.fragment.status == Status::Superseded
        }));
    }
    let mut left = gone.len();
    for old in gone.into_iter().take(MAX_COMPARED_NOTES) {
        let alike = created
            .iter()
            .map(|new| (likeness(&old.fragment.content, &new.fragment.content), new));
        if let Some((_, new)) = alike
            .filter(|(score, _)| *score > MIN_LIKENESS)
            .max_by(|a, b| a.0.total_cmp(&b.0))
        {
            let mut new = writer.known_record(new.row)?;
            if new.fragment.superseded_by.is_some() {
                new = with_status(writer, &new, Status::Active, now)?;
            }
            supersede_named(writer, Some(old), &new)?;
            left -= 1;
        }
    }
    Ok(left)
}
