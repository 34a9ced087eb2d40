use memcore::{Edit, Filter, List, NewFragment, OnConflict, Order, Outcome, Status, Sweep, Target};
use serde_json::json;

use crate::support::*;

#[test]
fn identity_without_a_key_is_peer_type_topic_metadata_and_normalised_content() {
    let (_scratch, store) = fresh("none");
    let base = || {
        NewFragment::new("Caf\u{e9} opens  at nine")
            .metadata("a", 1)
            .metadata("b", 2)
    };
    let id = add(&store, base().tags(["one"]));
    let respelled = NewFragment::new(" Cafe\u{301} opens\r\nat nine\n")
        .metadata("b", 2)
        .metadata("a", 1)
        .tags(["two", "one"])
        .files(["src/a.rs:10-40"]);
    let again = store.add(respelled).unwrap();
    assert_eq!(
        (again.outcome, again.id.as_ref()),
        (Outcome::Duplicate, Some(&id))
    );

    let stored = store.peek(&id).unwrap();
    assert_eq!(
        (stored.content.as_str(), stored.revision),
        ("Caf\u{e9} opens  at nine", 1)
    );
    assert_eq!(
        json!([stored.tags, stored.files]),
        json!([["one", "two"], [{"path": "src/a.rs", "start_line": 10, "end_line": 40, "fingerprint": null, "freshness": null, "moved_to": null}]])
    );
    for other in [
        base().peer("ada"),
        base().kind("decision"),
        base().topic("hours"),
        base().metadata("a", 3),
        base().project("other"),
        base().key("k"),
    ] {
        assert_eq!(store.add(other).unwrap().outcome, Outcome::Created);
    }
}

#[test]
fn a_key_with_other_values_follows_on_conflict() {
    let (_scratch, store) = fresh("none");
    let keyed = |text: &str| NewFragment::new(text).key("k");
    let outcome = |new: NewFragment| store.add(new).unwrap().outcome;
    let id = add(&store, keyed("first").kind("decision").metadata("pr", 812));
    assert_eq!(code(store.add(keyed("second"))), "conflict");
    assert_eq!(code(store.add(keyed("first").weight(0.9))), "conflict");
    assert_eq!(
        outcome(keyed("second").on_conflict(OnConflict::Keep)),
        Outcome::Duplicate
    );
    assert_eq!(store.peek(&id).unwrap().content, "first");

    assert_eq!(
        outcome(keyed("second").on_conflict(OnConflict::Update)),
        Outcome::Updated
    );
    assert_eq!(
        outcome(keyed("second").on_conflict(OnConflict::Update)),
        Outcome::Duplicate
    );
    assert_eq!(
        outcome(keyed("first")),
        Outcome::Duplicate,
        "replaying the original after an edit"
    );
    let stored = store.peek(&id).unwrap();
    assert_eq!(
        json!([
            stored.content,
            stored.revision,
            stored.kind,
            stored.metadata
        ]),
        json!(["second", 2, "decision", {"pr": 812}])
    );
}

#[test]
fn only_a_single_unkeyed_add_reasserts() {
    let (scratch, store) = fresh("none");
    let keyed = NewFragment::new("keyed").key("k").kind("todo");
    let unkeyed = NewFragment::new("unkeyed").kind("todo");
    let ids = [add(&store, keyed.clone()), add(&store, unkeyed.clone())];
    scratch.clock.advance_days(200.0);
    store.sweep(Sweep::new()).unwrap();

    let archived = everything(&store);
    store.add(keyed.clone()).unwrap();
    assert_eq!(
        store.add_many([keyed, unkeyed.clone()]).unwrap().duplicate,
        2
    );
    assert_eq!(everything(&store), archived);

    store.add(unkeyed).unwrap();
    let states = ids
        .map(|id| store.peek(&id).unwrap())
        .map(|fragment| (fragment.status, fragment.use_count));
    assert_eq!(states, [(Status::Archived, 0), (Status::Active, 1)]);
}

