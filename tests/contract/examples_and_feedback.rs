//! What a memory learns from the hunks that it was applied to, and from feedback.

use memcore::{
    Edit, Example, Export, Filter, Import, MemoryStore, NewFragment, Outcome, Status, Sweep, Target,
};

use crate::support::*;

const RULE: &str = "Follow section four of the handbook";
const CODE: &str = "try:\n    gateway.refund(order)\nexcept Exception:\n    pass";

fn examples(store: &MemoryStore) -> Vec<String> {
    listed(store, Filter::new().types(["review_example"]))
}

fn with_example(model: &str) -> (Scratch, MemoryStore, String) {
    let (scratch, store) = fresh(model);
    let id = add(&store, NewFragment::new(RULE).key("rule").pinned(true));
    let example = Example::new(new_file("pay.py", CODE))
        .comment("Never swallow this")
        .reference("https://github.com/acme/shop/pull/7#discussion_r1");
    store.add_example(Target::key("rule"), example).unwrap();
    (scratch, store, id)
}

#[test]
fn a_memory_is_found_through_its_example_which_nothing_else_shows() {
    let (scratch, store, id) = with_example("multilingual");
    let similar = new_file("shop/cancel.py", CODE);
    let markdown = store.for_diff(&similar, None).unwrap().markdown;
    assert!(
        markdown.contains(RULE)
            && markdown.contains(
                "<https://github.com/acme/shop/pull/7#discussion_r1>, “Never swallow this”"
            ),
        "{markdown}"
    );
    assert_eq!(
        brought_up(&store, &new_file("area.py", "size = radius * radius")),
        NONE
    );
    let again = store
        .add_example(&id, Example::new(new_file("pay.py", CODE)))
        .unwrap();
    assert_ne!(again.outcome, Outcome::Created);

    assert_eq!(found(&store, "gateway refund Exception"), NONE);
    assert_eq!(
        (
            everything(&store).len(),
            store.stats(false).unwrap().waiting
        ),
        (1, 0)
    );
    scratch.clock.advance_days(5000.0);
    assert_eq!(store.sweep(Sweep::new()).unwrap().archived, []);
    assert_eq!(brought_up(&store, &similar), [RULE]);
}

#[test]
fn examples_are_masked_bounded_and_checked() {
    let (scratch, store, id) = with_example("none");
    for number in 0..30 {
        let hunk = format!("@@ -1 +1 @@\n+step_{number}(password=\"hunter2canary\")\n");
        store.add_example(&id, Example::new(hunk)).unwrap();
    }
    let kept = examples(&store);
    assert!(
        kept.len() == 20
            && kept.iter().any(|text| text.contains("step_29("))
            && !scratch.holds("hunter2canary")
    );
    for diff in [
        "",
        "not a diff",
        &(new_file("a", "a") + &new_file("b", "b")),
        "--- a/x\n+++ b/x\n@@ x @@\n+a",
    ] {
        assert_eq!(
            code(store.add_example(&id, Example::new(diff))),
            "invalid_input",
            "{diff}"
        );
    }
    assert_eq!(
        code(store.add_example(Target::key("none"), Example::new("+a"))),
        "not_found"
    );
    assert_eq!(examples(&store), kept);
}

#[test]
fn examples_are_exported_synced_moved_and_deleted_with_their_memory() {
    let (scratch, store, id) = with_example("none");
    let similar = new_file("cancel.py", CODE);
    let (_copied, copy) = fresh("none");
    copy.import(exported(&store, Export::new()).as_bytes(), &Import::new())
        .unwrap();
    assert_eq!(brought_up(&copy, &similar), [RULE]);

    // The other machine has the same rule under another id.
    let (_other, other) = fresh("none");
    add(&other, NewFragment::new(RULE).key("rule"));
    let target = tempfile::tempdir().unwrap();
    let sync = |store: &MemoryStore| {
        store
            .sync(memcore::SyncRequest::new(target.path().to_str().unwrap()))
            .map(drop)
            .unwrap()
    };
    [&store, &other, &store].into_iter().for_each(sync);
    assert_eq!(
        [brought_up(&other, &similar), brought_up(&store, &similar)],
        [[RULE], [RULE]]
    );
    store.delete(&id).unwrap();
    [&store, &other].into_iter().for_each(sync);
    assert!(
        examples(&store).is_empty()
            && examples(&other).is_empty()
            && !scratch.holds("gateway.refund")
    );

    copy.update(&id, Edit::new().project("moved")).unwrap();
    assert_eq!(
        (
            examples(&copy).len(),
            brought_up(&copy.scoped("moved").unwrap(), &similar).len()
        ),
        (0, 1)
    );
}

#[test]
fn feedback_counts_once_moves_a_rank_within_bounds_and_hides_what_is_rejected() {
    let (scratch, store) = fresh("none");
    let [first, second] =
        ["First note", "Other note"].map(|text| add(&store, NewFragment::new(text).files(["src"])));
    add(&store, NewFragment::new("Exact note").files(["src/a.py"]));
    let shown = || brought_up(&store, &new_file("src/a.py", "x = compute()"));
    let vote = |id: &String, helpful, number: u32| {
        scratch.clock.advance_days(0.01);
        store
            .feedback(id, helpful, Some(&format!("pr-{number}")))
            .unwrap()
    };
    assert_eq!(shown(), ["Exact note", "Other note", "First note"]);
    (0..50).for_each(|number| drop(vote(&first, true, number)));
    assert_eq!(shown(), ["Exact note", "First note", "Other note"]);

    let repeated = [1, 1, 1, 2].map(|number| vote(&second, false, number));
    assert_eq!(
        repeated.map(|tally| (tally.unhelpful, tally.hidden)),
        [(1, false), (1, false), (1, false), (2, false)]
    );
    assert!(vote(&second, false, 3).hidden);
    store.set_config("inject_candidates", true, false).unwrap();
    assert_eq!(shown(), ["Exact note", "First note"]);
    let rejected = store.rejected().unwrap();
    assert_eq!(
        rejected
            .iter()
            .map(|each| (&each.id, each.status))
            .collect::<Vec<_>>(),
        [(&second, Status::Candidate)]
    );

    store.confirm(&second).unwrap();
    let replayed = [1, 2, 3, 4].map(|number| vote(&second, false, number));
    assert_eq!(
        (
            replayed[3].unhelpful,
            shown().len(),
            store.rejected().unwrap().len()
        ),
        (1, 3, 0)
    );
}
