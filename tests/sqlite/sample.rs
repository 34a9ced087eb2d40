//! What the sample store of every format holds. `tests/worker/sample.rs` makes it.

use memcore::{
    Export, Freshness, Ingest, MemoryStore, Message, NewFragment, Outcome, ReviewFinding, Search,
};
use serde_json::Value;

use crate::support::*;

/// Later builds may add fields, and keep all of these.
fn holds(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => expected
            .iter()
            .all(|(name, field)| actual.get(name).is_some_and(|own| holds(own, field))),
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, e)| holds(a, e))
        }
        _ => actual == expected,
    }
}

/// Checks a store against the export that was made with it.
pub fn assert_whole(scratch: &Scratch, store: &MemoryStore, export: &str) {
    let entries = |export: &str| {
        export
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect::<Vec<Value>>()
    };
    let now = entries(&exported(store, Export::new().all_projects(true)));
    for entry in entries(export) {
        assert!(now.iter().any(|own| holds(own, &entry)), "{entry}");
    }
    for (query, text) in [
        ("item7", "filler item7"),
        ("外键", "订单表不加外键约束"),
        ("캐시", "캐시는 레디스를 사용한다"),
    ] {
        assert_eq!(found(store, query)[0], text);
        assert_eq!(found(store, Search::near(vector_of(text)))[0], text);
    }
    // What rests on hashes: identity, the events seen, a judge's answers, and anchors.
    assert_eq!(
        store
            .add(NewFragment::new("filler  item3"))
            .unwrap()
            .outcome,
        Outcome::Duplicate
    );
    assert_eq!(
        store
            .ingest(
                Ingest::new([Message::user("again").id("1"), Message::assistant("Noted.")])
                    .session("monday")
            )
            .unwrap()
            .duplicate,
        2
    );
    let findings = [
        ReviewFinding::new("It may retry without bound", "src/a.rs"),
        ReviewFinding::new("x", "src/b.rs")
            .rule("R1")
            .code("loop{f(a,b)}"),
    ];
    assert!(
        store
            .check_findings_with(&findings, |_, _| None)
            .unwrap()
            .iter()
            .all(|checked| checked.suppress)
    );
    write(
        scratch.folder.path(),
        "a.py",
        "def f(a):\n    return (a, 'b c')\n",
    );
    assert_eq!(
        store
            .with_root(scratch.folder.path())
            .unwrap()
            .stale()
            .unwrap()[0]
            .freshness,
        Some(Freshness::Fresh)
    );
    scratch.assert_intact();
}
