//! Similarities and thresholds mean the same under every model.

use memcore::{Export, Import, MemoryStore, Mode, Search};

use crate::support::*;

const NOTES: [&str; 10] = [
    "We chose PostgreSQL 16 for the orders database",
    "Outbound calls time out after five seconds",
    "Releases go out on Tuesdays, after the smoke tests pass",
    "The session cache is Redis, with a five minute expiry",
    "Invoices are sent on the first of each month",
    "Passwords are hashed with Argon2id",
    "The mobile app is written in Kotlin",
    "Every pull request needs two reviewers",
    "Product images are resized by a background worker",
    "Logs are kept for thirty days",
];

const UNRELATED: [&str; 7] = [
    "How long should I boil an egg?",
    "Who won the football match?",
    "What is the tallest mountain in Africa?",
    "Can you recommend a romantic novel?",
    "Why do cats purr?",
    "熊猫喜欢吃什么？",
    "고양이는 왜 골골거리나요?",
];

/// The similarity of each note, whether or not it would be a hit.
fn similarities(store: &MemoryStore, search: Search) -> Vec<f64> {
    let search = search
        .mode(Mode::Vector)
        .min_similarity(-1.0)
        .limit(NOTES.len());
    let hits = store.search(search).unwrap().hits;
    hits.iter()
        .map(|hit| hit.explain.similarity.unwrap())
        .collect()
}

fn assert_near_zero(similarities: &[f64], question: &str) {
    let mean = similarities.iter().sum::<f64>() / NOTES.len() as f64;
    assert!(
        similarities.len() == NOTES.len()
            && mean.abs() < 0.15
            && similarities.iter().all(|one| one.abs() < 0.3),
        "{question}: {similarities:?}"
    );
}

fn assert_calibrated(model: &str) {
    let (_scratch, store) = fresh(model);
    store.add_many(NOTES).unwrap();
    for question in UNRELATED {
        assert_eq!(found(&store, question), NONE, "{question}");
        assert_near_zero(&similarities(&store, Search::new(question)), question);
    }
    for (question, note) in [
        ("which relational store did we pick?", NOTES[0]),
        ("how often do we bill customers?", NOTES[4]),
        ("how are credentials protected?", NOTES[5]),
    ] {
        assert_eq!(found(&store, Search::new(question).limit(1)), [note]);
    }
    assert!(similarities(&store, Search::new(NOTES[0]))[0] > 0.98);
}

#[test]
fn only_related_questions_get_hits_under_the_default_model() {
    assert_calibrated("multilingual");
}

#[test]
fn only_related_questions_get_hits_under_the_former_default() {
    assert_calibrated("multilingual-v1");
}

#[test]
fn only_related_questions_get_hits_under_the_english_model() {
    assert_calibrated("english");
}

#[test]
fn a_vector_from_the_caller_is_judged_like_its_text() {
    let (scratch, store) = fresh("multilingual");
    store.add_many(NOTES).unwrap();
    let vector = store.embed(&UNRELATED[..1]).unwrap().remove(0);
    let reader = scratch.builder().read_only(true).open().unwrap();
    assert_eq!(found(&reader, Search::near(vector.clone())), NONE);
    assert_near_zero(&similarities(&reader, Search::near(vector)), UNRELATED[0]);
}

#[test]
fn imported_vectors_are_judged_like_those_made_here() {
    let (_scratch, original) = fresh("multilingual");
    original.add_many(NOTES).unwrap();
    let vector = original.embed(&UNRELATED[..1]).unwrap().remove(0);
    let (_other_scratch, store) = fresh("multilingual");
    let export = exported(&original, Export::new());
    store.import(export.as_bytes(), &Import::new()).unwrap();
    assert_eq!(found(&store, Search::near(vector)), NONE);
}

#[test]
fn a_preference_is_found_by_its_category_in_another_language() {
    for note in ["I prefer pnpm over npm", "我喜欢用 pnpm"] {
        let (_scratch, store) = fresh("multilingual");
        add(&store, note);
        let question = || Search::new("我的包管理器偏好是什么").limit(1);
        assert_eq!(found(&store, question()), [note]);
        store.add_many(NOTES).unwrap();
        assert_eq!(found(&store, question()), [note]);
    }
}