#[test]
fn a_topic_has_one_current_fragment_per_peer_and_a_b_a_ends_on_a() {
    let (_scratch, store) = fresh("none");
    let on_topic = |text: &str| NewFragment::new(text).topic("db");
    let a = add(&store, on_topic("A"));
    let b = add(&store, on_topic("B"));
    assert_eq!(store.peek(&a).unwrap().superseded_by, Some(b.clone()));
    assert_eq!(add(&store, on_topic("A")), a);
    add(&store, on_topic("C").peer("ada"));
    let unconfirmed = add(&store, on_topic("D").status(Status::Candidate));
    assert_eq!(
        listed(&store, Filter::new().status([Status::Active])),
        ["C", "A"]
    );
    assert_eq!(
        store
            .history(&a)
            .unwrap()
            .iter()
            .map(|old| (old.content.as_str(), old.status))
            .collect::<Vec<_>>(),
        [("A", Status::Active), ("B", Status::Superseded)]
    );

    store.confirm(&unconfirmed).unwrap();
    assert_eq!(listed(&store, Filter::new()), ["D", "C"]);
}

#[test]
fn supersedes_retires_the_named_fragment_or_changes_nothing() {
    let (_scratch, store) = fresh("none");
    let old = add(&store, "timeout is 30 s");
    add(&store, "timeout is 45 s");
    assert_eq!(
        listed(&store, Filter::new()).len(),
        2,
        "similarity alone retires nothing"
    );
    assert_eq!(
        code(store.add(NewFragment::new("lost").supersedes("ZZZZZZZZ"))),
        "not_found"
    );
    add(
        &store,
        NewFragment::new("timeout is 60 s").supersedes(&old[18..]),
    );
    assert_eq!(
        listed(&store, Filter::new()),
        ["timeout is 60 s", "timeout is 45 s"]
    );
}

#[test]
fn an_edit_checks_its_revision_keeps_history_and_refuses_to_collide() {
    let (_scratch, store) = fresh("none");
    let id = add(&store, NewFragment::new("one").topic("t"));
    add(&store, "taken");
    assert_eq!(
        store
            .update(&id, Edit::new().content("two").expected_revision(1))
            .unwrap()
            .revision,
        2
    );
    assert_eq!(
        code(store.update(&id, Edit::new().content("three").expected_revision(1))),
        "conflict"
    );
    assert_eq!(
        code(store.update(&id, Edit::new().content("taken").topic(None))),
        "conflict"
    );
    assert_eq!(
        store
            .update(&id, Edit::new().content("two"))
            .unwrap()
            .revision,
        2,
        "no change, no revision"
    );
    assert_eq!(
        store
            .history(&id)
            .unwrap()
            .iter()
            .map(|old| (old.revision, old.content.as_str()))
            .collect::<Vec<_>>(),
        [(2, "two"), (1, "one")]
    );
}

#[test]
fn an_id_may_be_shortened_from_either_end_while_it_is_unique() {
    let (_scratch, store) = fresh("none");
    let id = add(&store, "one");
    add(&store, "two");
    for typed in [&id[..20], &id[18..], &id.to_lowercase()] {
        assert_eq!(store.get(typed).unwrap().id, id);
    }
    assert_eq!(
        [
            code(store.get(&id[..8])),
            code(store.get("01")),
            code(store.get("%%%%")),
            code(store.get("****"))
        ],
        ["invalid_input", "invalid_input", "not_found", "not_found"]
    );
}

#[test]
fn a_deleted_text_can_be_added_again_under_a_new_id_and_row() {
    let (scratch, store) = fresh("none");
    let id = add(&store, "again");
    let first_row = scratch.count("SELECT row FROM fragments");
    store.delete(&id).unwrap();
    let added = store.add("again").unwrap();
    assert!(added.outcome == Outcome::Created && added.id != Some(id));
    assert_eq!(
        [
            scratch.count(&format!(
                "SELECT count(*) FROM fragments WHERE row > {first_row}"
            )),
            scratch.count("SELECT count(*) FROM tombstones")
        ],
        [1, 1]
    );
}

