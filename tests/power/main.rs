//! A loss of power at every point where the store syncs, or tells its caller that a write is done.
//!
//! This is a program of its own, because it replaces SQLite's file system for the whole process.

mod disk;
mod recorder;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use memcore::{Edit, NewFragment};

use self::disk::{Disk, Event, Operation};
use self::support::*;

const MODEL: &str = "external:16";

/// What the caller has been told.
#[derive(Clone, Default)]
pub struct Promises {
    stored: BTreeSet<String>,
    deleted: Vec<&'static str>,
}

/// A store's first bytes, and all that then happened to its files.
struct Run {
    start: Vec<u8>,
    events: Vec<Event>,
}

fn record(start: &[u8], work: impl FnOnce(&Scratch, &mut Promises)) -> Run {
    let scratch = Scratch::new(MODEL);
    std::fs::write(scratch.path(), start).unwrap();
    let events = recorder::record(|| work(&scratch, &mut Promises::default()));
    Run {
        start: start.to_vec(),
        events,
    }
}

fn acknowledge(promises: &Promises) {
    recorder::note(Event::Acknowledged(promises.clone()));
}

/// Single writes, a bulk load, an edit, deletes and checkpoints.
fn daily_use(scratch: &Scratch, promises: &mut Promises) {
    let note = |text: &str| NewFragment::new(text).vector(vector_of(text));
    for (round, secret) in ["firstcanary", "secondcanary"].into_iter().enumerate() {
        let store = scratch.open();
        let mut ids = Vec::new();
        for text in [
            secret.to_owned(),
            format!("single {round}"),
            format!("draft {round}"),
        ] {
            ids.push(add(&store, note(&text)));
            promises.stored.insert(text);
            acknowledge(promises);
        }
        let bulk: Vec<_> = (0..60)
            .map(|number| format!("bulk {round} item{number}"))
            .collect();
        store.add_many(bulk.iter().map(|text| note(text))).unwrap();
        promises.stored.extend(bulk);
        promises.stored.remove(&format!("draft {round}"));
        acknowledge(promises);

        store
            .update(&ids[2], Edit::new().content(format!("final {round}")))
            .unwrap();
        // Recording a use does not wait for the disk.
        store.mark_used([&ids[1]]).unwrap();
        promises.stored.insert(format!("final {round}"));
        promises.stored.remove(secret);
        acknowledge(promises);

        assert!(store.delete(&ids[0]).unwrap().purged);
        promises.deleted.push(secret);
        acknowledge(promises);

        add(&store, note(&format!("last {round}")));
        promises.stored.insert(format!("last {round}"));
        acknowledge(promises);
        store.close();
        acknowledge(promises);
    }
}

static RUNS: LazyLock<[Run; 2]> = LazyLock::new(|| {
    const FORMAT_1: &[u8] = include_bytes!("../formats/1.db");
    recorder::install();
    let old = Scratch::new(MODEL);
    std::fs::write(old.path(), FORMAT_1).unwrap();
    let released = everything(&old.open());
    let migration = record(FORMAT_1, |scratch, promises| {
        promises
            .stored
            .extend(released.into_iter().map(|fragment| fragment.content));
        acknowledge(promises);
        let store = scratch.open();
        add(&store, "after the migration");
        promises.stored.insert("after the migration".to_owned());
        acknowledge(promises);
        store.close();
        acknowledge(promises);
    });
    [record(&[], daily_use), migration]
});

/// Opens what a crash left, and says which promise it breaks.
fn broken_promise(files: [Vec<u8>; 3], promises: &Promises) -> Result<(), String> {
    let scratch = Scratch::new(MODEL);
    for (suffix, bytes) in disk::SUFFIXES
        .iter()
        .zip(files)
        .filter(|(_, bytes)| !bytes.is_empty())
    {
        std::fs::write(format!("{}{suffix}", scratch.path().display()), bytes).unwrap();
    }
    if let Some(word) = promises.deleted.iter().find(|word| scratch.holds(word)) {
        return Err(format!("{word} is back in the files"));
    }
    let read = || {
        let store = scratch.builder().model(MODEL).open()?;
        let all = store.list(memcore::Filter::new().all_projects(true).any_status())?;
        let texts = all
            .map(|fragment| Ok(fragment?.content))
            .collect::<memcore::Result<BTreeSet<_>>>()?;
        let hits = store.search("item7")?.hits.len();
        Ok::<_, memcore::Error>((texts, hits, store))
    };
    let (texts, hits, _open) = read().map_err(|error| error.to_string())?;
    if let Some(text) = promises.stored.difference(&texts).next() {
        return Err(format!("{text:?} is lost"));
    }
    if hits < texts.iter().filter(|text| text.ends_with("item7")).count() {
        return Err("the index lacks a fragment".to_owned());
    }
    match scratch
        .sql()
        .query_row("PRAGMA quick_check", [], |row| row.get::<_, String>(0))
    {
        Ok(verdict) if verdict == "ok" => Ok(()),
        other => Err(format!("the file is damaged: {other:?}")),
    }
}

/// Crashes about `count` times, spread over every point. Syncs of the file `unsynced` do nothing.
fn crash(count: usize, unsynced: Option<usize>) -> Result<usize, String> {
    let is_point = |event: &&Event| {
        matches!(
            event,
            Event::File(_, Operation::Sync) | Event::Acknowledged(_)
        )
    };
    let points = RUNS
        .iter()
        .flat_map(|run| &run.events)
        .filter(is_point)
        .count();
    let mut rng = seeded();
    for run in RUNS.iter() {
        let (mut disk, mut promises) = (Disk::holding(&run.start), Promises::default());
        for (step, event) in run.events.iter().enumerate() {
            if let Event::Acknowledged(new) = event {
                promises = new.clone();
            }
            for _ in (0..count.div_ceil(points)).filter(|_| is_point(&event)) {
                broken_promise(disk.after_crash(&mut rng), &promises)
                    .map_err(|fault| format!("at step {step}: {fault}"))?;
            }
            if !matches!(event, Event::File(file, Operation::Sync) if Some(*file) == unsynced) {
                disk.apply(event);
            }
        }
    }
    Ok(count.div_ceil(points) * points)
}

#[test]
fn no_acknowledged_write_is_lost_and_no_deleted_text_returns() {
    println!(
        "{} crashes",
        crash(quick_or_long(400, 100_000), None).unwrap()
    );
}

#[test]
fn without_the_syncs_of_the_wal_or_of_the_main_file_the_check_fails() {
    for file in [disk::WAL, disk::MAIN] {
        assert!(crash(400, Some(file)).is_err());
    }
}
