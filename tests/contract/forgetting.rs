use memcore::{
    ContextRequest, Edit, Filter, MemoryStore, NewFragment, Reason, Search, Status, Sweep,
};

use crate::support::*;

fn sweep(store: &MemoryStore) -> Vec<(String, Reason)> {
    let report = store.sweep(Sweep::new()).unwrap();
    report
        .archived
        .into_iter()
        .chain(report.deleted)
        .map(|swept| (swept.fragment.content, swept.reason))
        .collect()
}

fn taken(content: &str, reason: Reason) -> Vec<(String, Reason)> {
    vec![(content.to_owned(), reason)]
}

#[test]
fn after_sixty_idle_days_a_tool_probability_is_archived_and_a_decision_is_not() {
    let (scratch, store) = fresh("none");
    add(
        &store,
        NewFragment::new("runs pnpm test").kind("tool_probability"),
    );
    add(&store, NewFragment::new("no foreign keys").kind("decision"));
    add(
        &store.scoped("other").unwrap(),
        NewFragment::new("not swept from here").kind("tool_probability"),
    );
    scratch.clock.advance_days(60.0);

    let before = everything(&store);
    let preview = store.sweep(Sweep::new().dry_run(true)).unwrap();
    assert!(
        preview.archived[0]
            .detail
            .contains("idle for 60 days, with a half-life of 3"),
        "{preview:?}"
    );
    assert_eq!(everything(&store), before);

    assert_eq!(sweep(&store), taken("runs pnpm test", Reason::Faded));
    assert_eq!(found(&store, "pnpm"), NONE);
    assert_eq!(
        found(
            &store,
            Search::new("pnpm").filter(Filter::new().status([Status::Archived]))
        ),
        ["runs pnpm test"]
    );
    let survival = store.search("foreign keys").unwrap().hits[0]
        .explain
        .survival;
    assert!((survival - 0.5 * 0.5_f64.powf(60.0 / 365.0)).abs() < 1e-5);
}

#[test]
fn loading_without_a_query_is_no_use_while_a_search_or_an_edit_renews() {
    let (scratch, store) = fresh("none");
    let [_, edited, _, _] = ["loaded", "edited", "searched", "peeked"]
        .map(|text| add(&store, NewFragment::new(text).kind("todo")));
    for _ in 0..100 {
        scratch.clock.advance_days(0.9);
        assert_eq!(
            store
                .context(ContextRequest::new())
                .unwrap()
                .fragments
                .len(),
            4
        );
    }
    store
        .update(&edited, Edit::new().content("edited again"))
        .unwrap();
    found(&store, "searched");
    found(&store, Search::new("peeked").touch(false));
    scratch.clock.advance_days(20.0);
    assert_eq!(
        sweep(&store),
        [
            taken("loaded", Reason::Faded),
            taken("peeked", Reason::Faded)
        ]
        .concat()
    );
}

#[test]
fn imported_history_starts_fresh_unless_its_last_use_is_given() {
    let (_scratch, store) = fresh("none");
    let tickets = "content,created_at,last_used_at\nold ticket,2015-03-01,\nlong unused,2015-03-01,2016-01-01\n";
    store
        .import(tickets.as_bytes(), &memcore::Import::new())
        .unwrap();
    assert_eq!(sweep(&store), taken("long unused", Reason::Faded));
    assert_eq!(
        listed(&store, Filter::new().until("2015-12-31")),
        ["old ticket"]
    );
}

#[test]
fn capacity_takes_the_least_recently_used_and_spares_pins() {
    let (scratch, store) = fresh("none");
    store.set_config("forget.capacity", 3, true).unwrap();
    let ids = ["pinned", "used", "idle", "new"].map(|text| {
        scratch.clock.advance_days(1.0);
        add(&store, NewFragment::new(text).pinned(text == "pinned"))
    });
    store.mark_used([&ids[1]]).unwrap();
    assert_eq!(sweep(&store), taken("idle", Reason::Capacity));
    scratch.clock.advance_days(5000.0);
    sweep(&store);
    assert_eq!(listed(&store, Filter::new()), ["pinned"]);
}

#[test]
fn what_expires_is_hidden_at_once_then_archived_then_deleted() {
    let (scratch, store) = fresh("none");
    let id = add(
        &store,
        NewFragment::new("freeze until friday").expires_at("3d"),
    );
    assert_eq!(found(&store, "freeze").len(), 1);
    scratch.clock.advance_days(4.0);
    assert_eq!(found(&store, "freeze"), NONE);

    let before = store.peek(&id).unwrap();
    assert_eq!(sweep(&store), taken("freeze until friday", Reason::Expired));
    let after = store.peek(&id).unwrap();
    assert_eq!(
        (after.revision, after.updated_at, after.last_used_at),
        (before.revision, before.updated_at, before.last_used_at)
    );

    scratch.clock.advance_days(89.0);
    assert_eq!(sweep(&store), []);
    scratch.clock.advance_days(1.0);
    assert_eq!(
        sweep(&store),
        taken("freeze until friday", Reason::GraceEnded)
    );
    assert_eq!(code(store.get(&id)), "not_found");
}

#[test]
fn restore_gives_back_the_earlier_status_and_outlasts_the_next_sweep() {
    let (scratch, store) = fresh("none");
    let ids = [
        NewFragment::new("guess")
            .status(Status::Candidate)
            .kind("todo"),
        NewFragment::new("expired").expires_at("1d"),
    ]
    .map(|new| add(&store, new));
    scratch.clock.advance_days(200.0);
    assert_eq!(sweep(&store).len(), 2);
    assert_eq!(
        ids.map(|id| store.restore(&id).unwrap().status),
        [Status::Candidate, Status::Active]
    );
    assert_eq!(sweep(&store), []);
}

#[test]
fn decay_can_be_turned_off_and_a_half_life_can_be_infinite() {
    let (scratch, store) = fresh("none");
    store.set_config("half_life.runbook", "inf", false).unwrap();
    store.set_config("forget.strength", 0, true).unwrap();
    add(&store, NewFragment::new("runbook").kind("runbook"));
    add(&store, "insight");
    scratch.clock.advance_days(10_000.0);
    assert_eq!(sweep(&store), []);
    store.unset_config("forget.strength", true).unwrap();
    assert_eq!(sweep(&store), taken("insight", Reason::Faded));
}

#[test]
fn a_clock_that_steps_back_raises_no_survival() {
    let (scratch, store) = fresh("none");
    add(&store, "from the future");
    scratch.clock.advance_days(-400.0);
    assert_eq!(
        store.search("future").unwrap().hits[0].explain.survival,
        0.5
    );
    assert_eq!(sweep(&store), []);
}
