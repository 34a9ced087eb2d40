//! Applies the privacy rules to what is already stored.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::engine::{Handle, warn_on_model_error};
use crate::forget::Cause;
use crate::model::{Fragment, Line, ProjectId, Row};
use crate::privacy::{Redactor, Rules, check_identifier};
use crate::settings::Config;
use crate::storage::Corpus;
use crate::storage::{Reader, Record, RetroPart, Revision, StoredTurn, Writer};
use crate::support::{Error, Result, Stage, Timestamp, Warning, limits};
use crate::write::{clean, move_record};
use crate::{forget, sync};

/// A shorter literal would match by chance all over the store.
const MIN_LITERAL_LEN: usize = 4;
/// The final scan skips shorter masked values, which may occur in the file by chance.
const MIN_SCANNED_LEN: usize = 8;
/// The most masked values that the final scan looks for.
const MAX_SCANNED: usize = 10_000;
const PAGE: u32 = 256;

/// A request to apply the current privacy rules to everything stored, in every project.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Scrub {
    /// A text to mask wherever it occurs, in any letter case. It must have at least 4 bytes, and is
    /// not stored.
    pub literal: Option<String>,
    /// Whether to count what would change without changing anything.
    pub dry_run: bool,
}

impl Scrub {
    /// A request to apply the current rules, with no extra text to mask.
    pub fn new() -> Self {
        Self::default()
    }

    setters! { some literal: String, set dry_run: bool }
}

/// What a scrub changed, and whether the masked text is gone from the store's files.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Scrubbed {
    /// Whether this was a dry run, in which case the counts say what would change.
    pub dry_run: bool,
    /// How many fragments were masked.
    pub fragments: u64,
    /// How many earlier revisions were masked or dropped.
    pub revisions: u64,
    /// How many turns were masked or deleted.
    pub turns: u64,
    /// How many fragments were deleted, because they matched `filter_patterns` or had no content
    /// left.
    pub deleted: u64,
    /// How many bytes the final scan for the masked texts read. Always 0 in a dry run.
    pub scanned_bytes: u64,
    /// Whether the masked texts are gone, so that `remaining_in` is empty. Always false in a dry
    /// run.
    pub purged: bool,
    /// Where masked text remains: `identifiers` or `settings`, which are never rewritten; `wal`,
    /// while a reader holds it open; `sync_clone`, while a git sync runs; or `store`, for anywhere
    /// else in the file.
    pub remaining_in: Vec<String>,
    /// Problems that did not stop the scrub, such as text that remains in a name or a sync target.
    pub warnings: Vec<Warning>,
}

/// A stored item that the rules would change.
enum Dirty {
    Fragment(Row),
    Turn(ProjectId, String),
    Retro(ProjectId, String),
}

/// One scrub's rules, and what it has found so far.
struct Scrubber {
    rules: Rules,
    report: Scrubbed,
    /// The masked values for the final scan, each cut to at most 128 bytes.
    masked: BTreeSet<String>,
    /// Descriptions of the items that have a secret in an identifier, such as a key or a session
    /// name.
    in_identifiers: BTreeSet<String>,
}

