//! Three stores, with a folder or a local bare repository between them.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use memcore::{
    Edit, Filter, Import, Level, MemoryStore, NewFragment, OnConflict, Retro, Scrub, Sweep,
    SyncRequest, Synced, Target,
};
use serde_json::{Value, json};

use crate::support::*;

struct Machines {
    scratches: [Scratch; 3],
    stores: [MemoryStore; 3],
    folder: tempfile::TempDir,
    target: PathBuf,
}

impl Machines {
    fn new(is_git: bool) -> Self {
        let scratches = [(); 3].map(|()| Scratch::new("none"));
        let folder = tempfile::tempdir().unwrap();
        if is_git {
            git(folder.path(), &["init", "--bare", "target"]);
        }
        Self {
            stores: [0, 1, 2].map(|place| scratches[place].open()),
            scratches,
            target: folder.path().join("target"),
            folder,
        }
    }

    fn request(&self) -> SyncRequest {
        SyncRequest::new(self.target.to_str().unwrap())
    }

    fn sync(&self, machine: usize) -> Synced {
        self.stores[machine].sync(self.request()).unwrap()
    }

    fn tick(&self) {
        self.scratches
            .iter()
            .for_each(|scratch| scratch.clock.advance_days(0.001));
    }

    /// Syncs until nothing moves, and checks that all then hold the same.
    fn settle(&self, request: &SyncRequest) {
        let is_quiet = |_| {
            self.stores
                .iter()
                .map(|store| store.sync(request.clone()).unwrap())
                .filter(|synced| *synced != Synced::default())
                .count()
                == 0
        };
        assert!((0..5).any(is_quiet), "it does not settle");
        assert_eq!(state(&self.stores[0]), state(&self.stores[1]));
        assert_eq!(state(&self.stores[0]), state(&self.stores[2]));
    }

    fn target_holds(&self, word: &str) -> bool {
        // Git compresses what it stores, and its earlier commits keep deleted text.
        if self.target.join("HEAD").exists() {
            return git(&self.target, &["archive", "HEAD"]).contains(word);
        }
        files_in(&self.target)
            .iter()
            .any(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains(word))
    }
}

fn texts(store: &MemoryStore, id: &str) -> Vec<String> {
    store
        .history(Target::id(id).all_projects(true))
        .unwrap()
        .into_iter()
        .map(|version| version.content)
        .collect()
}

fn state(store: &MemoryStore) -> Vec<Value> {
    let mut all = everything(store);
    all.sort_by(|a, b| a.id.cmp(&b.id));
    let entry = |each: &memcore::Fragment| {
        let mut history = texts(store, &each.id);
        history.sort();
        json!([
            each.id,
            each.project,
            each.key,
            each.content,
            each.status,
            each.tags,
            each.peer,
            each.created_at,
            history
        ])
    };
    all.iter().map(entry).collect()
}

#[test]
fn one_key_is_one_fragment_the_losing_edit_is_history_and_deletions_travel() {
    for is_git in [false, true] {
        let machines = Machines::new(is_git);
        let [a, b, c] = &machines.stores;
        let ids = [a, b].map(|store| add(store, NewFragment::new("first").key("k")));
        let doomed = add(c, "the word quokkafish");
        machines.settle(&machines.request());
        assert!(machines.target_holds("quokkafish"));
        assert_eq!(
            (everything(c).len(), c.get(&ids[0]).unwrap().id),
            (2, c.get(&ids[1]).unwrap().id)
        );
        for (store, text) in [(b, "loser"), (a, "winner")] {
            machines.tick();
            store
                .update(Target::key("k"), Edit::new().content(text))
                .unwrap();
        }
        b.delete(&doomed).unwrap();
        assert_eq!(
            (
                machines.sync(0).warnings.len(),
                &*machines.sync(1).warnings[0].code
            ),
            (0, "edit_conflict")
        );
        machines.settle(&machines.request());
        assert_eq!(texts(c, &ids[1]), ["winner", "loser", "first"]);
        assert_eq!(found(c, "winner"), ["winner"]);
        assert!(
            machines
                .scratches
                .iter()
                .all(|scratch| !scratch.holds("quokkafish"))
                && !machines.target_holds("quokkafish")
        );
    }
}

