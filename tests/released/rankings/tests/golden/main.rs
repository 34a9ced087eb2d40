//! Golden rankings: a fixed corpus, clock and vectors must give the recorded hits, scores and
//! context. `MEMCORE_WRITE_GOLDEN=1` records them again.

mod corpus;
mod expected;
#[path = "../../../../support/location.rs"]
mod location;
mod vectors;

use std::sync::Once;

use memcore::{ContextRequest, MemoryStore, Mode, Search};
use serde_json::{Value, json};

use corpus::{Corpus, Model};
use expected::Answers;

#[test]
fn english_with_vectors() {
    check("en", Model::External);
}

#[test]
fn english_without_a_model() {
    check("en", Model::None);
}

#[test]
fn chinese_with_vectors() {
    check("zh", Model::External);
}

#[test]
fn chinese_without_a_model() {
    check("zh", Model::None);
}

#[test]
fn korean_with_vectors() {
    check("ko", Model::External);
}

#[test]
fn korean_without_a_model() {
    check("ko", Model::None);
}

fn check(language: &str, model: Model) {
    use_utc();
    let corpus = Corpus::read(language);
    let folder = tempfile::tempdir().unwrap();
    let store = corpus.load(folder.path(), model);

    let mut answers = Answers::new();
    for request in &corpus.searches {
        for mode in model.modes() {
            let hits = search(&store, request, *mode, model);
            answers.insert(format!("{mode} {}", title(request)), hits);
        }
    }
    for request in &corpus.contexts {
        let lines = context(&store, request, model);
        answers.insert(format!("context {}", title(request)), lines);
    }
    expected::check(&format!("{language}.{}.json", model.label()), &answers);
}

/// "Last week" and the dates in a context are in the machine's time zone.
fn use_utc() {
    static SET: Once = Once::new();
    // SAFETY: each test starts here and waits, so no other thread is reading the environment.
    SET.call_once(|| unsafe { std::env::set_var("TZ", "UTC0") });
}

fn title(request: &Value) -> String {
    request.to_string().replace('"', "")
}

/// The hits, each named by its key, since ids are random.
fn search(store: &MemoryStore, request: &Value, mode: Mode, model: Model) -> Vec<Value> {
    let mut search: Search = serde_json::from_value(request.clone()).unwrap();
    search.vector = model.vector(&search.query);
    // A hit that counted as used would change the survival that later searches see.
    let found = store.search(search.mode(mode).touch(false)).unwrap();
    found
        .hits
        .iter()
        .map(|hit| json!({ "key": hit.fragment.key, "score": hit.score, "explain": hit.explain }))
        .collect()
}

/// The lines of the text, with keys in place of ids, and then how many fragments had no room.
fn context(store: &MemoryStore, request: &Value, model: Model) -> Vec<Value> {
    let mut request: ContextRequest = serde_json::from_value(request.clone()).unwrap();
    request.vector = request.query.as_ref().and_then(|query| model.vector(query));
    let context = store.context(request.touch(false)).unwrap();
    let mut text = context.text;
    for fragment in &context.fragments {
        text = text.replace(&fragment.id, fragment.key.as_deref().unwrap());
    }
    let omitted = json!({ "omitted": context.omitted });
    text.lines().map(Value::from).chain([omitted]).collect()
}