#[test]
fn a_bulk_load_lists_bad_items_stores_the_rest_and_changes_nothing_when_rerun() {
    let (scratch, store) = fresh("none");
    let items = || {
        (0..5000).map(|number| match number {
            7 => NewFragment::new("").key("empty"),
            8 => NewFragment::new("other values").key("k1"),
            9 => NewFragment::new("<private>x</private>"),
            _ => NewFragment::new(format!("note {number}")).key(format!("k{number}")),
        })
    };
    let report = store.add_many(items()).unwrap();
    assert_eq!(
        (report.created, report.skipped, report.failed),
        (4997, 1, 2)
    );
    let errors: Vec<_> = report
        .errors
        .iter()
        .map(|error| {
            (
                error.position,
                error.key.as_deref().unwrap(),
                error.code.as_str(),
            )
        })
        .collect();
    assert_eq!(
        errors,
        [(7, "empty", "invalid_input"), (8, "k1", "conflict")]
    );

    let changes = scratch.changes();
    assert_eq!(store.add_many(items()).unwrap().duplicate, 4997);
    assert_eq!(scratch.changes(), changes);
}

#[test]
fn listing_pages_through_every_match_in_order() {
    let (scratch, store) = fresh("none");
    let now = store.now();
    let note = |number: u32| {
        NewFragment::new(number.to_string())
            .key(format!("{}/{number}", number % 2))
            .created_at(now.plus_days(-f64::from(number / 10)))
    };
    store.add_many((0..700).rev().map(note)).unwrap();
    assert_eq!(
        listed(&store, Filter::new()),
        (0..700)
            .map(|number| number.to_string())
            .collect::<Vec<_>>()
    );
    assert_eq!(
        listed(&store, Filter::new().key_prefix("1/").since("2d")).len(),
        15
    );
    let oldest: Vec<_> = store
        .list(List::new().order(Order::Oldest).limit(2))
        .unwrap()
        .map(|fragment| fragment.unwrap().content)
        .collect();
    assert_eq!(oldest, ["699", "698"]);
    assert_eq!(scratch.count("SELECT sum(use_count) FROM memories"), 0);
    assert_eq!(
        code(store.delete_where(&Filter::new().key_prefix(""), false)),
        "invalid_input"
    );
}

#[test]
fn only_a_todo_can_be_done_and_restore_reopens_it() {
    let (_scratch, store) = fresh("none");
    add(
        &store,
        NewFragment::new("write the docs").kind("todo").key("docs"),
    );
    assert_eq!(code(store.done(&add(&store, "no todo"))), "invalid_input");
    assert_eq!(
        store.done(Target::key("docs")).unwrap().status,
        Status::Done
    );
    assert_eq!(found(&store, "docs"), NONE);
    store.restore(Target::key("docs")).unwrap();
    assert_eq!(found(&store, "docs"), ["write the docs"]);
}

#[cfg(unix)]
#[test]
fn new_folders_and_files_are_private() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::new("none");
    let folder = scratch.folder.path().join("new");
    let store = scratch
        .builder()
        .path(folder.join("m.db"))
        .model("none")
        .open()
        .unwrap();
    add(&store, "text");
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&folder), 0o700);
    assert_eq!(
        files_in(&folder)
            .iter()
            .map(|file| mode(file))
            .collect::<Vec<_>>(),
        [0o600; 3]
    );
}

#[test]
fn a_load_that_returns_to_a_superseded_text_says_so() {
    let (_scratch, store) = fresh("none");
    let dated = [
        ("npm", "2023-01-01"),
        ("yarn", "2024-01-01"),
        ("npm", "2025-01-01"),
    ]
    .map(|(text, date)| NewFragment::new(text).topic("packages").created_at(date));
    assert_eq!(
        store.add_many(dated.clone()).unwrap().warnings[0].code,
        "values_kept"
    );
    assert!(
        store
            .add_many(dated[..2].to_vec())
            .unwrap()
            .warnings
            .is_empty()
    );
    assert_eq!(listed(&store, Filter::new()), ["yarn"]);
}

