//! A store of format 1, which every later build must open whole. Once released, its files are never made again.

use memcore::{Health, Import, MemoryStore, Mode, Search, SyncRequest, Target};

use crate::sample::assert_whole;
use crate::support::*;

const STORE: &[u8] = include_bytes!("../formats/1.db");
const EXPORT: &str = include_str!("../formats/1.jsonl");

fn copy_of_the_store() -> Scratch {
    let scratch = Scratch::new("external:16");
    std::fs::write(scratch.path(), STORE).unwrap();
    scratch
}

#[test]
fn the_store_opens_whole_as_format_2() {
    let scratch = copy_of_the_store();
    let store = scratch.open();
    assert_eq!(store.stats(false).unwrap().format, 2);
    assert_eq!(scratch.count("PRAGMA user_version"), 2);
    assert_whole(&scratch, &store, EXPORT);
}

#[test]
fn its_turns_become_searchable_once_it_is_upgraded() {
    let scratch = copy_of_the_store();
    let reader = scratch.builder().read_only(true).open().unwrap();
    let found = reader.search_conversations("deploys").unwrap();
    assert!(
        found.hits.is_empty()
            && found
                .warnings
                .iter()
                .any(|warning| warning.code == "turns_not_indexed")
    );
    assert!(injected(&reader, "s", "when do our deploys happen?").contains("Tuesdays"));
    assert_eq!(
        recalled(&scratch.open(), "deploys")[0],
        "Remember this: deploys happen on Tuesdays"
    );
}

#[test]
fn a_reader_searches_it_as_it_is() {
    let scratch = copy_of_the_store();
    let store = scratch.builder().read_only(true).open().unwrap();
    assert_eq!(store.stats(false).unwrap().format, 1);
    for (query, text) in [
        ("item7", "filler item7"),
        ("外键", "订单表不加外键约束"),
        ("캐시", "캐시는 레디스를 사용한다"),
    ] {
        for search in [
            Search::new(query).mode(Mode::Keyword),
            Search::near(vector_of(text)),
            Search::new(query).vector(vector_of(text)),
        ] {
            let result = store.search(search).unwrap();
            assert!(
                result.hits[0].fragment.content == text
                    && result
                        .warnings
                        .iter()
                        .all(|warning| warning.code == "vectors_waiting"),
                "{result:?}"
            );
        }
    }
    store.close();
    assert!(std::fs::read(scratch.path()).unwrap() == STORE);
}

#[test]
fn a_reader_goes_on_after_another_process_upgrades_it() {
    let scratch = copy_of_the_store();
    let store = scratch.builder().read_only(true).open().unwrap();
    let by_keyword = |query| found(&store, Search::new(query).mode(Mode::Keyword));
    assert_eq!(by_keyword("item7"), ["filler item7"]);
    scratch.in_other_process("add", &["written afterwards"]);
    assert_eq!(by_keyword("item7"), ["filler item7"]);
    assert_eq!(by_keyword("afterwards"), ["written afterwards"]);
    assert_eq!(store.stats(false).unwrap().format, 2);
}

#[test]
fn processes_that_race_to_upgrade_it_all_get_to_write() {
    let scratch = copy_of_the_store();
    let results = race((0..6).map(|number| scratch.worker("add", &[&format!("racer {number}")])));
    assert!(
        results.iter().all(|added| added["outcome"] == "created"),
        "{results:?}"
    );
    assert_eq!(scratch.count("PRAGMA user_version"), 2);
    let store = scratch.open();
    let racers = Search::new("racer").mode(Mode::Keyword).limit(10);
    assert_eq!(found(&store, racers.clone()).len(), 6);
    for hit in store.search(racers).unwrap().hits {
        store.delete(&hit.fragment.id).unwrap();
    }
    assert_whole(&scratch, &store, EXPORT);
}

const NOTES: [&str; 2] = ["Puppies need daily walks", "Invoices are sent monthly"];

