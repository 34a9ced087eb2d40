//! The scenarios that every language runs; see `scenarios/README.md`.

use memcore::call::{self, Feed, Pages, Request, Staged};
use memcore::{MemoryStore, Result};
use serde_json::{Value, json};

use crate::support::{files_in, is_on_server, store_of};

fn run(store: &MemoryStore, operation: &str, mut arguments: Value) -> Result<Value> {
    let items = arguments.as_object_mut().unwrap().remove("items");
    let request = Request::from_value(arguments)?;
    Ok(match operation {
        "list" => json!(Pages::open(store, request)?.next()?),
        "add_many" => {
            let feed = Feed::open(store, request)?;
            let mut staged = Staged::default();
            for item in items.unwrap().as_array().unwrap() {
                staged.add(Ok(Request::from_value(item.clone())?));
            }
            feed.push(staged)?;
            json!(feed.finish()?)
        }
        _ => json!(call::run(store, operation, request)?),
    })
}

fn holds(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            let is_exact = expected.contains_key("$exact");
            (!is_exact || actual.len() == expected.len() - 1)
                && expected.iter().all(|(name, expected)| {
                    name == "$exact"
                        || actual
                            .get(name)
                            .is_some_and(|actual| holds(actual, expected))
                })
        }
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, e)| holds(a, e))
        }
        (Value::Number(actual), Value::Number(expected)) => actual.as_f64() == expected.as_f64(),
        _ => actual == expected || (expected == "*" && !actual.is_null()),
    }
}

#[test]
fn the_shared_scenarios_hold() {
    let mut files = files_in(concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios").as_ref());
    files.retain(|file| file.extension().unwrap() == "json");
    assert!(!files.is_empty());
    for file in files {
        let mut scenario: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        let folder = tempfile::tempdir().unwrap();
        scenario["open"]["path"] = json!(store_of(folder.path()));
        let store = call::open(
            Request::from_value(scenario["open"].take()).unwrap(),
            "rust",
        )
        .unwrap();
        let mut saved = vec![(
            "\"$folder".to_owned(),
            format!("\"{}", folder.path().display()),
        )];
        for step in scenario["steps"].as_array().unwrap() {
            let mut step = step.clone();
            if let Some(Value::Object(instead)) =
                step.get("on_server").filter(|_| is_on_server()).cloned()
            {
                let replaces = instead.contains_key("error") || instead.contains_key("expect");
                let changed = if replaces {
                    &mut step
                } else {
                    &mut step["expect"]
                };
                changed.as_object_mut().unwrap().extend(instead);
            }
            let step: Value = serde_json::from_str(
                &saved.iter().fold(step.to_string(), |text, (name, value)| {
                    text.replace(name, value)
                }),
            )
            .unwrap();
            match run(&store, step["call"].as_str().unwrap(), step["args"].clone()) {
                Err(error) => assert_eq!(step["error"], error.code(), "{step}: {error}"),
                Ok(result) => {
                    assert!(
                        step["error"].is_null()
                            && step
                                .get("expect")
                                .is_none_or(|expected| holds(&result, expected)),
                        "{step}\n{result}"
                    );
                    saved.extend(
                        step["save"]
                            .as_str()
                            .map(|name| (format!("\"${name}\""), result["id"].to_string())),
                    );
                }
            }
        }
    }
}
