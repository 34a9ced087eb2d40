//! A disk, a file, a model or a clock that fails.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use memcore::{
    Export, Filter, Health, MemoryStore, NewFragment, Result, Search, Status, Sweep, Target,
};

use crate::support::*;

#[test]
fn a_full_disk_is_an_error_and_keeps_what_was_acknowledged() {
    let mut rng = seeded();
    for limit in [0, 5000]
        .into_iter()
        .chain((0..quick_or_long(4, 40)).map(|_| rng.u32(100_000..3_000_000)))
    {
        let (scratch, store) = fresh("none");
        add(&store, "before");
        drop(store);
        let report = scratch.in_other_process("hindered-by-size", &[&limit.to_string()]);
        assert!(
            report["error"] == "io" && report["message"].as_str().unwrap().contains("space"),
            "{report}"
        );
        assert!(
            report["others"]
                .as_array()
                .into_iter()
                .flatten()
                .all(|code| code == "io"),
            "{report}"
        );
        let store = scratch.open();
        assert_eq!(
            listed(&store, Filter::new())
                .iter()
                .filter(|text| text.starts_with("hindered"))
                .count(),
            report["acknowledged"]
        );
        assert_eq!(found(&store, "before"), ["before"]);
        add(&store, "after");
        scratch.assert_intact();
    }
}

#[test]
fn a_read_only_folder_is_an_error_and_is_left_as_it_is() {
    for has_store in [true, false] {
        let scratch = Scratch::new("none");
        let set_mode = |path: &std::path::Path, mode| {
            std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap()
        };
        if has_store {
            add(&scratch.open(), "before");
            set_mode(&scratch.path(), 0o444);
        }
        let before = scratch.bytes();
        set_mode(scratch.folder.path(), 0o555);
        let mut worker = scratch.worker("hindered-by-rights", &[]);
        // Under root the worker becomes another user, who cannot enter the run's own home.
        worker.env("MEMCORE_HOME", scratch.folder.path());
        let report = race([worker]).remove(0);
        set_mode(scratch.folder.path(), 0o700);
        assert!(
            report["error"] == "io" && report["message"].as_str().unwrap().contains("memories.db"),
            "{report}"
        );
        assert_eq!(scratch.bytes(), before);
    }
}

#[test]
fn a_lock_held_past_the_timeout_makes_every_write_busy() {
    let (scratch, store) = fresh("none");
    let id = add(&store, NewFragment::new("kept word").expires_at("1d"));
    let holder = scratch.sql();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let store = store.with_timeout(Duration::from_millis(20));
    let codes = [
        code(store.add_many(["new"])),
        code(store.delete(&id)),
        code(store.wipe()),
        code(store.sweep(Sweep::new().now("2d"))),
        code(store.scrub(memcore::Scrub::new().literal("word"))),
        code(store.import(&b"content\nnew"[..], &memcore::Import::new())),
    ];
    assert_eq!(
        (codes, found(&store, "word")),
        (["busy"; 6], vec!["kept word".to_owned()])
    );
}

fn filled() -> Scratch {
    let (scratch, store) = fresh("external:16");
    let texts = (0..300).map(|number| {
        format!(
            "note item{number} {}",
            "with more words ".repeat(number % 9)
        )
    });
    store
        .add_many(texts.map(|text| {
            NewFragment::new(&text)
                .key(text.split(' ').nth(1).unwrap())
                .vector(vector_of(&text))
        }))
        .unwrap();
    say(&store, "s", "Remember this: deploys happen on Tuesdays");
    scratch
}

/// Goes on after each error, as a host would.
fn exercise(store: &MemoryStore, texts: &[String]) -> Vec<Result<()>> {
    let assert_known = |text: &String| assert!(texts.contains(text), "{text:?} was never stored");
    let search = |search: Search| {
        store.search(search).map(|found| {
            found
                .hits
                .iter()
                .for_each(|hit| assert_known(&hit.fragment.content))
        })
    };
    vec![
        store.list(Filter::new()).and_then(|mut all| {
            all.try_for_each(|fragment| fragment.map(|fragment| assert_known(&fragment.content)))
        }),
        search(Search::new("item7")),
        search(Search::near(vector_of("any"))),
        store.context(memcore::ContextRequest::new()).map(drop),
        store.export_to(std::io::sink(), &Export::new()).map(drop),
        store.sweep(Sweep::new()).map(|swept| {
            assert!(
                swept.archived.len() <= 1 && swept.deleted.is_empty(),
                "{swept:?}"
            )
        }),
        store
            .add(NewFragment::new("new").vector(vector_of("new")))
            .map(drop),
        store.delete(Target::key("item100")).map(drop),
        store.check(false).map(drop),
    ]
}

