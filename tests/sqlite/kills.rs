//! SIGKILL at random moments: 150 in CI, and 1,000 with `MEMCORE_TEST_LONG=1`.

use std::collections::BTreeMap;
use std::process::Child;
use std::time::Duration;

use memcore::{Filter, MemoryStore, Mode, Search};
use serde_json::Value;

use crate::support::*;

/// What the workers have said, by project and key.
#[derive(Default)]
struct Ledger {
    /// What each key may hold. It has two entries where a worker died before it acknowledged.
    possible: BTreeMap<(String, String), Vec<Option<String>>>,
    /// Every text that a key was ever meant to hold.
    texts: BTreeMap<(String, String), Vec<String>>,
    deleted: Vec<String>,
}

impl Ledger {
    fn read(&mut self, name: &str, log: &str) {
        let mut lines = log
            .lines()
            .map_while(|line| serde_json::from_str::<Value>(line).ok())
            .peekable();
        while let Some(line) = lines.next() {
            for (key, text) in line.as_object().into_iter().flatten() {
                let place = (name.to_owned(), key.clone());
                let text = text.as_str().map(str::to_owned);
                self.texts
                    .entry(place.clone())
                    .or_default()
                    .extend(text.clone());
                let possible = self.possible.entry(place).or_insert(vec![None]);
                possible.retain(|_| lines.peek().is_none());
                possible.push(text);
            }
        }
    }

    fn check(&mut self, scratch: &Scratch, store: &MemoryStore, rng: &mut fastrand::Rng) {
        scratch.assert_intact();
        let all = everything(store);
        let mut stored: BTreeMap<_, _> = all
            .iter()
            .map(|each| {
                (
                    (each.project.clone(), each.key.clone().unwrap()),
                    each.content.clone(),
                )
            })
            .collect();
        for (place, possible) in std::mem::take(&mut self.possible) {
            let text = stored.remove(&place);
            assert!(
                possible.contains(&text),
                "{place:?} holds {text:?}, and not one of {possible:?}"
            );
            match text {
                Some(_) => drop(self.possible.insert(place, vec![text])),
                None => self
                    .deleted
                    .extend(self.texts.remove(&place).unwrap_or_default()),
            }
        }
        assert_eq!(stored, BTreeMap::new(), "nobody wrote these");

        let search = |search: Search| {
            found(
                store,
                search
                    .filter(Filter::new().all_projects(true).any_status())
                    .touch(false)
                    .limit(1),
            )
        };
        let is_external = store.model().unwrap().name.starts_with("external");
        // A text that was embedded just before a change of model waits for its new vector.
        let mut waiting = store.model().unwrap().waiting;
        for text in all.iter().map(|fragment| &fragment.content) {
            assert_eq!(
                search(Search::new(text).mode(Mode::Keyword)),
                [text.as_str()]
            );
            let vector = if is_external {
                vector_of(text)
            } else {
                store.embed(&[text]).unwrap().remove(0)
            };
            if search(Search::near(vector)) != [text.as_str()] {
                assert!(waiting > 0, "{text} is not found by its own vector");
                waiting -= 1;
            }
        }
        for text in (0..50).filter_map(|_| rng.choice(&self.deleted)) {
            assert_eq!(search(Search::new(text).mode(Mode::Keyword)), NONE);
        }
    }

    fn assert_no_deleted_text_in(&self, scratch: &Scratch) {
        let bytes = scratch.bytes();
        let words: std::collections::HashSet<_> = bytes
            .windows(17)
            .filter(|word| word.starts_with(b"zq"))
            .collect();
        assert_eq!(
            self.deleted
                .iter()
                .find(|text| words.contains(text.as_bytes())),
            None
        );
    }
}

fn start(scratch: &Scratch, logs: &std::path::Path, name: &str, seed: u64) -> Child {
    let mut worker = scratch.worker("chaos", &[name, &seed.to_string()]);
    worker
        .stdin(std::process::Stdio::null())
        .stdout(std::fs::File::create(logs.join(name)).unwrap())
        .spawn()
        .unwrap()
}

/// Each round starts three workers, and kills them one by one within about `life`.
fn campaign(
    scratch: &Scratch,
    ledger: &mut Ledger,
    rng: &mut fastrand::Rng,
    rounds: u32,
    life: Duration,
    before_round: impl Fn(u32),
) {
    let logs = tempfile::tempdir().unwrap();
    for round in 0..rounds {
        before_round(round);
        let mut workers =
            ["a", "b", "c"].map(|name| (name, start(scratch, logs.path(), name, rng.u64(..))));
        rng.shuffle(&mut workers);
        // Starting a process can take longer than a short `life`, and a kill before there is a file tests nothing.
        while !scratch.path().exists() {
            assert!(
                workers[0].1.try_wait().unwrap().is_none(),
                "a worker failed"
            );
            std::thread::sleep(Duration::from_micros(100));
        }
        for (name, mut worker) in workers {
            std::thread::sleep(life.mul_f64(rng.f64() * 2.0 / 3.0));
            assert!(worker.try_wait().unwrap().is_none(), "a worker failed");
            worker.kill().and_then(|()| worker.wait()).unwrap();
            ledger.read(
                name,
                &std::fs::read_to_string(logs.path().join(name)).unwrap(),
            );
        }
        let store = scratch.open();
        // A change of model that was cut short leaves search working, and is finished every other time.
        if round % 2 == 1 {
            assert_eq!(store.reindex().unwrap().waiting, 0);
        }
        ledger.check(scratch, &store, rng);
        store.close();
        ledger.assert_no_deleted_text_in(scratch);
    }
}

#[test]
fn kills_among_writes_loads_sweeps_and_purges_lose_nothing() {
    let scratch = Scratch::new("external:16");
    let mut ledger = Ledger::default();
    scratch
        .open()
        .set_config("forget.strength", 0, false)
        .unwrap();
    // A build with another analyzer rebuilds the index as it opens the store.
    let outdate = |round: u32| {
        scratch
            .sql()
            .execute("UPDATE state SET analyzer = 0 WHERE ?", [round % 5 == 4])
            .map(drop)
            .unwrap()
    };
    campaign(
        &scratch,
        &mut ledger,
        &mut seeded(),
        quick_or_long(30, 230),
        Duration::from_millis(250),
        outdate,
    );
    assert!(
        !ledger.deleted.is_empty() && scratch.count("SELECT count(*) FROM tombstones") > 0,
        "the workers did too little"
    );
}

#[test]
fn kills_during_a_change_of_model_lose_nothing() {
    let mut scratch = Scratch::new("english");
    let store = scratch.open();
    store.set_config("forget.strength", 0, false).unwrap();
    ["multilingual", "english"]
        .iter()
        .for_each(|model| drop(store.set_model(model).unwrap()));
    drop(store);
    scratch.take_any_model();
    campaign(
        &scratch,
        &mut Ledger::default(),
        &mut seeded(),
        quick_or_long(8, 44),
        Duration::from_millis(1200),
        drop,
    );
    assert!(
        scratch.count("SELECT max(id) FROM models") > 3,
        "no change of model was begun"
    );
}

#[test]
fn kills_while_the_schema_is_made_lose_nothing() {
    let mut rng = seeded();
    for _ in 0..quick_or_long(12, 60) {
        campaign(
            &Scratch::new("external:16"),
            &mut Ledger::default(),
            &mut rng,
            1,
            Duration::from_millis(4),
            drop,
        );
    }
}
