use memcore::{ContextRequest, Edit, Filter, NewFragment, Search, Status, limits};
use serde_json::{Value, json};

use crate::support::*;

fn nested(levels: usize) -> Value {
    (1..levels).fold(json!(1), |inner, _| json!([inner]))
}

#[test]
fn a_bad_write_names_its_fault_and_changes_nothing() {
    let (scratch, store) = fresh("external:3");
    let new = || NewFragment::new("text");
    let tags = |count: usize| (0..count).map(|number| number.to_string());
    let cases = [
        (NewFragment::new(" \n"), "content is empty"),
        (
            new().kind("decison"),
            "unknown type \"decison\"; use one of code, decision",
        ),
        (new().weight(f64::NAN), "weight is NaN"),
        (new().weight(1.1), "from 0 to 1"),
        (new().vector([1.0, 2.0]), "needs 3"),
        (new().vector([1.0, f32::NAN, 0.0]), "NaN"),
        (new().vector([0.0; 3]), "zeros"),
        (new().key(""), "key is blank"),
        (new().status(Status::Archived), "archived"),
        (new().created_at("last spring"), "created_at"),
        (new().files(["a.rs:40-10"]), "40-10"),
        (
            NewFragment::new("x".repeat(limits::CONTENT_BYTES + 1)),
            "256 KiB",
        ),
        (
            new().metadata("big", "x".repeat(limits::METADATA_BYTES)),
            "1 MiB",
        ),
        (new().metadata("deep", nested(33)), "32 levels"),
        (new().tags(tags(65)), "64 tags"),
        (new().key("k".repeat(5000)), "4 KiB"),
    ];
    for (new, expected) in cases {
        let error = store.add(new).unwrap_err();
        assert!(
            error.code() == "invalid_input" && error.message().contains(expected),
            "{expected}: {error}"
        );
    }
    assert_eq!(scratch.changes(), 0);

    let id = add(
        &store,
        NewFragment::new("x".repeat(limits::CONTENT_BYTES))
            .metadata("deep", nested(32))
            .tags(tags(64)),
    );
    let before = store.peek(&id).unwrap();
    for edit in [
        Edit::new().content(""),
        Edit::new().weight(-0.1),
        Edit::new().kind("x"),
        Edit::new().content("fine").vector([1.0]),
    ] {
        assert_eq!(code(store.update(&id, edit)), "invalid_input");
    }
    assert_eq!(store.peek(&id).unwrap(), before);
}

#[test]
fn a_bad_read_is_an_error_and_not_an_empty_result() {
    let (_scratch, store) = fresh("external:3");
    let filtered = |filter: Filter| Search::new("x").filter(filter);
    for search in [
        Search::new("x".repeat(limits::QUERY_BYTES + 1)),
        Search::new("x").limit(0),
        Search::new("x").min_similarity(f64::NAN),
        Search::near([1.0]),
        filtered(Filter::new().types(["decison"])),
        filtered(Filter::new().since("soon")),
        filtered(Filter::new().projects(NONE)),
    ] {
        assert_eq!(code(store.search(search)), "invalid_input");
    }
    assert_eq!(
        code(store.context(ContextRequest::new().budget(0))),
        "invalid_input"
    );
    add(&store, NewFragment::new("x").vector([1.0, 0.0, 0.0]));
    assert_eq!(
        found(
            &store,
            Search::new("x").vector([1e30, 0.0, 0.0]).limit(usize::MAX)
        ),
        ["x"]
    );
    assert_eq!(
        store
            .context(ContextRequest::from("x").budget(usize::MAX))
            .unwrap()
            .fragments
            .len(),
        1
    );
}

#[test]
fn a_foreign_damaged_or_newer_file_is_refused_and_left_as_it_is() {
    let with_store = |scratch: &Scratch| {
        drop(
            scratch
                .open()
                .add_many((0..500).map(|number| format!("note {number}"))),
        )
    };
    type Case<'a> = (&'a dyn Fn(&Scratch), &'a str);
    let cases: [Case<'_>; 6] = [
        (
            &|scratch| std::fs::write(scratch.path(), "my shopping list\n".repeat(100)).unwrap(),
            "corrupt",
        ),
        (
            &|scratch| std::fs::write(scratch.path(), "x").unwrap(),
            "corrupt",
        ),
        (
            &|scratch| {
                scratch
                    .sql()
                    .execute_batch("CREATE TABLE invoices (id)")
                    .unwrap()
            },
            "corrupt",
        ),
        (
            &|scratch| {
                scratch
                    .sql()
                    .execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE invoices (id)")
                    .unwrap()
            },
            "corrupt",
        ),
        (
            &|scratch| {
                (
                    with_store(scratch),
                    std::fs::File::options()
                        .write(true)
                        .open(scratch.path())
                        .unwrap()
                        .set_len(20_000)
                        .unwrap(),
                )
                    .1
            },
            "corrupt",
        ),
        (
            &|scratch| {
                (
                    with_store(scratch),
                    scratch
                        .sql()
                        .execute_batch("PRAGMA user_version = 99")
                        .unwrap(),
                )
                    .1
            },
            "newer_schema",
        ),
    ];
    for (make, expected) in cases {
        let scratch = Scratch::in_file("none");
        make(&scratch);
        let before = scratch.bytes();
        let error = scratch.builder().open().unwrap_err();
        assert!(
            error.code() == expected && error.message().contains("memories.db"),
            "{error}"
        );
        assert!(
            scratch.bytes() == before && files_in(scratch.folder.path()).len() == 1,
            "{error}"
        );
    }
}

#[test]
fn opening_honours_create_read_only_and_the_model() {
    let scratch = Scratch::new("none");
    assert_eq!(
        [
            code(scratch.builder().create(false).open()),
            code(scratch.builder().read_only(true).open())
        ],
        ["not_found"; 2]
    );
    assert_eq!(
        [
            code(scratch.builder().model("external:0").open()),
            code(scratch.builder().model("bert").open())
        ],
        ["invalid_input"; 2]
    );
    assert!(!scratch.path().exists());

    let id = add(&scratch.open(), "text");
    assert_eq!(code(scratch.builder().model("english").open()), "model");
    let before = scratch.bytes();
    let reader = scratch.builder().read_only(true).open().unwrap();
    assert_eq!(found(&reader, "text"), ["text"]);
    assert_eq!(
        [
            code(reader.add("more")),
            code(reader.delete(&id)),
            code(reader.wipe())
        ],
        ["invalid_input"; 3]
    );
    drop(reader);
    assert!(scratch.bytes() == before);
}
