//! Recall by meaning, on the real models. The first run downloads them.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use memcore::{Edit, Engine, Mode, NewFragment, Search, Stage};
use serde_json::Value;

use crate::support::*;

/// The notes of a fictional shop, in three languages. One says that PostgreSQL 16 was chosen.
fn shop_notes() -> Vec<String> {
    let set: Value = serde_json::from_slice(
        &std::fs::read(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../benches/data/notes.json"
        ))
        .unwrap(),
    )
    .unwrap();
    set["projects"][0]["notes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|note| note["content"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_chinese_question_finds_an_english_note_and_the_weather_finds_nothing() {
    let (_scratch, store) = fresh("multilingual");
    let report = store.add_many(shop_notes()).unwrap();
    assert!(
        report.created > 50 && report.warnings.is_empty(),
        "{report:?}"
    );
    let result = store.search("当时选的哪个关系型数据库").unwrap();
    assert!(
        result.hits[0].fragment.content.contains("PostgreSQL 16") && result.warnings.is_empty(),
        "{result:?}"
    );
    for question in [
        "What will the weather be like tomorrow?",
        "明天天气怎么样",
        "내일 날씨 어때?",
    ] {
        assert_eq!(found(&store, question), NONE, "{question}");
    }
}

#[test]
fn both_runtimes_match_the_stock_onnx_export() {
    let texts = [
        "Outbound calls declare a timeout",
        "We chose PostgreSQL 16, because of JSONB & partitioning.",
        "x",
        "Ünïcode 外键 src/a.rs:10-40",
    ];
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/stock_vectors.py");
    let output = Command::new(installed("MEMCORE_TEST_PYTHON"))
        .arg(script)
        .args(texts)
        .output()
        .unwrap();
    let stock: Vec<Vec<f32>> = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    memcore::suggest_onnx_runtime(installed("MEMCORE_TEST_ONNXRUNTIME"));
    // The second is that same export, run by memcore as a hub model.
    for (model, runtime) in ["english", "Xenova/all-MiniLM-L6-v2"]
        .into_iter()
        .flat_map(|model| [(model, Engine::Ort), (model, Engine::Rten)])
    {
        let scratch = Scratch::new(model);
        let store = scratch
            .builder()
            .model(model)
            .runtime(runtime)
            .open()
            .unwrap();
        assert_eq!(store.warm_up().unwrap().runtime, Some(runtime));
        let cosines: Vec<_> = store
            .embed(&texts)
            .unwrap()
            .iter()
            .zip(&stock)
            .map(|(ours, stock)| cosine(ours, stock))
            .collect();
        println!("{model} on {runtime}: {cosines:?}");
        assert!(
            cosines.len() == texts.len() && cosines.iter().all(|cosine| *cosine > 0.999),
            "{model} on {runtime}: {cosines:?}"
        );
    }
}

#[test]
fn the_default_model_matches_sentence_transformers_on_every_runtime() {
    let reference: Value =
        serde_json::from_str(include_str!("../reference/default_model.json")).unwrap();
    let texts: Vec<String> = serde_json::from_value(reference["texts"].clone()).unwrap();
    let expected: Vec<Vec<f32>> = serde_json::from_value(reference["vectors"].clone()).unwrap();
    memcore::suggest_onnx_runtime(installed("MEMCORE_TEST_ONNXRUNTIME"));
    for runtime in [Engine::Native, Engine::Ort, Engine::Rten] {
        let scratch = Scratch::new("any");
        let store = scratch.builder().runtime(runtime).open().unwrap();
        let model = store.warm_up().unwrap();
        assert_eq!(
            (model.name.as_str(), model.width, model.runtime),
            ("multilingual", Some(384), Some(runtime))
        );
        let cosines: Vec<_> = store
            .embed(&texts)
            .unwrap()
            .iter()
            .zip(&expected)
            .map(|(ours, expected)| cosine(ours, expected))
            .collect();
        assert!(
            cosines.len() == texts.len() && cosines.iter().all(|cosine| *cosine > 0.999),
            "{runtime}: {cosines:?}"
        );
    }
}

#[test]
fn onnx_runtime_leaves_no_telemetry_behind() {
    let scratch = Scratch::new("english");
    let home = tempfile::tempdir().unwrap();
    scratch.open().warm_up().unwrap();
    let mut worker = scratch.worker("add", &["text"]);
    worker
        .env("MEMCORE_CACHE", memcore::cache_dir().unwrap())
        .env("HOME", home.path())
        .env("XDG_CACHE_HOME", home.path());
    worker
        .env("ORT_DYLIB_PATH", installed("MEMCORE_TEST_ONNXRUNTIME"))
        .env_remove("ORT_DISABLE_TELEMETRY")
        .env_remove("CI");
    assert_eq!(race([worker])[0]["warnings"], serde_json::json!([]));
    assert_eq!(files_in(home.path()), NONE.map(std::path::PathBuf::from));
}

