//! The recorded answers: writing them, and comparing today's with them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

const TOLERANCE: f64 = 1e-4;

/// For each request, its hits or its lines of context, in order.
pub type Answers = BTreeMap<String, Vec<Value>>;

pub fn check(file: &str, answers: &Answers) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("expected");
    let path = folder.join(file);
    if std::env::var("MEMCORE_WRITE_GOLDEN").is_ok_and(|value| value == "1") {
        fs::create_dir_all(folder).unwrap();
        fs::write(&path, to_json(answers)).unwrap();
    }
    let text = fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
    let recorded: Answers = serde_json::from_str(&text).unwrap();
    assert!(
        recorded.keys().eq(answers.keys()),
        "{file} was recorded for other requests than the corpus has"
    );

    let mut mismatches = Vec::new();
    for (request, expected) in &recorded {
        let actual = &answers[request];
        if !all_agree(expected, actual) {
            let (expected, actual) = (rows(expected), rows(actual));
            mismatches.push(format!(
                "{request}\n  expected:{expected}\n  actual:{actual}"
            ));
        }
    }
    assert!(
        mismatches.is_empty(),
        "{} answers differ from {file}:\n\n{}",
        mismatches.len(),
        mismatches.join("\n\n")
    );
}

fn all_agree(expected: &[Value], actual: &[Value]) -> bool {
    expected.len() == actual.len() && expected.iter().zip(actual).all(|(a, b)| agrees(a, b))
}

/// Numbers may differ by the tolerance, and an object may have gained fields.
fn agrees(expected: &Value, actual: &Value) -> bool {
    match (expected, actual) {
        (Value::Number(expected), Value::Number(actual)) => {
            (expected.as_f64().unwrap() - actual.as_f64().unwrap()).abs() <= TOLERANCE
        }
        (Value::Object(expected), Value::Object(actual)) => expected
            .iter()
            .all(|(name, value)| actual.get(name).is_some_and(|other| agrees(value, other))),
        _ => expected == actual,
    }
}

/// One hit a line, so that a diff shows which ones moved.
fn to_json(answers: &Answers) -> String {
    let entries: Vec<_> = answers
        .iter()
        .map(|(request, answer)| format!("  {}: [{}\n  ]", json!(request), rows(answer)))
        .collect();
    format!("{{\n{}\n}}\n", entries.join(",\n"))
}

fn rows(answer: &[Value]) -> String {
    let rows: Vec<_> = answer.iter().map(|row| format!("\n    {row}")).collect();
    rows.join(",")
}

#[test]
fn only_noise_and_new_fields_are_tolerated() {
    let hit = |key: &str, score: f64| json!({ "key": key, "score": score });
    let recorded = [hit("a", 0.5), hit("b", 0.4)];
    let grown = json!({ "key": "b", "score": 0.4, "new": 1 });
    assert!(all_agree(&recorded, &[hit("a", 0.50005), grown]));
    assert!(!all_agree(&recorded, &[hit("a", 0.5002), hit("b", 0.4)]));
    assert!(!all_agree(&recorded, &[hit("b", 0.5), hit("a", 0.4)]));
    assert!(!all_agree(&recorded, &[hit("a", 0.5)]));
}