#[test]
fn a_deletion_under_one_id_is_passed_on_under_all_of_them_at_once() {
    let machines = Machines::new(false);
    let [a, b, c] = &machines.stores;
    let ids = [a, b].map(|store| add(store, "duplicate"));
    // The first machine never learns the second id, and the third has only that one.
    c.import(
        exported(b, memcore::Export::new()).as_bytes(),
        &Import::new(),
    )
    .unwrap();
    [0, 1]
        .into_iter()
        .for_each(|machine| drop(machines.sync(machine)));
    machines.tick();
    a.delete(&ids[0]).unwrap();
    assert_eq!(
        [0, 1, 2].map(|machine| machines.sync(machine).deleted),
        [0, 1, 1]
    );
    assert!(!machines.target_holds("duplicate"));
}

#[test]
fn random_work_converges_in_any_order_and_loses_no_text() {
    let mut rng = seeded();
    for round in 0..quick_or_long(25, 500) {
        let machines = Machines::new(round == 0);
        let mut written = Vec::new();
        let is_deleting = round % 2 == 1;
        for step in 0..60 {
            let machine = rng.usize(..3);
            let text = format!("text {step}");
            let store = &machines.stores[machine];
            let name = rng.u32(..4).to_string();
            let mut all = everything(store);
            all.sort_by_key(|fragment| (fragment.content.clone(), fragment.created_at));
            machines.tick();
            match (rng.u32(..10), rng.choice(all).map(|fragment| fragment.id)) {
                (0, _) => drop((
                    add(
                        store,
                        NewFragment::new(&text)
                            .key(name)
                            .on_conflict(OnConflict::Update),
                    ),
                    written.push(text),
                )),
                (1, _) => drop((
                    add(store, NewFragment::new(&text).topic(name)),
                    written.push(text),
                )),
                (2, _) => drop(add(
                    store,
                    NewFragment::new(format!("same {name}")).tags([machine.to_string()]),
                )),
                (3, Some(id)) => drop((
                    store.update(&id, Edit::new().content(&text)).unwrap(),
                    written.push(text),
                )),
                (4, Some(id)) if is_deleting => drop(store.delete(&id).unwrap()),
                (5, Some(id)) => {
                    drop(store.update(&id, Edit::new().content(format!("same {name}"))))
                }
                (6, Some(id)) => drop(store.restore(&id)),
                _ => drop(machines.sync(machine)),
            }
        }
        println!("round {round}");
        machines.settle(&machines.request());
        let kept: Vec<_> = everything(&machines.stores[0])
            .iter()
            .flat_map(|fragment| texts(&machines.stores[0], &fragment.id))
            .collect();
        assert_eq!(
            written
                .iter()
                .find(|text| !is_deleting && !kept.contains(text)),
            None
        );
    }
}

#[test]
fn one_machines_forgetting_is_its_own_and_an_import_undoes_a_deletion() {
    let machines = Machines::new(false);
    let [a, b, c] = &machines.stores;
    let [faded, deleted] = [
        NewFragment::new("faded").kind("tool_probability"),
        NewFragment::new("deleted").pinned(true),
    ]
    .map(|new| add(a, new));
    let export = exported(a, memcore::Export::new())
        .lines()
        .filter(|line| !line.contains("faded"))
        .collect::<Vec<_>>()
        .join("\n");
    machines.settle(&machines.request());
    for expected in [2, 1] {
        machines
            .scratches
            .iter()
            .for_each(|scratch| scratch.clock.advance_days(100.0));
        a.sweep(Sweep::new()).unwrap();
        [0, 1, 0]
            .into_iter()
            .for_each(|machine| drop(machines.sync(machine)));
        assert_eq!(
            (
                everything(a).len(),
                listed(a, Filter::new()).len(),
                listed(b, Filter::new()).len()
            ),
            (expected, 1, 2)
        );
    }
    b.update(&faded, Edit::new().content("still in use"))
        .unwrap();
    c.delete(&deleted).unwrap();
    machines.settle(&machines.request());
    assert_eq!(listed(a, Filter::new()), ["still in use"]);
    b.import(export.as_bytes(), &Import::new()).unwrap();
    machines.settle(&machines.request());
    assert_eq!(c.get(&deleted).unwrap().content, "deleted");
}

