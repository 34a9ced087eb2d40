//! What is deleted, private or secret is in no file of the store.

use memcore::{Edit, Filter, NewFragment, Outcome, Sweep, Target};

use crate::support::*;

const CANARY: &str = "QuokkaFish";

fn canary_everywhere() -> NewFragment {
    NewFragment::new(format!("mind the {CANARY}"))
        .key(format!("key-{CANARY}"))
        .topic(CANARY)
        .tags([CANARY])
        .files([CANARY])
        .session(CANARY)
        .peer(CANARY)
        .metadata(CANARY, CANARY)
}

fn filler(count: usize) -> impl Iterator<Item = NewFragment> {
    (0..count).map(|number| NewFragment::new(format!("ordinary note {number}")))
}

#[test]
fn delete_leaves_no_text_history_term_or_vector() {
    let (scratch, store) = fresh("external:32");
    let id = add(&store, canary_everywhere());
    store
        .update(
            &id,
            Edit::new()
                .content(format!("still the {CANARY}"))
                .vector(random_vector(&mut fastrand::Rng::with_seed(1), 32)),
        )
        .unwrap();
    store.add_many(filler(300)).unwrap();
    let blob = |query: &str| {
        scratch
            .sql()
            .query_row(query, [], |row| row.get::<_, Vec<u8>>(0))
            .unwrap()
    };
    let vector = blob("SELECT data FROM vectors");
    let terms = blob("SELECT data FROM term_blocks");
    assert!(scratch.holds(CANARY) && scratch.holds_bytes(&vector));

    let deleted = store.delete(&id).unwrap();
    assert_eq!(
        (deleted.deleted, deleted.purged, deleted.remaining_in.len()),
        (1, true, 0)
    );
    assert!(!scratch.holds(CANARY) && !scratch.holds_bytes(&vector));

    // The index is now that of a store which never had the fragment.
    let (other, never_had_it) = fresh("external:32");
    let first = add(&never_had_it, "takes the first row");
    never_had_it.delete(&first).unwrap();
    never_had_it.add_many(filler(300)).unwrap();
    let expected: Vec<u8> = other
        .sql()
        .query_row("SELECT data FROM term_blocks", [], |row| row.get(0))
        .unwrap();
    assert!(blob("SELECT data FROM term_blocks") == expected && terms != expected);
    assert!(!scratch.holds_bytes(&terms[terms.len() - 64..]));
}

#[test]
fn wipe_empties_one_project_with_its_turns() {
    let (scratch, store) = fresh("none");
    add(&store, canary_everywhere());
    add(
        &store,
        NewFragment::new(format!("a closed {CANARY}"))
            .kind("todo")
            .status(memcore::Status::Done),
    );
    store.add_many(filler(200)).unwrap();
    add(&store.scoped("other").unwrap(), "kept");
    say(&store, "s", CANARY);

    assert_eq!(store.wipe().unwrap().deleted, 202);
    assert!(!scratch.holds(CANARY) && !scratch.holds("ordinary"));
    assert_eq!(everything(&store).len(), 1);
    assert_eq!(found(&store, "ordinary note"), NONE);
}

#[test]
fn bulk_deletes_and_sweeps_are_physical_too() {
    let (scratch, store) = fresh("none");
    add(&store, canary_everywhere());
    assert_eq!(
        store
            .delete_where(&Filter::new().key_prefix("key-"), true)
            .unwrap()
            .deleted,
        1
    );
    assert!(scratch.holds(CANARY), "a dry run deletes nothing");
    store
        .delete_where(&Filter::new().key_prefix("key-"), false)
        .unwrap();
    assert!(!scratch.holds(CANARY));

    add(&store, canary_everywhere().kind("tool_probability"));
    for _ in 0..2 {
        scratch.clock.advance_days(100.0);
        store.sweep(Sweep::new()).unwrap();
    }
    assert!(!scratch.holds(CANARY));
}

