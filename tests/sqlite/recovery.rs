//! Checksums, and saving what is sound in a damaged store.

use std::collections::BTreeSet;

use memcore::{Edit, Health, MemoryStore, NewFragment, Recovered, Search};

use crate::support::*;

const PAGE: usize = 4096;
const TURN: &str = "Could you look at the Tuesday deploy?";

/// A closed store with long and short fragments, a revision and a turn.
fn filled() -> (Scratch, BTreeSet<(String, String)>) {
    let (scratch, store) = fresh("external:16");
    let texts = (0..400).map(|number| {
        format!(
            "note item{number} {}",
            "and more ".repeat(if number % 50 == 0 { 1500 } else { number % 9 })
        )
    });
    store
        .add_many(texts.map(|text| NewFragment::new(&text).vector(vector_of(&text))))
        .unwrap();
    let edited = add(&store, NewFragment::new("The limit is thirty").key("limit"));
    store
        .update(&edited, Edit::new().content("The limit is sixty"))
        .unwrap();
    store.delete(&add(&store, "deletedcanary")).unwrap();
    say(&store, "s", TURN);
    let stored = contents(&store);
    store.close();
    (scratch, stored)
}

fn contents(store: &MemoryStore) -> BTreeSet<(String, String)> {
    everything(store)
        .into_iter()
        .map(|fragment| (fragment.id, fragment.content))
        .collect()
}

/// Recovers a file of these bytes, and checks that it is unchanged and that the new store is sound.
fn recovered(bytes: &[u8]) -> (Recovered, MemoryStore, Scratch) {
    let (damaged, mut saved) = (Scratch::new("none"), Scratch::new("none"));
    std::fs::write(damaged.path(), bytes).unwrap();
    let report = memcore::recover(damaged.path(), saved.path()).unwrap();
    assert!(damaged.bytes() == bytes && files_in(damaged.folder.path()).len() == 1);
    assert_eq!(files_in(saved.folder.path()), [saved.path()]);
    saved.assert_intact();
    assert!(!saved.holds("deletedcanary"));
    saved.take_any_model();
    (report, saved.open(), saved)
}

#[test]
fn a_changed_turn_revision_or_vector_is_an_error_until_the_store_is_recovered() {
    type Read = fn(&MemoryStore) -> &'static str;
    let cases: [(&str, &str, Read); 4] = [
        (
            "turns",
            "text = replace(text, 'Tuesday', 'Thursday')",
            |store| code(store.session("s")),
        ),
        (
            "passages",
            "content = replace(content, 'Tuesday', 'Thursday')",
            |store| code(store.search_conversations("deploy")),
        ),
        (
            "revisions",
            "fragment = replace(fragment, 'thirty', 'thirsty')",
            |store| code(store.history(memcore::Target::key("limit"))),
        ),
        (
            "vectors",
            "data = (SELECT data FROM vectors ORDER BY slot DESC)",
            |store| code(store.search(Search::near(vector_of("any")))),
        ),
    ];
    for (table, change, read) in cases {
        let (scratch, stored) = filled();
        scratch.open().search_conversations("deploy").unwrap();
        scratch
            .sql()
            .execute_batch(&format!("UPDATE {table} SET {change}"))
            .unwrap();
        let store = scratch.open();
        assert_eq!(read(&store), "corrupt", "{table}");
        let finding = store.check(true).unwrap().remove(0);
        assert!(
            finding.status == Health::Error
                && finding.message.contains(table)
                && finding.remedy.unwrap().contains("recover")
        );

        let saved = Scratch::new("external:16");
        let report = store.recover(saved.path()).unwrap();
        assert_eq!(
            report.damaged_tables,
            Vec::from_iter((table != "passages").then_some(table))
        );
        assert_eq!(report.lost_turns.is_empty(), table != "turns");
        assert_eq!(contents(&saved.open()), stored);
        assert_eq!(saved.open().check(false).unwrap()[0].status, Health::Ok);
        assert_eq!(code(store.recover(saved.path())), "conflict");
    }
}