#[test]
fn retrospectives_travel_and_turns_only_if_asked() {
    let machines = Machines::new(false);
    let [a, b, c] = &machines.stores;
    let day = |store: &MemoryStore| {
        store
            .retro(Retro::new(Level::Daily).date("2026-06-02"))
            .unwrap()
            .markdown
    };
    crate::retros::work(
        a,
        "2026-06-02",
        "Please add an index to the orders table",
        "The orders table now has an index on quokkafish.",
    );
    say(
        a,
        "../../../escape",
        "Remember this: the wombatfish is in the drawer",
    );
    day(a);
    machines.settle(&machines.request());
    assert!(day(b) == day(a) && !machines.target.join("raw").exists());
    machines.settle(&machines.request().turns(true));
    assert_eq!(turns(c, "2026-06-02"), turns(a, "2026-06-02"));
    assert!(
        machines
            .target
            .join("raw/2026-06-02/2026-06-02.jsonl")
            .is_file()
    );
    assert!(
        files_in(machines.folder.path())
            .iter()
            .all(|file| file.starts_with(&machines.target))
    );

    b.delete_session("2026-06-02", true).unwrap();
    c.delete(&c.search("drawer").unwrap().hits[0].fragment.id)
        .unwrap();
    machines.settle(&machines.request());
    assert!(
        machines
            .scratches
            .iter()
            .all(|scratch| !scratch.holds("fish"))
            && !machines.target_holds("fish")
    );
}

#[test]
fn what_comes_in_passes_the_privacy_rules_and_a_scrub_travels() {
    let machines = Machines::new(false);
    let [a, b, _] = &machines.stores;
    let id = add(a, "Log in with quokkafish");
    a.update(
        &id,
        Edit::new().content("Now log in with quokkafish and PLACE"),
    )
    .unwrap();
    a.add_many([
        NewFragment::new("wombatfish").project("client"),
        NewFragment::new("about the numbatfish"),
        NewFragment::new("koalafish").project("mine"),
    ])
    .unwrap();
    a.exclude_project("mine").unwrap();
    machines.sync(0);
    let file = files_in(&machines.target)
        .into_iter()
        .find(|file| file.to_string_lossy().contains(&id))
        .unwrap();
    std::fs::write(
        &file,
        std::fs::read_to_string(&file)
            .unwrap()
            .replace("PLACE", "password=hunter2canary"),
    )
    .unwrap();
    write(&machines.target, "fragments/00/broken.json", "{");
    write(
        &machines.target,
        "fragments/00/escape.json",
        std::fs::read_to_string(&file)
            .unwrap()
            .replace(&id, "../../../escape"),
    );
    b.exclude_project("client").unwrap();
    b.set_config("filter_patterns", json!(["n.mbatfish"]), false)
        .unwrap();
    let synced = machines.sync(1);
    assert_eq!((synced.created, synced.failed), (1, 2));
    assert!(
        ["hunter2canary", "wombatfish", "numbatfish"]
            .iter()
            .all(|word| !machines.scratches[1].holds(word))
            && !machines.target_holds("koalafish")
    );
    std::fs::remove_dir_all(machines.target.join("fragments/00")).unwrap();
    b.scrub(Scrub::new().literal("quokkafish")).unwrap();
    [1, 0]
        .into_iter()
        .for_each(|machine| drop(machines.sync(machine)));
    assert!(
        !machines.scratches[0].holds("quokkafish")
            && !machines.target_holds("quokkafish")
            && everything(a).len() == 4
    );
}

#[cfg(unix)]
#[test]
fn a_link_in_the_target_is_not_followed() {
    let machines = Machines::new(false);
    let outside = tempfile::tempdir().unwrap();
    machines.sync(0);
    std::os::unix::fs::symlink(outside.path(), machines.target.join("fragments")).unwrap();
    add(&machines.stores[0], "text");
    assert_eq!(
        (
            code(machines.stores[0].sync(machines.request())),
            files_in(outside.path())
        ),
        ("io", vec![])
    );
}

