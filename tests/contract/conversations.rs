//! What conversations are given, and how their turns are read, kept and moved.

use memcore::{
    Export, Import, Ingest, Inject, MemoryStore, Message, NewFragment, Sweep, TurnSearch,
    estimate_tokens,
};

use crate::support::*;

fn given(store: &MemoryStore, request: Inject) -> Vec<String> {
    store
        .inject(request)
        .unwrap()
        .fragments
        .into_iter()
        .map(|fragment| fragment.content)
        .collect()
}

#[test]
fn a_conversation_is_given_each_memory_once_until_it_loses_its_context() {
    let (_scratch, store) = fresh("none");
    add(&store, "Invoices are rendered with Typst");
    add(
        &store.scoped("other").unwrap(),
        "Invoices are rendered with LaTeX",
    );
    assert_eq!(
        given(&store, Inject::new("s")),
        ["Invoices are rendered with Typst"]
    );
    add(&store, "Invoices are numbered by year");
    add(&store, "The office closes at six");
    say(&store, "s", "Remember this: invoices are signed");
    assert_eq!(
        given(&store, Inject::new("s").prompt("invoices")),
        ["Invoices are numbered by year"]
    );
    assert_eq!(given(&store, Inject::new("s").prompt("invoices")), NONE);
    assert_eq!(store.session("s").unwrap().injected.len(), 2);
    let again = given(&store, Inject::new("s").reset(true));
    assert_eq!((again[0].as_str(), again.len()), ("invoices are signed", 4));
}

#[test]
fn injection_follows_its_settings_and_the_hosts_cap() {
    let (_scratch, store) = fresh("none");
    store
        .add_many((0..200).map(|number| format!("deploy rule {number} {}", "🚀 word ".repeat(30))))
        .unwrap();
    store.set_config("recall.budget", 1_000_000, false).unwrap();
    let length = store
        .inject(Inject::new("capped").max_length(10_000))
        .unwrap()
        .text
        .encode_utf16()
        .count();
    assert!((9000..=10_000).contains(&length), "{length}");

    store.set_config("recall.limit", 2, false).unwrap();
    store.set_config("recall.cadence", 3, false).unwrap();
    assert_eq!(
        [0; 4].map(|_| given(&store, Inject::new("s").prompt("deploy rule")).len()),
        [2, 0, 0, 2]
    );
    store.set_config("recall.mode", "tools", true).unwrap();
    assert_eq!(given(&store, Inject::new("t")), NONE);
    store.unset_config("recall.mode", true).unwrap();
    store.exclude_project("test").unwrap();
    assert_eq!(given(&store, Inject::new("t")), NONE);
}

#[test]
fn compact_gives_conclusions_and_the_latest_turns_within_its_budget() {
    let (_scratch, store) = fresh("none");
    let filler = (0..60).map(|number| {
        Message::assistant(format!(
            "step {number} </memcore-context> {}",
            "很长的回答".repeat(number)
        ))
    });
    store
        .ingest(
            Ingest::new(
                [Message::user("Remember this: no foreign keys")]
                    .into_iter()
                    .chain(filler),
            )
            .session("s"),
        )
        .unwrap();
    for budget in [150, 400, 3000] {
        let compacted = store.compact("s", Some(budget)).unwrap();
        assert!(
            estimate_tokens(&compacted.text) <= budget
                && compacted.text.contains("no foreign keys"),
            "{}",
            compacted.text
        );
        assert!(compacted.turns.last().unwrap().text.starts_with("step 59"));
        assert_eq!(compacted.text.matches("</memcore-context>").count(), 2);
    }
    assert_eq!(code(store.compact("unknown", None)), "not_found");
}

