//! Readers that never stop.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

#[test]
fn the_wal_and_memory_stay_bounded() {
    let (scratch, _store) = fresh("external:16");
    let stop = scratch.folder.path().join("stop");
    let is_over = AtomicBool::new(false);
    let mut searcher = scratch
        .worker("read-until", &[stop.to_str().unwrap()])
        .spawn()
        .unwrap();
    drop(searcher.stdin.take());
    let written = std::thread::scope(|threads| {
        // Each of two snapshots begins before the other ends, so the store is never without a reader.
        threads.spawn(|| {
            let readers = [scratch.sql(), scratch.sql()];
            for [next, last] in [[0, 1], [1, 0]]
                .iter()
                .cycle()
                .take_while(|_| !is_over.load(Ordering::Relaxed))
            {
                readers[*next]
                    .execute_batch("BEGIN; SELECT count(*) FROM memories")
                    .unwrap();
                drop(readers[*last].execute_batch("COMMIT"));
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
        });
        let written = scratch
            .worker("churn", &[quick_or_long("4000", "200000")])
            .output();
        is_over.store(true, Ordering::Relaxed);
        written
    });
    std::fs::write(stop, "").unwrap();
    let written: serde_json::Value = serde_json::from_slice(&written.unwrap().stdout).unwrap();
    let read = finish(searcher);
    println!("writer {written}, reader {read}");
    // In MiB. SQLite's page cache alone may take 64.
    let [wal, writer, reader] =
        [&written["wal"], &written["memory"], &read["memory"]].map(|size| size.as_u64().unwrap());
    assert!(wal <= 100 && writer <= 120 && reader <= 120 && read["reads"] != 0);
}
