//! Retrospectives, without an LLM.

use memcore::{FileOutcome, Ingest, Level, MemoryStore, Message, NewFragment, Retro, Scrub, Sweep};

use crate::support::*;

pub fn work(store: &MemoryStore, day: &str, request: &str, reply: &str) {
    let at = |minute: u32| format!("{day} 12:0{minute}");
    let messages = [
        Message::user(request).at(at(0)),
        Message::assistant("Let me look at the code first.").at(at(1)),
        Message::assistant(reply).at(at(2)),
    ];
    store.ingest(Ingest::new(messages).session(day)).unwrap();
}

fn markdown(store: &MemoryStore, level: Level, date: &str) -> String {
    store.retro(Retro::new(level).date(date)).unwrap().markdown
}

#[test]
fn a_day_says_what_was_done_decided_and_left_open_with_its_ids() {
    let (_scratch, store) = fresh("none");
    work(
        &store,
        "2026-06-02",
        "Please fix the flaky `checkout` test",
        "Perfect! The test now waits for the <cart> to load. Here's what changed:\n\n- one",
    );
    let on_the_day = |text: &str, kind: &str| {
        NewFragment::new(text)
            .kind(kind)
            .created_at("2026-06-02 13:00")
    };
    let [decision, todo] = [
        on_the_day("No foreign keys, because we will shard", "decision"),
        on_the_day("Tell [[ops]] %% soon", "todo"),
    ]
    .map(|new| add(&store, new));
    add(
        &store,
        on_the_day("Another project's", "decision").project("other"),
    );
    let turns = store.session("2026-06-02").unwrap().turns;
    let expected = format!(
        "---\nperiod: daily\nstart: 2026-06-02\nend: 2026-06-02\nprojects: [\"test\"]\ntags: [retro/daily]\n---\n# Daily retrospective 2026-06-02\n\n## test\n\n\
         ### Done\n\n- 12:00 Please fix the flaky `checkout` test [^1]\n  - The test now waits for the &lt;cart&gt; to load.\n\n\
         ### Decided\n\n- 13:00 No foreign keys, because we will shard [^2]\n\n### Left open\n\n- [ ] Tell \\[\\[ops\\]\\] %\\% soon [^3]\n\n\
         ## Sources\n\n[^1]: {}, {} (2026-06-02)\n[^2]: {decision}\n[^3]: {todo}\n",
        turns[0].id, turns[2].id
    );
    assert_eq!(markdown(&store, Level::Daily, "2026-06-02"), expected);

    assert!(markdown(&store, Level::Monthly, "2026-06").contains("Left open"));
    store.done(&todo).unwrap();
    assert_eq!(
        markdown(&store, Level::Daily, "2026-06-02"),
        expected,
        "it was open on that day"
    );
    assert!(!markdown(&store, Level::Monthly, "2026-06").contains("Left open"));
    store.exclude_project("other").unwrap();
    assert_eq!(
        store
            .retro(Retro::new(Level::Yearly).all_projects(true))
            .unwrap()
            .projects,
        ["test"]
    );
}

#[test]
fn a_year_outlives_its_turns_and_what_has_faded() {
    let (scratch, store) = fresh("none");
    work(
        &store,
        "2026-02-03",
        "Please add an index to the orders table",
        "The orders table now has an index on its date.",
    );
    add(
        &store,
        NewFragment::new("Used the old runner")
            .kind("code")
            .created_at("2026-02-03 12:00"),
    );
    let retro = |store: &MemoryStore| store.retro(Retro::new(Level::Yearly).date("2026")).unwrap();
    assert_eq!([retro(&store).rebuilt, retro(&store).rebuilt], [1, 0]);
    // No retrospective is asked for between this day and the end of its turns.
    work(
        &store,
        "2026-06-14",
        "Please rename the total column everywhere",
        "The column is now called amount in all queries.",
    );
    for _ in 0..2 {
        scratch.clock.advance_days(300.0);
        store.sweep(Sweep::new()).unwrap();
    }
    assert_eq!(
        [
            scratch.count("SELECT count(*) FROM turns"),
            scratch.count("SELECT count(*) FROM memories WHERE type = 'code'")
        ],
        [0, 0]
    );
    let (_other, copy) = fresh("none");
    copy.import(
        exported(&store, memcore::Export::new()).as_bytes(),
        &memcore::Import::new(),
    )
    .unwrap();
    for year in [retro(&store).markdown, retro(&copy).markdown] {
        assert!(
            [
                "index on its date",
                "called amount",
                "old runner",
                "[[quarterly/2026-Q1|2026-Q1]]"
            ]
            .iter()
            .all(|words| year.contains(words)),
            "{year}"
        );
    }
}

#[test]
fn deleted_and_scrubbed_text_leaves_the_stored_days() {
    let (scratch, store) = fresh("none");
    work(
        &store,
        "2026-06-01",
        "Please rotate the quokkafish certificate",
        "The certificate has been rotated on both hosts.",
    );
    work(
        &store,
        "2026-06-02",
        "Please rotate the wombatfish certificate",
        "The certificate has been rotated on every host.",
    );
    let ids = ["Uses numbatfish", "Uses koalafish"].map(|text| {
        add(
            &store,
            NewFragment::new(text).created_at("2026-06-03 12:00"),
        )
    });
    assert_eq!(
        markdown(&store, Level::Weekly, "2026-06-01")
            .matches("fish")
            .count(),
        4
    );
    store.delete_session("2026-06-01", true).unwrap();
    store.delete(&ids[0]).unwrap();
    assert!(
        ["wombatfish", "koalafish"]
            .iter()
            .all(|word| store.scrub(Scrub::new().literal(*word)).unwrap().is_gone())
    );
    assert!(!scratch.holds("fish"));
    assert_eq!(
        markdown(&store, Level::Weekly, "2026-06-01")
            .matches("REDACTED")
            .count(),
        2
    );
}