/// Applies the current privacy rules, and masks the literal if one is given, in every fragment,
/// revision and turn of every project. It then rebuilds their terms and vectors, empties the WAL,
/// and scans the files' bytes for what it masked.
pub fn scrub(store: &Handle, request: Scrub) -> Result<Scrubbed> {
    let config = store.current_config()?;
    let literal = request.literal.as_deref().map(str::trim);
    if let Some(literal) = literal {
        limits::check_bytes("literal", literal.len(), limits::QUERY_BYTES)?;
        if literal.len() < MIN_LITERAL_LEN {
            return Err(Error::invalid(
                "the literal is under 4 bytes, and would match by chance; give more of it",
            ));
        }
    }
    if !request.dry_run {
        store.database().check_writable()?;
    }
    let report = Scrubbed {
        dry_run: request.dry_run,
        ..Scrubbed::default()
    };
    let mut scrubber = Scrubber {
        rules: config.rules.for_scrub(literal)?,
        report,
        masked: BTreeSet::new(),
        in_identifiers: BTreeSet::new(),
    };
    let dirty = find_dirty(store, &mut scrubber)?;
    let mut report = scrubber.report.clone();
    report.warnings.extend(store.partial_reach()?);
    let in_identifiers = std::mem::take(&mut scrubber.in_identifiers);
    if let Some(first) = in_identifiers.first() {
        let message = format!(
            "a name is never rewritten, and {} still holds the text in one, such as {first}; \
             delete it, or move what is in it",
            in_identifiers.len()
        );
        report.warnings.push(Warning::new("in_identifier", message));
        report.remaining_in.push("identifiers".into());
    }
    let settings = settings_text(&config);
    if literal.is_some_and(|literal| settings.contains(&literal.to_lowercase())) {
        report.warnings.push(Warning::new(
            "in_settings",
            "a setting holds the text; see `config()`",
        ));
        report.remaining_in.push("settings".into());
    }
    if literal.is_some() && dirty.is_empty() && report.remaining_in.is_empty() {
        report.warnings.push(Warning::new(
            "literal_unmet",
            "no stored text holds the literal, which is taken whole, with all of its lines",
        ));
    }
    report
        .warnings
        .extend(sync::unreachable_copies_warning(store)?);
    if request.dry_run {
        return Ok(report);
    }
    store.write_in_slices(&store.wait(), dirty, |writer, dirty| {
        scrubber.rewrite(writer, dirty, store.now())
    })?;
    store
        .database()
        .write(&store.wait(), |writer| writer.clear_failure_notes())?;
    if report.fragments > 0 {
        renew_vectors(store, &config, &mut report.warnings)?;
    }
    let pinned = forget::purge(store)?;
    // Do not scan for text that a setting spells out, such as a mask pattern: the user chose to
    // store it.
    let mut texts: Vec<_> = scrubber
        .masked
        .into_iter()
        .filter(|text| !settings.contains(&text.to_lowercase()))
        .collect();
    texts.extend(literal.into_iter().flat_map(|literal| {
        [
            literal.to_owned(),
            literal.to_lowercase(),
            literal.to_uppercase(),
        ]
    }));
    let (files, scanned_bytes) = store.database().files_containing(&texts)?;
    if files.contains(&"store") && report.remaining_in.is_empty() && pinned.is_empty() {
        let advice = if literal.is_some() {
            "as a type's name, a path or a word of the schema"
        } else {
            "where no rule takes it for a secret; scrub it as a literal"
        };
        let message = format!("a masked text is still in the file, likely {advice}");
        report.warnings.push(Warning::new("still_stored", message));
        report.remaining_in.push("store".into());
    }
    report.remaining_in.extend(pinned);
    if files.contains(&"wal") && report.remaining_in.is_empty() {
        report.remaining_in.push("wal".into());
    }
    Ok(Scrubbed {
        scanned_bytes,
        purged: report.remaining_in.is_empty(),
        ..report
    })
}

/// Finds the items to rewrite, a page at a time and without the write lock.
fn find_dirty(store: &Handle, scrubber: &mut Scrubber) -> Result<Vec<Dirty>> {
    let mut dirty = Vec::new();
    let mut done = 0;
    for (project, name) in store.database().read(|reader| reader.projects())? {
        scrubber.note_names(|| "a project".to_owned(), [Some(&name)]);
        let mut next = Some(0);
        while let Some(after) = next {
            store.watch.report(Stage::Read, done, None)?;
            next = store.database().read(|reader| {
                let page = reader.records_after(project, after, PAGE)?;
                for record in &page {
                    dirty.extend(
                        scrubber
                            .inspect(reader, record)?
                            .then_some(Dirty::Fragment(record.row)),
                    );
                }
                done += page.len() as u64;
                Ok(page.last().map(|record| record.row))
            })?;
        }
        store.database().read(|reader| {
            for part in reader.all_retro_parts(project)? {
                dirty.extend(
                    (scrubber.lines(&part.lines) != part.lines)
                        .then_some(Dirty::Retro(project, part.period)),
                );
            }
            reader.for_each_turn(project, |StoredTurn { turn, .. }| {
                scrubber.note_names(
                    || "a session".to_owned(),
                    [Some(&turn.session), turn.peer.as_ref()],
                );
                if scrubber
                    .turn(&turn.text)
                    .is_none_or(|text| text != turn.text)
                {
                    scrubber.report.turns += 1;
                    dirty.push(Dirty::Turn(project, turn.id));
                }
                store.watch.check()
            })
        })?;
    }
    Ok(dirty)
}

fn renew_vectors(store: &Handle, config: &Config, warnings: &mut Vec<Warning>) -> Result<()> {
    warn_on_model_error(
        store.fill_vectors(Corpus::Fragments, &config.model),
        "the masked fragments are found by keywords alone",
        warnings,
    )?;
    if config.model.spec.has_vectors() && !store.can_embed(&config.model) {
        let message = "a fragment whose content was masked has lost its vector; give it a new \
             one with `update(ID, vector=NUMBERS)`";
        warnings.push(Warning::new("vectors_waiting", message));
    }
    Ok(())
}

fn settings_text(config: &Config) -> String {
    format!(
        "{:?} {:?} {:?}",
        config.values, config.aliases, config.peer_aliases
    )
    .to_lowercase()
}

