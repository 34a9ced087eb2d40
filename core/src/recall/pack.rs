//! Packs fragments into a prompt, within a token budget.

use std::collections::HashMap;

use serde::Serialize;

use super::near_duplicates::DuplicateSignature;
use crate::engine::Handle;
use crate::model::{Fragment, Freshness, Row, Status};
use crate::storage::{Reader, Record};
use crate::support::{Result, Timestamp, Warning};
use crate::text::defused;
use crate::text::tokens::estimate_tokens;

pub const HEADING: &str = "Notes saved from earlier work.";
const ROWS_PER_PAGE: usize = 32;
const CLOSING: &str = "</memcore-context>";
/// After this many items in a row that do not fit, the budget counts as spent.
const MAX_MISFITS: usize = 50;
/// An item is compared with this many before it, which keeps a huge budget linear.
const DUPLICATE_WINDOW: usize = 200;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Context {
    /// Ready for a prompt; empty if there is nothing to say.
    pub text: String,
    /// The fragments in the text, in its order.
    pub fragments: Vec<Fragment>,
    /// How many more there were, for which the budget had no room.
    pub omitted: u64,
    pub warnings: Vec<Warning>,
}

struct Item {
    row: Row,
    fragment: Fragment,
    signature: DuplicateSignature,
    /// Items with the same number are near twins.
    family: usize,
    /// What was left of the budget before it was taken.
    left_before: Budget,
}

impl Item {
    /// Greater for the newer of two.
    fn recency(&self) -> (Timestamp, Row) {
        (self.fragment.created_at, self.row)
    }
}

/// How much a text may take: in tokens, and in UTF-16 units, by which hosts cap it.
#[derive(Clone, Copy)]
pub struct Budget {
    pub tokens: usize,
    pub length: usize,
}

impl Budget {
    /// What is left after these texts, if they fit.
    fn less(self, texts: &[&str]) -> Option<Self> {
        texts.iter().try_fold(self, |room, text| {
            Some(Self {
                tokens: room.tokens.checked_sub(estimate_tokens(text))?,
                length: room.length.checked_sub(text.encode_utf16().count())?,
            })
        })
    }
}

/// Takes whole fragments from `rows` while they fit: in their order, but with stale ones last.
///
/// The text ends by saying how many did not fit. Returns the rows that were taken too.
pub fn pack(
    reader: &Reader<'_>,
    heading: &str,
    rows: &[Row],
    budget: Budget,
    label: &dyn Fn(&mut Fragment),
) -> Result<(Context, Vec<Row>)> {
    let opening = format!("<memcore-context>\n{heading}\n");
    let mut packer = Packer {
        items: Vec::new(),
        left: budget.less(&[&opening, CLOSING]).unwrap_or(Budget {
            tokens: 0,
            length: 0,
        }),
        misfits: 0,
    };
    let mut stale = Vec::new();
    for page in rows.chunks(ROWS_PER_PAGE) {
        if packer.is_full() {
            break;
        }
        let records = reader.known_records(page).collect::<Result<Vec<_>>>()?;
        let signatures = DuplicateSignature::read_all(
            reader,
            records
                .iter()
                .map(|record| (record.row, record.fragment.content.as_str())),
        )?;
        for (mut record, signature) in records.into_iter().zip(signatures) {
            label(&mut record.fragment);
            if record.fragment.is_stale() && !record.fragment.pinned {
                stale.push((record, signature));
            } else {
                packer.offer(record, signature);
            }
        }
    }
    for (record, signature) in stale {
        packer.offer(record, signature);
    }
    let omission = packer.omission_line(rows.len());
    let mut items = packer.items;

    // Near-duplicates go together, newest first, where the best of them stood. Pinned fragments still lead.
    items.sort_by_key(|item| {
        (
            !item.fragment.pinned,
            item.family,
            std::cmp::Reverse(item.recency()),
        )
    });
    let lines: String = items
        .iter()
        .zip(duplicate_marks(&items))
        .map(|(item, mark)| line(&item.fragment, mark))
        .collect();
    let text = if lines.is_empty() && omission.is_empty() {
        String::new()
    } else {
        format!("{opening}{lines}{omission}{CLOSING}")
    };
    let (taken, fragments): (Vec<_>, _) = items
        .into_iter()
        .map(|item| (item.row, item.fragment))
        .unzip();
    Ok((
        Context {
            text,
            fragments,
            omitted: (rows.len() - taken.len()) as u64,
            warnings: Vec::new(),
        },
        taken,
    ))
}