/// SQLite's `secure_delete` alone fails this: rebalanced pages keep copies of the rows that they gave away.
#[test]
fn rows_that_moved_between_pages_leave_no_copies() {
    let (scratch, store) = fresh("none");
    let mut rng = fastrand::Rng::with_seed(7);
    let text = |number: usize, rng: &mut fastrand::Rng| {
        format!("zq{number:05}qz {}", "x".repeat(rng.usize(..600)))
    };
    store
        .add_many((0..2000).map(|number| {
            NewFragment::new(text(number, &mut rng)).key(format!("zq{number:05}qz-{}", rng.u64(..)))
        }))
        .unwrap();
    let mut fragments = everything(&store);
    rng.shuffle(&mut fragments);
    for fragment in fragments.iter().step_by(3) {
        store
            .update(
                &fragment.id,
                Edit::new().tags(["y".repeat(rng.usize(1..900))]),
            )
            .unwrap();
    }
    let (gone, kept) = fragments.split_at(1500);
    gone.chunks(100).for_each(|chunk| {
        assert!(
            store
                .delete_all(chunk.iter().map(|fragment| &fragment.id))
                .unwrap()
                .purged
        )
    });

    let bytes = scratch.bytes();
    let marks: std::collections::BTreeSet<_> = bytes
        .windows(9)
        .filter(|window| window.starts_with(b"zq") && window.ends_with(b"qz"))
        .collect();
    let survivors = gone
        .iter()
        .filter(|fragment| marks.contains(&fragment.content.as_bytes()[..9]))
        .count();
    assert_eq!(survivors, 0);
    assert!(!marks.is_empty(), "the scan finds not even what was kept");
    assert_eq!(everything(&store).len(), kept.len());
    scratch.assert_intact();
}

#[test]
fn private_spans_and_secrets_never_reach_the_disk_from_any_field_or_call() {
    for hidden in [
        format!("a <PRIVATE>{CANARY}</private> b"),
        format!("a password={CANARY}9 b"),
        format!("a <private>{CANARY}"),
    ] {
        let (scratch, store) = fresh("none");
        let hidden = hidden.as_str();
        let new = NewFragment::new(hidden)
            .tags([hidden])
            .files([hidden])
            .source(hidden)
            .metadata(hidden, serde_json::json!({"deep": [hidden]}));
        let id = add(&store, new.clone().key("single"));
        store.add_many([new.key("bulk")]).unwrap();
        store
            .update(
                &id,
                Edit::new()
                    .content(format!("edited {hidden}"))
                    .tags([format!("x {hidden}")]),
            )
            .unwrap();
        store
            .import(
                format!("content,notes\n{hidden},{hidden}\n").as_bytes(),
                &memcore::Import::new(),
            )
            .unwrap();
        assert_eq!(everything(&store).len(), 3);
        assert!(!scratch.holds(CANARY), "{hidden}");
    }
}

#[test]
fn a_write_with_nothing_left_is_skipped_and_says_why() {
    let (scratch, store) = fresh("none");
    store
        .set_config("filter_patterns", "(?i)quokka", false)
        .unwrap();
    let writes = [
        (
            NewFragment::new("<private>all of it</private> "),
            "all_private",
        ),
        (NewFragment::new(CANARY), "filtered"),
        (NewFragment::new("fine").tags([CANARY]), "filtered"),
    ];
    for (new, warning) in writes {
        let added = store.add(new).unwrap();
        assert_eq!(
            (added.outcome, added.id, added.warnings[0].code.as_str()),
            (Outcome::Skipped, None, warning)
        );
    }
    add(&store, NewFragment::new("fine").key("k"));
    assert_eq!(
        code(store.update(Target::key("k"), Edit::new().content(CANARY))),
        "invalid_input"
    );
    assert!(!scratch.holds(CANARY));
}

#[test]
fn an_identifier_with_a_secret_is_refused_and_not_echoed() {
    let (scratch, store) = fresh("none");
    let secret = format!("https://ada:{CANARY}9@host/repo");
    let new = || NewFragment::new("text");
    let writes = [
        new().key(&secret),
        new().topic(&secret),
        new().peer(&secret),
        new().session(&secret),
        new().project(&secret),
    ];
    let report = store.add_many(writes).unwrap();
    assert_eq!(report.failed, 5);
    assert!(!format!("{report:?}").contains(CANARY) && !scratch.holds(CANARY));
}
