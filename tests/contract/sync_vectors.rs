//! What a sync carries besides text, and one that only pulls.

use std::path::Path;

use memcore::{Edit, MemoryStore, NewFragment, Search, SyncRequest, Synced};

use crate::support::*;

fn request(target: &Path) -> SyncRequest {
    SyncRequest::new(target.to_str().unwrap())
}

fn sync(store: &MemoryStore, target: &Path) -> Synced {
    store.sync(request(target)).unwrap()
}

#[test]
fn vectors_travel_with_their_text_and_only_to_their_model() {
    let target = tempfile::tempdir().unwrap();
    let [(_a, first), (_b, second), (_c, wider)] =
        ["external:3", "external:3", "external:4"].map(fresh);
    let id = add(
        &first,
        NewFragment::new("x y z")
            .vector(vec![1.0, 0.0, 0.0])
            .topic("t"),
    );
    sync(&first, target.path());
    assert_eq!(sync(&second, target.path()).warnings, []);
    let nearest = |vector: [f32; 3]| found(&second, Search::default().vector(vector.to_vec()));
    assert_eq!(nearest([1.0, 0.0, 0.0]), ["x y z"]);
    assert_eq!(
        sync(&wider, target.path()).warnings[0].code,
        "vectors_waiting"
    );

    first
        .update(
            &id,
            Edit::new().content("new words").vector(vec![0.0, 1.0, 0.0]),
        )
        .unwrap();
    for store in [&first, &wider, &second] {
        sync(store, target.path());
    }
    assert_eq!(
        (nearest([0.0, 1.0, 0.0]), nearest([1.0, 0.0, 0.0])),
        (vec!["new words".to_owned()], vec![])
    );
    assert_eq!(
        [&first, &wider, &second].map(|store| sync(store, target.path()).pushed),
        [0; 3]
    );
}

#[test]
fn pulling_only_leaves_the_target_as_it_is() {
    let target = tempfile::tempdir().unwrap();
    let [(_a, team), (_b, bot)] = ["none"; 2].map(fresh);
    assert_eq!(
        code(bot.sync(request(target.path()).pull_only(true))),
        "not_found"
    );
    let ids = ["Orders use ULIDs", "Deploys are on Tuesdays"].map(|text| add(&team, text));
    sync(&team, target.path());
    let files = || {
        files_in(target.path())
            .into_iter()
            .map(|file| std::fs::read(file).unwrap())
            .collect::<Vec<_>>()
    };
    let before = files();
    add(&bot, "A note of the bot's own");
    assert_eq!(
        bot.sync(request(target.path()).pull_only(true))
            .unwrap()
            .created,
        2
    );
    bot.delete(&ids[0]).unwrap();
    let again = bot.sync(request(target.path()).pull_only(true)).unwrap();
    assert_eq!((again.created, again.pushed, files()), (0, 0, before));
}
