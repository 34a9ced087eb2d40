//! Reads and rewrites the items of a JSON list one at a time, and leaves the text around them as it
//! is. A parsed log would take twenty times its size in memory.

use std::borrow::Cow;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::support::{Error, Result, limits};

/// JSON values that commas or line breaks separate. It is a part of the log's text.
#[derive(Clone, Copy)]
pub struct Items<'a> {
    log: &'a str,
    text: &'a str,
}

/// The error for a fault in `part`, which is a slice of `log`.
pub fn error_at(log: &str, part: &str, cause: impl std::fmt::Display) -> Error {
    let line = log[..offset_in(log, part)].matches('\n').count() + 1;
    Error::invalid(format!("line {line} of the log: {cause}"))
}

fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

impl<'a> Items<'a> {
    /// The values of a log in JSON Lines.
    pub fn lines(log: &'a str) -> Self {
        Self { log, text: log }
    }

    /// The items of an array in the log. `null` has none.
    pub fn of(log: &'a str, array: &'a RawValue, name: &str) -> Result<Self> {
        let raw = array.get();
        let inner = raw
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'));
        match inner.or((raw == "null").then(|| &raw[..0])) {
            Some(text) => Ok(Self { log, text }),
            None => Err(error_at(log, raw, format_args!("{name} is not a list"))),
        }
    }

    /// Each item's text, with the separator before it.
    pub fn texts(self) -> impl Iterator<Item = Result<(&'a str, &'a str)>> {
        let mut rest = self.text;
        std::iter::from_fn(move || {
            let start = rest.trim_start_matches([' ', '\t', '\r', '\n', ',']);
            let gap = &rest[..rest.len() - start.len()];
            let mut values = serde_json::Deserializer::from_str(start).into_iter::<&RawValue>();
            let item = values.next()?.map(RawValue::get);
            rest = &start[item.as_ref().map_or(start.len(), |item| item.len())..];
            let invalid = |error: serde_json::Error| {
                let cause = error.to_string();
                let cause = cause.split(" at line ").next().unwrap_or_default();
                error_at(
                    self.log,
                    start,
                    format_args!("this is not valid JSON: {cause}"),
                )
            };
            Some(item.map(|item| (gap, item)).map_err(invalid))
        })
    }

    /// Parses one item, which must be an object.
    pub fn parse(self, item: &str) -> Result<Value> {
        let located = |cause: &dyn std::fmt::Display| error_at(self.log, item, cause);
        if !item.starts_with('{') {
            return Err(located(&"an item is not a JSON object"));
        }
        limits::check_json(item.as_bytes()).map_err(|error| located(&error))?;
        serde_json::from_str(item).map_err(|error| located(&error))
    }
}

/// A copy of a log in the making. Its lists must be rewritten in their order.
pub struct Rewriter<'a> {
    log: &'a str,
    copied: usize,
    out: String,
}

impl<'a> Rewriter<'a> {
    pub fn new(log: &'a str) -> Self {
        Self {
            log,
            copied: 0,
            out: String::with_capacity(log.len() + log.len() / 8),
        }
    }

    /// Replaces each item by what `edit` gives for it, and removes it if that is `None`.
    pub fn rewrite(
        &mut self,
        items: Items<'a>,
        mut edit: impl FnMut(&'a str) -> Result<Option<Cow<'a, str>>>,
    ) -> Result<()> {
        let start = offset_in(self.log, items.text);
        self.out += &self.log[self.copied..start];
        self.copied = start;
        // The first item that is kept takes the first separator, which has no comma.
        let mut first_gap = None;
        let mut is_first = true;
        for item in items.texts() {
            let (gap, item) = item?;
            let first_gap = *first_gap.get_or_insert(gap);
            if let Some(kept) = edit(item)? {
                self.out += if std::mem::take(&mut is_first) {
                    first_gap
                } else {
                    gap
                };
                self.out += &kept;
                // Marks can outweigh the results, since each repeats its verdict's reason.
                limits::check_bytes(
                    "the log with its marks",
                    self.out.len(),
                    2 * limits::SARIF_BYTES,
                )?;
            }
            self.copied += gap.len() + item.len();
        }
        Ok(())
    }

    pub fn finish(self) -> String {
        self.out + &self.log[self.copied..]
    }
}