#[test]
fn files_link_to_each_other_and_an_edited_one_is_never_overwritten() {
    let (_scratch, store) = fresh("none");
    let vault = tempfile::tempdir().unwrap();
    let note = |text: &str, day: &str| {
        add(
            &store,
            NewFragment::new(text).created_at(format!("{day} 12:00")),
        )
    };
    let id = note("In March", "2026-03-31");
    note("In April", "2026-04-01");
    let write = || {
        store
            .retro(
                Retro::new(Level::Quarterly)
                    .date("2026-Q1")
                    .out(vault.path()),
            )
            .unwrap()
    };
    let outcomes = || {
        write()
            .files
            .iter()
            .map(|file| file.outcome.as_str())
            .collect::<Vec<_>>()
    };
    assert!(
        write()
            .files
            .iter()
            .all(|file| file.outcome == FileOutcome::Written)
            && !write().markdown.contains("April")
    );
    let mut links = 0;
    for file in files_in(vault.path()) {
        for link in std::fs::read_to_string(file).unwrap().split("[[").skip(1) {
            links += 1;
            assert!(
                vault
                    .path()
                    .join(format!("{}.md", link.split('|').next().unwrap()))
                    .is_file(),
                "{link}"
            );
        }
    }
    assert_eq!(links, 4);
    assert_eq!(outcomes(), ["unchanged"; 5]);
    let day = vault.path().join("daily/2026-04-01.md");
    let edited = std::fs::read_to_string(&day).unwrap() + "My own words\n";
    std::fs::write(&day, &edited).unwrap();
    note("Also in April", "2026-04-01");
    store.delete(&id).unwrap();
    assert_eq!(
        outcomes(),
        ["written", "written", "written", "written", "kept"]
    );
    assert_eq!(
        (
            std::fs::read_to_string(day).unwrap(),
            &*write().warnings[0].code
        ),
        (edited, "file_kept")
    );
    assert!(
        files_in(vault.path())
            .iter()
            .all(|file| !std::fs::read_to_string(file).unwrap().contains("In March"))
    );
}

#[test]
fn the_users_own_commits_are_listed_from_any_folder() {
    let scratch = Scratch::new("none");
    let folder = repository(&scratch, "shop");
    git(&folder, &["config", "user.email", "test@example.com"]);
    for (subject, author) in [
        ("Add the cart", "Test <test@example.com>"),
        ("Someone else's", "Other <other@example.com>"),
    ] {
        git(
            &folder,
            &[
                "commit",
                "--allow-empty",
                "-m",
                subject,
                "--author",
                author,
                "--date",
                "2020-06-02T12:00:00",
            ],
        );
    }
    git(
        &folder,
        &[
            "config",
            "remote.origin.url",
            "https://example.com/acme/shop.git",
        ],
    );
    say(&open_in(&scratch, &folder), "s", "hello");
    let day = scratch
        .open()
        .retro(
            Retro::new(Level::Daily)
                .date("2020-06-02")
                .all_projects(true),
        )
        .unwrap()
        .markdown;
    let hash = git(&folder, &["rev-parse", "HEAD~"]);
    assert!(
        day.ends_with(&format!(
            "## example.com/acme/shop\n\n### Commits\n\n- 12:00 `{}` Add the cart\n",
            &hash[..9]
        )),
        "{day}"
    );
}

#[test]
fn a_file_on_other_projects_is_kept_and_a_superseded_decision_is_marked() {
    let (scratch, store) = fresh("none");
    let (_other, stranger) = fresh("none");
    for text in ["Use Mongo", "Use Postgres"] {
        scratch.clock.advance_days(0.001);
        add(
            &store,
            NewFragment::new(text).kind("decision").topic("database"),
        );
    }
    let request = Retro::new(Level::Daily).out(scratch.folder.path().join("vault"));
    let written = store.retro(request.clone()).unwrap();
    assert!(
        written.markdown.contains("~~Use Mongo~~") && !written.markdown.contains("~~Use Postgres")
    );
    for other in [store.scoped("other").unwrap(), stranger] {
        assert_eq!(
            other.retro(request.clone()).unwrap().files[0].outcome,
            FileOutcome::Kept
        );
    }
}

#[test]
fn a_todo_from_an_old_transcript_is_done_on_the_day_that_it_was_closed() {
    let (_scratch, store) = fresh("none");
    for (day, text) in [
        ("01", "TODO: migrate the ids of existing orders."),
        ("03", "The migration of the order ids is done."),
    ] {
        let message = serde_json::json!({"role": "user", "content": text, "at": format!("2026-06-{day}T12:00:00Z")});
        let message: memcore::Message = serde_json::from_value(message).unwrap();
        store
            .ingest(memcore::Ingest::new([message]).session(day))
            .unwrap();
    }
    let is_done = |date: &str| {
        let request = memcore::Retro::new(memcore::Level::Daily).date(date);
        let markdown = store.retro(request).unwrap().markdown;
        markdown
            .split("## ")
            .any(|section| section.starts_with("Done") && section.contains("migrate the ids"))
    };
    assert_eq!(
        ["2026-06-01", "2026-06-03", "2026-06-15"].map(is_done),
        [false, true, false]
    );
}
