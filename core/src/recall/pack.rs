//! Packs fragments into a prompt, within a token budget.

use std::collections::VecDeque;

use serde::Serialize;

use super::near_duplicates::DuplicateSignature;
use crate::engine::Handle;
use crate::model::{Fragment, Freshness, Row, Status};
use crate::storage::Reader;
use crate::support::{Result, Warning};
use crate::text::defused;
use crate::text::tokens::estimate_tokens;

pub const HEADING: &str = "Notes saved from earlier work.";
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

/// Takes whole fragments from `rows`, in their order but with stale ones last, while they fit. Returns the rows taken too.
pub fn pack(
    reader: &Reader<'_>,
    heading: &str,
    rows: &[Row],
    room: Budget,
    label: &dyn Fn(&mut Fragment),
) -> Result<(Context, Vec<Row>)> {
    let opening = format!("<memcore-context>\n{heading}\n");
    let mut room = room.less(&[&opening, CLOSING]).unwrap_or(Budget {
        tokens: 0,
        length: 0,
    });
    let mut items = Vec::<Item>::new();
    let mut misfits = 0;
    let mut queue: VecDeque<(&Row, bool)> = rows.iter().map(|row| (row, false)).collect();
    while let Some((row, has_waited)) = queue.pop_front() {
        let mut fragment = reader.known_record(*row)?.fragment;
        label(&mut fragment);
        if fragment.is_stale() && !fragment.pinned && !has_waited {
            queue.push_back((row, true));
            continue;
        }
        if let Some(left) = room.less(&[&line(&fragment, "")]) {
            let signature = DuplicateSignature::read(reader, *row, &fragment.content)?;
            let duplicate = items.iter().rev().take(DUPLICATE_WINDOW).find(|item| {
                item.fragment.peer == fragment.peer
                    && item.signature.is_near_duplicate_of(&signature)
            });
            let family = duplicate.map_or(items.len(), |duplicate| duplicate.family);
            // Room for its own mark, and for the one that its twin may get.
            if let Some(left) = left.less(if duplicate.is_some() {
                &[NEWER, OLDER]
            } else {
                &[]
            }) {
                room = left;
                misfits = 0;
                items.push(Item {
                    row: *row,
                    fragment,
                    signature,
                    family,
                });
                continue;
            }
        }
        misfits += 1;
        if misfits >= MAX_MISFITS {
            break;
        }
    }
    // Twins go together, newest first, where the best of them stood; pinned ones still lead.
    items.sort_by_key(|item| {
        (
            !item.fragment.pinned,
            item.family,
            std::cmp::Reverse((item.fragment.created_at, item.row)),
        )
    });
    let lines: String = items
        .iter()
        .map(|item| line(&item.fragment, duplicate_mark(item, &items)))
        .collect();
    let text = if items.is_empty() {
        String::new()
    } else {
        format!("{opening}{lines}{CLOSING}")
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

const NEWER: &str = ", newer than a similar note";
const OLDER: &str = ", older than a similar note";

fn duplicate_mark(item: &Item, items: &[Item]) -> &'static str {
    let others = items
        .iter()
        .filter(|other| other.family == item.family && other.row != item.row);
    match others
        .map(|other| (other.fragment.created_at, other.row))
        .max()
    {
        None => "",
        Some(newest) if newest > (item.fragment.created_at, item.row) => OLDER,
        Some(_) => NEWER,
    }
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
