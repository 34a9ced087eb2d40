//! Operators in filters, counts, many searches at once, and the feed of changes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use memcore::{
    ChangeKind, Changes, Edit, Filter, Fragment, MemoryStore, NewFragment, Search, Sweep, call,
};
use serde_json::{Value, json};

use crate::support::*;

fn with_metadata(metadata: Value) -> Filter {
    serde_json::from_value(json!({ "metadata": metadata })).unwrap()
}

#[test]
fn operators_select_by_value_and_by_type() {
    let (_scratch, store) = fresh("none");
    for (name, metadata) in [
        ("a", json!({"n": 2, "lang": "go", "ci": {"runs": 1.0}})),
        ("b", json!({"n": 10.5, "lang": "rust", "list": [1, 2]})),
        ("c", json!({"n": "7", "lang": null, "$schema": "x"})),
        ("d", json!({})),
    ] {
        add(
            &store,
            serde_json::from_value::<NewFragment>(json!({"content": name, "metadata": metadata}))
                .unwrap(),
        );
    }
    for (metadata, expected) in [
        (json!({"n": {"$gte": 2}}), "ab"),
        (json!({"n": {"$gt": 2, "$lte": 10.5}}), "b"),
        (json!({"n": {"$lt": "8"}}), "c"),
        (json!({"n": {"$gt": {"$number": 2}}}), "bc"),
        (json!({"lang": {"$lt": {"$number": 2}}}), ""),
        (json!({"n": {"$eq": 2.0}}), "a"),
        (json!({"lang": {"$ne": "go"}}), "bcd"),
        (json!({"lang": {"$in": ["go", null]}}), "ac"),
        (json!({"lang": {"$in": []}}), ""),
        (
            json!({"lang": {"$nin": ["go", "rust"]}, "n": {"$exists": true}}),
            "c",
        ),
        (json!({"lang": {"$exists": false}}), "d"),
        (json!({"lang": {"$gt": "Z"}}), "ab"),
        (json!({"ci": {"runs": {"$lt": 2}}}), "a"),
        (json!({"ci": {"$eq": {"runs": 1}}}), "a"),
        (json!({"ci": {}}), "a"),
        (json!({"list": {"$eq": [1]}}), ""),
        (json!({"list": [1.0, 2]}), "b"),
        (json!({"$schema": "x"}), "c"),
    ] {
        let filter = with_metadata(metadata.clone());
        assert_eq!(
            store.count(&filter).unwrap(),
            expected.len() as u64,
            "{metadata}"
        );
        let mut names = listed(&store, filter);
        names.sort();
        assert_eq!(names.concat(), expected, "{metadata}");
    }
    for wrong in [
        json!({"n": {"$regex": "a"}}),
        json!({"$or": []}),
        json!({"$gt": 1}),
        json!({"n": {"$in": 1}}),
        json!({"n": {"$gt": null}}),
        json!({"n": {"$exists": 1}}),
    ] {
        assert_eq!(
            code(store.delete_where(&with_metadata(wrong), false)),
            "invalid_input"
        );
    }
}

#[test]
fn an_operator_applies_before_the_cut() {
    let (_scratch, store) = fresh("none");
    let padded = |n: usize| {
        NewFragment::new(format!("retry {n} {}", "padding ".repeat(n / 100))).metadata("n", n)
    };
    store.add_many((0..2500).map(padded)).unwrap();
    let hits = found(
        &store,
        Search::new("retry")
            .limit(3)
            .filter(with_metadata(json!({"n": {"$gte": 2498}}))),
    );
    assert_eq!(hits.len(), 2);
}

#[test]
fn many_searches_take_one_batch_and_give_what_each_would() {
    let scratch = Scratch::new("any");
    let batches = Arc::new(AtomicUsize::new(0));
    let counted = batches.clone();
    let embedder = move |texts: &[&str]| {
        counted.fetch_add(1, Ordering::SeqCst);
        Ok(texts
            .iter()
            .map(|text| {
                vec![
                    f32::from(text.contains("cache")),
                    f32::from(text.contains("queue")),
                    0.1,
                ]
            })
            .collect())
    };
    let store = scratch
        .builder()
        .model("external:3")
        .embedder(embedder)
        .open()
        .unwrap();
    store
        .add_many(["The cache is Redis", "The queue is SQS"])
        .unwrap();
    let queries = ["which queue?", "", "which cache?"];
    let each: Vec<_> = queries
        .map(|query| {
            store
                .search(Search::new(query).limit(1).touch(false))
                .unwrap()
                .hits
        })
        .into();
    batches.store(0, Ordering::SeqCst);
    let (results, spans) = call::with_spans(|| {
        store
            .search_many(&queries, &Search::default().limit(1).touch(false))
            .unwrap()
    });
    assert_eq!(
        results
            .into_iter()
            .map(|found| found.hits)
            .collect::<Vec<_>>(),
        each
    );
    assert_eq!(
        (
            batches.load(Ordering::SeqCst),
            each[2][0].fragment.content.as_str()
        ),
        (1, "The cache is Redis")
    );
    let steps: Vec<_> = spans
        .iter()
        .map(|span| (span.name, span.parent))
        .take(3)
        .collect();
    assert_eq!(
        steps,
        [
            ("search", None),
            ("embed", Some("search")),
            ("rank", Some("search"))
        ]
    );
    assert_eq!((spans[0].counts["hits"], spans[1].counts["texts"]), (2, 2));
}

