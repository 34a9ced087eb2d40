//! Work that goes on until the test ends it.

use std::path::Path;

use memcore::{
    Edit, Filter, MemoryStore, NewFragment, OnConflict, Result, Scrub, Search, Sweep, Target,
};
use serde_json::json;

use crate::print;
use crate::vectors::vector_of;

/// Before each operation it prints what each key is to hold, or null for one that is to go, and afterwards `"done"`.
pub fn run(store: &MemoryStore, name: &str, seed: u64) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let is_external = store.model()?.name.starts_with("external");
    let store = store.scoped(name)?;
    let most = if is_external { 300 } else { 8 };
    let note = |key: &str, text: &str| {
        let mut new = NewFragment::new(text)
            .key(key)
            .on_conflict(OnConflict::Update);
        new.vector = is_external.then(|| vector_of(text));
        new
    };
    loop {
        let keys: Vec<String> = store
            .list(Filter::new().any_status())?
            .map(|fragment| Ok(fragment?.key.unwrap_or_default()))
            .collect::<Result<_>>()?;
        let fresh = format!("k{}", rng.u64(..));
        let stored = rng.choice(&keys).cloned();
        let choice = if keys.len() > most {
            rng.u32(10..16)
        } else {
            rng.u32(..20)
        };
        // One word, which no stemmer shortens.
        let mut text = || {
            format!(
                "zq{}x",
                (0..14).map(|_| rng.lowercase()).collect::<String>()
            )
        };
        match (choice, stored) {
            (0..=3, Some(key)) => {
                let text = text();
                let mut edit = Edit::new();
                print(&json!({&key: text}));
                edit.vector = is_external.then(|| vector_of(&text));
                store.update(Target::key(key), edit.content(text))?;
            }
            (4..=6, _) => {
                let items: Vec<_> = (0..most / 3)
                    .map(|number| (format!("{fresh}/{number}"), text()))
                    .collect();
                print(&items.iter().cloned().collect::<serde_json::Value>());
                store.add_many(items.iter().map(|(key, text)| note(key, text)))?;
            }
            (10..=11, Some(key)) => {
                print(&json!({&key: null}));
                store.delete(Target::key(key))?;
            }
            (12..=13, Some(_)) => {
                // A killed run may have left some expired, and those go too.
                let expired = store
                    .list(Filter::new().any_status())?
                    .flatten()
                    .filter(|fragment| fragment.expires_at.is_some());
                let doomed: Vec<_> = keys
                    .iter()
                    .step_by(20)
                    .cloned()
                    .chain(expired.filter_map(|fragment| fragment.key))
                    .collect();
                print(
                    &doomed
                        .iter()
                        .map(|key| (key, ()))
                        .collect::<serde_json::Value>(),
                );
                doomed.iter().try_for_each(|key| {
                    store
                        .update(
                            Target::key(key),
                            Edit::new().expires_at(Some("2020-01-01".into())),
                        )
                        .map(drop)
                })?;
                store.sweep(Sweep::new())?;
                store.sweep(Sweep::new().now("200d"))?;
            }
            (14, Some(key)) => {
                let prefix = key.split('/').next().unwrap_or_default();
                print(
                    &keys
                        .iter()
                        .filter(|key| key.starts_with(prefix))
                        .map(|key| (key, ()))
                        .collect::<serde_json::Value>(),
                );
                store.delete_where(&Filter::new().key_prefix(prefix).any_status(), false)?;
            }
            (15, _) if seed.is_multiple_of(4) => {
                print(
                    &keys
                        .iter()
                        .map(|key| (key, ()))
                        .collect::<serde_json::Value>(),
                );
                store.wipe()?;
            }
            (16, _) if is_external => store.rebuild_index()?,
            (17, _) if is_external => drop(store.scrub(Scrub::new())?),
            (7..=9 | 16..=19, _) if name == "a" && !is_external => {
                drop(store.set_model(if store.model()?.name == "english" {
                    "multilingual"
                } else {
                    "english"
                })?)
            }
            _ => {
                let text = text();
                print(&json!({&fresh: text}));
                store.add(note(&fresh, &text))?;
            }
        }
        print(&"done");
    }
}

/// In MiB.
fn private_memory() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("this is Linux");
    let line = status
        .lines()
        .find(|line| line.starts_with("RssAnon"))
        .expect("the kernel reports it");
    line.split_whitespace()
        .nth(1)
        .and_then(|kilobytes| kilobytes.parse::<u64>().ok())
        .expect("a number")
        >> 10
}

/// Rewrites 200 fragments over and over, and deletes none, since a delete empties the WAL anyway.
pub fn churn(store: &MemoryStore, rounds: u32) -> Result<()> {
    let mut largest_wal = 0;
    let mut most_memory = 0;
    for round in 0..rounds {
        let text = format!("note of round{round}");
        store.add(
            NewFragment::new(&text)
                .key((round % 200).to_string())
                .on_conflict(OnConflict::Update)
                .vector(vector_of(&text)),
        )?;
        largest_wal = largest_wal.max(
            Path::new(&format!("{}-wal", store.path().display()))
                .metadata()
                .map_or(0, |wal| wal.len() >> 20),
        );
        most_memory = most_memory.max(private_memory());
    }
    print(&json!({"wal": largest_wal, "memory": most_memory}));
    Ok(())
}

pub fn read_until(store: &MemoryStore, stop_file: &Path) -> Result<()> {
    let mut reads = 0;
    let mut most_memory = 0;
    while !stop_file.exists() {
        store.search(Search::new("note").vector(vector_of(&reads.to_string())))?;
        reads += 1;
        most_memory = most_memory.max(private_memory());
    }
    print(&json!({"reads": reads, "memory": most_memory}));
    Ok(())
}
