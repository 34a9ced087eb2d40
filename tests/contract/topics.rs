//! Who wins a topic, and what an update by key brings back.

use memcore::{
    Edit, Filter, Import, MemoryStore, NewFragment, OnConflict, Report, Status, Sweep, SyncRequest,
    Target,
};

use crate::support::{add, found, fresh, listed};

fn deploy(tool: &str, date: &str) -> NewFragment {
    NewFragment::new(format!("Deploy with {tool}"))
        .topic("deploy")
        .created_at(date)
}

fn import(store: &MemoryStore, rows: &str, options: Import) -> Report {
    store.import(rows.as_bytes(), &options).unwrap()
}

fn update(store: &MemoryStore, row: &str) -> Report {
    import(store, row, Import::new().on_conflict(OnConflict::Update))
}

fn sync_in_turn(stores: &[&MemoryStore]) {
    let target = tempfile::tempdir().unwrap();
    for store in stores {
        store
            .sync(SyncRequest::new(target.path().to_str().unwrap()))
            .unwrap();
    }
}

#[test]
fn after_a_sync_the_later_statement_is_current_whichever_was_stored_last() {
    for is_old_first in [false, true] {
        let (_first, a) = fresh("none");
        let (second, b) = fresh("none");
        second.clock.advance_days(1.0);
        add(&a, deploy("Kubernetes", "2026-01-01"));
        let old = add(&b, deploy("FTP", "2020-01-01"));
        // A new tag does not make it a new statement.
        b.update(&old, Edit::new().tags(["ops"])).unwrap();
        sync_in_turn(&if is_old_first {
            [&b, &a, &b]
        } else {
            [&a, &b, &a]
        });
        for store in [&a, &b] {
            assert_eq!(listed(store, Filter::new()), ["Deploy with Kubernetes"]);
        }
    }
}

#[test]
fn after_a_sync_an_old_note_that_was_reworded_since_is_current() {
    let (_first, a) = fresh("none");
    let (_second, b) = fresh("none");
    add(&a, deploy("Kubernetes", "2026-01-01"));
    let old = add(&b, deploy("FTP", "2020-01-01"));
    b.update(&old, Edit::new().content("Deploy with Nomad"))
        .unwrap();
    sync_in_turn(&[&a, &b, &a]);
    for store in [&a, &b] {
        assert_eq!(listed(store, Filter::new()), ["Deploy with Nomad"]);
    }
}

#[test]
fn an_import_that_gives_an_old_note_a_topic_leaves_the_newer_one_current() {
    for date in ["", r#", "created_at": "2020-01-01""#] {
        let (_scratch, store) = fresh("none");
        add(&store, deploy("Kubernetes", "2026-01-01"));
        add(
            &store,
            NewFragment::new("Deploy with FTP")
                .key("old")
                .created_at("2020-01-01"),
        );
        let report = update(
            &store,
            &format!(r#"{{"key": "old", "content": "Deploy with FTP", "topic": "deploy"{date}}}"#),
        );
        assert_eq!(
            (report.updated, report.warnings[0].code.as_str()),
            (1, "stored_as_history")
        );
        assert_eq!(listed(&store, Filter::new()), ["Deploy with Kubernetes"]);
    }
}

#[test]
fn a_single_add_wins_whatever_its_date() {
    let (_scratch, store) = fresh("none");
    add(&store, deploy("Kubernetes", "2026-01-01"));
    add(&store, deploy("FTP", "2020-01-01"));
    assert_eq!(listed(&store, Filter::new()), ["Deploy with FTP"]);
}

#[test]
fn new_text_comes_out_of_the_archive_and_other_changes_say_that_they_do_not() {
    let (_scratch, store) = fresh("none");
    let archive = || {
        assert_eq!(
            store
                .sweep(Sweep::new().now("2030-01-01"))
                .unwrap()
                .archived
                .len(),
            1
        )
    };
    update(
        &store,
        r#"{"key": "page", "content": "VPN guide, first edition"}"#,
    );
    archive();
    let report = update(
        &store,
        r#"{"key": "page", "content": "VPN guide, first edition", "tags": ["it"]}"#,
    );
    assert!(report.warnings[0].message.contains("stays archived"));

    assert!(
        update(
            &store,
            r#"{"key": "page", "content": "VPN guide, second edition"}"#
        )
        .warnings
        .is_empty()
    );
    assert_eq!(found(&store, "VPN guide"), ["VPN guide, second edition"]);
    archive();
    let edited = store
        .update(
            Target::key("page"),
            Edit::new().content("VPN guide, third edition"),
        )
        .unwrap();
    assert_eq!((edited.status, edited.archived_at), (Status::Active, None));
}

#[test]
fn a_topic_column_of_categories_gets_a_warning_whose_advice_works() {
    let sheet = "Topic,Content\nDatabase,Orders use ULIDs\nDatabase,No foreign keys\nDatabase,Use PostgreSQL 16\n";
    let (_scratch, store) = fresh("none");
    let warning = import(&store, sheet, Import::new()).warnings.remove(0);
    assert!(
        warning.code == "topics_shared" && warning.message.contains("so 2 of them"),
        "{warning:?}"
    );

    let (_scratch, store) = fresh("none");
    assert!(
        import(
            &store,
            sheet,
            Import::new().map("topic", "").map("tags", "Topic")
        )
        .warnings
        .is_empty()
    );
    assert_eq!(listed(&store, Filter::new().tags(["Database"])).len(), 3);
}

#[test]
fn a_cell_that_says_it_has_no_value_has_none() {
    let (_scratch, store) = fresh("none");
    let sheet = "topic,peer,key,weight,content\nNULL,NULL,\\N,NaN,one\nNULL,N/A,\\N,,two\nN/A,Nan,-,,NULL\n";
    assert_eq!(import(&store, sheet, Import::new()).created, 3);
    let stored: Vec<_> = store
        .list(Filter::new())
        .unwrap()
        .map(Result::unwrap)
        .collect();
    assert!(
        stored.len() == 3
            && stored
                .iter()
                .all(|fragment| fragment.topic.is_none() && fragment.key.is_none())
    );
    let with_peer: Vec<_> = stored
        .iter()
        .filter_map(|fragment| Some((fragment.content.as_str(), fragment.peer.as_deref()?)))
        .collect();
    assert_eq!(with_peer, [("NULL", "Nan")]);
}
