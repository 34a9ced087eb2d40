//! What an interrupted or refused call leaves behind.

use std::time::Duration;

use memcore::{BulkOptions, Export, Filter, MemoryStore, Scrub};

use crate::support::{add, code, fresh, listed, write};

#[test]
fn a_flush_that_finds_the_store_busy_keeps_its_batch() {
    let (scratch, store) = fresh("none");
    let mut loader = store
        .with_timeout(Duration::ZERO)
        .loader(BulkOptions::new())
        .unwrap();
    loader.push("Orders use ULIDs").unwrap();
    let other = scratch.sql();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let error = loader.flush().unwrap_err();
    assert!(error.code() == "busy" && !error.is_interrupted());
    assert!(
        store
            .with_interrupt(|| true)
            .add("waits")
            .unwrap_err()
            .is_interrupted()
    );
    drop(other);
    let report = loader.finish().unwrap();
    assert_eq!((report.created, report.failed), (1, 0));
    assert_eq!(listed(&store, Filter::new()), ["Orders use ULIDs"]);
}

#[test]
fn the_clone_of_a_killed_sync_goes_with_the_next_purge_and_a_live_one_is_named() {
    let (scratch, store) = fresh("none");
    let leave_clone = || {
        write(
            scratch.folder.path(),
            "memories.db-sync/fragments/a.json",
            "the quokkacanary note",
        )
    };
    let purges: [&dyn Fn(); 3] = [
        &|| {
            assert!(
                store
                    .delete(&add(&store, "the quokkacanary note"))
                    .unwrap()
                    .purged
            )
        },
        &|| {
            assert!(
                store
                    .scrub(Scrub::new().literal("quokkacanary"))
                    .unwrap()
                    .purged
            )
        },
        &|| drop(store.check(false).unwrap()),
    ];
    for purge in purges {
        leave_clone();
        purge();
        assert!(!scratch.holds("quokkacanary"));
    }
    leave_clone();
    let lock = std::fs::File::create(scratch.folder.path().join("memories.db-sync.lock")).unwrap();
    lock.lock().unwrap();
    assert_eq!(
        store
            .delete(&add(&store, "the quokkacanary note"))
            .unwrap()
            .remaining_in,
        ["sync_clone"]
    );
}

#[test]
fn a_partial_export_has_a_telling_name_and_goes_with_the_next_run() {
    let (_scratch, store) = fresh("none");
    store
        .add_many((0..600).map(|number| format!("note {number}")))
        .unwrap();
    let out = tempfile::tempdir().unwrap();
    let folder = out.path().to_owned();
    let names = move || {
        let mut names: Vec<String> = folder
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    };
    write(
        out.path(),
        "old.jsonl.memcore-partial-abc123/data",
        "left by a kill",
    );

    // Another run, in the middle of this one, removes the abandoned copy and leaves the live one.
    let seen = std::sync::Arc::new(std::sync::OnceLock::new());
    let watching = {
        let store = store.clone();
        let seen = seen.clone();
        let names = names.clone();
        let backup = out.path().join("b.db");
        move |_| {
            seen.get_or_init(|| {
                std::thread::scope(|threads| {
                    drop(threads.spawn(|| store.backup(&backup).unwrap()))
                });
                names()
            });
        }
    };
    store
        .with_progress(watching)
        .export(out.path().join("e.jsonl"), &Export::new())
        .unwrap();
    let during = seen.get().unwrap();
    assert!(
        during.len() == 2 && during[1].starts_with("e.jsonl.memcore-partial-"),
        "{during:?}"
    );
    assert_eq!(names(), ["b.db", "e.jsonl"]);
}

#[test]
fn a_database_url_is_refused_without_being_repeated() {
    let (_scratch, store) = fresh("none");
    for url in [
        "postgres://user:hunter2@127.0.0.1:1/db",
        "jdbc:mysql://127.0.0.1:1/db?password=hunter2",
        "host=127.0.0.1 password=hunter2",
    ] {
        let error = MemoryStore::open(url).unwrap_err();
        assert!(
            error.code()
                == if url.starts_with("postgres") {
                    "io"
                } else {
                    "invalid_input"
                }
                && !error.message().contains("hunter2"),
            "{error}"
        );
        assert_eq!(
            [
                code(store.backup(url)),
                code(store.export(url, &Export::new()))
            ],
            ["invalid_input"; 2]
        );
    }
}