#[test]
fn syncs_that_race_or_are_killed_lose_nothing() {
    let mut rng = seeded();
    for is_git in [false, true] {
        let machines = Machines::new(is_git);
        let workers = || {
            machines
                .scratches
                .iter()
                .map(|scratch| scratch.worker("sync", &[machines.target.to_str().unwrap()]))
        };
        let load = |round: u32| {
            (0..3).for_each(|machine| {
                drop(
                    machines.stores[machine]
                        .add_many((0..40).map(|number| format!("note {round} {machine} {number}")))
                        .unwrap(),
                )
            })
        };
        load(0);
        race(workers());
        for round in 1..=4 {
            load(round);
            for mut worker in workers() {
                let mut child = worker.stdin(std::process::Stdio::null()).spawn().unwrap();
                std::thread::sleep(std::time::Duration::from_millis(
                    rng.u64(..if is_git { 250 } else { 60 }),
                ));
                child.kill().and_then(|()| child.wait()).unwrap();
            }
        }
        machines.settle(&machines.request());
        assert_eq!(everything(&machines.stores[0]).len(), 600);
    }
}

/// Serves a bare repository as plain files, to anyone or to nobody.
fn serve(repository: &Path, is_public: bool) -> String {
    git(repository, &["update-server-info"]);
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let repository = repository.to_owned();
    let url = format!(
        "http://me:hunter2canary@{}/",
        listener.local_addr().unwrap()
    );
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&client)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let body = std::fs::read(
                repository.join(
                    head[0]
                        .split([' ', '?'])
                        .nth(1)
                        .unwrap()
                        .trim_start_matches('/'),
                ),
            );
            let (status, body) = if is_public {
                body.map_or((404, vec![]), |body| (200, body))
            } else {
                (403, vec![])
            };
            let _ = write!(
                client,
                "HTTP/1.1 {status} X\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
                body.len()
            )
            .and_then(|()| client.write_all(&body));
        }
    });
    url
}

#[test]
fn a_remote_that_anyone_can_read_is_refused_unless_that_is_allowed() {
    let machines = Machines::new(true);
    let refusal = |is_public, is_allowed| {
        machines.stores[0]
            .sync(SyncRequest::new(serve(&machines.target, is_public)).allow_public(is_allowed))
            .unwrap_err()
            .to_string()
    };
    let public = refusal(true, false);
    assert!(
        public.contains("anyone can read") && !public.contains("hunter2canary"),
        "{public}"
    );
    // Neither server takes a push, so these get as far as git's own failure.
    for passed in [refusal(true, true), refusal(false, false)] {
        assert!(
            passed.starts_with("git failed") && !passed.contains("hunter2canary"),
            "{passed}"
        );
    }
}

#[test]
fn a_rule_that_is_newer_than_a_text_keeps_it_out_of_the_target() {
    let machines = Machines::new(false);
    let a = &machines.stores[0];
    a.add_many(["Badge ACME-123456 opens it", "about the numbatfish"])
        .unwrap();
    say(a, "s", "Please renew the badge ACME-123456 for the lab");
    a.retro(Retro::new(Level::Daily)).unwrap();
    a.set_config("mask_patterns", json!(["ACME-[0-9]+"]), false)
        .unwrap();
    a.set_config("filter_patterns", json!(["n.mbatfish"]), false)
        .unwrap();
    a.sync(machines.request().turns(true)).unwrap();
    assert!(machines.target_holds("opens it") && machines.target_holds("for the lab"));
    assert!(!machines.target_holds("ACME-123456") && !machines.target_holds("numbatfish"));
}

#[test]
fn a_days_line_follows_the_later_edit() {
    let machines = Machines::new(false);
    let a = &machines.stores[0];
    let id = add(a, NewFragment::new("We use quokkafish").kind("decision"));
    for text in ["We use quokkafish", "A plain list will do"] {
        machines.tick();
        a.update(&id, Edit::new().content(text)).unwrap();
        a.retro(Retro::new(Level::Daily)).unwrap();
        machines.settle(&machines.request());
    }
    let days = std::fs::read_to_string(&files_in(&machines.target.join("retros"))[0]).unwrap();
    assert!(
        days.contains("plain list") && !days.contains("quokkafish"),
        "{days}"
    );
}

#[test]
fn a_deletion_travels_from_an_excluded_project_without_its_name() {
    let machines = Machines::new(false);
    let [a, b, _] = &machines.stores;
    let id = add(a, "quokkafish");
    machines.settle(&machines.request());
    a.exclude_project("hush").unwrap();
    a.update(&id, Edit::new().project("hush")).unwrap();
    a.scoped("hush").unwrap().delete(&id).unwrap();
    machines.settle(&machines.request());
    assert!(
        everything(b).is_empty()
            && !machines.target_holds("quokkafish")
            && !machines.target_holds("hush")
    );
}
