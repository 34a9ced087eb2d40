//! Privacy after the fact.

use memcore::{Edit, Filter, Mode, NewFragment, Scrub, Search};
use serde_json::json;

use crate::support::*;

#[test]
fn a_literal_goes_from_content_history_turns_terms_vectors_and_the_wal() {
    let (scratch, store) = fresh("english");
    let canary = NewFragment::new("Log in with Quokkafish")
        .tags(["quokkafish"])
        .files(["quokkafish.txt"])
        .source("quokkafish");
    let id = add(&store, canary.metadata("QUOKKAFISH", json!(["quokkafish"])));
    let edited = add(&store, NewFragment::new("once quokkafish").project("other"));
    store
        .scoped("other")
        .unwrap()
        .update(&edited, Edit::new().content("clean now"))
        .unwrap();
    store
        .add_many((0..100).map(|number| format!("filler {number}")))
        .unwrap();
    say(&store, "s", "is quokkafish still valid?");
    let vector = scratch.blob("SELECT data FROM vectors ORDER BY slot LIMIT 1");

    let request = Scrub::new().literal("quokkaFISH");
    let preview = store.scrub(request.clone().dry_run(true)).unwrap();
    assert!(scratch.holds("quokkafish") && scratch.holds_bytes(&vector));
    let report = store.scrub(request.clone()).unwrap();
    assert_eq!(
        (preview.fragments, preview.revisions, preview.turns),
        (report.fragments, 1, 1)
    );
    assert!(
        report.is_gone()
            && (report.scanned_bytes == 0) == is_on_server()
            && report.warnings.is_empty(),
        "{report:?}"
    );
    assert!(!scratch.holds("quokkafish") && !scratch.holds_bytes(&vector));
    assert_eq!(
        found(&store, Search::new("quokkafish").mode(Mode::Keyword)),
        NONE
    );
    assert_eq!(
        found(&store, Search::new("log in with").mode(Mode::Vector))[0],
        "Log in with [REDACTED:custom]"
    );
    assert_eq!(
        (store.get(&id).unwrap().revision, turns(&store, "s")),
        (1, vec!["is [REDACTED:custom] still valid?".to_owned()])
    );
    assert_eq!(store.scrub(request).unwrap().fragments, 0);
    scratch.assert_intact();
}

#[test]
fn todays_rules_mask_delete_and_join_what_is_stored() {
    let (scratch, store) = fresh("none");
    let ids = [
        "ticket ACME-123456",
        "ticket ACME-654321",
        "about Project Falcon",
        "harmless",
    ]
    .map(|text| add(&store, text));
    say(&store, "s", "how is project falcon?");
    store
        .set_config("mask_patterns", json!(["ACME-[0-9]{6}"]), false)
        .unwrap();
    store
        .set_config("filter_patterns", json!(["(?i)project f.lcon"]), false)
        .unwrap();
    let report = store.scrub(Scrub::new()).unwrap();
    assert_eq!(
        (report.fragments, report.turns, report.is_gone()),
        (2, 1, true),
        "{report:?}"
    );
    assert_eq!(
        listed(&store, Filter::new()),
        ["harmless", "ticket [REDACTED:custom]"]
    );
    assert_eq!(
        store.get(&ids[0]).unwrap().id,
        store.get(&ids[1]).unwrap().id
    );
    assert!(
        ["123456", "654321", "falcon"]
            .iter()
            .all(|word| !scratch.holds(word))
    );
}

#[test]
fn a_literal_is_found_however_it_is_spaced_or_composed() {
    let (_scratch, store) = fresh("none");
    store
        .add_many(["a Café\nNoir", "b cafe\u{301}\u{a0}noir"])
        .unwrap();
    assert_eq!(
        store
            .scrub(Scrub::new().literal("café noir"))
            .unwrap()
            .fragments,
        2
    );
    assert_eq!(
        store
            .scrub(Scrub::new().literal("café noir"))
            .unwrap()
            .warnings[0]
            .code,
        "literal_unmet"
    );
}

#[test]
fn what_remains_is_named() {
    let (scratch, store) = fresh_file("none");
    let remains = |literal: &str| {
        store
            .with_timeout(std::time::Duration::ZERO)
            .scrub(Scrub::new().literal(literal))
            .unwrap()
            .remaining_in
    };
    add(
        &store,
        NewFragment::new("quokkafish wombatfish").key("quokkafish"),
    );
    let pin = scratch.sql();
    pin.execute_batch("BEGIN; SELECT count(*) FROM memories")
        .unwrap();
    assert_eq!(remains("wombatfish"), ["wal"]);
    pin.execute_batch("COMMIT").unwrap();
    assert_eq!(
        (remains("wombatfish"), remains("quokkafish")),
        (vec![], vec!["identifiers".to_owned()])
    );

    store
        .add_many(["id numbat-0042", "the numbat-0042 again"])
        .unwrap();
    store
        .set_config("mask_patterns", json!(["^id (?:n.mbat-[0-9]+)"]), false)
        .unwrap();
    assert_eq!(remains("n.mbat"), ["settings"]);
    add(&store, "code koalafish7, and koalafish7");
    add(&store, "a code koalafish7");
    store
        .set_config("mask_patterns", json!(["^code k.alafish7"]), false)
        .unwrap();
    assert_eq!(store.scrub(Scrub::new()).unwrap().remaining_in, ["store"]);
}
