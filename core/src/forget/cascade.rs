//! Decides what else a deletion removes. No other module decides this.
//!
//! - A deleted fragment takes its history, attachments, terms and vectors; the words that it quoted,
//!   from turns and derived notes; and the reflections and retrospective lines that cite it.
//! - A swept fragment takes its history, attachments, terms and vectors, and the reflections that
//!   cite it.
//! - A turn, or some of its words, takes its passages and those of the replies to it, with their
//!   terms and vectors; and the reflections and retrospective lines that cite it.
//! - A session takes its turns and its summary, and its other fragments if the caller asks.
//! - A peer takes the retrospective lines that are private to it, which outlive their turns.
//! - A project takes all of the above, for everything in it.
//!
//! What is deleted whole leaves a tombstone, so that a sync passes the deletion on. Words that are
//! erased from a turn need none, because a sync keeps the more redacted version of a turn.

use std::collections::BTreeMap;

use super::remains::{DeletedTexts, text_finder};
use crate::model::{
    DELETED_MARK, DERIVED, DERIVED_KEY_PREFIX, Fragment, GLOBAL, ProjectId, Role, Section,
    memories_marker, peer_marker, project_marker, proposal_of, quoted_words, session_marker,
    summary_key,
};
use crate::storage::{Record, StoredTurn, TombstoneKind, Writer};
use crate::support::{Result, Timestamp};
use crate::text::prose;

/// The shortest text that counts as distinctive. A shorter one may occur in other turns by chance.
pub const MIN_DISTINCTIVE_LEN: usize = 12;
/// A derived note may quote only the start of a sentence, so only this much of it is searched for.
const PREFIX_CHARACTERS: usize = 32;
const MAX_PREFIXES_PER_TEXT: usize = 16;

/// Why fragments are deleted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// Someone wants the text gone, here or on another machine.
    Deleted,
    /// It has faded in this store. Conversations, retrospectives and other machines keep it.
    Swept,
}

/// The words of a turn that a deleted fragment was based on.
#[derive(Clone)]
struct Quote {
    words: String,
    turn: String,
    /// Whether the same words in another turn are the same statement.
    is_distinctive: bool,
}

impl Quote {
    fn all_of(fragment: &Fragment) -> Vec<Self> {
        let proposal = proposal_of(fragment);
        let words = quoted_words(fragment);
        // "Sounds good to me" means something else in each conversation.
        let is_distinctive = proposal.is_none() && prose::length(words) >= MIN_DISTINCTIVE_LEN;
        let said = fragment
            .source
            .turn
            .iter()
            .map(|turn| (turn.as_str(), words, is_distinctive));
        let proposed = proposal
            .into_iter()
            .flat_map(|(turn, words)| words.lines().map(move |line| (turn, line.trim(), false)));
        let quotes = said
            .chain(proposed)
            .filter(|(_, words, _)| words.contains(char::is_alphanumeric));
        quotes
            .map(|(turn, words, is_distinctive)| Self {
                words: words.to_owned(),
                turn: turn.to_owned(),
                is_distinctive,
            })
            .collect()
    }
}