/// A copy of a store that is kept up to date by its feed.
#[derive(Default)]
struct Follower {
    fragments: BTreeMap<String, Fragment>,
    cursor: String,
}

impl Follower {
    /// Returns whether the page had anything.
    fn read_page(&mut self, store: &MemoryStore, limit: usize) -> bool {
        let page = store
            .changes(
                Changes::new()
                    .cursor(&self.cursor)
                    .limit(limit)
                    .all_projects(true),
            )
            .unwrap();
        assert!(page.changes.len() <= limit);
        self.cursor = page.cursor;
        for change in &page.changes {
            match change.kind {
                ChangeKind::Put => self
                    .fragments
                    .insert(change.id.clone(), change.fragment.clone().unwrap()),
                _ => self.fragments.remove(&change.id),
            };
        }
        !page.changes.is_empty()
    }

    fn assert_catches_up(&mut self, store: &MemoryStore) {
        while self.read_page(store, 3) {}
        let stored = everything(store)
            .into_iter()
            .map(|fragment| (fragment.id.clone(), fragment));
        assert_eq!(self.fragments, stored.collect());
    }
}

#[test]
fn the_feed_misses_nothing_while_others_write() {
    let (scratch, store) = fresh("none");
    let mut follower = Follower::default();
    std::thread::scope(|threads| {
        let write = |writer: usize| {
            let own = scratch.open().scoped(["a", "b"][writer % 2]).unwrap();
            for number in 0..30 {
                let id = add(
                    &own,
                    NewFragment::new(format!("note {writer} {number}"))
                        .topic(format!("t{}", number % 4)),
                );
                match number % 5 {
                    0 => drop(own.delete(&id).unwrap()),
                    1 => drop(
                        own.update(&id, Edit::new().content(format!("edit {writer} {number}")))
                            .unwrap(),
                    ),
                    2 => drop(
                        own.update(&id, Edit::new().project(["b", "a"][writer % 2]))
                            .unwrap(),
                    ),
                    _ => {}
                }
            }
        };
        let writers: Vec<_> = (0..4)
            .map(|writer| threads.spawn(move || write(writer)))
            .collect();
        while !writers.iter().all(|writer| writer.is_finished()) {
            follower.read_page(&store, 2);
        }
    });
    follower.assert_catches_up(&store);
    store
        .scoped("c")
        .unwrap()
        .add_many((0..10).map(|n| format!("bulk {n}")))
        .unwrap();
    store.merge_projects("a", "c").unwrap();
    follower.assert_catches_up(&store);
    store.scoped("c").unwrap().wipe().unwrap();
    follower.assert_catches_up(&store);
    assert!(!follower.fragments.is_empty());
}

#[test]
fn a_cursor_that_could_miss_a_deletion_is_refused() {
    let (scratch, store) = fresh("none");
    let ids: Vec<_> = (0..8)
        .map(|n| add(&store, NewFragment::new(format!("note {n}")).pinned(true)))
        .collect();
    let (mut idle, mut busy) = (Follower::default(), Follower::default());
    idle.assert_catches_up(&store);
    store.delete(&ids[0]).unwrap();
    busy.assert_catches_up(&store);
    for days in [0.0, 31.0] {
        scratch.clock.advance_days(days);
        store.sweep(Sweep::new()).unwrap();
    }
    let error = store
        .changes(Changes::new().cursor(&idle.cursor))
        .unwrap_err();
    assert!(error.code() == "conflict" && error.message().contains("too old"));
    busy.assert_catches_up(&store);
    Follower::default().assert_catches_up(&store);
    assert_eq!(
        code(store.changes(Changes::new().cursor("nonsense"))),
        "invalid_input"
    );
    assert_eq!(
        code(fresh("none").1.changes(Changes::new().cursor(&busy.cursor))),
        "invalid_input"
    );
}
