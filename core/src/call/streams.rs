//! Listing and bulk loading for hosts, in batches so that one call into core moves many items.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::request::Request;
use crate::api::MemoryStore;
use crate::model::Fragment;
use crate::recall::{Fragments, List};
use crate::support::fork::lock;
use crate::support::{Error, Result};
use crate::write::{Loader, Report};

const ITEMS_PER_BATCH: usize = 256;
const STAGED_BYTES: usize = 4 << 20;
/// Staged items are pushed after this long even if the batch is not full.
const STAGED_AGE: Duration = Duration::from_millis(100);

/// A listing, read a page at a time.
pub struct Pages(Mutex<Fragments>);

impl Pages {
    /// Starts a listing. The request holds `limit`, `order` and the fields of a filter.
    pub fn open(store: &MemoryStore, mut request: Request) -> Result<Self> {
        let own = request.split_off(&["limit", "order"]);
        Ok(Self(Mutex::new(store.list(List {
            filter: request.read()?,
            ..own.read()?
        })?)))
    }

    /// Returns the next page, which is empty at the end.
    pub fn next(&self) -> Result<Vec<Fragment>> {
        lock(&self.0).by_ref().take(ITEMS_PER_BATCH).collect()
    }
}

/// A converted item or, if the host could not convert it, its key and the error.
type Item = Result<Request, (Option<String>, Error)>;

/// Items that a host has converted on its own thread, for [`Feed::push`] to store on another.
#[derive(Default)]
pub struct Staged {
    items: Vec<Item>,
    bytes: usize,
    since: Option<Instant>,
}

impl Staged {
    /// Stages one item. Returns whether the batch is full or old enough to push.
    pub fn add(&mut self, item: Item) -> bool {
        self.bytes += item
            .as_ref()
            .ok()
            .and_then(|item| item.fields.get("content")?.as_str())
            .map_or(0, str::len);
        self.items.push(item);
        self.items.len() >= ITEMS_PER_BATCH
            || self.bytes >= STAGED_BYTES
            || self.since.get_or_insert_with(Instant::now).elapsed() >= STAGED_AGE
    }
}

/// A bulk load that a host feeds in batches, from any thread.
pub struct Feed(Mutex<Option<Loader>>);

impl Feed {
    /// Starts a load. `options` holds the fields of [`BulkOptions`](crate::BulkOptions).
    pub fn open(store: &MemoryStore, options: Request) -> Result<Self> {
        Ok(Self(Mutex::new(Some(store.loader(options.read()?)?))))
    }

    /// Adds staged items to the load. A bad item goes into the report; this fails only if the load
    /// cannot go on or has finished.
    pub fn push(&self, staged: Staged) -> Result<()> {
        let mut loader = lock(&self.0);
        let loader = loader.as_mut().ok_or_else(finished)?;
        // A failed flush keeps its items for a retry, so queue the remaining items too before
        // returning the error.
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

    /// Stores the remaining items, and reports on the whole load. A second call fails with
    /// `invalid_input`.
    pub fn finish(&self) -> Result<Report> {
        lock(&self.0).take().ok_or_else(finished)?.finish()
    }
}

fn finished() -> Error {
    Error::invalid("the load has finished; start another")
}
