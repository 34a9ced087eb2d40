//! Ways in which SQLite programs are known to lose data or stall.

use std::time::Duration;

use memcore::{NewFragment, Target};

use crate::support::*;

#[cfg(unix)]
#[test]
fn both_sides_of_a_fork_keep_their_writes_whichever_closes_first() {
    assert_forks("none", "auto", "");
}

#[cfg(unix)]
#[test]
fn a_model_works_on_both_sides_of_a_fork() {
    for runtime in ["rten", "ort"] {
        assert_forks("english", runtime, &installed("MEMCORE_TEST_ONNXRUNTIME"));
    }
}

#[cfg(unix)]
fn assert_forks(model: &str, runtime: &str, library: &str) {
    for first in ["parent", "child"] {
        let scratch = Scratch::new(model);
        let mut worker = scratch.worker("fork", &[first]);
        worker
            .env("MEMCORE_RUNTIME", runtime)
            .env("ORT_DYLIB_PATH", library);
        race([worker]);
        assert_eq!(
            scratch.count("SELECT count(*) FROM memories"),
            15,
            "{model} on {runtime}, {first} first"
        );
        scratch.assert_intact();
    }
}

#[cfg(target_os = "linux")]
#[test]
fn closing_another_descriptor_of_the_file_drops_no_lock() {
    let (scratch, store) = fresh("none");
    add(&store, "before");
    // Opens and closes each file, which drops all of this process's POSIX locks on it.
    scratch.bytes();
    scratch.in_other_process("add", &["from elsewhere"]);
    assert!(
        scratch.folder.path().join("memories.db-wal").exists(),
        "the other process took itself for the last"
    );
    add(&store, "after");
    assert_eq!(
        scratch.in_other_process("add", &["last"])["outcome"],
        "created"
    );
    assert_eq!(listed(&store, memcore::Filter::new()).len(), 4);
}

#[cfg(unix)]
#[test]
fn no_write_is_acknowledged_into_an_unlinked_file() {
    let (scratch, store) = fresh("none");
    add(&store, "before");
    files_in(scratch.folder.path())
        .iter()
        .for_each(|file| std::fs::remove_file(file).unwrap());
    assert_eq!(code(store.add("into the void")), "io");
    assert!(
        !scratch.path().exists(),
        "the store is not silently made anew"
    );
}

#[cfg(unix)]
#[test]
fn no_write_is_lost_when_the_wal_is_removed_under_two_handles() {
    let (scratch, store) = fresh("none");
    let other = scratch.open();
    add(&store, "before");
    assert_eq!(found(&other, "before"), ["before"]);
    // What another copy of SQLite in this process does on macOS, where it takes itself for the last user.
    scratch
        .sql()
        .execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
        .unwrap();
    for name in ["memories.db-wal", "memories.db-shm"] {
        std::fs::remove_file(scratch.folder.path().join(name)).unwrap();
    }
    for number in 0..3 {
        add(&store, format!("here {number}"));
        scratch.in_other_process("add", &[&format!("elsewhere {number}")]);
    }
    drop((store, other));
    assert_eq!(everything(&scratch.open()).len(), 7);
    scratch.assert_intact();
}

#[test]
fn a_reader_that_pins_the_wal_delays_the_purge_but_stalls_no_writer() {
    let scratch = Scratch::new("none");
    drop(scratch.open());
    let store = scratch.builder().timeout(Duration::ZERO).open().unwrap();
    add(
        &store,
        NewFragment::new("the word quokkafish").key("canary"),
    );
    let pin = scratch.sql();
    pin.execute_batch("BEGIN; SELECT count(*) FROM memories")
        .unwrap();

    let deleted = store.delete(Target::key("canary")).unwrap();
    assert_eq!(
        (deleted.purged, deleted.remaining_in),
        (false, vec!["wal".to_owned()])
    );
    assert!(store.stats(false).unwrap().purge_pending);
    // With no timeout at all, this would be `busy` if a checkpoint were left waiting.
    add(&store, "a write while the purge is pending");

    pin.execute_batch("COMMIT").unwrap();
    add(&store, "a write that retries the purge");
    assert!(!scratch.holds("quokkafish"));
    assert!(!store.stats(false).unwrap().purge_pending);
}

