//! Finds the earlier review to cite for a memory.

use serde_json::Value;

use super::results::Precedent;
use crate::model::{Fragment, GITHUB, OUTSIDER_TAG, Row, Status};
use crate::review::requests::Verdict;
use crate::review::threads::{self, verdict_key};
use crate::storage::{Reader, Record};
use crate::support::Result;

fn text(fragment: &Fragment, name: &str) -> Option<String> {
    Some(fragment.metadata.get(name)?.as_str()?.to_owned())
}

/// The verdict that an imported thread ended in.
pub fn thread_verdict(reader: &Reader<'_>, comment: &Record) -> Result<Option<Verdict>> {
    let Some(key) = &comment.fragment.key else {
        return Ok(None);
    };
    let stored = reader.record_by_key(comment.project, &verdict_key(key))?;
    let active = stored.filter(|stored| stored.fragment.status == Status::Active);
    Ok(active.and_then(|stored| text(&stored.fragment, "verdict")?.parse().ok()))
}

/// `example` is the memory's example that the hunk is like, if any.
pub fn precedent(
    reader: &Reader<'_>,
    record: &Record,
    example: Option<Row>,
) -> Result<Option<Precedent>> {
    let fragment = &record.fragment;
    let mut precedent = Precedent::default();
    if fragment.source.surface == GITHUB {
        let flag = |name: &str| fragment.metadata.get(name).and_then(Value::as_bool);
        precedent.reference = text(fragment, "ref");
        precedent.resolved = flag("resolved");
        precedent.outdated = flag("outdated");
        precedent.verdict = thread_verdict(reader, record)?;
        for key in threads::reply_keys(fragment) {
            let reply = reader
                .record_by_key(record.project, key)?
                .map(|reply| reply.fragment);
            let reply = reply.filter(|reply| !reply.tags.iter().any(|tag| tag == OUTSIDER_TAG));
            precedent.answer = reply.map(|reply| reply.content).or(precedent.answer);
        }
    } else if let Some(example) = example {
        let example = reader.known_record(example)?.fragment;
        precedent.reference = text(&example, "ref");
        precedent.comment = text(&example, "comment");
    } else if fragment.kind == "review" {
        precedent.reference = text(fragment, "ref");
    } else {
        let first = fragment
            .metadata
            .get("threads")
            .and_then(|links| links[0].as_str());
        precedent.reference = first.map(str::to_owned);
    }
    Ok((precedent != Precedent::default()).then_some(precedent))
}
