//! A deletion reaches every copy of the text, or says which it has not reached.

use std::path::Path;

use memcore::{
    Ingest, MemoryStore, Message, NewFragment, Retro, Scrub, Sweep, SyncRequest, Synced, Target,
};

use crate::support::Remains;
use crate::support::{
    Scratch, add, code, everything, files_in, fresh, git, open_in, repository, say, turns,
};

const FACT: &str = "Remember this: the vendor is called Glimfrock.";

fn sync(store: &MemoryStore, target: &Path) -> Synced {
    store
        .sync(SyncRequest::new(target.to_str().unwrap()).turns(true))
        .unwrap()
}

fn holds(target: &Path, word: &str) -> bool {
    files_in(target)
        .iter()
        .any(|file| std::fs::read_to_string(file).unwrap().contains(word))
}

fn has_warning(warnings: &[memcore::Warning], code: &str) -> bool {
    warnings.iter().any(|warning| warning.code == code)
}

/// A store that has synced one turn, which has since expired in the store.
fn with_expired_turn(text: &str) -> (Scratch, MemoryStore, tempfile::TempDir) {
    let (scratch, store) = fresh("none");
    let target = tempfile::tempdir().unwrap();
    say(&store, "s9", text);
    sync(&store, target.path());
    scratch.clock.advance_days(100.0);
    assert_eq!(store.sweep(Sweep::new()).unwrap().turns_deleted, 1);
    sync(&store, target.path());
    assert!(holds(&target.path().join("raw"), "Glimfrock"));
    (scratch, store, target)
}

#[test]
fn deleting_a_session_with_its_memories_takes_their_words_from_other_sessions() {
    let (scratch, store) = fresh("none");
    say(&store, "sess-a", FACT);
    say(&store, "sess-b", FACT);
    assert!(scratch.holds("Glimfrock"));
    assert!(store.delete_session("sess-a", true).unwrap().is_gone());
    assert_eq!(turns(&store, "sess-b"), ["Remember this: [deleted]"]);
    assert!(!scratch.holds("Glimfrock"));
}

#[test]
fn deleting_the_session_that_only_repeated_a_fact_names_where_it_remains() {
    let (_scratch, store) = fresh("none");
    say(&store, "sess-a", FACT);
    say(&store, "sess-b", FACT);
    let deleted = store.delete_session("sess-b", true).unwrap();
    assert!(!deleted.is_gone());
    assert_eq!(deleted.places(), ["fragments", "turns"]);
}

#[test]
fn deleting_one_of_two_copies_names_the_other() {
    let (_scratch, store) = fresh("none");
    for (key, text) in [
        ("a", "The vendor has code 1"),
        ("b", "The vendor has code 1"),
        ("c", "The vendor has code 12"),
    ] {
        add(&store, NewFragment::new(text).key(key));
    }
    assert_eq!(
        store.delete(Target::key("a")).unwrap().places(),
        ["fragments"]
    );
    assert!(store.delete(Target::key("b")).unwrap().is_gone());
}

#[test]
fn every_kind_of_deletion_reaches_synced_turns_that_have_expired() {
    let deletions: [fn(&MemoryStore); 3] = [
        |store| drop(store.wipe().unwrap()),
        |store| drop(store.delete_session("s9", true).unwrap()),
        |store| {
            let hit = store.search("vendor").unwrap().hits.remove(0);
            store.delete(&hit.fragment.id).unwrap();
        },
    ];
    for delete in deletions {
        let (_scratch, store, target) = with_expired_turn(FACT);
        let (other_scratch, other) = fresh("none");
        assert_eq!(sync(&other, target.path()).turns, 1);
        delete(&store);
        sync(&store, target.path());
        assert!(!holds(target.path(), "Glimfrock"));
        sync(&other, target.path());
        assert!(!other_scratch.holds("Glimfrock"));
    }
}

#[test]
fn an_expired_session_without_memories_can_be_deleted_once() {
    let (_scratch, store, target) = with_expired_turn("Can you look at the Glimfrock contract?");
    store.delete_session("s9", false).unwrap();
    sync(&store, target.path());
    assert!(!holds(target.path(), "Glimfrock"));
    assert_eq!(code(store.delete_session("s9", false)), "not_found");
}

