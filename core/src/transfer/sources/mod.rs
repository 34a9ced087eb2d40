//! Recognizes other tools' records by their fields, and converts them.

pub mod claude_mem;
mod daily_review;
pub mod github;
mod mcp_memory;
mod mem0;

use serde_json::Value;

use super::rows::Fields;
use crate::capture::Event;
use crate::review::threads::Comment;
use crate::support::{Result, Timestamp, Warning};
use crate::text::dates::{Tense, absolute};
use crate::write::NewFragment;

/// What one of another tool's records converts to.
pub enum Item {
    Fragment(Box<NewFragment>),
    /// Part of a conversation, from which memories are yet to be extracted.
    Said(Event),
    /// A turn that needs no extraction, because the source also has the memories made from it.
    Prompt(Event),
    /// A review comment, which is stored once its whole thread is known.
    Comment(Box<Comment>),
    /// A record that is left out, with an optional warning.
    Skipped(Option<Warning>),
    /// A warning about the file as a whole.
    Remark(Warning),
}

/// Where the other tool stored an item.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The tool's name for the project, which is often only a folder's name.
    pub project: Option<String>,
    pub directory: Option<String>,
    /// Whether the source holds other projects too.
    pub is_one_of_several: bool,
}

pub type Sink<'a> = dyn FnMut(Origin, Result<Item>) -> Result<()> + 'a;

/// Passes the row's items to `sink`. Returns the row itself if it matches no known tool's format.
pub fn read(row: Fields, sink: &mut Sink<'_>) -> Result<Option<Fields>> {
    let row = Value::Object(row);
    if let Some(comments) = github::read(&row) {
        let mut items = comments?
            .into_iter()
            .map(|comment| Item::Comment(comment.into()));
        return items
            .try_for_each(|item| sink(Origin::default(), Ok(item)))
            .map(|()| None);
    }
    let readers = [
        claude_mem::read_export,
        mem0::read,
        mcp_memory::read,
        daily_review::read,
    ];
    let readers = readers.iter().filter(|_| row.get("content").is_none());
    match (readers.into_iter().find_map(|read| read(&row, sink)), row) {
        (None, Value::Object(row)) => Ok(Some(row)),
        (done, _) => done.transpose().map(|_| None),
    }
}

impl From<NewFragment> for Item {
    fn from(mut new: NewFragment) -> Self {
        // The file references describe the code at that time, so do not anchor them to this working
        // tree.
        new.is_unanchored = true;
        Self::Fragment(Box::new(new))
    }
}

/// The value as trimmed text, if it is a non-blank string or a number.
pub fn text(value: &Value) -> Option<String> {
    let text = value
        .as_str()
        .map(|text| text.trim().to_owned())
        .or_else(|| Some(value.as_number()?.to_string()));
    text.filter(|text| !text.is_empty())
}

/// The value as a list of strings. A database stores such a list as a string of JSON.
pub fn texts(value: &Value) -> Vec<String> {
    let parsed = value
        .as_str()
        .and_then(|json| serde_json::from_str::<Value>(json).ok());
    match parsed.as_ref().unwrap_or(value) {
        Value::Array(items) => items.iter().filter_map(text).collect(),
        other => text(other).into_iter().collect(),
    }
}

/// Parses the first of `fields` that has a value as a time.
pub fn time(row: &Value, fields: &[&str]) -> Result<Option<Timestamp>> {
    let found = fields
        .iter()
        .find_map(|field| Some((field, text(&row[field])?)));
    found
        .map(|(field, text)| absolute(&text, Tense::Past, None).map_err(|error| error.about(field)))
        .transpose()
}

/// Copies those of the row's `fields` that have a value into the fragment's metadata.
pub fn with_fields(new: NewFragment, row: &Value, fields: &[&str]) -> NewFragment {
    let given = fields
        .iter()
        .filter(|field| !row[field].is_null() && row[field] != "");
    given.fold(new, |new, field| new.metadata(*field, row[field].clone()))
}
