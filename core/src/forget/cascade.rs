//! What a delete takes with it. This is the only place that decides it.
//!
//! | What goes | What goes with it |
//! | --- | --- |
//! | A fragment that is deleted | Its history, terms and vectors; the words that it quoted, from turns and derived notes; the reflections and lines of retrospectives that cite it |
//! | A fragment that is swept | Its history, terms and vectors; the reflections that cite it |
//! | A turn, or some of its words | The reflections and lines of retrospectives that cite it |
//! | A project | All of the above, for everything in it |
//!
//! Each leaves a tombstone, so that a sync passes a deletion on and does not bring the text back.

use std::collections::BTreeMap;

use super::remains::{DeletedTexts, text_finder};
use crate::model::{
    DELETED_MARK, DERIVED, DERIVED_KEY_PREFIX, Fragment, ProjectId, project_marker, quoted_words,
    session_marker,
};
use crate::storage::{Record, StoredTurn, TombstoneKind, Writer};
use crate::support::{Result, Timestamp};
use crate::text::prose;

/// A shorter text may well occur in other turns by chance.
pub const MIN_DISTINCT: usize = 12;
/// A derived note may quote only the start of a sentence, so that is what is looked for.
const PROBE_CHARACTERS: usize = 32;
const MAX_PROBES_PER_TEXT: usize = 16;

/// Why fragments are deleted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// Someone wants the text gone, here or on another machine.
    Deleted,
    /// It has faded in this store. Conversations, retrospectives and other machines keep it.
    Swept,
}

/// Words of a turn that a deleted fragment rested on.
struct Quote {
    words: String,
    turn: Option<String>,
}

/// Deletes the fragments with all that goes with them. Returns the texts that are meant to be gone.
pub fn delete_fragments(
    writer: &mut Writer<'_>,
    records: &[Record],
    cause: Cause,
    now: Timestamp,
) -> Result<DeletedTexts> {
    let mut texts = DeletedTexts::default();
    let mut quotes = BTreeMap::<ProjectId, Vec<Quote>>::new();
    for record in records {
        // Deleting an earlier one may have taken it along.
        if writer.record(record.row)?.is_none() {
            continue;
        }
        if cause == Cause::Deleted {
            let history = writer.revisions(record.row)?;
            let versions = history
                .iter()
                .map(|old| &old.fragment)
                .chain([&record.fragment]);
            texts.add_fragment(record.project, &record.fragment.content);
            for version in versions.filter(|_| is_quotation(&record.fragment)) {
                // A fragment that was moved has left its turn behind.
                let project = writer.project_id(writer.config.canonical(&version.project))?;
                quotes
                    .entry(project.unwrap_or(record.project))
                    .or_default()
                    .push(Quote {
                        words: quoted_words(version).to_owned(),
                        turn: version.source.turn.clone(),
                    });
            }
        }
        remove_fragment(writer, record, cause, now)?;
    }
    for (project, quotes) in quotes {
        erase_quotes(writer, project, &quotes, now)?;
    }
    Ok(texts)
}

fn is_quotation(fragment: &Fragment) -> bool {
    fragment.source.turn.is_some() && fragment.source.surface != DERIVED
}

fn remove_fragment(
    writer: &mut Writer<'_>,
    record: &Record,
    cause: Cause,
    now: Timestamp,
) -> Result<()> {
    let edited_at = record.fragment.updated_at;
    let (kind, at) = match cause {
        // With a clock that is behind, it must not look as if it was edited after its deletion.
        Cause::Deleted => (TombstoneKind::Deleted, now.max(edited_at)),
        // Dated by the last edit, so that any later edit from a sync brings it back.
        Cause::Swept => (TombstoneKind::Forgotten, edited_at),
    };
    let mut ids = writer.id_aliases(record.row)?;
    ids.push(record.fragment.id.clone());
    writer.remove_row(record.project, record.row)?;
    writer.owe_purge()?;
    for id in &ids {
        writer.put_tombstone(id, record.project, kind, at)?;
        delete_derived(writer, id, cause, now)?;
    }
    Ok(())
}

/// Deletes what cites a fragment or a turn that is gone.
pub fn delete_derived(
    writer: &mut Writer<'_>,
    id: &str,
    cause: Cause,
    now: Timestamp,
) -> Result<()> {
    for reflection in writer.reflections_citing(id)? {
        remove_fragment(writer, &reflection, cause, now)?;
    }
    match cause {
        Cause::Deleted => writer.drop_retro_lines_citing(id),
        Cause::Swept => Ok(()),
    }
}

fn erase_quotes(
    writer: &mut Writer<'_>,
    project: ProjectId,
    quotes: &[Quote],
    now: Timestamp,
) -> Result<()> {
    let finder = text_finder(quotes.iter().map(|quote| quote.words.as_str()))?;
    let mut holding = Vec::new();
    writer.for_each_turn(project, |stored| {
        if finder.is_match(&stored.turn.text) {
            holding.push(stored);
        }
        Ok(())
    })?;
    for stored in holding {
        let mut text = stored.turn.text.clone();
        for quote in quotes {
            if prose::length(&quote.words) >= MIN_DISTINCT
                || quote.turn.as_ref() == Some(&stored.turn.id)
            {
                text = text.replace(&quote.words, DELETED_MARK);
            }
        }
        if text != stored.turn.text {
            rewrite_turn(writer, &stored, &text, now)?;
        }
    }
    // A turn that has expired here can no longer lose just these words. A sync target may still have it, so it goes whole.
    for id in quotes.iter().filter_map(|quote| quote.turn.as_deref()) {
        if writer.has_seen(project, id)? && writer.turn(project, id)?.is_none() {
            delete_absent_turn(writer, project, id, now)?;
        }
    }
    let words: Vec<&str> = quotes.iter().map(|quote| quote.words.as_str()).collect();
    unquote(writer, project, &words, now)
}

