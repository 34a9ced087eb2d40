//! Peers, without an LLM.

use memcore::{
    Ask, ContextRequest, Filter, Ingest, Inject, MemoryStore, Message, NewFragment, Status,
    estimate_tokens,
};

use crate::support::*;

fn say_as(store: &MemoryStore, peer: &str, session: &str, text: &str) -> memcore::Ingested {
    store
        .ingest(
            Ingest::new([
                Message::user(text),
                Message::assistant(format!("You said: {text}")).peer("bot"),
            ])
            .session(session)
            .peer(peer),
        )
        .unwrap()
}

#[test]
fn a_speaker_is_found_by_pin_alias_or_prefix() {
    let (_scratch, store) = fresh("none");
    let speakers = || {
        [
            None,
            Some("chat:1"),
            Some("known"),
            Some("7"),
            Some("guest_7"),
        ]
        .map(|name| store.resolve_peer(name).unwrap().unwrap_or_default())
    };
    store.alias_peer("chat:1", "lead").unwrap();
    add(&store, NewFragment::new("text").peer("known"));
    assert_eq!(speakers(), ["", "lead", "known", "7", "guest_7"]);
    store.set_config("peer.prefix", "guest_", false).unwrap();
    store.set_config("peer.default", "owner", false).unwrap();
    assert_eq!(speakers(), ["owner", "lead", "known", "guest_7", "guest_7"]);
    say_as(&store, "7", "s", "Remember this: I am left-handed");
    assert!(
        store
            .peer_card(Some("7"), None)
            .unwrap()
            .text
            .contains("left-handed")
    );
    let peers: Vec<_> = store
        .peers(false)
        .unwrap()
        .into_iter()
        .map(|info| (info.peer, info.agent, info.default))
        .collect();
    assert_eq!(peers[0], ("bot".to_owned(), true, false));
    assert_eq!(peers[4], ("owner".to_owned(), false, true));
    store.set_config("peer.pin", true, false).unwrap();
    assert_eq!(speakers(), ["owner"; 5]);
    assert_eq!(code(store.alias_peer("known", "lead")), "conflict");
}

#[test]
fn what_is_private_to_one_peer_never_reaches_another() {
    let (_scratch, store) = fresh("multilingual");
    say_as(
        &store,
        "first",
        "group",
        "Remember this: my salary is paid in quokkas",
    );
    say_as(
        &store,
        "first",
        "group",
        "Please draft my letter of resignation about the quokkas",
    );
    say_as(&store, "first", "group", "What do quokkas eat?");
    say_as(&store, "first", "group", "Remember that");
    say_as(
        &store,
        "second",
        "group",
        "Remember this: my salary is paid monthly",
    );
    say_as(
        &store,
        "first",
        "own",
        "Please book a flight to see the quokkas",
    );
    add(
        &store,
        NewFragment::new("Allergic to quokkas")
            .peer("first")
            .project("global")
            .pinned(true),
    );
    add(&store, "Every salary is confidential");
    let all_for = |peer: Option<&str>| {
        let mut texts = vec![store.peer_card(peer, None).unwrap().text];
        for query in ["", "salary", "quokkas"] {
            let mut context = ContextRequest::new().query(query).card(true);
            let mut inject = Inject::new(format!("{peer:?}{query}"));
            let mut ask = Ask::new(format!("{query} paid"));
            context.filter.for_peer = peer.map(Into::into);
            inject.peer = peer.map(Into::into);
            ask.peer = peer.map(Into::into);
            inject.prompt = Some(query.to_owned()).filter(|query| !query.is_empty());
            texts.extend([
                store.context(context).unwrap().text,
                store.inject(inject).unwrap().text,
                store.ask(ask).unwrap().text,
            ]);
        }
        texts.concat()
    };
    assert!(all_for(Some("first")).contains("quokkas"));
    store.set_config("peer.default", "second", false).unwrap();
    for told in [all_for(Some("second")), all_for(None)] {
        assert!(
            !told.contains("quokka") && told.contains("monthly") && told.contains("confidential"),
            "{told}"
        );
    }
}

