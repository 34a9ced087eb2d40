use std::collections::HashSet;
use std::time::Duration;

use memcore::{Filter, Mode, NewFragment, Search};

use crate::support::*;

fn names() -> Vec<String> {
    (0..16).map(|number| format!("writer{number}")).collect()
}

#[test]
fn sixteen_processes_create_one_store_and_lose_nothing() {
    let scratch = Scratch::new("none");
    race(
        names()
            .iter()
            .map(|name| scratch.worker("add-hundred", &[name])),
    );
    assert_eq!(
        scratch.count("SELECT count(DISTINCT content) FROM memories"),
        1600
    );
    assert_eq!(scratch.count("SELECT count(*) FROM memories"), 1600);
    scratch.assert_intact();
    assert_eq!(
        found(&scratch.open(), Search::new("note").limit(5000)).len(),
        1600
    );
}

#[test]
fn sixteen_processes_writing_one_key_make_one_fragment() {
    for job in ["add", "upsert"] {
        let scratch = Scratch::new("none");
        let results = race(
            names()
                .iter()
                .map(|name| scratch.worker(job, &[if job == "add" { "same" } else { name }])),
        );
        assert_eq!(
            results
                .iter()
                .filter(|result| result["outcome"] == "created")
                .count(),
            1
        );
        assert_eq!(
            results
                .iter()
                .map(|result| result["id"].as_str().unwrap())
                .collect::<HashSet<_>>()
                .len(),
            1
        );
        assert_eq!(scratch.count("SELECT count(*) FROM memories"), 1);
        assert_eq!(
            scratch.count("SELECT revision FROM memories"),
            if job == "add" { 1 } else { 16 }
        );
    }
}

#[test]
fn racing_writes_to_a_topic_leave_one_current_fragment() {
    let scratch = Scratch::new("none");
    race(
        names()
            .iter()
            .map(|name| scratch.worker("add-on-topic", &[name])),
    );
    let store = scratch.open();
    let current: Vec<_> = store
        .list(Filter::new())
        .unwrap()
        .map(Result::unwrap)
        .collect();
    assert_eq!(current.len(), 1);
    assert_eq!(store.history(&current[0].id).unwrap().len(), 160);
}

#[test]
fn threads_with_their_own_handles_share_a_new_store() {
    let scratch = Scratch::new("none");
    std::thread::scope(|threads| {
        for name in names() {
            let scratch = &scratch;
            threads.spawn(move || {
                let store = scratch.open();
                (0..20).for_each(|number| drop(add(&store, format!("{name} {number}"))));
            });
        }
    });
    assert_eq!(
        files_in(scratch.folder.path()),
        [scratch.path()],
        "after the last close one file is the whole store"
    );
    assert_eq!(scratch.count("SELECT count(*) FROM memories"), 320);
}

#[test]
fn a_long_lived_reader_sees_another_process_add_edit_and_delete() {
    // With no filler the fragment stays in the tail; with filler it is sealed into a block before its edit.
    for filler in [0, 200] {
        let (scratch, reader) = fresh("external:3");
        let by_word = |word: &str| found(&reader, Search::new(word).mode(Mode::Keyword));
        let by_vector = |vector: [f32; 3]| found(&reader, Search::near(vector));
        assert_eq!(
            (by_word("walrus"), by_vector([1.0, 0.0, 0.0])),
            (vec![], vec![])
        );

        scratch.in_other_process("add-vector", &["k", "walrus", "1,0,0"]);
        reader
            .add_many(
                (0..filler).map(|number| {
                    NewFragment::new(format!("filler {number}")).vector([0.0, 0.0, 1.0])
                }),
            )
            .unwrap();
        assert_eq!(
            [by_word("walrus"), by_vector([1.0, 0.0, 0.0])],
            [["walrus"]; 2]
        );

        scratch.in_other_process("edit-vector", &["k", "penguin", "0,1,0"]);
        assert_eq!([by_word("walrus"), by_vector([1.0, 0.0, 0.0])], [NONE; 2]);
        assert_eq!(
            [by_word("penguin"), by_vector([0.0, 1.0, 0.0])],
            [["penguin"]; 2]
        );

        scratch.in_other_process("delete", &["k"]);
        assert_eq!([by_word("penguin"), by_vector([0.0, 1.0, 0.0])], [NONE; 2]);
    }
}

#[test]
fn a_held_lock_makes_writes_busy_and_leaves_reads_alone() {
    let (scratch, store) = fresh("none");
    let id = add(&store, "stored before the lock");
    let holder = scratch.sql();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();

    let impatient = scratch
        .builder()
        .timeout(Duration::from_millis(50))
        .open()
        .unwrap();
    assert_eq!(code(impatient.add("blocked")), "busy");
    assert_eq!(
        code(store.with_interrupt(|| true).add("interrupted")),
        "busy"
    );
    assert_eq!(found(&store, "lock"), ["stored before the lock"]);

    holder.execute_batch("COMMIT").unwrap();
    assert_eq!(
        store.peek(&id).unwrap().use_count,
        1,
        "use that met the lock is recorded later"
    );
    assert_eq!(everything(&store).len(), 1);
}