/// A store of format 1 with the model that was the default then.
fn store_with_the_former_default() -> Scratch {
    let (mut scratch, store) = fresh("multilingual-v1");
    store.add_many(NOTES).unwrap();
    store.close();
    scratch
        .sql()
        .execute_batch(
            "UPDATE models SET name = 'multilingual',
                 fingerprint = 'eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b';
             UPDATE state SET analyzer = 1;
             ALTER TABLE sessions DROP COLUMN compacted_at;
             ALTER TABLE injections DROP COLUMN reason;
             ALTER TABLE turns DROP COLUMN checksum;
             ALTER TABLE revisions DROP COLUMN checksum;
             ALTER TABLE vectors DROP COLUMN checksum;
             PRAGMA user_version = 1;",
        )
        .unwrap();
    let format_2 = include_str!("../../core/src/storage/sqlite/migrations/002_format.sql");
    for created in format_2
        .lines()
        .rev()
        .filter_map(|line| line.strip_prefix("CREATE "))
    {
        let kind_and_name: Vec<&str> = created.split(' ').take(2).collect();
        scratch
            .sql()
            .execute_batch(&format!("DROP {}", kind_and_name.join(" ")))
            .unwrap();
    }
    scratch.take_any_model();
    scratch
}

fn assert_answers(store: &MemoryStore, model: &str) {
    assert_eq!(store.model().unwrap().name, model);
    let result = store.search("exercise for a young dog").unwrap();
    assert!(
        result.hits[0].fragment.content == NOTES[0] && result.warnings.is_empty(),
        "{result:?}"
    );
    assert_eq!(found(store, "What is the tallest mountain?"), NONE);
}

#[test]
fn a_store_keeps_the_former_default_model_until_it_is_set_anew() {
    let scratch = store_with_the_former_default();
    let named = |model: &str| scratch.builder().model(model);
    let reader = named("multilingual").read_only(true).open().unwrap();
    assert_answers(&reader, "multilingual-v1");
    assert_eq!(scratch.count("PRAGMA user_version"), 1);

    let store = named("multilingual").open().unwrap();
    assert_answers(&store, "multilingual-v1");
    assert!(named("multilingual-v1").open().is_ok());
    let mentions_the_upgrade = || {
        let checks = store.check(false).unwrap();
        let model = checks.iter().find(|one| one.check == "model").unwrap();
        assert_eq!(model.status, Health::Ok, "{model:?}");
        model.message.contains("`set_model(multilingual)`")
    };
    assert!(mentions_the_upgrade());

    let upgraded = store.set_model("multilingual").unwrap();
    assert_eq!(
        (upgraded.model.as_str(), upgraded.embedded, upgraded.waiting),
        ("multilingual", 2, 0)
    );
    assert_answers(&store, "multilingual");
    assert_answers(&reader, "multilingual");
    assert!(!mentions_the_upgrade());
    assert_eq!(
        named("multilingual-v1").open().err().unwrap().code(),
        "model"
    );
    assert_eq!(store.set_model("multilingual").unwrap().embedded, 0);
}

#[test]
fn its_export_reads_back_whole() {
    let (scratch, store) = fresh("external:16");
    assert_eq!(
        store
            .import(EXPORT.as_bytes(), &Import::new())
            .unwrap()
            .errors,
        []
    );
    assert_whole(&scratch, &store, EXPORT);
}

#[test]
fn its_sync_folder_is_pulled_whole() {
    let (_scratch, store) = fresh("none");
    let kept = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("formats/1.sync");
    let target = tempfile::tempdir().unwrap();
    for file in files_in(&kept) {
        let name = file.strip_prefix(&kept).unwrap().to_str().unwrap();
        write(target.path(), name, std::fs::read(&file).unwrap());
    }
    let request = SyncRequest::new(target.path().to_str().unwrap()).turns(true);
    store.sync(request).unwrap();

    assert_eq!(everything(&store).len(), 6);
    let history = store.history(Target::key("full")).unwrap();
    let wordings: Vec<_> = history.iter().map(|each| each.content.as_str()).collect();
    assert_eq!(wordings, ["订单表不加外键约束", "first wording"]);
    assert_eq!(found(&store, "캐시"), ["캐시는 레디스를 사용한다"]);
    assert_eq!(
        turns(&store, "monday"),
        ["Remember this: deploys happen on Tuesdays", "Noted."]
    );
}