#[test]
fn what_is_said_after_a_wipe_outlasts_it_in_the_target() {
    let (scratch, store, target) = with_expired_turn(FACT);
    store.wipe().unwrap();
    scratch.clock.advance_days(1.0);
    say(&store, "s9", "Can you look at the Quillby contract?");
    sync(&store, target.path());
    scratch.clock.advance_days(100.0);
    assert_eq!(store.sweep(Sweep::new()).unwrap().turns_deleted, 1);
    sync(&store, target.path());
    assert!(holds(target.path(), "Quillby") && !holds(target.path(), "Glimfrock"));
}

#[test]
fn an_excluded_projects_deletions_go_out_and_come_in_and_nothing_else_does() {
    let (_scratch, store) = fresh("none");
    let (other_scratch, other) = fresh("none");
    let target = tempfile::tempdir().unwrap();
    say(&store, "s", FACT);
    sync(&store, target.path());
    sync(&other, target.path());
    assert!(other_scratch.holds("Glimfrock"));

    let never_synced = store.scoped("secret-client").unwrap();
    add(&never_synced, "Quillby pays late");
    for project in ["test", "secret-client"] {
        store.exclude_project(project).unwrap();
    }
    other.exclude_project("test").unwrap();
    store.wipe().unwrap();
    never_synced.wipe().unwrap();
    add(&store, "Quillby is new here");
    sync(&store, target.path());
    for word in ["Glimfrock", "Quillby", "secret-client"] {
        assert!(!holds(target.path(), word), "{word}");
    }
    sync(&other, target.path());
    assert!(!other_scratch.holds("Glimfrock"));
}

#[test]
fn a_scrub_warns_of_the_target_once_the_store_has_dropped_something_and_its_advice_works() {
    let scrub = |store: &MemoryStore| {
        store
            .scrub(Scrub::new().literal("Glimfrock"))
            .unwrap()
            .warnings
    };
    let (_scratch, store, target) = with_expired_turn(FACT);
    assert!(has_warning(&scrub(&store), "in_sync_target"));

    let (_scratch, empty) = fresh("none");
    sync(&empty, target.path());
    assert!(!has_warning(&scrub(&empty), "in_sync_target"));
    sync(&empty, target.path());
    assert!(!holds(target.path(), "Glimfrock"));
}

#[test]
fn wiping_global_takes_the_retrospective_lines_that_cite_it_elsewhere() {
    let (scratch, store) = fresh("none");
    let id = add(
        &store,
        NewFragment::new("We buy from Glimfrock").kind("decision"),
    );
    assert!(
        store
            .retro(memcore::Retro::default())
            .unwrap()
            .markdown
            .contains("Glimfrock")
    );
    store
        .update(&id, memcore::Edit::new().project("global"))
        .unwrap();
    assert!(store.scoped("global").unwrap().wipe().unwrap().is_gone());
    assert!(!scratch.holds("Glimfrock"));
}

#[test]
fn a_sync_to_a_second_new_target_says_so() {
    let (_scratch, store) = fresh("none");
    let folder = tempfile::tempdir().unwrap();
    let outcome = |name: &str| {
        let synced = sync(&store, &folder.path().join(name));
        (
            synced.new_target,
            has_warning(&synced.warnings, "new_target"),
        )
    };
    assert_eq!(
        ["memcore", "memcore", "memcroe"].map(outcome),
        [(true, false), (false, false), (true, true)]
    );
}

#[test]
fn a_copy_of_an_earlier_revision_is_named_too() {
    let (_scratch, store) = fresh("none");
    let id = add(&store, NewFragment::new(FACT).key("a"));
    add(&store, NewFragment::new(FACT).key("b"));
    store
        .update(&id, memcore::Edit::new().content("We have a new vendor"))
        .unwrap();
    assert_eq!(store.delete(&id).unwrap().places(), ["fragments"]);
}

#[test]
fn a_wipe_takes_the_commits_of_its_retrospectives_from_the_target() {
    let scratch = Scratch::new("none");
    let folder = repository(&scratch, "shop");
    git(&folder, &["config", "user.email", "test@example.com"]);
    git(
        &folder,
        &[
            "commit",
            "--allow-empty",
            "-m",
            "Bill Glimfrock",
            "--date",
            "2020-06-02T12:00:00",
        ],
    );
    let store = open_in(&scratch, &folder);
    say(&store, "s", "hello");
    store
        .retro(memcore::Retro::new(memcore::Level::Daily).date("2020-06-02"))
        .unwrap();
    let target = tempfile::tempdir().unwrap();
    sync(&store, target.path());
    assert!(holds(target.path(), "Glimfrock"));

    store.wipe().unwrap();
    sync(&store, target.path());
    assert!(!holds(target.path(), "Glimfrock"));
    assert_eq!(scratch.count("SELECT count(*) FROM retros"), 0);
}