#[test]
fn a_card_holds_what_lasts_and_leads_the_context_within_its_budget() {
    let (_scratch, store) = fresh("none");
    let own = |text: &str| NewFragment::new(text).peer("lead");
    store
        .add_many([
            own("Prefers pnpm"),
            own("Fix the build").kind("todo"),
            own("On leave").expires_at("7d"),
            own("Maybe left-handed").status(Status::Candidate),
        ])
        .unwrap();
    add(&store, NewFragment::new("Pinned for all").pinned(true));
    store
        .add_many((0..50).map(|number| format!("shared note {number}")))
        .unwrap();
    assert_eq!(
        store
            .peer_card(Some("lead"), None)
            .unwrap()
            .fragments
            .iter()
            .map(|fragment| &fragment.content)
            .collect::<Vec<_>>(),
        ["Prefers pnpm"]
    );
    let context = store
        .context(
            ContextRequest::new()
                .card(true)
                .budget(400)
                .filter(Filter::new().for_peer("lead")),
        )
        .unwrap();
    assert_eq!(
        [&context.fragments[0].content, &context.fragments[1].content],
        ["Prefers pnpm", "Pinned for all"]
    );
    assert!(
        estimate_tokens(&context.text) <= 400 && context.text.matches("Prefers pnpm").count() == 1
    );
}

#[test]
fn a_merge_carries_everything_over() {
    let (scratch, store) = fresh("none");
    store.alias_peer("chat:1", "laptop").unwrap();
    let duplicates =
        ["laptop", "lead"].map(|peer| add(&store, NewFragment::new("Prefers pnpm").peer(peer)));
    for (peer, text) in [("lead", "Uses vim"), ("laptop", "Uses helix")] {
        add(&store, NewFragment::new(text).peer(peer).topic("editor"));
        scratch.clock.advance_days(1.0);
    }
    add(
        &store,
        NewFragment::new("elsewhere")
            .peer("laptop")
            .project("other"),
    );
    say_as(&store, "chat:1", "s", "hello");
    let merged = store.merge_peers("laptop", "lead").unwrap();
    assert_eq!((merged.fragments, merged.turns), (3, 1));
    assert_eq!(
        listed(&store, Filter::new().peer("chat:1").all_projects(true)),
        ["elsewhere", "Uses helix", "Prefers pnpm"]
    );
    assert_eq!(
        store.get(&duplicates[0]).unwrap().id,
        store.get(&duplicates[1]).unwrap().id
    );
    assert_eq!(store.peers(true).unwrap()[1].aliases, ["chat:1", "laptop"]);
    assert_eq!(code(store.merge_peers("nobody", "lead")), "not_found");
}

#[test]
fn without_an_llm_the_answer_is_the_evidence_and_not_what_was_taken_back() {
    let (_scratch, store) = fresh("none");
    say_as(&store, "lead", "s", "ugh, the staging printer jammed");
    let answer = store
        .ask(Ask::new("Has the printer jammed?").peer("lead"))
        .unwrap();
    assert_eq!(
        answer.text,
        format!(
            "- [turn {}, 2026-06-15, lead] \"ugh, the staging printer jammed\"",
            answer.evidence[0].id
        )
    );
    let old = say_as(&store, "lead", "s", "Remember this: the office is in Lyon")
        .fragments
        .remove(0)
        .id;
    add(
        &store,
        NewFragment::new("The office is in Seoul").supersedes(old),
    );
    let answer = store
        .ask(Ask::new("Where is the office?").peer("lead"))
        .unwrap();
    assert!(
        answer.text.contains("Seoul") && !answer.text.contains("Lyon"),
        "{}",
        answer.text
    );
    assert_eq!(
        store.ask("What is the weather?").unwrap().text,
        "Not known."
    );
}

