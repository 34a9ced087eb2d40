//! Moves one project into another without losing a text.

use super::repeat::with_tags_and_files_of;
use super::topic::{TopicPolicy, settle_topic, stored_stated_at};
use crate::engine::Handle;
use crate::privacy;
use crate::project::GLOBAL;
use crate::storage::{Record, Writer};
use crate::support::{Error, Result, quoted};

/// Moves every fragment of `from` to `into`, and returns their number. Of two with the same key or
/// identity, the one edited later stays current.
pub fn merge_projects(writer: &mut Writer<'_>, from: &str, into: &str) -> Result<u64> {
    let mut moved = 0;
    while let page @ 1.. = move_page(writer, from, into)? {
        moved += page;
    }
    writer.merge_project_into(from, into)?;
    Ok(moved)
}

/// Moves the oldest few fragments of `from`, and returns their number.
pub fn move_page(writer: &mut Writer<'_>, from: &str, into: &str) -> Result<u64> {
    let Some(source) = writer.project_id(from)? else {
        return Ok(0);
    };
    let project = writer.ensure_project(into)?;
    let page = writer.records_after(source, 0, 256)?;
    for row in page.iter().map(|record| record.row) {
        let old = writer.known_record(row)?;
        move_record(
            writer,
            &old,
            Record {
                project,
                ..old.clone()
            },
        )?;
    }
    Ok(page.len() as u64)
}

/// Stores `new` in place of `old`, or merges it with the fragment that already has its key or
/// identity.
pub fn move_record(writer: &mut Writer<'_>, old: &Record, mut new: Record) -> Result<()> {
    let with_labels_of = |winner: &Record, loser: &Record| {
        // If the merged tags or files exceed their limit, the loser's remain only in the history.
        let mut merged =
            with_tags_and_files_of(winner, &loser.fragment).unwrap_or_else(|_| winner.clone());
        merged.fragment.pinned |= loser.fragment.pinned;
        merged
    };
    if let Some(duplicate) = writer
        .find_duplicate(new.project, &new.fragment)?
        .filter(|duplicate| duplicate.row != old.row)
    {
        if duplicate.fragment.updated_at >= old.fragment.updated_at {
            writer.replace(&duplicate, &with_labels_of(&duplicate, old))?;
            return writer.merge_into(old, &duplicate);
        }
        new = with_labels_of(&new, &duplicate);
        writer.merge_into(&duplicate, old)?;
    }
    let policy = TopicPolicy::History(stored_stated_at(writer, old)?);
    settle_topic(writer, &mut new, policy)?;
    writer.replace(old, &new)
}

/// Makes `alias` another name for `project`. A name that has fragments of its own must be merged
/// instead.
pub fn alias_project(store: &Handle, alias: &str, project: &str) -> Result<()> {
    store.database().write(&store.wait(), |writer| {
        let project = check_alias_target(store, writer, alias, project)?;
        if writer
            .project_id(alias)?
            .map(|id| writer.fragment_count(id))
            .transpose()?
            .is_some_and(|count| count > 0)
        {
            return Err(Error::conflict(format!(
                "{} has fragments of its own; run `merge_projects()` to move them",
                quoted(alias)
            )));
        }
        writer.merge_project_into(alias, &project)?;
        writer.put_alias(alias, Some(&project))
    })
}

/// Checks that `name` may become an alias of `project`, and returns that project's canonical name.
pub fn check_alias_target(
    store: &Handle,
    writer: &Writer<'_>,
    name: &str,
    project: &str,
) -> Result<String> {
    privacy::check_identifier("project", name)?;
    let project = store.project_name(&writer.config, Some(project))?;
    if name == GLOBAL || name == project {
        return Err(Error::invalid(format!(
            "{} cannot lead to {}; name two different projects, the first not {GLOBAL}",
            quoted(name),
            quoted(&project)
        )));
    }
    Ok(project)
}
