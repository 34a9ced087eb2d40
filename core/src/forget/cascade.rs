//! Deleting a fragment, with the words that it quoted wherever capture has put them.

use crate::model::{DELETED_MARK, DERIVED, DERIVED_KEY_PREFIX, ProjectId, quoted_words};
use crate::storage::{Reader, Record, Writer};
use crate::support::{Result, Timestamp};
use crate::text::prose;

/// Anything shorter may well occur in other turns by chance.
const MIN_DISTINCT: usize = 12;
/// A note may quote only the start of a sentence.
const PROBE_CHARACTERS: usize = 32;

pub fn delete(writer: &mut Writer<'_>, record: &Record, now: Timestamp) -> Result<()> {
    let mut versions = Vec::new();
    if record.fragment.source.turn.is_some() && record.fragment.source.surface != DERIVED {
        versions.extend(
            writer
                .revisions(record.row)?
                .into_iter()
                .map(|revision| revision.fragment),
        );
        versions.push(record.fragment.clone());
    }
    // Deleting another may just have taken it along.
    if writer.record(record.row)?.is_some() {
        writer.delete(record, now)?;
    }
    for version in &versions {
        // A fragment that was moved has left its turn behind.
        let project = writer
            .project_id(writer.config.canonical(&version.project))?
            .unwrap_or(record.project);
        let words = quoted_words(version);
        for stored in writer.turns_holding(project, words)? {
            if prose::length(words) >= MIN_DISTINCT
                || version.source.turn.as_ref() == Some(&stored.turn.id)
            {
                writer.rewrite_turn(
                    &stored,
                    &stored.turn.text.replace(words, DELETED_MARK),
                    now,
                )?;
            }
        }
        unquote(writer, project, words, now)?;
    }
    Ok(())
}

/// Drops each line of a derived note that quotes from `words`.
pub fn unquote(
    writer: &mut Writer<'_>,
    project: ProjectId,
    words: &str,
    now: Timestamp,
) -> Result<()> {
    let sentences = prose::passages(words)
        .into_iter()
        .flatten()
        .map(|span| &words[span]);
    for sentence in sentences
        .filter(|sentence| prose::length(sentence) >= MIN_DISTINCT)
        .take(16)
    {
        let probe: String = sentence.chars().take(PROBE_CHARACTERS).collect();
        for note in writer.keyed_records_holding(project, DERIVED_KEY_PREFIX, &probe)? {
            let mut shorter = note.clone();
            shorter.fragment.content = note
                .fragment
                .content
                .lines()
                .filter(|line| !line.contains(&probe))
                .collect::<Vec<_>>()
                .join("\n");
            if shorter.fragment.content.is_empty() {
                writer.delete(&note, now)?
            } else {
                writer.overwrite(&note, &shorter)?
            }
        }
    }
    Ok(())
}

/// Where a deleted fragment's text still stands: `turns`, `summary`, both or neither.
pub fn places_holding(reader: &Reader<'_>, record: &Record) -> Result<Vec<&'static str>> {
    let text = record.fragment.content.trim();
    if prose::length(text) < MIN_DISTINCT {
        return Ok(Vec::new());
    }
    let in_turns = !reader.turns_holding(record.project, text)?.is_empty();
    let in_notes = !reader
        .keyed_records_holding(record.project, DERIVED_KEY_PREFIX, text)?
        .is_empty();
    Ok([in_turns.then_some("turns"), in_notes.then_some("summary")]
        .into_iter()
        .flatten()
        .collect())
}
