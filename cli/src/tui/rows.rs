//! The rows of the list: either a listing that loads as the user scrolls, or the results of a
//! search that runs in the background as they type.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};

use memcore::{Filter, Fragment, Fragments, MemoryStore, Result, Search, Warning};

const MAX_HITS: usize = 50;
/// The most substring matches to list after the search hits.
const MAX_ROWS: usize = 300;

struct Job {
    number: u64,
    query: String,
    filter: Filter,
}

struct Batch {
    job: u64,
    is_first: bool,
    is_last: bool,
    found: Result<(Vec<Fragment>, Vec<Warning>)>,
}

pub struct Rows {
    pub loaded: Vec<Fragment>,
    /// The part of a listing that has not been loaded yet.
    rest: Option<Fragments>,
    pub is_searching: bool,
    latest_job: Arc<AtomicU64>,
    jobs: Sender<Job>,
    batches: Receiver<Batch>,
}

impl Rows {
    pub fn new(store: MemoryStore) -> std::io::Result<Self> {
        let (jobs, inbox) = mpsc::channel::<Job>();
        let (outbox, batches) = mpsc::channel();
        let latest_job = Arc::new(AtomicU64::new(0));
        let latest = latest_job.clone();
        std::thread::Builder::new().spawn(move || {
            inbox
                .iter()
                .for_each(|job| search(&store, &job, &latest, &outbox))
        })?;
        Ok(Self {
            loaded: Vec::new(),
            rest: None,
            is_searching: false,
            latest_job,
            jobs,
            batches,
        })
    }

    /// Starts a search, or a listing if `query` is blank. A search keeps the current rows until its
    /// results arrive.
    pub fn request(&mut self, store: &MemoryStore, query: &str, filter: Filter) -> Result<()> {
        let number = self.latest_job.fetch_add(1, Ordering::SeqCst) + 1;
        self.rest = None;
        self.is_searching = !query.trim().is_empty()
            && self
                .jobs
                .send(Job {
                    number,
                    query: query.to_owned(),
                    filter: filter.clone(),
                })
                .is_ok();
        if !self.is_searching {
            self.loaded.clear();
            self.rest = Some(store.list(filter)?);
        }
        Ok(())
    }

    pub fn has_more(&self) -> bool {
        self.rest.is_some()
    }

    pub fn load(&mut self, count: usize) -> Result<()> {
        while self.loaded.len() < count {
            let Some(next) = self.rest.as_mut().and_then(Iterator::next) else {
                self.rest = None;
                break;
            };
            self.loaded.push(next?);
        }
        Ok(())
    }

    /// Takes a batch of the latest search, if one has come. Returns whether it replaced the rows,
    /// and its warnings.
    pub fn receive(&mut self) -> Option<Result<(bool, Vec<Warning>)>> {
        let batch = self
            .batches
            .try_iter()
            .find(|batch| batch.job == self.latest_job.load(Ordering::SeqCst))?;
        self.is_searching = !batch.is_last;
        if batch.is_first {
            self.loaded.clear();
        }
        Some(batch.found.map(|(fragments, warnings)| {
            self.loaded.extend(fragments);
            (batch.is_first, warnings)
        }))
    }
}

/// Sends the search hits, then the memories that contain the typed words as substrings, because a
/// half-typed word matches no keyword.
fn search(store: &MemoryStore, job: &Job, latest: &AtomicU64, outbox: &Sender<Batch>) {
    let is_wanted = || latest.load(Ordering::SeqCst) == job.number;
    let send = |is_first: bool, found: Result<_>| {
        let is_last = !is_first || found.is_err();
        outbox
            .send(Batch {
                job: job.number,
                is_first,
                is_last,
                found,
            })
            .is_ok()
            && !is_last
    };
    if !is_wanted() {
        return;
    }
    let found = store.search(
        Search::new(&job.query)
            .limit(MAX_HITS)
            .touch(false)
            .filter(job.filter.clone()),
    );
    let found = found.map(|found| {
        (
            found
                .hits
                .into_iter()
                .map(|hit| hit.fragment)
                .collect::<Vec<_>>(),
            found.warnings,
        )
    });
    let shown: Vec<String> = found
        .iter()
        .flat_map(|(hits, _)| hits)
        .map(|hit| hit.id.clone())
        .collect();
    if !send(true, found) {
        return;
    }
    let words: Vec<String> = job
        .query
        .split_whitespace()
        .map(str::to_lowercase)
        .collect();
    let is_new_match = |fragment: &Fragment| {
        let content = fragment.content.to_lowercase();
        words.iter().all(|word| content.contains(word)) && !shown.contains(&fragment.id)
    };
    let more = store.list(job.filter.clone()).and_then(|all| {
        all.take_while(|_| is_wanted())
            .filter(|fragment| fragment.as_ref().map_or(true, is_new_match))
            .take(MAX_ROWS)
            .collect()
    });
    send(false, more.map(|more| (more, Vec::new())));
}