impl Scrubber {
    /// Counts the changes due in a fragment and its history, and returns whether there are any.
    fn inspect(&mut self, reader: &Reader<'_>, record: &Record) -> Result<bool> {
        let fragment = &record.fragment;
        let history = reader.revisions(record.row)?;
        let Some(masked) = self.fragment(fragment) else {
            self.report.deleted += 1;
            return Ok(true);
        };
        for Fragment {
            key,
            topic,
            session,
            peer,
            ..
        } in history
            .iter()
            .map(|revision| &revision.fragment)
            .chain([fragment])
        {
            self.note_names(
                || format!("the fragment {}", fragment.id),
                [key, topic, session, peer].map(Option::as_ref),
            );
        }
        let revisions = history
            .iter()
            .filter(|old| self.fragment(&old.fragment).as_ref() != Some(&old.fragment))
            .count();
        self.report.revisions += revisions as u64;
        self.report.fragments += u64::from(masked != *fragment);
        Ok(revisions > 0 || masked != *fragment)
    }

    /// Rewrites one item. It is read again first, since another process may have changed it.
    fn rewrite(&mut self, writer: &mut Writer<'_>, dirty: Dirty, now: Timestamp) -> Result<()> {
        let record = match dirty {
            Dirty::Fragment(row) => writer.record(row)?,
            Dirty::Retro(project, period) => {
                let Some(part) = writer.retro_part(project, &period)? else {
                    return Ok(());
                };
                return writer.put_retro_part(
                    project,
                    &RetroPart {
                        lines: self.lines(&part.lines),
                        ..part
                    },
                );
            }
            Dirty::Turn(project, id) => {
                return writer.turn(project, &id)?.map_or(Ok(()), |stored| {
                    match self.turn(&stored.turn.text) {
                        Some(text) => forget::rewrite_turn(writer, &stored, &text, now),
                        None => forget::delete_turn(writer, &stored, now),
                    }
                });
            }
        };
        let Some(record) = record else { return Ok(()) };
        let Some(fragment) = self.fragment(&record.fragment) else {
            return forget::delete_fragments(writer, &[record], Cause::Deleted, now).map(drop);
        };
        // Masking can make two fragments identical. They are then merged, and the other's text
        // joins the history, so look up the remaining row by id.
        let id = fragment.id.clone();
        move_record(
            writer,
            &record,
            Record {
                fragment,
                ..record.clone()
            },
        )?;
        let row = writer
            .record_by_id(&id)?
            .map_or(record.row, |kept| kept.row);
        let history = writer.revisions(row)?.into_iter();
        let history: Vec<_> = history
            .filter_map(|old| {
                Some(Revision {
                    fragment: self.fragment(&old.fragment)?,
                    ..old
                })
            })
            .collect();
        writer.rewrite_history(row, &history)
    }

    /// The masked fragment, or `None` if it must be deleted.
    fn fragment(&mut self, fragment: &Fragment) -> Option<Fragment> {
        let masked = self.redacted(|redactor| clean::masked_again(redactor, fragment))?;
        (!masked.content.trim().is_empty()).then_some(masked)
    }

    fn lines(&mut self, lines: &[Line]) -> Vec<Line> {
        lines
            .iter()
            .filter_map(|line| self.redacted(|redactor| redactor.retro_line(line.clone()))?)
            .collect()
    }

    fn turn(&mut self, text: &str) -> Option<String> {
        self.redacted(|redactor| redactor.text(text))
            .filter(|text| !text.trim().is_empty())
    }

    /// Runs `work` with a fresh redactor, and records what it masked for the final scan. Returns
    /// `None` if a filter pattern matched.
    fn redacted<T>(&mut self, work: impl FnOnce(&mut Redactor<'_>) -> T) -> Option<T> {
        let mut redactor = self.rules.redactor();
        let result = work(&mut redactor);
        let capacity_left = MAX_SCANNED.saturating_sub(self.masked.len());
        let scannable = redactor
            .hidden
            .iter()
            .filter(|text| text.len() >= MIN_SCANNED_LEN)
            .take(capacity_left);
        self.masked
            .extend(scannable.map(|text| text[..text.floor_char_boundary(128)].to_owned()));
        (!redactor.filtered).then_some(result)
    }

    /// Records `owner` if any of its identifiers holds the literal or a secret.
    fn note_names<const N: usize>(
        &mut self,
        owner: impl FnOnce() -> String,
        names: [Option<&String>; N],
    ) {
        if names
            .into_iter()
            .flatten()
            .any(|name| self.rules.holds_literal(name) || check_identifier("name", name).is_err())
        {
            self.in_identifiers.insert(owner());
        }
    }
}