#[test]
fn a_copy_inside_a_longer_text_is_named_in_any_language_and_status() {
    for (text, longer) in [
        (
            "vendor is called Glimfrock",
            "our_vendor is called Glimfrock.io",
        ),
        ("Glimfrock-Quillby", "ask Glimfrock-Quillby-Ltd"),
        (
            "供应商的名字是格林弗洛克公司",
            "据说供应商的名字是格林弗洛克公司的",
        ),
        (
            "공급업체 이름은 글림프록 주식회사",
            "새공급업체 이름은 글림프록 주식회사입니다",
        ),
    ] {
        let (_scratch, store) = fresh("none");
        add(&store, NewFragment::new(longer).topic("vendor"));
        add(
            &store,
            NewFragment::new("We have no vendor").topic("vendor"),
        );
        // Enough to seal the first rows into a block.
        store
            .add_many((0..200).map(|number| format!("note {number}")))
            .unwrap();
        let id = add(&store, text);
        assert_eq!(store.delete(&id).unwrap().places(), ["fragments"], "{text}");
    }
}

const RENEWED: &str = "The Glimfrock contract has been renewed for a year.";

/// A store that has synced an exchange of the peer `u1`, and a retrospective that quotes it.
fn with_synced_retro() -> (Scratch, MemoryStore, tempfile::TempDir) {
    let (scratch, store) = fresh("none");
    let target = tempfile::tempdir().unwrap();
    let messages = [
        Message::user("Please renew the Glimfrock contract"),
        Message::assistant(RENEWED),
    ];
    store
        .ingest(Ingest::new(messages).session("s9").peer("u1"))
        .unwrap();
    store.retro(Retro::default()).unwrap();
    sync(&store, target.path());
    assert!(holds(&target.path().join("retros"), "Glimfrock"));
    (scratch, store, target)
}

#[test]
fn a_sync_does_not_bring_scrubbed_words_back_through_a_retrospective() {
    let (scratch, store, target) = with_synced_retro();
    let (other_scratch, other) = fresh("none");
    sync(&other, target.path());
    assert!(
        store
            .scrub(Scrub::new().literal("Glimfrock"))
            .unwrap()
            .is_gone()
    );
    for each in [&store, &other, &store] {
        sync(each, target.path());
    }
    assert!(!holds(target.path(), "Glimfrock"));
    assert!(!scratch.holds("Glimfrock") && !other_scratch.holds("Glimfrock"));
}

#[test]
fn a_sync_does_not_bring_deleted_words_back_through_a_retrospective() {
    let (scratch, store, target) = with_synced_retro();
    let said = say(&store, "s10", &format!("Remember this: {RENEWED}"));
    store.delete(&said.fragments[0].id).unwrap();
    for _ in 0..2 {
        sync(&store, target.path());
        assert!(!scratch.holds("for a year") && !holds(target.path(), "for a year"));
        let markdown = store.retro(Retro::default()).unwrap().markdown;
        assert!(!markdown.contains("for a year"), "{markdown}");
    }
}

#[test]
fn erasing_a_peer_reaches_what_has_expired_here() {
    let (scratch, store, target) = with_synced_retro();
    add(
        &store,
        NewFragment::new("Drinks Glimfrock tea")
            .kind("code")
            .peer("u1"),
    );
    sync(&store, target.path());
    for later in ["4000d", "4100d"] {
        store.sweep(Sweep::new().now(later)).unwrap();
    }
    assert_eq!(everything(&store), []);
    let erased = store.erase_peer("u1", false).unwrap();
    assert!(erased.is_gone() && erased.warnings.is_empty());
    assert!(!scratch.holds("Glimfrock"));
    sync(&store, target.path());
    assert!(!holds(target.path(), "Glimfrock"));
}

#[test]
fn deleting_a_session_with_its_memories_reaches_those_that_were_swept_here() {
    let (_scratch, store) = fresh("none");
    let target = tempfile::tempdir().unwrap();
    say(&store, "s9", FACT);
    sync(&store, target.path());
    for later in ["4000d", "4100d"] {
        store.sweep(Sweep::new().now(later)).unwrap();
    }
    assert_eq!(everything(&store), []);
    store.delete_session("s9", true).unwrap();
    sync(&store, target.path());
    assert!(!holds(target.path(), "Glimfrock"));
}