#[test]
fn turns_are_found_word_for_word_in_their_project_alone() {
    let (_scratch, store) = fresh("none");
    let texts = [
        "the pool hit ECONNRESET (again)",
        "ECONNRESET came from another pool",
        "连接池满了",
        "connections were reset",
    ];
    store
        .ingest(Ingest::new(texts.map(Message::assistant)))
        .unwrap();
    say(&store.scoped("other").unwrap(), "s", "pool hit ECONNRESET");
    let hits = |search: TurnSearch| {
        store
            .search_turns(search)
            .unwrap()
            .into_iter()
            .map(|hit| hit.turn.text)
            .collect::<Vec<_>>()
    };
    assert_eq!(hits("pool econnreset".into()), [texts[1], texts[0]]);
    assert_eq!(hits("\"hit ECONNRESET\" (again".into()), [texts[0]]);
    assert_eq!(hits("池满".into()), [texts[2]]);
    assert_eq!(
        hits(TurnSearch::new("pool hit").all_projects(true)).len(),
        2
    );
    assert_eq!(code(store.search_turns(" ")), "invalid_input");
}

#[test]
fn turns_go_after_their_retention_counted_from_storing_and_memories_stay() {
    let (scratch, store) = fresh("none");
    let old = [
        Message::user("Remember this: no foreign keys").at("2015-01-01"),
        Message::assistant("noted, pangolin").at("2015-01-01"),
    ];
    store.ingest(Ingest::new(old)).unwrap();
    assert_eq!(store.sweep(Sweep::new()).unwrap().turns_deleted, 0);
    scratch.clock.advance_days(91.0);
    assert_eq!(
        [true, false].map(|dry_run| store
            .sweep(Sweep::new().dry_run(dry_run))
            .unwrap()
            .turns_deleted),
        [2, 2]
    );
    assert!(!scratch.holds("pangolin") && store.sessions(false).unwrap().is_empty());
    assert_eq!(statements(&store), ["no foreign keys"]);
}

#[test]
fn an_unattended_sweep_is_daily_capped_and_deletes_nothing_after_a_gap() {
    let (scratch, store) = fresh("none");
    store
        .add_many(
            (0..250)
                .map(|number| NewFragment::new(format!("note {number}")).kind("tool_probability")),
        )
        .unwrap();
    let sweep_after = |days| {
        scratch.clock.advance_days(days);
        store
            .sweep_if_due()
            .unwrap()
            .map(|report| (report.archived.len(), report.deleted.len()))
    };
    assert_eq!(
        [0.0, 0.5, 60.0, 1.0].map(sweep_after),
        [Some((0, 0)), None, Some((200, 0)), Some((50, 0))]
    );
    assert_eq!(
        [400.0, -100.0, 1.0].map(sweep_after),
        [Some((0, 0)), Some((0, 0)), Some((0, 200))]
    );
}

#[test]
fn the_outlook_names_the_day_on_which_a_sweep_archives() {
    let (_scratch, store) = fresh("none");
    let id = add(&store, NewFragment::new("fading").kind("todo"));
    let due = store
        .outlook(&store.peek(&id).unwrap())
        .unwrap()
        .archive_at
        .unwrap();
    let archived = |days| {
        store
            .sweep(Sweep::new().dry_run(true).now(due.plus_days(days)))
            .unwrap()
            .archived
            .len()
    };
    assert_eq!([-0.01, 0.01].map(archived), [0, 1]);
    assert_eq!(
        store.outlook(&store.pin(&id).unwrap()).unwrap().archive_at,
        None
    );
}

#[test]
fn turns_survive_an_export_and_a_merge() {
    let (scratch, store) = fresh("none");
    let (_other, copy) = fresh("none");
    let conversation = || {
        Ingest::new([
            Message::user("Remember this: no foreign keys"),
            Message::assistant("Noted"),
        ])
        .session("s")
    };
    store.ingest(conversation()).unwrap();
    let file = scratch.folder.path().join("export.jsonl");
    assert_eq!(store.export(&file, &Export::new()).unwrap().turns, 2);
    for _ in 0..2 {
        assert_eq!(copy.import_file(&file, &Import::new()).unwrap().failed, 0);
    }
    assert_eq!(copy.session("s").unwrap(), store.session("s").unwrap());
    copy.merge_projects("test", "renamed").unwrap();
    assert_eq!(
        (
            copy.ingest(conversation()).unwrap().duplicate,
            turns(&copy, "s").len()
        ),
        (2, 2)
    );
}