#[test]
fn text_past_the_window_is_found_by_its_end() {
    let (_scratch, store) = fresh("english");
    let long = "The build uses incremental compilation and a shared cache. ".repeat(80)
        + &"Puppies need walks, vaccinations and chew toys. ".repeat(20);
    add(&store, long.as_str());
    add(&store, "Invoices are sent monthly");
    assert_eq!(
        found(
            &store,
            Search::new("what do puppies need?").mode(Mode::Vector)
        ),
        [long]
    );
}

#[test]
fn rerank_puts_the_answer_above_an_echo_of_the_question() {
    let (_scratch, store) = fresh("none");
    let answer = "The capital of Australia is Canberra, which was chosen in 1908 as a compromise between rivals";
    store
        .add_many([
            "Australia capital gains tax",
            "Venture capital in Australia",
            answer,
        ])
        .unwrap();
    let question = || Search::new("what is the capital of Australia?").limit(1);
    assert_ne!(found(&store, question()), [answer]);
    let hit = store
        .search(question().rerank(true))
        .unwrap()
        .hits
        .remove(0);
    assert!(
        hit.fragment.content == answer && hit.explain.rerank > Some(0.5),
        "{hit:?}"
    );
}

#[test]
fn rerank_reads_other_languages() {
    let (_scratch, store) = fresh("none");
    let answer = "澳大利亚的首都是堪培拉，它在1908年作为两个对手之间的折中方案被选定";
    store
        .add_many(["澳大利亚的首都房价", "澳大利亚的首都问题待查", answer])
        .unwrap();
    let question = || Search::new("澳大利亚的首都在哪里？").limit(1);
    assert_ne!(found(&store, question()), [answer]);
    let result = store.search(question().rerank(true)).unwrap();
    let hit = &result.hits[0];
    assert!(
        hit.fragment.content == answer
            && hit.explain.rerank.is_some()
            && result.warnings.is_empty(),
        "{result:?}"
    );
}

#[test]
fn rerank_is_skipped_for_a_query_without_words() {
    let (_scratch, store) = fresh("external:2");
    add(&store, NewFragment::new("a note").vector([1.0, 0.0]));
    let result = store.search(Search::near([1.0, 0.0]).rerank(true)).unwrap();
    assert_eq!(result.hits.len(), 1);
    assert_eq!(result.warnings[0].code, "rerank_skipped");
}

#[test]
fn deferred_vectors_are_filled_in_by_later_calls_and_by_reindex() {
    let (_scratch, store) = fresh("english");
    let id = add(
        &store,
        NewFragment::new("Puppies need daily walks").embed(false),
    );
    assert_eq!(store.stats(false).unwrap().waiting, 1);
    assert_eq!(found(&store, "exercise for a young dog").len(), 1);

    store
        .update(
            &id,
            Edit::new()
                .content("Invoices are sent monthly")
                .embed(false),
        )
        .unwrap();
    store
        .add_many((0..100).map(|number| NewFragment::new(format!("note {number}")).embed(false)))
        .unwrap();
    let result = store.search("exercise for a young dog").unwrap();
    assert!(
        result.hits.is_empty() && result.warnings[0].message.contains("`reindex()`"),
        "{result:?}"
    );
    let waiting = store.stats(false).unwrap().waiting;
    let reindexed = store.reindex().unwrap();
    assert_eq!((reindexed.embedded, reindexed.waiting), (waiting, 0));
    assert_eq!(
        found(&store, "how often do we bill"),
        ["Invoices are sent monthly"]
    );
}

#[test]
fn a_change_of_model_is_resumable_and_search_goes_on_with_the_old_one() {
    let (scratch, store) = fresh("external:2");
    store
        .add_many(
            (0..300).map(|number| NewFragment::new(format!("note {number}")).vector([1.0, 0.0])),
        )
        .unwrap();
    assert_eq!(
        code(store.set_model(scratch.folder.path().to_str().unwrap())),
        "model",
        "a folder with no model in it"
    );

    let done = Arc::new(AtomicU64::new(0));
    let seen = done.clone();
    let told = done.clone();
    let watched = store.with_progress(move |progress| {
        told.store(
            if progress.stage == Stage::Embed {
                progress.done
            } else {
                0
            },
            Ordering::SeqCst,
        )
    });
    assert_eq!(
        code(
            watched
                .with_interrupt(move || seen.load(Ordering::SeqCst) > 0)
                .set_model("english")
        ),
        "busy"
    );
    add(
        &store,
        NewFragment::new("Puppies need daily walks").vector([0.0, 1.0]),
    );
    assert_eq!(
        store.model().unwrap().changing_to.as_deref(),
        Some("english")
    );
    assert_eq!(
        found(&store, Search::near([0.0, 1.0])),
        ["Puppies need daily walks"]
    );

    let finished = store.reindex().unwrap();
    assert_eq!(
        (finished.model.as_str(), finished.embedded, finished.waiting),
        ("english", 301 - done.load(Ordering::SeqCst), 0)
    );
    assert_eq!(
        found(&store, "exercise for a young dog"),
        ["Puppies need daily walks"]
    );
    assert_eq!(
        code(store.search(Search::near([0.0, 1.0]))),
        "invalid_input"
    );
    assert_eq!(scratch.count("SELECT count(*) FROM vectors"), 301);
}
