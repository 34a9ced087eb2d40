//! One project or peer does not show in another's results.

use memcore::{Filter, Ingest, Inject, MemoryStore, Message, NewFragment, Search};

use crate::support::Remains;
use crate::support::{add, code, found, fresh};

fn group_chat(store: &MemoryStore) {
    for (peer, text) in [
        ("p1", "my salary is P1CANARY"),
        ("p2", "my desk is P2CANARY"),
    ] {
        let messages = [
            Message::user(format!("Remember this: {text}")),
            Message::assistant(format!("Noted that {text}")),
        ];
        store
            .ingest(Ingest::new(messages).session("group").peer(peer))
            .unwrap();
    }
}

#[test]
fn a_write_in_another_project_changes_no_ranking() {
    let scores = |with_other: bool| {
        let (_scratch, store) = fresh("none");
        for text in [
            "cache eviction",
            "cache eviction runs at night on each node",
            "lunch is at noon",
            "cache eviction runs hourly on each node",
        ] {
            add(&store, text);
            if with_other {
                add(&store.scoped("other").unwrap(), format!("{text} elsewhere"));
            }
        }
        let hits = store.search("cache eviction").unwrap().hits;
        assert!(hits[1].explain.boost > 0.0);
        hits.into_iter()
            .map(|hit| (hit.fragment.content, hit.score))
            .collect::<Vec<_>>()
    };
    assert_eq!(scores(true), scores(false));
}

#[test]
fn after_compaction_a_peer_is_given_only_their_own() {
    let (_scratch, store) = fresh("none");
    group_chat(&store);
    let is_p2s = |text: String| {
        assert!(
            text.contains("P2CANARY") && !text.contains("P1CANARY"),
            "{text}"
        )
    };
    is_p2s(
        store
            .inject(Inject::new("group").reset(true).peer("p2"))
            .unwrap()
            .text,
    );
    is_p2s(store.compact_for("group", None, Some("p2")).unwrap().text);
    assert!(
        store
            .compact("group", None)
            .unwrap()
            .text
            .contains("P1CANARY")
    );

    store.set_config("peer.default", "p2", false).unwrap();
    is_p2s(store.inject(Inject::new("group").reset(true)).unwrap().text);
    let compacted = store.compact("group", None).unwrap();
    assert_eq!(compacted.warnings[0].code, "peers_hidden");
    is_p2s(compacted.text);
}

#[test]
fn an_agent_sees_what_the_default_peer_does() {
    let (_scratch, store) = fresh("none");
    group_chat(&store);
    store.set_config("peer.default", "p2", false).unwrap();
    for (handle, is_shown) in [(store.clone(), true), (store.for_agent(), false)] {
        assert_eq!(!found(&handle, "salary").is_empty(), is_shown);
        assert_eq!(
            !handle
                .find_to_forget("salary", None)
                .unwrap()
                .hits
                .is_empty(),
            is_shown
        );
        assert_eq!(!handle.search_turns("salary").unwrap().is_empty(), is_shown);
    }
    assert_eq!(
        code(
            store
                .for_agent()
                .search(Search::new("desk").filter(Filter::new().all_projects(true)))
        ),
        "invalid_input"
    );
}

#[test]
fn in_an_excluded_project_an_agent_can_only_forget() {
    let (_scratch, store) = fresh("none");
    let id = add(&store, "The client pays late");
    store.exclude_project("test").unwrap();
    let agent = store.for_agent();
    assert_eq!(
        [
            code(agent.add("more")),
            code(agent.search("client")),
            code(agent.get(&id)),
            code(agent.context("client")),
            code(agent.search_turns("client"))
        ],
        ["invalid_input"; 5]
    );
    assert_eq!(
        agent
            .find_to_forget("client pays late", None)
            .unwrap()
            .hits
            .len(),
        1
    );
    assert!(agent.delete(&id).unwrap().is_gone());
}

#[test]
fn a_git_url_names_its_repositorys_project_and_other_names_stay_apart() {
    let (scratch, store) = fresh("none");
    let url = "git@example.com:acme/shop.git";
    assert_eq!(
        store.scoped(url).unwrap().project(),
        Some("example.com/acme/shop")
    );
    assert_eq!(
        scratch.builder().project(url).open().unwrap().project(),
        Some("example.com/acme/shop")
    );
    let id = add(
        &store,
        NewFragment::new("Orders use ULIDs").project("https://example.com/acme/shop"),
    );
    assert_eq!(
        store.scoped(url).unwrap().get(&id).unwrap().project,
        "example.com/acme/shop"
    );
    for name in [
        "tenant://acme/7",
        "ada@example.com:inbox",
        "http://localhost:3000/app",
        "https://app.example.com:8443/tenant",
        "https://example.com/page?id=1",
        "team:billing",
    ] {
        assert_eq!(store.scoped(name).unwrap().project(), Some(name));
    }
}
