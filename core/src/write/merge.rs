//! Moves one project into another without losing a text.

use super::put::with_more_labels;
use super::revise::{retire_rival, yield_to_newer};
use crate::Result;
use crate::store::{Record, Writer};

/// Returns how many fragments `from` had. Of two with one key or identity, the later edit stays current.
pub fn merge_projects(writer: &mut Writer<'_>, from: &str, into: &str) -> Result<u64> {
    let mut moved = 0;
    if let Some(source) = writer.project_id(from)? {
        let project = writer.ensure_project(into)?;
        // Each record leaves the source, so the first page is always the next one.
        loop {
            let page = writer.records_after(source, 0, 256)?;
            if page.is_empty() {
                break;
            }
            for row in page.iter().map(|record| record.row) {
                let old = writer.known_record(row)?;
                move_record(writer, &old, Record { project, ..old.clone() })?;
                moved += 1;
            }
        }
    }
    writer.dissolve_project(from, into)?;
    Ok(moved)
}

/// Stores `new` in place of `old`, or joins it to the fragment that already has its key or identity.
pub fn move_record(writer: &mut Writer<'_>, old: &Record, mut new: Record) -> Result<()> {
    let with_labels_of = |winner: &Record, loser: &Record| {
        // Past the limit, the loser's labels are still in the history.
        let mut merged = with_more_labels(winner, &loser.fragment).unwrap_or_else(|_| winner.clone());
        merged.fragment.pinned |= loser.fragment.pinned;
        merged
    };
    if let Some(twin) = writer.twin_of(new.project, &new.fragment)?.filter(|twin| twin.row != old.row) {
        if twin.fragment.updated_at >= old.fragment.updated_at {
            writer.replace(&twin, &with_labels_of(&twin, old))?;
            return writer.fold_into(old, &twin);
        }
        new = with_labels_of(&new, &twin);
        writer.fold_into(&twin, old)?;
    }
    if (new.project, &new.fragment.peer) != (old.project, &old.fragment.peer) {
        yield_to_newer(writer, &mut new)?;
    }
    retire_rival(writer, &new)?;
    writer.replace(old, &new)
}