#[test]
fn a_truncated_or_bit_flipped_store_never_crashes_or_gives_altered_text() {
    let source = filled();
    let mut rng = seeded();
    let texts = listed(&source.open(), Filter::new());
    let whole = std::fs::read(source.path()).unwrap();
    let mut noticed = 0;
    let rounds = quick_or_long(300, 10_000);
    for round in 0..rounds {
        let scratch = Scratch::new("external:16");
        let mut bytes = whole.clone();
        if round % 100 == 0 {
            bytes.truncate(whole.len() - rng.usize(1..4096));
        } else if round % 10 == 0 {
            bytes.truncate(rng.usize(1..whole.len()));
        } else {
            // Most of the file is empty space.
            let places = std::iter::repeat_with(|| rng.usize(..whole.len() * 8))
                .filter(|bit| whole[bit / 8] != 0);
            places
                .take([1, 4, 20][round % 3])
                .for_each(|bit| bytes[bit / 8] ^= 1 << (bit % 8));
        }
        std::fs::write(scratch.path(), &bytes).unwrap();
        let outcomes = match scratch.builder().open() {
            Ok(store) => exercise(&store, &texts),
            Err(error) => {
                assert!(
                    scratch.bytes().starts_with(&bytes)
                        || std::fs::read(scratch.path()).unwrap() == bytes,
                    "round {round}: {error}"
                );
                vec![Err(error)]
            }
        };
        // This byte of SQLite's header can mark a file as read-only.
        let is_read_only = bytes.get(18).is_some_and(|version| *version > 2);
        for error in outcomes.iter().filter_map(|outcome| outcome.as_ref().err()) {
            assert!(
                is_read_only || ["corrupt", "newer_schema", "not_found"].contains(&error.code()),
                "round {round}: {}: {error}",
                error.code()
            );
        }
        noticed += usize::from(outcomes.iter().any(Result::is_err));
        assert!(
            scratch.path().metadata().unwrap().len() >= bytes.len() as u64,
            "round {round} made the file anew"
        );
    }
    assert!(noticed > rounds / 3);
}

#[test]
fn a_flipped_bit_in_a_text_is_named_and_the_fragment_can_be_kept() {
    let (scratch, store) = fresh("none");
    let id = add(&store, "The timeout is 30 seconds");
    drop(store);
    let mut bytes = std::fs::read(scratch.path()).unwrap();
    let place = bytes
        .windows(10)
        .position(|text| text == b"30 seconds")
        .unwrap();
    bytes[place] ^= 4;
    std::fs::write(scratch.path(), bytes).unwrap();
    let store = scratch.open();
    assert_eq!(code(store.search("timeout")), "corrupt");
    let finding = store.check(false).unwrap().remove(0);
    assert!(finding.status == Health::Error && finding.message.contains(&id));
    store.check(true).unwrap();
    let kept = store.get(&id).unwrap();
    assert_eq!(
        (&*kept.content, kept.status),
        ("The timeout is 70 seconds", Status::Candidate)
    );
}

#[test]
fn a_damaged_prepared_model_is_made_again_or_costs_a_warning() {
    let (scratch, store) = fresh("english");
    let cache = tempfile::tempdir().unwrap();
    add(&store, "Puppies are loose in the office");
    let search = |hub: &str| {
        let mut worker = scratch.worker("search", &["young dogs at work"]);
        worker
            .env("MEMCORE_CACHE", cache.path())
            .env("MEMCORE_OFFLINE", "1")
            .env("HF_HUB_CACHE", hub);
        race([worker]).remove(0)
    };
    let hub = installed("HF_HUB_CACHE");
    let mut rng = seeded();
    let similarity = search(&hub)["hits"][0]["explain"]["similarity"].clone();
    assert!(similarity.is_f64());
    let prepared = files_in(cache.path());
    assert!(prepared.iter().any(|file| file.ends_with("model.data")));
    for file in prepared
        .iter()
        .filter(|file| file.metadata().unwrap().len() > 0)
    {
        let mut bytes = std::fs::read(file).unwrap();
        let place = rng.usize(..bytes.len());
        bytes[place] ^= 1;
        std::fs::write(file, bytes).unwrap();
        assert_eq!(
            search("/nowhere")["warnings"][0]["code"],
            "model_unavailable",
            "{}",
            file.display()
        );
        assert_eq!(search(&hub)["hits"][0]["explain"]["similarity"], similarity);
    }
}

#[test]
fn a_clock_that_jumps_either_way_deletes_nothing() {
    for days in [20.0 * 365.0, -20.0 * 365.0] {
        let (scratch, store) = fresh("none");
        store
            .add_many((0..300).map(|number| format!("note {number}")))
            .unwrap();
        add(
            &store,
            NewFragment::new("archived a moment ago").expires_at("yesterday"),
        );
        say(&store, "s", "hello there");
        store.sweep_if_due().unwrap();
        store.set_config("forget.capacity", 100, false).unwrap();
        let before = everything(&store).len();
        for step in [days, 1.5, 1.5, -days, 1.5, 1.5] {
            scratch.clock.advance_days(step);
            store.sweep_if_due().unwrap();
            let warnings = store.sweep(Sweep::new()).unwrap().warnings;
            assert!(step < 365.0 || days < 0.0 || warnings[0].code == "clock_doubted");
        }
        assert_eq!(
            (everything(&store).len(), turns(&store, "s").len()),
            (before, 1)
        );
    }
}