#[test]
fn a_sound_store_is_recovered_whole_with_what_is_still_in_its_wal() {
    let (scratch, mut stored) = filled();
    let store = scratch.open();
    stored.insert((add(&store, "only in the log"), "only in the log".to_owned()));
    let saved = Scratch::new("external:16");
    let report = store.recover(saved.path()).unwrap();
    assert!(
        report.damaged_tables.is_empty() && report.fragments == stored.len() as u64,
        "{report:?}"
    );
    let new = saved.open();
    assert_eq!(
        exported(&new, memcore::Export::new())
            .lines()
            .skip(1)
            .collect::<Vec<_>>(),
        exported(&store, memcore::Export::new())
            .lines()
            .skip(1)
            .collect::<Vec<_>>()
    );
    assert_eq!(found(&new, "item7"), found(&store, "item7"));
    assert_eq!(
        found(&new, Search::near(vector_of("any"))),
        found(&store, Search::near(vector_of("any")))
    );
    assert!(
        !new.search_conversations("Tuesday deploy")
            .unwrap()
            .hits
            .is_empty()
    );
}

#[test]
fn a_lost_page_costs_only_the_rows_on_it_and_each_is_named() {
    let (scratch, stored) = filled();
    let whole = scratch.bytes();
    let root =
        scratch.count("SELECT rootpage FROM sqlite_schema WHERE name = 'fragments'") as usize - 1;
    let leaf = whole
        .windows(12)
        .position(|text| text == b"note item207")
        .unwrap()
        / PAGE;
    for (page, most_lost) in [(0, 0), (root, 0), (leaf, 30)] {
        let mut bytes = whole.clone();
        bytes[page * PAGE..][..PAGE].fill(0);
        let (report, store, _folder) = recovered(&bytes);
        let kept = contents(&store);
        let lost: Vec<_> = stored.difference(&kept).map(|(id, _)| id.clone()).collect();
        assert!(
            kept.is_subset(&stored)
                && lost.len() <= most_lost
                && lost.is_empty() == (most_lost == 0),
            "page {page}: {report:?}"
        );
        assert_eq!(report.lost_fragments, lost);
        assert_eq!(report.warnings.is_empty(), page != 0);
    }
}

#[test]
fn flipped_bits_and_a_missing_end_leave_only_true_text_in_the_new_store() {
    let (scratch, stored) = filled();
    let whole = scratch.bytes();
    let mut rng = seeded();
    for round in 0..quick_or_long(40, 3000) {
        let mut bytes = whole.clone();
        let places = std::iter::repeat_with(|| rng.usize(PAGE * 8..whole.len() * 8))
            .filter(|bit| whole[bit / 8] != 0);
        places
            .take(12)
            .for_each(|bit| bytes[bit / 8] ^= 1 << (bit % 8));
        bytes.truncate(whole.len() - if round % 5 == 0 { 5000 } else { 0 });
        let (report, store, _folder) = recovered(&bytes);
        let kept = contents(&store);
        assert!(
            kept.is_subset(&stored) && kept.len() + 60 > stored.len(),
            "round {round}: {report:?}"
        );
        assert!(
            kept == stored || report.damaged_tables.contains(&"fragments".to_owned()),
            "round {round}"
        );
        store.search("item7").unwrap();
    }
}

#[test]
fn a_store_of_format_1_is_recovered_and_another_file_is_refused() {
    const OLD: &[u8] = include_bytes!("../formats/1.db");
    let upgraded = Scratch::new("external:16");
    std::fs::write(upgraded.path(), OLD).unwrap();
    let (report, store, _folder) = recovered(OLD);
    assert!(report.damaged_tables.is_empty(), "{report:?}");
    assert_eq!(everything(&store), everything(&upgraded.open()));
    assert_eq!(store.check(false).unwrap()[0].status, Health::Ok);

    let (other, saved) = (Scratch::new("none"), Scratch::new("none"));
    assert_eq!(
        code(memcore::recover(other.path(), saved.path())),
        "not_found"
    );
    std::fs::write(other.path(), "some text ".repeat(2000)).unwrap();
    assert_eq!(
        code(memcore::recover(other.path(), saved.path())),
        "corrupt"
    );
    assert!(files_in(saved.folder.path()).is_empty());
}