#[test]
fn reflection_is_off_until_set_cites_its_sources_and_goes_with_them() {
    let (scratch, store) = fresh("none");
    store.set_config("capture.mode", "explicit", false).unwrap();
    let reflections = || {
        everything(&store)
            .into_iter()
            .filter(|fragment| fragment.source.surface == "reflection")
            .collect::<Vec<_>>()
    };
    let ids = [
        "I work from the Lyon office",
        "I work from the Seoul office",
        "I like green tea",
    ]
    .map(|text| add(&store, NewFragment::new(text).peer("lead")));
    for session in ["1", "2", "3"] {
        say_as(
            &store,
            "lead",
            session,
            "Run the quokka linter before you commit",
        );
    }
    assert!(
        reflections().is_empty()
            && store.reflect(Some("lead"), false).unwrap().warnings[0].code == "reflect_off"
    );
    store.set_config("reflect.cadence", 5, false).unwrap();
    assert_eq!(
        [
            say_as(&store, "lead", "4", "one").created,
            say_as(&store, "lead", "4", "two").created
        ],
        [0, 2]
    );
    assert_eq!(
        store.reflect(Some("lead"), false).unwrap().warnings[0].code,
        "not_due"
    );
    let [contradiction, habit] = &reflections()[..] else {
        panic!("{:?}", reflections())
    };
    assert_eq!(
        (&*habit.content, habit.status),
        (
            "Keeps saying: \"Run the quokka linter before you commit\"",
            Status::Candidate
        )
    );
    assert_eq!(habit.metadata["citations"].as_array().unwrap().len(), 3);
    assert!(
        habit.metadata["citations"]
            .as_array()
            .unwrap()
            .iter()
            .all(|id| store.turn(id.as_str().unwrap()).is_ok())
    );
    assert!(
        ids[..2]
            .iter()
            .all(|id| contradiction.metadata["citations"].to_string().contains(id))
    );

    store.delete(&habit.id).unwrap();
    store.delete(&ids[0]).unwrap();
    store.reflect(Some("lead"), true).unwrap();
    assert!(reflections().is_empty() && !scratch.holds("Lyon"));
}

#[test]
fn each_session_strategy_gathers_its_own_conversations() {
    let scratch = Scratch::new("none");
    let [first, second] = ["first", "second"].map(|name| repository(&scratch, name));
    for (strategy, sessions) in [
        ("session", 4),
        ("directory", 3),
        ("repository", 2),
        ("global", 1),
    ] {
        let open = |folder: &std::path::Path| {
            scratch
                .builder()
                .model("none")
                .project(strategy)
                .directory(folder)
                .open()
                .unwrap()
        };
        open(&first)
            .set_config("session.strategy", strategy, true)
            .unwrap();
        for (number, folder) in [&first, &first, &first.join("src"), &second]
            .into_iter()
            .enumerate()
        {
            assert_eq!(
                say(&open(folder), &format!("conversation {number}"), "yes").turns,
                1
            );
        }
        let store = open(&first);
        assert_eq!(store.sessions(false).unwrap().len(), sessions, "{strategy}");
        assert!(
            store
                .compact(&store.session_for("conversation 0", None).unwrap(), None)
                .unwrap()
                .text
                .contains("yes")
        );
    }
}

#[test]
fn another_users_turns_and_days_are_not_the_default_users() {
    let (_scratch, store) = fresh("none");
    say_as(
        &store,
        "guest",
        "1",
        "Please book the quokka clinic for Monday",
    );
    say_as(&store, "lead", "2", "Please book the large meeting room");
    add(
        &store,
        NewFragment::new("The quokka module is frozen")
            .kind("decision")
            .peer("guest")
            .files(["a.rs"]),
    );
    let diff = "--- a/a.rs\n+++ b/a.rs\n@@ -1 +1 @@\n-a\n+b\n";
    let shown = || {
        [
            store.retro(memcore::Retro::default()).unwrap().markdown,
            store.for_diff(diff, None).unwrap().markdown,
        ]
    };
    assert!(shown().iter().all(|text| text.contains("quokka")));
    store.set_config("peer.default", "lead", false).unwrap();
    assert!(
        shown().iter().all(|text| !text.contains("quokka")) && shown()[0].contains("meeting room")
    );
    let hits = store
        .search_turns(memcore::TurnSearch::new("book").for_peer("lead"))
        .unwrap();
    assert_eq!(
        hits.iter()
            .map(|hit| &*hit.turn.session)
            .collect::<Vec<_>>(),
        ["2", "2"]
    );
}

#[test]
fn merging_an_alias_does_not_move_its_owner() {
    let (_scratch, store) = fresh("none");
    let id = add(&store, NewFragment::new("Likes green tea").peer("lead"));
    store.alias_peer("chat:1", "lead").unwrap();
    assert_eq!(code(store.merge_peers("chat:1", "guest")), "conflict");
    assert_eq!(store.get(&id).unwrap().peer.unwrap(), "lead");
}
