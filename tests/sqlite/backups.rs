//! Copies of a store that is in use, and putting one back.

use memcore::{Filter, MemoryStore};

use crate::support::*;

#[test]
fn a_backup_taken_during_a_load_is_one_consistent_moment() {
    let (scratch, store) = fresh("none");
    let stop = scratch.folder.path().join("stop");
    let mut loader = scratch
        .worker("bulk-until", &[stop.to_str().unwrap()])
        .spawn()
        .unwrap();
    drop(loader.stdin.take());
    let mut rows = 0;
    for _ in 0..3 {
        while store.stats(false).unwrap().fragments <= rows {
            assert!(loader.try_wait().unwrap().is_none(), "the load ended early");
        }
        let copy = Scratch::new("none");
        store.backup(copy.path()).unwrap();
        assert_eq!(files_in(copy.folder.path()), [copy.path()]);
        copy.assert_intact();
        rows = copy.count("SELECT count(*) FROM memories") as u64;
        // The load numbers its notes, so the last one shows that none is missing and that the index is as far.
        assert_eq!(
            found(&copy.open(), rows.to_string().as_str())[0],
            format!("bulk note number {rows}")
        );
    }
    std::fs::write(stop, "").unwrap();
    finish(loader);
}

#[cfg(unix)]
#[test]
fn a_store_replaced_under_a_live_process_is_never_mixed_with_the_copy() {
    for (is_backup, is_renamed, has_wal) in
        (0..8).map(|bits| (bits & 1 > 0, bits & 2 > 0, bits & 4 > 0))
    {
        let (scratch, store) = fresh("none");
        let spare = Scratch::new("none");
        let case = format!("backup {is_backup}, renamed {is_renamed}, WAL {has_wal}");
        let load = |store: &MemoryStore, word: &str| {
            store
                .add_many((0..200).map(|number| format!("{word} {number}")))
                .unwrap()
        };
        load(&store, "early");
        if is_backup {
            store.backup(spare.path()).unwrap();
        }
        drop(store);
        if !is_backup {
            std::fs::copy(scratch.path(), spare.path()).unwrap();
        }
        load(&scratch.open(), "middle");
        let store = scratch.open();
        if has_wal {
            load(&store, "late");
        }
        assert!(!found(&store, memcore::Search::new("middle").touch(false)).is_empty());

        let copy = std::fs::read(spare.path()).unwrap();
        if is_renamed {
            std::fs::rename(spare.path(), scratch.path())
        } else {
            std::fs::write(scratch.path(), &copy)
        }
        .unwrap();
        for error in [
            store.add("after").unwrap_err(),
            store.search("middle").unwrap_err(),
        ] {
            assert!(error.message().contains("replaced"), "{case}: {error}");
        }
        assert_eq!(
            scratch.builder().open().err().map(|error| error.code()),
            has_wal.then_some("corrupt"),
            "{case}"
        );
        drop(store);
        assert!(
            std::fs::read(scratch.path()).unwrap() == copy,
            "{case}: the copy was written to"
        );

        files_in(scratch.folder.path())
            .iter()
            .filter(|file| **file != scratch.path())
            .for_each(|file| std::fs::remove_file(file).unwrap());
        assert_eq!(listed(&scratch.open(), Filter::new()).len(), 200, "{case}");
        scratch.assert_intact();
    }
}

#[cfg(unix)]
#[test]
fn a_store_emptied_under_a_live_process_is_not_made_anew() {
    let scratch = Scratch::new("none");
    add(&scratch.open(), "early");
    let store = scratch.open();
    add(&store, "late");
    std::fs::write(scratch.path(), "").unwrap();
    assert_eq!(
        [code(store.add("after")), code(scratch.builder().open())],
        ["corrupt"; 2]
    );
    assert!(scratch.path().metadata().unwrap().len() == 0 && scratch.holds("late"));
}

#[test]
fn an_older_wal_does_not_roll_the_store_back() {
    let (scratch, store) = fresh("none");
    add(&store, "one");
    let wal = scratch.folder.path().join("memories.db-wal");
    let older = std::fs::read(&wal).unwrap();
    add(&store, "two");
    drop(store);
    std::fs::write(&wal, older).unwrap();
    assert_eq!(code(scratch.builder().open()), "corrupt");
    std::fs::remove_file(wal).unwrap();
    assert_eq!(everything(&scratch.open()).len(), 2);
}
