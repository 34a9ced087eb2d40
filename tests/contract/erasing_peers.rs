//! Erasing a person.

use memcore::{Ingest, Message, NewFragment, SyncRequest};

use crate::support::*;

#[test]
fn all_that_is_by_or_about_a_peer_goes_and_the_rest_stays() {
    let (scratch, store) = fresh("multilingual");
    let other = store.scoped("other").unwrap();
    store.alias_peer("telegram:4711", "zelmira").unwrap();
    let talk =
        |store: &memcore::MemoryStore, session: &str, peer: &str, said: &str, reply: &str| {
            store
                .ingest(
                    Ingest::new([Message::user(said), Message::assistant(reply)])
                        .session(session)
                        .peer(peer),
                )
                .unwrap();
        };
    talk(
        &store,
        "group",
        "zelmira",
        "Remember this: my quokka is called Glimfrock.",
        "Glimfrock is a fine name for a quokka.",
    );
    talk(
        &store,
        "group",
        "bob",
        "Remember this: deploys happen on Tuesdays.",
        "Tuesdays it is.",
    );
    talk(
        &other,
        "direct",
        "telegram:4711",
        "In all my projects, always sign as Wombatina.",
        "Wombatina, noted.",
    );
    add(
        &other,
        NewFragment::new("She lives in Numbatville").peer("zelmira"),
    );
    store.reflect(Some("zelmira"), true).unwrap();
    let target = tempfile::tempdir().unwrap();
    let sync = || {
        store
            .sync(SyncRequest::new(target.path().to_str().unwrap()).turns(true))
            .unwrap()
    };
    sync();

    let preview = store.erase_peer("telegram:4711", true).unwrap();
    assert!(scratch.holds("glimfrock"));
    let erased = store.erase_peer("telegram:4711", false).unwrap();
    assert_eq!(
        (erased.peer.as_str(), erased.turns, erased.fragments),
        ("zelmira", 4, preview.fragments)
    );
    assert!(erased.is_gone() && erased.warnings.is_empty(), "{erased:?}");
    sync();
    let synced: String = files_in(target.path())
        .iter()
        .map(|file| std::fs::read_to_string(file).unwrap().to_lowercase())
        .collect();
    for word in [
        "glimfrock",
        "wombatina",
        "numbatville",
        "zelmira",
        "telegram:4711",
    ] {
        assert!(!scratch.holds(word) && !synced.contains(word), "{word}");
    }
    assert_eq!(turns(&store, "group").len(), 2);
    assert!(!found(&store, "deploys Tuesdays").is_empty());
}

#[test]
fn what_others_wrote_of_a_peer_is_named_and_kept() {
    let (_scratch, store) = fresh("none");
    add(&store, NewFragment::new("Prefers tabs").peer("ada"));
    let mention = add(&store, "Ask Ada about billing");
    add(&store, "The adapter is generated");
    let warnings = store.erase_peer("ada", false).unwrap().warnings;
    assert!(warnings[0].message.starts_with("1 of") && warnings[0].message.contains(&mention));
    assert_eq!(everything(&store).len(), 2);
    assert_eq!(
        store.erase_peer("nobody", false).unwrap().warnings[0].code,
        "unknown_peer"
    );
    assert_eq!(
        code(store.for_agent().erase_peer("ada", false)),
        "invalid_input"
    );
}
