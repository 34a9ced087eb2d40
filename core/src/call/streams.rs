//! Listing and bulk loading for hosts, which cross into core once for many items.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::request::Request;
use crate::api::MemoryStore;
use crate::model::Fragment;
use crate::recall::{Fragments, List};
use crate::support::fork::lock;
use crate::support::{Error, Result};
use crate::write::{Loader, Report};

const ITEMS_PER_CROSSING: usize = 256;
const STAGED_BYTES: usize = 4 << 20;
/// A slow source's items go on to the store after this long.
const STAGED_AGE: Duration = Duration::from_millis(100);

/// A listing, read a page at a time.
pub struct Pages(Mutex<Fragments>);

impl Pages {
    pub fn open(store: &MemoryStore, mut request: Request) -> Result<Self> {
        let own = request.split_off(&["limit", "order"]);
        Ok(Self(Mutex::new(store.list(List {
            filter: request.read()?,
            ..own.read()?
        })?)))
    }

    /// Empty at the end.
    pub fn next(&self) -> Result<Vec<Fragment>> {
        lock(&self.0).by_ref().take(ITEMS_PER_CROSSING).collect()
    }
}

/// An item, or the key of one that the host could not convert, and why.
type Item = Result<Request, (Option<String>, Error)>;

/// Items that a host has converted on its own thread, for [`Feed::push`] to store on another.
#[derive(Default)]
pub struct Staged {
    items: Vec<Item>,
    bytes: usize,
    since: Option<Instant>,
}

impl Staged {
    /// Returns whether it is time to push.
    pub fn add(&mut self, item: Item) -> bool {
        self.bytes += item
            .as_ref()
            .ok()
            .and_then(|item| item.fields.get("content")?.as_str())
            .map_or(0, str::len);
        self.items.push(item);
        self.items.len() >= ITEMS_PER_CROSSING
            || self.bytes >= STAGED_BYTES
            || self.since.get_or_insert_with(Instant::now).elapsed() >= STAGED_AGE
    }
}

/// A bulk load.
pub struct Feed(Mutex<Option<Loader>>);

impl Feed {
    pub fn open(store: &MemoryStore, options: Request) -> Result<Self> {
        Ok(Self(Mutex::new(Some(store.loader(options.read()?)?))))
    }

    pub fn push(&self, staged: Staged) -> Result<()> {
        let mut loader = lock(&self.0);
        let loader = loader.as_mut().ok_or_else(finished)?;
        // A failed flush keeps its items, so the rest are taken too before the error is reported.
        let mut failure = Ok(());
        for item in staged.items {
            let fragment = item.and_then(|mut item| {
                let key = item
                    .fields
                    .get("key")
                    .and_then(|key| key.as_str())
                    .map(str::to_owned);
                item.new_fragment().map_err(|error| (key, error))
            });
            match fragment {
                Ok(fragment) if failure.is_ok() => failure = loader.push(fragment),
                Ok(fragment) => loader.hold(fragment),
                Err((key, error)) => loader.reject(key, &error),
            }
        }
        failure
    }

    pub fn finish(&self) -> Result<Report> {
        lock(&self.0).take().ok_or_else(finished)?.finish()
    }
}

fn finished() -> Error {
    Error::invalid("the load has finished; start another")
}
