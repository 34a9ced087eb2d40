//! Applies the privacy rules to what is already stored.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::engine::{Handle, tolerate};
use crate::forget::Cause;
use crate::model::{Fragment, Line, ProjectId, Row};
use crate::privacy::{Redactor, Rules, check_identifier};
use crate::settings::Config;
use crate::storage::{Reader, Record, RetroPart, Revision, StoredTurn, Writer};
use crate::support::{Error, Result, Stage, Timestamp, Warning, limits};
use crate::write::{clean, move_record};
use crate::{forget, sync};

/// A shorter text would be masked all over the store.
const MIN_LITERAL_LEN: usize = 4;
/// A shorter value that the rules have masked may stand in the file by chance.
const MIN_SCANNED_LEN: usize = 8;
const MAX_SCANNED: usize = 10_000;
const PAGE: u32 = 256;

/// A request to clean all that is stored, in every project.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Scrub {
    /// A text to mask wherever it stands, in any letter case. It is not stored.
    pub literal: Option<String>,
    /// Counts without changing anything.
    pub dry_run: bool,
}

impl Scrub {
    pub fn new() -> Self {
        Self::default()
    }

    setters! { some literal: String, set dry_run: bool }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Scrubbed {
    pub dry_run: bool,
    /// Fragments, earlier revisions and turns that were masked, or for the last two dropped.
    pub fragments: u64,
    pub revisions: u64,
    pub turns: u64,
    /// Fragments that matched `filter_patterns`.
    pub deleted: u64,
    /// How much was read in the final search for the masked texts.
    pub scanned_bytes: u64,
    /// Whether that found none of them.
    pub purged: bool,
    /// `identifiers` and `settings`, which are never rewritten; `wal`, which a reader pins; `sync_clone`, while a git sync runs; `store`, for anywhere else.
    pub remaining_in: Vec<String>,
    pub warnings: Vec<Warning>,
}

enum Dirty {
    Fragment(Row),
    Turn(ProjectId, String),
    Retro(ProjectId, String),
}

/// One pass's rules, and what it has met.
struct Scrubber {
    rules: Rules,
    report: Scrubbed,
    masked: BTreeSet<String>,
    /// What holds a secret in a name.
    named: BTreeSet<String>,
}

/// Applies today's privacy rules, and masks the literal if one is given, in every fragment, revision and turn of every
/// project. It then renews their terms and vectors, empties the WAL, and searches the files' bytes for what it masked.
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
        named: BTreeSet::new(),
    };
    let dirty = find_dirty(store, &mut scrubber)?;
    let mut report = scrubber.report.clone();
    let named = std::mem::take(&mut scrubber.named);
    if let Some(first) = named.first() {
        let message = format!(
            "a name is never rewritten, and {} still holds the text in one, such as {first}; delete it, or move what is in it",
            named.len()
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
        .write(&store.wait(), |writer| writer.drop_notes())?;
    if report.fragments > 0 {
        renew_vectors(store, &config, &mut report.warnings)?;
    }
    let pinned = forget::purge(store)?;
    // A pattern that spells out its text is the user's own choice.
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
    let (files, scanned_bytes) = store.database().files_holding(&texts)?;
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

/// Reads a page at a time, without the lock.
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
    tolerate(
        store.fill_vectors(&config.model),
        "the masked fragments are found by keywords alone",
        warnings,
    )?;
    if config.model.spec.has_vectors() && !config.model.spec.embeds() {
        let message = "a fragment whose content was masked has lost its vector; give it a new one with `update(ID, vector=NUMBERS)`";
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
    /// Counts what is to change in a fragment and its history, and returns whether anything is.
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

    /// Reads it again, since others may have changed it meanwhile.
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
        // Two fragments that differed only in a secret are now one, and the other's text joins its history.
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

    /// `None` if nothing of it may stay.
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

    fn redacted<T>(&mut self, work: impl FnOnce(&mut Redactor<'_>) -> T) -> Option<T> {
        let mut redactor = self.rules.redactor();
        let result = work(&mut redactor);
        let room = MAX_SCANNED.saturating_sub(self.masked.len());
        let probes = redactor
            .hidden
            .iter()
            .filter(|text| text.len() >= MIN_SCANNED_LEN)
            .take(room);
        self.masked
            .extend(probes.map(|text| text[..text.floor_char_boundary(128)].to_owned()));
        (!redactor.filtered).then_some(result)
    }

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
            self.named.insert(owner());
        }
    }
}