#[test]
fn a_bulk_load_that_never_pauses_lets_single_writes_in() {
    let (scratch, store) = fresh("none");
    let stop = scratch.folder.path().join("stop");
    let mut loader = scratch
        .worker("bulk-until", &[stop.to_str().unwrap()])
        .spawn()
        .unwrap();
    drop(loader.stdin.take());
    let rows = || store.stats(false).unwrap().fragments;
    for number in 0..20 {
        // Each write starts only once the load has shown that it is still going.
        let before = rows();
        while rows() == before {
            assert!(loader.try_wait().unwrap().is_none(), "the load ended early");
            std::thread::sleep(Duration::from_millis(5));
        }
        add(&store, format!("single {number}"));
    }
    std::fs::write(stop, "").unwrap();
    let report = finish(loader);
    assert_eq!(rows(), report["created"].as_u64().unwrap() + 20);
}

#[test]
fn processes_that_race_to_create_a_store_all_succeed() {
    for _ in 0..15 {
        let scratch = Scratch::new("none");
        race((0..8).map(|number| scratch.worker("add", &[&format!("note {number}")])));
        assert_eq!(scratch.count("SELECT count(*) FROM memories"), 8);
    }
}

#[test]
fn an_index_from_another_analyzer_is_rebuilt() {
    let (scratch, store) = fresh("none");
    store
        .add_many((0..200).map(|number| format!("note item{number}")))
        .unwrap();
    drop(store);
    scratch
        .sql()
        .execute_batch("UPDATE state SET analyzer = 0; UPDATE term_blocks SET data = x'00'")
        .unwrap();
    assert_eq!(found(&scratch.open(), "item7")[0], "note item7");
}

#[test]
fn an_index_from_a_newer_analyzer_is_used_and_left_alone() {
    let (scratch, store) = fresh("none");
    add(&store, "first note");
    drop(store);
    scratch
        .sql()
        .execute_batch("UPDATE state SET analyzer = 99")
        .unwrap();
    let store = scratch.open();
    add(&store, "second note");
    let result = store.search("note").unwrap();
    assert!(result.hits.len() == 2 && result.warnings[0].message.contains("upgrade memcore"));
    assert!(!store.upgrade().unwrap().changed);
    assert_eq!(scratch.count("SELECT analyzer FROM state"), 99);
}

#[test]
fn a_damaged_index_is_named_and_can_be_rebuilt() {
    let (scratch, store) = fresh("none");
    store
        .add_many((0..200).map(|number| format!("note item{number}")))
        .unwrap();
    scratch
        .sql()
        .execute_batch("UPDATE term_blocks SET data = substr(data, 2)")
        .unwrap();
    let error = store.search("item7").unwrap_err();
    assert!(
        error.code() == "corrupt" && error.message().contains("reindex(rebuild=true)"),
        "{error}"
    );
    store.rebuild_index().unwrap();
    assert_eq!(found(&store, "item7")[0], "note item7");
}

#[test]
fn a_torn_frame_ends_the_wal_and_does_not_make_it_another_copys() {
    let (scratch, store) = fresh("none");
    add(&store, "durable");
    store.close();
    let store = scratch.open();
    add(&store, "torn");
    add(&store, "behind the torn one");
    let mut wal = std::fs::read(scratch.folder.path().join("memories.db-wal")).unwrap();
    let stamp = wal.windows(6).position(|bytes| bytes == b"stamp:").unwrap();
    wal[stamp..stamp + 6].fill(0);

    let crashed = Scratch::new("none");
    std::fs::copy(scratch.path(), crashed.path()).unwrap();
    write(crashed.folder.path(), "memories.db-wal", wal);
    assert_eq!(listed(&crashed.open(), memcore::Filter::new()), ["durable"]);
}