/// Deletes the fragments and everything that depends on them. Returns their texts, so that the
/// caller can check for remaining copies.
pub fn delete_fragments(
    writer: &mut Writer<'_>,
    records: &[Record],
    cause: Cause,
    now: Timestamp,
) -> Result<DeletedTexts> {
    let mut texts = DeletedTexts::default();
    let mut quotes = BTreeMap::<ProjectId, Vec<Quote>>::new();
    for record in records {
        // It may already have been deleted as a dependent of an earlier record.
        if writer.record(record.row)?.is_none() {
            continue;
        }
        if cause == Cause::Deleted {
            let history = writer.revisions(record.row)?;
            let versions = history
                .iter()
                .map(|old| &old.fragment)
                .chain([&record.fragment]);
            for version in versions.clone() {
                texts.add_fragment(record.project, &version.content);
            }
            for version in versions.filter(|_| is_quotation(&record.fragment)) {
                // A fragment may have moved to another project, while its turn stays in the
                // original one.
                let own = writer.project_id(writer.config.canonical(&version.project))?;
                for quote in Quote::all_of(version) {
                    // What holds for every project was said in one of them.
                    let mut projects = if version.project == GLOBAL {
                        writer.projects_with_turn(&quote.turn)?
                    } else {
                        Vec::new()
                    };
                    projects.push(own.unwrap_or(record.project));
                    projects.dedup();
                    for project in projects {
                        quotes.entry(project).or_default().push(quote.clone());
                    }
                }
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
        // Even if the clock is behind, the tombstone must not be older than the last edit.
        Cause::Deleted => (TombstoneKind::Deleted, now.max(edited_at)),
        // Dated by the last edit, so that any later edit from a sync brings it back.
        Cause::Swept => (TombstoneKind::Forgotten, edited_at),
    };
    for attached in writer.attachments(record.row)? {
        remove_fragment(writer, &attached, cause, now)?;
    }
    let mut ids = writer.id_aliases(record.row)?;
    ids.push(record.fragment.id.clone());
    writer.remove_row(record.project, record.row)?;
    writer.mark_purge_due()?;
    for id in &ids {
        writer.put_tombstone(id, record.project, kind, at)?;
        delete_citing(writer, id, cause, now)?;
    }
    Ok(())
}

/// Deletes what cites a fragment or a turn that is gone.
pub fn delete_citing(
    writer: &mut Writer<'_>,
    id: &str,
    cause: Cause,
    now: Timestamp,
) -> Result<()> {
    for reflection in writer.reflections_citing(id)? {
        remove_fragment(writer, &reflection, cause, now)?;
    }
    match cause {
        Cause::Deleted => writer.rewrite_retro_lines_citing(id, |_| None),
        Cause::Swept => Ok(()),
    }
}

/// Removes the quoted words from the project's turns and derived notes.
fn erase_quotes(
    writer: &mut Writer<'_>,
    project: ProjectId,
    quotes: &[Quote],
    now: Timestamp,
) -> Result<()> {
    let (distinctive, short): (Vec<_>, Vec<_>) =
        quotes.iter().partition(|quote| quote.is_distinctive);
    let mut found: Vec<(StoredTurn, Vec<&Quote>)> = Vec::new();
    if !distinctive.is_empty() {
        let finder = text_finder(distinctive.iter().map(|quote| quote.words.as_str()))?;
        writer.for_each_turn(project, |stored| {
            let matches = finder.find_overlapping_iter(&stored.turn.text);
            let own: Vec<_> = matches.map(|found| distinctive[found.pattern()]).collect();
            found.extend((!own.is_empty()).then_some((stored, own)));
            Ok(())
        })?;
    }
    for (stored, mut own) in found {
        // The longest first, or a part of it would hide it.
        own.sort_by_key(|quote| std::cmp::Reverse(quote.words.len()));
        let text = own.iter().fold(stored.turn.text.clone(), |text, quote| {
            text.replace(&quote.words, DELETED_MARK)
        });
        rewrite_turn(writer, &stored, &text, now)?;
    }
    for quote in short {
        if let Some(stored) = writer
            .turn(project, &quote.turn)?
            .filter(|stored| stored.turn.text.contains(&quote.words))
        {
            rewrite_turn(
                writer,
                &stored,
                &stored.turn.text.replacen(&quote.words, DELETED_MARK, 1),
                now,
            )?;
        }
    }
    // A turn that has expired here cannot be edited, but a sync target may still have it. Delete
    // the whole turn there.
    for id in quotes.iter().map(|quote| &quote.turn) {
        if writer.has_seen(project, id)? && writer.turn(project, id)?.is_none() {
            delete_absent_turn(writer, project, id, now)?;
        }
    }
    let words: Vec<&str> = quotes.iter().map(|quote| quote.words.as_str()).collect();
    drop_quoting_lines(writer, project, &words, now)
}

/// Drops each line of a derived note that quotes from one of the texts.
fn drop_quoting_lines(
    writer: &mut Writer<'_>,
    project: ProjectId,
    texts: &[&str],
    now: Timestamp,
) -> Result<()> {
    let mut prefixes: Vec<String> = Vec::new();
    for text in texts {
        let sentences = prose::prose_lines(text)
            .into_iter()
            .flatten()
            .map(|span| &text[span]);
        let distinct = sentences
            .filter(|sentence| prose::length(sentence) >= MIN_DISTINCTIVE_LEN)
            .take(MAX_PREFIXES_PER_TEXT);
        prefixes
            .extend(distinct.map(|sentence| sentence.chars().take(PREFIX_CHARACTERS).collect()));
    }
    if prefixes.is_empty() {
        return Ok(());
    }
    let finder = text_finder(prefixes.iter().map(String::as_str))?;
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

/// Replaces a turn's text after words were deleted or masked. Deletes the reflections that cite the
/// turn, and those words from retrospectives.
pub fn rewrite_turn(
    writer: &mut Writer<'_>,
    stored: &StoredTurn,
    text: &str,
    now: Timestamp,
) -> Result<()> {
    writer.set_turn_text(stored.row, text)?;
    for reflection in writer.reflections_citing(&stored.turn.id)? {
        remove_fragment(writer, &reflection, Cause::Deleted, now)?;
    }
    let is_gone = |word: &str| stored.turn.text.contains(word) && !text.contains(word);
    writer.rewrite_retro_lines_citing(&stored.turn.id, |line| {
        let texts = line.outcome.iter().chain([&line.text]);
        // An address is gone even if each of its numbers is elsewhere in the turn.
        let mut words = texts
            .flat_map(|text| {
                pattern!(r"\w+")
                    .find_iter(text)
                    .chain(pattern!("[!-~]+").find_iter(text))
            })
            .map(|word| word.as_str().trim_end_matches(['.', ',']));
        match line.section {
            // An LLM's wording may hold the meaning without the words.
            Section::Overview => None,
            _ if words.any(is_gone) => Some(line.blanked()),
            _ => Some(line.clone()),
        }
    })
}

/// Deletes a turn and what cites it, and leaves a tombstone.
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
    delete_citing(writer, id, Cause::Deleted, now)
}

/// Deletes turns that the user has taken back, and the lines of derived notes that quote them.
pub fn delete_exchanges(
    writer: &mut Writer<'_>,
    project: ProjectId,
    turns: &[StoredTurn],
    now: Timestamp,
) -> Result<()> {
    for stored in turns {
        delete_turn(writer, stored, now)?;
    }
    let texts: Vec<&str> = turns
        .iter()
        .map(|stored| stored.turn.text.as_str())
        .collect();
    drop_quoting_lines(writer, project, &texts, now)
}

/// What went with a session.
pub struct SessionContents {
    pub turns: u64,
    pub fragments: u64,
    pub texts: DeletedTexts,
    /// Whether fragments that quote its turns remain.
    pub has_kept_quotes: bool,
}

/// Deletes a session's turns and its summary, and with `with_memories` its other fragments.
///
/// This store no longer knows the turns that have expired. The session's tombstone lets a sync
/// delete them from the target.
pub fn delete_session_contents(
    writer: &mut Writer<'_>,
    (project, name): (ProjectId, &str),
    session: &str,
    with_memories: bool,
    now: Timestamp,
) -> Result<SessionContents> {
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

    if with_memories {
        writer.put_tombstone(
            &memories_marker(name, session),
            project,
            TombstoneKind::Deleted,
            now,
        )?;
    }

    let mut records = writer.records_of_session(project, session)?;
    // What holds in every project went to `global`, where sessions of other projects may have the
    // same name. The events that this project has seen outlive their turns.
    if let Some(global) = writer
        .project_id(GLOBAL)?
        .filter(|global| *global != project)
    {
        for record in writer.records_of_session(global, session)? {
            if record
                .fragment
                .source
                .turn
                .as_ref()
                .map_or(Ok(false), |turn| writer.has_seen(project, turn))?
            {
                records.push(record);
            }
        }
    }
    let (to_delete, kept): (Vec<_>, Vec<_>) = records
        .into_iter()
        .partition(|record| with_memories || record.fragment.key == Some(summary_key(session)));
    let mut texts = delete_fragments(writer, &to_delete, Cause::Deleted, now)?;
    // Do not look for copies of replies, because an agent says the same things in every
    // conversation.
    for stored in turns.iter().filter(|stored| stored.turn.role == Role::User) {
        texts.add_turn(project, &stored.turn.text);
    }
    Ok(SessionContents {
        turns: turns.len() as u64,
        fragments: to_delete.len() as u64,
        texts,
        has_kept_quotes: kept
            .iter()
            .any(|record| record.fragment.source.turn.is_some()),
    })
}

/// Drops the sessions whose turns have all expired. Each leaves a tombstone, so that it can still
/// be deleted from a sync target later.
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
/// This store no longer knows the turns that have expired. The project's tombstone lets a sync
/// delete them from the target.
pub fn delete_project(
    writer: &mut Writer<'_>,
    (project, name): (ProjectId, &str),
    now: Timestamp,
) -> Result<u64> {
    writer.claim_project(name)?;
    writer.put_project_tombstones(project, now)?;
    writer.put_tombstone(&project_marker(name), project, TombstoneKind::Deleted, now)?;
    let deleted = writer.remove_project_rows(project)?;
    // Other projects can cite this one: a reflection reads `global`, and a fragment can be moved.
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
            delete_citing(writer, &id, Cause::Deleted, now)?;
        }
    }
    Ok(deleted)
}

/// Deletes what is left of a peer's expired turns and swept fragments, and returns how many
/// retrospective lines that was. The peer's tombstone lets a sync delete the rest from the target.
pub fn delete_expired_of_peer(
    writer: &mut Writer<'_>,
    (project, name): (ProjectId, &str),
    peer: &str,
    now: Timestamp,
) -> Result<u64> {
    writer.put_tombstone(
        &peer_marker(name, peer),
        project,
        TombstoneKind::Deleted,
        now,
    )?;
    let parts = writer.all_retro_parts(project)?;
    let lines = parts.iter().flat_map(|part| &part.lines);
    let mut count = 0;
    for line in lines.filter(|line| line.peer.as_deref() == Some(peer)) {
        count += 1;
        for id in &line.citations {
            if writer.record_by_id(id)?.is_none() && writer.turn(project, id)?.is_none() {
                writer.put_tombstone(id, project, TombstoneKind::Deleted, now)?;
            }
            delete_citing(writer, id, Cause::Deleted, now)?;
        }
    }
    Ok(count)
}