#[test]
fn a_type_stays_declared_while_a_fragment_has_it() {
    let (_scratch, store) = fresh("none");
    store
        .set_config("half_life.runbook", json!(9), false)
        .unwrap();
    store
        .set_config("half_life.runbook", json!(5), true)
        .unwrap();
    let id = add(&store, NewFragment::new("restart it").kind("runbook"));
    store.unset_config("half_life.runbook", true).unwrap();
    assert_eq!(
        code(store.unset_config("half_life.runbook", false)),
        "invalid_input"
    );
    assert_eq!(
        listed(&store, Filter::new().types(["runbook"])),
        ["restart it"]
    );
    store.delete(&id).unwrap();
    store.unset_config("half_life.runbook", false).unwrap();
}

#[test]
fn what_a_write_drops_is_named_in_a_warning() {
    let (_scratch, store) = fresh("external:16");
    assert_eq!(
        store.add("use Vec<private> here").unwrap().warnings[0].code,
        "private_unclosed"
    );
    assert!(
        store
            .add("use <private>this</private> here")
            .unwrap()
            .warnings
            .is_empty()
    );
    let id = add(&store, NewFragment::new("old").vector(vector_of("old")));
    assert_eq!(
        store
            .update(&id, Edit::new().content("new"))
            .unwrap()
            .warnings[0]
            .code,
        "vectors_waiting"
    );
    assert!(
        store
            .update(&id, Edit::new().content("newer"))
            .unwrap()
            .warnings
            .is_empty()
    );
}

#[test]
fn a_relative_path_is_no_project() {
    let (_scratch, store) = fresh("none");
    for name in [".", "..", "./app", "../app"] {
        assert_eq!(code(store.scoped(name)), "invalid_input");
    }
    store.scoped(".dotfiles").unwrap();
}

#[test]
fn neither_a_guess_nor_loaded_history_retires_the_current_fragment() {
    let (_scratch, store) = fresh("none");
    let current = add(&store, NewFragment::new("postgres").topic("db"));
    assert_eq!(
        code(
            store.add(
                NewFragment::new("guess")
                    .status(Status::Candidate)
                    .supersedes(&current)
            )
        ),
        "invalid_input"
    );
    let report = store
        .add_many([NewFragment::new("mysql")
            .topic("db")
            .created_at("2015-01-01")])
        .unwrap();
    assert_eq!(
        (
            report.warnings[0].code.as_str(),
            listed(&store, Filter::new())
        ),
        ("stored_as_history", vec!["postgres".to_owned()])
    );
}

#[test]
fn a_value_that_a_repeated_add_does_not_take_is_named() {
    let (_scratch, store) = fresh("none");
    for new in [NewFragment::new("text"), NewFragment::new("text").key("k")] {
        assert_eq!(
            [
                store.add(new.clone()).unwrap().warnings,
                store.add(new.clone()).unwrap().warnings
            ],
            [[], []]
        );
        assert!(
            store.add(new.pinned(true)).unwrap().warnings[0]
                .message
                .contains("keeps its pin")
        );
    }
}

#[test]
fn indentation_tells_code_apart() {
    let (_scratch, store) = fresh("none");
    let outcomes = [
        "if x:\n  a()\n  b()",
        "if x:\n  a()\nb()",
        "if x: \r\n  a()\r\n\r\nb()\n",
    ]
    .map(|code| {
        store
            .add(NewFragment::new(code).kind("code"))
            .unwrap()
            .outcome
    });
    assert_eq!(
        outcomes,
        [Outcome::Created, Outcome::Created, Outcome::Duplicate]
    );
}
