//! Vectors from the caller's own function.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use memcore::{Edit, EmbedderError, MemoryStore, Mode, Search};

use crate::support::*;

type Embedded = Result<Vec<Vec<f32>>, EmbedderError>;

const AXOLOTL: &str = "The axolotl is fed on Fridays";
const ZEPPELIN: &str = "The zeppelin is moored outside";

/// A model that knows two pairs of synonyms. Its vectors are not of unit length.
fn embed(texts: &[&str]) -> Embedded {
    let vector = |text: &&str| {
        let has = |words: [&str; 2]| words.iter().any(|word| text.contains(word));
        match (has(["axolotl", "salamander"]), has(["zeppelin", "airship"])) {
            (true, _) => vec![5.0, 0.0, 0.0],
            (_, true) => vec![0.0, 5.0, 0.0],
            _ => vec![0.0, 0.0, 5.0],
        }
    };
    Ok(texts.iter().map(vector).collect())
}

fn with_embedder(
    embedder: impl Fn(&[&str]) -> Embedded + Send + Sync + 'static,
) -> (Scratch, MemoryStore) {
    let scratch = Scratch::new("external:3");
    let builder = scratch.builder().model("external:3").embedder(embedder);
    (scratch, builder.open().unwrap())
}

#[test]
fn the_function_embeds_writes_edits_and_queries() {
    let (_scratch, store) = with_embedder(embed);
    let id = add(&store, AXOLOTL);
    let result = store.search("salamander").unwrap();
    assert!(
        result.hits[0].explain.similarity > Some(0.99) && result.warnings.is_empty(),
        "{result:?}"
    );
    assert_eq!(found(&store, "airship"), NONE);
    store.update(&id, Edit::new().content(ZEPPELIN)).unwrap();
    assert_eq!(found(&store, "airship"), [ZEPPELIN]);
    assert_eq!(found(&store, "salamander"), NONE);
    assert_eq!(store.embed(&["airship"]).unwrap(), [[0.0, 1.0, 0.0]]);
}

#[test]
fn texts_come_in_batches_and_a_long_one_as_passages() {
    let batches = Arc::new(Mutex::new(Vec::new()));
    let seen = batches.clone();
    let (_scratch, store) = with_embedder(move |texts| {
        assert!(texts.iter().all(|text| text.len() <= 800));
        seen.lock().unwrap().push(texts.len());
        embed(texts)
    });
    store
        .add_many((0..70).map(|number| format!("note {number}")))
        .unwrap();
    assert_eq!(*batches.lock().unwrap(), [32, 32, 6]);

    let padding = "Nothing of note happened here. ".repeat(60);
    add(&store, format!("{padding}{AXOLOTL}. {padding}{ZEPPELIN}."));
    for (query, fact) in [("salamander", AXOLOTL), ("airship", ZEPPELIN)] {
        let hit = store.search(query).unwrap().hits.remove(0);
        assert!(hit.passage.unwrap().text.contains(fact), "{query}");
    }
}

#[test]
fn a_failure_leaves_the_write_waiting_until_reindex() {
    let is_down = Arc::new(AtomicBool::new(true));
    let state = is_down.clone();
    let (_scratch, store) = with_embedder(move |texts| {
        if state.load(Ordering::SeqCst) {
            return Err("the GPU is busy".into());
        }
        embed(texts)
    });
    let warning = store.add(AXOLOTL).unwrap().warnings.remove(0);
    assert!(
        warning.code == "model_unavailable" && warning.message.contains("the GPU is busy"),
        "{warning:?}"
    );
    let result = store.search("axolotl").unwrap();
    assert!(
        result.hits.len() == 1 && result.warnings[0].code == "model_unavailable",
        "{result:?}"
    );
    assert_eq!(code(store.reindex()), "model");
    assert_eq!(store.stats(false).unwrap().waiting, 1);

    is_down.store(false, Ordering::SeqCst);
    let reindexed = store.reindex().unwrap();
    assert_eq!((reindexed.embedded, reindexed.waiting), (1, 0));
    assert_eq!(
        found(&store, Search::new("salamander").mode(Mode::Vector)),
        [AXOLOTL]
    );
}

#[test]
fn an_unusable_answer_is_explained_and_never_stored() {
    type Function = fn(&[&str]) -> Embedded;
    let cases: [(Function, &str); 5] = [
        (
            |_| Ok(vec![vec![1.0, 2.0]]),
            "2 numbers, and the store needs 3",
        ),
        (|_| Ok(Vec::new()), "0 vectors for 1 texts"),
        (|_| Ok(vec![vec![0.0; 3]]), "all zeros"),
        (|_| Ok(vec![vec![f32::NAN; 3]]), "NaN"),
        (|_| panic!("on purpose"), "panicked"),
    ];
    for (function, cause) in cases {
        let (_scratch, store) = with_embedder(function);
        let added = store.add(AXOLOTL).unwrap();
        assert!(added.warnings[0].message.contains(cause), "{added:?}");
        assert_eq!(store.stats(false).unwrap().waiting, 1);
    }
}

#[test]
fn an_embedder_that_would_go_unused_is_refused() {
    let scratch = Scratch::new("none");
    let refusal = || {
        let opened = scratch.builder().model("none").embedder(embed).open();
        opened.err().unwrap().code()
    };
    assert_eq!(refusal(), "invalid_input");
    assert!(!scratch.path().exists());
    scratch.open();
    assert_eq!(refusal(), "invalid_input");
}

#[test]
fn a_text_that_the_embedder_fails_on_holds_up_no_other() {
    let scratch = Scratch::new("external:2");
    let embed = |text: &&str| match *text {
        "poison" => Err("it cannot read that".into()),
        _ => Ok(vec![1.0, 0.0]),
    };
    let builder = scratch.builder().model("external:2");
    let store = builder
        .embedder(move |texts| texts.iter().map(embed).collect())
        .open()
        .unwrap();
    let report = store
        .add_many(["first note", "poison", "second note"])
        .unwrap();
    assert_eq!((report.created, report.warnings.len()), (3, 1));
    assert_eq!(store.reindex().unwrap().waiting, 1);
}

#[test]
fn a_diff_reaches_the_model_without_its_secrets() {
    let scratch = Scratch::new("external:2");
    let (sender, received) = std::sync::mpsc::channel();
    let store = scratch
        .builder()
        .model("external:2")
        .embedder(move |texts| {
            sender.send(texts.join(" "))?;
            Ok(vec![vec![1.0, 0.0]; texts.len()])
        })
        .open()
        .unwrap();
    add(&store, "Read the password from the environment");
    store
        .for_diff(
            "--- a/a.py\n+++ b/a.py\n@@ -0,0 +1 @@\n+db_password = \"glimfrock7plumb\"\n",
            None,
        )
        .unwrap();
    let seen: String = received.try_iter().collect();
    assert!(
        seen.contains("password redacted") && !seen.contains("glimfrock"),
        "{seen}"
    );
}
