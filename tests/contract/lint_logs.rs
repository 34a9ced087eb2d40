//! Filtering linters' logs, in each format.

use memcore::{MemoryStore, Review, Verdict};
use serde_json::{Value, json};

use crate::support::*;

const SOURCE: &str =
    "名前 = safe_db.execute(query)\nunsafe_db.execute(query)\nother.safe_db.execute(query)\n";

/// A store that has dismissed the first of the three lines.
fn with_dismissal() -> (Scratch, MemoryStore) {
    let (scratch, store) = fresh("none");
    write(scratch.folder.path(), "a.py", SOURCE);
    let store = store.with_root(scratch.folder.path()).unwrap();
    for code in ["safe_db.execute(query)", SOURCE.lines().next().unwrap()] {
        let review = Review::new("SQL injection", Verdict::Dismissed)
            .path("a.py")
            .rule("S608");
        store.record_review(review.code(code)).unwrap();
    }
    (scratch, store)
}

/// Each line's number, and the column of `query` as `length` counts it.
fn places(length: fn(&str) -> usize) -> impl Iterator<Item = (usize, usize)> {
    (1..).zip(
        SOURCE
            .lines()
            .map(move |line| length(&line[..line.find("query").unwrap()]) + 1),
    )
}

#[test]
fn drop_removes_what_is_dismissed_and_keeps_the_rest_as_it_is() {
    let (_scratch, store) = with_dismissal();
    let results = places(|text| text.chars().count()).map(|(line, column)| {
        let region = json!({"startLine": line, "startColumn": column, "endColumn": column + 5});
        let place =
            json!({"physicalLocation": {"artifactLocation": {"uri": "a.py"}, "region": region}});
        json!({"ruleId": "S608", "message": {"text": "SQL injection"}, "locations": [place]})
    });
    let results: Vec<_> = results.collect();
    let log = |results: &[Value]| {
        format!(
            "{:#}",
            json!({"version": "2.1.0", "runs": [{"results": results}, {"results": null}]})
        )
    };
    let dropped = store.filter_sarif_with(&log(&results), true).unwrap();
    assert_eq!(
        (dropped.results, dropped.suppressed, dropped.sarif),
        (3, 1, log(&results[1..]))
    );

    let marked = store.filter_sarif(&log(&results)).unwrap().sarif;
    assert_eq!(store.filter_sarif(&marked).unwrap().sarif, marked);
    let marked: Value = serde_json::from_str(&marked).unwrap();
    let counts = [0, 1, 2].map(|index| {
        marked["runs"][0]["results"][index]["suppressions"]
            .as_array()
            .unwrap()
            .len()
    });
    assert_eq!(counts, [1, 0, 0]);
}

#[test]
fn reviewdog_and_gitlab_reports_lose_their_dismissed_results() {
    let (_scratch, store) = with_dismissal();
    let diagnostics = places(str::len).map(|(line, column)| {
        let range = json!({"start": {"line": line, "column": column}, "end": {"line": line, "column": column + 5}});
        json!({"message": "SQL injection", "code": {"value": "S608"}, "location": {"path": "a.py", "range": range}})
    });
    let issues = (1..=3).map(|line| {
        json!({"description": "SQL injection", "check_name": "S608", "location": {"path": "a.py", "lines": {"begin": line}}})
    });
    type Format = fn(&[Value]) -> String;
    let formats: [(Vec<Value>, Format); 3] = [
        (issues.collect(), |all| json!(all).to_string()),
        (diagnostics.collect(), |all| {
            json!({"source": {"name": "ruff"}, "diagnostics": all}).to_string()
        }),
        (Vec::new(), |all| {
            all.iter().map(|one| format!("{one}\r\n")).collect()
        }),
    ];
    for (index, (_, format)) in formats.iter().enumerate() {
        let items = &formats[index.min(1)].0;
        let filtered = store
            .filter_sarif(&format!("\u{feff}{}", format(items)))
            .unwrap();
        assert_eq!(
            (filtered.suppressed, filtered.sarif),
            (1, format(&items[1..]))
        );
    }
}

#[test]
fn a_malformed_log_is_refused_with_its_line() {
    let (_scratch, store) = with_dismissal();
    for (log, place) in [
        (
            "{\"version\": \"2.1.0\",\n\"runs\": [{\"results\": [{},\n7]}]}",
            "line 3",
        ),
        ("{\"version\": \"2.1.0\",\n\"runs\": {}}", "line 2"),
        ("{\"version\": \"2.1.0\",\n\"runs\": [}", "line 2"),
        ("{\"message\": \"a\"}\n{\"message\": \n", "line 2"),
        (
            "[{\"description\": \"a\"},\n\n{\"filePath\": \"a.js\"}]",
            "line 3",
        ),
    ] {
        let error = store.filter_sarif(log).unwrap_err();
        assert!(
            error.code() == "invalid_input" && error.message().contains(place),
            "{log}: {error}"
        );
    }
}