/// Drops each line of a derived note that quotes from one of the texts.
fn unquote(
    writer: &mut Writer<'_>,
    project: ProjectId,
    texts: &[&str],
    now: Timestamp,
) -> Result<()> {
    let mut probes: Vec<String> = Vec::new();
    for text in texts {
        let sentences = prose::passages(text)
            .into_iter()
            .flatten()
            .map(|span| &text[span]);
        let distinct = sentences
            .filter(|sentence| prose::length(sentence) >= MIN_DISTINCT)
            .take(MAX_PROBES_PER_TEXT);
        probes.extend(distinct.map(|sentence| sentence.chars().take(PROBE_CHARACTERS).collect()));
    }
    if probes.is_empty() {
        return Ok(());
    }
    let finder = text_finder(probes.iter().map(String::as_str))?;
    for note in writer.records_with_key_prefix(project, DERIVED_KEY_PREFIX)? {
        if !finder.is_match(&note.fragment.content) {
            continue;
        }
        let kept: Vec<&str> = note
            .fragment
            .content
            .lines()
            .filter(|line| !finder.is_match(line))
            .collect();
        if kept.is_empty() {
            remove_fragment(writer, &note, Cause::Deleted, now)?;
        } else {
            let mut shorter = note.clone();
            shorter.fragment.content = kept.join("\n");
            writer.overwrite(&note, &shorter)?;
        }
    }
    Ok(())
}

/// Replaces a turn's text with one that has lost some words.
pub fn rewrite_turn(
    writer: &mut Writer<'_>,
    stored: &StoredTurn,
    text: &str,
    now: Timestamp,
) -> Result<()> {
    writer.set_turn_text(stored.row, text)?;
    delete_derived(writer, &stored.turn.id, Cause::Deleted, now)
}

pub fn delete_turn(writer: &mut Writer<'_>, stored: &StoredTurn, now: Timestamp) -> Result<()> {
    writer.remove_turn(stored.row)?;
    let project = writer.ensure_project(&stored.turn.project)?;
    delete_absent_turn(writer, project, &stored.turn.id, now)
}

/// Deletes a turn that this store no longer has, so that a sync removes it elsewhere.
pub fn delete_absent_turn(
    writer: &mut Writer<'_>,
    project: ProjectId,
    id: &str,
    now: Timestamp,
) -> Result<()> {
    writer.put_tombstone(id, project, TombstoneKind::Deleted, now)?;
    delete_derived(writer, id, Cause::Deleted, now)
}

/// Deletes a request that the user has taken back, with its replies and the lines of derived notes that quote it.
pub fn delete_exchange(
    writer: &mut Writer<'_>,
    project: ProjectId,
    turns: &[StoredTurn],
    now: Timestamp,
) -> Result<()> {
    for stored in turns {
        delete_turn(writer, stored, now)?;
    }
    match turns.first() {
        Some(request) => unquote(writer, project, &[&request.turn.text], now),
        None => Ok(()),
    }
}

/// Deletes a session and its turns, and returns those.
///
/// Its turns that have already expired are unknown here. The marker lets a sync find them in the target.
pub fn delete_session_turns(
    writer: &mut Writer<'_>,
    (project, name): (ProjectId, &str),
    session: &str,
    now: Timestamp,
) -> Result<Vec<StoredTurn>> {
    let turns = writer.turns_from(project, session, 0)?;
    for stored in &turns {
        delete_turn(writer, stored, now)?;
    }
    writer.remove_session(project, session)?;
    writer.put_tombstone(
        &session_marker(name, session),
        project,
        TombstoneKind::Deleted,
        now,
    )?;
    Ok(turns)
}

/// Drops the sessions whose turns have all expired. Each leaves a marker, by which it can still be deleted from a sync target.
pub fn expire_sessions(
    writer: &mut Writer<'_>,
    (project, name): (ProjectId, &str),
    cutoff: Timestamp,
) -> Result<()> {
    for session in writer.expire_sessions(project, cutoff)? {
        let marker = session_marker(name, &session);
        if writer.tombstone(&marker)?.is_none() {
            writer.put_tombstone(&marker, project, TombstoneKind::Forgotten, cutoff)?;
        }
    }
    Ok(())
}

/// Deletes all that a project holds, and returns how many fragments that was.
///
/// Its turns that have already expired are unknown here. The marker lets a sync find them in the target.
pub fn delete_project(
    writer: &mut Writer<'_>,
    (project, name): (ProjectId, &str),
    now: Timestamp,
) -> Result<u64> {
    writer.put_project_tombstones(project, now)?;
    writer.put_tombstone(&project_marker(name), project, TombstoneKind::Deleted, now)?;
    let deleted = writer.remove_project_rows(project)?;
    // Other projects can cite it: a reflection reads `global`, and a fragment can be moved.
    let mut cited = writer.ids_cited_outside(project)?;
    for reflection in writer.reflections_citing("")? {
        let citations = reflection
            .fragment
            .metadata
            .get("citations")
            .and_then(|ids| ids.as_array());
        cited.extend(
            citations
                .into_iter()
                .flatten()
                .filter_map(|id| Some(id.as_str()?.to_owned())),
        );
    }
    for id in cited {
        if writer
            .tombstone(&id)?
            .is_some_and(|tombstone| tombstone.project == name)
        {
            delete_derived(writer, &id, Cause::Deleted, now)?;
        }
    }
    Ok(deleted)
}