/// Fills a budget with items.
struct Packer {
    items: Vec<Item>,
    left: Budget,
    /// How many items in a row have not fitted.
    misfits: usize,
}

impl Packer {
    fn is_full(&self) -> bool {
        self.misfits >= MAX_MISFITS
    }

    fn offer(&mut self, record: Record, signature: DuplicateSignature) {
        if self.is_full() {
            return;
        }
        let Record { row, fragment, .. } = record;
        self.misfits += 1;
        let Some(left) = self.left.less(&[&line(&fragment, "")]) else {
            return;
        };
        let duplicate = self.items.iter().rev().take(DUPLICATE_WINDOW).find(|item| {
            item.fragment.peer == fragment.peer && item.signature.is_near_duplicate_of(&signature)
        });
        let family = duplicate.map_or(self.items.len(), |duplicate| duplicate.family);
        // A near-duplicate needs room for its own mark, and for the one that the other may get.
        let Some(left) = left.less(if duplicate.is_some() {
            &[NEWER, OLDER]
        } else {
            &[]
        }) else {
            return;
        };
        self.items.push(Item {
            row,
            fragment,
            signature,
            family,
            left_before: self.left,
        });
        self.left = left;
        self.misfits = 0;
    }

    /// The line that counts what was left out of `offered` items. The last items give way to it, but never the only one.
    fn omission_line(&mut self, offered: usize) -> String {
        loop {
            let line = omission_line(offered - self.items.len(), !self.items.is_empty());
            if self.left.less(&[&line]).is_some() {
                return line;
            }
            let may_drop = self.items.len() > 1;
            match self.items.pop_if(|_| may_drop) {
                Some(last) => self.left = last.left_before,
                None => return String::new(),
            }
        }
    }
}

/// Says how many items a budget had no room for. It is empty if there are none.
pub fn omission_line(omitted: usize, shows_others: bool) -> String {
    match (omitted, shows_others) {
        (0, _) => String::new(),
        (_, true) => format!("{omitted} more did not fit.\n"),
        (_, false) => format!("{omitted} did not fit.\n"),
    }
}

const NEWER: &str = ", newer than a similar note";
const OLDER: &str = ", older than a similar note";

/// For each item, how it stands among its near-duplicates.
fn duplicate_marks(items: &[Item]) -> Vec<&'static str> {
    let mut families = HashMap::new();
    for item in items {
        let (size, newest) = families.entry(item.family).or_insert((0, item.recency()));
        *size += 1;
        *newest = item.recency().max(*newest);
    }
    let mark = |item: &Item| match families[&item.family] {
        (1, _) => "",
        (_, newest) if newest == item.recency() => NEWER,
        _ => OLDER,
    };
    items.iter().map(mark).collect()
}

fn line(fragment: &Fragment, duplicate_mark: &str) -> String {
    format!(
        "- [{}{duplicate_mark}] {}\n",
        citation(fragment),
        defused(fragment.content.trim())
    )
}

/// A fragment's id, type, date and any unusual state, as context cites them.
pub fn citation(fragment: &Fragment) -> String {
    let status = match fragment.status {
        Status::Active => String::new(),
        Status::Candidate => ", unconfirmed".to_owned(),
        other => format!(", {other}"),
    };
    let pinned = if fragment.pinned { ", pinned" } else { "" };
    let id = &fragment.id;
    let kind = &fragment.kind;
    let date = fragment.created_at.local_date();
    let freshness = match fragment.freshness {
        Some(Freshness::Changed) => ", stale: its code has changed",
        Some(Freshness::Gone) => ", stale: its code is gone",
        Some(Freshness::Moved) => ", its code has moved",
        _ => "",
    };
    format!("{id}, {kind}, {date}{pinned}{status}{freshness}")
}

pub fn pack_context(
    store: &Handle,
    reader: &Reader<'_>,
    rows: &[Row],
    room: Budget,
) -> Result<(Context, Vec<Row>)> {
    let labels = store.labels(&reader.config);
    pack(reader, HEADING, rows, room, &|fragment| {
        labels.apply(fragment)
    })
}
