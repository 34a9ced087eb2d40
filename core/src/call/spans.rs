//! Records the `tracing` spans of one call, for a host that passes them to its own logging.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde::Serialize;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::support::fork::lock;

/// A call with more than this many spans reports only the first ones that began.
const MAX_SPANS: usize = 10_000;

/// One timed step of a call. It holds counts, and never a memory's text.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Span {
    /// The step, such as `search` or `embed`.
    pub name: &'static str,
    /// The step that it is a part of.
    pub parent: Option<&'static str>,
    /// How long it took.
    pub milliseconds: f64,
    /// What it counted, such as `hits`.
    pub counts: BTreeMap<&'static str, u64>,
}

impl Visit for Span {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.counts.insert(field.name(), value);
    }

    fn record_debug(&mut self, _: &Field, _: &dyn std::fmt::Debug) {}
}

#[derive(Default)]
struct Recording {
    spans: Vec<Span>,
    /// The index of each span that has been entered and not left, with its start.
    open: Vec<(usize, Instant)>,
}

struct Recorder(Arc<Mutex<Recording>>);

fn index_of(id: &Id) -> usize {
    id.into_u64() as usize - 1
}

impl Subscriber for Recorder {
    fn register_callsite(&self, _: &'static Metadata<'static>) -> tracing::subscriber::Interest {
        tracing::subscriber::Interest::sometimes()
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_span()
            && metadata.target().starts_with("memcore")
            && lock(&self.0).spans.len() < MAX_SPANS
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        let mut recording = lock(&self.0);
        let parent = recording
            .open
            .last()
            .map(|(index, _)| recording.spans[*index].name);
        let mut span = Span {
            name: attributes.metadata().name(),
            parent,
            milliseconds: 0.0,
            counts: BTreeMap::new(),
        };
        attributes.record(&mut span);
        recording.spans.push(span);
        Id::from_u64(recording.spans.len() as u64)
    }

    fn record(&self, id: &Id, values: &Record<'_>) {
        values.record(&mut lock(&self.0).spans[index_of(id)]);
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, _: &Event<'_>) {}

    fn enter(&self, id: &Id) {
        lock(&self.0).open.push((index_of(id), Instant::now()));
    }

    fn exit(&self, _: &Id) {
        let mut recording = lock(&self.0);
        if let Some((index, start)) = recording.open.pop() {
            recording.spans[index].milliseconds += start.elapsed().as_secs_f64() * 1e3;
        }
    }
}

/// Runs `work`, and returns the spans that it made on this thread, in the order in which they began.
pub fn with_spans<T>(work: impl FnOnce() -> T) -> (T, Vec<Span>) {
    let recording = Arc::<Mutex<Recording>>::default();
    let result = tracing::subscriber::with_default(Recorder(recording.clone()), work);
    (result, std::mem::take(&mut lock(&recording).spans))
}
